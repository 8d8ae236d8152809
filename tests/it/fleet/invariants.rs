//! A sound plan, broken in one way at a time.

use burgee::catalog::Component::Etcd;
use burgee::plan::invariants::{self, Invariant};
use burgee::plan::{Action, Membership, Plan, Task, UpgradeStep, against};

use super::{file, plain, plan_of, scope};

/// Every node is drained, and then changed under its revert timer.
const SETTINGS: &str = "rollout: {drain: always}\ncomponents: {kubelet: {config: {maxPods: 42}}}";

const NONE: [Invariant; 0] = [];

fn violations(edit: impl FnOnce(&mut Plan)) -> Vec<invariants::Violation> {
    let resolved = file(SETTINGS);
    let mut plan = plan_of(&plain(), &resolved);
    edit(&mut plan);
    invariants::check(&plan, resolved.cluster.as_ref().unwrap())
}

fn broken_by(edit: impl FnOnce(&mut Plan)) -> Vec<Invariant> {
    violations(edit).iter().map(|violation| violation.broken).collect()
}

/// That of cp1.
fn first(plan: &mut Plan) -> &mut Task {
    &mut plan.stages[0][0]
}

fn merge_first_stages(plan: &mut Plan) {
    let second = plan.stages.remove(1);
    plan.stages[0].extend(second);
}

#[test]
fn a_planners_own_plan_breaks_none() {
    assert_eq!(broken_by(|_| {}), NONE);
}

#[test]
fn a_comparison_of_two_files_is_held_to_them_too() {
    let (old, new) = (file("{}"), file(SETTINGS));
    let [from, to] = [&old, &new].map(|it| (it, it.cluster.as_ref().unwrap()));
    let mut plan = against(from, to, &scope(&new, &[]).selected);
    assert!(invariants::check(&plan, to.1).is_empty());
    merge_first_stages(&mut plan);
    assert_eq!(invariants::check(&plan, to.1)[0].broken, Invariant::OneControlPlaneNodeAtATime);
}

#[test]
fn a_violation_names_its_stage_and_node() {
    let found = violations(|plan| plan.stages[1][0].actions.retain(|it| !matches!(it, Action::Uncordon)));
    assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), ["stage 2, on cp2: it can be left cordoned"]);
}

#[test]
fn a_node_has_one_task_in_a_stage() {
    let twice = |plan: &mut Plan| {
        let again = first(plan).clone();
        plan.stages[0].push(again);
    };
    assert_eq!(broken_by(twice), [Invariant::OneTaskAtATime]);
}

#[test]
fn only_control_plane_nodes_that_are_out_of_service_are_disrupted_together() {
    assert_eq!(broken_by(merge_first_stages), [Invariant::OneControlPlaneNodeAtATime]);
    let as_repairs = |plan: &mut Plan| {
        merge_first_stages(plan);
        plan.stages[0].iter_mut().for_each(|task| task.is_repair = true);
    };
    assert_eq!(broken_by(as_repairs), NONE);
}

#[test]
fn foreseen_stages_are_checked_too() {
    let foreseen = |plan: &mut Plan| {
        merge_first_stages(plan);
        plan.later = std::mem::take(&mut plan.stages);
    };
    assert_eq!(broken_by(foreseen), [Invariant::OneControlPlaneNodeAtATime]);
}

#[test]
fn a_task_is_on_a_node_of_the_file_and_reaches_the_api_through_the_control_plane() {
    assert_eq!(broken_by(|plan| first(plan).node = "cp9".into()), [Invariant::NodeIsListed]);
    assert_eq!(broken_by(|plan| first(plan).gateway = "w1".into()), [Invariant::GatewayIsControlPlane]);
}

#[test]
fn a_node_waits_neither_for_itself_nor_for_more_peers_than_it_has() {
    for (peer, needed) in [("cp1", 1), ("cp2", 2), ("cp2", 0)] {
        let wait = Action::AwaitPeers { component: Etcd, peers: vec![peer.into()], needed };
        assert_eq!(broken_by(|plan| first(plan).actions.insert(0, wait)), [Invariant::PeersCanAnswer]);
    }
}

#[test]
fn a_change_is_armed_and_then_confirmed() {
    let unconfirmed = broken_by(|plan| first(plan).actions.retain(|it| !matches!(it, Action::Confirm { .. })));
    assert_eq!(unconfirmed, [Invariant::ArmHasConfirm]);
    let unarmed = broken_by(|plan| first(plan).actions.retain(|it| !matches!(it, Action::Arm(_))));
    assert_eq!(unarmed, [Invariant::ArmHasConfirm, Invariant::WriteIsArmed]);
}

#[test]
fn every_file_that_a_change_writes_is_saved_first() {
    let forgets_one = |plan: &mut Plan| {
        for action in &mut first(plan).actions {
            if let Action::Arm(arm) = action {
                arm.files.pop_first().unwrap();
            }
        }
    };
    assert_eq!(broken_by(forgets_one), [Invariant::WriteIsArmed]);
}

#[test]
fn a_change_is_undone_if_and_only_if_it_has_a_timer() {
    let without_timer = |plan: &mut Plan| {
        for action in &mut first(plan).actions {
            if let Action::Arm(arm) = action {
                arm.revert_after_seconds = None;
            }
        }
    };
    assert_eq!(broken_by(|plan| first(plan).recovery.clear()), [Invariant::RevertMatchesTimer]);
    assert_eq!(broken_by(without_timer), [Invariant::RevertMatchesTimer]);
}

#[test]
fn a_drained_node_is_uncordoned_also_after_a_revert_unless_it_leaves() {
    let is_kept = |action: &Action| !matches!(action, Action::Uncordon);
    assert_eq!(broken_by(|plan| first(plan).actions.retain(is_kept)), [Invariant::DrainHasUncordon]);
    assert_eq!(broken_by(|plan| first(plan).recovery.retain(is_kept)), [Invariant::DrainHasUncordon]);
    let leaves = |plan: &mut Plan| {
        first(plan).actions.retain(is_kept);
        first(plan).actions.push(Action::Membership(Membership::DeleteNode));
    };
    assert_eq!(broken_by(leaves), NONE);
}

#[test]
fn a_step_that_stands_for_another_round_is_never_run() {
    let run_now = broken_by(|plan| first(plan).actions.push(Action::Upgrade(UpgradeStep::ApplyRest)));
    assert_eq!(run_now, [Invariant::StepCanRun]);
}
