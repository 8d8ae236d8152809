//! The steps on certificates and kubeconfigs. Those that change files save them into the pending change first.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::Value as Json;

use crate::catalog::Component;
use crate::observe::{Machine, last_value};
use crate::report::count;

#[derive(Clone, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum CertificateStep {
    /// Has kubeadm sign each anew, with a new key and the same names.
    RenewCertificates {
        /// Each file by kubeadm's name for it.
        certificates: BTreeMap<String, String>,
        #[serde(skip)]
        config: String,
    },
    /// Has kubeadm make the API server's certificate afresh, in [`CertificateStep::SCRATCH`], and moves it in.
    ReissueCertificate {
        folder: String,
        names: Vec<String>,
        #[serde(skip)]
        config: String,
    },
    /// Waits until a listener presents the very certificate that is in this file.
    AwaitCertificate { listener: Listener, path: String },
    /// Removes the kubelet's self-signed certificate, so that it makes another when it starts.
    DiscardCertificate { paths: Vec<String> },
    /// Restarts the kubelet with short-lived credentials, with which it asks for a certificate as at a join.
    BootstrapKubelet {
        kubeconfig: String,
        bootstrap: String,
        current: String,
        /// With it, the node's own kubeadm signs the credentials. Without, the gateway makes a token.
        #[serde(skip)]
        config: Option<String>,
    },
    /// Removes those credentials, and deletes their token.
    EndBootstrap { bootstrap: String },
    /// Waits until this cluster's API answers the node at a URL. With `by_name`, its certificate must name the host.
    AwaitEndpoint {
        url: String,
        by_name: bool,
        #[serde(skip)]
        kubeconfig: String,
    },
    /// Replaces the server in kubeconfigs and restarts their readers, in one call so that no cut can part the two.
    Repoint {
        /// The server that each names now.
        files: BTreeMap<String, String>,
        url: String,
        restarts: BTreeSet<Component>,
    },
    /// Replaces the server that joining nodes are told of.
    RepointClusterInfo { url: String },
    /// Approves this version of the request, and no later one of the same name.
    Approve {
        request: String,
        #[serde(skip)]
        object: Json,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Listener {
    ApiServer,
    EtcdClients,
    EtcdPeers,
}

impl CertificateStep {
    /// kubeadm keeps a certificate that it finds, so it is given a folder with only the CA.
    pub const SCRATCH: &str = "/run/burgee-reissue";
}

impl Listener {
    pub fn name(self) -> &'static str {
        match self {
            Self::ApiServer => "api-server",
            Self::EtcdClients => "etcd-clients",
            Self::EtcdPeers => "etcd-peers",
        }
    }

    /// Nothing, where the cluster file has the component serve another certificate than kubeadm's.
    pub fn await_served(self, machine: &Machine, path: &str) -> Option<CertificateStep> {
        let (component, flag) = self.setting();
        let args = machine.manifest_args(component)?;
        if last_value(&args, flag) != Some(path) {
            return None;
        }
        Some(CertificateStep::AwaitCertificate { listener: self, path: path.into() })
    }

    /// The component, and the flag that names its certificate.
    pub fn setting(self) -> (Component, &'static str) {
        match self {
            Self::ApiServer => (Component::ApiServer, "tls-cert-file"),
            Self::EtcdClients => (Component::Etcd, "cert-file"),
            Self::EtcdPeers => (Component::Etcd, "peer-cert-file"),
        }
    }
}

impl fmt::Display for CertificateStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RenewCertificates { certificates, .. } => {
                write!(f, "renew {}", count(certificates.len(), "certificate"))
            }
            Self::ReissueCertificate { .. } => f.write_str("reissue the API server's certificate"),
            Self::AwaitCertificate { path, .. } => {
                write!(f, "check that {} is served", path.rsplit('/').next().unwrap_or(path))
            }
            Self::DiscardCertificate { .. } => f.write_str("discard the kubelet's self-signed certificate"),
            Self::BootstrapKubelet { .. } => f.write_str("have the kubelet ask for a new client certificate"),
            Self::EndBootstrap { .. } => f.write_str("remove the kubelet's bootstrap credentials"),
            Self::AwaitEndpoint { url, by_name: false, .. } => write!(f, "check that {url} answers"),
            Self::AwaitEndpoint { url, .. } => write!(f, "check that {url} verifies"),
            Self::Repoint { files, .. } => write!(f, "update {}", count(files.len(), "kubeconfig")),
            Self::RepointClusterInfo { .. } => f.write_str("update configmap cluster-info"),
            Self::Approve { request, .. } => write!(f, "approve {request}"),
        }
    }
}
