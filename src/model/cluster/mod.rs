//! The machines that an input describes well enough to drive: the nodes, and what each is to be given.

mod addon;
mod hooks;
mod host;
mod http_proxy;
mod named_files;
mod node_file;
mod registry;
pub mod when_dropped;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use addon::{Addon, Object, ObjectId};
pub use hooks::{HookPoint, HookScript, Hooks};
pub use host::{HOST_FILE_HEADER, Host, KUBELET_SYSCTLS, MODULES_FILE, Module, SYSCTL_FILE, Sysctl};
pub use http_proxy::HttpProxy;
pub use named_files::NamedFiles;
pub use node_file::{NodeFile, SECRET_UNKNOWN, Unread};
pub use registry::{Endpoint, REGISTRIES_DIR, Registry};
use sha2::{Digest, Sha256};

use super::Role;
use crate::catalog::go;
use crate::kubeadm::Arg;
use crate::source::{Origin, Place, Tree, words};

/// The folder on a node that holds burgee's patches and files.
pub const BURGEE_DIR: &str = "/etc/kubernetes/burgee";
pub const PATCHES_DIR: &str = "/etc/kubernetes/burgee/patches";
/// Holds each `$file` in a folder of its own.
pub const FILES_DIR: &str = "/etc/kubernetes/burgee/files";

#[derive(Debug)]
pub struct Cluster {
    pub name: String,
    /// That of the cluster file, with which each local path starts that was written as a relative one.
    pub folder: PathBuf,
    pub presets: Vec<String>,
    /// In written order, control plane first.
    pub nodes: Vec<Node>,
    /// For each pool that has no nodes, the node that it would make, under the pool's name.
    pub empty_pools: Vec<Node>,
    /// A place in the cluster file and in each file that it extends, weakest first.
    pub sources: Vec<Place>,
    /// Its patches, hooks and files for nodes, also those that a stronger layer puts out of use.
    pub named_files: NamedFiles,
    /// The same on every node, in v1beta4's shape: the layers through `controlPlane`.
    pub cluster_configuration: Arc<Tree>,
    /// The KubeletConfiguration that kubeadm is given: the layers through `cluster`.
    pub kubelet_configuration: Tree,
    /// The KubeProxyConfiguration that kubeadm is given, or `None` if kube-proxy is off.
    pub proxy_configuration: Option<Tree>,
    /// kube-proxy flags that have no config field, for the `args` of its DaemonSet.
    pub proxy_args: Vec<Arg>,
    /// The addon phases of `kubeadm init` that must not run, however that was written.
    pub skipped_addons: Vec<&'static str>,
    pub addons: Vec<Addon>,
    pub http_proxy: Option<HttpProxy>,
    /// The secrets whose content is not known. Nothing may be planned against nodes while there is one.
    pub unread: Vec<Arc<Unread>>,
    /// Where `certs.autoRenew: monthly` is written.
    pub auto_renew: Option<Origin>,
    pub backups: Option<Backups>,
}

/// The timer that backs etcd up on each control-plane node.
#[derive(Clone, Debug)]
pub struct Backups {
    /// Whole seconds, from a minute to 31 days.
    pub every: Duration,
    /// How many each node keeps: at least one.
    pub keep: u32,
    pub origin: Origin,
}

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub origin: Origin,
    pub role: Role,
    /// `None` on the control plane.
    pub pool: Option<String>,
    /// At most one for each family. The first is the one to advertise.
    pub addresses: Vec<IpAddr>,
    pub ssh: Ssh,
    pub rollout: Rollout,
    pub hooks: Hooks,
    pub labels: BTreeMap<String, String>,
    /// `None` if no layer has `taints`, so that kubeadm's taint on the control plane stays.
    pub taints: Option<Vec<Taint>>,
    /// An index into [`crate::model::Resolved::groups`].
    pub group: usize,
    pub bundle: Arc<Bundle>,
}

/// What one group of nodes is given beside the cluster's shared documents.
#[derive(Debug, Default)]
pub struct Bundle {
    /// The `kubeadm` passthrough by key (`init`, `join`, `upgrade`, `reset`), merged, in v1beta4's shape.
    pub kubeadm: BTreeMap<String, Tree>,
    /// By file name in [`PATCHES_DIR`]; kubeadm applies them in this order.
    pub patches: BTreeMap<String, Tree>,
    pub files: Vec<NodeFile>,
    /// Kubelet flags that have no config field, for `KUBELET_EXTRA_ARGS`.
    pub kubelet_args: Vec<Arg>,
    pub host: Host,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ssh {
    /// The node's first address, unless written.
    pub host: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub jump: Option<String>,
    /// May start with `~`.
    pub identity_file: Option<PathBuf>,
    /// May start with `~`.
    pub config_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rollout {
    pub batch: Batch,
    pub drain: Drain,
    pub drain_timeout: Duration,
    /// How long a changed node may take to become healthy before it is reverted.
    pub timeout: Duration,
}

impl Default for Rollout {
    fn default() -> Self {
        Self {
            batch: Batch::Percent(10),
            drain: Drain::Auto,
            drain_timeout: Duration::from_secs(600),
            timeout: Duration::from_secs(300),
        }
    }
}

/// How many of a pool's nodes change at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batch {
    Nodes(usize),
    Percent(usize),
}

words! {
    Drain {
        Auto = "auto",
        Always = "always",
        Never = "never",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Taint {
    pub key: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
    pub effect: String,
}

impl Taint {
    /// Reads `KEY=VALUE:EFFECT` or `KEY:EFFECT`.
    pub fn parse(text: &str) -> Option<Self> {
        let (pair, effect) = text.rsplit_once(':')?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let valid = ["NoSchedule", "PreferNoSchedule", "NoExecute"].contains(&effect)
            && go::is_qualified_name(key)
            && go::is_label_value(value);
        valid.then(|| Self { key: key.into(), value: value.into(), effect: effect.into() })
    }
}

/// Twelve hex digits, for the names of folders and volumes.
pub fn short_hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
