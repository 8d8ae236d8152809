//! What is wrong with an inventory as Kubespray reads it, beyond what the components make of the result.

mod assertions;
pub mod collisions;
mod dead;
pub mod groups;
mod misread;
mod precedence;
pub mod reads;
mod repeats;
mod rerun;
mod role_vars;
pub mod shared;
mod switched_off;
mod unseen;
pub mod usage;

use self::usage::Usage;
use super::variables::View;
use crate::finding::Finding;
use crate::model::Resolved;
use crate::source::Files;

/// `view` is that of the first control-plane host.
pub fn run(view: &View, resolved: &Resolved, usage: &Usage, files: &dyn Files) -> Vec<Finding> {
    let variables = view.variables;
    let mut findings = misread::check(variables, resolved);
    findings.extend(dead::check(view, usage));
    findings.extend(switched_off::check(view, usage, resolved));
    findings.extend(precedence::check(view, usage, resolved));
    findings.extend(assertions::check(view));
    findings.extend(rerun::note(view, resolved));
    findings.extend(repeats::check(variables, usage));
    let beaten = role_vars::check(view, usage, files, &findings);
    findings.extend(beaten);
    findings
}

/// Whether a variable has the value that it would have without the user's definitions.
pub fn is_default(name: &str, view: &View) -> bool {
    let default = view.definitions(name).into_iter().rfind(|definition| !definition.origin.is_written());
    default
        .and_then(|default| view.evaluate(default).ok())
        .is_some_and(|default| default.to_string() == view.value(name).to_string())
}
