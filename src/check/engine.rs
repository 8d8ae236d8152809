//! Which of the rules' findings hold for an API model of aks-engine or acs-engine.

use super::subject::Subject;
use crate::catalog::{Catalogs, Topic};
use crate::finding::{Finding, Severity, nearest};

/// The codes that do not depend on the release, and so hold for one that is older than the catalog.
const TIMELESS: [&str; 6] =
    ["duplicate-flag", "eviction-defaults-lost", "invalid-format", "invalid-subnet", "leading-dashes", "out-of-range"];

pub fn review(subject: &Subject, is_windows: bool, findings: &mut Vec<Finding>) {
    findings.retain(|finding| finding.origin.is_written() && !is_moot(subject, is_windows, finding));
    if subject.kubernetes.series() < Catalogs::OLDEST {
        findings.retain_mut(|finding| holds_before_catalog(subject, finding));
    }
}

fn is_moot(subject: &Subject, is_windows: bool, finding: &Finding) -> bool {
    let name = finding.setting.as_deref().unwrap_or_default();
    match finding.code.name {
        // The engine gives the kubelet no config file to move a flag to.
        "deprecated-flag" => finding.severity == Severity::Note && subject.facts.field_of(name).is_some(),
        // The catalog is of the Linux programs.
        "unknown-flag" => is_windows && name.starts_with("windows-"),
        _ => false,
    }
}

/// A name that the oldest catalog lacks may well have been there before, unless it looks mistyped.
fn holds_before_catalog(subject: &Subject, finding: &mut Finding) -> bool {
    let name = finding.setting.as_deref().unwrap_or_default();
    let is_mistyped =
        |topic| subject.facts.absence(topic, name).is_none() && nearest(name, subject.facts.names(topic)).is_some();
    let holds = match finding.code.name {
        "invalid-value" => return true,
        "unknown-flag" => is_mistyped(Topic::Flag),
        "unknown-gate" => is_mistyped(Topic::Gate),
        code => TIMELESS.contains(&code),
    };
    finding.severity = finding.severity.max(Severity::Warning);
    holds
}
