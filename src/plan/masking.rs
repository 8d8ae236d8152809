//! Hides the values in a plan that may be secrets.

use serde_json::Value as Json;

use crate::secrecy::{MASK, Position, hide_in_json};

pub const HIDDEN: &str = "(secret)";

/// Of a setting that is named as in `Values`.
pub fn position(name: &str) -> Position {
    let words = if name.starts_with('/') { None } else { name.split_once(' ') };
    match words {
        Some(("env", variable)) => Position::Variables.below(variable),
        Some(("pod" | "container", pointer)) => Position::Section.at(pointer),
        Some(("label" | "taint", _)) => Position::Marks,
        // burgee's own words for a volume and the like.
        Some(_) => Position::Text,
        None if name.contains("/extraVolumes/") => Position::Section,
        None if name.starts_with('/') => Position::Section.at(name),
        None => name.split('.').fold(Position::Section, Position::below),
    }
}

pub fn shown(name: &str, position: Position, value: &Json) -> Json {
    match value {
        // The process gets `$` for `$$`.
        Json::String(text) if name.starts_with("env ") || name.contains("/extra") => {
            worded(hide_in_json(position, &text.replace("$$", "$").into(), MASK), HIDDEN)
        }
        _ => worded(hide_in_json(position, value, MASK), HIDDEN),
    }
}

pub fn may_be_secret(position: Position, value: &Json) -> bool {
    hide_in_json(position, value, MASK) != *value
}

/// Puts a word for each text that is hidden whole.
pub fn worded(value: Json, word: &str) -> Json {
    match value {
        Json::String(text) if text == MASK => word.into(),
        Json::Array(items) => items.into_iter().map(|item| worded(item, word)).collect(),
        Json::Object(fields) => fields.into_iter().map(|(key, field)| (key, worded(field, word))).collect(),
        other => other,
    }
}
