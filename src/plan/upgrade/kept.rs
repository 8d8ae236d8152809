//! What `kubeadm upgrade` would overwrite with its own, although the file has not asked for a change.

use serde_json::{Value as Json, json};

use super::progress::Upgrade;
use crate::catalog::Component::Kubelet;
use crate::model::Role;
use crate::model::cluster::{Node, PATCHES_DIR};
use crate::observe::{Progress, document};
use crate::plan::{Action, FileWrite, KUBELET, USUAL_RESOLVERS, UpgradeStep, Work};
use crate::source::to_yaml;

/// Is among the patches only while kubeadm runs.
pub const RESOLVER_PATCH: &str = "kubeletconfiguration-resolver+merge.yaml";
const RESOLVER: &str = "/resolvConf";
const SYSTEMD_RESOLVER: &str = "/run/systemd/resolve/resolv.conf";
const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

impl Upgrade<'_> {
    /// kubeadm gives every node the `resolvConf` of the cluster's first, which another host may lack.
    pub(super) fn resolver_patch(&self, work: &Work) -> Option<FileWrite> {
        let (config, stored) = (work.site.machine.kubelet_config()?, self.at.api()?.config(KUBELET.0, KUBELET.1)?);
        let of_host = self.installed[&work.site.node.name].has_systemd_resolved.then_some(SYSTEMD_RESOLVER);
        let own = Some(config.text_at(RESOLVER)).filter(|own| USUAL_RESOLVERS.contains(own)).unwrap_or(of_host);
        // Where none is stored, the kubeadm of a host with systemd-resolved fills one in.
        let may_be_filled = own.is_none() && self.installed.values().any(|it| it.has_systemd_resolved);
        let is_needed = own != stored.text_at(RESOLVER) || may_be_filled;
        if !is_needed || work.site.reader(Kubelet).is_written(RESOLVER) {
            return None;
        }
        Some(FileWrite::new(format!("{PATCHES_DIR}/{RESOLVER_PATCH}"), 0o600, to_yaml(&json!({"resolvConf": own}))))
    }

    /// For after the node's kubeadm has run.
    pub(super) fn restorations(&self, node: &Node) -> impl Iterator<Item = Action> {
        let readers = self.cluster_info_readers(node).map(|subjects| UpgradeStep::KeepClusterInfoReaders { subjects });
        let kubeconfig = self.proxy_kubeconfig(node).map(|text| UpgradeStep::KeepProxyKubeconfig { text });
        readers.into_iter().chain(kubeconfig).map(Action::Upgrade)
    }

    fn recorded<T>(&self, field: impl Fn(&Progress) -> Option<T>) -> Option<T> {
        let under_way = self.control_plane().filter(|node| self.reached(node).is_some());
        under_way.filter_map(|node| self.installed[&node.name].progress.as_ref()).find_map(field)
    }

    /// `upgrade apply` opens the ConfigMap to anyone. The same phase makes bindings that a new version needs.
    pub(super) fn cluster_info_readers(&self, node: &Node) -> Option<Vec<Json>> {
        if !self.is_first(node) {
            return None;
        }
        let readers = &self.state.cluster_info_readers;
        let is_kubeadms = matches!(&readers[..], [only] if only["name"] == "system:anonymous");
        let kept = self.recorded(|it| it.cluster_info_readers.clone());
        if kept.is_some() || is_kubeadms { kept } else { Some(readers.clone()) }
    }

    /// Whichever kubeadm finds every API server new writes it again, with the endpoint or else with its own node.
    pub(super) fn proxy_kubeconfig(&self, node: &Node) -> Option<String> {
        if node.role == Role::Worker || self.at.cluster.proxy_configuration.is_none() {
            return None;
        }
        let endpoint = self.at.cluster.cluster_configuration.text_at("/controlPlaneEndpoint").unwrap_or_default();
        let is_kubeadms = |text: &&str| {
            let config = document("kubeconfig.conf", text.as_bytes()).unwrap_or_default().to_json();
            let cluster = json!({"certificate-authority": format!("{TOKEN_FOLDER}/ca.crt"), "server": format!("https://{endpoint}")});
            config["clusters"][0]["cluster"] == cluster
                && config["users"][0]["user"] == json!({"tokenFile": format!("{TOKEN_FOLDER}/token")})
        };
        let current = self.at.api()?.config_text("kube-proxy", "kubeconfig.conf");
        self.recorded(|it| it.proxy_kubeconfig.clone()).or(current.filter(|it| !is_kubeadms(it)).map(str::to_owned))
    }
}
