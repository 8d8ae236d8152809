//! Files on the user's machine that a cluster file names.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::finding::Finding;
use crate::inputs::cluster::codes::UNREADABLE_FILE;
use crate::model::cluster::Unread;
use crate::secrecy::encrypted_with;
use crate::source::{Files, Origin, Source};

/// A written path, taken from the folder of the file that holds it.
pub fn path(written: &str, at: &Origin) -> PathBuf {
    beside(at.place.as_ref().map_or(Path::new(""), |place| place.path()), written)
}

pub fn beside(file: &Path, written: &str) -> PathBuf {
    let folder = file.parent().unwrap_or(Path::new(""));
    folder.join(written).components().filter(|part| *part != Component::CurDir).collect()
}

pub fn unreadable(path: &Path, at: &Origin, error: &std::io::Error) -> Finding {
    let finding = UNREADABLE_FILE.error(at, format!("cannot read `{}`: {error}", path.display()));
    finding.help("a path is relative to the file that holds it")
}

pub fn read_text(files: &dyn Files, path: &Path, at: &Origin) -> Result<Arc<Source>, Box<Finding>> {
    read_or_encrypted(files, path, at)?.map_err(|unread| unread.refusal().into())
}

/// The inner error is a file that could be read, but holds ciphertext.
pub fn read_or_encrypted(
    files: &dyn Files,
    path: &Path,
    at: &Origin,
) -> Result<Result<Arc<Source>, Unread>, Box<Finding>> {
    let bytes = files.read(path).map_err(|error| unreadable(path, at, &error))?;
    Ok(match encrypted_with(&bytes) {
        Some(tool) => Err(Unread { path: path.to_owned(), encrypted: Some((tool, bytes)), origin: at.clone() }),
        None => Ok(Source::from_bytes(path, &bytes).map_err(Finding::from)?),
    })
}
