//! Each thing that a cluster has, and that a cluster file can change. Its module compares the two, and drafts the rest.

pub mod addon_changes;
pub mod addons;
pub mod certificates;
pub mod components;
pub mod host;
pub mod http_proxy;
pub mod kube_proxy;
pub mod kube_proxy_shelf;
pub mod kubeadm_addons;
pub mod labels;
pub mod renewal_timer;
pub mod stored_configuration;

use self::host::HostResource;

/// Listed here, a resource is part of `plan`, `apply`, `create`, joins and `plan --against`.
pub const HOST: &[&dyn HostResource] = &[&http_proxy::Proxy];
