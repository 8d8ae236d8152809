//! Which files Ansible takes hosts from, and in which format.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Inventory, characters, ini, recognises, yaml};
use crate::finding::{Finding, MALFORMED};
use crate::inputs::kubespray::codes::SKIPPED_INVENTORY;
use crate::inputs::kubespray::definitions::{Loader, MAX_FOLDER_DEPTH};
use crate::source::{Layer, Origin, Source};

/// Adds the hosts and groups of a file or a folder.
pub fn read(path: &Path, inventory: &mut Inventory, loader: &mut Loader) -> Result<(), Box<Finding>> {
    let sources =
        if loader.files.is_folder(path) { in_folder(path, loader) } else { Vec::from_iter(loader.source(path)) };
    sources.iter().try_for_each(|source| read_file(source, inventory, loader))
}

fn read_file(source: &Arc<Source>, inventory: &mut Inventory, loader: &mut Loader) -> Result<(), Box<Finding>> {
    if ini::recognises(source.text()) || !(is_named_as_yaml(source) || recognises(source)) {
        // A source's text starts after the mark.
        if loader.files.read(source.path()).is_ok_and(|bytes| bytes.starts_with("\u{feff}".as_bytes())) {
            loader.findings.push(characters::byte_order_mark(source));
        }
        return ini::read(source, inventory, &mut loader.findings);
    }
    if is_misnamed_yaml(source) {
        let finding =
            MALFORMED.error(&Origin::of_path(source.path()), "Ansible reads no YAML from a file with this ending");
        loader.findings.push(finding.help("end its name in `.yml`"));
    }
    let Some(document) = loader.document(source, Layer::Cluster) else { return Ok(()) };
    yaml::read(&document, inventory, &mut loader.findings)
}

fn is_named_as_yaml(source: &Source) -> bool {
    source.path().extension().is_some_and(|it| it == "yml" || it == "yaml" || it == "json")
}

fn is_misnamed_yaml(source: &Source) -> bool {
    source.path().extension().is_some() && !is_named_as_yaml(source) && !ini::recognises(source.text())
}

fn in_folder(folder: &Path, loader: &mut Loader) -> Vec<Arc<Source>> {
    let paths = candidates(folder, loader, 0);
    let is_skipped =
        |source: &Arc<Source>| source.path().extension().is_some_and(|it| it == "ini") || is_misnamed_yaml(source);
    let (skipped, read): (Vec<_>, Vec<_>) =
        paths.iter().filter_map(|path| loader.source(path)).filter(recognises).partition(is_skipped);
    for source in skipped.iter().filter(|source| lists_hosts(source)) {
        let message = "Ansible skips a file with this ending when it is given the folder";
        let finding = SKIPPED_INVENTORY.warning(&Origin::of_path(source.path()), message);
        loader.findings.push(finding.help("name the hosts file itself, to Ansible and to burgee"));
    }
    // Where there is nothing else, they must be what is meant.
    if read.is_empty() { skipped } else { read }
}

/// The sample's `inventory.ini` has none, and often stays in a copy of it.
fn lists_hosts(source: &Arc<Source>) -> bool {
    let Ok(mut inventory) = Inventory::empty(Path::new("")) else { return false };
    ini::read(source, &mut inventory, &mut Vec::new()).is_err() || !inventory.hosts.is_empty()
}

/// The files of an inventory folder that may list hosts.
fn candidates(folder: &Path, loader: &Loader, depth: usize) -> Vec<PathBuf> {
    const SKIPPED: [&str; 5] = ["group_vars", "host_vars", "vars_plugins", "artifacts", "credentials"];
    // Kubespray's `ansible.cfg` replaces Ansible's own list, which also has `.txt`.
    const SKIPPED_ENDINGS: [&str; 12] =
        ["~", ".orig", ".bak", ".cfg", ".retry", ".pyc", ".pyo", ".creds", ".gpg", ".swp", ".md", ".rst"];
    let mut names = loader.files.list(folder).unwrap_or_default();
    names.retain(|name| !name.starts_with('.') && !SKIPPED.contains(&name.as_str()));
    names.retain(|name| depth < MAX_FOLDER_DEPTH && !SKIPPED_ENDINGS.iter().any(|ending| name.ends_with(ending)));
    let below = |path: PathBuf| match loader.files.is_folder(&path) {
        true => candidates(&path, loader, depth + 1),
        false => {
            Vec::from_iter(loader.files.read(&path).is_ok_and(|bytes| str::from_utf8(&bytes).is_ok()).then_some(path))
        }
    };
    names.iter().flat_map(|name| below(folder.join(name))).collect()
}
