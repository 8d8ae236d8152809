//! Tells kubeadm's own edits in an upgrade from the changes that somebody chose.
//!
//! An edit is kubeadm's own only if it goes from just what the old kubeadm writes to just what the new one writes. So
//! a hand edit, or a setting that the file has dropped, is never taken for one.

use std::collections::{BTreeMap, BTreeSet};

use super::{Action, CLUSTER, Change, Plan, Reader, SettingName, Subject};
use crate::catalog::{Component, Version};
use crate::kubeadm::{Inputs, launch};
use crate::model::{Group, Resolved, Role};
use crate::source::{Layer, Origin};

/// What the step from v1beta3 to v1beta4 does to a stored configuration that has no say in these. Empty is not set.
const CONVERSION: [(&str, &str, &str); 5] = [
    ("/apiVersion", "kubeadm.k8s.io/v1beta3", "kubeadm.k8s.io/v1beta4"),
    ("/apiServer/timeoutForControlPlane", "4m0s", ""),
    ("/caCertificateValidityPeriod", "", "87600h0m0s"),
    ("/certificateValidityPeriod", "", "8760h0m0s"),
    ("/encryptionAlgorithm", "", "RSA-2048"),
];

pub fn is_upgrade(plan: &Plan) -> bool {
    plan.all_tasks().flat_map(|task| &task.actions).any(|action| matches!(action, Action::Upgrade(_)))
}

pub fn is_version(change: &Change) -> bool {
    let is_kubelet = change.component == Subject::Component(Component::Kubelet);
    change.node.is_some()
        && if is_kubelet { change.setting == SettingName::Version } else { change.key() == Some("image") }
}

pub fn is_marked(change: &Change) -> bool {
    change.origin.as_ref().is_some_and(|origin| origin.layer == Layer::Kubeadm && origin.place.is_none())
}

/// Gives kubeadm's own edits kubeadm as their origin.
pub fn mark(plan: &mut Plan, resolved: &Resolved) {
    if !is_upgrade(plan) {
        return;
    }
    let old: BTreeSet<Version> = plan.changes.iter().filter_map(old_version).collect();
    let mut by_node: BTreeMap<&str, Vec<Change>> = BTreeMap::new();
    for group in resolved.groups.iter().filter(|group| group.role == Role::ControlPlane) {
        let edits: Vec<Change> = old.iter().flat_map(|old| edits_since(*old, group, resolved)).collect();
        by_node.extend(group.nodes.iter().map(|node| (&**node, edits.clone())));
    }
    let is_own = |change: &Change| match &change.node {
        Some(node) => by_node.get(&**node).into_iter().flatten().any(|edit| {
            (&edit.component, &edit.setting, &edit.from, &edit.to)
                == (&change.component, &change.setting, &change.from, &change.to)
        }),
        None => {
            let [from, to] = [&change.from, &change.to].map(|value| value.as_str().unwrap_or_default());
            change.component == Subject::ConfigMap(CLUSTER.0)
                && change.key().is_some_and(|key| CONVERSION.contains(&(key, from, to)))
        }
    };
    for change in plan.changes.iter_mut().filter(|it| it.origin.is_none() && !is_version(it) && is_own(it)) {
        change.origin = Some(Origin::of(Layer::Kubeadm));
    }
}

/// The version of Kubernetes that a change leaves behind.
fn old_version(change: &Change) -> Option<Version> {
    if !is_version(change) || change.component == Subject::Component(Component::Etcd) {
        return None;
    }
    change.from.as_str()?.split('@').next()?.rsplit(':').next()?.parse().ok()
}

/// How the static pods that two kubeadms make of the same configuration differ, before any patch.
fn edits_since(old: Version, group: &Group, resolved: &Resolved) -> Vec<Change> {
    let (Some(cluster), Some(node)) = (&group.cluster_configuration, &group.node_configuration) else {
        return Vec::new();
    };
    let mut edits = Vec::new();
    for (&component, wanted) in group.components.iter().filter(|(component, _)| component.is_static_pod()) {
        let reader = Reader { component, wanted, catalogs: resolved.catalogs };
        let [from, to] = [old, resolved.version].map(|version| {
            let inputs = Inputs { version, cluster, node, kubelet: None, proxy: None, patches: &[] };
            reader.read(launch(&inputs, component))
        });
        edits.extend(reader.changes(&from, &to));
    }
    edits
}
