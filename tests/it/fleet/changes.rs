use burgee::catalog::Component::{self, ApiServer, Etcd, Kubelet, Scheduler};
use burgee::finding::Severity;
use burgee::observe::Scope;
use burgee::source::MemoryFiles;

use super::sim::{Sim, World};
use super::*;

const API_MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

/// The processes that were started since `before`, as "node component".
pub fn restarted(sim: &Sim, before: &World) -> Vec<String> {
    let world = sim.world();
    let all = world.nodes.values().flat_map(|node| node.processes.iter().map(move |it| (&node.name, it)));
    all.filter(|(_, (_, process))| process.started > before.clock)
        .map(|(node, (it, _))| format!("{node} {it}"))
        .collect()
}

pub fn runs_with(sim: &Sim, node: &str, component: Component, flag: &str) -> bool {
    sim.world().nodes[node].args(component).unwrap().iter().any(|arg| arg == flag)
}

#[test]
fn a_file_that_says_nothing_leaves_no_trace() {
    let sim = plain();
    apply(&sim, &file("{}"));
    assert_eq!(sim.world().log, [""; 0]);
}

#[test]
fn only_what_changed_restarts_and_taking_it_out_brings_the_default_back() {
    let sim = plain();
    let before = sim.world().clone();
    let settings = "
        controlPlane: {nodes: {cp2: {components: {kube-apiserver: {flags: {max-requests-inflight: 200}}}}}}
        pools: {a: {components: {kubelet: {config: {maxPods: 42}}}}}";
    assert_eq!(
        changed(&plan_of(&sim, &file(settings))),
        ["cp2 kube-apiserver max-requests-inflight", "w1 kubelet /maxPods"]
    );
    apply(&sim, &file(settings));
    assert_eq!(restarted(&sim, &before), ["cp2 kube-apiserver", "w1 kubelet"]);
    assert!(runs_with(&sim, "cp2", ApiServer, "--max-requests-inflight=200"));

    apply(&sim, &file("{}"));
    assert_eq!(sim.world().nodes["cp2"].args(ApiServer), before.nodes["cp2"].args(ApiServer));
    assert!(!sim.world().nodes["w1"].files.keys().any(|path| path.contains("/patches/")));
}

#[test]
fn another_spelling_of_the_same_value_is_no_change() {
    let sim = plain();
    apply(
        &sim,
        &file("components: {kube-apiserver: {flags: {request-timeout: 90s}}, kubelet: {config: {syncFrequency: 90s}}}"),
    );
    sim.world().edit("cp1", API_MANIFEST, |text| text.replace("=90s", "=1m30s"));
    sim.world().edit("w1", "/var/lib/kubelet/config.yaml", |text| {
        text.replace("90s", "1m30s") + "maxPods: 110\nhttpCheckFrequency: 0s\n"
    });
    sim.world().restart_kubelet("w1");
    let same =
        file("components: {kube-apiserver: {flags: {request-timeout: 90s}}, kubelet: {config: {syncFrequency: 90s}}}");
    assert_eq!(changed(&plan_of(&sim, &same)), [""; 0]);
}

#[test]
fn an_etcd_flag_restarts_no_api_server() {
    let sim = plain();
    let before = sim.world().clone();
    apply(&sim, &file("components: {etcd: {flags: {snapshot-count: 5000}}}"));
    let (etcd, others): (Vec<_>, Vec<_>) = restarted(&sim, &before).into_iter().partition(|it| it.ends_with("etcd"));
    assert_eq!(etcd, ["cp1 etcd", "cp2 etcd", "cp3 etcd"]);
    assert_eq!(others, ["cp1 kubelet", "cp2 kubelet", "cp3 kubelet"]);
}

#[test]
fn a_plan_names_the_api_servers_that_pause_with_their_etcd() {
    let paused = |component: &str| {
        let settings = format!("controlPlane: {{nodes: {{cp2: {{components: {{{component}}}}}}}}}");
        let findings = plan_of(&plain(), &file(&settings)).findings;
        findings.into_iter().filter(|it| it.code.name == "etcd-restart").flat_map(|it| it.nodes).collect::<Vec<_>>()
    };
    assert_eq!(paused("etcd: {flags: {snapshot-count: 5000}}"), ["cp2"]);
    assert_eq!(paused("kube-apiserver: {flags: {v: 2}}"), [""; 0]);
}

