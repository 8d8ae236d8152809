//! Whether the file's version is a step that the cluster may take.

use super::codes::{UPGRADE_BLOCKED, VERSION_SKEW, VERSION_STEP};
use super::progress::Upgrade;
use crate::catalog::Version;
use crate::finding::Finding;
use crate::model::Role;
use crate::plan::codes::LEFT_OUT;
use crate::plan::risks::on;
use crate::source::Origin;

/// How many minors a kubelet may be behind an API server.
const KUBELET_SKEW: u32 = 3;
/// kubernetes/kubeadm#3279
const BROKEN_KUBEADM: Version = Version::new(1, 35, 0);

impl Upgrade<'_> {
    pub(super) fn check_versions(&self) -> Vec<Finding> {
        if self.at.api().is_none() {
            let error = UPGRADE_BLOCKED.error(&Origin::default(), "no API server answers");
            return vec![error.help("if one is restarting, wait a minute; otherwise mend the control plane first")];
        }
        match self.wrong_step() {
            Some(error) => vec![error],
            None => self.kubelet_skew().into_iter().chain(self.choice_of_nodes()).collect(),
        }
    }

    pub(super) fn wrong_step(&self) -> Option<Finding> {
        let (oldest, newest, target) = (self.api_servers().min()?, self.api_servers().max()?, self.target);
        let (message, help) = if target < newest {
            (
                format!("the cluster runs {newest}, and there is no way back to {target}"),
                format!("write `kubernetes: {newest}`"),
            )
        } else if target == BROKEN_KUBEADM && oldest < target {
            let message = format!("kubeadm {target} fails on a node where it has no flag to give the kubelet");
            (message, "write `kubernetes: 1.35.1`, or a later patch release".to_owned())
        } else if target.series() <= oldest.series().next() {
            return None;
        } else if newest.series() > oldest.series() {
            (
                format!("the upgrade from {oldest} to {newest} is not finished"),
                format!("write `kubernetes: {newest}` first"),
            )
        } else {
            let next = oldest.series().next();
            let help = format!("write `kubernetes: {next}.N` first, with the latest patch release of {next} for N");
            (format!("the cluster runs {oldest}, so {target} skips {next}"), help)
        };
        Some(VERSION_STEP.error(&self.at.resolved.version_origin, message).help(help))
    }

    /// Every Node counts, whether the file lists it or not.
    fn kubelet_skew(&self) -> Vec<Finding> {
        let (target, current) = (self.target, self.api_servers().min().unwrap_or(self.target));
        let registered = self.at.api().into_iter().flat_map(|api| &api.nodes);
        let judge = |(name, node): (&String, &crate::observe::ApiNode)| {
            let running = self.installed.get(name).and_then(|it| it.running_kubelet);
            let kubelet: Version = running.or(node.kubelet_version.parse().ok())?;
            let behind = target.minor.saturating_sub(kubelet.minor);
            let (message, help) = if kubelet.series() > target.series() {
                (format!("the kubelet {kubelet} is of a later minor than {target}"), format!("install {target} there"))
            } else if behind > KUBELET_SKEW {
                let message = format!("the kubelet {kubelet} would be {behind} minors behind the API servers");
                (message, format!("remove the node, and join it again with {current}"))
            } else if behind > 1 && self.at.scope.selected.contains(name) {
                let help = match kubelet.series().next() == current.series() {
                    true => format!("write `kubernetes: {current}` and upgrade first, or use `--skip`"),
                    false => format!("remove the node and join it again with {current}, or use `--skip`"),
                };
                (format!("the kubelet {kubelet} would skip {}", kubelet.series().next()), help)
            } else {
                return None;
            };
            let error = VERSION_SKEW.error(&self.at.resolved.version_origin, message).help(help);
            Some(Finding { nodes: vec![name.clone()], ..error })
        };
        registered.filter_map(judge).collect()
    }

    /// No kubelet may get ahead of an API server that is left out.
    fn choice_of_nodes(&self) -> Vec<Finding> {
        let at = self.at;
        let mut findings = Vec::new();
        let unread = at.api().into_iter().flat_map(|api| &api.nodes).filter(|(name, node)| {
            let is_new = node.kubelet_version.parse().is_ok_and(|it: Version| it.serves(self.target));
            node.is_control_plane() && !is_new && !at.observed.machines.contains_key(*name)
        });
        for (name, _) in unread {
            let error = VERSION_SKEW.error(&Origin::default(), "a control-plane node would keep its old API server");
            let help = "list it in the file and do not skip it; if it is dead, run `burgee remove --gone` first";
            findings.push(Finding { nodes: vec![name.clone()], ..error.help(help) });
        }
        let is_left_out = |name: &String| !at.scope.selected.contains(name);
        if let Some(first) = self.first().filter(|first| is_left_out(&first.name)) {
            let error = VERSION_SKEW.error(&Origin::default(), format!("the upgrade must go on with `{}`", first.name));
            findings.push(error.help("the control plane comes first: add `--pool controlPlane`"));
        } else if !self.finishes_control_plane() {
            let has_workers = self.at.selected().any(|node| node.role == Role::Worker);
            let finding = match has_workers {
                true => VERSION_SKEW.error(&Origin::default(), "kubelets would get ahead of this node's API server"),
                false => LEFT_OUT.note(&Origin::default(), "no kubelet is upgraded before this node's API server is"),
            };
            let behind = self.control_plane().filter(|node| is_left_out(&node.name) && self.needs_kubeadm(node));
            findings.extend(behind.map(|node| on(finding.clone().help("add `--pool controlPlane`"), node)));
        }
        findings
    }
}
