//! What arrives through `files`.

use super::{assert_faults, folder, old};

/// Its last line is line 11.
const AUDIT: &str = "clusterConfiguration:;  apiServer:;    \
    extraVolumes: [{name: audit, hostPath: /etc/audit, mountPath: /etc/audit}];    \
    extraArgs: {audit-policy-file: /etc/audit/policy.yaml, audit-log-path: '-'};files:";
const RETIRED: &str =
    "  content: |;    apiVersion: audit.k8s.io/v1beta1;    kind: Policy;    rules: [{level: Metadata}]";
/// The lines `apiVersion: audit.k8s.io/v1beta1` and `kind: Policy`.
const ENCODED: &str = "YXBpVmVyc2lvbjogYXVkaXQuazhzLmlvL3YxYmV0YTEKa2luZDogUG9saWN5Cg==";

#[test]
fn a_file_that_a_flag_names_is_opened() {
    let with = |path: &str, rest: &str| old(&format!("{AUDIT};- path: /etc/audit/{path};{rest}"));
    let from_secret = with("policy.yaml", "  contentFrom: {secret: {name: audit, key: policy}}");
    let secret = format!(";---;apiVersion: v1;kind: Secret;metadata: {{name: audit}};data: {{policy: {ENCODED}}}");
    assert_faults(&[
        (with("policy.yaml", &RETIRED.replace("v1beta1", "v1")), ""),
        (with("policy.yaml", RETIRED), "error wrong-kind 14"),
        (with("policy.yaml", &format!("{RETIRED};  append: true")), ""),
        (with("policy.yaml", &format!("  encoding: base64;  content: {ENCODED}")), "error wrong-kind 14"),
        (from_secret.clone(), ""),
        (from_secret + &secret, "error wrong-kind 18"),
        (with("policy.yml", RETIRED), "error file-absent 10"),
        (with("other.txt", "  content: a"), "warning file-not-seen 10"),
        (with("other.txt", "  content: a;preKubeadmCommands: [fetch -o /etc/audit/policy.yaml]"), ""),
    ]);
}

#[test]
fn the_kubelet_is_configured_by_a_patch_or_a_file_of_its_own() {
    let patch = "files:;- path: /etc/kubernetes/patches/kubeletconfiguration.yaml;  content: |;    maxPods: 50";
    let in_both = |text: &str| format!(";initConfiguration: {text};joinConfiguration: {text}");
    let patched = old(&format!("{patch}{}", in_both("{patches: {directory: /etc/kubernetes/patches}}")));
    let own = "files:;- path: /etc/kubelet.yaml;  content: |;    apiVersion: kubelet.config.k8s.io/v1beta1;    \
               kind: KubeletConfiguration;    maxPods: 60";
    let own = old(&format!("{own}{}", in_both("{nodeRegistration: {kubeletExtraArgs: {config: /etc/kubelet.yaml}}}")));
    for (text, expected) in [(&patched, 50), (&own, 60)] {
        let nodes = &folder(text).json("explain capi.yaml")["nodes"];
        assert_eq!(nodes["cp-joining"]["kubelet"]["config"]["/maxPods"]["value"], expected);
    }
    assert_faults(&[
        (patched.replace("maxPods", "maxPod"), "error unknown-field 10"),
        (patched.replace("maxPods", "maxPod").replace("v1.33.4", "${VERSION}"), "error unknown-field 10"),
        (patched.replace("path: /etc/kubernetes/patches", "path: /etc/kubernetes/patch"), "error cluster-api-drops 8"),
        (patched.replacen("patches}", "patch}", 1), "warning cluster-api-drops 11"),
        (patched, ""),
        (old(patch), "error cluster-api-drops 8"),
    ]);
}

#[test]
fn an_option_brings_the_patches_that_the_image_has() {
    let named =
        old("initConfiguration: {patches: {directory: /patches}};joinConfiguration: {patches: {directory: /patches}}");
    let with_patch = |text: &str| folder(text).with("node/patches/kubeletconfiguration.yaml", "maxPods: 50\n");
    for option in ["--patches node/patches", "--root node"] {
        let nodes = &with_patch(&named).json(&format!("explain capi.yaml {option}"))["nodes"];
        assert_eq!(nodes["cp-joining"]["kubelet"]["config"]["/maxPods"]["value"], 50, "{option}");
    }
    let found = with_patch(&old("verbosity: 1")).findings("capi.yaml --patches node/patches");
    assert!(found.iter().any(|finding| finding.starts_with("warning patches-not-read")), "{found:?}");
}

#[test]
fn a_word_that_a_command_replaces_is_unknown() {
    let name = "initConfiguration: {nodeRegistration: {name: '@@HOST@@'}}";
    assert_faults(&[
        (old(name), "error kubeadm-refuses 7"),
        (old(&format!("{name};preKubeadmCommands: [sed -i s/@@HOST@@/a/ /etc/kubeadm.yml]")), ""),
    ]);
}
