//! What a run that failed says it has changed, and which changes of an upgrade are kubeadm's own.

use burgee::model::Resolved;
use burgee::plan::{Change, own_edits};
use burgee::run::{self, Apply, Policy, Upgrade};
use burgee::source::MemoryFiles;
use serde_json::{Value as Json, json};

use super::sim::upgrade::INSTALL;
use super::sim::{CRASHING_FILE, Sim};
use super::{allowing_all, apply, carry_out, file, file_with, plain, scope};

fn next_minor(more: &str) -> Resolved {
    let settings = format!("kubernetes: 1.34.3\nhooks: {{prepare: prepare.sh}}\n{more}");
    file_with(&settings, &MemoryFiles::default().with("prepare.sh", INSTALL))
}

fn after_upgrade(sim: &Sim, resolved: &Resolved) -> Json {
    json!(carry_out(Upgrade::default(), sim, resolved, &allowing_all()).ledger.progress())
}

fn has(steps: &Json, step: &str) -> bool {
    steps.as_array().unwrap().contains(&step.into())
}

#[test]
fn a_failed_upgrade_tells_of_the_binaries_that_an_earlier_round_replaced() {
    let sim = plain();
    sim.world().kubeadm_dies_after = Some(0);
    let progress = after_upgrade(&sim, &next_minor("components: {kubelet: {config: {maxPods: 42}}}"));
    let [cp1, cp2, cp3, ..] = &progress["unfinished"].as_array().unwrap()[..] else { panic!("{progress:#}") };
    assert!([cp1, cp2, cp3].iter().all(|node| has(&node["done"], "run the prepare hook")), "{progress:#}");
    assert_eq!(json!([cp1["brokenOff"], cp2["brokenOff"]]), json!([["run kubeadm upgrade apply v1.34.3"], []]));
    assert!(has(&progress["cluster"]["done"], "update configmap kubelet-config"), "{progress:#}");
    assert_eq!(progress["finished"], json!([]));

    let progress = after_upgrade(&sim, &next_minor("components: {kubelet: {config: {maxPods: 42}}}"));
    assert_eq!(progress["finished"], json!(["cp1", "cp2", "cp3", "w1", "w2"]));
    assert_eq!(json!([progress["unfinished"], progress["untouched"]]), json!([[], []]));
}

#[test]
fn a_failed_apply_tells_finished_undone_and_untouched_nodes_apart() {
    let crashing = format!("{{components: {{kube-apiserver: {{flags: {{token-auth-file: {CRASHING_FILE}}}}}}}}}");
    let settings = "components: {kubelet: {config: {maxPods: 42}}}";
    let (sim, wanted) = (plain(), file(&format!("{settings}\ncontrolPlane: {{nodes: {{cp2: {crashing}}}}}")));
    let declined = carry_out(Apply::default(), &sim, &wanted, &Policy { ask: &|_| Ok(false), ..allowing_all() });
    assert!(!declined.ledger.progress().has_changed());
    let progress = json!(carry_out(Apply::default(), &sim, &wanted, &allowing_all()).ledger.progress());
    assert_eq!(json!([progress["finished"], progress["untouched"]]), json!([["cp1"], ["cp3", "w1", "w2"]]));
    let failed = &progress["unfinished"][0];
    assert_eq!(json!([failed["node"], failed["done"]]), json!(["cp2", []]));
    assert!(has(&failed["undone"], "write /etc/kubernetes/manifests/kube-apiserver.yaml"), "{progress:#}");
}

#[test]
fn only_what_the_two_kubeadms_write_differently_is_kubeadms_own() {
    let sim = plain();
    apply(&sim, &file("components: {kube-scheduler: {flags: {v: 3}}}"));
    let manifest = "/etc/kubernetes/manifests/kube-controller-manager.yaml";
    sim.world().edit("cp2", manifest, |text| text.replacen("port: 10257", "port: 10999", 1));
    let wanted = next_minor("components: {kube-apiserver: {flags: {v: 2}}}\nkubeadm: null");
    let plan = run::plan(Upgrade::default(), &wanted, &scope(&wanted, &[]), &sim).unwrap();

    let of = |node: &'static str| plan.changes.iter().filter(move |it| it.node.as_deref() == Some(node));
    let shown = |node| {
        let is_shown = |it: &&Change| !own_edits::is_marked(it) && !own_edits::is_version(it);
        let mut shown: Vec<_> =
            of(node).filter(is_shown).map(|it| format!("{} {}", it.component, it.setting)).collect();
        shown.sort();
        shown
    };
    assert_eq!(shown("cp1"), ["kube-apiserver v", "kube-scheduler v"]);
    let hand_edit = "kube-controller-manager container /livenessProbe/httpGet/port";
    assert_eq!(shown("cp2"), ["kube-apiserver v", hand_edit, "kube-scheduler v"]);
    assert_eq!(of("cp1").filter(|it| own_edits::is_marked(it) && it.to == "probe-port").count(), 11);
    assert_eq!(of("cp1").filter(|it| own_edits::is_version(it)).count(), 5);
    assert_eq!(plan.to_json()["changes"].as_array().unwrap().len(), plan.changes.len());
}
