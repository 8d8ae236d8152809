//! A static pod's volumes: those that are written, and one for each path that its settings name.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::files::is_plain_path;
use super::intent::Intent;
use crate::catalog::PathUse;
use crate::finding::Finding;
use crate::inputs::cluster::read::shape::{self, parsed};
use crate::kubeadm::{HOST_CA_FOLDERS, PATH_TYPES, container_list};
use crate::model::cluster::{NodeFile, short_hash};
use crate::source::{Entry, Origin, Tree, is_within};

/// Folders that hold far more than one setting needs, or that the image needs as they are.
const CROWDED: [&str; 12] = [
    "/etc/kubernetes",
    "/etc/kubernetes/manifests",
    "/etc/pki",
    "/etc/ssl",
    "/etc/ssl/private",
    "/usr/bin",
    "/usr/local",
    "/usr/local/bin",
    "/usr/share",
    "/var/lib",
    "/var/lib/kubelet",
    "/var/run",
];

pub struct NamedPath {
    pub path: String,
    pub usage: PathUse,
    pub is_secret: bool,
    pub origin: Origin,
}

/// The paths in a component's written flags and fields.
pub fn named_paths(intent: &Intent) -> Vec<NamedPath> {
    let mut named = Vec::new();
    let mut add = |name: &str, paths: Vec<&str>, origin: &Origin| {
        let notes = intent.facts.notes(name);
        // The names of flags that are newer than the catalog still say as much.
        let by_name = (intent.facts.flag(name).is_none() && name.ends_with("-file")).then_some(PathUse::ReadsFile);
        let Some(usage) = notes.path.or(by_name) else { return };
        for path in paths {
            let path = path.trim_end_matches('/').to_owned();
            named.push(NamedPath { path, usage, is_secret: notes.secret_file, origin: origin.clone() });
        }
    };
    for flag in intent.written_flags() {
        let value = flag.value.to_json();
        let paths = intent
            .facts
            .flag(&flag.key)
            .map_or_else(|| Vec::from_iter(value.as_str()), |it| intent.facts.paths(it, &value));
        add(&flag.key, paths, &flag.origin);
    }
    for (pointer, value) in intent.written_fields() {
        add(&pointer, Vec::from_iter(value.text()), &value.origin);
    }
    named
}

/// The component's `extraVolumes`. `pod` has the mounts of kubeadm and of the user's patches.
pub fn volumes(intent: &Intent, files: &[NodeFile], pod: &Tree, findings: &mut Vec<Finding>) -> Vec<Tree> {
    let mut volumes: Vec<Tree> = intent.list("volumes").iter().filter_map(|item| written(item, findings)).collect();
    let kubeadms = container_list(pod, intent.component, "volumeMounts");
    let mut paths = named_paths(intent);
    paths.extend(files.iter().map(|file| NamedPath {
        path: file.path.clone(),
        usage: PathUse::ReadsFile,
        is_secret: file.secret,
        origin: file.origin.clone(),
    }));
    // A writable folder first, since it serves readers too.
    paths.sort_by_key(|named| (!named.usage.is_written(), named.path.len()));
    let is_the_kernels = |path: &str| ["/dev", "/proc", "/sys"].iter().any(|folder| is_within(path, folder));
    for named in paths.iter().filter(|named| is_plain_path(&named.path) && !is_the_kernels(&named.path)) {
        let (path, path_type) = mount_for(named);
        let mounts = || {
            kubeadms
                .iter()
                .chain(&volumes)
                .filter_map(|mount| Some((mount.text_at("/mountPath")?.trim_end_matches('/'), mount)))
        };
        let covers = |(mounted, mount): (&str, &Tree)| {
            let is_automatic = mount.text_at("/name").is_some_and(|name| name.starts_with("burgee-"));
            is_within(&named.path, mounted)
                && !(is_automatic && named.usage.is_written() && mount.at("/readOnly").is_some())
        };
        if !mounts().any(|mount| covers(mount) || mount.0 == path) {
            let name = format!("burgee-{}", short_hash(path.as_bytes()));
            volumes.push(volume(&name, path, path, !named.usage.is_written(), path_type, &named.origin));
        }
    }
    volumes
}

/// A file's folder is mounted where that is safe: a mounted file would keep its old content when it is replaced.
fn mount_for(named: &NamedPath) -> (&str, &'static str) {
    let folder = Path::new(&named.path).parent().and_then(Path::to_str).unwrap_or("/");
    let is_crowded = folder.matches('/').count() < 2 || CROWDED.contains(&folder) || HOST_CA_FOLDERS.contains(&folder);
    match named.usage {
        PathUse::ReadsFolder => (&named.path, "Directory"),
        PathUse::WritesFolder => (&named.path, "DirectoryOrCreate"),
        PathUse::ReadsFile if is_crowded || folder == "/var/log" => (&named.path, "File"),
        PathUse::ReadsFile => (folder, "Directory"),
        PathUse::WritesFile if is_crowded => (&named.path, "FileOrCreate"),
        PathUse::WritesFile => (folder, "DirectoryOrCreate"),
    }
}

fn volume(name: &str, host_path: &str, mount_path: &str, read_only: bool, path_type: &str, at: &Origin) -> Tree {
    let mut json = json!({"name": name, "hostPath": host_path, "mountPath": mount_path});
    if read_only {
        json["readOnly"] = Json::Bool(true);
    }
    if !path_type.is_empty() {
        json["pathType"] = path_type.into();
    }
    Tree::from_json(&json, at)
}

fn written(item: &Tree, findings: &mut Vec<Finding>) -> Option<Tree> {
    let keys = ["name", "hostPath", "mountPath", "readOnly", "pathType"];
    shape::check_keys(&Entry::new("volumes", item.clone()), &keys, findings);
    shape::require(item, "a volume", &[("name", "audit"), ("hostPath", "/var/log/audit")], findings);
    let mut path =
        |key| parsed(item.entry(key)?, "a whole path", |path| path.starts_with('/').then_some(path), findings);
    let (host_path, mount_path) = (path("hostPath")?, path("mountPath"));
    let read_only = item.entry("readOnly").and_then(|entry| shape::boolean(entry, findings)).unwrap_or(false);
    let path_type = item.entry("pathType").and_then(|entry| shape::one_of(entry, &PATH_TYPES, findings));
    let name = shape::text(item.entry("name")?, findings)?;
    let mut tree =
        volume(name, host_path, mount_path.unwrap_or(host_path), read_only, path_type.unwrap_or(""), &item.origin);
    for entry in tree.entries_mut() {
        if let Some(written) = item.entry(&entry.key) {
            (entry.origin, entry.value.origin) = (written.origin.clone(), written.origin.clone());
        }
    }
    Some(tree)
}
