//! `proxy` on a running cluster.

use burgee::catalog::Component::{ApiServer, Scheduler};

use super::sim::around::KUBELET_PROXY;
use super::*;

const PROXY: &str = "proxy: {https: 'http://me:first$word@proxy.example.com:3128', noProxy: [.example.com]}\n";

const RESTART: &str = "restart the runtime";

fn running(sim: &Sim) -> Vec<String> {
    let world = sim.world();
    let kubelets = world.nodes.values().filter(|node| node.files.contains_key(KUBELET_PROXY));
    let runtimes = world.around.running.keys().map(|node| format!("{node} containerd"));
    runtimes.chain(kubelets.map(|node| format!("{} kubelet", node.name))).collect()
}

#[test]
fn runtimes_get_it_one_at_a_time_and_lose_it_again() {
    let sim = plain();
    for settings in [PROXY.to_owned(), PROXY.replace("first", "second"), "{}".into()] {
        let plan = plan_of(&sim, &file(&settings));
        let restarts = |task: &&burgee::plan::Task| task.actions.iter().any(|it| it.to_string().starts_with(RESTART));
        let sizes: Vec<usize> = plan.stages.iter().map(|stage| stage.iter().filter(restarts).count()).collect();
        assert_eq!(sizes[..5], [1; 5]);
        assert!(!plan.to_json().to_string().contains("$word"));
        apply(&sim, &file(&settings));
        assert!(sim.world().nodes["cp1"].text(burgee::observe::RECORD_PATH).contains("lab"));
        assert_eq!(running(&sim).len(), if settings == "{}" { 0 } else { 5 });
        assert!(running(&sim).iter().all(|it| it.ends_with("containerd")));
        assert!(!serde_json::json!(sim.world().api.objects).to_string().contains("proxy.example.com"));
    }
}

#[test]
fn a_runtime_restarts_only_while_the_control_plane_can_spare_its_node() {
    let (sim, wanted) = (plain(), file(PROXY));
    let plan = plan_of(&sim, &wanted);
    let first_steps = |node: &str| -> Vec<String> {
        let steps = plan.tasks().find(|task| task.node == node).unwrap().actions.iter().map(ToString::to_string);
        steps.take_while(|step| !step.starts_with(RESTART)).collect()
    };
    let checks = ["check etcd on 2 of the other nodes", "check kube-apiserver on 1 of the other nodes"];
    assert_eq!(first_steps("cp2"), checks);
    assert!(first_steps("w1").is_empty());
    let without_cp3 = plan_in(&sim, &wanted, &scope(&wanted, &["cp3"]));
    assert_eq!(codes(&without_cp3, Severity::Warning), ["etcd-quorum"]);
}

#[test]
fn only_the_listed_components_get_it() {
    let sim = plain();
    let listing = |names| file(&format!("proxy: {{https: 'http://proxy.example.com', components: [{names}]}}"));
    apply(&sim, &listing("kube-apiserver, kubelet"));
    let has_it = |component| sim.world().nodes["cp2"].processes[&component].source.contains("http://proxy.example.com");
    assert!(has_it(ApiServer) && !has_it(Scheduler) && running(&sim).contains(&"w1 kubelet".into()));
    assert!(changed(&plan_of(&sim, &listing("kube-apiserver"))).iter().all(|it| it.contains(" kubelet env ")));
    apply(&sim, &listing(""));
    assert!(!has_it(ApiServer) && running(&sim).len() == 5);
}

#[test]
fn another_node_restarts_no_runtime_but_another_exception_does() {
    let sim = plain();
    apply(&sim, &file(&format!("{PROXY}pools: {{b: null}}")));
    assert_eq!(running(&sim).len(), 4);
    assert!(changed(&plan_of(&sim, &file(PROXY))).iter().all(|it| it.starts_with("w2 containerd")));
    apply(&sim, &file(PROXY));
    assert_eq!(changed(&plan_of(&sim, &file(&PROXY.replace("[.example.com]", "[]")))).len(), 5);
}

#[test]
fn a_runtime_or_a_file_that_has_drifted_is_mended() {
    let sim = plain();
    apply(&sim, &file(PROXY));
    sim.world().around.running.remove("w1");
    sim.world().around.stored.remove("w2");
    let plan = plan_of(&sim, &file(PROXY));
    assert_eq!(plan.tasks().map(|task| &*task.node).collect::<Vec<_>>(), ["w1", "w2"]);
    apply(&sim, &file(PROXY));
}

const FOR_KUBELETS: &str = "proxy: {https: 'http://proxy.example.com', components: [kubelet]}\n";

#[test]
fn a_kubelet_gets_it_drained_and_under_the_revert_timer() {
    let (sim, resolved) = (plain(), file(&format!("{FOR_KUBELETS}rollout: {{drain: always}}")));
    apply(&sim, &resolved);
    assert!(sim.world().log.contains(&"w1 drain".into()));
    let cut = sim.history().into_iter().find(|world| world.log.last().unwrap() == "w1 restart").unwrap();
    let (reverted, resumed) = (Sim::new(cut.without_burgee()), Sim::new(cut.without_burgee()));
    reverted.world().pass_time();
    assert!(running(&resumed).contains(&"w1 kubelet".into()) && !running(&reverted).contains(&"w1 kubelet".into()));
    apply(&reverted, &resolved);
    apply(&resumed, &resolved);
}

#[test]
fn the_old_endpoint_must_stay_direct_while_it_moves() {
    let (sim, moved) = (plain(), format!("endpoint: api.example.com:6443\n{FOR_KUBELETS}"));
    let is_refused = |settings: &str| {
        plan_of(&sim, &file(settings)).findings.iter().any(|it| it.message.contains("172.30.0.1 through"))
    };
    assert!(is_refused(&moved) && !is_refused(&moved.replace("components", "noProxy: [172.30.0.0/24], components")));
}

#[test]
fn it_waits_while_the_api_is_down() {
    let sim = plain();
    sim.world().nodes.values_mut().for_each(|node| drop(node.processes.remove(&ApiServer)));
    let plan = plan_of(&sim, &file(FOR_KUBELETS));
    assert!(
        codes(&plan, Severity::Note).contains(&"left-out") && !plan.to_json()["steps"].to_string().contains("proxy")
    );
}
