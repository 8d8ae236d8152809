//! What an input can give settings to.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::catalog::Component;
use crate::finding::Finding;

/// Only a component has a catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    Component(Component),
    CloudControllerManager,
    /// The kernel and the container runtime.
    Host,
}

impl Target {
    pub const API_SERVER: Self = Self::Component(Component::ApiServer);
    pub const CONTROLLER_MANAGER: Self = Self::Component(Component::ControllerManager);
    pub const SCHEDULER: Self = Self::Component(Component::Scheduler);
    pub const KUBELET: Self = Self::Component(Component::Kubelet);

    pub fn all() -> impl Iterator<Item = Self> {
        Component::ALL.into_iter().map(Self::Component).chain([Self::CloudControllerManager, Self::Host])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Component(component) => component.name(),
            Self::CloudControllerManager => "cloud-controller-manager",
            Self::Host => "host",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|target| target.name() == name)
    }

    pub fn mark(self, finding: Finding) -> Finding {
        match self {
            Self::Component(component) => finding.component(component),
            Self::CloudControllerManager | Self::Host => Finding { other_program: Some(self.name()), ..finding },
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
