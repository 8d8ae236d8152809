//! What `etcd defrag` reads from the nodes.

use super::{Error, Nodes, Operation};
use crate::observe::etcd::Etcd;
use crate::plan::{Plan, defrag};

/// Defragments etcd's members in turn, and disarms NOSPACE.
#[derive(Default)]
pub struct Defrag {
    has_defragmented: bool,
}

impl Operation for Defrag {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error> {
        // An external etcd is refused whatever it says.
        let is_external = nodes.cluster.cluster_configuration.at("/etcd/external").is_some();
        let etcd = if is_external { Etcd::default() } else { Etcd::read(&nodes.fleet, nodes.cluster) };
        Ok(defrag::plan(nodes.cluster, nodes.scope, &etcd, std::mem::replace(&mut self.has_defragmented, true)))
    }
}
