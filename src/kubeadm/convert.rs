//! Moves kubeadm's own documents between v1beta4's shape and the older ones.

use super::inputs::KUBEADM;
use super::{Arg, extra_args_pointer};
use crate::catalog::Component;
use crate::source::{Entry, Origin, Tree, pointer_join};

const CONTROL_PLANE_TIMEOUT: &str = "/timeouts/controlPlaneComponentHealthCheck";

const NEW_CLUSTER_FIELDS: [&str; 10] = [
    "/apiServer/extraEnvs",
    "/caCertificateValidityPeriod",
    "/certificateValidityPeriod",
    "/controllerManager/extraEnvs",
    "/dns/disabled",
    "/encryptionAlgorithm",
    "/etcd/external/httpEndpoints",
    "/etcd/local/extraEnvs",
    "/proxy",
    "/scheduler/extraEnvs",
];
const NEW_NODE_FIELDS: [&str; 3] = ["/dryRun", "/nodeRegistration/imagePullSerial", "/timeouts"];

/// Something in a v1beta4 document that v1beta3 has no place for.
#[derive(Clone, Debug)]
pub struct Lost {
    /// Such as `apiServer.extraEnvs`.
    pub field: String,
    pub origin: Origin,
}

/// Reshapes a ClusterConfiguration, or an Init- or JoinConfiguration, of v1beta1 to v1beta3.
///
/// `apiServer.timeoutForControlPlane` belongs in another document: see [`move_timeout`].
/// Gives back the arguments that a repeated key hid.
pub fn to_v1beta4(document: &mut Tree) -> Vec<(Component, Arg)> {
    set_api_version(document, "v1beta4");
    for gone in ["/dns/type", "/useHyperKubeImage"] {
        document.remove(gone);
    }
    if let Some(timeout) = document.remove("/discovery/timeout") {
        document.set("/timeouts/discovery", timeout);
    }
    let mut hidden = Vec::new();
    for (component, pointer) in arg_lists() {
        let Some(map) = document.at(pointer).filter(|args| args.is_map()) else { continue };
        let is_last = |entry: &&Entry| map.entry(&entry.key).is_some_and(|last| std::ptr::eq(last, *entry));
        let (mut kept, repeated): (Vec<_>, Vec<_>) = map.entries().iter().partition(is_last);
        kept.sort_by_key(|entry| &entry.key);
        let arg = |entry: &Entry| Arg::new(&entry.key, entry.value.text().unwrap_or_default(), entry.origin.clone());
        hidden.extend(repeated.into_iter().map(|entry| (component, arg(entry))));
        let list = Tree::list(kept.into_iter().map(named_value).collect(), map.origin.clone());
        document.set(pointer, list);
    }
    hidden
}

/// Before v1beta4, the wait for the control plane was set in the ClusterConfiguration.
pub fn move_timeout(cluster: &mut Tree, node: &mut Tree) {
    let timeout = cluster.remove("/apiServer/timeoutForControlPlane");
    if node.at(CONTROL_PLANE_TIMEOUT).is_none()
        && let Some(timeout) = timeout
    {
        node.set(CONTROL_PLANE_TIMEOUT, timeout);
    }
}

/// Reshapes both of a node's documents for a kubeadm before 1.31, and gives back what they then lack.
pub fn to_v1beta3(cluster: &mut Tree, node: &mut Tree) -> Vec<Lost> {
    if let Some(timeout) = node.remove(CONTROL_PLANE_TIMEOUT) {
        cluster.set("/apiServer/timeoutForControlPlane", timeout);
    }
    if node.at("/discovery").is_some()
        && let Some(timeout) = node.remove("/timeouts/discovery")
    {
        node.set("/discovery/timeout", timeout);
    }
    for (switch, phase) in [("/dns/disabled", "addon/coredns"), ("/proxy/disabled", "addon/kube-proxy")] {
        let disabled = cluster.remove(switch).filter(|disabled| disabled.to_json() == true);
        if node.text_at("/kind") != Some("JoinConfiguration")
            && let Some(disabled) = disabled
        {
            let phases = node.slot("skipPhases", &disabled.origin).items_mut();
            if !phases.iter().any(|skipped| skipped.text() == Some(phase)) {
                phases.push(Tree::string(phase, disabled.origin));
            }
        }
    }
    let mut lost = downgrade(cluster, &NEW_CLUSTER_FIELDS);
    lost.extend(downgrade(node, &NEW_NODE_FIELDS));
    lost
}

fn downgrade(document: &mut Tree, new_fields: &[&str]) -> Vec<Lost> {
    set_api_version(document, "v1beta3");
    let mut lost = Vec::new();
    let mut lose = |pointer: &str, origin: &Origin| {
        lost.push(Lost { field: pointer[1..].replace('/', "."), origin: origin.clone() });
    };
    for pointer in new_fields {
        let Some(value) = document.remove(pointer) else { continue };
        value.entries().iter().for_each(|entry| lose(&pointer_join(pointer, &entry.key), &entry.origin));
        if value.text().is_some() || !value.items().is_empty() {
            lose(pointer, &value.origin);
        }
    }
    for (_, pointer) in arg_lists() {
        let Some(list) = document.at(pointer).filter(|args| args.is_list()) else { continue };
        let mut map = Tree::map(Vec::new(), list.origin.clone());
        for item in list.items() {
            let Some(name) = item.text_at("/name") else { continue };
            let key = pointer_join("", name);
            if let Some(earlier) = map.remove(&key) {
                lose(&format!("{pointer}/{name}"), &earlier.origin);
            }
            map.set(&key, item.at("/value").cloned().unwrap_or_else(|| Tree::string("", item.origin.clone())));
        }
        document.set(pointer, map);
    }
    lost
}

fn arg_lists() -> impl Iterator<Item = (Component, &'static str)> {
    Component::ALL.into_iter().filter_map(|component| Some((component, extra_args_pointer(component)?)))
}

fn named_value(entry: &Entry) -> Tree {
    let name = Tree::string(&entry.key, entry.origin.clone());
    let value = Tree::string(entry.value.text().unwrap_or_default(), entry.value.origin.clone());
    Tree::map(vec![Entry::new("name", name), Entry::new("value", value)], entry.origin.clone())
}

fn set_api_version(document: &mut Tree, version: &str) {
    let origin = document.get("apiVersion").map_or(KUBEADM, |written| written.origin.clone());
    document.set("/apiVersion", Tree::string(format!("kubeadm.k8s.io/{version}"), origin));
}
