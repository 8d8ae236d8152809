//! `addons`: files of Kubernetes objects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{local, shape};
use crate::check::fields::{DUPLICATE_KEY, repeated_keys};
use crate::finding::{Finding, MALFORMED};
use crate::inputs::cluster::codes::{ADDON_SKIPPED, DUPLICATE_SETTING, INVALID_SETTING, UNREADABLE_FILE};
use crate::model::cluster::{Addon, Object, ObjectId};
use crate::source::{Entry, Files, Layer, Origin, Source, Tree};

/// How far down a subfolder is searched for manifests. It ends a walk through links that lead in circles.
const SEARCH_DEPTH: usize = 4;

pub fn read(entry: Option<&Entry>, files: &dyn Files, findings: &mut Vec<Finding>) -> Vec<Addon> {
    let (mut addons, mut read, mut passed_over) = (Vec::new(), BTreeSet::new(), Vec::new());
    for item in entry.map(shape::items).unwrap_or_default() {
        let (chosen, others) = paths(&item, files, findings);
        passed_over.extend(others.into_iter().map(|path| (path, item.origin.clone())));
        for path in chosen {
            if read.insert(real_path(&path, files)) {
                addons.push(addon(path, &item.origin, files, findings));
            }
        }
    }
    for (path, at) in passed_over {
        if let Some(manifest) = unread_manifest(path, SEARCH_DEPTH, &read, files) {
            let finding = ADDON_SKIPPED.warning(&at, format!("`{}` is not applied", manifest.display()));
            findings.push(finding.setting("addons").help("list it, or its own folder, in `addons`"));
        }
    }
    let mut seen = BTreeMap::new();
    for object in addons.iter().flat_map(|addon| &addon.objects) {
        if let Some(first) = seen.insert(object.id.canonical(), &object.origin) {
            let finding = DUPLICATE_SETTING.error(&object.origin, format!("the addons hold {} twice", object.id));
            findings.push(finding.setting("addons").related(first, "the other one").help("keep one of them"));
        }
    }
    addons
}

/// A folder stands for the manifests directly in it, by name. The second list is what else it holds.
fn paths(item: &Entry, files: &dyn Files, findings: &mut Vec<Finding>) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let Some(written) = shape::text(item, findings) else { return Default::default() };
    if written.contains("://") {
        let finding = INVALID_SETTING.error(&item.origin, "an addon is a local file, and burgee downloads nothing");
        findings.push(finding.setting("addons").help("save it beside the cluster file, so that git has what runs"));
        return Default::default();
    }
    let path = local::path(written, &item.origin);
    if !files.is_folder(&path) {
        return (vec![path], Vec::new());
    }
    let (chosen, others): (Vec<_>, _) = visible(&path, files).partition(|it| is_manifest(&it.to_string_lossy()));
    if chosen.is_empty() {
        let finding = UNREADABLE_FILE.error(&item.origin, format!("the folder `{}` has no manifest", path.display()));
        findings.push(finding.setting("addons").help("they lie directly in it, and end in `.yaml`, `.yml` or `.json`"));
        return Default::default();
    }
    (chosen, others)
}

fn visible(folder: &Path, files: &dyn Files) -> impl Iterator<Item = PathBuf> {
    let names = files.list(folder).unwrap_or_default().into_iter();
    names.filter(|name| !name.starts_with('.')).map(|name| folder.join(name))
}

fn is_manifest(name: &str) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end))
}

/// The first file at or below `path` that looks meant as a manifest, and that no item of `addons` has brought in.
fn unread_manifest(path: PathBuf, depth: usize, read: &BTreeSet<PathBuf>, files: &dyn Files) -> Option<PathBuf> {
    if files.is_folder(&path) {
        let depth = depth.checked_sub(1)?;
        return visible(&path, files).find_map(|below| unread_manifest(below, depth, read, files));
    }
    // Some editors add `.txt` to any name.
    let is_meant = is_manifest(path.to_string_lossy().to_lowercase().trim_end_matches(".txt"));
    (is_meant && !read.contains(&real_path(&path, files))).then_some(path)
}

