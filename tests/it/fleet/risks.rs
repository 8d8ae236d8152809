use burgee::finding::Severity::{Error, Note, Warning};
use burgee::plan::Saved;
use burgee::source::MemoryFiles;

use super::sim::{Sim, World};
use super::*;

fn api(flags: &str) -> String {
    format!("components: {{kube-apiserver: {{flags: {{{flags}}}}}}}")
}

fn kubelet(config: &str) -> String {
    format!("components: {{kubelet: {{config: {{{config}}}}}}}")
}

#[test]
fn each_change_that_breaks_a_green_cluster_is_a_risk_and_its_safe_form_is_not() {
    let sim = plain();
    for (settings, expected) in [
        (api("service-account-issuer: https://new"), &["issuer-replaced"][..]),
        (api("service-account-issuer: {$prepend: [https://new]}"), &[]),
        (api("api-audiences: [vault]"), &["issuer-replaced"]),
        (api("api-audiences: [vault, https://kubernetes.default.svc.cluster.local]"), &[]),
        (api("etcd-prefix: /other"), &["etcd-data"]),
        (api("etcd-prefix: /registry"), &[]),
        (api("authorization-mode: [RBAC]"), &["node-authorizer-dropped"]),
        (api("authorization-mode: {$unset: true}"), &["authorization-open"]),
        (api("authorization-mode: [RBAC, Node]"), &[]),
        (api("secure-port: 8443"), &["endpoint-moved"]),
        (kubelet("cgroupDriver: cgroupfs"), &["cgroup-driver-changed"]),
        (kubelet("cpuManagerPolicy: static, reservedSystemCPUs: '0'"), &["resource-policy-changed"]),
        (kubelet("cpuManagerPolicy: none"), &[]),
        (kubelet("maxPods: 7"), &["max-pods-below-running"]),
        (kubelet("maxPods: 8"), &[]),
        ("taints: ['a=b:NoExecute']".into(), &["evicting-taint"]),
        ("taints: ['a=b:NoSchedule']".into(), &[]),
        ("network: {serviceSubnet: 10.100.0.0/16}".into(), &["subnet-changed"]),
        ("network: {podSubnet: 10.244.0.0/16}".into(), &["subnet-changed"]),
        ("kubeadm: {cluster: {etcd: {local: {dataDir: /srv/etcd}}}}".into(), &["etcd-data"]),
        ("kubeadm: null".into(), &["unwritten-field", "etcd-version"]),
    ] {
        let plan = plan_of(&sim, &file(&settings));
        assert_eq!((codes(&plan, Warning), codes(&plan, Error)), (expected.to_vec(), vec![]), "{settings}");
    }
}

#[test]
fn what_apply_cannot_do_is_refused() {
    let sim = plain();
    for (settings, expected) in [
        ("kubernetes: 1.33.5", "version-differs"),
        ("kubeadm: {cluster: {etcd: {local: {peerCertSANs: [e.example.com]}}}}", "unsupported-change"),
        ("components: {kubelet: {config: {staticPodPath: {$unset: true}}}}", "unsupported-change"),
        ("controlPlane: {nodes: {cp1: {address: 172.30.0.99}}}", "unsupported-change"),
        ("kubeadm: {cluster: {etcd: {local: null, external: {endpoints: ['https://e:2379']}}}}", "unsupported-change"),
        (&api("token-auth-file: /etc/absent.csv"), "missing-path"),
    ] {
        assert_eq!(codes(&plan_of(&sim, &file(settings)), Error), [expected], "{settings}");
    }
}

#[test]
fn a_setting_that_would_not_take_effect_is_refused_at_its_line() {
    let sim = plain();
    sim.world().edit("w1", "/etc/kubelet.d/10.conf", |_| "kind: KubeletConfiguration\nmaxPods: 9\n".into());
    let plan = plan_of(
        &sim,
        &file("pools: {a: {components: {kubelet: {flags: {config-dir: /etc/kubelet.d}, config: {maxPods: 42}}}}}"),
    );
    let finding = plan.findings.iter().find(|it| it.code.name == "not-staged").unwrap();
    let place = finding.origin.place.as_ref().unwrap();
    assert!(place.source().text()[place.source().line_range(place.line())].contains("maxPods: 42"));
}

