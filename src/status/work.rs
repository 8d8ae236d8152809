//! Work that has been begun on a node, and not finished.

use super::codes::{LOCK_HELD, WORK_UNFINISHED};
use crate::finding::{Finding, Severity};
use crate::model::cluster::Node;
use crate::observe::status::State;
use crate::plan::{CORDONED, Situation, reboot};
use crate::source::{Origin, words};

words! {
    Work {
        Change = "change",
        Join = "join",
        Upgrade = "upgrade",
        Reboot = "reboot",
        Restore = "restore",
        Drain = "drain",
    }
}

pub fn unfinished(at: Situation, state: &State, node: &Node) -> Vec<(Work, Finding)> {
    let (Some(machine), Some(activity)) = (state.machine(&node.name), state.activity.get(&node.name)) else {
        return Vec::new();
    };
    let mut found: Vec<(Work, String, &str)> = Vec::new();
    if machine.is_restoring() {
        let help = "run the same `burgee etcd restore` again";
        found.push((Work::Restore, "a restore of etcd has not finished".into(), help));
    }
    if machine.joining().is_some() {
        found.push((
            Work::Join,
            "a join has not finished".into(),
            "run the same `burgee apply` or `burgee create` again",
        ));
    }
    if let Some(version) = &activity.upgrading_to {
        found.push((Work::Upgrade, format!("an upgrade to {version} has not finished"), "run `burgee upgrade FILE`"));
    }
    if machine.pending.is_some() || machine.has_shelved_proxy {
        let has_timer = machine.pending.is_some() && !machine.pending_is_manual;
        let fate = if has_timer { "the node's timer will undo it" } else { "nothing will undo it" };
        let message = format!("a change is not confirmed, and {fate}");
        found.push((Work::Change, message, "run the command that began it again, or `burgee apply FILE`"));
    }
    let is_cordoned = at.registered(node).is_some_and(|it| it.annotations.contains_key(CORDONED));
    if is_cordoned && found.is_empty() && state.boots.values().all(|boot| boot.unfinished_reboot.is_none()) {
        found.push((Work::Drain, "a node is still cordoned by burgee".into(), "run the command that drained it again"));
    }

    let finding = |(work, message, help): (Work, String, &str)| {
        (work, unless_at_work(at, state, WORK_UNFINISHED.warning(&Origin::default(), message).help(help)))
    };
    found.into_iter().map(finding).collect()
}

/// It names the nodes that are left.
pub fn unfinished_reboot(at: Situation, state: &State) -> Option<Finding> {
    let warning = reboot::unfinished(state.boots.iter().map(|(node, boot)| (node.as_str(), boot)))?;
    Some(unless_at_work(at, state, warning))
}

/// Every run locks the control plane, and what is unfinished while one does may be its work.
fn unless_at_work(at: Situation, state: &State, warning: Finding) -> Finding {
    let is_locked = |node: &Node| state.activity.get(&node.name).is_some_and(|it| it.lock_holder.is_some());
    if at.control_plane().any(is_locked) {
        Finding { severity: Severity::Note, help: None, ..warning }
    } else {
        warning
    }
}

pub fn lock(holder: &str) -> Finding {
    LOCK_HELD.note(&Origin::default(), format!("the lock is held by {holder}"))
}