/// The same for a file and for each link to it. `identity` follows the links in all but the last name of a path.
fn real_path(path: &Path, files: &dyn Files) -> PathBuf {
    let mut real = files.identity(&path.join("name"));
    real.pop();
    real
}

fn addon(path: PathBuf, at: &Origin, files: &dyn Files, findings: &mut Vec<Finding>) -> Addon {
    let mut addon = Addon { path, objects: Vec::new(), unread: None };
    match local::read_or_encrypted(files, &addon.path, at) {
        Ok(Ok(source)) => addon.objects = objects(&source, at, files, findings),
        Ok(Err(unread)) => {
            findings.push(unread.note());
            addon.unread = Some(unread.into());
        }
        Err(finding) => findings.push(*finding),
    }
    addon
}

fn objects(source: &Arc<Source>, at: &Origin, files: &dyn Files, findings: &mut Vec<Finding>) -> Vec<Arc<Object>> {
    let (mut own, mut objects, path) = (Vec::new(), Vec::new(), source.path());
    match files.documents(source, Layer::Cluster) {
        Ok(documents) => documents.iter().for_each(|document| collect(document, &mut objects, &mut own)),
        Err(error) => own.push(error.into()),
    }
    if objects.is_empty() && own.is_empty() {
        let finding = INVALID_SETTING.warning(at, format!("`{}` holds no object", path.display()));
        findings.push(finding.setting("addons").help("take it out of `addons`"));
    }
    // A finding quotes its line, and any line of a Secret may be secret.
    if source.text().contains("Secret") {
        let blank = blanked(source);
        let starts = objects.iter_mut().filter_map(|object| Arc::get_mut(object)?.origin.place.as_mut());
        let quoted = own.iter_mut().flat_map(|finding: &mut Finding| {
            finding.origin.place.iter_mut().chain(finding.related.iter_mut().map(|(place, _)| place))
        });
        starts.chain(quoted).for_each(|place| *place = blank.place(place.bytes()));
    }
    findings.extend(own);
    objects
}

/// The same lines and columns, with only the keys that every object has left to read.
fn blanked(source: &Source) -> Arc<Source> {
    let line = |line: &str| {
        let is_harmless = ["apiVersion:", "kind:", "metadata:", "---"].iter().any(|key| line.starts_with(key));
        if is_harmless && !line.contains(['{', ',']) {
            return line.to_owned();
        }
        line.bytes().map(|byte| if byte.is_ascii_whitespace() { byte as char } else { '*' }).collect()
    };
    Source::new(source.path(), &source.text().split_inclusive('\n').map(line).collect::<String>())
}

fn collect(document: &Tree, objects: &mut Vec<Arc<Object>>, findings: &mut Vec<Finding>) {
    let kind = document.text_at("/kind");
    if document.is_null() || kind.is_some_and(|kind| kind.ends_with("List")) && document.entry("items").is_some() {
        let items = document.items_at("/items");
        return items.iter().for_each(|item| collect(item, objects, findings));
    }
    for (first, entry) in repeated_keys(document) {
        let finding = DUPLICATE_KEY.warning(&entry.origin, "a key is written twice, and the later one stands");
        findings.push(finding.related(&first.origin, "first written here").help("keep one of them"));
    }
    let (json, origin) = (document.to_json(), document.origin.clone());
    let (message, help) = match ObjectId::of(&json) {
        _ if kind == Some("Kustomization") => {
            ("a Kustomization is no object of the API", "list the output of `kubectl kustomize` in its place")
        }
        Some(id) => return objects.push(Arc::new(Object { id, json, origin })),
        None => (
            "this document is not a Kubernetes object",
            "it needs `apiVersion`, `kind` and `metadata.name`, each as text",
        ),
    };
    findings.push(MALFORMED.error(&origin, message).setting("addons").help(help));
}
