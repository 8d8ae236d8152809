//! Finds what must be hidden in a document, or in one setting's value.

use std::ops::Range;

use serde_json::Value as Json;

use super::Position::{self, Command, Credential, Secret, Section, Text, Unknown, Variables};
use super::vocabulary;
use crate::source::{Entry, Origin, Tree, Value};

/// Is given each key and each single value, with the bytes of it that must be hidden.
pub(super) type Visitor<'a> = &'a mut dyn FnMut(&mut String, &Origin, Option<Range<usize>>);

/// Puts `mask` in the place of all that must be hidden, and gives whether there was any.
pub fn hide(position: Position, tree: &mut Tree, mask: &str) -> bool {
    let mut has_hidden = false;
    visit(position, tree, &mut |text, _, hidden| {
        if let Some(part) = hidden {
            text.replace_range(part, mask);
            has_hidden = true;
        }
    });
    has_hidden
}

pub fn hide_in_json(position: Position, json: &Json, mask: &str) -> Json {
    let mut tree = Tree::from_json(json, &Origin::default());
    if hide(position, &mut tree, mask) { tree.to_json() } else { json.clone() }
}

pub(super) fn visit(position: Position, tree: &mut Tree, visitor: Visitor) {
    visit_value(position, tree, false, visitor);
}

/// Gives whether the value is a single one that is hidden.
fn visit_value(position: Position, tree: &mut Tree, is_item: bool, visitor: Visitor) -> bool {
    match &mut tree.value {
        Value::Null => false,
        Value::Scalar(scalar) => {
            let hidden = position.hidden_in(&scalar.text);
            let is_hidden = hidden.is_some();
            visitor(&mut scalar.text, &tree.origin, hidden);
            is_hidden
        }
        Value::List(items) => {
            let mut after_flag = (position == Command).then_some(Text);
            for item in items {
                let word = item.text().unwrap_or_default();
                // In a command line, a value may follow its flag as a word of its own.
                let own = after_flag.filter(|it| !word.starts_with('-') || matches!(it, Secret | Credential));
                after_flag = (word.starts_with('-') && !word.contains('=') && matches!(position, Section | Command))
                    .then(|| position.below(word));
                // kind's `nodes` is a list, where a cluster file's has names.
                let is_unnamed = position == Position::Names && item.entry("role").is_some();
                visit_value(if is_unnamed { Section } else { own.unwrap_or(position) }, item, true, visitor);
            }
            false
        }
        Value::Map(_) => {
            visit_mapping(position, tree, is_item, visitor);
            false
        }
    }
}

fn visit_mapping(position: Position, tree: &mut Tree, is_item: bool, visitor: Visitor) {
    let is_trusted = !matches!(position, Unknown | Secret);
    let has = |keys: &[&str]| keys.iter().any(|key| tree.entry(key).is_some());
    let has_name = position != Secret && (has(&["value"]) || is_item && is_trusted);
    let name = if has_name { tree.text_at("/name") } else { None };
    let is_selector = is_trusted && has(&["effect", "operator", "valueExpression"]);
    let of_value = match (name, tree.text_at("/path")) {
        (Some(name), _) => Some(position.below(name)),
        (None, Some(patched)) if is_trusted && has(&["op"]) => Some(Section.at(patched)),
        (None, _) => is_selector.then_some(Text),
    };
    let is_named = name.is_some();
    let mut follows_hidden = matches!(position, Secret | Credential);
    for entry in tree.entries_mut() {
        // In braces, a comma in a secret starts another key.
        let is_remainder = follows_hidden && is_bare(entry);
        let hidden = if is_remainder { Some(0..entry.key.len()) } else { hidden_in_key(position, entry) };
        let below = match &*entry.key {
            "value" => of_value,
            "key" | "values" if is_selector => Some(Text),
            "valueFrom" if position == Variables && is_named => Some(Section),
            _ => None,
        };
        let below = below.unwrap_or_else(|| position.below(&entry.key));
        let names_setting = is_named && entry.key == "name";
        visitor(&mut entry.key, &entry.origin, hidden);
        follows_hidden = match &mut entry.value.value {
            Value::Scalar(name) if names_setting => {
                let hidden = position.hidden_in_key(&name.text);
                visitor(&mut name.text, &entry.value.origin, hidden);
                false
            }
            _ => visit_value(below, &mut entry.value, false, visitor) || is_remainder,
        };
    }
}

/// One word alone in braces is read as a key. Unless it names a setting, it was meant for a value.
fn hidden_in_key(position: Position, entry: &Entry) -> Option<Range<usize>> {
    let key = entry.key.as_str();
    let is_value = is_bare(entry)
        && !key.trim_end_matches('=').contains(['=', ':', ' '])
        && vocabulary::setting(key).is_none()
        && vocabulary::misspelt_setting(key).is_none();
    if is_value { position.hidden_in(key) } else { position.hidden_in_key(key) }
}

/// Whether the key was written without a colon.
fn is_bare(entry: &Entry) -> bool {
    let after = entry.origin.place.as_ref().map(|place| &place.source().text()[place.bytes().end..]);
    entry.value.is_null() && after.is_some_and(|after| !after.trim_start().starts_with(':'))
}
