//! Text that stands inside a file, or was made from it. Its places are those of what the user wrote.

use std::ops::Range;
use std::sync::Arc;

use super::{Place, Source, Tree};

/// Where each stretch of a derived text came from, in order.
#[derive(Default)]
pub(super) struct Stretches(Vec<Stretch>);

struct Stretch {
    start: usize,
    from: Place,
    /// Byte for byte, so that a part of it has a place of its own.
    is_copy: bool,
}

impl Stretches {
    pub fn place(&self, bytes: &Range<usize>) -> Option<Place> {
        let holding = |at: usize| self.0.get(self.0.partition_point(|it| it.start <= at).saturating_sub(1));
        let (first, last) = (holding(bytes.start)?, holding(bytes.end.saturating_sub(1).max(bytes.start))?);
        let start = if first.is_copy { first.offset_of(bytes.start) } else { first.from.bytes().start };
        let end = if !Arc::ptr_eq(first.from.source(), last.from.source()) {
            first.from.bytes().end
        } else if last.is_copy {
            last.offset_of(bytes.end)
        } else {
            last.from.bytes().end
        };
        Some(first.from.source().place(start..end))
    }
}

impl Stretch {
    fn offset_of(&self, at: usize) -> usize {
        (self.from.bytes().start + at.saturating_sub(self.start)).min(self.from.bytes().end)
    }
}

/// Builds a text piece by piece.
#[derive(Default)]
pub struct Derived {
    text: String,
    stretches: Stretches,
}

impl Derived {
    /// Adds a part of another text, which may be derived too.
    pub fn copy(&mut self, source: &Arc<Source>, bytes: Range<usize>) {
        let inner = source.stretches().0.iter().map(|stretch| stretch.start);
        let mut cuts: Vec<usize> = inner.filter(|start| bytes.contains(start)).collect();
        cuts.push(bytes.end);
        let mut start = bytes.start;
        for end in cuts {
            let (text, from) = (&source.text()[start..end], source.place(start..end));
            let is_copy = from.source().text()[from.bytes()] == *text;
            self.add(text, from, is_copy);
            start = end;
        }
    }

    /// Adds text that stands for what is written at a place.
    pub fn put(&mut self, text: &str, from: &Place) {
        self.add(text, from.clone(), false);
    }

    fn add(&mut self, text: &str, from: Place, is_copy: bool) {
        if !text.is_empty() {
            self.stretches.0.push(Stretch { start: self.text.len(), from, is_copy });
            self.text.push_str(text);
        }
    }

    /// `whole` is where a text with nothing in it stands.
    pub fn finish(mut self, whole: &Place) -> Arc<Source> {
        if self.text.is_empty() {
            self.stretches.0.push(Stretch { start: 0, from: whole.clone(), is_copy: false });
        }
        Source::derived(whole.path(), &self.text, self.stretches)
    }
}

impl Source {
    /// The text of a scalar, such as a file inside a file. Each line of a literal block keeps its own place, and any
    /// other text stands where the scalar does.
    pub fn inside(scalar: &Tree) -> Option<Arc<Self>> {
        let (text, whole) = (scalar.text()?, scalar.origin.place.as_ref()?);
        let outer = whole.source();
        let mut derived = Derived::default();
        let mut number = whole.line();
        let last = outer.place(whole.bytes().end..whole.bytes().end).line();
        for line in text.split_inclusive('\n') {
            let words = line.trim_end_matches('\n');
            let ends_so = |number: &usize| outer.text()[outer.line_range(*number)].ends_with(words);
            match (number..=last.min(number + 1)).find(ends_so).filter(|_| !words.is_empty()) {
                Some(found) => {
                    let end = outer.line_range(found).end;
                    derived.add(line, outer.place(end - words.len()..end), true);
                    number = found + 1;
                }
                None => {
                    let own = if number <= last { outer.place(outer.line_range(number)) } else { whole.clone() };
                    derived.put(line, &own);
                    number += 1;
                }
            }
        }
        Some(derived.finish(whole))
    }
}
