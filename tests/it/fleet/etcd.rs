//! A change of etcd's pod, and the flag that keeps an emptied member from founding a second cluster.

use burgee::catalog::Component::Etcd;

use super::changes::{restarted, runs_with};
use super::*;

const MANIFEST: &str = "/etc/kubernetes/manifests/etcd.yaml";
const PATCH: &str = "/etc/kubernetes/burgee/patches/etcd-000+json.yaml";
const EXISTING: &str = "--initial-cluster-state=existing";
const ONE: &str = "controlPlane: {nodes: {cp2: null, cp3: null}}\n";
const TWO: &str = "controlPlane: {nodes: {cp3: null}}\n";
const MAX_PODS: &str = "pools: {a: {components: {kubelet: {config: {maxPods: 42}}}}}\n";
const SNAPSHOTS: &str = "components: {etcd: {flags: {snapshot-count: 5000}}}\n";

/// Leaves the first member as `kubeadm init` does.
fn expose(sim: &Sim) {
    let without = |text: &str| text.lines().filter(|it| !it.contains(EXISTING)).map(|it| format!("{it}\n")).collect();
    sim.world().edit("cp1", MANIFEST, without);
}

fn exposed(settings: &str) -> Sim {
    let sim = Sim::new(World::new(&file(settings)));
    expose(&sim);
    sim
}

#[test]
fn the_only_api_server_outlives_a_change_of_etcd_and_the_kubelet() {
    let sim = Sim::new(World::new(&file(ONE)));
    let before = sim.world().clone();
    let both = "components: {etcd: {flags: {snapshot-count: 5000}}, kubelet: {config: {maxPods: 42}}}";
    apply(&sim, &file(&format!("{ONE}{both}")));
    assert!(!restarted(&sim, &before).contains(&"cp1 kube-apiserver".into()));
    assert_eq!(
        sim.world().log[..6],
        ["arm", "write", "write", "restart", "write", "new_etcd"].map(|it| format!("cp1 {it}"))
    );
    assert!(!runs_with(&sim, "cp1", Etcd, EXISTING) && !sim.world().nodes["cp1"].files.contains_key(PATCH));
}

#[test]
fn a_cluster_that_was_never_changed_gets_a_note_and_then_the_flag_with_its_first_change() {
    let sim = exposed("{}");
    let plan = plan_of(&sim, &file("{}"));
    assert!(plan.is_empty());
    assert_eq!(
        (codes(&plan, Severity::Note), &plan.findings[0].nodes[..]),
        (vec!["etcd-can-split"], &["cp1".into()][..])
    );

    let plan = plan_of(&sim, &file(MAX_PODS));
    assert_eq!(changed(&plan), ["cp1 etcd initial-cluster-state", "w1 kubelet /maxPods"]);
    assert_eq!(codes(&plan, Severity::Note), ["etcd-restart"]);
    apply(&sim, &file(MAX_PODS));
    assert!(runs_with(&sim, "cp1", Etcd, EXISTING));
    assert!(sim.world().nodes["cp1"].text(PATCH).contains(EXISTING));

    expose(&sim);
    assert_eq!(changed(&plan_of(&sim, &file(MAX_PODS))), ["cp1 etcd initial-cluster-state"]);
}

#[test]
fn the_flag_alone_never_costs_the_quorum() {
    let wanted = file(MAX_PODS);
    let degraded = plan_in(&exposed("{}"), &wanted, &scope(&wanted, &["cp3"]));
    let pair = exposed(TWO);
    for plan in [degraded, plan_of(&pair, &file(&format!("{TWO}{MAX_PODS}")))] {
        assert_eq!(changed(&plan), ["w1 kubelet /maxPods"]);
        assert_eq!((codes(&plan, Severity::Warning), codes(&plan, Severity::Note)), (vec![], vec!["etcd-can-split"]));
    }
    apply(&pair, &file(&format!("{TWO}{SNAPSHOTS}")));
    assert!(runs_with(&pair, "cp1", Etcd, EXISTING));
    assert!(!pair.world().log.contains(&"cp1 new_etcd".into()));
}

#[test]
fn a_state_that_the_file_writes_stands() {
    let sim = exposed("{}");
    apply(&sim, &file("components: {etcd: {flags: {initial-cluster-state: new}}}"));
    assert!(!runs_with(&sim, "cp1", Etcd, EXISTING) && !sim.world().nodes["cp1"].files.contains_key(PATCH));
}

#[test]
fn create_founds_a_cluster_once_and_leaves_no_member_that_could_again() {
    for settings in ["{}", TWO] {
        let wanted = file(settings);
        let sim = Sim::new(World::bare(&wanted));
        create(&sim, &wanted);
        let first = sim.history().into_iter().find_map(|world| Some(world.nodes["cp1"].args(Etcd)?.to_vec()));
        assert!(!first.unwrap().contains(&EXISTING.into()));
        assert!(["cp1", "cp2"].iter().all(|node| runs_with(&sim, node, Etcd, EXISTING)));
        assert!(plan_of(&sim, &wanted).is_empty());
    }
}

#[test]
fn a_cluster_that_was_never_seen_ready_is_spared_like_any_other_once_it_is_in_use() {
    let (pair, wanted) = (exposed(TWO), file(&format!("{TWO}{SNAPSHOTS}")));
    for node in ["cp1", "cp2"] {
        pair.world().edit(node, "/var/lib/burgee/not-yet-ready", |_| String::new());
    }
    let risks = || codes(&plan_of(&pair, &wanted), Severity::Warning).contains(&"etcd-quorum");
    assert!(!risks());
    pair.world().clock += 2 * 3600;
    assert!(risks());
}
