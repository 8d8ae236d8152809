//! Reads YAML as Kubernetes does: with go-yaml v2, and no further than the first document.

use std::ops::Range;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Options, Parser};

use super::go_syntax::{Refusal, Syntax};
use super::go_values::{Go, Surprise};
use super::{Reader, invalid, offset_of};
use crate::source::{InputError, Layer, Origin, Source, Tree};

const BOM: char = '\u{feff}';
/// YAML 1.1 ends a line at each of these too.
const OLD_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
/// Bounds how often the text of one file is parsed anew.
const MAX_RETRIED_BYTES: usize = 4 << 20;

/// What is read of one stretch of text.
pub struct FirstDocument {
    /// A null if the text holds no value.
    pub tree: Tree,
    /// The first line that holds more, and is never read.
    pub unread: Option<Origin>,
    /// The `...`, `---` or directive that ended the document. Without one, its outermost value ended.
    pub marker: Option<Origin>,
    pub surprises: Vec<Surprise>,
}

/// Reads stretches of one file, which share its limits and nothing else.
pub struct GoYaml<'a> {
    reader: Reader<'a, Go>,
    retried_bytes: usize,
}

impl<'a> GoYaml<'a> {
    pub fn new(source: &'a Arc<Source>, layer: Layer) -> Self {
        Self { reader: Reader::new(source, layer, Go::default()), retried_bytes: 0 }
    }

    /// The number of values that were made, in text that was refused too.
    pub fn count(&self) -> usize {
        self.reader.count()
    }

    pub fn read(&mut self, bytes: Range<usize>) -> Result<FirstDocument, InputError> {
        self.first_document(bytes, false)
    }

    /// Without the space at both ends: the first line loses its indentation, and the last its line break.
    pub fn read_trimmed(&mut self, bytes: Range<usize>) -> Result<FirstDocument, InputError> {
        let source = self.reader.source;
        let text = &source.text()[bytes.clone()];
        let skipped = if bytes.start == 0 && source.had_bom() { 0 } else { text.len() - text.trim_start().len() };
        let start = bytes.start + skipped;
        self.first_document(start..start + text[skipped..].trim_end().len(), true)
    }

    fn first_document(&mut self, mut bytes: Range<usize>, is_trimmed: bool) -> Result<FirstDocument, InputError> {
        let (source, layer) = (self.reader.source, self.reader.layer);
        if source.text()[bytes.clone()].starts_with(BOM) && !(bytes.start == 0 && source.had_bom()) {
            bytes.start += BOM.len_utf8();
        }
        let (start, written) = (bytes.start, &source.text()[bytes]);
        let whole = with_plain_breaks(written);
        let end = document_end(&whole).map_err(|(at, message)| source.error(start + at, message))?;
        let mut options = granit_parser::options! { emit_comments: false, emit_anchor_events: true };
        options.block_scalar_eof_without_line_feed = is_trimmed;
        let left_over = self.parse(&whole[..end], start, options)?;

        let rest_of_line = |at: usize| {
            let rest = whole.get(at..).unwrap_or_default();
            let length = rest.split(['\n', '\r']).next().unwrap_or_default().trim_end().len();
            Origin::at(layer, source.place(start + at..start + at + length))
        };
        let mut surprises = std::mem::take(&mut self.reader.dialect.surprises);
        if let Some((at, character)) = hidden_break(written, source.text()) {
            let place = source.place(start + at..start + at + character.len_utf8());
            surprises.push(Surprise::HiddenBreak { character, at: Origin::at(layer, place) });
        }
        Ok(FirstDocument {
            tree: self.reader.documents.pop().unwrap_or_default(),
            unread: left_over.or_else(|| first_value(&whole[end..]).map(|at| end + at)).map(rest_of_line),
            marker: (left_over.is_none() && end < whole.len()).then(|| rest_of_line(end)),
            surprises,
        })
    }

    /// Leaves the document with the reader, and says where text follows its outermost value.
    fn parse(&mut self, text: &str, start: usize, options: Options) -> Result<Option<usize>, InputError> {
        let source = self.reader.source;
        let refuse = |(at, message): Refusal| source.error(start + at, message);
        let mut syntax = Syntax::new(text);
        let respelt = self.respelt(text, &options);
        self.reader.anchors.clear();
        for event in Parser::new_from_str_with_options(&respelt, options) {
            let is_complete = !self.reader.documents.is_empty();
            let (event, span) = match event {
                Ok(parsed) => parsed,
                Err(error) if is_complete && matches!(error.kind(), ErrorKind::ExpectedDocumentStart) => {
                    return Ok(Some(offset_of(&error)));
                }
                Err(error) if matches!(error.kind(), ErrorKind::UnknownAnchor) => {
                    return Err(refuse((offset_of(&error), "this alias has no anchor above it in its own document")));
                }
                Err(error) => return Err(invalid(source, start + offset_of(&error), &error)),
            };
            let bytes = span.byte_range().unwrap_or_default();
            if is_complete && matches!(event, Event::DocumentStart { .. }) {
                return Ok(Some(bytes.start));
            }
            syntax.take(&event, bytes.clone()).map_err(refuse)?;
            self.reader.take(event, start + bytes.start..start + bytes.end)?;
        }
        syntax.finish().map_err(refuse)?;
        Ok(None)
    }

