//! What a run has changed and what it has not, over all its rounds.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::plan::{Action, CertificateStep, Membership, Plan, RebootStep, UpgradeStep};

/// The steps of one task that change something, by what became of them.
#[derive(Debug, Default)]
pub struct Trail {
    steps: Vec<Entry>,
    /// How many steps came before the revert timer was started.
    armed_at: usize,
    /// How many of the task's actions need not be done again.
    pub(super) passed: usize,
}

#[derive(Debug)]
struct Entry {
    summary: String,
    reach: Reach,
    fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reach {
    Node,
    /// An object that all nodes share, whichever node's kubectl was used.
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Done,
    Undone,
    Broken,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Steps {
    pub done: Vec<String>,
    pub undone: Vec<String>,
    /// These failed or were given up, and may have done a part of their work.
    pub broken_off: Vec<String>,
}

#[derive(Default)]
pub struct Ledger {
    nodes: BTreeMap<String, Steps>,
    cluster: Steps,
    /// The nodes on which the latest round has left a change undone, or unproved.
    due: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Progress<'a> {
    pub finished: Vec<&'a str>,
    pub unfinished: Vec<Unfinished<'a>>,
    /// The nodes that were to change, and have not.
    pub untouched: Vec<&'a str>,
    pub cluster: &'a Steps,
}

#[derive(Debug, Serialize)]
pub struct Unfinished<'a> {
    pub node: &'a str,
    #[serde(flatten)]
    pub steps: &'a Steps,
}

/// `None` for an action that only looks, waits, or keeps the revert timer.
fn reach(action: &Action) -> Option<Reach> {
    match action {
        Action::AwaitPeers { .. }
        | Action::Await(_)
        | Action::AwaitLeader { .. }
        | Action::AwaitProxy { .. }
        | Action::Arm(_)
        | Action::Revert
        | Action::Reboot(RebootStep::AwaitBoot)
        | Action::Membership(Membership::AwaitStopped { .. })
        | Action::Certs(CertificateStep::AwaitCertificate { .. } | CertificateStep::AwaitEndpoint { .. }) => None,
        // These leave the node's programs and settings, and the cluster's objects, as they were.
        Action::Upgrade(
            UpgradeStep::CheckBinaries { .. }
            | UpgradeStep::CheckRoom { .. }
            | UpgradeStep::CheckEtcdMembers
            | UpgradeStep::FetchImages { .. }
            | UpgradeStep::TryHealthJob { .. }
            | UpgradeStep::SaveFiles { .. }
            | UpgradeStep::FlushFiles { .. }
            | UpgradeStep::GoOn
            | UpgradeStep::ApplyRest,
        ) => None,
        Action::Confirm { unused } if unused.is_empty() => None,
        Action::Script(script) if script.action.starts_with("check-") => None,
        Action::Patch(_)
        | Action::Addon(_)
        | Action::RemoveAddon(_)
        | Action::DeleteObjects(_)
        | Action::Membership(Membership::BindKubeletClient)
        | Action::Upgrade(UpgradeStep::KeepClusterInfoReaders { .. } | UpgradeStep::KeepProxyKubeconfig { .. })
        | Action::Certs(CertificateStep::RepointClusterInfo { .. } | CertificateStep::Approve { .. }) => {
            Some(Reach::Cluster)
        }
        _ => Some(Reach::Node),
    }
}

impl Trail {
    pub(super) fn note(&mut self, action: &Action, has_succeeded: bool) {
        match action {
            Action::Arm(_) => self.armed_at = self.steps.len(),
            Action::Revert if has_succeeded => {
                self.steps[self.armed_at..].iter_mut().for_each(|step| step.fate = Fate::Undone);
            }
            _ => {}
        }
        let fate = if has_succeeded { Fate::Done } else { Fate::Broken };
        self.steps.extend(reach(action).map(|reach| Entry { summary: action.to_string(), reach, fate }));
    }
}

impl Steps {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn add(&mut self, step: &Entry) {
        let list = match step.fate {
            Fate::Done => &mut self.done,
            Fate::Undone => &mut self.undone,
            Fate::Broken => &mut self.broken_off,
        };
        if !list.contains(&step.summary) {
            list.push(step.summary.clone());
        }
    }
}

impl Ledger {
    /// Enters one round. `trails` are those of its tasks, in order; a plan that was not begun has none.
    pub fn enter(&mut self, plan: &Plan, trails: &[Trail]) {
        let not_begun = Trail::default();
        self.due.clear();
        for (task, trail) in plan.all_tasks().zip(trails.iter().chain(std::iter::repeat(&not_begun))) {
            for step in &trail.steps {
                match step.reach {
                    Reach::Node => self.nodes.entry(task.node.clone()).or_default().add(step),
                    Reach::Cluster => self.cluster.add(step),
                }
            }
            let changes_node = task.actions.iter().any(|action| reach(action) == Some(Reach::Node));
            if changes_node && trail.passed < task.actions.len() {
                self.due.insert(task.node.clone());
            }
        }
    }

    pub fn progress(&self) -> Progress<'_> {
        let (unfinished, finished): (Vec<_>, Vec<_>) =
            self.nodes.iter().partition(|(node, _)| self.due.contains(*node));
        Progress {
            finished: finished.into_iter().map(|(node, _)| &**node).collect(),
            unfinished: unfinished.into_iter().map(|(node, steps)| Unfinished { node, steps }).collect(),
            untouched: self.due.iter().filter(|node| !self.nodes.contains_key(*node)).map(String::as_str).collect(),
            cluster: &self.cluster,
        }
    }
}

impl Progress<'_> {
    pub fn has_changed(&self) -> bool {
        !self.finished.is_empty() || !self.unfinished.is_empty() || !self.cluster.is_empty()
    }
}
