//! What stands in the way of an upgrade whose versions are in order.

use super::codes::{APPLY_FIRST, OLD_BINARIES, UPGRADE_BLOCKED};
use super::command::LOCAL_MODE;
use super::progress::Upgrade;
use crate::catalog::{Component, Version};
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::{HookPoint, Node};
use crate::observe::{ApiNode, Machine, Readiness};
use crate::plan::codes::{NOT_JOINED, UNSUPPORTED_CHANGE, VERSION_DIFFERS};
use crate::plan::resources::registries;
use crate::plan::resources::stored_configuration::cluster_values;
use crate::plan::risks::{self, on};
use crate::source::Origin;

/// kubeadm renews certificates and kubeconfigs as they are, so it would store these and not act on them.
const CERTIFIED: [(&str, &str); 2] = [("/controlPlaneEndpoint", "endpoint"), ("/apiServer/certSANs", "certSANs")];
/// From here on kubeadm can be told that CoreDNS is not its own.
const FIRST_WITH_DNS_SWITCH: Version = Version::new(1, 31, 0);
pub const FIRST_WITHOUT_CGROUP_V1: Version = Version::new(1, 35, 0);

pub(super) fn not_joined(node: &Node) -> Finding {
    let error = NOT_JOINED.error(&node.origin, format!("`{}` has not joined the cluster", node.name));
    error.help("use `--skip`, and join it after the upgrade")
}

