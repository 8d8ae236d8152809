//! Works out what an unknown field was meant to be.

use super::{Path, UNKNOWN_FIELD, Walk};
use crate::catalog::{Absence, Facts, Field, FieldType, Program, Schema, Topic};
use crate::finding::{Finding, Severity, did_you_mean};
use crate::source::Entry;

/// Keys that people look for in a ClusterConfiguration, and the documents that hold such settings.
const OWN_DOCUMENTS: [(&str, &str); 3] = [
    ("kubeProxy", "KubeProxyConfiguration"),
    ("kubelet", "KubeletConfiguration"),
    ("kubeletConfiguration", "KubeletConfiguration"),
];

pub(super) fn report(walk: &Walk, parent: &Field, above: &Path, entry: &Entry) -> Finding {
    let Walk { schema, facts, version, .. } = *walk;
    let path = above.key(&entry.key);
    // Where another API version has the field, that explains more than the release does.
    let has_it = |other: &Schema| other.kind == schema.kind && other.root.at(&path.pointer).is_some();
    let is_elsewhere = facts.schemas.iter().any(has_it);
    let absence =
        if is_elsewhere { None } else { facts.absence(Topic::Field, &facts.field_key(schema, &path.pointer)) };
    let siblings = parent.fields.iter().map(|field| field.name);
    let is_sure = facts.surely_lacks(Topic::Field, &entry.key, siblings, version)
        || matches!(absence, Some(Absence::Removed { .. }));
    let (name, kind) = (&path.name, schema.kind);
    let (severity, message) = match absence {
        Some(absence) => (Severity::Error, format!("{kind} has no `{name}` in {}: {absence}", version.series())),
        None if is_sure => (Severity::Error, format!("unknown field `{name}` in {kind}")),
        None => (Severity::Warning, format!("`{name}` is no field of {kind} that burgee knows")),
    };
    let noted =
        if facts.program == Program::Kubeadm { format!("/{kind}{}", path.pointer) } else { path.pointer.clone() };
    let help = match (facts.notes(&noted).replacement, absence) {
        (Some(replacement), None | Some(Absence::Removed { .. })) => replacement.to_owned(),
        (_, Some(Absence::Added { minor, .. })) => format!("remove it, or use Kubernetes {minor} or later"),
        (_, Some(Absence::Removed { .. })) => "remove it".to_owned(),
        (None, None) => {
            let guess = other_case(parent, entry)
                .or_else(|| other_level(schema, above, entry))
                .or_else(|| other_document(schema, facts, &path, entry))
                .or_else(|| did_you_mean(&entry.key, parent.fields.iter().map(|field| field.name)))
                .or_else(|| stray_flag(parent, entry));
            guess.unwrap_or_else(|| if is_sure { "remove it" } else { "check it against that release" }.to_owned())
        }
    };
    UNKNOWN_FIELD.finding(severity, &entry.origin, message).setting(name).help(help)
}

fn other_case(parent: &Field, entry: &Entry) -> Option<String> {
    let field = parent.fields.iter().find(|field| field.name.eq_ignore_ascii_case(&entry.key))?;
    Some(format!("case matters: write `{}`", field.name))
}

/// The nearest mapping above or below that has a field of this name.
fn other_level(schema: &Schema, above: &Path, entry: &Entry) -> Option<String> {
    let mut holders = Vec::new();
    find_holders(&schema.root, String::new(), &entry.key, &mut holders);
    let here = above.name.split('[').next().unwrap_or_default();
    let related = holders.iter().filter(|holder| holder.starts_with(here) || here.starts_with(holder.as_str()));
    let only = if holders.len() == 1 { holders.first() } else { None };
    let holder = related.min_by_key(|holder| holder.len().abs_diff(here.len())).or(only)?;
    let place = if holder.is_empty() { "at the top of the document".to_owned() } else { format!("under `{holder}`") };
    Some(format!("`{}` belongs {place}", entry.key))
}

fn find_holders(field: &Field, name: String, key: &str, holders: &mut Vec<String>) {
    for child in &field.fields {
        if child.name == key {
            holders.push(name.clone());
        }
        let below = match field.kind {
            FieldType::Object if name.is_empty() => child.name.to_owned(),
            FieldType::Object => format!("{name}.{}", child.name),
            _ => name.clone(),
        };
        find_holders(child, below, key, holders);
    }
}

fn other_document(schema: &Schema, facts: &Facts, path: &Path, entry: &Entry) -> Option<String> {
    if let Some((_, kind)) = OWN_DOCUMENTS.iter().find(|(key, _)| *key == path.name) {
        return Some(format!("write these settings in a {kind} document of their own"));
    }
    let others = || facts.schemas.iter().filter(|other| other.root.at(&path.pointer).is_some());
    if let Some(other) = others().find(|other| other.kind == schema.kind) {
        return Some(format!("`{}` is a field of {}, not of {}", entry.key, other.version(), schema.version()));
    }
    let other = others().find(|other| other.api_version == schema.api_version)?;
    Some(format!("`{}` belongs in the {}", entry.key, other.kind))
}

fn stray_flag(parent: &Field, entry: &Entry) -> Option<String> {
    if parent.child("name").and(parent.child("value")).is_some() {
        return Some(format!("write `name: {}`, and `value` below it", entry.key));
    }
    let list = parent.child("extraArgs").or_else(|| parent.child("kubeletExtraArgs"))?;
    entry.value.text().map(|_| format!("if it is a flag, it belongs under `{}`; check the indentation", list.name))
}
