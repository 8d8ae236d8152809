//! What a node remembers of each file that burgee has put at a path that others may write too.

use serde::{Deserialize, Serialize};

use super::{Machine, digest};

/// Holds one record for each file: its path on the first line, where a script can read it, and then JSON.
pub const PLACED_DIR: &str = "/var/lib/burgee/placed";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Placed {
    #[serde(skip)]
    pub path: String,
    /// Of the content that burgee last wrote.
    pub digest: String,
    /// The node had a file there already.
    pub has_replaced: bool,
    /// The entry of `host.registries` that it belongs to. `None` for an item of `files`.
    pub registry: Option<String>,
    /// The components that restart for it, by name.
    pub restart: Vec<String>,
    pub restart_units: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Versioned {
    version: u32,
    #[serde(flatten)]
    placed: Placed,
}

impl Placed {
    pub fn record_path(path: &str) -> String {
        format!("{PLACED_DIR}/{:.32}", digest(path))
    }

    pub fn is_record(path: &str) -> bool {
        path.strip_prefix(PLACED_DIR).is_some_and(|name| name.starts_with('/'))
    }

    pub fn text(&self) -> String {
        format!("{}\n{}\n", self.path, serde_json::json!(Versioned { version: VERSION, placed: self.clone() }))
    }

    /// A record that cannot be read, as one of a later release, gives no right to delete anything.
    fn parse(text: &str) -> Option<Self> {
        let (path, json) = text.split_once('\n')?;
        let Versioned { version, placed } = serde_json::from_str(json).ok()?;
        (version == VERSION).then(|| Self { path: path.to_owned(), ..placed })
    }
}

impl Machine {
    pub fn placed(&self, path: &str) -> Option<Placed> {
        Placed::parse(self.text(&Placed::record_path(path))?)
    }

    /// In the order of their paths.
    pub fn all_placed(&self) -> Vec<Placed> {
        let mut all: Vec<Placed> =
            self.files_below(PLACED_DIR).filter_map(|record| Placed::parse(self.text(record)?)).collect();
        all.sort_by(|one, other| one.path.cmp(&other.path));
        all
    }

    /// The files of registries that only root may read, such as a client's key.
    pub fn registry_secrets(&self) -> Vec<String> {
        let paths = self.all_placed().into_iter().filter(|it| it.registry.is_some()).map(|it| it.path);
        paths.filter(|path| self.files.get(path).is_some_and(|file| file.mode & 0o077 == 0)).collect()
    }
}
