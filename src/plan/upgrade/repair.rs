//! Mends a node that an earlier run of this upgrade has left broken, by a power cut or by a setting that crashes.

use serde_json::json;

use super::progress::Upgrade;
use crate::catalog::Component::{self, ApiServer, Etcd, Kubelet};
use crate::catalog::Version;
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::{HookPoint, Node};
use crate::observe::{Reached, Readiness};
use crate::plan::codes::{CLUSTER_NAME, MIXED_CLUSTERS, REJECTED_FLAG, WRONG_NODE};
use crate::plan::resources::components::{runtime_socket, static_pod, verify};
use crate::plan::{Action, Await, Change, Draft, FileWrite, Phase, Subject, Task, UpgradeStep, Work, risks};
use crate::source::to_yaml;

const FIRST_WITH_INSTANCE_CONFIG: Version = Version::new(1, 34, 0);

impl<'a> Upgrade<'a> {
    /// The repairs and nothing else, where the rest cannot be planned before them: without the API, or from torn files.
    pub(super) fn repair_alone(&self) -> Option<Draft> {
        let broken: Vec<&Node> = self.at.selected().filter(|node| self.needs_repair(node)).collect();
        if broken.is_empty() || (self.at.api().is_some() && !broken.iter().any(|node| self.is_torn(node))) {
            return None;
        }
        let mut draft = Draft::with_findings(risks::cluster::check(self.at));
        draft.findings.retain(|it| [&WRONG_NODE, &MIXED_CLUSTERS, &CLUSTER_NAME].contains(&it.code));
        let mut tasks = Vec::new();
        for node in broken {
            let work = if self.has_binaries(node) { Work::of(self.at, node, true, &mut draft) } else { None };
            draft.report(node, work.iter().flat_map(|work| self.judge_repair(work)));
            draft.report(node, self.other_work(node, &self.at.observed.machines[&node.name]));
            draft.changes.push(Change::new(Subject::Node, "upgrade", "interrupted", "finished").on(node));
            tasks.extend(self.repair(node, work.as_ref()));
        }
        draft.at_once(Phase::Repair, tasks);
        draft.at_once(Phase::AfterUpgrade, [self.at.task(self.at.gateway(), [Action::Upgrade(UpgradeStep::GoOn)])]);
        draft.round_ends_with = Some(Phase::Repair);
        Some(draft)
    }

    /// A torn file shows nothing of what the node ran with, so no risk can be read from it.
    fn judge_repair(&self, work: &Work) -> Vec<Finding> {
        if !self.is_torn(work.site.node) {
            return self.judge(work);
        }
        verify::verify(work).into_iter().filter(|it| *it.code != REJECTED_FLAG).collect()
    }

    fn is_interrupted(&self, node: &Node) -> bool {
        self.after.is_none() && self.reached(node).is_some() && self.at.scope.selected.contains(&node.name)
    }

    pub(super) fn needs_repair(&self, node: &Node) -> bool {
        let is_returning = || {
            let is_ready = self.at.readiness(node) == Readiness::Ready;
            node.role == Role::ControlPlane && !is_ready && !self.is_control_plane_done()
        };
        self.is_interrupted(node) && (self.is_torn(node) || !self.down(node).is_empty() || is_returning())
    }

    fn is_torn(&self, node: &Node) -> bool {
        let has_lost = |component| self.at.observed.machines[&node.name].manifest(component).is_none();
        !self.installed[&node.name].torn.is_empty()
            || self.reinstallation(node).is_some()
            || self.lost_instance_config(node).is_some()
            || (self.has_binaries(node) && self.static_pods_of(node).any(has_lost))
    }

    /// The `prepare` hook, if a program that it installed does not run.
    fn reinstallation(&self, node: &Node) -> Option<Action> {
        let installed = &self.installed[&node.name];
        let is_broken = installed.kubeadm.is_none() || installed.kubelet.is_none() || installed.has_empty_kubectl;
        if is_broken { self.at.hook(node, HookPoint::Prepare) } else { None }
    }

