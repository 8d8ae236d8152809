//! Findings that something is missing, where a variable of unknown content may hold it.

use std::collections::HashSet;

use crate::catalog::Component;
use crate::finding::{Cause, Finding, Severity};
use crate::inputs::kubespray::codes::UNKNOWN_VARIABLE_VALUE;

/// Turns each such finding into a note that names the variable.
pub fn soften(findings: &mut [Finding]) {
    let unknowns: Vec<Finding> = findings.iter().filter(|it| *it.code == UNKNOWN_VARIABLE_VALUE).cloned().collect();
    for finding in findings.iter_mut().filter(|it| it.severity != Severity::Note) {
        let mending: Vec<&Finding> = unknowns.iter().filter(|unknown| may_mend(unknown, finding)).collect();
        let Some(variable) = mending.first().and_then(|unknown| unknown.setting.as_deref()) else { continue };
        let hosts: HashSet<&String> = mending.iter().flat_map(|unknown| &unknown.nodes).collect();
        // Every node's kube-proxy has the first control-plane host's settings.
        if finding.component == Some(Component::Proxy) || finding.nodes.iter().all(|node| hosts.contains(node)) {
            finding.severity = Severity::Note;
            finding.message += &format!(", unless the unknown part of `{variable}` changes that");
        }
    }
}

fn may_mend(unknown: &Finding, finding: &Finding) -> bool {
    let Some(component) = finding.component else { return false };
    let variable = unknown.setting.as_deref().unwrap_or_default();
    let (holds_gates, holds_volumes) = (variable.ends_with("_gates"), variable.ends_with("_volumes"));
    let holds_settings = !holds_gates && !holds_volumes;
    let may_hold_it = match finding.code.name {
        "file-not-mounted" | "file-not-kept" | "file-not-writable" => !holds_gates,
        "needs-gate" => !holds_volumes,
        "missing-setting" | "probe-fails" => holds_settings,
        "admission-default-lost" | "controller-default-lost" | "eviction-defaults-lost" => holds_settings,
        // These also judge what is written, and only some of their findings rest on a setting that is not.
        "conflicting-settings" => holds_settings && finding.related.is_empty(),
        "out-of-range" | "kubelet-resources" => {
            holds_settings && finding.related.is_empty() && finding.cause == Some(Cause::OtherSetting)
        }
        _ => false,
    };
    // An unknown patch may be for any static pod.
    may_hold_it && unknown.component.map_or(component.is_static_pod(), |own| own == component)
}
