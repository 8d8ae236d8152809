//! Each thing that a cluster has, and that a cluster file can change. Its module compares the two, and drafts the rest.

pub mod addon_changes;
pub mod addons;
pub mod backup_timer;
pub mod certificates;
pub mod components;
pub mod dropped_files;
mod dropped_objects;
pub mod host;
pub mod http_proxy;
pub mod kernel;
pub mod kube_proxy;
pub mod kube_proxy_shelf;
pub mod kubeadm_addons;
pub mod labels;
mod placed;
pub mod registries;
pub mod renewal_timer;
pub mod stored_configuration;
pub mod units;

use self::host::HostResource;

/// Listed here, a resource is part of `plan`, `apply`, `create`, joins and `plan --against`.
pub const HOST: &[&dyn HostResource] = &[&kernel::KernelSettings, &http_proxy::Proxy, &registries::Registries];
