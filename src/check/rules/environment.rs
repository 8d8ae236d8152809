//! A static pod's environment variables.

use super::*;
use crate::check::pod::Pod;

pub static INVALID_ENV: Code = Code {
    name: "invalid-env",
    summary: "the kubelet refuses the pod for the name of a variable",
    details: "kubeadm writes the manifest without a check, and the kubelet never starts the pod.",
    example: kubeadm_example!("apiServer:", "  extraEnvs: [{name: GOGC=50}]"),
};

pub static PROXY_CATCHES_CLUSTER: Code = Code {
    name: "proxy-catches-cluster",
    summary: "a proxy variable also catches the cluster's own traffic",
    details: "With `HTTPS_PROXY` and no `NO_PROXY`, the API server sends its calls to webhooks, aggregated APIs and \
              kubelets through the proxy, and the other components their calls to the API server.",
    example: kubeadm_example!(
        "apiServer:",
        "  extraEnvs: [{name: HTTPS_PROXY, value: \"http://proxy.example.com:3128\"}]"
    ),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(pod) = Pod::of(subject) else { return };
    for variable in pod.list("env") {
        let (name, at) = (variable.text_at("/name").unwrap_or_default(), variable.at("/name").unwrap_or(variable));
        if !is_name(name, subject.kubernetes.minor) && unknown::reason(name).is_none() {
            // What follows a `=` is a value, and may be secret.
            let shown = name.split_inclusive('=').next().unwrap_or_default();
            let mut finding = INVALID_ENV.error(&at.origin, format!("`{shown}` cannot be the name of a variable"));
            finding.cause = name.is_empty().then_some(Cause::MissingKey("name"));
            findings.push(finding.setting(shown).help("write letters, digits and `_`, and the value apart"));
        }
    }
    findings.extend(proxy(subject, &pod));
}

fn is_name(name: &str, minor: u32) -> bool {
    let is_strict = !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_relaxed = name.chars().all(|c| (' '..='~').contains(&c) && c != '=');
    !name.is_empty() && (is_strict || minor >= 30 && is_relaxed)
}

fn proxy(subject: &Subject, pod: &Pod) -> Option<Finding> {
    let is_set = |variable: &&Tree| {
        variable.at("/valueFrom").is_some() || variable.text_at("/value").is_some_and(|value| !value.is_empty())
    };
    let find = |name: &str| {
        let named = |name: String| {
            pod.list("env").iter().filter(is_set).find(|variable| variable.text_at("/name") == Some(&name))
        };
        named(name.to_owned()).or_else(|| named(name.to_lowercase()))
    };
    let proxy = find("HTTPS_PROXY")?.at("/name")?;
    let (at, gap) = match find("NO_PROXY") {
        None => (proxy, "there is no `NO_PROXY`"),
        Some(exempt) => {
            let list = exempt.text_at("/value").filter(|list| unknown::reason(list).is_none())?;
            let covers_services = list.split(',').any(|item| matches!(item.trim(), "*" | "svc" | ".svc" | "*.svc"));
            (subject.component == Component::ApiServer && !covers_services)
                .then_some((exempt.at("/name")?, "`NO_PROXY` lacks `.svc`"))?
        }
    };
    let message =
        format!("`{}` also catches the calls of {} inside the cluster: {gap}", proxy.text()?, subject.component);
    let help = "set `NO_PROXY` to `.svc`, the service and pod subnets, and the nodes' addresses";
    Some(PROXY_CATCHES_CLUSTER.warning(&at.origin, message).setting("NO_PROXY").help(help))
}
