//! The objects that kubeadm reads from the cluster, which must be those for the new version before it does.

use serde_json::json;

use super::progress::Upgrade;
use crate::catalog::{Component, Facts, Topic};
use crate::kubeadm::{CERTIFICATES_DIR, convert, release};
use crate::model::Resolved;
use crate::model::cluster::Cluster;
use crate::observe::{Api, Observed, Shared};
use crate::plan::resources::components::work::staging_failed;
use crate::plan::resources::kube_proxy::{self, Comparison, KubeProxy};
use crate::plan::resources::kubeadm_addons::KubeadmAddon;
use crate::plan::resources::stored_configuration;
use crate::plan::{Action, CLUSTER, Draft, ObjectPatch, Task};
use crate::render;
use crate::source::{Origin, Tree, to_yaml};

const VERSION: &str = "/kubernetesVersion";
const ECDSA_GATE: &str = "PublicKeysECDSA";

/// Gives the stored ClusterConfiguration, and leaves it in `observed` with the new version and in the new shape.
/// `apply`'s own checks then see only the differences that the file makes.
pub fn take_as_upgraded(observed: &mut Observed, resolved: &Resolved, cluster: &Cluster) -> Tree {
    let Some(api) = observed.gateway.as_mut().map(|gateway| &mut gateway.api) else { return Tree::default() };
    let Some(stored) = api.config(CLUSTER.0, CLUSTER.1) else { return Tree::default() };
    let target = cluster.cluster_configuration.at(VERSION).filter(|it| it.text() != stored.text_at(VERSION));
    if let Some(target) = target {
        let mut upgraded = stored.clone();
        upgraded.set(VERSION, target.clone());
        if release::api_version(resolved.version) == "v1beta4" {
            convert::to_v1beta4(&mut upgraded);
            convert::move_timeout(&mut upgraded, &mut Tree::default());
        }
        drop_finished_gates(&mut upgraded, resolved.catalogs.kubeadm(resolved.version));
        set_cluster_configuration(api, &upgraded);
    }
    stored
}

/// The new kubeadm leaves no choice of a gate that it has removed or locked, so leaving one out is no oversight.
fn drop_finished_gates(configuration: &mut Tree, kubeadm: &Facts) {
    let is_finished =
        |name: &str| kubeadm.absence(Topic::Gate, name).is_some() || kubeadm.gate(name).is_some_and(|gate| gate.locked);
    let Some(mut gates) = configuration.remove("/featureGates") else { return };
    // Leaving out the field that took this gate's place would be one.
    if is_finished(ECDSA_GATE) && gates.get(ECDSA_GATE).is_some_and(|on| on.to_json() == true) {
        configuration.set("/encryptionAlgorithm", Tree::string("ECDSA-P256", Origin::default()));
    }
    gates.entries_mut().retain(|gate| !is_finished(&gate.key));
    if !gates.entries().is_empty() {
        configuration.set("/featureGates", gates);
    }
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
    pub(super) fn uploads(&self, draft: &mut Draft) -> Vec<Action> {
        let (Some(api), Some(kubelet)) = (self.at.api(), self.at.reader(Component::Kubelet)) else { return Vec::new() };
        let mut shared = match self.staged() {
            Some(Ok(shared)) => shared.clone(),
            Some(Err(said)) => {
                draft.findings.push(staging_failed(said));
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
        let off = KubeadmAddon::ALL.into_iter().filter(|addon| !addon.is_wanted(&self.at.cluster.skipped_addons));
        if release::api_version(self.target) == "v1beta4" {
            for addon in off {
                shared.cluster_configuration.set(addon.field(), Tree::from_json(&true.into(), &Origin::default()));
            }
        }
        if let Some(version) = self.stored.at(VERSION) {
            shared.cluster_configuration.set(VERSION, version.clone());
        }
        let mut api = Api { objects: api.objects.clone(), ..Api::default() };
        set_cluster_configuration(&mut api, &self.stored);
        let (changes, actions) = stored_configuration::update(&api, &shared, kubelet);
        if self.staged().is_some() {
            draft.changes.extend(changes);
        }
        actions
    }

    /// `None` unless kube-proxy must change.
    fn proxy(&self, draft: &mut Draft) -> Option<Comparison> {
        let proxy = Comparison::of(self.at, self.staged()?.as_ref().ok()?, draft)?;
        draft.changes.extend(kube_proxy::on_every_node(self.at, &proxy.update.changes));
        let is_interrupted = self.control_plane().any(|node| self.at.has_pending_proxy(node));
        if proxy.update.restarts || is_interrupted { Some(proxy) } else { None }
    }

    /// Only what the file writes can be compared, until the new kubeadm has filled in its defaults.
    fn predict_proxy(&self, draft: &mut Draft) {
        let Some((current, reader)) = self.at.api().and_then(KubeProxy::current).zip(self.at.reader(Component::Proxy))
        else {
            return;
        };
        let mut changes = reader.changes(&reader.read(current.launch()), &reader.values_of(reader.wanted));
        changes.retain(|change| change.origin.is_some());
        draft.changes.extend(kube_proxy::on_every_node(self.at, &changes));
    }

    /// The last control-plane node's kubeadm rolls kube-proxy with the config that it finds.
    pub(super) fn proxy_upload(&self, draft: &mut Draft) -> Option<Action> {
        if self.staged().is_none() {
            self.predict_proxy(draft);
        }
        self.proxy(draft)?;
        let (config, _) = self.staged()?.as_ref().ok()?.proxy.as_ref()?;
        Some(Action::Patch(ObjectPatch::config_map(("kube-proxy", "config.conf"), config)))
    }

    /// kubeadm writes the DaemonSet anew, without the file's flags. They come back, and the new pods must run,
    /// before any node is drained.
    pub(super) fn proxy_repair(&self, draft: &mut Draft) -> Option<Task> {
        let (at, mut absent) = (self.at, self.at.absent(self.at.api()?));
        let waiting = at.cluster.nodes.iter().filter(|node| self.may_load_images(node));
        absent.extend(waiting.map(|node| node.name.clone()));
        let Some(proxy) = self.proxy(draft) else {
            return Some(at.task(at.gateway(), [KubeProxy::current(at.api()?)?.awaited(&absent)]));
        };
        let interrupted = self.control_plane().find(|node| at.has_pending_proxy(node));
        Some(proxy.task(at, interrupted, &absent))
    }
}