#[test]
fn nodes_of_another_cluster_or_name_are_noticed() {
    let sim = plain();
    apply(&sim, &file(&api("v: 2")));
    assert_eq!(
        codes(&plan_of(&sim, &file(&format!("name: other\n{}", api("v: 2")))), Warning),
        ["cluster-name-differs"]
    );
    assert!(codes(&plan_of(&sim, &file("pools: {b: null}")), Note).contains(&"unlisted-node"));
    sim.world().nodes.get_mut("w2").unwrap().authority = "two".into();
    assert_eq!(codes(&plan_of(&sim, &file("{}")), Warning), ["mixed-clusters"]);
    sim.world().nodes.get_mut("w2").unwrap().name = "w1".into();
    assert_eq!(codes(&plan_of(&sim, &file("{}")), Error), ["wrong-node"]);
}

#[test]
fn a_restart_that_the_control_plane_cannot_spare_is_a_risk() {
    let sim = plain();
    let risks = |settings: &str, skipped: &[&str]| {
        let wanted = file(settings);
        codes(&plan_in(&sim, &wanted, &scope(&wanted, skipped)), Warning)
    };
    let etcd = "components: {etcd: {flags: {snapshot-count: 5000}}}";
    assert_eq!((risks(etcd, &[]), risks(etcd, &["cp3"])), (vec![], vec!["etcd-quorum"]));
    assert_eq!(
        (risks(&api("v: 2"), &["cp3"]), risks(&api("v: 2"), &["cp2", "cp3"])),
        (vec![], vec!["last-api-server"])
    );

    // A member that is down is mended first, after which the others can be spared.
    sim.world().nodes.get_mut("cp3").unwrap().processes.remove(&burgee::catalog::Component::Etcd);
    assert_eq!((risks(etcd, &[]), &*plan_of(&sim, &file(etcd)).stages[0][0].node), (vec![], "cp3"));

    let alone = "controlPlane: {nodes: {cp2: null, cp3: null}}\n";
    let plan = plan_of(&Sim::new(World::new(&file(alone))), &file(&format!("{alone}{}", api("v: 2"))));
    assert_eq!((codes(&plan, Warning), codes(&plan, Note)), (vec![], vec!["slow-restart", "api-outage"]));
}

#[test]
fn encryption_keys_rotate_only_in_the_safe_order() {
    let with = |providers: &[&str]| {
        let provider = |name: &&str| match *name {
            "identity" => "{identity: {}}".to_owned(),
            version @ ("v1" | "v2") => format!("{{kms: {{name: vault, apiVersion: {version}}}}}"),
            key => format!("{{aescbc: {{keys: [{{name: {key}, secret: material-of-{key}}}]}}}}"),
        };
        let providers: Vec<String> = providers.iter().map(provider).collect();
        let config = format!("resources: [{{resources: [secrets], providers: [{}]}}]", providers.join(", "));
        file_with(
            &api("encryption-provider-config: {$file: e, $secret: true}"),
            &MemoryFiles::default().with("e", config),
        )
    };
    let sim = plain();
    let risks = |wanted: &Resolved| {
        let plan = plan_of(&sim, wanted);
        assert!(!plan.to_json().to_string().contains("material"));
        codes(&plan, Warning)
    };
    assert_eq!(risks(&with(&["one", "identity"])), ["encryption-key-order"]);
    for safe in [["identity", "one"], ["one", "identity"]] {
        assert_eq!(risks(&with(&safe)), [""; 0]);
        apply(&sim, &with(&safe));
    }
    assert_eq!(risks(&with(&["one"])), ["encryption-key-dropped"]);
    assert_eq!(risks(&file("{}")), ["encryption-key-dropped"]);
    assert_eq!(risks(&with(&["identity", "one"])), ["encryption-off"]);
    apply(&sim, &with(&["one", "identity", "v1"]));
    assert_eq!(risks(&with(&["one", "identity", "v2"])), ["encryption-key-dropped"]);
    assert_eq!(risks(&with(&["one", "identity", "v1", "v2"])), [""; 0]);
}

