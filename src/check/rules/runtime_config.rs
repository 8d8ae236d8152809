//! The APIs that the API server's `runtime-config` turns on and off.

use super::*;

const FLAG: &str = "runtime-config";

/// The last minor of an API that is still there.
const STILL: u32 = u32::MAX;

/// Each of these stands for every API of a stage.
const STAGES: [&str; 4] = ["api/all", "api/ga", "api/beta", "api/alpha"];

/// A group, some of its versions, and the first and last minor that know them. A version stays known for long after
/// it was last served.
const APIS: &[(&str, &str, u32, u32)] = &[
    ("admission.k8s.io", "v1 v1beta1", 0, STILL),
    ("admissionregistration.k8s.io", "v1 v1beta1", 0, STILL),
    ("admissionregistration.k8s.io", "v1alpha1", 26, STILL),
    ("apidiscovery.k8s.io", "v2 v2beta1", 26, STILL),
    ("apiextensions.k8s.io", "v1 v1beta1", 0, STILL),
    ("apiregistration.k8s.io", "v1 v1beta1", 0, STILL),
    ("apps", "v1 v1beta1 v1beta2", 0, STILL),
    ("auditregistration.k8s.io", "v1alpha1", 0, 18),
    ("authentication.k8s.io", "v1 v1beta1", 0, STILL),
    ("authentication.k8s.io", "v1alpha1", 26, STILL),
    ("authorization.k8s.io", "v1 v1beta1", 0, STILL),
    ("autoscaling", "v1", 0, STILL),
    ("autoscaling", "v2", 23, STILL),
    ("autoscaling", "v2beta1 v2beta2", 0, 35),
    ("batch", "v1 v1beta1", 0, STILL),
    ("batch", "v2alpha1", 0, 20),
    ("certificates.k8s.io", "v1", 19, STILL),
    ("certificates.k8s.io", "v1beta1", 0, STILL),
    ("certificates.k8s.io", "v1alpha1", 27, STILL),
    ("coordination.k8s.io", "v1 v1beta1", 0, STILL),
    ("coordination.k8s.io", "v1alpha1", 31, 31),
    ("coordination.k8s.io", "v1alpha2", 32, STILL),
    ("discovery.k8s.io", "v1", 21, STILL),
    ("discovery.k8s.io", "v1beta1", 0, STILL),
    ("discovery.k8s.io", "v1alpha1", 0, 20),
    ("events.k8s.io", "v1", 19, STILL),
    ("events.k8s.io", "v1beta1", 0, STILL),
    ("extensions", "v1beta1", 0, STILL),
    ("flowcontrol.apiserver.k8s.io", "v1", 29, STILL),
    ("flowcontrol.apiserver.k8s.io", "v1beta1", 20, STILL),
    ("flowcontrol.apiserver.k8s.io", "v1beta2", 23, STILL),
    ("flowcontrol.apiserver.k8s.io", "v1beta3", 26, STILL),
    ("flowcontrol.apiserver.k8s.io", "v1alpha1", 0, 28),
    ("imagepolicy.k8s.io", "v1alpha1", 0, STILL),
    ("internal.apiserver.k8s.io", "v1alpha1", 20, STILL),
    ("lifecycle.k8s.io", "v1alpha1", 37, STILL),
    ("networking.k8s.io", "v1 v1beta1", 0, STILL),
    ("networking.k8s.io", "v1alpha1", 25, 33),
    ("node.k8s.io", "v1", 20, STILL),
    ("node.k8s.io", "v1beta1 v1alpha1", 0, STILL),
    ("policy", "v1", 21, STILL),
    ("policy", "v1beta1", 0, STILL),
    ("rbac.authorization.k8s.io", "v1 v1beta1 v1alpha1", 0, STILL),
    ("resource.k8s.io", "v1", 34, STILL),
    ("resource.k8s.io", "v1beta1", 32, STILL),
    ("resource.k8s.io", "v1beta2", 33, STILL),
    ("resource.k8s.io", "v1alpha1", 26, 26),
    ("resource.k8s.io", "v1alpha2", 27, 30),
    ("resource.k8s.io", "v1alpha3", 31, STILL),
    ("scheduling.k8s.io", "v1 v1beta1", 0, STILL),
    ("scheduling.k8s.io", "v1alpha1", 0, 35),
    ("scheduling.k8s.io", "v1alpha2", 36, 36),
    ("scheduling.k8s.io", "v1alpha3", 37, STILL),
    ("settings.k8s.io", "v1alpha1", 0, 19),
    ("storage.k8s.io", "v1 v1beta1 v1alpha1", 0, STILL),
    ("storagemigration.k8s.io", "v1", 37, STILL),
    ("storagemigration.k8s.io", "v1beta1", 35, STILL),
    ("storagemigration.k8s.io", "v1alpha1", 30, 34),
];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component == Component::ApiServer {
        findings.extend(faults(subject));
    }
}

