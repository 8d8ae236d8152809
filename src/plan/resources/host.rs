//! What a node has beneath Kubernetes, such as its runtime's HTTP proxy.

use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{Cluster, Node};
use crate::observe::Readiness;
use crate::plan::{Action, Await, Change, Draft, Phase, Situation};

pub trait HostResource {
    /// For the selected members. Its tasks belong in [`phase`].
    fn draft(&self, at: Situation) -> Draft;

    /// For a node that is about to be given to kubeadm. They come after `prepare`, which may install the runtime.
    fn on_new_node(&self, at: Situation, node: &Node) -> Vec<Action>;

    /// Why no new node can be given it.
    fn obstacle_to_joins(&self, _at: Situation) -> Option<Finding> {
        None
    }

    /// Compares what two cluster files give a node. `offline` itself compares what is in a node's bundle.
    fn against(&self, _old: (&Cluster, &Node), _new: (&Cluster, &Node)) -> Vec<Change> {
        Vec::new()
    }
}

pub fn phase(at: Situation) -> Phase {
    if at.observed.machines.values().any(|machine| machine.pending.is_some()) { Phase::LateHost } else { Phase::Host }
}

/// Checks components after a change beneath them. Only what worked before is waited for.
pub fn checks(at: Situation, node: &Node, components: impl IntoIterator<Item = Component>) -> Vec<Action> {
    let (readiness, machine) = (at.readiness(node), &at.observed.machines[&node.name]);
    let worked = components.into_iter().filter(|it| readiness != Readiness::Silent && machine.is_healthy(*it));
    let ready = readiness == Readiness::Ready;
    worked.map(|component| Action::Await(Await { component, fresh: false, ready, args: None })).collect()
}
