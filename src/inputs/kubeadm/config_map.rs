//! The ConfigMaps in which a cluster keeps kubeadm's documents, as `kubectl get -o yaml` or `-o json` saves them.

use super::misread;
use crate::finding::Finding;
use crate::source::{Entry, GoYaml, Layer, Source, Tree};

/// The keys in `kubeadm-config`, `kubelet-config` and `kube-proxy`.
const KEYS: [&str; 3] = ["ClusterConfiguration", "kubelet", "config.conf"];

pub(super) fn holds_documents(document: &Tree) -> bool {
    !embedded(document).is_empty()
}

fn embedded(document: &Tree) -> Vec<&Entry> {
    let is_document = |entry: &&Entry| {
        KEYS.contains(&entry.key.as_str()) && entry.value.text().is_some_and(|text| text.contains(".k8s.io/"))
    };
    match (document.text_at("/kind"), document.at("/data"), document.at("/items")) {
        (Some("ConfigMap"), Some(data), _) => data.entries().iter().filter(is_document).collect(),
        (Some("List" | "ConfigMapList"), _, Some(list)) => list.items().iter().flat_map(embedded).collect(),
        _ => Vec::new(),
    }
}

/// The documents inside, with origins in the saved file.
pub(super) fn unpack(documents: &[Tree], findings: &mut Vec<Finding>) -> Vec<Tree> {
    documents.iter().flat_map(embedded).filter_map(|entry| parse(entry, findings)).collect()
}

fn parse(entry: &Entry, findings: &mut Vec<Finding>) -> Option<Tree> {
    let inner = Source::inside(&entry.value)?;
    let read = GoYaml::new(&inner, Layer::Cluster).read(0..inner.text().len());
    let document = read.map_err(|error| findings.push(error.into())).ok()?;
    findings.extend(misread::findings(&document));
    Some(document.tree)
}
