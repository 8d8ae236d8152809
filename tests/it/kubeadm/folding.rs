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
fn what_follows_from_a_mistake_is_left_out() {
    let init = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n";
    let shared = |item: &str| format!("{KUBEADM}apiServer: {{extraArgs: &a [{item}]}}\nscheduler: {{extraArgs: *a}}");
    for (text, code) in [
        (format!("{KUBEADM}networking:\n  podSubnet:\n    10.244.0.0"), "kubeadm-refuses"),
        (format!("{KUBEADM}networking: {{podSubnet: 10.244.0.0/30}}"), "kubeadm-refuses"),
        (format!("{KUBEADM}{init}localAPIEndpoint: {{advertiseAddress: cp1}}"), "kubeadm-refuses"),
        (format!("{CLUSTER}network: {{podSubnet: 10.244.0.0}}"), "kubeadm-refuses"),
        (format!("{CLUSTER}featureGates: {{MemoryQoS: maybe}}"), "invalid-value"),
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
