//! The local files that a cluster file names, whether or not a node gets them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Their content may be secret, so it can only be compared.
pub struct NamedFiles(BTreeMap<PathBuf, Arc<[u8]>>);

impl NamedFiles {
    pub fn new(files: BTreeMap<PathBuf, Arc<[u8]>>) -> Self {
        Self(files)
    }

    /// The files that both name alike, each from its own folder, and whose content differs.
    pub fn edited_since(&self, folder: &Path, old: &Self, old_folder: &Path) -> Vec<&Path> {
        let mut edited = Vec::new();
        for (path, content) in &self.0 {
            let was = old.0.get(&old_folder.join(path.strip_prefix(folder).unwrap_or(path)));
            if was.is_some_and(|was| was != content) {
                edited.push(path.as_path());
            }
        }
        edited
    }
}

impl fmt::Debug for NamedFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}
