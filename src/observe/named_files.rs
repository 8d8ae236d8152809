//! Opens the files on a node that its settings name and the cluster file does not place.

use std::collections::BTreeSet;

use super::{Machine, last_value};
use crate::catalog::Component::ApiServer;
use crate::check::unseen_files;
use crate::kubeadm::{command_line, host_path};
use crate::model::cluster::Node;
use crate::model::{Content, HostFile, MAX_NAMING_DEPTH, Resolved};
use crate::remote::{Call, Error, Fleet, Records, script};
use crate::source::Origin;

/// The API server's flags whose files a plan compares, as they are and as they will be.
const COMPARED: [&str; 3] = ["audit-policy-file", "authentication-config", "authorization-config"];
/// In one request to a node. A file may name any number of others.
const MAX_FILES: usize = 256;

/// The files that can be asked for before any has been opened.
pub(super) fn first_paths(resolved: &Resolved, node: &Node, machine: &Machine) -> BTreeSet<String> {
    askable(in_use(machine).into_iter().chain(unseen_files(resolved, &resolved.groups[node.group])))
}

/// By the manifest, and by the process, which may not have followed it.
fn in_use(machine: &Machine) -> Vec<String> {
    let Some(pod) = machine.manifest(ApiServer) else { return Vec::new() };
    let written = command_line(&pod, ApiServer);
    let running = machine.processes.get(&ApiServer).map(|process| &process.args);
    let mut paths = Vec::new();
    for args in running.into_iter().chain([&written]) {
        paths.extend(COMPARED.iter().filter_map(|flag| host_path(&pod, ApiServer, last_value(args, flag)?)));
    }
    paths
}

/// A node's answer has a line for each path.
fn askable(paths: impl IntoIterator<Item = String>) -> BTreeSet<String> {
    paths.into_iter().filter(|path| !path.contains(char::is_control)).take(MAX_FILES).collect()
}

pub(super) fn requests(paths: &BTreeSet<String>) -> impl Iterator<Item = String> {
    paths.iter().map(|path| format!("open:{path}"))
}

/// Opens the files that the opened ones name. Where they name none, the node is not asked.
pub(super) fn follow(fleet: &Fleet, resolved: &Resolved, node: &Node, machine: &mut Machine) -> Result<(), Error> {
    if machine.opened.is_empty() {
        return Ok(());
    }
    for _ in 1..MAX_NAMING_DEPTH {
        let paths = askable(unseen_files(resolved, &resolved.groups[node.group].with_files(machine.opened.iter())));
        if paths.is_empty() {
            break;
        }
        machine.open(fleet, &node.name, &paths)?;
    }
    Ok(())
}

impl Machine {
    /// Adds these files to `opened`.
    pub fn open(&mut self, fleet: &Fleet, node: &str, paths: &BTreeSet<String>) -> Result<(), Error> {
        let records = fleet.ask(node, &Call::new(script!("stage")).args(requests(paths)))?;
        self.add_opened(paths, &records);
        Ok(())
    }

    pub(super) fn add_opened(&mut self, paths: &BTreeSet<String>, records: &Records) {
        for path in paths {
            let content = if let Some(bytes) = records.named("opened", path) {
                Content::of_bytes(path, bytes)
            } else if records.named("absent", path).is_some() {
                Content::Absent
            } else if records.named("unopened", path).is_some() {
                Content::Unknown(Some("on the node it is a folder, a private key, or larger than 1 MiB".into()))
            } else {
                Content::Unknown(None)
            };
            self.set_opened(path, content);
        }
    }

    /// Nothing says which of a node's files are secrets, so all are kept as such.
    pub(super) fn set_opened(&mut self, path: &str, content: Content) {
        let file = HostFile { content: content.kept_secret(), origin: Origin::of_path(path.as_ref()) };
        self.opened.insert(path.to_owned(), file);
    }
}
