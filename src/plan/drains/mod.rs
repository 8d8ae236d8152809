//! Finds out what a finished plan's drains would run into, and whose data they would delete.

mod budgets;
mod placement;

use std::collections::{BTreeMap, BTreeSet};

use super::codes::EMPTYDIR_DATA;
use super::{Action, Plan, risks};
use crate::finding::Finding;
use crate::observe::pods::{Pod, Workload};
use crate::observe::workloads::Workloads;
use crate::report::name_list;
use crate::source::Origin;

/// What one run of a command has found out so far. Each node's drain is judged once, by the first plan that foresees
/// it: later the run's own drains have budgets at zero and pods on the move.
#[derive(Default)]
pub struct Review {
    judged: BTreeSet<String>,
    named: BTreeSet<Workload>,
}

impl Review {
    /// Goes on from a first plan that has been judged.
    pub fn after(first: &Plan) -> Self {
        Self { judged: drained(first).map(str::to_owned).collect(), named: first.expendable.clone() }
    }

    /// The nodes whose pods [`Self::judge`] needs.
    pub fn unjudged<'a>(&self, plan: &'a Plan) -> BTreeSet<&'a str> {
        drained(plan).filter(|node| !self.judged.contains(*node)).collect()
    }

    /// Adds the risks to the plan, and tells its drains whose data they may delete.
    pub fn judge(&mut self, plan: &mut Plan, workloads: &Workloads) {
        let has_drained = !self.judged.is_empty();
        let nodes: Vec<&str> = drained(plan).filter(|node| self.judged.insert((*node).to_owned())).collect();
        let pods = nodes.iter().filter_map(|node| workloads.pods.get(*node)).flatten();
        let mut findings = budgets::obstacles(&nodes, workloads, has_drained);
        let mut losses: BTreeMap<Workload, Vec<&Pod>> = BTreeMap::new();
        for pod in pods.filter(|pod| pod.is_evicted()) {
            match pod.workload() {
                None => findings.push(uncontrolled(pod)),
                Some(workload) if pod.volumes_at_stake().is_empty() || self.named.contains(&workload) => {}
                // Also for a pod that has yet to start, since it will have by the time of its drain.
                Some(workload) => losses.entry(workload).or_default().push(pod),
            }
        }
        findings.extend(losses.iter().map(|(workload, pods)| loss(workload, pods)));
        self.named.extend(losses.into_keys());
        plan.expendable = self.named.clone();
        plan.findings.extend(risks::merge(findings));
        plan.findings.sort_by_key(|finding| finding.severity);
    }
}

/// In the order of their drains, the foreseen ones included.
fn drained(plan: &Plan) -> impl Iterator<Item = &str> {
    plan.all_tasks()
        .filter(|task| task.actions.iter().any(|it| matches!(it, Action::Drain { .. })))
        .map(|task| &*task.node)
}

fn uncontrolled(pod: &Pod) -> Finding {
    let message = format!("the pod `{}` has no controller to replace it, so a drain refuses it", pod.metadata);
    budgets::blocked(&pod.spec.node_name, message, "delete the pod, or let it finish")
}

fn loss(workload: &Workload, pods: &[&Pod]) -> Finding {
    let volumes: BTreeSet<&str> = pods.iter().flat_map(|pod| pod.volumes_at_stake()).collect();
    let volumes: Vec<String> = volumes.iter().map(|name| format!("`{name}`")).collect();
    let names: Vec<&str> = pods.iter().map(|pod| &*pod.metadata.name).collect();
    let message =
        format!("a drain deletes the emptyDir {} of {workload}, in {}", volumes.join(", "), name_list(&names));
    let risk = risks::risk(&EMPTYDIR_DATA, &Origin::default(), message);
    Finding { nodes: pods.iter().map(|pod| pod.spec.node_name.clone()).collect(), ..risk }
}
