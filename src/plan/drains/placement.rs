//! Which nodes could take a pod, by labels and taints. Room, volumes and other pods are taken to be no obstacle.

use std::collections::BTreeMap;

use crate::observe::pods::{Affinity, Labels, Pod, Requirement, Selector, Toleration};
use crate::observe::{ApiNode, Readiness};
use crate::plan::CORDONED;

const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
/// Enough to tell none, one and several, once the drained node is left out.
const ENOUGH: usize = 3;

pub struct Places<'a> {
    nodes: &'a BTreeMap<String, ApiNode>,
    /// A workload's pods are alike, so the nodes are searched once for all of them.
    known: BTreeMap<(&'a Labels, &'a Affinity, &'a [Toleration]), Vec<&'a str>>,
}

impl<'a> Places<'a> {
    pub fn among(nodes: &'a BTreeMap<String, ApiNode>) -> Self {
        Self { nodes, known: BTreeMap::new() }
    }

    /// A few of the nodes on which the pod's replacement could run while this one is cordoned.
    pub fn once_drained(&mut self, pod: &'a Pod, drained: &str) -> Vec<&'a str> {
        let fitting = self.nodes.iter().filter(|(name, node)| fits(pod, name, node)).map(|(name, _)| &**name);
        let needs = (&pod.spec.node_selector, &pod.spec.affinity, &*pod.spec.tolerations);
        let places = self.known.entry(needs).or_insert_with(|| fitting.take(ENOUGH).collect());
        places.iter().copied().filter(|name| *name != drained || ignores_cordons(pod)).collect()
    }
}

fn fits(pod: &Pod, name: &str, node: &ApiNode) -> bool {
    // burgee lifts its own cordon once that node is done.
    let is_open = !node.unschedulable || node.annotations.contains_key(CORDONED) || ignores_cordons(pod);
    let mut barriers = node.taints.iter().filter(|it| it.effect != "PreferNoSchedule" && it.key != UNSCHEDULABLE);
    let is_chosen = |term: &Selector| {
        *term != Selector::default()
            && selects(term, &node.labels)
            && term.match_fields.iter().all(|it| holds(it, Some(name)))
    };
    let required = pod.spec.affinity.node_affinity.required.as_ref();
    is_open
        && node.readiness == Readiness::Ready
        && barriers.all(|taint| tolerates(pod, &taint.key, &taint.value, &taint.effect))
        && has_all(&node.labels, &pod.spec.node_selector)
        && required.is_none_or(|it| it.node_selector_terms.iter().any(is_chosen))
}

fn ignores_cordons(pod: &Pod) -> bool {
    tolerates(pod, UNSCHEDULABLE, "", "NoSchedule")
}

fn tolerates(pod: &Pod, key: &str, value: &str, effect: &str) -> bool {
    pod.spec.tolerations.iter().any(|it| {
        (it.effect.is_empty() || it.effect == effect)
            && (it.key.is_empty() || it.key == key)
            && (!["", "Equal"].contains(&&*it.operator) || it.value == value)
    })
}

pub fn selects(selector: &Selector, labels: &Labels) -> bool {
    has_all(labels, &selector.match_labels)
        && selector.match_expressions.iter().all(|it| holds(it, labels.get(&it.key).map(String::as_str)))
}

fn has_all(labels: &Labels, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
}

fn holds(requirement: &Requirement, value: Option<&str>) -> bool {
    let is_listed = requirement.values.iter().any(|listed| Some(&**listed) == value);
    let numbers = || Some((value?.parse::<i64>().ok()?, requirement.values.first()?.parse::<i64>().ok()?));
    match &*requirement.operator {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}
