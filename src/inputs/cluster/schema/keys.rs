//! The cluster file's own keys. A test holds each mapping and each choice here equal to the reader's.

use serde_json::{Value as Json, json};

use super::settings::Mode;
use super::shapes::{choice, closed, described, list_of, map_of, matching, one_or_more, reference};
use crate::catalog::Component;
use crate::finding::Code;
use crate::inputs::cluster::read::takes;
use crate::inputs::cluster::{API_VERSION, PRESETS};
use crate::kubeadm::PATH_TYPES;
use crate::model::cluster::Drain;

/// Which nodes a block is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Cluster,
    ControlPlane,
    Worker,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Cluster, Self::ControlPlane, Self::Worker];

    /// Of the definition that a key has at this level.
    pub fn name(self, key: &str) -> String {
        match self {
            Self::Cluster => format!("cluster-{key}"),
            Self::ControlPlane => format!("control-plane-{key}"),
            Self::Worker => format!("worker-{key}"),
        }
    }

    pub fn has(self, component: Component) -> bool {
        match self {
            Self::Cluster => true,
            Self::ControlPlane => component != Component::Proxy,
            Self::Worker => component == Component::Kubelet,
        }
    }
}

pub type Key = (&'static str, Json);

pub fn key(name: &'static str, description: &str, schema: Json) -> Key {
    (name, described(description, schema))
}

pub fn text(name: &'static str, description: &str) -> Key {
    key(name, description, reference("text"))
}

pub fn texts(name: &'static str, description: &str) -> Key {
    key(name, description, reference("texts"))
}

pub fn cluster(codes: &[&Code]) -> Json {
    let network = closed([
        texts("podSubnet", "The pods' subnet, or one for each IP family"),
        texts("serviceSubnet", "The Services' subnet, or one for each IP family"),
        text("dnsDomain", "The cluster's DNS domain"),
        text("nodeLocalDNS", "The address of a DNS cache on each node, which becomes the kubelets' `clusterDNS`"),
    ]);
    let proxied = Component::ALL.into_iter().filter(|it| *it != Component::Proxy).map(Component::name);
    let proxy = closed([
        text("http", "The proxy's URL for http"),
        text("https", "The proxy's URL for https"),
        texts("noProxy", "What to reach directly, beside the cluster's own nodes, subnets and domain"),
        key("components", "The components that use the proxy too", one_or_more(choice(proxied))),
    ]);
    let certs = closed([key("autoRenew", "Whether a timer renews the certificates", choice(["monthly", "never"]))]);
    let interval = matching("^([0-9]+d)?([0-9.]+(ns|[uµμm]?s|m|h))*$", "a duration such as 6h or 1d");
    let backups = closed([
        key("every", "The time between two backups, from 1m to 31d", interval),
        key("keep", "How many each node keeps; by default 8", reference("integer")),
    ]);
    let mut ignore = map_of(reference("text"));
    codes.iter().for_each(|code| ignore["properties"][code.name] = described(code.summary, reference("text")));
    let own = [
        key("apiVersion", "The version of this file's format", json!({"enum": [API_VERSION]})),
        key("kind", "What this file describes", json!({"enum": ["Cluster"]})),
        texts("extends", "Files of the same shape that are weaker than this one"),
        text("name", "The cluster's name, for people and kubeconfig contexts"),
        key(
            "kubernetes",
            "The version of Kubernetes, such as 1.34.3",
            matching(r"^v?1\.[0-9]+", "a version such as 1.34.3"),
        ),
        text("endpoint", "The API's load balancer, as HOST:PORT. Optional with one control-plane node"),
        texts("certSANs", "More names and addresses for the API server's certificate"),
        key("certs", "The cluster's certificates", certs),
        key("network", "Subnets and DNS", network),
        key("cloudProvider", "Leaves the cloud to a controller that you run", choice(["external"])),
        key("presets", "Named sets of settings", one_or_more(choice(PRESETS.iter().map(|preset| preset.0)))),
        key("featureGates", "Each gate reaches every component that knows it", reference("featureGates")),
        key("ignore", "Finding codes to leave out, each with the reason", ignore),
        texts("addons", "Manifests, or folders of them, to apply to the cluster"),
        key("proxy", "An HTTP proxy for the container runtime and the hooks", proxy),
        key("backups", "A timer that backs etcd up on each control-plane node", backups),
        key("controlPlane", "The control-plane nodes, and their layer", pool(Level::ControlPlane)),
        key("pools", "Groups of workers by name, each a layer", map_of(pool(Level::Worker))),
    ];
    // The top of a file takes no operators. An empty file may be extended.
    let keys: Json = own.into_iter().chain(layered(Level::Cluster)).collect();
    json!({"type": ["object", "null"], "properties": keys, "additionalProperties": false})
}

fn pool(level: Level) -> Json {
    let node = closed(layered(level).chain([texts("address", "The node's IP address, or one for each family")]));
    closed(layered(level).chain([key("nodes", "The nodes, by their names in `kubectl get nodes`", map_of(node))]))
}

fn layered(level: Level) -> impl Iterator<Item = Key> {
    let taint = matching(":(NoSchedule|PreferNoSchedule|NoExecute)$", "KEY=VALUE:EFFECT or KEY:EFFECT");
    [
        key("components", "Flags, config and files of each component", reference(&level.name("components"))),
        key("kubeadm", "kubeadm's v1beta4 fields that have no setting of their own", reference(&level.name("kubeadm"))),
        key("labels", "The Nodes' labels", map_of(reference("text"))),
        key("taints", "The Nodes' taints, each as KEY=VALUE:EFFECT or KEY:EFFECT", one_or_more(taint)),
    ]
    .into_iter()
    .chain(["files", "hooks", "host", "rollout", "ssh"].map(|name| (name, reference(name))))
}

/// The sections of a component that are the same in every version.
pub fn sections(component: Component, mode: Mode) -> impl Iterator<Item = Key> {
    let all = [
        key("env", "The container's environment variables", map_of(reference("text"))),
        ("volumes", reference("volumes")),
        ("files", reference("files")),
        key("patches", "Patches for the pod, each a path or written in place. They add up across layers", json!({})),
        key("enabled", "Whether the cluster has kube-proxy", reference("bool")),
    ];
    all.into_iter().filter(move |(name, _)| mode == Mode::Complete && takes(component, name))
}

pub fn definitions() -> impl Iterator<Item = (String, Json)> {
    let duration = |name, description| key(name, description, reference("duration"));
    let unit = matching(r"\.(service|socket|timer|path|mount)$", "a component, or a unit such as containerd.service");
    let restart = one_or_more(json!({"anyOf": [unit, choice(Component::ALL.map(Component::name))]}));
    let file = closed([
        text("from", "A local path, relative to this file"),
        text("to", "The whole path on the node"),
        text("mode", "Permissions in octal, such as 0644"),
        key("secret", "Whether it is for root alone, and hidden in output", reference("bool")),
        key("restart", "The components and systemd units to restart when it changes", restart),
    ]);
    let volume = closed([
        text("name", "The volume's name, by which layers merge"),
        text("hostPath", "The path on the node"),
        text("mountPath", "The path in the container; by default `hostPath`"),
        key("readOnly", "Whether it is mounted read-only", reference("bool")),
        key("pathType", "What must be at `hostPath`", choice(PATH_TYPES)),
    ]);
    let hooks = closed([
        text("prepare", "A local script that readies a machine to join or to be upgraded"),
        text("preDrain", "A local script to run before the node is drained"),
        text("postReady", "A local script to run once the node is healthy after a change"),
        key("env", "The scripts' environment variables", map_of(reference("text"))),
        duration("timeout", "How long a script may take"),
    ]);
    let rollout = closed([
        key(
            "batch",
            "How many workers change at once: a number, or a share such as 10%",
            matching(r"^\+?[0-9]+%?$", "a number or a share"),
        ),
        key("drain", "When to drain a node before changing it", choice(Drain::ALL.map(Drain::name))),
        duration("drainTimeout", "How long a drain may take"),
        duration("timeout", "How long a node may take to be healthy, before its change is undone"),
    ]);
    let ssh = closed([
        text("host", "The host to connect to; by default the node's `address`"),
        text("user", "root, or a user who may use sudo"),
        key("port", "The port of sshd", reference("integer")),
        text("jump", "A jump host, as for `ssh -J`"),
        text("identityFile", "A private key's path"),
        text("configFile", "An ssh config file, in place of ~/.ssh/config"),
    ]);
    let all = [
        key("files", "Local files to place on the nodes", list_of(file)),
        key("volumes", "Paths of the node to mount in the pod", list_of(volume)),
        key("hooks", "Scripts that are run on a node, as root", hooks),
        key("host", "The nodes' sysctls, kernel modules and registry mirrors", super::host::host()),
        key("rollout", "How changes go through the nodes", rollout),
        key("ssh", "How to reach the nodes", ssh),
    ];
    all.into_iter().map(|(name, schema)| (name.to_owned(), schema))
}
