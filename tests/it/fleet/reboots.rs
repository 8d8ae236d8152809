//! `reboot`

use std::sync::Arc;

use burgee::model::cluster::HookScript;
use burgee::observe::boot::{Boot, REBOOT_PATH};
use burgee::plan::reboot::{Request, unfinished};
use burgee::run::{Reboot, Refusal};
use serde_json::json;

use super::sim::boot::REBOOT_REQUIRED;
use super::*;

const NODES: [&str; 5] = ["cp1", "cp2", "cp3", "w1", "w2"];

fn every() -> Reboot {
    Reboot(Request::default())
}

fn running(text: &str) -> Reboot {
    let script = Arc::new(HookScript { path: "patch.sh".into(), text: text.into() });
    Reboot(Request { if_needed: false, script: Some(script) })
}

fn if_needed() -> Reboot {
    Reboot(Request { if_needed: true, script: None })
}

fn reboot(operation: Reboot, sim: &Sim) -> Outcome {
    carry_out(operation, sim, &file("{}"), &allowing(&[]))
}

/// How often each of [`NODES`] has rebooted.
fn counts(sim: &Sim) -> [usize; 5] {
    NODES.map(|node| sim.world().boots.count.get(node).copied().unwrap_or_default())
}

fn cordoned(sim: &Sim) -> Vec<&'static str> {
    NODES.into_iter().filter(|node| sim.world().api.nodes[*node]["spec"]["unschedulable"] == true).collect()
}

fn what_status_says(sim: &Sim) -> Option<Finding> {
    let resolved = file("{}");
    let scope = scope(&resolved, &[]);
    let nodes = Nodes::new(&resolved, &scope, sim).unwrap();
    let boots: Vec<Boot> = nodes.cluster.nodes.iter().map(|node| Boot::read(&nodes.fleet, node).unwrap()).collect();
    unfinished(NODES.into_iter().zip(&boots))
}

/// The world of a run that is cut off once this node has been told to reboot.
fn cut_off_at(operation: Reboot, node: &str) -> Sim {
    let sim = plain();
    assert_finished(reboot(operation, &sim));
    let state = sim.history().into_iter().find(|it| it.boots.count.contains_key(node)).unwrap();
    Sim::new(state.without_burgee())
}

#[test]
fn each_node_is_back_in_service_before_the_next_is_drained() {
    let sim = plain();
    assert_finished(reboot(running("apt-get upgrade"), &sim));
    let mut log = sim.world().log.clone();
    log.retain(|entry| !entry.ends_with(" place"));
    let of_node = |node: &str| ["patch", "drain", "hook", "reboot", "patch"].map(|step| format!("{node} {step}"));
    assert_eq!(log, NODES.map(of_node).concat());
    assert!(cordoned(&sim).is_empty() && what_status_says(&sim).is_none());
    assert!(plan_of(&sim, &file("{}")).is_empty());

    assert_finished(reboot(every(), &sim));
    assert_eq!(counts(&sim), [2; 5]);
}

#[test]
fn a_run_that_is_cut_off_at_any_step_is_finished_with_no_second_reboot() {
    let sim = plain();
    assert_finished(reboot(running("true"), &sim));
    let mut history = sim.history();
    // After its last step, a run is over.
    history.pop();
    assert!(history.len() >= 35);
    for state in history {
        let resumed = Sim::new(state.without_burgee());
        assert!(what_status_says(&resumed).is_some(), "after {:?}", state.log);
        assert_finished(reboot(running("true"), &resumed));
        assert_eq!(counts(&resumed), [1; 5], "after {:?}", state.log);
        assert!(cordoned(&resumed).is_empty() && what_status_says(&resumed).is_none(), "after {:?}", state.log);
    }
}

#[test]
fn a_node_counts_as_finished_only_if_it_has_run_this_script_and_asks_for_no_more() {
    let sim = cut_off_at(running("one"), "cp3");
    assert_eq!(what_status_says(&sim).unwrap().nodes, ["cp3", "w1", "w2"]);
    assert_finished(reboot(running("another"), &sim));
    assert_eq!(counts(&sim), [2, 2, 2, 1, 1]);

    let sim = cut_off_at(running("one"), "cp3");
    sim.world().edit("cp1", REBOOT_REQUIRED, |_| String::new());
    // A crash is no reboot of this run's: the script has not run there.
    sim.world().reboot("w2");
    assert_finished(reboot(running("one"), &sim));
    assert_eq!(counts(&sim), [2, 1, 1, 1, 2]);
}

