//! What a plan finds out about its drains, and what a drain then refuses to delete.

use burgee::execute::Failure;
use burgee::finding::Severity::{self, Note, Warning};
use burgee::observe::document;
use burgee::observe::workloads::Workloads;
use burgee::plan::drains::Review;
use burgee::plan::{Action, CORDONED, Plan, Task, invariants};
use burgee::run::{self, Nodes, Policy};
use serde_json::{Value as Json, json};

use super::sim::Sim;
use super::{Given, allowing_all, carry_out, failures_of, file, plain, scope};

const SCRATCH: &str = "spec: {volumes: [{name: data, emptyDir: {}}, {name: settings, configMap: {}}]}";
const UNREADY: &str = "status: {conditions: [{type: Ready, status: 'False'}]}";

fn merged(mut object: Json, yaml: &str) -> Json {
    json_patch::merge(&mut object, &document("test", yaml.as_bytes()).unwrap().to_json());
    object
}

/// A healthy pod of the Deployment that its name begins with.
fn pod(name: &str, node: &str, more: &str) -> Json {
    let (app, hash) = name.split_once('-').unwrap();
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "controller": true});
    let labels = json!({"app": app, "pod-template-hash": hash});
    let pod = json!({
        "metadata": {"namespace": "shop", "name": name, "labels": labels, "ownerReferences": [owner]},
        "spec": {"nodeName": node},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    });
    merged(pod, more)
}

fn owned_by(kind: &str) -> String {
    format!("metadata: {{ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, name: x, controller: true}}]}}")
}

/// A budget for `web`, with the status that the controller gives it.
fn budget([healthy, needed, expected]: [usize; 3], more: &str) -> Json {
    let budget = json!({
        "metadata": {"namespace": "shop", "name": "web", "generation": 1},
        "spec": {"selector": {"matchLabels": {"app": "web"}}},
        "status": {"observedGeneration": 1, "currentHealthy": healthy, "desiredHealthy": needed,
                   "expectedPods": expected, "disruptionsAllowed": healthy.saturating_sub(needed)},
    });
    merged(budget, more)
}

fn with(pods: Vec<Json>, budgets: Vec<Json>) -> Sim {
    let sim = plain();
    sim.world().api.pods = pods;
    sim.world().api.budgets = budgets;
    sim
}

fn change_node(sim: &Sim, node: &str, yaml: &str) {
    let nodes = &mut sim.world().api.nodes;
    nodes.insert(node.into(), merged(nodes[node].clone(), yaml));
}

pub fn draining(nodes: &[&str]) -> Vec<Vec<Task>> {
    let actions = vec![Action::Drain { cordon: true, timeout_seconds: 0 }, Action::Uncordon];
    let task =
        |node: &str| Task { node: node.into(), gateway: "cp1".into(), actions: actions.clone(), ..Task::default() };
    nodes.iter().map(|node| vec![task(node)]).collect()
}

fn reviewed(sim: &Sim, plan: Plan) -> Plan {
    let resolved = file("{}");
    run::plan(Given(vec![plan]), &resolved, &scope(&resolved, &[]), sim).unwrap()
}

fn plan_for(sim: &Sim, nodes: &[&str]) -> Plan {
    reviewed(sim, Plan { stages: draining(nodes), ..Plan::default() })
}

/// The round that drains w2 after `first`. That one is not carried out, so the API is asked only by the review.
fn round_after(sim: &Sim, first: &Plan) -> Plan {
    let (resolved, mut review) = (file("{}"), Review::after(first));
    let (scope, mut plan) = (scope(&resolved, &[]), Plan { stages: draining(&["w2"]), ..Plan::default() });
    let nodes = Nodes::new(&resolved, &scope, sim).unwrap();
    let workloads = Workloads::read(&nodes.fleet, "cp1", &review.unjudged(&plan), 5).unwrap();
    review.judge(&mut plan, &workloads);
    assert!(invariants::check(&plan, nodes.cluster).is_empty());
    plan
}

