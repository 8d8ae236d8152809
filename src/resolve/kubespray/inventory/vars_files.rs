//! The `group_vars` and `host_vars` folders, and the files in them that Ansible never reads.

use std::collections::HashSet;
use std::path::Path;

use super::{CLUSTER, CONTROL_PLANE, Inventory, WORKERS, layer_of};
use crate::finding::{Finding, nearest};
use crate::resolve::kubespray::codes::UNREAD_FILE;
use crate::resolve::kubespray::definitions::{EXTENSIONS, Loader, Vars};
use crate::resolve::kubespray::review::groups::renamed;
use crate::source::{Layer, Origin};

/// Groups of Kubespray's that a cluster may well do without.
const OPTIONAL_GROUPS: [&str; 6] = ["etcd", "calico_rr", "bastion", "no_floating", "ungrouped", "localhost"];

impl Inventory {
    pub fn read_vars_files(&mut self, loader: &mut Loader) {
        let mut folder = VarsFolder::open(loader, &self.folder.join("group_vars"));
        for group in &mut self.groups {
            group.file_vars = folder.take(loader, &group.name, layer_of(&group.name));
        }
        let names: Vec<&str> = self.groups.iter().map(|group| group.name.as_str()).collect();
        folder.report_rest(loader, "group", &names);

        let mut folder = VarsFolder::open(loader, &self.folder.join("host_vars"));
        for host in &mut self.hosts {
            host.vars.append(&folder.take(loader, &host.name, Layer::Node));
        }
        let names: Vec<&str> = self.hosts.iter().map(|host| host.name.as_str()).collect();
        folder.report_rest(loader, "host", &names);
    }
}

struct VarsFolder {
    path: std::path::PathBuf,
    unread: HashSet<String>,
}

impl VarsFolder {
    fn open(loader: &Loader, path: &Path) -> Self {
        Self { path: path.to_owned(), unread: loader.files.list(path).unwrap_or_default().into_iter().collect() }
    }

    fn take(&mut self, loader: &mut Loader, owner: &str, layer: Layer) -> Vars {
        let names = EXTENSIONS.map(|extension| format!("{owner}{extension}"));
        let first = names.into_iter().find(|name| self.unread.remove(name));
        first.map(|name| loader.vars(&self.path.join(name), layer)).unwrap_or_default()
    }

    fn report_rest(self, loader: &mut Loader, kind: &str, owners: &[&str]) {
        for name in &self.unread {
            let path = self.path.join(name);
            let owner = EXTENSIONS[1..].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name);
            let is_backup = owner == name && name.contains(['.', '~']) && !loader.files.is_folder(&path);
            if is_backup || name.starts_with('.') || (OPTIONAL_GROUPS.contains(&owner) && !owners.contains(&owner)) {
                continue;
            }
            // What is wrong inside a file that nothing reads does not matter.
            let vars = Loader { files: loader.files, findings: Vec::new() }.vars(&path, Layer::Cluster);
            let places = vars.all().filter_map(|definition| definition.origin.place.as_ref());
            if let Some(first) = places.min_by_key(|place| (place.path(), place.line())) {
                let at = Origin::at(Layer::Cluster, first.clone());
                loader.findings.push(unread(&at, kind, name, owner, owners).setting(owner));
            }
        }
    }
}

fn unread(at: &Origin, kind: &str, name: &str, owner: &str, owners: &[&str]) -> Finding {
    let message = format!("Ansible never reads `{kind}_vars/{name}`");
    if owners.contains(&owner) {
        let finding = UNREAD_FILE.error(at, format!("{message}: another file or folder for `{owner}` comes first"));
        return finding.help(format!("keep all of them in the folder `{kind}_vars/{owner}/`"));
    }
    let message = format!("{message}: no {kind} is named `{owner}`");
    let meant = match owner.replace('-', "_").as_str() {
        "kube_master" => Some(CONTROL_PLANE),
        "kube_node" if owner != WORKERS => Some(WORKERS),
        _ => nearest(owner, owners.iter().copied()),
    };
    let fold = |name: &str| name.to_lowercase().replace('-', "_");
    match meant {
        Some(old) if let Some(new) = renamed(old).filter(|_| fold(old) == fold(owner)) => {
            let file = if owner == new { "" } else { ", and the file too" };
            UNREAD_FILE.error(at, message).help(format!("rename the group `{old}` to `{new}` in the inventory{file}"))
        }
        Some(meant) if [CLUSTER, CONTROL_PLANE, WORKERS].contains(&meant) || fold(meant) == fold(owner) => {
            UNREAD_FILE.error(at, message).help(format!("rename it to `{}`", name.replacen(owner, meant, 1)))
        }
        // Several inventories may share one folder of variables.
        _ => UNREAD_FILE.warning(at, message).help(format!("name it after a {kind} of the inventory, or remove it")),
    }
}
