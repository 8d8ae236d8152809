//! What kubeadm makes of a file's name in the patches folder: `target[suffix][+type].extension`.

use super::PatchKind;
use crate::catalog::{Component, Version};

/// Each target, the component whose settings it changes, and the first minor to know it.
const TARGETS: [(&str, Option<Component>, u32); 7] = [
    ("etcd", Some(Component::Etcd), 0),
    ("kube-apiserver", Some(Component::ApiServer), 0),
    ("kube-controller-manager", Some(Component::ControllerManager), 0),
    ("kube-scheduler", Some(Component::Scheduler), 0),
    ("kubeletconfiguration", Some(Component::Kubelet), 25),
    ("corednsdeployment", None, 31),
    ("kubeproxydaemonset", None, 37),
];

/// The names that a patch file may start with.
pub fn targets(version: Version) -> impl Iterator<Item = (&'static str, Option<Component>)> {
    let known = TARGETS.into_iter().filter(move |(_, _, since)| version.minor >= *since);
    known.map(|(name, component, _)| (name, component))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileName {
    /// With no component if the target is an add-on.
    Patch(Option<Component>, PatchKind),
    /// Skipped: it ends in neither `.yaml` nor `.json`.
    WrongExtension,
    /// Skipped: it does not start with a target.
    UnknownTarget,
    /// Fatal: no patch type follows the `+`.
    UnknownKind,
}

impl FileName {
    pub fn parse(name: &str, version: Version) -> Self {
        if !name.ends_with(".yaml") && !name.ends_with(".json") {
            return Self::WrongExtension;
        }
        let Some((_, target)) = targets(version).find(|(target, _)| name.starts_with(target)) else {
            return Self::UnknownTarget;
        };
        // The suffix ends at the first dot too, and a `+` after that is not looked at.
        match name.split('.').next().and_then(|stem| stem.split_once('+')) {
            None => Self::Patch(target, PatchKind::Strategic),
            Some((_, rest)) => {
                let kind = PatchKind::ALL.into_iter().find(|kind| rest.starts_with(kind.name()));
                kind.map_or(Self::UnknownKind, |kind| Self::Patch(target, kind))
            }
        }
    }
}