    /// kubeadm moves the socket from the Node to this file, and cannot run again if it is in neither.
    fn lost_instance_config(&self, node: &Node) -> Option<FileWrite> {
        let socket = self.installed[&node.name].unmoved_socket.as_ref()?;
        let is_on_node =
            self.at.registered(node).is_some_and(|it| it.annotations.contains_key(runtime_socket::ANNOTATION));
        if self.target < FIRST_WITH_INSTANCE_CONFIG || is_on_node {
            return None;
        }
        let config = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": socket,
        });
        Some(FileWrite::new(runtime_socket::INSTANCE_CONFIG, 0o644, to_yaml(&config)))
    }

    fn static_pods_of(&self, node: &Node) -> impl Iterator<Item = Component> + use<'a> {
        let components = &self.at.resolved.groups[node.group].components;
        static_pod::ORDER.into_iter().filter(move |it| components.contains_key(it))
    }

    /// The static pods that the repair waits for. Some may only be starting, and kubeadm takes a crash loop for a success.
    pub(super) fn down(&self, node: &Node) -> Vec<Component> {
        let machine = &self.at.observed.machines[&node.name];
        let is_down = |it: &Component| !machine.is_healthy(*it) || machine.manifest(*it).is_none();
        self.static_pods_of(node).filter(|it| self.is_interrupted(node) && is_down(it)).collect()
    }

    /// Whether kubeadm has come as far as this manifest. It is then written anew, since the old etcd may no longer read
    /// the data.
    fn is_replaced(&self, node: &Node, component: Component) -> bool {
        self.at.observed.machines[&node.name].manifest(component).is_none()
            || match component {
                Etcd => self.installed[&node.name].has_swapped_etcd || self.has_new_manifest(node, ApiServer),
                _ => self.has_new_manifest(node, component),
            }
    }

    pub(super) fn repair(&self, node: &Node, work: Option<&Work>) -> Option<Task> {
        if !self.needs_repair(node) {
            return None;
        }
        let installed = &self.installed[&node.name];
        let work = if self.has_binaries(node) { work } else { None };
        let mut actions = Vec::new();
        if let Some(hook) = self.reinstallation(node) {
            let check = UpgradeStep::CheckBinaries { version: self.target, kubelet_flags: Vec::new() };
            actions.extend([hook, Action::Upgrade(check)]);
        }
        if !installed.torn.is_empty() {
            actions.push(Action::Upgrade(UpgradeStep::RestoreFiles { paths: installed.torn.clone() }));
        }
        actions.extend(self.lost_instance_config(node).map(|file| Action::Place { files: vec![file] }));
        // A worker's own turn brings its kubelet back.
        if node.role == Role::Worker {
            return Some(Task { is_repair: true, ..self.at.task(node, actions) });
        }
        actions.extend(work.and_then(|work| self.new_manifests(work)));
        if installed.running_kubelet.is_none() && self.reached(node) == Some(Reached::Configured) {
            actions.extend(work.and_then(|work| self.mend_kubelet(work)));
        }
        // One that started without its API server follows no changed manifest. An old one must not be replaced yet.
        let is_stuck = |running: Version| running.serves(self.target) && !actions.is_empty();
        if installed.running_kubelet.is_none_or(is_stuck) {
            actions.push(Action::Upgrade(UpgradeStep::StartNewKubelet));
        }
        actions.extend(self.static_pods_of(node).map(Action::check));
        actions.push(Action::Await(Await { component: Kubelet, fresh: false, ready: true, args: None }));
        Some(Task { is_repair: true, ..self.at.task(node, actions) })
    }

    /// As the node's new kubeadm has staged them.
    fn new_manifests(&self, work: &Work) -> Option<Action> {
        let node = work.site.node;
        let replaced: Vec<Component> = self.down(node).into_iter().filter(|it| self.is_replaced(node, *it)).collect();
        let manifests = replaced.iter().filter_map(|it| work.updates.get(it)).flat_map(|update| &update.writes);
        if replaced.is_empty() {
            None
        } else {
            Action::place(work.files_for_upgrade().chain(manifests).cloned().collect())
        }
    }
}