pub fn faults(subject: &Subject) -> Vec<Finding> {
    let pairs = subject.pairs(FLAG);
    if let [(key, value)] = pairs.as_slice()
        && key == "api/all"
        && value.text() == "false"
    {
        let finding = value.error(&INVALID_FORMAT, format!("`{FLAG}` turns every API off"));
        return vec![finding.help("write the APIs to keep beside it")];
    }
    pairs.iter().filter_map(|(key, value)| wrong_value(key, value).or_else(|| wrong_key(subject, key, value))).collect()
}

/// Whether a key turns on this `GROUP/VERSION`, or one of its resources.
pub fn turns_on(subject: &Subject, api: &str) -> bool {
    let stage = if api.contains("alpha") { "api/alpha" } else { "api/beta" };
    subject.pairs(FLAG).iter().any(|(key, value)| {
        let is_of_api = key.strip_prefix(api).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        (is_of_api || key == "api/all" || key == stage) && go::parse_bool(&value.text()) != Some(false)
    })
}

fn wrong_value(key: &str, value: &Value) -> Option<Finding> {
    let text = value.text();
    let is_taken = if STAGES.contains(&key) {
        text == "true" || text == "false"
    } else {
        text.is_empty() || go::parse_bool(&text).is_some()
    };
    if is_taken {
        return None;
    }
    let what = if text.is_empty() { "nothing".to_owned() } else { format!("`{text}`") };
    let finding = value.error(&INVALID_FORMAT, format!("`{FLAG}` cannot set `{key}` to {what}"));
    Some(finding.help("write `true` or `false`"))
}

fn wrong_key(subject: &Subject, key: &str, value: &Value) -> Option<Finding> {
    let parts: Vec<&str> = key.split('/').collect();
    let (group, version) = match parts[..] {
        ["v1", ..] | ["api" | "", "v1", ..] | ["api", "legacy"] => return None,
        _ if STAGES.contains(&key) => return None,
        [group, version] | [group, version, _] => (group, version),
        _ => {
            let finding = value.error(&INVALID_FORMAT, format!("`{FLAG}` cannot have the key `{key}`"));
            return Some(finding.help("write `GROUP/VERSION=true`"));
        }
    };
    let of_group = APIS.iter().filter(|(known, ..)| *known == group);
    let current = of_group.filter(|(_, _, first, last)| (*first..=*last).contains(&subject.minor()));
    let versions: Vec<&str> = current.flat_map(|(_, versions, ..)| versions.split(' ')).collect();
    if versions.contains(&version) {
        return None;
    }
    let help = match nearest(group, APIS.iter().map(|(known, ..)| *known)) {
        _ if group == "api" => format!("write {}", listed(STAGES, "or")),
        _ if !versions.is_empty() => format!("write the version as {}, or take it out", listed(&versions, "or")),
        Some(meant) if APIS.iter().all(|(known, ..)| *known != group) => format!("did you mean `{meant}`?"),
        _ => "take it out".to_owned(),
    };
    let message = format!("`{FLAG}` names the API `{group}/{version}`, which {} does not have", subject.program());
    Some(value.finding(&INVALID_FORMAT, subject.severity_of_unknown(Topic::Flag), message).help(help))
}
