//! What `reboot` reads from the nodes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Error, Nodes, Operation};
use crate::model::cluster::Node;
use crate::observe::boot::{Boot, asks_for_reboot};
use crate::observe::observe;
use crate::plan::Plan;
use crate::plan::reboot::{self, Request};

pub struct Reboot(pub Request);

impl Operation for Reboot {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error> {
        let (fleet, request) = (&nodes.fleet, &self.0);
        let observed = observe(fleet, nodes.resolved, nodes.cluster, nodes.scope)?;
        let by_name: BTreeMap<&str, &Node> = nodes.cluster.nodes.iter().map(|node| (&*node.name, node)).collect();
        let names: Vec<String> = observed.machines.keys().cloned().collect();
        let read = fleet.each(&names, |name| {
            let boot = Boot::read(fleet, by_name[name])?;
            // A node that has been rebooted may have got new packages since.
            let matters = request.if_needed || boot.last_reboot.is_some();
            let asks = matters && nodes.scope.selected.contains(name) && asks_for_reboot(fleet, name)?;
            fleet.rest(name);
            Ok((boot, asks))
        })?;
        let asking: BTreeSet<String> =
            read.iter().filter(|(_, (_, asks))| *asks).map(|(name, _)| name.clone()).collect();
        let boots: BTreeMap<String, Boot> = read.into_iter().map(|(name, (boot, _))| (name, boot)).collect();
        Ok(reboot::plan(nodes.situation(&observed), &boots, &asking, request))
    }
}
