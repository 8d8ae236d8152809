//! What kubeadm would refuse, or could not get, is named before any program is replaced.

use super::super::sim::upgrade::{JOBS_HANG, MISSING_IMAGES};
use super::*;

/// The reason and the last words of an upgrade that must fail with every node as it was.
fn failure(sim: &Sim, new: &Resolved, scope: &Scope) -> String {
    let failures = try_upgrade(sim, new, scope).unwrap_err();
    assert_eq!(sim.world().log, [""; 0]);
    format!("{}\n{}", failures[0].reason, failures[0].last_words.join("\n"))
}

fn ignoring(section: &str, check: &str) -> String {
    format!("kubeadm: {{upgrade: {{{section}: {{ignorePreflightErrors: [{check}]}}}}}}")
}

fn with_corefile(sim: &Sim, version: &str, plugins: &str) {
    let corefile =
        format!(".:53 {{\n  errors\n  {plugins}\n  forward . /etc/resolv.conf {{\n max_concurrent 9\n}}\n}}");
    let mut world = sim.world();
    world.api.object("deployment", "coredns")["status"] = json!({"tag": version, "corefile": corefile});
}

#[test]
fn an_image_that_cannot_be_had_is_named_with_its_node() {
    let (old, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    for (node, image) in [
        ("cp3", "kube-scheduler:v1.34.3"),
        ("cp2", "etcd:3.5.16-0"),
        ("cp2", "coredns/coredns:v1.12.1"),
        ("w1", "kube-proxy:v1.34.3"),
        ("w2", "pause:3.10.1"),
    ] {
        let (sim, image) = (Sim::new(old.world().clone()), format!("registry.k8s.io/{image}"));
        sim.world().edit(node, MISSING_IMAGES, |_| image.clone());
        // A worker counts although it is not to be upgraded yet.
        let said = failure(&sim, &new, &only(&new, &["cp1", "cp2", "cp3"]));
        assert!(said.ends_with(&format!("on the node\n{node} cannot get {image}: not found")), "{said}");
    }
}

#[test]
fn a_node_that_never_pulls_must_have_its_images_unless_its_hook_may_load_them() {
    let never = "kubeadm: {init: {nodeRegistration: {imagePullPolicy: Never}}}";
    let (sim, new) = (cluster("1.33.4", never), file("1.34.3", never));
    sim.world().edit("cp2", MISSING_IMAGES, |_| "registry.k8s.io/kube-apiserver:v1.34.3".into());
    let failures = try_upgrade(&sim, &new, &scope(&new, &[])).unwrap_err();
    assert!(failures[0].last_words[0].ends_with("is not present"), "{failures:?}");
    let log = sim.world().log.clone();
    assert!(log.contains(&"cp2 hook".into()) && !log.iter().any(|it| it.ends_with("kubeadm")), "{log:?}");

    let sim = cluster("1.33.4", never);
    sim.world().edit("w1", MISSING_IMAGES, |_| "registry.k8s.io/pause:3.10.1".into());
    assert!(failure(&sim, &new, &scope(&new, &[])).contains("w1 cannot get registry.k8s.io/pause:3.10.1"));
    sim.world().api.nodes.get_mut("w1").unwrap()["spec"]["unschedulable"] = true.into();
    try_upgrade(&sim, &new, &scope(&new, &[])).unwrap();
}

#[test]
fn each_image_is_fetched_once_and_none_where_the_check_is_ignored() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", &ignoring("node", "ImagePull")));
    sim.world().edit("cp2", MISSING_IMAGES, |_| "registry.k8s.io/kube-apiserver:v1.34.3".into());
    assert_eq!(upgrade(&sim, &new).iter().filter(|step| step.contains("fetch")).count(), 1);
}

#[test]
fn a_health_job_that_would_not_finish_is_found_out() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    sim.world().edit("cp1", JOBS_HANG, |_| "yes".into());
    let said = failure(&sim, &new, &scope(&new, &[]));
    assert!(said.contains("CreateJob") && said.ends_with("its pod on w1: ContainerCreating"), "{said}");

    let tainted = Sim::new(sim.world().without_burgee());
    for node in tainted.world().api.nodes.values_mut() {
        node["spec"]["taints"] = json!([{"key": "dedicated", "effect": "NoSchedule"}]);
    }
    assert_refused(&preview(&tainted, &new), "upgrade-check", "CreateJob");
    upgrade(&sim, &file("1.34.3", &ignoring("apply", "createjob")));
}

