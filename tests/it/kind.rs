//! kind's configuration.

use serde_json::{Value as Json, json};

use crate::support::Folder;

/// Three lines, so that a body starts on line 4.
const HEAD: &str = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nname: demo\n";

/// The body's rows are parted by `;`. `NODE` stands for two of them: a control-plane node and its image.
fn folder(body: &str) -> Folder {
    let body = body.replace("NODE", "- role: control-plane;  image: kindest/node:v1.33.4").replace(';', "\n");
    Folder::new().with("kind.yaml", format!("{HEAD}{body}\n"))
}

fn faults(folder: &Folder, options: &str) -> String {
    let mut found = folder.findings(format!("kind.yaml {options}").trim_end());
    found.retain(|finding| !finding.starts_with("note"));
    found.join(", ")
}

fn assert_faults(options: &str, rows: &[(&str, &str)]) {
    let judged = rows.iter().map(|(body, expected)| (body, *expected, faults(&folder(body), options)));
    let wrong: Vec<_> = judged.filter(|(_, expected, found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn its_own_fields_are_judged() {
    assert_faults(
        "--kubernetes 1.33.4",
        &[
            ("networking: {ipFamily: ipv6, kubeProxyMode: nftables};runtimeConfig: {api/alpha: true}", ""),
            ("networking: {ipFamily: dual, podSubnet: '10.244.0.0/16,fd00:10:244::/56'}", ""),
            ("networking:;  podSubnet: 10.244.0.0/16,fd00:10:244::/56", "error kind-refuses 5"),
            ("networking:;  podsubnet: 10.244.0.0/16", "error unknown-field 5"),
            ("name: again", "error duplicate-key 4"),
            ("featureGates:;  MemoryQoS: 'true'", "error wrong-type 5"),
            ("featureGates:;  MemoryQoS: true;  TTLAfterFinished: true", "error removed-gate 6"),
            ("nodes:;- role: master", "error kind-refuses 5"),
            ("nodes:;- role: worker", "error kind-refuses 4"),
            ("nodes:;- extraPortMappings:;  - {hostPort: 80};  - {hostPort: 80, protocol: udp}", ""),
            (
                "nodes:;- extraPortMappings:;  - {hostPort: 80};  - {hostPort: 80, protocol: tcp}",
                "error kind-refuses 7",
            ),
        ],
    );
}

#[test]
fn a_patch_that_vanishes_is_reported() {
    assert_faults(
        "",
        &[
            ("nodes:;NODE;kubeadmConfigPatches:;- |;  kind: ClusterConfig", "error kind-drops 9"),
            ("nodes:;NODE;kubeadmConfigPatches:;- |;  kind: ClusterConfiguration;  metadata: {name: config}", ""),
            (
                "nodes:;NODE;kubeadmConfigPatches:;- |;  kind: InitConfiguration;  apiVersion: kubeadm.k8s.io/v1beta4",
                "error kind-drops 10",
            ),
            (
                "nodes:;NODE;kubeadmConfigPatches:;- |;  kind: InitConfiguration;  apiVersion: kubeadm.k8s.io/v1beta4;  \
             ---;  kind: InitConfiguration;  apiVersion: kubeadm.k8s.io/v1beta3",
                "",
            ),
            ("nodes:;NODE;  kubeadmConfigPatches:;  - 'kind: JoinConfiguration'", "error kind-drops 8"),
            ("nodes:;NODE;NODE;  kubeadmConfigPatches:;  - 'kind: JoinConfiguration'", ""),
            ("nodes:;NODE;NODE;  kubeadmConfigPatches:;  - 'kind: KubeletConfiguration'", "error kind-drops 10"),
            (
                "nodes:;NODE;  labels: {tier: edge};  kubeadmConfigPatches:;  - |;    kind: InitConfiguration;    \
             nodeRegistration: {kubeletExtraArgs: {node-labels: ready=yes}}",
                "error kind-drops 11",
            ),
            (
                "nodes:;NODE;kubeadmConfigPatchesJSON6902:;- kind: ClusterConfiguration;  patch: |;    \
             - {op: add, path: /etcd/local/dataDir, value: /tmp/etcd}",
                "error kind-refuses 10",
            ),
        ],
    );
}

#[test]
fn from_1_36_a_mapping_of_flags_converts_only_in_an_unversioned_patch() {
    assert_faults(
        "--kubernetes 1.36.1",
        &[
            ("kubeadmConfigPatches:;- |;  kind: ClusterConfiguration;  apiServer: {extraArgs: {event-ttl: 2h}}", ""),
            (
                "kubeadmConfigPatches:;- |;  kind: ClusterConfiguration;  apiVersion: kubeadm.k8s.io/v1beta4;  \
             apiServer: {extraArgs: {event-ttl: 2h}}",
                "error kind-drops 8",
            ),
        ],
    );
}

#[test]
fn an_error_does_not_rest_on_a_guessed_version() {
    assert_faults(
        "",
        &[
            ("featureGates:;  TTLAfterFinished: true", "warning removed-gate 5"),
            ("featureGates:;  DRANodeAllocatableResources: true", ""),
            ("featureGates:;  DRANodeAllocatableResources: true;  TTLAfterFinished: true", "error removed-gate 6"),
            (
                "kubeadmConfigPatches:;- |;  kind: ClusterConfiguration;  apiServer: {extraArgs: {evnt-ttl: 2h}}",
                "error unknown-flag 7",
            ),
        ],
    );
}

#[test]
fn a_patch_for_one_api_version_needs_a_twin_for_the_other() {
    let patch = |api: &str, body: &str| {
        format!(";- |;  kind: ClusterConfiguration;  apiVersion: kubeadm.k8s.io/{api};  {body}")
    };
    let (names, domain) = ("apiServer: {certSANs: [a.example]}", "networking: {dnsDomain: b.example}");
    let old = format!("kubeadmConfigPatches:{}", patch("v1beta3", names));
    let rows = [
        (old.clone(), "warning kind-drops 7"),
        (format!("kubeadmConfigPatches:{}", patch("v1beta4", names)), ""),
        (format!("{old}{}", patch("v1beta4", names)), ""),
        (format!("{old}{}", patch("v1beta4", domain)), "warning kind-drops 7"),
        (format!("{old};- |;  kind: InitConfiguration;  apiVersion: kubeadm.k8s.io/v1beta4"), "error kind-drops 7"),
    ];
    assert_faults("", &rows.each_ref().map(|(body, expected)| (body.as_str(), *expected)));
}

#[test]
fn only_a_flag_loses_more_thresholds_than_kind_does() {
    let (field, flag) = ("evictionHard: {memory.available: 1Gi}", "eviction-hard: memory.available<1Gi");
    let registration = format!("nodeRegistration: {{kubeletExtraArgs: {{{flag}}}}}");
    let lost = |kind: &str, body: &str| {
        let folder = folder(&format!("nodes:;NODE;kubeadmConfigPatches:;- |;  kind: {kind};  {body}"));
        faults(&folder, "").contains("warning eviction-defaults-lost 10")
    };
    assert!(!lost("KubeletConfiguration", field));
    assert!(lost("InitConfiguration", &registration));
}

#[test]
fn a_mounted_file_is_opened() {
    let body = "nodes:;NODE;  extraMounts: [{hostPath: ./audit, containerPath: /audit}];  kubeadmConfigPatches:;  - |;    \
                kind: ClusterConfiguration;    apiServer:;      \
                extraArgs: {audit-policy-file: /audit/policy.yaml, audit-log-path: '-'};      \
                extraVolumes: [{name: audit, hostPath: /audit, mountPath: /audit}]";
    let policy =
        |version: &str| format!("apiVersion: audit.k8s.io/{version}\nkind: Policy\nrules: [{{level: Metadata}}]\n");
    assert_eq!(faults(&folder(body).with("audit/policy.yaml", policy("v1")), ""), "");
    assert_eq!(faults(&folder(body).with("audit/policy.yaml", policy("v1beta1")), ""), "error wrong-kind 1");
    assert_eq!(faults(&folder(body).with("audit/policy.yml", policy("v1")), ""), "error file-absent 12");
    let unmounted = folder(&body.replace("containerPath: /audit", "containerPath: /other"));
    assert_eq!(faults(&unmounted, ""), "error file-absent 12");
}

#[test]
fn explain_shows_what_kind_writes_and_what_beats_it() {
    let body = "networking: {kubeProxyMode: none};nodes:;NODE;  kubeadmConfigPatches:;  - |;    \
                kind: KubeletConfiguration;    failSwapOn: true;- {role: worker, image: 'kindest/node:v1.33.4'}";
    let nodes = &folder(body).json("explain kind.yaml")["nodes"];
    let subnet = &nodes["demo-control-plane"]["kube-controller-manager"]["flags"]["cluster-cidr"];
    assert_eq!((&subnet["value"], &subnet["origin"]["layer"]), (&json!("10.244.0.0/16"), &json!("kind")));
    let swap = &nodes["demo-worker"]["kubelet"]["config"]["/failSwapOn"];
    assert_eq!((&swap["value"], &swap["origin"]["line"]), (&json!(true), &json!(11)));
    assert_eq!(swap["overridden"][0]["origin"]["layer"], "kind");
    assert_eq!(nodes["demo-worker"]["kube-proxy"], Json::Null);
}

#[test]
fn import_refuses_it() {
    let folder = folder("nodes:;NODE");
    let ran = folder.run("import kind.yaml -o cluster.yaml");
    assert!(ran.status != 0 && ran.stderr.contains("not-importable"), "{}", ran.stderr);
    assert!(!folder.path("cluster.yaml").exists());
}
