//! The groups that Kubespray's plays run on.

use std::collections::HashSet;

use crate::finding::Finding;
use crate::inputs::kubespray::codes::{INVENTORY_GROUPS, OLD_GROUP_NAME};
use crate::inputs::kubespray::inventory::{CLUSTER, CONTROL_PLANE, Inventory, WORKERS};
use crate::source::Origin;

const OLD_NAMES: [(&str, &str); 3] = [("kube-master", CONTROL_PLANE), ("kube-node", WORKERS), ("k8s-cluster", CLUSTER)];

/// Whether a group is one of Kubespray's or Ansible's, as opposed to one that the user made up.
pub fn is_structural(name: &str) -> bool {
    let known = ["all", "_all", "ungrouped", "etcd", "calico_rr", "calico-rr", "no_floating", "no-floating", "bastion"];
    known.contains(&name) || OLD_NAMES.iter().any(|(old, new)| name == *old || name == *new)
}

/// Today's name for a group of Kubespray's that had this one.
pub fn renamed(name: &str) -> Option<&'static str> {
    let lesser = [("calico-rr", "calico_rr"), ("no-floating", "no_floating")];
    OLD_NAMES.into_iter().chain(lesser).find(|(old, _)| *old == name).map(|(_, new)| new)
}

pub fn old_names(inventory: &Inventory) -> Vec<Finding> {
    let in_cluster: HashSet<usize> = inventory.members(CLUSTER).into_iter().collect();
    let report = |(old, new): (&str, &str)| {
        let group = inventory.group_named(old)?;
        let at = &inventory.groups[group].origin;
        let left_out = inventory.hosts_of(group).into_iter().filter(|host| !in_cluster.contains(host));
        let nodes: Vec<String> = left_out.map(|host| inventory.hosts[host].name.clone()).collect();
        let finding = match nodes.is_empty() {
            true => OLD_GROUP_NAME.warning(at, format!("`{old}` is an old name of the group `{new}`")),
            false => OLD_GROUP_NAME
                .error(at, format!("the hosts of `{old}` do not reach `{CLUSTER}`, so they get no kubelet")),
        };
        Some(Finding { nodes, ..finding.setting(old).help(format!("rename it to `{new}`, here and in `group_vars`")) })
    };
    OLD_NAMES.into_iter().filter_map(report).collect()
}

pub fn no_control_plane(inventory: &Inventory, file: &Origin) -> Finding {
    let names = inventory.groups.iter().map(|group| group.name.as_str());
    let near = crate::finding::nearest(CONTROL_PLANE, names).and_then(|name| inventory.group_named(name));
    let at = near.map(|group| &inventory.groups[group].origin).filter(|origin| origin.place.is_some());
    let finding = INVENTORY_GROUPS.error(at.unwrap_or(file), format!("no host is in the group `{CONTROL_PLANE}`"));
    finding.setting(CONTROL_PLANE).help("list the control-plane hosts under that name")
}
