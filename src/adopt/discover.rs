//! Reads the API through one control-plane node, and then each node that it lists.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::Component;
use crate::model::cluster::Ssh;
use crate::observe::{Api, ApiNode, Machine};
use crate::remote::{Fleet, NodeError, Target, Transport};

/// The nodes of a running cluster, and what its API holds.
pub struct Discovered {
    pub api: Api,
    /// By the Node's name. A skipped node has none.
    pub machines: BTreeMap<String, Machine>,
    /// How to reach each Node.
    pub ssh: BTreeMap<String, Ssh>,
    /// The tags that members of etcd run only because kubeadm picked them.
    pub own_etcd_tags: BTreeSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("some nodes could not be read")]
    Nodes(Vec<NodeError>),
    #[error("no healthy API server runs on {0}")]
    NoApiServer(String),
    #[error("{0} is no node of this cluster")]
    Stranger(String),
    #[error("the cluster has no node named `{0}`")]
    NoSuchNode(String),
    #[error("the cluster has no `kubeadm-config` ConfigMap with a version in it, so kubeadm did not make it")]
    NotKubeadm,
    #[error("commands that touch nodes need Kubernetes 1.29 or later, and the cluster has {0}")]
    TooOld(crate::catalog::Version),
}

/// `hosts` are reached as given. Any other node is reached at its `InternalIP`, as the user of the first host.
pub fn discover(transport: &dyn Transport, hosts: &[Target], skipped: &[String]) -> Result<Discovered, Error> {
    let fleet = Fleet::new(transport, hosts.to_vec());
    let names: Vec<String> = hosts.iter().map(|host| host.name.clone()).collect();
    let given = fleet.each(&names, |host| Machine::read(&fleet, host)).map_err(Error::Nodes)?;
    let gateway = names.iter().find(|host| given[*host].is_healthy(Component::ApiServer));
    let gateway = gateway.ok_or_else(|| Error::NoApiServer(names.join(", ")))?;
    let api = Api::read(&fleet, gateway).map_err(|error| Error::Nodes(vec![error.on(gateway)]))?;
    if let Some(unknown) = skipped.iter().find(|name| !api.nodes.contains_key(*name)) {
        return Err(Error::NoSuchNode(unknown.clone()));
    }

    let by_address = |node: &ApiNode| Ssh { host: node.addresses.first().cloned(), ..hosts[0].ssh.clone() };
    let mut ssh: BTreeMap<_, _> = api.nodes.iter().map(|(name, node)| (name.clone(), by_address(node))).collect();
    let mut machines = BTreeMap::new();
    for host in hosts {
        let machine = &given[&host.name];
        let is_ours = machine.authorities == given[gateway].authorities
            || !machine.authorities.is_disjoint(&given[gateway].authorities);
        let (Some(name), true) = (name_of(&api, host, machine), is_ours) else {
            return Err(Error::Stranger(host.name.clone()));
        };
        ssh.insert(name.clone(), host.ssh.clone());
        machines.insert(name, machine.clone());
    }

    let rest: Vec<String> =
        ssh.keys().filter(|name| !machines.contains_key(*name) && !skipped.contains(name)).cloned().collect();
    let others = Fleet::new(transport, rest.iter().map(|name| Target { name: name.clone(), ssh: ssh[name].clone() }));
    let read = others.each(&rest, |name| Machine::read(&others, name).inspect(|_| others.rest(name)));
    machines.extend(read.map_err(Error::Nodes)?);
    let own_etcd_tags = super::images::own_etcd_tags(&fleet, (gateway, given[gateway].kubeadm), &api, &machines);
    Ok(Discovered { api, machines, ssh, own_etcd_tags })
}

/// A cloud provider may have named the Node, so its addresses count too.
fn name_of(api: &Api, host: &Target, machine: &Machine) -> Option<String> {
    let own = machine.node_name();
    let addresses = [host.ssh.host.clone(), super::node::advertised(machine).map(|(address, _)| address)];
    let has_address = |node: &ApiNode| addresses.iter().flatten().any(|address| node.addresses.contains(address));
    let by_address = || api.nodes.iter().find(|(_, node)| has_address(node)).map(|(name, _)| name.clone());
    api.nodes.contains_key(&own).then_some(own).or_else(by_address)
}
