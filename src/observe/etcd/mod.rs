//! etcd as its members tell it. It takes no API server, and a dead member or a lost quorum is an answer too.

mod answer;

use std::collections::BTreeSet;

use self::answer::{Answer, Listed};
use crate::model::Role;
use crate::model::cluster::Cluster;
use crate::remote::{Fleet, concurrently};

/// The alarm of a database that has reached its quota. etcd then refuses writes.
pub const NOSPACE: &str = "NOSPACE";
/// The alarm of a member whose data differs from the others'.
pub const CORRUPT: &str = "CORRUPT";

#[derive(Clone, Debug, Default)]
pub struct Etcd {
    pub is_external: bool,
    /// First those that were asked, in the file's order, then any other that etcd lists.
    pub members: Vec<EtcdMember>,
}

#[derive(Clone, Debug, Default)]
pub struct EtcdMember {
    /// In hexadecimal, as etcdctl takes it. Unknown if neither the member nor a quorum answers.
    pub id: Option<String>,
    /// etcd's name for it, or else the node or the endpoint at which it was looked for.
    pub name: String,
    /// The node of the file that it runs on.
    pub node: Option<String>,
    /// Empty without a quorum.
    pub peer_urls: Vec<String>,
    pub is_learner: bool,
    /// Such as [`NOSPACE`]. One member's alarm binds them all.
    pub alarms: BTreeSet<String>,
    pub status: Option<MemberStatus>,
    /// Why it gave no status. With neither, it was not asked.
    pub silence: Option<String>,
}

/// Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemberStatus {
    /// In hexadecimal.
    pub cluster_id: String,
    pub is_leader: bool,
    /// It has just served a read that takes a quorum. A learner never does.
    pub has_quorum: bool,
    pub revision: u64,
    pub version: String,
    pub size: u64,
    pub size_in_use: u64,
    /// `None` if there is none, or an external member does not tell.
    pub quota: Option<u64>,
    /// On the disk that holds its data. Unknown for an external member.
    pub free_disk: Option<u64>,
}

impl Etcd {
    /// Asks through those control-plane nodes that the fleet has.
    pub fn read(fleet: &Fleet, cluster: &Cluster) -> Self {
        let control_plane = cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane);
        let nodes: Vec<&str> = control_plane.map(|node| &*node.name).filter(|name| fleet.has(name)).collect();
        Self::read_through(fleet, cluster, &nodes)
    }

    pub fn read_through(fleet: &Fleet, cluster: &Cluster, nodes: &[&str]) -> Self {
        match cluster.cluster_configuration.at("/etcd/external") {
            Some(external) => Self::of(cluster, true, Answer::of_endpoints(fleet, nodes, &external.to_json())),
            None => Self::of_nodes(fleet, cluster, nodes),
        }
    }

    fn of_nodes(fleet: &Fleet, cluster: &Cluster, nodes: &[&str]) -> Self {
        Self::of(cluster, false, concurrently(nodes, |node| Answer::of_node(fleet, node)))
    }

    fn of(cluster: &Cluster, is_external: bool, answers: Vec<Answer>) -> Self {
        let alarms: Vec<(String, String)> = answers.iter().flat_map(|answer| answer.alarms.clone()).collect();
        // A member that was emptied may have founded a cluster of its own, whose list is the shorter one.
        let listed = answers.iter().map(|answer| &answer.listed).max_by_key(|listed| listed.len());
        let listed = listed.cloned().unwrap_or_default();
        let mut members: Vec<EtcdMember> = Vec::new();
        for Answer { member, .. } in answers {
            // Two endpoints may lead to one member.
            if member.id.is_none() || members.iter().all(|known| known.id != member.id) {
                members.push(member);
            }
        }
        for entry in listed {
            let node = if is_external { None } else { entry.node_in(cluster) };
            let known = members.iter().position(|member| entry.is(member, node));
            let index = known.unwrap_or_else(|| {
                let name = node.unwrap_or(&entry.id).to_owned();
                members.push(EtcdMember { name, node: node.map(str::to_owned), ..EtcdMember::default() });
                members.len() - 1
            });
            members[index].complete(entry);
        }
        for (id, alarm) in alarms {
            // An alarm outlives the member that raised it.
            let owner = members.iter().position(|member| member.id.as_ref() == Some(&id));
            if let Some(index) = owner.or_else(|| members.iter().position(|member| member.status.is_some())) {
                members[index].alarms.insert(alarm);
            }
        }
        Self { is_external, members }
    }

    /// The members that answered.
    pub fn statuses(&self) -> impl Iterator<Item = (&EtcdMember, &MemberStatus)> {
        self.members.iter().filter_map(|member| Some((member, member.status.as_ref()?)))
    }

    /// The one that most members give.
    pub fn cluster_id(&self) -> Option<&str> {
        let ids = || self.statuses().map(|(_, status)| status.cluster_id.as_str());
        ids().max_by_key(|id| ids().filter(|other| other == id).count())
    }

    pub fn leader(&self) -> Option<&EtcdMember> {
        self.statuses().find(|(_, status)| status.is_leader).map(|(member, _)| member)
    }

    pub fn has_quorum(&self) -> bool {
        self.statuses().any(|(_, status)| status.has_quorum)
    }

    /// The newest that any member has.
    pub fn revision(&self) -> Option<u64> {
        self.statuses().map(|(_, status)| status.revision).max()
    }

    pub fn has_alarm(&self, alarm: &str) -> bool {
        self.members.iter().any(|member| member.alarms.contains(alarm))
    }

    pub fn on(&self, node: &str) -> Option<&EtcdMember> {
        self.members.iter().find(|member| member.node.as_deref() == Some(node))
    }
}

impl MemberStatus {
    /// Whether that many bytes are four fifths of its quota, or more.
    pub fn is_near_quota(&self, bytes: u64) -> bool {
        self.quota.is_some_and(|quota| bytes >= quota / 5 * 4)
    }
}

impl EtcdMember {
    fn complete(&mut self, entry: Listed) {
        // A member has no name until it has started.
        if !entry.name.is_empty() {
            self.name = entry.name;
        }
        (self.id, self.peer_urls, self.is_learner) = (Some(entry.id), entry.peer_urls, entry.is_learner);
    }
}
