//! Which of the shared rules' findings hold for an inventory, and the variable that each comes from.

use std::collections::HashSet;

use crate::catalog::Component;
use crate::finding::{Finding, Severity};
use crate::inputs::kubespray::codes::{
    BROKEN_TEMPLATE, CODES, EXTRA_ARG_COLLIDES, STRAY_CHARACTER, UNDEFINED_VARIABLE,
};

pub fn review(findings: &mut Vec<Finding>) {
    let subject = |finding: &Finding| (finding.component, finding.setting.clone());
    let collisions: HashSet<_> = findings.iter().filter(|it| *it.code == EXTRA_ARG_COLLIDES).map(subject).collect();
    findings.retain(|finding| finding.code.name != "duplicate-flag" || !collisions.contains(&subject(finding)));
    // A stray character garbles the names and values on its line.
    let line = |it: &Finding| it.origin.place.as_ref().map(|place| (place.path().to_owned(), place.line()));
    let garbled: HashSet<_> = findings.iter().filter(|it| *it.code == STRAY_CHARACTER).map(line).collect();
    findings.retain(|it| *it.code == STRAY_CHARACTER || !garbled.contains(&line(it)));
    // What follows from a value of the wrong shape is only noise.
    let is_misshapen = |finding: &Finding| *finding.code == BROKEN_TEMPLATE || *finding.code == UNDEFINED_VARIABLE;
    // One flag of a static pod says nothing about the others in its variable.
    let flag =
        |it: &Finding| if it.component.is_some_and(Component::is_static_pod) { it.setting.clone() } else { None };
    let misshapen: HashSet<_> = findings
        .iter()
        .filter(|it| is_misshapen(it))
        .filter_map(|it| Some((it.origin.via.clone()?, flag(it))))
        .collect();
    let follows = |it: &Finding| {
        let is_in = |flag| it.origin.via.clone().is_some_and(|name| misshapen.contains(&(name, flag)));
        is_in(None) || is_in(flag(it))
    };
    findings.retain(|it| is_misshapen(it) || !follows(it));
    super::unseen::soften(findings);
    for finding in findings.iter_mut().filter(|finding| !CODES.contains(&finding.code)) {
        // The API server and the controller manager do take this variable.
        if finding.component == Some(Component::Scheduler) && finding.origin.via.as_deref() == Some("kube_profiling") {
            finding.severity = finding.severity.max(Severity::Warning);
        }
        if let Some(name) = finding.origin.via.as_deref().filter(|name| !finding.message.contains(name)) {
            finding.message += &format!(" (from `{name}`)");
        }
    }
}
