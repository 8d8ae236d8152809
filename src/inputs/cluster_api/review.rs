//! What Cluster API accepts in a kubeadm configuration, and then does not use as it was meant.

use super::codes::{CLUSTER_API_DROPS, CLUSTER_API_REFUSES, INIT_JOIN_DIFFER};
use super::files::Files;
use crate::catalog::{Component, Version};
use crate::finding::Finding;
use crate::inputs::wrapper::{KUBELET_CONFIG, Supply, is_slip, is_unknown, key_origin, known_text};
use crate::kubeadm::extra_args_pointer;
use crate::kubeadm::patch::FileName;
use crate::source::{Tree, unknown};

const KUBELET_FLAGS: &str = "/nodeRegistration/kubeletExtraArgs";
const PATCHES: &str = "/patches/directory";

/// A worker reads only `joinConfiguration`. `of_cluster` is the control plane's ClusterConfiguration.
pub fn worker(config: &Tree, of_cluster: Option<&Tree>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if config.at("/joinConfiguration/controlPlane").is_some() {
        let at = key_origin(config, "/joinConfiguration/controlPlane");
        let finding =
            CLUSTER_API_REFUSES.error(at, "Cluster API makes no worker from a configuration with `controlPlane`");
        findings.push(finding.setting("controlPlane").help("remove it"));
    }
    for (section, read, help) in [
        ("initConfiguration", config.at("/joinConfiguration"), "write `joinConfiguration`"),
        ("clusterConfiguration", of_cluster, "move it to the KubeadmControlPlane"),
    ] {
        let Some(entry) = config.entry(section).filter(|entry| !entry.value.leaves().is_empty()) else { continue };
        // People copy such a section, and lose nothing by it. The control plane may be in another file.
        let in_effect = read.map(flag_names).unwrap_or_default();
        let can_tell = read.is_some() || section == "initConfiguration";
        let message = format!("a worker reads no `{section}`");
        let finding = match flag_names(&entry.value).into_iter().find(|flag| can_tell && !in_effect.contains(flag)) {
            Some((component, name)) => CLUSTER_API_DROPS
                .error(&entry.origin, format!("{message}, so {component} does not get `{name}`"))
                .help(help),
            None => CLUSTER_API_DROPS.warning(&entry.origin, message).help(format!("remove it, or {help}")),
        };
        findings.push(finding.setting(section));
    }
    findings
}

/// Those that are known, in the shape of either API version.
fn flag_names(section: &Tree) -> Vec<(Component, &str)> {
    let mut names = Vec::new();
    for component in Component::ALL {
        let Some(flags) = extra_args_pointer(component).and_then(|pointer| section.at(pointer)) else { continue };
        names.extend(flags.entries().iter().map(|flag| (component, flag.key.as_str())));
        names.extend(flags.items().iter().filter_map(|flag| Some((component, flag.text_at("/name")?))));
    }
    names.retain(|(_, name)| unknown::reason(name).is_none());
    names
}

/// Takes kubeadm's two documents, in v1beta4's shape.
pub fn init_against_join(init: &Tree, join: &Tree) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (own, other, who, lacking) in [
        (init, join, "only the first machine, until it is replaced", "joinConfiguration"),
        (join, init, "every machine but the first", "initConfiguration"),
    ] {
        let names = |document: &'_ Tree| -> Vec<Tree> {
            document.items_at(KUBELET_FLAGS).iter().filter_map(|flag| flag.at("/name").cloned()).collect()
        };
        let others = names(other);
        let is_open = ["/nodeRegistration", KUBELET_FLAGS].iter().any(|it| other.at(it).is_some_and(is_unknown));
        if is_open || others.iter().any(is_unknown) {
            continue;
        }
        let flags = names(own);
        let flags = flags.iter().filter(|name| !others.iter().any(|other| means_same_flag(name, other)));
        let mut alone: Vec<_> = flags.filter_map(|name| Some((name.text()?, &name.origin))).collect();
        if own.at(PATCHES).is_some() && other.at("/patches").is_none() {
            alone.push(("patches", key_origin(own, "/patches")));
        }
        for (name, at) in alone.into_iter().filter(|(name, _)| unknown::reason(name).is_none()) {
            let finding = INIT_JOIN_DIFFER.warning(at, format!("`{name}` reaches {who}"));
            findings.push(finding.setting(name).help(format!("write it in `{lacking}` too")));
        }
    }
    findings
}

/// A mistyped name is reported as that.
fn means_same_flag(one: &Tree, other: &Tree) -> bool {
    let [one, other] = [one, other].map(|name| name.text().unwrap_or_default().trim_start_matches('-'));
    one == other || is_slip(one, other)
}

/// Files for kubeadm or the kubelet that neither will read.
pub fn unread_files(config: &Tree, files: &Files, version: Version) -> Vec<Finding> {
    let sections = || ["/initConfiguration", "/joinConfiguration"].into_iter().filter_map(|it| config.at(it));
    let is_open =
        sections().any(|it| is_unknown(it) || it.at("/patches").is_some() && known_text(it, PATCHES).is_none());
    let named: Vec<&str> = sections().filter_map(|section| known_text(section, PATCHES)).collect();
    let is_filled = |folder: &str| !files.paths_below(folder).is_empty() || !files.scripts_naming(folder).is_empty();
    let has_patches = named.iter().copied().any(is_filled);
    let mut findings = Vec::new();
    if has_patches && files.is_complete {
        for section in sections() {
            let Some(folder) = known_text(section, PATCHES).filter(|folder| !is_filled(folder)) else { continue };
            let message = format!("`files` puts nothing in `{folder}`, and kubeadm stops if that folder is missing");
            let finding = CLUSTER_API_DROPS.warning(key_origin(section, PATCHES), message).setting("patches.directory");
            findings.push(finding.help("name the same folder in `initConfiguration` and `joinConfiguration`"));
        }
    }
    for (path, file) in files.entries() {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let is_for_patches = folder.ends_with("patches") || folder.ends_with("/patch");
        let is_patch = is_for_patches && matches!(FileName::parse(name, version), FileName::Patch(..));
        let (message, help) = if is_patch && !is_open && !has_patches && files.scripts_naming(folder).is_empty() {
            (
                "kubeadm is not told of this patch",
                format!("write `patches: {{directory: {folder}}}` beside `nodeRegistration`"),
            )
        } else if path == KUBELET_CONFIG
            && known_text(file, "/content").is_some()
            && files.scripts_naming(name).is_empty()
        {
            ("kubeadm writes its own file over this one", "make it a `kubeletconfiguration.yaml` patch".to_owned())
        } else {
            continue;
        };
        findings.push(CLUSTER_API_DROPS.error(key_origin(file, "/path"), message).setting(name).help(help));
    }
    findings
}
