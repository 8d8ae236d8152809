//! Makes the plan for a running cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::around::Around;
use super::codes::{ETCD_CAN_SPLIT, ETCD_QUORUM, LEFT_OUT, NO_REVERT, STAGING_FAILED};
use super::proxy::{self, Proxy};
use super::risks::{self, fleet::Health};
use super::sequence::Sequencer;
use super::values::Reader;
use super::work::{Site, Work};
use super::{
    Action, Change, FileWrite, Plan, Task, config_maps, etcd_membership, kubelet_running, marks, proxy_shelf, rollout,
    runtime_socket, verify,
};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::observe::{Api, ApiNode, Machine, NEW_PATH, Observed, RECORD_PATH, Readiness, Scope, Shared, digest};
use crate::resolve::cluster::{Cluster, Node};
use crate::resolve::{Resolved, Role};
use crate::source::Origin;

/// Everything that a plan is made from.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub resolved: &'a Resolved,
    pub cluster: &'a Cluster,
    pub observed: &'a Observed,
    pub scope: &'a Scope,
}

struct Planner<'a> {
    at: Situation<'a>,
    plan: Plan,
}

pub fn plan(resolved: &Resolved, cluster: &Cluster, observed: &Observed, scope: &Scope) -> Plan {
    let at = Situation { resolved, cluster, observed, scope };
    let plan = Plan { basis: basis(observed), ..at.empty_plan() };
    let mut planner = Planner { at, plan };
    planner.plan.findings = risks::cluster::check(at);
    // On nodes of another version or cluster, any comparison would only bury that fact.
    if !planner.plan.findings.iter().any(Finding::is_error) {
        planner.compare();
        super::certs::extend(at, &mut planner.plan);
        proxy_shelf::make_room(at, &mut planner.plan.stages);
        planner.plan.findings.extend(risks::node::replaced_kubelets(at, &planner.plan));
    }
    planner.plan.findings.extend(super::certs::expiry_notes(at));
    Plan { findings: risks::merge(planner.plan.findings), ..planner.plan }
}

impl<'a> Situation<'a> {
    pub fn empty_plan(&self) -> Plan {
        let discretion = super::discretion::Discretion::of(self.cluster, self.observed);
        Plan { cluster: self.cluster.name.clone(), discretion, ..Plan::default() }
    }

    pub fn api(&self) -> Option<&'a Api> {
        self.observed.gateway.as_ref().map(|gateway| &gateway.api)
    }

    pub fn registered(&self, node: &Node) -> Option<&'a ApiNode> {
        self.api()?.nodes.get(&node.name)
    }

    /// The nodes on which nothing can be waited for.
    pub fn absent(&self, api: &Api) -> BTreeSet<String> {
        let silent = api.nodes.iter().filter(|(_, node)| node.readiness == Readiness::Silent).map(|(name, _)| name);
        silent.chain(&self.scope.skipped).cloned().collect()
    }

    pub fn control_plane(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.cluster.nodes.iter().take_while(|node| node.role == Role::ControlPlane)
    }

    pub fn selected(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let scope = self.scope;
        self.cluster.nodes.iter().filter(move |node| scope.selected.contains(&node.name))
    }

    /// The node whose API server answered, or else one whose API server is about to be mended.
    pub fn gateway(&self) -> &'a Node {
        let serving = self.observed.gateway.as_ref().map(|gateway| &gateway.node);
        let mut read = self.control_plane().filter(|node| self.scope.reads(node));
        read.find(|node| serving.is_none_or(|name| *name == node.name)).unwrap_or(&self.cluster.nodes[0])
    }

    pub fn reader(&self, component: Component) -> Option<Reader<'a>> {
        let wanted = self.resolved.groups[self.gateway().group].components.get(&component)?;
        Some(Reader { component, wanted, catalogs: self.resolved.catalogs })
    }

    /// The components of the interrupted change on a node.
    fn pending(&self, node: &Node) -> Option<&'a BTreeSet<Component>> {
        self.observed.machines.get(&node.name)?.pending.as_ref()
    }

    pub fn has_pending_proxy(&self, node: &Node) -> bool {
        self.pending(node).is_some_and(|pending| pending.contains(&Component::Proxy))
    }

    /// Whether every control-plane node has just joined, and none has been seen Ready yet. A cluster whose pod network
    /// was installed by hand keeps those marks while it is in use.
    fn is_being_created(&self) -> bool {
        const HOUR_MS: u64 = 3_600_000;
        let is_new = |machine: &Machine| {
            machine.files.get(NEW_PATH).is_some_and(|mark| machine.now < mark.modified * 1000 + HOUR_MS)
        };
        self.control_plane().all(|node| self.observed.machines.get(&node.name).is_some_and(is_new))
            && self.is_control_plane_well()
    }

    fn is_control_plane_well(&self) -> bool {
        self.control_plane().filter_map(|node| Some((node, self.observed.machines.get(&node.name)?))).all(
            |(node, it)| {
                let mut components = self.resolved.groups[node.group].components.keys();
                components.all(|&component| component == Component::Proxy || it.is_healthy(component))
            },
        )
    }

    pub fn task_on(&self, node: &Node) -> Task {
        Task { node: node.name.clone(), gateway: node.name.clone(), timeout: node.rollout.timeout, ..Task::default() }
    }
}

