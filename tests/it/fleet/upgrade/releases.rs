//! What an upgrade must know of the release that it goes to.

use super::*;

/// `more` are other fields of the ClusterConfiguration.
fn with_etcd(tag: &str, more: &str) -> String {
    format!("kubeadm: {{cluster: {{etcd: {{local: {{imageTag: {tag}}}}}, {more}}}}}")
}

fn warns_of(code: &str, sim: &Sim, new: &Resolved) -> bool {
    let plan = preview(sim, new);
    assert_eq!(codes(&plan, Severity::Error), [""; 0], "{:#}", plan.to_json());
    codes(&plan, Severity::Warning).contains(&code)
}

#[test]
fn settings_hold_from_1_35_to_1_37() {
    let sim = cluster("1.35.6", &with_etcd("3.6.11-0", ""));
    for (version, etcd) in [("1.36.6", "3.6.11-0"), ("1.37.3", "3.7.0-0")] {
        upgrade(&sim, &file(version, &with_etcd(etcd, "")));
    }
    let manifest = sim.world().nodes["cp1"].text("/etc/kubernetes/manifests/kube-controller-manager.yaml");
    assert!(manifest.contains(":v1.37.3") && !manifest.contains("flexvolume"), "{manifest}");
}

#[test]
fn every_member_of_etcd_is_asked_until_kubeadm_is_content_with_a_quorum() {
    let sim = cluster("1.33.4", "{}");
    for (version, asks) in [("1.34.7", true), ("1.34.8", false)] {
        let plan = preview(&sim, &file(version, "{}"));
        let mut actions = plan.tasks().flat_map(|task| &task.actions);
        assert_eq!(actions.any(|action| action.to_string().contains("every member of etcd")), asks, "{version}");
    }
}

#[test]
fn only_a_gate_that_is_still_a_choice_is_missed() {
    for (gate, is_missed) in [
        ("WaitForAllControlPlaneComponents: true", false),
        ("ControlPlaneKubeletLocalMode: true", false),
        ("RootlessControlPlane: true", true),
    ] {
        let sim = cluster("1.34.3", &with_etcd("3.6.5-0", &format!("featureGates: {{{gate}}}")));
        assert_eq!(warns_of("unwritten-field", &sim, &file("1.35.6", &with_etcd("3.6.5-0", ""))), is_missed, "{gate}");
    }
}

#[test]
fn ecdsa_keys_outlast_their_gate() {
    let sim = cluster("1.36.6", &with_etcd("3.6.11-0", "featureGates: {PublicKeysECDSA: true}"));
    for (more, is_missed) in [("", true), ("encryptionAlgorithm: ECDSA-P256", false)] {
        assert_eq!(warns_of("unwritten-field", &sim, &file("1.37.3", &with_etcd("3.6.11-0", more))), is_missed);
    }
}

#[test]
fn kubernetes_1_37_wants_containerd_2_3_and_a_corefile_that_it_can_migrate() {
    let etcd = with_etcd("3.6.11-0", "");
    let (sim, new) = (cluster("1.36.6", &etcd), file("1.37.3", &etcd));
    for (runtime, is_old) in [("containerd://2.2.6", true), ("containerd://2.3.0", false)] {
        sim.world().api.nodes.get_mut("w2").unwrap()["status"]["nodeInfo"]["containerRuntimeVersion"] = runtime.into();
        assert_eq!(warns_of("old-runtime", &sim, &new), is_old, "{runtime}");
    }
    sim.world().api.object("deployment", "coredns")["status"] =
        json!({"tag": "v1.14.2", "corefile": ".:53 {\n  bind 192.0.2.8\n}"});
    assert_refused(&preview(&sim, &new), "upgrade-check", "cannot migrate `bind` in");
}

#[test]
fn http_endpoints_that_only_repeat_the_others_are_not_missed() {
    let external = |more: &str| {
        format!(
            "kubeadm: {{cluster: {{etcd: {{local: null, external: {{endpoints: ['http://192.0.2.5:2379'], {more}}}}}}}}}"
        )
    };
    for (port, is_missed) in [(2379, false), (2381, true)] {
        let sim = cluster("1.35.6", &external(&format!("httpEndpoints: ['http://192.0.2.5:{port}']")));
        assert_eq!(warns_of("unwritten-field", &sim, &file("1.36.6", &external(""))), is_missed, "{port}");
    }
}
