//! Tells the image tags that kubeadm picked from those that someone chose.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Component, Version};
use crate::kubeadm::{Image, release, repository_of};
use crate::observe::{Api, Machine};
use crate::remote::{Call, Fleet, script};
use crate::source::Tree;

/// The tags of the running members of etcd that are only kubeadm's own.
///
/// burgee cannot know the tag of every patch release, so in doubt it asks the kubeadm of the node `gateway`.
pub fn own_etcd_tags(
    fleet: &Fleet,
    (gateway, kubeadm): (&str, Option<Version>),
    api: &Api,
    machines: &BTreeMap<String, Machine>,
) -> BTreeSet<String> {
    let cluster = api.config("kubeadm-config", "ClusterConfiguration").unwrap_or_default();
    let Some(version) = cluster.text_at("/kubernetesVersion").and_then(|it| it.parse::<Version>().ok()) else {
        return BTreeSet::new();
    };
    let tag_of =
        |machine: &Machine| Some(Image::of(&machine.manifest(Component::Etcd)?, Component::Etcd)?.tag.to_owned());
    let mut tags: BTreeSet<String> = machines.values().filter_map(tag_of).collect();
    tags.retain(|tag| Some(&**tag) != cluster.text_at("/etcd/local/imageTag"));
    if tags.iter().all(|tag| release::is_own_etcd_tag(version, tag)) {
        return tags;
    }
    let picked = ask_for_etcd_tag(fleet, gateway, version);
    // A kubeadm of another patch release cannot say what the one that made the cluster picked.
    let is_sure = picked.is_some() && kubeadm == Some(version);
    tags.retain(|tag| picked.as_ref() == Some(tag) || !is_sure && release::may_be_own_etcd_tag(version, tag));
    tags
}

fn ask_for_etcd_tag(fleet: &Fleet, node: &str, version: Version) -> Option<String> {
    let records = fleet.ask(node, &Call::new(script!("images")).arg(version)).ok()?;
    records.text("images")?.lines().find_map(|image| Some(image.split_once("/etcd:")?.1.trim().to_owned()))
}

/// The version of a control-plane pod that an unfinished upgrade has left behind, or has brought ahead of `version`.
pub fn other_release(machine: &Machine, component: Component, cluster: &Tree, version: Version) -> Option<Version> {
    let pod = if component != Component::Etcd { machine.manifest(component)? } else { return None };
    let image = Image::of(&pod, component)?;
    let runs = image.tag.parse().ok().filter(|runs: &Version| image.tag == format!("v{runs}") && *runs != version)?;
    let is_kubeadms = image.name == component.name()
        && image.repository == repository_of(component, cluster, version)
        && !image.has_digest;
    (is_kubeadms && (runs < version || machine.kubeadm == Some(runs))).then_some(runs)
}
