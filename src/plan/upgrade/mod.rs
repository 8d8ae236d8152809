//! Plans an upgrade to the file's version, from whatever state the nodes are in.
//!
//! Only the new kubeadm can say what it will write, and only its result shows what is left to mend. So a plan lists
//! every step that can be foreseen, but is carried out one round at a time, with the nodes read again in between.
//! The last round is `apply`'s own plan.

mod checks;
mod codes;
mod command;
mod coredns;
mod etcd;
mod foresight;
mod kept;
mod refusals;
mod repair;
mod shared;
mod stages;
mod step;
mod trials;
mod versions;
mod work;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

pub use codes::CODES;
pub(super) use foresight::foresee;
pub use step::{Image, SNAPSHOTS, Step};

use self::codes::{NO_SNAPSHOT, UPGRADE_BLOCKED};
use self::trials::Tried;
use super::planner::Situation;
use super::{Plan, risks};
use crate::catalog::{Component, Version};
use crate::finding::Finding;
use crate::kubeadm::container;
use crate::observe::{Installed, Reached, Scope, Survey};
use crate::resolve::cluster::{Cluster, Node};
use crate::resolve::{Resolved, Role};
use crate::source::{Origin, Tree};

/// Each depends on those before it.
const STATIC_PODS: [Component; 4] =
    [Component::Etcd, Component::ApiServer, Component::ControllerManager, Component::Scheduler];
/// The components whose images carry the version of Kubernetes.
const VERSIONED: [Component; 3] = [Component::ApiServer, Component::ControllerManager, Component::Scheduler];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Round {
    /// What an earlier run has left broken is mended.
    Repair,
    /// The control plane gets the new kubeadm.
    Binaries,
    ControlPlane,
    Kubelets,
}

/// Plans one round after the other, for one run of the command.
#[derive(Default)]
pub struct Rounds {
    latest: Option<Round>,
    tried: Tried,
}

struct Upgrade<'a> {
    at: Situation<'a>,
    installed: &'a BTreeMap<String, Installed>,
    survey: &'a Survey,
    /// What the earlier rounds of this run have tried out.
    tried: &'a Tried,
    target: Version,
    /// The cluster's ClusterConfiguration, as it is stored.
    stored: Tree,
    /// The round that this run has just finished.
    after: Option<Round>,
    is_control_plane_done: OnceCell<bool>,
}

impl Rounds {
    pub fn plan(&mut self, resolved: &Resolved, cluster: &Cluster, mut survey: Survey, scope: &Scope) -> Plan {
        let stored = shared::take_as_upgraded(&mut survey.observed, cluster, resolved.version);
        shared::predict(&mut survey.observed, resolved, cluster);
        work::predict(&mut survey.observed, resolved, cluster);
        let upgrade = Upgrade {
            at: Situation { resolved, cluster, observed: &survey.observed, scope },
            installed: &survey.installed,
            survey: &survey,
            tried: &self.tried,
            target: resolved.version,
            stored,
            after: self.latest,
            is_control_plane_done: OnceCell::new(),
        };
        let (plan, round) = upgrade.plan();
        self.latest = round;
        self.tried.add(plan.tasks());
        Plan { cluster: cluster.name.clone(), findings: risks::merge(plan.findings), ..plan }
    }
}

impl<'a> Upgrade<'a> {
    fn plan(&self) -> (Plan, Option<Round>) {
        if let Some(plan) = self.repair_alone() {
            return (plan, Some(Round::Repair));
        }
        let mut plan = Plan { findings: self.check_versions(), ..self.at.empty_plan() };
        if plan.findings.iter().any(Finding::is_error) {
            return (plan, None);
        }
        if self.is_control_plane_done() && !self.at.selected().any(|node| self.needs_kubelet(node)) {
            let Situation { resolved, cluster, observed, scope } = self.at;
            return (super::plan(resolved, cluster, observed, scope), None);
        }
        plan.findings.extend(self.refusals());
        if plan.findings.iter().any(Finding::is_error) {
            return (plan, None);
        }
        plan.findings.extend(self.kubeadms_checks());
        let works = self.works(&mut plan);
        let round = self.stages(&works, &mut plan);
        if self.after >= Some(round) {
            let error =
                UPGRADE_BLOCKED.error(&Origin::default(), "the steps succeeded, but the nodes are not upgraded");
            let nodes = plan.tasks().map(|task| task.node.clone()).collect::<BTreeSet<_>>().into_iter().collect();
            let help =
                "look for a skipped phase, a patch that sets an image, or something that installs other binaries";
            plan.findings.push(Finding { nodes, ..error.help(help) });
        }
        // Last, so that whatever must be applied first is known while the old kubeadm is still there to do it.
        plan.findings.extend(works.iter().filter_map(|work| self.old_binaries(work.site.node)));
        plan.findings.extend(self.notes());
        (plan, Some(round))
    }

