//! Gives `host.registries` to a node's containerd, which reads a registry's `hosts.toml` anew for each pull.

mod config_path;
mod folders;

use std::collections::BTreeMap;

use self::config_path::ConfigPath;
use self::folders::Folders;
use super::host::{self, HostResource};
use super::units::{CONTAINERD, HostChange, Restarts};
use crate::finding::{Finding, Severity};
use crate::model::cluster::{Node, NodeFile, REGISTRIES_DIR};
use crate::observe::{Machine, Newcomer};
use crate::plan::peers::Health;
use crate::plan::{Action, Draft, FileWrite, Situation};
use crate::source::Origin;

pub(super) struct Registries;

/// All that differs on one node.
struct Difference {
    config: ConfigPath,
    folders: Folders,
}

impl HostResource for Registries {
    fn draft(&self, at: Situation) -> Draft {
        let (mut draft, mut health, mut tasks) = (Draft::default(), Health::of(at), Vec::new());
        let was_asked = |node: &Node| at.observed.staged.get(&node.name).is_some_and(Result::is_ok);
        for (node, machine) in at.members().filter(|(node, _)| was_asked(node)) {
            let found = match Difference::of(node, machine) {
                Ok(found) => found,
                // Nothing here may stand in the way of a repair.
                Err(refusal) if at.api().is_none() => {
                    draft.report(node, [Finding { severity: Severity::Note, ..*refusal }]);
                    continue;
                }
                Err(refusal) => {
                    draft.report(node, [*refusal]);
                    continue;
                }
            };
            draft.report(node, found.findings());
            draft
                .changes
                .extend(found.config.change.iter().chain(&found.folders.changes).map(|it| it.clone().on(node)));
            if found.config.change.is_some() || !found.folders.changes.is_empty() {
                let task = found.into_change(machine).task(at, node, &mut health, &mut draft);
                tasks.push((node, task));
            }
        }
        draft.node_by_node(host::phase(at), at.cluster, tasks);
        draft
    }

    fn on_new_node(&self, at: Situation, node: &Node) -> Vec<Action> {
        let Some(newcomer) = at.observed.newcomers.get(&node.name) else { return Vec::new() };
        let machine = &newcomer.machine;
        // Until its `prepare` hook has run, the steps of a node are only foreseen.
        let found = Difference::of(node, machine).unwrap_or_else(|_| Difference {
            config: ConfigPath::unread(),
            folders: Folders::compare(node, machine, REGISTRIES_DIR),
        });
        let mut steps = Vec::from_iter(Action::place(found.writes()));
        steps.extend(found.config.proof());
        steps.extend(found.restarts(machine).steps_on_new_node());
        steps
    }
}

/// What stands in the way on a node that is about to join.
pub fn of_new_node(node: &Node, newcomer: &Newcomer) -> Vec<Finding> {
    // Such a node has not been asked, and is refused for the lack of a kubeadm that works.
    if !matches!(newcomer.staged, Some(Ok(_))) {
        return Vec::new();
    }
    Difference::of(node, &newcomer.machine).map_or_else(|refusal| vec![*refusal], |found| found.findings())
}

/// Where the file says how to pull from this registry, if the node's containerd does not do so yet.
pub fn unapplied<'a>(node: &'a Node, machine: &Machine, host: &str) -> Option<&'a Origin> {
    let registries = &node.bundle.host.registries;
    let (name, registry) = registries.get_key_value(host).or_else(|| registries.get_key_value("_default"))?;
    let Difference { config, folders } = Difference::of(node, machine).ok()?;
    let folder = format!("{}/{name}/", config.folder);
    let is_written = folders.writes.iter().any(|it| it.content.is_some() && it.path.starts_with(&folder));
    (is_written || config.write.is_some()).then_some(&registry.origin)
}

/// Whether a path is that of a registry's own file.
pub fn writes(node: &Node, machine: &Machine, path: &str) -> bool {
    wanted(node, machine).is_some_and(|(_, files)| files.iter().any(|file| file.path == path))
}

/// Whether a registry names this file, or containerd learns from it where the registries are.
pub fn needs(node: &Node, machine: &Machine, path: &str) -> bool {
    let wanted = wanted(node, machine);
    wanted.is_some_and(|(config, files)| config == path || files.iter().any(|file| folders::names(file, path)))
}

/// The file that decides on `config_path`, and the files of all registries.
fn wanted(node: &Node, machine: &Machine) -> Option<(String, Vec<NodeFile>)> {
    let settings = machine.daemons.containerd.as_ref()?.registry_settings(machine, node).ok()?;
    let registries = node.bundle.host.registries.iter();
    let files = registries.flat_map(|(host, registry)| registry.files(settings.folder(), host)).collect();
    Some((settings.file, files))
}

impl Difference {
    fn of(node: &Node, machine: &Machine) -> Result<Self, Box<Finding>> {
        let config = ConfigPath::compare(node, machine)?;
        Ok(Self { folders: Folders::compare(node, machine, &config.folder), config })
    }

    fn findings(&self) -> Vec<Finding> {
        self.config.risk.iter().chain(&self.folders.risks).cloned().collect()
    }

    fn writes(&self) -> Vec<FileWrite> {
        self.folders.writes.iter().chain(&self.config.write).cloned().collect()
    }

    fn restarts<'a>(&self, machine: &'a Machine) -> Restarts<'a> {
        let units = Vec::from_iter(self.config.change.as_ref().map(|_| CONTAINERD.to_owned()));
        Restarts::of(machine, [&units])
    }

    fn into_change(self, machine: &Machine) -> HostChange<'_> {
        let undo_scripts = BTreeMap::from_iter(self.folders.undo_script().map(|text| ("registries".to_owned(), text)));
        // The proof comes before the restart, which a config that containerd cannot read is so spared.
        let steps = Action::write(self.writes()).into_iter().chain(self.config.proof()).collect();
        let units = self.restarts(machine);
        HostChange { steps, units, components: Vec::new(), undo_scripts, unused: self.folders.unused }
    }
}
