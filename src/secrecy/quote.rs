//! A line of an input as it may be shown, and a message that does not give away what the line hides.

use std::ops::Range;

use super::lines::marks;
use super::plain::is_plain;
use super::{MASK, vocabulary};
use crate::source::{Marks, Place};

/// A longer line, such as all of a JSON file, is pointed at but not quoted.
const MAX_QUOTED_BYTES: usize = 2_000;

pub struct Quote {
    pub line: String,
    /// The bytes of `line` that the place covers.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Shown,
    Hidden,
    Between,
}

/// The line of a place, without its comment. `None` if nothing of it can be shown.
pub fn quote(place: &Place) -> Option<Quote> {
    let bytes = place.source().line_range(place.line());
    if bytes.len() > MAX_QUOTED_BYTES || place.source().is_secret() {
        return None;
    }
    let text = &place.source().text()[bytes.clone()];
    let marked = mark(text, &bytes, marks(place.source()));
    let (mut line, mut span) = (String::new(), 0..0);
    for (at, c) in text[..marked.len()].char_indices() {
        match marked[at] {
            Mark::Hidden if at > 0 && marked[at - 1] == Mark::Hidden => {}
            Mark::Hidden => line.push_str(MASK),
            Mark::Shown | Mark::Between => line.push(c),
        }
        let is_before = |end: usize| bytes.start + at < end;
        span.start = if is_before(place.bytes().start) { line.len() } else { span.start };
        span.end = if is_before(place.bytes().end) { line.len() } else { span.end };
    }
    line.truncate(line.trim_end().len());
    let span = span.start.min(line.len())..span.end.min(line.len());
    (!["", MASK].contains(&line.trim())).then_some(Quote { line, span })
}

/// One mark for each byte of the line up to its comment.
fn mark(text: &str, bytes: &Range<usize>, marks: &Marks) -> Vec<Mark> {
    let mut marked = vec![Mark::Between; text.len()];
    let shown = overlapping(&marks.shown, |it| it, bytes).map(|part| (part, Mark::Shown));
    let hidden = overlapping(&marks.hidden, |it| &it.0, bytes).map(|(part, _)| (part, Mark::Hidden));
    for (part, mark) in shown.chain(hidden) {
        marked[part.start.max(bytes.start) - bytes.start..part.end.min(bytes.end) - bytes.start].fill(mark);
    }
    let comment = text.match_indices('#').map(|(at, _)| at).find(|at| marked[*at] == Mark::Between);
    marked.truncate(comment.unwrap_or(text.len()));
    // Between the values stand anchors, aliases and tags. A password that starts with `&` or `!` is read as one.
    let has_secret = marked.contains(&Mark::Hidden) || crate::source::mask_line(text) != text;
    let mut start = 0;
    for word in text[..marked.len()].split_inclusive(|c: char| c.is_whitespace() || "[]{},:".contains(c)) {
        let name = word.trim_end_matches(|c: char| c.is_whitespace() || "[]{},:".contains(c));
        let is_syntax = !name.contains(char::is_alphanumeric)
            || ["null", "%YAML"].contains(&name)
            || is_plain(name)
            || name.starts_with(['*', '&', '!']) && !has_secret;
        if !is_syntax {
            let between = marked[start..start + name.len()].iter_mut().filter(|mark| **mark == Mark::Between);
            between.for_each(|mark| *mark = Mark::Hidden);
        }
        start += word.len();
    }
    marked
}

fn overlapping<'a, T>(all: &'a [T], of: fn(&T) -> &Range<usize>, bytes: &Range<usize>) -> impl Iterator<Item = &'a T> {
    let (first, end) = (all.partition_point(|it| of(it).end <= bytes.start), bytes.end);
    all[first..].iter().take_while(move |it| of(it).start < end)
}

