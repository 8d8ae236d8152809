//! Judges how a cluster is, from what was read of it.

mod codes;
mod etcd;
mod node;
mod screen;
mod summary;
mod upkeep;
mod work;

use std::collections::{BTreeMap, BTreeSet};

pub use self::codes::CODES;
use self::codes::DRIFT;
use self::node::NodeStatus;
pub use self::node::{Health, NextBoot, NodeState};
pub use self::screen::MAX_LINES;
use self::upkeep::{Backup, Expiry};
pub use self::work::Work;
use crate::catalog::Component;
use crate::finding::{Finding, Severity};
use crate::model::Resolved;
use crate::model::cluster::Cluster;
use crate::observe::etcd::Etcd;
use crate::observe::status::State;
use crate::observe::{LastBackup, Scope};
use crate::plan::{self, API_DOWN, Plan, Situation};
use crate::report::count;
use crate::source::Origin;

pub struct Status {
    /// The gravest first.
    pub findings: Vec<Finding>,
    cluster: String,
    nodes: Vec<NodeStatus>,
    etcd: Etcd,
    first_expiry: Option<Expiry>,
    last_backup: Option<Backup>,
    /// It has no steps.
    drift: Plan,
    /// Why there may be more differences than `drift` has.
    uncompared: Option<&'static str>,
}

impl Status {
    pub fn of(resolved: &Resolved, cluster: &Cluster, asked: &Scope, state: State) -> Self {
        let absent: BTreeSet<String> = state.unread.keys().chain(state.outsiders.keys()).cloned().collect();
        let members = Scope { selected: &asked.selected - &absent, skipped: &asked.skipped | &absent };
        let at = Situation { resolved, cluster, observed: &state.observed, scope: &members };

        let (mut nodes, mut findings) = (Vec::<NodeStatus>::new(), Vec::from_iter(api_down(at, &state)));
        for listed in cluster.nodes.iter().filter(|it| asked.reads(it)) {
            let (status, found) = node::judge(at, &state, listed);
            findings.extend(found.into_iter().map(|finding| Finding { nodes: vec![listed.name.clone()], ..finding }));
            nodes.push(status);
        }
        if let Some(reboot) = work::unfinished_reboot(at, &state) {
            for status in nodes.iter_mut().filter(|status| reboot.nodes.contains(&status.name)) {
                status.unfinished.push(Work::Reboot);
            }
            findings.push(reboot);
        }
        let lacks_etcd = |name: &str| state.machine(name).is_none_or(|it| !it.is_healthy(Component::Etcd));
        findings.extend(etcd::findings(&state.etcd, lacks_etcd));
        findings.extend(upkeep::backup_findings(at, &state));
        let (drift, uncompared) = compare(at, &nodes);
        findings.extend(drift_findings(&drift));

        findings
            .retain(|it| !resolved.ignores.iter().any(|ignore| ignore.code.trim().eq_ignore_ascii_case(it.code.name)));
        let findings = plan::merge_findings(findings);
        let mut gravest: BTreeMap<&str, Severity> = BTreeMap::new();
        for finding in &findings {
            for name in &finding.nodes {
                gravest.entry(name).or_insert(finding.severity);
            }
        }
        for status in &mut nodes {
            status.severity = gravest.get(status.name.as_str()).copied();
        }
        let (first_expiry, last_backup) = (upkeep::first_expiry(at), upkeep::newest_backup(&state, LastBackup::time));
        let cluster = cluster.name.clone();
        Self { findings, cluster, nodes, etcd: state.etcd, first_expiry, last_backup, drift, uncompared }
    }

    /// Whether no finding is a warning or an error.
    pub fn is_quiet(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity == Severity::Note)
    }
}

fn api_down(at: Situation, state: &State) -> Option<Finding> {
    let message = match &state.api_failure {
        _ if at.api().is_some() => return None,
        Some(failure) => format!("the API cannot be read: {failure}"),
        None => "no API server answers".to_owned(),
    };
    Some(API_DOWN.error(&Origin::default(), message))
}

/// The differences, and why they may not be all.
fn compare(at: Situation, nodes: &[NodeStatus]) -> (Plan, Option<&'static str>) {
    let has = |work: Work| nodes.iter().any(|node| node.unfinished.contains(&work));
    let obstacle = if !at.cluster.unread.is_empty() {
        Some("a secret's content is not known; give it with `--secret`")
    } else if !at.control_plane().any(|node| at.observed.machines.contains_key(&node.name)) {
        Some("no member of the control plane was read")
    } else if has(Work::Upgrade) || has(Work::Restore) {
        Some("the unfinished work comes first")
    } else {
        None
    };
    if obstacle.is_some() {
        return (Plan::default(), obstacle);
    }
    let drift = plan::drift(at);
    let gap = if drift.findings.iter().any(Finding::is_error) {
        Some("`plan` is refused")
    } else if at.api().is_none() {
        Some("only the nodes' own files were compared")
    } else if nodes.iter().any(|node| !at.observed.machines.contains_key(&node.name)) {
        Some("some nodes were not compared")
    } else {
        None
    };
    (drift, gap)
}

/// What refuses `apply` does no harm to the cluster as it runs, so it is no error here.
fn drift_findings(drift: &Plan) -> Vec<Finding> {
    let soften = |it: &Finding| Finding { severity: it.severity.max(Severity::Warning), ..it.clone() };
    let mut findings: Vec<Finding> = drift.findings.iter().map(soften).collect();
    if let Some(first) = drift.changes.first() {
        let nodes: BTreeSet<&String> = drift.changes.iter().filter_map(|change| change.node.as_ref()).collect();
        let mut message = format!("what runs differs from the file, in {} `{}`", first.component, first.setting);
        if drift.changes.len() > 1 {
            message += &format!(" and {}", count(drift.changes.len() - 1, "more place"));
        }
        let help = "`burgee plan FILE` shows each difference, and `burgee apply FILE` removes them";
        let warning = DRIFT.warning(&first.origin.clone().unwrap_or_default(), message).help(help);
        findings.push(Finding { nodes: nodes.into_iter().cloned().collect(), ..warning });
    }
    // The screen may cut a message short, and half a path would not be hidden.
    findings.iter_mut().for_each(|finding| finding.message = drift.discretion.hide_in(&finding.message));
    findings
}
