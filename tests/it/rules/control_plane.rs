use super::hold;

#[test]
fn a_gate_needs_its_api_until_that_is_stable() {
    hold(
        &["components", "kube-apiserver", "flags"],
        &[
            ("1.35.6", "feature-gates: {MutatingAdmissionPolicy: true}", &["error needs-gate 1"]),
            (
                "1.35.6",
                "feature-gates: {MutatingAdmissionPolicy: true}\n\
                 runtime-config: admissionregistration.k8s.io/v1beta1=true",
                &[],
            ),
            ("1.36.3", "feature-gates: {MutatingAdmissionPolicy: true}", &[]),
            ("1.33.4", "feature-gates: {DynamicResourceAllocation: true}", &["warning needs-gate 1"]),
            (
                "1.33.4",
                "feature-gates: {DynamicResourceAllocation: true}\nruntime-config: resource.k8s.io/v1beta1=true",
                &[],
            ),
            ("1.34.3", "feature-gates: {DynamicResourceAllocation: true}", &[]),
        ],
    );
}

#[test]
fn from_1_35_a_shared_ca_needs_the_front_proxys_name() {
    hold(
        &["components", "kube-apiserver", "flags"],
        &[
            (
                "1.35.6",
                "requestheader-allowed-names: {$unset: true}\n\
                 requestheader-client-ca-file: /etc/kubernetes/pki/ca.crt",
                &["error conflicting-settings 1"],
            ),
            (
                "1.34.3",
                "requestheader-allowed-names: {$unset: true}\n\
                 requestheader-client-ca-file: /etc/kubernetes/pki/ca.crt",
                &[],
            ),
            ("1.35.6", "requestheader-client-ca-file: /etc/kubernetes/pki/ca.crt", &[]),
        ],
    );
}

#[test]
fn a_gate_is_not_served_by_another_version_of_its_api() {
    let with = |api: &str| format!("feature-gates: {{MutatingAdmissionPolicy: true}}\nruntime-config: {api}");
    hold(
        &["components", "kube-apiserver", "flags"],
        &[
            ("1.34.3", &with("admissionregistration.k8s.io/v1alpha1=true"), &["error needs-gate 1"]),
            ("1.34.3", &with("admissionregistration.k8s.io/v1beta1=false"), &["error needs-gate 1"]),
            ("1.34.3", &with("admissionregistration.k8s.io/v1beta2=true"), &["error invalid-format 2"]),
            ("1.34.3", &with("api/alpha=true"), &["error needs-gate 1"]),
            ("1.34.3", &with("api/beta=true"), &[]),
            ("1.33.4", &with("admissionregistration.k8s.io/v1alpha1"), &[]),
        ],
    );
}

#[test]
fn runtime_config_names_only_the_apis_of_its_release() {
    hold(
        &["components", "kube-apiserver", "flags"],
        &[
            ("1.35.6", "runtime-config: scheduling.k8s.io/v1alpha1=true", &[]),
            ("1.36.3", "runtime-config: scheduling.k8s.io/v1alpha1=true", &["error invalid-format 1"]),
            ("1.36.3", "runtime-config: lifecycle.k8s.io/v1alpha1=true", &["error invalid-format 1"]),
            ("1.37.1", "runtime-config: lifecycle.k8s.io/v1alpha1=true", &[]),
            ("1.37.1", "runtime-config: api/v1=true", &[]),
            ("1.37.1", "runtime-config: batch/v1/cronjobs=false", &[]),
            ("1.37.1", "runtime-config: api/stable=true", &["error invalid-format 1"]),
        ],
    );
}

#[test]
fn the_compatibility_version_is_no_newer_than_the_emulated_one() {
    hold(
        &["components", "kube-scheduler", "flags"],
        &[
            ("1.36.3", "min-compatibility-version: '1.33'", &[]),
            ("1.36.3", "min-compatibility-version: 'kube=1.36'", &[]),
            ("1.36.3", "min-compatibility-version: '1.32'", &["error invalid-choice 1"]),
            ("1.36.3", "min-compatibility-version: '1.35.1'", &["error invalid-choice 1"]),
            ("1.36.3", "emulated-version: '1.35'\nmin-compatibility-version: '1.35'", &[]),
            ("1.36.3", "emulated-version: '1.35'\nmin-compatibility-version: '1.36'", &["error invalid-choice 2"]),
        ],
    );
}

#[test]
fn one_mistake_is_one_finding() {
    hold(
        &["components"],
        &[
            ("1.34.3", "kubelet: {config: {imageGCLowThresholdPercent: 101}}", &["error out-of-range 1"]),
            (
                "1.34.3",
                "kube-apiserver:\n  flags:\n    oidc-client-id: a\n    authentication-config: /etc/kubernetes/pki/a.yaml",
                &["error conflicting-settings 3"],
            ),
            (
                "1.34.3",
                "kube-apiserver:\n  flags:\n    audit-log-paht: '-'\n    audit-policy-file: /etc/kubernetes/pki/a.yaml",
                &["error unknown-flag 3"],
            ),
        ],
    );
}
