//! What an upgrade changes without a word, because the input leaves it to a default.

use super::*;
use crate::catalog::{Difference, Facts, Version};
use crate::model::Settings;

pub static DEFAULT_CHANGES: Code = Code {
    name: "default-changes",
    summary: "an upgrade changes a default that the input relies on",
    details: "The input names an older version than the one that it is judged by, and does not set this flag, field, \
              plugin or feature gate. Its value changes at the upgrade. Write the old value to keep it.",
    example: "burgee check kubeadm.yaml --kubernetes 1.34\n",
};

const GATES_NAMED: usize = 6;

pub fn check(resolved: &Resolved, findings: &mut Vec<Finding>) {
    findings.extend(resolved.written_version.into_iter().flat_map(|old| since(resolved, old)));
}

/// A note for each component whose defaults change, and one for all the gates.
pub fn since(resolved: &Resolved, old: Version) -> Vec<Finding> {
    if old.series() >= resolved.version.series() {
        return Vec::new();
    }
    let (mut findings, mut gates) = (Vec::new(), BTreeMap::new());
    // etcd's version does not follow that of Kubernetes.
    for component in Component::ALL.into_iter().filter(|component| *component != Component::Etcd) {
        let [before, after] = [old, resolved.version].map(|version| resolved.catalogs.component(component, version));
        let differences = before.differences(after);
        let mut changes = BTreeMap::new();
        for settings in resolved.groups.iter().filter_map(|group| group.components.get(&component)) {
            let subject = Subject::new(resolved, component, settings);
            for difference in differences.iter().filter(|difference| !difference.uncertain) {
                changes.extend(change(&subject, difference).map(|change| (change, difference.name)));
                gates.extend(flipped_gate(&subject, difference).map(|on| (difference.name, on)));
            }
        }
        findings.extend(component_note(resolved, after, &changes).map(|finding| finding.component(component)));
    }
    findings.extend(gates_note(resolved, old, &gates));
    findings
}

fn change(subject: &Subject, difference: &Difference) -> Option<String> {
    let (facts, settings, to) = (subject.facts, subject.settings, difference.to.as_ref()?);
    if matches!(difference.topic, Topic::AdmissionPlugin) {
        let was_on = difference.from.as_ref().is_some_and(|from| from.default == true);
        let is_named =
            |flag| settings.flags.get(flag).is_some_and(|set| set.items().any(|item| item == difference.name));
        let is_chosen = is_named("enable-admission-plugins") || is_named("disable-admission-plugins");
        let turns_on = to.default == true && !was_on && !is_chosen;
        return turns_on.then(|| format!("the admission plugin `{}` turns on", difference.name));
    }
    // A default that only changes its form, with its type, is no change.
    let from = difference.from.as_ref().filter(|from| from.kind == to.kind && from.default != to.default)?;
    let name = match difference.topic {
        Topic::Flag => {
            let is_left_to_file = subject.has_config_file() && facts.field_of(difference.name).is_some();
            let is_used = !to.hidden && !is_left_to_file && !facts.is_inert(difference.name);
            (is_used && subject.given(difference.name).next().is_none()).then(|| difference.name.to_owned())?
        }
        Topic::Field => {
            let pointer = difference.name.strip_prefix(&facts.config()?.key(""))?;
            // The default profile lists the plugins, which come and go with their features.
            (pointer != "/profiles" && leaves_field(settings, pointer)).then(|| spelled(pointer))?
        }
        _ => return None,
    };
    let shown = |value: &Json| if value.is_object() { value.to_string() } else { text_of(value) };
    let is_known = |value: &Json| !value.is_null() && !shown(value).is_empty();
    (is_known(&from.default) && is_known(&to.default))
        .then(|| format!("`{name}` goes from `{}` to `{}`", shown(&from.default), shown(&to.default)))
}

fn leaves_field(settings: &Settings, pointer: &str) -> bool {
    let is_set = |(name, setting): (&String, &crate::model::Setting)| {
        crate::source::is_within(name, pointer) && setting.origin.layer != Layer::Default
    };
    settings.launch.config.is_some() && !settings.config.iter().any(is_set)
}

fn flipped_gate(subject: &Subject, difference: &Difference) -> Option<bool> {
    let (from, to) = (difference.from.as_ref()?, difference.to.as_ref()?);
    let is_set = subject.gates.iter().any(|switch| switch.name == difference.name);
    let flips = difference.topic == Topic::Gate && from.default != to.default && !is_set;
    if flips && !subject.emulates_older_version() { to.default.as_bool() } else { None }
}

/// Each change comes with the name of its setting in the catalog.
fn component_note(resolved: &Resolved, facts: &Facts, changes: &BTreeMap<String, &str>) -> Option<Finding> {
    let all = Some(Vec::from_iter(changes.keys().map(String::as_str)).join("; ")).filter(|all| !all.is_empty())?;
    let help = match changes.values().any(|name| name.ends_with("/failCgroupV1")) {
        true => "the kubelet will not start on a node with cgroup v1; write an old value to keep it",
        false => "write an old value to keep it",
    };
    let message = format!("in {} {}, {all}", facts.program, resolved.version.series());
    Some(DEFAULT_CHANGES.note(&resolved.version_origin, message).help(help))
}

fn gates_note(resolved: &Resolved, old: Version, gates: &BTreeMap<&str, bool>) -> Option<Finding> {
    let turning = |(on, word): (bool, &str)| {
        let names: Vec<String> =
            gates.iter().filter(|gate| *gate.1 == on).map(|gate| format!("`{}`", gate.0)).collect();
        let more = names.len().saturating_sub(GATES_NAMED);
        let more = if more == 0 { String::new() } else { format!(" and {more} more") };
        (!names.is_empty()).then(|| format!("turns {word} {}{more}", names[..names.len().min(GATES_NAMED)].join(", ")))
    };
    let parts: Vec<String> = [(true, "on"), (false, "off")].into_iter().filter_map(turning).collect();
    let (old, new) = (old.series(), resolved.version.series());
    let message = format!("of the feature gates that are not set, {new} {}", parts.join("; it "));
    let help = format!("`burgee catalog diff {old} {new} --topic gate` lists every change");
    (!parts.is_empty()).then(|| DEFAULT_CHANGES.note(&resolved.version_origin, message).help(help))
}