#[test]
fn a_joined_etcd_member_keeps_its_membership_flags() {
    let sim = plain();
    let joined = "--initial-cluster=cp1=https://172.30.0.11:2380,cp2=";
    sim.world()
        .edit("cp2", "/etc/kubernetes/manifests/etcd.yaml", |text| text.replace("--initial-cluster=cp2=", joined));
    assert!(plan_of(&sim, &file("{}")).is_empty());
    apply(&sim, &file("components: {etcd: {flags: {snapshot-count: 5000}}}"));
    assert!(runs_with(&sim, "cp2", Etcd, &format!("{joined}https://172.30.0.12:2380")));
}

#[test]
fn an_edited_file_restarts_its_component_and_the_old_one_is_removed() {
    let sim = plain();
    let settings = "components: {kube-apiserver: {flags: {token-auth-file: {$file: tokens.csv, $secret: true}}}}";
    let with = |content: &str| file_with(settings, &MemoryFiles::default().with("tokens.csv", content));
    apply(&sim, &with("first-secret,a,1"));
    let (before, second) = (sim.world().clone(), with("second-secret,a,1"));
    assert!(!plan_of(&sim, &second).to_json().to_string().contains("-secret"));
    apply(&sim, &second);
    assert_eq!(restarted(&sim, &before), ["cp1 kube-apiserver", "cp2 kube-apiserver", "cp3 kube-apiserver"]);
    let world = sim.world();
    let placed: Vec<_> = world.nodes["cp1"].files.iter().filter(|(path, _)| path.contains("/burgee/files/")).collect();
    assert!(matches!(placed[..], [(_, file)] if file.mode == 0o600 && *file.content == *b"second-secret,a,1"));
}

#[test]
fn the_secrets_in_a_patch_are_not_shown() {
    let sidecar = "{name: shipper, image: shipper, args: [--password, hunter2, --token=hunter2, --level, debug], \
                   env: [{name: API_KEY, value: hunter2}, {name: REGION, value: north}]}";
    let patch = format!("{{metadata: {{annotations: {{vault-token: hunter2}}}}, spec: {{containers: [{sidecar}]}}}}");
    let wanted = file_with(&format!("components: {{kube-scheduler: {{patches: [{patch}]}}}}"), &MemoryFiles::default());
    let shown = plan_of(&plain(), &wanted).to_json().to_string();
    assert!(!shown.contains("hunter2") && ["debug", "north", "API_KEY"].iter().all(|it| shown.contains(it)), "{shown}");
}

#[test]
fn a_file_at_a_fixed_path_restarts_what_it_names() {
    let sim = plain();
    let settings = "controlPlane: {nodes: {cp1: {files: [{from: a, to: /etc/a, restart: [kube-scheduler]}]}}}";
    for content in ["one", "two"] {
        let before = sim.world().clone();
        apply(&sim, &file_with(settings, &MemoryFiles::default().with("a", content)));
        assert_eq!(
            (restarted(&sim, &before), sim.world().nodes["cp1"].text("/etc/a")),
            (vec!["cp1 kube-scheduler".into()], content.into())
        );
    }
}

#[test]
fn a_file_can_restart_kube_proxy() {
    let wanted =
        file_with("files: [{from: a, to: /etc/a, restart: [kube-proxy]}]", &MemoryFiles::default().with("a", "1"));
    let restarts: Vec<_> = plan_of(&plain(), &wanted).tasks().flat_map(|task| task.restarts()).collect();
    assert_eq!(restarts, [Component::Proxy]);
}

