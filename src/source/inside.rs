//! A scalar's text as a source of its own, such as a file inside a file.

use std::sync::Arc;

use super::{Derived, Source, Tree};

/// What stands for white space between double quotes. The last two only join lines.
const ESCAPED_SPACES: [&str; 6] = ["\\n", "\\r", "\\t", "\\ ", "\\\n", "\\\r"];

impl Source {
    /// Each word keeps the place at which it is written, in a scalar of any style.
    pub fn inside(scalar: &Tree) -> Option<Arc<Self>> {
        let (mut rest, whole) = (scalar.text()?, scalar.origin.place.as_ref()?);
        let (outer, span) = whole.parsed();
        let mut derived = Derived::default();
        let mut at = span.start;
        while !rest.is_empty() {
            let (space, after) = rest.split_at(space_length(rest));
            let word = after.split(is_space).next().unwrap_or_default();
            rest = &after[word.len()..];

            let written = &outer.text()[at..span.end];
            let (skipped, length) = find_word(written, word, at == span.start);
            let start = at + skipped;
            if written[..skipped] == *space {
                derived.copy(outer, at..start);
            } else {
                // A line break belongs to the line that it ends, and indentation to the next.
                let (breaks, indentation) = space.split_at(space.rfind('\n').map_or(0, |last| last + 1));
                derived.put(breaks, &outer.place(at..at));
                derived.put(indentation, &outer.place(start..start));
            }
            at = start + length;
            if outer.text()[start..at] == *word {
                derived.copy(outer, start..at);
            } else {
                derived.put(word, &if length == 0 { whole.clone() } else { outer.place(start..at) });
            }
        }
        Some(derived.finish(whole))
    }
}

fn is_space(character: char) -> bool {
    character.is_ascii_whitespace()
}

fn space_length(text: &str) -> usize {
    text.len() - text.trim_start_matches(is_space).len()
}

/// Where the next word starts in the written text, and how long it is there.
fn find_word(written: &str, word: &str, is_first: bool) -> (usize, usize) {
    let mut start = space_length(written);
    if written[start..].starts_with(word) {
        return (start, word.len());
    }
    if is_first && written.starts_with(['"', '\'']) {
        start = 1;
    }
    let is_escaped_space = |text: &str| ESCAPED_SPACES.iter().any(|escape| text.starts_with(escape));
    start += space_length(&written[start..]);
    while is_escaped_space(&written[start..]) {
        start += 2 + space_length(&written[start + 2..]);
    }
    let rest = &written[start..];
    if rest.starts_with(word) {
        return (start, word.len());
    }
    let end = rest.char_indices().find(|&(at, character)| is_space(character) || is_escaped_space(&rest[at..]));
    (start, end.map_or(rest.len(), |(at, _)| at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Layer, read_documents};

    fn content_of(source: &Arc<Source>) -> Arc<Source> {
        let document = read_documents(source, Layer::Cluster).unwrap().remove(0);
        let content = document.get("content").unwrap();
        let inside = Source::inside(content).unwrap();
        assert_eq!(Some(inside.text()), content.text());
        inside
    }

    /// The line and the column of `slip`.
    fn slip_in(source: &Arc<Source>) -> (usize, usize) {
        let at = source.text().find("slip").unwrap();
        let place = source.place(at..at + 4);
        assert_eq!(place.written(), "slip");
        (place.line(), place.column())
    }

    #[test]
    fn a_word_keeps_its_place_in_every_style() {
        for (text, expected) in [
            ("content: |\n  a: 1\n  slip: 2\nnext: 3\n", (3, 3)),
            ("content: |\r\n  a: 1\r\n\r\n  b:\r\n    slip: 2\r\n", (5, 5)),
            ("content: |-\n\n\n  a: é\n   \n\n  a: slip", (7, 6)),
            ("content: |2+ # kept\n    a\n  slip\n\n\n", (3, 3)),
            ("content: >\n  one\n  two\n\n  a slip\n", (5, 5)),
            ("content: one\n  slip\n", (2, 3)),
            ("content: \"a: \\\"b\\\"\\n  slip: 2\\n\"\n", (1, 23)),
            ("content: \"a:\\n\\\n  \\ slip\"\n", (2, 5)),
            ("content: 'it''s\n\n  slip'\n", (3, 3)),
        ] {
            assert_eq!(slip_in(&content_of(&Source::new("f", text))), expected, "{text}");
        }
    }

    #[test]
    fn a_block_may_hold_another() {
        let outer = Source::new("f", "content: |\n  a: 1\n  content: |\n    b: 2\n\n    slip: 3\n");
        assert_eq!(slip_in(&content_of(&content_of(&outer))), (6, 5));
    }

    #[test]
    fn a_fault_is_reported_at_its_line_in_the_file() {
        for (inner, line) in [("  a: 1\n  <<: 2\n", 4), ("  a: 1\n  b:\u{a0}2\n  c: 3\n", 4)] {
            let inside = content_of(&Source::new("f", &format!("first: 1\ncontent: |\n{inner}")));
            let error = read_documents(&inside, Layer::Cluster).unwrap_err();
            assert!(error.place.line() == line || error.message.contains(&format!("line {line} ")), "{error}");
        }
    }
}
