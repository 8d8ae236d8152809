//! The round that replaces etcd's data, and ends with an API that serves it.
//!
//! Each stage is done on all members before the next begins. So no member has new data while another runs on the
//! old, and a try that broke off is either begun anew or only lacks its start.

use std::collections::BTreeSet;

use serde_json::json;

use super::members::Member;
use super::{fitness, refusals};
use crate::catalog::Component::{ApiServer, Etcd, Kubelet};
use crate::model::Role;
use crate::model::cluster::Node;
use crate::observe::{RESTORING_PATH, RestorePoint, Restoring, etcd, etcd_folder};
use crate::plan::codes::NAME_TAKEN;
use crate::plan::join::{self, Entrant};
use crate::plan::steps::restore::refresh_kubelet;
use crate::plan::{Action, Change, Draft, FileWrite, Kubeadm, Membership, Phase, Situation, Task, apply};
use crate::render;

const MOST_WRITES_A_SECOND: u64 = 10_000;

pub struct Attempt<'a> {
    pub point: &'a RestorePoint,
    /// As it is before the restore.
    pub etcd: &'a etcd::Etcd,
    pub token: &'a str,
    /// The nodes that the user has left out.
    pub skipped: &'a BTreeSet<String>,
}

/// Also gives the nodes that will have the record.
pub fn draft<'a>(at: Situation<'a>, attempt: &Attempt, is_prepared: bool) -> (Draft, Vec<&'a Node>) {
    let mut draft = Draft::with_findings(refusals::of_cluster(at));
    if draft.is_refused() {
        return (draft, Vec::new());
    }
    let (point, loaded, founder) = (attempt.point, loaded_before(at, attempt.point), founder(at));
    let members = members(at, founder, loaded.as_ref(), &mut draft);
    let heritage = founder.map(|node| fitness::heritage(at, point, node));
    let mut entrants = join::entrants(at);
    for entrant in entrants.iter_mut().filter(|it| it.node.role == Role::ControlPlane) {
        entrant.founds = founder.is_some_and(|node| node.name == entrant.node.name);
        entrant.heritage = heritage.as_deref();
    }
    if loaded.is_none() {
        draft.findings.extend(fitness::check(at, point, &members, heritage.as_deref().unwrap_or_default()));
        draft.findings.extend(members.iter().filter_map(Member::obstacle));
        draft.findings.extend(entrants.iter().filter_map(|entrant| refusals::half_joined(at, entrant)));
        draft.findings.extend(refusals::old_members(at, point, attempt.etcd));
    }
    draft.findings.extend(refusals::skipped_workers(at, attempt.skipped));
    join::examine(at, &entrants, is_prepared, &mut draft);
    // The Node of a replaced machine is deleted before it joins.
    draft.findings.retain(|finding| *finding.code != NAME_TAKEN);
    if draft.is_refused() {
        return (draft, Vec::new());
    }

    let founder = entrants.iter().find(|entrant| entrant.founds);
    let state = if loaded.is_some() { "half restored" } else { "as it is" };
    draft.changes.extend(members.iter().map(|it| Change::new(Etcd, "data", state, "the backup's").on(it.node)));
    if members.iter().all(|it| it.machine.is_member() && !it.machine.is_restoring()) {
        // The last rounds make these, so they are shown before the question.
        draft.changes.extend(apply::draft(at).changes.into_iter().filter(|change| change.node.is_some()));
    }
    if loaded.is_none() {
        draft.findings.push(refusals::history_lost(point, attempt.etcd, members[0].machine.now / 1000));
        replace_data(at, attempt, &members, founder, &mut draft);
    } else if let Some(founder) = founder {
        draft.at_once(Phase::Restore, [at.task(founder.node, founder.preparation(at))]);
    }
    // An earlier try may have got past them, and the API may be in use again.
    let is_clear =
        loaded.is_some() && attempt.etcd.has_quorum() && attempt.etcd.members.iter().all(|it| it.alarms.is_empty());
    start(at, &members, founder, point.has_alarm && !is_clear, &mut draft);
    foresee_joins(at, &entrants, members[0].node, &mut draft);
    (draft, members.iter().map(|member| member.node).collect())
}

/// The record of an earlier try with this snapshot, if all of its members still have the data that it gave them.
fn loaded_before(at: Situation, point: &RestorePoint) -> Option<Restoring> {
    let records: Vec<Restoring> = at.control_plane().filter_map(|node| at.any_machine(node)?.restoring()).collect();
    let record = records.iter().find(|it| it.is_loaded && it.snapshot == point.snapshot.sha256)?;
    let has_data = |node: &Node| {
        let member = etcd_folder(at.resolved, node).map(|folder| folder + "/member");
        at.any_machine(node).zip(member).is_some_and(|(machine, member)| machine.files.contains_key(&member))
    };
    let is_whole = record.members.iter().all(|name| at.control_plane().any(|it| it.name == *name && has_data(it)));
    let is_latest = records.iter().all(|other| other.token == record.token);
    (is_whole && is_latest && !record.members.is_empty()).then(|| record.clone())
}

/// The machine on which the cluster is founded anew, if no control-plane node is left.
fn founder(at: Situation<'_>) -> Option<&Node> {
    if at.control_plane().any(|node| at.observed.machines.contains_key(&node.name)) {
        return None;
    }
    let bare = at.control_plane().filter_map(|node| Some((node, at.any_machine(node)?)));
    bare.min_by_key(|(_, machine)| !machine.is_restoring()).map(|(node, _)| node)
}

