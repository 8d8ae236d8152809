//! The documents that Cluster API writes for kubeadm.

use serde_json::json;

use super::codes::CLUSTER_API_DROPS;
use super::objects::{Object, at_mut};
use crate::catalog::{Component, Version};
use crate::finding::Finding;
use crate::inputs::wrapper::{is_unknown, key_origin, known_text, unknown_value};
use crate::kubeadm::{convert, extra_args_pointer, release};
use crate::model::Role;
use crate::source::{Entry, Layer, Origin, Tree, unknown};

const OWN: Origin = Origin::of(Layer::ClusterApi);

/// Each field of `networking`, and where the Cluster has it.
const NETWORK: [(&str, &str); 3] =
    [("podSubnet", "pods/cidrBlocks"), ("serviceSubnet", "services/cidrBlocks"), ("dnsDomain", "serviceDomain")];

/// A section of the configuration as a document in v1beta4's shape.
fn document(config: &Tree, section: &str, kind: &str, layer: Layer) -> Tree {
    let written = config.get(section).filter(|section| section.is_map());
    let mut document = written.map_or_else(|| Tree::map(Vec::new(), OWN), |section| section.clone().in_layer(layer));
    document.remove("/apiVersion");
    document.set("/kind", Tree::string(kind, OWN));
    convert::to_v1beta4(&mut document);
    document
}

pub fn cluster_configuration(config: &Tree, cluster: Option<&Object>, findings: &mut Vec<Finding>) -> Tree {
    let mut document = document(config, "clusterConfiguration", "ClusterConfiguration", Layer::Cluster);
    document.remove("/kubernetesVersion");
    rename_counts(&mut document, "Days", 24, "h");
    if document.at("/etcd/external").is_some() {
        document.remove("/etcd/local");
    }
    fill(&mut document, "/controlPlaneEndpoint", "the endpoint of the Cluster");
    let Some(cluster) = cluster else {
        fill(&mut document, "/clusterName", "the name of the Cluster");
        for (field, _) in NETWORK {
            fill(&mut document, &format!("/networking/{field}"), "the network of the Cluster");
        }
        return document;
    };
    let named_at = key_origin(&cluster.tree, "/metadata/name").clone().via("metadata.name");
    document.set("/clusterName", Tree::string(&cluster.name, named_at));
    for (field, own) in NETWORK {
        let (pointer, name) = (format!("/networking/{field}"), format!("clusterNetwork.{}", own.replace('/', ".")));
        let given = network(cluster, own, &name);
        if let Some(written) = known_text(&document, &pointer)
            && given.as_ref().is_none_or(|given| given.text() != Some(written))
        {
            let message =
                format!("from Cluster API 1.11, `networking.{field}` is dropped and only the Cluster's counts");
            let finding = CLUSTER_API_DROPS.warning(key_origin(&document, &pointer), message);
            findings.push(
                finding.setting(format!("networking.{field}")).help(format!("move it to the Cluster's `{name}`")),
            );
        }
        if let Some(given) = given {
            document.set(&pointer, given);
        }
    }
    document
}

/// A list is joined with commas.
fn network(cluster: &Object, pointer: &str, name: &str) -> Option<Tree> {
    let mut value = cluster.tree.at("/spec/clusterNetwork")?;
    for key in pointer.split('/') {
        if !is_unknown(value) {
            value = value.get(key)?;
        }
    }
    let texts: Vec<&str> = value.items().iter().chain([value]).filter_map(Tree::text).collect();
    let at = value.items().first().unwrap_or(value).origin.clone().via(name);
    Some(Tree::string(texts.join(","), at)).filter(|joined| joined.text() != Some(""))
}

pub fn init_configuration(config: &Tree) -> Tree {
    let mut document = node_document(config, "initConfiguration", "InitConfiguration", Layer::Node);
    if let Some(tokens) = at_mut(&mut document, "/bootstrapTokens").filter(|tokens| tokens.is_list()) {
        tokens.items_mut().iter_mut().for_each(|token| rename_counts(token, "Seconds", 1, "s"));
    }
    document
}