impl Upgrade<'_> {
    pub(super) fn refusals(&self) -> Vec<Finding> {
        let read = self.at.cluster.nodes.iter().filter(|node| self.at.scope.reads(node));
        let mut findings: Vec<Finding> = read.filter_map(|node| Some(on(self.obstacle(node)?, node))).collect();
        findings.extend(self.changes_for_apply());
        if findings.is_empty() {
            findings = risks::cluster::check(self.at);
            findings.retain(|finding| *finding.code != VERSION_DIFFERS);
        }
        findings
    }

    pub(super) fn apply_first(&self, at: &Origin, what: &str) -> Finding {
        let current = self.api_servers().min().unwrap_or(self.target);
        let help = match current == self.target {
            true => "finish the upgrade without it, and then apply it".to_owned(),
            false => format!(
                "apply it first, with `kubernetes: {current}` and that version's kubeadm; or leave it until after the upgrade"
            ),
        };
        APPLY_FIRST.error(at, format!("{what} cannot change along with the version")).help(help)
    }

    fn obstacle(&self, node: &Node) -> Option<Finding> {
        let machine = self.at.observed.machines.get(&node.name).filter(|machine| machine.is_member());
        let blocked = |message: &str, help: &str| Some(UPGRADE_BLOCKED.error(&Origin::default(), message).help(help));
        let Some((machine, registered)) = machine.zip(self.at.registered(node)) else {
            return Some(not_joined(node));
        };
        if let Some(finding) = self.other_work(node, machine) {
            return Some(finding);
        }
        // Its undo would bring the old version's configuration back under the new kube-proxy.
        if machine.has_shelved_proxy && !self.has_begun() {
            return blocked(
                "an interrupted change of kube-proxy has been set aside",
                "finish it first: `apply` with the old version, without `--node` and `--pool`",
            );
        }
        // Components come and go just after a round. From then on, the steps wait for what they need.
        if self.after.is_none()
            && let Some((message, help)) = self.ailment(node, machine, registered)
        {
            return blocked(&message, help);
        }
        let config = &self.at.resolved.groups[node.group].components[&Component::Kubelet].config;
        let takes_cgroup_v1 =
            config.get("/failCgroupV1").map_or(self.target < FIRST_WITHOUT_CGROUP_V1, |it| it.value == false);
        if self.installed[&node.name].has_cgroup_v1 && !takes_cgroup_v1 && self.needs_kubelet(node) {
            return blocked(
                "the node has cgroup v1, on which the new kubelet does not start",
                "move it to cgroup v2; or write `failCgroupV1: false` for its kubelet, and list `SystemVerification` in \
                 `ignorePreflightErrors` under `kubeadm.upgrade.apply` and `kubeadm.upgrade.node`",
            );
        }
        None
    }

    fn has_begun(&self) -> bool {
        self.is_control_plane_done() || self.control_plane().any(|it| self.reached(it).is_some())
    }

    /// The images are pulled first, and `host` is applied last. Once the upgrade has begun, `apply` is no way out.
    fn unapplied_registry(&self) -> Vec<Finding> {
        if self.has_begun() {
            return Vec::new();
        }
        let host = self.repository().split('/').next().unwrap_or_default();
        let what = format!("`host.registries` for `{host}`");
        let refusal = |(node, machine): (&Node, &Machine)| {
            Some(on(self.apply_first(registries::unapplied(node, machine, host)?, &what), node))
        };
        self.at.members().filter_map(refusal).collect()
    }

    /// Whatever else is changing the node.
    pub(super) fn other_work(&self, node: &Node, machine: &Machine) -> Option<Finding> {
        let blocked = |message: &str, help: &str| Some(UPGRADE_BLOCKED.error(&Origin::default(), message).help(help));
        if self.installed[&node.name].is_busy {
            return blocked("a `kubeadm upgrade` is still running", "wait for it to end, and run this again");
        }
        // This run takes over kube-proxy's pending change, which is its own once the control plane is done.
        if machine.pending.is_some() && !(self.at.has_pending_proxy(node) && self.is_control_plane_done()) {
            return blocked(
                "an interrupted change is pending, and its revert would undo part of the upgrade",
                "wait for its timer, or run `sh /var/lib/burgee/revert.sh` there",
            );
        }
        None
    }

    pub(super) fn old_binaries(&self, node: &Node) -> Option<Finding> {
        if self.at.hook(node, HookPoint::Prepare).is_some() {
            return None;
        }
        let unfit = self.installed[&node.name].unfit_for(self.target)?;
        let error = OLD_BINARIES.error(&self.at.resolved.version_origin, format!("the node has {unfit}"));
        let help = format!(
            "give it `hooks.prepare`; or mend all else first, and install {} without restarting the kubelet",
            self.target
        );
        Some(on(error.help(help), node))
    }

    fn ailment(&self, node: &Node, machine: &Machine, registered: &ApiNode) -> Option<(String, &'static str)> {
        let runs = |component: &Component| self.at.resolved.groups[node.group].components.contains_key(component);
        let down = self.down(node);
        for component in Component::STATIC_PODS.into_iter().filter(runs).filter(|it| !down.contains(it)) {
            if !machine.is_healthy(component) {
                let help = "if it is restarting, wait a minute; otherwise see its log under /var/log/pods";
                return Some((format!("{component} is not healthy"), help));
            }
            let is_stale =
                machine.manifest_args(component).is_none_or(|args| !machine.processes[&component].runs_with(&args));
            if is_stale || !machine.stray_manifests(component).is_empty() {
                let help = "remove any second manifest of it; if the kubelet is stuck, restart the kubelet";
                return Some((format!("{component} does not run from its manifest"), help));
            }
        }
        // A kubelet that this upgrade has broken is mended by going on with it.
        let is_ours = (self.reached(node).is_some() && self.is_control_plane_done()) || self.needs_repair(node);
        let matters = node.role == Role::ControlPlane || self.needs_kubelet(node);
        let help = if node.role == Role::Worker { "mend it, or use `--skip`" } else { "mend it first" };
        (registered.readiness != Readiness::Ready && matters && !is_ours)
            .then(|| ("the node is not Ready".into(), help))
    }

    /// `has_proxy` is whether the cluster has kube-proxy now.
    pub(super) fn settings_for_apply(&self, has_proxy: bool) -> Vec<Finding> {
        let written = &self.at.cluster.cluster_configuration;
        let [from, to] = [&self.stored, written].map(cluster_values);
        let differing = CERTIFIED.into_iter().filter(|(pointer, _)| from.get(pointer) != to.get(pointer));
        let mut findings: Vec<Finding> =
            differing.map(|(pointer, key)| self.apply_first(&self.at.origin(pointer), &format!("`{key}`"))).collect();
        if has_proxy != self.at.cluster.proxy_configuration.is_some() {
            findings.push(self.apply_first(&self.at.origin("/proxy/disabled"), "whether kube-proxy runs"));
        }
        findings
    }

    pub(super) fn early_local_mode(&self) -> Option<Finding> {
        let refusal = self.apply_first(&self.at.origin(LOCAL_MODE), "`ControlPlaneKubeletLocalMode`");
        if self.restarts_kubelet_early() { Some(refusal) } else { None }
    }

    fn changes_for_apply(&self) -> Vec<Finding> {
        let written = &self.at.cluster.cluster_configuration;
        let has_proxy = self.at.api().is_some_and(|api| api.object("ConfigMap", "kube-proxy").is_some());
        let mut findings = self.settings_for_apply(has_proxy);
        if self.stored.at("/etcd/external").is_some() != written.at("/etcd/external").is_some() {
            let error = UNSUPPORTED_CHANGE
                .error(&self.at.origin("/etcd/external"), "etcd cannot move between local and external");
            findings.push(error.help("write `kubeadm.cluster.etcd` as the cluster has it"));
        }
        findings.extend(self.missing_coredns());
        findings.extend(self.early_local_mode());
        findings.extend(self.unapplied_registry());
        let has_other_dns = self.state.coredns.is_some() && self.at.cluster.skipped_addons.contains(&"addon/coredns");
        if has_other_dns && self.target < FIRST_WITH_DNS_SWITCH && !self.is_control_plane_done() {
            let message =
                format!("CoreDNS is off, but kubeadm {} replaces whatever has a ConfigMap `coredns`", self.target);
            let error = UPGRADE_BLOCKED.error(&self.at.origin("/dns/disabled"), message);
            findings.push(error.help("give your own DNS a ConfigMap of another name in kube-system"));
        }
        findings
    }
}
