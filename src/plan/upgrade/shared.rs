//! The objects that kubeadm reads from the cluster, which must be those for the new version before it does.

use serde_json::json;

use super::Upgrade;
use crate::catalog::{Component, Version};
use crate::kubeadm::{CERTIFICATES_DIR, convert, release};
use crate::observe::{Api, Observed, Shared};
use crate::plan::config_maps::{self, CLUSTER};
use crate::plan::proxy::{self, Proxy};
use crate::plan::variants::Stock;
use crate::plan::{Action, Change, ObjectPatch, Plan, Task, verify};
use crate::render;
use crate::resolve::Resolved;
use crate::resolve::cluster::Cluster;
use crate::source::{Origin, Tree, to_yaml};

const VERSION: &str = "/kubernetesVersion";

/// Gives the stored ClusterConfiguration, and leaves it in `observed` with the new version and in the new shape.
/// `apply`'s own checks then see only the differences that the file makes.
pub fn take_as_upgraded(observed: &mut Observed, cluster: &Cluster, version: Version) -> Tree {
    let Some(api) = observed.gateway.as_mut().map(|gateway| &mut gateway.api) else { return Tree::default() };
    let Some(stored) = api.config(CLUSTER.0, CLUSTER.1) else { return Tree::default() };
    let target = cluster.cluster_configuration.at(VERSION).filter(|it| it.text() != stored.text_at(VERSION));
    if let Some(target) = target {
        let mut upgraded = stored.clone();
        upgraded.set(VERSION, target.clone());
        if release::api_version(version) == "v1beta4" {
            convert::to_v1beta4(&mut upgraded);
            convert::move_timeout(&mut upgraded, &mut Tree::default());
        }
        set_cluster_configuration(api, &upgraded);
    }
    stored
}

/// An old kubeadm may be unable to read the file's configuration. What the file would drop must be seen all the same.
pub fn predict(observed: &mut Observed, resolved: &Resolved, cluster: &Cluster) {
    let Some(gateway) = observed.gateway.as_mut().filter(|gateway| gateway.shared.is_err()) else { return };
    if observed.machines[&gateway.node].kubeadm.is_some_and(|kubeadm| kubeadm.serves(resolved.version)) {
        return;
    }
    let mut configuration = json!({
        "clusterName": "kubernetes",
        "certificatesDir": CERTIFICATES_DIR,
        "imageRepository": release::image_repository(resolved.version),
        "networking": {"dnsDomain": "cluster.local", "serviceSubnet": "10.96.0.0/12"},
        "caCertificateValidityPeriod": "87600h0m0s",
        "certificateValidityPeriod": "8760h0m0s",
        "encryptionAlgorithm": "RSA-2048",
    });
    if cluster.cluster_configuration.at("/etcd/external").is_none() {
        configuration["etcd"] = json!({"local": {"dataDir": "/var/lib/etcd"}});
    }
    json_patch::merge(&mut configuration, &render::documents(resolved, &cluster.nodes[0]).cluster);
    let cluster_configuration = Tree::from_json(&configuration, &Origin::default());
    gateway.shared = Ok(Shared { cluster_configuration, kubelet_configuration: String::new(), proxy: None });
}

fn set_cluster_configuration(api: &mut Api, configuration: &Tree) {
    for object in api.objects.iter_mut().filter(|object| object["metadata"]["name"] == CLUSTER.0) {
        object["data"][CLUSTER.1] = to_yaml(&configuration.to_json()).into();
    }
}

