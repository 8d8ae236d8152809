//! Puts one node's work in an order that keeps its components, and the cluster, in service.

use std::collections::BTreeSet;
use std::time::Duration;

use super::hooks::hook;
use super::marks::CORDONED;
use super::risks::fleet::Spare;
use super::static_pod::{etcd_data, image_tag};
use super::work::{Update, Work};
use super::{Action, Arm, Await, FileWrite, Task};
use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Scheduler};
use crate::observe::{ApiNode, Readiness, digest};
use crate::resolve::Role;
use crate::resolve::cluster::{Drain, HookPoint};

/// The timer waits this much longer than burgee, so that burgee can say why it gave up.
const TIMER_MARGIN: Duration = Duration::from_secs(15);
/// Each depends on those before it.
const ORDER: [Component; 4] = [Etcd, ApiServer, ControllerManager, Scheduler];

const CPU_POLICY: [&str; 3] = ["/cpuManagerPolicy", "/reservedSystemCPUs", "/cpuManagerPolicyOptions"];
const MEMORY_POLICY: [&str; 2] = ["/memoryManagerPolicy", "/reservedMemory"];
const TOPOLOGY_POLICY: [&str; 2] = ["/topologyManagerPolicy", "/topologyManagerScope"];

pub struct Sequencer<'a> {
    pub work: &'a Work<'a>,
    /// `None` if the API cannot be read.
    pub registered: Option<&'a ApiNode>,
    /// The components of an interrupted change that this task takes over.
    pub pending: Option<&'a BTreeSet<Component>>,
    /// Files that nothing running reads: patches, and the record.
    pub records: Vec<FileWrite>,
    pub unused: Vec<String>,
    pub spares: Vec<Spare>,
    pub gateway: &'a str,
}

pub fn timer_seconds(timeout: Duration) -> u64 {
    (timeout + TIMER_MARGIN).as_secs()
}

