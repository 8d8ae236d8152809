//! What must hold of every plan, whichever operation made it. A violation is a fault in burgee, never in the file.

use std::collections::{BTreeMap, BTreeSet};

use super::{Action, Arm, CertificateStep, Membership, Plan, RebootStep, Task, UpgradeStep};
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::Cluster;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("stage {stage}, on {node}: {broken}")]
pub struct Violation {
    /// Counted from 1, as a plan shows them.
    pub stage: usize,
    pub node: String,
    pub broken: Invariant,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Invariant {
    #[error("it has two tasks at once")]
    OneTaskAtATime,
    #[error("it is disrupted along with another control-plane node")]
    OneControlPlaneNodeAtATime,
    #[error("it is not in the file, and is not leaving")]
    NodeIsListed,
    #[error("its kubectl is not that of a control-plane node")]
    GatewayIsControlPlane,
    #[error("it waits for peers that it cannot have")]
    PeersCanAnswer,
    #[error("a change is begun and not confirmed, or confirmed and not begun")]
    ArmHasConfirm,
    #[error("a file is written whose old state has not been saved")]
    WriteIsArmed,
    #[error("a change with a revert timer must be undone if it fails, and one without must not")]
    RevertMatchesTimer,
    #[error("it can be left cordoned")]
    DrainHasUncordon,
    #[error("a step that can only be foreseen is to be run")]
    StepCanRun,
}

/// A plan with an error never runs and may be unfinished, so nothing is asked of it.
pub fn check(plan: &Plan, cluster: &Cluster) -> Vec<Violation> {
    let mut violations = Vec::new();
    if plan.findings.iter().any(Finding::is_error) {
        return violations;
    }
    let roles: BTreeMap<&str, Role> = cluster.nodes.iter().map(|node| (&*node.name, node.role)).collect();
    let is_control_plane = |name: &str| roles.get(name) == Some(&Role::ControlPlane);
    for (index, stage) in plan.stages.iter().chain(&plan.later).enumerate() {
        let (mut busy, mut disrupted) = (BTreeSet::new(), BTreeSet::new());
        for task in stage {
            let (node, has) = (&*task.node, |test: fn(&Action) -> bool| task.actions.iter().any(test));
            let takes_turn = is_control_plane(node) && !task.is_repair && has(disrupts);
            if takes_turn {
                disrupted.insert(node);
            }
            let verdicts = [
                (Invariant::OneTaskAtATime, busy.insert(node)),
                (Invariant::OneControlPlaneNodeAtATime, !takes_turn || disrupted.len() == 1),
                (Invariant::NodeIsListed, roles.contains_key(node) || has(removes_node)),
                (Invariant::GatewayIsControlPlane, !has(edits_node) || is_control_plane(&task.gateway)),
                (Invariant::PeersCanAnswer, peers_can_answer(task)),
                (Invariant::ArmHasConfirm, arms_have_confirms(task)),
                (Invariant::WriteIsArmed, writes_are_armed(task)),
                (Invariant::RevertMatchesTimer, revert_matches_timer(task)),
                (Invariant::DrainHasUncordon, has(removes_node) || drain_has_uncordon(task)),
                (Invariant::StepCanRun, index >= plan.stages.len() || !has(is_only_foreseen)),
            ];
            for (broken, _) in verdicts.into_iter().filter(|(_, holds)| !holds) {
                violations.push(Violation { stage: index + 1, node: node.to_owned(), broken });
            }
        }
    }
    violations
}

fn disrupts(action: &Action) -> bool {
    match action {
        Action::Drain { .. }
        | Action::Kubeadm(_)
        | Action::Reboot(RebootStep::Reboot { .. })
        | Action::Membership(Membership::Init { .. } | Membership::Join { .. } | Membership::RemoveMember { .. })
        | Action::Certs(CertificateStep::BootstrapKubelet { .. })
        | Action::Upgrade(UpgradeStep::StartNewKubelet | UpgradeStep::RepointKubelet(_)) => true,
        Action::Script(script) => script.disrupts,
        other => other.restarted().is_some(),
    }
}

fn removes_node(action: &Action) -> bool {
    matches!(action, Action::Membership(Membership::DeleteNode | Membership::RemoveMember { .. }))
}

fn edits_node(action: &Action) -> bool {
    matches!(action, Action::Drain { .. } | Action::Uncordon | Action::Mark(_))
}

fn is_only_foreseen(action: &Action) -> bool {
    matches!(action, Action::Upgrade(UpgradeStep::GoOn | UpgradeStep::ApplyRest))
}

fn peers_can_answer(task: &Task) -> bool {
    task.actions.iter().all(|action| match action {
        Action::AwaitPeers { peers, needed, .. } => (1..=peers.len()).contains(needed) && !peers.contains(&task.node),
        _ => true,
    })
}

fn arms_have_confirms(task: &Task) -> bool {
    let ends: Vec<&Action> =
        task.actions.iter().filter(|it| matches!(it, Action::Arm(_) | Action::Confirm { .. })).collect();
    ends.chunks(2).all(|pair| matches!(pair, [Action::Arm(_), Action::Confirm { .. }]))
}

fn writes_are_armed(task: &Task) -> bool {
    let mut saved: Option<&BTreeMap<String, String>> = None;
    for action in &task.actions {
        match action {
            Action::Arm(arm) => saved = Some(&arm.files),
            Action::Confirm { .. } => saved = None,
            Action::Write { files }
                if !files.iter().all(|file| saved.is_some_and(|it| it.contains_key(&file.path))) =>
            {
                return false;
            }
            _ => {}
        }
    }
    true
}

/// The lack of a timer is how a plan states that going back could lose data.
fn revert_matches_timer(task: &Task) -> bool {
    task.actions.iter().all(|action| match action {
        Action::Arm(Arm { revert_after_seconds: Some(_), .. }) => matches!(task.recovery.first(), Some(Action::Revert)),
        Action::Arm(_) => task.recovery.is_empty(),
        _ => true,
    })
}

/// A cordon that was there before is not burgee's to lift.
fn drain_has_uncordon(task: &Task) -> bool {
    let uncordons = |actions: &[Action]| actions.iter().any(|action| matches!(action, Action::Uncordon));
    let drain = task.actions.iter().rposition(|action| matches!(action, Action::Drain { cordon: true, .. }));
    drain.is_none_or(|at| uncordons(&task.actions[at..]) && (task.recovery.is_empty() || uncordons(&task.recovery)))
}
