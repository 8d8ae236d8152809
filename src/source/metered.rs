//! Bounds what all the files of one input add up to.

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Files, InputError, Layer, MAX_VALUES, Source, Tree};

/// Files that are read, and names that are listed. It also ends a walk through links that lead in circles.
const MAX_NAMES: usize = 100_000;
const MAX_BYTES: usize = 256 << 20;
const MAX_TOTAL_VALUES: usize = 2 * MAX_VALUES;

/// Files of which nothing more is read once a limit is passed.
pub struct Metered<'a> {
    files: &'a dyn Files,
    names: Cell<usize>,
    bytes: Cell<usize>,
    values: Cell<usize>,
}

impl<'a> Metered<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, names: Cell::new(0), bytes: Cell::new(0), values: Cell::new(0) }
    }

    /// Fails with the limit that was passed.
    pub fn check(&self) -> Result<(), String> {
        let limit = match () {
            () if self.names.get() > MAX_NAMES => format!("{MAX_NAMES} files"),
            () if self.bytes.get() > MAX_BYTES => format!("{} MiB", MAX_BYTES >> 20),
            () if self.values.get() > MAX_TOTAL_VALUES => format!("{MAX_TOTAL_VALUES} values"),
            () => return Ok(()),
        };
        Err(format!("what this input names adds up to more than {limit}"))
    }
}

impl Files for Metered<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.check().map_err(io::Error::other)?;
        self.names.update(|names| names + 1);
        let read = self.files.read(path);
        let length = match &read {
            Ok(content) => content.len(),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => super::MAX_FILE_BYTES,
            Err(_) => 0,
        };
        self.bytes.update(|bytes| bytes + length);
        read
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.check().map_err(io::Error::other)?;
        self.files.list(folder).inspect(|listed| self.names.update(|names| names + listed.len()))
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.files.is_folder(path)
    }

    fn exists(&self, path: &Path) -> bool {
        self.files.exists(path)
    }

    fn is_handed_over(&self, path: &Path) -> bool {
        self.files.is_handed_over(path)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.files.link_target(path)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.files.identity(path)
    }

    fn documents(&self, source: &Arc<Source>, layer: Layer) -> Result<Vec<Tree>, InputError> {
        self.check().map_err(|message| source.error(0, message))?;
        let (documents, count) = super::read::read_and_count(source, layer);
        self.values.update(|values| values + count);
        documents
    }
}
