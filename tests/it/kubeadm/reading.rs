use burgee::catalog::{Component, Version};
use burgee::inputs::Resolution;
use burgee::kubeadm::{MAX_DOCUMENT_VALUES, convert};
use burgee::model::Role;
use burgee::source::{Layer, MemoryFiles, Source, read_documents};
use serde_json::json;

use super::{loud_findings, resolve, resolve_with};

const CLUSTER: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.4\n";
const JOIN: &str =
    "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\ndiscovery: {file: {kubeConfigPath: /a}}\n";

fn flag_origin(resolution: &Resolution, name: &str) -> String {
    resolution.resolved.as_ref().unwrap().groups[0].components[&Component::ApiServer].flags[name].origin.to_string()
}

#[test]
fn a_saved_config_map_has_lines_in_the_saved_file() {
    let inner = format!("{CLUSTER}apiServer:\n  extraArgs:\n  - name: event-ttl\n    value: 2h\n\nclustername: a\n");
    let block: String = inner.lines().map(|line| format!("    {line}\r\n")).collect();
    let saved = resolve(&format!("apiVersion: v1\r\ndata:\r\n  ClusterConfiguration: |\r\n{block}kind: ConfigMap\r\n"));
    assert_eq!(flag_origin(&saved, "event-ttl"), "cluster kubeadm.yaml:9");
    assert_eq!(loud_findings(&saved), ["error unknown-field 12"]);

    let as_json = json!({"kind": "List", "items": [{"kind": "ConfigMap", "data": {"ClusterConfiguration": inner}}]});
    assert_eq!(flag_origin(&resolve(&format!("{as_json:#}")), "event-ttl"), "cluster kubeadm.yaml:5");
}

#[test]
fn a_default_made_from_a_field_points_at_that_field() {
    let resolution = resolve(&format!("{CLUSTER}networking:\n  serviceSubnet: 10.100.0.0/16\n"));
    assert_eq!(
        flag_origin(&resolution, "service-cluster-ip-range"),
        "cluster kubeadm.yaml:5 (networking.serviceSubnet)"
    );
    assert_eq!(flag_origin(&resolution, "allow-privileged"), "kubeadm");
}

#[test]
fn the_version_comes_from_the_file_or_else_from_its_api_version() {
    for (api_version, written, version) in [
        ("v1beta3", "1.30.9", "1.30.9"),
        ("v1beta3", "stable-1.30", "1.30.3"),
        ("v1beta3", "v1.30", "1.30.3"),
        ("v1beta4", "", "1.35.6"),
        ("v1beta3", "stable", "1.35.6"),
        ("v1beta1", "stable", "1.21.2"),
        ("v1beta2", "", "1.25.3"),
        ("v1beta2", "v1.15.1", "1.18.8"),
    ] {
        let text = format!(
            "apiVersion: kubeadm.k8s.io/{api_version}\nkind: ClusterConfiguration\nkubernetesVersion: {written}"
        );
        let resolution = resolve(&text);
        assert_eq!(resolution.resolved.unwrap().version.to_string(), version);
        let says_so = resolution.findings.iter().any(|finding| finding.code.name == "assumed-version");
        assert_eq!(says_so, written != version, "{written}");
    }
}

#[test]
fn a_value_flips_at_the_release_that_stops_sorting() {
    let entries = "  - {name: event-ttl, value: 50s}\n  - {name: event-ttl, value: 120s}\n";
    let text = format!("{CLUSTER}apiServer:\n  extraArgs:\n{entries}");
    for (patch, value, findings) in [(7, "50s", &[][..]), (8, "120s", &["warning sorted-args 6"])] {
        let resolution = resolve_with(&text, Some(Version::new(1, 33, patch)), &MemoryFiles::default());
        assert_eq!(loud_findings(&resolution), findings);
        assert_eq!(
            resolution.resolved.unwrap().groups[0].components[&Component::ApiServer].flags["event-ttl"].value,
            value
        );
    }
}

#[test]
fn a_join_file_tells_only_what_the_node_itself_sets() {
    let text =
        format!("{JOIN}patches: {{directory: p}}\nnodeRegistration: {{taints: [{{key: a, effect: NoSchedule}}]}}");
    let files = MemoryFiles::default().with("p/kubeletconfiguration.yaml", "maxPods: 30");
    let group = resolve_with(&text, None, &files).resolved.unwrap().groups.remove(0);
    assert_eq!((group.role, group.components.len()), (Role::Worker, 1));
    let config = &group.components[&Component::Kubelet].config;
    assert_eq!(config["/maxPods"].origin.to_string(), "patch p/kubeletconfiguration.yaml:1");
    assert_eq!(config["/registerWithTaints"].value, json!([{"key": "a", "effect": "NoSchedule"}]));
    assert!(!config.contains_key("/clusterDNS"));
}

