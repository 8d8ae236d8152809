//! The plan of `certs renew`.

use std::collections::BTreeMap;

use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Scheduler};
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::Node;
use crate::observe::{Holder, Machine};
use crate::plan::codes::{
    CANNOT_RENEW, CHANGE_PENDING, CLUSTER_NAME, MIXED_CLUSTERS, NOT_JOINED, RESTORE_UNFINISHED, UNMANAGEABLE_NODE,
    WRONG_NODE,
};
use crate::plan::peers::{self, Health};
use crate::plan::resources::certificates::inventory::{Entry, Renewal, State, inventory};
use crate::plan::resources::kube_proxy_shelf;
use crate::plan::risks::{self, on};
use crate::plan::{
    Action, CertificateStep, Change, Draft, Listener, NodeTask, Phase, Plan, Situation, Subject, Task, named_files,
    reasons,
};
use crate::render::Signing;
use crate::report::name_list;
use crate::source::Origin;

/// What is renewed on one node.
struct Renewals<'a> {
    at: Situation<'a>,
    node: &'a Node,
    machine: &'a Machine,
    entries: Vec<Entry<'a>>,
    /// Some node has the key with which the controller manager signs a kubelet's request.
    can_sign: bool,
}

pub fn renew(at: Situation) -> Plan {
    let mut draft = Draft::with_findings(risks::cluster::check(at));
    // How else the file differs from the cluster is `apply`'s concern, and must not stand in a renewal's way.
    draft.findings.retain(|it| {
        [&WRONG_NODE, &MIXED_CLUSTERS, &CLUSTER_NAME, &UNMANAGEABLE_NODE, &RESTORE_UNFINISHED].contains(&it.code)
    });
    let can_sign =
        at.observed.machines.values().any(|it| it.certificates.in_folder("ca.crt").is_some_and(|ca| ca.has_key));
    let renewals =
        at.members().map(|(node, machine)| Renewals { at, node, machine, entries: inventory(machine), can_sign });
    let (mut control_plane, workers): (Vec<_>, Vec<_>) = renewals.partition(|it| it.node.role == Role::ControlPlane);
    for renewals in control_plane.iter().chain(&workers) {
        draft.changes.extend(renewals.changes());
        draft.report(renewals.node, renewals.findings());
    }

    draft.findings.extend(at.selected().filter_map(|node| passed_over(node, at.observed.machines.get(&node.name)?)));

    let mut health = Health::of(at);
    control_plane.sort_by_key(|it| (health.is_whole(&it.node.name), !it.is_interrupted()));
    let lapsed = || control_plane.iter().filter(|it| it.has_lapsed());
    draft.at_once(Phase::Repair, lapsed().map(Renewals::rescue));
    lapsed().for_each(|it| health.assume_healthy(Etcd, &it.node.name));
    for renewals in &control_plane {
        let task = renewals.control_plane_task(&mut health, &mut draft);
        draft.at_once(Phase::ControlPlane, [task]);
    }
    let workers =
        workers.iter().map(|it| (it.node, it.task(NodeTask::on(at, it.node), it.kubelet_steps(it.bootstrap()))));
    draft.in_batches(Phase::Workers, at.cluster, workers.collect());
    kube_proxy_shelf::make_room(at, &mut draft);
    draft.findings.extend(risks::node::replaced_kubelets(at, &draft));
    draft.findings.extend(named_files::of_renewal(at, &draft));
    reasons::explain_silent_tasks(&mut draft);
    at.plan(draft)
}

/// A kubelet without its kubeconfig is not running, and would start nothing that a renewal stops.
fn passed_over(node: &Node, machine: &Machine) -> Option<Finding> {
    if machine.is_member() {
        return None;
    }
    let finding = if machine.certificates.folder.is_some() {
        let error = NOT_JOINED.error(&node.origin, "the kubelet has no kubeconfig, or the node's join was cut short");
        error.help("put the kubeconfig back, even if it has expired; or use `--skip`")
    } else {
        NOT_JOINED.note(&node.origin, "nodes that have not joined are left out")
    };
    Some(on(finding, node))
}

