//! Whether the file describes this cluster at all, and whether `apply` can get from one to the other.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{on, restore, risk};
use crate::catalog::{Component, Version};
use crate::finding::{Code, Finding};
use crate::kubeadm::container;
use crate::model::Role;
use crate::model::cluster::Node;
use crate::observe::{Machine, last_value};
use crate::plan::codes::{
    API_DOWN, CLUSTER_NAME, MIXED_CLUSTERS, NOT_JOINED, UNLISTED_NODE, UNMANAGEABLE_NODE, UNSUPPORTED_CHANGE,
    UNWRITTEN_FIELD, VERSION_DIFFERS, WRONG_NODE,
};
use crate::plan::resources::kubeadm_addons;
use crate::plan::resources::stored_configuration::cluster_values;
use crate::plan::{CLUSTER, KUBELET, Situation};
use crate::source::{Origin, pointer_keys};

/// Fields that certificates depend on, and that `apply` cannot change.
pub(super) const FIXED: [&str; 3] = ["/certificatesDir", "/etcd/local/serverCertSANs", "/etcd/local/peerCertSANs"];
/// Fields that have a key of their own.
const OWNED: [(&str, &str); 5] = [
    ("/controlPlaneEndpoint", "endpoint"),
    ("/apiServer/certSANs", "certSANs"),
    ("/networking/podSubnet", "network.podSubnet"),
    ("/networking/serviceSubnet", "network.serviceSubnet"),
    ("/networking/dnsDomain", "network.dnsDomain"),
];

pub fn check(at: Situation) -> Vec<Finding> {
    let reference = at.machines().find(|(_, machine)| !machine.authorities.is_empty());
    let mut findings = restore::unfinished(at);
    for (node, machine) in at.machines() {
        let has_authority = machine.joined && !machine.authorities.is_empty();
        let foreign =
            reference.filter(|(_, first)| has_authority && first.authorities.is_disjoint(&machine.authorities));
        let foreign = foreign.map(|(first, _)| {
            let message = format!("`{}` trusts another cluster's CA than `{}` does", node.name, first.name);
            risk(&MIXED_CLUSTERS, &node.origin, message)
        });
        let renamed = machine.record().filter(|record| record.cluster != at.cluster.name).map(|record| {
            let message =
                format!("the file is for `{}`, but `{}` was last applied here", at.cluster.name, record.cluster);
            risk(&CLUSTER_NAME, &Origin::default(), message)
        });
        let unfit = unfit(at, node, machine, foreign.is_some());
        findings.extend(foreign.into_iter().chain(renamed).chain(unfit).map(|finding| on(finding, node)));
    }
    let Some(api) = at.api() else {
        let note =
            API_DOWN.note(&Origin::default(), "no API server answers, so only the nodes' own files are compared");
        findings
            .push(note.help("once the API is back, run this again for kube-proxy, labels and kubeadm's ConfigMaps"));
        return findings;
    };
    let listed: BTreeSet<&String> = at.cluster.nodes.iter().map(|node| &node.name).collect();
    let nodes: Vec<String> = api.nodes.keys().filter(|name| !listed.contains(name)).cloned().collect();
    if !nodes.is_empty() {
        let note = UNLISTED_NODE.note(&Origin::default(), "the cluster has nodes that the file lacks");
        findings.push(Finding { nodes, ..note.help("they are left as they are; add them to the file to manage them") });
    }
    for (name, _) in [CLUSTER, KUBELET].into_iter().filter(|(name, _)| api.object("ConfigMap", name).is_none()) {
        let error = UNSUPPORTED_CHANGE.error(&Origin::default(), format!("the cluster has no ConfigMap `{name}`"));
        findings.push(error.help("restore it with `kubeadm init phase upload-config all --config FILE`"));
    }
    findings.extend(stored_configuration(at));
    findings
}

/// Why burgee cannot work on a node, if so.
fn unfit(at: Situation, node: &Node, machine: &Machine, is_foreign: bool) -> Option<Finding> {
    let refuse = |code: &'static Code, message: String, help: &str| Some(code.error(&node.origin, message).help(help));
    let (name, is_control_plane) = (&node.name, node.role == Role::ControlPlane);
    let (Some(kubeadm), true) = (machine.kubeadm, machine.has_kubectl || !is_control_plane) else {
        let program = if machine.kubeadm.is_none() { "kubeadm" } else { "kubectl" };
        return refuse(&UNMANAGEABLE_NODE, format!("`{name}` has no {program}"), "install it beside the kubelet");
    };
    if !machine.is_member() {
        return refuse(
            &NOT_JOINED,
            format!("`{name}` has not joined a cluster"),
            "`burgee apply` joins it; or use `--skip`",
        );
    }
    // Some cloud providers name a node otherwise than its kubelet would, so its address may vouch for it.
    let addresses = at.registered(node).map_or(&[][..], |registered| &registered.addresses);
    let names_another = at.api().is_none_or(|api| api.nodes.contains_key(&machine.node_name()));
    let is_at_address = node.addresses.iter().any(|address| addresses.contains(&address.to_string()));
    if machine.node_name() != *name && (names_another || !is_at_address) {
        let message = format!("the machine that the file calls `{name}` is the node `{}`", machine.node_name());
        return refuse(
            &WRONG_NODE,
            message,
            "a node's key must be its name in `kubectl get nodes`; check its address too",
        );
    }
    let manifest = machine.manifest(Component::ApiServer);
    let runs_api = manifest.is_some() || machine.processes.contains_key(&Component::ApiServer);
    let is_mislabelled = !is_foreign && at.registered(node).is_some_and(|it| it.is_control_plane() != is_control_plane);
    if runs_api != is_control_plane && is_mislabelled {
        let (role, place) = if runs_api { ("a control-plane node", "`controlPlane`") } else { ("a worker", "a pool") };
        return refuse(&WRONG_NODE, format!("`{name}` is {role}"), &format!("list it under {place}"));
    }
    let advertised =
        machine.processes.get(&Component::ApiServer).and_then(|it| last_value(&it.args, "advertise-address"));
    let wanted = at.resolved.groups[node.group].components.get(&Component::ApiServer);
    let wanted =
        wanted.and_then(|settings| settings.flags.get("advertise-address")).filter(|it| it.origin.via.is_some());
    if let (Some(now), Some(new)) = (advertised, wanted.and_then(|setting| setting.text()))
        && now != new
    {
        let help = format!("write `address: {now}`, and give the address to connect to as `ssh.host`");
        return refuse(
            &UNSUPPORTED_CHANGE,
            format!("`{name}` advertises {now}, and its certificates are for that"),
            &help,
        );
    }
    let image = manifest.as_ref().and_then(|pod| container(pod, Component::ApiServer)?.text_at("/image"));
    let running = image.and_then(|image| image.rsplit_once(':')?.1.parse().ok());
    version_differs(at, running).or_else(|| {
        let message = format!("the node has kubeadm {kubeadm}, which would write the files of another version");
        let error = VERSION_DIFFERS.error(&at.resolved.version_origin, message);
        let help = format!("install kubeadm {} there, finish the upgrade, or use `--skip`", at.resolved.version);
        (kubeadm.series() != at.resolved.version.series()).then(|| error.help(help))
    })
}

