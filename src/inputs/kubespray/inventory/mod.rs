//! An Ansible inventory: its hosts, its groups, and the variables that each of them has.

mod characters;
mod hosts_files;
mod ini;
mod range;
mod vars_files;
mod yaml;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

pub use self::vars_files::VARS_FOLDERS;
use super::definitions::{Loader, Vars};
use crate::finding::{Finding, MALFORMED};
use crate::source::{Layer, Origin, Source, Tree, read_documents};

pub const MAX_HOSTS: usize = 10_000;
const MAX_GROUPS: usize = 2_000;
/// Hosts, counted once for each time that a line or a range names them.
const MAX_MENTIONS: usize = 20 * MAX_HOSTS;
const MAX_HOST_VARIABLES: usize = 50 * MAX_HOSTS;

/// The index of the group `all`.
pub const ALL: usize = 0;
pub const CLUSTER: &str = "k8s_cluster";
pub const CONTROL_PLANE: &str = "kube_control_plane";
pub const WORKERS: &str = "kube_node";

#[derive(Debug, Default)]
pub struct Inventory {
    /// Holds `group_vars` and `host_vars`.
    pub folder: PathBuf,
    pub hosts: Vec<Host>,
    pub groups: Vec<Group>,
    host_index: HashMap<String, usize>,
    group_index: HashMap<String, usize>,
    mentions: usize,
    host_variables: usize,
}

#[derive(Debug, Default)]
pub struct Host {
    pub name: String,
    pub origin: Origin,
    /// Those of the inventory file, then those of `host_vars` beside it, then beside the playbooks.
    pub vars: Vars,
    /// The groups that list the host itself.
    listed_in: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Group {
    pub name: String,
    pub origin: Origin,
    /// From the inventory file.
    pub inline_vars: Vars,
    /// From `group_vars`.
    pub file_vars: Vars,
    /// From `group_vars` beside the playbooks.
    pub playbook_vars: Vars,
    hosts: Vec<usize>,
    children: Vec<usize>,
    parents: Vec<usize>,
    /// The longest way down from `all`.
    depth: usize,
}

impl Group {
    pub fn all_vars(&self) -> [&Vars; 3] {
        [&self.inline_vars, &self.file_vars, &self.playbook_vars]
    }
}

/// Groups that Kubespray fills with the hosts of other groups.
#[derive(Default)]
pub struct Aliases {
    pub groups: Vec<(String, Vec<String>)>,
    /// The group that a host joins in place of one that it does not fit, in older releases.
    pub otherwise: Option<String>,
}

/// Whether a file is an inventory, by its content.
pub fn recognises(source: &std::sync::Arc<Source>) -> bool {
    is_inventory(source, &read_documents(source, Layer::Cluster).unwrap_or_default())
}

/// The same, for a file that has been read. It has no documents if it is not YAML.
pub fn is_inventory(source: &Source, documents: &[Tree]) -> bool {
    ini::recognises(source.text()) || documents.first().is_some_and(yaml::recognises)
}

/// The layer of a group's variables.
pub fn layer_of(group: &str) -> Layer {
    if matches!(group, "all" | CLUSTER | "k8s-cluster") { Layer::Cluster } else { Layer::Pool }
}

impl Inventory {
    /// Reads the hosts and groups of a file or a folder. [`Self::read_vars_files`] adds the rest.
    pub fn read(path: &Path, loader: &mut Loader) -> Result<Self, Box<Finding>> {
        let folder = if loader.files.is_folder(path) { path } else { path.parent().unwrap_or(path) };
        let mut inventory = Self::empty(folder)?;
        hosts_files::read(path, &mut inventory, loader)?;
        inventory.measure_depths()?;
        Ok(inventory)
    }

    fn empty(folder: &Path) -> Result<Self, Box<Finding>> {
        let mut inventory = Self { folder: folder.to_owned(), ..Self::default() };
        inventory.group("all", &Origin::default())?;
        Ok(inventory)
    }

    pub fn host_named(&self, name: &str) -> Option<usize> {
        self.host_index.get(name).copied()
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.group_index.get(name).copied()
    }

    /// The group of this name, which is made if it is new.
    fn group(&mut self, name: &str, origin: &Origin) -> Result<usize, Box<Finding>> {
        if let Some(index) = self.group_named(name) {
            return Ok(index);
        }
        if self.groups.len() >= MAX_GROUPS {
            return refuse(origin, format!("the inventory has more than {MAX_GROUPS} groups"));
        }
        self.group_index.insert(name.to_owned(), self.groups.len());
        let depth = usize::from(!self.groups.is_empty());
        self.groups.push(Group { name: name.to_owned(), origin: origin.clone(), depth, ..Group::default() });
        Ok(self.groups.len() - 1)
    }

    fn add_child(&mut self, parent: usize, child: usize) {
        if parent != ALL && !self.groups[parent].children.contains(&child) {
            self.groups[parent].children.push(child);
            self.groups[child].parents.push(parent);
        }
    }

