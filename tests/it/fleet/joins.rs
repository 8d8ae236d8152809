//! `create`, and the joins of `apply`.

mod needs;

use burgee::catalog::Component::{ApiServer, Kubelet};
use burgee::execute::Failure;
use burgee::finding::Severity;
use burgee::model::Resolved;
use burgee::observe::{JOINING_PATH, Scope};
use burgee::plan::{Action, Plan, Saved};
use burgee::render::{Registration, join_document};
use burgee::run::{self, Apply, Ending, Refusal, Stop};
use burgee::source::MemoryFiles;
use serde_json::json;

use super::sim::membership::TOKEN;
use super::sim::{Sim, World};
use super::{allowing_all, carry_out, changed, codes, failures_of, file, file_with, scope};

const CREATE: fn() -> Apply = Apply::creating;
const APPLY: fn() -> Apply = Apply::default;
const LAYERED: &str = "
components: {kube-apiserver: {flags: {service-account-issuer: {$prepend: [https://z.example.com]}}}}
controlPlane: {nodes: {cp3: {components: {kube-apiserver: {flags: {max-requests-inflight: 203}}}}}}
pools: {b: {labels: {tier: b}, components: {kubelet: {flags: {max-pods: 42, runtime-cgroups: /runtime}}}}}
";

fn plan_in(sim: &Sim, resolved: &Resolved, scope: &Scope, command: fn() -> Apply) -> Plan {
    run::plan(command(), resolved, scope, sim).unwrap()
}

fn plan_of(sim: &Sim, resolved: &Resolved, command: fn() -> Apply) -> Plan {
    plan_in(sim, resolved, &scope(resolved, &[]), command)
}

fn attempt(sim: &Sim, resolved: &Resolved, command: fn() -> Apply) -> Vec<Failure> {
    failures_of(carry_out(command(), sim, resolved, &allowing_all()))
}

fn finish(sim: &Sim, resolved: &Resolved, command: fn() -> Apply) {
    let failures = attempt(sim, resolved, command);
    assert!(failures.is_empty(), "{failures:?}");
    let again = plan_of(sim, resolved, APPLY);
    assert!(again.is_empty() && again.findings.is_empty(), "replanning found {:#}", again.to_json());
}

fn expect_layers(world: &World) {
    for (name, node) in world.nodes.iter().filter(|(name, _)| name.starts_with("cp")) {
        let args = node.args(ApiServer).unwrap();
        let first = args.iter().find(|arg| arg.starts_with("--service-account-issuer"));
        assert_eq!(first.unwrap(), "--service-account-issuer=https://z.example.com");
        assert_eq!(args.contains(&"--max-requests-inflight=203".into()), name == "cp3");
    }
    assert!(world.nodes["w2"].args(Kubelet).unwrap().contains(&"--runtime-cgroups=/runtime".into()));
    let has_limit = |node: &str| world.nodes[node].processes[&Kubelet].source.contains("maxPods: 42");
    assert_eq!((has_limit("w1"), has_limit("w2")), (false, true));
    assert_eq!(world.api.nodes["w2"]["metadata"]["labels"]["tier"], "b");
    assert_eq!(world.members(), ["cp1", "cp2", "cp3"]);
}

fn messages(plan: &Plan) -> Vec<String> {
    plan.findings.iter().map(|it| format!("{} on {}: {}", it.code.name, it.nodes.join(" "), it.message)).collect()
}

#[test]
fn a_new_cluster_starts_with_its_settings_and_only_its_first_etcd_restarts() {
    let resolved = file(LAYERED);
    let sim = Sim::new(World::bare(&resolved));
    finish(&sim, &resolved, CREATE);
    let world = sim.world().clone();
    expect_layers(&world);
    assert!(world.membership.tokens.is_empty());
    assert!(world.log.iter().filter(|entry| entry.ends_with("arm")).eq(["cp1 arm"]), "{:?}", world.log);
    assert!(plan_of(&sim, &resolved, CREATE).is_empty());
}

#[test]
fn workers_wait_for_the_first_node_only_and_do_not_hold_up_the_others() {
    let sizes = |settings: &str| -> Vec<(String, usize)> {
        let resolved = file(settings);
        let plan = plan_of(&Sim::new(World::bare(&resolved)), &resolved, CREATE);
        assert!(plan.stages.iter().flat_map(|stage| &stage[1..]).all(|task| task.node.starts_with('w')));
        plan.stages.iter().map(|stage| (stage[0].node.trim_end_matches(char::is_numeric).into(), stage.len())).collect()
    };
    let stage = |kind: &str, size| (kind.to_owned(), size);
    assert_eq!(sizes("{}"), [stage("cp", 1), stage("cp", 3), stage("cp", 1)]);
    assert_eq!(sizes("controlPlane: {nodes: {cp2: null, cp3: null}}"), [stage("cp", 1), stage("w", 2)]);
    let more: Vec<String> = (3..=40).map(|number| format!("w{number}: {{address: 172.30.1.{number}}}")).collect();
    let many = sizes(&format!("pools: {{a: {{nodes: {{{}}}}}}}", more.join(", ")));
    assert_eq!(many, [stage("cp", 1), stage("cp", 17), stage("cp", 17), stage("w", 8)]);
}

#[test]
fn a_node_without_a_lease_counts_as_joined_by_a_recent_heartbeat_only() {
    let resolved = file("rollout: {timeout: 1s}");
    for is_recent in [true, false] {
        let sim = Sim::new(World::bare(&resolved));
        sim.world().api.without_lease.insert("w1".into(), is_recent);
        let failed: Vec<String> = attempt(&sim, &resolved, CREATE).into_iter().map(|it| it.node).collect();
        assert_eq!(failed, if is_recent { &[][..] } else { &["w1"] });
    }
}

#[test]
fn a_create_that_is_cut_off_anywhere_is_finished_by_the_next() {
    let resolved = file(LAYERED);
    let whole = Sim::new(World::bare(&resolved));
    finish(&whole, &resolved, CREATE);
    assert!(whole.history().len() > 15);
    for world in whole.history() {
        let sim = Sim::new(world.without_burgee());
        finish(&sim, &resolved, CREATE);
        expect_layers(&sim.world());
        assert!(!sim.world().log.iter().any(|entry| entry.ends_with("kubeadm")), "a node was reset");
    }
}

#[test]
fn a_kubeadm_that_fails_halfway_shows_no_token_and_is_resumed() {
    let resolved = file(LAYERED);
    for node in ["cp1", "cp2", "w2"] {
        let sim = Sim::new(World::bare(&resolved));
        sim.world().membership.fails_on = Some(node.into());
        let failures = attempt(&sim, &resolved, CREATE);
        assert_eq!(failures[0].node, node);
        assert!(node == "cp1" || !format!("{failures:?}").contains(TOKEN), "{failures:?}");
        assert!(sim.world().membership.tokens.is_empty());
        finish(&sim, &resolved, CREATE);
        expect_layers(&sim.world());
    }
}

#[test]
fn a_join_whose_files_a_power_cut_has_emptied_is_resumed_without_them() {
    const TORN: [&str; 2] = ["/etc/kubernetes/admin.conf", "/etc/kubernetes/manifests/etcd.yaml"];
    let resolved = file(LAYERED);
    let sim = Sim::new(World::bare(&resolved));
    sim.world().membership.fails_on = Some("cp1".into());
    attempt(&sim, &resolved, CREATE);
    let note = sim.world().nodes["cp1"].files[JOINING_PATH].clone();

    let sim = Sim::new(World::bare(&resolved));
    sim.world().nodes.get_mut("cp1").unwrap().files.insert(JOINING_PATH.into(), note);
    sim.world().nodes.get_mut("cp1").unwrap().put(TORN[1], Vec::new(), 0o600, 0);
    sim.world().membership.oddities.insert(("cp1".into(), "torn"), TORN.join("\n"));
    let plan = plan_of(&sim, &resolved, CREATE);
    assert_eq!((messages(&plan), &plan.changes[0].from), (Vec::new(), &json!("half joined")));
    let Action::Place { files } = &plan.stages[0][0].actions[0] else { panic!("{:#}", plan.to_json()) };
    assert_eq!(Vec::from_iter(files.iter().filter(|it| it.content.is_none()).map(|it| &*it.path)), TORN);
}

#[test]
fn apply_changes_the_members_first_and_then_joins_by_the_new_configuration() {
    let mut world = World::new(&file("{}"));
    ["cp3", "w2"].iter().for_each(|node| world.strip(node));
    let (sim, resolved) = (Sim::new(world), file(LAYERED));
    assert_eq!(codes(&plan_of(&sim, &resolved, APPLY), Severity::Warning), [""; 0]);
    finish(&sim, &resolved, APPLY);
    expect_layers(&sim.world());
    assert!(!sim.world().log.iter().any(|entry| ["cp3 arm", "w2 arm"].contains(&&**entry)));
}

#[test]
fn a_control_plane_node_does_not_join_by_a_stale_configuration() {
    let mut world = World::new(&file("{}"));
    world.strip("cp3");
    let (sim, resolved) = (Sim::new(world), file("components: {kube-apiserver: {flags: {v: 3}}}"));
    let only = Scope { selected: ["cp3".to_owned()].into(), ..Scope::default() };
    let plan = plan_in(&sim, &resolved, &only, APPLY);
    assert_eq!(codes(&plan, Severity::Error), ["left-out"]);
}

#[test]
fn the_preflight_names_everything_on_every_node() {
    let resolved = file("kubeadm: {join: {nodeRegistration: {ignorePreflightErrors: [mem]}}}");
    let mut world = World::bare(&resolved);
    let complaints = "NumCPU]: too few\nMem]: too little\nPort-10250]: in use";
    for (node, kind, text) in [
        ("cp1", "kubectl", ""),
        ("cp1", "listening", "192B\n0016"),
        ("cp2", "complaints", complaints),
        ("cp2", "kubelet", "v1.32.3"),
        ("cp3", "now", "1000"),
        ("cp3", "addresses", "127.0.0.1"),
        ("w1", "complaints", complaints),
        ("w1", "kubeadm", ""),
        ("w1", "swap", "/swap.img"),
        ("w2", "swap", "/swap.img"),
        ("w2", "socket", ""),
        ("w2", "machine", "w1"),
    ] {
        world.odd(node, kind, text);
    }
    let found = messages(&plan_of(&Sim::new(world), &resolved, CREATE));
    let expected = [
        "not-prepared on cp1: kubectl is not installed",
        "not-prepared on cp1: port 6443 is in use, and kube-apiserver needs it",
        "not-prepared on cp2: kubelet is 1.32.3",
        "not-prepared on cp2: kubeadm's check NumCPU fails: too few",
        "not-prepared on cp3: etcd cannot listen on 172.30.0.13, which the node lacks",
        "not-prepared on w1: kubeadm is not installed",
        "not-prepared on w1 w2: swap is on: /swap.img",
        "not-prepared on w2: no container runtime is running",
        "clock-skew on cp3: the clock of `cp3` is",
        "duplicate-machine on w2: `w2` has the same machine id as `w1`",
    ];
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
        "{found:#?}"
    );
}

#[test]
fn what_a_prepare_hook_may_supply_is_judged_after_it() {
    let files = MemoryFiles::default().with("prepare.sh", "#!/bin/sh\n");
    let resolved = file_with("pools: {a: {hooks: {prepare: prepare.sh}}}", &files);
    let mut world = World::bare(&resolved);
    world.odd("w1", "kubeadm", "");
    let sim = Sim::new(world);
    let first = plan_of(&sim, &resolved, CREATE);
    assert_eq!((codes(&first, Severity::Note), first.tasks().count()), (vec!["not-prepared"], 1));
    let outcome = carry_out(CREATE(), &sim, &resolved, &allowing_all());
    assert!(matches!(outcome.ending, Ending::Stopped(Stop::Refused(Refusal::Errors))), "{:?}", outcome.ending);
    assert_eq!(codes(&outcome.later[0], Severity::Error), ["not-prepared"]);
    assert_eq!(sim.world().log, ["w1 hook"]);
}

#[test]
fn no_second_cluster_is_made_and_no_data_is_built_on() {
    let resolved = file("{}");
    let errors = |world: &World, skipped: &[&str], command: fn() -> Apply| {
        let sim = Sim::new(world.clone());
        codes(&plan_in(&sim, &resolved, &scope(&resolved, skipped), command), Severity::Error)
    };
    let mut world = World::new(&resolved);
    assert_eq!(errors(&world, &[], CREATE), ["cluster-exists"]);
    ["cp2", "cp3"].iter().for_each(|node| world.strip(node));
    assert_eq!(errors(&world, &["cp1", "w1", "w2"], CREATE), ["cluster-exists"]);
    world.nodes.get_mut("cp2").unwrap().put("/var/lib/etcd/member", Vec::new(), 0o600, 0);
    assert_eq!(errors(&world, &[], APPLY), ["holds-data"]);
    world.strip("cp1");
    assert_eq!(errors(&world, &[], CREATE), ["cluster-exists"]);
    assert_eq!(errors(&World::bare(&resolved), &[], APPLY), ["not-joined"]);

    let mut reinstalled = World::new(&resolved);
    let registered = reinstalled.api.nodes.clone();
    reinstalled.strip("w1");
    reinstalled.api.nodes = registered;
    assert_eq!(errors(&reinstalled, &[], APPLY), ["name-taken"]);
}

#[test]
fn a_plain_path_is_copied_only_where_all_peers_agree() {
    const PATH: &str = "/etc/tokens.csv";
    let resolved = file(&format!("components: {{kube-apiserver: {{flags: {{token-auth-file: {PATH}}}}}}}"));
    let with = |second: &str| {
        let mut world = World::new(&resolved);
        world.strip("cp3");
        for (node, text) in [("cp1", "t0ps3cret,a,1"), ("cp2", second)] {
            world.nodes.get_mut(node).unwrap().put(PATH, text.into(), 0o600, 0);
        }
        Sim::new(world)
    };
    assert_eq!(codes(&plan_of(&with("other,b,2"), &resolved, APPLY), Severity::Error), ["missing-path"]);
    let sim = with("t0ps3cret,a,1");
    let plan = plan_of(&sim, &resolved, APPLY);
    assert!(changed(&plan).contains(&format!("cp3 node file {PATH}")) && !plan.to_json().to_string().contains("t0ps3"));
    finish(&sim, &resolved, APPLY);
    assert_eq!(sim.world().nodes["cp3"].text(PATH), "t0ps3cret,a,1");
}

#[test]
fn a_join_document_is_in_the_shape_of_its_version_and_role() {
    let settings = "kubeadm: {join: {timeouts: {discovery: 9m}, controlPlane: {localAPIEndpoint: {bindPort: 7443}}}}";
    let document = |version: &str, node: usize| {
        let resolved = file(&format!("kubernetes: {version}\n{settings}"));
        let registration = Registration { node_ip: Some("192.0.2.1".into()), ..Registration::default() };
        join_document(&resolved, &resolved.cluster.as_ref().unwrap().nodes[node], &registration)
    };
    let (old, new) = (document("1.29.4", 1), document("1.33.4", 3));
    assert_eq!(old["controlPlane"]["localAPIEndpoint"], json!({"advertiseAddress": "172.30.0.12", "bindPort": 7443}));
    assert_eq!((&old["discovery"]["timeout"], &new["timeouts"]["discovery"]), (&json!("9m"), &json!("9m")));
    assert_eq!(old["nodeRegistration"]["kubeletExtraArgs"], json!({"node-ip": "192.0.2.1"}));
    assert_eq!((new.get("controlPlane"), new.get("patches")), (None, None));
}

#[test]
fn a_second_create_joins_before_it_applies_addons_or_waits_for_ready() {
    let addon = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n";
    let with = |settings| file_with(settings, &MemoryFiles::default().with("a.yaml", addon));
    let resolved = with("addons: [a.yaml]");
    let sim = Sim::new(World::bare(&resolved));
    sim.world().membership.fails_on = Some("cp2".into());
    // Workers would race with the failure.
    assert_eq!(attempt(&sim, &with("addons: [a.yaml]\npools: null"), CREATE).len(), 1);
    for command in [CREATE, APPLY] {
        let plan = plan_of(&sim, &resolved, command);
        assert_eq!(plan.tasks().map(|task| &*task.node).collect::<Vec<_>>(), ["cp2", "w1", "w2", "cp3"]);
    }
    finish(&sim, &resolved, APPLY);
}

#[test]
fn a_saved_plan_covers_the_settings_of_a_node_that_is_yet_to_be_prepared() {
    let planned = |pods: u32| {
        let pool = format!("{{hooks: {{prepare: p.sh}}, components: {{kubelet: {{config: {{maxPods: {pods}}}}}}}}}");
        let resolved = file_with(&format!("pools: {{a: {pool}}}"), &MemoryFiles::default().with("p.sh", "true\n"));
        let mut world = World::new(&file("{}"));
        world.strip("w1");
        world.odd("w1", "kubeadm", "");
        plan_of(&Sim::new(world), &resolved, APPLY)
    };
    let saved = Saved::parse(planned(40).to_json().to_string().as_bytes()).unwrap();
    assert!(saved.check(&planned(40)).is_none() && saved.check(&planned(41)).is_some());
}

#[test]
fn an_addon_that_is_off_by_its_phase_does_not_hold_up_a_join_of_one_node() {
    let resolved = file("kubeadm: {init: {skipPhases: [addon/coredns]}}");
    let sim = super::plain();
    super::apply(&sim, &resolved);
    sim.world().strip("cp3");
    let scope = Scope { selected: ["cp3".into()].into(), ..Scope::default() };
    let plan = plan_in(&sim, &resolved, &scope, APPLY);
    assert!(codes(&plan, Severity::Error).is_empty() && !plan.is_empty(), "{:#}", plan.to_json());
}
