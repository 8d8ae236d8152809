//! Values that cannot be known offline, such as a node's address or a vault secret.
//!
//! Such a value is a marked stretch of text that holds the reason. It therefore passes through
//! templates, URLs and patches as the real text would, and makes unknown whatever it ends up in.

use serde_json::Value as Json;

// Unicode sets these two noncharacters aside for a program's internal use.
const OPEN: char = '\u{fdd0}';
const CLOSE: char = '\u{fdd1}';

/// Text that stands for an unknown value. Keep the reason to plain words: it may pass through YAML.
pub fn mark(reason: &str) -> String {
    format!("{OPEN}{reason}{CLOSE}")
}

/// Why this text, or a part of it, is not known.
pub fn reason(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once(OPEN)?;
    Some(rest.split_once(CLOSE).map_or(rest, |(reason, _)| reason))
}

/// Likewise for all the keys and texts in a value.
pub fn reason_in(value: &Json) -> Option<&str> {
    match value {
        Json::String(text) => reason(text),
        Json::Array(items) => items.iter().find_map(reason_in),
        Json::Object(pairs) => pairs.iter().find_map(|(key, value)| reason(key).or(reason_in(value))),
        _ => None,
    }
}

/// The text with each unknown part as `<reason>`.
pub fn spell_out(text: &str) -> String {
    text.replace(OPEN, "<").replace(CLOSE, ">")
}

/// Whether the text ends in the middle of a mark, as it may after a split at spaces.
pub fn is_cut_short(text: &str) -> bool {
    text.rfind(OPEN) > text.rfind(CLOSE)
}