#[test]
fn a_patches_folder_that_is_not_here_is_mentioned() {
    let absolute = resolve(&format!("{JOIN}patches: {{directory: /etc/kubernetes/patches}}"));
    assert!(absolute.findings.iter().any(|finding| finding.code.name == "patches-not-read"));
    assert_eq!(loud_findings(&absolute), [""; 0]);
    assert_eq!(loud_findings(&resolve(&format!("{JOIN}patches: {{directory: p}}"))), ["warning patches-not-read 4"]);
}

#[test]
fn an_unknown_field_is_told_where_it_belongs() {
    for (body, hint) in [
        ("networking: {podSubset: a}", "did you mean `podSubnet`?"),
        ("apiserver: {}", "case matters: write `apiServer`"),
        ("etcd: {extraArgs: []}", "`extraArgs` belongs under `etcd.local`"),
        ("networking: {clusterName: a}", "`clusterName` belongs at the top of the document"),
        ("etcd: {local: {extraVolumes: []}}", "remove it"),
        ("apiServer: {extraArgs: [{name: a, v: b}]}", "write `name: v`, and `value` below it"),
        ("nodeRegistration: {}", "`nodeRegistration` belongs in the InitConfiguration"),
        ("apiServer: {event-ttl: 1h}", "if it is a flag, it belongs under `extraArgs`; check the indentation"),
    ] {
        let findings = resolve(&format!("{CLUSTER}{body}")).findings;
        assert_eq!(findings.iter().map(|finding| finding.help.as_deref()).collect::<Vec<_>>(), [Some(hint)]);
    }
}

#[test]
fn v1beta3_holds_what_it_can_and_the_rest_is_named() {
    let text = "apiServer:\n  extraArgs: [{name: a/b, value: '1'}, {name: v, value: '1'}, {name: v, value: '2'}]\n  \
                extraEnvs: [{name: A}]\nproxy: {disabled: true}\n---\n\
                timeouts: {controlPlaneComponentHealthCheck: 5m, etcdAPICall: 1m}";
    let [mut cluster, mut node] = read_documents(&Source::new("f", text), Layer::Cluster).unwrap().try_into().unwrap();
    let lost: Vec<_> = convert::to_v1beta3(&mut cluster, &mut node).into_iter().map(|lost| lost.field).collect();
    assert_eq!(lost, ["apiServer.extraEnvs", "apiServer.extraArgs.v", "timeouts.etcdAPICall"]);
    let api_server = json!({"extraArgs": {"a/b": "1", "v": "2"}, "timeoutForControlPlane": "5m"});
    assert_eq!(cluster.to_json(), json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "apiServer": api_server}));
    assert_eq!(node.to_json(), json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "skipPhases": ["addon/kube-proxy"]}));
}

#[test]
fn input_past_the_limit_is_refused() {
    let names = "a, ".repeat(MAX_DOCUMENT_VALUES);
    assert_eq!(loud_findings(&resolve(&format!("{CLUSTER}apiServer: {{certSANs: [{names}]}}"))), ["error malformed 1"]);

    let doubling: String = (0..40).map(|n| format!("- {{op: copy, from: /status, path: /status/{n}}}\n")).collect();
    let files = MemoryFiles::default().with("p/etcd+json.yaml", doubling);
    let text = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\npatches: {directory: p}";
    assert_eq!(loud_findings(&resolve_with(text, None, &files)), ["error patch-fails 14"]);
}

#[test]
fn a_file_for_join_is_told_what_only_init_reads() {
    let text = format!("{JOIN}---\n{CLUSTER}");
    assert_eq!(loud_findings(&resolve(&text)), ["warning ignored-document 6"]);
    let for_both = format!("{text}---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n");
    assert_eq!(loud_findings(&resolve(&for_both)), [""; 0]);
}

#[test]
fn a_patch_is_judged_together_with_what_kubeadm_wrote() {
    let with = |field: &str| {
        let patch = format!("spec:\n  containers:\n  - name: kube-apiserver\n    {field}\n");
        let files = MemoryFiles::default().with("p/kube-apiserver.yaml", patch);
        let text = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\npatches: {directory: p}";
        loud_findings(&resolve_with(text, None, &files))
    };
    for (fault, near_miss) in [
        ("livenessProbe: {tcpSocket: {port: 6443}}", "livenessProbe: {httpGet: null, tcpSocket: {port: 6443}}"),
        ("resources: {limits: {cpu: 100m}}", "resources: {limits: {cpu: 0.25, memory: 1Gi}}"),
    ] {
        assert_eq!(with(fault), ["error patch-breaks-pod 4"], "{fault}");
        assert_eq!(with(near_miss), [""; 0], "{near_miss}");
    }
}
