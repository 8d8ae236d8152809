//! `certs renew` drains and uncordons by the same rules as `apply`.

use burgee::catalog::Component::Kubelet;
use burgee::observe::observe;
use burgee::plan::{CORDONED, Plan, certs};
use burgee::run::{self, Nodes, RenewCerts};
use burgee::source::MemoryFiles;

use super::sim::pki::KUBELET_SERVING;
use super::sim::{Sim, World};
use super::{allowing, assert_finished, carry_out, changed, file, file_with, scope};

fn cluster() -> Sim {
    Sim::new(World::new(&file("{}")).with_certificates())
}

fn cordon(sim: &Sim, name: &str, is_burgees: bool) {
    let mut world = sim.world();
    let node = world.api.nodes.get_mut(name).unwrap();
    node["spec"]["unschedulable"] = true.into();
    if is_burgees {
        node["metadata"]["annotations"][CORDONED] = "true".into();
    }
}

fn steps_on(plan: &Plan, node: &str) -> Vec<String> {
    plan.tasks().filter(|task| task.node == node).flat_map(|task| &task.actions).map(ToString::to_string).collect()
}

#[test]
fn a_cordon_that_an_interrupted_run_has_left_is_lifted_and_no_other() {
    let sim = cluster();
    cordon(&sim, "cp2", true);
    cordon(&sim, "w1", true);
    cordon(&sim, "w2", false);
    assert_finished(carry_out(RenewCerts, &sim, &file("{}"), &allowing(&[])));
    let is_cordoned = |name: &str| sim.world().api.nodes[name]["spec"]["unschedulable"] == true;
    assert_eq!(["cp2", "w1", "w2"].map(is_cordoned), [false, false, true]);
}

#[test]
fn a_node_with_nothing_left_to_renew_gets_its_hook_and_is_uncordoned() {
    let sim = cluster();
    sim.world().nodes.get_mut("w1").unwrap().files.remove(KUBELET_SERVING).unwrap();
    cordon(&sim, "w1", true);
    let resolved = file_with("hooks: {postReady: hook.sh}", &MemoryFiles::default().with("hook.sh", "true\n"));
    let plan = run::plan(RenewCerts, &resolved, &scope(&resolved, &[]), &sim).unwrap();
    assert_eq!(steps_on(&plan, "w1"), ["run the postReady hook", "uncordon"]);
    assert!(changed(&plan).contains(&"w1 node scheduling".to_owned()), "{:?}", changed(&plan));
}

#[test]
fn a_node_whose_kubelet_has_just_stopped_is_not_drained() {
    let (sim, resolved) = (cluster(), file("rollout: {drain: always}"));
    let scope = scope(&resolved, &[]);
    let nodes = Nodes::new(&resolved, &scope, &sim).unwrap();
    let mut observed = observe(&nodes.fleet, &resolved, nodes.cluster, &scope).unwrap();
    // Its Node stays Ready for most of a minute.
    observed.machines.get_mut("w1").unwrap().processes.remove(&Kubelet).unwrap();
    let plan = certs::renew(nodes.situation(&observed));
    let has = |node: &str, step: &str| steps_on(&plan, node).iter().any(|it| it == step);
    assert_eq!([has("w1", "restart kubelet"), has("w1", "drain"), has("w2", "drain")], [true, false, true]);
}
