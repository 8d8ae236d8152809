//! One mistake is one finding.

use serde_json::{Value as Json, json};

use crate::support::Folder;

/// What follows starts on line 4.
const KUBEADM: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n";
/// What follows starts on line 7.
const CLUSTER: &str = "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: 1.34.3\n\
                       controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}\n\
                       pools: {web: {nodes: {w1: {address: 192.0.2.21}}}}\n";

fn only(text: &str) -> Json {
    let report = Folder::new().with("in.yaml", text).json("check in.yaml");
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{text}\n{report:#}") };
    finding.clone()
}

#[test]
fn a_cluster_wide_gate_names_every_component_and_node() {
    let finding = only(&format!("{CLUSTER}featureGates: {{SidecarContainers: false}}"));
    let seen = json!([finding["code"], finding["component"], finding["nodes"]]);
    assert_eq!(seen, json!(["locked-gate", "kube-apiserver", ["cp1", "w1"]]));
    let others = "; likewise for kube-controller-manager, kube-scheduler, kubelet and kube-proxy";
    assert!(finding["message"].as_str().unwrap().ends_with(others), "{finding}");
}

#[test]
fn a_volume_that_replaces_kubeadms_own_is_named_as_the_cause() {
    let volume = |name: &str| format!("[{{name: {name}, hostPath: /srv/a, mountPath: /srv/a}}]");
    for (text, name) in [
        (format!("{KUBEADM}apiServer: {{extraVolumes: {}}}", volume("k8s-certs")), "k8s-certs"),
        (format!("{KUBEADM}certificatesDir: /pki\napiServer: {{extraVolumes: {}}}", volume("k8s-certs")), "k8s-certs"),
        (format!("{KUBEADM}scheduler: {{extraVolumes: {}}}", volume("kubeconfig")), "kubeconfig"),
        (format!("{CLUSTER}components: {{kube-apiserver: {{volumes: {}}}}}", volume("k8s-certs")), "k8s-certs"),
    ] {
        let finding = only(&text);
        let seen = json!([finding["severity"], finding["setting"], finding["line"], finding["help"]]);
        assert_eq!(seen, json!(["error", name, text.lines().count(), "give it another name"]), "{text}");
    }
}

#[test]
fn a_lost_mount_is_one_error_at_what_took_it_away() {
    let volume = |name: &str| format!("etcd:\n    volumes: [{{name: {name}, hostPath: /mnt/disk}}]");
    let patch = |component: &str, body: &str| format!("{component}:\n    patches:\n    - {body}");
    let unmount = |component: &str, path: &str| {
        let mounts = format!("volumeMounts: [\n        {{mountPath: {path}, $patch: delete}}]");
        patch(component, &format!("{{spec: {{containers: [{{name: {component}, {mounts}}}]}}}}"))
    };
    let replace = |list: &str| {
        let operations =
            "- {op: add, path: /metadata/labels/a, value: b}\n      - {op: replace, value: [], path: LIST}";
        patch("kube-apiserver", &operations.replace("LIST", list))
    };
    for (settings, code) in [
        (volume("etcd-data"), "file-not-kept"),
        (volume("etcd-certs"), "file-not-mounted"),
        (unmount("etcd", "/var/lib/etcd"), "file-not-kept"),
        (unmount("kube-apiserver", "/etc/kubernetes/pki"), "file-not-mounted"),
        (replace("/spec/containers/0/volumeMounts"), "file-not-mounted"),
        (replace("/spec/volumes"), "invalid-volume"),
        (patch("kube-scheduler", "{spec: {volumes: [{name: kubeconfig, $patch: delete}]}}"), "invalid-volume"),
    ] {
        let text = format!("{CLUSTER}components:\n  {settings}");
        let finding = only(&text);
        let seen = json!([finding["severity"], finding["code"], finding["line"]]);
        assert_eq!(seen, json!(["error", code, text.lines().count()]), "{text}");
    }
}

#[test]
fn a_mount_that_no_flag_needs_may_go() {
    for settings in [
        "etcd: {flags: {data-dir: /mnt/disk}, volumes: [{name: etcd-data, hostPath: /mnt/disk}]}",
        "etcd: {volumes: [{name: etcd-data, hostPath: /mnt/disk, mountPath: /var/lib/etcd}]}",
        "etcd: {volumes: [{name: etcd-data, hostPath: /var/lib}]}",
        "kube-apiserver: {volumes: [{name: ca-certs, hostPath: /srv/a}]}",
    ] {
        let folder = Folder::new().with("in.yaml", format!("{CLUSTER}components: {{{settings}}}"));
        assert_eq!(folder.findings("in.yaml"), [""; 0], "{settings}");
    }
}

#[test]
fn a_mistyped_key_is_not_also_a_missing_one() {
    for text in [
        format!("{KUBEADM}apiServer: {{extraArgs: [{{nam: v, value: '2'}}]}}"),
        format!("{KUBEADM}apiServer: {{extraEnvs: [{{nam: A, value: b}}]}}"),
        format!("{KUBEADM}apiServer: {{extraVolumes: [{{nam: a, hostPath: /a, mountPath: /a}}]}}"),
        format!("{KUBEADM}etcd: {{external: {{endpoint: ['https://192.0.2.5:2379']}}}}"),
        format!("{CLUSTER}components: {{etcd: {{volumes: [{{name: a, hostpath: /a}}]}}}}"),
        format!("{CLUSTER}files: [{{form: in.yaml, to: /etc/a}}]"),
        format!("{CLUSTER}files: [{{from: in.yaml, too: /etc/a}}]"),
        CLUSTER.replace("name:", "nme:"),
        CLUSTER.replacen("address", "adress", 1),
    ] {
        assert_eq!(only(&text)["code"], "unknown-field", "{text}");
    }
    let two =
        format!("{CLUSTER}components:\n  etcd:\n    volumes:\n    - {{name: a}}\n    - {{name: b, hostpath: /b}}");
    let findings = Folder::new().with("in.yaml", two).findings("in.yaml");
    assert_eq!(findings, ["error missing-value 10", "error unknown-field 11"]);
}

#[test]
fn a_volume_that_is_mounted_nowhere_names_the_flags_that_lack_a_mount() {
    for (volumes, code) in [
        ("extraVolumes: [{name: a, hostPath: /srv, mountpath: /srv}]", "unknown-field"),
        ("extraVolume: [{name: a, hostPath: /srv, mountPath: /srv}]", "unknown-field"),
        ("extraVolumes: [{name: a, hostPath: /srv}]", "invalid-volume"),
    ] {
        let flags = "extraArgs: [{name: token-auth-file, value: /srv/t.csv}]";
        let finding = only(&format!("{KUBEADM}apiServer:\n  {flags}\n  {volumes}"));
        assert_eq!(json!([finding["code"], finding["line"]]), json!([code, 6]), "{volumes}");
        assert!(finding["message"].as_str().unwrap().ends_with("mounted for `token-auth-file`"), "{finding}");
    }
}

#[test]
fn what_follows_from_a_mistake_is_left_out() {
    let init = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n";
    let shared = |item: &str| format!("{KUBEADM}apiServer: {{extraArgs: &a [{item}]}}\nscheduler: {{extraArgs: *a}}");
    for (text, code) in [
        (format!("{KUBEADM}networking:\n  podSubnet:\n    10.244.0.0"), "kubeadm-refuses"),
        (format!("{KUBEADM}networking: {{podSubnet: 10.244.0.0/30}}"), "kubeadm-refuses"),
        (format!("{KUBEADM}{init}localAPIEndpoint: {{advertiseAddress: cp1}}"), "kubeadm-refuses"),
        (format!("{CLUSTER}network: {{podSubnet: 10.244.0.0}}"), "kubeadm-refuses"),
        (format!("{CLUSTER}featureGates: {{MemoryQoS: maybe}}"), "invalid-value"),
        (format!("{CLUSTER}components: {{kube-scheduler: {{flags: {{tls-cipher-suites: [FOO]}}}}}}"), "invalid-choice"),
        (shared("{name: no-such-flag, value: a}"), "unknown-flag"),
        (shared("{name: v, value: 1}"), "wrong-type"),
        (shared("{name: v, valeu: '1'}"), "unknown-field"),
        (format!("{KUBEADM}scheduler: {{extraVolumes: [{{name: a, hostpath: /a, mountPath: /a}}]}}"), "unknown-field"),
    ] {
        assert_eq!(only(&text)["code"], code, "{text}");
    }
}

#[test]
fn two_mistakes_in_one_place_stay_two() {
    let gates = "[{name: feature-gates, value: 'NoSuchGate=true,NorThisOne=true'}]";
    let text = format!("{KUBEADM}apiServer: {{extraArgs: &a {gates}}}\nscheduler: {{extraArgs: *a}}");
    assert_eq!(Folder::new().with("in.yaml", text).findings("in.yaml"), ["error unknown-gate 4"; 2]);
}

#[test]
fn a_fault_in_a_shared_base_is_one_annotation_in_every_format() {
    let own = format!("{CLUSTER}extends: [../base.yaml]\n");
    let folder = Folder::new()
        .with("base.yaml", "components: {kubelet: {flags: {no-such-flag: a}}}\n")
        .with("prod/c.yaml", &own)
        .with("test/c.yaml", own.replace("w1", "w2").replace("1.34.3", "1.33.4"));
    let check = "check prod/c.yaml test/c.yaml";
    for (format, mark) in [("text", "error[unknown-flag]"), ("github", "::error "), ("sarif", "\"ruleId\"")] {
        let ran = folder.run(&format!("{check} --format {format}"));
        assert_eq!((ran.status, ran.stdout.matches(mark).count()), (1, 1), "{}", ran.stdout);
    }
    let report = folder.json(check);
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!(finding["nodes"], json!(["cp1", "w1", "w2"]));
    assert!(finding["related"][0]["label"].as_str().unwrap().contains("1.33"), "{finding}");

    let apart = folder.with("test/c.yaml", format!("{own}odd: 1\n")).with("prod/c.yaml", format!("{own}odd: 1\n"));
    assert_eq!(apart.findings("prod/c.yaml test/c.yaml").iter().filter(|it| it.ends_with(" 8")).count(), 2);
}