/// Takes out of a message whatever is hidden at or near the place that it is about.
pub fn hide_in_message(message: &mut String, place: &Place) {
    let (source, at) = (place.source(), place.bytes().start);
    let near = at.saturating_sub(MAX_QUOTED_BYTES)..at + MAX_QUOTED_BYTES;
    // The `value` of a pair stands on the line after its `name`.
    let own = source.line_range(place.line()).start..source.line_range(place.line() + 1).end;
    for (bytes, hidden) in overlapping(&marks(source).hidden, |it| &it.0, &near) {
        let is_own = bytes.start < own.end && own.start < bytes.end;
        let is_word = hidden.chars().all(|c| c.is_ascii_lowercase());
        let escaped = serde_json::Value::from(hidden.as_str()).to_string();
        if is_own || !is_word {
            for text in [hidden.trim(), &escaped[1..escaped.len() - 1]] {
                replace(message, text, is_word || text.len() < 4);
            }
        }
        // A list is reported by its items, and a URL by its parts.
        let is_telling = |piece: &&str| piece.len() > 2 && !is_plain(piece) && vocabulary::setting(piece).is_none();
        let pieces = hidden.split(|c: char| c.is_whitespace() || ",;:=@/\"'\\[]{}".contains(c));
        if is_own {
            for piece in pieces.filter(is_telling) {
                if !(message.contains(&format!("`{piece}`")) && is_only_referred_to(piece, hidden)) {
                    replace(message, piece, true);
                }
            }
        }
    }
}

/// Whether a word stands in a value only as a variable's name in a template. Such a name is no secret.
fn is_only_referred_to(word: &str, value: &str) -> bool {
    let is_between = |at: usize, open: &str, close: &str| {
        let Some((before, code)) = value[..at].rsplit_once(open) else { return false };
        // A password may hold braces by chance, and what follows a quote may be a literal.
        let is_meant = before.is_empty() || code.starts_with(' ');
        is_meant && !code.contains(['}', '"', '\'']) && value[at..].contains(close)
    };
    let is_name = !word.starts_with(char::is_numeric) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name && value.match_indices(word).all(|(at, _)| is_between(at, "{{", "}}") || is_between(at, "{%", "%}"))
}

/// Only where it stands as a whole word. A value stands in quotes, unlike the message's own words.
fn replace(message: &mut String, text: &str, only_in_quotes: bool) {
    let is_in_word = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let is_due = |at: &usize| {
        let (before, after) = (&message[..*at], &message[at + text.len()..]);
        let is_quoted = ['`', '"'].iter().any(|quote| before.matches(*quote).count() % 2 == 1);
        let is_escape = ["\\n", "\\r", "\\t"].iter().any(|escape| before.ends_with(escape));
        (is_escape || !before.ends_with(is_in_word)) && !after.starts_with(is_in_word) && (is_quoted || !only_in_quotes)
    };
    if text.contains(|c: char| !c.is_whitespace() && c != '*') {
        let found: Vec<usize> = message.match_indices(text).map(|(at, _)| at).filter(is_due).collect();
        found.into_iter().rev().for_each(|at| message.replace_range(at..at + text.len(), MASK));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    fn last_line(text: &str) -> String {
        let place = Source::new("input", text).place(text.len()..text.len());
        quote(&place).map(|quote| quote.line).unwrap_or_default()
    }

    #[test]
    fn a_line_shows_its_keys_and_the_values_that_are_known_to_be_harmless() {
        for (text, shown) in [
            ("ssh: {user: me, password: a b, c}", "ssh: {user: me, password: ***, ***}"),
            ("name: 'prod' # the password is a", "name: 'prod'"),
            ("extraEnvs:\n- value: \"a\\nb\"\n  name: X", "  name: X"),
            ("extraEnvs:\n- name: X\n  value: \"a\\nb\"", "  value: ***"),
            ("extraArgs:\n- name: log-dir\n  value: logs", "  value: logs"),
            ("extraArgs:\n- nmae: log-dir\n  value: logs", "  value: ***"),
            ("a: &a {v: 1}\nflags: {<<: *a}", "flags: {<<: *a}"),
            ("password: &hunter", "password: ***"),
            (
                "[all]\nw1 max_pod=77 ansible_password=x,y rest ip=10.0.0.1",
                "w1 max_pod=77 ansible_password=*** *** ip=10.0.0.1",
            ),
            ("[all:vars]\nlogin = a b=c", "login = ***"),
            ("certSANs: [api.example.com", "certSANs: [api.example.com"),
            ("a: [\nlogin: \"a b", "login: \"***"),
            ("a: [\nMIIEvQIBADANBg==", ""),
        ] {
            assert_eq!(last_line(text), shown);
        }
    }
}
