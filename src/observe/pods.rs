//! The parts of a Pod and of a PodDisruptionBudget that bear on a drain.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::IgnoredAny;

pub type Labels = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Metadata,
    pub spec: PodSpec,
    status: PodStatus,
}

/// What makes a pod again once it is evicted, under another name and on another node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Workload {
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    pub generation: i64,
    annotations: Annotations,
    owner_references: Vec<Owner>,
    deletion_timestamp: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotations {
    #[serde(rename = "kubernetes.io/config.mirror")]
    mirror: Option<IgnoredAny>,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict")]
    safe_to_evict: String,
    #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes")]
    safe_volumes: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Owner {
    api_version: String,
    kind: String,
    name: String,
    controller: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    pub node_selector: Labels,
    pub affinity: Affinity,
    pub tolerations: Vec<Toleration>,
    volumes: Vec<Volume>,
}

#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: NodeAffinity,
}

#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Option<NodeSelector>,
}

#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    pub node_selector_terms: Vec<Selector>,
}

/// A label selector, or one term of a node selector.
#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub match_labels: Labels,
    pub match_expressions: Vec<Requirement>,
    pub match_fields: Vec<Requirement>,
}

#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default)]
pub struct Requirement {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

#[derive(Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default)]
pub struct Toleration {
    pub key: String,
    pub operator: String,
    pub value: String,
    pub effect: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: String,
    empty_dir: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    phase: String,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    #[serde(rename = "containerID")]
    container_id: Option<IgnoredAny>,
    last_state: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub metadata: Metadata,
    pub spec: BudgetSpec,
    pub status: BudgetStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetSpec {
    /// An empty one selects every pod of the namespace, and an absent one none.
    pub selector: Option<Selector>,
    pub unhealthy_pod_eviction_policy: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    pub observed_generation: i64,
    pub disruptions_allowed: usize,
    pub current_healthy: usize,
    pub desired_healthy: usize,
    pub expected_pods: usize,
    pub conditions: Option<Vec<Condition>>,
}

impl Pod {
    fn controller(&self) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.controller)
    }

    /// A Deployment stands for its ReplicaSets, which come and go. `None` for a pod with no controller.
    pub fn workload(&self) -> Option<Workload> {
        let owner = self.controller()?;
        let hash = if owner.kind == "ReplicaSet" { self.metadata.labels.get("pod-template-hash") } else { None };
        let deployment = hash.and_then(|hash| owner.name.strip_suffix(&**hash)?.strip_suffix('-'));
        let (kind, name) = deployment.map_or((&*owner.kind, &*owner.name), |name| ("Deployment", name));
        Some(Workload { namespace: self.metadata.namespace.clone(), kind: kind.into(), name: name.into() })
    }

    /// A drain leaves static pods and those of DaemonSets, and only waits for one that is being deleted.
    pub fn is_evicted(&self) -> bool {
        let is_daemon = self.controller().is_some_and(|it| it.kind == "DaemonSet" && it.api_version == "apps/v1");
        !is_daemon && self.metadata.annotations.mirror.is_none() && self.metadata.deletion_timestamp.is_none()
    }

    pub fn is_pending(&self) -> bool {
        self.status.phase == "Pending"
    }

    pub fn is_ready(&self) -> bool {
        self.status.conditions.iter().any(|it| it.kind == "Ready" && it.status == "True")
    }

    /// After a reboot a pod can be Pending again, with its data. What init containers wrote, they write again.
    pub fn has_run(&self) -> bool {
        !self.is_pending()
            || self.status.container_statuses.iter().any(|it| it.container_id.is_some() || !it.last_state.is_empty())
    }

    /// The `emptyDir` volumes that a drain would delete, and that the pod does not give up.
    pub fn volumes_at_stake(&self) -> Vec<&str> {
        let Annotations { safe_to_evict, safe_volumes, .. } = &self.metadata.annotations;
        if !self.is_evicted() || safe_to_evict == "true" {
            return Vec::new();
        }
        let names = self.spec.volumes.iter().filter(|volume| volume.empty_dir.is_some()).map(|volume| &*volume.name);
        names.filter(|name| !safe_volumes.split(',').any(|safe| safe.trim() == *name)).collect()
    }
}

impl fmt::Display for Metadata {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}/{}`", self.kind, self.namespace, self.name)
    }
}
