//! A unified diff of two files, in bounded space and time, and with secrets masked.

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use crate::source::mask_line;

const CONTEXT: usize = 3;
/// It bounds the time without a clock, so that the same files always give the same plan.
const MAX_COMPARED_LINES: usize = 50_000;
/// A longer line is left out whole, since a part of it may not show that it holds a secret.
const MAX_LINE_BYTES: usize = 1_000;

enum Row<'a> {
    Remark(String),
    /// The sign, a line, and the lines above it in its file.
    Line(char, &'a str, &'a [&'a str]),
}

/// At most `room` lines, and then a remark on the rest.
pub fn between(old: &[u8], new: &[u8], room: usize) -> Vec<String> {
    if room == 0 {
        return vec!["\\ Not shown: the diffs above have taken all the room".to_owned()];
    }
    let (Some(from), Some(to)) = (lines_of(old), lines_of(new)) else {
        return vec![format!("\\ Binary content: {} -> {} bytes", old.len(), new.len())];
    };
    if from.len().max(to.len()) > MAX_COMPARED_LINES {
        return vec![format!("\\ Too long to compare: {} -> {} lines", from.len(), to.len())];
    }
    let hunks = group_diff_ops(capture_diff_slices(Algorithm::Myers, &from, &to), CONTEXT);
    let rows: Vec<Row> = hunks.iter().flat_map(|hunk| rows_of(hunk, &from, &to)).collect();
    let mut lines: Vec<String> = rows.iter().take(room).map(shown).collect();
    if rows.len() > room {
        lines.push(format!("\\ Not shown: {} more lines of this diff", rows.len() - room));
    }
    lines
}

/// Each with its line end. `None` for binary content.
fn lines_of(content: &[u8]) -> Option<Vec<&str>> {
    let text = str::from_utf8(content).ok().filter(|text| !text.contains('\0'))?;
    Some(text.split_inclusive('\n').collect())
}

fn rows_of<'a>(hunk: &[DiffOp], old: &'a [&'a str], new: &'a [&'a str]) -> Vec<Row<'a>> {
    let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { return Vec::new() };
    let span = |start: usize, end: usize| format!("{},{}", start + usize::from(end > start), end.saturating_sub(start));
    let from = span(first.old_range().start, last.old_range().end);
    let to = span(first.new_range().start, last.new_range().end);
    let mut rows = vec![Row::Remark(format!("@@ -{from} +{to} @@"))];
    for op in hunk {
        let (tag, removed, added) = op.as_tag_tuple();
        if tag == DiffTag::Equal {
            rows.extend(added.map(|at| Row::Line(' ', new[at], &new[..at])));
            continue;
        }
        for (sign, lines, range) in [('-', old, removed), ('+', new, added)] {
            for at in range {
                rows.push(Row::Line(sign, lines[at], &lines[..at]));
                if !lines[at].ends_with('\n') {
                    rows.push(Row::Remark("\\ No newline at end of file".to_owned()));
                }
            }
        }
    }
    rows
}

fn shown(row: &Row) -> String {
    match row {
        Row::Remark(text) => text.clone(),
        Row::Line(sign, line, _) if line.len() > MAX_LINE_BYTES => format!("{sign}(a line of {} bytes)", line.len()),
        Row::Line(sign, line, above) if is_value_of_secret(line, above) || is_in_secret_block(line, above) => {
            format!("{sign}{}(secret)", " ".repeat(indent(line)))
        }
        Row::Line(sign, line, _) => format!("{sign}{}", mask_line(line.trim_end_matches('\n'))),
    }
}

/// As `value: …` is, below `- name: API_TOKEN`. A line alone does not show that.
fn is_value_of_secret(line: &str, above: &[&str]) -> bool {
    let name = above.last().and_then(|it| it.trim_start_matches([' ', '-']).strip_prefix("name:"));
    line.trim_start().starts_with("value:") && name.is_some_and(names_secret)
}

/// As each line is that stands further in than `password: |`.
fn is_in_secret_block(line: &str, above: &[&str]) -> bool {
    let mut depth = indent(line);
    for (at, parent) in above.iter().enumerate().rev() {
        if depth == 0 {
            break;
        }
        if indent(parent) >= depth || parent.trim().is_empty() {
            continue;
        }
        depth = indent(parent);
        if let Some((key, value)) = parent.split_once(':')
            && value.trim_start().starts_with(['|', '>'])
            && (names_secret(key) || is_value_of_secret(parent, &above[..at]))
        {
            return true;
        }
    }
    false
}

fn names_secret(name: &str) -> bool {
    let name = name.split('#').next().unwrap_or_default().trim().trim_matches(['"', '\'', '-', ' ']);
    let probe = format!("{name}: x");
    name.len() > MAX_LINE_BYTES || mask_line(&probe) != probe
}

fn indent(line: &str) -> usize {
    line.bytes().take(MAX_LINE_BYTES).take_while(|byte| *byte == b' ').count()
}
