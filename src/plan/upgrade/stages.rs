//! The tasks of an upgrade, phase by phase.

use super::etcd::data_folder;
use super::kept::RESOLVER_PATCH;
use super::progress::Upgrade;
use super::work::kept_flags;
use crate::catalog::Component::{ApiServer, Etcd, Kubelet};
use crate::catalog::Minor;
use crate::kubeadm::certificates_in;
use crate::model::Role;
use crate::model::cluster::{HookPoint, Node, PATCHES_DIR};
use crate::observe::{PROGRESS_PATH, Progress, Reached};
use crate::plan::codes::{API_OUTAGE, ETCD_QUORUM};
use crate::plan::resources::components::runtime_socket::KUBEADM_FLAGS;
use crate::plan::risks::node::too_few_pods;
use crate::plan::{Action, Await, Draft, FileWrite, NodeTask, Phase, Task, UpgradeStep, Work};
use crate::source::Origin;

const KUBEADM_CONFIG: &str = "/var/lib/kubelet/config.yaml";

impl Upgrade<'_> {
    /// The round ends with the first phase after which the nodes must be read again.
    pub(super) fn add_tasks(&self, works: &[Work], draft: &mut Draft) {
        let at = self.at;
        let (control_plane, workers): (Vec<&Work>, Vec<&Work>) =
            works.iter().partition(|work| work.site.node.role == Role::ControlPlane);
        let due: Vec<&Work> = control_plane.into_iter().filter(|work| self.needs_kubeadm(work.site.node)).collect();

        let ready = works.iter().filter(|work| self.after.is_none() && self.has_binaries(work.site.node));
        draft.at_once(Phase::CheckBinaries, ready.map(|work| at.task(work.site.node, [self.check_binaries(work)])));
        let repairs: Vec<Task> = works.iter().filter_map(|work| self.repair(work.site.node, Some(work))).collect();
        if !repairs.is_empty() {
            draft.round_ends_with = Some(Phase::Repair);
            draft.at_once(Phase::Repair, repairs);
        }
        let mut tried = self.tried.clone();
        for stage in self.trials(&due, &mut tried, false) {
            draft.at_once(Phase::Trials, stage);
        }
        // A worker whose kubelet is new already would pass for done, once the control plane is.
        let ahead =
            workers.iter().map(|work| work.site.node).filter(|node| !due.is_empty() && self.has_new_kubelet(node));
        draft.at_once(Phase::InstallBinaries, ahead.map(|node| at.task(node, self.begin(node))));
        for work in due.iter().filter(|work| !self.has_binaries(work.site.node)) {
            let before = self.begin(work.site.node).into_iter().chain(self.drop_pause_flag(work));
            // A package that restarts the kubelet, and so breaks it, must not reach the next node.
            let steps = before.chain(self.prepare(work)).chain([Action::check(Kubelet)]);
            draft.at_once(Phase::InstallBinaries, [at.task(work.site.node, steps)]);
            draft.round_ends_with.get_or_insert(Phase::InstallBinaries);
        }
        if !due.is_empty() {
            for stage in self.trials(&due, &mut tried, true) {
                draft.at_once(Phase::UpgradeControlPlane, stage);
            }
            self.upgrade_control_plane(&due, draft);
            draft.round_ends_with.get_or_insert(Phase::UpgradeControlPlane);
        } else if self.is_control_plane_done() {
            let repair = self.proxy_repair(draft);
            let uploads = at.task(at.gateway(), self.uploads(draft));
            draft.in_turn(Phase::UpgradeKubeProxy, repair.into_iter().chain([uploads]));
        }
        if self.finishes_control_plane() {
            let is_prepared = |node: &Node| due.iter().any(|it| it.site.node.name == node.name);
            let tasks = works.iter().map(|work| (work.site.node, self.kubelet_task(work, is_prepared(work.site.node))));
            draft.node_by_node(Phase::UpgradeKubelets, at.cluster, tasks.collect());
            draft.at_once(Phase::AfterUpgrade, [at.task(at.gateway(), [Action::Upgrade(UpgradeStep::ApplyRest)])]);
        }
        draft.round_ends_with.get_or_insert(Phase::UpgradeKubelets);
    }

    /// The kubelet of 1.35 refuses a flag that kubeadm takes out only later. By 1.34 it does nothing.
    fn drop_pause_flag(&self, work: &Work) -> Option<Action> {
        if self.target.series() != Minor(1, 35) {
            return None;
        }
        let text = work.site.machine.text(KUBEADM_FLAGS)?;
        let (before, rest) = text.split_once("--pod-infra-container-image=")?;
        let after = rest[rest.find([' ', '"', '\n']).unwrap_or(rest.len())..].trim_start_matches(' ');
        Some(Action::Place { files: vec![work.site.rewrite(KUBEADM_FLAGS, 0o644, format!("{before}{after}"))] })
    }

    fn upgrade_control_plane(&self, due: &[&Work], draft: &mut Draft) {
        let first = due[0].site.node;
        let is_untouched = self.api_servers().all(|version| version != self.target)
            && self.control_plane().all(|node| self.reached(node).is_none_or(|it| it == Reached::Begun));
        let label = format!("{}-{}", if is_untouched { "before" } else { "during" }, self.target);
        let has_etcd = due[0].updates.contains_key(&Etcd);
        if has_etcd {
            // The first node is also the first whose etcd may break, so another keeps a snapshot too.
            let other = self.control_plane().filter(|node| node.name != first.name).last();
            let snapshot =
                |node: &Node| self.at.task(node, [Action::Upgrade(UpgradeStep::snapshot(node, label.clone()))]);
            draft.at_once(Phase::UpgradeControlPlane, [first].into_iter().chain(other).map(snapshot));
        }
        let uploads = self.uploads(draft);
        draft.at_once(Phase::UpgradeControlPlane, [self.at.task(first, uploads)]);
        let mut proxy = self.proxy_upload(draft);
        for (done, work) in (1..).zip(due) {
            let node = work.site.node;
            let mut actions = self.spare(work);
            // A kubelet that has not yet reached the API would never start a changed static pod.
            actions.extend(work.static_pods().chain([Kubelet]).map(Action::check));
            actions.extend(data_folder(work).map(|folder| Action::Upgrade(UpgradeStep::CheckRoom { folder })));
            if done == due.len() && self.finishes_control_plane() {
                actions.extend(proxy.take());
            }
            actions.extend(self.configure(work));
            // kubeadm watches only the mirror pods, which say little about the processes.
            actions.extend(work.static_pods().map(Action::check));
            actions.extend(self.restorations(node));
            actions.push(Action::Place { files: self.after_kubeadm(work, self.progress(Reached::Configured, None)) });
            draft.at_once(Phase::UpgradeControlPlane, [self.at.task(node, actions)]);
        }
        let members = self.control_plane().count();
        if members == 1 {
            let message = "this is the only control-plane node, so the API will be away briefly";
            draft.report(first, [API_OUTAGE.note(&Origin::default(), message)]);
        } else if members == 2 && has_etcd {
            let risk =
                ETCD_QUORUM.warning(&Origin::default(), "etcd has two members, so it stops whenever one of them does");
            draft.report(first, [risk.help("join a third control-plane node first")]);
        }
    }

    /// A worker gets its binaries only once it is drained, so that no new kubelet waits on disk for long.
    fn kubelet_task(&self, work: &Work, is_prepared: bool) -> Task {
        let node = work.site.node;
        let mut task = NodeTask::on(self.at, node).run(self.spare(work));
        if self.reached(node).is_none() && !is_prepared {
            task = task.run([self.record(if self.needs_kubeadm(node) { Reached::Begun } else { Reached::Configured })]);
        }
        // The skew policy asks for a drain before a kubelet of another minor starts.
        let is_minor = self.kubelet(node).is_none_or(|version| version.series() != self.target.series());
        task = task.drain(true, is_minor || too_few_pods(work).is_some());

        let mut actions = Vec::new();
        if !is_prepared && !self.has_binaries(node) {
            actions.extend(self.prepare(work));
        }
        // Also where kubeadm has run before, since the file may have been mended after a kubelet failed.
        if node.role == Role::Worker {
            actions.extend(self.configure(work));
        } else if !is_prepared {
            actions.extend(self.mend_kubelet(work));
        }
        // The kubelet must find its API server up when it starts, or it will follow no manifest.
        actions.extend(work.static_pods().filter(|it| *it == ApiServer).map(Action::check));
        let repoint = self.repoint_kubelet(node).map(|kubeadm| Action::Upgrade(UpgradeStep::RepointKubelet(kubeadm)));
        actions.extend(repoint.into_iter().flat_map(|repoint| self.guarded(repoint)));
        actions.push(Action::Upgrade(UpgradeStep::StartNewKubelet));
        actions.push(Action::Await(Await { component: Kubelet, fresh: true, ready: true, args: None }));
        actions.extend(work.static_pods().map(Action::check));
        let mut task = task.run(actions).lift_old_cordon().finish();
        let end = FileWrite::removal(PROGRESS_PATH);
        let files = if node.role == Role::Worker { self.after_kubeadm(work, end) } else { vec![end] };
        task.actions.extend([self.prune(work, true), Action::Place { files }]);
        task
    }

    /// The files come first, so that kubeadm reads the new patches, and its own edits of the kubelet's flags stand.
    fn configure(&self, work: &Work) -> Vec<Action> {
        let (node, applies) = (work.site.node, self.is_first(work.site.node));
        // kubeadm writes its own config file, and none that the unit may name in its place.
        let unit = work.updates[&Kubelet].writes.iter().filter(|write| write.path != KUBEADM_CONFIG);
        let mut files = vec![self.progress(if applies { Reached::Applying } else { Reached::Begun }, Some(node))];
        files.extend(work.files_for_upgrade().chain(&work.patches).chain(unit).cloned());
        files.extend(work.record(&self.at.cluster.name).into_iter().chain(self.resolver_patch(work)));

        let is_patch = |path: &str| path.strip_prefix(PATCHES_DIR).is_some_and(|name| name.starts_with('/'));
        let is_removed = |path: &str| files.iter().any(|file| file.path == path && file.content.is_none());
        let has_patches = files.iter().any(|file| file.content.is_some() && is_patch(&file.path))
            || work.site.machine.files_below(PATCHES_DIR).any(|path| !is_removed(path));
        let kubeadm = Action::Kubeadm(self.kubeadm_upgrade(node, applies, has_patches));
        [Action::Place { files }].into_iter().chain(self.guarded(kubeadm)).collect()
    }

    /// Takes away what only kubeadm was to read, and then records how far the node has come.
    fn after_kubeadm(&self, work: &Work, record: FileWrite) -> Vec<FileWrite> {
        let patch = self.resolver_patch(work).map(|_| FileWrite::removal(format!("{PATCHES_DIR}/{RESOLVER_PATCH}")));
        patch.into_iter().chain([record]).collect()
    }

    /// A run of kubeadm that a power cut cannot leave the node the worse for.
    fn guarded(&self, kubeadm: Action) -> [Action; 3] {
        let pki = certificates_in(self.at.cluster.cluster_configuration.text_at("/certificatesDir")).to_string();
        let save = UpgradeStep::SaveFiles { version: self.target, pki: pki.clone() };
        [Action::Upgrade(save), kubeadm, Action::Upgrade(UpgradeStep::FlushFiles { pki })]
    }

    pub(super) fn prune(&self, work: &Work, finished: bool) -> Action {
        Action::Upgrade(UpgradeStep::PruneBackups { version: self.target, finished, etcd_data: data_folder(work) })
    }

    /// On the control plane kubeadm has run already. What the file has changed since is what the new kubeadm staged.
    pub(super) fn mend_kubelet(&self, work: &Work) -> Option<Action> {
        let is_sure = |write: &&FileWrite| write.path != KUBEADM_CONFIG || !self.is_predicted(work);
        let writes = work.updates[&Kubelet].writes.iter().filter(is_sure);
        Action::place(work.files_for_upgrade().chain(&work.patches).chain(writes).cloned().collect())
    }

    /// Waits until the other control-plane nodes can do without this one.
    fn spare(&self, work: &Work) -> Vec<Action> {
        let others = self.control_plane().filter(|peer| peer.name != work.site.node.name);
        let peers: Vec<String> = others.map(|peer| peer.name.clone()).collect();
        let wait = |component| Action::AwaitPeers { component, peers: peers.clone(), needed: peers.len() };
        work.static_pods().filter(|it| [Etcd, ApiServer].contains(it) && !peers.is_empty()).map(wait).collect()
    }

    fn prepare(&self, work: &Work) -> impl Iterator<Item = Action> {
        self.at.hook(work.site.node, HookPoint::Prepare).into_iter().chain([self.check_binaries(work)])
    }

    fn check_binaries(&self, work: &Work) -> Action {
        // A flag with no value could take the `--help` after it as one, and so start the kubelet.
        let kubelet_flags = kept_flags(work).filter(|arg| arg.value.is_some()).map(ToString::to_string).collect();
        Action::Upgrade(UpgradeStep::CheckBinaries { version: self.target, kubelet_flags })
    }

    fn begin(&self, node: &Node) -> Option<Action> {
        if self.reached(node).is_none() { Some(self.record(Reached::Begun)) } else { None }
    }

    fn record(&self, reached: Reached) -> Action {
        Action::Place { files: vec![self.progress(reached, None)] }
    }

    /// Before kubeadm runs on a node, the record also keeps what that will overwrite in the cluster, for a later run.
    fn progress(&self, reached: Reached, before_kubeadm_on: Option<&Node>) -> FileWrite {
        let cluster_info_readers = before_kubeadm_on.and_then(|node| self.cluster_info_readers(node));
        let proxy_kubeconfig = before_kubeadm_on.and_then(|node| self.proxy_kubeconfig(node));
        let progress =
            Progress { version: 1, to: self.target.to_string(), reached, cluster_info_readers, proxy_kubeconfig };
        FileWrite::new(PROGRESS_PATH, 0o600, format!("{}\n", serde_json::json!(progress)))
    }
}
