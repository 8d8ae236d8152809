//! Text in which each stretch knows where it came from.

use std::ops::Range;
use std::rc::Rc;

use super::{Data, Trace, Val};
use crate::source::unknown;

#[derive(Clone, Debug, Default)]
pub struct Text {
    string: String,
    /// In order. Each runs to the start of the next.
    spans: Vec<Span>,
}

#[derive(Clone, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub trace: Trace,
    /// Text of the template itself, as opposed to a variable's value.
    pub fixed: bool,
    /// Why it cannot be known whether this stretch is written at all.
    pub doubt: Option<Rc<str>>,
}

impl From<&str> for Text {
    fn from(string: &str) -> Self {
        Self { string: string.to_owned(), spans: Vec::new() }
    }
}

impl Text {
    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The spans that these bytes lie in.
    pub fn spans_over(&self, bytes: Range<usize>) -> &[Span] {
        let first = self.spans.partition_point(|span| span.start <= bytes.start).saturating_sub(1);
        let end = self.spans.partition_point(|span| span.start < bytes.end.max(bytes.start + 1));
        &self.spans[first..end.max(first)]
    }

    pub fn push(&mut self, string: &str, trace: &Trace) {
        self.push_span(string, Span { trace: trace.clone(), ..Span::default() });
    }

    pub fn push_span(&mut self, string: &str, span: Span) {
        if !string.is_empty() {
            self.spans.push(Span { start: self.string.len(), ..span });
            self.string.push_str(string);
        }
    }

    /// Appends Python's `str` of a value.
    pub fn push_value(&mut self, value: &Val) {
        match &value.data {
            Data::Text(text) => text.pieces().for_each(|(string, span)| {
                self.push_span(string, Span { trace: span.trace.or_else(|| value.trace.clone()), ..span });
            }),
            Data::Unknown { reason, .. } => self.push(&unknown::mark(reason), &value.trace),
            _ => self.push_repr(value),
        }
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&str, Span)> {
        let bare = self.spans.is_empty().then(|| (self.as_str(), Span::default()));
        let ends = self.spans.iter().skip(1).map(|span| span.start).chain([self.string.len()]);
        let pieces = self.spans.iter().zip(ends).map(|(span, end)| (&self.string[span.start..end], span.clone()));
        bare.into_iter().chain(pieces)
    }

    /// Jinja's `indent`: every line but the empty ones, and the first only if asked.
    pub fn indented(&self, width: usize, first: bool) -> Self {
        let mut indented = Self::default();
        for (string, span) in self.pieces() {
            for line in string.split_inclusive('\n') {
                let starts_line =
                    (first && indented.string.is_empty()) || (indented.string.ends_with('\n') && line != "\n");
                indented.push_span(&format!("{}{line}", " ".repeat(if starts_line { width } else { 0 })), span.clone());
            }
        }
        indented
    }

    /// Marks everything from this byte on as perhaps not written.
    pub fn doubt_from(&mut self, start: usize, reason: &Rc<str>) {
        for span in self.spans.iter_mut().rev().take_while(|span| span.start >= start) {
            span.doubt.get_or_insert_with(|| reason.clone());
        }
    }

    /// Whether the last line holds only indentation so far.
    pub fn is_at_line_start(&self) -> bool {
        self.string.rsplit('\n').next().is_some_and(|line| line.trim().is_empty())
    }
}
