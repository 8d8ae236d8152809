//! What a run that failed says it has changed, and which changes of an upgrade are kubeadm's own.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use burgee::execute::{Executor, Ledger};
use burgee::observe::Survey;
use burgee::plan::upgrade::Rounds;
use burgee::plan::{Change, Plan, own_edits};
use burgee::remote::Fleet;
use burgee::resolve::Resolved;
use burgee::source::MemoryFiles;
use serde_json::{Value as Json, json};

use super::sim::upgrade::INSTALL;
use super::sim::{CRASHING_FILE, Sim};
use super::{apply, connect, file, file_with, plain, plan_of, scope, try_apply};

fn next_minor(more: &str) -> Resolved {
    let settings = format!("kubernetes: 1.34.3\nhooks: {{prepare: prepare.sh}}\n{more}");
    file_with(&settings, &MemoryFiles::default().with("prepare.sh", INSTALL))
}

fn round(rounds: &mut Rounds, fleet: &Fleet, resolved: &Resolved) -> Plan {
    let (cluster, scope) = (resolved.cluster.as_ref().unwrap(), scope(resolved, &[]));
    rounds.plan(resolved, cluster, Survey::read(fleet, resolved, cluster, &scope).unwrap(), &scope)
}

fn after_upgrade(sim: &Sim, resolved: &Resolved) -> Json {
    let (mut fleet, stop) = (connect(sim, resolved), AtomicBool::new(false));
    fleet.lock("a test", ["cp1", "cp2", "cp3"].map(String::from).into()).unwrap();
    let executor =
        Executor { fleet: &fleet, progress: &|_| {}, stop: &stop, poll: Duration::ZERO, secrets: Vec::new() };
    let (mut rounds, mut ledger) = (Rounds::default(), Ledger::default());
    loop {
        let plan = round(&mut rounds, &fleet, resolved);
        let report = executor.run(&plan);
        ledger.enter(&plan, &report.trails);
        if !report.failures.is_empty() || plan.later.is_empty() {
            return json!(ledger.progress());
        }
    }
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
    let (plan, mut ledger) = (plan_of(&sim, &wanted), Ledger::default());
    ledger.enter(&plan, &[]);
    assert!(!ledger.progress().has_changed());
    ledger.enter(&plan, &try_apply(&sim, &wanted).trails);
    let progress = json!(ledger.progress());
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
    let mut plan = round(&mut Rounds::default(), &connect(&sim, &wanted), &wanted);
    own_edits::mark(&mut plan, &wanted);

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
