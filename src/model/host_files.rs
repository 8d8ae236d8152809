//! The files on a group's nodes, as far as they can be seen.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::source::{InputError, Origin, Source};

/// By their path on the node. Clones share their files, and groups that do are judged once.
#[derive(Clone, Default)]
pub struct HostFiles(Arc<BTreeMap<String, HostFile>>);

#[derive(Clone)]
pub struct HostFile {
    pub content: Content,
    /// What puts it on the node. Its layer is that of every value in the file.
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Content {
    /// Its places are in the file that the user edits.
    Text(Arc<Source>),
    /// Not text, or past a limit.
    Unreadable(InputError),
    /// The file will be there. The words say why its content is not known, unless the input has said so itself.
    Unknown(Option<String>),
    /// It was looked for on the node, and nothing puts it there.
    Absent,
}

impl Content {
    /// `shown_as` is the path that findings give.
    pub fn of_bytes(shown_as: impl Into<std::path::PathBuf>, bytes: &[u8]) -> Self {
        Source::from_bytes(shown_as, bytes).map_or_else(Self::Unreadable, Self::Text)
    }
}

impl HostFiles {
    pub fn get(&self, path: &str) -> Option<&HostFile> {
        self.0.get(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &HostFile)> {
        self.0.iter().map(|(path, file)| (path.as_str(), file))
    }

    pub fn insert(&mut self, path: String, file: HostFile) {
        Arc::make_mut(&mut self.0).insert(path, file);
    }

    /// The same for clones, and for all that are empty.
    pub fn identity(&self) -> usize {
        if self.0.is_empty() { 0 } else { Arc::as_ptr(&self.0).addr() }
    }
}

impl FromIterator<(String, HostFile)> for HostFiles {
    fn from_iter<Files: IntoIterator<Item = (String, HostFile)>>(files: Files) -> Self {
        Self(Arc::new(files.into_iter().collect()))
    }
}

/// Their content may be secret.
impl fmt::Debug for HostFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
