//! What kubeadm's decoder does with a document, beyond what a schema says.

use crate::catalog::Component;
use crate::check::fields::{self, DUPLICATE_KEY, WRONG_TYPE};
use crate::finding::{Finding, MALFORMED, Severity};
use crate::kubeadm::{MAX_DOCUMENT_VALUES, extra_args_pointer};
use crate::source::{Entry, Tree, Value, dotted};

pub fn too_large(documents: &[Tree]) -> Option<Finding> {
    if documents.iter().map(Tree::size).sum::<usize>() <= MAX_DOCUMENT_VALUES {
        return None;
    }
    let first = documents.first()?;
    let message = format!(
        "this holds more than {MAX_DOCUMENT_VALUES} values, which is past what burgee reads of kubeadm's input"
    );
    Some(MALFORMED.error(&first.origin, message))
}

pub(super) fn repeated_keys(document: &Tree) -> Vec<Finding> {
    let report = |(earlier, later): (&Entry, &Entry)| {
        let severity =
            if earlier.value.to_json() == later.value.to_json() { Severity::Warning } else { Severity::Error };
        let help = match later.key.as_str() {
            "apiVersion" | "kind" => "if a new document starts here, put `---` above it",
            _ if later.value.text().is_none() => "join the two into one",
            _ => "keep one; to give a flag twice, use v1beta4's list of `name` and `value`",
        };
        let message = format!("`{}` is written twice, and kubeadm keeps only this one", later.key);
        let finding = DUPLICATE_KEY.finding(severity, &later.origin, message).setting(&later.key);
        finding.related(&earlier.origin, "dropped").help(help)
    };
    fields::repeated_keys(document).into_iter().map(report).collect()
}

/// The values that a repeated key hides, by pointer.
pub fn hidden_leaves(document: &Tree) -> Vec<(String, Tree)> {
    let is_hidden = |(pointer, leaf): &(String, &Tree)| document.at(pointer).is_none_or(|it| !std::ptr::eq(it, *leaf));
    document.leaves().into_iter().filter(is_hidden).map(|(pointer, leaf)| (pointer, leaf.clone())).collect()
}

/// Repeats among arguments stay for now, so that they can be shown as values that lost.
pub fn drop_repeats(tree: &mut Tree) {
    match &mut tree.value {
        Value::List(items) => items.iter_mut().for_each(drop_repeats),
        Value::Map(entries) => {
            let mut seen = std::collections::HashSet::new();
            entries.reverse();
            entries.retain(|entry| seen.insert(entry.key.clone()));
            entries.reverse();
            for Entry { key, value, .. } in entries {
                if !(matches!(key.as_str(), "extraArgs" | "kubeletExtraArgs") && value.is_map()) {
                    drop_repeats(value);
                }
            }
        }
        Value::Null | Value::Scalar(_) => {}
    }
}

/// `extraArgs` in another API version's shape are reported, and then read as they were meant.
pub(super) fn take_misshapen_args(
    document: &mut Tree,
    api_version: &str,
    findings: &mut Vec<Finding>,
) -> Vec<(&'static str, Tree)> {
    let wants_list = api_version.ends_with("/v1beta4");
    let (wanted, help) = match wants_list {
        true => ("a list", "write each flag as `- name: NAME` with `value: \"VALUE\"` below it"),
        false => {
            ("a mapping", "write each flag as `NAME: \"VALUE\"`; the list of `name` and `value` came with v1beta4")
        }
    };
    let mut taken = Vec::new();
    for component in Component::ALL {
        let Some(pointer) = extra_args_pointer(component) else { continue };
        let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
        let entry = document.at(parent).and_then(|parent| parent.entry(key));
        if let Some(entry) = entry.filter(|entry| if wants_list { entry.value.is_map() } else { entry.value.is_list() })
        {
            let name = dotted(pointer);
            let message = format!("`{name}` is {wanted} in {api_version}, not {}", entry.value.shape());
            findings.push(WRONG_TYPE.error(&entry.origin, message).component(component).setting(name).help(help));
            taken.extend(document.remove(pointer).map(|args| (pointer, args)));
        }
    }
    taken
}

pub(super) fn name_component(finding: Finding) -> Finding {
    let Some((section, _)) = finding.setting.as_deref().and_then(|name| name.split_once('.')) else { return finding };
    let section = format!("/{section}/");
    let is_in_section = |it: &Component| extra_args_pointer(*it).is_some_and(|pointer| pointer.starts_with(&section));
    Finding { component: finding.component.or(Component::ALL.into_iter().find(is_in_section)), ..finding }
}
