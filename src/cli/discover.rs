//! Finds the inputs in a folder.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::disk::read_up_to;
use super::output::{self, CannotRun};
use crate::inputs::sniff::{self, Sniffed};
use crate::source::printable;

const MAX_NAMES: usize = 500_000;
/// Far above any input that a person keeps, and below most data.
const MAX_SNIFFED_BYTES: usize = 4 << 20;

/// These hold other people's files, or parts of an inventory.
const SKIPPED: [&str; 6] = [".git", ".terraform", "node_modules", "vendor", "group_vars", "host_vars"];
/// Of a Kubespray checkout, only the user's own inventories count.
const KUBESPRAY_ROLES: [&str; 2] = ["roles/kubespray_defaults", "roles/kubespray-defaults"];
const KUBESPRAY_OWN: [&str; 7] = ["roles", "tests", "contrib", "extra_playbooks", "test-infra", "sample", "local"];

/// Whether the folder itself holds the hosts file of a Kubespray inventory.
pub fn is_inventory(folder: &Path) -> bool {
    let mut paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.any(|path| matches!(sniff_file(&path), Some(Sniffed::Hosts)))
}

/// In the order of their paths. No link to a folder is followed.
pub fn inputs_in(folder: &Path) -> Result<Vec<PathBuf>, CannotRun> {
    let mut walk = WalkBuilder::new(folder);
    // What is found must not depend on whose machine it is, so no `.gitignore` above the repository counts.
    let is_in_git = real(folder).ancestors().any(|above| above.join(".git").exists());
    walk.hidden(false).ignore(false).git_global(false).require_git(is_in_git).parents(is_in_git);
    walk.filter_entry(|entry| !is_skipped(entry));
    let (mut inputs, mut cluster_files, mut parts) =
        (BTreeSet::<PathBuf>::new(), Vec::new(), HashSet::<PathBuf>::new());
    for (index, entry) in walk.build().enumerate() {
        if index == MAX_NAMES {
            let message = format!("{} holds more than {MAX_NAMES} files", folder.display());
            return Err(CannotRun::new(message).hint("name a folder further in"));
        }
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(error) if index == 0 => return Err(CannotRun::new(format!("cannot read {error}"))),
            Err(error) => {
                output::say(&format!("passed over {}\n", printable(&error.to_string())));
                continue;
            }
        };
        let beside = path.parent().unwrap_or(folder).to_owned();
        match sniff_file(&path) {
            Some(Sniffed::ClusterFile) => cluster_files.push(path),
            Some(Sniffed::Hosts) => inputs.extend([inventory_of(beside)]),
            Some(Sniffed::Input) => inputs.extend([path]),
            Some(Sniffed::Kustomization(patches)) => parts.extend(patches.iter().map(|it| real(&beside.join(it)))),
            None => {}
        }
    }
    inputs.extend(without_bases(cluster_files));
    // A file that links lead to counts once.
    let whole = inputs.into_iter().filter(|path| parts.insert(real(path)));
    Ok(whole.map(|path| path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned)).collect())
}

/// An inventory may keep its hosts files in a folder of their own.
fn inventory_of(folder: PathBuf) -> PathBuf {
    let is_for_hosts = folder.file_name().is_some_and(|name| name == "hosts" || name == "hosts.d");
    match folder.parent() {
        Some(above) if is_for_hosts => above.to_owned(),
        _ => folder,
    }
}

fn is_skipped(entry: &DirEntry) -> bool {
    let is_among = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
    let is_checkout = |folder: &Path| KUBESPRAY_ROLES.iter().any(|role| folder.join(role).is_dir());
    entry.depth() > 0
        && (is_among(&SKIPPED) || is_among(&KUBESPRAY_OWN) && entry.path().ancestors().skip(1).take(2).any(is_checkout))
}

fn sniff_file(path: &Path) -> Option<Sniffed> {
    if !sniff::may_be_input(path) {
        return None;
    }
    sniff::sniff(path, &text_of(path)?)
}

/// `None` for a pipe, a device, a huge file or a binary one. Text in another encoding is kept, to be reported.
fn text_of(path: &Path) -> Option<String> {
    let found = path.metadata().ok()?;
    if !found.is_file() || found.len() > MAX_SNIFFED_BYTES as u64 {
        return None;
    }
    let read = File::open(path).and_then(|file| read_up_to(file, MAX_SNIFFED_BYTES));
    let say =
        |error: std::io::Error| output::say(&format!("passed over {}: {error}\n", printable(&path.to_string_lossy())));
    let mut bytes = read.map_err(say).ok()?;
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        // Of UTF-16, what is ASCII is enough to tell an input by.
        bytes.retain(|byte| *byte != 0 && byte.is_ascii());
    }
    if bytes.contains(&0) { None } else { Some(String::from_utf8_lossy(&bytes).into_owned()) }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// A base is checked with each file that extends it. Files that extend each other stay, so that the loop is reported.
fn without_bases(files: Vec<PathBuf>) -> Vec<PathBuf> {
    let all: Vec<(PathBuf, HashSet<PathBuf>)> = files.iter().map(|path| (real(path), bases_of(path))).collect();
    let is_base = |(own, own_bases): &(PathBuf, HashSet<PathBuf>)| {
        all.iter().any(|(other, bases)| bases.contains(own) && !own_bases.contains(other))
    };
    files.into_iter().zip(&all).filter(|(_, file)| !is_base(file)).map(|(path, _)| path).collect()
}

/// All that a file extends, however indirectly.
fn bases_of(file: &Path) -> HashSet<PathBuf> {
    let (mut bases, mut waiting) = (HashSet::new(), vec![file.to_owned()]);
    while let Some(path) = waiting.pop() {
        for name in sniff::extended_files(&text_of(&path).unwrap_or_default()) {
            let base = path.parent().unwrap_or(Path::new("")).join(name);
            if bases.insert(real(&base)) {
                waiting.push(base);
            }
        }
    }
    bases
}
