//! Takes one node out of a cluster. Each step is left out once it is seen done, so a second run finishes a first.

mod reset;
mod secrets;

use serde_json::Value as Json;

use super::codes::{
    API_DOWN, CLUSTER_NAME, MIXED_CLUSTERS, NODE_ALIVE, REMOVAL_REFUSED, RESTORE_UNFINISHED, UNMANAGEABLE_NODE,
    WRONG_NODE,
};
use super::resources::certificates::endpoint::endpoints_in_use;
use super::{Action, CLUSTER, Change, Draft, FileWrite, Membership, Phase, Plan, Situation, Subject, Task, risks};
use crate::catalog::Component::{ApiServer, Etcd, Kubelet};
use crate::catalog::go::host_of;
use crate::finding::{Finding, Severity};
use crate::model::Role;
use crate::model::cluster::{HookPoint, Node, Rollout};
use crate::observe::{ApiNode, Machine, Member, Readiness};
use crate::source::Origin;

/// The node that is to leave. A node that is `gone` need not be in the file, and is not connected to.
#[derive(Clone, Copy)]
pub struct Leaving<'a> {
    pub name: &'a str,
    pub is_gone: bool,
}

struct Removal<'a> {
    at: Situation<'a>,
    name: &'a str,
    node: Option<&'a Node>,
    machine: Option<&'a Machine>,
    registered: Option<&'a ApiNode>,
    member: Option<&'a Member>,
    /// The other control-plane nodes that were read.
    peers: Vec<(&'a Node, &'a Machine)>,
}

/// `members` are those of the control plane's own etcd, if it has one.
pub fn remove(at: Situation, members: &[Member], leaving: Leaving) -> Plan {
    let (cluster, observed, name) = (at.cluster, at.observed, leaving.name);
    let node = cluster.nodes.iter().find(|node| node.name == name);
    let registered = at.api().and_then(|api| api.nodes.get(name));
    let mut addresses: Vec<String> = node.iter().flat_map(|node| &node.addresses).map(ToString::to_string).collect();
    addresses.extend(registered.iter().flat_map(|node| node.addresses.clone()));
    // A member has no name until it starts, and may have been given another. Its address may by now be a replacement's.
    let is_at_node = |member: &&Member| {
        member.peer_urls.iter().any(|url| addresses.iter().any(|address| address == host_of(url)))
            && at.api().is_some_and(|api| !api.nodes.contains_key(&member.name))
    };
    let peers = at.control_plane().filter(|peer| peer.name != name);
    let removal = Removal {
        at,
        name,
        node,
        registered,
        machine: if leaving.is_gone { None } else { observed.machines.get(name) },
        member: members.iter().find(|it| it.name == name).or(members.iter().find(is_at_node)),
        peers: peers.filter_map(|peer| Some((peer, observed.machines.get(&peer.name)?))).collect(),
    };
    let mut findings = removal.identity();
    findings.extend(removal.refusal(members, &addresses));
    if let Some(node) = node
        && removal.needs_reset()
    {
        findings.extend(reset::lost_fields(at, node));
    }
    if let (Some(node), Some(machine), true) = (node, removal.machine, removal.needs_reset() || removal.is_reset()) {
        findings.extend(secrets::left_behind(at, node, machine));
    }
    if removal.is_reporting() && !removal.has_kubelet() && !removal.is_reset() {
        let place = if leaving.is_gone { "" } else { ", but not from the machine at its address" };
        let message = format!("the kubelet of `{name}` is still reporting{place}");
        findings.push(risks::risk(&NODE_ALIVE, &removal.origin(), message));
    }
    let mut draft = Draft::with_findings(findings);
    draft.at_once(Phase::Leave, removal.task(members));
    if draft.has(Phase::Leave) {
        let change = Change::new(Subject::Node, "member", name, Json::Null);
        draft.changes.push(Change { node: Some(name.into()), ..change });
    }
    draft.into_plan(cluster)
}