#[test]
fn a_full_disk_is_found_out() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    set_fact(&sim, "cp3", "full", "yes");
    assert_eq!(failure(&sim, &new, &scope(&new, &[])), "no room\n");
}

#[test]
fn the_old_kubeadm_verifies_the_system_for_a_new_one_that_will() {
    let errors = |from, to, said| {
        let sim = cluster(from, "{}");
        set_fact(&sim, "w2", "complaints", said);
        codes(&preview(&sim, &file(to, "{}")), Severity::Error)
    };
    let (cgroups, kernel) = ("missing required cgroups: cpuset", "kernel release 4.18.0 is unsupported");
    assert_eq!([errors("1.33.4", "1.34.3", cgroups), errors("1.32.3", "1.33.4", kernel)], [["upgrade-check"]; 2]);
    assert_eq!([errors("1.31.4", "1.32.3", cgroups), errors("1.33.4", "1.34.3", kernel)], [[""; 0]; 2]);
}

#[test]
fn a_corefile_that_kubeadm_cannot_migrate_is_named() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    let usual = "cache 30 {\n disable success cluster.local\n}\n hosts { # bind {\n 192.0.2.7 a\n fallthrough\n }";
    with_corefile(&sim, "v1.12.0", usual);
    assert_eq!(codes(&preview(&sim, &new), Severity::Error), [""; 0]);
    with_corefile(&sim, "v1.8.4", usual);
    assert_refused(&preview(&sim, &new), "upgrade-check", "cannot migrate `cache disable` in");
    for version in ["v1.12.4", "v1.11.1-vendor.2"] {
        with_corefile(&sim, version, usual);
        assert_refused(&preview(&sim, &new), "upgrade-check", "knows no way from CoreDNS");
    }
    let own = "template IN A {\n answer \"{{ .Name }} 60 IN A 192.0.2.7\"\n}\n bind 192.0.2.8";
    with_corefile(&sim, "v1.12.0", own);
    assert_refused(&preview(&sim, &new), "upgrade-check", "cannot migrate `bind`, `template` in");
    let unchecked = file("1.34.3", &ignoring("apply", "CoreDNSUnsupportedPlugins"));
    assert_eq!(codes(&preview(&sim, &unchecked), Severity::Error), [""; 0]);
    with_corefile(&sim, "v1.12.1", own);
    assert_eq!(codes(&preview(&sim, &new), Severity::Error), [""; 0]);
}

