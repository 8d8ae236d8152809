//! The programs that an input can give settings to.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::catalog::Component;
use crate::finding::Finding;

/// A component, or the one other program that an API model has flags for. That one has no catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Component(Component),
    CloudControllerManager,
}

impl Target {
    pub(super) const API_SERVER: Self = Self::Component(Component::ApiServer);
    pub(super) const CONTROLLER_MANAGER: Self = Self::Component(Component::ControllerManager);
    pub(super) const SCHEDULER: Self = Self::Component(Component::Scheduler);
    pub(super) const KUBELET: Self = Self::Component(Component::Kubelet);

    pub fn all() -> impl Iterator<Item = Self> {
        Component::ALL.into_iter().map(Self::Component).chain([Self::CloudControllerManager])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Component(component) => component.name(),
            Self::CloudControllerManager => "cloud-controller-manager",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|target| target.name() == name)
    }

    pub(super) fn mark(self, finding: Finding) -> Finding {
        match self {
            Self::Component(component) => finding.component(component),
            Self::CloudControllerManager => Finding { other_program: Some(self.name()), ..finding },
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The flag maps of a `kubernetesConfig`.
pub(super) const MAPS: [(Target, &str); 5] = [
    (Target::KUBELET, "kubeletConfig"),
    (Target::API_SERVER, "apiServerConfig"),
    (Target::CONTROLLER_MANAGER, "controllerManagerConfig"),
    (Target::CloudControllerManager, "cloudControllerManagerConfig"),
    (Target::SCHEDULER, "schedulerConfig"),
];

pub(super) fn map_of(target: Target) -> &'static str {
    MAPS.iter().find(|(other, _)| *other == target).map_or("", |(_, map)| map)
}
