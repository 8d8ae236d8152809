//! Compares the folder of each registry with what the cluster file gives it.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::config_path::subject;
use crate::finding::Finding;
use crate::model::cluster::{HOST_FILE_HEADER, HttpProxy, Node, NodeFile, Registry};
use crate::observe::{Machine, Placed, digest, read_hosts_toml};
use crate::plan::codes::FOREIGN_FILE;
use crate::plan::resources::placed;
use crate::plan::{Change, FileWrite, risks};

#[derive(Default)]
pub struct Folders {
    pub changes: Vec<Change>,
    pub risks: Vec<Finding>,
    pub writes: Vec<FileWrite>,
    /// The files that are removed, and then their records.
    pub unused: Vec<String>,
}

impl Folders {
    /// `root` is containerd's `config_path`.
    pub fn compare(node: &Node, machine: &Machine, root: &str) -> Self {
        let (mut folders, mut wanted) = (Self::default(), Vec::<NodeFile>::new());
        for (host, registry) in &node.bundle.host.registries {
            let files = registry.files(root, host);
            let before = folders.writes.len();
            files.iter().for_each(|file| folders.place(machine, host, file));
            if folders.writes.len() > before {
                folders.changes.push(change(host, present(machine, &format!("{root}/{host}")), Some(registry)));
            }
            wanted.extend(files);
        }
        for placed in machine.all_placed() {
            let Placed { path, registry: Some(host), .. } = placed else { continue };
            if !wanted.iter().chain(&node.bundle.files).any(|file| file.path == path || names(file, &path)) {
                folders.remove(machine, &host, path);
            }
        }
        folders
    }

    fn place(&mut self, machine: &Machine, host: &str, file: &NodeFile) {
        let there = machine.files.get(&file.path);
        let has_content = there.is_some_and(|it| it.digest == digest(&file.content)) || says_the_same(machine, file);
        let is_marked = machine.text(&file.path).is_some_and(|text| text.starts_with(HOST_FILE_HEADER));
        let recorded = machine.placed(&file.path);
        if there.is_some() && !has_content && !is_marked && recorded.is_none() {
            let message = format!("{} is not burgee's, and is replaced", file.path);
            self.risks.push(risks::risk(&FOREIGN_FILE, &file.origin, message));
        }
        let is_due = !has_content || there.is_some_and(|it| it.mode != file.mode);
        if is_due || recorded.is_none_or(|it| it.registry.is_none()) {
            self.writes.extend(placed::record(machine, file, Some(host)));
        }
        if is_due {
            self.writes.push(FileWrite::new(&file.path, file.mode, &file.content));
        }
    }

    fn remove(&mut self, machine: &Machine, host: &str, path: String) {
        self.changes.push(match path.strip_suffix("/hosts.toml") {
            Some(folder) if machine.files.contains_key(&path) => change(host, present(machine, folder), None),
            _ => Change::new(subject(), format!("file {path}"), "unused", Json::Null),
        });
        self.writes.push(FileWrite::removal(&path));
        let record = Placed::record_path(&path);
        self.unused.extend([path, record]);
    }

    /// A revert leaves the folder of a new registry empty, and containerd would take that in place of `_default`.
    pub fn undo_script(&self) -> Option<String> {
        let folders: BTreeSet<&str> = self.writes.iter().filter_map(|it| it.path.strip_suffix("/hosts.toml")).collect();
        let line = |folder: &&str| format!("rmdir '{}' 2>/dev/null\n", folder.replace('\'', r"'\''"));
        Some(folders.iter().map(line).collect::<String>()).filter(|text| !text.is_empty())
    }
}

/// Whether a file's text has this whole path in it, as a string.
pub fn names(file: &NodeFile, path: &str) -> bool {
    String::from_utf8_lossy(&file.content).contains(&format!("\"{path}\""))
}

/// An adopted registry names the files beside its `hosts.toml` by their whole paths.
fn says_the_same(machine: &Machine, file: &NodeFile) -> bool {
    let Some(folder) = file.path.strip_suffix("/hosts.toml") else { return false };
    let wanted = String::from_utf8_lossy(&file.content).replace(&format!("\"{folder}/"), "\"");
    machine.text(&file.path) == Some(wanted.as_str())
}

fn present(machine: &Machine, folder: &str) -> Json {
    let path = format!("{folder}/hosts.toml");
    if !machine.files.contains_key(&path) {
        return Json::Null;
    }
    let registry = machine.text(&path).and_then(|text| read_hosts_toml(folder, text));
    registry.as_ref().map_or_else(|| "unreadable".into(), describe)
}

/// Where containerd pulls from, in order. Headers and certificates are left out.
fn describe(registry: &Registry) -> Json {
    let urls = registry.endpoints().map(|it| match it.url.as_str() {
        "" => "the registry itself".to_owned(),
        url => HttpProxy::shown(url),
    });
    urls.collect::<Vec<_>>().join(", then ").into()
}

fn change(host: &str, from: Json, to: Option<&Registry>) -> Change {
    let mut shown = to.map_or(Json::Null, describe);
    if shown == from
        && let Json::String(text) = &mut shown
    {
        text.push_str(" (other settings or certificates)");
    }
    let change = Change::new(subject(), format!("registry {host}"), from, shown);
    Change { origin: to.map(|registry| registry.origin.clone()), ..change }
}
