//! A Node's labels and taints. burgee removes only those that it set itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::components::runtime_socket;
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::{Node, Taint};
use crate::observe::ApiNode;
use crate::plan::codes::EVICTING_TAINT;
use crate::plan::{Action, Change, Draft, Marks, Phase, Situation, Subject, Task, risks};
use crate::source::Origin;

/// The annotation that holds an [`Owned`].
const OWNED: &str = "burgee/owned";
pub const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Owned {
    version: u32,
    labels: BTreeSet<String>,
    /// As `key:effect`.
    taints: BTreeSet<String>,
    /// The file has `taints`, which stand in for kubeadm's taint on the control plane.
    replaces_default_taint: bool,
}

fn owned(registered: &ApiNode) -> Owned {
    registered.annotations.get(OWNED).and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default()
}

/// The `labels` and `taints` that a cluster file last gave a Node.
pub fn own_marks(registered: &ApiNode) -> (BTreeMap<String, String>, Option<Vec<Taint>>) {
    let (owned, mut labels, mut taints) = (owned(registered), registered.labels.clone(), registered.taints.clone());
    labels.retain(|key, _| owned.labels.contains(key));
    taints.retain(|taint| owned.taints.contains(&name(taint)));
    (labels, (owned.replaces_default_taint || !taints.is_empty()).then_some(taints))
}

pub fn draft(at: Situation) -> Draft {
    let (mut draft, mut tasks) = (Draft::default(), Vec::new());
    for node in at.selected() {
        let Some(registered) = at.registered(node) else { continue };
        let (changes, mut marks) = compare(node, registered);
        draft.changes.extend(changes);
        if let Some((key, socket)) = runtime_socket::annotation(at.resolved, node, registered) {
            marks.get_or_insert_default().annotations.insert(key, socket);
        }
        let Some(marks) = marks else { continue };
        draft.report(node, marks.add_taints.iter().filter_map(evicting_taint));
        tasks.push((node, Task { node: node.name.clone(), ..at.task(at.gateway(), [Action::Mark(marks)]) }));
    }
    draft.in_batches(Phase::Labels, at.cluster, tasks);
    draft
}

/// The changes, and the marks that make them. Marks without changes only record what is burgee's.
pub fn compare(node: &Node, registered: &ApiNode) -> (Vec<Change>, Option<Marks>) {
    let owned = owned(registered);
    let (mut changes, mut marks) = (Vec::new(), Marks::default());
    for key in node.labels.keys().chain(&owned.labels).collect::<BTreeSet<_>>() {
        let (from, to) = (registered.labels.get(key), node.labels.get(key));
        if from != to {
            changes.push(Change::new(Subject::Node, format!("label {key}"), from.cloned(), to.cloned()));
            marks.labels.insert(key.clone(), to.cloned());
        }
    }

    let default = Taint { key: CONTROL_PLANE.into(), value: String::new(), effect: "NoSchedule".into() };
    let replaces_default_taint = node.role == Role::ControlPlane && node.taints.is_some();
    let restored = (owned.replaces_default_taint && node.taints.is_none()).then_some(&default);
    let wanted: Vec<&Taint> = node.taints.iter().flatten().chain(restored).collect();
    let is_ours = |taint: &Taint| owned.taints.contains(&name(taint)) || (replaces_default_taint && *taint == default);
    let is_wanted = |taint: &Taint| wanted.iter().any(|it| name(it) == name(taint));
    marks.remove_taints = registered.taints.iter().filter(|it| is_ours(it) && !is_wanted(it)).cloned().collect();
    marks.add_taints = wanted.iter().filter(|it| !registered.taints.contains(it)).map(|&it| it.clone()).collect();
    for taint in marks.remove_taints.iter().chain(&marks.add_taints) {
        let from = registered.taints.iter().find(|it| name(it) == name(taint)).map(|it| it.value.clone());
        let to = if is_wanted(taint) { taint.value.clone().into() } else { Json::Null };
        changes.push(Change::new(Subject::Node, format!("taint {}", name(taint)), from, to));
    }

    let labels = node.labels.keys().cloned().collect();
    let now = Owned {
        version: owned.version,
        labels,
        taints: node.taints.iter().flatten().map(name).collect(),
        replaces_default_taint,
    };
    if now != owned {
        let is_empty = now == Owned { version: now.version, ..Owned::default() };
        let text = if is_empty { None } else { serde_json::to_string(&Owned { version: 1, ..now }).ok() };
        marks.annotations.insert(OWNED.into(), text);
    }
    changes.iter_mut().for_each(|change| change.node = Some(node.name.clone()));
    let is_needed = !changes.is_empty() || !marks.annotations.is_empty();
    (changes, is_needed.then_some(marks))
}

pub fn name(taint: &Taint) -> String {
    format!("{}:{}", taint.key, taint.effect)
}

/// The risk of adding a taint, if it has one.
pub fn evicting_taint(taint: &Taint) -> Option<Finding> {
    if taint.effect != "NoExecute" {
        return None;
    }
    let message = format!("the taint `{}` evicts every pod that does not tolerate it", name(taint));
    Some(risks::risk(&EVICTING_TAINT, &Origin::default(), message))
}
