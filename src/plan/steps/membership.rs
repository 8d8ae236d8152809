//! The steps by which a node enters or leaves a cluster.

use std::fmt;

use serde::Serialize;
use serde_json::Value as Json;

use crate::catalog::Component;

#[derive(Clone, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Membership {
    /// `kubeadm init`. The token that it makes is deleted afterwards.
    Init {
        #[serde(skip)]
        config: String,
        timeout_seconds: u64,
    },
    /// `kubeadm join`, with a token and a certificate key that the gateway makes first and deletes afterwards.
    Join {
        #[serde(skip)]
        document: Json,
        /// The URL of the API.
        server: String,
        /// For a control-plane node: the configuration by which the gateway shares its CA keys.
        #[serde(skip)]
        upload: Option<String>,
        timeout_seconds: u64,
    },
    /// Makes the ClusterRoleBinding by which API servers may call the kubelets, unless it is there.
    BindKubeletClient,
    AwaitStopped {
        component: Component,
    },
    RemoveMember {
        id: String,
    },
    /// Deletes the Node, and the pods that are still bound to it.
    DeleteNode,
    /// Removes burgee's own files, snapshots and timers from the node, and these that it placed.
    Forget {
        secrets: Vec<String>,
    },
}

impl Membership {
    /// Marks the tokens that are made for a node, so that a later run finds those of a broken one.
    pub fn token_description(node: &str) -> String {
        format!("burgee: to join {node}")
    }
}

impl fmt::Display for Membership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Init { .. } => f.write_str("start the cluster with kubeadm init"),
            Self::Join { upload: Some(_), .. } => f.write_str("join the control plane"),
            Self::Join { .. } => f.write_str("join"),
            Self::BindKubeletClient => f.write_str("see that the API servers may call the kubelets"),
            Self::AwaitStopped { component } => write!(f, "wait for {component} to stop"),
            Self::RemoveMember { id } => write!(f, "remove etcd member {id}"),
            Self::DeleteNode => f.write_str("delete the Node"),
            Self::Forget { .. } => {
                f.write_str("remove burgee's files, with its etcd snapshots and copies of old files")
            }
        }
    }
}
