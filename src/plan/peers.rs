//! Whether the rest of the control plane can do without one node while it restarts.

use std::collections::{BTreeMap, BTreeSet};

use super::codes::{API_OUTAGE, ETCD_QUORUM, ETCD_RESTART, LAST_API_SERVER};
use super::{Action, Situation, risks};
use crate::catalog::Component::{self, ApiServer, Etcd};
use crate::finding::Finding;
use crate::model::cluster::Node;
use crate::source::Origin;

/// Which nodes are healthy, as the rollout goes on.
pub struct Health {
    /// Control-plane nodes that the file lacks, or that are skipped, count as members that are down.
    members: usize,
    read: Vec<String>,
    healthy: BTreeMap<Component, BTreeSet<String>>,
}

/// What the other nodes must provide while one node's component is away.
pub struct Peers {
    pub component: Component,
    names: Vec<String>,
    pub needed: usize,
    healthy: usize,
}

impl Peers {
    pub fn is_enough(&self) -> bool {
        self.needed > 0 && self.healthy >= self.needed
    }

    /// The step that waits for these peers, unless the plan already knows that they are too few.
    pub fn check(&self) -> Option<Action> {
        if !self.is_enough() {
            return None;
        }
        Some(Action::AwaitPeers { component: self.component, peers: self.names.clone(), needed: self.needed })
    }
}

impl Health {
    pub fn of(at: Situation) -> Self {
        let registered = at.api().into_iter().flat_map(|api| &api.nodes).filter(|(_, node)| node.is_control_plane());
        let listed = at
            .control_plane()
            .map(|node| &node.name)
            .filter(|name| !at.observed.outsiders.contains(*name) || at.observed.half_in_etcd.contains(*name));
        let members: BTreeSet<_> = listed.chain(registered.map(|it| it.0)).collect();
        let machines = at.control_plane().filter_map(|node| at.observed.machines.get_key_value(&node.name));
        let machines: Vec<_> = machines.collect();
        // The timer of a change that this run does not take over may restart that node's components at any moment.
        let steady =
            || machines.iter().filter(|(name, machine)| machine.pending.is_none() || at.scope.selected.contains(*name));
        let healthy =
            |component| (component, steady().filter(|it| it.1.is_healthy(component)).map(|it| it.0.clone()).collect());
        let read = machines.iter().map(|it| it.0.clone()).collect();
        Self { members: members.len(), read, healthy: [Etcd, ApiServer].map(healthy).into() }
    }

    pub fn is_whole(&self, node: &str) -> bool {
        self.healthy.values().all(|nodes| nodes.contains(node) || nodes.is_empty())
    }

    /// Whether one member can restart at no risk to a quorum. One that is alone has no peer to wait for.
    pub fn can_spare_etcd(&self) -> bool {
        self.members != 2 && self.healthy.values().all(|nodes| nodes.len() == self.members)
    }

    pub fn assume_healthy(&mut self, component: Component, node: &str) {
        self.healthy.entry(component).or_default().insert(node.to_owned());
    }

    /// The peers that must stand in for these components of a node. Afterwards it counts as healthy, or the
    /// rollout has stopped.
    pub fn take_away(&mut self, node: &String, etcd: bool, api_server: bool) -> Vec<Peers> {
        // An API server talks only to the etcd member beside it.
        let away = [(Etcd, etcd, self.members / 2 + 1), (ApiServer, etcd || api_server, 1)];
        let mut all = Vec::new();
        for (component, _, needed) in away.into_iter().filter(|it| it.1) {
            let healthy = self.healthy.entry(component).or_default();
            if !healthy.insert(node.clone()) {
                let names = self.read.iter().filter(|peer| *peer != node).cloned().collect();
                let needed = if self.members > 1 { needed } else { 0 };
                all.push(Peers { component, names, needed, healthy: healthy.len() - 1 });
            }
        }
        all
    }
}

pub fn risks(node: &Node, all: &[Peers]) -> Vec<Finding> {
    let finding = |peers: &Peers| {
        let (code, message) = match peers.component {
            ApiServer if peers.needed == 0 => {
                let message = "this is the only control-plane node, so the API will be away briefly";
                return Some(API_OUTAGE.note(&Origin::default(), message));
            }
            _ if peers.healthy >= peers.needed => return None,
            Etcd => (
                &ETCD_QUORUM,
                format!(
                    "restarting etcd loses its quorum: that takes {} other healthy members, and there are {}",
                    peers.needed, peers.healthy
                ),
            ),
            _ => (&LAST_API_SERVER, "this restarts the last healthy API server".to_owned()),
        };
        Some(risks::risk(code, &node.origin, message).component(peers.component))
    };
    let mut findings: Vec<Finding> = all.iter().filter_map(finding).collect();
    if all.iter().any(|peers| peers.component == Etcd) {
        findings.push(etcd_restart());
    }
    findings
}

pub fn etcd_restart() -> Finding {
    let message = "while etcd restarts on a node, the API server there does not serve";
    ETCD_RESTART.note(&Origin::default(), message)
}
