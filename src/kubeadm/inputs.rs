//! What kubeadm is given, and the defaults that it fills in.

use std::net::{IpAddr, Ipv6Addr};

use super::{Arg, CERTIFICATES_DIR, Patch, etcd, release};
use crate::catalog::{Component, Version};
use crate::source::{Layer, Origin, Tree, pointer_join, unknown};

/// The origin of whatever kubeadm chooses by itself.
pub(super) const KUBEADM: Origin = Origin::of(Layer::Kubeadm);

/// kubeadm's input for one node. Its own documents have v1beta4's shape, whatever the version.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub version: Version,
    /// The ClusterConfiguration.
    pub cluster: &'a Tree,
    /// The InitConfiguration, or the JoinConfiguration if its `kind` says so.
    pub node: &'a Tree,
    pub kubelet: Option<&'a Tree>,
    pub proxy: Option<&'a Tree>,
    /// In the order in which they apply.
    pub patches: &'a [Patch],
}

/// A piece of text with the origin of the field that it was made from.
#[derive(Clone)]
pub(super) struct Field {
    pub text: String,
    pub origin: Origin,
}

impl Field {
    pub fn fixed(text: impl Into<String>) -> Self {
        Self { text: text.into(), origin: KUBEADM }
    }

    /// The field at a pointer. As in Go, an empty string is an absent one.
    pub fn at(document: &Tree, pointer: &str) -> Option<Self> {
        let tree = document.at(pointer)?;
        let text = tree.text().filter(|text| !text.is_empty())?;
        Some(Self { text: text.into(), origin: carried_by(&tree.origin, pointer) })
    }

    pub fn map(&self, change: impl FnOnce(&str) -> String) -> Self {
        Self { text: change(&self.text), origin: self.origin.clone() }
    }

    pub fn arg(&self, name: &str) -> Arg {
        Arg::new(name, &self.text, self.origin.clone())
    }

    pub fn tree(&self) -> Tree {
        Tree::string(&self.text, self.origin.clone())
    }
}

impl From<&Arg> for Field {
    fn from(arg: &Arg) -> Self {
        Self { text: arg.text().into(), origin: arg.origin.clone() }
    }
}

/// Names the field that carries a value elsewhere, unless the value has been carried to that field already.
pub(super) fn carried_by(origin: &Origin, pointer: &str) -> Origin {
    match origin.via {
        Some(_) => origin.clone(),
        None => origin.clone().via(&pointer[1..].replace('/', ".")),
    }
}

impl Inputs<'_> {
    pub fn is_join(&self) -> bool {
        self.node.text_at("/kind") == Some("JoinConfiguration")
    }

    /// False where the configuration leaves a component out: an external etcd, or a skipped phase.
    pub fn deploys(&self, component: Component) -> bool {
        match component {
            Component::Etcd => self.cluster.at("/etcd/external").is_none() && !self.skips(["etcd", "etcd/local"]),
            Component::Proxy => !self.is_set("/proxy/disabled") && !self.skips(["addon", "addon/kube-proxy"]),
            _ => true,
        }
    }

    pub fn deploys_dns(&self) -> bool {
        !self.is_set("/dns/disabled") && !self.skips(["addon", "addon/coredns"])
    }

    fn is_set(&self, pointer: &str) -> bool {
        self.cluster.at(pointer).is_some_and(|switch| switch.to_json() == true)
    }

    fn skips(&self, names: [&str; 2]) -> bool {
        self.node.items_at("/skipPhases").iter().filter_map(Tree::text).any(|phase| names.contains(&phase))
    }

    /// A component's own version, which for etcd comes from its image tag.
    pub fn component_version(&self, component: Component) -> Version {
        if component == Component::Etcd { etcd::version(self) } else { self.version }
    }

    pub(super) fn since(&self, minor: u32) -> bool {
        self.version.minor >= minor
    }

    pub(super) fn field(&self, pointer: &str, default: &str) -> Field {
        Field::at(self.cluster, pointer).unwrap_or_else(|| Field::fixed(default))
    }

    /// One of kubeadm's own gates, if it is written.
    pub(super) fn gate(&self, name: &str) -> Option<Field> {
        let pointer = pointer_join("/featureGates", name);
        let enabled = self.cluster.at(&pointer)?.to_json().as_bool()?;
        Some(Field::at(self.cluster, &pointer)?.map(|_| enabled.to_string()))
    }

    pub(super) fn image_repository(&self) -> Field {
        self.field("/imageRepository", release::image_repository(self.version))
    }

    pub(super) fn certificates_dir(&self) -> Field {
        self.field("/certificatesDir", CERTIFICATES_DIR)
    }

    pub(super) fn certificate(&self, name: &str) -> Field {
        self.certificates_dir().map(|folder| format!("{}/{name}", folder.trim_end_matches('/')))
    }

    pub(super) fn service_subnet(&self) -> Field {
        self.field("/networking/serviceSubnet", "10.96.0.0/12")
    }

    pub(super) fn pod_subnet(&self) -> Option<Field> {
        Field::at(self.cluster, "/networking/podSubnet")
    }

    pub(super) fn dns_domain(&self) -> Field {
        self.field("/networking/dnsDomain", "cluster.local")
    }

    fn endpoint_field(&self, name: &str) -> Option<Field> {
        let parent = if self.is_join() { "/controlPlane" } else { "" };
        Field::at(self.node, &format!("{parent}/localAPIEndpoint/{name}"))
    }

    pub(super) fn advertise_address(&self) -> Field {
        // For these, kubeadm looks at the node's interfaces.
        let is_vague = |text: &str| text.parse::<IpAddr>().is_ok_and(|ip| ip.is_unspecified() || ip.is_loopback());
        let written = self.endpoint_field("advertiseAddress").filter(|field| !is_vague(&field.text));
        written.unwrap_or_else(|| Field::fixed(unknown::mark("the address of the node")))
    }

    pub(super) fn is_ipv6(&self) -> bool {
        self.advertise_address().text.parse::<Ipv6Addr>().is_ok()
    }

    pub(super) fn localhost(&self) -> &'static str {
        if self.is_ipv6() { "::1" } else { "127.0.0.1" }
    }

    pub(super) fn bind_port(&self) -> Field {
        self.endpoint_field("bindPort").filter(|port| port.text != "0").unwrap_or_else(|| Field::fixed("6443"))
    }

    pub(super) fn written_node_name(&self) -> Option<Field> {
        Field::at(self.node, "/nodeRegistration/name").map(|name| name.map(|name| name.trim().to_lowercase()))
    }

    pub(super) fn node_name(&self) -> Field {
        self.written_node_name().unwrap_or_else(|| Field::fixed(unknown::mark("the name of the node")))
    }
}

pub(super) fn host_port(host: &str, port: impl std::fmt::Display) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
