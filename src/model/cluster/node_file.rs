//! A file to place on a node, and the path that a `$file` gets there.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{FILES_DIR, short_hash};
use crate::catalog::Component;
use crate::finding::{Code, Finding};
use crate::source::Origin;

pub static SECRET_UNKNOWN: Code = Code {
    name: "secret-unknown",
    summary: "a secret file is absent or encrypted",
    details: "`check`, `explain`, `render` and `plan --against` go on without its content. The commands that change \
              nodes, and a `plan` against them, refuse until it is there or is handed over with `--secret`.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\n\
              components: {kube-apiserver: {flags: {token-auth-file: {$file: tokens.csv}}}}\n\
              controlPlane:\n  nodes: {cp1: {address: 192.0.2.11}}\n",
};

#[derive(Clone)]
pub struct NodeFile {
    pub path: String,
    /// `None` for a file that burgee makes, or has built in.
    pub local_path: Option<PathBuf>,
    /// Empty where it is `unread`.
    pub content: Arc<[u8]>,
    pub unread: Option<Arc<Unread>>,
    pub mode: u32,
    /// The content must reach no output, plan or command line.
    pub secret: bool,
    /// What must restart when the content changes. Empty where the path changes with the content.
    pub restart: Vec<Component>,
    /// The systemd units that restart too, by their whole names, in written order. `kubelet.service` is in `restart`.
    pub restart_units: Vec<String>,
    pub origin: Origin,
}

/// A local file whose content is not known, so that it can be checked around but not placed.
#[derive(Debug)]
pub struct Unread {
    pub path: PathBuf,
    /// The tool and its ciphertext. `None` if the file is absent.
    pub encrypted: Option<(&'static str, Vec<u8>)>,
    pub origin: Origin,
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

    fn state(&self) -> String {
        match &self.encrypted {
            Some((tool, _)) => format!("`{}` is encrypted with {tool}", self.path.display()),
            None => format!("the secret file `{}` is absent", self.path.display()),
        }
    }
}

impl fmt::Debug for NodeFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodeFile").field("path", &self.path).finish_non_exhaustive()
    }
}

impl NodeFile {
    /// A file whose path changes with its content, so that an edit changes the settings that name it.
    pub fn addressed_by_content(name: &Path, content: Arc<[u8]>, at: &Origin) -> Self {
        let path = path_in(&content_folder(&content, false), name);
        Self::plain(path, content, at)
    }

    /// A path is public, and one that followed a secret's content would confirm a guess at it. `label` tells it from
    /// other secrets of its name.
    pub fn addressed_by_label(name: &Path, label: &str, content: Arc<[u8]>, at: &Origin) -> Self {
        let label = format!("{} {label}", name.file_name().unwrap_or_default().display());
        let path = path_in(&format!("secret-{}", short_hash(label.as_bytes())), name);
        Self { mode: 0o600, secret: true, ..Self::plain(path, content, at) }
    }

    /// A file beside a `hosts.toml`. It keeps its name, after a number if one of its `neighbours` has that name.
    pub fn attachment(local: &Path, content: Arc<[u8]>, neighbours: &[Self], at: &Origin) -> Self {
        let mut name = plain_name(local);
        while name == "hosts.toml" || neighbours.iter().any(|other| other.path == name) {
            name = format!("{}-{name}", neighbours.len() + 1);
        }
        Self { local_path: Some(local.to_owned()), ..Self::plain(name, content, at) }
    }

    pub(super) fn plain(path: String, content: Arc<[u8]>, at: &Origin) -> Self {
        let (restart, restart_units, origin) = (Vec::new(), Vec::new(), at.clone());
        Self {
            path,
            local_path: None,
            content,
            unread: None,
            mode: 0o644,
            secret: false,
            restart,
            restart_units,
            origin,
        }
    }

    /// Where a node may have this content from a release that named a secret's folder after it too.
    pub fn paths_by_content(&self, content: &[u8]) -> [String; 2] {
        [true, false].map(|secret| path_in(&content_folder(content, secret), Path::new(&self.path)))
    }

    /// Whether the path stays the same when the content changes.
    pub fn has_fixed_path(&self) -> bool {
        self.path.strip_prefix(FILES_DIR).is_none_or(|below| below.starts_with("/secret-"))
    }

    pub fn known_content(&self) -> Option<&[u8]> {
        self.unread.is_none().then_some(&self.content)
    }

    /// Whether the content differs, as far as that can be known. Ciphertext also differs when it is only made anew.
    pub fn differs_from(&self, other: &Self) -> bool {
        match (&self.unread, &other.unread) {
            (None, None) => self.content != other.content,
            (Some(own), Some(other)) => {
                own.encrypted != other.encrypted || own.path.file_name() != other.path.file_name()
            }
            (Some(unread), None) | (None, Some(unread)) => unread.encrypted.is_some(),
        }
    }

    pub fn make_secret(&mut self) {
        (self.secret, self.mode) = (true, self.mode & 0o700);
    }
}

fn content_folder(content: &[u8], secret: bool) -> String {
    short_hash(&[&[u8::from(secret)], content].concat())
}

fn path_in(folder: &str, local: &Path) -> String {
    format!("{FILES_DIR}/{folder}/{}", plain_name(local))
}

fn plain_name(local: &Path) -> String {
    let name = local.file_name().unwrap_or_default().to_string_lossy();
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_")
}