fn version_differs(at: Situation, running: Option<Version>) -> Option<Finding> {
    let running = running.filter(|running| *running != at.resolved.version)?;
    let message = format!("the cluster runs {running}, and `apply` never changes the version");
    let upgrade = if running < at.resolved.version { "run `burgee upgrade`, or " } else { "" };
    let help = format!("{upgrade}write `kubernetes: {running}`");
    Some(VERSION_DIFFERS.error(&at.resolved.version_origin, message).help(help))
}

/// Holds the ClusterConfiguration that the cluster has against the one that it would get.
fn stored_configuration(at: Situation) -> Vec<Finding> {
    let Some(current) = at.api().and_then(|api| api.config(CLUSTER.0, CLUSTER.1)) else { return Vec::new() };
    if let Some(error) = version_differs(at, current.text_at("/kubernetesVersion").and_then(|it| it.parse().ok())) {
        return vec![error];
    }
    let Some(shared) = at.observed.gateway.as_ref().and_then(|it| it.shared.as_ref().ok()) else { return Vec::new() };
    let written = &at.cluster.cluster_configuration;
    let [external, wanted] = [&current, written].map(|configuration| configuration.at("/etcd/external"));
    if external.is_some() != wanted.is_some() {
        let help = external
            .map_or("remove `etcd.external`".to_owned(), |it| how_to_keep("/etcd/external", None, &it.to_json()));
        let kind = if external.is_some() { "external" } else { "local" };
        let message = format!("the cluster's etcd is {kind}, and `apply` cannot move its data");
        return vec![UNSUPPORTED_CHANGE.error(&at.origin("/etcd/external"), message).help(help)];
    }
    let (from, to) = (cluster_values(&current), cluster_values(&shared.cluster_configuration));
    let finding = |pointer: &str| {
        let name = pointer_keys(pointer).collect::<Vec<_>>().join(".");
        if FIXED.contains(&pointer) {
            let help = from.get(pointer).map_or(format!("remove `{name}`"), |value| how_to_keep(pointer, None, value));
            let message =
                format!("`{name}` differs from the cluster's, and `apply` cannot reissue the certificates for it");
            return Some(UNSUPPORTED_CHANGE.error(&at.origin(pointer), message).help(help));
        }
        let is_components = pointer.contains("/extra") || matches!(pointer, "/apiVersion" | "/kubernetesVersion");
        if written.at(pointer).is_some() || is_components || kubeadm_addons::accounts_for(at, pointer) {
            return None;
        }
        let value = from.get(pointer)?;
        // From 1.35 kubeadm stores a copy of `endpoints` there, which follows them.
        if pointer == "/etcd/external/httpEndpoints" && from.get("/etcd/external/endpoints") == Some(value) {
            return None;
        }
        let key = OWNED.iter().find(|(owned, _)| *owned == pointer).map(|(_, key)| *key);
        let message = format!("the cluster's configuration has `{name}: {value}`, which the file lacks");
        Some(UNWRITTEN_FIELD.warning(&Origin::default(), message).help(how_to_keep(pointer, key, value)))
    };
    from.differing(&to).filter_map(finding).collect()
}

fn how_to_keep(pointer: &str, key: Option<&str>, value: &Json) -> String {
    let keys: Vec<String> = match key {
        Some(key) => key.split('.').map(str::to_owned).collect(),
        None if pointer == "/apiServer/timeoutForControlPlane" => {
            ["kubeadm", "init", "timeouts", "controlPlaneComponentHealthCheck"].map(str::to_owned).into()
        }
        None => ["kubeadm".to_owned(), "cluster".to_owned()].into_iter().chain(pointer_keys(pointer)).collect(),
    };
    let nested = keys[1..].iter().rfold(json!(value).to_string(), |inner, key| format!("{{{key}: {inner}}}"));
    format!("to keep what the cluster has, write `{}: {nested}`", keys[0])
}
