//! How far an interrupted reboot has come, by the records on the nodes.

use std::collections::BTreeMap;

use crate::finding::Finding;
use crate::observe::boot::{Boot, LastReboot, UnfinishedReboot};
use crate::plan::codes::REBOOT_UNFINISHED;
use crate::plan::inventory::timestamp;
use crate::report::count;
use crate::source::Origin;

/// The copies of the record, as one. They differ only where a run was cut off between two of them.
pub fn record<'a>(boots: impl IntoIterator<Item = &'a Boot>) -> Option<UnfinishedReboot> {
    let mut copies: Vec<UnfinishedReboot> = boots.into_iter().filter_map(|it| it.unfinished_reboot.clone()).collect();
    copies.sort_by_key(|copy| copy.began);
    copies.into_iter().reduce(|mut earlier, mut later| {
        earlier.nodes.append(&mut later.nodes);
        UnfinishedReboot { nodes: earlier.nodes, ..later }
    })
}

/// The node's own record, if it has booted since the run with this ticket told it to.
pub fn rebooted<'a>(boot: &'a Boot, ticket: &str) -> Option<&'a LastReboot> {
    boot.last_reboot.as_ref().filter(|last| last.ticket == ticket && last.boot != boot.id)
}

/// The warning that a reboot has begun and not ended, with the nodes that are left. `boots` are by node.
pub fn unfinished<'a>(boots: impl IntoIterator<Item = (&'a str, &'a Boot)>) -> Option<Finding> {
    let boots: BTreeMap<&str, &Boot> = boots.into_iter().collect();
    let record = record(boots.values().copied())?;
    let is_finished = |node: &str, ticket: &str| {
        boots.get(node).and_then(|boot| rebooted(boot, ticket)).is_some_and(|last| last.finished)
    };
    let left = record.nodes.iter().filter(|(node, ticket)| !is_finished(node, ticket));
    let nodes: Vec<String> = left.map(|(node, _)| node.clone()).collect();
    let message = format!("{} is unfinished, with {} left", title(&record), count(nodes.len(), "node"));
    let finding = REBOOT_UNFINISHED.warning(&Origin::default(), message);
    Some(Finding { nodes, ..finding.help("unless it is still running, run the same `burgee reboot` again") })
}

pub fn title(record: &UnfinishedReboot) -> String {
    format!("the reboot that began at {}", timestamp(i64::try_from(record.began).unwrap_or(i64::MAX)))
}
