//! How the pure stages reach the files that an input names.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{InputError, Layer, Source, Tree, read_documents};

/// Read access to the user's files. The command layer backs it with the disk.
pub trait Files {
    /// Fails past [`super::MAX_FILE_BYTES`].
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The names in a folder, sorted as text.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    fn is_folder(&self, path: &Path) -> bool;

    fn exists(&self, path: &Path) -> bool;

    /// What a symbolic link holds. `None` for anything else.
    fn link_target(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// Whether the user gave its content for this run alone, as a secret.
    fn is_handed_over(&self, _path: &Path) -> bool {
        false
    }

    /// The same for each spelling of one name in one folder. After a link, `..` is not what its text suggests.
    fn identity(&self, path: &Path) -> PathBuf {
        normalise(path)
    }

    /// The documents of a file that was read from here.
    fn documents(&self, source: &Arc<Source>, layer: Layer) -> Result<Vec<Tree>, InputError> {
        read_documents(source, layer)
    }
}

/// Files held in memory.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles(BTreeMap<PathBuf, Vec<u8>>);

impl MemoryFiles {
    pub fn with(mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) -> Self {
        self.0.insert(normalise(path.as_ref()), content.into());
        self
    }

    fn names_below(&self, folder: &Path) -> BTreeSet<String> {
        let folder = normalise(folder);
        let below = self.0.keys().filter_map(|path| path.strip_prefix(&folder).ok()?.iter().next());
        below.map(|name| name.to_string_lossy().into_owned()).collect()
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(&normalise(path)).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = self.names_below(folder);
        if names.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(names.into_iter().collect()) }
    }

    fn is_folder(&self, path: &Path) -> bool {
        !self.names_below(path).is_empty()
    }

    fn exists(&self, path: &Path) -> bool {
        self.0.contains_key(&normalise(path)) || self.is_folder(path)
    }
}

/// A path with `.` and `..` settled from its text, without regard to links.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}
