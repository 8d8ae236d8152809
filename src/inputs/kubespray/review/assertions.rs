//! The checks that Kubespray itself makes of an inventory, evaluated from the checkout.

use crate::finding::{Finding, Severity};
use crate::inputs::kubespray::checkout::Play;
use crate::inputs::kubespray::codes::KUBESPRAY_REFUSES;
use crate::inputs::kubespray::inventory::CLUSTER;
use crate::inputs::kubespray::jinja::evaluate_condition;
use crate::inputs::kubespray::tasks::{Task, one_or_more};
use crate::inputs::kubespray::variables::View;
use crate::source::Tree;

pub fn check(first: &View) -> Vec<Finding> {
    let variables = first.variables;
    let hosts = variables.inventory.members(CLUSTER);
    let mut findings = Vec::new();
    for task in variables.checkout.assertions.iter().filter(|task| !task.loops()) {
        let mut done = std::collections::HashSet::new();
        for &host in hosts.iter().take(if task.runs_once() { 1 } else { hosts.len() }) {
            if !done.contains(&variables.peers_of(host)) {
                let (finding, is_shared) = variables.shared(|| failure(task, &variables.view(host, Play::Prepare)));
                findings.extend(finding);
                done.extend(is_shared.then(|| variables.peers_of(host)));
            }
        }
    }
    findings
}

fn failure<'a>(task: &'a Task, view: &View<'a>) -> Option<Finding> {
    if view.runs(task).truth() != Some(true) {
        return None;
    }
    one_or_more(task.module("assert")?.get("that")).iter().find_map(|that: &Tree| {
        let holds =
            evaluate_condition(&view.in_task(task), that.text()?).ok().filter(|holds| holds.truth() == Some(false))?;
        let blamed = holds.trace.as_deref().filter(|origin| origin.is_written());
        // A check that fails on Kubespray's defaults alone may rest on a task that is not followed here.
        let severity = if blamed.is_some() { Severity::Error } else { Severity::Warning };
        let message = format!("the playbook stops at its check \"{}\"", task.name());
        let finding = KUBESPRAY_REFUSES.finding(severity, blamed.unwrap_or(&that.origin), message);
        let finding = finding.help(format!("it requires `{}`", that.text()?.trim()));
        Some(match blamed.and_then(|origin| origin.via.as_deref()) {
            Some(name) => finding.setting(name).related(&that.origin, "the check"),
            None => finding,
        })
    })
}
