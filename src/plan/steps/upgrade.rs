//! The steps that only an upgrade has.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value as Json;

use super::operands::Kubeadm;
use crate::catalog::Version;
use crate::model::cluster::Node;
use crate::report::count;

pub const SNAPSHOTS: &str = "/var/lib/burgee/snapshots";

#[derive(Clone, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum UpgradeStep {
    /// kubeadm and the kubelet on disk are of this version, and that kubelet takes these flags.
    CheckBinaries {
        #[serde(serialize_with = "crate::plan::change::as_text")]
        version: Version,
        #[serde(skip)]
        kubelet_flags: Vec<String>,
    },
    SaveSnapshot {
        folder: &'static str,
        /// Follows the time in the file's name.
        label: String,
        timeout_seconds: u64,
    },
    /// kubeadm copies this folder of etcd's to /etc/kubernetes/tmp.
    CheckRoom {
        folder: String,
    },
    CheckEtcdMembers,
    /// By node. Each node's kubelet fetches its own.
    FetchImages {
        images: BTreeMap<String, Vec<Image>>,
        timeout_seconds: u64,
    },
    /// Runs a Job like the one by which kubeadm judges the cluster's health.
    TryHealthJob {
        image: String,
    },
    /// Copies the files that kubeadm is about to rewrite, for [`Self::RestoreFiles`].
    SaveFiles {
        #[serde(serialize_with = "crate::plan::change::as_text")]
        version: Version,
        pki: String,
    },
    /// Puts kubeadm's files on disk, and deletes the copies.
    FlushFiles {
        pki: String,
    },
    RestoreFiles {
        paths: Vec<String>,
    },
    PruneBackups {
        #[serde(serialize_with = "crate::plan::change::as_text")]
        version: Version,
        /// Whether the node and the control plane are upgraded, so that the ways back to earlier versions may go.
        finished: bool,
        #[serde(skip)]
        etcd_data: Option<String>,
    },
    /// With no subject, the binding is deleted.
    KeepClusterInfoReaders {
        subjects: Vec<Json>,
    },
    KeepProxyKubeconfig {
        #[serde(skip)]
        text: String,
    },
    /// Runs the one phase of kubeadm's that may restart the kubelet.
    RepointKubelet(Kubeadm),
    StartNewKubelet,
    /// Only ever foreseen: it stands for the rest of an upgrade that cannot be planned before a repair.
    GoOn,
    /// Only ever foreseen: it stands for the plan that `apply` makes once the nodes are upgraded.
    ApplyRest,
}

#[derive(Clone, Serialize)]
pub struct Image {
    pub name: String,
    /// As a container's `imagePullPolicy`.
    pub policy: String,
}

impl UpgradeStep {
    pub fn snapshot(node: &Node, label: String) -> Self {
        Self::SaveSnapshot { folder: SNAPSHOTS, label, timeout_seconds: 2 * node.rollout.timeout.as_secs() }
    }
}

impl fmt::Display for UpgradeStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CheckBinaries { version, .. } => write!(f, "check that kubeadm and the kubelet are {version}"),
            Self::SaveSnapshot { folder, .. } => write!(f, "save an etcd snapshot in {folder}"),
            Self::ApplyRest => f.write_str("apply whatever else differs from the file"),
            Self::CheckRoom { .. } => f.write_str("check the free space"),
            Self::CheckEtcdMembers => f.write_str("check that every member of etcd answers"),
            Self::FetchImages { images, .. } => write!(f, "fetch the new images on {}", count(images.len(), "node")),
            Self::TryHealthJob { .. } => f.write_str("try kubeadm's health Job"),
            Self::SaveFiles { .. } => f.write_str("save the files that kubeadm rewrites"),
            Self::FlushFiles { .. } => f.write_str("flush kubeadm's files to disk"),
            Self::RestoreFiles { paths } => write!(f, "put back {} that kubeadm left torn", count(paths.len(), "file")),
            Self::PruneBackups { .. } => f.write_str("delete old backups"),
            Self::KeepClusterInfoReaders { .. } => f.write_str("close cluster-info again"),
            Self::KeepProxyKubeconfig { .. } => f.write_str("keep kube-proxy's kubeconfig"),
            Self::RepointKubelet(_) => f.write_str("have kubeadm choose the kubelet's API server"),
            Self::GoOn => f.write_str("go on with the upgrade"),
            Self::StartNewKubelet => f.write_str("start the new kubelet"),
        }
    }
}
