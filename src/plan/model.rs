//! A plan: what differs, and exactly what is to be done about it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value as Json;

use super::{FileDiff, IdleEdit, Membership};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::kubeadm::Arg;
use crate::resolve::cluster::Taint;
use crate::source::Origin;

#[derive(Default)]
pub struct Plan {
    pub cluster: String,
    pub changes: Vec<Change>,
    /// One after the other. The tasks of a stage run at the same time, each on a node of its own.
    pub stages: Vec<Vec<Task>>,
    /// What is foreseen to follow. It is only shown: once `stages` are done, the nodes are read and planned again.
    pub later: Vec<Vec<Task>>,
    /// An error refuses the plan for good, a warning is a risk that `--allow` accepts, and a note only informs.
    pub findings: Vec<Finding>,
    /// A digest of what was read from each node, by which a saved plan is known to be out of date.
    pub basis: BTreeMap<String, String>,
    pub discretion: super::discretion::Discretion,
    /// The workloads whose `emptyDir` data a drain may delete, because a risk has named them.
    pub expendable: BTreeSet<crate::observe::pods::Workload>,
    /// Only between two cluster files.
    pub diffs: Vec<FileDiff>,
    /// Where two cluster files differ, if that makes no change at all.
    pub idle_edits: Vec<IdleEdit>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// `None` for one of kubeadm's ConfigMaps.
    pub node: Option<String>,
    /// A component, a ConfigMap's name, or `node` for labels, taints and files.
    pub component: String,
    pub setting: String,
    /// Null where it is not set. Secrets are masked.
    pub from: Json,
    pub to: Json,
    /// The component's own default, where one side is not set.
    #[serde(skip_serializing_if = "Json::is_null")]
    pub default: Json,
    /// Where `to` was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

#[derive(Clone, Default)]
pub struct Task {
    pub node: String,
    /// The control-plane node whose kubectl this task uses.
    pub gateway: String,
    /// How long to wait, counted from the latest change to the node.
    pub timeout: Duration,
    pub actions: Vec<Action>,
    /// What to do if an action fails once the node has been armed.
    pub recovery: Vec<Action>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Action {
    /// Waits until `needed` of these other nodes have a healthy component, so that this node's can be spared.
    AwaitPeers {
        component: Component,
        peers: Vec<String>,
        needed: usize,
    },
    /// With `cordon`, marks the node as cordoned by burgee first, and takes that back if the drain fails.
    Drain {
        cordon: bool,
        timeout_seconds: u64,
    },
    Uncordon,
    Arm(Arm),
    Write {
        files: Vec<FileWrite>,
    },
    /// Writes files outside any pending change, so that nothing reverts them.
    Place {
        files: Vec<FileWrite>,
    },
    Kubeadm(Kubeadm),
    Patch(ObjectPatch),
    Restart {
        component: Component,
    },
    /// Follows the write of etcd's manifest: restarts the kubelet while the API server is paused, so that the kubelet
    /// does not wait on it.
    StartNewEtcd,
    /// Sets an interrupted change of kube-proxy aside, with its timer off.
    ShelveProxy,
    UnshelveProxy,
    Await(Await),
    /// Waits until whichever instance wins the election has kept the lease for a while.
    AwaitLeader {
        component: Component,
        lease: String,
    },
    /// Waits until kube-proxy runs this revision of its DaemonSet on all nodes but the absent ones.
    AwaitProxy {
        revision: String,
        absent: BTreeSet<String>,
    },
    /// Ends the revert timer, then removes files of burgee's that nothing uses any more.
    Confirm {
        unused: Vec<String>,
    },
    Revert,
    Mark(Marks),
    Hook(super::hooks::Hook),
    Addon(super::addons::ApplyAddon),
    RemoveAddon(super::variants::RemoveAddon),
    ServiceProxy(super::http_proxy::ServiceProxy),
    #[serde(untagged)]
    Membership(Membership),
    #[serde(untagged)]
    Certs(super::certs::Step),
    #[serde(untagged)]
    Upgrade(super::upgrade::Step),
}

/// Saves what is about to change, and starts the revert timer.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Arm {
    /// `None` for a change that must not revert by itself.
    pub revert_after_seconds: Option<u64>,
    /// Takes over the pending change of a run that was interrupted.
    pub resumes: bool,
    pub components: BTreeSet<Component>,
    /// Files of the kubelet's to remove whenever it restarts for this change or its revert.
    pub checkpoints: Vec<String>,
    /// The digest that each path must still have.
    #[serde(skip)]
    pub files: BTreeMap<String, String>,
    #[serde(skip)]
    pub undo: Vec<ObjectPatch>,
}

#[derive(Clone, Serialize)]
pub struct FileWrite {
    pub path: String,
    #[serde(skip)]
    pub mode: u32,
    /// `None` removes the file. No content is ever printed or saved.
    #[serde(rename = "remove", serialize_with = "is_none")]
    pub content: Option<Arc<[u8]>>,
}

/// One run of the node's kubeadm.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kubeadm {
    pub args: Vec<String>,
    /// The content of [`Self::CONFIG`].
    #[serde(skip)]
    pub config: Option<String>,
    pub timeout_seconds: u64,
}

/// A strategic merge patch of an object in kube-system.
#[derive(Clone, Serialize)]
pub struct ObjectPatch {
    pub kind: &'static str,
    pub name: &'static str,
    #[serde(skip)]
    pub patch: Json,
}

