//! `remove`.

use std::sync::atomic::{AtomicBool, Ordering};

use burgee::catalog::Component::ApiServer;
use burgee::execute::Event::{Started, Stopping};
use burgee::finding::Severity;
use burgee::model::Resolved;
use burgee::observe::Scope;
use burgee::plan::{Action, Leaving, Membership, Plan};
use burgee::run::{self, Ending, Event, Policy, Remove};

use super::sim::{Sim, World};
use super::{allowing_all, assert_finished, carry_out_in, codes, file};

/// The nodes that are `dead` are skipped, and gone if they are to leave.
fn removal<'a>(name: &'a str, dead: &[&str]) -> (Remove<'a>, Scope) {
    let removal = Remove(Leaving { name, is_gone: dead.contains(&name) });
    let scope = removal.scope(dead.iter().map(ToString::to_string).collect());
    (removal, scope)
}

fn try_plan(sim: &Sim, resolved: &Resolved, name: &str, dead: &[&str]) -> Result<Plan, run::Error> {
    let (removal, scope) = removal(name, dead);
    run::plan(removal, resolved, &scope, sim)
}

fn plan_of(sim: &Sim, resolved: &Resolved, name: &str, dead: &[&str]) -> Plan {
    try_plan(sim, resolved, name, dead).unwrap()
}

fn take_out(sim: &Sim, resolved: &Resolved, name: &str, dead: &[&str]) {
    let (removal, scope) = removal(name, dead);
    assert_finished(carry_out_in(removal, sim, resolved, &scope, &allowing_all()));
    let is_listed = resolved.cluster.as_ref().unwrap().nodes.iter().any(|node| node.name == name);
    match try_plan(sim, resolved, name, dead) {
        Ok(again) => assert!(again.is_empty()),
        Err(error) => assert!(!is_listed && matches!(error, run::Error::NoSuchNode(_)), "{error}"),
    }
    let world = sim.world();
    assert!(!world.api.nodes.contains_key(name) && !world.members().contains(&name));
}

fn with_dead(node: &str) -> Sim {
    let mut world = World::new(&file("{}"));
    world.nodes.get_mut(node).unwrap().processes.clear();
    world.cut.insert(node.into());
    Sim::new(world)
}

#[test]
fn a_removal_that_is_cut_off_anywhere_is_finished_by_the_next() {
    let resolved = file("{}");
    for name in ["cp1", "w2"] {
        let whole = Sim::new(World::new(&resolved));
        take_out(&whole, &resolved, name, &[]);
        assert!(whole.history().len() > 3);
        for world in whole.history() {
            let sim = Sim::new(world.without_burgee());
            take_out(&sim, &resolved, name, &[]);
            assert_eq!(sim.world().membership.bare, [name.to_owned()].into());
        }
    }
}

#[test]
fn a_dead_machine_goes_whether_or_not_the_file_still_has_it() {
    for settings in ["{}", "controlPlane: {nodes: {cp1: null}}"] {
        let sim = with_dead("cp1");
        take_out(&sim, &file(settings), "cp1", &["cp1"]);
        assert_eq!(sim.world().members(), ["cp2", "cp3"]);
    }
}

#[test]
fn what_the_cluster_cannot_spare_is_refused() {
    let errors =
        |sim: &Sim, settings, name, dead: &[&str]| codes(&plan_of(sim, &file(settings), name, dead), Severity::Error);
    assert_eq!(errors(&with_dead("cp1"), "{}", "cp2", &["cp1"]), ["removal-refused"]);
    assert_eq!(errors(&with_dead("cp1"), "{}", "w1", &["cp1"]), [""; 0]);
    for settings in ["endpoint: 172.30.0.11:6443", "controlPlane: {nodes: {cp2: null, cp3: null}}"] {
        assert_eq!(errors(&Sim::new(World::new(&file(settings))), settings, "cp1", &[]), ["removal-refused"]);
    }
}

#[test]
fn no_other_machine_is_reset_and_no_live_one_is_given_up() {
    let resolved = file("{}");
    let sim = Sim::new(World::new(&resolved));
    assert_eq!(codes(&plan_of(&sim, &resolved, "w1", &["w1"]), Severity::Warning), ["node-alive"]);
    sim.world().nodes.get_mut("w1").unwrap().authority = "another".into();
    assert_eq!(codes(&plan_of(&sim, &resolved, "w1", &[]), Severity::Error), ["mixed-clusters"]);
    sim.world().odd("w2", "hostname", "w1");
    assert_eq!(codes(&plan_of(&sim, &resolved, "w2", &[]), Severity::Error), ["wrong-node"]);
}

