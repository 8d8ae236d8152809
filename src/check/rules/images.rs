//! Images that are not the ones that kubeadm takes its static pods to run.

use super::*;
use crate::kubeadm::{Image, release, repository_of};
use crate::model::{Group, Settings};

pub static ETCD_LACKS_FLAG: Code = Code {
    name: "etcd-lacks-flag",
    summary: "kubeadm gives etcd a flag that the chosen image does not have",
    details: "kubeadm picks etcd's flags before any patch applies. Up to 1.33 it gives `experimental-` flags, which \
              etcd 3.7 lacks. In 1.34 and 1.35 it goes by `imageTag`. From 1.36 it gives the flags of etcd 3.6, which \
              3.5 lacks. etcd exits at once.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.36.3\n\
              etcd: {local: {imageTag: 3.5.24-0}}\n",
};

pub static OVERRIDDEN_IMAGE: Code = Code {
    name: "overridden-image",
    summary: "a patch beats etcd's `imageTag` or `imageRepository`",
    details: "kubeadm applies patches last, so the patch's image runs. It is a warning where the field still holds \
              on some nodes.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: 1.33.4\n\
              controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}\n\
              kubeadm: {cluster: {etcd: {local: {imageTag: 3.5.26-0}}}}\ncomponents:\n  etcd:\n    \
              patches: [{spec: {containers: [{name: etcd, image: 'registry.k8s.io/etcd:3.5.24-0'}]}}]\n",
};

pub static PINNED_IMAGE: Code = Code {
    name: "pinned-image",
    summary: "a patch holds one of kubeadm's own images at a tag",
    details: "An upgrade then leaves the image where it is, and still gives it the flags of the next version. Delete \
              the image from the patch. To hold etcd at a tag, write `kubeadm.cluster.etcd.local.imageTag`, which \
              kubeadm knows of.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: a\nkubernetes: 1.33.13\n\
              controlPlane: {nodes: {cp1: {address: 192.0.2.11}}}\ncomponents:\n  etcd:\n    \
              patches: [{spec: {containers: [{name: etcd, image: 'registry.k8s.io/etcd:3.5.24-0'}]}}]\n",
};

/// One component's pod on some nodes.
struct Running<'a> {
    resolved: &'a Resolved,
    group: &'a Group,
    cluster: &'a Tree,
    component: Component,
    settings: &'a Settings,
    image: Image<'a>,
}

pub fn check(resolved: &Resolved, findings: &mut Vec<Finding>) {
    for component in Component::STATIC_PODS {
        let all: Vec<Running> = resolved.groups.iter().filter_map(|it| Running::of(resolved, it, component)).collect();
        for running in &all {
            let mut found: Vec<Finding> = running.lacked_flags().into_iter().chain(running.lost_field(&all)).collect();
            if found.is_empty() {
                found.extend(running.pin());
            }
            for finding in found {
                let nodes = &running.group.nodes;
                match findings.iter_mut().find(|it| it.origin == finding.origin && it.message == finding.message) {
                    Some(known) => known.nodes.extend_from_slice(nodes),
                    None => findings.push(Finding { nodes: nodes.clone(), ..finding.component(component) }),
                }
            }
        }
    }
}

impl<'a> Running<'a> {
    fn of(resolved: &'a Resolved, group: &'a Group, component: Component) -> Option<Self> {
        let (settings, cluster) = (&**group.components.get(&component)?, group.cluster_configuration.as_deref()?);
        let image = Image::of(settings.launch.pod.as_ref()?, component)?;
        Some(Self { resolved, group, cluster, component, settings, image })
    }

    /// Adds the step from a patch that names an image to a file that kubeadm understands.
    fn unpinning(&self, finding: Finding) -> Finding {
        let (version, tag) = (self.resolved.version, self.image.tag);
        let own = release::etcd_tag(version);
        let is_36 = self.image.etcd_version().is_some_and(|etcd| etcd.minor >= 6);
        if self.component != Component::Etcd {
            finding.help("delete the image from the patch, so that it follows `kubernetes`")
        } else if tag != own && (is_36 || version.minor < 36) {
            finding.hint(Hint::PinEtcdTag(own, tag.to_owned()))
        } else {
            finding.help(format!("delete the image from the patch, and etcd runs kubeadm's own tag, {own}"))
        }
    }

    fn lacked_flags(&self) -> Option<Finding> {
        let etcd = if self.component == Component::Etcd { self.image.etcd_version()? } else { return None };
        let facts = self.resolved.catalogs.component(Component::Etcd, etcd);
        let kubeadms = self.settings.launch.args.iter().filter(|arg| arg.origin.layer == Layer::Kubeadm);
        let lacked: Vec<&str> =
            kubeadms.map(|arg| &*arg.name).filter(|name| facts.absence(Topic::Flag, name).is_some()).collect();
        let first = *lacked.first()?;
        let version = self.resolved.version;
        let (kubeadm, flags) = (version.series(), listed(lacked, "and"));
        let message = format!("kubeadm {kubeadm} gives etcd {flags}, which etcd {} does not have", etcd.series());
        let finding = ETCD_LACKS_FLAG.error(self.image.origin, message).setting(first);
        Some(match self.image.origin.is_patch() {
            true => self.unpinning(finding),
            false => {
                finding.help(format!("delete the tag, and etcd runs kubeadm's own, {}", release::etcd_tag(version)))
            }
        })
    }

    /// The field of the ClusterConfiguration that the image does not follow.
    fn beaten_field(&self) -> Option<(&'static str, &'a Tree)> {
        if self.component != Component::Etcd || !self.image.origin.is_patch() {
            return None;
        }
        let local = self.cluster.at("/etcd/local")?;
        [("imageTag", self.image.tag), ("imageRepository", self.image.repository)].into_iter().find_map(
            |(name, runs)| {
                let field = local.get(name).filter(|field| field.origin.is_written())?;
                let text = field.text().filter(|text| !text.is_empty() && unknown::reason(text).is_none())?;
                (text.split('@').next() != Some(runs)).then_some((name, field))
            },
        )
    }

    fn lost_field(&self, all: &[Running]) -> Option<Finding> {
        let (name, field) = self.beaten_field()?;
        let is_everywhere = all.iter().all(|running| running.beaten_field().is_some());
        let severity = if is_everywhere { Severity::Error } else { Severity::Warning };
        let finding = OVERRIDDEN_IMAGE.finding(severity, &field.origin, format!("etcd's `{name}` loses to a patch"));
        Some(
            finding.setting(name).related(self.image.origin, "this image runs").help("delete the image from the patch"),
        )
    }

    fn pin(&self) -> Option<Finding> {
        let Image { repository, name, tag, has_digest, origin } = self.image;
        let is_kubeadms = name == self.component.name()
            && repository == repository_of(self.component, self.cluster, self.resolved.version);
        // Only a cluster that burgee drives is upgraded by it.
        if self.resolved.cluster.is_none() || !origin.is_patch() || !is_kubeadms || has_digest {
            return None;
        }
        let message = format!("a patch holds {} at `{tag}`, so an upgrade would leave it behind", self.component);
        Some(self.unpinning(PINNED_IMAGE.warning(origin, message).setting("image")))
    }
}
