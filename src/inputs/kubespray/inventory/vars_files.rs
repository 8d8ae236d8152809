//! The `group_vars` and `host_vars` folders, and the files in them that Ansible never reads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{CLUSTER, CONTROL_PLANE, Inventory, WORKERS, layer_of};
use crate::finding::{Finding, nearest};
use crate::inputs::kubespray::codes::UNREAD_FILE;
use crate::inputs::kubespray::definitions::{EXTENSIONS, Loader, Vars};
use crate::inputs::kubespray::review::groups::renamed;
use crate::source::{Files, Layer, Origin};

pub const VARS_FOLDERS: [&str; 2] = ["group_vars", "host_vars"];

/// Groups of Kubespray's that a cluster may well do without.
const OPTIONAL_GROUPS: [&str; 6] = ["etcd", "calico_rr", "bastion", "no_floating", "ungrouped", "localhost"];

/// Endings by which people keep a file from being read.
const SET_ASIDE: &str = "~ .bak .backup .old .orig .save .swp .example .sample .dist .disabled .off .md .rst";

impl Inventory {
    pub fn read_vars_files(&mut self, checkout: &Path, loader: &mut Loader) {
        let names: Vec<&str> = self.groups.iter().map(|group| group.name.as_str()).collect();
        let of_groups = read_kind("group", &names, &self.folder, checkout, loader);
        for (group, (own, of_playbooks)) in self.groups.iter_mut().zip(of_groups) {
            group.file_vars = own;
            group.playbook_vars = of_playbooks;
        }
        let names: Vec<&str> = self.hosts.iter().map(|host| host.name.as_str()).collect();
        let of_hosts = read_kind("host", &names, &self.folder, checkout, loader);
        for (host, (own, of_playbooks)) in self.hosts.iter_mut().zip(of_hosts) {
            host.vars.append(&own);
            host.vars.append(&of_playbooks);
        }
        let files = loader.files;
        let names = files.list(&self.folder).unwrap_or_default();
        loader.findings.extend(names.iter().filter_map(|name| misnamed_folder(&self.folder, name, files)));
    }
}

/// For each group or each host, its variables from beside the inventory and those from beside the playbooks.
fn read_kind(kind: &str, owners: &[&str], inventory: &Path, checkout: &Path, loader: &mut Loader) -> Vec<(Vars, Vars)> {
    let (files, name) = (loader.files, format!("{kind}_vars"));
    let own = inventory.join(&name);
    // A name below a folder has one identity, whichever link leads to that folder.
    let is_other = |folder: &Path| files.identity(&folder.join("all")) != files.identity(&own.join("all"));
    let (at_top, of_playbooks) = (checkout.join(&name), checkout.join("playbooks").join(&name));
    let mut first = VarsFolder::open(files, &own);
    let mut second =
        if is_other(&of_playbooks) { VarsFolder::open(files, &of_playbooks) } else { VarsFolder::default() };
    let mut vars = Vec::new();
    for owner in owners {
        let layer = if kind == "host" { Layer::Node } else { layer_of(owner) };
        vars.push((first.take(loader, owner, layer), second.take(loader, owner, layer)));
    }
    first.report_rest(loader, kind, owners);
    second.report_rest(loader, kind, owners);
    if is_other(&at_top) {
        loader.findings.extend(first_variable_below(&at_top, files).map(|at| {
            let message = format!("Kubespray's plays never read this `{name}`: they are in `playbooks`");
            UNREAD_FILE.warning(&at, message).setting(&name).help("move it beside the hosts file, or into `playbooks`")
        }));
    }
    vars
}

#[derive(Default)]
struct VarsFolder {
    path: PathBuf,
    unread: HashSet<String>,
}

impl VarsFolder {
    fn open(files: &dyn Files, path: &Path) -> Self {
        Self { path: path.to_owned(), unread: files.list(path).unwrap_or_default().into_iter().collect() }
    }

    fn take(&mut self, loader: &mut Loader, owner: &str, layer: Layer) -> Vars {
        let names = EXTENSIONS.map(|extension| format!("{owner}{extension}"));
        let Some(name) = names.into_iter().find(|name| self.unread.remove(name)) else { return Vars::default() };
        let (path, files) = (self.path.join(name), loader.files);
        let skipped = loader.skipped_files(&path, 0);
        loader.findings.extend(skipped.iter().filter_map(|path| wrong_ending(path, files)));
        loader.vars(&path, layer)
    }

    fn report_rest(self, loader: &mut Loader, kind: &str, owners: &[&str]) {
        let files = loader.files;
        for name in self.unread.iter().filter(|name| !name.starts_with('.') && !is_set_aside(name)) {
            let path = self.path.join(name);
            let owner = EXTENSIONS[1..].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name);
            let extends = |known: &&str| name.strip_prefix(*known).is_some_and(|rest| rest.starts_with('.'));
            if owner == name && !files.is_folder(&path) && owners.iter().any(extends) {
                loader.findings.extend(wrong_ending(&path, files));
            } else if !OPTIONAL_GROUPS.contains(&owner) || owners.contains(&owner) {
                let report = |at: Origin| unread(&at, kind, name, owner, owners).setting(owner);
                loader.findings.extend(first_variable(&path, files).map(report));
            }
        }
    }
}

fn is_set_aside(name: &str) -> bool {
    SET_ASIDE.split(' ').any(|ending| name.ends_with(ending))
}

fn first_variable(path: &Path, files: &dyn Files) -> Option<Origin> {
    // What is wrong inside a file that nothing reads does not matter.
    let vars = Loader { files, findings: Vec::new() }.vars(path, Layer::Cluster);
    let places = vars.all().filter_map(|definition| definition.origin.place.as_ref());
    let first = places.min_by_key(|place| (place.path(), place.line()))?;
    Some(Origin::at(Layer::Cluster, first.clone()))
}

fn first_variable_below(folder: &Path, files: &dyn Files) -> Option<Origin> {
    files.list(folder).ok()?.iter().find_map(|name| first_variable(&folder.join(name), files))
}

fn wrong_ending(path: &Path, files: &dyn Files) -> Option<Finding> {
    let name = path.file_name()?.to_str().filter(|name| !is_set_aside(name))?;
    let at = first_variable(path, files).or_else(|| name.ends_with(".ini").then(|| Origin::of_path(path)))?;
    let help = match files.is_folder(path) {
        true => "take the dot out of the folder's name",
        false => "give it YAML and the ending `.yml`, or `.bak` if it should stay unread",
    };
    let message = format!("Ansible never reads `{name}`: it skips names with this ending");
    Some(UNREAD_FILE.warning(&at, message).setting(name).help(help))
}

/// Such as `groups_vars` or `host-vars`.
fn misnamed_folder(inventory: &Path, name: &str, files: &dyn Files) -> Option<Finding> {
    let meant = nearest(name, VARS_FOLDERS).filter(|meant| *meant != name && !name.contains(['.', '~']))?;
    let at = first_variable_below(&inventory.join(name), files)?;
    let finding = UNREAD_FILE.warning(&at, format!("Ansible never reads the folder `{name}`"));
    Some(finding.setting(name).help(format!("rename it to `{meant}`")))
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
        Some(old)
            if fold(old) == fold(owner)
                && let Some(new) = renamed(old) =>
        {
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
