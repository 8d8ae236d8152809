//! The documents that kind writes for kubeadm on each node, before any patch.

use serde_json::{Value as Json, json};

use crate::catalog::{Component, Version};
use crate::inputs::wrapper::{is_unknown, unknown_value};
use crate::kubeadm::extra_args_pointer;
use crate::model::Role;
use crate::source::{Entry, Layer, Origin, Tree, dotted, unknown};

pub const CLUSTER: &str = "ClusterConfiguration";
pub const INIT: &str = "InitConfiguration";
pub const JOIN: &str = "JoinConfiguration";
pub const KUBELET: &str = "KubeletConfiguration";
pub const PROXY: &str = "KubeProxyConfiguration";
pub const KINDS: [&str; 5] = [CLUSTER, INIT, JOIN, KUBELET, PROXY];

/// The last minor for which kind writes each of kubeadm's older API versions.
pub const OLD_API_VERSIONS: [(&str, u32); 2] = [("kubeadm.k8s.io/v1beta2", 22), ("kubeadm.k8s.io/v1beta3", 35)];
pub const V1BETA4: &str = "kubeadm.k8s.io/v1beta4";

/// The mappings that kind joins into one flag.
pub const JOINED: [&str; 3] = ["featureGates", "runtimeConfig", "labels"];

const KIND: Origin = Origin::of(Layer::Kind);

pub fn api_version(kind: &str, version: Version) -> &'static str {
    match kind {
        KUBELET => "kubelet.config.k8s.io/v1beta1",
        PROXY => "kubeproxy.config.k8s.io/v1alpha1",
        _ => OLD_API_VERSIONS.iter().find(|(_, last)| version.minor <= *last).map_or(V1BETA4, |(name, _)| *name),
    }
}

pub fn has_proxy(config: &Tree) -> bool {
    config.text_at("/networking/kubeProxyMode") != Some("none")
}

/// An item of v1beta4's list of flags.
pub fn named_value(name: &str, at: &Origin, value: Tree) -> Tree {
    Tree::map(vec![Entry::new("name", Tree::string(name, at.clone())), Entry::new("value", value)], at.clone())
}

pub struct Generator<'a> {
    pub config: &'a Tree,
    pub version: Version,
    /// `HOST:PORT` of the API servers.
    pub endpoint: &'a str,
}

