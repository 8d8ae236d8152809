//! Which image tags the new file holds. One that is only kubeadm's own is left to kubeadm, so that upgrades move it.

use std::sync::Arc;

use super::layers::{State, Value};
use super::notes::{Notes, PINNED_TAG};
use crate::catalog::Component::{self, Etcd};
use crate::finding::Severity;
use crate::kubeadm::{Image, release, repository_of};
use crate::model::{Group, Resolved};
use crate::source::{Layer, Origin, Tree};

const ETCD_TAG: &str = "/kubeadm/cluster/etcd/local/imageTag";
const ETCD_REPOSITORY: &str = "/kubeadm/cluster/etcd/local/imageRepository";
const DNS_TAG: &str = "/kubeadm/cluster/dns/imageTag";

pub struct Images<'a> {
    pub source: &'a Resolved,
    pub is_running: bool,
    pub top: &'a mut State,
    pub notes: &'a mut Notes,
}

impl Images<'_> {
    pub fn settle(&mut self, groups: &mut [Group]) {
        self.lift_etcd(groups);
        // In a cluster that runs, a tag in kubeadm's ConfigMap is there because someone wrote it.
        if !self.is_running {
            self.drop_default_tags();
        }
        self.tell_pins();
    }

    fn is_own_etcd(&self, tag: &str) -> bool {
        release::is_own_etcd_tag(self.source.version, tag) || self.source.handover.own_etcd_tags.contains(tag)
    }

    /// Says etcd's image in the ClusterConfiguration, where kubeadm sees it as it picks the flags.
    /// Only members that differ from each other are left to patches.
    fn lift_etcd(&mut self, groups: &mut [Group]) {
        let Some(cluster) = groups.iter().find_map(|group| group.cluster_configuration.clone()) else { return };
        let repository = repository_of(Etcd, &cluster, self.source.version);
        let configured = cluster.text_at("/etcd/local/imageTag").filter(|tag| !tag.is_empty());
        let is_plain = |image: &Image| image.name == "etcd" && !image.tag.is_empty() && !image.has_digest;
        // A node that was not read has kubeadm's image, whatever it runs.
        let chosen: Vec<Image> =
            groups.iter().filter_map(etcd_image).filter(|image| image.origin.layer != Layer::Kubeadm).collect();
        let members = groups.iter().filter_map(etcd_image).count();
        let is_shared = |first: &&Image| {
            chosen.iter().all(|it| is_plain(it) && (it.repository, it.tag) == (first.repository, first.tag))
                && !first.repository.is_empty()
                && (self.is_running || chosen.len() == members)
        };
        let shared = chosen.first().filter(is_shared).copied();
        if let Some(image) = shared {
            let value = |text: &str| Value { json: text.into(), origin: image.origin.clone() };
            if image.repository != repository {
                self.top.insert(ETCD_REPOSITORY.into(), value(image.repository));
            }
            if configured != Some(image.tag) {
                self.top.remove(ETCD_TAG);
                let chosen = (!self.is_own_etcd(image.tag)).then(|| (ETCD_TAG.to_owned(), value(image.tag)));
                self.top.extend(chosen);
            }
        }
        let is_lifted = shared.is_some();
        let is_kubeadms = |image: Image| {
            is_plain(&image) && image.repository == repository && configured.is_none() && self.is_own_etcd(image.tag)
        };
        for group in groups {
            if is_lifted || etcd_image(group).is_some_and(is_kubeadms) {
                leave_image_to_kubeadm(group, Etcd);
            }
        }
    }

    fn drop_default_tags(&mut self) {
        let version = self.source.version;
        let is_own_etcd = |value: &Value| value.json.as_str().is_some_and(|tag| self.is_own_etcd(tag));
        // Another tool's tag for CoreDNS would hold kubeadm's back, were that ever turned on.
        let is_own_dns = |value: &Value| {
            !value.origin.is_written() || release::known_dns_tag(version).is_some_and(|own| value.json == own)
        };
        let tags = [
            (ETCD_TAG, "etcd.local.imageTag", self.top.get(ETCD_TAG).is_some_and(is_own_etcd)),
            (DNS_TAG, "dns.imageTag", self.top.get(DNS_TAG).is_some_and(is_own_dns)),
        ];
        for (key, name, _) in tags.into_iter().filter(|(.., is_default)| *is_default) {
            if let Some(value) = self.top.remove(key) {
                self.notes.default_value(name, &value.origin);
            }
        }
    }

    /// Who wrote a tag in the input knows of it. Nobody may know of one that a tool or a node supplies.
    fn tell_pins(&mut self) {
        let has_dns = self.top.get("/kubeadm/cluster/dns/disabled").is_none_or(|off| off.json != true);
        for (key, what) in [(ETCD_TAG, "etcd")].into_iter().chain(has_dns.then_some((DNS_TAG, "CoreDNS"))) {
            let Some(Value { json, origin }) = self.top.get(key) else { continue };
            let severity = match (self.is_running, origin.is_written()) {
                (true, _) => Severity::Note,
                (false, false) => Severity::Warning,
                (false, true) => continue,
            };
            let message = format!("`imageTag` holds {what} at {} through upgrades", json.as_str().unwrap_or("its tag"));
            let help = match key == ETCD_TAG && self.top.contains_key(ETCD_REPOSITORY) {
                true => "move it yourself, or delete it and its `imageRepository` to follow kubeadm",
                false => "move it yourself, or delete it to follow kubeadm",
            };
            self.notes.tell(PINNED_TAG.finding(severity, origin, message).help(help));
        }
    }
}

fn etcd_image(group: &Group) -> Option<Image<'_>> {
    Image::of(group.components.get(&Etcd)?.launch.pod.as_ref()?, Etcd)
}

/// No patch is written for what kubeadm chose.
pub fn leave_image_to_kubeadm(group: &mut Group, component: Component) {
    let pod = group.components.get_mut(&component).and_then(|settings| Arc::make_mut(settings).launch.pod.as_mut());
    if let Some(own) = pod.and_then(|pod| super::pod::own_container(pod, component))
        && let Some(image) = own.text_at("/image").map(|text| Tree::string(text, Origin::of(Layer::Kubeadm)))
    {
        own.set("/image", image);
    }
}
