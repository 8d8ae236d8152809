//! The files on a group's nodes, as far as they can be seen.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use crate::finding::{Cause, Finding};
use crate::source::{InputError, Origin, Source};

/// A flag names a file, that file names a plugin's, that one a kubeconfig, and that one a certificate.
pub const MAX_NAMING_DEPTH: usize = 4;

/// Whether a finding about a named file is taken to be fatal. Some errors only tell of text that has no effect.
pub fn stops_component(finding: &Finding) -> bool {
    finding.is_error()
        && finding.cause != Some(Cause::Tolerated)
        && !["ignored-setting", "never-matches"].contains(&finding.code.name)
}

/// By their path on the node. Clones share their files, and groups that do are judged once.
#[derive(Clone, Default)]
pub struct HostFiles(Arc<BTreeMap<String, Arc<Lazy>>>);

/// Most of a node's files are named by no flag, and some are large.
type Lazy = LazyLock<HostFile, Box<dyn FnOnce() -> HostFile + Send>>;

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
    pub fn of_bytes(shown_as: impl Into<PathBuf>, bytes: &[u8]) -> Self {
        Source::from_bytes(shown_as, bytes).map_or_else(Self::Unreadable, Self::Text)
    }

    /// Findings then point at its lines, but quote none.
    pub fn kept_secret(self) -> Self {
        match &self {
            Self::Text(source) => source.keep_secret(),
            Self::Unreadable(error) => error.place.source().keep_secret(),
            Self::Unknown(_) | Self::Absent => {}
        }
        self
    }
}

impl HostFiles {
    pub fn get(&self, path: &str) -> Option<&HostFile> {
        self.0.get(path).map(|file| &***file)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &HostFile)> {
        self.0.iter().map(|(path, file)| (path.as_str(), &***file))
    }

    /// Unlike [`Self::iter`], this reads no file.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn insert(&mut self, path: String, file: HostFile) {
        self.insert_lazily(path, move || file);
    }

    /// `read` is called when the file is first looked at.
    pub fn insert_lazily(&mut self, path: String, read: impl FnOnce() -> HostFile + Send + 'static) {
        Arc::make_mut(&mut self.0).insert(path, Arc::new(Lazy::new(Box::new(read))));
    }

    /// The same for clones, and for all that are empty.
    pub fn identity(&self) -> usize {
        if self.0.is_empty() { 0 } else { Arc::as_ptr(&self.0).addr() }
    }
}

impl FromIterator<(String, HostFile)> for HostFiles {
    fn from_iter<Files: IntoIterator<Item = (String, HostFile)>>(files: Files) -> Self {
        let mut all = Self::default();
        for (path, file) in files {
            all.insert(path, file);
        }
        all
    }
}

/// Their content may be secret.
impl fmt::Debug for HostFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
