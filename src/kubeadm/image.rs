//! The image that a static pod runs, which a patch may have changed after kubeadm chose the flags.

use super::{Launch, container, release};
use crate::catalog::{Component, Version};
use crate::source::{Origin, Tree, unknown};

/// `repository/name:tag@digest`
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub repository: &'a str,
    pub name: &'a str,
    /// Empty if there is none.
    pub tag: &'a str,
    pub has_digest: bool,
    pub origin: &'a Origin,
}

impl<'a> Image<'a> {
    /// `None` if the pod names no image, or one that cannot be known.
    pub fn of(pod: &'a Tree, component: Component) -> Option<Self> {
        let image = container(pod, component)?.at("/image")?;
        let text = image.text().filter(|text| unknown::reason(text).is_none())?;
        let (tagged, has_digest) = text.split_once('@').map_or((text, false), |(tagged, _)| (tagged, true));
        let (repository, last) = tagged.rsplit_once('/').unwrap_or(("", tagged));
        let (name, tag) = last.split_once(':').unwrap_or((last, ""));
        Some(Self { repository, name, tag, has_digest, origin: &image.origin })
    }

    /// The release of etcd that the tag names.
    pub fn etcd_version(&self) -> Option<Version> {
        etcd_version_in(self.tag)
    }
}

/// A tag may have a digest after it, or a vendor's build after the `_` that stands for `+`.
pub(super) fn etcd_version_in(tag: &str) -> Option<Version> {
    tag.split(['@', '_']).next()?.parse().ok().filter(|version: &Version| version.major == 3)
}

/// Where kubeadm takes a static pod's image from. `cluster` is a ClusterConfiguration.
pub fn repository_of(component: Component, cluster: &Tree, version: Version) -> &str {
    let written = |pointer| cluster.text_at(pointer).filter(|text| !text.is_empty());
    let own = if component == Component::Etcd { written("/etcd/local/imageRepository") } else { None };
    own.or_else(|| written("/imageRepository")).unwrap_or(release::image_repository(version))
}

impl Launch {
    /// The version that reads this launch: that of etcd's image, or else the `configured` one.
    pub fn version(&self, component: Component, configured: Version) -> Version {
        let (Component::Etcd, Some(pod)) = (component, &self.pod) else { return configured };
        Image::of(pod, component).and_then(|image| image.etcd_version()).unwrap_or(configured)
    }
}
