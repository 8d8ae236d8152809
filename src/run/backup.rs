//! Fetches a backup from the member that is best placed to give one. It changes nothing, and so takes no lock.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Seek};
use std::time::Duration;

use super::Nodes;
use crate::archive::{self, Archive};
use crate::model::Role;
use crate::model::cluster::Node;
use crate::observe::Machine;
use crate::observe::etcd::{CORRUPT, Etcd, MemberStatus};
use crate::plan::backup_timer::FETCH;
use crate::remote::{self, Call, NodeError, Script};
use crate::render::Signing;

/// For many gigabytes over a slow link. A dead link is noticed within a minute.
const PATIENCE: Duration = Duration::from_secs(6 * 3600);
const FETCHED: Script = Script { name: "fetched", text: include_str!("../execute/backup/fetched.sh") };

pub struct Backup {
    pub archive: Archive,
    pub node: String,
    /// Without one, the member may lack the cluster's last writes.
    pub has_quorum: bool,
    /// The nodes that were tried first.
    pub failures: Vec<NodeError>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("burgee backs up only an etcd that runs on the control-plane nodes, and this one is external")]
    External,
    #[error("only a control-plane node has a backup to give, and none is chosen")]
    NoneChosen,
    #[error("the file is for `{wanted}`, but `{applied}` was last applied to these nodes")]
    OtherCluster { wanted: String, applied: String },
    #[error("a restore is unfinished on {0}; run `burgee etcd restore` again first")]
    Restoring(String),
    #[error("no node has given a backup: {0:?}")]
    Nodes(Vec<NodeError>),
}

/// Writes the archive to `out`, and then reads it all back. `tell` hears of each node that is tried.
pub fn fetch(nodes: &Nodes, out: &mut File, tell: &dyn Fn(&str)) -> Result<Backup, Error> {
    if nodes.cluster.cluster_configuration.at("/etcd/external").is_some() {
        return Err(Error::External);
    }
    let (sources, mut failures) = sources(nodes)?;
    for (node, status) in sources {
        tell(&node.name);
        let fetched = match Machine::read(&nodes.fleet, &node.name) {
            Ok(machine) => admit(nodes, node, &machine).map(|()| download(nodes, node, out))?,
            Err(error) => Err(error),
        };
        match fetched {
            Ok(archive) => {
                return Ok(Backup { archive, node: node.name.clone(), has_quorum: status.has_quorum, failures });
            }
            Err(error @ remote::Error::Local(_)) => return Err(Error::Nodes(vec![error.on(&node.name)])),
            Err(error) => failures.push(error.on(&node.name)),
        }
    }
    Err(Error::Nodes(failures))
}

impl Backup {
    /// Lets `status` know, once the archive is safely stored.
    pub fn note_on_node(&self, nodes: &Nodes) -> Result<(), NodeError> {
        nodes.fleet.ask(&self.node, &Call::new(FETCHED)).map(drop).map_err(|error| error.on(&self.node))
    }
}

type Source<'a> = (&'a Node, MemberStatus);

/// The chosen nodes that can give a backup, the best first, and why the others cannot.
fn sources<'a>(nodes: &Nodes<'a>) -> Result<(Vec<Source<'a>>, Vec<NodeError>), Error> {
    let is_chosen = |node: &&Node| node.role == Role::ControlPlane && nodes.scope.selected.contains(&node.name);
    let chosen: Vec<&Node> = nodes.cluster.nodes.iter().filter(is_chosen).collect();
    if chosen.is_empty() {
        return Err(Error::NoneChosen);
    }
    let etcd = Etcd::read(&nodes.fleet, nodes.cluster);
    let (mut sources, mut failures) = (Vec::<Source>::new(), Vec::new());
    for node in chosen {
        match status_of(&etcd, node) {
            Ok(status) => sources.push((node, status.clone())),
            // A node that cannot be reached has an error, a hint and an exit status of its own.
            Err(why) => {
                let unreached = nodes.fleet.reach(&node.name).err();
                failures.push(unreached.unwrap_or(remote::Error::Failed(why)).on(&node.name));
            }
        }
    }
    if etcd.has_quorum() {
        // The leader is spared the work.
        sources.sort_by_key(|(_, status)| status.is_leader);
    } else {
        sources.sort_by_key(|(_, status)| Reverse(status.revision));
    }
    Ok((sources, failures))
}

fn status_of<'e>(etcd: &'e Etcd, node: &Node) -> Result<&'e MemberStatus, String> {
    let member = etcd.on(&node.name).ok_or("it has no member of etcd")?;
    let status = member.status.as_ref().ok_or_else(|| member.silence.clone().unwrap_or_default())?;
    let alike = etcd.statuses().filter(|(_, other)| other.cluster_id == status.cluster_id).count();
    let why = if member.alarms.contains(CORRUPT) {
        "its member of etcd is corrupt"
    } else if member.is_learner {
        "its member of etcd is still a learner"
    } else if alike * 2 <= etcd.statuses().count() {
        "its etcd is not of the same cluster as most members; to back it up even so, `--skip` the others"
    } else if etcd.has_quorum() && !status.has_quorum {
        "its member of etcd is cut off from the quorum"
    } else {
        return Ok(status);
    };
    Err(why.to_owned())
}

fn admit(nodes: &Nodes, node: &Node, machine: &Machine) -> Result<(), Error> {
    let wanted = &nodes.cluster.name;
    match machine.record() {
        Some(record) if record.cluster != *wanted => {
            Err(Error::OtherCluster { wanted: wanted.clone(), applied: record.cluster })
        }
        _ if machine.is_restoring() => Err(Error::Restoring(node.name.clone())),
        _ => Ok(()),
    }
}

fn download(nodes: &Nodes, node: &Node, out: &mut File) -> Result<Archive, remote::Error> {
    let local = |error: io::Error| remote::Error::Local(format!("cannot store the backup: {error}"));
    let signing = Signing::new(nodes.resolved, node);
    let call = Call::new(FETCH).args([nodes.cluster.name.as_str(), node.name.as_str(), signing.folder()]);
    out.set_len(0).and_then(|()| out.rewind()).map_err(local)?;
    nodes.fleet.download(&node.name, &call.timeout(PATIENCE), &mut *out)?;
    out.sync_all().and_then(|()| out.rewind()).map_err(local)?;
    archive::read(&mut *out).map_err(|error| match error {
        archive::Error::Unreadable(error) => local(error),
        error => remote::Error::Failed(format!("the archive has not arrived whole: {error}")),
    })
}
