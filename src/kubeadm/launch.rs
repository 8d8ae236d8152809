//! What a component is started with.

use std::fmt;

use super::{Inputs, LostMount, PatchError, control_plane, etcd, kubelet, proxy};
use crate::catalog::Component;
use crate::source::{Origin, Tree};

/// One `--name=value` on a command line.
#[derive(Clone, Debug)]
pub struct Arg {
    /// As it is after the first two dashes, mistakes included.
    pub name: String,
    /// `None` for a bare `--name`.
    pub value: Option<String>,
    pub origin: Origin,
}

impl Arg {
    pub fn new(name: impl Into<String>, value: impl Into<String>, origin: Origin) -> Self {
        Self { name: name.into(), value: Some(value.into()), origin }
    }

    /// The value, which is empty for a bare `--name`.
    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

impl fmt::Display for Arg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "--{}={value}", self.name),
            None => write!(f, "--{}", self.name),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The final command line, in order.
    pub args: Vec<Arg>,
    /// Arguments that were replaced or removed on the way there, weakest first.
    pub dropped_args: Vec<Arg>,
    /// The component's config file, if it has one and its content is known.
    pub config: Option<Tree>,
    /// Config values that were replaced or removed on the way, by JSON pointer, weakest first.
    pub dropped_config: Vec<(String, Tree)>,
    /// A static pod's manifest.
    pub pod: Option<Tree>,
    /// Those of kubeadm's own mounts that the manifest lacks, or has without their volume.
    pub lost_mounts: Vec<LostMount>,
    /// Patches that kubeadm stops at. The rest of the launch is as if they were not there.
    pub patch_errors: Vec<PatchError>,
}

/// What kubeadm starts a component with on one node.
pub fn launch(inputs: &Inputs, component: Component) -> Launch {
    match component {
        Component::ApiServer => control_plane::api_server(inputs),
        Component::ControllerManager => control_plane::controller_manager(inputs),
        Component::Scheduler => control_plane::scheduler(inputs),
        Component::Etcd => etcd::launch(inputs),
        Component::Kubelet => kubelet::launch(inputs),
        Component::Proxy => proxy::launch(inputs),
    }
}
