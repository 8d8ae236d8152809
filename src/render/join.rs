//! What `kubeadm init`, `join` and `reset` are given when a node enters or leaves a cluster.

use serde_json::{Value as Json, json};

use super::{Documents, documents};
use crate::kubeadm::{convert, release};
use crate::model::cluster::Node;
use crate::model::{Resolved, Role};
use crate::source::{Origin, Tree};

/// The kubeconfig in kubeadm's working folder that names the cluster and its CA.
pub const DISCOVERY: &str = "discovery.conf";

/// How a node registers, beyond what the file says.
#[derive(Default)]
pub struct Registration {
    pub node_ip: Option<String>,
    pub skipped_phases: Vec<&'static str>,
    pub ignored_check: Option<String>,
}

pub fn init_documents(resolved: &Resolved, node: &Node, registration: &Registration) -> Documents {
    let mut documents = documents(resolved, node);
    finish(&mut documents.init, resolved, node, registration);
    documents
}

/// A JoinConfiguration without its token and certificate key. File discovery needs no anonymous access to the API.
pub fn join_document(resolved: &Resolved, node: &Node, registration: &Registration) -> Json {
    let mut written = node.bundle.kubeadm.get("join").cloned().unwrap_or_default();
    written.set("/kind", Tree::string("JoinConfiguration", Origin::default()));
    written.remove("/discovery/bootstrapToken");
    if written.at("/discovery/file").is_none() {
        written.set("/discovery/file/kubeConfigPath", Tree::string(DISCOVERY, Origin::default()));
    }
    if release::api_version(resolved.version) != "v1beta4" {
        convert::to_v1beta3(&mut Tree::default(), &mut written);
    }
    let (init, mut own) = (documents(resolved, node).init, written.to_json());
    let mut join = json!({"nodeRegistration": init["nodeRegistration"], "patches": init["patches"]});
    json_patch::merge(&mut join, &own);
    join["apiVersion"] = init["apiVersion"].clone();
    let mut fields = join.as_object().cloned().unwrap_or_default();
    fields.remove("controlPlane");
    if node.role == Role::ControlPlane {
        own["controlPlane"]["localAPIEndpoint"] = init["localAPIEndpoint"].clone();
        fields.insert("controlPlane".into(), own["controlPlane"].take());
    }
    // A worker is given no other folder for the CA than this.
    if let Some(folder) = resolved.cluster.as_ref().and_then(|it| it.cluster_configuration.text_at("/certificatesDir"))
    {
        fields.entry("caCertPath").or_insert(format!("{}/ca.crt", folder.trim_end_matches('/')).into());
    }
    let mut join = fields.into();
    finish(&mut join, resolved, node, registration);
    join
}

fn finish(document: &mut Json, resolved: &Resolved, node: &Node, registration: &Registration) {
    // kubeadm refuses a folder of patches that is not there.
    if node.bundle.patches.is_empty() {
        json_patch::merge(document, &json!({"patches": null}));
    }
    if let Some(address) = &registration.node_ip {
        document["nodeRegistration"]["kubeletExtraArgs"] = match release::api_version(resolved.version) {
            "v1beta4" => json!([{"name": "node-ip", "value": address}]),
            _ => json!({"node-ip": address}),
        };
    }
    registration.skipped_phases.iter().for_each(|phase| add_once(&mut document["skipPhases"], phase));
    let ignored = &document["nodeRegistration"]["ignorePreflightErrors"];
    // kubeadm takes no other name beside `all`.
    let ignores_all = ignored.as_array().is_some_and(|names| names.contains(&"all".into()));
    if !ignores_all && let Some(check) = registration.ignored_check.as_ref() {
        add_once(&mut document["nodeRegistration"]["ignorePreflightErrors"], check);
    }
}

fn add_once(list: &mut Json, name: &str) {
    let others = list.as_array().into_iter().flatten().filter(|item| *item != name).cloned();
    *list = others.chain([name.into()]).collect();
}
