//! The nodes of a cluster file that are not yet members of its cluster.

mod copies;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use self::copies::Copies;
use super::kernel::Kernel;
use super::paths::etcd_folder;
use super::{Machine, Observed, Scope, Staged, named_files, refusal, stage};
use crate::catalog::{Component, Version};
use crate::kubeadm::certificates_folder;
use crate::model::cluster::{Cluster, Node};
use crate::model::{Content, Resolved, Role};
use crate::remote::{Call, Error, Fleet, NodeError, script};
use crate::render;

/// Holds a [`Joining`] from before kubeadm starts on a node until it has succeeded.
pub const JOINING_PATH: &str = "/var/lib/burgee/joining.json";
/// Is there from before kubeadm starts on a node until that node has been seen Ready.
pub const NEW_PATH: &str = "/var/lib/burgee/not-yet-ready";
/// Where kubeadm looks for a container runtime.
const SOCKETS: [&str; 3] =
    ["/var/run/containerd/containerd.sock", "/var/run/crio/crio.sock", "/var/run/cri-dockerd.sock"];

/// Shows that what kubeadm has left on a node comes from a run of burgee's that broke off.
#[derive(Serialize, Deserialize)]
pub struct Joining {
    pub version: u32,
    pub cluster: String,
    /// The node is the cluster's first.
    pub founds: bool,
    /// The one by which etcd knows it.
    pub address: Option<IpAddr>,
    /// A digest of the names and addresses that its certificates are made for.
    pub names: String,
}

pub struct Newcomer {
    pub machine: Machine,
    pub host: Host,
    /// `None` if the node has no kubeadm.
    pub staged: Option<Result<Staged, String>>,
    /// The files that a setting names and the node lacks, as its peers have them.
    pub copies: Copies,
}

/// What the machine has, and lacks, to become a node.
#[derive(Default)]
pub struct Host {
    pub kubelet: Option<Version>,
    pub machine_id: Option<String>,
    pub boot_id: Option<String>,
    pub swap: Vec<String>,
    pub listening: BTreeSet<u16>,
    pub addresses: Vec<IpAddr>,
    /// The paths of the container runtimes that are there.
    pub sockets: Vec<String>,
    /// etcd's folder, if it is not empty.
    pub data: Option<String>,
    /// What a power cut has spoilt of the files of a kubeadm that burgee started.
    pub torn: Vec<String>,
    /// kubeadm's failed preflight checks, by name.
    pub complaints: Vec<(String, String)>,
    /// What its other checks warn of, by name.
    pub warnings: Vec<(String, String)>,
    /// A control-plane node, and the seconds by which this node's clock is certainly ahead of its clock.
    pub skew: (String, i64),
}

/// Takes the nodes that have not joined out of `observed.machines`, and looks closer at the selected ones.
pub fn find_newcomers(
    fleet: &Fleet,
    resolved: &Resolved,
    cluster: &Cluster,
    scope: &Scope,
    observed: &mut Observed,
) -> Result<(), Vec<NodeError>> {
    let outside: BTreeMap<String, Machine> = observed.machines.extract_if(.., |_, it| !it.is_member()).collect();
    observed.staged.retain(|name, _| !outside.contains_key(name));
    observed.outsiders = outside.keys().cloned().collect();
    let with_etcd = outside.iter().filter(|(_, it)| it.joining().is_some() && it.manifest(Component::Etcd).is_some());
    observed.half_in_etcd = with_etcd.map(|(name, _)| name.clone()).collect();
    let is_new = |node: &&Node| outside.contains_key(&node.name) && scope.selected.contains(&node.name);
    let nodes: BTreeMap<&str, &Node> = cluster.nodes.iter().filter(is_new).map(|node| (&*node.name, node)).collect();
    if nodes.is_empty() {
        return Ok(());
    }
    let is_member = |node: &&Node| node.role == Role::ControlPlane && observed.machines.contains_key(&node.name);
    let read = || cluster.nodes.iter().filter(|node| scope.reads(node));
    let founder = || read().find(is_member).or(read().next()).map(|node| &node.name);
    let Some(first) = observed.gateway.as_ref().map(|it| &it.node).or_else(founder) else {
        return Ok(());
    };
    let reference = Clock::read(fleet, first).map_err(|error| vec![error.on(first)])?;
    let is_registered = |name: &String| match &observed.gateway {
        Some(gateway) => gateway.api.nodes.contains_key(name) && !outside.contains_key(name),
        None => name == first,
    };

    let names: Vec<String> = nodes.keys().map(ToString::to_string).collect();
    let newcomers = fleet.each(&names, |name| {
        let (node, mut machine) = (nodes[name], outside[name].clone());
        machine.kernel = Kernel::for_plan(fleet, name, &node.bundle.host, &machine)?;
        let has_kubeadm = machine.kubeadm.is_some();
        let staged = has_kubeadm.then(|| refusal(stage::node(fleet, resolved, node, &mut machine))).transpose()?;
        let mut host = Host::read(fleet, resolved, node, &machine)?;
        host.skew = (first.clone(), Clock::read(fleet, name)?.seconds_ahead_of(reference));
        let peers = cluster.nodes.iter().filter(|peer| peer.pool == node.pool && peer.name != name);
        let peers = peers.map(|peer| &peer.name).filter(|peer| is_registered(peer) && fleet.has(peer));
        let peers: Vec<&String> = if has_kubeadm { peers.collect() } else { Vec::new() };
        let copies = Copies::read(fleet, resolved, (node, &machine), &peers)?;
        for (path, (_, file)) in &copies.shared {
            if let Some(bytes) = &file.content
                && machine.opened.contains(path)
            {
                machine.set_opened(path, Content::of_bytes(path, bytes));
            }
        }
        named_files::follow(fleet, resolved, node, &mut machine)?;
        fleet.rest(name);
        Ok(Newcomer { machine, host, staged, copies })
    })?;
    observed.newcomers = newcomers;
    Ok(())
}