#[test]
fn a_control_plane_node_that_is_skipped_must_still_be_ready() {
    let (sim, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    sim.world().nodes.get_mut("cp3").unwrap().running_kubelet = new.version;
    sim.world().nodes.get_mut("cp3").unwrap().processes.remove(&Kubelet);
    assert_refused(&preview_in(&sim, &new, &scope(&new, &["cp3"])), "upgrade-check", "ControlPlaneNodesReady");
}

#[test]
fn kubeadm_1_30_needs_crictl() {
    let (sim, new) = (cluster("1.29.4", "{}"), file("1.30.3", "{}"));
    sim.world().nodes.values_mut().for_each(|node| node.binaries = new.version);
    set_fact(&sim, "w1", "no-crictl", "yes");
    assert_eq!(codes(&preview(&sim, &new), Severity::Error), [""; 0]);
    set_fact(&sim, "cp2", "no-crictl", "yes");
    assert_refused(&preview(&sim, &new), "upgrade-check", "crictl");
}

#[test]
fn a_cluster_in_doubt_is_refused() {
    let (old, new) = (cluster("1.33.4", "{}"), file("1.34.3", "{}"));
    let after = |harm: &dyn Fn(&mut World)| {
        let sim = Sim::new(old.world().clone());
        harm(&mut sim.world());
        preview(&sim, &new)
    };
    let stop =
        |node: &str, component| after(&|world| drop(world.nodes.get_mut(node).unwrap().processes.remove(&component)));
    assert_refused(&stop("cp3", burgee::catalog::Component::Etcd), "upgrade-blocked", "etcd is not healthy");
    assert_refused(&stop("w1", Kubelet), "upgrade-blocked", "not Ready");
    let pending = after(&|world| world.nodes.get_mut("w2").unwrap().pending = Some(Default::default()));
    assert_refused(&pending, "upgrade-blocked", "pending");
}

#[test]
fn what_1_35_takes_away_is_seen_in_time() {
    let (sim, new) = (cluster("1.34.3", "{}"), file("1.35.1", "{}"));
    assert_refused(&preview(&sim, &file("1.35.0", "{}")), "version-step", "1.35.1");
    sim.world().edit("w2", "/sys/fs/cgroup/memory", |_| "yes".into());
    assert_refused(&preview(&sim, &new), "upgrade-blocked", "cgroup v1");
    let flags = "/var/lib/kubelet/kubeadm-flags.env";
    let usual = sim.world().nodes["cp1"].text(flags);
    sim.world().edit("cp1", flags, |text| text.replace("\"--", "\"--pod-infra-container-image=pause:3.10 --"));
    let tolerant = "components: {kubelet: {config: {failCgroupV1: false}}}";
    assert_refused(&preview(&sim, &file("1.35.1", tolerant)), "upgrade-check", "whatever `failCgroupV1` says");
    let unchecked = "kubeadm: {upgrade: {node: {ignorePreflightErrors: [SystemVerification]}}}";
    upgrade(&sim, &file("1.35.1", &format!("{tolerant}\n{unchecked}")));
    let history = sim.history();
    let prepared = history.iter().map(|world| &world.nodes["cp1"]).find(|node| node.binaries.minor == 35).unwrap();
    assert_eq!(prepared.text(flags), usual);
}

#[test]
fn a_missing_coredns_must_be_written() {
    let sim = cluster("1.33.4", "{}");
    sim.world().api.objects.retain(|it| it["kind"] != "Deployment");
    assert_refused(&preview(&sim, &file("1.34.3", "{}")), "apply-first", "no CoreDNS");
    let unchecked = file("1.34.3", "kubeadm: {upgrade: {apply: {ignorePreflightErrors: [all]}}}");
    assert_eq!(codes(&preview(&sim, &unchecked), Severity::Error), [""; 0]);
    upgrade(&sim, &file("1.34.3", "kubeadm: {cluster: {dns: {disabled: true}}}"));
}

#[test]
fn a_containerd_that_is_too_old_for_the_new_version_is_a_risk() {
    let is_risk = |from, to, runtime: &str| {
        let sim = cluster(from, "{}");
        sim.world().api.nodes.get_mut("w2").unwrap()["status"]["nodeInfo"]["containerRuntimeVersion"] = runtime.into();
        codes(&preview(&sim, &file(to, "{}")), Severity::Warning).contains(&"old-runtime")
    };
    assert!(is_risk("1.35.6", "1.36.3", "containerd://1.7.24~ds1"));
    assert!(!is_risk("1.35.6", "1.36.3", "containerd://2.2.1") && !is_risk("1.33.4", "1.34.3", "containerd://1.7.24"));
}

#[test]
fn a_kubelet_that_may_run_another_config_and_does_not_say_is_a_risk() {
    let closed = "components: {kubelet: {config: {enableDebuggingHandlers: false}}}";
    let sim = cluster("1.33.4", closed);
    sim.world().edit("w1", "/var/lib/kubelet/config.yaml", |text| format!("{text}podsPerCore: 9\n"));
    assert_eq!(codes(&preview(&sim, &file("1.34.3", closed)), Severity::Warning), ["kubelet-config-unknown"]);
}

#[test]
fn a_change_of_kube_proxy_that_was_set_aside_must_be_finished_first() {
    let mode = "components: {kube-proxy: {config: {mode: nftables}}}";
    let sim = cluster("1.33.4", "{}");
    apply(&sim, &file("1.33.4", mode));
    let cut = sim.history().into_iter().find(|world| world.log.last().unwrap() == "cp1 patch");
    let sim = Sim::new(cut.unwrap().without_burgee());
    let other =
        file("1.33.4", &format!("{mode}\ncontrolPlane: {{components: {{kubelet: {{config: {{maxPods: 42}}}}}}}}"));
    assert!(apply_with(&sim, &other, &only(&other, &["cp1"]), || {}).is_empty());
    assert_refused(&preview(&sim, &file("1.34.3", mode)), "upgrade-blocked", "set aside");
}
