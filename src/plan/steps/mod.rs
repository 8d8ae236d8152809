//! The steps that a task can have.

pub mod certificates;
pub mod delete_objects;
pub mod hook;
pub mod membership;
pub mod operands;
pub mod reboot;
pub mod restore;
pub mod script;
pub mod upgrade;

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use self::certificates::CertificateStep;
use self::delete_objects::DeleteObjects;
use self::hook::Hook;
use self::membership::Membership;
use self::operands::{ApplyAddon, Arm, Await, FileWrite, Kubeadm, Marks, ObjectPatch, RemoveAddon};
use self::reboot::RebootStep;
use self::restore::SendSnapshot;
use self::script::NodeScript;
use self::upgrade::UpgradeStep;
use crate::catalog::Component;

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
        #[serde(serialize_with = "operands::shown_files")]
        files: Vec<FileWrite>,
    },
    /// Writes files outside any pending change, so that nothing reverts them.
    Place {
        #[serde(serialize_with = "operands::shown_files")]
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
    Hook(Hook),
    Addon(ApplyAddon),
    RemoveAddon(RemoveAddon),
    DeleteObjects(DeleteObjects),
    SendSnapshot(SendSnapshot),
    #[serde(untagged)]
    Script(NodeScript),
    #[serde(untagged)]
    Membership(Membership),
    #[serde(untagged)]
    Certs(CertificateStep),
    #[serde(untagged)]
    Upgrade(UpgradeStep),
    #[serde(untagged)]
    Reboot(RebootStep),
}

impl Action {
    /// Waits until a component is healthy, however long it has run.
    pub fn check(component: Component) -> Self {
        Self::Await(Await { component, fresh: false, ready: false, args: None })
    }

    /// `None` if there are no files.
    pub fn write(files: Vec<FileWrite>) -> Option<Self> {
        if files.is_empty() { None } else { Some(Self::Write { files }) }
    }

    /// `None` if there are no files.
    pub fn place(files: Vec<FileWrite>) -> Option<Self> {
        if files.is_empty() { None } else { Some(Self::Place { files }) }
    }

    pub fn restarted(&self) -> Option<Component> {
        match self {
            Self::Restart { component } | Self::Await(Await { component, fresh: true, .. }) => Some(*component),
            Self::AwaitProxy { .. } => Some(Component::Proxy),
            Self::StartNewEtcd => Some(Component::Kubelet),
            _ => None,
        }
    }
}

impl From<CertificateStep> for Action {
    fn from(step: CertificateStep) -> Self {
        Self::Certs(step)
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
            Self::Write { files } | Self::Place { files } => match &FileWrite::shown(files)[..] {
                [FileWrite { path, content: None, .. }] => write!(f, "remove {path}"),
                [FileWrite { path, .. }] => write!(f, "write {path}"),
                several => write!(f, "update {} files", several.len()),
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
            Self::Reboot(step) => step.fmt(f),
            Self::DeleteObjects(step) => step.fmt(f),
            Self::SendSnapshot(_) => f.write_str("receive the snapshot"),
            Self::Revert => f.write_str("put the old state back"),
            Self::Mark(_) => f.write_str("update labels and taints"),
            Self::Hook(hook) => write!(f, "run {}", hook.title()),
            Self::Addon(step) => write!(f, "apply {}", step.addon),
            Self::RemoveAddon(step) => write!(f, "remove {}", step.addon),
            Self::Script(script) => f.write_str(&script.summary),
        }
    }
}