impl<'a> Planner<'a> {
    /// A cluster that burgee has never changed, and that needs no change, is left without a trace.
    fn compare(&mut self) {
        let at = self.at;
        let is_managed = !at.observed.newcomers.is_empty()
            || at.observed.machines.values().any(|it| it.record().is_some() || it.pending.is_some());
        let can_spare_etcd = at.is_being_created() || Health::of(at).can_spare_etcd();
        let earlier = self.plan.findings.len();
        let is_changed = self.compare_as(is_managed, is_managed && can_spare_etcd);
        // The first change makes it a managed cluster, whose next plan must be empty.
        if !is_managed && is_changed && can_spare_etcd && self.plan.findings.iter().any(|it| *it.code == ETCD_CAN_SPLIT)
        {
            self.plan.findings.truncate(earlier);
            self.compare_as(true, true);
        }
    }

    /// Gives whether any setting differs.
    fn compare_as(&mut self, is_managed: bool, can_spare_etcd: bool) -> bool {
        let at = self.at;
        let works: Vec<Work> = at.selected().filter_map(|node| self.work(node, can_spare_etcd)).collect();
        self.plan.changes = works.iter().flat_map(Work::changes).collect();
        let marks = self.marks();
        let shared = self.shared();
        let proxy = shared.and_then(|(api, shared)| self.proxy(api, shared, &works));
        let uploads = shared.and_then(|(api, shared)| self.uploads(api, shared));
        let around = Around::compare(at, works.iter().any(|it| it.restarts(Component::ApiServer)), &mut self.plan);

        let is_changed = !self.plan.changes.is_empty();
        let keeps_records = is_managed || is_changed;
        // A change whose timer is running comes first, unless it may need a repair to get through.
        let is_urgent = at.is_control_plane_well() && at.control_plane().any(|node| at.has_pending_proxy(node));
        let (resumed_proxy, proxy): (Vec<_>, Vec<_>) = proxy.into_iter().partition(|_| is_urgent);
        let nodes = self.node_stages(&works, keeps_records);
        let marks = if keeps_records { marks } else { Vec::new() };
        let stages =
            [resumed_proxy].into_iter().chain(nodes).chain(marks).chain([proxy, uploads.into_iter().collect()]);
        self.plan.stages = stages.filter(|stage| !stage.is_empty()).collect();
        around.fit_into(&mut self.plan.stages, at);
        self.explain_silent_tasks();
        is_changed
    }

