//! The checks of `kubeadm upgrade` that can be made from what has been read. Those that need a try are in `trials`.

use super::codes::UPGRADE_CHECK;
use super::command::{FIRST_WITH_CONFIG, skips_preflight, switch, verb};
use super::progress::Upgrade;
use super::refusals::FIRST_WITHOUT_CGROUP_V1;
use crate::catalog::Version;
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::{HookPoint, Node};
use crate::observe::{ApiNode, Installed, Readiness};
use crate::plan::CONTROL_PLANE;
use crate::plan::codes::OLD_RUNTIME;
use crate::plan::risks::{self, on};
use crate::source::Origin;

pub const CREATE_JOB: &str = "CreateJob";
const SYSTEM: &str = "SystemVerification";
const MANIFESTS: &str = "/etc/kubernetes/manifests";
/// From here on a kernel's release draws only a warning.
const FIRST_WITH_ANY_KERNEL: Version = Version::new(1, 34, 0);
/// From each minor on, the oldest release that containerd's own table lists for it.
const OLDEST_CONTAINERD: [(u32, Version); 2] = [(36, Version::new(2, 2, 0)), (37, Version::new(2, 3, 0))];

/// Whether the scheduler may put the pod of kubeadm's health Job on a node.
pub fn takes_health_job(node: &ApiNode) -> bool {
    let is_tolerated =
        |key: &str, effect: &str| effect == "PreferNoSchedule" || (key == CONTROL_PLANE && effect == "NoSchedule");
    !node.unschedulable && node.taints.iter().all(|taint| is_tolerated(&taint.key, &taint.effect))
}

