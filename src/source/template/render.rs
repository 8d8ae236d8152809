//! Writes the YAML that a template's author has in mind, whatever its engine does about white space.

use std::ops::Range;
use std::sync::Arc;

use super::{Choice, Output, Template};
use crate::source::{Derived, Source};

const BLOCK_HEADERS: [&str; 6] = [" |", " |-", " |+", " >", " >-", " >+"];

impl Template {
    /// A line with nothing but statements is left out. One with nothing but placeholders may give any number of
    /// lines, and becomes a comment that holds a mark.
    pub fn render(&self, choice: &Choice) -> Arc<Source> {
        let is_taken: Vec<bool> = (0..self.branches.len()).map(|branch| self.takes(choice, branch)).collect();
        let mut writer = Writer { source: &self.source, derived: Derived::default(), line: Vec::new(), has_tag: false };
        for piece in &self.pieces {
            let bytes = piece.bytes.clone();
            match &piece.output {
                Output::Nothing => writer.has_tag = true,
                _ if piece.branch.is_some_and(|branch| !is_taken[branch]) => {}
                Output::Text => writer.add_text(bytes),
                Output::Undecided(_, condition) if choice.holds[*condition] => {}
                Output::Unknown(mark) | Output::Undecided(mark, _) => writer.line.push((bytes, Some(mark.as_str()))),
            }
        }
        writer.end_line();
        writer.derived.finish(&self.source.place(0..0))
    }
}

struct Writer<'a> {
    source: &'a Arc<Source>,
    derived: Derived,
    /// The parts of the line that is being read, each with its mark if it is a placeholder.
    line: Vec<(Range<usize>, Option<&'a str>)>,
    has_tag: bool,
}

impl Writer<'_> {
    fn add_text(&mut self, bytes: Range<usize>) {
        let (source, mut start) = (self.source, bytes.start);
        for part in source.text()[bytes].split_inclusive('\n') {
            self.line.push((start..start + part.len(), None));
            start += part.len();
            if part.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let (source, line) = (self.source, std::mem::take(&mut self.line));
        let has_tag = std::mem::take(&mut self.has_tag);
        let is_blank =
            line.iter().all(|(bytes, mark)| mark.is_some() || source.text()[bytes.clone()].trim().is_empty());
        match line.iter().find_map(|(bytes, mark)| Some((bytes.clone(), (*mark)?))) {
            Some((bytes, mark)) if is_blank => {
                let written = line.iter().take_while(|(_, mark)| mark.is_none()).map(|(bytes, _)| bytes.len()).sum();
                let comment = format!("{}# {mark}\n", " ".repeat(self.indentation(written)));
                self.derived.put(&comment, &source.place(bytes));
            }
            None if is_blank && has_tag => {}
            _ => line.into_iter().for_each(|(bytes, mark)| self.write(bytes, mark)),
        }
    }

    fn write(&mut self, bytes: Range<usize>, mark: Option<&str>) {
        let Some(mark) = mark else { return self.derived.copy(self.source, bytes) };
        let (place, before) = (self.source.place(bytes), self.derived.text().trim_end_matches(' '));
        // As in Helm's `content: | {{- .text | nindent 4 }}`.
        let follows_header = |header: &&str| before.strip_suffix(*header).is_some_and(|key| key.ends_with(':'));
        if BLOCK_HEADERS.iter().any(follows_header) {
            let comment = format!("\n{}# {mark}", " ".repeat(self.indentation(0)));
            self.derived.put(&comment, &place);
        } else {
            self.derived.put(mark, &place);
        }
    }

    /// For a comment that must not end a literal block. A filter may indent a placeholder further than it is `written`.
    fn indentation(&self, written: usize) -> usize {
        let above = self.derived.text().trim_end().rsplit('\n').next().unwrap_or_default();
        if !BLOCK_HEADERS.iter().any(|header| above.ends_with(header)) {
            return above.len() - above.trim_start_matches(' ').len();
        }
        let key = above.trim_start_matches([' ', '-']);
        let column = above.len() - key.len();
        let parent = if key.starts_with(['|', '>']) { column.saturating_sub(2) } else { column };
        if written > parent { written } else { parent + 2 }
    }
}
