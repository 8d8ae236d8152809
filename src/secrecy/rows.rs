//! Marks what may be quoted of a token file, whose rows are a token, a user, its id and its groups.

use std::sync::Arc;

use super::plain::is_plain;
use crate::source::{Marks, Source};

/// By its name, or by a first row that is no YAML. A row may hold `: `, and a token would then be shown as a key.
pub(super) fn is_table(source: &Source) -> bool {
    let first = source.text().lines().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let is_row = |line: &str| {
        line.matches(',').count() > 1 && line.split(',').next().is_some_and(|it| !it.contains([' ', '{', '[']))
    };
    source.path().extension().is_some_and(|ending| ending == "csv") || first.is_some_and(is_row)
}

/// The columns may be out of order, so only Kubernetes' own names are shown, and what is too plain for a token.
pub(super) fn add_rows(marks: &mut Marks, source: &Arc<Source>) {
    for number in 1..=source.line_count() {
        let bytes = source.line_range(number);
        let mut start = bytes.start;
        for (column, field) in source.text()[bytes].split(',').enumerate() {
            let (place, text) = (source.place(start..start + field.len()), field.trim_matches([' ', '"']));
            let is_own_name =
                text.starts_with("system:") && text.chars().all(|it| it.is_ascii_lowercase() || ":-".contains(it));
            if text.is_empty() || column > 0 && (is_own_name || is_plain(text)) {
                marks.shown.push(place.bytes());
            } else {
                marks.hidden.push((place.bytes(), text.to_owned()));
            }
            start += field.len() + 1;
        }
    }
}
