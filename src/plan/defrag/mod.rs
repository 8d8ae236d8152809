//! The plan of `etcd defrag`. It asks nothing of the API, which takes no writes while etcd is full.
//!
//! Under a NOSPACE alarm it takes two rounds, since only the sizes afterwards tell whether the alarm may go.

mod codes;

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

pub use self::codes::CODES;
use self::codes::{DEFRAG_LEFT_OUT, DEFRAG_REFUSED, ETCD_STILL_FULL};
use super::codes::{API_OUTAGE, ETCD_QUORUM};
use super::{Action, Change, Draft, NodeScript, Phase, Plan, Task};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{Cluster, Node};
use crate::observe::Scope;
use crate::observe::etcd::{CORRUPT, Etcd, EtcdMember, MemberStatus, NOSPACE};
use crate::remote::{Call, Script};
use crate::report::{name_list, size};
use crate::source::Origin;

/// A member with less to free is not worth blocking.
const LEAST_GAIN: u64 = 1 << 20;
/// etcd goes on when its client gives up, so a short time would only hide the outcome.
const LEAST_PATIENCE: Duration = Duration::from_secs(1800);

const COMPACT: Script = Script { name: "compact", text: include_str!("../../execute/defrag/compact.sh") };
const DEFRAGMENT: Script = Script { name: "defragment", text: include_str!("../../execute/defrag/defragment.sh") };
const DISARM: Script = Script { name: "disarm", text: include_str!("../../execute/defrag/disarm.sh") };

/// A voting member that has answered.
struct Voter<'a> {
    node: &'a Node,
    status: &'a MemberStatus,
}

/// `has_defragmented` tells that an earlier round of this command has done so.
pub fn plan(cluster: &Cluster, scope: &Scope, etcd: &Etcd, has_defragmented: bool) -> Plan {
    if let Some(refusal) = refusal(cluster, etcd) {
        return Draft::with_findings(vec![refusal]).into_plan(cluster);
    }
    let voters: Vec<Voter> = etcd.members.iter().filter_map(|member| Voter::of(cluster, member)).collect();
    let is_full = etcd.has_alarm(NOSPACE);
    // The API servers compact by a write, which the alarm refuses. With little room, it would soon be back.
    let stays_large = |it: &Voter| it.status.quota.is_some_and(|quota| it.status.size_in_use >= quota / 2);
    let needs_compaction = is_full && voters.iter().any(stays_large);
    let compact_to = etcd.revision().filter(|_| needs_compaction);
    let is_due = |voter: &&Voter| {
        let MemberStatus { size, size_in_use, .. } = *voter.status;
        let gains = size.saturating_sub(size_in_use) >= LEAST_GAIN || (is_full && voter.status.is_near_quota(size));
        !has_defragmented && scope.selected.contains(&voter.node.name) && (gains || needs_compaction)
    };
    let mut due: Vec<&Voter> = voters.iter().filter(is_due).collect();
    // A leader that is blocked holds up the writes of all.
    due.sort_by_key(|voter| voter.status.is_leader);

    let mut draft = Draft::with_findings(left_out(cluster, etcd));
    for voter in &due {
        draft.changes.push(voter.change(needs_compaction));
        draft.report(voter.node, voter.lack_of_room().into_iter().chain(outage(etcd, &voters)));
        draft.in_turn(Phase::Defragment, [voter.task(&voters, compact_to)]);
    }
    if is_full {
        draft.add(disarm(scope, &voters, &due));
        if !due.is_empty() && draft.has(Phase::Disarm) {
            draft.round_ends_with = Some(Phase::Defragment);
        }
    }
    draft.into_plan(cluster)
}

fn refusal(cluster: &Cluster, etcd: &Etcd) -> Option<Finding> {
    let refuse = |message: &str, help: &str| Some(DEFRAG_REFUSED.error(&Origin::default(), message).help(help));
    if let Some(external) = cluster.cluster_configuration.at("/etcd/external") {
        let error = DEFRAG_REFUSED.error(&external.origin, "etcd is external, and burgee does not change it");
        Some(error.help("run `etcdctl defrag` on one member after the other, and then `etcdctl alarm disarm`"))
    } else if !etcd.has_quorum() {
        refuse("etcd has no quorum", "`burgee status FILE` tells which members are missing")
    } else if etcd.statuses().any(|(_, status)| Some(status.cluster_id.as_str()) != etcd.cluster_id()) {
        refuse("the members of etcd are not all of one cluster", "`burgee status FILE` tells which one stands apart")
    } else if etcd.has_alarm(CORRUPT) {
        refuse("etcd has raised the alarm CORRUPT", "replace the member whose data differs, or restore a backup")
    } else {
        None
    }
}

fn left_out(cluster: &Cluster, etcd: &Etcd) -> Vec<Finding> {
    let others = etcd.members.iter().filter(|member| Voter::of(cluster, member).is_none());
    let note = |member: &EtcdMember| {
        let why = match &member.silence {
            Some(said) => format!("it does not answer: {said}"),
            None if member.is_learner => "it is a learner".to_owned(),
            None => "its node is skipped, or is not in the file".to_owned(),
        };
        DEFRAG_LEFT_OUT.note(&Origin::default(), format!("the member `{}` is left as it is, since {why}", member.name))
    };
    others.map(note).collect()
}

