//! One node's folder in the output of `render`. A record in it tells burgee's files from the user's.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{Disk, is_input};
use super::output::CannotRun;
use crate::observe::digest;
use crate::render::with_secrets_hidden;
use crate::source::Files;

pub const RECORD: &str = ".rendered.json";
const VERSION: u32 = 1;
/// These are there even when empty, since kubeadm refuses a patches folder that is missing.
const FOLDERS: [&str; 3] = ["patches", "files", "manifests"];

/// By path below the folder.
type Contents = BTreeMap<String, Vec<u8>>;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    /// The SHA-256 of each file as it was written.
    files: BTreeMap<String, String>,
}

pub struct RenderedFolder {
    path: PathBuf,
    written: BTreeMap<String, String>,
}

impl RenderedFolder {
    pub fn open(path: PathBuf) -> Result<Self, CannotRun> {
        let is_below = |name: &String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let is_sound = |record: &Record| record.version == VERSION && record.files.keys().all(is_below);
        let file = path.join(RECORD);
        let written = match fs::read(&file) {
            Ok(bytes) => serde_json::from_slice(&bytes).ok().filter(is_sound).ok_or_else(|| in_the_way(&file))?.files,
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            Err(error) => return Err(CannotRun::io("read", &file, &error)),
        };
        Ok(Self { path, written })
    }

    /// Fails if writing these would cost a file of the user's.
    pub fn check(&self, wanted: &Contents) -> Result<(), CannotRun> {
        let mut changing = wanted.iter().filter(|(name, content)| !self.holds(name, content));
        let blocked = changing.find(|(name, _)| !self.is_free(name));
        blocked.map_or(Ok(()), |(name, _)| Err(in_the_way(&self.path.join(name))))
    }

    pub fn write(&self, wanted: &Contents) -> Result<(), CannotRun> {
        for name in self.written.keys().filter(|name| !wanted.contains_key(*name) && self.is_own(name)) {
            let path = self.path.join(name);
            fs::remove_file(&path).map_err(|error| CannotRun::io("remove", &path, &error))?;
            let above = path.ancestors().skip(1).take_while(|folder| *folder != self.path);
            // This stops at the first folder that still holds something.
            let _ = above.into_iter().try_for_each(fs::remove_dir);
        }
        for folder in FOLDERS.map(|name| self.path.join(name)) {
            fs::create_dir_all(&folder).map_err(|error| CannotRun::io("write", &folder, &error))?;
        }
        // A file of the user's stays theirs, even if it has the wanted bytes.
        let own = wanted.iter().filter(|(name, _)| self.is_free(name) || self.is_as_written(name));
        let files = own.map(|(name, content)| (name.clone(), digest(content))).collect();
        let record = format!("{:#}\n", serde_json::json!(Record { version: VERSION, files }));
        let all = wanted.iter().map(|(name, content)| (&**name, &**content)).chain([(RECORD, record.as_bytes())]);
        let private: Vec<&str> = wanted
            .iter()
            .filter(|(name, content)| with_secrets_hidden(name, content).is_some())
            .map(|(name, _)| &**name)
            .collect();
        for (name, content) in all {
            // The record's digests would confirm a guess.
            let is_private = private.contains(&name) || name == RECORD && !private.is_empty();
            if !self.holds(name, content) || is_private && self.is_as_written(name) {
                let path = self.path.join(name);
                write_file(&path, content, is_private).map_err(|error| CannotRun::io("write", &path, &error))?;
            }
        }
        Ok(())
    }

    /// The patches that kubeadm would find here, though the cluster file does not have them.
    pub fn other_patches(&self, wanted: &Contents) -> Vec<String> {
        let names = Disk.list(&self.path.join("patches")).unwrap_or_default();
        let others = names.iter().map(|name| format!("patches/{name}")).filter(|name| !wanted.contains_key(name));
        others.map(|name| self.path.join(name).display().to_string()).collect()
    }

    fn content(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.path.join(name);
        path.symlink_metadata().ok().filter(fs::Metadata::is_file).and_then(|_| fs::read(path).ok())
    }

    fn holds(&self, name: &str, content: &[u8]) -> bool {
        self.content(name).is_some_and(|found| found == content)
    }

    fn is_as_written(&self, name: &str) -> bool {
        self.written.get(name).is_some_and(|sum| self.content(name).is_some_and(|found| digest(found) == *sum))
    }

    fn is_own(&self, name: &str) -> bool {
        self.is_as_written(name) && !is_input(&self.path.join(name))
    }

    /// Whether nothing is in this place, or in that of a folder above it, but a file of burgee's.
    fn is_free(&self, name: &str) -> bool {
        self.path.join(name).symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
            || Path::new(name).ancestors().any(|place| self.is_own(&place.to_string_lossy()))
    }
}

fn write_file(path: &Path, content: &[u8], is_private: bool) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = fs::File::create(path)?;
    if is_private {
        file.set_permissions(fs::Permissions::from_mode(0o600))?;
    }
    file.write_all(content)
}

fn in_the_way(path: &Path) -> CannotRun {
    let why = if is_input(path) {
        "is an input of this command"
    } else {
        "is taken by something that `render` has no record of writing"
    };
    CannotRun::new(format!("{} {why}, so nothing was rendered", path.display()))
        .hint("move it away or delete it, or choose another --out")
}
