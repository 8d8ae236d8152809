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

/// The items of a list with commas that are not empty, and have no unknown part.
pub fn known_items(list: &str) -> Vec<&str> {
    let (mut known, mut is_in_mark) = (Vec::new(), false);
    for item in list.split(',') {
        if item.contains([OPEN, CLOSE]) {
            is_in_mark = is_cut_short(item);
        } else if !is_in_mark && !item.trim().is_empty() {
            known.push(item);
        }
    }
    known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_in_a_reason_starts_no_item() {
        let list = format!("a,b{}c,,d", mark("one, two, three"));
        assert_eq!(known_items(&list), ["a", "d"]);
    }
}
