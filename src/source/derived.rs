//! Text that stands inside a file, or was made from it. Its places are those of what the user wrote.

use std::ops::Range;
use std::sync::Arc;

use super::{Place, Source};

/// Where each stretch of a derived text came from, in order.
#[derive(Default)]
pub(super) struct Stretches(Vec<Stretch>);

struct Stretch {
    start: usize,
    /// Never a derived text itself.
    file: Arc<Source>,
    from: Range<usize>,
    /// Byte for byte, so that a part of it has a place of its own.
    is_copy: bool,
}

impl Stretches {
    /// The file and the bytes in it that these bytes came from. `None` if the text is not derived.
    pub fn written(&self, bytes: &Range<usize>) -> Option<(&Arc<Source>, Range<usize>)> {
        let holding = |at: usize| self.0.get(self.index_after(at).saturating_sub(1));
        let (first, last) = (holding(bytes.start)?, holding(bytes.end.saturating_sub(1).max(bytes.start))?);
        let start = if first.is_copy { first.offset_of(bytes.start) } else { first.from.start };
        let end = if !Arc::ptr_eq(&first.file, &last.file) {
            first.from.end
        } else if last.is_copy {
            last.offset_of(bytes.end)
        } else {
            last.from.end
        };
        Some((&first.file, start..end.max(start)))
    }

    fn index_after(&self, at: usize) -> usize {
        self.0.partition_point(|stretch| stretch.start <= at)
    }
}

impl Stretch {
    fn offset_of(&self, at: usize) -> usize {
        (self.from.start + at.saturating_sub(self.start)).min(self.from.end)
    }
}

/// Builds a text piece by piece.
#[derive(Default)]
pub struct Derived {
    text: String,
    stretches: Stretches,
}

impl Derived {
    /// What has been added so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds a part of another text, which may be derived too.
    pub fn copy(&mut self, source: &Arc<Source>, bytes: Range<usize>) {
        let inner = source.stretches();
        let cuts = inner.0[inner.index_after(bytes.start)..].iter().map(|stretch| stretch.start);
        let mut start = bytes.start;
        for end in cuts.take_while(|cut| *cut < bytes.end).chain([bytes.end]) {
            let (text, from) = (&source.text()[start..end], source.place(start..end));
            self.add(text, &from, from.written() == text);
            start = end;
        }
    }

    /// Adds text that stands for what is written at a place.
    pub fn put(&mut self, text: &str, from: &Place) {
        self.add(text, from, false);
    }

    fn add(&mut self, text: &str, place: &Place, is_copy: bool) {
        if text.is_empty() {
            return;
        }
        let (file, from) = (place.source(), place.bytes());
        match self.stretches.0.last_mut() {
            Some(last) if is_copy && last.is_copy && last.from.end == from.start && Arc::ptr_eq(&last.file, file) => {
                last.from.end = from.end;
            }
            _ => self.stretches.0.push(Stretch { start: self.text.len(), file: Arc::clone(file), from, is_copy }),
        }
        self.text.push_str(text);
    }

    /// `whole` is where a text with nothing in it stands.
    pub fn finish(mut self, whole: &Place) -> Arc<Source> {
        if self.text.is_empty() {
            let file = Arc::clone(whole.source());
            self.stretches.0.push(Stretch { start: 0, file, from: whole.bytes(), is_copy: false });
        }
        Source::derived(whole.path(), &self.text, self.stretches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_made_from_a_derived_one_still_points_into_the_file() {
        let file = Source::new("f", "one\ntwo é\nthree\n");
        let mut first = Derived::default();
        first.put("A LONG STAND-IN ", &file.place(0..3));
        first.copy(&file, 4..17);
        let first = first.finish(&file.place(0..0));
        let mut second = Derived::default();
        second.copy(&first, 2..first.text().len());
        let second = second.finish(&file.place(0..0));
        let found = |word: &str| {
            let at = second.text().find(word).unwrap();
            let place = second.place(at..at + word.len());
            (place.line(), place.column(), place.written().to_owned())
        };
        assert_eq!(found("STAND"), (1, 1, "one".to_owned()));
        assert_eq!(found("é"), (2, 5, "é".to_owned()));
        assert_eq!(found("ree"), (3, 3, "ree".to_owned()));
    }

    #[test]
    fn an_empty_text_has_a_place() {
        let file = Source::new("f", "a\nb\n");
        assert_eq!(Derived::default().finish(&file.place(2..3)).place(0..0).line(), 2);
    }
}
