//! Which of the systemd units that a node's `files` name are to restart.

use super::site::Site;
use crate::observe::{Placed, digest};
use crate::plan::resources::units::Restarts;
use crate::plan::{Change, SettingName, Subject};

/// Those of a file whose content changes, those that are older than their file, and those of an interrupted change.
pub fn compare<'a>(site: &Site<'a>) -> (Restarts<'a>, Vec<Change>) {
    let machine = site.machine;
    let (mut lists, mut changes) = (vec![machine.daemons.interrupted.clone()], Vec::new());
    for file in site.node.bundle.files.iter().filter(|file| !file.restart_units.is_empty()) {
        let is_changed = machine.files.get(&file.path).is_none_or(|there| there.digest != digest(&file.content));
        let is_stale = |unit: &String| {
            let started = machine.daemons.units.get(unit).and_then(|unit| unit.started);
            started.is_some_and(|started| machine.has_changed_since(&file.path, started))
        };
        let due: Vec<String> = file.restart_units.iter().filter(|it| is_changed || is_stale(it)).cloned().collect();
        for unit in due.iter().filter(|unit| !is_changed && !lists.iter().flatten().any(|it| it == *unit)) {
            let from = format!("older than {}", file.path);
            let change = Change::new(Subject::Service(unit.clone()), SettingName::Process, from, "restarted");
            changes.push(Change { origin: Some(file.origin.clone()), ..change });
        }
        lists.push(due);
    }
    let mut restarts = Restarts::of(machine, &lists);
    let is_deleted = |it: &Placed| site.placed(&it.path).is_none() && !machine.files.contains_key(&it.path);
    restarts.of_deleted = machine.all_placed().into_iter().filter(is_deleted).flat_map(|it| it.restart_units).collect();
    (restarts, changes)
}
