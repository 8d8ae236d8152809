//! The eviction API's rules, applied to each drain in turn.

use std::collections::BTreeMap;

use super::placement::{Places, selects};
use crate::finding::{Finding, Severity};
use crate::observe::pods::{Budget, Pod};
use crate::observe::workloads::Workloads;
use crate::plan::CORDONED;
use crate::plan::codes::DRAIN_BLOCKED;
use crate::report::{count, name_list};
use crate::source::Origin;

/// The pods on one node whose eviction one budget must allow.
struct Guarded<'a> {
    budget: &'a Budget,
    /// How many of them are healthy, and have no other node to run on.
    stranded: usize,
}

/// `nodes` are in the order of their drains.
pub fn obstacles(nodes: &[&str], workloads: &Workloads, has_drained: bool) -> Vec<Finding> {
    let is_settling = has_drained || workloads.nodes.values().any(|node| node.annotations.contains_key(CORDONED));
    let mut by_namespace: BTreeMap<&str, Vec<&Budget>> = BTreeMap::new();
    for budget in &workloads.budgets {
        by_namespace.entry(&budget.metadata.namespace).or_default().push(budget);
    }
    let (mut places, mut findings) = (Places::among(&workloads.nodes), Vec::new());
    // The replacements that earlier drains are sure to put on a node.
    let mut arrivals: BTreeMap<&str, Vec<&Pod>> = BTreeMap::new();
    for node in nodes {
        let mut guarded: BTreeMap<String, Guarded> = BTreeMap::new();
        let pods = workloads.pods.get(*node).into_iter().flatten().chain(arrivals.remove(node).unwrap_or_default());
        for pod in pods.filter(|pod| pod.is_evicted() && !pod.is_pending()) {
            let neighbours = by_namespace.get(&*pod.metadata.namespace).into_iter().flatten().copied();
            match neighbours.filter(|budget| covers(budget, pod)).collect::<Vec<_>>()[..] {
                [] => {}
                [budget] if !pod.is_ready() && gives_up_unhealthy_pods(budget) => {}
                [budget] => {
                    let entry = guarded.entry(budget.metadata.to_string()).or_insert(Guarded { budget, stranded: 0 });
                    match places.once_drained(pod, node)[..] {
                        [] if pod.is_ready() => entry.stranded += 1,
                        [only] if pod.is_ready() => arrivals.entry(only).or_default().push(pod),
                        _ => {}
                    }
                }
                ref several => findings.push(overlap(node, several)),
            }
        }
        findings.extend(guarded.values().filter_map(|it| it.obstacle(node, is_settling)));
    }
    findings
}

fn covers(budget: &Budget, pod: &Pod) -> bool {
    budget.spec.selector.as_ref().is_some_and(|selector| selects(selector, &pod.metadata.labels))
}

fn gives_up_unhealthy_pods(Budget { spec, status, .. }: &Budget) -> bool {
    spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
        || (status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy)
}

fn overlap(node: &str, budgets: &[&Budget]) -> Finding {
    let names: Vec<String> = budgets.iter().map(|budget| format!("`{}`", budget.metadata)).collect();
    let message = format!("the disruption budgets {} select the same pods, so none can be evicted", name_list(&names));
    blocked(node, message, "change their selectors, so that each pod has one budget")
}

impl Guarded<'_> {
    fn obstacle(&self, node: &str, is_settling: bool) -> Option<Finding> {
        let Budget { metadata, status, .. } = self.budget;
        let lasting = |why: &str, help| blocked(node, format!("the disruption budget `{metadata}` {why}"), help);
        let passing = |why: &str, help| match is_settling {
            true => Finding { severity: Severity::Note, ..lasting(why, "the drain waits for `rollout.drainTimeout`") },
            false => lasting(why, help),
        };
        let needed = count(status.desired_healthy, "healthy pod");
        let at_best = status.expected_pods.saturating_sub(status.desired_healthy);
        let spare = if is_settling || status.disruptions_allowed == 0 { at_best } else { status.disruptions_allowed };
        let failure = status.conditions.iter().flatten().find(|it| it.reason == "SyncFailed");
        Some(if status.observed_generation < metadata.generation {
            passing("allows no eviction until its pods are counted", "wait for kube-controller-manager to count them")
        } else if let Some(failure) = failure {
            let why = format!("allows no eviction, because its pods cannot be counted: {}", failure.message);
            lasting(&why, "give it a `minAvailable` that is a number")
        } else if status.disruptions_allowed == 0 && at_best == 0 {
            let why = format!("allows no eviction: it needs {needed}, of {} in all", status.expected_pods);
            lasting(&why, "add a replica, or loosen the budget")
        } else if self.stranded > spare {
            let why = format!("can spare {}, and no other node can take the replacements", count(spare, "pod"));
            lasting(&why, "let the pods run on another node, or loosen the budget")
        } else if status.disruptions_allowed == 0 {
            let (healthy, all) = (status.current_healthy, count(status.expected_pods, "pod"));
            let why = format!("allows no eviction now, with {healthy} of {all} healthy");
            passing(&why, "mend its unhealthy pods, or wait for them")
        } else {
            return None;
        })
    }
}

pub fn blocked(node: &str, message: String, help: &str) -> Finding {
    Finding { nodes: vec![node.to_owned()], ..DRAIN_BLOCKED.warning(&Origin::default(), message).help(help) }
}
