//! The patches of a ClusterClass.

use super::{assert_faults, folder};

const FLAGS: &str = "/spec/template/spec/kubeadmConfigSpec/clusterConfiguration/apiServer/extraArgs";

/// The template's flags are on line 4, and the operation is on line 22.
fn class(flags: &str, condition: &str, operation: &str) -> String {
    let template = "apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: KubeadmControlPlaneTemplate";
    format!(
        "{};metadata: {{name: cp}};\
         spec: {{template: {{spec: {{kubeadmConfigSpec: {{clusterConfiguration: {{apiServer: {{extraArgs: {flags} }} }} }} }} }} }};\
         ---;apiVersion: cluster.x-k8s.io/v1beta1;kind: Cluster;metadata: {{name: demo}};\
         spec: {{topology: {{class: usual, version: v1.33.4, variables: [{{name: ttl, value: 2h}}]}} }};\
         ---;apiVersion: cluster.x-k8s.io/v1beta1;kind: ClusterClass;metadata: {{name: usual}};spec:;  \
         controlPlane: {{ref: {{ {template}, name: cp}} }};  variables: [{{name: ttl}}, {{name: unset}}];  patches:;  \
         - enabledIf: '{condition}';    definitions:;    \
         - selector: {{ {template}, matchResources: {{controlPlane: true}} }};      jsonPatches:;      \
         - {{ {} }}",
        template.replace(", ", ";"),
        operation.replace("FLAGS", FLAGS),
    )
}

#[test]
fn only_what_is_certain_is_an_error() {
    const UNSURE: &str = "{{ hasPrefix \"a\" .ttl }}";
    let (cloud, removal) = ("{cloud-provider: external}", "op: remove, path: FLAGS/cloud-provider");
    let addition = "op: add, path: FLAGS/cloud-provider, value: external";
    assert_faults(&[
        (class(cloud, "true", removal), ""),
        (class(cloud, "{{ .unset }}", removal), "error removed-flag 4"),
        (class(cloud, UNSURE, removal), "warning removed-flag 4"),
        (class("{}", "true", addition), "error removed-flag 22"),
        (class("{}", "{{ semverCompare \"< 1.33.0-0\" .builtin.controlPlane.version }}", addition), ""),
        (class("{}", UNSURE, addition), "warning removed-flag 22"),
        (class("{}", UNSURE, "op: add, path: FLAGS/evnt-ttl, value: 2h"), "error unknown-flag 22"),
    ]);
}

#[test]
fn a_patch_that_cannot_reach_its_template_is_reported() {
    let sound = class("{}", "true", "op: add, path: FLAGS/event-ttl, valueFrom: {variable: ttl}");
    let for_workers = |pattern: &str| {
        format!(
            "{sound};    - selector: {{kind: KubeadmConfigTemplate, matchResources: \
             {{machineDeploymentClass: {{names: ['{pattern}']}} }} }};  workers: {{machineDeployments: [{{class: big}}]}}"
        )
    };
    assert_faults(&[
        (sound.replace("variable: ttl", "variable: tl"), "error cluster-api-refuses 22"),
        (sound.replace("path: /spec/template/spec", "path: /spec"), "error cluster-api-refuses 22"),
        (sound.replace("Template, matchResources", ", matchResources"), "error cluster-api-refuses 20"),
        (for_workers("b*"), ""),
        (for_workers("bog"), "error cluster-api-refuses 23"),
        (sound.clone(), ""),
    ]);
}

#[test]
fn a_variable_takes_the_clusters_value() {
    let text = class("{}", "{{ if .ttl }}true{{ end }}", "op: add, path: FLAGS/event-ttl, valueFrom: {variable: ttl}");
    let nodes = &folder(&text).json("explain capi.yaml")["nodes"];
    assert_eq!(nodes["demo-control-plane"]["kube-apiserver"]["flags"]["event-ttl"]["value"], "2h");
}
