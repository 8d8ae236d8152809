//! cloud-init's `#cloud-config`, whose `write_files` hold kubeadm's file, its patches and the files that flags name.

mod edits;
mod files;

use std::sync::Arc;

pub use edits::stand_ins;
pub use files::{is_only_placeholders, standing_at};

use super::kubeadm::{self, Kubeadm};
use super::template::{prune_documents, prune_patches};
use super::{Given, Kind, Options, Reader, Resolution, UNKNOWN_INPUT};
use crate::catalog::{Catalogs, Component};
use crate::finding::{Finding, Hint, MALFORMED};
use crate::model::{Content, HostFiles, LeftOut, Mends, Resolved, Settings};
use crate::source::{Layer, Origin, Source, read_documents};

/// One for each way in which a node may come up is more than enough.
const MAX_KUBEADM_FILES: usize = 4;
const MAX_MIME_HEADERS: usize = 8;

pub struct CloudInit;

impl Reader for CloudInit {
    fn kind(&self) -> Kind {
        Kind {
            name: "a cloud-init file",
            conventions: Kubeadm.kind().conventions,
            has_kubeadm_file: true,
            ..Kind::default()
        }
    }

    /// A part that Terraform joins with others may lack the header.
    fn recognises(&self, given: &Given) -> bool {
        let text = given.source.text();
        has_header(text) || is_multipart(text) || given.documents.iter().any(|it| it.entry("write_files").is_some())
    }

    fn resolve(&mut self, given: Given) -> Resolution {
        resolve_files(given, None)
    }

    fn spell(&self, hint: &Hint) -> Option<String> {
        let words = Kubeadm.spell(hint);
        let addition = match hint {
            Hint::MoveProbes(Component::ApiServer) => return words,
            Hint::AddVolume(Component::Etcd, _)
            | Hint::MoveProbes(_)
            | Hint::PatchInOrder
            | Hint::Remove(..)
            | Hint::ReplaceProbes => "a patch is an entry of `write_files`, below the folder of `patches.directory`",
            Hint::SetAdmissionConfig(_) => "the file is an entry of `write_files`",
            _ => return words,
        };
        Some(format!("{}; {addition}", words.unwrap_or_else(|| hint.to_string())))
    }

    fn mend(&self, given: Given, _: &Resolved, mends: &mut Mends) -> Option<Resolution> {
        Some(resolve_files(given, Some(&mut mends.left_out)))
    }

    fn restore(&self, component: Component, settings: &Settings, catalogs: Catalogs, mends: &mut Mends) -> Settings {
        Kubeadm.restore(component, settings, catalogs, mends)
    }
}

/// With `left_out`, which `import` gives, what is not wholly known is taken out and listed there.
fn resolve_files(given: Given, mut left_out: Option<&mut Vec<LeftOut>>) -> Resolution {
    if is_multipart(given.source.text()) {
        let message = "this is MIME multipart user data, which burgee does not take apart";
        let help = "check its `text/cloud-config` part as a file of its own";
        return Resolution::refused(UNKNOWN_INPUT.error(&start_of(&given.source), message).help(help));
    }
    if let Some(fault) = given.fault {
        return Resolution::refused(Finding::from(fault).help("cloud-init does nothing that the file says"));
    }
    if let Some(second) = given.documents.iter().filter(|document| !document.is_null()).nth(1) {
        let message = "a second document starts here, so cloud-init does nothing that the file says";
        let help = "indent the `---` above, and what follows it, as far as the rest of its `content`";
        return Resolution::refused(MALFORMED.error(&second.origin, message).help(help));
    }
    let mut findings = Vec::new();
    let written = files::read(&given.documents, &mut findings);
    let stand_ins = edits::stand_ins(given.source.text());
    let files = edits::apply_to_files(&written, &stand_ins);
    let configs = kubeadm_files(&files);
    if configs.is_empty() {
        if !findings.iter().any(Finding::is_error) {
            findings.push(no_kubeadm_file(&given.source));
        }
        return Resolution { resolved: None, findings };
    }
    if let Some((_, source)) = configs.get(MAX_KUBEADM_FILES) {
        let message = format!("`write_files` holds more than {MAX_KUBEADM_FILES} files for kubeadm");
        return Resolution::refused(MALFORMED.error(&start_of(source), message));
    }

    findings.extend(misplaced_header(&given.source));
    let mut resolved: Option<Resolved> = None;
    for (path, source) in configs {
        findings.extend(written.get(&path).and_then(|file| edits::note(file, &stand_ins)));
        // A JoinConfiguration names no version of its own.
        let names_version = source.text().contains("kubernetesVersion");
        let of_first = if names_version { None } else { resolved.as_ref().map(|first| first.version) };
        let kubernetes = given.options.kubernetes.or(of_first);
        let options = &Options { kubernetes, ..given.options.clone() };
        let mut documents = read_documents(&source, Layer::Cluster).unwrap_or_default();
        let (input, catalogs) = (given.input, given.catalogs);
        let inner = |documents| Given { input, source, documents, fault: None, options, files: given.files, catalogs };
        let own = match left_out.as_deref_mut() {
            Some(left_out) if !documents.is_empty() => {
                prune_documents(&mut documents, left_out);
                let known = prune_patches(&documents, &path, &files, left_out);
                kubeadm::resolve_as_meant(inner(documents), &known)
            }
            _ => kubeadm::resolve_among(inner(documents), &files),
        };
        findings.extend(own.findings);
        let Some(other) = own.resolved else { continue };
        match &mut resolved {
            Some(first) => add_groups(first, other, &path),
            None => resolved = Some(other),
        }
    }
    Resolution { resolved, findings }
}