    /// Blanks out what only go-yaml allows: a comment right after a quote or a bracket, and a tab inside brackets.
    fn respelt(&mut self, text: &str, options: &Options) -> String {
        let mut text = text.to_owned();
        while text.contains(['#', '\t']) && self.retried_bytes + text.len() <= MAX_RETRIED_BYTES {
            self.retried_bytes += text.len();
            let Some(bytes) = only_for_go(&text, options.clone()) else { break };
            text.replace_range(bytes.clone(), &" ".repeat(bytes.len()));
        }
        text
    }
}

/// The bytes at which the parser first stops, if go-yaml would pass over them.
fn only_for_go(text: &str, options: Options) -> Option<Range<usize>> {
    let error = Parser::new_from_str_with_options(text, options).find_map(Result::err)?;
    let at = offset_of(&error);
    let (before, rest) = text.split_at_checked(at)?;
    match error.kind() {
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => {
            Some(at..at + rest.find(['\n', '\r']).unwrap_or(rest.len()))
        }
        ErrorKind::TabInBlockIndentation => {
            let above = before.trim_end_matches([' ', '\t']);
            let is_in_brackets = above.trim_end().ends_with(['[', '{', ',']) || rest.starts_with([']', '}']);
            (is_in_brackets && before[above.len()..].contains('\t')).then_some(above.len()..at)
        }
        _ => None,
    }
}

/// Every byte keeps its offset.
fn with_plain_breaks(text: &str) -> String {
    text.replace('\u{85}', " \n").replace(['\u{2028}', '\u{2029}'], "  \n")
}

/// The first line break that has text after it on what looks like the same line.
fn hidden_break(text: &str, file: &str) -> Option<(usize, char)> {
    let mut breaks = text.char_indices().filter(|&(at, character)| {
        (character == '\r' || OLD_BREAKS.contains(&character))
            && text[at + character.len_utf8()..]
                .trim_start_matches([' ', '\t'])
                .starts_with(|it: char| !it.is_whitespace())
    });
    let first = breaks.next()?;
    // In a file with no line feed, carriage returns are what an editor goes by too.
    if first.1 == '\r' && !file.contains('\n') { breaks.find(|(_, character)| *character != '\r') } else { Some(first) }
}

/// Each line with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.split_inclusive(['\n', '\r']).map(move |line| {
        end += line.len();
        (end - line.len(), line)
    })
}

fn is_blank(line: &str) -> bool {
    line.trim_start_matches([' ', '\t']).chars().next().is_none_or(|first| matches!(first, '#' | '\n' | '\r'))
}

/// What follows a `---` or `...` on its line.
fn after_marker(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("---").or_else(|| line.strip_prefix("..."))?;
    (rest.is_empty() || rest.starts_with([' ', '\t', '\n', '\r'])).then_some(rest)
}

fn is_directive(line: &str) -> bool {
    line.starts_with("%YAML ") || line.starts_with("%TAG ")
}

/// Where the line starts that ends the first document.
fn document_end(text: &str) -> Result<usize, Refusal> {
    let (mut has_begun, mut directive) = (false, None);
    for (at, line) in lines(text).filter(|(_, line)| !is_blank(line)) {
        if line.starts_with(BOM) {
            return Err((at, "kubeadm takes the invisible byte-order mark that starts this line for text; remove it"));
        }
        if has_begun && (is_directive(line) || after_marker(line).is_some()) {
            return Ok(at);
        }
        if line.starts_with("...") && after_marker(line).is_some() {
            return Err((at, "kubeadm refuses a `...` that ends no document; remove it"));
        }
        if is_directive(line) {
            directive = directive.or(Some(at));
        } else {
            has_begun = true;
        }
    }
    match directive {
        Some(at) if !has_begun => {
            Err((at, "kubeadm cuts a directive off from the `---` below it, and then refuses it; remove this line"))
        }
        _ => Ok(text.len()),
    }
}

/// Where the first line starts that holds more than markers and comments.
fn first_value(text: &str) -> Option<usize> {
    let holds_value = |line: &str| !is_directive(line) && !is_blank(after_marker(line).unwrap_or(line));
    lines(text).find(|(_, line)| holds_value(line)).map(|(at, _)| at)
}