impl Removal<'_> {
    fn origin(&self) -> Origin {
        self.node.map(|node| node.origin.clone()).unwrap_or_default()
    }

    /// Whether these are the machines that the file means. Any other difference from the file does not matter here.
    fn identity(&self) -> Vec<Finding> {
        let mut findings = risks::cluster::check(self.at);
        let is_of_node = |finding: &Finding| finding.nodes.iter().any(|node| node == self.name);
        findings.retain(|finding| {
            [&CLUSTER_NAME, &MIXED_CLUSTERS, &RESTORE_UNFINISHED, &WRONG_NODE].contains(&finding.code)
                || (*finding.code == UNMANAGEABLE_NODE && is_of_node(finding) && self.needs_reset())
        });
        for foreign in findings.iter_mut().filter(|finding| *finding.code == MIXED_CLUSTERS) {
            (foreign.severity, foreign.help) = (Severity::Error, Some("check the addresses".into()));
        }
        findings
    }

    fn needs_reset(&self) -> bool {
        let is_ours = |machine: &Machine| machine.joining().is_some_and(|it| it.cluster == self.at.cluster.name);
        self.machine.is_some_and(|machine| machine.joined || is_ours(machine) || self.has_lost_kubeconfig(machine))
    }

    /// A reset would have taken the cluster's CA along with the kubelet's kubeconfig.
    fn has_lost_kubeconfig(&self, machine: &Machine) -> bool {
        self.is_ours_but_not_joined(machine)
            && self.peers.iter().any(|(_, it)| !it.authorities.is_disjoint(&machine.authorities))
    }

    fn is_ours_but_not_joined(&self, machine: &Machine) -> bool {
        !machine.joined && machine.record().is_some_and(|it| it.cluster == self.at.cluster.name)
    }

    fn is_reporting(&self) -> bool {
        self.registered.is_some_and(|node| node.readiness != Readiness::Silent)
    }

    fn has_kubelet(&self) -> bool {
        self.machine.is_some_and(|machine| machine.joined && machine.is_healthy(Kubelet))
    }

    /// An earlier run got as far as the reset.
    fn is_reset(&self) -> bool {
        self.machine.is_some_and(|machine| self.is_ours_but_not_joined(machine) && !self.has_lost_kubeconfig(machine))
    }

    fn gateway(&self) -> Option<&Node> {
        self.peers.iter().find(|(_, machine)| machine.is_member() && machine.is_healthy(ApiServer)).map(|it| it.0)
    }

    fn refusal(&self, members: &[Member], addresses: &[String]) -> Option<Finding> {
        let refuse = |message: String, help: &str| Some(REMOVAL_REFUSED.error(&self.origin(), message).help(help));
        let name = self.name;
        let Some(api) = self.at.api() else {
            let error = API_DOWN.error(&Origin::default(), "no API server answers, so no node can be removed");
            return Some(error.help("bring a majority of the control plane back, or restore an etcd snapshot"));
        };
        if self.gateway().is_none() {
            let help = "join another first; to give up the whole cluster, run `kubeadm reset` on each node";
            return refuse(format!("`{name}` is the last healthy control-plane node"), help);
        }
        let stored = api.config(CLUSTER.0, CLUSTER.1).unwrap_or_default();
        let configured =
            [&stored, &self.at.cluster.cluster_configuration].map(|it| it.text_at("/controlPlaneEndpoint"));
        let mut endpoints = configured.into_iter().flatten().chain(endpoints_in_use(api)).map(host_of);
        if endpoints.any(|host| host == name || addresses.iter().any(|address| address == host)) {
            let help = "move the `endpoint`, and apply that to every node";
            return refuse(format!("the cluster's `endpoint` is `{name}` itself"), help);
        }
        let is_control_plane = self.node.is_some_and(|node| node.role == Role::ControlPlane)
            || self.registered.is_some_and(ApiNode::is_control_plane);
        if is_control_plane && members.is_empty() && stored.at("/etcd/external").is_none() {
            return refuse("no etcd member is healthy enough to list the others".into(), "mend etcd, and try again");
        }
        let (healthy, needed) = (self.steady_members().count(), self.quorum_after(members));
        if self.member.is_some_and(|member| !member.is_learner) && healthy < needed {
            let message = format!("without `{name}`, etcd needs {needed} healthy members, and has {healthy}");
            return refuse(message, "first mend the members that are down, or remove them with `--gone`");
        }
        None
    }

    /// A revert timer may restart the member of a node with a pending change at any moment.
    fn steady_members(&self) -> impl Iterator<Item = String> {
        let steady = self.peers.iter().filter(|(_, machine)| machine.is_healthy(Etcd) && machine.pending.is_none());
        steady.map(|(node, _)| node.name.clone())
    }

    fn quorum_after(&self, members: &[Member]) -> usize {
        members.iter().filter(|member| !member.is_learner && Some(*member) != self.member).count() / 2 + 1
    }

    fn task(&self, members: &[Member]) -> Option<Task> {
        let rollout = self.node.map_or(Rollout::default(), |node| node.rollout);
        let mut actions = Vec::new();
        // The pods of a node whose kubelet is silent would never finish terminating. The reset ends them.
        if self.has_kubelet() && self.is_reporting() {
            actions.extend(self.node.and_then(|node| self.at.hook(node, HookPoint::PreDrain)));
            let cordon = self.registered.is_some_and(|node| !node.unschedulable);
            actions.push(Action::Drain { cordon, timeout_seconds: rollout.drain_timeout.as_secs() });
        }
        if self.member.is_some_and(|member| !member.is_learner) {
            let (peers, needed) = (self.steady_members().collect(), self.quorum_after(members));
            actions.push(Action::AwaitPeers { component: Etcd, peers, needed });
        }
        // An API server that has lost its etcd member fails the requests that still reach it.
        if let Some(machine) = self.machine.filter(|it| self.has_kubelet() && it.processes.contains_key(&ApiServer)) {
            let manifests = machine.stray_manifests(ApiServer).into_iter().chain([machine.manifest_path(ApiServer)]);
            actions.push(Action::Place { files: manifests.map(FileWrite::removal).collect() });
            actions.push(Action::Membership(Membership::AwaitStopped { component: ApiServer }));
        }
        // kubeadm would wipe the member's data even if it had failed to take it out.
        actions
            .extend(self.member.map(|member| Action::Membership(Membership::RemoveMember { id: member.id.clone() })));
        if let (true, Some(node), Some(machine)) = (self.needs_reset(), self.node, self.machine) {
            actions.push(Action::Kubeadm(reset::run(self.at, node, machine)));
        }
        actions.extend(self.registered.map(|_| Action::Membership(Membership::DeleteNode)));
        if self.is_reset() || self.needs_reset() {
            let files = self.node.iter().flat_map(|node| &node.bundle.files);
            let secrets = files.filter(|file| file.secret).map(|file| file.path.clone());
            let secrets = secrets.chain(self.machine.into_iter().flat_map(Machine::registry_secrets)).collect();
            actions.push(Action::Membership(Membership::Forget { secrets }));
        }
        let gateway = self.gateway()?.name.clone();
        Some(Task { node: self.name.into(), gateway, timeout: rollout.timeout, actions, ..Task::default() })
    }
}