    fn work(&mut self, node: &'a Node, can_spare_etcd: bool) -> Option<Work<'a>> {
        let made = match self.at.observed.staged.get(&node.name)? {
            Ok(staged) => {
                let site = Site::new(self.at.resolved, node, &self.at.observed.machines[&node.name], staged);
                Work::new(Site { can_spare_etcd, ..site })
            }
            Err(said) => Err(staging_failed(said).into()),
        };
        let findings = match &made {
            Ok(work) => {
                let doubts =
                    kubelet_running::unknown(&work.site, self.at).into_iter().chain(etcd_membership::note(work));
                verify::verify(work).into_iter().chain(risks::node::check(work, self.at)).chain(doubts).collect()
            }
            Err(finding) => vec![(**finding).clone()],
        };
        self.plan.findings.extend(findings.into_iter().map(|finding| risks::on(finding, node)));
        made.ok()
    }

    fn node_stages(&mut self, works: &[Work], keeps_records: bool) -> Vec<Vec<Task>> {
        let at = self.at;
        let (mut control_plane, workers): (Vec<&Work>, Vec<&Work>) =
            works.iter().partition(|work| work.site.node.role == Role::ControlPlane);
        // Mending the broken nodes first may be what lets the others be spared.
        let mut health = Health::of(at);
        // Then come those with a pending change, whose timer would otherwise fire while another node is down.
        control_plane.sort_by_key(|work| (health.is_whole(&work.site.node.name), at.pending(work.site.node).is_none()));
        let mut task = |work: &Work| {
            let node = work.site.node;
            let spares = health.spare(work);
            let mut findings = risks::fleet::check(work, &spares);
            // Nothing relies on a cluster yet that is being made.
            findings.retain(|it| *it.code != ETCD_QUORUM || !at.is_being_created());
            self.plan.findings.extend(findings.into_iter().map(|it| risks::on(it, node)));
            let is_changed = work.updates.values().any(|update| update.is_needed()) || !work.files.is_empty();
            let is_recorded = is_changed || !work.patches.is_empty() || node.role == Role::ControlPlane;
            let record = work.record(&at.cluster.name).filter(|_| is_recorded);
            let patches = work.patches.iter().filter(|patch| !etcd_membership::can_wait(work, patch));
            let sequencer = Sequencer {
                work,
                registered: at.registered(node),
                pending: at.pending(node).filter(|_| !at.has_pending_proxy(node)),
                records: patches.cloned().chain(record).filter(|_| keeps_records).collect(),
                unused: if keeps_records { work.unused.clone() } else { Vec::new() },
                spares,
                gateway: &at.gateway().name,
            };
            if !sequencer.is_revertible() {
                let note = NO_REVERT.note(&Origin::default(), "this change is not undone if it fails");
                self.plan.findings.push(risks::on(note.help("save an etcd snapshot first"), node));
            }
            Some(sequencer.task()).filter(|task| !task.actions.is_empty())
        };
        let mut stages: Vec<_> = control_plane.into_iter().filter_map(|work| Some(vec![task(work)?])).collect();
        let workers = workers.into_iter().filter_map(|work| Some((work.site.node, task(work)?))).collect();
        stages.extend(rollout::worker_stages(at.cluster, workers));
        stages
    }

    fn marks(&mut self) -> Vec<Vec<Task>> {
        let at = self.at;
        let task = |node: &'a Node| {
            let (changes, mut marks) = marks::marks(node, at.registered(node)?);
            self.plan.changes.extend(changes);
            if let Some((key, socket)) = runtime_socket::annotation(at.resolved, node, at.registered(node)?) {
                marks.get_or_insert_default().annotations.insert(key, socket);
            }
            let marks = marks?;
            let evicting = marks.add_taints.iter().filter_map(risks::node::evicting_taint);
            self.plan.findings.extend(evicting.map(|risk| risks::on(risk, node)));
            Some((
                node,
                Task { node: node.name.clone(), actions: vec![Action::Mark(marks)], ..at.task_on(at.gateway()) },
            ))
        };
        rollout::worker_stages(at.cluster, at.selected().filter_map(task).collect())
    }

    fn shared(&mut self) -> Option<(&'a Api, &'a Shared)> {
        let gateway = self.at.observed.gateway.as_ref()?;
        let refused = |said: &String| risks::on(staging_failed(said), self.at.gateway());
        let shared = gateway.shared.as_ref().map_err(refused).map_err(|finding| self.plan.findings.push(finding));
        Some((&gateway.api, shared.ok()?))
    }

    /// Whether something that reaches every node may be changed, given the nodes that were asked for.
    fn may_change_everywhere(&mut self, what: &str) -> bool {
        let is_whole = self.at.scope.is_whole(self.at.cluster);
        if !is_whole {
            let note = LEFT_OUT.note(&Origin::default(), format!("{what} also differs, and is left as it is"));
            self.plan.findings.push(note.help("it reaches every node, so run without `--node` and `--pool`"));
        }
        is_whole
    }

