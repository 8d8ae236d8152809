//! A plan: what differs, and exactly what is to be done about it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::codes::API_DOWN;
use super::discretion::Discretion;
use super::{Action, Change, FileDiff, IdleEdit};
use crate::catalog::Component;
use crate::finding::{Finding, Severity};
use crate::model::Ignore;
use crate::model::cluster::SECRET_UNKNOWN;
use crate::observe::pods::Workload;

#[derive(Default)]
pub struct Plan {
    pub cluster: String,
    pub changes: Vec<Change>,
    /// One after the other. The tasks of a stage run at the same time, each on a node of its own.
    pub stages: Vec<Vec<Task>>,
    /// What is foreseen to follow. It is only shown: once `stages` are done, the nodes are read and planned again.
    pub later: Vec<Vec<Task>>,
    /// An error refuses the plan for good, a warning is a risk that `--allow` accepts, and a note only informs.
    pub findings: Vec<Finding>,
    /// A digest of what was read from each node, by which a saved plan is known to be out of date.
    pub basis: BTreeMap<String, String>,
    pub discretion: Discretion,
    /// The workloads whose `emptyDir` data a drain may delete, because a risk has named them.
    pub expendable: BTreeSet<Workload>,
    /// Only between two cluster files.
    pub diffs: Vec<FileDiff>,
    /// Where two cluster files differ, if that makes no change at all.
    pub idle_edits: Vec<IdleEdit>,
}

#[derive(Clone, Default)]
pub struct Task {
    pub node: String,
    /// The control-plane node whose kubectl this task uses.
    pub gateway: String,
    /// How long to wait, counted from the latest change to the node.
    pub timeout: Duration,
    pub actions: Vec<Action>,
    /// What to do if an action fails once the node has been armed.
    pub recovery: Vec<Action>,
    /// The node is out of service already, so it may be disrupted along with others.
    pub is_repair: bool,
}

impl Plan {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.stages.iter().flatten()
    }

    /// The foreseen ones too.
    pub fn all_tasks(&self) -> impl Iterator<Item = &Task> {
        self.stages.iter().chain(&self.later).flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.stages.is_empty()
    }

    /// Whether it was made without the API, so that finding no change proves nothing.
    pub fn is_blind(&self) -> bool {
        self.findings.iter().any(|finding| *finding.code == API_DOWN)
    }

    /// The file's `ignore` silences notes, but never a risk, nor a note that tells what the plan could not see.
    pub fn drop_ignored(&mut self, ignores: &[Ignore]) {
        self.findings.retain(|it| {
            let must_stay = it.severity != Severity::Note || *it.code == API_DOWN || *it.code == SECRET_UNKNOWN;
            must_stay || !ignores.iter().any(|ignore| ignore.code.trim().eq_ignore_ascii_case(it.code.name))
        });
    }
}

impl Task {
    pub fn restarts(&self) -> BTreeSet<Component> {
        self.actions.iter().filter_map(Action::restarted).collect()
    }
}
