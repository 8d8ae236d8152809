//! A local file that is to go to nodes as it is: whether it is a secret, and whether it can be read at all.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::local;
use crate::finding::Finding;
use crate::resolve::cluster::Unread;
use crate::resolve::cluster::codes::{SECRET_UNKNOWN, UNREADABLE_FILE};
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

impl Unread {
    /// For a command that needs no content.
    pub fn note(&self) -> Finding {
        let finding = SECRET_UNKNOWN.note(&self.origin, format!("{}, so its content is not known", self.state()));
        finding.help("the commands that change nodes need it; give it to them with `--secret`")
    }

    pub fn refusal(&self) -> Finding {
        let finding = SECRET_UNKNOWN.error(&self.origin, format!("{}, so it cannot go to the nodes", self.state()));
        let name = self.path.display();
        let reader =
            if matches!(self.encrypted, Some(("SOPS", _))) { format!("sops decrypt {name}") } else { "COMMAND".into() };
        finding.help(format!("hand over its content, as with `--secret {name}=<({reader})`"))
    }

    /// For one that nothing marks as a secret.
    pub fn missing(&self) -> Finding {
        let finding =
            UNREADABLE_FILE.error(&self.origin, format!("cannot read `{}`: it does not exist", self.path.display()));
        finding.help(
            "a path is relative to the file that holds it; a secret that is kept out of git must be marked as one",
        )
    }

    fn state(&self) -> String {
        match &self.encrypted {
            Some((tool, _)) => format!("`{}` is encrypted with {tool}", self.path.display()),
            None => format!("the secret file `{}` is absent", self.path.display()),
        }
    }
}
