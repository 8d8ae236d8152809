//! Everything that differs on one node, before it is put in order.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::former_paths::FormerPaths;
use super::values::{Reader, Values};
use super::{Change, FileWrite, cgroup_driver, etcd_membership, kubelet, kubelet_secrets, runtime_socket, static_pod};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::kubeadm::Arg;
use crate::observe::{Machine, NamedPath, RECORD_PATH, Record, Staged, digest, named_paths};
use crate::render;
use crate::resolve::Resolved;
use crate::resolve::cluster::{FILES_DIR, Node, NodeFile, PATCHES_DIR};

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

pub struct Work<'a> {
    pub site: Site<'a>,
    /// Every component on the node, changed or not.
    pub updates: BTreeMap<Component, Update>,
    /// The cluster file's own files that are missing or different.
    pub files: Vec<FileWrite>,
    pub file_changes: Vec<Change>,
    /// What must be there before kubeadm next runs on the node, such as patches. They change nothing that runs.
    pub patches: Vec<FileWrite>,
    pub unused: Vec<String>,
}

#[derive(Default)]
pub struct Update {
    pub before: Values,
    pub after: Values,
    pub changes: Vec<Change>,
    /// The component's own files: its manifest, or the kubelet's config and unit.
    pub writes: Vec<FileWrite>,
    /// The process must be replaced.
    pub restarts: bool,
    /// Writing its manifest is enough for that.
    pub restarts_by_itself: bool,
    /// The kubelet is not running this static pod's manifest, and has to restart before it will.
    pub is_stuck: bool,
    pub args_before: Vec<Arg>,
    pub args_after: Vec<Arg>,
    /// The manifest or config file once the work is done.
    pub text_after: String,
    /// The kubelet's config file as the running process has it, where the one on disk says otherwise.
    pub as_running: Option<FileWrite>,
    pub former_paths: FormerPaths,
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
    fn only_closes(&self, file: &NodeFile) -> bool {
        file.secret && self.machine.files.get(&file.path).is_some_and(|there| there.digest == digest(&file.content))
    }

