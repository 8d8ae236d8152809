//! Pairs the files that two cluster files place on a node, and keeps the secret ones out of sight.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::catalog::Component;
use crate::model::cluster::{Bundle, Cluster, FILES_DIR, NodeFile};
use crate::observe::digest;
use crate::plan::resources::components::work::{describe_file, describe_new_secret};
use crate::plan::{Change, Reader, SettingName, Subject, Values};

/// Content that either cluster file takes for secret, under whatever name.
pub struct Secrets<'a>(BTreeSet<&'a [u8]>);

/// Neither side is secret.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileEdit<'a> {
    /// With `setting`, those of the change that it belongs to.
    pub component: Subject,
    pub setting: String,
    /// The path on the node, or only the name of a `$file`.
    pub file: &'a str,
    /// Empty for a new file.
    pub old: &'a [u8],
    pub new: &'a [u8],
}

impl<'a> Secrets<'a> {
    pub fn of(clusters: [&'a Cluster; 2]) -> Self {
        let nodes = clusters.into_iter().flat_map(|cluster| cluster.nodes.iter().chain(&cluster.empty_pools));
        let secret = nodes.flat_map(|node| &node.bundle.files).filter(|file| file.secret && !file.content.is_empty());
        Self(secret.map(|file| &*file.content).collect())
    }

    fn has(&self, file: &NodeFile) -> bool {
        file.secret || self.0.contains(&*file.content)
    }

    /// One side of an edit gives most of the other away.
    fn has_either(&self, old: Option<&NodeFile>, new: &NodeFile) -> bool {
        self.has(new) || old.is_some_and(|old| self.has(old))
    }
}

/// The changes to the items of `files` and to any other file that keeps its path, and the components that restart.
pub fn listed(old: &Bundle, new: &Bundle, secrets: &Secrets) -> (Vec<Change>, BTreeSet<Component>) {
    let (mut changes, mut restarts) = (Vec::new(), BTreeSet::new());
    for file in new.files.iter().filter(|file| is_item(file) || at_path(old, &file.path).is_some()) {
        let (was, setting) = (at_path(old, &file.path), format!("file {}", file.path));
        let is_new = was.is_none_or(|was| was.differs_from(file));
        if is_new || was.is_some_and(|was| was.mode != file.mode) {
            let is_secret = secrets.has_either(was, file);
            let describe = |file: &NodeFile| describe_file(&digest(&file.content), file.mode, is_secret);
            let to = if is_secret && is_new && was.is_some() { describe_new_secret(file.mode) } else { describe(file) };
            changes.push(Change::new(Subject::Node, setting.as_str(), was.map(describe), to));
            if is_new {
                restarts.extend(&file.restart);
            }
        }
        let Some(was) = was else { continue };
        if was.secret != file.secret {
            changes.push(Change::new(Subject::Node, format!("secrecy of {setting}"), was.secret, file.secret));
        }
        let [from, to] = [was, file].map(restarted_by);
        if from != to {
            changes.push(Change::new(Subject::Node, format!("restart for {setting}"), from, to));
        }
    }
    let dropped = items(old).filter(|was| at_path(new, &was.path).is_none());
    // Only the node knows whether it had the file before, or has edited it since.
    let fate = "deleted, if it is still burgee's";
    changes.extend(dropped.map(|was| Change::new(Subject::Node, format!("file {}", was.path), "listed", fate)));
    (changes, restarts)
}

/// The systemd units that restart for a file with new content.
pub fn unit_restarts(old: &Bundle, new: &Bundle) -> Vec<Change> {
    let mut told = BTreeSet::new();
    let mut changes = Vec::new();
    for file in items(new).filter(|file| at_path(old, &file.path).is_none_or(|was| was.differs_from(file))) {
        for unit in file.restart_units.iter().filter(|unit| told.insert(*unit)) {
            let from = format!("older than {}", file.path);
            let change = Change::new(Subject::Service(unit.clone()), SettingName::Process, from, "restarted");
            changes.push(Change { origin: Some(file.origin.clone()), ..change });
        }
    }
    changes
}

fn restarted_by(file: &NodeFile) -> Json {
    file.restart.iter().map(|it| json!(it)).chain(file.restart_units.iter().map(|it| json!(it))).collect()
}

pub fn edits_of_listed<'a>(old: &'a Bundle, new: &'a Bundle, secrets: &Secrets) -> Vec<FileEdit<'a>> {
    let mut edits = Vec::new();
    for file in items(new) {
        let was = at_path(old, &file.path);
        if !secrets.has_either(was, file) {
            edits.extend(edit(Subject::Node, format!("file {}", file.path), was, file));
        }
    }
    edits
}

/// The edits of the `$file`s that a component's settings name. Takes a secret's digest out of `changes`.
pub fn of_settings<'a>(
    reader: Reader,
    (old, before): (&'a Bundle, &Values),
    (new, after): (&'a Bundle, &Values),
    secrets: &Secrets,
    changes: &mut [Change],
) -> Vec<FileEdit<'a>> {
    let shows_fields = changes.iter().any(|change| change.key().is_some_and(|key| key.starts_with('/')));
    let (mut edits, mut hidden) = (Vec::new(), Vec::<&NodeFile>::new());
    // The volume that a `$file` implies has its path for a name.
    for setting in before.differing(after).filter(|name| !name.contains(FILES_DIR)) {
        let (from, to) = (named_in(old, before.get(setting)), named_in(new, after.get(setting)));
        hidden.extend(from.iter().copied().filter(|was| secrets.has(was)));
        let is_generated = reader.setting(setting).is_some_and(|it| it.origin.via.as_deref() == Some("config"));
        for (was, file) in pairs(&from, &to) {
            if secrets.has_either(was, file) {
                hidden.extend(was.into_iter().chain([file]));
            } else if !is_generated || !shows_fields {
                edits.extend(edit(reader.component.into(), setting.to_owned(), was, file));
            }
        }
    }
    // A file that is secret on its own side has no digest to show in its path.
    for (folder, _) in hidden.iter().filter(|file| !file.secret).filter_map(|file| file.path.rsplit_once('/')) {
        for value in changes.iter_mut().flat_map(|change| [&mut change.from, &mut change.to]) {
            let text = value.to_string().replace(folder, &format!("{FILES_DIR}/(secret)"));
            *value = serde_json::from_str(&text).unwrap_or_default();
        }
    }
    edits
}

fn edit<'a>(component: Subject, setting: String, was: Option<&'a NodeFile>, now: &'a NodeFile) -> Option<FileEdit<'a>> {
    let (old, new) = (was.map_or(&[][..], |was| &*was.content), &*now.content);
    let file = if is_item(now) { &*now.path } else { name(now) };
    (old != new).then_some(FileEdit { component, setting, file, old, new })
}

/// Each file that a setting newly names, with the one that it replaces: that of the same name, or else any.
fn pairs<'a>(from: &[&'a NodeFile], to: &[&'a NodeFile]) -> Vec<(Option<&'a NodeFile>, &'a NodeFile)> {
    let lacks = |files: &[&NodeFile], file: &NodeFile| files.iter().all(|other| other.path != file.path);
    let mut gone: Vec<&'a NodeFile> = from.iter().copied().filter(|was| lacks(to, was)).collect();
    let mut pairs = Vec::new();
    for file in to.iter().copied().filter(|file| lacks(from, file)) {
        let at = gone.iter().position(|was| name(was) == name(file)).unwrap_or(0);
        pairs.push(((at < gone.len()).then(|| gone.remove(at)), file));
    }
    pairs
}

fn named_in<'a>(bundle: &'a Bundle, value: Option<&Json>) -> Vec<&'a NodeFile> {
    let text = value.map(ToString::to_string).unwrap_or_default();
    bundle.files.iter().filter(|file| !is_item(file) && text.contains(&file.path)).collect()
}

fn items(bundle: &Bundle) -> impl Iterator<Item = &NodeFile> {
    bundle.files.iter().filter(|file| is_item(file))
}

/// Whether it is an item of `files`, at a path of the user's choosing.
fn is_item(file: &NodeFile) -> bool {
    !file.path.starts_with(FILES_DIR)
}

fn at_path<'a>(bundle: &'a Bundle, path: &str) -> Option<&'a NodeFile> {
    bundle.files.iter().find(|file| file.path == path)
}

fn name(file: &NodeFile) -> &str {
    file.path.rsplit('/').next().unwrap_or_default()
}
