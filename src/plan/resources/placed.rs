//! Keeps a node's record of the files that burgee has placed, by which it later knows what it may delete.

use crate::model::cluster::NodeFile;
use crate::observe::{Machine, Placed, digest};
use crate::plan::FileWrite;

/// The write of a file's record, unless that is as it should be. It must come before the file's own: after an
/// interruption between the two, the file would be taken for somebody else's.
pub fn record(machine: &Machine, file: &NodeFile, registry: Option<&str>) -> Option<FileWrite> {
    let old = machine.placed(&file.path);
    let new = Placed {
        path: file.path.clone(),
        digest: digest(&file.content),
        has_replaced: old.as_ref().map_or(machine.files.contains_key(&file.path), |old| old.has_replaced),
        registry: registry.map(str::to_owned),
        restart: file.restart.iter().map(|component| component.name().to_owned()).collect(),
        restart_units: file.restart_units.clone(),
    };
    // The digest would confirm a guess at a secret.
    (old.as_ref() != Some(&new)).then(|| FileWrite::new(Placed::record_path(&file.path), 0o600, new.text()))
}
