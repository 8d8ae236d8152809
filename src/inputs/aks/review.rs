//! Which of the rules' findings hold for an API model of aks-engine or acs-engine.

use super::ApiModel;
use crate::catalog::{Facts, Topic};
use crate::finding::{Finding, Severity, nearest};
use crate::model::Group;

/// The codes that do not depend on the release, and so hold for one that is older than the catalog.
const TIMELESS: [&str; 6] =
    ["duplicate-flag", "eviction-defaults-lost", "invalid-format", "invalid-subnet", "leading-dashes", "out-of-range"];

/// The codes for a name that one release has and another lacks.
const OF_NAMES: [&str; 7] =
    ["locked-gate", "removed-flag", "removed-gate", "removed-plugin", "unknown-flag", "unknown-gate", "unknown-plugin"];

pub fn component(model: &ApiModel, group: &Group, facts: &Facts, findings: &mut Vec<Finding>) {
    let is_windows = group.pool.as_ref().is_some_and(|pool| model.windows_pools.contains(pool));
    findings.retain(|finding| finding.origin.is_written() && !is_moot(facts, is_windows, finding));
    if model.is_before_catalog {
        findings.retain_mut(|finding| holds_before_catalog(facts, finding));
    }
    for finding in findings.iter_mut().filter(|it| model.fits_both_engines && OF_NAMES.contains(&it.code.name)) {
        if !looks_mistyped(facts, finding) {
            finding.severity = Severity::Warning;
            finding.message += "; it may be right if this model is for acs-engine and its older Kubernetes";
        }
    }
}

fn is_moot(facts: &Facts, is_windows: bool, finding: &Finding) -> bool {
    let name = finding.setting.as_deref().unwrap_or_default();
    match finding.code.name {
        // The engine gives the kubelet no config file to move a flag to.
        "deprecated-flag" => finding.severity == Severity::Note && facts.field_of(name).is_some(),
        // The catalog is of the Linux programs.
        "unknown-flag" => is_windows && name.starts_with("windows-"),
        _ => false,
    }
}

fn looks_mistyped(facts: &Facts, finding: &Finding) -> bool {
    let name = finding.setting.as_deref().unwrap_or_default();
    let topic = match finding.code.name {
        "unknown-flag" => Topic::Flag,
        "unknown-gate" => Topic::Gate,
        "unknown-plugin" => Topic::AdmissionPlugin,
        _ => return false,
    };
    facts.absence(topic, name).is_none() && nearest(name, facts.names(topic)).is_some()
}

/// A name that the oldest catalog lacks may well have been there before.
fn holds_before_catalog(facts: &Facts, finding: &mut Finding) -> bool {
    if finding.code.name == "invalid-value" {
        return true;
    }
    finding.severity = finding.severity.max(Severity::Warning);
    TIMELESS.contains(&finding.code.name) || looks_mistyped(facts, finding)
}
