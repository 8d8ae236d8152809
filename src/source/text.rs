//! A file's text, and positions in it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::Marks;
use super::derived::Stretches;

/// The largest input file. A cluster file of 5,000 nodes is about 0.3 MiB.
pub const MAX_FILE_BYTES: usize = 16 << 20;

/// The text of one input file, under the path by which the user reached it.
pub struct Source {
    path: PathBuf,
    text: String,
    line_starts: Vec<usize>,
    is_ascii: bool,
    pub(crate) marks: OnceLock<Marks>,
    had_bom: bool,
    is_secret: AtomicBool,
    /// Empty unless the text was made from another.
    stretches: Stretches,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Arc<Self> {
        let after_bom = text.strip_prefix('\u{feff}');
        Self::with(path.into(), after_bom.unwrap_or(text), after_bom.is_some(), Stretches::default())
    }

    pub(super) fn derived(path: &Path, text: &str, stretches: Stretches) -> Arc<Self> {
        Self::with(path.into(), text, false, stretches)
    }

    pub(super) fn stretches(&self) -> &Stretches {
        &self.stretches
    }

    fn with(path: PathBuf, text: &str, had_bom: bool, stretches: Stretches) -> Arc<Self> {
        let line_end = if text.contains('\n') { '\n' } else { '\r' };
        let breaks = text.match_indices(line_end).map(|(at, _)| at + 1);
        Arc::new(Self {
            path,
            line_starts: std::iter::once(0).chain(breaks).collect(),
            is_ascii: text.is_ascii(),
            had_bom,
            text: text.to_owned(),
            marks: OnceLock::new(),
            is_secret: AtomicBool::new(false),
            stretches,
        })
    }

    pub fn from_bytes(path: impl Into<PathBuf>, bytes: &[u8]) -> Result<Arc<Self>, InputError> {
        if bytes.len() > MAX_FILE_BYTES {
            let message = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Self::new(path, "").error(0, message));
        }
        if matches!(
            bytes,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] | [1..=255, 0, 1..=255, 0, ..]
        ) {
            return Err(Self::new(path, "").error(0, "the file is UTF-16, not UTF-8 text; save it as UTF-8"));
        }
        match std::str::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(path, text)),
            Err(error) => {
                let valid = Self::new(path, &String::from_utf8_lossy(&bytes[..error.valid_up_to()]));
                Err(valid.error(valid.text.len(), "the file is not UTF-8 text; save it as UTF-8"))
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether a byte-order mark stood before the text.
    pub fn had_bom(&self) -> bool {
        self.had_bom
    }

    /// From now on, no line of it is quoted.
    pub fn keep_secret(&self) {
        self.is_secret.store(true, Ordering::Relaxed);
    }

    pub fn is_secret(&self) -> bool {
        self.is_secret.load(Ordering::Relaxed)
    }

    pub fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    /// The bytes of a line, counted from 1, without its line break.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start_of = |index: usize| self.line_starts.get(index).copied().unwrap_or(self.text.len());
        let start = start_of(line.saturating_sub(1));
        start..start + self.text[start..start_of(line)].trim_end_matches(['\r', '\n']).len()
    }

    /// The line of this text, even if it is derived, in which a byte stands.
    pub fn line_of(&self, at: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= at)
    }

    /// In a derived text, the place is one in the file that it was made from.
    pub fn place(self: &Arc<Self>, bytes: Range<usize>) -> Place {
        let start = self.text.floor_char_boundary(bytes.start);
        let end = self.text.floor_char_boundary(bytes.end).max(start);
        Place { source: Arc::clone(self), start: start as u32, end: end as u32 }
    }

    pub(crate) fn error(self: &Arc<Self>, at: usize, message: impl Into<String>) -> InputError {
        InputError { place: self.place(at..at), message: message.into() }
    }
}

/// A stretch of a source file. One of a derived text answers for the file that the user wrote.
#[derive(Clone)]
pub struct Place {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Place {
    /// The text that was parsed, which may be derived, and the bytes in it.
    pub fn parsed(&self) -> (&Arc<Source>, Range<usize>) {
        (&self.source, self.start as usize..self.end as usize)
    }

    fn in_file(&self) -> (&Arc<Source>, Range<usize>) {
        let (source, bytes) = self.parsed();
        source.stretches.written(&bytes).unwrap_or((source, bytes))
    }

    pub fn source(&self) -> &Arc<Source> {
        self.in_file().0
    }

    pub fn path(&self) -> &Path {
        &self.source().path
    }

    pub fn bytes(&self) -> Range<usize> {
        self.in_file().1
    }

    /// The text as it stands in the file.
    pub fn written(&self) -> &str {
        let (file, bytes) = self.in_file();
        &file.text[bytes]
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        let (file, bytes) = self.in_file();
        file.line_of(bytes.start)
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        let (file, bytes) = self.in_file();
        let before = &file.text[file.line_starts[file.line_of(bytes.start) - 1]..bytes.start];
        1 + if file.is_ascii { before.len() } else { before.chars().count() }
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        let ((file, bytes), (other_file, other_bytes)) = (self.in_file(), other.in_file());
        bytes.start == other_bytes.start && (Arc::ptr_eq(file, other_file) || file.path == other_file.path)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path().display(), self.line())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}:{}", self.column())
    }
}

/// Text that cannot be read any further.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{place}: {message}")]
pub struct InputError {
    pub place: Place,
    pub message: String,
}

/// Spells out control and text-direction characters, so that text cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let spell = |c: char| if steers(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect::<String>().into()
}
