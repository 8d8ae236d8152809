//! Puts the data of a snapshot in the place of etcd's, and brings the whole cluster back on it.
//!
//! The control-plane nodes that are left get the data together, and are a new etcd of their own. If none is left, one
//! bare machine gets it, and `kubeadm init` runs over it. All others then join as in `apply`.

mod fitness;
mod load;
mod members;
mod refusals;
mod stale;

use self::load::Attempt;
use super::codes::{API_DOWN, BAD_BACKUP, LEFT_OUT, VERSION_DIFFERS};
pub use super::risks::restore::unfinished;
pub use super::steps::restore::{MemberFiles, refresh_kubelet};
use super::{Action, Draft, FileWrite, Joins, Phase, Plan, Situation, Task, apply_and_join, join};
use crate::archive;
use crate::model::Resolved;
use crate::model::cluster::{Cluster, Node};
use crate::observe::etcd::Etcd;
use crate::observe::{Observed, RESTORING_PATH, RestorePoint, Scope};
use crate::source::Origin;

/// Plans one round after the other, for one run of the command.
pub struct Rounds {
    point: RestorePoint,
    token: String,
    next: Round,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Round {
    /// The `prepare` hooks, if there are any, so that the new machines are judged before anything is stopped.
    Prepare,
    Load,
    /// What the restored data says of machines and versions that are gone.
    Mend,
    Apply,
}

impl Rounds {
    /// `token` must be one that no etcd has had.
    pub fn new(point: RestorePoint, token: String) -> Self {
        Self { point, token, next: Round::Prepare }
    }

    /// Whether the next round looks at etcd as it was before.
    pub fn is_before_loading(&self) -> bool {
        self.next <= Round::Load
    }

    pub fn plan(
        &mut self,
        resolved: &Resolved,
        cluster: &Cluster,
        scope: &Scope,
        mut observed: Observed,
        etcd: &Etcd,
    ) -> Plan {
        let mut recorded: Vec<&Node> = Vec::new();
        if !self.is_before_loading() {
            // From here on it is planned as `apply`, which the record would refuse.
            for node in &cluster.nodes {
                let machine = observed.machines.get_mut(&node.name);
                recorded.extend(machine.and_then(|it| it.files.remove(RESTORING_PATH)).map(|_| node));
            }
        }
        let asked = Situation { resolved, cluster, observed: &observed, scope };
        let members = join::members_of(asked);
        let at = Situation { scope: &members, ..asked };

        if self.is_before_loading() {
            let attempt = Attempt { point: &self.point, etcd, token: &self.token, skipped: &scope.skipped };
            let (mut draft, loaded) = load::draft(at, &attempt, self.next == Round::Load);
            let has_hooks = draft.has(Phase::Prepare);
            self.next = if has_hooks { Round::Load } else { Round::Mend };
            draft.round_ends_with = Some(if has_hooks { Phase::Prepare } else { Phase::Restore });
            draft.at_once(Phase::EndRestore, ending(at, &loaded));
            return at.plan(draft);
        } else if at.api().is_none() {
            let note = API_DOWN.note(&Origin::default(), "etcd has the restored data, but no API server answers");
            return at.plan(Draft::with_findings(vec![note.help("run the command again once one does")]));
        }

        if self.next == Round::Mend {
            self.next = Round::Apply;
            let mut draft = stale::draft(at);
            if draft.has(Phase::Restore) {
                draft.round_ends_with = Some(Phase::Restore);
                draft.at_once(Phase::EndRestore, ending(at, &recorded));
                return at.plan(draft);
            }
        }
        let mut plan = apply_and_join(asked, Joins { creates: false, is_prepared: true });
        // Only `upgrade` can go on from there, and the record would keep it from running.
        if plan.findings.iter().any(|it| it.is_error() && *it.code == VERSION_DIFFERS) {
            let message = "the data is restored, but not every node has the file's version, so nothing else is changed";
            let note = LEFT_OUT.note(&at.resolved.version_origin, message);
            plan = at.plan(Draft::with_findings(vec![note.help("run `burgee upgrade`, and then `burgee apply`")]));
        }
        if plan.later.is_empty() {
            plan.stages.push(ending(at, &recorded));
        }
        plan
    }
}

fn ending(at: Situation, nodes: &[&Node]) -> Vec<Task> {
    let remove_record = || [Action::Place { files: vec![FileWrite::removal(RESTORING_PATH)] }];
    nodes.iter().map(|node| at.task(node, remove_record())).collect()
}

/// The refusal of a file that is no whole backup.
pub fn unusable(cluster: &Cluster, name: &str, error: &archive::Error) -> Plan {
    let why = match error {
        archive::Error::Foreign => "it is neither one of burgee's archives nor a whole snapshot of etcd".to_owned(),
        other => other.to_string(),
    };
    let finding = BAD_BACKUP.error(&Origin::default(), format!("{name} cannot be restored: {why}"));
    Draft::with_findings(vec![finding.help("copy it again from where it was made, or take another")]).into_plan(cluster)
}