impl Host {
    fn read(fleet: &Fleet, resolved: &Resolved, node: &Node, machine: &Machine) -> Result<Self, Error> {
        let written = render::documents(resolved, node).init["nodeRegistration"]["criSocket"].take();
        let written = written.as_str().map(|socket| socket.trim_start_matches("unix://"));
        let sockets = written.map_or(SOCKETS.to_vec(), |socket| vec![socket]);
        // An external etcd may live on any of the nodes.
        let is_etcd_local = resolved.groups[0].components.contains_key(&Component::Etcd);
        let data = etcd_folder(resolved, node).or_else(|| is_etcd_local.then(|| "/var/lib/etcd".into()));
        let certificates = resolved.cluster.as_ref().map(|it| certificates_folder(&it.cluster_configuration));
        let call = Call::new(script!("newcomer"))
            .args(machine.joining().and(certificates).map(|folder| format!("torn:{folder}")))
            .args(sockets.iter().map(|socket| format!("socket:{socket}")))
            .args(data.map(|folder| format!("data:{folder}")))
            .args(machine.kubeadm.map(|_| "preflight"))
            .input("node.yaml", stage::kubeadm_input(resolved, node, machine, None));
        let records = fleet.ask(&node.name, &call)?;
        let port = |hex: &String| u16::from_str_radix(hex, 16).ok();
        let complaint = |line: &String| line.split_once("]: ").map(|(name, text)| (name.into(), text.into()));
        Ok(Self {
            kubelet: records.parsed("kubelet"),
            machine_id: records.text("machine"),
            boot_id: records.text("boot"),
            swap: records.lines("swap"),
            listening: records.lines("listening").iter().filter_map(port).collect(),
            addresses: records.lines("addresses").iter().filter_map(|address| address.parse().ok()).collect(),
            sockets: records.all("socket").map(|(path, _)| path.to_owned()).collect(),
            data: records.all("data").next().map(|(path, _)| path.to_owned()),
            torn: records.lines("torn"),
            complaints: records.lines("complaints").iter().filter_map(complaint).collect(),
            warnings: records.lines("warnings").iter().filter_map(complaint).collect(),
            skew: Default::default(),
        })
    }
}

/// By how many milliseconds a node's clock is ahead of this machine's, at least and at most.
#[derive(Clone, Copy)]
struct Clock(i64, i64);

impl Clock {
    fn read(fleet: &Fleet, node: &str) -> Result<Self, Error> {
        let (asked, began) = (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), Instant::now());
        let most = fleet.ask(node, &Call::new(script!("clock")))?.required::<i64>("now")? - asked.as_millis() as i64;
        Ok(Self(most - began.elapsed().as_millis() as i64, most))
    }

    fn seconds_ahead_of(self, other: Self) -> i64 {
        0.clamp(self.0 - other.1, self.1 - other.0) / 1000
    }
}