#[derive(Clone, Serialize)]
pub struct Await {
    pub component: Component,
    /// The process must have started after the task's latest write or restart.
    pub fresh: bool,
    /// The kubelet's Node must be Ready.
    #[serde(skip)]
    pub ready: bool,
    /// The command line that the process must have.
    #[serde(skip)]
    pub args: Option<Vec<Arg>>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Marks {
    /// `None` removes one.
    pub labels: BTreeMap<String, Option<String>>,
    pub annotations: BTreeMap<String, Option<String>>,
    pub remove_taints: Vec<Taint>,
    pub add_taints: Vec<Taint>,
}

fn is_none<T, S: serde::Serializer>(value: &Option<T>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(value.is_none())
}

impl Plan {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.stages.iter().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.stages.is_empty()
    }

    /// Whether it was made without the API, so that finding no change proves nothing.
    pub fn is_blind(&self) -> bool {
        self.findings.iter().any(|finding| *finding.code == super::codes::API_DOWN)
    }
}

impl Task {
    pub fn restarts(&self) -> BTreeSet<Component> {
        let restarted = |action: &Action| match action {
            Action::Restart { component } | Action::Await(Await { component, fresh: true, .. }) => Some(*component),
            Action::AwaitProxy { .. } => Some(Component::Proxy),
            Action::StartNewEtcd => Some(Component::Kubelet),
            _ => None,
        };
        self.actions.iter().filter_map(restarted).collect()
    }
}

impl Kubeadm {
    /// The file in kubeadm's working folder that holds its configuration.
    pub const CONFIG: &str = "kubeadm.yaml";

    pub fn new<S: ToString>(args: impl IntoIterator<Item = S>, timeout: Duration) -> Self {
        let args = args.into_iter().map(|arg| arg.to_string()).collect();
        Self { args, config: None, timeout_seconds: timeout.as_secs() }
    }

    pub fn with_config(mut self, config: String) -> Self {
        self.args.push(format!("--config={}", Self::CONFIG));
        Self { config: Some(config), ..self }
    }

    /// The words before the first flag.
    pub fn subcommand(&self) -> String {
        self.args.iter().take_while(|arg| !arg.starts_with('-')).cloned().collect::<Vec<_>>().join(" ")
    }
}

impl FileWrite {
    pub fn new(path: impl Into<String>, mode: u32, content: impl AsRef<[u8]>) -> Self {
        Self { path: path.into(), mode, content: Some(content.as_ref().into()) }
    }

    pub fn removal(path: impl Into<String>) -> Self {
        Self { path: path.into(), mode: 0, content: None }
    }
}

impl Change {
    pub fn new(
        component: impl ToString,
        setting: impl Into<String>,
        from: impl Into<Json>,
        to: impl Into<Json>,
    ) -> Self {
        let (component, setting) = (component.to_string(), setting.into());
        Self { node: None, component, setting, from: from.into(), to: to.into(), default: Json::Null, origin: None }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AwaitPeers { component, needed, .. } => write!(f, "check {component} on {needed} of the other nodes"),
            Self::Drain { .. } => f.write_str("drain"),
            Self::Uncordon => f.write_str("uncordon"),
            Self::Arm(Arm { resumes: true, .. }) => f.write_str("take over the interrupted change"),
            Self::Arm(Arm { revert_after_seconds: None, .. }) => {
                f.write_str("save the old state, with no revert timer")
            }
            Self::Arm(_) => f.write_str("save the old state and start the revert timer"),
            Self::Kubeadm(kubeadm) => write!(f, "run kubeadm {}", kubeadm.subcommand()),
            Self::Write { files } | Self::Place { files } => match &files[..] {
                [FileWrite { path, content: None, .. }] => write!(f, "remove {path}"),
                [FileWrite { path, .. }] => write!(f, "write {path}"),
                _ => write!(f, "update {} files", files.len()),
            },
            Self::Patch(ObjectPatch { kind, name, .. }) => write!(f, "update {kind} {name}"),
            Self::Restart { component } => write!(f, "restart {component}"),
            Self::StartNewEtcd => f.write_str("pause kube-apiserver until the new etcd starts"),
            Self::ShelveProxy => f.write_str("set the interrupted change of kube-proxy aside"),
            Self::UnshelveProxy => f.write_str("go back to the interrupted change of kube-proxy"),
            Self::Await(Await { component, fresh: true, .. }) => write!(f, "wait for the new {component}"),
            Self::Await(Await { component, .. }) => write!(f, "check {component}"),
            Self::AwaitLeader { component, .. } => write!(f, "wait for a leading {component}"),
            Self::AwaitProxy { .. } => f.write_str("wait for kube-proxy on every node"),
            Self::Confirm { .. } => f.write_str("confirm"),
            Self::Membership(step) => step.fmt(f),
            Self::Certs(step) => step.fmt(f),
            Self::Upgrade(step) => step.fmt(f),
            Self::Revert => f.write_str("put the old state back"),
            Self::Mark(_) => f.write_str("update labels and taints"),
            Self::Hook(hook) => write!(f, "run the {} hook", hook.hook.key()),
            Self::Addon(step) => write!(f, "apply {}", step.addon),
            Self::RemoveAddon(step) => write!(f, "remove {}", step.addon),
            Self::ServiceProxy(step) => step.fmt(f),
        }
    }
}