fn drain(sim: &Sim, node: &str) -> Vec<Failure> {
    let plan = Plan { stages: draining(&[node]), ..Plan::default() };
    failures_of(carry_out(Given(vec![plan]), sim, &file("{}"), &allowing_all()))
}

/// The plan has no finding for empty words, and otherwise just one that has them.
#[track_caller]
fn assert_finds(plan: &Plan, severity: Severity, words: &str) {
    let describe =
        |it: &burgee::finding::Finding| format!("{}: {} on {}", it.code.name, it.message, it.nodes.join(" "));
    let found: Vec<_> = plan.findings.iter().map(|it| (it.severity, describe(it))).collect();
    match &found[..] {
        [] if words.is_empty() => {}
        [(is, said)] if !words.is_empty() && *is == severity && said.contains(words) => {}
        _ => panic!("expected {severity:?} {words:?}, found {found:#?}"),
    }
}

#[test]
fn a_budget_is_judged_by_the_rules_of_the_eviction_api() {
    let never = "drain-blocked: the disruption budget `shop/web` allows no eviction: it needs 1 healthy pod, of 1";
    let failed = "status: {conditions: [{type: DisruptionAllowed, reason: SyncFailed, message: no scale}]}";
    let excluding = "spec: {selector: {matchExpressions: [{key: app, operator: NotIn, values: [web]}]}}";
    for (of_pod, counts, of_budget, words) in [
        ("{}", [1, 1, 1], "{}", never),
        ("{}", [2, 1, 2], "{}", ""),
        ("{}", [1, 1, 2], "{}", "allows no eviction now"),
        ("{}", [2, 1, 2], "metadata: {generation: 2}", "until its pods are counted"),
        ("{}", [0, 0, 0], failed, "cannot be counted: no scale"),
        ("{}", [1, 1, 1], "spec: {selector: {matchLabels: null}}", never),
        ("{}", [1, 1, 1], "spec: {selector: null}", ""),
        ("{}", [1, 1, 1], excluding, ""),
        ("{}", [1, 1, 1], "metadata: {namespace: other}", ""),
        ("{}", [1, 1, 1], "spec: {unhealthyPodEvictionPolicy: AlwaysAllow}", never),
        (UNREADY, [0, 1, 1], "spec: {unhealthyPodEvictionPolicy: AlwaysAllow}", ""),
        (UNREADY, [0, 1, 1], "{}", never),
        (UNREADY, [1, 1, 2], "{}", ""),
        (UNREADY, [0, 0, 1], "{}", "allows no eviction now"),
        ("status: {phase: Pending}", [0, 1, 1], "{}", ""),
        ("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", [0, 1, 1], "{}", ""),
        ("metadata: {annotations: {kubernetes.io/config.mirror: a}}", [1, 1, 1], "{}", ""),
        (&owned_by("DaemonSet"), [1, 1, 1], "{}", ""),
    ] {
        println!("{of_pod} {counts:?} {of_budget}");
        let sim = with(vec![pod("web-1", "w1", of_pod)], vec![budget(counts, of_budget)]);
        assert_finds(&plan_for(&sim, &["w1"]), Warning, words);
        assert_finds(&plan_for(&sim, &["w2"]), Warning, "");
    }
}

#[test]
fn two_budgets_or_no_controller_block_a_drain_that_is_only_foreseen() {
    let foreseen = || Plan { later: draining(&["w1", "w2"]), ..Plan::default() };
    let budgets = vec![budget([2, 0, 2], "{}"), budget([2, 0, 2], "metadata: {name: all}")];
    let sim = with(vec![pod("web-1", "w1", "{}"), pod("web-2", "w2", "{}")], budgets);
    let words = "`shop/web`, `shop/all` select the same pods, so none can be evicted on w1 w2";
    assert_finds(&reviewed(&sim, foreseen()), Warning, words);

    let sim = with(vec![pod("debug-1", "w2", "metadata: {ownerReferences: null}")], Vec::new());
    let plan = reviewed(&sim, foreseen());
    assert_finds(&plan, Warning, "`shop/debug-1` has no controller");
    let failures = drain(&sim, "w2");
    assert_eq!(failures[0].reason, "cannot delete the pod `shop/debug-1`, which has no controller");
}

