//! The order of a rollout, where several resources change at once.

use burgee::model::Resolved;
use burgee::plan::{Plan, Task};
use burgee::run::{self, Apply};
use burgee::source::MemoryFiles;

use super::sim::{Sim, World};
use super::{apply, file, file_with, plain, plan_of, scope};

const PROXY: &str = "proxy: {https: 'http://proxy.example.com:3128'}\n";
const RUNTIME: &str = "restart the runtime with the proxy";
const TAKE_OVER: &str = "take over the interrupted change";

fn with_addon(settings: &str) -> Resolved {
    let files = MemoryFiles::default().with("app.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\n");
    file_with(&format!("addons: [app.yaml]\n{settings}"), &files)
}

/// Each step must first come to its node in a later stage than the one before it.
#[track_caller]
fn assert_order(plan: &Plan, steps: &[(&str, &str)]) {
    let stage_of = |(node, step): &(&str, &str)| {
        let has_it = |task: &Task| task.node == *node && task.actions.iter().any(|it| it.to_string() == *step);
        let found = plan.stages.iter().chain(&plan.later).position(|stage| stage.iter().any(has_it));
        found.unwrap_or_else(|| panic!("{node} lacks `{step}` in {:#}", plan.to_json()))
    };
    let stages: Vec<usize> = steps.iter().map(stage_of).collect();
    assert!(stages.is_sorted_by(|one, next| one < next), "{steps:?} are in the stages {stages:?}");
}

/// A cluster on which `apply` was cut off after this call.
fn interrupted(settings: &str, last_call: &str) -> Sim {
    let sim = plain();
    apply(&sim, &file(settings));
    let cut = sim.history().into_iter().find(|world| world.log.last().unwrap() == last_call);
    Sim::new(cut.unwrap().without_burgee())
}

#[test]
fn every_resource_has_its_place() {
    let settings = "
certSANs: [api.example.com]
certs: {autoRenew: monthly}
components: {kube-apiserver: {flags: {v: 2}}, kube-proxy: {config: {mode: nftables}}}
kubeadm: {cluster: {dns: {disabled: true}}}
pools: {a: {labels: {a: b}, components: {kubelet: {config: {maxPods: 42}}}}}
";
    let sim = Sim::new(World::new(&file("{}")).with_certificates());
    let steps = [
        ("cp1", RUNTIME),
        ("w2", RUNTIME),
        ("cp1", "wait for the new kube-apiserver"),
        ("cp3", "wait for the new kube-apiserver"),
        ("cp1", "apply app.yaml"),
        ("w1", "restart kubelet"),
        ("w1", "update labels and taints"),
        ("cp1", "update daemonset kube-proxy"),
        ("cp1", "remove coredns"),
        ("cp1", "reissue the API server's certificate"),
        ("cp3", "reissue the API server's certificate"),
        ("cp1", "update configmap kubeadm-config"),
        ("cp1", "start the renewal timer"),
    ];
    assert_order(&plan_of(&sim, &with_addon(&format!("{PROXY}{settings}"))), &steps);
}

#[test]
fn a_change_whose_timer_is_running_comes_before_the_host() {
    let kubelet = "pools: {a: {components: {kubelet: {config: {maxPods: 42}}}}}\n";
    let plan = plan_of(&interrupted(kubelet, "w1 restart"), &file(&format!("{kubelet}{PROXY}")));
    assert_order(&plan, &[("w1", TAKE_OVER), ("cp1", RUNTIME)]);
}

#[test]
fn an_interrupted_change_of_kube_proxy_comes_before_the_control_plane_and_the_addons() {
    let sim = interrupted("components: {kube-proxy: {config: {mode: nftables}}}", "cp1 patch");
    let wanted = with_addon("components: {kube-proxy: {config: {mode: nftables}}, kube-scheduler: {flags: {v: 2}}}");
    let steps = [("cp1", TAKE_OVER), ("cp3", "wait for the new kube-scheduler"), ("cp1", "apply app.yaml")];
    assert_order(&plan_of(&sim, &wanted), &steps);
}

#[test]
fn a_new_clusters_addons_are_foreseen_after_its_joins() {
    let wanted = with_addon("");
    let sim = Sim::new(World::bare(&wanted));
    let plan = run::plan(Apply::creating(), &wanted, &scope(&wanted, &[]), &sim).unwrap();
    let steps = [
        ("cp1", "start the cluster with kubeadm init"),
        ("cp2", "join the control plane"),
        ("cp3", "join the control plane"),
        ("cp1", "apply app.yaml"),
        ("w1", "remove /var/lib/burgee/not-yet-ready"),
    ];
    assert_order(&plan, &steps);
    assert_eq!((plan.stages.len(), plan.later.len()), (3, 2));
}
