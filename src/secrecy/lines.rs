//! Marks what may be quoted of a source: by its documents where it is YAML or JSON, and otherwise line by line.

use std::ops::Range;
use std::sync::Arc;

use super::Position::{self, Credential, Map, Path, Proxy, Secret, Section, Text, Unknown};
use super::values::visit;
use crate::source::{Layer, Marks, Source, Tree, read_documents};

/// A larger file is not parsed again for the sake of a quote, so that it is refused quickly. Nothing of it is quoted.
const MAX_MARKED_BYTES: usize = 4 << 20;

pub fn marks(source: &Arc<Source>) -> &Marks {
    source.marks.get_or_init(|| {
        let (mut marks, text) = (Marks::default(), source.text());
        if text.len() > MAX_MARKED_BYTES {
            marks.hidden.push((0..text.len(), String::new()));
        } else if !add_documents(&mut marks, Section, text, 0) {
            add_lines(&mut marks, source);
        }
        marks.shown.sort_by_key(|bytes| bytes.end);
        marks.hidden.sort_by_key(|(bytes, _)| bytes.end);
        marks
    })
}

/// `text` starts at `offset` in its source. Gives whether it is YAML with a mapping or a list in it.
fn add_documents(marks: &mut Marks, position: Position, text: &str, offset: usize) -> bool {
    let mut documents = read_documents(&Source::new("", text), Layer::Cluster).unwrap_or_default();
    if !documents.iter().any(|document: &Tree| document.is_map() || document.is_list()) {
        return false;
    }
    for document in &mut documents {
        visit(position, document, &mut |value, origin, hidden| {
            let Some(bytes) = origin.place.as_ref().map(|place| place.bytes()) else { return };
            match hidden {
                Some(_) if value.contains("apiVersion") && value.contains(".k8s.io/") => {
                    add_embedded(marks, value, text, bytes, offset)
                }
                _ => add_value(marks, value, hidden, &text[bytes.clone()], offset + bytes.start),
            }
        });
    }
    true
}

/// A document that a ConfigMap holds as text.
fn add_embedded(marks: &mut Marks, value: &str, text: &str, bytes: Range<usize>, offset: usize) {
    let start = text[..bytes.start].trim_end_matches(' ').len();
    if text[..start].ends_with('\n') && add_documents(marks, Section, &text[start..bytes.end], offset + start) {
        return;
    }
    let (mut inner, whole) = (Marks::default(), offset + bytes.start..offset + bytes.end);
    add_documents(&mut inner, Section, value, 0);
    let texts = inner.hidden.into_iter().map(|(_, text)| text).chain([String::new()]);
    marks.hidden.extend(texts.map(|text| (whole.clone(), text)));
}

/// `written` is the value as it stands at `start`, with any quotes and escapes.
fn add_value(marks: &mut Marks, value: &str, hidden: Option<Range<usize>>, written: &str, start: usize) {
    marks.shown.push(start..start + written.len());
    if let Some(part) = hidden {
        let within = written.find(value).map_or(0..written.len(), |at| at + part.start..at + part.end);
        marks.hidden.push((start + within.start..start + within.end, value[part].to_owned()));
    }
}

/// An INI inventory, the words of `-e`, or YAML that does not parse.
fn add_lines(marks: &mut Marks, source: &Source) {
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
                marks.shown.push(start..start + heading.len() + 2);
            }
            (None, Some(heading)) if heading.ends_with(":vars") => add_assignment(marks, line, start),
            (None, Some(_)) => {
                for word in words(line) {
                    match &line[word.clone()] {
                        host if word.start == 0 && !host.contains(['=', ';']) => {
                            add_value(marks, host, Text.hidden_in(host), host, start)
                        }
                        assignment => add_assignment(marks, assignment, start + word.start),
                    }
                }
            }
            (None, None) => add_broken_yaml(marks, line, start),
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
fn add_assignment(marks: &mut Marks, text: &str, start: usize) {
    let is_assignment = |(name, value): &(&str, &str)| {
        name.trim().chars().all(is_in_name) && (name.contains('_') || !value.trim_matches('=').is_empty())
    };
    let Some((name, written)) = text.split_once('=').filter(is_assignment) else {
        return marks.hidden.push((start..start + text.len(), text.to_owned()));
    };
    marks.shown.push(start..start + name.len() + 1);
    let (position, written) = (Section.below(name.trim()), written.trim_start());
    let start = start + text.len() - written.len();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    let value = unquoted.unwrap_or(written);
    let may_nest = value.starts_with(['{', '[']) && !matches!(position, Secret | Credential | Unknown);
    if !(may_nest && add_documents(marks, position, value, start + usize::from(unquoted.is_some()))) {
        add_value(marks, value, position.hidden_in(value), written, start);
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
