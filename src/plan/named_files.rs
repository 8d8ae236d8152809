//! What the rules find in the files that a node holds, and that the cluster file only names.
//!
//! A fault there refuses the plan only if it would bring down a component that now works, or keep a node from joining.
//! Any other is a note, so that it stands in the way of no repair and no unrelated change.

use std::collections::{BTreeMap, BTreeSet};

use super::{Draft, Situation, risks};
use crate::catalog::Component;
use crate::check;
use crate::finding::{Code, Finding, Severity};
use crate::kubeadm::is_made_by_kubeadm;
use crate::model::cluster::Node;
use crate::model::{Content, Ignore, Resolved};
use crate::observe::{Machine, named_paths};
use crate::report;
use crate::source::is_within;

/// For the members, given what the draft's tasks restart.
pub fn of_members(at: Situation, draft: &Draft) -> Vec<Finding> {
    let mut restarts: BTreeMap<&str, BTreeSet<Component>> = BTreeMap::new();
    for task in draft.tasks() {
        restarts.entry(&task.node).or_default().extend(task.restarts());
    }
    let mut findings = Vec::new();
    for (node, machine) in at.members() {
        let started = Vec::from_iter(restarts.remove(node.name.as_str()).unwrap_or_default());
        findings.extend(of_node(at.resolved, node, machine, &started).into_iter().map(|it| risks::on(it, node)));
    }
    findings
}

/// `started` are the components that the plan starts or restarts on the node.
pub fn of_node(resolved: &Resolved, node: &Node, machine: &Machine, started: &[Component]) -> Vec<Finding> {
    if machine.opened.is_empty() {
        return Vec::new();
    }
    let is_at_stake = |it: Component| started.contains(&it) && (machine.is_healthy(it) || !machine.is_member());
    let mut findings = without_ignored(new_findings(resolved, node, machine, started), &resolved.ignores);
    for finding in &mut findings {
        let path = finding.origin.place.as_ref().map(|place| place.path().to_string_lossy().into_owned());
        if let Some(path) = path.filter(|path| machine.opened.contains(path)) {
            finding.message.insert_str(0, &format!("in the node's {path}: "));
        }
        // A warning would be a risk, which only `--allow` with a risk's code can accept.
        if !(finding.is_error() && finding.component.is_some_and(is_at_stake)) {
            soften(finding);
        }
    }
    findings
}

fn soften(finding: &mut Finding) {
    if let (Severity::Error, Some(component)) = (finding.severity, finding.component) {
        finding.message += &format!("; mend this before {component} next starts");
    }
    finding.severity = Severity::Note;
}

/// Those that `check` could not give, for want of the node's files.
fn new_findings(resolved: &Resolved, node: &Node, machine: &Machine, started: &[Component]) -> Vec<Finding> {
    let group = &resolved.groups[node.group];
    let in_flags = named_paths(resolved, node);
    // `missing-path` speaks for these.
    let is_reported = |path: &str| in_flags.iter().any(|it| it.path == path && started.contains(&it.component));
    let is_coming = |path: &str| {
        node.bundle.files.iter().any(|file| is_within(&file.path, path))
            || group.cluster_configuration.as_deref().is_some_and(|cluster| is_made_by_kubeadm(cluster, path))
    };
    let held = machine.opened.iter().filter(|(path, file)| {
        let is_absent = matches!(file.content, Content::Absent);
        !(is_absent && (is_reported(path) || is_coming(path)))
    });
    let mut findings = check::named_files(resolved, &group.with_files(held));
    if !findings.is_empty() {
        let known = check::named_files(resolved, &group.with_files([]));
        let is_same = |a: &Finding, b: &Finding| a.code == b.code && a.origin == b.origin && a.message == b.message;
        findings.retain(|finding| !known.iter().any(|other| is_same(finding, other)));
    }
    findings
}

/// As `check` would show them, which also takes secrets out of their messages.
fn without_ignored(findings: Vec<Finding>, ignores: &[Ignore]) -> Vec<Finding> {
    let codes: Vec<&Code> = findings.iter().map(|finding| finding.code).collect();
    let applies = |ignore: &&Ignore| codes.iter().any(|code| ignore.code.trim().eq_ignore_ascii_case(code.name));
    let ignores: Vec<Ignore> = ignores.iter().filter(applies).cloned().collect();
    report::select(findings, &ignores, &codes)
}
