//! Plans for certificates, and for the kubeconfigs that go with them.

mod approve;
pub(super) mod codes;
mod endpoint;
pub(super) mod guard;
mod inventory;
mod names;
mod renew;
mod step;
mod timer;

pub use approve::approve;
pub(super) use endpoint::{endpoints_in_use, server_of_kube_proxy};
pub use inventory::{DAY, Entry, Renewal, State, inventory, timestamp};
pub use renew::renew;
pub use step::{Listener, Step};
pub use timer::TIMER_PATH;

use self::endpoint::Move;
use super::config_maps::CLUSTER;
use super::planner::Situation;
use super::risks::on;
use super::{Action, Change, Plan};
use crate::finding::Finding;
use crate::observe::Machine;
use crate::resolve::cluster::Node;

pub(super) fn expiry_notes(at: Situation) -> Vec<Finding> {
    let read = at.cluster.nodes.iter().filter_map(|node| Some((node, at.observed.machines.get(&node.name)?)));
    read.flat_map(|(node, machine)| inventory::expiry_notes(machine).into_iter().map(|note| on(note, node))).collect()
}

/// Adds to `apply`'s plan what `certSANs`, `endpoint` and `certs` ask for.
pub(super) fn extend(at: Situation, plan: &mut Plan) {
    let (mut first, mut middle, mut last) = (Vec::new(), Vec::new(), Vec::new());
    if let Some(stored) = at.api().and_then(|api| api.config(CLUSTER.0, CLUSTER.1)) {
        let moving = Move::of(at, &stored);
        middle = names::stages(at, &stored, &moving, plan);
        let stages = moving.stages(plan);
        middle.extend(stages.middle);
        (first, last) = (stages.first, stages.last);
    }
    last.push(timer::tasks(at, plan));
    // The stored configuration is how a later run knows the old names, so it changes after them.
    let is_upload = |action: &Action| matches!(action, Action::Patch(object) if object.name == CLUSTER.0);
    let upload = plan.stages.iter().position(|stage| stage.iter().flat_map(|task| &task.actions).any(is_upload));
    let rest = plan.stages.split_off(upload.unwrap_or(plan.stages.len()));
    let all = [first, std::mem::take(&mut plan.stages), middle, rest, last];
    plan.stages = all.into_iter().flatten().filter(|stage| !stage.is_empty()).collect();
}

/// The nodes that may be changed, and are in the cluster.
fn chosen<'a>(at: Situation<'a>) -> impl Iterator<Item = (&'a Node, &'a Machine)> {
    let selected = at.cluster.nodes.iter().filter(move |node| at.scope.selected.contains(&node.name));
    selected.filter_map(move |node| Some((node, at.observed.machines.get(&node.name).filter(|it| it.is_member())?)))
}

fn change_on(node: &Node, change: Change) -> Change {
    Change { node: Some(node.name.clone()), ..change }
}
