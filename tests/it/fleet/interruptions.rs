use burgee::catalog::Component::{ApiServer, Kubelet};
use burgee::execute::Aftermath;
use burgee::remote::Error;
use burgee::source::MemoryFiles;

use super::sim::{CRASHING_FILE, Sim, World};
use super::*;

const SMALL: &str = "pools: {b: null}\n";

fn small() -> Sim {
    Sim::new(World::new(&file(SMALL)))
}

fn crashing() -> Resolved {
    file(&format!("{SMALL}components: {{kube-apiserver: {{flags: {{token-auth-file: {CRASHING_FILE}}}}}}}"))
}

fn assert_healed(world: &World) {
    for node in world.nodes.values() {
        assert!(node.pending.is_none() && node.args(Kubelet).is_some(), "{} after {:?}", node.name, world.log);
        assert_eq!(node.is_serving(), node.name.starts_with("cp"));
    }
}

#[test]
fn a_crash_reaches_one_node_and_is_undone() {
    let sim = small();
    let failures = try_apply(&sim, &crashing());
    let [failure] = &failures[..] else { panic!("{failures:?}") };
    assert_eq!((&*failure.node, &failure.aftermath), ("cp1", &Aftermath::Reverted));
    assert_eq!(failure.last_words, [r#""command failed" err="too few columns""#]);
    assert!(sim.world().log.iter().all(|entry| entry.starts_with("cp1 ")));
    assert!(plan_of(&sim, &file(SMALL)).is_empty());
}

#[test]
fn a_crashing_change_that_is_cut_off_at_any_step_heals_by_itself() {
    let steps = {
        let sim = small();
        try_apply(&sim, &crashing());
        sim.history().len()
    };
    assert!(steps >= 4);
    for (step, reboots) in (1..=steps).flat_map(|step| [(step, false), (step, true)]) {
        let sim = small();
        sim.world().cut_after = Some(step);
        assert_eq!(try_apply(&sim, &crashing())[0].aftermath, Aftermath::LeftToTimer);
        let mut world = sim.world().without_burgee();
        if reboots {
            world.nodes.get_mut("cp1").unwrap().processes.clear();
            world.restart_kubelet("cp1");
        }
        // Running again at once takes the change over, and must go back to the state before the first run.
        let retried = Sim::new(world.clone());
        assert_eq!(try_apply(&retried, &crashing())[0].aftermath, Aftermath::Reverted);
        assert_healed(&retried.world());

        world.pass_time();
        assert_healed(&world);
        assert!(plan_of(&Sim::new(world), &file(SMALL)).is_empty());
    }
}

#[test]
fn a_rollout_that_is_cut_off_at_any_step_is_finished_by_running_it_again() {
    let settings = "
        controlPlane:
          nodes:
            cp1: {components: {etcd: {flags: {snapshot-count: 5000}}, kubelet: {flags: {lock-file: /run/a}}}}
            cp2: {files: [{from: a, to: /etc/a, restart: [kube-scheduler]}]}
            cp3: {components: {kube-apiserver: {flags: {audit-webhook-config-file: {$file: a}}}}}
        pools:
          a: {components: {kubelet: {config: {maxPods: 42}}}, labels: {a: b}, taints: ['a:NoSchedule'], rollout: {drain: always}}
          b: null
        components: {kube-proxy: {config: {mode: nftables}}}
        ";
    let wanted = file_with(settings, &MemoryFiles::default().with("a", "text"));
    let sim = small();
    apply(&sim, &wanted);
    let (history, end) = (sim.history(), sim.world().clone());
    assert!(history.len() >= 25);
    for (state, waits) in history.iter().flat_map(|state| [(state, false), (state, true)]) {
        let mut world = state.without_burgee();
        if waits {
            world.pass_time();
            assert_healed(&world);
        }
        let sim = Sim::new(world);
        let failures = try_apply(&sim, &wanted);
        assert!(failures.is_empty(), "{failures:?} after {:?}", state.log);
        let world = sim.world();
        assert_healed(&world);
        for (node, expected) in world.nodes.values().zip(end.nodes.values()) {
            let files = |node: &sim::Node| {
                node.files.iter().map(|(path, it)| (path.clone(), it.content.clone())).collect::<Vec<_>>()
            };
            let sources = |node: &sim::Node| node.processes.values().map(|it| it.source.clone()).collect::<Vec<_>>();
            assert!(
                files(node) == files(expected) && sources(node) == sources(expected),
                "{} after {:?}",
                node.name,
                state.log
            );
            assert_eq!(node.args(Kubelet), expected.args(Kubelet));
        }
        let placed_at = history.iter().find(|it| it.nodes["cp2"].files.contains_key("/etc/a")).unwrap().clock;
        assert!(
            world.nodes["cp2"].processes[&burgee::catalog::Component::Scheduler].started >= placed_at,
            "after {:?}",
            state.log
        );
        assert_eq!(
            (&world.api.nodes, &world.api.objects[..3]),
            (&end.api.nodes, &end.api.objects[..3]),
            "after {:?}",
            state.log
        );
    }
}

#[test]
fn a_second_run_is_refused_and_told_who_holds_the_lock() {
    let (sim, wanted) = (small(), file(SMALL));
    apply_with(&sim, &wanted, &scope(&wanted, &[]), || {
        let another = Policy { holder: "another", ..allowing_all() };
        let second = run::carry_out(Apply::default(), &wanted, &scope(&wanted, &["cp1"]), &sim, &another, &|_| {});
        let Err(run::Error::Nodes(errors)) = second else { panic!("the second run was let in") };
        assert_eq!(errors[0].error, Error::Locked("a test".into()));
    });
}

#[test]
fn nothing_changes_once_a_lock_is_lost_or_a_file_has_been_edited() {
    let wanted = file("pools: {b: null, a: {components: {kubelet: {config: {maxPods: 42}}}}}");
    let only_worker = Scope { selected: ["w1".into()].into(), ..Scope::default() };
    let sim = small();
    let failures = apply_with(&sim, &wanted, &only_worker, || sim.world().cut.extend(["cp3".into()]));
    assert_eq!((&*failures[0].reason, sim.world().log.len()), ("the lock on cp3 was lost", 0));

    let sim = small();
    let edit = || sim.world().edit("w1", "/var/lib/kubelet/config.yaml", |text| format!("{text}podsPerCore: 9\n"));
    let failures = apply_with(&sim, &wanted, &only_worker, edit);
    assert!(failures[0].reason.contains("has changed since") && failures[0].aftermath == Aftermath::Settled);
    assert!(sim.world().nodes["w1"].text("/var/lib/kubelet/config.yaml").contains("podsPerCore"));
}

#[test]
fn a_change_to_encryption_never_reverts_by_itself() {
    let config = "{kind: EncryptionConfiguration, resources: [{resources: [secrets], providers: [{identity: {}}]}]}";
    let flags =
        format!("{{encryption-provider-config: {{$file: e, $secret: true}}, token-auth-file: {CRASHING_FILE}}}");
    let settings = format!("{SMALL}components: {{kube-apiserver: {{flags: {flags}}}}}");
    let sim = small();
    let failures = try_apply(&sim, &file_with(&settings, &MemoryFiles::default().with("e", config)));
    assert_eq!(failures[0].aftermath, Aftermath::LeftPending);
    sim.world().pass_time();
    assert!(sim.world().nodes["cp1"].args(ApiServer).is_none());
    apply(&sim, &file(SMALL));
    assert_healed(&sim.world());
}

#[test]
fn kubeadms_taint_comes_back_wherever_its_return_is_cut_off() {
    let (sim, lifted) = (small(), file(&format!("{SMALL}controlPlane: {{taints: []}}")));
    apply(&sim, &lifted);
    let before = sim.history().len();
    apply(&sim, &file(SMALL));
    for world in &sim.history()[before..] {
        let resumed = Sim::new(world.without_burgee());
        apply(&resumed, &file(SMALL));
        let is_tainted = |node: &str| resumed.world().api.nodes[node]["spec"]["taints"][0]["effect"] == "NoSchedule";
        assert!(["cp1", "cp2", "cp3"].into_iter().all(is_tainted), "after {:?}", world.log.last());
    }
}
