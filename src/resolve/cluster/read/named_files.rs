//! The local files that a cluster file names, whether or not a node gets them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;

use super::Store;
use crate::source::Tree;

/// Their content may be secret, so it can only be compared.
pub struct NamedFiles(BTreeMap<PathBuf, Arc<[u8]>>);

impl NamedFiles {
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

impl Store<'_> {
    pub fn named_files(&self) -> NamedFiles {
        let mut files: BTreeMap<PathBuf, Arc<[u8]>> = BTreeMap::new();
        for (key, (_, documents)) in &self.patches {
            let place = documents.first().and_then(|document| document.origin.place.as_ref());
            let is_file = documents.is_empty() || place.is_some_and(|place| place.path() == Path::new(key));
            if is_file {
                // A patch's comments and layout do not count.
                let json: Json = documents.iter().map(Tree::to_json).collect();
                files.insert(PathBuf::from(key), Arc::from(json.to_string().into_bytes()));
            }
        }
        for (path, script) in &self.scripts {
            files.insert(path.clone(), Arc::from(script.text.as_bytes()));
        }
        for (path, content) in self.contents.iter().filter(|(_, content)| content.unread.is_none()) {
            files.insert(PathBuf::from(path), Arc::clone(&content.bytes));
        }
        NamedFiles(files)
    }
}
