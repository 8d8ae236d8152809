//! The order of an upgrade: every API server before any kubelet, and the control plane's kubelets before the workers'.

use super::etcd::data_folder;
use super::kept::RESOLVER_PATCH;
use super::trials::Tried;
use super::work::{KUBEADM_FLAGS, kept_flags};
use super::{Round, STATIC_PODS, Step, Upgrade};
use crate::catalog::Component::{self, ApiServer, Etcd, Kubelet};
use crate::catalog::Minor;
use crate::kubeadm::certificates_in;
use crate::observe::{PROGRESS_PATH, Progress, Reached, Readiness};
use crate::plan::codes::{API_OUTAGE, ETCD_QUORUM};
use crate::plan::hooks::hook;
use crate::plan::risks::{self, node::too_few_pods};
use crate::plan::work::Work;
use crate::plan::{Action, Await, CORDONED, FileWrite, Plan, Task, rollout};
use crate::resolve::Role;
use crate::resolve::cluster::{Drain, HookPoint, Node, PATCHES_DIR};
use crate::source::Origin;

const KUBEADM_CONFIG: &str = "/var/lib/kubelet/config.yaml";

impl Upgrade<'_> {
    /// Fills in the plan's stages, and those that are foreseen. Gives the round that comes now.
    pub(super) fn stages(&self, works: &[Work], plan: &mut Plan) -> Round {
        let (control_plane, workers): (Vec<&Work>, Vec<&Work>) =
            works.iter().partition(|work| work.site.node.role == Role::ControlPlane);
        let due: Vec<&Work> = control_plane.iter().copied().filter(|work| self.needs_kubeadm(work.site.node)).collect();
        let add = |plan: &mut Plan, stages: Vec<Vec<Task>>| {
            let with_steps = |stage: Vec<Task>| stage.into_iter().filter(|task| !task.actions.is_empty()).collect();
            plan.stages.extend(stages.into_iter().map(with_steps).filter(|stage: &Vec<Task>| !stage.is_empty()));
            plan.stages.len()
        };
        let mut rounds = Vec::new();

        let ready = works.iter().filter(|work| self.after.is_none() && self.has_binaries(work.site.node));
        add(plan, vec![ready.map(|work| self.task(work.site.node, [self.check_binaries(work)])).collect()]);
        let repairs: Vec<Task> = works.iter().filter_map(|work| self.repair(work.site.node, Some(work))).collect();
        if !repairs.is_empty() {
            rounds.push((Round::Repair, add(plan, vec![repairs])));
        }
        let mut tried = Tried::clone(self.tried);
        add(plan, self.trials(&due, &mut tried, false));
        // A worker whose kubelet is new already would pass for done, once the control plane is.
        let ahead =
            workers.iter().map(|work| work.site.node).filter(|node| !due.is_empty() && self.has_new_kubelet(node));
        add(plan, vec![ahead.map(|node| self.task(node, self.begin(node))).collect()]);
        let unprepared: Vec<_> = due.iter().filter(|work| !self.has_binaries(work.site.node)).collect();
        if !unprepared.is_empty() {
            let prepare = |work: &&&Work| {
                let node = work.site.node;
                let before = self.begin(node).into_iter().chain(self.drop_pause_flag(work));
                // A package that restarts the kubelet, and so breaks it, must not reach the next node.
                vec![self.task(node, before.chain(self.prepare(work)).chain([check(Kubelet)]))]
            };
            rounds.push((Round::Binaries, add(plan, unprepared.iter().map(prepare).collect())));
        }
        if !due.is_empty() {
            add(plan, self.trials(&due, &mut tried, true));
            let stages = self.control_plane_stages(&due, plan);
            rounds.push((Round::ControlPlane, add(plan, stages)));
        } else if self.is_control_plane_done() {
            let repair = self.proxy_repair(plan);
            let uploads = self.task(self.at.gateway(), self.uploads(plan));
            add(plan, vec![repair.into_iter().collect(), vec![uploads]]);
        }
        if self.finishes_control_plane() {
            let task =
                |work: &Work| self.kubelet_task(work, due.iter().any(|it| it.site.node.name == work.site.node.name));
            add(plan, control_plane.iter().map(|work| vec![task(work)]).collect());
            let workers = workers.iter().map(|work| (work.site.node, task(work))).collect();
            add(plan, rollout::worker_stages(self.at.cluster, workers));
        }
        let (round, stages) = rounds.first().copied().unwrap_or((Round::Kubelets, plan.stages.len()));
        plan.later = plan.stages.split_off(stages);
        if self.finishes_control_plane() {
            plan.later.push(vec![self.task(self.at.gateway(), [Action::Upgrade(Step::ApplyRest)])]);
        }
        round
    }

    /// The kubelet of 1.35 refuses a flag that kubeadm takes out only later. By 1.34 it does nothing.
    fn drop_pause_flag(&self, work: &Work) -> Option<Action> {
        let text = work.site.machine.text(KUBEADM_FLAGS).filter(|_| self.target.series() == Minor(1, 35))?;
        let (before, rest) = text.split_once("--pod-infra-container-image=")?;
        let after = rest[rest.find([' ', '"', '\n']).unwrap_or(rest.len())..].trim_start_matches(' ');
        Some(Action::Place { files: vec![work.site.rewrite(KUBEADM_FLAGS, 0o644, format!("{before}{after}"))] })
    }

    fn control_plane_stages(&self, due: &[&Work], plan: &mut Plan) -> Vec<Vec<Task>> {
        let first = due[0].site.node;
        let is_untouched = self.api_servers().all(|version| version != self.target)
            && self.control_plane().all(|node| self.reached(node).is_none_or(|it| it == Reached::Begun));
        let label = format!("{}-{}", if is_untouched { "before" } else { "during" }, self.target);
        // The first node is also the first whose etcd may break, so another keeps a snapshot too.
        let other = self.control_plane().filter(|node| node.name != first.name).last();
        let keepers = [first].into_iter().chain(other).filter(|_| due[0].updates.contains_key(&Etcd));
        let snapshot = |node| self.task(node, [Action::Upgrade(Step::snapshot(node, label.clone()))]);
        let mut stages = vec![keepers.map(snapshot).collect(), vec![self.task(first, self.uploads(plan))]];
        let mut proxy = self.proxy_upload(plan).filter(|_| self.finishes_control_plane());
        for (done, work) in (1..).zip(due) {
            let node = work.site.node;
            let mut actions = self.spare(work);
            // A kubelet that has not yet reached the API would never start a changed static pod.
            actions.extend(static_pods(work).chain([Kubelet]).map(check));
            actions.extend(data_folder(work).map(|folder| Action::Upgrade(Step::CheckRoom { folder })));
            actions.extend(proxy.take_if(|_| done == due.len()));
            actions.extend(self.configure(work));
            // kubeadm watches only the mirror pods, which say little about the processes.
            actions.extend(static_pods(work).map(check));
            actions.extend(self.restorations(node));
            actions
                .push(Action::Place { files: self.after_kubeadm(work, file_of(&self.progress(Reached::Configured))) });
            stages.push(vec![self.task(node, actions)]);
        }
        let finding = match self.control_plane().count() {
            1 => Some(
                API_OUTAGE
                    .note(&Origin::default(), "this is the only control-plane node, so the API will be away briefly"),
            ),
            2 if due[0].updates.contains_key(&Etcd) => {
                let risk = ETCD_QUORUM
                    .warning(&Origin::default(), "etcd has two members, so it stops whenever one of them does");
                Some(risk.help("join a third control-plane node first"))
            }
            _ => None,
        };
        plan.findings.extend(finding.map(|finding| risks::on(finding, first)));
        stages
    }

    /// A worker gets its binaries only once it is drained, so that no new kubelet waits on disk for long.
    fn kubelet_task(&self, work: &Work, is_prepared: bool) -> Task {
        let node = work.site.node;
        let hook = |point| hook(self.at.resolved, node, point);
        let registered = self.at.registered(node);
        let is_ours = registered.is_some_and(|it| it.annotations.contains_key(CORDONED));
        let drains = self.drains(work);
        let cordon = drains && (is_ours || registered.is_some_and(|it| !it.unschedulable));

        let mut actions = self.spare(work);
        if self.reached(node).is_none() && !is_prepared {
            actions.push(self.record(if self.needs_kubeadm(node) { Reached::Begun } else { Reached::Configured }));
        }
        if drains {
            actions.extend(hook(HookPoint::PreDrain));
            actions.push(Action::Drain { cordon, timeout_seconds: node.rollout.drain_timeout.as_secs() });
        }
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
        actions.extend(static_pods(work).filter(|it| *it == ApiServer).map(check));
        let repoint = self.repoint_kubelet(node).map(|kubeadm| Action::Upgrade(Step::RepointKubelet(kubeadm)));
        actions.extend(repoint.into_iter().flat_map(|repoint| self.guarded(repoint)));
        actions.push(Action::Upgrade(Step::StartNewKubelet));
        actions.push(Action::Await(Await { component: Kubelet, fresh: true, ready: true, args: None }));
        actions.extend(static_pods(work).map(check));
        actions.extend(hook(HookPoint::PostReady));
        actions.extend((cordon || is_ours).then_some(Action::Uncordon));
        actions.push(self.prune(work, true));
        let end = FileWrite::removal(PROGRESS_PATH);
        let files = if node.role == Role::Worker { self.after_kubeadm(work, end) } else { vec![end] };
        actions.push(Action::Place { files });
        self.task(node, actions)
    }

    /// The skew policy asks for a drain before a kubelet of another minor starts.
    fn drains(&self, work: &Work) -> bool {
        let node = work.site.node;
        // The pods of a node whose kubelet is silent would never finish terminating.
        let can_drain = self.at.registered(node).is_some_and(|it| it.readiness != Readiness::Silent)
            && work.site.machine.is_healthy(Kubelet);
        let is_minor = self.kubelet(node).is_none_or(|version| version.series() != self.target.series());
        can_drain
            && match node.rollout.drain {
                Drain::Never => false,
                Drain::Always => true,
                Drain::Auto => is_minor || too_few_pods(work).is_some(),
            }
    }

    /// The files come first, so that kubeadm reads the new patches, and its own edits of the kubelet's flags stand.
    fn configure(&self, work: &Work) -> Vec<Action> {
        let (node, applies) = (work.site.node, self.is_first(work.site.node));
        // kubeadm writes its own config file, and none that the unit may name in its place.
        let unit = work.updates[&Kubelet].writes.iter().filter(|write| write.path != KUBEADM_CONFIG);
        let progress = self.progress(if applies { Reached::Applying } else { Reached::Begun });
        let mut files = vec![file_of(&self.with_kept(node, progress))];
        files.extend(work.files.iter().chain(&work.patches).chain(unit).cloned());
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
        let save = Step::SaveFiles { version: self.target, pki: pki.clone() };
        [Action::Upgrade(save), kubeadm, Action::Upgrade(Step::FlushFiles { pki })]
    }

    pub(super) fn prune(&self, work: &Work, finished: bool) -> Action {
        Action::Upgrade(Step::PruneBackups { version: self.target, finished, etcd_data: data_folder(work) })
    }

    /// On the control plane kubeadm has run already. What the file has changed since is what the new kubeadm staged.
    pub(super) fn mend_kubelet(&self, work: &Work) -> Option<Action> {
        let is_sure = |write: &&FileWrite| write.path != KUBEADM_CONFIG || !self.is_predicted(work);
        let writes = work.updates[&Kubelet].writes.iter().filter(is_sure);
        let files: Vec<FileWrite> = work.files.iter().chain(&work.patches).chain(writes).cloned().collect();
        (!files.is_empty()).then_some(Action::Place { files })
    }

    /// Waits until the other control-plane nodes can do without this one.
    fn spare(&self, work: &Work) -> Vec<Action> {
        let others = self.control_plane().filter(|peer| peer.name != work.site.node.name);
        let peers: Vec<String> = others.map(|peer| peer.name.clone()).collect();
        let wait = |component| Action::AwaitPeers { component, peers: peers.clone(), needed: peers.len() };
        static_pods(work).filter(|it| [Etcd, ApiServer].contains(it) && !peers.is_empty()).map(wait).collect()
    }

    fn prepare(&self, work: &Work) -> impl Iterator<Item = Action> {
        hook(self.at.resolved, work.site.node, HookPoint::Prepare).into_iter().chain([self.check_binaries(work)])
    }

    fn check_binaries(&self, work: &Work) -> Action {
        // A flag with no value could take the `--help` after it as one, and so start the kubelet.
        let kubelet_flags = kept_flags(work).filter(|arg| arg.value.is_some()).map(ToString::to_string).collect();
        Action::Upgrade(Step::CheckBinaries { version: self.target, kubelet_flags })
    }

    fn begin(&self, node: &Node) -> Option<Action> {
        self.reached(node).is_none().then(|| self.record(Reached::Begun))
    }

    fn record(&self, reached: Reached) -> Action {
        Action::Place { files: vec![file_of(&self.progress(reached))] }
    }

    fn progress(&self, reached: Reached) -> Progress {
        Progress {
            version: 1,
            to: self.target.to_string(),
            reached,
            cluster_info_readers: None,
            proxy_kubeconfig: None,
        }
    }

    pub(super) fn task(&self, node: &Node, actions: impl IntoIterator<Item = Action>) -> Task {
        let gateway = if node.role == Role::ControlPlane { node } else { self.at.gateway() };
        Task { gateway: gateway.name.clone(), actions: actions.into_iter().collect(), ..self.at.task_on(node) }
    }
}

fn file_of(progress: &Progress) -> FileWrite {
    FileWrite::new(PROGRESS_PATH, 0o600, format!("{}\n", serde_json::json!(progress)))
}

fn static_pods<'a>(work: &'a Work) -> impl Iterator<Item = Component> + 'a {
    STATIC_PODS.into_iter().filter(|component| work.updates.contains_key(component))
}

pub(super) fn check(component: Component) -> Action {
    Action::Await(Await { component, fresh: false, ready: false, args: None })
}