/// What it costs the cluster that one of the voters is blocked.
fn outage(etcd: &Etcd, voters: &[Voter]) -> Option<Finding> {
    let members = etcd.members.iter().filter(|member| member.id.is_some() && !member.is_learner).count();
    let (needed, others) = (members / 2 + 1, voters.len() - 1);
    if members == 1 {
        Some(API_OUTAGE.note(&Origin::default(), "etcd has one member, so the API waits while that is defragmented"))
    } else if others < needed {
        let message = format!(
            "a member is blocked while it is defragmented; a quorum takes {needed} other members, and there are {others}"
        );
        let risk = ETCD_QUORUM.warning(&Origin::default(), message).component(Component::Etcd);
        Some(risk.help("bring the other members back first; two members can never spare one, so there use `--allow`"))
    } else {
        None
    }
}

/// The sizes of those that are `due` are judged in the next round.
fn disarm(scope: &Scope, voters: &[Voter], due: &[&Voter]) -> Draft {
    let staying = voters.iter().filter(|voter| due.iter().all(|other| other.node.name != voter.node.name));
    let over = staying.filter(|voter| voter.status.quota.is_some_and(|quota| voter.status.size >= quota));
    let (chosen, others): (Vec<&Voter>, Vec<&Voter>) = over.partition(|it| scope.selected.contains(&it.node.name));
    let mut draft = Draft::default();
    for Voter { node, status } in chosen {
        let (held, quota) = (size(status.size), size(status.quota.unwrap_or_default()));
        let message = format!("etcd still holds {held}, and its quota is {quota}, so the alarm NOSPACE stays");
        let help = "delete objects that are not needed, or raise etcd's `quota-backend-bytes`; then run this again";
        draft.report(node, [ETCD_STILL_FULL.error(&Origin::default(), message).help(help)]);
    }
    if !others.is_empty() {
        let names: Vec<&str> = others.iter().map(|voter| &*voter.node.name).collect();
        let message = format!("the alarm NOSPACE stays, because etcd is over its quota on {}", name_list(&names));
        draft.findings.push(DEFRAG_LEFT_OUT.note(&Origin::default(), message).help("run this for those nodes too"));
    }
    let chosen = voters.iter().find(|voter| scope.selected.contains(&voter.node.name));
    if let Some(Voter { node, .. }) = chosen.filter(|_| draft.findings.is_empty()) {
        let step = script_step(node, DISARM, "disarm the alarm NOSPACE".into(), None);
        draft.changes.push(Change::new(Component::Etcd, "alarm NOSPACE", "raised", "disarmed"));
        draft.in_turn(Phase::Disarm, [task_on(node, vec![Action::Script(step)])]);
    }
    draft
}

impl<'a> Voter<'a> {
    fn of(cluster: &'a Cluster, member: &'a EtcdMember) -> Option<Self> {
        let (name, status) = (member.node.as_ref()?, member.status.as_ref()?);
        let node = cluster.nodes.iter().find(|node| node.name == *name)?;
        (!member.is_learner).then_some(Self { node, status })
    }

    fn change(&self, is_compacted: bool) -> Change {
        let after = match is_compacted {
            true => "what is left without its history".to_owned(),
            false => format!("about {}", size(self.status.size_in_use)),
        };
        Change::new(Component::Etcd, "database", size(self.status.size), after).on(self.node)
    }

    fn lack_of_room(&self) -> Option<Finding> {
        let needed = self.status.size_in_use + self.status.size_in_use / 10;
        let free = self.status.free_disk.filter(|free| *free < needed)?;
        let message = format!("etcd's disk has {} free, and a copy of its data needs {}", size(free), size(needed));
        Some(DEFRAG_REFUSED.error(&self.node.origin, message).help("make room on that disk"))
    }

    fn task(&self, voters: &[Voter], compact_to: Option<u64>) -> Task {
        let others = voters.iter().map(|voter| &voter.node.name).filter(|name| **name != self.node.name);
        let peers: Vec<String> = others.cloned().collect();
        let mut actions = Vec::new();
        if !peers.is_empty() {
            actions.push(Action::AwaitPeers { component: Component::Etcd, needed: peers.len(), peers });
        }
        if let Some(revision) = compact_to {
            let summary = format!("drop etcd's history before revision {revision}");
            actions.push(Action::Script(script_step(self.node, COMPACT, summary, Some(revision))));
        }
        let summary = if self.status.is_leader { "defragment etcd's leader" } else { "defragment etcd" };
        let step = NodeScript { disrupts: true, ..script_step(self.node, DEFRAGMENT, summary.into(), None) };
        actions.extend([Action::Script(step), Action::check(Component::Etcd)]);
        task_on(self.node, actions)
    }
}

fn script_step(node: &Node, script: Script, summary: String, revision: Option<u64>) -> NodeScript {
    let patience = node.rollout.timeout.max(LEAST_PATIENCE);
    let call = Call::new(script).arg(patience.as_secs()).args(revision).timeout(patience + Duration::from_secs(60));
    let shown = revision.map_or_else(|| json!({}), |revision| json!({"revision": revision}));
    NodeScript { action: script.name, shown, summary, call: Arc::new(call), disrupts: false }
}

fn task_on(node: &Node, actions: Vec<Action>) -> Task {
    let (name, timeout) = (node.name.clone(), node.rollout.timeout);
    Task { gateway: name.clone(), node: name, timeout, actions, ..Task::default() }
}
