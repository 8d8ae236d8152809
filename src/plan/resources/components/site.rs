//! What is known of one node: what it has, and what it is to have.

use crate::catalog::Component;
use crate::model::Resolved;
use crate::model::cluster::{Node, NodeFile};
use crate::observe::{Machine, NamedPath, Staged, digest, named_paths};
use crate::plan::{FileWrite, Reader};

/// One node of the file, beside what it runs and what its kubeadm staged.
pub struct Site<'a> {
    pub resolved: &'a Resolved,
    pub node: &'a Node,
    pub machine: &'a Machine,
    pub staged: &'a Staged,
    pub paths: Vec<NamedPath>,
    /// etcd may restart here for no other reason than its own safety.
    pub can_spare_etcd: bool,
}

impl<'a> Site<'a> {
    pub fn new(resolved: &'a Resolved, node: &'a Node, machine: &'a Machine, staged: &'a Staged) -> Self {
        Self { resolved, node, machine, staged, paths: named_paths(resolved, node), can_spare_etcd: true }
    }

    pub fn reader(&self, component: Component) -> Reader<'a> {
        let wanted = &self.resolved.groups[self.node.group].components[&component];
        Reader { component, wanted, catalogs: self.resolved.catalogs }
    }

    pub fn placed(&self, path: &str) -> Option<&'a NodeFile> {
        self.node.bundle.files.iter().find(|file| file.path == path)
    }

    pub fn content_before(&self, path: &str) -> Option<&'a [u8]> {
        self.machine.files.get(path)?.content.as_deref()
    }

    pub fn content_after(&self, path: &str) -> Option<&'a [u8]> {
        self.placed(path).map(|file| &*file.content).or_else(|| self.content_before(path))
    }

    pub fn text_after(&self, path: &str) -> Option<&'a str> {
        str::from_utf8(self.content_after(path)?).ok()
    }

    /// The kubelet's unit files, with the drop-ins that `files` adds.
    pub fn unit_files_after(&self) -> Vec<String> {
        let placed = self.node.bundle.files.iter().map(|file| &file.path).filter(|path| is_drop_in(path));
        self.machine.unit_files.iter().chain(placed).cloned().collect()
    }

    /// Keeps the mode of a file that is there.
    pub fn rewrite(&self, path: &str, mode: u32, content: impl AsRef<[u8]>) -> FileWrite {
        FileWrite::new(path, self.machine.files.get(path).map_or(mode, |file| file.mode), content)
    }

    /// Whether a secret is on the node already, and is only to be kept from its other users.
    pub fn only_closes(&self, file: &NodeFile) -> bool {
        file.secret && self.machine.files.get(&file.path).is_some_and(|there| there.digest == digest(&file.content))
    }

    /// The files that a component reads only when it starts.
    pub fn read_at_start(&self, component: Component) -> impl Iterator<Item = &str> {
        const RELOADED: [&str; 4] = ["kubeconfig", "authentication-config", "authorization-config", "encryption"];
        let is_read_once = |name: &str| {
            ["config", "config-file", "policy-file", "token-auth-file"].iter().any(|end| name.ends_with(end))
                && !RELOADED.iter().any(|part| name.contains(part))
        };
        let named = self.paths.iter().filter(move |it| it.component == component && is_read_once(&it.setting));
        let is_for_it = move |file: &&NodeFile| {
            file.restart.contains(&component) || (component == Component::Kubelet && is_drop_in(&file.path))
        };
        let placed = self.node.bundle.files.iter().filter(is_for_it);
        named.map(|it| &*it.path).chain(placed.map(|file| &*file.path))
    }
}

fn is_drop_in(path: &str) -> bool {
    path.starts_with("/etc/systemd/system/kubelet.service.d/") && path.ends_with(".conf")
}
