//! A node's kubeadm configuration, in the API version of its Kubernetes.

use serde_json::{Value as Json, json};

use crate::kubeadm::{convert, release};
use crate::model::Resolved;
use crate::model::cluster::Node;
use crate::source::{Origin, Tree, to_yaml};

/// The input of `kubeadm init` and its phases. A worker gets the same, for `kubelet-start`.
#[derive(Clone, Debug)]
pub struct Documents {
    pub init: Json,
    pub cluster: Json,
    pub kubelet: Json,
    /// `None` if kube-proxy is off.
    pub proxy: Option<Json>,
}

impl Documents {
    pub fn to_yaml(&self) -> String {
        let documents = [&self.init, &self.cluster, &self.kubelet].into_iter().chain(&self.proxy);
        documents.map(with_header_first).collect::<Vec<_>>().join("---\n")
    }
}

fn with_header_first(document: &Json) -> String {
    let mut rest = document.as_object().cloned().unwrap_or_default();
    let header = json!({"apiVersion": rest.remove("apiVersion"), "kind": rest.remove("kind")});
    to_yaml(&header) + &if rest.is_empty() { String::new() } else { to_yaml(&rest) }
}

/// `node` is one of those in `resolved`, which is that of a cluster file.
pub fn documents(resolved: &Resolved, node: &Node) -> Documents {
    let spec = resolved.cluster.as_ref().expect("only a cluster file has nodes");
    let mut cluster = (*spec.cluster_configuration).clone();
    let mut init = resolved.groups[node.group].node_configuration.as_deref().cloned().unwrap_or_default();
    let tree = |json: Json| Tree::from_json(&json, &Origin::default());
    init.set("/nodeRegistration/name", tree(json!(node.name)));
    if let Some(address) = node.addresses.first() {
        init.set("/localAPIEndpoint/advertiseAddress", tree(json!(address)));
    }
    if let Some(taints) = &node.taints {
        init.set("/nodeRegistration/taints", tree(json!(taints)));
    }
    let api_version = release::api_version(resolved.version);
    if api_version != "v1beta4" {
        convert::to_v1beta3(&mut cluster, &mut init);
    }
    // Before v1beta3, kubeadm takes the folder of patches on its command line.
    if api_version == "v1beta2" {
        init.remove("/patches");
    }
    for (document, kind) in [(&mut init, "InitConfiguration"), (&mut cluster, "ClusterConfiguration")] {
        document.set("/apiVersion", tree(json!(format!("kubeadm.k8s.io/{api_version}"))));
        document.set("/kind", tree(json!(kind)));
    }
    Documents {
        init: init.to_json(),
        cluster: cluster.to_json(),
        kubelet: spec.kubelet_configuration.to_json(),
        proxy: spec.proxy_configuration.as_ref().map(Tree::to_json),
    }
}

pub fn kubeadm_yaml(resolved: &Resolved, node: &Node) -> String {
    documents(resolved, node).to_yaml()
}
