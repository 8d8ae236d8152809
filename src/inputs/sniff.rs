//! Tells the inputs in a repository from its other files. It asks more of a file than a reader does of one that was named.

use std::path::Path;

use super::{UNKNOWN_INPUT, cloud_init};
use crate::finding::Finding;
use crate::source::{Layer, Origin, Source, Tree, read_documents};

const DATA: [&str; 4] = ["", "yaml", "yml", "json"];
const OTHER_ENDINGS: &str =
    "cfg conf config envsubst epp erb gotmpl in ini j2 jinja jinja2 template tftpl tmpl tpl txt userdata";
/// These tell an inventory for Kubespray from any other.
const GROUPS: [&str; 5] = ["kube_control_plane", "kube_node", "k8s_cluster", "kube-master", "kube-node"];
/// Each file that matters holds one of these, or one of the groups.
const SIGNS: [&str; 7] =
    ["burgee/", "kubeadm", "Kubeadm", "kind.x-k8s.io/", "orchestratorProfile", "masterProfile", "patches"];

/// What a file of a repository is to burgee.
#[derive(Debug, PartialEq)]
pub enum Sniffed {
    ClusterFile,
    /// It lists the hosts of a Kubespray inventory, which is its folder.
    Hosts,
    /// Any other input.
    Input,
    /// With the files that it names as patches, which hold only parts of objects.
    Kustomization(Vec<String>),
}

/// Whether a file of this name is worth reading.
pub fn may_be_input(path: &Path) -> bool {
    DATA.into_iter().chain(OTHER_ENDINGS.split(' ')).any(|known| known.eq_ignore_ascii_case(ending(path)))
}

fn ending(path: &Path) -> &str {
    path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

/// `None` for a file of another kind. A component's config by itself is one, since it may be a patch or a named file.
pub fn sniff(path: &Path, text: &str) -> Option<Sniffed> {
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if text.starts_with("#!") || !(has(&SIGNS) || has(&GROUPS)) {
        return None;
    }
    if cloud_init::has_header(text.trim_start_matches('\u{feff}')) {
        return if has(&["kubeadm"]) { Some(Sniffed::Input) } else { None };
    }
    let documents = parse(text);
    if path.file_stem().is_some_and(|stem| stem == "kustomization") {
        return Some(Sniffed::Kustomization(documents.iter().flat_map(kustomize_patches).collect()));
    }
    let (versions, kinds) = (top_values(&documents, text, "apiVersion"), top_values(&documents, text, "kind"));
    let has_api = |group: &str| versions.iter().any(|version| version.starts_with(group));
    let holds = |pointer: &str| documents.iter().any(|document| document.at(pointer).is_some());
    if has_api("burgee/") {
        Some(Sniffed::ClusterFile)
    } else if has_api("kubeadm.k8s.io")
        || has_api("kind.x-k8s.io/")
        || kinds
            .iter()
            .any(|kind| kind.starts_with("KubeadmCon") || ["InitConfiguration", "JoinConfiguration"].contains(kind))
        || ["/data/ClusterConfiguration", "/write_files"].into_iter().any(holds) && has(&["kubeadm.k8s.io/"])
        || ["/properties/orchestratorProfile/orchestratorType", "/properties/masterProfile/count"]
            .into_iter()
            .any(holds)
    {
        Some(Sniffed::Input)
    } else if versions.is_empty() && lists_hosts(path, text, &documents) {
        Some(Sniffed::Hosts)
    } else {
        None
    }
}

/// What a cluster file, or a file that one extends, names in `extends`.
pub fn extended_files(text: &str) -> Vec<String> {
    let documents = parse(text);
    let named = documents.iter().filter_map(|document| document.at("/extends"));
    named.flat_map(|it| it.items().iter().chain([it])).filter_map(Tree::text).map(str::to_owned).collect()
}

/// Whether that is all that a closer look made of a file.
pub fn is_no_input(findings: &[Finding]) -> bool {
    matches!(findings, [only] if *only.code == UNKNOWN_INPUT)
}

pub fn none_found(folder: &Path) -> Finding {
    UNKNOWN_INPUT
        .error(&Origin::of_path(folder), "no file in this folder is an input of a kind that burgee reads")
        .help("name a file itself to be told why; what `.gitignore` lists is passed over")
}

fn parse(text: &str) -> Vec<Tree> {
    read_documents(&Source::new("", text), Layer::Cluster).unwrap_or_default()
}

/// The values of a key at the top of each document. A template or a broken file has only its lines to go by.
fn top_values<'a>(documents: &'a [Tree], text: &'a str, key: &str) -> Vec<&'a str> {
    if !documents.is_empty() {
        return documents.iter().filter_map(|document| document.get(key)?.text()).collect();
    }
    let values =
        text.lines().filter_map(|line| line.trim_start_matches('\u{feff}').strip_prefix(key)?.strip_prefix(':'));
    values.map(|value| value.trim().trim_matches(['"', '\''])).collect()
}

fn kustomize_patches(document: &Tree) -> Vec<String> {
    let entries = ["/patches", "/patchesStrategicMerge"].into_iter().flat_map(|list| document.items_at(list));
    entries.filter_map(|entry| entry.text_at("/path").or(entry.text())).map(str::to_owned).collect()
}

/// A template of an inventory has another ending, and a playbook only refers to the groups.
fn lists_hosts(path: &Path, text: &str, documents: &[Tree]) -> bool {
    let has_line = |before: &str, after: &str| {
        let names_group = |line: &str| {
            let rest = line.trim_start_matches(['\u{feff}', ' ']).strip_prefix(before).unwrap_or_default();
            GROUPS.iter().any(|group| rest.strip_prefix(group).is_some_and(|rest| rest.starts_with(after)))
        };
        text.lines().any(names_group)
    };
    let is_ini = ["", "ini", "cfg", "txt"].contains(&ending(path)) && (has_line("[", "]") || has_line("[", ":"));
    let is_yaml = if documents.is_empty() { has_line("", ":") } else { documents.iter().any(has_group) };
    is_ini || is_yaml && DATA.contains(&ending(path))
}

fn has_group(groups: &Tree) -> bool {
    groups.entries().iter().any(|group| {
        let has_members = ["hosts", "children"].iter().any(|key| group.value.entry(key).is_some());
        has_members && GROUPS.contains(&group.key.as_str()) || group.value.get("children").is_some_and(has_group)
    })
}
