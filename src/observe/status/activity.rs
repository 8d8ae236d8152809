//! What only `status` asks of a node: its components' restarts, and the work that is under way.

use std::collections::BTreeMap;

use crate::catalog::{Component, Version};
use crate::observe::Progress;
use crate::remote::Records;

#[derive(Clone, Default)]
pub struct Activity {
    /// Of the one that runs.
    pub kubelet: Option<Version>,
    /// Since the pod was made, or since the kubelet was last started by hand or by a boot.
    pub restarts: BTreeMap<Component, u64>,
    /// The version to which an upgrade has begun.
    pub upgrading_to: Option<String>,
    pub lock_holder: Option<String>,
}

impl Activity {
    pub const SCRIPT: &str = include_str!("activity.sh");

    /// `node_name` is the one under which the kubelet registers.
    pub fn of(records: &Records, node_name: &str) -> Self {
        let lines = records.lines("container-logs");
        let mut logs: Vec<_> = lines.iter().filter_map(|line| container_log(line, node_name)).collect();
        // The logs of a pod that was replaced stay for a while, so the one that was written last counts.
        logs.sort();
        let of_pods = logs.into_iter().map(|(_, restarts, component)| (component, restarts));
        let of_kubelet = records.parsed("kubelet-restarts").map(|restarts| (Component::Kubelet, restarts));
        let target =
            |text: String| serde_json::from_str::<Progress>(&text).map_or("another version".into(), |it| it.to);
        Self {
            kubelet: records.parsed("kubelet-version"),
            restarts: of_pods.chain(of_kubelet).collect(),
            upgrading_to: records.text("upgrading").map(target),
            lock_holder: records.text("lock-holder"),
        }
    }
}

/// Reads `TIME /var/log/pods/kube-system_POD_UID/CONTAINER/RESTARTS.log`.
fn container_log(line: &str, node_name: &str) -> Option<(u64, u64, Component)> {
    let (time, path) = line.split_once(' ')?;
    let mut parts = path.strip_suffix(".log")?.rsplit('/');
    let (restarts, component, folder) = (parts.next()?, Component::named(parts.next()?)?, parts.next()?);
    let is_own = component == Component::Proxy || folder.starts_with(&format!("kube-system_{component}-{node_name}_"));
    is_own.then_some((time.parse().ok()?, restarts.parse().ok()?, component))
}