    /// The files that a component reads only when it starts.
    fn read_at_start(&self, component: Component) -> impl Iterator<Item = &str> {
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

impl Update {
    pub fn is_needed(&self) -> bool {
        self.restarts || self.is_stuck || !self.writes.is_empty()
    }

    /// Adds the differences from what the process runs with, which take precedence over those from its files.
    pub fn add_running_changes(&mut self, running: Vec<Change>) {
        self.changes.retain(|change| !running.iter().any(|other| other.setting == change.setting));
        self.changes.extend(running);
    }

    fn names(&self, path: &str) -> bool {
        self.text_after.contains(path) || self.after.0.values().any(|value| value.to_string().contains(path))
    }

    pub fn note_process(&mut self, component: Component, state: impl Into<String>) {
        if !self.restarts {
            self.changes.push(Change::new(component, "process", state.into(), "restarted"));
        }
        self.restarts = true;
    }
}

impl<'a> Work<'a> {
    pub fn new(site: Site<'a>) -> Result<Self, Box<Finding>> {
        let mut updates = BTreeMap::new();
        for (&component, staged) in &site.staged.files {
            let update = match component {
                _ if !site.resolved.groups[site.node.group].components.contains_key(&component) => continue,
                Component::Kubelet => kubelet::update(&site, staged)?,
                Component::Etcd => etcd_membership::update(&site, staged),
                _ => static_pod::update(&site, component, staged),
            };
            updates.insert(component, update);
        }
        let (files, file_changes, unused) = Default::default();
        let mut work = Self { patches: patches(&site), site, updates, files, file_changes, unused };
        work.place_files();
        work.restart_stale_processes();
        if let Some(update) = work.updates.get_mut(&Component::Kubelet) {
            work.patches.extend(kubelet_secrets::close(&work.site, update));
            work.patches.extend(runtime_socket::instance_config(&work.site, update));
            cgroup_driver::follow_runtime(&work.site, update);
        }
        work.unused = work.unused_files();
        Ok(work)
    }

    pub fn changes(&self) -> impl Iterator<Item = Change> {
        let all = self.updates.values().flat_map(|update| &update.changes).chain(&self.file_changes);
        all.map(|change| Change { node: Some(self.site.node.name.clone()), ..change.clone() })
    }

    pub fn restarts(&self, component: Component) -> bool {
        self.updates.get(&component).is_some_and(|update| update.restarts)
    }

    /// Whether the kubelet gets a setting that its running pods, static ones included, do not survive.
    pub fn remakes_pods(&self) -> bool {
        const SETTINGS: [&str; 5] =
            ["/cgroupDriver", "/cgroupRoot", "/cgroupsPerQOS", "/containerRuntimeEndpoint", "root-dir"];
        let kubelet = self.updates.get(&Component::Kubelet);
        kubelet.is_some_and(|update| {
            let mut differing = update.before.differing(&update.after).filter(|name| SETTINGS.contains(name));
            differing.any(|name| name != runtime_socket::FIELD || runtime_socket::moves(&self.site, update))
        })
    }

    /// A secret that is to be overwritten while a static pod's manifest names it.
    pub fn overwritten_secret(&self) -> Option<&'a NodeFile> {
        let machine = self.site.machine;
        let is_named = |path: &str| {
            Component::STATIC_PODS
                .into_iter()
                .any(|it| machine.text(&machine.manifest_path(it)).is_some_and(|text| text.contains(path)))
        };
        let mut placed = self.files.iter().filter_map(|write| self.site.placed(&write.path));
        placed.find(|file| {
            file.secret
                && machine.files.contains_key(&file.path)
                && !self.site.only_closes(file)
                && is_named(&file.path)
        })
    }

    /// Whether a file that is to be placed asks for that.
    pub fn restarts_proxy(&self) -> bool {
        let mut placed = self.files.iter().filter_map(|write| self.site.placed(&write.path));
        placed.any(|file| file.restart.contains(&Component::Proxy) && !self.site.only_closes(file))
    }

    /// The restart that a file asked for when it was placed, if kube-proxy has not had it yet.
    pub fn owed_proxy_restart(&self) -> Option<Change> {
        let (machine, started) = (self.site.machine, self.site.machine.proxy_started?);
        let mut asking = self.site.node.bundle.files.iter().filter(|file| file.restart.contains(&Component::Proxy));
        let file = asking.find(|file| machine.has_changed_since(&file.path, started))?;
        let change = Change::new(Component::Proxy, "process", format!("older than {}", file.path), "restarted");
        Some(Change { node: Some(self.site.node.name.clone()), ..change })
    }

    /// The write that records the cluster's name on the node, unless it is there.
    pub fn record(&self, cluster: &str) -> Option<FileWrite> {
        let text = serde_json::to_string(&Record { version: 1, cluster: cluster.to_owned() }).ok()? + "\n";
        let is_there = self.site.machine.record().is_some_and(|record| record.cluster == cluster);
        (!is_there).then(|| FileWrite::new(RECORD_PATH, 0o644, text))
    }

    fn place_files(&mut self) {
        for file in &self.site.node.bundle.files {
            let former: BTreeSet<String> =
                self.updates.values().filter_map(|it| it.former_paths.of(&file.path)).collect();
            let is_open = |path: &String| file.secret && self.site.machine.files[path].mode & 0o077 != 0;
            self.files
                .extend(former.into_iter().filter(is_open).map(|path| FileWrite::new(path, file.mode, &file.content)));
            let there = self.site.machine.files.get(&file.path);
            if there.is_some_and(|there| there.digest == digest(&file.content) && there.mode == file.mode) {
                continue;
            }
            self.files.push(FileWrite::new(&file.path, file.mode, &file.content));
            let mut is_implied = false;
            let is_affected =
                |update: &Update| update.former_paths.of(&file.path).is_none() && !self.site.only_closes(file);
            for (&component, update) in self.updates.iter_mut().filter(|(_, update)| is_affected(update)) {
                let names_it = file.path.starts_with(FILES_DIR) && update.names(&file.path);
                is_implied |= names_it && there.is_none() && update.restarts;
                update.restarts |= names_it || self.site.read_at_start(component).any(|path| path == file.path);
            }
            if !is_implied {
                let from = there.map(|there| describe_file(&there.digest, there.mode, file.secret));
                let is_replaced = there.is_some() && !self.site.only_closes(file);
                let to = match file.secret && is_replaced {
                    true => describe_new_secret(file.mode),
                    false => describe_file(&digest(&file.content), file.mode, file.secret),
                };
                let change = Change::new("node", format!("file {}", file.path), from, to);
                self.file_changes.push(Change { origin: Some(file.origin.clone()), ..change });
            }
        }
    }

    fn restart_stale_processes(&mut self) {
        let machine = self.site.machine;
        for (&component, update) in &mut self.updates {
            let Some(process) = machine.processes.get(&component) else { continue };
            let is_stale = |path: &&str| machine.is_newer(path, process) && update.former_paths.of(path).is_none();
            if let Some(path) = self.site.read_at_start(component).find(is_stale) {
                update.note_process(component, format!("older than {path}"));
            }
        }
    }

    /// An adopted file may still name a `$file` of an earlier cluster file, by its plain path.
    fn unused_files(&self) -> Vec<String> {
        let is_used = |path: &&str| self.site.placed(path).is_some() || self.updates.values().any(|it| it.names(path));
        self.site.machine.files_below(FILES_DIR).filter(|path| !is_used(path)).map(str::to_owned).collect()
    }
}

fn is_drop_in(path: &str) -> bool {
    path.starts_with("/etc/systemd/system/kubelet.service.d/") && path.ends_with(".conf")
}

/// A digest would confirm a guess at a secret, which a file that only root may read may well be.
pub fn describe_file(digest: &str, mode: u32, secret: bool) -> Json {
    let content = match () {
        () if secret => "secret".to_owned(),
        () if mode & 0o077 == 0 => "private".to_owned(),
        () => format!("sha256 {digest:.12}"),
    };
    format!("{content}, mode {mode:04o}").into()
}

pub fn describe_new_secret(mode: u32) -> Json {
    format!("another secret, mode {mode:04o}").into()
}

fn patches(site: &Site) -> Vec<FileWrite> {
    let written = site.node.bundle.patches.iter().map(|(name, patch)| (&**name, render::yaml_text(patch)));
    let wanted = written.chain(etcd_membership::patch(site));
    let wanted: BTreeMap<_, _> = wanted.map(|(name, text)| (format!("{PATCHES_DIR}/{name}"), text)).collect();
    let extra = site.machine.files_below(PATCHES_DIR).filter(|path| !wanted.contains_key(*path));
    let differing = wanted.iter().filter(|(path, text)| site.machine.text(path) != Some(text));
    differing.map(|(path, text)| FileWrite::new(path, 0o600, text)).chain(extra.map(FileWrite::removal)).collect()
}
