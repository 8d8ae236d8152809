//! What a foreign input knows beyond component settings. It is for `import`; one rule reads the addresses.

use std::collections::{BTreeMap, BTreeSet};

use super::Group;
use super::cluster::{Ssh, Taint};
use crate::source::{Origin, Tree};

#[derive(Debug, Default)]
pub struct Handover {
    /// Top-level keys of the cluster file, such as `name` and `network`, over those from the ClusterConfiguration.
    pub settings: Tree,
    /// By name. A node that is missing has what its Init- or JoinConfiguration says.
    pub nodes: BTreeMap<String, NodeDetails>,
    /// The groups to import, where some of what the input's own nodes run would not suit a kubeadm node.
    pub groups: Option<Vec<Group>>,
    pub left_out: Vec<LeftOut>,
    /// Values in `groups` that the input's own tool lost, each with how it did.
    pub carried: Vec<(Origin, String)>,
    /// What stays as it is on the nodes of a running cluster.
    pub unmanaged: Vec<LeftOut>,
    /// The tags that its members of etcd run only because kubeadm picked them.
    pub own_etcd_tags: BTreeSet<String>,
    /// The first group's kubelet config is that of every node, and its flags are its own.
    pub shares_kubelet_config: bool,
}

/// What was done to an input to read it as it was meant.
#[derive(Debug, Default)]
pub struct Mends {
    /// Where each lost value was written, and how it was lost.
    pub carried: Vec<(Vec<Origin>, String)>,
    pub left_out: Vec<LeftOut>,
}

impl Mends {
    pub fn carry(&mut self, origins: &[&Origin], how: String) {
        self.carried.push((origins.iter().map(|&origin| origin.clone()).collect(), how));
    }

    /// Likewise for all that is written under a key.
    pub fn carry_tree(&mut self, key: &Origin, value: &Tree, how: String) {
        let mut origins = vec![key.clone()];
        value.clone().for_each_origin(&mut |origin| origins.push(origin.clone()));
        self.carried.push((origins, how));
    }
}

#[derive(Clone, Debug, Default)]
pub struct NodeDetails {
    /// At most one for each family.
    pub addresses: Vec<String>,
    pub ssh: Ssh,
    pub labels: BTreeMap<String, String>,
    /// `None` keeps kubeadm's taint on the control plane.
    pub taints: Option<Vec<Taint>>,
    /// The value of its `host`.
    pub host: Tree,
}

/// Something that has no counterpart in a cluster file.
#[derive(Clone, Debug)]
pub struct LeftOut {
    /// Reads as the start of "… is not imported", such as "`kube_network_plugin`".
    pub what: String,
    /// The reason, or what to do about it.
    pub help: String,
    pub origin: Origin,
}

impl LeftOut {
    pub fn new(what: impl Into<String>, help: impl Into<String>, at: &Origin) -> Self {
        Self { what: what.into(), help: help.into(), origin: at.clone() }
    }
}
