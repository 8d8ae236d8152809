//! The files on a node that its components' settings name.

use super::{Machine, last_value};
use crate::catalog::Component;
use crate::kubeadm::{host_path, is_made_by_kubeadm};
use crate::model::cluster::Node;
use crate::model::{Resolved, Settings};
use crate::source::Origin;

/// A file or folder that a component reads.
pub struct NamedPath {
    pub component: Component,
    pub setting: String,
    /// As the setting has it.
    pub written: String,
    /// Where that is on the node.
    pub path: String,
    pub origin: Origin,
}

pub fn named_paths(resolved: &Resolved, node: &Node) -> Vec<NamedPath> {
    let components = resolved.groups[node.group].components.iter();
    let on_node = components.filter(|(component, _)| **component != Component::Proxy);
    on_node.flat_map(|(component, settings)| of_component(resolved, *component, settings)).collect()
}

/// The written ones that are not on a node which is yet to join, and that neither burgee nor kubeadm would put there.
pub fn lacking_paths(resolved: &Resolved, node: &Node, machine: &Machine) -> Vec<NamedPath> {
    let cluster = resolved.groups[node.group].cluster_configuration.as_deref();
    let is_coming = |path: &String| {
        node.bundle.files.iter().any(|file| file.path == *path)
            || cluster.is_some_and(|it| is_made_by_kubeadm(it, path))
    };
    let written = named_paths(resolved, node).into_iter().filter(|it| it.origin.is_written());
    written.filter(|it| !machine.files.contains_key(&it.path) && !is_coming(&it.path)).collect()
}

/// The folder in which a node's etcd member is to keep its data.
pub fn etcd_folder(resolved: &Resolved, node: &Node) -> Option<String> {
    let launch = &resolved.groups[node.group].components.get(&Component::Etcd)?.launch;
    host_path(launch.pod.as_ref()?, Component::Etcd, last_value(&launch.args, "data-dir")?)
}

fn of_component(resolved: &Resolved, component: Component, settings: &Settings) -> Vec<NamedPath> {
    let facts = resolved.catalogs.component(component, settings.version);
    let mut found = Vec::new();
    for (name, setting) in settings.flags.iter().chain(&settings.config) {
        if facts.notes(name).path.is_none_or(|path| path.is_written()) {
            continue;
        }
        let paths = match facts.flag(name) {
            Some(flag) => facts.paths(flag, &setting.value),
            None => setting.text().into_iter().collect(),
        };
        for written in paths.into_iter().filter(|path| path.starts_with('/')) {
            let path = match &settings.launch.pod {
                Some(pod) => host_path(pod, component, written),
                None => Some(written.to_owned()),
            };
            let Some(path) = path else { continue };
            let origin = setting.origin.clone();
            found.push(NamedPath { component, setting: name.clone(), written: written.into(), path, origin });
        }
    }
    found
}
