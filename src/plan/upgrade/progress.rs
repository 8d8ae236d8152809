//! How far the cluster and each node have come towards the new version.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::tried::Tried;
use crate::catalog::{Component, Version};
use crate::kubeadm::container;
use crate::model::Role;
use crate::model::cluster::Node;
use crate::observe::{Installed, Reached, UpgradeState};
use crate::plan::{Phase, Situation};
use crate::source::Tree;

/// The components whose images carry the version of Kubernetes.
const VERSIONED: [Component; 3] = [Component::ApiServer, Component::ControllerManager, Component::Scheduler];

pub struct Upgrade<'a> {
    pub at: Situation<'a>,
    pub installed: &'a BTreeMap<String, Installed>,
    pub state: &'a UpgradeState,
    /// What the earlier rounds of this run have tried out.
    pub tried: Tried,
    pub target: Version,
    /// The cluster's ClusterConfiguration, as it is stored.
    pub stored: Tree,
    /// The last phase of the round that this run has just finished.
    pub after: Option<Phase>,
    pub is_control_plane_done: OnceCell<bool>,
}

impl<'a> Upgrade<'a> {
    /// In the first round of a run.
    pub fn new(at: Situation<'a>, state: &'a UpgradeState, stored: Tree) -> Self {
        let (installed, target) = (&state.installed, at.resolved.version);
        let (tried, is_control_plane_done) = Default::default();
        Self { at, installed, state, tried, target, stored, after: None, is_control_plane_done }
    }

    /// The control-plane nodes that were read.
    pub fn control_plane(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let scope = self.at.scope;
        self.at.control_plane().filter(move |node| scope.reads(node))
    }

    /// How far this very upgrade has come on a node, while it is under way there.
    pub fn reached(&self, node: &Node) -> Option<Reached> {
        let progress = self.installed.get(&node.name)?.progress.as_ref();
        progress.filter(|it| it.to == self.target.to_string()).map(|it| it.reached)
    }

    fn image_tag(&self, node: &Node, component: Component) -> Option<String> {
        tag_of(&self.at.observed.machines.get(&node.name)?.manifest(component)?, component)
    }

    fn api_server(&self, node: &Node) -> Option<Version> {
        self.image_tag(node, Component::ApiServer)?.parse().ok()
    }

    /// The version that the stored configuration names counts as one, since it is the last to change.
    pub fn api_servers(&self) -> impl Iterator<Item = Version> {
        self.control_plane().filter_map(|node| self.api_server(node)).chain(self.stored_version())
    }

    fn stored_version(&self) -> Option<Version> {
        self.stored.text_at("/kubernetesVersion")?.parse().ok()
    }

    pub fn kubelet(&self, node: &Node) -> Option<Version> {
        let running = self.installed.get(&node.name).and_then(|it| it.running_kubelet);
        running.or_else(|| self.at.registered(node)?.kubelet_version.parse().ok())
    }

    pub fn has_new_kubelet(&self, node: &Node) -> bool {
        self.kubelet(node).is_some_and(|version| version.serves(self.target))
    }

    /// The one node that must run `kubeadm upgrade apply`, unless that is done.
    pub fn first(&self) -> Option<&'a Node> {
        let begun = self.control_plane().find(|node| self.reached(node) == Some(Reached::Applying));
        let rank =
            |node: &&Node| std::cmp::Reverse((self.api_server(node), self.at.scope.selected.contains(&node.name)));
        let [stored, wanted] =
            [&self.stored, &*self.at.cluster.cluster_configuration].map(|it| it.text_at("/kubernetesVersion"));
        if begun.is_none() && stored.is_some() && stored != wanted {
            self.control_plane().min_by_key(rank)
        } else {
            begun
        }
    }

    pub fn is_first(&self, node: &Node) -> bool {
        node.role == Role::ControlPlane && self.first().is_some_and(|first| first.name == node.name)
    }

    pub fn has_new_manifest(&self, node: &Node, component: Component) -> bool {
        let settings = self.at.resolved.groups[node.group].components.get(&component);
        self.image_tag(node, component) == settings.and_then(|it| tag_of(it.launch.pod.as_ref()?, component))
    }

    pub fn has_binaries(&self, node: &Node) -> bool {
        self.installed[&node.name].unfit_for(self.target).is_none()
    }

    /// Whether `kubeadm upgrade` has yet to finish on a node.
    pub fn needs_kubeadm(&self, node: &Node) -> bool {
        let is_unfinished = self.reached(node).map(|reached| reached != Reached::Configured);
        match node.role {
            Role::ControlPlane => {
                is_unfinished == Some(true)
                    || self.is_first(node)
                    || VERSIONED.into_iter().any(|it| !self.has_new_manifest(node, it))
            }
            Role::Worker => {
                is_unfinished.unwrap_or_else(|| !self.has_new_kubelet(node) || !self.is_control_plane_done())
            }
        }
    }

    pub fn needs_kubelet(&self, node: &Node) -> bool {
        self.reached(node).is_some() || !self.has_new_kubelet(node) || self.needs_kubeadm(node)
    }

    pub fn is_control_plane_done(&self) -> bool {
        *self.is_control_plane_done.get_or_init(|| !self.control_plane().any(|node| self.needs_kubeadm(node)))
    }

    /// Whether every API server is new once the selected nodes have had their turn, so that kubelets may follow.
    pub fn finishes_control_plane(&self) -> bool {
        self.is_control_plane_done()
            || self.control_plane().all(|node| self.at.scope.selected.contains(&node.name) || !self.needs_kubeadm(node))
    }
}

pub fn tag_of(pod: &Tree, component: Component) -> Option<String> {
    tag_in(container(pod, component)?.text_at("/image")?).map(str::to_owned)
}

pub fn tag_in(image: &str) -> Option<&str> {
    Some(image.split('@').next()?.rsplit('/').next()?.split_once(':')?.1)
}
