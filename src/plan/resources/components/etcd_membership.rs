//! The flags by which an etcd member with no data finds its cluster, or founds one.
//!
//! kubeadm's first member names only itself, and so does every member after `kubeadm upgrade`. Emptied, such a member
//! founds a second cluster behind the same endpoint. With `initial-cluster-state=existing` it refuses to start instead.

use std::collections::BTreeSet;

use serde_json::json;

use super::site::Site;
use super::static_pod;
use super::update::Update;
use crate::catalog::Component::Etcd;
use crate::finding::Finding;
use crate::kubeadm::{Arg, container};
use crate::model::cluster::Node;
use crate::model::{Resolved, Role};
use crate::observe::{document, last_value};
use crate::plan::FileWrite;
use crate::plan::codes::ETCD_CAN_SPLIT;
use crate::source::{Origin, to_yaml};

const MEMBERS: &str = "initial-cluster";
const STATE: &str = "initial-cluster-state";
const EXISTING: &str = "existing";
/// How a member first found its peers. kubeadm would write those of a new cluster of one.
pub const MEMBERSHIP_FLAGS: [&str; 2] = [MEMBERS, STATE];
/// It sorts before the cluster file's patches, which may put another container first.
const PATCH_NAME: &str = "etcd-000+json.yaml";

/// Whether the node's etcd is one of several, and the cluster file leaves its state to burgee.
pub fn needs_guard(resolved: &Resolved, node: &Node) -> bool {
    let second = resolved.cluster.as_ref().and_then(|cluster| cluster.nodes.get(1));
    let Some(etcd) = resolved.groups[node.group].components.get(&Etcd) else { return false };
    second.is_some_and(|node| node.role == Role::ControlPlane)
        && etcd.flags.get(STATE).is_none_or(|state| !state.origin.is_written() && state.unset.is_none())
}

/// A node that has not joined is left to kubeadm: the first must found the cluster, and the others get the flag.
fn is_exposed(site: &Site, args: &[Arg]) -> bool {
    let members = last_value(args, MEMBERS).unwrap_or_default().split(',');
    let names: BTreeSet<&str> = members.filter_map(|member| member.split('=').next()).collect();
    needs_guard(site.resolved, site.node)
        && site.machine.is_member()
        && names.len() == 1
        && last_value(args, STATE) != Some(EXISTING)
}

/// What must change for the member: the staged manifest, with the membership flags that the node has or needs.
pub fn update(site: &Site, staged: &[u8]) -> Update {
    let machine = site.machine;
    let current = machine.manifest_args(Etcd);
    let current = current.or_else(|| Some(machine.processes.get(&Etcd)?.args.clone())).unwrap_or_default();
    let is_written =
        |name| site.reader(Etcd).setting(name).is_some_and(|it| it.origin.is_written() && it.origin.via.is_none());
    let kept = MEMBERSHIP_FLAGS.into_iter().filter(|name| !is_written(name));
    let kept: Vec<_> = kept.filter_map(|name| Some((name, last_value(&current, name)?))).collect();
    let update_with = |flags: &[(&str, &str)]| {
        static_pod::update(site, Etcd, with_flags(staged, flags).as_ref().map_or(staged, String::as_bytes))
    };
    let update = update_with(&kept);
    if is_exposed(site, &update.args_after) && (site.can_spare_etcd || update.restarts_by_itself) {
        return update_with(&[&kept[..], &[(STATE, EXISTING)]].concat());
    }
    update
}

/// `None` if the manifest has these values already.
fn with_flags(manifest: &[u8], flags: &[(&str, &str)]) -> Option<String> {
    let tree = document("etcd.yaml", manifest)?;
    let (own, mut pod) = (container(&tree, Etcd)?.to_json(), tree.to_json());
    let container = pod["spec"]["containers"].as_array_mut()?.iter_mut().find(|it| **it == own)?;
    let command = container["command"].as_array_mut()?;
    for (name, value) in flags {
        let prefix = format!("--{name}=");
        let word = format!("{prefix}{value}").into();
        match command.iter_mut().find(|word| word.as_str().is_some_and(|word| word.starts_with(&prefix))) {
            Some(staged) => *staged = word,
            None => command.push(word),
        }
    }
    (pod != tree.to_json()).then(|| to_yaml(&pod))
}

/// The name and text of the patch that keeps the flag through `kubeadm upgrade`.
pub fn patch(site: &Site) -> Option<(&'static str, String)> {
    let word = format!("--{STATE}={EXISTING}");
    let patch = json!([{"op": "add", "path": "/spec/containers/0/command/-", "value": word}]);
    (needs_guard(site.resolved, site.node) && site.machine.is_member()).then(|| (PATCH_NAME, to_yaml(&patch)))
}

/// `upgrade` writes that patch before it runs kubeadm, so it is no reason for `apply` to touch a node.
pub fn can_wait(patch: &FileWrite) -> bool {
    patch.path.ends_with(PATCH_NAME) && patch.content.is_some()
}

/// For a member that this update leaves exposed.
pub fn note(site: &Site, update: &Update) -> Option<Finding> {
    if !is_exposed(site, &update.args_after) {
        return None;
    }
    let message = "etcd names only itself, so it would found a second cluster if its data folder were emptied";
    let help = "the next `apply` that changes anything prevents that, if the other members can spare this one; \
                so does any change of etcd";
    Some(ETCD_CAN_SPLIT.note(&Origin::default(), message).component(Etcd).help(help))
}
