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
