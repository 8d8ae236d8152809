//! A variable that reaches several flags and fields is one mistake.

use super::*;

const API_SERVER: &str = r#"apiServer:
  certSANs: ["kubernetes.default.svc.{{ cluster_name | default('a') }}"]
  extraArgs:
    - {name: tls-min-version, value: "{{ tls_min_version | default('VersionTLS12') }}"}
"#;
const NETWORKING: &str = r#"networking: {dnsDomain: "{{ cluster_name | default('a') }}", "#;
const PROXY: &str = r#"{% if kube_feature_gates %}
featureGates:
{% for gate in kube_feature_gates %}
  {{ gate | replace("=", ": ") }}
{% endfor %}
{% endif %}
mode: "#;
const KUBELET: &str = "checkout/roles/kubernetes/node/templates/kubelet-config.v1beta1.yaml.j2";

fn inventory(vars: &str) -> Inventory {
    let inventory = Inventory::with(vars)
        .own_checkout()
        .edit_template("apiServer:\n  extraArgs:\n", API_SERVER)
        .edit_template("networking: {", NETWORKING)
        .edit_template("mode: ", PROXY);
    let kubelet = inventory.0.read(KUBELET) + "tlsMinVersion: {{ tls_min_version | default('VersionTLS12') }}\n";
    inventory.file(KUBELET, &kubelet)
}

#[test]
fn one_variable_draws_one_error() {
    for (vars, code) in [
        ("tls_min_version: TLS12", "invalid-choice"),
        ("kube_feature_gates: [SidecarContainers]", "invalid-value"),
        ("kube_feature_gates: [ImageVolume=maybe]", "invalid-value"),
        ("cluster_name: A b", "kubeadm-refuses"),
    ] {
        assert_eq!(inventory(vars).faults(), [format!("error {code} group_vars/all.yml:1")], "{vars}");
    }
    assert!(inventory("tls_min_version: TLS12").words("invalid-choice").contains("likewise for kubelet"));
}

#[test]
fn two_faults_in_one_value_stay_two() {
    let faults = inventory("kube_feature_gates: \"{{ 'NoSuchGate=true NorThisOne=true'.split() }}\"").faults();
    assert_eq!(faults, ["error unknown-gate group_vars/all.yml:1"; 2]);
}