impl Generator<'_> {
    /// What `kubeadm init` reads on the first node.
    pub fn first(&self, node: &Tree) -> Vec<Tree> {
        let mut documents = vec![self.cluster(), self.init(node), self.kubelet()];
        if has_proxy(self.config) {
            documents.push(self.proxy());
        }
        documents
    }

    pub fn join(&self, node: &Tree, role: Role) -> Tree {
        let token = json!({"apiServerEndpoint": self.endpoint, "token": token(), "unsafeSkipCAVerification": true});
        let mut fields = json!({"discovery": {"bootstrapToken": token}});
        if role == Role::ControlPlane {
            fields["controlPlane"] = json!({"localAPIEndpoint": local_endpoint()});
        }
        self.of_node(JOIN, fields, node, &["preflight"])
    }

    fn init(&self, node: &Tree) -> Tree {
        let fields = json!({"bootstrapTokens": [{"token": token()}], "localAPIEndpoint": local_endpoint()});
        let skipped: &[&str] = if has_proxy(self.config) { &["preflight"] } else { &["preflight", "addon/kube-proxy"] };
        self.of_node(INIT, fields, node, skipped)
    }

    fn of_node(&self, kind: &str, mut fields: Json, node: &Tree, skipped: &[&str]) -> Tree {
        fields["nodeRegistration"] = json!({"criSocket": "unix:///run/containerd/containerd.sock"});
        if self.version.minor >= 23 {
            fields["skipPhases"] = json!(skipped);
        }
        let mut document = self.document(kind, fields);
        for (name, value) in [
            ("node-ip", unknown_value("the address of the node", &KIND)),
            ("provider-id", unknown_value("the runtime and the name of the node", &KIND)),
            ("node-labels", joined(node, "labels").unwrap_or_else(|| fixed(""))),
        ] {
            self.add_flag(&mut document, Component::Kubelet, name, value);
        }
        document
    }

    fn cluster(&self) -> Tree {
        let fields = json!({
            "kubernetesVersion": format!("v{}", self.version),
            "controlPlaneEndpoint": self.endpoint,
            "scheduler": {"extraArgs": null},
        });
        let mut cluster = self.document(CLUSTER, fields);
        cluster.set("/clusterName", self.setting("/name", "kind"));
        if self.version.minor == 20 {
            cluster.set("/featureGates/IPv6DualStack", Tree::from_json(&json!(true), &KIND));
        }
        let address = self.setting("/networking/apiServerAddress", if self.is_ipv6() { "::1" } else { "127.0.0.1" });
        cluster.set("/apiServer/certSANs", Tree::list(vec![fixed("localhost"), address], KIND));
        for (pointer, ipv4, ipv6) in [
            ("/networking/podSubnet", "10.244.0.0/16", "fd00:10:244::/56"),
            ("/networking/serviceSubnet", "10.96.0.0/16", "fd00:10:96::/112"),
        ] {
            let default = match self.config.text_at("/networking/ipFamily") {
                None | Some("" | "ipv4") => ipv4.to_owned(),
                Some("ipv6") => ipv6.to_owned(),
                Some("dual") => format!("{ipv4},{ipv6}"),
                Some(unknown_family) => unknown_family.to_owned(),
            };
            cluster.set(pointer, self.setting(pointer, &default));
        }

        let served = joined(self.config, "runtimeConfig").unwrap_or_else(|| fixed(""));
        self.add_flag(&mut cluster, Component::ApiServer, "runtime-config", served);
        if let Some(gates) = joined(self.config, "featureGates") {
            for component in [Component::ApiServer, Component::ControllerManager, Component::Scheduler] {
                self.add_flag(&mut cluster, component, "feature-gates", gates.clone());
            }
        }
        self.add_flag(&mut cluster, Component::ControllerManager, "enable-hostpath-provisioner", fixed("true"));
        if self.is_ipv6() {
            self.add_flag(&mut cluster, Component::ControllerManager, "bind-address", fixed("::"));
            self.add_flag(&mut cluster, Component::Scheduler, "bind-address", fixed("::1"));
        }
        cluster
    }

    fn kubelet(&self) -> Tree {
        let mut fields = json!({
            "cgroupDriver": if self.version.minor < 24 { "cgroupfs" } else { "systemd" },
            "cgroupRoot": "/kubelet",
            "failSwapOn": false,
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
        });
        if self.is_ipv6() {
            fields["address"] = json!("::");
            fields["healthzBindAddress"] = json!("::");
        }
        self.with_gates(self.document(KUBELET, fields))
    }

    fn proxy(&self) -> Tree {
        let mode = self.setting("/networking/kubeProxyMode", "iptables");
        let mut fields = json!({"iptables": {"minSyncPeriod": "1s"}, "conntrack": {"maxPerCore": 0}});
        if mode.text() == Some("nftables") && self.version.minor >= 29 {
            fields["conntrack"]["tcpBeLiberal"] = json!(true);
        }
        let mut proxy = self.document(PROXY, fields);
        proxy.set("/mode", mode);
        self.with_gates(proxy)
    }

    fn with_gates(&self, mut document: Tree) -> Tree {
        for gate in self.config.at("/featureGates").map_or(&[][..], Tree::entries) {
            let value = Tree { origin: gate.origin.clone().via("featureGates"), ..gate.value.clone() };
            document.slot("featureGates", &KIND).entries_mut().push(Entry::new(&gate.key, value));
        }
        document
    }

    fn document(&self, kind: &str, mut fields: Json) -> Tree {
        fields["apiVersion"] = json!(api_version(kind, self.version));
        fields["kind"] = json!(kind);
        Tree::from_json(&fields, &KIND)
    }

    fn add_flag(&self, document: &mut Tree, component: Component, name: &str, value: Tree) {
        let keys = extra_args_pointer(component).unwrap_or_default().split('/').skip(1);
        let flags = keys.fold(document, |tree, key| tree.slot(key, &KIND));
        if api_version(CLUSTER, self.version) == V1BETA4 {
            let at = value.origin.clone();
            flags.items_mut().push(named_value(name, &at, value));
        } else {
            flags.entries_mut().push(Entry::new(name, value));
        }
    }

    fn setting(&self, pointer: &str, default: &str) -> Tree {
        match self.config.at(pointer).filter(|value| value.text() != Some("")) {
            Some(value) => Tree { origin: value.origin.clone().via(&dotted(pointer)), ..value.clone() },
            None => fixed(default),
        }
    }

    fn is_ipv6(&self) -> bool {
        self.config.text_at("/networking/ipFamily") == Some("ipv6")
    }
}

fn fixed(text: &str) -> Tree {
    Tree::string(text, KIND)
}

fn token() -> String {
    unknown::mark("the token of kind")
}

fn local_endpoint() -> Json {
    json!({"advertiseAddress": unknown::mark("the address of the node"), "bindPort": 6443})
}

/// A mapping as `key=value,key=value`, which stands at the mapping's key.
fn joined(holder: &Tree, key: &str) -> Option<Tree> {
    let entry = holder.entry(key)?;
    let origin = entry.origin.clone().via(key);
    if is_unknown(&entry.value) {
        return Some(Tree { origin, ..entry.value.clone() });
    }
    let spell = |pair: &Entry| match pair.value.to_json() {
        Json::String(text) => format!("{}={text}", pair.key),
        other => format!("{}={other}", pair.key),
    };
    let mut pairs: Vec<String> = entry.value.entries().iter().map(spell).collect();
    pairs.sort();
    if pairs.is_empty() { None } else { Some(Tree::string(pairs.join(","), origin)) }
}
