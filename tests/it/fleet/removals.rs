//! `remove`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use burgee::catalog::Component::ApiServer;
use burgee::execute::{Event, Executor};
use burgee::finding::Severity;
use burgee::observe::{Scope, observe_with_members};
use burgee::plan::{Action, Leaving, Membership, Plan, remove};
use burgee::remote::Fleet;
use burgee::resolve::{Resolved, Role};

use super::joins::execute;
use super::sim::{Sim, World};
use super::{codes, connect, file};

/// Locks and plans. The nodes that are `dead` are skipped, and gone if they are to leave.
fn prepare<'a>(sim: &'a Sim, resolved: &Resolved, name: &str, dead: &[&str]) -> (Fleet<'a>, Plan) {
    let (cluster, is_gone) = (resolved.cluster.as_ref().unwrap(), dead.contains(&name));
    let skipped = dead.iter().map(|node| (*node).to_owned()).collect();
    let scope = Scope { selected: (!is_gone).then(|| name.to_owned()).into_iter().collect(), skipped };
    let mut fleet = connect(sim, resolved);
    let anchors = cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane && scope.reads(node));
    fleet.lock("a test", anchors.map(|node| node.name.clone()).collect()).unwrap();
    let (observed, members) = observe_with_members(&fleet, resolved, cluster, &scope).unwrap();
    let plan = remove((resolved, cluster), &observed, &members, &scope, Leaving { name, is_gone });
    (fleet, plan)
}

fn take_out(sim: &Sim, resolved: &Resolved, name: &str, dead: &[&str]) {
    let (fleet, plan) = prepare(sim, resolved, name, dead);
    let report = execute(&fleet, &plan);
    assert!(report.failures.is_empty(), "{report:?}");
    drop(fleet);
    assert!(prepare(sim, resolved, name, dead).1.is_empty());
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
        |sim: &Sim, settings, name, dead: &[&str]| codes(&prepare(sim, &file(settings), name, dead).1, Severity::Error);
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
    assert_eq!(codes(&prepare(&sim, &resolved, "w1", &["w1"]).1, Severity::Warning), ["node-alive"]);
    sim.world().nodes.get_mut("w1").unwrap().authority = "another".into();
    assert_eq!(codes(&prepare(&sim, &resolved, "w1", &[]).1, Severity::Error), ["mixed-clusters"]);
    sim.world().odd("w2", "hostname", "w1");
    assert_eq!(codes(&prepare(&sim, &resolved, "w2", &[]).1, Severity::Error), ["wrong-node"]);
}

#[test]
fn a_live_node_is_not_given_up_for_a_bare_machine_at_its_address() {
    let sim = Sim::new(World::new(&file("{}")));
    sim.world().odd("w1", "joined", "");
    assert_eq!(codes(&prepare(&sim, &file("{}"), "w1", &[]).1, Severity::Warning), ["node-alive"]);
}

#[test]
fn the_endpoint_counts_until_it_has_moved_in_the_cluster() {
    let sim = Sim::new(World::new(&file("endpoint: 172.30.0.11:6443")));
    assert_eq!(codes(&prepare(&sim, &file("{}"), "cp1", &[]).1, Severity::Error), ["removal-refused"]);
}

#[test]
fn the_reset_spares_data_of_an_etcd_that_is_not_kubeadms_and_keeps_what_was_written() {
    const EXTERNAL: &str = "cluster: {etcd: {local: null, external: {endpoints: ['http://192.0.2.5:2379']}}}";
    let reset = |settings: &str, name| {
        let resolved = file(settings);
        let sim = Sim::new(World::new(&resolved));
        let plan = prepare(&sim, &resolved, name, &[]).1;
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
    let plan = prepare(&sim, &resolved, "cp3", &[]).1;
    assert_eq!(codes(&plan, Severity::Warning), ["node-alive"]);
    assert!(plan.tasks().flat_map(|task| &task.actions).any(|it| matches!(it, Action::Kubeadm(_))));
}

#[test]
fn a_node_that_has_been_changed_is_finished_after_a_first_interrupt() {
    let (sim, resolved, stop) = (super::plain(), file("{}"), AtomicBool::new(false));
    let (fleet, plan) = prepare(&sim, &resolved, "cp3", &[]);
    // The API server is still there at the first look, by when the interrupt has come.
    let server = sim.world().nodes["cp3"].processes[&ApiServer].clone();
    let progress = |event: Event| match event {
        Event::Started { action: Action::Membership(Membership::AwaitStopped { .. }), .. } => {
            sim.world().nodes.get_mut("cp3").unwrap().processes.insert(ApiServer, server.clone());
            stop.store(true, Ordering::Relaxed);
        }
        Event::Stopping => drop(sim.world().nodes.get_mut("cp3").unwrap().processes.remove(&ApiServer)),
        _ => {}
    };
    let executor =
        Executor { fleet: &fleet, progress: &progress, stop: &stop, poll: Duration::ZERO, secrets: Vec::new() };
    assert_eq!((executor.run(&plan).finished, stop.load(Ordering::Relaxed)), (1, true));
    assert_eq!(sim.world().members(), ["cp1", "cp2"]);
}

#[test]
fn a_removal_deletes_old_secrets_and_names_those_that_stay() {
    let resolved = file("components: {kube-apiserver: {flags: {token-auth-file: /etc/tokens.csv}}}");
    let mut world = World::new(&resolved);
    world.nodes.get_mut("cp3").unwrap().put("/etc/tokens.csv", "t,a,1".into(), 0o600, 0);
    let sim = Sim::new(world);
    let plan = prepare(&sim, &resolved, "cp3", &[]).1;
    assert_eq!(codes(&plan, Severity::Note), ["secret-left"]);
    assert_eq!(plan.findings[0].message, "secrets stay on `cp3`: /etc/tokens.csv");
    let actions = &plan.stages[0][0].actions;
    assert!(actions.last().unwrap().to_string().contains("etcd snapshots"));
    let cleans =
        |it: &Action| matches!(it, Action::Kubeadm(it) if it.config.as_ref().unwrap().contains("TmpDir\":true"));
    assert!(actions.iter().any(cleans));
}