#[test]
fn a_later_entry_for_the_same_resource_still_reads_it() {
    const KEY: &str = "{aescbc: {keys: [{name: one, secret: material}]}}";
    let with = |entries: &[&str]| {
        let entries: Vec<String> =
            entries.iter().map(|providers| format!("{{resources: [secrets], providers: [{providers}]}}")).collect();
        let files = MemoryFiles::default().with("e", format!("resources: [{}]", entries.join(", ")));
        file_with(&api("encryption-provider-config: {$file: e, $secret: true}"), &files)
    };
    let sim = plain();
    apply(&sim, &with(&[&format!("{{identity: {{}}}}, {KEY}")]));
    assert_eq!(codes(&plan_of(&sim, &with(&["{identity: {}}", KEY])), Warning), [""; 0]);
    assert_eq!(codes(&plan_of(&sim, &with(&["{identity: {}}"])), Warning), ["encryption-key-dropped"]);
}

#[test]
fn a_file_of_token_keys_is_not_overwritten_in_silence() {
    let settings = "components: {kube-apiserver: {files: [{from: keys, to: /etc/kubernetes/pki/more.pub}], \
                    flags: {service-account-key-file: {$add: [/etc/kubernetes/pki/more.pub]}}}}";
    let (sim, with) = (plain(), |keys: &str| file_with(settings, &MemoryFiles::default().with("keys", keys)));
    for node in ["cp1", "cp2", "cp3"] {
        sim.world().edit(node, "/etc/kubernetes/pki/sa.pub", |_| "kubeadm's".into());
    }
    assert_eq!(codes(&plan_of(&sim, &with("first")), Warning), [""; 0]);
    apply(&sim, &with("first"));
    assert_eq!(codes(&plan_of(&sim, &with("second")), Warning), ["issuer-replaced"]);
}

#[test]
fn a_saved_plan_holds_until_the_file_or_a_node_changes() {
    let (sim, wanted) = (plain(), file(&api("v: 2")));
    let saved = Saved::parse(plan_of(&sim, &wanted).to_json().to_string().as_bytes()).unwrap();
    assert!(saved.check(&plan_of(&sim, &wanted)).is_none());
    assert!(saved.check(&plan_of(&sim, &file(&api("v: 3")))).is_some());
    sim.world().edit("w2", "/etc/default/kubelet", |_| "# edited\n".into());
    assert!(saved.check(&plan_of(&sim, &wanted)).unwrap().message.contains("files on w2"));
    assert!(Saved::parse(br#"{"schemaVersion": 2, "basis": {}, "digest": ""}"#).is_err());
}

#[test]
fn a_secret_variable_is_not_dropped_in_silence() {
    let sim = plain();
    apply(&sim, &file("components: {kube-apiserver: {env: {HTTPS_PROXY: 'http://me:hunter2@proxy', PRICE: $$5}}}"));
    assert_eq!(codes(&plan_of(&sim, &file("presets: []")), Warning), ["secret-dropped"]);
    let keeps_secret = file("components: {kube-apiserver: {env: {HTTPS_PROXY: 'http://me:hunter2@proxy'}}}");
    assert_eq!(codes(&plan_of(&sim, &keeps_secret), Warning), [""; 0]);
    // On a cluster that is new to burgee, `adopt` has left `PRICE` out.
    sim.world().nodes.values_mut().for_each(|node| drop(node.files.remove(burgee::observe::RECORD_PATH)));
    assert_eq!(codes(&plan_of(&sim, &keeps_secret), Warning), ["secret-dropped"]);
}

#[test]
fn another_registry_for_the_same_etcd_is_undone_if_it_fails() {
    let plan = plan_of(&plain(), &file("kubeadm: {cluster: {etcd: {local: {imageRepository: registry.example.com}}}}"));
    assert!(changed(&plan).iter().any(|change| change.contains("image")), "{:?}", changed(&plan));
    assert!(!codes(&plan, Note).contains(&"no-revert"));
}

#[test]
fn changes_that_the_kubelet_could_overlook_are_made_and_settle() {
    let pod = "components: {kube-scheduler: {patches: [{spec: {dnsPolicy: ClusterFirst}}]}}";
    for settings in [pod.to_owned(), kubelet("enforceNodeAllocatable: []")] {
        let (sim, resolved) = (plain(), file(&settings));
        assert_ne!(changed(&plan_of(&sim, &resolved)), [""; 0], "{settings}");
        apply(&sim, &resolved);
        assert_eq!(changed(&plan_of(&sim, &resolved)), [""; 0], "{settings}");
    }
}