#[test]
fn a_live_node_is_not_given_up_for_a_bare_machine_at_its_address() {
    let sim = Sim::new(World::new(&file("{}")));
    sim.world().odd("w1", "joined", "");
    assert_eq!(codes(&plan_of(&sim, &file("{}"), "w1", &[]), Severity::Warning), ["node-alive"]);
}

#[test]
fn the_endpoint_counts_until_it_has_moved_in_the_cluster() {
    let sim = Sim::new(World::new(&file("endpoint: 172.30.0.11:6443")));
    assert_eq!(codes(&plan_of(&sim, &file("{}"), "cp1", &[]), Severity::Error), ["removal-refused"]);
}

#[test]
fn the_reset_spares_data_of_an_etcd_that_is_not_kubeadms_and_keeps_what_was_written() {
    const EXTERNAL: &str = "cluster: {etcd: {local: null, external: {endpoints: ['http://192.0.2.5:2379']}}}";
    let reset = |settings: &str, name| {
        let resolved = file(settings);
        let sim = Sim::new(World::new(&resolved));
        let plan = plan_of(&sim, &resolved, name, &[]);
        let words = |action: &Action| match action {
            Action::Kubeadm(it) => Some(it.args.join(" ") + it.config.as_deref().unwrap_or_default()),
            _ => None,
        };
        plan.tasks().flat_map(|task| &task.actions).find_map(words).unwrap()
    };
    assert!(!reset("{}", "cp1").contains("remove-etcd-member"));
    assert!(reset("{}", "w1").contains(r#""skipPhases":["remove-etcd-member"]"#));
    let old = reset(&format!("kubernetes: 1.30.3\nkubeadm: {{{EXTERNAL}, reset: {{skipPhases: [preflight]}}}}"), "cp1");
    assert!(old.contains("--skip-phases=preflight,remove-etcd-member"), "{old}");
}

#[test]
fn a_node_that_has_only_lost_its_kubeconfig_is_still_reset() {
    let (sim, resolved) = (super::plain(), file("components: {kubelet: {config: {maxPods: 90}}}"));
    super::apply(&sim, &resolved);
    sim.world().odd("cp3", "joined", "");
    let plan = plan_of(&sim, &resolved, "cp3", &[]);
    assert_eq!(codes(&plan, Severity::Warning), ["node-alive"]);
    assert!(plan.tasks().flat_map(|task| &task.actions).any(|it| matches!(it, Action::Kubeadm(_))));
}

#[test]
fn a_node_that_has_been_changed_is_finished_after_a_first_interrupt() {
    let (sim, resolved, stop) = (super::plain(), file("{}"), AtomicBool::new(false));
    let (removal, scope) = removal("cp3", &[]);
    // The API server is still there at the first look, by when the interrupt has come.
    let server = sim.world().nodes["cp3"].processes[&ApiServer].clone();
    let interrupt = |event: Event| match event {
        Event::Step(_, Started { action: Action::Membership(Membership::AwaitStopped { .. }), .. }) => {
            sim.world().nodes.get_mut("cp3").unwrap().processes.insert(ApiServer, server.clone());
            stop.store(true, Ordering::Relaxed);
        }
        Event::Step(_, Stopping) => drop(sim.world().nodes.get_mut("cp3").unwrap().processes.remove(&ApiServer)),
        _ => {}
    };
    let policy = Policy { stop: &stop, ..allowing_all() };
    let ending = run::carry_out(removal, &resolved, &scope, &sim, &policy, &interrupt).unwrap().ending;
    assert!(matches!(ending, Ending::Applied(_)) && stop.load(Ordering::Relaxed), "{ending:?}");
    assert_eq!(sim.world().members(), ["cp1", "cp2"]);
}

#[test]
fn a_removal_deletes_old_secrets_and_names_those_that_stay() {
    let resolved = file("components: {kube-apiserver: {flags: {token-auth-file: /etc/tokens.csv}}}");
    let mut world = World::new(&resolved);
    world.nodes.get_mut("cp3").unwrap().put("/etc/tokens.csv", "t,a,1".into(), 0o600, 0);
    let sim = Sim::new(world);
    let plan = plan_of(&sim, &resolved, "cp3", &[]);
    assert_eq!(codes(&plan, Severity::Note), ["secret-left"]);
    assert_eq!(plan.findings[0].message, "secrets stay on `cp3`: /etc/tokens.csv");
    let actions = &plan.stages[0][0].actions;
    assert!(actions.last().unwrap().to_string().contains("etcd snapshots"));
    let cleans =
        |it: &Action| matches!(it, Action::Kubeadm(it) if it.config.as_ref().unwrap().contains("TmpDir\":true"));
    assert!(actions.iter().any(cleans));
}