/// There is at least one, unless `draft` is refused.
fn members<'a>(
    at: Situation<'a>,
    founder: Option<&'a Node>,
    loaded: Option<&Restoring>,
    draft: &mut Draft,
) -> Vec<Member<'a>> {
    let has_data = |node: &Node| loaded.is_none_or(|record| record.members.contains(&node.name));
    let surviving = at.members().filter(|(node, _)| node.role == Role::ControlPlane && has_data(node));
    let surviving = surviving.map(|(node, machine)| Member::surviving(node, machine));
    let founding = founder.map(|node| Member::founding(node, &at.observed.newcomers[&node.name]));
    let mut members = Vec::new();
    for member in surviving.chain(founding) {
        match member {
            Ok(member) => members.push(member),
            Err(refusal) => draft.findings.push(*refusal),
        }
    }
    members
}

fn on_all(at: Situation, members: &[Member], draft: &mut Draft, actions: impl Fn(&Member) -> Vec<Action>) {
    let task = |member: &Member| Task { is_repair: true, ..at.task(member.node, actions(member)) };
    draft.at_once(Phase::Restore, members.iter().map(task));
}

fn replace_data(at: Situation, attempt: &Attempt, members: &[Member], founder: Option<&Entrant>, draft: &mut Draft) {
    let Attempt { point, etcd, token, .. } = *attempt;
    let record = |is_loaded: bool| {
        let members = members.iter().map(|member| member.node.name.clone()).collect();
        let (snapshot, token) = (point.snapshot.sha256.clone(), token.to_owned());
        let record = Restoring { version: Restoring::VERSION, snapshot, token, members, is_loaded };
        Action::Place { files: vec![FileWrite::new(RESTORING_PATH, 0o644, format!("{}\n", json!(record)))] }
    };
    if let Some(founder) = founder {
        // The record comes first here, or `create` would take the machine's files for those of its own broken run.
        let actions = [vec![record(false)], founder.preparation(at), vec![fetch_images(at, founder.node)]].concat();
        draft.at_once(Phase::Restore, [at.task(founder.node, actions)]);
    }
    // An earlier restore may have taken the revision far past the snapshot's.
    let saved = point.archive.as_ref().map_or(0, |archive| archive.manifest.revision);
    // Where no member is left to tell of that, the backup's age makes a later restore of it jump further.
    let age = point.taken.map_or(0, |taken| (members[0].machine.now / 1000).saturating_sub(taken));
    // A member that is behind the backup, as one that was emptied is, tells nothing.
    let ahead = etcd.revision().and_then(|newest| newest.checked_sub(saved)).unwrap_or(age * MOST_WRITES_A_SECOND);
    let bump = refusals::BUMP + ahead;
    let cluster = members.iter().map(Member::entry).collect::<Vec<_>>().join(",");
    on_all(at, members, draft, |member| {
        let options = [
            format!("--name={}", member.name),
            format!("--initial-advertise-peer-urls={}", member.peer_urls),
            format!("--initial-cluster={cluster}"),
            format!("--initial-cluster-token={token}"),
            format!("--bump-revision={bump}"),
            "--mark-compacted".to_owned(),
        ];
        vec![Action::SendSnapshot(member.files.send(point)), Action::Script(member.files.unpack(&options))]
    });
    if founder.is_none() {
        on_all(at, members, draft, |_| vec![record(false)]);
    }
    on_all(at, members, draft, |member| vec![Action::Script(member.files.stop())]);
    on_all(at, members, draft, |member| vec![Action::Script(member.files.swap())]);
    on_all(at, members, draft, |_| vec![record(true)]);
}

/// etcd's image has the tool that restores. kubeadm's preflight pulls only what is missing, and its checks are made.
fn fetch_images(at: Situation, node: &Node) -> Action {
    let mut documents = render::documents(at.resolved, node);
    let only_pulls =
        json!({"nodeRegistration": {"ignorePreflightErrors": ["all"]}, "patches": null, "skipPhases": null});
    json_patch::merge(&mut documents.init, &only_pulls);
    let kubeadm = Kubeadm::new(["init", "phase", "preflight"], node.rollout.timeout * 4);
    Action::Kubeadm(kubeadm.with_config(documents.to_yaml()))
}

fn start(at: Situation, members: &[Member], founder: Option<&Entrant>, has_alarm: bool, draft: &mut Draft) {
    on_all(at, members, draft, |member| {
        let rest = match founder {
            Some(founder) => founder.enrolment(at, founder.node),
            None => Vec::from([Etcd, ApiServer, Kubelet].map(Action::check)),
        };
        let clearing = Vec::from_iter(has_alarm.then(|| Action::Script(member.files.clear_alarms())));
        [vec![Action::Script(member.files.start())], clearing, rest].concat()
    });
    let gateway = members[0].node;
    let workers = at.members().map(|(node, _)| node).filter(|node| node.role == Role::Worker);
    let refresh = |node: &Node| {
        let actions = [Action::Script(refresh_kubelet()), Action::check(Kubelet)];
        Task { gateway: gateway.name.clone(), ..at.task(node, actions) }
    };
    draft.at_once(Phase::Restore, workers.map(refresh));
    // All that comes back at once may have been too much for it, and the next round needs it.
    draft.at_once(Phase::Restore, [at.task(gateway, [Action::check(ApiServer)])]);
}

fn foresee_joins(at: Situation, entrants: &[Entrant], gateway: &Node, draft: &mut Draft) {
    let tasks = entrants.iter().filter(|entrant| !entrant.founds).map(|entrant| {
        let mut task = entrant.task(at, gateway);
        if entrant.resumed.is_none() {
            task.actions.insert(0, Action::Membership(Membership::DeleteNode));
        }
        (entrant.node, task)
    });
    draft.node_by_node(Phase::Join, at.cluster, tasks.collect());
}
