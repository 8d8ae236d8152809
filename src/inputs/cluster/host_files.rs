//! The files that the cluster file places, as the rules see them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::model::cluster::{Bundle, NodeFile};
use crate::model::{Content, Group, HostFile, HostFiles};
use crate::source::{Derived, Layer};

/// Gives each group the files of its bundle. Groups with the same files share them.
pub fn fill(groups: &mut [Group], bundles: &[Bundle]) {
    let mut known: BTreeMap<Vec<Identity>, HostFiles> = BTreeMap::new();
    for (group, bundle) in groups.iter_mut().zip(bundles) {
        let identities: Vec<Identity> = bundle.files.iter().map(Identity::of).collect();
        group.files = known.entry(identities).or_insert_with(|| of_bundle(bundle)).clone();
    }
}

/// Stands for the content too: a file that has no local path is named after its content.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    path: &'a str,
    local_path: Option<&'a Path>,
    secret: bool,
    layer: Layer,
    written_at: Option<(&'a Path, usize)>,
}

impl<'a> Identity<'a> {
    fn of(file: &'a NodeFile) -> Self {
        Self {
            path: &file.path,
            local_path: file.local_path.as_deref(),
            secret: file.secret,
            layer: file.origin.layer,
            written_at: file.origin.place.as_ref().map(|place| (place.path(), place.bytes().start)),
        }
    }
}

fn of_bundle(bundle: &Bundle) -> HostFiles {
    let mut files = HostFiles::default();
    for file in bundle.files.iter().cloned() {
        files.insert_lazily(file.path.clone(), move || HostFile { content: content(&file), origin: file.origin });
    }
    files
}

fn content(file: &NodeFile) -> Content {
    // An absent or encrypted file has a finding of its own.
    let Some(bytes) = file.known_content() else { return Content::Unknown(None) };
    match (&file.local_path, &file.origin.place) {
        (Some(path), _) if file.secret => Content::of_bytes(path, bytes).kept_secret(),
        (Some(path), _) => Content::of_bytes(path, bytes),
        // A file of burgee's own making stands where the user asked for it, such as at a preset's name.
        (None, Some(asked_for)) => {
            let mut text = Derived::default();
            text.put(&String::from_utf8_lossy(bytes), asked_for);
            Content::Text(text.finish(asked_for))
        }
        (None, None) => Content::Unknown(None),
    }
}
