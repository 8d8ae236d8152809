//! What the rules find in the files that a node holds, and that the cluster file only names.
//!
//! A fault there refuses the plan only if it would bring down a component that now works, keep a node from joining, or
//! defeat a setting that is new. Any other is a note, so that it stands in the way of no repair and no unrelated change.
//! None is a warning, since in a plan that is a risk.

use std::collections::{BTreeMap, BTreeSet};

use super::codes::MISSING_PATH;
use super::{Draft, Phase, Situation, risks};
use crate::catalog::Component;
use crate::check;
use crate::finding::{Finding, Severity};
use crate::kubeadm::is_made_by_kubeadm;
use crate::model::cluster::Node;
use crate::model::{Content, Resolved, stops_component};
use crate::observe::{Machine, NamedPath, named_paths};
use crate::report;
use crate::source::is_within;

/// One node's files, and the components that a plan starts or restarts there.
struct Inspection<'a> {
    resolved: &'a Resolved,
    node: &'a Node,
    machine: &'a Machine,
    started: Vec<Component>,
    /// The components for which `missing-path` tells of each absent file that a flag names.
    verified: Vec<Component>,
}

/// For a draft that gives the members the cluster file's settings.
pub fn of_members(at: Situation, draft: &Draft) -> Vec<Finding> {
    inspections(at, draft).iter().flat_map(Inspection::findings_with_node).collect()
}

/// For a draft that restarts components with the settings that they have, which may not be the cluster file's.
pub fn of_renewal(at: Situation, draft: &Draft) -> Vec<Finding> {
    let mut findings = Vec::new();
    for inspection in inspections(at, draft) {
        // Nothing may hold up the rescue of a cluster whose certificates have lapsed.
        let is_at_stake = |it: &Component| !draft.has(Phase::Repair) && inspection.runs_with_named_files(*it);
        let started: Vec<Component> = inspection.started.iter().copied().filter(is_at_stake).collect();
        findings.extend(Inspection { started, ..inspection }.findings_with_node());
    }
    findings
}

/// For a node on which every component starts anew, as in a join or an upgrade.
pub fn of_node(resolved: &Resolved, node: &Node, machine: &Machine) -> Vec<Finding> {
    Inspection { resolved, node, machine, started: Component::ALL.to_vec(), verified: Component::ALL.to_vec() }
        .findings()
}

fn inspections<'a>(at: Situation<'a>, draft: &Draft) -> Vec<Inspection<'a>> {
    let mut restarts: BTreeMap<&str, BTreeSet<Component>> = BTreeMap::new();
    for task in draft.tasks() {
        restarts.entry(&task.node).or_default().extend(task.restarts());
    }
    let missing: Vec<&Finding> = draft.findings.iter().filter(|it| *it.code == MISSING_PATH).collect();
    let mut all = Vec::new();
    for (node, machine) in at.members().filter(|(_, machine)| !machine.opened.is_empty()) {
        let started = Vec::from_iter(restarts.remove(node.name.as_str()).unwrap_or_default());
        let verified =
            missing.iter().filter(|it| it.nodes.contains(&node.name)).filter_map(|it| it.component).collect();
        all.push(Inspection { resolved: at.resolved, node, machine, started, verified });
    }
    all
}

impl Inspection<'_> {
    fn findings_with_node(&self) -> Vec<Finding> {
        self.findings().into_iter().map(|finding| risks::on(finding, self.node)).collect()
    }

    fn findings(&self) -> Vec<Finding> {
        if self.machine.opened.is_empty() {
            return Vec::new();
        }
        // Even `malformed` may be ignored here, since the component may read what burgee cannot.
        let is_ignored = |finding: &Finding| {
            self.resolved.ignores.iter().any(|ignore| ignore.code.trim().eq_ignore_ascii_case(finding.code.name))
        };
        let mut findings = self.beyond_check();
        findings.retain(|finding| !is_ignored(finding));
        // This also takes secrets out of their messages.
        let mut findings = report::select(findings, &[], &[]);
        for finding in &mut findings {
            let path = finding.origin.place.as_ref().map(|place| place.path().to_string_lossy().into_owned());
            if let Some(path) = path.filter(|path| self.machine.opened.contains(path)) {
                finding.message.insert_str(0, &format!("in the node's {path}: "));
            }
            if !self.is_refusal(finding) {
                soften(finding);
            }
        }
        findings
    }

    fn is_refusal(&self, finding: &Finding) -> bool {
        let Some(component) = finding.component.filter(|it| self.started.contains(it)) else { return false };
        if !self.machine.is_member() {
            return stops_component(finding);
        }
        let is_new_mistake = finding.is_error() && !self.runs_with_named_files(component);
        self.machine.is_healthy(component) && (stops_component(finding) || is_new_mistake)
    }

    /// Whether the running process was given each path that the cluster file writes in the component's flags.
    fn runs_with_named_files(&self, component: Component) -> bool {
        let Some(process) = self.machine.processes.get(&component) else { return false };
        let is_in_flag =
            |it: &&NamedPath| it.component == component && it.origin.is_written() && !it.setting.starts_with('/');
        let is_given = |it: &NamedPath| {
            process.args.iter().any(|arg| arg.name == it.setting && arg.text().contains(it.written.as_str()))
        };
        named_paths(self.resolved, self.node).iter().filter(is_in_flag).all(is_given)
    }

    /// The findings that `check` could not give, for want of the node's files.
    fn beyond_check(&self) -> Vec<Finding> {
        let (resolved, node) = (self.resolved, self.node);
        let group = &resolved.groups[node.group];
        let in_flags = named_paths(resolved, node);
        let is_reported =
            |path: &str| in_flags.iter().any(|it| it.path == path && self.verified.contains(&it.component));
        let is_coming = |path: &str| {
            node.bundle.files.iter().any(|file| is_within(&file.path, path))
                || group.cluster_configuration.as_deref().is_some_and(|cluster| is_made_by_kubeadm(cluster, path))
        };
        let held = self.machine.opened.iter().filter(|(path, file)| {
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
}

fn soften(finding: &mut Finding) {
    if stops_component(finding)
        && let Some(component) = finding.component
    {
        finding.message += &format!("; mend this before {component} next starts");
    }
    finding.severity = Severity::Note;
}
