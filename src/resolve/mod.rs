//! Turns any input, by its own tool's rules, into the settings that each node will run with.

pub mod cluster;
pub mod fields;
pub mod kubeadm;
mod resolved;
pub mod settle;

use std::path::PathBuf;

pub use resolved::{Beaten, Group, Ignore, InputKind, Resolved, Role, Setting, Settings};

use crate::catalog::Version;
use crate::finding::Finding;

/// What the command line says about how to read an input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The version to judge by, in place of the input's own.
    pub kubernetes: Option<Version>,
    /// kubeadm's patches folder, in place of the one that the input names.
    pub patches: Option<PathBuf>,
    /// A Kubespray checkout.
    pub kubespray: Option<PathBuf>,
    /// The arguments of Ansible's `-e`, in order.
    pub extra_vars: Vec<String>,
}

/// What an input resolves to, and what was wrong with it on the way.
#[derive(Debug, Default)]
pub struct Resolution {
    /// `None` only if an error finding says why nothing could be made of the input.
    pub resolved: Option<Resolved>,
    pub findings: Vec<Finding>,
}
