//! What differs between releases of kubeadm. From 1.35 these hold the model to kubeadm's source, as none was run.

use burgee::catalog::{Component, Minor, Version};
use burgee::inputs::Resolution;
use burgee::kubeadm::release;
use burgee::source::{MemoryFiles, unknown};

use super::{loud_findings, resolve, resolve_with};
use crate::support::Folder;

const CLUSTER: &str = "ClusterConfiguration";
const INIT: &str = "InitConfiguration";
const JOIN: &str = "JoinConfiguration";

/// The body is on line 3.
fn resolved(version: &str, kind: &str, body: &str) -> Resolution {
    let version: Version = version.parse().unwrap();
    let discovery = if kind == JOIN { "discovery: {file: {kubeConfigPath: /a}}\n" } else { "" };
    let text =
        format!("apiVersion: kubeadm.k8s.io/{}\nkind: {kind}\n{body}\n{discovery}", release::api_version(version));
    resolve_with(&text, Some(version), &MemoryFiles::default())
}

/// Each row has a version, a kind, a body, and the one finding or none.
fn assert_findings(rows: &[(&str, &str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (version, kind, body, expected) in rows {
        let found = loud_findings(&resolved(version, kind, body)).join(", ");
        if found != *expected {
            wrong.push(format!("{version} {body}: found `{found}`, not `{expected}`"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn first_help(resolution: &Resolution) -> &str {
    resolution.findings.iter().find(|finding| finding.is_error()).unwrap().help.as_deref().unwrap()
}

#[test]
fn images_go_by_the_patch_release() {
    for (version, etcd, dns, pause) in [
        ("1.29.0", "3.5.10-0", Some("v1.11.1"), "3.9"),
        ("1.29.7", "3.5.12-0", None, "3.9"),
        ("1.29.15", "3.5.16-0", Some("v1.11.1"), "3.9"),
        ("1.30.4", "3.5.12-0", Some("v1.11.1"), "3.9"),
        ("1.30.5", "3.5.15-0", Some("v1.11.3"), "3.9"),
        ("1.31.0", "3.5.15-0", Some("v1.11.1"), "3.10"),
        ("1.31.1", "3.5.15-0", Some("v1.11.3"), "3.10"),
        ("1.35.0", "3.6.6-0", Some("v1.13.1"), "3.10.1"),
        ("1.36.6", "3.6.8-0", Some("v1.14.2"), "3.10.2"),
        ("1.37.3", "3.7.0-0", Some("v1.14.6"), "3.10.2"),
        ("1.37.40", "3.7.0-0", None, "3.10.2"),
    ] {
        let parsed: Version = version.parse().unwrap();
        let tags = (release::etcd_tag(parsed), release::known_dns_tag(parsed), release::pause_tag(parsed));
        assert_eq!(tags, (etcd, dns, pause), "{version}");
        assert_eq!(release::is_own_etcd_tag(parsed, etcd), dns.is_some(), "{version}");
    }
}

#[test]
fn the_kubelet_loses_its_pause_flag_in_1_35_and_kube_proxy_gets_a_mode_in_1_37() {
    let launch = |version: &str, component: Component| {
        resolved(version, CLUSTER, "").resolved.unwrap().groups[0].components[&component].launch.clone()
    };
    let has_pause = |version: &str| {
        launch(version, Component::Kubelet).args.iter().any(|it| it.name == "pod-infra-container-image")
    };
    assert_eq!([has_pause("1.34.9"), has_pause("1.35.0")], [true, false]);
    let mode = |version: &str| launch(version, Component::Proxy).config.unwrap().text_at("/mode").map(str::to_owned);
    assert_eq!([mode("1.36.6"), mode("1.37.0")], [None, Some("iptables".to_owned())]);

    let own = "---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: nftables";
    let groups = resolved("1.37.0", CLUSTER, own).resolved.unwrap().groups;
    assert_eq!(groups[0].components[&Component::Proxy].config["/mode"].value, "nftables");
}

#[test]
fn kubeadm_1_37_takes_neither_v1beta3_nor_v1() {
    let judged = |api_version: &str, version: &str| {
        resolve(&format!("apiVersion: kubeadm.k8s.io/{api_version}\nkind: {CLUSTER}\nkubernetesVersion: v{version}\n"))
    };
    assert_eq!(loud_findings(&judged("v1beta3", "1.36.6")), [""; 0]);
    assert_eq!(loud_findings(&judged("v1beta4", "1.37.0")), [""; 0]);
    for (api_version, words) in [("v1beta3", "ended with 1.36"), ("v1", "still experimental")] {
        let resolution = judged(api_version, "1.37.0");
        assert_eq!(loud_findings(&resolution), ["error kubeadm-api-version 1"]);
        assert!(resolution.findings.iter().any(|finding| finding.message.contains(words)), "{api_version}");
    }
}

#[test]
fn a_gate_is_locked_and_then_removed() {
    assert_findings(&[
        ("1.34.3", CLUSTER, "featureGates: {WaitForAllControlPlaneComponents: true}", ""),
        ("1.35.6", CLUSTER, "featureGates: {WaitForAllControlPlaneComponents: true}", "error kubeadm-gate 3"),
        ("1.34.3", CLUSTER, "featureGates: {ControlPlaneKubeletLocalMode: false}", ""),
        ("1.35.6", CLUSTER, "featureGates: {ControlPlaneKubeletLocalMode: true}", ""),
        ("1.35.6", CLUSTER, "featureGates: {ControlPlaneKubeletLocalMode: false}", "error kubeadm-gate 3"),
        ("1.36.6", CLUSTER, "featureGates: {ControlPlaneKubeletLocalMode: true}", "error kubeadm-gate 3"),
        ("1.35.6", CLUSTER, "featureGates: {NodeLocalCRISocket: false}", ""),
        ("1.36.6", CLUSTER, "featureGates: {NodeLocalCRISocket: false}", "warning kubeadm-gate 3"),
        ("1.37.3", CLUSTER, "featureGates: {NodeLocalCRISocket: true}", "error kubeadm-gate 3"),
        ("1.36.6", CLUSTER, "featureGates: {PublicKeysECDSA: true}", ""),
        ("1.37.3", CLUSTER, "featureGates: {PublicKeysECDSA: true}", "error kubeadm-gate 3"),
        ("1.37.3", CLUSTER, "featureGates: {RootlessControlPlane: true}", ""),
    ]);
    let resolution = resolved("1.37.3", CLUSTER, "featureGates: {PublicKeysECDSA: true}");
    assert!(first_help(&resolution).contains("encryptionAlgorithm: ECDSA-P256"));
}

#[test]
fn a_phase_can_be_skipped_only_while_kubeadm_has_it() {
    const REFUSED: &str = "error kubeadm-refuses 3";
    assert_findings(&[
        ("1.35.6", JOIN, "skipPhases: [control-plane-join/etcd]", ""),
        ("1.36.0", JOIN, "skipPhases: [control-plane-join/etcd]", REFUSED),
        ("1.36.0", JOIN, "skipPhases: [check-etcd, etcd-join]", ""),
        ("1.30.3", JOIN, "skipPhases: [etcd-join]", REFUSED),
        ("1.30.3", JOIN, "skipPhases: [control-plane-join/update-status]", ""),
        ("1.31.4", JOIN, "skipPhases: [control-plane-join/update-status]", REFUSED),
        ("1.31.4", INIT, "skipPhases: [kubelet-finalize/experimental-cert-rotation]", ""),
        ("1.32.3", INIT, "skipPhases: [kubelet-finalize/experimental-cert-rotation]", REFUSED),
        ("1.29.4", INIT, "skipPhases: [wait-control-plane]", ""),
        ("1.29.4", JOIN, "skipPhases: [wait-control-plane]", REFUSED),
    ]);
    assert_eq!(first_help(&resolved("1.36.0", JOIN, "skipPhases: [control-plane-join/etcd]")), "write `etcd-join`");
}

#[test]
fn written_gates_of_etcd_replace_kubeadms() {
    let gates = |list: &str| format!("etcd: {{local: {{extraArgs: [{{name: feature-gates, value: '{list}'}}]}}}}");
    let (lost, kept) = (gates("CompactHashCheck=true"), gates("CompactHashCheck=true,InitialCorruptCheck=true"));
    let off = gates("InitialCorruptCheck=false");
    assert_findings(&[
        ("1.34.3", CLUSTER, lost.as_str(), "warning etcd-gate-lost 3"),
        ("1.37.3", CLUSTER, lost.as_str(), "warning etcd-gate-lost 3"),
        ("1.37.3", CLUSTER, kept.as_str(), ""),
        ("1.37.3", CLUSTER, off.as_str(), ""),
    ]);
}

#[test]
fn an_upgrade_needs_a_real_pull_policy() {
    assert_findings(&[
        ("1.36.6", "UpgradeConfiguration", "node: {imagePullPolicy: Never}", ""),
        ("1.36.6", "UpgradeConfiguration", "node: {imagePullPolicy: never}", "error kubeadm-refuses 3"),
    ]);
}

fn external_etcd(http: &str) -> String {
    format!("etcd: {{external: {{endpoints: ['http://192.0.2.5:2379'], httpEndpoints: ['{http}']}}}}")
}

#[test]
fn an_external_etcd_has_http_endpoints_from_1_35() {
    let (good, bad) = (external_etcd("http://192.0.2.5:2381"), external_etcd("192.0.2.5:2381"));
    assert_findings(&[
        ("1.34.3", CLUSTER, good.as_str(), "error unknown-field 3"),
        ("1.35.0", CLUSTER, good.as_str(), ""),
        ("1.35.0", CLUSTER, bad.as_str(), "error kubeadm-refuses 3"),
    ]);
}

#[test]
fn import_leaves_out_http_endpoints_that_only_repeat_the_others() {
    for (http, is_kept) in [("http://192.0.2.5:2379", false), ("http://192.0.2.5:2381", true)] {
        let head = format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: {CLUSTER}\nkubernetesVersion: v1.36.6\n");
        let ran = Folder::new().with("kubeadm.yaml", head + &external_etcd(http)).run("import kubeadm.yaml -o -");
        assert_eq!((ran.status, ran.stdout.contains("httpEndpoints")), (0, is_kept), "{}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn a_label_stands_for_a_late_release_of_its_minor() {
    let text = format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: {CLUSTER}\nkubernetesVersion: stable-1.35\n");
    assert_eq!(resolve(&text).resolved.unwrap().version, Version::new(1, 35, 6));
}

#[test]
fn an_unknown_version_is_not_refused() {
    let open = unknown::mark("a placeholder");
    let judged = |api_version: &str, version: &str| {
        let args = "apiServer: {extraArgs: {v: '2'}}";
        resolve(&format!(
            "apiVersion: 'kubeadm.k8s.io/{api_version}'\nkind: {CLUSTER}\nkubernetesVersion: '{version}'\n{args}"
        ))
    };
    assert_eq!(loud_findings(&judged("v1beta3", &open)), [""; 0]);
    assert_eq!(loud_findings(&judged(&open, "v1.34.3")), [""; 0]);
    assert_eq!(judged("v1beta3", &format!("v1.30.{open}")).resolved.unwrap().version.series(), Minor(1, 30));
}
