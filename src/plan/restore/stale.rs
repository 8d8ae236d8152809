//! What the restored data says of machines and versions that have changed since, and `apply` would refuse.

use serde_json::{Value as Json, json};

use super::fitness::api_server_version;
use crate::catalog::{Component, Minor, Version};
use crate::kubeadm::Image;
use crate::model::Role;
use crate::model::cluster::{Node, Taint};
use crate::observe::Machine;
use crate::plan::resources::components::runtime_socket;
use crate::plan::resources::labels::CONTROL_PLANE;
use crate::plan::resources::stored_configuration;
use crate::plan::{Action, CLUSTER, Draft, Marks, Membership, ObjectPatch, Phase, Situation, Task, join};
use crate::source::{Origin, Tree};

/// From this release on, kubeadm keeps the runtime's socket on the node.
const SOCKET_ON_NODE: Minor = Minor(1, 34);

pub fn draft(at: Situation) -> Draft {
    let (mut draft, gateway) = (Draft::default(), at.gateway());
    let through_gateway = |node: &Node, action| Task { gateway: gateway.name.clone(), ..at.task(node, [action]) };
    // kubeadm does not join under the name of a Node that is Ready, and its pods ran on a machine that is gone.
    let entrants = join::entrants(at);
    let replaced = entrants.iter().filter(|it| it.resumed.is_none() && at.registered(it.node).is_some());
    let deletions = replaced.map(|it| through_gateway(it.node, Action::Membership(Membership::DeleteNode)));
    draft.at_once(Phase::Restore, deletions);

    let marked = at.members().filter_map(|(node, machine)| Some((node, marks_of_a_join(at, node, machine)?)));
    draft.at_once(Phase::Restore, marked.map(|(node, marks)| through_gateway(node, Action::Mark(marks))));

    let mut control_plane = at.members().filter(|(node, _)| node.role == Role::ControlPlane);
    if control_plane.all(|(_, machine)| api_server_version(machine) == Some(at.resolved.version)) {
        draft.at_once(Phase::Restore, [at.task(gateway, stored_version(at).into_iter().chain(proxy_image(at)))]);
    }
    draft
}

/// A node that joined after the backup has registered again, without what kubeadm gave its Node.
fn marks_of_a_join(at: Situation, node: &Node, machine: &Machine) -> Option<Marks> {
    let (registered, mut marks) = (at.registered(node)?, Marks::default());
    if node.role == Role::ControlPlane && !registered.is_control_plane() {
        marks.labels.insert(CONTROL_PLANE.into(), Some(String::new()));
        marks.labels.insert("node.kubernetes.io/exclude-from-external-load-balancers".into(), Some(String::new()));
        let taint = Taint { key: CONTROL_PLANE.into(), value: String::new(), effect: "NoSchedule".into() };
        marks.add_taints.extend(node.taints.is_none().then_some(taint));
    }
    if machine.kubeadm.is_some_and(|kubeadm| kubeadm.series() < SOCKET_ON_NODE)
        && !registered.annotations.contains_key(runtime_socket::ANNOTATION)
        && let Some(socket) = machine.runtime_socket()
    {
        marks.annotations.insert(runtime_socket::ANNOTATION.into(), Some(socket));
    }
    if marks.labels.is_empty() && marks.annotations.is_empty() { None } else { Some(marks) }
}

/// Data from before an upgrade has the old version in kubeadm's ConfigMaps.
fn stored_version(at: Situation) -> Vec<Action> {
    let stored = at.api().and_then(|api| api.config(CLUSTER.0, CLUSTER.1)).unwrap_or_default();
    let version = stored.text_at("/kubernetesVersion").and_then(|text| text.parse::<Version>().ok());
    if version == Some(at.resolved.version) {
        return Vec::new();
    }
    stored_configuration::differences(at).map(|(_, actions)| actions).unwrap_or_default()
}

/// Likewise in kube-proxy's image, which only an upgrade changes.
fn proxy_image(at: Situation) -> Option<Action> {
    let (api, shared) = at.shared()?;
    let pod = Tree::from_json(&api.object("DaemonSet", "kube-proxy")?["spec"]["template"], &Origin::default());
    let running: Version = Image::of(&pod, Component::Proxy)?.tag.parse().ok()?;
    let wanted: &Json = shared.proxy.as_ref()?.1.pointer("/spec/template/spec/containers/0/image")?;
    let patch = json!({"spec": {"template": {"spec": {"containers": [{"name": "kube-proxy", "image": wanted}]}}}});
    (running < at.resolved.version).then_some(Action::Patch(ObjectPatch {
        kind: "daemonset",
        name: "kube-proxy",
        patch,
    }))
}
