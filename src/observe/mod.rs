//! Reads what the nodes run, and has their own kubeadm stage what they should run. Changes nothing.

mod addons;
mod api;
pub mod boot;
mod certificates;
mod configz;
mod daemons;
mod dropped;
pub mod etcd;
mod installed;
pub mod kernel;
mod kubeconfig;
mod last_backup;
mod machine;
mod members;
mod named_files;
mod newcomer;
mod paths;
mod placed;
mod placed_objects;
pub mod pods;
mod requests;
mod restore;
mod stage;
pub mod status;
pub mod unit;
pub mod workloads;
mod x509;

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

pub use addons::{Addons, Trial};
pub use api::{Api, ApiNode, Readiness};
pub use certificates::{CertificateFile, Certificates, Holder};
pub use daemons::{Containerd, Daemons, RegistrySettings, placed_registries, read_hosts_toml};
pub use dropped::{Contents, Dropped, Held};
pub use installed::{Installed, PROGRESS_PATH, Progress, Reached, UpgradeState};
pub use kubeconfig::{Kubeconfig, User};
pub use last_backup::LastBackup;
pub use machine::{File, Machine, Process, RECORD_PATH, Record, last_value};
pub use members::Member;
pub use newcomer::{JOINING_PATH, Joining, NEW_PATH, Newcomer, find_newcomers};
pub use paths::{NamedPath, etcd_folder, named_paths};
pub use placed::Placed;
pub use placed_objects::PlacedObjects;
pub use requests::ServingRequest;
pub use restore::{OpenFile, RESTORING_PATH, RestorePoint, Restoring, find_stopped_members};
pub use stage::{Shared, Staged, kubeadm_input};
pub use x509::{Certificate, Name, Request};

use self::kernel::Kernel;
use crate::catalog::Component;
use crate::model::cluster::{Cluster, Node};
use crate::model::{Resolved, Role};
use crate::remote::{Error, Fleet, NodeError};
use crate::source::{Layer, Source, Tree, read_documents};

/// An annotation that only makes Kubernetes see a pod as new. It is no setting.
pub const REVISION: &str = "burgee/revision";

/// The nodes that a command is about.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The nodes that may be changed.
    pub selected: BTreeSet<String>,
    /// The nodes that are not even connected to.
    pub skipped: BTreeSet<String>,
}

impl Scope {
    /// The control plane is always read, because its health bears on every change.
    pub fn reads(&self, node: &Node) -> bool {
        self.selected.contains(&node.name) || (node.role == Role::ControlPlane && !self.skipped.contains(&node.name))
    }

    /// Whether settings that reach every node, such as kube-proxy's, may be changed.
    pub fn is_whole(&self, cluster: &Cluster) -> bool {
        self.selected.len() + self.skipped.len() == cluster.nodes.len()
    }
}

#[derive(Default)]
pub struct Observed {
    pub machines: BTreeMap<String, Machine>,
    /// For each selected node that has joined: what its kubeadm made of the file, or why it would not.
    pub staged: BTreeMap<String, Result<Staged, String>>,
    /// `None` if no API server answers.
    pub gateway: Option<Gateway>,
    /// The nodes that [`find_newcomers`] took out of `machines`, because they have not joined.
    pub outsiders: BTreeSet<String>,
    /// Those of them that may have become members of etcd before their join broke off.
    pub half_in_etcd: BTreeSet<String>,
    /// The selected outsiders.
    pub newcomers: BTreeMap<String, Newcomer>,
}

impl Observed {
    /// That of a member, or of a selected node that has not joined.
    pub fn any_machine(&self, node: &str) -> Option<&Machine> {
        self.machines.get(node).or_else(|| Some(&self.newcomers.get(node)?.machine))
    }
}

/// The control-plane node through which the API was read.
pub struct Gateway {
    pub node: String,
    pub api: Api,
    pub shared: Result<Shared, String>,
    pub addons: Addons,
}

pub fn observe(
    fleet: &Fleet,
    resolved: &Resolved,
    cluster: &Cluster,
    scope: &Scope,
) -> Result<Observed, Vec<NodeError>> {
    let nodes: BTreeMap<&str, &Node> =
        cluster.nodes.iter().filter(|node| scope.reads(node)).map(|node| (&*node.name, node)).collect();
    let names: Vec<String> = nodes.keys().map(ToString::to_string).collect();
    let seen = fleet.each(&names, |name| {
        let mut machine = Machine::read(fleet, name)?;
        let staged = examine(fleet, resolved, scope, nodes[name], &mut machine)?;
        fleet.rest(name);
        Ok((machine, staged))
    })?;

    let mut observed = Observed::default();
    for (name, (machine, staged)) in seen {
        observed.staged.extend(staged.map(|staged| (name.clone(), staged)));
        observed.machines.insert(name, machine);
    }
    let serving = cluster.nodes.iter().find_map(|node| {
        let machine = observed.machines.get(&node.name)?;
        (machine.joining().is_none() && machine.is_healthy(Component::ApiServer)).then_some((node, machine))
    });
    if let Some((node, machine)) = serving {
        let failed = |error: Error| vec![error.on(&node.name)];
        let gateway = read_gateway(fleet, resolved, cluster, node, machine).map_err(failed)?;
        configz::read(fleet, &node.name, &gateway.api, &mut observed.machines).map_err(failed)?;
        observed.gateway = Some(gateway);
    }
    Ok(observed)
}

/// Adds to `machine` what only the cluster file tells to ask for. Only a selected member stages its files.
fn examine(
    fleet: &Fleet,
    resolved: &Resolved,
    scope: &Scope,
    node: &Node,
    machine: &mut Machine,
) -> Result<Option<Result<Staged, String>>, Error> {
    if !scope.selected.contains(&node.name) || !machine.is_member() || machine.kubeadm.is_none() {
        return stage::files_in_use(fleet, &node.name, machine).map(|()| None);
    }
    machine.kernel = Kernel::for_plan(fleet, &node.name, &node.bundle.host, machine)?;
    refusal(stage::node(fleet, resolved, node, machine)).map(Some)
}

fn read_gateway(
    fleet: &Fleet,
    resolved: &Resolved,
    cluster: &Cluster,
    node: &Node,
    machine: &Machine,
) -> Result<Gateway, Error> {
    let api = Api::read(fleet, &node.name)?;
    let shared = refusal(stage::shared(fleet, resolved, node, machine))?.map(|shared| shared.with_timeout_of(&api));
    let addons = Addons::read(fleet, cluster, node, &api)?;
    Ok(Gateway { node: node.name.clone(), api, addons, shared })
}

/// Tells kubeadm's refusal of a configuration from a failure to reach it.
fn refusal<T>(result: Result<T, Error>) -> Result<Result<T, String>, Error> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Failed(said)) => Ok(Err(said)),
        Err(error) => Err(error),
    }
}

/// SHA-256, as `sha256sum` prints it.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The mappings in YAML or JSON from a node; none if it is malformed.
pub fn documents(path: &str, bytes: &[u8]) -> Vec<Tree> {
    let read = Source::from_bytes(path, bytes).and_then(|source| read_documents(&source, Layer::Kubeadm));
    read.unwrap_or_default().into_iter().filter(Tree::is_map).collect()
}

pub fn document(path: &str, bytes: &[u8]) -> Option<Tree> {
    documents(path, bytes).into_iter().next()
}
