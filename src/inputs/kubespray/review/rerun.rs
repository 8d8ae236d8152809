//! Which of the user's settings a second run of `cluster.yml` leaves unapplied.

use crate::catalog::Component;
use crate::finding::Finding;
use crate::inputs::kubespray::codes::NEEDS_UPGRADE_PLAYBOOK;
use crate::inputs::kubespray::variables::View;
use crate::model::Resolved;
use crate::source::{Layer, Origin};

/// They shape a cluster when it is made, and are not settings to change later.
const NOT_TUNING: [&str; 6] = ["ip", "ip6", "access_ip", "access_ip6", "kube_version", "kube_network_plugin"];

pub fn note(view: &View, resolved: &Resolved) -> Option<Finding> {
    let components = resolved.groups.iter().flat_map(|group| &group.components);
    let settings = components.filter(|(component, _)| **component != Component::Kubelet).map(|(_, settings)| settings);
    let mut origins: Vec<&Origin> = settings
        .flat_map(|settings| settings.flags.values().chain(settings.config.values()))
        .map(|setting| &setting.origin)
        .collect();
    origins.retain(|origin| origin.is_written());
    origins.sort_by_key(|origin| &origin.via);
    origins.dedup_by_key(|origin| &origin.via);
    let is_tuned = |origin: &Origin, name| {
        !NOT_TUNING.contains(&name) && (origin.layer == Layer::Node || !super::is_default(name, view))
    };
    origins.retain(|origin| origin.via.as_deref().is_some_and(|name| is_tuned(origin, name)));
    let names: Vec<&str> = origins.iter().filter_map(|origin| origin.via.as_deref()).collect();
    let message = format!("on a running cluster, `cluster.yml` does not apply a change to `{}`", names.join("`, `"));
    let help = "run `upgrade-cluster.yml`, or `cluster.yml -e upgrade_cluster_setup=true` (Kubespray v2.27.1 or later)";
    Some(NEEDS_UPGRADE_PLAYBOOK.note(origins.first()?, message).help(help))
}
