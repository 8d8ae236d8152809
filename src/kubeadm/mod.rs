//! A model of kubeadm: what it starts each component with, given its configuration and patches.

mod launch;

pub use launch::{Arg, Launch};
