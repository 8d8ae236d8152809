//! `etcd defrag` on the simulated fleet.

use burgee::catalog::Component;
use burgee::finding::Severity;
use burgee::observe::Scope;
use burgee::run::{self, Defrag, Ending, Outcome, Refusal, Stop};

use super::sim::etcd::{Etcd, MIB};
use super::sim::{Sim, World};
use super::{allowing, assert_finished, carry_out, carry_out_in, codes, file, plain, scope};

fn with(etcd: Etcd) -> Sim {
    let sim = plain();
    sim.world().etcd = etcd;
    sim
}

fn defrag(sim: &Sim) -> Outcome {
    carry_out(Defrag::default(), sim, &file("{}"), &allowing(&[]))
}

#[test]
fn members_go_in_turn_with_the_leader_last_and_keep_their_history() {
    let sim = with(Etcd { size: 500 * MIB, leader: Some("cp2".into()), ..Etcd::default() });
    let outcome = defrag(&sim);
    let steps: Vec<String> = outcome.first.stages[0][0].actions.iter().map(ToString::to_string).collect();
    assert_eq!(steps, ["check etcd on 2 of the other nodes", "defragment etcd", "check etcd"]);
    assert_finished(outcome);
    assert_eq!(sim.world().log, ["cp1 defragment", "cp3 defragment", "cp2 defragment"]);
    assert!(matches!(defrag(&sim).ending, Ending::Unchanged));
}

#[test]
fn a_full_etcd_is_compacted_and_disarmed_with_no_api_server() {
    let sim = with(Etcd::full(1500 * MIB));
    for node in sim.world().nodes.values_mut() {
        node.processes.remove(&Component::ApiServer);
    }
    assert_finished(defrag(&sim));
    let expected = ["cp2", "cp3", "cp1"].map(|node| format!("{node} compact, {node} defragment, ")).concat();
    assert_eq!(sim.world().log.join(", "), expected + "cp1 disarm");
    assert!(!sim.world().etcd.has_no_space);
}

#[test]
fn stopped_at_any_step_it_is_finished_by_running_it_again() {
    let sim = with(Etcd::full(1500 * MIB));
    assert_finished(defrag(&sim));
    assert_eq!(sim.history().len(), 7);
    for world in sim.history() {
        let again = Sim::new(world.without_burgee());
        assert_finished(defrag(&again));
        let etcd = again.world().etcd.clone();
        assert_eq!(Vec::from_iter(etcd.defragmented.into_values()), [548 * MIB; 3], "after {:?}", world.log);
        assert!(!etcd.has_no_space, "after {:?}", world.log);
    }
}

#[test]
fn the_alarm_stays_where_objects_fill_the_quota() {
    let sim = with(Etcd::full(0));
    let outcome = defrag(&sim);
    assert!(matches!(outcome.ending, Ending::Stopped(Stop::Refused(Refusal::Errors))), "{:?}", outcome.ending);
    assert_eq!(codes(&outcome.later[0], Severity::Error), ["etcd-still-full"]);
    assert!(sim.world().etcd.has_no_space);
}

#[test]
fn the_alarm_stays_while_a_member_that_is_not_chosen_is_over_its_quota() {
    let sim = with(Etcd::full(1500 * MIB));
    let only = Scope { selected: ["cp2".to_owned()].into(), ..Scope::default() };
    let outcome = carry_out_in(Defrag::default(), &sim, &file("{}"), &only, &allowing(&[]));
    assert_eq!(codes(&outcome.first, Severity::Note), ["defrag-left-out"]);
    assert_eq!(sim.world().log, ["cp2 compact", "cp2 defragment"]);
}

#[test]
fn with_a_dead_member_the_quorum_is_a_risk() {
    let (sim, resolved) = (with(Etcd::full(1500 * MIB)), file("{}"));
    sim.world().cut.insert("cp3".into());
    let scope = scope(&resolved, &["cp3"]);
    let refused = carry_out_in(Defrag::default(), &sim, &resolved, &scope, &allowing(&[]));
    assert_eq!(codes(&refused.first, Severity::Warning), ["etcd-quorum"]);
    assert!(sim.world().log.is_empty());
    assert_finished(carry_out_in(Defrag::default(), &sim, &resolved, &scope, &allowing(&["etcd-quorum"])));
    assert!(!sim.world().etcd.has_no_space);
}

#[test]
fn nothing_is_done_to_an_etcd_that_is_in_no_state_for_it() {
    type Spoil = fn(&mut World);
    let spoilers: [(Spoil, &str); 3] = [
        (|world| world.etcd.is_corrupt = true, "CORRUPT"),
        (|world| world.etcd.free_disk = 100 * MIB, "has 100 MiB free"),
        (|world| world.nodes.values_mut().skip(1).for_each(|node| node.processes.clear()), "no quorum"),
    ];
    for (spoil, words) in spoilers {
        let sim = with(Etcd::full(1500 * MIB));
        spoil(&mut sim.world());
        let outcome = defrag(&sim);
        assert!(matches!(outcome.ending, Ending::Refused(Refusal::Errors)), "{words}: {:?}", outcome.ending);
        assert!(outcome.first.findings[0].message.contains(words), "{:?}", outcome.first.findings);
    }
}

#[test]
fn an_external_etcd_is_refused_at_its_line() {
    let resolved = file("kubeadm: {cluster: {etcd: {local: null, external: {endpoints: ['https://192.0.2.1:2379']}}}}");
    let sim = Sim::new(World::new(&resolved));
    let plan = run::plan(Defrag::default(), &resolved, &scope(&resolved, &[]), &sim).unwrap();
    assert_eq!(codes(&plan, Severity::Error), ["defrag-refused"]);
    assert!(plan.findings[0].origin.place.is_some());
}
