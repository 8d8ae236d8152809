//! The questions and demands that every format has. None of them judges an unknown value.

use foldhash::{HashMap, HashMapExt};

use super::NamedFile;
use super::codes::DUPLICATE_ENTRY;
use crate::catalog::go;
use crate::check::rules::{INVALID_CHOICE, MISSING_SETTING, NEEDS_GATE};
use crate::check::value::listed;
use crate::finding::{Finding, did_you_mean};
use crate::source::{Origin, Tree, unknown};

/// A scalar's text, unless it is unknown. A null in a list is Go's empty string.
pub fn known(value: &Tree) -> Option<&str> {
    if value.is_null() { Some("") } else { value.text().filter(|text| unknown::reason(text).is_none()) }
}

/// A field's text, if it is known and not empty.
pub fn text<'t>(map: &'t Tree, key: &str) -> Option<&'t str> {
    known(map.get(key)?).filter(|text| !text.is_empty())
}

/// A field's items.
pub fn items<'t>(map: &'t Tree, key: &str) -> &'t [Tree] {
    map.get(key).map_or(&[], Tree::items)
}

/// A field's value, unless Go takes it for none: a null, an empty string or an empty list. It may be unknown.
pub fn given<'t>(map: &'t Tree, key: &str) -> Option<&'t Tree> {
    map.get(key).filter(|value| known(value) != Some("") && !(value.is_list() && value.items().is_empty()))
}

/// Whether all of a mapping's keys are known.
pub fn is_whole(map: &Tree) -> bool {
    map.text().and_then(unknown::reason).is_none() && map.entries().iter().all(|it| unknown::reason(&it.key).is_none())
}

/// Whether a field surely has no value.
pub fn lacks(map: &Tree, key: &str) -> bool {
    given(map, key).is_none() && is_whole(map)
}

/// Where a field's key is, or else its mapping.
pub fn key_of<'t>(map: &'t Tree, key: &str) -> &'t Origin {
    map.entry(key).map_or(&map.origin, |entry| &entry.origin)
}

/// A field's duration, in nanoseconds.
pub fn duration(map: &Tree, key: &str) -> Option<i64> {
    go::parse_duration(text(map, key)?)
}

/// A field's whole number.
pub fn number(map: &Tree, key: &str) -> Option<i64> {
    map.get(key).filter(|value| value.text().is_some())?.to_json().as_i64()
}

/// The value of a field that must have one. `owner` reads like "this provider", and `example` is a value.
pub fn require<'t>(
    map: &'t Tree,
    owner: &str,
    key: &str,
    example: &str,
    findings: &mut Vec<Finding>,
) -> Option<&'t Tree> {
    if lacks(map, key) {
        let finding = MISSING_SETTING.error(key_of(map, key), format!("{owner} needs `{key}`"));
        findings.push(finding.setting(key).help(format!("write it, as in `{key}: {example}`")));
    }
    given(map, key)
}

/// A value's text, if it is one of the choices. Any other known text is an error, which does not repeat it.
pub fn choice<'t>(value: &'t Tree, name: &str, choices: &[&str], findings: &mut Vec<Finding>) -> Option<&'t str> {
    let written = known(value)?;
    if choices.contains(&written) {
        return Some(written);
    }
    let help = did_you_mean(written, choices.iter().copied()).unwrap_or_else(|| "write one of those".to_owned());
    let message = format!("`{name}` takes only {}", listed(choices, "or"));
    findings.push(INVALID_CHOICE.error(&value.origin, message).setting(name).help(help));
    None
}

/// Each scalar whose text an earlier one has, after the first of those. Empty ones are passed over.
pub fn repeats<'t>(values: impl IntoIterator<Item = &'t Tree>) -> Vec<(&'t Tree, &'t Tree)> {
    let mut firsts: HashMap<&str, &Tree> = HashMap::new();
    let mut found = Vec::new();
    for value in values {
        let Some(text) = known(value).filter(|text| !text.is_empty()) else { continue };
        let first = *firsts.entry(text).or_insert(value);
        if !std::ptr::eq(first, value) {
            found.push((first, value));
        }
    }
    found
}

/// Refuses each repeat among names that are no secrets. `noun` reads like "provider name".
pub fn unique<'t>(names: impl IntoIterator<Item = &'t Tree>, noun: &str, findings: &mut Vec<Finding>) {
    for (first, again) in repeats(names) {
        let message = format!("the {noun} `{}` is there twice, which is refused", again.text().unwrap_or_default());
        let finding = DUPLICATE_ENTRY.error(&again.origin, message).related(&first.origin, "first here");
        findings.push(finding.help("take one out, or change it"));
    }
}

impl NamedFile<'_> {
    /// `None` if this version lacks the gate, or its state is unknown.
    pub fn gate(&self, name: &str) -> Option<bool> {
        self.subject.gate(name).map(|gate| !gate.is_zero())
    }

    /// Reports what is written at `at` if the gate is off. `what` reads like "`tokenAttributes`".
    pub fn needs_gate(&self, name: &str, what: &str, at: &Origin, findings: &mut Vec<Finding>) {
        let Some(gate) = self.subject.gate(name).filter(|gate| gate.is_zero()) else { return };
        let message = format!("{what} needs the feature gate `{name}`, which is off in {}", self.subject.program());
        let finding = NEEDS_GATE.error(at, message).setting(name).related(gate.origin, "turned off here");
        findings.push(finding.help(format!("turn `{name}` on, or take this out")));
    }
}