impl<'a> Upgrade<'a> {
    /// What the new kubeadm made of the file. `None` until the node that was asked has that kubeadm.
    fn staged(&self) -> Option<&'a Result<Shared, String>> {
        let gateway = self.at.observed.gateway.as_ref()?;
        let kubeadm = self.installed.get(&gateway.node)?.kubeadm?;
        kubeadm.serves(self.target).then_some(&gateway.shared)
    }

    /// Stores the file's configuration under the old version's number. kubeadm itself moves the number, once the
    /// first node is upgraded.
    pub(super) fn uploads(&self, plan: &mut Plan) -> Vec<Action> {
        let (Some(api), Some(kubelet)) = (self.at.api(), self.at.reader(Component::Kubelet)) else { return Vec::new() };
        let mut shared = match self.staged() {
            Some(Ok(shared)) => shared.clone(),
            Some(Err(said)) => {
                plan.findings.push(crate::plan::planner::staging_failed(said));
                return Vec::new();
            }
            // kubeadm fills in its defaults when it reads these.
            None => {
                let documents = render::documents(self.at.resolved, self.at.gateway());
                let cluster_configuration = Tree::from_json(&documents.cluster, &Origin::default());
                Shared { cluster_configuration, kubelet_configuration: to_yaml(&documents.kubelet), proxy: None }
            }
        };
        // An addon may be off through `skipPhases` alone, which `kubeadm upgrade` never sees.
        let off = Stock::ALL.into_iter().filter(|stock| !stock.is_wanted(&self.at.cluster.skipped_addons));
        for stock in off.filter(|_| release::api_version(self.target) == "v1beta4") {
            shared.cluster_configuration.set(stock.field(), Tree::from_json(&true.into(), &Origin::default()));
        }
        if let Some(version) = self.stored.at(VERSION) {
            shared.cluster_configuration.set(VERSION, version.clone());
        }
        let mut api = Api { objects: api.objects.clone(), ..Api::default() };
        set_cluster_configuration(&mut api, &self.stored);
        let (changes, actions) = config_maps::update(&api, &shared, kubelet);
        plan.changes.extend(changes.into_iter().filter(|_| self.staged().is_some()));
        actions
    }

    /// kube-proxy as it is and as it should be, if the two differ.
    fn proxy(&self, plan: &mut Plan) -> Option<(Proxy, Proxy)> {
        let (current, reader) = (Proxy::current(self.at.api()?)?, self.at.reader(Component::Proxy)?);
        let staged = self.staged()?.as_ref().ok()?.proxy.as_ref()?;
        let wanted = Proxy::wanted(staged, &self.at.cluster.proxy_args, &current);
        let update = proxy::update(reader, &current, &wanted);
        plan.findings.extend(verify::lost_settings(reader, &update));
        self.show_on_nodes(&update.changes, plan);
        let is_interrupted = self.control_plane().any(|node| self.at.has_pending_proxy(node));
        (update.restarts || is_interrupted).then_some((current, wanted))
    }

    /// Only what the file writes can be compared, until the new kubeadm has filled in its defaults.
    fn predict_proxy(&self, plan: &mut Plan) {
        let Some((current, reader)) = self.at.api().and_then(Proxy::current).zip(self.at.reader(Component::Proxy))
        else {
            return;
        };
        let mut changes = reader.changes(&reader.read(current.launch()), &reader.values_of(reader.wanted));
        changes.retain(|change| change.origin.is_some());
        self.show_on_nodes(&changes, plan);
    }

    fn show_on_nodes(&self, changes: &[Change], plan: &mut Plan) {
        for node in self.at.selected() {
            plan.changes.extend(changes.iter().map(|it| Change { node: Some(node.name.clone()), ..it.clone() }));
        }
    }

    /// The last control-plane node's kubeadm rolls kube-proxy with the config that it finds.
    pub(super) fn proxy_upload(&self, plan: &mut Plan) -> Option<Action> {
        if self.staged().is_none() {
            self.predict_proxy(plan);
        }
        self.proxy(plan)?;
        let (config, _) = self.staged()?.as_ref().ok()?.proxy.as_ref()?;
        let patch = json!({"data": {"config.conf": config}});
        Some(Action::Patch(ObjectPatch { kind: "configmap", name: "kube-proxy", patch }))
    }

    /// kubeadm writes the DaemonSet anew, without the file's flags. They come back, and the new pods must run,
    /// before any node is drained.
    pub(super) fn proxy_repair(&self, plan: &mut Plan) -> Option<Task> {
        let (at, mut absent) = (self.at, self.at.absent(self.at.api()?));
        let waiting = at.cluster.nodes.iter().filter(|node| self.may_load_images(node));
        absent.extend(waiting.map(|node| node.name.clone()));
        let Some((current, wanted)) = self.proxy(plan) else {
            let actions = vec![Proxy::current(at.api()?)?.awaited(&absent)];
            return Some(Task { actions, ..at.task_on(at.gateway()) });
        };
        let interrupted = self.control_plane().find(|node| at.has_pending_proxy(node));
        let task = at.task_on(interrupted.unwrap_or(at.gateway()));
        Some(proxy::task(task, &current, &wanted, interrupted.is_some(), &absent))
    }
}
