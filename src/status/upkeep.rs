//! The certificate that ends first, and the last backup.

use serde::Serialize;

use super::codes::BACKUP_OVERDUE;
use crate::finding::Finding;
use crate::observe::LastBackup;
use crate::observe::status::State;
use crate::plan::Situation;
use crate::plan::inventory::{DAY, Entry, Renewal, inventory, timestamp};
use crate::report::count;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Expiry {
    pub name: String,
    pub node: String,
    pub not_after: String,
    pub seconds_left: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backup {
    pub node: String,
    pub time: String,
    pub age_seconds: u64,
}

/// Leaves out those whose end breaks nothing, and those that a kubelet will replace in time.
pub fn first_expiry(at: Situation) -> Option<Expiry> {
    let matters = |it: &Entry| it.is_due() || !matches!(it.renewal, Renewal::SelfSigned | Renewal::Rotation);
    let mut first: Option<Expiry> = None;
    for (node, machine) in at.machines() {
        for entry in inventory(machine).into_iter().filter(matters) {
            let (Some(seconds_left), Some(not_after)) = (entry.left, entry.end()) else { continue };
            if first.as_ref().is_none_or(|known| not_after < known.not_after) {
                first = Some(Expiry { name: entry.name, node: node.name.clone(), not_after, seconds_left });
            }
        }
    }
    first
}

/// The newest of the times that `time_of` gives. Its age is by the clock that wrote it.
pub fn newest_backup(state: &State, time_of: fn(&LastBackup) -> Option<u64>) -> Option<Backup> {
    let of_node = |(node, backup): (&String, &LastBackup)| {
        let (time, now) = (time_of(backup)?, state.machine(node)?.now / 1000);
        Some(Backup { node: node.clone(), time: timestamp(time as i64), age_seconds: now.saturating_sub(time) })
    };
    state.backups.iter().filter_map(of_node).min_by_key(|backup| backup.age_seconds)
}

/// A timer that is missing or stopped is drift.
pub fn backup_findings(at: Situation, state: &State) -> Vec<Finding> {
    let Some(wanted) = &at.cluster.backups else { return Vec::new() };
    let warning = |message: String, node: &String| Finding {
        nodes: vec![node.clone()],
        ..BACKUP_OVERDUE.warning(&wanted.origin, message).help("`journalctl -u burgee-backup` on the node tells why")
    };
    let failed = state.backups.iter().filter_map(|(node, backup)| Some((node, backup.failure.as_ref()?)));
    let mut findings: Vec<Finding> =
        failed.map(|(node, said)| warning(format!("the timer's last backup has failed: {said}"), node)).collect();
    if let Some(newest) = newest_backup(state, |backup| backup.newest_kept)
        && newest.age_seconds > 2 * wanted.every.as_secs()
        && findings.is_empty()
    {
        findings.push(warning(format!("the timer's newest backup is {} old", span(newest.age_seconds)), &newest.node));
    }
    findings
}

/// "5 minutes", "30 hours" or "265 days".
pub fn span(seconds: u64) -> String {
    const TWO_DAYS: u64 = 2 * DAY as u64;
    match seconds {
        ..7200 => count(seconds as usize / 60, "minute"),
        7200..TWO_DAYS => count(seconds as usize / 3600, "hour"),
        _ => count((seconds / DAY as u64) as usize, "day"),
    }
}
