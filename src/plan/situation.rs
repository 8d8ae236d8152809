//! Everything that a plan is made from, and the questions that many resources ask of it.

use std::collections::BTreeSet;

use super::codes::LEFT_OUT;
use super::discretion::Discretion;
use super::{Action, Await, Draft, Hook, Plan, Reader, Task};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{Cluster, HookPoint, Node};
use crate::model::{Resolved, Role};
use crate::observe::{Api, ApiNode, Machine, NEW_PATH, Observed, Readiness, Scope, Shared};
use crate::source::Origin;

/// kubeadm's ConfigMaps, each with the key of its document.
pub const CLUSTER: (&str, &str) = ("kubeadm-config", "ClusterConfiguration");
pub const KUBELET: (&str, &str) = ("kubelet-config", "kubelet");

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub resolved: &'a Resolved,
    pub cluster: &'a Cluster,
    pub observed: &'a Observed,
    pub scope: &'a Scope,
}

impl<'a> Situation<'a> {
    pub fn plan(&self, draft: Draft) -> Plan {
        Plan { discretion: Discretion::of(self.cluster, self.observed), ..draft.into_plan(self.cluster) }
    }

    pub fn api(&self) -> Option<&'a Api> {
        self.observed.gateway.as_ref().map(|gateway| &gateway.api)
    }

    /// The API, and what the gateway's kubeadm would store in it.
    pub fn shared(&self) -> Option<(&'a Api, &'a Shared)> {
        let gateway = self.observed.gateway.as_ref()?;
        Some((&gateway.api, gateway.shared.as_ref().ok()?))
    }

    /// Silent if the API does not tell.
    pub fn readiness(&self, node: &Node) -> Readiness {
        self.registered(node).map_or(Readiness::Silent, |registered| registered.readiness)
    }

    pub fn registered(&self, node: &Node) -> Option<&'a ApiNode> {
        self.api()?.nodes.get(&node.name)
    }

    /// The nodes on which nothing can be waited for.
    pub fn absent(&self, api: &Api) -> BTreeSet<String> {
        let silent = api.nodes.iter().filter(|(_, node)| node.readiness == Readiness::Silent).map(|(name, _)| name);
        silent.chain(&self.scope.skipped).cloned().collect()
    }

    pub fn control_plane(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.cluster.nodes.iter().take_while(|node| node.role == Role::ControlPlane)
    }

    pub fn selected(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let scope = self.scope;
        self.cluster.nodes.iter().filter(move |node| scope.selected.contains(&node.name))
    }

    /// The nodes that were read, in the file's order.
    pub fn machines(&self) -> impl Iterator<Item = (&'a Node, &'a Machine)> + use<'a> {
        let machines = &self.observed.machines;
        self.cluster.nodes.iter().filter_map(move |node| Some((node, machines.get(&node.name)?)))
    }

    /// Whether or not the node has joined.
    pub fn any_machine(&self, node: &Node) -> Option<&'a Machine> {
        self.observed.any_machine(&node.name)
    }

    /// The selected nodes that are in the cluster.
    pub fn members(&self) -> impl Iterator<Item = (&'a Node, &'a Machine)> + use<'a> {
        let scope = self.scope;
        self.machines().filter(move |(node, machine)| scope.selected.contains(&node.name) && machine.is_member())
    }

    /// Where the file writes a field of the ClusterConfiguration, if it does.
    pub fn origin(&self, pointer: &str) -> Origin {
        self.cluster.cluster_configuration.at(pointer).map(|it| it.origin.clone()).unwrap_or_default()
    }

    /// The note that something which reaches every node is not changed, unless all nodes were asked for.
    pub fn left_out(&self, what: &str) -> Option<Finding> {
        if self.scope.is_whole(self.cluster) {
            return None;
        }
        let note = LEFT_OUT.note(&Origin::default(), format!("{what} also differs, and is left as it is"));
        Some(note.help("it reaches every node, so run without `--node` and `--pool`"))
    }

    /// The node whose API server answered, or else one whose API server is about to be mended.
    pub fn gateway(&self) -> &'a Node {
        let serving = self.observed.gateway.as_ref().map(|gateway| &gateway.node);
        let mut read = self.control_plane().filter(|node| self.scope.reads(node));
        read.find(|node| serving.is_none_or(|name| *name == node.name)).unwrap_or(&self.cluster.nodes[0])
    }

    pub fn reader(&self, component: Component) -> Option<Reader<'a>> {
        let wanted = self.resolved.groups[self.gateway().group].components.get(&component)?;
        Some(Reader { component, wanted, catalogs: self.resolved.catalogs })
    }

    /// The components of the interrupted change on a node.
    pub fn pending(&self, node: &Node) -> Option<&'a BTreeSet<Component>> {
        self.observed.machines.get(&node.name)?.pending.as_ref()
    }

    pub fn has_pending_proxy(&self, node: &Node) -> bool {
        self.pending(node).is_some_and(|pending| pending.contains(&Component::Proxy))
    }

    /// Whether every control-plane node has just joined, and none has been seen Ready yet. A cluster whose pod network
    /// was installed by hand keeps those marks while it is in use.
    pub fn is_being_created(&self) -> bool {
        const HOUR_MS: u64 = 3_600_000;
        let is_new = |machine: &Machine| {
            machine.files.get(NEW_PATH).is_some_and(|mark| machine.now < mark.modified * 1000 + HOUR_MS)
        };
        self.control_plane().all(|node| self.observed.machines.get(&node.name).is_some_and(is_new))
            && self.is_control_plane_well()
    }

    pub fn is_control_plane_well(&self) -> bool {
        self.machines().filter(|(node, _)| node.role == Role::ControlPlane).all(|(node, machine)| {
            let mut components = self.resolved.groups[node.group].components.keys();
            components.all(|&component| component == Component::Proxy || machine.is_healthy(component))
        })
    }

    /// A control-plane node uses its own kubectl.
    pub fn task(&self, node: &Node, actions: impl IntoIterator<Item = Action>) -> Task {
        let gateway = if node.role == Role::ControlPlane { node } else { self.gateway() }.name.clone();
        let actions = actions.into_iter().collect();
        Task { node: node.name.clone(), gateway, timeout: node.rollout.timeout, actions, ..Task::default() }
    }

    pub fn hook(&self, node: &Node, point: HookPoint) -> Option<Action> {
        Hook::of(self.resolved, node, point).map(Action::Hook)
    }

    /// Waits for a component that has been restarted, and for a node that was Ready to be so again.
    pub fn await_new(&self, node: &Node, component: Component) -> Action {
        let ready = component == Component::Kubelet && self.readiness(node) == Readiness::Ready;
        Action::Await(Await { component, fresh: true, ready, args: None })
    }
}
