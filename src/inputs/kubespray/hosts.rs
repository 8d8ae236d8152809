//! Sorts the inventory's hosts into groups of equal settings, and gathers what each has for itself.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::inventory::{CLUSTER, CONTROL_PLANE};
use super::renderer::Renderer;
use super::review::groups::is_structural;
use crate::catalog::{Component, Version};
use crate::model::{Group, Host, Role};

/// The pool of a worker that is in no group of the user's own.
const USUAL_POOL: &str = "workers";

impl Renderer<'_> {
    pub fn groups(&mut self, written_version: Option<Version>) -> Vec<Group> {
        let inventory = self.variables.inventory;
        let (control_plane, mut workers) = (inventory.members(CONTROL_PLANE), inventory.members(CLUSTER));
        let has_kubelet: HashSet<usize> = workers.iter().copied().collect();
        workers.retain(|&host| !self.variables.is_in(host, CONTROL_PLANE));
        let mut groups: Vec<Group> = Vec::new();
        for &host in &control_plane {
            let mut group =
                self.control_plane(host, written_version).unwrap_or_else(|| self.group(&[host], Role::ControlPlane));
            if has_kubelet.contains(&host) {
                group.components.insert(Component::Kubelet, self.kubelet(&[host]));
            }
            groups.push(group);
        }
        for equal in self.equal_kubelets(&workers) {
            let kubelet = self.kubelet(&equal);
            let mut pools: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
            equal.iter().for_each(|&host| pools.entry(self.pool(host)).or_default().push(host));
            for (pool, members) in pools {
                groups.push(Group {
                    pool: Some(pool.to_owned()),
                    components: [(Component::Kubelet, Arc::clone(&kubelet))].into(),
                    cluster_configuration: groups[0].cluster_configuration.clone(),
                    ..self.group(&members, Role::Worker)
                });
            }
        }
        // kube-proxy has one ConfigMap, which the first control-plane host uploads.
        let proxy = groups[0].components.get(&Component::Proxy).cloned();
        for group in &mut groups {
            group.components.remove(&Component::Proxy);
            group.components.extend(proxy.clone().map(|proxy| (Component::Proxy, proxy)));
            let kubelet = group.components.get(&Component::Kubelet);
            for host in group.nodes.iter().filter_map(|name| inventory.host_named(name)) {
                let own = kubelet.map(|shared| self.own_settings(host, shared)).unwrap_or_default();
                group.hosts.insert(inventory.hosts[host].name.clone(), Host { kubelet: own });
            }
        }
        groups
    }

    fn group(&self, hosts: &[usize], role: Role) -> Group {
        let nodes = hosts.iter().map(|&host| self.variables.inventory.hosts[host].name.clone()).collect();
        Group::new(nodes, role, BTreeMap::new())
    }

    /// The strongest of the user's own groups, and of those first the ones that set variables.
    fn pool(&self, host: usize) -> &str {
        let groups = self.variables.groups_of(host).iter().map(|&group| &self.variables.inventory.groups[group]);
        let own = groups.filter(|group| !is_structural(&group.name));
        let best = own.max_by_key(|group| group.all_vars().iter().any(|vars| vars.all().next().is_some()));
        best.map_or(USUAL_POOL, |group| &group.name)
    }
}
