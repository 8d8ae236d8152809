//! The names that kubeadm gives to its images. `cluster` is a ClusterConfiguration.

use super::image::repository_of;
use super::release;
use crate::catalog::{Component, Version};
use crate::source::Tree;

fn written<'a>(cluster: &'a Tree, pointer: &str) -> Option<&'a str> {
    cluster.text_at(pointer).filter(|text| !text.is_empty())
}

fn repository(cluster: &Tree, version: Version) -> &str {
    repository_of(Component::ApiServer, cluster, version)
}

/// The tag of Kubernetes' own programs, which keeps a vendor's suffix. A tag cannot hold a `+`.
pub(super) fn kubernetes_tag(cluster: &Tree, version: Version) -> String {
    let plain = version.to_string();
    let suffix = written(cluster, "/kubernetesVersion").and_then(|it| it.trim_start_matches('v').strip_prefix(&plain));
    format!("v{plain}{}", suffix.filter(|it| it.starts_with(['+', '-'])).unwrap_or_default().replace('+', "_"))
}

/// Before any patch. The kubelet has no image.
pub fn component_image(component: Component, cluster: &Tree, version: Version) -> String {
    let tag = match component {
        Component::Etcd => written(cluster, "/etcd/local/imageTag").unwrap_or(release::etcd_tag(version)).to_owned(),
        _ => kubernetes_tag(cluster, version),
    };
    format!("{}/{component}:{tag}", repository_of(component, cluster, version))
}

pub fn pause_image(cluster: &Tree, version: Version) -> String {
    format!("{}/pause:{}", repository(cluster, version), release::pause_tag(version))
}

/// `own_tag` is kubeadm's, where that is known.
pub fn dns_image(cluster: &Tree, version: Version, own_tag: Option<&str>) -> Option<String> {
    let tag = written(cluster, "/dns/imageTag").or(own_tag)?;
    let repository = written(cluster, "/dns/imageRepository").unwrap_or(repository(cluster, version));
    let folder = if repository == release::image_repository(version) { "/coredns" } else { "" };
    Some(format!("{repository}{folder}/coredns:{tag}"))
}
