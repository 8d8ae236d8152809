//! The plan of `certs renew`.

use std::collections::BTreeMap;

use super::codes::{CANNOT_RENEW, CHANGE_PENDING};
use super::guard::{Guard, check};
use super::{Entry, Listener, Renewal, State, Step, change_on, chosen, inventory};
use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Scheduler};
use crate::finding::Finding;
use crate::observe::{Holder, Machine, Observed, Scope};
use crate::plan::codes::{CLUSTER_NAME, MIXED_CLUSTERS, NOT_JOINED, UNMANAGEABLE_NODE, WRONG_NODE};
use crate::plan::planner::Situation;
use crate::plan::risks::fleet::{self, Health};
use crate::plan::risks::{self, on};
use crate::plan::{Action, Change, Plan, Task, rollout};
use crate::render::Signing;
use crate::report::name_list;
use crate::resolve::cluster::{Cluster, Node};
use crate::resolve::{Resolved, Role};
use crate::source::Origin;

/// What is renewed on one node.
struct Renewals<'a> {
    guard: Guard<'a>,
    entries: Vec<Entry<'a>>,
    /// Some node has the key with which the controller manager signs a kubelet's request.
    can_sign: bool,
}

pub fn renew(resolved: &Resolved, cluster: &Cluster, observed: &Observed, scope: &Scope) -> Plan {
    let at = Situation { resolved, cluster, observed, scope };
    let mut plan = Plan { findings: risks::cluster::check(at), ..at.empty_plan() };
    // How else the file differs from the cluster is `apply`'s concern, and must not stand in a renewal's way.
    plan.findings.retain(|it| [&WRONG_NODE, &MIXED_CLUSTERS, &CLUSTER_NAME, &UNMANAGEABLE_NODE].contains(&it.code));
    let can_sign =
        observed.machines.values().any(|it| it.certificates.in_folder("ca.crt").is_some_and(|ca| ca.has_key));
    let renewals = chosen(at).map(|(node, machine)| Renewals {
        guard: Guard { at, node, machine, resumes: machine.pending.is_some() && !at.has_pending_proxy(node) },
        entries: inventory(machine),
        can_sign,
    });
    let (mut control_plane, workers): (Vec<_>, Vec<_>) =
        renewals.partition(|it| it.guard.node.role == Role::ControlPlane);
    for renewals in control_plane.iter().chain(&workers) {
        plan.changes.extend(renewals.changes());
        plan.findings.extend(renewals.findings().into_iter().map(|it| on(it, renewals.guard.node)));
    }

    plan.findings.extend(at.selected().filter_map(|node| passed_over(node, observed.machines.get(&node.name)?)));

    // Members whose certificates have expired cannot form a quorum one by one, so all get their files first.
    let mut health = Health::of(at);
    control_plane.sort_by_key(|it| (health.is_whole(&it.guard.node.name), !it.guard.resumes));
    let lapsed = || control_plane.iter().filter(|it| it.has_lapsed());
    plan.stages.push(lapsed().map(Renewals::rescue).collect());
    lapsed().for_each(|it| health.assume_healthy(Etcd, &it.guard.node.name));
    for renewals in &mut control_plane {
        renewals.guard.resumes &= !renewals.has_lapsed();
        plan.stages.push(renewals.control_plane_task(&mut health, &mut plan.findings).into_iter().collect());
    }
    let workers =
        workers.iter().filter_map(|it| Some((it.guard.node, it.task(Vec::new(), it.kubelet_steps(it.bootstrap()))?)));
    plan.stages.extend(rollout::worker_stages(cluster, workers.collect()));
    plan.stages.retain(|stage| !stage.is_empty());
    crate::plan::proxy_shelf::make_room(at, &mut plan.stages);
    plan.findings.extend(risks::node::replaced_kubelets(at, &plan));
    Plan { findings: risks::merge(plan.findings), ..plan }
}

