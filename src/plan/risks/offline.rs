//! What two cluster files alone show of the risks, and of the changes that `apply` refuses.
//!
//! A refusal is only a note here, since the old file may be the one that does not match the cluster.

use super::cluster::FIXED;
use super::node::{TOKEN_KEYS, overwritten_token_key, static_pod_folder};
use super::{dropped, on};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{Bundle, Cluster, Node};
use crate::model::{Resolved, Role};
use crate::plan::codes::{UNSUPPORTED_CHANGE, VERSION_DIFFERS};
use crate::plan::resources::kubeadm_addons::KubeadmAddon;
use crate::plan::resources::labels::evicting_taint;
use crate::plan::{Reader, Values};
use crate::source::{Origin, Tree, pointer_keys};

pub fn of_cluster(old: (&Resolved, &Cluster), new: (&Resolved, &Cluster)) -> Vec<Finding> {
    let [from, to] = [old.1, new.1].map(|cluster| &*cluster.cluster_configuration);
    let origin = |pointer: &str| to.at(pointer).map(|it| it.origin.clone()).unwrap_or_default();
    let is_removed = |it: &KubeadmAddon| it.is_wanted(&old.1.skipped_addons) && !it.is_wanted(&new.1.skipped_addons);
    let removals = KubeadmAddon::ALL.into_iter().filter(is_removed).map(|addon| addon.removal(&origin(addon.field())));

    let moves_etcd = from.at("/etcd/external").is_some() != to.at("/etcd/external").is_some();
    let differs = |pointer: &&str| from.at(pointer).map(Tree::to_json) != to.at(pointer).map(Tree::to_json);
    let fixed = FIXED.into_iter().filter(differs).chain(moves_etcd.then_some("/etcd/external"));
    let refusals = fixed.map(|pointer| {
        refused(&origin(pointer), &format!("`{}`", pointer_keys(pointer).collect::<Vec<_>>().join(".")))
    });
    removals.chain(refusals).chain(version(old.0, new.0)).chain(dropped::between(old.1, new.1)).collect()
}

pub fn of_node(old: &Node, new: &Node) -> Vec<Finding> {
    let is_new = |taint: &&_| !old.taints.iter().flatten().any(|it| it == *taint);
    let evicting = new.taints.iter().flatten().filter(is_new).filter_map(evicting_taint);
    let addresses = old.addresses.first().zip(new.addresses.first());
    let is_moved = new.role == Role::ControlPlane && addresses.is_some_and(|(from, to)| from != to);
    let moved = is_moved.then(|| refused(&new.origin, "the address of a control-plane node"));
    let recast = (old.role != new.role).then(|| refused(&new.origin, "a node's role"));
    evicting.chain(moved).chain(recast).map(|finding| on(finding, new)).collect()
}

pub fn of_component(reader: Reader, role: Role, before: &Values, after: &Values) -> Option<Finding> {
    let runs_control_plane = reader.component == Component::Kubelet && role == Role::ControlPlane;
    if !runs_control_plane || static_pod_folder(before) == static_pod_folder(after) {
        return None;
    }
    let origin = reader.setting("/staticPodPath").map(|it| it.origin.clone()).unwrap_or_default();
    Some(refused(&origin, "the `staticPodPath` of a control-plane node"))
}

pub fn of_token_keys(reader: Reader, (old, new): (&Bundle, &Bundle), after: &Values) -> Option<Finding> {
    let is_overwritten = |path: &&str| {
        let [was, now] = [old, new].map(|bundle| bundle.files.iter().find(|file| file.path == *path));
        was.zip(now).is_some_and(|(was, now)| was.differs_from(now))
    };
    after.items(TOKEN_KEYS).into_iter().find(is_overwritten).map(|path| overwritten_token_key(reader, path))
}

fn refused(at: &Origin, what: &str) -> Finding {
    UNSUPPORTED_CHANGE.note(at, format!("`apply` refuses to change {what}"))
}

fn version(old: &Resolved, new: &Resolved) -> Option<Finding> {
    let (from, to) = (old.version, new.version);
    let help = "`burgee upgrade --dry-run` shows the steps";
    let message = format!("`apply` refuses to change the version from {from} to {to}");
    (from != to).then(|| VERSION_DIFFERS.note(&new.version_origin, message).help(help))
}
