//! What `etcd defrag` reads from the nodes.

use super::{Error, Nodes, Operation};
use crate::finding::Finding;
use crate::model::Role;
use crate::observe::etcd::Etcd;
use crate::observe::{Machine, Observed};
use crate::plan::{Plan, defrag, restore};

/// Defragments etcd's members in turn, and disarms NOSPACE.
#[derive(Default)]
pub struct Defrag {
    has_defragmented: bool,
}

impl Operation for Defrag {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error> {
        let Nodes { fleet, cluster, scope, .. } = nodes;
        let has_defragmented = std::mem::replace(&mut self.has_defragmented, true);
        let findings = if has_defragmented { Vec::new() } else { unfinished_restore(nodes)? };
        if !findings.is_empty() {
            return Ok(Plan { cluster: cluster.name.clone(), findings, ..Plan::default() });
        }
        // An external etcd is refused whatever it says.
        let is_external = cluster.cluster_configuration.at("/etcd/external").is_some();
        let etcd = if is_external { Etcd::default() } else { Etcd::read(fleet, cluster) };
        Ok(defrag::plan(cluster, scope, &etcd, has_defragmented))
    }
}

fn unfinished_restore(nodes: &Nodes) -> Result<Vec<Finding>, Error> {
    let control_plane = nodes.cluster.nodes.iter().filter(|it| it.role == Role::ControlPlane && nodes.scope.reads(it));
    let names: Vec<String> = control_plane.map(|node| node.name.clone()).collect();
    let machines = nodes.fleet.each(&names, |name| Machine::read(&nodes.fleet, name))?;
    Ok(restore::unfinished(nodes.situation(&Observed { machines, ..Observed::default() })))
}