    fn proxy(&mut self, api: &Api, shared: &Shared, works: &[Work]) -> Option<Task> {
        let at = self.at;
        let (current, staged) = Proxy::current(api).zip(shared.proxy.as_ref())?;
        let reader = at.reader(Component::Proxy)?;
        let wanted = Proxy::wanted(staged, &at.cluster.proxy_args, &current);
        let update = proxy::update(reader, &current, &wanted);
        self.plan.findings.extend(verify::lost_settings(reader, &update));
        let interrupted = proxy_shelf::holder(at);
        let owed: Vec<Change> = works.iter().filter_map(Work::owed_proxy_restart).collect();
        let is_asked_for = !owed.is_empty() || works.iter().any(Work::restarts_proxy);
        if !((interrupted.is_some() || update.restarts || is_asked_for) && self.may_change_everywhere("kube-proxy")) {
            return None;
        }
        let on =
            |node: &'a Node| update.changes.iter().map(|it| Change { node: Some(node.name.clone()), ..it.clone() });
        self.plan.changes.extend(at.selected().flat_map(on).chain(owed));
        let absent = at.absent(api);
        let task = at.task_on(interrupted.unwrap_or(at.gateway()));
        Some(proxy::task(task, &current, &wanted, interrupted.is_some(), &absent))
    }

    fn uploads(&mut self, api: &Api, shared: &Shared) -> Option<Task> {
        let shared = &super::variants::to_store(self.at, api, shared);
        let (changes, actions) = config_maps::update(api, shared, self.at.reader(Component::Kubelet)?);
        if changes.is_empty() || !self.may_change_everywhere("kubeadm's stored configuration") {
            return None;
        }
        self.plan.changes.extend(changes);
        Some(Task { actions, ..self.at.task_on(self.at.gateway()) })
    }

    /// Gives a change to each node that has steps but no changed setting, so that no step goes unexplained.
    fn explain_silent_tasks(&mut self) {
        let explained: BTreeSet<&str> = self.plan.changes.iter().filter_map(|change| change.node.as_deref()).collect();
        let mut added = Vec::new();
        for task in self.plan.tasks().filter(|task| !explained.contains(&*task.node)) {
            for (setting, from, to) in task.actions.iter().flat_map(reasons) {
                added.push(Change { node: Some(task.node.clone()), ..Change::new("node", setting, from, to) });
            }
        }
        // Keeping the record is part of any change, and worth a line only where it is the only one.
        added.retain(|change| self.plan.changes.is_empty() || !change.setting.starts_with("record"));
        self.plan.changes.extend(added);
    }
}

fn reasons(action: &Action) -> Vec<(String, Json, Json)> {
    let one = |setting: &str, from: &str, to: &str| vec![(setting.to_owned(), from.into(), to.into())];
    match action {
        Action::Arm(arm) if arm.resumes => one("change", "interrupted", "finished"),
        Action::Uncordon => one("scheduling", "cordoned by burgee", "uncordoned"),
        Action::Mark(_) => one("record of labels and taints", "out of date", "written"),
        Action::Confirm { unused } => {
            unused.iter().map(|it| (format!("file {it}"), "unused".into(), Json::Null)).collect()
        }
        Action::Write { files } => files.iter().map(reason_to_write).collect(),
        _ => Vec::new(),
    }
}

fn reason_to_write(file: &FileWrite) -> (String, Json, Json) {
    let setting = if file.path == RECORD_PATH { "record of the name".into() } else { format!("file {}", file.path) };
    (setting, "out of date".into(), file.content.as_ref().map(|_| "written").into())
}

pub fn staging_failed(said: &str) -> Finding {
    let finding =
        STAGING_FAILED.error(&Origin::default(), format!("the node's kubeadm refuses the configuration: {said}"));
    finding.help("`burgee render` writes out what kubeadm is given")
}

fn basis(observed: &Observed) -> BTreeMap<String, String> {
    let files = |machine: &Machine| {
        let read = machine.files.iter().filter(|(_, file)| file.content.is_some());
        digest(read.map(|(path, file)| format!("{path} {}\n", file.digest)).collect::<String>())
    };
    observed.machines.iter().map(|(name, machine)| (name.clone(), files(machine))).collect()
}
