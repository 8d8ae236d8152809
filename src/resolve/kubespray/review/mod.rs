//! What is wrong with an inventory as Kubespray reads it, beyond what the components make of the result.

mod assertions;
pub mod collisions;
mod dead;
pub mod groups;
mod precedence;
mod rerun;
mod usage;
pub mod wording;

use std::collections::HashSet;

use super::checkout::Play;
use super::codes::FALSE_AS_TEXT;
use super::variables::{Variables, View};
use crate::finding::{Finding, Severity};
use crate::resolve::Resolved;
use crate::source::{Files, Layer};

/// Runs after the templates are rendered, since it asks which variables they read.
pub fn run(variables: &Variables, resolved: &Resolved, first_control_plane: usize, files: &dyn Files) -> Vec<Finding> {
    let read: HashSet<String> = variables.read.borrow().clone();
    let view = variables.view(first_control_plane, Play::ControlPlane);
    let usage = usage::Usage::scan(variables, files);
    let mut findings = false_as_text(variables, resolved);
    findings.extend(dead::check(&view, &usage, &read));
    findings.extend(precedence::check(&view, &usage, &read, resolved));
    findings.extend(assertions::check(&view));
    findings.extend(rerun::note(&view, resolved));
    findings
}

/// Whether a variable has the value that it would have without the user's definitions.
pub fn is_default(name: &str, view: &View) -> bool {
    let default = view.definitions(name).into_iter().rfind(|definition| !definition.origin.is_written());
    default
        .and_then(|default| view.evaluate(default).ok())
        .is_some_and(|default| default.to_string() == view.value(name).to_string())
}

fn false_as_text(variables: &Variables, resolved: &Resolved) -> Vec<Finding> {
    let settings = resolved.groups.iter().flat_map(|group| group.components.values());
    let settings = settings.flat_map(|settings| settings.flags.values().chain(settings.config.values()));
    let is_off = |value: &serde_json::Value| *value == false || *value == "false";
    let written_as_off: Vec<_> =
        settings.filter(|setting| is_off(&setting.value)).map(|setting| &setting.origin).collect();
    let report = |value: &super::jinja::Val| {
        let at = value.trace.as_deref()?;
        let name = at.via.as_deref()?;
        let place = at.place.as_ref()?;
        let is_ini = place.source().text()[place.bytes().end..].trim_start().starts_with('=');
        let help = match at.layer {
            Layer::ExtraVars if place.path() == "-e" => format!("pass it as JSON: -e '{{\"{name}\": false}}'"),
            _ if is_ini => "write `False`, with a capital".to_owned(),
            _ => "write `false` without quotes, or end its template with `| bool`".to_owned(),
        };
        // Where the text itself is written out as well, the component does read it as false.
        let severity = if written_as_off.contains(&at) { Severity::Warning } else { Severity::Error };
        let message = format!("`{name}` is the text `{value}`, which Kubespray's conditions take as true");
        Some(FALSE_AS_TEXT.finding(severity, at, message).setting(name).help(help))
    };
    variables.misread.borrow().iter().filter_map(report).collect()
}
