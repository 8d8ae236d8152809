//! The flags that a model's maps hold, and what is wrong with how they are written.

use super::codes::{CUSTOM_MANIFEST, ENGINE_REFUSES, MISSING_DASHES};
use super::engine::Run;
use super::flags::Flags;
use super::properties::{REMOVED, UNUSED};
use super::schema::{MAPS, map_of, property, text};
use crate::catalog::go;
use crate::finding::Finding;
use crate::kubeadm::Arg;
use crate::model::Target;
use crate::source::{Entry, Tree, Value};

/// The key under which acs-engine takes a whole manifest.
const MANIFEST: &str = "data";

/// The bools that decide flags.
const SWITCHES: [&str; 7] = [
    "enableAggregatedAPIs",
    "enableDataEncryptionAtRest",
    "enableEncryptionWithExternalKms",
    "enablePodSecurityPolicy",
    "enableRbac",
    "enableSecureKubelet",
    "useCloudControllerManager",
];

fn entries(config: &Tree, target: Target) -> &[Entry] {
    config.get(map_of(target)).map_or(&[], Tree::entries)
}

fn arg(name: &str, entry: &Entry) -> Arg {
    Arg::new(name, entry.value.text().unwrap_or_default(), entry.origin.clone())
}

/// The entries of one map that are flags.
pub fn flags(config: &Tree, target: Target) -> impl Iterator<Item = Arg> {
    entries(config, target).iter().filter_map(|entry| Some(arg(entry.key.strip_prefix("--")?, entry)))
}

/// The entries that were meant as flags, and lack their dashes.
fn undashed(config: &Tree, target: Target) -> impl Iterator<Item = (&Entry, Arg)> {
    let entries = entries(config, target).iter().filter(|entry| !entry.key.starts_with("--") && entry.key != MANIFEST);
    entries.map(|entry| (entry, arg(entry.key.trim_start_matches('-'), entry)))
}

/// Lays all that one `kubernetesConfig` says about a program over its flags.
pub fn apply(run: &Run, config: &Tree, target: Target, to: &mut Flags) {
    to.ignore(undashed(config, target).map(|(_, arg)| arg));
    to.ignore(UNUSED.iter().filter_map(|old| old.arg(config, target)));
    let removed = REMOVED.iter().filter_map(|old| old.arg(config, target));
    if run.is_aks() {
        to.ignore(removed)
    } else {
        to.overlay(removed)
    }
    to.overlay(flags(config, target));
}

pub fn check(run: &Run, config: &Tree, findings: &mut Vec<Finding>) {
    let switches = SWITCHES.iter().filter_map(|name| property(config, name));
    findings.extend(switches.filter(|entry| !entry.value.to_json().is_boolean()).map(|entry| {
        let finding = ENGINE_REFUSES.error(&entry.origin, format!("`{}` is not a bool", entry.key));
        finding.setting(&entry.key).help("write `true` or `false`, without quotes")
    }));
    for (target, map) in MAPS {
        let mut found: Vec<Finding> = entries(config, target).iter().filter_map(check_type).collect();
        found.extend(undashed(config, target).map(|(entry, arg)| {
            let message = format!("`{}` in `{map}` is passed on as it is, without two dashes", entry.key);
            let finding = match entry.key.as_str() {
                "-v" => MISSING_DASHES.warning(&entry.origin, format!("{message}, beside the engine's `--v`")),
                _ => MISSING_DASHES.error(&entry.origin, message),
            };
            finding.help(format!("write `--{}`", arg.name)).setting(arg.name)
        }));
        found.extend(manifest(run, config, target));
        findings.extend(found.into_iter().map(|finding| target.mark(finding)));
    }
}

fn check_type(entry: &Entry) -> Option<Finding> {
    let help = match &entry.value.value {
        Value::Null => return None,
        Value::Scalar(scalar) if !scalar.plain => return None,
        Value::Scalar(_) => "put it in double quotes",
        _ => "write one string, with commas between the items",
    };
    let finding = ENGINE_REFUSES.error(&entry.origin, format!("the value of `{}` is not a string", entry.key));
    Some(finding.setting(entry.key.trim_start_matches('-')).help(help))
}

fn manifest(run: &Run, config: &Tree, target: Target) -> Option<Finding> {
    if let Some(entry) = entries(config, target).iter().find(|entry| entry.key == MANIFEST) {
        if run.is_aks() || target == Target::KUBELET {
            let finding =
                MISSING_DASHES.error(&entry.origin, format!("`{MANIFEST}` is passed on as if it were a flag"));
            return Some(finding.help("aks-engine takes a manifest as the `data` of an entry in `components`"));
        }
        return Some(own_manifest(entry, target));
    }
    let component = config.get("components")?.items().iter().find(|it| text(it, "name") == Some(target.name()))?;
    text(component, MANIFEST).and(property(component, MANIFEST)).map(|entry| own_manifest(entry, target))
}

fn own_manifest(entry: &Entry, target: Target) -> Finding {
    let message = format!("{} runs from this manifest, which burgee does not read", target.name());
    CUSTOM_MANIFEST.warning(&entry.origin, message).help("compare its flags with what `burgee explain` shows")
}

/// The one relation between flags that the engines check.
pub fn check_grace_period(config: &Tree) -> Option<Finding> {
    let duration = |target, name: &str| {
        let arg = flags(config, target).find(|arg| arg.name == name)?;
        Some((go::parse_duration(arg.text())?, arg))
    };
    let (grace, grace_arg) = duration(Target::CONTROLLER_MANAGER, "node-monitor-grace-period")?;
    let (update, update_arg) = duration(Target::KUBELET, "node-status-update-frequency")?;
    (grace / 4 < update).then(|| {
        let message = "`node-monitor-grace-period` is less than four times `node-status-update-frequency`";
        let finding = ENGINE_REFUSES.error(&grace_arg.origin, message).related(&update_arg.origin, "the frequency");
        Target::CONTROLLER_MANAGER.mark(finding.setting(grace_arg.name).help("lengthen the grace period"))
    })
}
