//! Variables that a role sets for itself, among its `vars` or in a task. Both beat the inventory.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::reads::words;
use super::usage::Usage;
use crate::finding::{Finding, Severity};
use crate::inputs::kubespray::checkout::Play;
use crate::inputs::kubespray::codes::OVERRIDDEN_VARIABLE;
use crate::inputs::kubespray::definitions::{Definition, Loader};
use crate::inputs::kubespray::variables::View;
use crate::source::{Files, Layer};

const HELP: &str = "set the variables that it is made from, or pass it with `-e`";

/// A variable that is overridden according to one of the `earlier` findings gets no second one.
pub fn check(first: &View, usage: &Usage, files: &dyn Files, earlier: &[Finding]) -> Vec<Finding> {
    let variables = first.variables;
    let overridden = earlier.iter().filter(|finding| *finding.code == OVERRIDDEN_VARIABLE);
    let told: HashSet<&str> = overridden.filter_map(|finding| finding.setting.as_deref()).collect();
    let (mut findings, mut seen, mut by_file) = (Vec::new(), HashSet::new(), HashMap::new());
    for own in variables.inventory.all_vars().flat_map(|vars| vars.all()) {
        let name = own.name.as_str();
        if told.contains(name) || !variables.extra.named(name).is_empty() || !seen.insert(Rc::as_ptr(own)) {
            continue;
        }
        let Some(file) = usage.of(name).role_vars else {
            findings.extend(by_task(own, first));
            continue;
        };
        let path = variables.checkout.path.join(&file);
        let vars =
            by_file.entry(file).or_insert_with(|| Loader { files, findings: Vec::new() }.vars(&path, Layer::Kubespray));
        findings.extend(vars.named(name).last().and_then(|theirs| by_vars(own, theirs, first)));
    }
    findings
}

fn by_vars(own: &Definition, theirs: &Definition, first: &View) -> Option<Finding> {
    let (name, checkout) = (&own.name, first.variables.checkout);
    let [wanted, given] = [own, theirs].map(|definition| first.evaluate(definition).ok().map(|value| value.to_json()));
    if wanted == given || checkout.merges_dictionaries && own.value.is_map() {
        return None;
    }
    // Every play has the role of defaults. Any other role may share the name with one in another play.
    Some(match checkout.roles(Play::Prepare).vars.named(name) {
        [] => beaten(own, theirs, Severity::Warning, " where that role runs"),
        _ => beaten(own, theirs, Severity::Error, ""),
    })
}

/// `theirs` is among a role's `vars`.
pub fn beaten(own: &Definition, theirs: &Definition, severity: Severity, scope: &str) -> Finding {
    let name = &own.name;
    let message =
        format!("`{name}` has no effect{scope}: Kubespray sets it among a role's `vars`, which beat the inventory");
    let finding = OVERRIDDEN_VARIABLE.finding(severity, &own.origin, message).setting(name);
    finding.related(&theirs.origin, "this one wins").help(HELP)
}

fn by_task(own: &Definition, first: &View) -> Option<Finding> {
    let (name, variables) = (own.name.as_str(), first.variables);
    let (play, task) = variables.checkout.facts.iter().rfind(|(_, task)| !task.facts.named(name).is_empty())?;
    let (theirs, view) = (task.facts.named(name).last()?, variables.view(first.host, *play));
    let text = theirs.value.to_json().to_string();
    let builds_on_it = words(&text).any(|word| word == name);
    let is_for_host = view.definitions(name).last().is_some_and(|last| std::ptr::eq(Rc::as_ptr(last), own));
    if builds_on_it || !is_for_host || view.runs(task).truth() != Some(true) {
        return None;
    }
    let is_changed = view.evaluate(own).ok()?.to_json() != view.value(name).to_json();
    let message = format!("Kubespray replaces `{name}` in a task, which beats the inventory");
    let finding = OVERRIDDEN_VARIABLE.warning(&own.origin, message).setting(name);
    is_changed.then(|| finding.related(&theirs.origin, "this one wins").help(HELP))
}