#[test]
fn a_second_eviction_needs_a_node_for_the_first_replacement() {
    let nowhere = "can spare 1 pod, and no other node can take the replacements on w1";
    let only = |term: &str| {
        let required = format!("requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{term}]}}");
        format!("spec: {{affinity: {{nodeAffinity: {{{required}}}}}}}")
    };
    let tainted = "spec: {taints: [{key: gpu, value: a, effect: NoSchedule}]}";
    let ours = format!("{{spec: {{unschedulable: true}}, metadata: {{annotations: {{{CORDONED}: 'true'}}}}}}");
    for (of_pods, of_w2, words) in [
        ("{}", "{}", ""),
        ("{}", "spec: {unschedulable: true}", nowhere),
        ("{}", &ours, ""),
        ("{}", tainted, nowhere),
        ("spec: {tolerations: [{key: gpu, value: a}]}", tainted, ""),
        ("spec: {tolerations: [{key: gpu, value: b}]}", tainted, nowhere),
        ("spec: {tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}", tainted, ""),
        ("spec: {nodeSelector: {disk: ssd}}", "{}", nowhere),
        ("spec: {nodeSelector: {disk: ssd}}", "metadata: {labels: {disk: ssd}}", ""),
        (&only("{matchFields: [{key: metadata.name, operator: In, values: [w1]}]}"), "{}", nowhere),
        (
            &only("{matchExpressions: [{key: cores, operator: Gt, values: ['8']}]}"),
            "metadata: {labels: {cores: '16'}}",
            "",
        ),
    ] {
        println!("{of_pods} {of_w2}");
        let sim = with(vec![pod("web-1", "w1", of_pods), pod("web-2", "w1", of_pods)], vec![budget([2, 1, 2], "{}")]);
        change_node(&sim, "w2", of_w2);
        assert_finds(&plan_for(&sim, &["w1"]), Warning, words);
    }

    let sim = with(vec![pod("web-1", "w1", "{}"), pod("web-2", "w2", "{}")], vec![budget([2, 1, 2], "{}")]);
    assert_finds(&plan_for(&sim, &["w1", "w2"]), Warning, "");
    change_node(&sim, "w1", "spec: {unschedulable: true}");
    assert_finds(&plan_for(&sim, &["w2"]), Warning, "");
    assert_finds(&plan_for(&sim, &["w1", "w2"]), Warning, "no other node can take the replacements on w2");
}

#[test]
fn a_budget_that_is_settling_after_our_own_drain_stops_nothing() {
    let sim = with(vec![pod("web-1", "w1", "{}"), pod("web-2", "w2", "{}")], vec![budget([2, 1, 2], "{}")]);
    let [foreseeing, not_foreseeing] = [plan_for(&sim, &["w1", "w2"]), plan_for(&sim, &["w1"])];
    sim.world().api.budgets = vec![budget([1, 1, 2], "{}")];
    sim.world().api.listed.clear();
    assert_finds(&round_after(&sim, &foreseeing), Note, "");
    assert_eq!(sim.world().api.listed, [""; 0]);
    assert_finds(&round_after(&sim, &not_foreseeing), Note, "allows no eviction now");

    // A run that was interrupted has left its cordon.
    change_node(&sim, "w1", &format!("metadata: {{annotations: {{{CORDONED}: 'true'}}}}"));
    assert_finds(&plan_for(&sim, &["w2"]), Note, "allows no eviction now");
    sim.world().api.budgets = vec![budget([2, 2, 2], "{}")];
    assert_finds(&plan_for(&sim, &["w2"]), Warning, "allows no eviction: it needs 2");
}

