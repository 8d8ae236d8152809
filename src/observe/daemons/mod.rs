//! The systemd units that a node's files restart, and its containerd. Only a node that needs it is asked.

mod containerd;
mod hosts_toml;

use std::collections::{BTreeMap, BTreeSet};

pub use self::containerd::{Containerd, RegistrySettings};
pub use self::hosts_toml::{placed_registries, read_hosts_toml};
use super::Machine;
use crate::model::cluster::Node;
use crate::remote::{Call, Error, Fleet, Records, Script};

/// How deep containerd's imports are followed.
const MAX_IMPORT_DEPTH: usize = 8;

#[derive(Clone, Default)]
pub struct Daemons {
    /// By their whole names.
    pub units: BTreeMap<String, UnitState>,
    /// The units that an interrupted change was to restart, in its order.
    pub interrupted: Vec<String>,
    /// Read only where the file gives the node a registry. `None` there if it has no containerd.
    pub containerd: Option<Containerd>,
}

#[derive(Clone)]
pub struct UnitState {
    /// systemd's `SubState`, such as `running`, `dead` or `failed`.
    pub state: String,
    /// When its main process started, in milliseconds since 1970.
    pub started: Option<u64>,
}

impl Daemons {
    /// The name of the undo script of a change's unit, which sorts as the units restart.
    pub fn undo_name(position: usize, unit: &str) -> String {
        format!("unit.{position:03}.{unit}")
    }
}

impl Machine {
    /// Also adds containerd's config and the registries' files to `files`.
    pub fn read_daemons(&mut self, fleet: &Fleet, node: &Node) -> Result<(), Error> {
        let listed = node.bundle.files.iter().flat_map(|file| file.restart_units.clone());
        let recorded = self.all_placed().into_iter().flat_map(|placed| placed.restart_units);
        let units: BTreeSet<String> = listed.chain(recorded).collect();
        let mut requests: Vec<String> = units.iter().map(|unit| format!("unit:{unit}")).collect();
        if self.has_saved_files() {
            requests.push("interrupted".to_owned());
        }
        if !node.bundle.host.registries.is_empty() {
            requests.push("containerd".to_owned());
        }
        let records = self.ask_daemons(fleet, node, requests)?;
        let text = |data: &[u8]| String::from_utf8_lossy(data).trim().to_owned();
        let unit = |(name, state): (&str, &[u8])| {
            let started = records.named("unit-started", name).and_then(|time| text(time).parse().ok());
            (name.to_owned(), UnitState { state: text(state), started })
        };
        let interrupted = records.all("interrupted").filter_map(|(name, _)| name.splitn(3, '.').nth(2));
        let containerd = Containerd::of(&records);
        if let Some(containerd) = &containerd {
            self.read_imports(fleet, node, containerd)?;
            self.read_registries(fleet, node, containerd)?;
        }
        self.daemons = Daemons {
            units: records.all("unit-state").map(unit).collect(),
            interrupted: interrupted.map(str::to_owned).collect(),
            containerd,
        };
        Ok(())
    }

    fn read_imports(&mut self, fleet: &Fleet, node: &Node, containerd: &Containerd) -> Result<(), Error> {
        let mut asked = BTreeSet::new();
        for _ in 0..MAX_IMPORT_DEPTH {
            let new = containerd.imports(self, node).into_iter().filter(|pattern| asked.insert(pattern.clone()));
            let requests: Vec<String> = new.map(|pattern| format!("read:{pattern}")).collect();
            if requests.is_empty() {
                break;
            }
            self.ask_daemons(fleet, node, requests)?;
        }
        Ok(())
    }

    fn read_registries(&mut self, fleet: &Fleet, node: &Node, containerd: &Containerd) -> Result<(), Error> {
        let Ok(settings) = containerd.registry_settings(self, node) else { return Ok(()) };
        let (folder, mut requests) = (settings.folder(), Vec::new());
        for (host, registry) in &node.bundle.host.registries {
            for file in registry.files(folder, host).into_iter().filter(|file| !self.files.contains_key(&file.path)) {
                // The name of a host can have brackets, which would make a pattern of it.
                let is_read = file.path.ends_with("/hosts.toml") && !file.path.contains('[');
                requests.push(format!("{}:{}", if is_read { "read" } else { "stat" }, file.path));
            }
            requests.extend(settings.stronger_folder(host).map(|path| format!("stat:{path}")));
        }
        self.ask_daemons(fleet, node, requests).map(drop)
    }

    fn ask_daemons(&mut self, fleet: &Fleet, node: &Node, requests: Vec<String>) -> Result<Records, Error> {
        if requests.is_empty() {
            return Ok(Records::default());
        }
        let text = concat!(include_str!("containerd.sh"), include_str!("daemons.sh"));
        let records = fleet.ask(&node.name, &Call::new(Script { name: "daemons", text }).args(requests))?;
        self.add_files(&records);
        Ok(records)
    }
}