    /// Adds the hosts of a name or a range, which may end in a port.
    fn add_hosts(&mut self, group: usize, pattern: &str, origin: &Origin, vars: &Tree) -> Result<(), Box<Finding>> {
        let (pattern, port) = range::split_port(pattern);
        let mut all_vars = Tree::default();
        if let Some(port) = port {
            all_vars.set("/ansible_port", Tree::from_json(&port.into(), origin));
        }
        all_vars.entries_mut().extend_from_slice(vars.entries());
        let names = range::expand(pattern).or_else(|message| refuse(origin, message))?;
        self.host_variables += names.len() * all_vars.entries().len();
        if self.host_variables > MAX_HOST_VARIABLES {
            return refuse(origin, format!("the hosts file gives its hosts more than {MAX_HOST_VARIABLES} variables"));
        }
        let vars = Vars::from_map(&all_vars.in_layer(Layer::Node));
        for name in names {
            let index = *self.host_index.entry(name.clone()).or_insert(self.hosts.len());
            self.mentions += 1;
            if index >= MAX_HOSTS || self.mentions > MAX_MENTIONS {
                let message = format!("the inventory has more than {MAX_HOSTS} hosts, or {MAX_MENTIONS} entries");
                return refuse(origin, message);
            }
            if index == self.hosts.len() {
                self.hosts.push(Host { name, origin: origin.clone(), ..Host::default() });
            }
            self.hosts[index].vars.append(&vars);
            self.enrol(index, group);
        }
        Ok(())
    }

    fn enrol(&mut self, host: usize, group: usize) {
        if !self.hosts[host].listed_in.contains(&group) {
            self.hosts[host].listed_in.push(group);
            self.groups[group].hosts.push(host);
        }
    }

    fn measure_depths(&mut self) -> Result<(), Box<Finding>> {
        let mut waiting: Vec<usize> = self.groups.iter().map(|group| group.parents.len()).collect();
        let mut ready: Vec<usize> = (0..waiting.len()).filter(|&group| waiting[group] == 0).collect();
        while let Some(parent) = ready.pop() {
            for child in self.groups[parent].children.clone() {
                self.groups[child].depth = self.groups[child].depth.max(self.groups[parent].depth + 1);
                waiting[child] -= 1;
                ready.extend((waiting[child] == 0).then_some(child));
            }
        }
        match self.groups.iter().zip(waiting).find(|(_, parents)| *parents > 0) {
            Some((group, _)) => refuse(&group.origin, format!("the groups above `{}` form a loop", group.name)),
            None => Ok(()),
        }
    }

    /// Kubespray's `group_by` step: a host in any of the old groups joins the new one. It looks at the
    /// groups that the host had before the step, so one addition never leads to another.
    pub fn add_aliases(&mut self, aliases: &Aliases) -> Result<(), Box<Finding>> {
        for host in 0..self.hosts.len() {
            let names: Vec<String> =
                self.groups_of(host).iter().map(|&group| self.groups[group].name.clone()).collect();
            let fits = |old: &[String]| old.iter().any(|old| names.contains(old));
            let joined =
                aliases.groups.iter().map(|(new, old)| if fits(old) { Some(new) } else { aliases.otherwise.as_ref() });
            for new in joined.flatten() {
                let group = self.group(new, &Origin::default())?;
                if !names.contains(new) {
                    self.enrol(host, group);
                }
            }
        }
        Ok(())
    }

    /// A host's groups, in the order in which their variables apply: `all` first.
    pub fn groups_of(&self, host: usize) -> Vec<usize> {
        let mut groups = reach([&[ALL], &self.hosts[host].listed_in[..]].concat(), |group| &self.groups[group].parents);
        groups.sort_by_cached_key(|&index| {
            let group = &self.groups[index];
            let priority = group.inline_vars.named("ansible_group_priority").last();
            let priority = priority.and_then(|priority| priority.value.text()?.parse::<i64>().ok());
            (group.depth, priority.unwrap_or(1), &group.name)
        });
        groups
    }

    /// A group's own hosts, then those of the groups below it.
    pub fn hosts_of(&self, group: usize) -> Vec<usize> {
        if group == ALL {
            return (0..self.hosts.len()).collect();
        }
        let below = reach(vec![group], |group| &self.groups[group].children);
        let mut seen = HashSet::new();
        below.iter().flat_map(|&group| &self.groups[group].hosts).copied().filter(|&host| seen.insert(host)).collect()
    }

    pub fn members(&self, group: &str) -> Vec<usize> {
        self.group_named(group).map(|group| self.hosts_of(group)).unwrap_or_default()
    }

    /// Every set of variables that the user wrote.
    pub fn all_vars(&self) -> impl Iterator<Item = &Vars> {
        let of_groups = self.groups.iter().flat_map(Group::all_vars);
        of_groups.chain(self.hosts.iter().map(|host| &host.vars))
    }
}

/// The groups that can be reached from these, nearest first.
fn reach<'a>(mut found: Vec<usize>, next: impl Fn(usize) -> &'a Vec<usize>) -> Vec<usize> {
    let mut seen = HashSet::new();
    found.retain(|&group| seen.insert(group));
    let mut visited = 0;
    while let Some(&group) = found.get(visited) {
        found.extend(next(group).iter().filter(|&&group| seen.insert(group)));
        visited += 1;
    }
    found
}

fn refuse<T>(at: &Origin, message: impl Into<String>) -> Result<T, Box<Finding>> {
    Err(MALFORMED.error(at, message).into())
}