#[test]
fn drift_is_seen_and_mended() {
    let sim = plain();
    let scheduler = sim.world().nodes["cp2"].text("/etc/kubernetes/manifests/kube-scheduler.yaml");
    let mut world = sim.world();
    world.edit("cp1", API_MANIFEST, |text| text.replace("--allow-privileged=true", "--allow-privileged=false"));
    world.edit("cp2", "/etc/kubernetes/manifests/kube-scheduler.yaml.bak", |_| {
        scheduler.replace("=127.0.0.1", "=0.0.0.0")
    });
    world.edit("w1", "/etc/default/kubelet", |_| "KUBELET_EXTRA_ARGS=--max-pods=33\n".into());
    world.restart_kubelet("w1");
    world.edit("w2", "/var/lib/kubelet/config.yaml", |text| format!("{text}# touched\n"));
    world.api.patch("configmap", "kubelet-config", br#"{"data": {"kubelet": "kind: KubeletConfiguration"}}"#);
    drop(world);

    let changes = changed(&plan_of(&sim, &file("{}")));
    let expected = [
        "cp1 kube-apiserver allow-privileged",
        "cp2 kube-scheduler bind-address",
        "cp2 kube-scheduler file /etc/kubernetes/manifests/kube-scheduler.yaml.bak",
        "w1 kubelet /maxPods",
        "w2 kubelet process",
    ];
    assert_eq!(changes[..5], expected);
    assert!(changes.contains(&"- kubelet-config /clusterDomain".to_owned()));
    apply(&sim, &file("{}"));
    assert!(
        runs_with(&sim, "cp2", Scheduler, "--bind-address=127.0.0.1")
            && !runs_with(&sim, "w1", Kubelet, "--max-pods=33")
    );
}

#[test]
fn a_control_plane_that_is_down_is_mended_even_though_its_kubelets_are_stuck() {
    let sim = plain();
    for node in ["cp1", "cp2", "cp3"] {
        let crashing = format!("--token-auth-file={}", sim::CRASHING_FILE);
        sim.world().edit(node, API_MANIFEST, |text| text.replace("--allow-privileged=true", &crashing));
        sim.world().restart_kubelet(node);
    }
    let blind = plan_of(&sim, &file("{}"));
    assert!(blind.is_blind() && codes(&blind, Severity::Warning).is_empty());
    apply(&sim, &file("{}"));
}

#[test]
fn workers_go_one_first_and_then_in_batches() {
    let nodes: Vec<String> = (1..=8).map(|n| format!("n{n}: {{address: 192.0.2.{n}}}")).collect();
    let pool =
        format!("pools: {{a: null, b: null, big: {{rollout: {{batch: 40%}}, nodes: {{{}}}}}}}\n", nodes.join(", "));
    let sim = Sim::new(World::new(&file(&pool)));
    let wanted = file(&format!("{pool}components: {{kubelet: {{config: {{maxPods: 42}}}}}}"));
    let sizes: Vec<usize> = plan_of(&sim, &wanted).stages.iter().map(Vec::len).collect();
    assert_eq!(sizes, [1, 1, 1, 1, 3, 3, 1, 1], "three control-plane nodes, the workers, and the ConfigMap");
    apply(&sim, &wanted);
}

#[test]
fn what_reaches_every_node_waits_for_a_run_on_every_node() {
    let sim = plain();
    let wanted = file("components: {kubelet: {config: {maxPods: 42}}, kube-proxy: {config: {mode: nftables}}}");
    let plan = plan_in(&sim, &wanted, &Scope { selected: ["w1".into()].into(), ..Scope::default() });
    assert_eq!((changed(&plan), codes(&plan, Severity::Note)), (vec!["w1 kubelet /maxPods".into()], vec!["left-out"]));
}

#[test]
fn a_drain_happens_only_where_needed_and_lifts_only_its_own_cordon() {
    let sim = plain();
    sim.world().api.nodes.get_mut("w2").unwrap()["spec"]["unschedulable"] = true.into();
    let policy = "components: {kubelet: {config: {cpuManagerPolicy: static, reservedSystemCPUs: '0'}}}";
    let wanted = file(&format!("rollout: {{drainTimeout: 1s}}\npools: {{a: {{{policy}}}, b: {{{policy}}}}}"));
    let is_cordoned = |node: &str| sim.world().api.nodes[node]["spec"]["unschedulable"] == true;

    sim.world().api.guarded.insert("w1".into());
    assert!(try_apply(&sim, &wanted)[0].reason.contains("disruption budget"));
    assert!(!is_cordoned("w1") && !sim.world().log.contains(&"w1 arm".into()));
    sim.world().api.guarded.clear();
    apply(&sim, &wanted);
    assert!(!is_cordoned("w1") && is_cordoned("w2") && sim.world().log.contains(&"w2 drain".into()));
    assert!(!sim.world().log.iter().any(|entry| entry == "cp1 drain"));
}

#[test]
fn only_burgees_own_labels_and_taints_are_removed() {
    let sim = plain();
    sim.world().api.nodes.get_mut("w1").unwrap()["metadata"]["labels"] = serde_json::json!({"theirs": "1"});
    let before = sim.world().api.nodes.clone();
    apply(
        &sim,
        &file("{controlPlane: {taints: []}, pools: {a: {labels: {ours: '1'}, taints: ['ours=1:NoSchedule']}}}"),
    );
    assert_eq!(sim.world().api.nodes["cp1"]["spec"]["taints"], serde_json::json!([]));
    assert_eq!(sim.world().api.nodes["w1"]["spec"]["taints"][0]["key"], "ours");
    apply(&sim, &file("{}"));
    let after = sim.world().api.nodes.clone();
    assert_eq!(
        (&after["w1"]["metadata"]["labels"], &after["w1"]["spec"]),
        (&before["w1"]["metadata"]["labels"], &before["w1"]["spec"])
    );
    assert_eq!(after["cp1"]["spec"]["taints"][0]["key"], "node-role.kubernetes.io/control-plane");
}