/// A kubelet without its kubeconfig is not running, and would start nothing that a renewal stops.
fn passed_over(node: &Node, machine: &Machine) -> Option<Finding> {
    let finding = if machine.certificates.folder.is_some() {
        let error = NOT_JOINED.error(&node.origin, "the kubelet has no kubeconfig, or the node's join was cut short");
        error.help("put the kubeconfig back, even if it has expired; or use `--skip`")
    } else {
        NOT_JOINED.note(&node.origin, "nodes that have not joined are left out")
    };
    (!machine.is_member()).then(|| on(finding, node))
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
        let client = self.stale_client().filter(|_| self.bootstrap().is_some());
        self.of_kind(Renewal::Kubeadm).chain(self.of_kind(Renewal::SelfSigned)).chain(client)
    }

    fn has_lapsed(&self) -> bool {
        let is_void = |entry: &Entry| matches!(entry.state(), State::Expired | State::Unreadable);
        self.renewed().any(|entry| entry.renewal != Renewal::SelfSigned && is_void(entry))
    }

    fn changes(&self) -> Vec<Change> {
        let change = |entry: &Entry| {
            let verb = if entry.state() == State::Expired { "expired" } else { "expires" };
            let from = entry.end().map_or("unreadable".into(), |end| format!("{verb} {end:.10}"));
            change_on(self.guard.node, Change::new("certificates", &entry.name, from, "renewed"))
        };
        self.renewed().map(change).collect()
    }

    fn signing(&self) -> Signing {
        let mut signing = Signing::new(self.guard.at.resolved, self.guard.node);
        if let Some(version) =
            self.guard.machine.kubeadm.filter(|it| it.series() != self.guard.at.resolved.version.series())
        {
            signing.adapt_to(version);
        }
        // A renewal works where the certificates are, even if the file would have them elsewhere.
        if let Some(folder) = &self.guard.machine.certificates.folder {
            signing.cluster["certificatesDir"] = folder.as_str().into();
        }
        signing
    }

    fn findings(&self) -> Vec<Finding> {
        let (machine, nowhere) = (self.guard.machine, &Origin::default());
        let mut findings = Vec::new();
        if machine.pending_is_manual && self.renewed().next().is_some() {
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
        let is_control_plane = self.guard.node.role == Role::ControlPlane;
        if is_control_plane && machine.certificates.folder.is_none() {
            let error =
                CANNOT_RENEW.error(&self.guard.node.origin, "no manifest on the node leads to kubeadm's certificates");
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
        (!certificates.is_empty())
            .then(|| Step::RenewCertificates { certificates, config: self.signing().to_yaml() }.into())
    }

    /// The steps that begin and end a bootstrap of the kubelet.
    fn bootstrap(&self) -> Option<[Action; 2]> {
        self.stale_client().filter(|_| self.can_sign)?;
        let (kubeconfig, bootstrap) =
            (self.guard.kubelet_flag("kubeconfig")?, self.guard.kubelet_flag("bootstrap-kubeconfig")?);
        let folder = self.guard.kubelet_flag("cert-dir").unwrap_or("/var/lib/kubelet/pki".into());
        let current = format!("{}/kubelet-client-current.pem", folder.trim_end_matches('/'));
        let has_key = self.guard.machine.certificates.in_folder("ca.crt").is_some_and(|ca| ca.has_key);
        let config = has_key.then(|| self.signing().to_yaml());
        let begin = Step::BootstrapKubelet { kubeconfig, bootstrap: bootstrap.clone(), current, config };
        Some([begin.into(), Step::EndBootstrap { bootstrap }.into()])
    }

    fn discard(&self) -> Option<Action> {
        let path = &self.of_kind(Renewal::SelfSigned).next()?.file.path;
        Some(
            Step::DiscardCertificate { paths: vec![path.clone(), format!("{}.key", path.strip_suffix(".crt")?)] }
                .into(),
        )
    }

    fn kubelet_steps(&self, bootstrap: Option<[Action; 2]>) -> Vec<Action> {
        let (begin, end) = match bootstrap {
            Some([begin, end]) => (begin, Some(end)),
            None if self.discard().is_some() => (Action::Restart { component: Kubelet }, None),
            None => return Vec::new(),
        };
        self.discard().into_iter().chain([begin, self.guard.await_new(Kubelet)]).chain(end).collect()
    }

    /// Waits for nothing: it stops no static pod, and no state is worse than the one that it ends.
    /// The kubelet's restart ends the back-off of whatever has been crashing.
    fn rescue(&self) -> Task {
        let restart = self.bootstrap().map_or(Action::Restart { component: Kubelet }, |[begin, _]| begin);
        self.guard.bare_task(self.kubeadm_step().into_iter().chain([restart]).collect())
    }

    fn control_plane_task(&self, health: &mut Health, findings: &mut Vec<Finding>) -> Option<Task> {
        let (node, machine, has_lapsed) = (self.guard.node, self.guard.machine, self.has_lapsed());
        let (mut checks, mut change) = (Vec::new(), Vec::new());
        if let Some(renewal) = self.kubeadm_step() {
            let has_etcd = self.of_kind(Renewal::Kubeadm).any(|entry| entry.name.starts_with("etcd-"));
            let spares = health.take_away(&node.name, has_etcd, true);
            let is_down = has_lapsed && !machine.is_healthy(Etcd);
            findings.extend(fleet::check_node(node, &spares).into_iter().filter(|_| !is_down).map(|it| on(it, node)));
            checks.extend(spares.iter().filter_map(fleet::Spare::check));
            // It is the kubelet that starts a stopped component again.
            if !has_lapsed && machine.is_healthy(ApiServer) && machine.is_healthy(Kubelet) {
                checks.push(check(Kubelet));
            }
            change.extend((!has_lapsed).then_some(renewal));
            if !has_lapsed && !machine.is_healthy(Kubelet) {
                change.push(Action::Restart { component: Kubelet });
                change.extend(machine.is_healthy(ApiServer).then(|| self.guard.await_new(Kubelet)));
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
            change.push(check(Kubelet));
            change.extend(self.bootstrap().map(|[_, end]| end));
            change.extend(self.kubelet_steps(None));
        } else {
            change.extend(self.kubelet_steps(self.bootstrap()));
        }
        self.task(checks, change)
    }

    fn restart(&self, components: &[Component]) -> Vec<Action> {
        let present = || components.iter().copied().filter(|it| self.guard.machine.manifest(*it).is_some());
        let listeners = [
            ("apiserver", Listener::ApiServer),
            ("etcd-server", Listener::EtcdClients),
            ("etcd-peer", Listener::EtcdPeers),
        ];
        let served =
            listeners.into_iter().filter(|(_, it)| components.contains(&it.setting().0)).filter_map(|(name, it)| {
                self.guard.await_served(it, &self.of_kind(Renewal::Kubeadm).find(|entry| entry.name == name)?.file.path)
            });
        let restarts = present().map(|component| Action::Restart { component });
        restarts.chain(present().rev().map(|it| self.guard.await_new(it))).chain(served).collect()
    }

    fn task(&self, checks: Vec<Action>, change: Vec<Action>) -> Option<Task> {
        (!change.is_empty()).then(|| self.guard.task(checks, change))
    }
}
