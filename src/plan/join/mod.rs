//! Brings the nodes of a file that have not joined into its cluster, or makes that cluster.
//!
//! It takes up to three rounds: `prepare` hooks, kubeadm, and then an ordinary plan, which also holds what
//! kubeadm made against the file.

mod admission;
mod local_proxy;
mod preflight;
mod tasks;

pub(super) use self::tasks::Entrant;
use super::codes::LEFT_OUT;
use super::resources::{self, addons};
use super::{Action, Draft, Phase, Plan, Situation, Subject, apply, risks};
use crate::finding::{Finding, Severity};
use crate::model::Role;
use crate::model::cluster::{HookPoint, Node};
use crate::observe::Scope;
use crate::source::Origin;

/// Few enough that they do not hold up the next control-plane node, while etcd may have only two members.
const WORKERS_ALONGSIDE: usize = 16;

/// What one round may do about the nodes that have not joined.
#[derive(Clone, Copy, Default)]
pub struct Joins {
    /// Make the cluster if there is none.
    pub creates: bool,
    /// The `prepare` hooks have run in this command.
    pub is_prepared: bool,
}

impl Joins {
    /// What the rounds after this first plan go by. In a cluster that was there before, they change only new nodes,
    /// so that no member gets a change that was not shown, unless addons have had to wait for them.
    pub fn after(self, first: &Plan, scope: Scope) -> (Scope, Self) {
        let foreseen = first.later.iter().flatten().map(|task| task.node.clone());
        let mut actions = first.later.iter().flatten().flat_map(|task| &task.actions);
        let reaches_all = self.creates || actions.any(|action| matches!(action, Action::Addon(_)));
        let selected = if reaches_all { scope.selected } else { foreseen.collect() };
        (Scope { selected, ..scope }, Self { is_prepared: true, ..self })
    }
}

/// The plan for the cluster's members, and after it the joins.
pub fn apply_and_join(asked: Situation, joins: Joins) -> Plan {
    let Situation { cluster, observed, scope, .. } = asked;
    // Without this, `create` would take a control plane that is being restored for none.
    let unfinished = risks::restore::unfinished(asked);
    if !unfinished.is_empty() {
        return Draft::with_findings(unfinished).into_plan(cluster);
    }
    let members = members_of(asked);
    let at = Situation { scope: &members, ..asked };
    let exists = at.control_plane().any(|node| observed.machines.contains_key(&node.name));
    let mut draft = if exists { apply::draft(at) } else { Draft::default() };
    let refusals = admission::of_cluster(at, scope, exists, joins.creates);
    if !refusals.is_empty() {
        return Draft::with_findings(refusals).into_plan(cluster);
    }
    if exists && at.api().is_none() {
        if !observed.newcomers.is_empty() {
            let note = LEFT_OUT.note(&Origin::default(), "no node can join while no API server answers");
            draft.findings.push(Finding { nodes: observed.newcomers.keys().cloned().collect(), ..note });
        }
    } else if !draft.is_refused() {
        let readiness = tasks::finish(at, &mut draft);
        add_joins(at, exists, joins, &mut draft);
        draft.at_once(Phase::FirstReadiness, readiness);
    }
    at.plan(draft)
}

/// The scope without the nodes that have not joined.
pub(super) fn members_of(Situation { observed, scope, .. }: Situation) -> Scope {
    Scope { selected: &scope.selected - &observed.outsiders, skipped: &scope.skipped | &observed.outsiders }
}

/// The selected nodes that have not joined, in the order in which they are to.
pub(super) fn entrants(at: Situation<'_>) -> Vec<Entrant<'_>> {
    let mut entrants: Vec<Entrant> = at.cluster.nodes.iter().filter_map(|node| Entrant::new(at, node)).collect();
    // A member that is half added to etcd keeps any other from being added.
    entrants.sort_by_key(|it| (it.node.role, it.resumed.as_ref().is_none_or(|it| !it.founds), it.resumed.is_none()));
    entrants
}

/// Names all that keeps these nodes from joining. Unless they are prepared, it also drafts their `prepare` hooks.
pub(super) fn examine(at: Situation, entrants: &[Entrant], is_prepared: bool, draft: &mut Draft) {
    if entrants.is_empty() {
        return;
    }
    draft.findings.extend(resources::HOST.iter().filter_map(|resource| resource.obstacle_to_joins(at)));
    let mut preparations = Vec::new();
    for entrant in entrants {
        let mut lacks = preflight::check(at, entrant);
        lacks.extend(local_proxy::check(at, entrant));
        if !is_prepared && let Some(hook) = at.hook(entrant.node, HookPoint::Prepare) {
            preparations.push(at.task(entrant.node, [hook]));
            lacks.iter_mut().for_each(leave_to_hook);
        }
        draft.report(entrant.node, admission::of_node(at, entrant).into_iter().chain(lacks));
        draft.changes.extend(entrant.changes());
        draft.basis.insert(entrant.node.name.clone(), entrant.basis(at));
    }
    draft.findings.extend(admission::duplicates(at, entrants));
    draft.at_once(Phase::Prepare, preparations);
}

fn add_joins(at: Situation, exists: bool, joins: Joins, draft: &mut Draft) {
    let mut entrants = entrants(at);
    let Some(first) = entrants.first_mut() else { return };
    first.founds = !exists;
    let gateway = if exists { at.gateway() } else { first.node };

    examine(at, &entrants, joins.is_prepared, draft);
    draft.round_ends_with = Some(if draft.has(Phase::Prepare) { Phase::Prepare } else { Phase::Join });
    join(at, &entrants, gateway, draft);
    if exists {
        postpone_addons(at, joins, draft);
    } else if at.scope.is_whole(at.cluster) {
        draft.at_once(Phase::AddonsAfterJoin, [at.task(gateway, addons::apply_all(at.cluster))]);
    }
    draft.at_once(Phase::FirstReadiness, entrants.iter().map(|it| tasks::first_readiness(at, it.node, gateway, true)));
}

/// etcd takes one member at a time. Workers need only an API that answers, so they do not wait for that.
fn join(at: Situation, entrants: &[Entrant], gateway: &Node, draft: &mut Draft) {
    let (control_plane, workers): (Vec<_>, Vec<_>) = entrants.iter().partition(|it| it.node.role == Role::ControlPlane);
    let mut workers = workers.iter().map(|it| it.task(at, gateway));
    for entrant in control_plane {
        let company = workers.by_ref().take(if entrant.founds { 0 } else { WORKERS_ALONGSIDE });
        draft.at_once(Phase::Join, [entrant.task(at, gateway)].into_iter().chain(company));
    }
    draft.at_once(Phase::Join, workers);
}

/// In a young cluster the file's addons wait for the joins, unless they are to replace one of kubeadm's.
fn postpone_addons(at: Situation, joins: Joins, draft: &mut Draft) {
    let has_workers = at.api().is_some_and(|api| api.nodes.values().any(|node| !node.is_control_plane()));
    let has_addons = draft.changes.iter().any(|change| matches!(change.component, Subject::Addon(_)));
    let replaces = draft.tasks().flat_map(|task| &task.actions).any(|it| matches!(it, Action::RemoveAddon(_)));
    if has_addons && (joins.creates || !has_workers) && !replaces {
        for phase in [Phase::Addons, Phase::LateAddons, Phase::RemoveAddons] {
            let tasks = draft.take(phase);
            draft.in_turn(Phase::AddonsAfterJoin, tasks);
        }
    }
}

fn leave_to_hook(finding: &mut Finding) {
    finding.severity = Severity::Note;
    finding.help = Some("this is checked again once the node's `prepare` hook has run".into());
}
