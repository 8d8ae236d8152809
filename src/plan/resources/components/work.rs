//! Everything that differs on one node, before it is put in order.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::site::Site;
use super::update::Update;
use super::{cgroup_driver, etcd_membership, file_units, kubelet, kubelet_secrets, runtime_socket, static_pod};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{FILES_DIR, Node, NodeFile, PATCHES_DIR};
use crate::observe::{Placed, RECORD_PATH, Record, digest};
use crate::plan::codes::STAGING_FAILED;
use crate::plan::resources::placed;
use crate::plan::resources::units::Restarts;
use crate::plan::{Change, Draft, FileWrite, SettingName, Situation, Subject};
use crate::render;
use crate::source::Origin;

pub struct Work<'a> {
    pub site: Site<'a>,
    /// Every component on the node, changed or not.
    pub updates: BTreeMap<Component, Update>,
    /// The cluster file's own files that are missing or different, each after its record.
    pub files: Vec<FileWrite>,
    pub file_changes: Vec<Change>,
    /// The systemd units that restart for those files.
    pub units: Restarts<'a>,
    /// What must be there before kubeadm next runs on the node, such as patches. They change nothing that runs.
    pub patches: Vec<FileWrite>,
    pub unused: Vec<String>,
}

impl<'a> Work<'a> {
    /// For a member. `None` where the node's kubeadm was not asked, and where a refusal has been added to `draft`.
    pub fn of(at: Situation<'a>, node: &'a Node, can_spare_etcd: bool, draft: &mut Draft) -> Option<Self> {
        let machines = &at.observed.machines;
        let made = match at.observed.staged.get(&node.name)? {
            Ok(staged) => {
                Self::new(Site { can_spare_etcd, ..Site::new(at.resolved, node, &machines[&node.name], staged) })
            }
            Err(said) => Err(staging_failed(said).into()),
        };
        made.map_err(|refusal| draft.report(node, [*refusal])).ok()
    }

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
        let (files, unused) = Default::default();
        let (units, file_changes) = file_units::compare(&site);
        let mut work = Self { patches: patches(&site), site, updates, files, file_changes, units, unused };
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
        all.map(move |change| change.clone().on(self.site.node))
    }

    /// In the order in which they depend on each other.
    pub fn static_pods(&self) -> impl Iterator<Item = Component> {
        static_pod::ORDER.into_iter().filter(move |component| self.updates.contains_key(component))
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

    /// Those of `files` that an upgrade places for good. One that is only for a unit waits for the `apply` that
    /// follows, which can undo it.
    pub fn files_for_upgrade(&self) -> impl Iterator<Item = &FileWrite> {
        let can_wait = |file: &&NodeFile| {
            !file.restart_units.is_empty()
                && file.restart.is_empty()
                && !self.site.unit_files_after().contains(&file.path)
                && self.site.paths.iter().all(|named| named.path != file.path)
        };
        let waiting = self.site.node.bundle.files.iter().filter(can_wait);
        let waiting: BTreeSet<String> =
            waiting.flat_map(|it| [it.path.clone(), Placed::record_path(&it.path)]).collect();
        self.files.iter().filter(move |write| !waiting.contains(&write.path))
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
        let change =
            Change::new(Component::Proxy, SettingName::Process, format!("older than {}", file.path), "restarted");
        Some(change.on(self.site.node))
    }

    /// The write that records the cluster's name on the node, unless it is there.
    pub fn record(&self, cluster: &str) -> Option<FileWrite> {
        if self.site.machine.record().is_some_and(|record| record.cluster == cluster) {
            return None;
        }
        let text = serde_json::to_string(&Record { version: 1, cluster: cluster.to_owned() }).ok()? + "\n";
        Some(FileWrite::new(RECORD_PATH, 0o644, text))
    }

    fn place_files(&mut self) {
        for file in &self.site.node.bundle.files {
            let former: BTreeSet<String> =
                self.updates.values().filter_map(|it| it.former_paths.of(&file.path)).collect();
            let is_open = |path: &String| file.secret && self.site.machine.files[path].mode & 0o077 != 0;
            self.files
                .extend(former.into_iter().filter(is_open).map(|path| FileWrite::new(path, file.mode, &file.content)));
            let there = self.site.machine.files.get(&file.path);
            let is_there = there.is_some_and(|there| there.digest == digest(&file.content) && there.mode == file.mode);
            if !file.path.starts_with(FILES_DIR) && (!is_there || self.site.machine.placed(&file.path).is_some()) {
                self.files.extend(placed::record(self.site.machine, file, None));
            }
            if is_there {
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
                let change = Change::new(Subject::Node, format!("file {}", file.path), from, to);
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

pub fn staging_failed(said: &str) -> Finding {
    let finding =
        STAGING_FAILED.error(&Origin::default(), format!("the node's kubeadm refuses the configuration: {said}"));
    finding.help("`burgee render` writes out what kubeadm is given")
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
