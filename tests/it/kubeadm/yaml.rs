//! kubeadm's way with YAML, through the commands. The recorded trials hold each form to the real kubeadm.

use super::{loud_findings, resolve};
use crate::support::Folder;

const INIT: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n";
const CLUSTER: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.4\n";
const TTL: &str = "apiServer:\n  extraArgs:\n  - {name: event-ttl, value: 2h}\n";

fn folder(text: &str) -> Folder {
    Folder::new().with("in.yaml", text)
}

fn flag(folder: &Folder, name: &str) -> serde_json::Value {
    folder.json("explain in.yaml")["nodes"]["control-plane"]["kube-apiserver"]["flags"][name]["value"].clone()
}

#[test]
fn a_merge_beats_the_keys_above_it() {
    let anchored = "scheduler:\n  extraArgs:\n  - &a {name: v, value: \"2\"}\napiServer:\n  extraArgs:\n";
    let late = folder(&format!("{CLUSTER}{anchored}  - value: \"4\"\n    <<: *a\n"));
    assert_eq!(late.findings("in.yaml"), ["error kubeadm-misreads 9"]);
    assert_eq!(flag(&late, "v"), "2");
    let early = folder(&format!("{CLUSTER}{anchored}  - <<: *a\n    value: \"4\"\n"));
    assert_eq!(early.findings("in.yaml"), [""; 0]);
    assert_eq!(flag(&early, "v"), "4");
}

#[test]
fn a_document_after_three_dots_is_one_finding_and_does_not_run() {
    let dots = folder(&format!("{INIT}...\n{CLUSTER}{TTL}"));
    assert_eq!(dots.findings("in.yaml"), ["error unread-text 4"]);
    assert!(flag(&dots, "event-ttl").is_null() && flag(&dots, "allow-privileged") == "true");
    let imported = dots.run("import in.yaml -o cluster.yaml");
    assert!(imported.stderr.contains("unread-text") && dots.read("cluster.yaml").contains("event-ttl: 2h"));
}

#[test]
fn a_directive_is_refused() {
    assert_eq!(folder(&format!("%YAML 1.1\n---\n{CLUSTER}{TTL}")).findings("in.yaml"), ["error malformed 1"]);
}

#[test]
fn a_file_that_only_kubeadm_can_read_is_recognised() {
    let joined = folder(&format!("{INIT}---\n\u{feff}{CLUSTER}{TTL}"));
    assert_eq!(joined.findings("in.yaml"), [""; 0]);
    assert_eq!(flag(&joined, "event-ttl"), "2h");
}

#[test]
fn a_comment_after_a_separator_hides_its_document_before_1_22() {
    let text = |version: &str| {
        format!("{INIT}--- # The cluster.\n{CLUSTER}").replace("v1beta4", "v1beta2").replace("1.33.4", version)
    };
    assert_eq!(loud_findings(&resolve(&text("1.21.2"))), ["error unread-text 4"]);
    assert_eq!(loud_findings(&resolve(&text("1.22.4"))), [""; 0]);
}

#[test]
fn a_saved_config_map_is_read_by_the_same_rules() {
    let inner = format!("{CLUSTER}clusterName: a\n<<: {{clusterName: b}}\n");
    let block: String = inner.lines().flat_map(|line| ["    ", line, "\n"]).collect();
    let saved = resolve(&format!("kind: ConfigMap\ndata:\n  ClusterConfiguration: |\n{block}"));
    assert_eq!(loud_findings(&saved), ["error kubeadm-misreads 7"]);
}

#[test]
fn the_cluster_file_keeps_the_rules_of_yaml() {
    let text = "%YAML 1.2\n---\napiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: 1.34.3\n\
                controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}\n\
                components: {kube-apiserver: {flags: {event-ttl: 2h, <<: {event-ttl: 3h}}}}\n";
    assert_eq!(folder(text).findings("in.yaml"), [""; 0]);
    let explained = folder(text).json("explain in.yaml");
    assert_eq!(explained["nodes"]["cp1"]["kube-apiserver"]["flags"]["event-ttl"]["value"], "2h");
}
