//! A simulated node's systemd units other than the kubelet, its containerd, and its records of placed files.

use std::collections::BTreeMap;

use burgee::observe::Placed;
use burgee::remote::{Call, Records};

use super::Node;

pub const SCRIPTS: [&str; 3] = ["daemons", "unit", "registries"];
pub const CONTAINERD_CONFIG: &str = "/etc/containerd/config.toml";
/// No unit starts while a file on the node has this word.
pub const FATAL: &str = "stops-the-unit";

#[derive(Clone, Default)]
pub struct Daemons {
    /// When each unit was last restarted, or `None` if that failed. Any other has run since the node was made.
    pub started: BTreeMap<String, Option<u64>>,
    /// Each restart so far.
    pub restarts: Vec<String>,
    pub has_containerd_2: bool,
}

impl Node {
    /// What `machine.sh` says of the records, and of their files.
    pub(super) fn describe_placed(&self) -> String {
        let mut said = String::new();
        for record in self.files.keys().filter(|path| Placed::is_record(path)) {
            let text = self.text(record);
            let path = text.lines().next().unwrap_or_default();
            said += &self.describe_file(record, true);
            said += &self.describe_file(path, path.ends_with("/hosts.toml"));
        }
        said
    }

    pub(super) fn answer_for_daemons(&mut self, call: &Call, now: u64) -> Result<String, String> {
        match (call.script.name, call.args[0].as_str()) {
            ("daemons", _) => return Ok(call.args.iter().map(|request| self.tell(request)).collect()),
            ("registries", folder) => {
                let mut configs = self.files.keys().filter(|path| path.ends_with(".toml"));
                let is_read = configs.any(|path| self.text(path).contains(&format!("config_path = \"{folder}")));
                return if is_read { Ok(String::new()) } else { Err(format!("containerd would not look in {folder}")) };
            }
            (_, "change") if self.pending.is_none() => {
                return Err("the node's timer has already put the old files back".into());
            }
            (_, "check") => {}
            _ => self.restart_unit(&call.args[1], now),
        }
        self.unit_started(&call.args[1]).map(|_| String::new()).ok_or(format!("{} did not start", call.args[1]))
    }

    /// `scripts` are the undo scripts of a change whose files are back.
    pub(super) fn undo_units(&mut self, scripts: &BTreeMap<String, String>, now: u64) {
        for name in scripts.keys().filter(|name| name.starts_with("unit.")) {
            self.restart_unit(name.splitn(3, '.').nth(2).unwrap(), now);
        }
    }

    pub fn unit_started(&self, unit: &str) -> Option<u64> {
        self.daemons.started.get(unit).copied().unwrap_or(Some(1))
    }

    fn restart_unit(&mut self, unit: &str, now: u64) {
        let starts = self.files.keys().all(|path| !self.text(path).contains(FATAL));
        self.daemons.started.insert(unit.into(), starts.then_some(now));
        self.daemons.restarts.push(unit.into());
    }

    fn tell(&self, request: &str) -> String {
        let started = |unit: &str| self.unit_started(unit).map(|time| (time * 1000).to_string());
        match request.split_once(':').unwrap_or((request, "")) {
            ("unit", unit) => match started(unit) {
                Some(time) => Records::line("unit-state", unit, "running") + &Records::line("unit-started", unit, time),
                None => Records::line("unit-state", unit, "failed"),
            },
            ("interrupted", _) => {
                let names = self.pending.iter().flat_map(|pending| pending.undo.keys());
                names.filter(|it| it.starts_with("unit.")).map(|it| Records::line("interrupted", it, "")).collect()
            }
            ("containerd", _) => {
                let version = if self.daemons.has_containerd_2 { "v2.1.4" } else { "1.7.24" };
                Records::line("containerd-version", "", format!("containerd its-package {version} its-commit"))
                    + &Records::line("containerd-started", "", started("containerd.service").unwrap_or_default())
                    + &Records::line("containerd-config", "", CONTAINERD_CONFIG)
                    + &self.describe_file(CONTAINERD_CONFIG, true)
            }
            (verb, pattern) => {
                let fits = |path: &&String| match pattern.split_once('*') {
                    Some((start, end)) => path.starts_with(start) && path.ends_with(end),
                    None => path.as_str() == pattern,
                };
                self.files.keys().filter(fits).map(|path| self.describe_file(path, verb == "read")).collect()
            }
        }
    }
}
