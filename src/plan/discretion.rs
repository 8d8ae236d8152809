//! Keeps a plan's paths and digests from confirming a guessed secret to its reader.

use std::collections::BTreeSet;

use crate::model::cluster::{Cluster, FILES_DIR};
use crate::observe::{Observed, digest};
use crate::secrecy::MASK;

#[derive(Default)]
pub struct Discretion {
    /// Known to the first node's root alone, and the same from run to run.
    salt: String,
    /// Those on the nodes that are named after a secret's content, be it a present one or one that is being replaced.
    folders: BTreeSet<String>,
}

impl Discretion {
    pub fn of(cluster: &Cluster, observed: &Observed) -> Self {
        let mut found = Self::default();
        for (node, machine) in cluster.nodes.iter().filter_map(|node| Some((node, observed.any_machine(&node.name)?))) {
            if found.salt.is_empty() {
                found.salt.clone_from(&machine.salt);
            }
            for (path, (folder, name)) in
                machine.files_below(FILES_DIR).filter_map(|it| Some((it, it.rsplit_once('/')?)))
            {
                let is_secrets =
                    node.bundle.files.iter().any(|file| file.secret && file.path.ends_with(&format!("/{name}")));
                let is_telling = (is_secrets || machine.files[path].mode & 0o077 == 0) && !folder.contains("/secret-");
                if is_telling {
                    found.folders.insert(folder.to_owned());
                }
            }
        }
        found
    }

    /// A digest that only someone who is root on the cluster can make again.
    pub fn seal(&self, plain_digest: &str) -> String {
        digest(format!("{} {plain_digest}", self.salt))
    }

    /// A volume that burgee makes is named after its folder, and so tells as much.
    pub fn hide_in(&self, text: &str) -> String {
        self.folders.iter().fold(text.to_owned(), |text, folder| {
            let volume = format!("burgee-{:.12}", digest(folder));
            text.replace(folder, &format!("{FILES_DIR}/{MASK}")).replace(&volume, &format!("burgee-{MASK}"))
        })
    }
}