impl Upgrade<'_> {
    pub(super) fn kubeadms_checks(&self) -> Vec<Finding> {
        let runs_kubeadm = |node: &&Node| match node.role {
            Role::ControlPlane => self.needs_kubeadm(node),
            Role::Worker => self.needs_kubelet(node),
        };
        let mut findings = Vec::new();
        for node in self.at.selected().filter(runs_kubeadm) {
            let own = self.system(node).into_iter().chain(self.manifest_folder(node)).chain(self.crictl(node));
            findings.extend(own.map(|finding| on(finding, node)));
        }
        if let Some(first) = self.first() {
            findings.extend(self.unready_control_plane(first));
            findings.extend(self.place_for_job(first));
            findings.extend(self.unstable_version(first));
            findings.extend(self.coredns_checks(first));
        }
        findings
    }

    /// kubeadm only warns of this, and burgee does not show what a kubeadm that succeeds has printed.
    pub(super) fn old_runtime(&self, node: &Node) -> Option<Finding> {
        let release = self.at.registered(node)?.runtime.strip_prefix("containerd://")?;
        let found: Version = release.split(['~', '+', '-']).next()?.parse().ok()?;
        let (_, oldest) = OLDEST_CONTAINERD.into_iter().rfind(|(minor, _)| *minor <= self.target.minor)?;
        if found >= oldest {
            return None;
        }
        let message = format!("the node has containerd {found}, and {} needs {oldest}", self.target.series());
        Some(risks::risk(&OLD_RUNTIME, &Origin::default(), message))
    }

    /// `None` if the node's kubeadm is told to ignore that check.
    pub(super) fn failed_check(&self, node: &Node, check: &str, why: &str, remedy: &str) -> Option<Finding> {
        if self.ignores(node, check) {
            return None;
        }
        let key = format!("kubeadm.upgrade.{}.ignorePreflightErrors", verb(self.is_first(node)));
        let error = UPGRADE_CHECK.error(&Origin::default(), format!("kubeadm's check {check} would fail: {why}"));
        let help = match node.role == Role::ControlPlane && check == SYSTEM {
            true => format!(
                "{remedy}, or list `{check}` in `ignorePreflightErrors` under `kubeadm.upgrade.apply` and `kubeadm.upgrade.node`"
            ),
            false => format!("{remedy}, or list `{check}` in `{key}`"),
        };
        Some(error.help(help))
    }

    fn system(&self, node: &Node) -> Vec<Finding> {
        let installed = &self.installed[&node.name];
        let is_moot = |said: &str| {
            let is_forgiven = self.target >= FIRST_WITH_ANY_KERNEL && !self.has_binaries(node);
            self.target < Installed::FIRST_VERIFYING
                || said.starts_with("cgroups v1 support")
                || (said.starts_with("kernel release") && is_forgiven)
        };
        let mut faults: Vec<(&str, &str)> =
            installed.system_faults.iter().filter(|said| !is_moot(said)).map(|said| (&**said, "mend that")).collect();
        if installed.has_cgroup_v1 && self.target >= FIRST_WITHOUT_CGROUP_V1 {
            faults.push(("the node has cgroup v1, whatever `failCgroupV1` says", "move it to cgroup v2"));
        }
        faults.into_iter().filter_map(|(why, remedy)| self.failed_check(node, SYSTEM, why, remedy)).collect()
    }

    /// Ignoring the check would not help: kubeadm takes such a node for a worker, or fails later.
    fn manifest_folder(&self, node: &Node) -> Option<Finding> {
        let folder = self.at.observed.machines[&node.name].manifest_folder();
        if node.role == Role::Worker || folder == MANIFESTS {
            return None;
        }
        let message = format!("kubeadm's check StaticPodManifest would fail: the manifests are in {folder}");
        let help = format!("kubeadm upgrades only those in {MANIFESTS}");
        Some(UPGRADE_CHECK.error(&Origin::default(), message).help(help))
    }

    fn crictl(&self, node: &Node) -> Option<Finding> {
        let may_come = !self.has_binaries(node) && self.at.hook(node, HookPoint::Prepare).is_some();
        let is_needed = node.role == Role::ControlPlane
            && self.target < FIRST_WITH_CONFIG
            && !skips_preflight(node, self.is_first(node));
        if !is_needed || may_come || self.installed[&node.name].has_crictl {
            return None;
        }
        let message = format!("kubeadm {} looks for its images with crictl, which the node lacks", self.target);
        Some(UPGRADE_CHECK.error(&Origin::default(), message).help("install cri-tools"))
    }

    /// The nodes that were read have been judged already.
    fn unready_control_plane(&self, first: &Node) -> Option<Finding> {
        let unready = self.at.api()?.nodes.iter().filter(|(name, node)| {
            node.is_control_plane() && node.readiness != Readiness::Ready && !self.installed.contains_key(*name)
        });
        let nodes: Vec<String> = unready.map(|(name, _)| name.clone()).collect();
        if nodes.is_empty() {
            return None;
        }
        let (why, remedy) = ("a control-plane node is not Ready", "mend it, run `burgee remove --gone`");
        Some(Finding { nodes, ..self.failed_check(first, "ControlPlaneNodesReady", why, remedy)? })
    }

    /// A node that has just come back still has the taints of one that is away.
    fn place_for_job(&self, first: &Node) -> Option<Finding> {
        let nodes = &self.at.api()?.nodes;
        let is_lacking = nodes.values().any(|node| !node.unschedulable) && !nodes.values().any(takes_health_job);
        if !is_lacking || self.reached(first).is_some() {
            return None;
        }
        let why = "each node that is not cordoned has a taint that its pod does not tolerate";
        self.failed_check(first, CREATE_JOB, why, "take the taints off one node")
    }

    pub(super) fn unstable_version(&self, first: &Node) -> Option<Finding> {
        let version = self.at.cluster.cluster_configuration.text_at("/kubernetesVersion")?;
        let (_, suffix) = version.split('+').next()?.split_once('-')?;
        let field = if suffix.starts_with("rc") { "allowRCUpgrades" } else { "allowExperimentalUpgrades" };
        let is_on = |field: &str| switch(first, true, field) == Some(true);
        if [field, "allowExperimentalUpgrades", "forceUpgrade"].into_iter().any(is_on) || skips_preflight(first, true) {
            return None;
        }
        let message = format!("kubeadm would refuse {version}, which is not a stable release");
        let help = format!("write `kubeadm: {{upgrade: {{apply: {{{field}: true}}}}}}`");
        Some(UPGRADE_CHECK.error(&self.at.resolved.version_origin, message).help(help))
    }
}