pub fn join_configuration(config: &Tree, role: Role) -> Tree {
    let layer = if role == Role::Worker { Layer::Pool } else { Layer::Node };
    let mut document = node_document(config, "joinConfiguration", "JoinConfiguration", layer);
    if document.at("/discovery/file").is_some() {
        document.remove("/discovery/file/kubeConfig");
    } else {
        fill(&mut document, "/discovery/bootstrapToken/apiServerEndpoint", "the endpoint of the Cluster");
        fill(&mut document, "/discovery/bootstrapToken/token", "a token that Cluster API makes");
        let hashes = "/discovery/bootstrapToken/caCertHashes";
        if document.items_at(hashes).is_empty() {
            document.set(hashes, Tree::list(vec![unknown_value("the hash of the CA", &OWN)], OWN));
        }
    }
    if role == Role::ControlPlane {
        document.slot("controlPlane", &OWN).entries_mut();
        return document;
    }
    document.remove("/controlPlane");
    let taints = document.slot("nodeRegistration", &OWN).slot("taints", &OWN);
    let key = "node.cluster.x-k8s.io/uninitialized";
    if !is_unknown(taints) && taints.items().iter().all(|taint| taint.text_at("/key") != Some(key)) {
        taints.items_mut().push(Tree::from_json(&json!({"key": key, "effect": "NoSchedule"}), &OWN));
    }
    document
}

fn node_document(config: &Tree, section: &str, kind: &str, layer: Layer) -> Tree {
    let mut document = document(config, section, kind, layer);
    if let Some(timeouts) = at_mut(&mut document, "/timeouts") {
        rename_counts(timeouts, "Seconds", 1, "s");
    }
    // kubeadm for Windows takes a pipe, and the model is that of Linux.
    if let Some(socket) = at_mut(&mut document, "/nodeRegistration/criSocket")
        && socket.text().is_some_and(|text| text.starts_with("npipe:"))
    {
        *socket = unknown_value("a pipe of Windows", &socket.origin);
    }
    document
}

fn fill(document: &mut Tree, pointer: &str, reason: &str) {
    if document.text_at(pointer).is_none_or(str::is_empty) {
        document.set(pointer, unknown_value(reason, &OWN));
    }
}

/// Makes durations of the numbers whose key ends in their unit.
fn rename_counts(holder: &mut Tree, ending: &str, factor: i64, unit: &str) {
    if !holder.is_map() {
        return;
    }
    for Entry { key, value, .. } in holder.entries_mut() {
        let Some(stem) = key.strip_suffix(ending) else { continue };
        *key = stem.to_owned();
        if let Some(count) = value.to_json().as_i64() {
            *value = Tree::string(format!("{}{unit}", count.saturating_mul(factor)), value.origin.clone());
        }
    }
}

/// Puts a node's documents in the API version that its kubeadm gets, and reports what that leaves out.
pub fn for_version(cluster: &mut Tree, node: &mut Tree, version: Version) -> Vec<Finding> {
    convert::move_timeout(cluster, node);
    let api_version = release::api_version(version);
    if api_version == "v1beta4" {
        return Vec::new();
    }
    place_values_at_names(cluster);
    place_values_at_names(node);
    let lost = convert::to_v1beta3(cluster, node);
    for document in [cluster, node] {
        document.set("/apiVersion", Tree::string(format!("kubeadm.k8s.io/{api_version}"), OWN));
    }
    let report = |convert::Lost { field, origin }| {
        let message = format!("Cluster API drops `{field}` before Kubernetes 1.31");
        CLUSTER_API_DROPS.error(&origin, message).setting(field).help("remove it, or use Kubernetes 1.31 or later")
    };
    lost.into_iter().filter(|lost| unknown::reason(&lost.field).is_none()).map(report).collect()
}

/// In v1beta3's shape a flag stands where its value does, and a finding belongs at its name.
fn place_values_at_names(document: &mut Tree) {
    for pointer in Component::ALL.into_iter().filter_map(extra_args_pointer) {
        let Some(flags) = at_mut(document, pointer).filter(|flags| flags.is_list()) else { continue };
        for flag in flags.items_mut() {
            let name = flag.at("/name").map(|name| name.origin.clone());
            if let Some((value, name)) = at_mut(flag, "/value").zip(name) {
                value.origin = name;
            }
        }
    }
}
