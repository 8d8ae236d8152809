//! Plans an upgrade to the file's version, from whatever state the nodes are in.
//!
//! Only the new kubeadm can say what it will write, and only its result shows what is left to mend. So a plan lists
//! every step that can be foreseen, but is carried out one round at a time, with the nodes read again in between.
//! The last round is `apply`'s own plan.

mod checks;
mod codes;
mod command;
mod coredns;
mod etcd;
mod foresight;
mod kept;
mod progress;
mod refusals;
mod repair;
mod shared;
mod stages;
mod trials;
mod tried;
mod versions;
mod work;

use std::collections::BTreeSet;

pub use codes::CODES;
pub(super) use foresight::foresee;

use self::codes::{NO_SNAPSHOT, UPGRADE_BLOCKED};
use self::progress::Upgrade;
use self::tried::Tried;
use super::{Draft, Phase, Plan, Situation, apply, risks};
use crate::finding::Finding;
use crate::model::Resolved;
use crate::model::cluster::Cluster;
use crate::observe::{Scope, UpgradeState};
use crate::source::Origin;

/// Plans one round after the other, for one run of the command.
#[derive(Default)]
pub struct Rounds {
    /// The last phase of the latest round.
    latest: Option<Phase>,
    tried: Tried,
}

impl Rounds {
    pub fn plan(&mut self, resolved: &Resolved, cluster: &Cluster, mut state: UpgradeState, scope: &Scope) -> Plan {
        let stored = shared::take_as_upgraded(&mut state.observed, resolved, cluster);
        shared::predict(&mut state.observed, resolved, cluster);
        work::predict(&mut state.observed, resolved, cluster);
        let at = Situation { resolved, cluster, observed: &state.observed, scope };
        let upgrade = Upgrade { tried: self.tried.clone(), after: self.latest, ..Upgrade::new(at, &state, stored) };
        let draft = upgrade.draft();
        self.latest = draft.round_ends_with;
        let plan = at.plan(draft);
        self.tried.add(plan.tasks());
        plan
    }
}

impl Upgrade<'_> {
    fn draft(&self) -> Draft {
        let unfinished = risks::restore::unfinished(self.at);
        if !unfinished.is_empty() {
            return Draft::with_findings(unfinished);
        } else if let Some(draft) = self.repair_alone() {
            return draft;
        }
        let mut draft = Draft::with_findings(self.check_versions());
        if draft.is_refused() {
            return draft;
        }
        if self.is_control_plane_done() && !self.at.selected().any(|node| self.needs_kubelet(node)) {
            return apply::draft(self.at);
        }
        draft.findings.extend(self.refusals());
        if draft.is_refused() {
            return draft;
        }
        draft.findings.extend(self.kubeadms_checks());
        let works = self.works(&mut draft);
        self.add_tasks(&works, &mut draft);
        if self.after >= draft.round_ends_with {
            let error =
                UPGRADE_BLOCKED.error(&Origin::default(), "the steps succeeded, but the nodes are not upgraded");
            let nodes = draft.tasks().map(|task| task.node.clone()).collect::<BTreeSet<_>>().into_iter().collect();
            let help =
                "look for a skipped phase, a patch that sets an image, or something that installs other binaries";
            draft.findings.push(Finding { nodes, ..error.help(help) });
        }
        // Last, so that whatever must be applied first is known while the old kubeadm is still there to do it.
        draft.findings.extend(works.iter().filter_map(|work| self.old_binaries(work.site.node)));
        draft.findings.extend(self.notes());
        draft
    }

    fn notes(&self) -> Vec<Finding> {
        let mut notes = Vec::new();
        if !self.is_control_plane_done() {
            let oldest = self.api_servers().min().unwrap_or(self.target);
            notes.extend(crate::check::defaults_changed_since(self.at.resolved, oldest));
            if let Some(external) = self.at.cluster.cluster_configuration.at("/etcd/external") {
                let note = NO_SNAPSHOT.note(&external.origin, "etcd is external, so it is neither saved nor upgraded");
                notes.push(note.help("save a snapshot of it before you go on"));
            }
        }
        notes
    }
}
