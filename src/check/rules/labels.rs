//! The labels and taints with which a kubelet registers its node.

use super::*;
use crate::catalog::go::{is_label_value, is_qualified_name};

pub static INVALID_LABEL: Code = Code {
    name: "invalid-label",
    summary: "the kubelet may not give its node this label or taint",
    details: "The kubelet exits at start. Under `kubernetes.io` and `k8s.io` it may set only a few well-known labels \
              and those of `node.kubernetes.io` and `kubelet.kubernetes.io`; a role is set through the API instead.",
    example: kubeadm_example!(
        "---",
        "apiVersion: kubeadm.k8s.io/v1beta4",
        "kind: InitConfiguration",
        "nodeRegistration:",
        "  kubeletExtraArgs: [{name: node-labels, value: node-role.kubernetes.io/worker=}]",
    ),
};

const KUBELET_DOMAINS: [&str; 2] = ["node.kubernetes.io", "kubelet.kubernetes.io"];
const KUBELET_LABELS: [&str; 11] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "node.kubernetes.io/instance-type",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

const KEY_FORM: &str = "write `NAME` or `domain/NAME`, with up to 63 letters, digits, `-`, `_` and `.` in the name";
const VALUE_FORM: &str = "write up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::Kubelet {
        return;
    }
    for (key, value) in subject.pairs("node-labels") {
        if is_reserved(&key) {
            let message = format!("the kubelet may not set the label `{key}` in `node-labels`");
            findings.push(value.error(&INVALID_LABEL, message).hint(Hint::MoveReservedLabel));
        } else if subject.minor() >= 25 {
            let fault = malformed("label", &key, &value.text());
            findings.extend(fault.map(|(message, help)| value.error(&INVALID_LABEL, message).help(help)));
        }
    }
    let Some(taints) = subject.value("register-with-taints") else { return };
    for taint in taints.json.as_array().into_iter().flatten() {
        let [key, value, effect] = taint_parts(taint);
        let wrong_effect = || {
            let message = format!("the taint `{key}` cannot have the effect `{effect}`");
            (!EFFECTS.contains(&effect.as_str()))
                .then_some((message, "write `NoSchedule`, `PreferNoSchedule` or `NoExecute`"))
        };
        let fault = malformed("taint", &key, &value).or_else(wrong_effect);
        findings.extend(fault.map(|(message, help)| taints.error(&INVALID_LABEL, message).help(help)));
    }
}

fn is_reserved(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_under =
        |parent: &&str| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    ["kubernetes.io", "k8s.io"].iter().any(is_under)
        && !KUBELET_DOMAINS.iter().any(is_under)
        && !KUBELET_LABELS.contains(&key)
}

fn malformed(noun: &str, key: &str, value: &str) -> Option<(String, &'static str)> {
    if !is_qualified_name(key) {
        return Some((format!("`{key}` cannot be the key of a {noun}"), KEY_FORM));
    }
    (!is_label_value(value)).then(|| (format!("the {noun} `{key}` cannot have the value `{value}`"), VALUE_FORM))
}

/// The key, value and effect of a flag's `key=value:Effect`, or of a field's object.
fn taint_parts(taint: &Json) -> [String; 3] {
    let Some(text) = taint.as_str() else { return ["key", "value", "effect"].map(|part| text_of(&taint[part])) };
    let (pair, effect) = text.split_once(':').unwrap_or((text, ""));
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    [key, value, effect].map(String::from)
}
