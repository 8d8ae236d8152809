//! What a node is given: kubeadm's input, patches and files, and the manifests that will come of them.

mod documents;
mod join;
mod kubelet_environment;
mod signing;

use std::collections::BTreeMap;

pub use documents::{Documents, documents, kubeadm_yaml};
pub use join::{DISCOVERY, Registration, init_documents, join_document};
pub use kubelet_environment::kubelet_environment;
pub use signing::{Endpoint, Signing};

use crate::model::Resolved;
use crate::model::cluster::Node;
use crate::secrecy::{MASK, Position, hide};
use crate::source::{Layer, Source, Tree, read_documents, to_yaml, unknown};

/// The first line of a rendered `kubeadm.yaml`.
const HEADER: &str = "# Rendered by burgee. Edit the cluster file, not this.\n";

/// The text of a patch or manifest. What is not known offline is spelt out in angle brackets.
pub fn yaml_text(tree: &Tree) -> String {
    to_yaml(&spelt_out(tree.to_json()))
}

fn spelt_out(json: serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Object, String};
    match json {
        String(text) => unknown::spell_out(&text).into(),
        Array(items) => items.into_iter().map(spelt_out).collect(),
        Object(pairs) => Object(pairs.into_iter().map(|(key, value)| (key, spelt_out(value))).collect()),
        other => other,
    }
}

const KUBELET_ENVIRONMENT: &str = "files/etc/default/kubelet";

/// One of `node_files` as it may be shown, if it holds a setting that may be a secret.
pub fn with_secrets_hidden(name: &str, content: &[u8]) -> Option<Vec<u8>> {
    let text = str::from_utf8(content).ok()?;
    if name == KUBELET_ENVIRONMENT {
        let start = text.find("--")?;
        let flags = text[start..].trim_end().trim_end_matches(['"', '\'']);
        let hidden = Position::Section.hidden_in(flags)?;
        return Some(format!("{}{MASK}\n", &text[..start + hidden.start]).into());
    }
    // The user's own files are here only if they are no secrets.
    if name.starts_with("files/") && !name.ends_with("/scheduler.yaml") {
        return None;
    }
    let mut documents = read_documents(&Source::new(name, text), Layer::Cluster).ok()?;
    let hidden: Vec<bool> = documents.iter_mut().map(|document| hide(Position::Section, document, MASK)).collect();
    hidden.contains(&true).then(|| documents.iter().map(yaml_text).collect::<Vec<_>>().join("---\n").into())
}

/// All of a node's folder: [`node_files`], and those of `host`.
pub fn folder(resolved: &Resolved, node: &Node) -> BTreeMap<String, Vec<u8>> {
    let mut files = node_files(resolved, node);
    let of_host = node.bundle.host.usual_files().into_iter().filter(|file| !file.secret);
    files.extend(of_host.map(|file| (format!("files{}", file.path), file.content.to_vec())));
    files
}

/// One node's files, by their path below its folder. Secret files are left out. A saved plan has a digest of these.
pub fn node_files(resolved: &Resolved, node: &Node) -> BTreeMap<String, Vec<u8>> {
    let mut files =
        BTreeMap::from([("kubeadm.yaml".to_owned(), (HEADER.to_owned() + &kubeadm_yaml(resolved, node)).into_bytes())]);
    for (name, patch) in &node.bundle.patches {
        files.insert(format!("patches/{name}"), yaml_text(patch).into());
    }
    for file in node.bundle.files.iter().filter(|file| !file.secret) {
        files.insert(format!("files{}", file.path), file.content.to_vec());
    }
    if !node.bundle.kubelet_args.is_empty() {
        files.insert(KUBELET_ENVIRONMENT.to_owned(), kubelet_environment(&node.bundle.kubelet_args).into());
    }
    for (component, settings) in &resolved.groups[node.group].components {
        if let Some(pod) = &settings.launch.pod {
            files.insert(format!("manifests/{component}.yaml"), yaml_text(pod).into());
        }
    }
    files
}
