//! Credential providers and static pods.

use super::{Case, FOLDER, assert_rows};
use crate::support::Folder;

const FLAG: &str = "image-credential-provider-config";
const PROVIDER: &str = "name: a, apiVersion: credentialprovider.kubelet.k8s.io/v1, \
    defaultCacheDuration: 0s, matchImages: ['*.example.com']";

/// The provider is on line 3.
fn config(provider: &str) -> String {
    format!("apiVersion: kubelet.config.k8s.io/v1\nkind: CredentialProviderConfig\nproviders: [{{{provider}}}]\n")
}

fn provider(fields: &str) -> Case {
    Case::new(FLAG, &config(fields)).component("kubelet").flag("image-credential-provider-bin-dir", "/opt/bin")
}

#[test]
fn credential_providers() {
    let changed = |old: &str, new: &str| provider(&PROVIDER.replace(old, new));
    let token = |more: &str| {
        provider(&format!(
            "{PROVIDER}, tokenAttributes: {{serviceAccountTokenAudience: a, requireServiceAccount: false{more}}}"
        ))
    };
    assert_rows([
        (provider(PROVIDER), ""),
        (changed("name: a", "name: bin/a"), "error invalid-format main:3"),
        (changed("defaultCacheDuration: 0s, ", ""), "error missing-setting main:3"),
        (changed("0s", "-1s"), "error out-of-range main:3"),
        (changed("io/v1", "io/v2"), "error invalid-choice main:3"),
        (changed(".com", ".com:*"), "error invalid-format main:3"),
        (changed(".com", ".com/*"), "error never-matches main:3"),
        (changed("*.", "https://"), "error never-matches main:3"),
        (changed("*.example.com", "*"), "warning never-matches main:3"),
        (token(", cacheType: Token"), ""),
        (token(""), "error missing-setting main:3"),
        (token("").version("1.33.4"), "error needs-gate main:3"),
        (token(", cacheType: Token, requiredServiceAccountAnnotationKeys: [a]"), "error conflicting-settings main:3"),
        (token(", cacheType: Token, optionalServiceAccountAnnotationKeys: [a, a]"), "error duplicate-entry main:3"),
    ]);
}

#[test]
fn a_folder_of_credential_providers() {
    let folder = |second: &str| {
        let case = provider(PROVIDER).flag(FLAG, &format!("{FOLDER}/d")).file("d/a.yaml", &config(PROVIDER));
        case.file("d/b.yml", &config(&PROVIDER.replace("name: a", second)))
    };
    assert_rows([
        (folder("name: b"), ""),
        (folder("name: a"), "error duplicate-entry d/b.yml:3"),
        (folder("name: b").version("1.33.4"), "error invalid-value cluster.yaml:10"),
        (folder("name: b").file("d/c.conf", ""), "warning ignored-setting cluster.yaml:15"),
    ]);
}

/// The findings for one pod under each of these names, below the kubelet's folder. Its `spec` is on line 4.
fn placed(version: &str, names: &[&str], spec: &str) -> String {
    let files: Vec<String> =
        names.iter().map(|name| format!("{{from: pod, to: /etc/kubernetes/manifests/{name}}}")).collect();
    let cluster = format!(
        "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: {version}\n\
         controlPlane: {{nodes: {{cp1: {{address: 192.0.2.11}}}}}}\nfiles: [{}]\n",
        files.join(", ")
    );
    let pod = format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec: {{{spec}}}\n");
    Folder::new().with("cluster.yaml", cluster).with("pod", pod).findings("cluster.yaml").join(", ")
}

#[test]
fn static_pods() {
    const REFUSED: &str = "error invalid-static-pod 4";
    let mount = "volumeMounts: [{name: v, mountPath: /v}]";
    let both_ways = "volumeMounts: [{name: v, mountPath: /v, mountPropagation: Bidirectional}]";
    let privileged = format!("{both_ways}, securityContext: {{privileged: true}}");
    let mut wrong = Vec::new();
    for (container, spec, wanted) in [
        (mount, "volumes: [{name: v, hostPath: {path: /v}}]", ""),
        (mount, "", REFUSED),
        (mount, "volumes: [{name: v, configMap: {name: c}}]", REFUSED),
        (mount, "volumes: [{name: v, hostPath: {path: /v, type: Dir}}]", "error invalid-choice 4"),
        (mount, "volume: [{name: v}]", "error unknown-field 4"),
        ("envFrom: [{secretRef: {name: s}}]", "", REFUSED),
        ("", "serviceAccountName: a", REFUSED),
        ("env: [{name: PORT, value: 6443}]", "", "error wrong-type 4"),
        ("ports: [{containerPort: 80, hostPort: 81}]", "hostNetwork: true", REFUSED),
        ("ports: [{containerPort: 80, hostPort: 81}]", "", ""),
        ("livenessProbe: {periodSeconds: 5}", "", REFUSED),
        ("livenessProbe: {httpGet: {port: 80, scheme: HTTPS}, successThreshold: 1}", "", ""),
        ("readinessProbe: {tcpSocket: {port: web}, successThreshold: 2}", "", ""),
        ("livenessProbe: {tcpSocket: {port: 80}, successThreshold: 2}", "", REFUSED),
        ("livenessProbe: {httpGet: {port: '80'}}", "", REFUSED),
        ("livenessProbe: {httpGet: {port: 0}}", "", REFUSED),
        ("livenessProbe: {httpGet: {path: /}}", "", "error missing-setting 4"),
        ("livenessProbe: {httpGet: {port: 80, scheme: https}}", "", "error invalid-choice 4"),
        ("ports: [{containerPort: 80, name: metrics-port-15}]", "", ""),
        ("ports: [{containerPort: 80, name: prometheus-metrics}]", "", REFUSED),
        ("ports: [{containerPort: 80, name: a}, {containerPort: 81, name: a}]", "", "error duplicate-entry 4"),
        ("securityContext: {privileged: true, allowPrivilegeEscalation: false}", "", REFUSED),
        (both_ways, "volumes: [{name: v}]", REFUSED),
        (privileged.as_str(), "volumes: [{name: v}]", ""),
        ("resources: {requests: {cpu: 2}, limits: {cpu: 500m}}", "", REFUSED),
    ] {
        let found = placed("1.34.3", &["a.yaml"], &format!("containers: [{{name: a, image: a, {container}}}], {spec}"));
        if found != wanted {
            wrong.push(format!("{container} {spec}: {found}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn which_static_pods_the_kubelet_reads() {
    let good = "containers: [{name: a, image: a}]";
    assert_eq!(placed("1.34.3", &["a.yaml"], ""), "error missing-setting 4");
    assert_eq!(placed("1.34.3", &[".a.yaml", "old/a.yaml"], ""), "");
    assert_eq!(placed("1.34.3", &["a.yaml", "a.yaml.bak"], good), "error duplicate-entry 3");
    assert_eq!(
        placed("1.33.4", &["a.yaml"], &format!("{good}, serviceAccountName: a")),
        "warning invalid-static-pod 4"
    );
}
