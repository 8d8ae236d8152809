//! Marks what may be quoted of a source: by its documents where it is YAML or JSON, and otherwise line by line.

use std::ops::Range;
use std::sync::Arc;

use super::Position::{self, Credential, Map, Path, Proxy, Secret, Section, Text, Unknown};
use super::documents::{Marker, add_value};
use super::rows;
use crate::source::{Derived, Marks, Source};

/// A larger file is not parsed again for the sake of a quote, so that it is refused quickly. Nothing of it is quoted.
const MAX_MARKED_BYTES: usize = 4 << 20;

/// Only these are taken for templates. In an inventory, the braces are part of the values.
const TEMPLATE_SIGNS: [&str; 3] = ["k8s.io/", "#cloud-config", "write_files"];
const ABAC_GROUP: &str = "abac.authorization.kubernetes.io";

pub fn marks(source: &Arc<Source>) -> &Marks {
    source.marks.get_or_init(|| {
        let (mut marker, text) = (Marker::default(), source.text());
        let may_be_template = TEMPLATE_SIGNS.iter().any(|sign| text.contains(sign));
        if text.len() > MAX_MARKED_BYTES {
            marker.marks.hidden.push((0..text.len(), String::new()));
        } else if source.path() != "-e" && rows::is_table(source) {
            rows::add_rows(&mut marker.marks, source);
        } else if !(marker.add_documents(Section, source) || may_be_template && marker.add_template(source)) {
            add_lines(&mut marker, source);
        }
        in_order(marker.marks)
    })
}

/// Stretches that overlap become one, so that they are in order by their starts and by their ends alike.
fn in_order(Marks { mut shown, mut hidden }: Marks) -> Marks {
    shown.sort_by_key(|bytes| bytes.start);
    shown.dedup_by(|later, first| {
        let overlaps = later.start < first.end;
        if overlaps {
            first.end = first.end.max(later.end);
        }
        overlaps
    });
    hidden.sort_by(|one, other| (one.0.start, one.0.end, &one.1).cmp(&(other.0.start, other.0.end, &other.1)));
    hidden.dedup();
    let mut first = 0;
    while first < hidden.len() {
        let (mut whole, mut after) = (hidden[first].0.clone(), first + 1);
        while let Some((next, _)) = hidden.get(after).filter(|(next, _)| next.start < whole.end) {
            whole.end = whole.end.max(next.end);
            after += 1;
        }
        hidden[first..after].iter_mut().for_each(|(bytes, _)| *bytes = whole.clone());
        first = after;
    }
    Marks { shown, hidden }
}

/// Gives whether these bytes are YAML with a mapping or a list in it.
fn add_part(marker: &mut Marker, position: Position, source: &Arc<Source>, bytes: Range<usize>) -> bool {
    let mut part = Derived::default();
    part.copy(source, bytes.clone());
    marker.add_documents(position, &part.finish(&source.place(bytes)))
}

/// An INI inventory, the words of `-e`, ABAC's policies, or YAML that does not parse.
fn add_lines(marker: &mut Marker, source: &Arc<Source>) {
    let mut section = (source.path() == "-e").then_some("");
    for number in 1..=source.line_count() {
        let bytes = source.line_range(number);
        let whole = &source.text()[bytes.clone()];
        let line = whole.trim();
        let start = bytes.end - whole.trim_start().len();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match (if start == bytes.start { heading(line) } else { None }, section) {
            (Some(heading), _) => {
                section = Some(heading);
                marker.marks.shown.push(start..start + heading.len() + 2);
            }
            (None, Some(heading)) if heading.ends_with(":vars") => add_assignment(marker, source, line, start),
            (None, Some(_)) => {
                for word in words(line) {
                    match &line[word.clone()] {
                        host if word.start == 0 && !host.contains(['=', ';']) => {
                            add_value(&mut marker.marks, host, Text.hidden_in(host), host, start)
                        }
                        assignment => add_assignment(marker, source, assignment, start + word.start),
                    }
                }
            }
            (None, None) => {
                let is_policy = line.starts_with('{') && line.contains(ABAC_GROUP);
                if !(is_policy && add_part(marker, Section, source, start..start + line.len())) {
                    add_broken_yaml(&mut marker.marks, line, start);
                }
            }
        }
    }
}

fn heading(line: &str) -> Option<&str> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let is_alone = rest.trim().is_empty() || rest.trim().starts_with('#');
    (is_alone && inside.chars().all(|c| is_in_name(c) || ": ".contains(c))).then_some(inside)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

/// Splits as a shell does, and leaves the quotes in. A comment is left out.
fn words(line: &str) -> Vec<Range<usize>> {
    let (mut words, mut start, mut quote, mut is_escaped) = (Vec::new(), 0, None, false);
    for (at, c) in line.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' | '\'' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            '#' if quote.is_none() && at == start => return words,
            _ if quote.is_none() && c.is_whitespace() => {
                words.extend((start < at).then_some(start..at));
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    words.extend((start < line.len()).then_some(start..line.len()));
    words
}

/// `name=value`. Anything else is hidden whole.
fn add_assignment(marker: &mut Marker, source: &Arc<Source>, text: &str, start: usize) {
    let is_assignment = |(name, value): &(&str, &str)| {
        name.trim().chars().all(is_in_name) && (name.contains('_') || !value.trim_matches('=').is_empty())
    };
    let Some((name, written)) = text.split_once('=').filter(is_assignment) else {
        return marker.marks.hidden.push((start..start + text.len(), text.to_owned()));
    };
    marker.marks.shown.push(start..start + name.len() + 1);
    let (position, written) = (Section.below(name.trim()), written.trim_start());
    let start = start + text.len() - written.len();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    let value = unquoted.unwrap_or(written);
    let may_nest = value.starts_with(['{', '[']) && !matches!(position, Secret | Credential | Unknown);
    let inside = start + usize::from(unquoted.is_some());
    if !(may_nest && add_part(marker, position, source, inside..inside + value.len())) {
        add_value(&mut marker.marks, value, position.hidden_in(value), written, start);
    }
}

/// Nothing is known of the keys above the line, so only its own first key can vouch for its value.
fn add_broken_yaml(marks: &mut Marks, line: &str, start: usize) {
    let opening = |text: &str| text.len() - text.trim_start_matches([' ', '\t', '-', '[', '{', '"', '\'']).len();
    let key = &line[opening(line)..];
    let key = &key[..key.find(|c| !is_in_name(c)).unwrap_or(key.len())];
    let after_key = line[opening(line) + key.len()..].trim_start_matches(['"', '\'']);
    let (position, value) = match after_key.strip_prefix(':') {
        Some(value) if value.is_empty() || value.starts_with(char::is_whitespace) => (Section.below(key), value),
        _ => (Unknown, line),
    };
    let value = value[opening(value)..].trim_start();
    let is_single = !value.contains(['{', '#']) && !value.contains(": ");
    let position = match position {
        Text | Map | Path | Proxy if is_single => position,
        Secret | Credential => Secret,
        _ => Unknown,
    };
    let value_start = start + line.len() - value.len();
    marks.shown.push(start..value_start);
    add_value(marks, value, position.hidden_in(value), value, value_start);
}
