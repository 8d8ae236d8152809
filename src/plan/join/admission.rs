//! Whether making a cluster, or joining these machines to it, could harm one that exists.

use std::collections::BTreeMap;

use super::tasks::Entrant;
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::Role;
use crate::observe::{JOINING_PATH, Scope};
use crate::plan::Situation;
use crate::plan::codes::{CLUSTER_EXISTS, DUPLICATE_MACHINE, HOLDS_DATA, LEFT_OUT, NAME_TAKEN, NOT_JOINED, WRONG_NODE};
use crate::plan::resources::stored_configuration;
use crate::plan::risks::{self, on};
use crate::source::Origin;

/// `asked` is the scope as it was given, with the nodes that have not joined.
pub fn of_cluster(at: Situation, asked: &Scope, exists: bool, creates: bool) -> Vec<Finding> {
    let refuse = |message: &str, help: &str| CLUSTER_EXISTS.error(&Origin::default(), message).help(help);
    let machine = |name: &String| at.observed.machines.get(name);
    let members = at.cluster.nodes.iter().filter(|node| machine(&node.name).is_some());
    match (exists, creates) {
        (true, false) => Vec::new(),
        (false, false) => vec![no_cluster(at)],
        (true, true) => {
            let is_ours =
                |name| machine(name).and_then(|it| it.record()).is_some_and(|it| it.cluster == at.cluster.name);
            let finding = refuse("a cluster is running here already", "`burgee apply` changes it and joins new nodes");
            let others = members.filter(|node| node.role == Role::ControlPlane && !is_ours(&node.name));
            others.map(|node| on(finding.clone(), node)).collect()
        }
        (false, true) => {
            let unread = at.control_plane().filter(|node| !asked.selected.contains(&node.name));
            let unsure = refuse(
                "a control-plane node that is left out may be running this cluster",
                "create all of the control plane at once, or take this node out of the file for now",
            );
            let joined = refuse(
                "a worker is in a cluster already, though no control-plane node is",
                "check the addresses; if that cluster is gone for good, run `kubeadm reset` on the worker",
            );
            unread.map(|node| on(unsure.clone(), node)).chain(members.map(|node| on(joined.clone(), node))).collect()
        }
    }
}

pub fn of_node(at: Situation, entrant: &Entrant) -> Vec<Finding> {
    let node = entrant.node;
    let mut findings = Vec::from_iter(leftovers(at, entrant).map(|what| {
        let help = match entrant.newcomer.machine.joining() {
            Some(_) => format!("if it works as a member, delete {JOINING_PATH} there; if not, run `kubeadm reset`"),
            None => {
                "check the address; if nothing there is needed, run `kubeadm reset` and clear what it leaves".into()
            }
        };
        HOLDS_DATA.error(&node.origin, format!("`{}` is not a member, but holds {what}", node.name)).help(help)
    }));
    if at.registered(node).is_some() && entrant.resumed.is_none() {
        let message = format!("the cluster has a Node `{}`, but the machine at its address has not joined", node.name);
        let help = format!("if that Node's machine is gone, run `burgee remove FILE {} --gone` first", node.name);
        findings.push(NAME_TAKEN.error(&node.origin, message).help(help));
    }
    if node.role == Role::ControlPlane && is_stored_configuration_left_behind(at) {
        let message = "a control-plane node joins by kubeadm's stored configuration, which differs from the file";
        findings.push(LEFT_OUT.error(&node.origin, message).help("run without `--node` and `--pool`"));
    }
    findings
}

/// What a node holds that burgee must not build on, if anything.
fn leftovers(at: Situation, entrant: &Entrant) -> Option<String> {
    let (machine, host) = (&entrant.newcomer.machine, &entrant.newcomer.host);
    let trusted = at.observed.machines.values().find(|it| !it.authorities.is_empty());
    if trusted.is_some_and(|it| !machine.authorities.is_empty() && it.authorities.is_disjoint(&machine.authorities)) {
        return Some("another cluster's CA".into());
    }
    if let Some(resumed) = entrant.resumed.as_ref().filter(|resumed| resumed.founds == entrant.founds) {
        let old = resumed.address.filter(|old| host.data.is_some() && entrant.node.addresses.first() != Some(old));
        return old.map(|address| format!("etcd data for the address {address}"));
    }
    let manifest = Component::STATIC_PODS.map(|it| machine.manifest_path(it)).into_iter();
    let manifest = manifest.into_iter().find(|path| machine.files.contains_key(path));
    let data = host.data.as_ref().map(|folder| format!("etcd data in {folder}"));
    data.or(manifest).or(machine.joined.then(|| "a kubelet's kubeconfig".into()))
}

fn is_stored_configuration_left_behind(at: Situation) -> bool {
    !at.scope.is_whole(at.cluster)
        && stored_configuration::differences(at)
            .is_some_and(|(changes, _)| stored_configuration::has_cluster_change(&changes))
}

pub fn duplicates(at: Situation, entrants: &[Entrant]) -> Vec<Finding> {
    let registered = at.api().into_iter().flat_map(|api| &api.nodes);
    let mut ids: BTreeMap<&str, (&str, &str)> =
        registered.map(|(name, node)| (&*node.machine_id, (&**name, &*node.boot_id))).collect();
    let mut hosts: BTreeMap<&str, &str> =
        at.observed.machines.iter().map(|(name, it)| (&*it.hostname, &**name)).collect();
    let mut findings = Vec::new();
    for Entrant { node, newcomer, .. } in entrants {
        let (name, boot) = (&*node.name, newcomer.host.boot_id.as_deref().unwrap_or_default());
        let same_id = newcomer.host.machine_id.as_deref().map(|id| *ids.entry(id).or_insert((name, boot)));
        let same_host = *hosts.entry(&newcomer.machine.hostname).or_insert(name);
        let risk = |what: &str, other: &str| {
            let message = format!("`{name}` has the same {what} as `{other}`");
            risks::risk(&DUPLICATE_MACHINE, &node.origin, message)
        };
        let finding = match same_id.filter(|(other, _)| *other != name) {
            Some((other, other_boot)) if other_boot == boot => {
                let error = WRONG_NODE.error(&node.origin, format!("`{name}` and `{other}` are one machine"));
                Some(error.help("check their `address` and `ssh.host`"))
            }
            Some((other, _)) => Some(risk("machine id", other)),
            None if same_host != name => Some(risk("host name", same_host)),
            None => None,
        };
        findings.extend(finding.map(|finding| on(finding, node)));
    }
    findings
}

fn no_cluster(at: Situation) -> Finding {
    let error = NOT_JOINED.error(&at.cluster.nodes[0].origin, "no control-plane node of the file is in a cluster");
    error.help("`burgee create` makes one; if there is one already, check the addresses")
}
