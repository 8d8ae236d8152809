//! Findings as JSON.

use serde_json::{Value as Json, json};

use crate::finding::Finding;
use crate::source::{Place, mask_secrets, unknown};

/// Raised only when a key of any command's JSON goes or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

pub fn to_json(findings: &[Finding]) -> Json {
    json!({"schemaVersion": SCHEMA_VERSION, "findings": findings.iter().map(finding).collect::<Json>()})
}

fn finding(finding: &Finding) -> Json {
    let safe = |text: &str| mask_secrets(&unknown::spell_out(text)).into_owned();
    let place = finding.origin.place.as_ref();
    let related = finding.related.iter().map(|(place, label)| {
        json!({"file": place.path().to_string_lossy(), "line": place.line(), "column": place.column(), "label": safe(label)})
    });
    json!({
        "code": finding.code.name,
        "severity": finding.severity,
        "message": safe(&finding.message),
        "help": finding.help.as_deref().map(safe),
        "file": place.map(|place| place.path().to_string_lossy()),
        "line": place.map(Place::line),
        "column": place.map(Place::column),
        "component": finding.component.map(|component| component.name()).or(finding.other_program),
        "setting": finding.setting.as_deref().map(safe),
        "nodes": finding.nodes,
        "related": related.collect::<Json>(),
    })
}
