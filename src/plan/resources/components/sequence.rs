//! Puts one node's work in an order that keeps its components, and the cluster, in service.

use std::collections::BTreeSet;

use super::etcd_membership;
use super::static_pod::{ORDER, etcd_data, image_tag};
use super::update::Update;
use super::work::Work;
use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Scheduler};
use crate::model::Role;
use crate::observe::{Readiness, digest};
use crate::plan::node_task::timer_seconds;
use crate::plan::peers::Peers;
use crate::plan::resources::units::node_checks;
use crate::plan::{Action, Arm, Await, FileWrite, NodeTask, Situation, Task, risks};

const CPU_POLICY: [&str; 3] = ["/cpuManagerPolicy", "/reservedSystemCPUs", "/cpuManagerPolicyOptions"];
const MEMORY_POLICY: [&str; 2] = ["/memoryManagerPolicy", "/reservedMemory"];
const TOPOLOGY_POLICY: [&str; 2] = ["/topologyManagerPolicy", "/topologyManagerScope"];

pub struct Sequencer<'a> {
    at: Situation<'a>,
    work: &'a Work<'a>,
    /// The components of an interrupted change that this task takes over.
    pending: Option<&'a BTreeSet<Component>>,
    /// Files that nothing running reads: patches, and the record.
    records: Vec<FileWrite>,
    unused: Vec<String>,
    peers: Vec<Peers>,
}

impl<'a> Sequencer<'a> {
    pub fn new(at: Situation<'a>, work: &'a Work<'a>, peers: Vec<Peers>, keeps_records: bool) -> Self {
        let node = work.site.node;
        let pending = if at.has_pending_proxy(node) { None } else { at.pending(node) };
        let (mut records, mut unused) = (Vec::new(), Vec::new());
        if keeps_records {
            let is_due = |patch: &&FileWrite| work.restarts(Etcd) || !etcd_membership::can_wait(patch);
            records.extend(work.patches.iter().filter(is_due).cloned());
            let is_changed = work.updates.values().any(Update::is_needed) || !work.files.is_empty();
            if is_changed || !work.patches.is_empty() || node.role == Role::ControlPlane {
                records.extend(work.record(&at.cluster.name));
            }
            unused.clone_from(&work.unused);
        }
        Self { at, work, pending, records, unused, peers }
    }

    pub fn changes_node(&self) -> bool {
        self.pending.is_some() || !self.unused.is_empty() || !self.change().is_empty()
    }

    pub fn task(&self) -> Task {
        let mut task = NodeTask::on(self.at, self.work.site.node);
        if self.changes_node() {
            task = task.spare(&self.peers);
            // A kubelet that has not yet reached the API would never start a changed static pod.
            if self.touches_static_pods() && !self.is_repair() && self.pending.is_none() {
                task = task.run([Action::check(Kubelet)]);
            }
            task = task
                .drain(self.work.restarts(Kubelet) || self.swaps_etcd(), self.pods_must_move())
                // A revert is to go back to what ran. The edited file is kept with the others that were replaced.
                .run(self.as_running().map(|file| Action::Place { files: vec![file.clone()] }))
                .armed(self.arm(), self.change(), self.unused.clone(), self.after_revert());
        }
        task.lift_old_cordon().finish()
    }

    fn update(&self, component: Component) -> Option<&Update> {
        self.work.updates.get(&component).filter(|update| update.is_needed())
    }

    fn as_running(&self) -> Option<&FileWrite> {
        self.update(Kubelet)?.as_running.as_ref()
    }

    fn writes(&self, components: &[Component]) -> Option<Action> {
        let updates = components.iter().filter_map(|&component| self.update(component));
        let mut files: Vec<FileWrite> = updates.flat_map(|update| update.writes.clone()).collect();
        if let Some(old) = self.as_running()
            && components.contains(&Kubelet)
            && files.iter().all(|file| file.path != old.path)
        {
            files.push(FileWrite::new(&old.path, old.mode, &self.work.updates[&Kubelet].text_after));
        }
        Action::write(files)
    }

    /// Whether a running etcd pod makes way for another, which the kubelet is then helped to start. Where that costs
    /// the quorum, the other API servers hang too, and a new kubelet would wait on them longer than the old one.
    fn swaps_etcd(&self) -> bool {
        let loses_quorum = self.peers.iter().any(|it| it.component == Etcd && it.needed > 0 && !it.is_enough());
        self.update(Etcd).is_some_and(|update| update.restarts_by_itself) && !self.is_repair() && !loses_quorum
    }

