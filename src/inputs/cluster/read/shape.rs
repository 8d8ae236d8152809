//! Reads the cluster file's own keys, and says what is wrong with their shape.

use std::net::IpAddr;

use crate::check::fields::{DUPLICATE_KEY, UNKNOWN_FIELD, WRONG_TYPE, repeated_keys};
use crate::finding::{Cause, Finding, did_you_mean};
use crate::inputs::cluster::codes::{INVALID_SETTING, MISSING_VALUE};
use crate::inputs::cluster::merge::missing_value;
use crate::source::{Entry, Origin, Scalar, Tree, Value};

/// Reports every repeated key below a value.
pub fn check_repeats(tree: &Tree, findings: &mut Vec<Finding>) {
    for (first, entry) in repeated_keys(tree) {
        let finding = DUPLICATE_KEY.error(&entry.origin, format!("`{}` is written twice", entry.key));
        let help = "keep one; to give a flag several values, write a list";
        findings.push(finding.setting(&entry.key).related(&first.origin, "first written here").help(help));
    }
}

/// Reports tags such as `!vault`, whose meaning would be lost.
pub fn check_tags(tree: &Tree, findings: &mut Vec<Finding>) {
    if let Value::Scalar(Scalar { tag: Some(tag), .. }) = &tree.value {
        let finding = INVALID_SETTING.error(&tree.origin, format!("a cluster file has no tag `!{tag}`"));
        findings.push(finding.help("put a value that starts with `!` in quotes; `$file` reads a file"));
    }
    tree.children().for_each(|child| check_tags(child, findings));
}

pub fn wrong_shape(entry: &Entry, wanted: &str) -> Finding {
    if entry.value.is_null() {
        return missing_value(entry);
    }
    let message = format!("`{}` takes {wanted}, not {}", entry.key, entry.value.shape());
    let help = match entry.value.text() {
        _ if entry.key == "flags" => "write each flag as `NAME: VALUE`".to_owned(),
        Some(text) if wanted == "a mapping" && text.parse::<IpAddr>().is_ok() => {
            format!("for a node, write `{}: {{address: {text}}}`", entry.key)
        }
        _ => format!("write {wanted}"),
    };
    WRONG_TYPE.error(&entry.origin, message).setting(&entry.key).help(help)
}

pub fn missing_key(key: &'static str, holder: &str, at: &Origin, example: &str) -> Finding {
    let finding = MISSING_VALUE.error(at, format!("{holder} needs `{key}`")).cause(Cause::MissingKey(key));
    finding.setting(key).help(format!("add `{key}: {example}`"))
}

/// `needed` are keys that a mapping must have, each with an example of its value.
pub fn require(tree: &Tree, holder: &str, needed: &[(&'static str, &str)], findings: &mut Vec<Finding>) {
    for (key, example) in needed.iter().filter(|(key, _)| tree.is_map() && tree.entry(key).is_none()) {
        findings.push(missing_key(key, holder, &tree.origin, example));
    }
}

pub fn unknown_key(entry: &Entry, holder: &str, known: &[&str]) -> Finding {
    let help = did_you_mean(&entry.key, known.iter().copied())
        .unwrap_or_else(|| format!("{holder} takes {}", known.join(", ")));
    UNKNOWN_FIELD
        .error(&entry.origin, format!("unknown key `{}` in {holder}", entry.key))
        .setting(&entry.key)
        .help(help)
}

pub fn mapping<'a>(entry: &'a Entry, findings: &mut Vec<Finding>) -> &'a [Entry] {
    if !entry.value.is_map() {
        findings.push(wrong_shape(entry, "a mapping"));
    }
    entry.value.entries()
}

pub fn list<'a>(entry: &'a Entry, findings: &mut Vec<Finding>) -> &'a [Tree] {
    if !entry.value.is_list() {
        findings.push(wrong_shape(entry, "a list"));
    }
    entry.value.items()
}

/// Checks that an entry is a mapping with no keys but these.
pub fn check_keys(entry: &Entry, known: &[&str], findings: &mut Vec<Finding>) {
    for unknown in mapping(entry, findings).iter().filter(|child| !known.contains(&child.key.as_str())) {
        findings.push(unknown_key(unknown, &format!("`{}`", entry.key), known));
    }
}

/// A list's items, each as an entry under the list's key. One item needs no brackets.
pub fn items(entry: &Entry) -> Vec<Entry> {
    let item = |value: &Tree| Entry::new(&entry.key, value.clone());
    if entry.value.is_list() { entry.value.items().iter().map(item).collect() } else { vec![entry.clone()] }
}

pub fn text<'a>(entry: &'a Entry, findings: &mut Vec<Finding>) -> Option<&'a str> {
    let text = entry.value.text();
    if text.is_none() {
        findings.push(wrong_shape(entry, "a single value"));
    }
    text
}

/// A scalar read by `parse`. `wanted` completes "it must be …".
pub fn parsed<'a, T>(
    entry: &'a Entry,
    wanted: &str,
    parse: impl FnOnce(&'a str) -> Option<T>,
    findings: &mut Vec<Finding>,
) -> Option<T> {
    let text = text(entry, findings)?;
    let value = parse(text);
    if value.is_none() {
        let finding = INVALID_SETTING.error(&entry.origin, format!("`{}` cannot be `{text}`", entry.key));
        findings.push(finding.setting(&entry.key).help(format!("write {wanted}")));
    }
    value
}

pub fn one_of<'a>(entry: &'a Entry, choices: &[&str], findings: &mut Vec<Finding>) -> Option<&'a str> {
    parsed(entry, &format!("one of {}", choices.join(", ")), |text| choices.contains(&text).then_some(text), findings)
}

pub fn boolean(entry: &Entry, findings: &mut Vec<Finding>) -> Option<bool> {
    parsed(entry, "`true` or `false`", read_bool, findings)
}

/// Takes YAML's spellings, such as `off`, whether or not they are quoted.
pub fn read_bool(text: &str) -> Option<bool> {
    Scalar { text: text.to_owned(), plain: true, tag: None }.to_json().as_bool()
}
