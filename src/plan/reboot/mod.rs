//! The plan of `reboot`: drain, run, reboot, verify and uncordon, node by node.

mod progress;
mod turn;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::progress::unfinished;
use self::turn::{Left, Turn};
use super::codes::{
    API_DOWN, BOOT_DIFFERS, BOOT_FAILS, CHANGE_PENDING, CLUSTER_NAME, MIXED_CLUSTERS, NO_REBOOT_NEEDED, NOT_JOINED,
    REBOOT_UNFINISHED, RESTORE_UNFINISHED, WRONG_NODE,
};
use super::peers::Health;
use super::{Action, Draft, FileWrite, Phase, Plan, Situation, Task, boot, risks};
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::{HookScript, Node};
use crate::observe::boot::{Boot, REBOOT_PATH, REBOOT_VERSION, UnfinishedReboot};
use crate::observe::{Machine, digest};
use crate::source::Origin;

/// What the operator asks for.
#[derive(Clone, Default)]
pub struct Request {
    /// Only the nodes whose packages ask for a reboot.
    pub if_needed: bool,
    /// Runs on each node between its drain and its reboot.
    pub script: Option<Arc<HookScript>>,
}

/// `boots` has each node that was read, and `asking` those whose packages ask for a reboot.
pub fn plan(at: Situation, boots: &BTreeMap<String, Boot>, asking: &BTreeSet<String>, request: &Request) -> Plan {
    let mut draft = Draft::with_findings(refusals(at, boots));
    if draft.is_refused() {
        return at.plan(draft);
    }
    let earlier = progress::record(boots.values());
    let mut record = earlier.clone().unwrap_or_else(|| {
        let began = at.machines().next().map_or(0, |(_, machine)| machine.now / 1000);
        UnfinishedReboot { version: REBOOT_VERSION, began, nodes: BTreeMap::new() }
    });
    let script = request.script.as_ref().map(|script| digest(&script.text));
    let mut turns = Vec::new();
    for (node, machine) in at.members() {
        let (boot, asks) = (&boots[&node.name], asking.contains(&node.name));
        if request.if_needed && !asks && !record.nodes.contains_key(&node.name) {
            let note = NO_REBOOT_NEEDED.note(&Origin::default(), "nodes that do not ask for a reboot are left out");
            draft.report(node, [note]);
            continue;
        }
        let ticket = record.nodes.entry(node.name.clone()).or_insert_with(|| boot.id.clone()).clone();
        let rebooted = progress::rebooted(boot, &ticket).filter(|last| script.is_none() || last.script == script);
        let left = match rebooted {
            Some(last) if !asks && !last.finished => Left::Checks(last),
            Some(_) if !asks => {
                let message = format!("this goes on with {}, and leaves out finished nodes", progress::title(&record));
                draft.report(node, [REBOOT_UNFINISHED.note(&Origin::default(), message)]);
                continue;
            }
            _ => Left::All,
        };
        if matches!(left, Left::All) {
            draft.report(node, obstacles(at, node, machine, boot));
        }
        turns.push(Turn { at, node, machine, boot, ticket, left, script: request.script.as_ref() });
    }

    draft.changes.extend(turns.iter().map(Turn::change));
    if !turns.is_empty() {
        draft.at_once(Phase::BeginReboot, store(at, boots, Some(&record), false));
    }
    roll(at, turns, &mut draft);
    if earlier.is_some() || draft.has(Phase::Reboot) {
        let listed: BTreeSet<&String> = at.cluster.nodes.iter().map(|node| &node.name).collect();
        record.nodes.retain(|name, _| listed.contains(name) && !at.scope.selected.contains(name));
        let (rest, has_begun) = ((!record.nodes.is_empty()).then_some(&record), draft.has(Phase::Reboot));
        draft.at_once(Phase::EndReboot, store(at, boots, rest, has_begun));
    }
    at.plan(draft)
}

fn roll(at: Situation, mut turns: Vec<Turn>, draft: &mut Draft) {
    let mut health = Health::of(at);
    // What is away already, or may be on its way down, comes back before anything else goes.
    turns.sort_by_key(|it| (!it.has_begun(), it.node.role == Role::Worker || health.is_whole(&it.node.name)));
    let tasks: Vec<(&Node, Task)> = turns.iter().map(|turn| (turn.node, turn.task(&mut health, draft))).collect();
    draft.node_by_node(Phase::Reboot, at.cluster, tasks);
}

/// Gives each control-plane node the record, or takes it away. Unless `always`, one that is so already is left alone.
fn store(at: Situation, boots: &BTreeMap<String, Boot>, record: Option<&UnfinishedReboot>, always: bool) -> Vec<Task> {
    let file = match record {
        Some(record) => FileWrite::new(REBOOT_PATH, 0o600, format!("{}\n", serde_json::json!(record))),
        None => FileWrite::removal(REBOOT_PATH),
    };
    let differs =
        |node: &&Node| boots.get(&node.name).is_some_and(|it| always || it.unfinished_reboot.as_ref() != record);
    at.control_plane()
        .filter(differs)
        .map(|node| at.task(node, [Action::Place { files: vec![file.clone()] }]))
        .collect()
}

fn refusals(at: Situation, boots: &BTreeMap<String, Boot>) -> Vec<Finding> {
    let nowhere = &Origin::default();
    let mut findings = risks::cluster::check(at);
    // How else the file differs from the cluster is `apply`'s concern.
    findings.retain(|it| [&WRONG_NODE, &MIXED_CLUSTERS, &CLUSTER_NAME, &RESTORE_UNFINISHED].contains(&it.code));
    if at.api().is_none() {
        let error = API_DOWN.error(nowhere, "no API server answers, so no node can be drained");
        findings.push(error.help("if a control-plane node has just booted, wait for it and run this again"));
    }
    for (node, machine) in at.machines() {
        if boots[&node.name].has_unreadable_record {
            let error = REBOOT_UNFINISHED.error(nowhere, format!("{REBOOT_PATH} is damaged, or of a later burgee"));
            findings.push(risks::on(error.help("finish with that release, or delete the file to start anew"), node));
        }
        if at.scope.selected.contains(&node.name) && !machine.is_member() {
            findings.push(risks::on(NOT_JOINED.note(nowhere, "nodes that have not joined are left out"), node));
        }
    }
    findings
}

/// What speaks against the reboot of one node.
fn obstacles(at: Situation, node: &Node, machine: &Machine, boot: &Boot) -> Vec<Finding> {
    let as_risk = |found: Finding| {
        let code = if found.is_error() { &BOOT_FAILS } else { &BOOT_DIFFERS };
        Finding { help: found.help, ..code.warning(&found.origin, found.message) }
    };
    let mut findings: Vec<Finding> =
        boot::findings(at.resolved, node, machine, boot).into_iter().map(as_risk).collect();
    if machine.pending.is_some() {
        let error = CHANGE_PENDING.error(&Origin::default(), "an interrupted change is pending on the node");
        findings
            .push(error.help("finish it with `burgee apply`, or undo it there with `sh /var/lib/burgee/revert.sh`"));
    }
    findings
}