    fn is_pending(&self, component: Component) -> bool {
        self.pending.is_some_and(|pending| pending.contains(&component))
    }

    fn touches_static_pods(&self) -> bool {
        self.work.static_pods().any(|component| self.update(component).is_some() || self.is_pending(component))
    }

    /// Whether the kubelet cannot be relied on to follow a changed manifest without a restart.
    fn is_repair(&self) -> bool {
        let machine = self.work.site.machine;
        self.work.static_pods().any(|component| self.update(component).is_some())
            && (self.work.updates.values().any(|update| update.is_stuck)
                || !machine.is_healthy(ApiServer)
                || !machine.is_healthy(Kubelet)
                || self.at.registered(self.work.site.node).is_some_and(|node| node.readiness == Readiness::Silent))
    }

    fn change(&self) -> Vec<Action> {
        let mut actions = Vec::from_iter(Action::write(self.work.files.iter().chain(&self.records).cloned().collect()));
        // The units are beneath the components, and must have proved their files before those restart on them.
        actions.extend(self.work.units.steps());
        if !self.work.units.is_empty() && !self.is_repair() {
            actions.extend(node_checks(self.at, self.work.site.node));
        }
        if self.is_repair() {
            actions.extend(self.writes(&Component::ALL));
            actions.extend(self.restarts(&ORDER).chain([Action::Restart { component: Kubelet }]));
            actions.extend(self.work.static_pods().map(|component| self.awaiting(component)));
            actions.push(self.kubelet_awaited(true));
            // The kubelet may have replaced a pod only after that pod had been checked.
            actions.extend(self.work.static_pods().map(Action::check).chain(self.elections()));
        } else if self.swaps_etcd() {
            // The kubelet that restarts while etcd is away must have proved its files.
            actions.extend(self.kubelet_change().into_iter().chain(self.static_pod_changes()));
        } else {
            actions.extend(self.static_pod_changes().into_iter().chain(self.kubelet_change()));
        }
        actions
    }

    fn static_pod_changes(&self) -> Vec<Action> {
        let mut actions = Vec::from_iter(self.writes(&[Etcd]));
        if self.swaps_etcd() {
            // The kubelet follows no other manifest until it has reached the API again.
            actions.extend([Action::StartNewEtcd, self.awaiting(Etcd), Action::check(ApiServer)]);
            actions.push(self.kubelet_awaited(false));
        } else if self.work.updates.contains_key(&Etcd) && self.is_involved(Etcd) {
            actions.extend(self.restarts(&[Etcd]).chain([self.awaiting(Etcd)]));
        }
        actions.extend(self.writes(&ORDER[1..]).into_iter().chain(self.restarts(&ORDER[1..])));
        // The rest may exit while the one that they depend on is away, and must come back too.
        let awaited = self.work.static_pods().filter(|&it| it != Etcd && self.touches_static_pods());
        actions.extend(awaited.map(|it| self.awaiting(it)).chain(self.elections()));
        actions
    }

    fn kubelet_change(&self) -> Vec<Action> {
        if self.update(Kubelet).is_none() {
            return if self.is_pending(Kubelet) { vec![self.kubelet_awaited(false)] } else { Vec::new() };
        }
        let mut actions = Vec::from_iter(self.writes(&[Kubelet]));
        actions.extend([Action::Restart { component: Kubelet }, self.kubelet_awaited(true)]);
        // A kubelet with other settings may make its static pods anew, or fail to.
        actions.extend(self.work.static_pods().filter(|&it| self.work.site.machine.is_healthy(it)).map(Action::check));
        actions
    }

    fn is_involved(&self, component: Component) -> bool {
        self.update(component).is_some() || self.is_pending(component)
    }

    fn restarts(&self, components: &[Component]) -> impl Iterator<Item = Action> {
        let needs_it = |update: &Update| update.restarts && !update.restarts_by_itself;
        let is_running = |component: &Component| self.work.site.machine.processes.contains_key(component);
        let chosen =
            components.iter().copied().filter(move |it| is_running(it) && self.update(*it).is_some_and(needs_it));
        chosen.map(|component| Action::Restart { component })
    }