/// It may follow `## template: jinja`.
pub(super) fn has_header(text: &str) -> bool {
    let is_header = |line: &str| line.split_whitespace().next() == Some("#cloud-config");
    text.trim_start().lines().take(2).any(is_header)
}

/// By the headers, which end at the first empty line.
fn is_multipart(text: &str) -> bool {
    let headers = text.trim_start().lines().take(MAX_MIME_HEADERS).take_while(|line| !line.trim().is_empty());
    headers.filter_map(|line| line.split_once(':')).any(|(name, value)| {
        name.eq_ignore_ascii_case("content-type") && value.trim_start().to_lowercase().starts_with("multipart/")
    })
}

/// Terraform can name a part's type instead, which is why this is no error.
fn misplaced_header(source: &Arc<Source>) -> Option<Finding> {
    let text = |line: usize| source.text()[source.line_range(line)].trim().to_lowercase();
    let mut lines = (1..=source.line_count()).filter(|line| !text(*line).is_empty());
    let first = lines.find(|line| !text(*line).starts_with("## template:"))?;
    if text(first).starts_with("#cloud-config") {
        return None;
    }
    let mut comments = (first..=source.line_count()).take_while(|line| !text(*line).starts_with(char::is_alphabetic));
    let meant = comments.find(|line| text(*line).replace([' ', '#', '-', '_'], "") == "cloudconfig")?;
    let at = Origin::at(Layer::Cluster, source.place(source.line_range(meant)));
    let finding = MALFORMED.warning(&at, "cloud-init passes over a file that does not start with `#cloud-config`");
    Some(finding.help("write exactly that as the first line"))
}

/// By their paths. The one that names the version comes first.
fn kubeadm_files(files: &HostFiles) -> Vec<(String, Arc<Source>)> {
    let mut configs = Vec::new();
    for (path, file) in files.iter() {
        if let Content::Text(source) = &file.content
            && !path.ends_with(".sh")
            && is_for_kubeadm(source.text())
        {
            configs.push((path.to_owned(), Arc::clone(source)));
        }
    }
    configs.sort_by_key(|(_, source)| !source.text().contains("ClusterConfiguration"));
    configs
}

/// By its lines, since it may not parse. A script or a manifest may hold the same lines further in.
fn is_for_kubeadm(text: &str) -> bool {
    let is_kind = |line: &str| ["kind: InitConfiguration", "kind: JoinConfiguration"].contains(&line.trim_end());
    let is_version = |line: &str| line.starts_with("apiVersion:") && line.contains("kubeadm.k8s.io/");
    let is_json = text.starts_with('{') && text.contains("\"kubeadm.k8s.io/");
    !text.starts_with("#!") && (is_json || text.lines().any(|line| is_version(line) || is_kind(line)))
}

/// A node whose name is taken is called after its file.
fn add_groups(resolved: &mut Resolved, other: Resolved, path: &str) {
    for mut group in other.groups {
        if resolved.groups.iter().any(|known| known.nodes == group.nodes) {
            let file = path.rsplit('/').next().unwrap_or_default().split('.').next().unwrap_or_default();
            group.nodes.iter_mut().for_each(|name| *name = format!("{name}-{file}"));
        }
        resolved.groups.push(group);
    }
    resolved.groups.sort_by_key(|group| group.role);
}

fn no_kubeadm_file(source: &Arc<Source>) -> Finding {
    UNKNOWN_INPUT
        .error(&start_of(source), "no entry of `write_files` in this cloud-init file holds kubeadm's configuration")
        .help("if a command or a placeholder supplies it, check that text as a file of its own")
}

fn start_of(source: &Arc<Source>) -> Origin {
    Origin::at(Layer::Cluster, source.place(0..0))
}
