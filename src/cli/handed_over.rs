//! `--secret`: the content of a file that is absent or encrypted where the cluster file names it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::disk::{Disk, read_limited};
use super::output::CannotRun;
use crate::source::{Files, normalise};

#[derive(Debug, Default, clap::Args)]
pub struct SecretArgs {
    /// Take the content of the secret file NAME from SOURCE, which may be a pipe; may be repeated
    #[arg(long = "secret", value_name = "NAME=SOURCE", value_parser = pair)]
    secrets: Vec<(PathBuf, PathBuf)>,
}

fn pair(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    let (name, source) = text.rsplit_once('=').ok_or("write it like `tokens.csv=<(sops decrypt tokens.csv)`")?;
    Ok((name.into(), source.into()))
}

/// The disk, with other content for some files. That content stays in memory.
#[derive(Default)]
pub struct HandedOver {
    contents: BTreeMap<PathBuf, Vec<u8>>,
    asked_for: std::sync::Mutex<Vec<PathBuf>>,
}

impl SecretArgs {
    pub fn read(&self) -> Result<HandedOver, CannotRun> {
        let mut contents = BTreeMap::new();
        for (name, source) in &self.secrets {
            let read = std::fs::File::open(source).and_then(read_limited);
            let content = read.map_err(|error| CannotRun::io("read", source, &error))?;
            // A shell does not pass on the failure of the command that fills a pipe.
            if content.is_empty() {
                let error = CannotRun::new(format!("nothing was handed over for {}", name.display()));
                return Err(error.hint("see whether the command that decrypts it has failed"));
            }
            contents.insert(identity(name), content);
        }
        Ok(HandedOver { contents, ..HandedOver::default() })
    }
}

impl HandedOver {
    /// Fails for a name that the cluster file did not lead to, since the user meant some file to be replaced.
    pub fn check_all_used(&self) -> Result<(), CannotRun> {
        let asked_for = self.asked_for.lock().expect("nothing panics under this lock");
        self.contents.keys().find(|name| !asked_for.contains(name)).map_or(Ok(()), |name| {
            let error = CannotRun::new(format!("the cluster file does not name {}", name.display()));
            Err(error.hint("give `--secret` the file's path from the present folder"))
        })
    }
}

/// The folder of a secret that is kept out of git may be absent too.
fn identity(path: &Path) -> PathBuf {
    let path = Disk.identity(path);
    normalise(&std::path::absolute(&path).unwrap_or(path))
}

impl Files for HandedOver {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let Some((name, content)) = self.contents.iter().find(|(name, _)| **name == identity(path)) else {
            return Disk.read(path);
        };
        self.asked_for.lock().expect("nothing panics under this lock").push(name.clone());
        path.metadata().iter().for_each(super::disk::note_input);
        Ok(content.clone())
    }

    fn is_handed_over(&self, path: &Path) -> bool {
        self.contents.keys().any(|name| *name == identity(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        Disk.list(folder)
    }

    fn is_folder(&self, path: &Path) -> bool {
        Disk.is_folder(path)
    }

    fn exists(&self, path: &Path) -> bool {
        Disk.exists(path)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        Disk.link_target(path)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        Disk.identity(path)
    }
}
