//! The ConfigMaps in which a cluster keeps kubeadm's documents, as `kubectl get -o yaml` or `-o json` saves them.

use std::ops::Range;

use super::misread;
use crate::finding::Finding;
use crate::source::{Entry, GoYaml, InputError, Layer, Place, Source, Tree};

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

/// A literal block is YAML as it stands in the file. All of a quoted text is put at its key.
fn parse(entry: &Entry, findings: &mut Vec<Finding>) -> Option<Tree> {
    let key = entry.origin.place.as_ref()?;
    let (saved, block) = (key.source(), literal_block(key));
    let text = block.clone().map_or(entry.value.text().unwrap_or_default(), |bytes| &saved.text()[bytes]);
    let relocate = |place: &Place| match &block {
        Some(block) => saved.place(block.start + place.bytes().start..block.start + place.bytes().end),
        None => key.clone(),
    };
    let inner = Source::new(saved.path(), text);
    let mut document = match GoYaml::new(&inner, Layer::Cluster).read(0..inner.text().len()) {
        Ok(document) => document,
        Err(error) => {
            findings.push(InputError { place: relocate(&error.place), ..error }.into());
            return None;
        }
    };
    for mut finding in misread::findings(&document) {
        finding.origin.place = finding.origin.place.as_ref().map(relocate);
        finding.related.iter_mut().for_each(|(place, _)| *place = relocate(place));
        findings.push(finding);
    }
    document.tree.for_each_origin(&mut |origin| origin.place = origin.place.as_ref().map(relocate));
    Some(document.tree)
}

/// The bytes of the lines below `key: |`.
fn literal_block(key: &Place) -> Option<Range<usize>> {
    let source = key.source();
    let after_key = source.text().get(key.bytes().end..source.line_range(key.line()).end)?;
    after_key.trim_start_matches([':', ' ']).strip_prefix('|')?;
    let start = source.line_range(key.line() + 1).start;
    let is_inside = |line: &&str| line.trim().is_empty() || line.len() - line.trim_start().len() >= key.column();
    let length: usize = source.text()[start..].split_inclusive('\n').take_while(is_inside).map(str::len).sum();
    Some(start..start + length)
}
