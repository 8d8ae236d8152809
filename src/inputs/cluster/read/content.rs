//! A local file that is to go to nodes as it is: whether it is a secret, and whether it can be read at all.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::local;
use crate::finding::Finding;
use crate::inputs::cluster::codes::UNREADABLE_FILE;
use crate::model::cluster::Unread;
use crate::secrecy::{Secrecy, encrypted_with};
use crate::source::{Files, Origin};

#[derive(Clone, Default)]
pub struct Content {
    pub bytes: Arc<[u8]>,
    pub unread: Option<Arc<Unread>>,
    pub secrecy: Secrecy,
}

impl Content {
    /// A file that is absent is no fault yet, since it may turn out to be a secret that is kept out of git.
    pub fn read(files: &dyn Files, path: &Path, at: &Origin) -> Result<Self, Box<Finding>> {
        let unread = |encrypted| Some(Arc::new(Unread { path: path.to_owned(), encrypted, origin: at.clone() }));
        let bytes = match files.read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self { unread: unread(None), ..Self::default() });
            }
            read => read.map_err(|error| local::unreadable(path, at, &error))?,
        };
        if let Some(tool) = encrypted_with(&bytes) {
            return Ok(Self { unread: unread(Some((tool, bytes))), secrecy: Secrecy::Certain, ..Self::default() });
        }
        let secrecy = match files.is_handed_over(path) {
            true => Secrecy::Certain,
            false => Secrecy::of(&path.file_name().unwrap_or_default().to_string_lossy(), &bytes),
        };
        Ok(Self { secrecy, bytes: bytes.into(), unread: None })
    }

    /// Given what is written of it. Only a guess can be overruled.
    pub fn secrecy_if(&self, is_called_secret: Option<bool>) -> Secrecy {
        match is_called_secret {
            Some(true) => Secrecy::Certain,
            Some(false) if self.secrecy < Secrecy::Certain => Secrecy::None,
            _ => self.secrecy,
        }
    }
}

/// For an absent file that nothing marks as a secret.
pub fn missing(unread: &Unread) -> Finding {
    let finding =
        UNREADABLE_FILE.error(&unread.origin, format!("cannot read `{}`: it does not exist", unread.path.display()));
    finding.help("a path is relative to the file that holds it; a secret that is kept out of git must be marked as one")
}
