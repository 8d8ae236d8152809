//! Syntax that YAML 1.2 allows, and go-yaml v2 refuses.

use std::ops::Range;

use granit_parser::{Event, ScalarStyle, StructureStyle};

/// A place in the text that was parsed, and what is wrong there.
pub(super) type Refusal = (usize, &'static str);

const TAB: &str = "kubeadm refuses a tab here, even on a line that holds nothing else; use spaces";

/// Follows the events of one document.
pub(super) struct Syntax<'a> {
    text: &'a str,
    /// How many `[` and `{` are open.
    brackets: usize,
    /// Where the last value ended, and whether that was a scalar with no quotes, which takes in the space after it.
    last_end: usize,
    last_was_bare: bool,
}

impl<'a> Syntax<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, brackets: 0, last_end: 0, last_was_bare: false }
    }

    pub fn take(&mut self, event: &Event<'_>, bytes: Range<usize>) -> Result<(), Refusal> {
        let at = bytes.start;
        match event {
            // A missing value has no place of its own.
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value.is_empty() => Ok(()),
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } => {
                if self.brackets > 0 && (value.starts_with(':') || value.contains('?')) {
                    return Err((at, "inside `[]` or `{}`, kubeadm wants quotes around a `?` or a leading `:`"));
                }
                self.pass(bytes, true)
            }
            Event::Scalar { style: ScalarStyle::DoubleQuoted { .. }, .. } => {
                escapes(self.text.get(bytes.clone()).unwrap_or_default(), at)?;
                self.pass(bytes, false)
            }
            Event::Scalar { style: ScalarStyle::SingleQuoted { .. }, .. } | Event::Alias { .. } => {
                self.pass(bytes, false)
            }
            // The lines of a block scalar are text.
            Event::Scalar { .. } => {
                (self.last_end, self.last_was_bare) = (bytes.end, true);
                Ok(())
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. }
                if self.brackets > 0 || *style == StructureStyle::Flow =>
            {
                self.pass(at..at, false)?;
                self.brackets += 1;
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } if self.brackets > 0 => {
                self.pass(bytes, false)?;
                self.brackets -= 1;
                Ok(())
            }
            Event::Anchor { name, .. } if !name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it)) => {
                Err((at, "kubeadm takes only letters, digits, `-` and `_` in the name of an anchor"))
            }
            _ => Ok(()),
        }
    }

    /// Looks at what follows the last value.
    pub fn finish(&self) -> Result<(), Refusal> {
        self.tabs(self.text.len())
    }

    fn pass(&mut self, value: Range<usize>, is_bare: bool) -> Result<(), Refusal> {
        if self.brackets == 0 {
            self.tabs(value.start)?;
        }
        (self.last_end, self.last_was_bare) = (self.last_end.max(value.end), is_bare);
        Ok(())
    }

    /// Between values, a tab may not stand where a key could: first on its line, or after a list's dash.
    fn tabs(&self, until: usize) -> Result<(), Refusal> {
        let gap = self.text.get(self.last_end..until).unwrap_or_default();
        let (mut at, mut follows_bare) = (self.last_end, self.last_was_bare);
        for line in gap.split_inclusive(['\n', '\r']) {
            let starts_line = at == 0 || at > self.last_end;
            let rest = line.trim_start_matches([' ', '-']);
            let before = &line[..line.len() - rest.len()];
            let is_taken_in = follows_bare && !before.is_empty() && !before.contains('-');
            if starts_line && rest.starts_with('\t') && !is_taken_in && !before.starts_with("---") {
                return Err((at + before.len(), TAB));
            }
            follows_bare &= line.trim().is_empty();
            at += line.len();
        }
        Ok(())
    }
}

/// JSON has two escapes that go-yaml lacks, and kubeadm reads JSON as YAML first.
fn escapes(quoted: &str, start: usize) -> Result<(), Refusal> {
    let mut bytes = quoted.bytes().enumerate();
    while let Some((at, _)) = bytes.find(|(_, byte)| *byte == b'\\') {
        match quoted.as_bytes()[at + 1..] {
            [b'/', ..] => return Err((start + at, "kubeadm does not know the escape `\\/`; write `/`")),
            [b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'A' | b'b' | b'B', ..] => {
                return Err((start + at, "kubeadm does not join two `\\u` escapes; write the character itself"));
            }
            _ => {}
        }
        bytes.next();
    }
    Ok(())
}
