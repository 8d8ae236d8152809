//! The `kubeadm reset` of a node that leaves.

use serde_json::{Value as Json, json};

use crate::catalog::Component;
use crate::finding::Finding;
use crate::kubeadm::{certificates_folder, release};
use crate::model::cluster::Node;
use crate::observe::Machine;
use crate::plan::codes::NOT_STAGED;
use crate::plan::{Kubeadm, Situation};
use crate::source::Tree;

/// Before 1.31 there is no ResetConfiguration, and these fields have flags.
const FLAGS: [(&str, &str); 6] = [
    ("certificatesDir", "cert-dir"),
    ("cleanupTmpDir", "cleanup-tmp-dir"),
    ("criSocket", "cri-socket"),
    ("force", "force"),
    ("ignorePreflightErrors", "ignore-preflight-errors"),
    ("skipPhases", "skip-phases"),
];

/// With no kubeconfig, kubeadm asks nothing of the cluster, and finds etcd's folder in its manifest.
pub fn run(at: Situation, node: &Node, machine: &Machine) -> Kubeadm {
    let mut document = json!({"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ResetConfiguration"});
    let socket = machine.runtime_socket();
    let folder = certificates_folder(&at.cluster.cluster_configuration);
    // An upgrade leaves a copy of etcd's data in kubeadm's temporary folder.
    json_patch::merge(&mut document, &json!({"certificatesDir": folder, "criSocket": socket, "cleanupTmpDir": true}));
    node.bundle.kubeadm.get("reset").inspect(|written| json_patch::merge(&mut document, &written.to_json()));
    // With no manifest, that phase would empty /var/lib/etcd, where an external etcd may keep its data.
    if machine.manifest(Component::Etcd).is_none() {
        let written = document["skipPhases"].as_array().cloned().unwrap_or_default();
        document["skipPhases"] = written.into_iter().chain(["remove-etcd-member".into()]).collect();
    }
    let reset = ["reset", "--kubeconfig=/nonexistent"].map(str::to_owned).into_iter();
    // There is no terminal for kubeadm to ask on.
    document["force"] = true.into();
    if takes_document(at) {
        return Kubeadm::new(reset, node.rollout.timeout).with_config(document.to_string());
    }
    let flag = |(field, flag): (&str, &str)| {
        let value = match document.get(field)? {
            Json::Array(items) => items.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(","),
            Json::String(text) => text.clone(),
            other => other.to_string(),
        };
        Some(format!("--{flag}={value}"))
    };
    Kubeadm::new(reset.chain(FLAGS.into_iter().filter_map(flag)), node.rollout.timeout)
}

pub fn lost_fields(at: Situation, node: &Node) -> Vec<Finding> {
    if takes_document(at) {
        return Vec::new();
    }
    let written = node.bundle.kubeadm.get("reset").map_or(&[][..], Tree::entries);
    let lost = written.iter().filter(|entry| !FLAGS.iter().any(|(field, _)| entry.key == *field));
    let message = |key| format!("`kubeadm reset` of {} has no `{key}`", at.resolved.version);
    lost.map(|it| NOT_STAGED.error(&it.origin, message(&it.key)).help("delete it; it came with kubeadm 1.31")).collect()
}

fn takes_document(at: Situation) -> bool {
    release::api_version(at.resolved.version) == "v1beta4"
}