#[test]
fn only_pods_with_data_to_lose_are_named_and_each_is_then_drained() {
    let named = "emptydir-data: a drain deletes the emptyDir `data` of Deployment `shop/cache`, in cache-1 on w1";
    let annotated = |pair: &str| format!("metadata: {{annotations: {{cluster-autoscaler.kubernetes.io/{pair}}}}}");
    for (more, words) in [
        ("{}", named),
        ("status: {phase: Pending}", named),
        ("metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", ""),
        (&owned_by("DaemonSet"), ""),
        (&annotated("safe-to-evict: 'true'"), ""),
        (&annotated("safe-to-evict: 'false'"), named),
        (&annotated("safe-to-evict-local-volumes: 'tmp,data'"), ""),
        (&annotated("safe-to-evict-local-volumes: tmp"), named),
    ] {
        println!("{more}");
        let sim = with(vec![merged(pod("cache-1", "w1", SCRATCH), more)], Vec::new());
        assert_finds(&plan_for(&sim, &["w1"]), Warning, words);
        assert!(drain(&sim, "w1").is_empty() && sim.world().log.contains(&"w1 drain".into()));
        assert_eq!(sim.world().api.pods.len(), usize::from(more.contains("DaemonSet")));
    }
}

#[test]
fn a_drain_follows_a_named_workload_and_stops_at_any_other() {
    let sim = plain();
    // By the second round, the named workload has moved to w2, and another pod has come there.
    let drain_both = |other: Json| {
        sim.world().api.pods = vec![pod("cache-1", "w1", SCRATCH)];
        let show = |_: &Plan| {
            sim.world().api.pods = vec![pod("cache-2", "w2", SCRATCH), other.clone()];
            Ok(())
        };
        let first = Plan { stages: draining(&["w1"]), later: draining(&["w2"]), ..Plan::default() };
        let rounds = Given(vec![first, Plan { stages: draining(&["w2"]), ..Plan::default() }]);
        failures_of(carry_out(rounds, &sim, &file("{}"), &Policy { show: &show, ..allowing_all() }))
    };
    let failures = drain_both(pod("queue-1", "w2", SCRATCH));
    assert_eq!(failures[0].reason, "the pod `shop/queue-1` has emptyDir data, and the plan did not name it");
    assert_eq!(sim.world().api.pods.len(), 2);
    assert!(sim.world().api.nodes["w2"]["spec"]["unschedulable"].is_null());

    let job = merged(pod("backup-1", "w2", SCRATCH), &owned_by("Job"));
    assert!(drain_both(job)[0].reason.starts_with("time ran out: the pod `shop/backup-1`"));

    let pending = merged(pod("queue-1", "w2", SCRATCH), "status: {phase: Pending}");
    let has_run = merged(pending.clone(), "status: {containerStatuses: [{lastState: {terminated: {}}}]}");
    assert!(drain_both(has_run)[0].reason.contains("`shop/queue-1` has emptyDir data"));
    assert!(drain_both(pending).is_empty());
    assert_eq!(sim.world().api.pods.len(), 0);
}

#[test]
fn a_saved_plan_is_out_of_date_once_other_data_is_at_stake() {
    let digest = |pods| plan_for(&with(pods, Vec::new()), &["w1", "w2"]).to_json()["digest"].take();
    let saved = digest(vec![pod("cache-1", "w1", SCRATCH)]);
    assert_eq!(saved, digest(vec![pod("cache-2", "w2", SCRATCH)]));
    assert_ne!(saved, digest(vec![pod("cache-1", "w1", SCRATCH), pod("queue-1", "w1", SCRATCH)]));
}

#[test]
fn many_nodes_are_read_in_pages_and_one_node_alone() {
    let mut pods = vec![pod("web-1", "w2", "{}"); 2100];
    pods.push(pod("cache-1", "w1", SCRATCH));
    let sim = with(pods, Vec::new());
    for (nodes, requests) in [(&["w1", "w2"][..], 4), (&["w1"], 2), (&["cp2"], 1)] {
        sim.world().api.listed.clear();
        assert_eq!(plan_for(&sim, nodes).findings.len(), usize::from(nodes.contains(&"w1")));
        assert_eq!(sim.world().api.listed.len(), requests, "{nodes:?}");
    }
}