impl Sequencer<'_> {
    pub fn task(&self) -> Task {
        let node = self.work.site.node;
        let gateway = if node.role == Role::ControlPlane { &node.name } else { self.gateway };
        let mut task =
            Task { node: node.name.clone(), gateway: gateway.into(), timeout: node.rollout.timeout, ..Task::default() };
        let cordoned_by_us = self.registered.is_some_and(|node| node.annotations.contains_key(CORDONED));
        let cordons = self.drains() && (cordoned_by_us || self.registered.is_some_and(|node| !node.unschedulable));
        let change = self.change();
        let hook = |point, is_due: bool| hook(self.work.site.resolved, node, point).filter(|_| is_due);
        if !change.is_empty() || self.pending.is_some() || !self.unused.is_empty() {
            task.actions = self.checks();
            let timeout_seconds = node.rollout.drain_timeout.as_secs();
            task.actions.extend(hook(HookPoint::PreDrain, self.drains()));
            task.actions.extend(self.drains().then_some(Action::Drain { cordon: cordons, timeout_seconds }));
            // A revert is to go back to what ran. The edited file is kept with the others that were replaced.
            task.actions.extend(self.as_running().map(|file| Action::Place { files: vec![file.clone()] }));
            task.actions.push(Action::Arm(self.arm(&change)));
            task.actions.extend(change);
            task.actions.push(Action::Confirm { unused: self.unused.clone() });
            if self.is_revertible() {
                task.recovery = self.recovery();
                task.recovery.extend(hook(HookPoint::PostReady, self.drains()));
                task.recovery.extend(cordons.then_some(Action::Uncordon));
            }
        }
        // Before the uncordon, so that a drained node whose hook failed gets it again in the next run.
        let is_back = !task.restarts().is_empty() || self.pending.is_some() || cordoned_by_us;
        task.actions.extend(hook(HookPoint::PostReady, is_back));
        task.actions.extend((cordons || cordoned_by_us).then_some(Action::Uncordon));
        task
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
        if let Some(old) = self.as_running().filter(|_| components.contains(&Kubelet))
            && files.iter().all(|file| file.path != old.path)
        {
            files.push(FileWrite::new(&old.path, old.mode, &self.work.updates[&Kubelet].text_after));
        }
        (!files.is_empty()).then_some(Action::Write { files })
    }

    /// Whether a running etcd pod makes way for another, which the kubelet is then helped to start. Where that costs
    /// the quorum, the other API servers hang too, and a new kubelet would wait on them longer than the old one.
    fn swaps_etcd(&self) -> bool {
        let loses_quorum = self.spares.iter().any(|it| it.component == Etcd && it.needed > 0 && !it.is_enough());
        self.update(Etcd).is_some_and(|update| update.restarts_by_itself) && !self.is_repair() && !loses_quorum
    }

    fn is_pending(&self, component: Component) -> bool {
        self.pending.is_some_and(|pending| pending.contains(&component))
    }

    fn static_pods(&self) -> impl Iterator<Item = Component> {
        ORDER.into_iter().filter(|component| self.work.updates.contains_key(component))
    }

    fn touches_static_pods(&self) -> bool {
        self.static_pods().any(|component| self.update(component).is_some() || self.is_pending(component))
    }

    /// Whether the kubelet cannot be relied on to follow a changed manifest without a restart.
    fn is_repair(&self) -> bool {
        let machine = self.work.site.machine;
        self.static_pods().any(|component| self.update(component).is_some())
            && (self.work.updates.values().any(|update| update.is_stuck)
                || !machine.is_healthy(ApiServer)
                || !machine.is_healthy(Kubelet)
                || self.registered.is_some_and(|node| node.readiness == Readiness::Silent))
    }

    fn checks(&self) -> Vec<Action> {
        let mut checks: Vec<Action> = self.spares.iter().filter_map(Spare::check).collect();
        // A kubelet that has not yet reached the API would never start a changed static pod.
        if self.touches_static_pods() && !self.is_repair() && self.pending.is_none() {
            checks.push(Action::Await(Await { component: Kubelet, fresh: false, ready: false, args: None }));
        }
        checks
    }

    fn change(&self) -> Vec<Action> {
        let files: Vec<FileWrite> = self.work.files.iter().chain(&self.records).cloned().collect();
        let mut actions = Vec::from_iter((!files.is_empty()).then_some(Action::Write { files }));
        if self.is_repair() {
            actions.extend(self.writes(&Component::ALL));
            actions.extend(self.restarts(&ORDER).chain([Action::Restart { component: Kubelet }]));
            actions.extend(self.static_pods().map(|component| self.awaiting(component)));
            actions.push(self.kubelet_awaited(true));
            // The kubelet may have replaced a pod only after that pod had been checked.
            actions.extend(self.static_pods().map(check).chain(self.elections()));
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
            actions.extend([Action::StartNewEtcd, self.awaiting(Etcd), check(ApiServer), self.kubelet_awaited(false)]);
        } else if self.static_pods().any(|it| it == Etcd) && self.is_involved(Etcd) {
            actions.extend(self.restarts(&[Etcd]).chain([self.awaiting(Etcd)]));
        }
        actions.extend(self.writes(&ORDER[1..]).into_iter().chain(self.restarts(&ORDER[1..])));
        // The rest may exit while the one that they depend on is away, and must come back too.
        let awaited = self.static_pods().filter(|&it| it != Etcd && self.touches_static_pods());
        actions.extend(awaited.map(|it| self.awaiting(it)).chain(self.elections()));
        actions
    }

    fn kubelet_change(&self) -> Vec<Action> {
        if self.update(Kubelet).is_none() {
            return Vec::from_iter(self.is_pending(Kubelet).then(|| self.kubelet_awaited(false)));
        }
        let mut actions = Vec::from_iter(self.writes(&[Kubelet]));
        actions.extend([Action::Restart { component: Kubelet }, self.kubelet_awaited(true)]);
        // A kubelet with other settings may make its static pods anew, or fail to.
        actions.extend(self.static_pods().filter(|&it| self.work.site.machine.is_healthy(it)).map(check));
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
        let ready = self.registered.is_some_and(|node| node.readiness == Readiness::Ready);
        let args = self.work.updates.get(&Kubelet).map(|update| update.args_after.clone());
        Action::Await(Await { component: Kubelet, fresh, ready, args })
    }

    fn elections(&self) -> impl Iterator<Item = Action> {
        [ControllerManager, Scheduler].into_iter().filter_map(|component| self.election(component))
    }

    /// Some settings crash a component only once it leads.
    fn election(&self, component: Component) -> Option<Action> {
        let after = &self.work.updates.get(&component).filter(|_| self.is_involved(component))?.after;
        let is_off = after.text("leader-elect") == Some("false")
            || after.get("/leaderElection/leaderElect").is_some_and(|it| it == false);
        let lease = after.text("leader-elect-resource-name").or(after.text("/leaderElection/resourceName"));
        let is_elsewhere =
            after.0.keys().any(|name| name.ends_with("resource-namespace") || name.ends_with("resourceNamespace"));
        (!is_off && !is_elsewhere)
            .then(|| Action::AwaitLeader { component, lease: lease.unwrap_or(component.name()).into() })
    }

    fn arm(&self, change: &[Action]) -> Arm {
        let site = &self.work.site;
        let written = change.iter().flat_map(|action| match action {
            Action::Write { files } => &files[..],
            _ => &[],
        });
        let digest = |path: &str| match self.as_running().filter(|file| file.path == path) {
            Some(file) => digest(file.content.as_deref().unwrap_or_default()),
            None => site.machine.files.get(path).map_or("none", |file| &file.digest).to_owned(),
        };
        let root =
            self.work.updates.get(&Kubelet).and_then(|it| it.after.text("root-dir")).unwrap_or("/var/lib/kubelet");
        let checkpoints = [(&CPU_POLICY[..], "cpu_manager_state"), (&MEMORY_POLICY[..], "memory_manager_state")];
        let checkpoints = checkpoints.into_iter().filter(|(settings, _)| self.kubelet_changes(settings));
        Arm {
            revert_after_seconds: self.is_revertible().then(|| timer_seconds(site.node.rollout.timeout)),
            resumes: self.pending.is_some(),
            components: Component::ALL.into_iter().filter(|&component| self.update(component).is_some()).collect(),
            checkpoints: checkpoints.map(|(_, name)| format!("{root}/{name}")).collect(),
            files: written.map(|file| (file.path.clone(), digest(&file.path))).collect(),
            undo: Vec::new(),
        }
    }

    /// Once new data has been written under one of these changes, going back would lose it.
    pub fn is_revertible(&self) -> bool {
        let encrypts = self.update(ApiServer).is_some_and(|it| super::risks::encryption::is_changed(self.work, it));
        let moves_data = self.update(Etcd).is_some_and(|it| {
            image_tag(&it.before) != image_tag(&it.after) || etcd_data(&it.before) != etcd_data(&it.after)
        });
        !encrypts && !moves_data && !self.work.site.machine.pending_is_manual
    }

    /// Only what worked before the change is waited for.
    fn recovery(&self) -> Vec<Action> {
        let machine = self.work.site.machine;
        let restored = |component: Component| {
            let update = self.work.updates.get(&component).filter(|update| !update.is_stuck && self.pending.is_none());
            Action::Await(Await {
                component,
                fresh: false,
                ready: false,
                args: update.map(|it| it.args_before.clone()),
            })
        };
        let worked = self.static_pods().chain([Kubelet]).filter(|&it| machine.is_healthy(it) || self.is_pending(it));
        [Action::Revert].into_iter().chain(worked.map(restored)).collect()
    }

    fn kubelet_changes(&self, settings: &[&str]) -> bool {
        let Some(update) = self.update(Kubelet) else { return false };
        let is_listed = |name: &str| {
            settings.iter().any(|it| name.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        };
        update.before.differing(&update.after).any(is_listed)
    }

    fn drains(&self) -> bool {
        // The pods of a node whose kubelet is silent would never finish terminating.
        let can_drain = self.registered.is_some_and(|node| node.readiness != Readiness::Silent)
            && self.work.site.machine.is_healthy(Kubelet);
        let is_needed = || {
            [&CPU_POLICY[..], &MEMORY_POLICY, &TOPOLOGY_POLICY].iter().any(|settings| self.kubelet_changes(settings))
                || self.work.remakes_pods()
                || super::risks::node::too_few_pods(self.work).is_some()
        };
        can_drain
            && match self.work.site.node.rollout.drain {
                Drain::Never => false,
                Drain::Always => self.work.restarts(Kubelet) || self.swaps_etcd(),
                Drain::Auto => is_needed(),
            }
    }
}

fn check(component: Component) -> Action {
    Action::Await(Await { component, fresh: false, ready: false, args: None })
}
