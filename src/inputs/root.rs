//! `--root`: a folder that stands for a node's `/`, and holds the files that an input names but does not place.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::Options;
use super::wrapper::read_scheduler_config;
use crate::check::unseen_files;
use crate::finding::Finding;
use crate::model::{Content, HostFile, MAX_NAMING_DEPTH, Resolved};
use crate::secrecy::{Secrecy, encrypted_with};
use crate::source::{Files, Origin};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Follows links and `..` as the node would, so that none leads out of the folder.
pub struct Root<'a> {
    folder: &'a Path,
    files: &'a dyn Files,
}

impl<'a> Root<'a> {
    pub fn of(options: &'a Options, files: &'a dyn Files) -> Option<Self> {
        Some(Self { folder: options.root.as_deref()?, files })
    }

    /// Where a path on the node is on this machine. `None` if its links lead in a circle.
    pub fn locate(&self, on_node: &Path) -> Option<PathBuf> {
        let mut left: Vec<OsString> = on_node.iter().rev().map(OsStr::to_owned).collect();
        let (mut inside, mut links) = (PathBuf::new(), 0);
        while let Some(part) = left.pop() {
            if part == "/" {
                inside.clear();
            } else if part == ".." {
                inside.pop();
            } else if let Some(target) = self.files.link_target(&self.folder.join(&inside).join(&part)) {
                links += 1;
                if links > MAX_LINKS {
                    return None;
                }
                left.extend(target.iter().rev().map(OsStr::to_owned));
            } else if part != "." {
                inside.push(part);
            }
        }
        Some(self.folder.join(inside))
    }

    /// Gives each group the files that its settings name, and those that these name in turn.
    pub fn add_files(&self, resolved: &mut Resolved) {
        let mut looked_up: BTreeMap<String, Option<HostFile>> = BTreeMap::new();
        for index in 0..resolved.groups.len() {
            for _ in 0..MAX_NAMING_DEPTH {
                let mut has_grown = false;
                for path in unseen_files(resolved, &resolved.groups[index]) {
                    if let Some(file) = looked_up.entry(path.clone()).or_insert_with(|| self.open(&path)) {
                        resolved.groups[index].files.insert(path, file.clone());
                        has_grown = true;
                    }
                }
                if !has_grown {
                    break;
                }
            }
        }
    }

    /// The scheduler's rules then judge that file's fields as its settings. Gives what is wrong with the file itself.
    pub fn add_scheduler_config(&self, resolved: &mut Resolved) -> Vec<Finding> {
        let mut findings = Vec::new();
        for group in &mut resolved.groups {
            let mut found: Vec<Finding> = Vec::new();
            read_scheduler_config(group, &|path: &str| self.open(path), resolved.catalogs, &mut found);
            // Groups may share the file.
            let is_said =
                |new: &Finding, old: &Finding| old.message == new.message && old.origin.place == new.origin.place;
            found.retain(|new| !findings.iter().any(|old| is_said(new, old)));
            findings.append(&mut found);
        }
        findings
    }

    /// `None` if the folder lacks the file. The node may have it all the same.
    fn open(&self, on_node: &str) -> Option<HostFile> {
        let path = self.locate(Path::new(on_node))?;
        let content = match self.files.read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => Content::Unknown(Some(format!("cannot read `{}`: {error}", path.display()))),
            Ok(bytes) => content(&path, &bytes),
        };
        Some(HostFile { content, origin: Origin::of_path(&path) })
    }

    fn confined(&self, path: &Path) -> io::Result<PathBuf> {
        let on_node = path.strip_prefix(self.folder).unwrap_or(path);
        self.locate(on_node).ok_or_else(|| io::Error::other("its links lead in a circle"))
    }
}

pub fn content(path: &Path, bytes: &[u8]) -> Content {
    if let Some(tool) = encrypted_with(bytes) {
        return Content::Unknown(Some(format!("`{}` is encrypted with {tool}", path.display())));
    }
    let content = Content::of_bytes(path, bytes);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if Secrecy::of(&name, bytes) == Secrecy::None { content } else { content.kept_secret() }
}

/// For a walk below a folder that [`Root::locate`] gave.
impl Files for Root<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.read(&self.confined(path)?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.files.list(&self.confined(folder)?)
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.confined(path).is_ok_and(|path| self.files.is_folder(&path))
    }

    fn exists(&self, path: &Path) -> bool {
        self.confined(path).is_ok_and(|path| self.files.exists(&path))
    }
}
