//! The steps that find out, while nothing has been replaced, whether the upgrade can get what it needs.

use std::collections::BTreeMap;

use super::checks::{CREATE_JOB, takes_health_job};
use super::command::{FIRST_WITH_CONFIG, pull_policy};
use super::etcd::data_folder;
use super::progress::Upgrade;
use super::tried::Tried;
use crate::catalog::Component;
use crate::kubeadm::release;
use crate::model::cluster::Node;
use crate::observe::{ApiNode, Readiness};
use crate::plan::{Action, Image, Task, UpgradeStep, Work};

/// How many nodes pull from the registry at once.
const PULLING_NODES: usize = 50;

impl Upgrade<'_> {
    /// `due` are the control-plane nodes that kubeadm has yet to upgrade. Once they are `prepared`, only that is left to
    /// try which their hooks may have loaded, or their new kubeadm has named.
    pub(super) fn trials(&self, due: &[&Work], tried: &mut Tried, prepared: bool) -> Vec<Vec<Task>> {
        let Some(first) = due.first() else { return Vec::new() };
        let room = |work: &&Work| {
            let node = work.site.node;
            let folder = data_folder(work)?;
            let prune = self.reached(node).map(|_| self.prune(work, false));
            Some(self.at.task(node, prune.into_iter().chain([Action::Upgrade(UpgradeStep::CheckRoom { folder })])))
        };
        let rooms: Vec<Task> =
            due.iter().filter(|work| !tried.rooms.contains(&work.site.node.name)).filter_map(room).collect();

        let mut steps = Vec::new();
        if data_folder(first).is_some() && !release::is_content_with_quorum(self.target) && !tried.has_asked_etcd {
            steps.push(UpgradeStep::CheckEtcdMembers);
        }
        let nodes = self.at.api().into_iter().flat_map(|api| &api.nodes);
        let wanted = nodes.filter_map(|(name, registered)| {
            let mut images = self.images_of(name, registered, due, prepared);
            images.retain(|image| !tried.images.contains(&(name.clone(), image.name.clone())));
            (!images.is_empty()).then(|| (name.clone(), images))
        });
        let timeout_seconds = 6 * first.site.node.rollout.timeout.as_secs();
        for batch in wanted.collect::<Vec<_>>().chunks(PULLING_NODES) {
            steps
                .push(UpgradeStep::FetchImages { images: BTreeMap::from_iter(batch.iter().cloned()), timeout_seconds });
        }
        let can_land_anywhere = prepared || !due.iter().any(|work| self.may_load_images(work.site.node));
        if self.runs_health_job() && can_land_anywhere && !tried.has_run_job {
            steps.push(UpgradeStep::TryHealthJob { image: self.pause_image() });
        }
        let stages = vec![rooms, vec![self.at.task(self.at.gateway(), steps.into_iter().map(Action::Upgrade))]];
        tried.add(stages.iter().flatten());
        stages
    }

    /// Any Node counts, since neither kubeadm's Job nor kube-proxy's DaemonSet keeps to those that were chosen.
    fn images_of(&self, name: &str, registered: &ApiNode, due: &[&Work], prepared: bool) -> Vec<Image> {
        let node = self.at.cluster.nodes.iter().find(|node| node.name == name);
        let work = due.iter().find(|work| work.site.node.name == name);
        let awaits_hook = node.is_some_and(|node| self.may_load_images(node)) && !(prepared && work.is_some());
        let is_linux = registered.labels.get("kubernetes.io/os").is_none_or(|os| os == "linux");
        if registered.readiness != Readiness::Ready || !is_linux || (awaits_hook && work.is_some()) {
            return Vec::new();
        }
        let mut names = work.map(|work| self.control_plane_images(work)).unwrap_or_default();
        // Before 1.31 kubeadm pulls the images of addons that are off.
        let is_pulled_anyway = work.is_some() && self.target < FIRST_WITH_CONFIG;
        if is_pulled_anyway || (self.at.cluster.proxy_configuration.is_some() && !self.at.scope.skipped.contains(name))
        {
            let version = self.at.cluster.cluster_configuration.text_at("/kubernetesVersion").unwrap_or_default();
            names.push(format!("{}/kube-proxy:{}", self.repository(), version.replace('+', "_")));
        }
        if is_pulled_anyway || (work.is_some() && !self.at.cluster.skipped_addons.contains(&"addon/coredns")) {
            names.extend(self.coredns_image());
        }
        if awaits_hook || node.is_some_and(|node| self.ignores(node, "ImagePull")) {
            names.clear();
        }
        let policy = node.map_or("IfNotPresent", |node| pull_policy(node, self.is_first(node)));
        let mut images: Vec<Image> = names.into_iter().map(|name| Image { name, policy: policy.into() }).collect();
        let is_pulled_by_kubeadm = work.is_some() && policy != "Never" && !images.is_empty();
        if is_pulled_by_kubeadm || (self.runs_health_job() && takes_health_job(registered)) {
            images.push(Image { name: self.pause_image(), policy: "IfNotPresent".into() });
        }
        images
    }

    fn control_plane_images(&self, work: &Work) -> Vec<String> {
        let known = work.static_pods().filter(|it| *it != Component::Etcd || self.knows_etcd_image(work));
        known.filter_map(|it| Some(work.updates[&it].after.text("image")?.to_owned())).collect()
    }

    /// A node that pulls nothing may get its images only from a `prepare` hook that is yet to run.
    pub(super) fn may_load_images(&self, node: &Node) -> bool {
        let never_pulls = pull_policy(node, self.is_first(node)) == "Never";
        never_pulls && !(self.installed.contains_key(&node.name) && self.has_binaries(node))
    }

    /// kubeadm leaves the check out where every node is cordoned.
    fn runs_health_job(&self) -> bool {
        self.first().is_some_and(|first| !self.ignores(first, CREATE_JOB))
            && self.at.api().is_some_and(|api| api.nodes.values().any(|node| !node.unschedulable))
    }

    pub(super) fn repository(&self) -> &str {
        let written = self.at.cluster.cluster_configuration.text_at("/imageRepository");
        written.filter(|it| !it.is_empty()).unwrap_or(release::image_repository(self.target))
    }

    fn pause_image(&self) -> String {
        format!("{}/pause:{}", self.repository(), release::pause_tag(self.target))
    }

    fn coredns_image(&self) -> Option<String> {
        let written = |pointer| self.at.cluster.cluster_configuration.text_at(pointer).filter(|it| !it.is_empty());
        let tag = written("/dns/imageTag").map(str::to_owned);
        let tag = tag.or_else(|| release::known_dns_tag(self.target).map(str::to_owned))?;
        let repository = written("/dns/imageRepository").unwrap_or(self.repository());
        let folder = if repository == release::image_repository(self.target) { "/coredns" } else { "" };
        Some(format!("{repository}{folder}/coredns:{tag}"))
    }
}