#[test]
fn nodes_that_a_later_run_leaves_out_stay_in_the_record() {
    let (sim, wanted) = (cut_off_at(every(), "cp3"), file("{}"));
    assert_finished(carry_out_in(every(), &sim, &wanted, &scope(&wanted, &["w2"]), &allowing(&[])));
    assert_eq!(counts(&sim), [1, 1, 1, 1, 0]);
    assert_eq!(what_status_says(&sim).unwrap().nodes, ["w2"]);
}

#[test]
fn only_the_nodes_that_ask_are_rebooted_if_needed() {
    let sim = plain();
    assert!(matches!(reboot(if_needed(), &sim).ending, Ending::Unchanged));
    assert!(sim.world().log.is_empty());
    sim.world().edit("w2", REBOOT_REQUIRED, |_| String::new());
    assert_finished(reboot(if_needed(), &sim));
    assert_eq!(counts(&sim), [0, 0, 0, 0, 1]);
}

#[test]
fn a_cordon_of_the_users_stays() {
    let sim = plain();
    sim.world().api.nodes.get_mut("w1").unwrap()["spec"]["unschedulable"] = true.into();
    assert_finished(reboot(every(), &sim));
    assert_eq!((counts(&sim), cordoned(&sim)), ([1; 5], vec!["w1"]));
}

#[test]
fn blocked_drains_doomed_nodes_and_a_lost_quorum_are_named_before_anything_changes() {
    let (sim, wanted) = (plain(), file("{}"));
    let bare_pod = json!({"metadata": {"namespace": "shop", "name": "bare"}, "spec": {"nodeName": "w2"},
                          "status": {"phase": "Running"}});
    sim.world().api.pods.push(bare_pod);
    sim.world().boots.disabled.insert("w1".into());
    let outcome = carry_out_in(every(), &sim, &wanted, &scope(&wanted, &["cp3"]), &allowing(&[]));
    let Ending::Refused(refusal) = outcome.ending else { panic!("{:?}", outcome.ending) };
    assert_eq!(refusal, Refusal::Risks(["boot-fails", "drain-blocked", "etcd-quorum"].into()));
    assert!(sim.world().log.is_empty());
}

#[test]
fn a_record_of_a_later_release_is_not_overwritten() {
    let sim = plain();
    sim.world().edit("cp2", REBOOT_PATH, |_| r#"{"version":2,"began":0,"nodes":{}}"#.into());
    let outcome = reboot(every(), &sim);
    assert_eq!(codes(&outcome.first, Severity::Error), ["reboot-unfinished"]);
    assert!(sim.world().log.is_empty());
}

#[test]
fn a_node_that_does_not_come_back_stays_cordoned_and_stops_the_run() {
    let (sim, hasty) = (plain(), file("pools: {a: {rollout: {timeout: 1s}}}"));
    sim.world().boots.disabled.insert("w1".into());
    let failures = failures_of(carry_out(every(), &sim, &hasty, &allowing(&["boot-fails"])));
    assert_eq!(failures[0].reason, "time ran out: the kubelet has not reported since the boot");
    assert_eq!((counts(&sim), cordoned(&sim)), ([1, 1, 1, 1, 0], vec!["w1"]));

    sim.world().boots.disabled.clear();
    sim.world().restart_kubelet("w1");
    assert_finished(reboot(every(), &sim));
    assert_eq!((counts(&sim), cordoned(&sim).len()), ([1; 5], 0));
}

#[test]
fn a_script_that_fails_keeps_its_node_from_rebooting() {
    let sim = plain();
    sim.world().around.runs_hooks = true;
    let failures = failures_of(reboot(running("echo \"no disk on $BURGEE_NODE\"; exit 3"), &sim));
    assert_eq!(failures[0].reason, "the script `patch.sh` ended with status 3");
    assert_eq!(failures[0].last_words, ["no disk on cp1"]);
    assert_eq!((counts(&sim), cordoned(&sim)), ([0; 5], vec!["cp1"]));
}