    fn awaiting(&self, component: Component) -> Action {
        let update = &self.work.updates[&component];
        // One that was not running may come up at any moment, and is as good then as after a write.
        let fresh =
            update.restarts && (update.restarts_by_itself || self.work.site.machine.processes.contains_key(&component));
        Action::Await(Await { component, fresh, ready: false, args: Some(update.args_after.clone()) })
    }

    fn kubelet_awaited(&self, fresh: bool) -> Action {
        let ready = self.at.readiness(self.work.site.node) == Readiness::Ready;
        let args = self.work.updates.get(&Kubelet).map(|update| update.args_after.clone());
        Action::Await(Await { component: Kubelet, fresh, ready, args })
    }

    fn elections(&self) -> impl Iterator<Item = Action> {
        [ControllerManager, Scheduler].into_iter().filter_map(|component| self.election(component))
    }

    /// Some settings crash a component only once it leads.
    fn election(&self, component: Component) -> Option<Action> {
        let after = &self.work.updates.get(&component)?.after;
        let is_off = after.text("leader-elect") == Some("false")
            || after.get("/leaderElection/leaderElect").is_some_and(|it| it == false);
        let lease = after.text("leader-elect-resource-name").or(after.text("/leaderElection/resourceName"));
        let is_elsewhere =
            after.0.keys().any(|name| name.ends_with("resource-namespace") || name.ends_with("resourceNamespace"));
        if !self.is_involved(component) || is_off || is_elsewhere {
            return None;
        }
        Some(Action::AwaitLeader { component, lease: lease.unwrap_or(component.name()).into() })
    }

    fn arm(&self) -> Arm {
        // That is what the file will hold once it has been placed.
        let placed =
            self.as_running().map(|file| (file.path.clone(), digest(file.content.as_deref().unwrap_or_default())));
        let root =
            self.work.updates.get(&Kubelet).and_then(|it| it.after.text("root-dir")).unwrap_or("/var/lib/kubelet");
        let checkpoints = [(&CPU_POLICY[..], "cpu_manager_state"), (&MEMORY_POLICY[..], "memory_manager_state")];
        let checkpoints = checkpoints.into_iter().filter(|(settings, _)| self.kubelet_changes(settings));
        Arm {
            revert_after_seconds: if self.is_revertible() { Some(timer_seconds(self.work.site.node)) } else { None },
            resumes: self.pending.is_some(),
            components: Component::ALL.into_iter().filter(|&component| self.update(component).is_some()).collect(),
            checkpoints: checkpoints.map(|(_, name)| format!("{root}/{name}")).collect(),
            files: placed.into_iter().collect(),
            undo_scripts: self.work.units.undo_scripts(),
            ..Arm::default()
        }
    }

    /// Once new data has been written under one of these changes, going back would lose it.
    pub fn is_revertible(&self) -> bool {
        let encrypts = self.update(ApiServer).is_some_and(|it| risks::encryption::is_changed(self.work, it));
        let moves_data = self.update(Etcd).is_some_and(|it| {
            image_tag(&it.before) != image_tag(&it.after) || etcd_data(&it.before) != etcd_data(&it.after)
        });
        !encrypts && !moves_data && !self.work.site.machine.pending_is_manual
    }

    /// Only what worked before the change is waited for.
    fn after_revert(&self) -> Vec<Action> {
        let machine = self.work.site.machine;
        let restored = |component: Component| {
            let update = self.work.updates.get(&component).filter(|update| !update.is_stuck && self.pending.is_none());
            let args = update.map(|it| it.args_before.clone());
            Action::Await(Await { component, fresh: false, ready: false, args })
        };
        let worked =
            self.work.static_pods().chain([Kubelet]).filter(|&it| machine.is_healthy(it) || self.is_pending(it));
        self.work.units.after_revert().into_iter().chain(worked.map(restored)).collect()
    }

    fn kubelet_changes(&self, settings: &[&str]) -> bool {
        let Some(update) = self.update(Kubelet) else { return false };
        let is_listed = |name: &str| {
            settings.iter().any(|it| name.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        };
        update.before.differing(&update.after).any(is_listed)
    }

    fn pods_must_move(&self) -> bool {
        [&CPU_POLICY[..], &MEMORY_POLICY, &TOPOLOGY_POLICY].iter().any(|settings| self.kubelet_changes(settings))
            || self.work.remakes_pods()
            || risks::node::too_few_pods(self.work).is_some()
    }
}
