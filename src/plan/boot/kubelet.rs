//! The kubelet that the next boot starts, and whether it would.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::codes::{BOOT_CONFIG, BOOT_UNLOADED};
use crate::catalog::Component::Kubelet;
use crate::catalog::{Version, go};
use crate::check;
use crate::check::fields::{self, Typing};
use crate::finding::{Cause, Finding};
use crate::kubeadm::{Arg, Launch};
use crate::model::Resolved;
use crate::model::settle::settle;
use crate::observe::unit::Unit;
use crate::observe::{Machine, last_value};
use crate::report::name_list;
use crate::source::{Layer, Origin, Tree, unknown};

/// The errors of `check` at which a kubelet exits. For the others, a value only has no effect.
const FATAL: [&str; 15] = [
    "conflicting-settings",
    "invalid-choice",
    "invalid-label",
    "invalid-value",
    "kubelet-resources",
    "leading-dashes",
    "locked-gate",
    "missing-setting",
    "needs-gate",
    "out-of-range",
    "removed-flag",
    "removed-gate",
    "unknown-flag",
    "unknown-gate",
    "wrong-component",
];

pub struct NextKubelet<'a> {
    machine: &'a Machine,
    unit: Unit,
    /// Those of the running kubelet, where a wrapper hides what the next one gets.
    args: Vec<Arg>,
    /// With what `--config-dir` adds.
    config: Json,
    /// The config files that are missing, or are no YAML.
    unreadable: Vec<String>,
}

impl<'a> NextKubelet<'a> {
    pub fn of(machine: &'a Machine) -> Self {
        let unit = machine.unit();
        let args = if unit.runs_kubelet_itself() { unit.args() } else { machine.kubelet_args() };
        let path = |flag: &str| {
            last_value(&args, flag).filter(|path| path.starts_with('/') && unknown::reason(path).is_none())
        };
        let drop_ins = path("config-dir").into_iter().flat_map(|folder| machine.files_below(folder));
        let (mut config, mut unreadable) = (Json::Null, Vec::new());
        for file in path("config").into_iter().chain(drop_ins.filter(|file| file.ends_with(".conf"))) {
            match machine.document(file) {
                Some(tree) => json_patch::merge(&mut config, &tree.to_json()),
                None => unreadable.push(file.to_owned()),
            }
        }
        Self { machine, unit, args, config, unreadable }
    }

    pub fn flag(&self, name: &str) -> Option<&str> {
        last_value(&self.args, name).filter(|value| !value.is_empty())
    }

    /// A setting that is true or false, from its flag or else from its field.
    pub fn switch(&self, flag: &str, field: &str) -> Option<bool> {
        match self.args.iter().rfind(|arg| arg.name.replace('_', "-") == flag) {
            Some(arg) => go::parse_bool(arg.value.as_deref().unwrap_or("true")),
            None => self.config[field].as_bool(),
        }
    }

    pub fn check(&self, resolved: &Resolved) -> Vec<Finding> {
        let (machine, nowhere) = (self.machine, &Origin::default());
        let refusal = |message: String| {
            let finding = BOOT_CONFIG.error(nowhere, message).component(Kubelet);
            finding.help("mend it on the node; `burgee plan` shows how its files differ from the cluster file")
        };
        if !self.unreadable.is_empty() {
            let files = name_list(&self.unreadable);
            return vec![refusal(format!("the kubelet cannot read {files}, so it does not start at a reboot"))];
        }
        let edit = self.edit();
        // A kubelet that runs from these very files has proved them.
        if edit.is_none() && machine.replaced_kubelet.is_none() && machine.is_healthy(Kubelet) {
            return Vec::new();
        }
        let version = machine.replaced_kubelet.map(|(_, on_disk)| on_disk).or(machine.kubeadm);
        let version = version.unwrap_or(resolved.version);
        let faults = self.faults(resolved, version);
        let mut findings: Vec<Finding> = faults
            .iter()
            .map(|fault| refusal(format!("the kubelet {} on disk exits at a reboot, for {fault}", version.series())))
            .collect();
        if let Some(edit) = edit.filter(|_| faults.is_empty()) {
            let finding = BOOT_UNLOADED.warning(nowhere, format!("the kubelet has not loaded {edit}"));
            findings.push(finding.component(Kubelet).help("`burgee apply` restarts it under the revert timer"));
        }
        if let Some((running, on_disk)) = machine.replaced_kubelet.filter(|(old, new)| old.series() != new.series()) {
            let message = format!("a reboot starts the kubelet {on_disk} in place of {running}");
            let finding = BOOT_UNLOADED.warning(nowhere, message).component(Kubelet);
            findings.push(finding.help("run `burgee upgrade` first, or install the running version again"));
        }
        findings
    }

    /// What the running kubelet has not loaded.
    fn edit(&self) -> Option<String> {
        let (machine, process) = (self.machine, self.machine.processes.get(&Kubelet)?);
        let drop_ins = self.flag("config-dir").into_iter().flat_map(|folder| machine.files_below(folder));
        let of_unit = machine.unit_files.iter().chain(&self.unit.environment_files).map(String::as_str);
        let files = of_unit.chain(self.flag("config")).chain(drop_ins);
        let newer: BTreeSet<&str> = files.filter(|path| machine.is_newer(path, process)).collect();
        if !newer.is_empty() {
            return Some(format!("the latest {}", name_list(&Vec::from_iter(newer))));
        }
        if process.runs_with(&self.args) { None } else { Some("the flags that its unit has now".to_owned()) }
    }

    /// Each is a setting's name and what is wrong with it. No value is told, since any may be a secret.
    fn faults(&self, resolved: &Resolved, version: Version) -> BTreeSet<String> {
        // The rules pass over what nobody wrote.
        let written = Origin::of(Layer::Node);
        let args = self.args.iter().map(|arg| Arg { origin: written.clone(), ..arg.clone() }).collect();
        let mut config = self.config.is_object().then(|| Tree::from_json(&self.config, &written));
        let facts = resolved.catalogs.component(Kubelet, version);
        let mut found = match (&mut config, facts.config()) {
            (Some(config), Some(schema)) => fields::validate(config, schema, facts, version, Typing::Yaml),
            _ => Vec::new(),
        };
        // The kubelet goes on without a field that it does not know.
        found.retain(|finding| *finding.code == fields::WRONG_TYPE);
        let settings = settle(Kubelet, version, Launch { args, config, ..Launch::default() }, resolved.catalogs);
        let of_rules = check::component(resolved, Kubelet, &settings);
        found.extend(of_rules.into_iter().filter(|finding| FATAL.contains(&finding.code.name)));
        let describe = |finding: &Finding| match &finding.setting {
            Some(setting) => format!("`{setting}`: {}", finding.code.summary),
            None => format!("a setting: {}", finding.code.summary),
        };
        found.iter().filter(|it| it.is_error() && it.cause != Some(Cause::Tolerated)).map(describe).collect()
    }
}
