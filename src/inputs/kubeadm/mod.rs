//! kubeadm's own input, read by kubeadm's own rules.

mod agreement;
mod codes;
mod config_map;
mod decode;
mod documents;
mod header;
mod hints;
mod mend;
mod misread;
mod patches;
mod restore;
mod review;
mod stream;
mod validate;
mod version;

pub use codes::{ASSUMED_VERSION, ETCD_GATE_LOST, PATCHES_NOT_READ, SPLIT_KUBELET_ARG};
pub use decode::{drop_repeats, hidden_leaves, too_large};
pub use documents::{Documents, read};
pub use patches::{check_patches, read_named_patch, read_patch_file, read_patch_folder};
pub use review::USUAL_DNS;
pub use validate::{later_phases, validate};
pub use version::{measured, release_of};

use self::codes::{CODES, KUBEADM_REFUSES, UNREAD_TEXT};
use self::header::Header;
use self::stream::Separators;
use self::version::Chosen;
use super::{Given, Kind, Reader, Resolution};
use crate::catalog::{Catalogs, Component};
use crate::finding::{Finding, Hint};
use crate::model::{Conventions, Group, Handover, HostFiles, Mends, Resolved, Role, Settings};
use crate::source::{Layer, Tree, unknown};

pub struct Kubeadm;

impl Reader for Kubeadm {
    fn kind(&self) -> Kind {
        let subnet_keys = ["networking.podSubnet", "networking.serviceSubnet"];
        let conventions = Conventions { subnet_keys, reported_dns: Some(review::USUAL_DNS), ..Conventions::default() };
        let refusal_code = Some(&KUBEADM_REFUSES);
        Kind {
            name: "a kubeadm file",
            codes: CODES,
            refusal_code,
            conventions,
            has_kubeadm_file: true,
            ..Kind::default()
        }
    }

    /// A saved ConfigMap that holds kubeadm's documents counts too.
    fn recognises(&self, given: &Given) -> bool {
        given.documents.iter().any(|it| Header::of(it).is_kubeadms() || config_map::holds_documents(it))
    }

    /// kubeadm may find its documents in a file in which other readers of YAML do not.
    fn suspects(&self, given: &Given) -> bool {
        // A file that is past a limit would otherwise be parsed twice before it is refused.
        let documents = || stream::config(&given.source, Separators::Commented).documents;
        given.source.text().contains(".k8s.io/") && documents().iter().any(|it| Header::of(it).is_kubeadms())
    }

    fn resolve(&mut self, given: Given) -> Resolution {
        resolve(if self.recognises(&given) { given } else { Given { documents: Vec::new(), ..given } })
    }

    fn spell(&self, hint: &Hint) -> Option<String> {
        hints::spell(hint)
    }

    fn mend(&self, given: Given, as_written: &Resolved, mends: &mut Mends) -> Option<Resolution> {
        mend::resolve(given, as_written, mends)
    }

    fn restore(&self, component: Component, settings: &Settings, catalogs: Catalogs, mends: &mut Mends) -> Settings {
        restore::flags(component, settings, catalogs, mends)
    }
}

/// Resolves one file as kubeadm reads it, with the patches that it or the options name.
///
/// The given documents are what the specification of YAML makes of the file, if anything.
pub fn resolve(given: Given) -> Resolution {
    resolve_among(given, &HostFiles::default())
}

/// Likewise for a file that is put on a node beside others, among which its patches may be.
pub fn resolve_among(given: Given, files: &HostFiles) -> Resolution {
    if given.documents.iter().any(config_map::holds_documents) {
        return resolve_as_meant(given, &HostFiles::default());
    }
    let (source, meant) = (&given.source, &given.documents);
    let mut findings = Vec::new();
    let mut stream = stream::config(source, Separators::Commented);
    // A ClusterConfiguration that kubeadm does not get to still says which kubeadm that is.
    let has_cluster = stream.documents.iter().any(|document| Header::of(document).kind == header::CLUSTER);
    let versioned = if has_cluster || meant.is_empty() { &stream.documents } else { meant };
    let chosen = version::choose(versioned, given.options.kubernetes, given.catalogs, &mut findings);
    if Separators::of(chosen.version) != Separators::Commented {
        stream = stream::config(source, Separators::of(chosen.version));
    }
    if let Some(refusal) = stream.refusal {
        return Resolution::refused(refusal);
    }
    findings.extend(stream.findings);
    resolve_documents(Given { documents: stream.documents, ..given }, chosen, false, files, findings)
}

/// Resolves the given documents in place of those that kubeadm reads, and still says how it reads the file.
pub fn resolve_as_meant(mut given: Given, files: &HostFiles) -> Resolution {
    let mut findings = Vec::new();
    let is_saved = given.documents.iter().any(config_map::holds_documents);
    if is_saved {
        given.documents = config_map::unpack(&given.documents, &mut findings);
    }
    let chosen = version::choose(&given.documents, given.options.kubernetes, given.catalogs, &mut findings);
    if !is_saved {
        let stream = stream::config(&given.source, Separators::of(chosen.version));
        findings.extend(stream.findings.into_iter().chain(stream.refusal));
    }
    resolve_documents(given, chosen, is_saved, files, findings)
}

/// `is_saved` says that the documents come from ConfigMaps.
fn resolve_documents(
    mut given: Given,
    chosen: Chosen,
    is_saved: bool,
    files: &HostFiles,
    mut findings: Vec<Finding>,
) -> Resolution {
    let parsed = given.documents.drain(..).map(in_own_layer).collect();
    let (mut documents, found) = read(parsed, chosen.version, given.catalogs);
    findings.extend(found);
    // A document that seems to be missing may be in the text that is not read.
    if !is_saved && findings.iter().all(|finding| *finding.code != UNREAD_TEXT) {
        findings.extend(documents.check_kinds());
    }
    documents.written_version = chosen.written;

    let mut groups: Vec<Group> = Vec::new();
    for (node, role) in documents.nodes() {
        let patches = patches::read(&given, files, &node, chosen.version, &mut findings);
        let fallback = match (groups.is_empty(), role) {
            (_, Role::Worker) => "worker",
            (true, Role::ControlPlane) => "control-plane",
            (false, Role::ControlPlane) => "joining-control-plane",
        };
        let is_free = |name: &String| !name.is_empty() && groups.iter().all(|group| !group.nodes.contains(name));
        let written = node.text_at("/nodeRegistration/name").filter(|name| unknown::reason(name).is_none());
        let name = written.map(str::to_lowercase).filter(is_free);
        let (group, found) = documents.group(&node, role, vec![name.unwrap_or(fallback.into())], &patches);
        findings.extend(found);
        findings.extend(agreement::check(&group));
        groups.push(Group { files: files.clone(), ..group });
    }
    let resolved = Resolved {
        written_version: chosen.written,
        handover: Handover { shares_kubelet_config: true, ..Handover::default() },
        ..Resolved::new(given.catalogs, chosen.version, chosen.origin, groups)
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
