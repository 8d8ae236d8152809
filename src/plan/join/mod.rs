//! Brings the nodes of a file that have not joined into its cluster, or makes that cluster.
//!
//! It takes up to three rounds: `prepare` hooks, kubeadm, and then an ordinary plan, which also holds what
//! kubeadm made against the file.

mod admission;
mod local_proxy;
mod preflight;
mod tasks;

use self::tasks::Entrant;
use super::codes::{LEFT_OUT, NOT_JOINED};
use super::planner::{self, Situation};
use super::{Action, Plan, Task, addons, hooks, risks};
use crate::finding::{Finding, Severity};
use crate::observe::{Observed, Scope};
use crate::resolve::cluster::{Cluster, HookPoint, Node};
use crate::resolve::{Resolved, Role};
use crate::source::Origin;

/// Few enough that they do not hold up the next control-plane node, while etcd may have only two members.
const WORKERS_ALONGSIDE: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Growth {
    /// Make the cluster if there is none.
    pub creates: bool,
    /// The `prepare` hooks have run in this command.
    pub is_prepared: bool,
}

impl Growth {
    /// What the rounds after this first plan go by. In a cluster that was there before, they change only new nodes,
    /// so that no member gets a change that was not shown, unless addons have had to wait for them.
    pub fn after(self, first: &Plan, scope: Scope) -> (Scope, Self) {
        let foreseen = first.later.iter().flatten().map(|task| task.node.clone());
        let reaches_all = self.creates || first.later.iter().any(|stage| applies_addons(stage));
        let selected = if reaches_all { scope.selected } else { foreseen.collect() };
        (Scope { selected, ..scope }, Self { is_prepared: true, ..self })
    }
}

/// The plan for the cluster's members, and after it the joins.
pub fn grow(resolved: &Resolved, cluster: &Cluster, observed: &Observed, scope: &Scope, growth: Growth) -> Plan {
    let outsiders = &observed.outsiders;
    let members = Scope { selected: &scope.selected - outsiders, skipped: &scope.skipped | outsiders };
    let at = Situation { resolved, cluster, observed, scope: &members };
    let exists = at.control_plane().any(|node| observed.machines.contains_key(&node.name));
    let mut plan = match exists {
        true => planner::plan(resolved, cluster, observed, &members),
        false => at.empty_plan(),
    };
    let refusals = admission::of_cluster(at, scope, exists, growth.creates);
    if !refusals.is_empty() {
        return Plan { cluster: plan.cluster, findings: risks::merge(refusals), ..Plan::default() };
    }
    if exists && at.api().is_none() {
        let note = LEFT_OUT.note(&Origin::default(), "no node can join while no API server answers");
        let nodes: Vec<String> = observed.newcomers.keys().cloned().collect();
        plan.findings.extend((!nodes.is_empty()).then_some(Finding { nodes, ..note }));
    } else if !plan.findings.iter().any(Finding::is_error) {
        let readiness = tasks::finish(at, &mut plan);
        add_joins(at, exists, growth, &mut plan);
        // A node that never turns Ready must not hold up the joins.
        if plan.later.is_empty() { &mut plan.stages } else { &mut plan.later }.extend(readiness);
    }
    Plan { findings: risks::merge(plan.findings), ..plan }
}

fn add_joins(at: Situation, exists: bool, growth: Growth, plan: &mut Plan) {
    let entrant = |node| Entrant::new(at, node);
    let mut entrants: Vec<Entrant> = at.cluster.nodes.iter().filter_map(entrant).collect();
    // A member that is half added to etcd keeps any other from being added.
    entrants.sort_by_key(|it| (it.node.role, it.resumed.as_ref().is_none_or(|it| !it.founds), it.resumed.is_none()));
    let Some(first) = entrants.first_mut() else { return };
    first.founds = !exists;
    plan.findings.extend(super::http_proxy::missing_password(at));
    let gateway = if exists { at.gateway() } else { first.node };

    let hook = |node: &Node| hooks::hook(at.resolved, node, HookPoint::Prepare).filter(|_| !growth.is_prepared);
    let mut preparations = Vec::new();
    for entrant in &entrants {
        let mut lacks = preflight::check(at, entrant);
        lacks.extend(local_proxy::check(at, entrant));
        if let Some(hook) = hook(entrant.node) {
            preparations.push(Task { actions: vec![hook], ..at.task_on(entrant.node) });
            lacks.iter_mut().for_each(leave_to_hook);
        }
        let all = admission::of_node(at, entrant).into_iter().chain(lacks);
        plan.findings.extend(all.map(|finding| risks::on(finding, entrant.node)));
        plan.changes.extend(entrant.changes());
        plan.basis.insert(entrant.node.name.clone(), entrant.basis(at));
    }
    plan.findings.extend(admission::duplicates(at, &entrants));

    let addons = postponed_addons(at, exists, growth, gateway, plan);
    let joins = join_stages(at, &entrants, gateway);
    if preparations.is_empty() {
        plan.stages.extend(joins);
    } else {
        plan.stages.push(preparations);
        plan.later.extend(joins);
    }
    plan.later.extend(addons);
    plan.later.push(entrants.iter().map(|it| tasks::first_readiness(at, it.node, gateway, true)).collect());
}

/// etcd takes one member at a time. Workers need only an API that answers, so they do not wait for that.
fn join_stages(at: Situation, entrants: &[Entrant], gateway: &Node) -> Vec<Vec<Task>> {
    let (control_plane, workers): (Vec<_>, Vec<_>) = entrants.iter().partition(|it| it.node.role == Role::ControlPlane);
    let mut workers = workers.iter().map(|it| it.task(at, gateway));
    let mut stages = Vec::new();
    for entrant in control_plane {
        let company = workers.by_ref().take(if entrant.founds { 0 } else { WORKERS_ALONGSIDE });
        stages.push([entrant.task(at, gateway)].into_iter().chain(company).collect());
    }
    stages.push(workers.collect());
    stages.retain(|stage: &Vec<Task>| !stage.is_empty());
    stages
}

/// An addon may wait for a webhook that can only run on a worker. So in a young cluster, the joins come first.
fn postponed_addons(at: Situation, exists: bool, growth: Growth, gateway: &Node, plan: &mut Plan) -> Vec<Vec<Task>> {
    if !exists {
        let actions = if at.scope.is_whole(at.cluster) { addons::apply_all(at.cluster) } else { Vec::new() };
        return Vec::from_iter((!actions.is_empty()).then(|| vec![Task { actions, ..at.task_on(gateway) }]));
    }
    let has_workers = at.api().is_some_and(|api| api.nodes.values().any(|node| !node.is_control_plane()));
    let replaces = plan.tasks().flat_map(|task| &task.actions).any(|action| matches!(action, Action::RemoveAddon(_)));
    let waits = (growth.creates || !has_workers) && !replaces;
    plan.stages.extract_if(.., |stage| waits && applies_addons(stage)).collect()
}

fn applies_addons(stage: &[Task]) -> bool {
    stage.iter().flat_map(|task| &task.actions).any(|action| matches!(action, Action::Addon(_)))
}

fn leave_to_hook(finding: &mut Finding) {
    finding.severity = Severity::Note;
    finding.help = Some("this is checked again once the node's `prepare` hook has run".into());
}

fn no_cluster(at: Situation) -> Finding {
    let error = NOT_JOINED.error(&at.cluster.nodes[0].origin, "no control-plane node of the file is in a cluster");
    error.help("`burgee create` makes one; if there is one already, check the addresses")
}
