//! kubeadm's own input, read by kubeadm's own rules.

mod agreement;
mod codes;
mod config_map;
mod decode;
mod documents;
mod header;
mod misread;
mod patches;
mod review;
mod stream;
mod validate;
mod version;

use std::sync::Arc;

pub use codes::{ASSUMED_VERSION, CODES, NETWORKING_MISMATCH, SPLIT_KUBELET_ARG};
pub use decode::too_large;
pub use documents::{Documents, read};
pub use patches::{check_patches, read_patch_file};
pub use review::USUAL_DNS;
pub use validate::{later_phases, validate};

use self::header::Header;
use self::stream::Separators;
use self::version::Chosen;
use super::{Group, InputKind, Options, Resolution, Resolved, Role};
use crate::catalog::Catalogs;
use crate::finding::Finding;
use crate::source::{Files, Layer, Source, Tree};

/// Whether these are the documents of a kubeadm file, or a saved ConfigMap that holds some.
pub fn recognises(documents: &[Tree]) -> bool {
    documents.iter().any(|document| Header::of(document).is_kubeadms() || config_map::holds_documents(document))
}

/// Whether kubeadm finds its documents in a file in which other readers of YAML do not.
pub fn recognises_text(source: &Arc<Source>) -> bool {
    // A file that is past a limit would otherwise be parsed twice before it is refused.
    let documents = || stream::config(source, Separators::Commented).documents;
    source.text().contains(".k8s.io/") && documents().iter().any(|document| Header::of(document).is_kubeadms())
}

/// Resolves one file as kubeadm reads it, with the patches that it or the options name.
///
/// `meant` is what the specification of YAML makes of the file, if anything.
pub fn resolve(
    source: &Arc<Source>,
    meant: Vec<Tree>,
    options: &Options,
    files: &dyn Files,
    catalogs: Catalogs,
) -> Resolution {
    if meant.iter().any(config_map::holds_documents) {
        return resolve_as_meant(source, meant, options, files, catalogs);
    }
    let mut findings = Vec::new();
    let mut stream = stream::config(source, Separators::Commented);
    // A ClusterConfiguration that kubeadm does not get to still says which kubeadm that is.
    let has_cluster = stream.documents.iter().any(|document| Header::of(document).kind == header::CLUSTER);
    let versioned = if has_cluster || meant.is_empty() { &stream.documents } else { &meant };
    let chosen = version::choose(versioned, options.kubernetes, catalogs, &mut findings);
    if Separators::of(chosen.version) != Separators::Commented {
        stream = stream::config(source, Separators::of(chosen.version));
    }
    if let Some(refusal) = stream.refusal {
        return Resolution { resolved: None, findings: vec![refusal] };
    }
    findings.extend(stream.findings);
    let parsed = Parsed { source, documents: stream.documents, chosen, is_saved: false };
    resolve_documents(parsed, findings, options, files, catalogs)
}

/// Resolves these documents in place of those that kubeadm reads, and still says how it reads the file.
pub fn resolve_as_meant(
    source: &Arc<Source>,
    meant: Vec<Tree>,
    options: &Options,
    files: &dyn Files,
    catalogs: Catalogs,
) -> Resolution {
    let mut findings = Vec::new();
    let is_saved = meant.iter().any(config_map::holds_documents);
    let documents = if is_saved { config_map::unpack(&meant, &mut findings) } else { meant };
    let chosen = version::choose(&documents, options.kubernetes, catalogs, &mut findings);
    if !is_saved {
        let stream = stream::config(source, Separators::of(chosen.version));
        findings.extend(stream.findings.into_iter().chain(stream.refusal));
    }
    resolve_documents(Parsed { source, documents, chosen, is_saved }, findings, options, files, catalogs)
}

/// A file that has been parsed.
struct Parsed<'a> {
    source: &'a Arc<Source>,
    documents: Vec<Tree>,
    chosen: Chosen,
    /// Whether the documents come from ConfigMaps.
    is_saved: bool,
}

fn resolve_documents(
    Parsed { source, documents, chosen, is_saved }: Parsed,
    mut findings: Vec<Finding>,
    options: &Options,
    files: &dyn Files,
    catalogs: Catalogs,
) -> Resolution {
    let (mut documents, found) = read(documents.into_iter().map(in_own_layer).collect(), chosen.version, catalogs);
    findings.extend(found);
    // A document that seems to be missing may be in the text that is not read.
    if !is_saved && findings.iter().all(|finding| *finding.code != codes::UNREAD_TEXT) {
        findings.extend(documents.check_kinds());
    }
    documents.written_version = chosen.written;

    let mut groups: Vec<Group> = Vec::new();
    for (node, role) in documents.nodes() {
        let patches = patches::read_folder(source, &node, options, files, chosen.version, &mut findings);
        let fallback = match (groups.is_empty(), role) {
            (_, Role::Worker) => "worker",
            (true, Role::ControlPlane) => "control-plane",
            (false, Role::ControlPlane) => "joining-control-plane",
        };
        let is_free = |name: &String| !name.is_empty() && groups.iter().all(|group| !group.nodes.contains(name));
        let name = node.text_at("/nodeRegistration/name").map(str::to_lowercase).filter(is_free);
        let (group, found) = documents.group(&node, role, vec![name.unwrap_or(fallback.into())], &patches);
        findings.extend(found);
        findings.extend(agreement::check(&group));
        groups.push(group);
    }
    let resolved = Resolved {
        kind: InputKind::Kubeadm,
        catalogs,
        version: chosen.version,
        version_origin: chosen.origin,
        written_version: chosen.written,
        groups,
        ignores: Vec::new(),
        cluster: None,
        azure: None,
        handover: Default::default(),
    };
    misread::drop_moot(&mut findings);
    Resolution { resolved: Some(resolved), findings: without_repeats(findings) }
}

fn in_own_layer(document: Tree) -> Tree {
    let is_nodes = matches!(Header::of(&document).kind, header::INIT | header::JOIN);
    document.in_layer(if is_nodes { Layer::Node } else { Layer::Cluster })
}

/// Two nodes share a ClusterConfiguration, and may share their patches.
fn without_repeats(mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| seen.insert((format!("{:?}", finding.origin.place), finding.message.clone())));
    findings
}
