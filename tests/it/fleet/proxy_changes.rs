//! Changes of kube-proxy that are cut short.

use burgee::source::MemoryFiles;

use super::sim::CRASHING_FILE;
use super::*;

const MODE: &str = "components: {kube-proxy: {config: {mode: nftables}}}\n";

/// Cut off between the ConfigMap and the DaemonSet, where nothing but the node shows that a restart is due.
fn interrupted() -> Sim {
    let sim = plain();
    apply(&sim, &file(MODE));
    let cut = sim.history().into_iter().find(|world| world.log.last().unwrap() == "cp1 patch");
    Sim::new(cut.unwrap().without_burgee())
}

fn break_api_server(sim: &Sim, node: &str) {
    let crashing = format!("--token-auth-file={CRASHING_FILE}");
    let path = "/etc/kubernetes/manifests/kube-apiserver.yaml";
    sim.world().edit(node, path, |text| text.replace("--allow-privileged=true", &crashing));
}

fn has_rolled_since(sim: &Sim, time: u64) -> bool {
    sim.world().nodes.values().all(|node| node.proxy_started > time && node.pending.is_none())
}

#[test]
fn the_api_server_beside_an_interrupted_change_is_mended_first() {
    let sim = interrupted();
    break_api_server(&sim, "cp1");
    let began = sim.world().clock;
    apply(&sim, &file(MODE));
    assert!(sim.world().nodes["cp1"].is_serving() && has_rolled_since(&sim, began));
    for world in sim.history() {
        let again = Sim::new(world.without_burgee());
        apply(&again, &file(MODE));
        assert!(has_rolled_since(&again, began), "after {:?}", world.log);
    }
}

#[test]
fn a_repair_without_the_api_leaves_the_change_for_the_next_run() {
    let sim = interrupted();
    ["cp1", "cp2", "cp3"].into_iter().for_each(|node| break_api_server(&sim, node));
    let began = sim.world().clock;
    assert!(try_apply(&sim, &file(MODE)).is_empty());
    assert!(sim.world().nodes["cp1"].is_serving() && !has_rolled_since(&sim, began));

    // It still knows what to go back to.
    let failing = Sim::new(sim.world().without_burgee());
    failing.world().api.is_proxy_crashing = true;
    assert_eq!(try_apply(&failing, &file(MODE)).len(), 1);
    assert!(!failing.world().api.object("configmap", "kube-proxy").to_string().contains("nftables"));

    apply(&sim, &file(MODE));
    assert!(has_rolled_since(&sim, began));
}

#[test]
fn the_node_can_be_changed_alone() {
    let sim = interrupted();
    let wanted = file(&format!("{MODE}controlPlane: {{components: {{kubelet: {{config: {{maxPods: 42}}}}}}}}"));
    let failures = apply_with(&sim, &wanted, &Scope { selected: ["cp1".into()].into(), ..Scope::default() }, || {});
    assert!(failures.is_empty(), "{failures:?}");
    let began = sim.world().clock;
    apply(&sim, &wanted);
    assert!(has_rolled_since(&sim, began));
}

#[test]
fn a_restart_that_a_file_asks_for_is_not_lost() {
    let settings = "pools: {a: {files: [{from: a, to: /etc/a, restart: [kube-proxy]}]}}";
    let (sim, wanted) = (plain(), file_with(settings, &MemoryFiles::default().with("a", "1")));
    apply(&sim, &wanted);
    let placed = sim.history().into_iter().find(|world| world.log.last().unwrap() == "w1 confirm").unwrap();
    let sim = Sim::new(placed.without_burgee());
    assert_eq!(changed(&plan_of(&sim, &wanted)), ["w1 kube-proxy process"]);
    apply(&sim, &wanted);
    assert!(has_rolled_since(&sim, placed.clock));
}