impl<'a> Renewals<'a> {
    fn of_kind(&self, renewal: Renewal) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(move |entry| entry.renewal == renewal)
    }

    /// The kubelet's client certificate, if its own rotation has not kept it valid.
    fn stale_client(&self) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.file.holder == Holder::KubeletClient && entry.state() != State::Valid)
    }

    fn renewed(&self) -> impl Iterator<Item = &Entry<'a>> {
        let client = self.bootstrap().and(self.stale_client());
        self.of_kind(Renewal::Kubeadm).chain(self.of_kind(Renewal::SelfSigned)).chain(client)
    }

    fn is_interrupted(&self) -> bool {
        self.machine.pending.is_some() && !self.at.has_pending_proxy(self.node)
    }

    fn has_lapsed(&self) -> bool {
        let is_void = |entry: &Entry| matches!(entry.state(), State::Expired | State::Unreadable);
        self.renewed().any(|entry| entry.renewal != Renewal::SelfSigned && is_void(entry))
    }

    fn changes(&self) -> Vec<Change> {
        let change = |entry: &Entry| {
            let verb = if entry.state() == State::Expired { "expired" } else { "expires" };
            let from = entry.end().map_or("unreadable".into(), |end| format!("{verb} {end:.10}"));
            Change::new(Subject::Certificates, entry.name.as_str(), from, "renewed").on(self.node)
        };
        self.renewed().map(change).collect()
    }

    fn signing(&self) -> Signing {
        let mut signing = Signing::new(self.at.resolved, self.node);
        if let Some(version) = self.machine.kubeadm.filter(|it| it.series() != self.at.resolved.version.series()) {
            signing.adapt_to(version);
        }
        // A renewal works where the certificates are, even if the file would have them elsewhere.
        if let Some(folder) = &self.machine.certificates.folder {
            signing.cluster["certificatesDir"] = folder.as_str().into();
        }
        signing
    }

    fn findings(&self) -> Vec<Finding> {
        let (machine, nowhere) = (self.machine, &Origin::default());
        let mut findings = Vec::new();
        // A renewal would confirm the change without proving the units that it was to restart.
        let needs_apply = machine.pending_is_manual || !machine.daemons.interrupted.is_empty();
        if needs_apply && self.renewed().next().is_some() {
            let error = CHANGE_PENDING.error(nowhere, "an interrupted change is pending on the node");
            findings.push(
                error.help("finish it with `burgee apply`, or undo it there with `sh /var/lib/burgee/revert.sh`"),
            );
        }
        let signs = |ca: &&Entry| self.entries.iter().any(|it| it.signer.is_some_and(|it| it.path == ca.file.path));
        for entry in self.entries.iter().filter(|entry| entry.state() == State::Expired).filter(signs) {
            let error = CANNOT_RENEW.error(nowhere, format!("the CA {} has expired", entry.file.path));
            findings.push(error.help("burgee does not replace a CA; put a valid one on every node first"));
        }
        let (unreadable, external): (Vec<&Entry>, Vec<_>) =
            self.of_kind(Renewal::External).partition(|it| it.left.is_none());
        for entry in unreadable {
            let note =
                CANNOT_RENEW.note(nowhere, format!("the certificate in {} is missing or malformed", entry.file.path));
            findings.push(note.help("remove the file, and have `kubeadm init phase` make it again"));
        }
        let external: Vec<&str> = external.iter().map(|entry| &*entry.name).collect();
        let is_control_plane = self.node.role == Role::ControlPlane;
        if is_control_plane && machine.certificates.folder.is_none() {
            let error =
                CANNOT_RENEW.error(&self.node.origin, "no manifest on the node leads to kubeadm's certificates");
            findings.push(error.help("`burgee apply` writes a missing manifest again"));
        } else if !external.is_empty() {
            let message = format!("the node has no CA to sign {} with", name_list(&external));
            let is_all = is_control_plane && self.of_kind(Renewal::Kubeadm).next().is_none();
            let finding =
                if is_all { CANNOT_RENEW.error(nowhere, message) } else { CANNOT_RENEW.note(nowhere, message) };
            findings.push(finding.help("have their own CA sign them again, then restart what reads them"));
        }
        if self.stale_client().is_some() && self.bootstrap().is_none() {
            let lack =
                if self.can_sign { "it has no `--bootstrap-kubeconfig`" } else { "the cluster's CA is external" };
            let note =
                CANNOT_RENEW.note(nowhere, format!("the kubelet cannot ask for a new client certificate: {lack}"));
            findings.push(note.help("give it a new kubeconfig, and restart it"));
        }
        findings
    }

    fn kubeadm_step(&self) -> Option<Action> {
        let certificates: BTreeMap<_, _> =
            self.of_kind(Renewal::Kubeadm).map(|entry| (entry.name.clone(), entry.file.path.clone())).collect();
        if certificates.is_empty() {
            return None;
        }
        Some(CertificateStep::RenewCertificates { certificates, config: self.signing().to_yaml() }.into())
    }

    /// The steps that begin and end a bootstrap of the kubelet.
    fn bootstrap(&self) -> Option<[Action; 2]> {
        if !self.can_sign || self.stale_client().is_none() {
            return None;
        }
        let (kubeconfig, bootstrap) =
            (self.machine.kubelet_flag("kubeconfig")?, self.machine.kubelet_flag("bootstrap-kubeconfig")?);
        let folder = self.machine.kubelet_flag("cert-dir").unwrap_or("/var/lib/kubelet/pki".into());
        let current = format!("{}/kubelet-client-current.pem", folder.trim_end_matches('/'));
        let has_key = self.machine.certificates.in_folder("ca.crt").is_some_and(|ca| ca.has_key);
        let config = has_key.then(|| self.signing().to_yaml());
        let begin = CertificateStep::BootstrapKubelet { kubeconfig, bootstrap: bootstrap.clone(), current, config };
        Some([begin.into(), CertificateStep::EndBootstrap { bootstrap }.into()])
    }

    fn discard(&self) -> Option<Action> {
        let path = &self.of_kind(Renewal::SelfSigned).next()?.file.path;
        let paths = vec![path.clone(), format!("{}.key", path.strip_suffix(".crt")?)];
        Some(CertificateStep::DiscardCertificate { paths }.into())
    }

    fn kubelet_steps(&self, bootstrap: Option<[Action; 2]>) -> Vec<Action> {
        let (begin, end) = match bootstrap {
            Some([begin, end]) => (begin, Some(end)),
            None if self.discard().is_some() => (Action::Restart { component: Kubelet }, None),
            None => return Vec::new(),
        };
        self.discard().into_iter().chain([begin, self.at.await_new(self.node, Kubelet)]).chain(end).collect()
    }

    /// Waits for nothing: it stops no static pod, and no state is worse than the one that it ends.
    /// The kubelet's restart ends the back-off of whatever has been crashing.
    fn rescue(&self) -> Task {
        let restart = self.bootstrap().map_or(Action::Restart { component: Kubelet }, |[begin, _]| begin);
        let steps = self.kubeadm_step().into_iter().chain([restart]).collect();
        Task { is_repair: true, ..NodeTask::on(self.at, self.node).undoable(steps, self.is_interrupted()).unfinished() }
    }

    fn control_plane_task(&self, health: &mut Health, draft: &mut Draft) -> Task {
        let (node, machine, has_lapsed) = (self.node, self.machine, self.has_lapsed());
        let (mut task, mut change) = (NodeTask::on(self.at, node), Vec::new());
        if let Some(renewal) = self.kubeadm_step() {
            let has_etcd = self.of_kind(Renewal::Kubeadm).any(|entry| entry.name.starts_with("etcd-"));
            let peers = health.take_away(&node.name, has_etcd, true);
            if !has_lapsed || machine.is_healthy(Etcd) {
                draft.report(node, peers::risks(node, &peers));
            }
            task = task.spare(&peers);
            // It is the kubelet that starts a stopped component again.
            if !has_lapsed && machine.is_healthy(ApiServer) && machine.is_healthy(Kubelet) {
                task = task.run([Action::check(Kubelet)]);
            }
            if !has_lapsed {
                change.push(renewal);
            }
            if !has_lapsed && !machine.is_healthy(Kubelet) {
                change.push(Action::Restart { component: Kubelet });
                if machine.is_healthy(ApiServer) {
                    change.push(self.at.await_new(self.node, Kubelet));
                }
            }
            let groups: &[&[Component]] = match (has_etcd, has_lapsed) {
                (false, _) => &[&[ApiServer]],
                (true, false) => &[&[Etcd], &[ApiServer]],
                // A kubelet that has just started is held up for minutes by an API server that has no etcd.
                (true, true) => &[&[ApiServer, Etcd]],
            };
            change.extend(groups.iter().flat_map(|group| self.restart(group)));
            change.extend(self.restart(&[ControllerManager, Scheduler]));
        }
        if has_lapsed {
            change.push(Action::check(Kubelet));
            change.extend(self.bootstrap().map(|[_, end]| end));
            change.extend(self.kubelet_steps(None));
        } else {
            change.extend(self.kubelet_steps(self.bootstrap()));
        }
        self.task(task, change)
    }

    fn restart(&self, components: &[Component]) -> Vec<Action> {
        let present = || components.iter().copied().filter(|it| self.machine.manifest(*it).is_some());
        let listeners = [
            ("apiserver", Listener::ApiServer),
            ("etcd-server", Listener::EtcdClients),
            ("etcd-peer", Listener::EtcdPeers),
        ];
        let served =
            listeners.into_iter().filter(|(_, it)| components.contains(&it.setting().0)).filter_map(|(name, it)| {
                let entry = self.of_kind(Renewal::Kubeadm).find(|entry| entry.name == name)?;
                it.await_served(self.machine, &entry.file.path).map(Action::Certs)
            });
        let restarts = present().map(|component| Action::Restart { component });
        restarts.chain(present().rev().map(|it| self.at.await_new(self.node, it))).chain(served).collect()
    }

    fn task(&self, task: NodeTask, change: Vec<Action>) -> Task {
        // The rescue of a control-plane node has taken over what was pending.
        let resumes = self.is_interrupted() && !(self.node.role == Role::ControlPlane && self.has_lapsed());
        if !change.is_empty() {
            task.change(change, resumes).lift_old_cordon().finish()
        } else if resumes {
            // The pending change is another command's, and the cordon with it.
            task.unfinished()
        } else {
            task.lift_old_cordon().finish()
        }
    }
}
