//! What kubeadm needs in order to sign a certificate on a node, and where clients find the API.

use serde_json::{Value as Json, json};

use crate::catalog::{Version, go};
use crate::kubeadm::{certificates_in, release};
use crate::model::Resolved;
use crate::model::cluster::Node;
use crate::source::to_yaml;

/// kubeadm's input without the components' configurations, so that no setting of theirs can stop a renewal.
#[derive(Clone)]
pub struct Signing {
    init: Json,
    pub cluster: Json,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Signing {
    pub fn new(resolved: &Resolved, node: &Node) -> Self {
        let super::Documents { init, cluster, .. } = super::documents(resolved, node);
        // With no socket written, kubeadm looks for one, and fails if it finds two.
        let registration = json!({"name": node.name, "criSocket": "unix:///run/unused.sock"});
        let init = json!({"apiVersion": init["apiVersion"], "kind": init["kind"],
                          "localAPIEndpoint": init["localAPIEndpoint"], "nodeRegistration": registration});
        Self { init, cluster }
    }

    /// For a kubeadm of another minor than the file's. Only what a renewal reads is kept.
    pub fn adapt_to(&mut self, kubeadm: Version) {
        let api_version = release::api_version(kubeadm);
        let is_kept = |key: &str| {
            ["kind", "certificatesDir", "clusterName", "controlPlaneEndpoint"].contains(&key)
                || (api_version == "v1beta4" && ["certificateValidityPeriod", "encryptionAlgorithm"].contains(&key))
        };
        self.cluster.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| is_kept(key)));
        self.cluster["kubernetesVersion"] = format!("v{kubeadm}").into();
        for document in [&mut self.init, &mut self.cluster] {
            document["apiVersion"] = format!("kubeadm.k8s.io/{api_version}").into();
        }
    }

    pub fn to_yaml(&self) -> String {
        format!("{}---\n{}", to_yaml(&self.init), to_yaml(&self.cluster))
    }

    pub fn folder(&self) -> &str {
        certificates_in(self.cluster["certificatesDir"].as_str())
    }

    /// The node's own API server.
    pub fn local_endpoint(&self) -> Endpoint {
        let local = &self.init["localAPIEndpoint"];
        let port = local["bindPort"].as_u64().and_then(|port| port.try_into().ok()).filter(|&port| port != 0);
        Endpoint::new(local["advertiseAddress"].as_str().unwrap_or_default(), port.unwrap_or(6443))
    }

    /// What kubeadm makes of a `controlPlaneEndpoint`, which may lack its port or be absent.
    pub fn endpoint_for(&self, written: Option<&str>) -> Endpoint {
        let local = self.local_endpoint();
        written.filter(|text| !text.is_empty()).map_or(local.clone(), |text| Endpoint::parse(text, local.port))
    }

    pub fn endpoint(&self) -> Endpoint {
        self.endpoint_for(self.cluster["controlPlaneEndpoint"].as_str())
    }

    /// For a client that is not on a node.
    pub fn outside_endpoint(&self) -> Endpoint {
        Some(self.endpoint()).filter(|it| !it.is_loopback()).unwrap_or_else(|| self.local_endpoint())
    }
}

impl Endpoint {
    fn new(host: &str, port: u16) -> Self {
        let host = host.trim_matches(['[', ']']);
        Self { host: go::parse_ip(host).map_or_else(|| host.to_lowercase(), |address| address.to_string()), port }
    }

    fn parse(text: &str, default_port: u16) -> Self {
        let split = go::split_host_port(text).and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = split.unwrap_or((text, default_port));
        Self::new(host, port)
    }

    pub fn of_url(url: &str) -> Option<Self> {
        let rest = url.strip_prefix("https://")?.trim_end_matches('/');
        (!rest.is_empty() && !rest.contains('/')).then(|| Self::parse(rest, 443))
    }

    pub fn url(&self) -> String {
        let Self { host, port } = self;
        if host.contains(':') { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") }
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || go::parse_ip(&self.host).is_some_and(|address| address.is_loopback())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_has_one_spelling() {
        for (written, url) in [
            ("API.example.com", "https://api.example.com:6443"),
            ("api.example.com:443", "https://api.example.com:443"),
            ("2001:db8:0::1", "https://[2001:db8::1]:6443"),
            ("[2001:DB8::1]:8443", "https://[2001:db8::1]:8443"),
        ] {
            assert_eq!(Endpoint::parse(written, 6443).url(), url);
            assert_eq!(Endpoint::of_url(url), Some(Endpoint::parse(written, 6443)));
        }
        assert_eq!(Endpoint::of_url("https://proxy.example.com/k8s/clusters/c-1"), None);
    }
}
