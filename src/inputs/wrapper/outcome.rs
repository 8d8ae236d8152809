//! Runs the model of kubeadm on the documents that a tool writes for each node.

use std::collections::HashSet;
use std::sync::Arc;

use super::config_files;
use crate::catalog::{Catalogs, Component, Version};
use crate::check::{run, unseen_files};
use crate::finding::Finding;
use crate::inputs::Given;
use crate::inputs::doubt::{self, Doubts};
use crate::inputs::kubeadm::{self, PATCHES_NOT_READ};
use crate::kubeadm::Patch;
use crate::model::{Content, Conventions, Group, HostFile, MAX_NAMING_DEPTH, Resolved, Role};
use crate::source::{Origin, Place, Tree, unknown};

const MANIFESTS: &str = "/etc/kubernetes/manifests";
const PATCHES: &str = "/patches/directory";

/// The files that a tool puts on a node. Each is read only when a setting names it.
pub trait Supply {
    /// `None` if nothing can be said of it.
    fn file(&self, path: &str) -> Option<HostFile>;

    /// The files that are known to lie anywhere below a folder, in order.
    fn paths_below(&self, folder: &str) -> Vec<String>;
}

/// Nodes that get the same documents and files.
pub struct Node<'a> {
    pub names: Vec<String>,
    pub role: Role,
    /// An Init- or JoinConfiguration, and what `kubeadm init` reads beside the first.
    pub documents: Vec<Tree>,
    /// What a joining node takes from the cluster. Its faults are reported with the first node.
    pub inherited: Vec<Tree>,
    pub supply: &'a dyn Supply,
}

/// What the nodes of one cluster come to under one version.
pub struct Outcome {
    pub resolved: Resolved,
    pub findings: Vec<Finding>,
    /// Text that the tool passes over under this version, and so finds no fault in.
    pub unread: Vec<Place>,
    pub doubts: Doubts,
    /// Some node tells kubeadm of a folder of patches.
    pub(super) names_patches: bool,
}

impl Outcome {
    pub fn new(catalogs: Catalogs, version: Version, conventions: Conventions) -> Self {
        let resolved = Resolved { conventions, ..Resolved::new(catalogs, version, Origin::default(), Vec::new()) };
        Self { resolved, findings: Vec::new(), unread: Vec::new(), doubts: Doubts::default(), names_patches: false }
    }

    pub fn add(&mut self, given: &Given, Node { names, role, documents, mut inherited, supply }: Node) {
        let Resolved { version, catalogs, .. } = self.resolved;
        let spot = |origin: &Origin| origin.place.as_ref().map(|it| (Arc::as_ptr(it.source()), it.bytes().start));
        let mut of_cluster = HashSet::new();
        for document in &mut inherited {
            document.for_each_origin(&mut |origin| of_cluster.extend(spot(origin)));
        }
        inherited.extend(documents);
        let (documents, mut found) = kubeadm::read(inherited, version, catalogs);
        // There is none only where it is too large to read.
        let Some(node) = documents.join.as_ref().or(documents.init.as_ref()) else {
            return self.findings.extend(found);
        };
        self.names_patches |= node.at(PATCHES).is_some();
        let patches = read_patches(given, node, supply, version, &mut found);
        let (mut group, of_group) = documents.group(node, role, names, &patches);
        found.extend(of_group);
        found.retain(|finding| finding.origin.is_written() || finding.is_error());
        found.retain(|finding| spot(&finding.origin).is_none_or(|spot| !of_cluster.contains(&spot)));
        self.findings.extend(found);

        // Only `kubeadm init` decides whether there is a kube-proxy.
        let first = self.resolved.groups.first().filter(|first| first.role == Role::ControlPlane);
        if first.is_some_and(|first| !first.components.contains_key(&Component::Proxy)) {
            group.components.remove(&Component::Proxy);
        }
        config_files::read(&mut group, supply, catalogs, &mut self.findings);
        self.add_files(&mut group, supply);
        self.resolved.groups.push(group);
    }

    fn add_files(&self, group: &mut Group, supply: &dyn Supply) {
        let mut paths = supply.paths_below(MANIFESTS);
        for _ in 0..MAX_NAMING_DEPTH {
            paths.extend(unseen_files(&self.resolved, group));
            let found: Vec<_> = paths.drain(..).filter_map(|path| Some((supply.file(&path)?, path))).collect();
            if found.is_empty() {
                break;
            }
            for (file, path) in found {
                group.files.insert(path, file);
            }
        }
    }

    /// The reader's findings and those of the rules.
    pub fn all_findings(&self) -> Vec<Finding> {
        let mut all = self.findings.clone();
        all.extend(run(&self.resolved));
        all
    }

    /// Takes out and gives back the errors that do not hold in this outcome.
    pub fn disputed(&self, errors: &mut Vec<Finding>) -> Vec<Finding> {
        doubt::disputed(errors, &self.all_findings(), &self.unread)
    }
}

fn read_patches(
    given: &Given,
    node: &Tree,
    supply: &dyn Supply,
    version: Version,
    findings: &mut Vec<Finding>,
) -> Vec<Patch> {
    let Some(written) = node.at(PATCHES) else { return Vec::new() };
    if given.options.patches.is_some() {
        return kubeadm::read_patch_folder(given, node, version, findings);
    }
    let Some(folder) = written.text().filter(|text| !text.is_empty() && unknown::reason(text).is_none()) else {
        return Vec::new();
    };
    let left_out = |message: String| {
        let finding = PATCHES_NOT_READ.note(&written.origin, message).setting("patches.directory");
        finding.help("pass the folder, or a copy of it, with `--patches`")
    };
    let paths = supply.paths_below(folder);
    if paths.is_empty() {
        if given.options.root.is_some() && folder.starts_with('/') {
            return kubeadm::read_patch_folder(given, node, version, findings);
        }
        findings.push(left_out(format!("the patches in `{folder}` are left out: burgee sees none there")));
    }
    let mut patches = Vec::new();
    for path in paths {
        let name = path.rsplit('/').next().unwrap_or_default();
        match supply.file(&path) {
            Some(HostFile { content: Content::Text(source), origin }) => {
                patches.extend(kubeadm::read_named_patch(&source, name, &origin, version, findings));
            }
            Some(HostFile { content: Content::Unreadable(error), .. }) => findings.push(error.into()),
            _ => findings.push(left_out(format!("the patch `{path}` is left out: its content is not known"))),
        }
    }
    patches
}