    fn notes(&self) -> Vec<Finding> {
        let mut notes = Vec::new();
        if !self.is_control_plane_done() {
            let oldest = self.api_servers().min().unwrap_or(self.target);
            notes.extend(crate::check::defaults_changed_since(self.at.resolved, oldest));
            if let Some(external) = self.at.cluster.cluster_configuration.at("/etcd/external") {
                let note = NO_SNAPSHOT.note(&external.origin, "etcd is external, so it is neither saved nor upgraded");
                notes.push(note.help("save a snapshot of it before you go on"));
            }
        }
        notes
    }

    /// The control-plane nodes that were read.
    fn control_plane(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let scope = self.at.scope;
        self.at.control_plane().filter(move |node| scope.reads(node))
    }

    /// How far this very upgrade has come on a node, while it is under way there.
    fn reached(&self, node: &Node) -> Option<Reached> {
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
    fn api_servers(&self) -> impl Iterator<Item = Version> {
        self.control_plane().filter_map(|node| self.api_server(node)).chain(self.stored_version())
    }

    fn stored_version(&self) -> Option<Version> {
        self.stored.text_at("/kubernetesVersion")?.parse().ok()
    }

    fn kubelet(&self, node: &Node) -> Option<Version> {
        let running = self.installed.get(&node.name).and_then(|it| it.running_kubelet);
        running.or_else(|| self.at.registered(node)?.kubelet_version.parse().ok())
    }

    fn has_new_kubelet(&self, node: &Node) -> bool {
        self.kubelet(node).is_some_and(|version| version.serves(self.target))
    }

    /// The one node that must run `kubeadm upgrade apply`, unless that is done.
    fn first(&self) -> Option<&'a Node> {
        let begun = self.control_plane().find(|node| self.reached(node) == Some(Reached::Applying));
        let rank =
            |node: &&Node| std::cmp::Reverse((self.api_server(node), self.at.scope.selected.contains(&node.name)));
        let [stored, wanted] =
            [&self.stored, &*self.at.cluster.cluster_configuration].map(|it| it.text_at("/kubernetesVersion"));
        begun.or_else(|| self.control_plane().min_by_key(rank).filter(|_| stored.is_some() && stored != wanted))
    }

    fn is_first(&self, node: &Node) -> bool {
        node.role == Role::ControlPlane && self.first().is_some_and(|first| first.name == node.name)
    }

    fn has_new_manifest(&self, node: &Node, component: Component) -> bool {
        let settings = self.at.resolved.groups[node.group].components.get(&component);
        self.image_tag(node, component) == settings.and_then(|it| tag_of(it.launch.pod.as_ref()?, component))
    }

    fn has_binaries(&self, node: &Node) -> bool {
        self.installed[&node.name].unfit_for(self.target).is_none()
    }

    /// Whether `kubeadm upgrade` has yet to finish on a node.
    fn needs_kubeadm(&self, node: &Node) -> bool {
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

    fn needs_kubelet(&self, node: &Node) -> bool {
        self.reached(node).is_some() || !self.has_new_kubelet(node) || self.needs_kubeadm(node)
    }

    fn is_control_plane_done(&self) -> bool {
        *self.is_control_plane_done.get_or_init(|| !self.control_plane().any(|node| self.needs_kubeadm(node)))
    }

    /// Whether every API server is new once the selected nodes have had their turn, so that kubelets may follow.
    fn finishes_control_plane(&self) -> bool {
        self.is_control_plane_done()
            || self.control_plane().all(|node| self.at.scope.selected.contains(&node.name) || !self.needs_kubeadm(node))
    }
}

fn tag_of(pod: &Tree, component: Component) -> Option<String> {
    tag_in(container(pod, component)?.text_at("/image")?).map(str::to_owned)
}

fn tag_in(image: &str) -> Option<&str> {
    Some(image.split('@').next()?.rsplit('/').next()?.split_once(':')?.1)
}
