//! All of a cluster file but its components: the top-level settings, the `kubeadm` passthrough and the nodes.

use serde_json::{Value as Json, json};

use super::layers::{Member, State, Value};
use super::notes::{NOT_IMPORTED, Notes, UNMANAGED};
use super::withheld::withheld;
use crate::catalog::{Component, Version, go};
use crate::kubeadm::{CERTIFICATES_DIR, extra_args_pointer, release};
use crate::model::cluster::Taint;
use crate::model::{Group, LeftOut, NodeDetails, Resolved, Role};
use crate::secrecy::Position;
use crate::source::{Origin, Tree, is_within, pointer_join, pointer_keys, unknown};

/// Fields of the ClusterConfiguration that have a setting of their own.
const OWN_SETTINGS: [(&str, &str); 5] = [
    ("/controlPlaneEndpoint", "/endpoint"),
    ("/apiServer/certSANs", "/certSANs"),
    ("/networking/podSubnet", "/network/podSubnet"),
    ("/networking/serviceSubnet", "/network/serviceSubnet"),
    ("/networking/dnsDomain", "/network/dnsDomain"),
];

/// Fields that reach the file in another way: as a node's details, or as what they give a component.
const SAID_ELSEWHERE: [&str; 13] = [
    "/apiVersion",
    "/controlPlane/localAPIEndpoint/advertiseAddress",
    "/discovery/bootstrapToken/apiServerEndpoint",
    "/kind",
    "/kubernetesVersion",
    "/localAPIEndpoint/advertiseAddress",
    "/metadata",
    "/nodeRegistration/criSocket",
    "/nodeRegistration/name",
    "/nodeRegistration/taints",
    "/patches",
    "/proxy/disabled",
    "/skipPhases",
];

const CREDENTIALS: [&str; 5] = [
    "/bootstrapTokens",
    "/certificateKey",
    "/controlPlane/certificateKey",
    "/discovery/bootstrapToken",
    "/discovery/tlsBootstrapToken",
];

/// What `kubeadm config print` writes for a field that is not set.
const DEFAULTS: [(&str, &str); 19] = [
    ("/caCertificateValidityPeriod", "87600h"),
    ("/certificateValidityPeriod", "8760h"),
    ("/certificatesDir", CERTIFICATES_DIR),
    ("/clusterName", "kubernetes"),
    ("/controlPlane/localAPIEndpoint/bindPort", "6443"),
    ("/caCertPath", "/etc/kubernetes/pki/ca.crt"),
    ("/encryptionAlgorithm", "RSA-2048"),
    ("/etcd/local/dataDir", "/var/lib/etcd"),
    ("/localAPIEndpoint/bindPort", "6443"),
    ("/networking/dnsDomain", "cluster.local"),
    ("/networking/serviceSubnet", "10.96.0.0/12"),
    ("/nodeRegistration/imagePullPolicy", "IfNotPresent"),
    ("/nodeRegistration/imagePullSerial", "true"),
    ("/timeouts/controlPlaneComponentHealthCheck", "4m"),
    ("/timeouts/discovery", "5m"),
    ("/timeouts/etcdAPICall", "2m"),
    ("/timeouts/kubeletHealthCheck", "4m"),
    ("/timeouts/kubernetesAPICall", "1m"),
    ("/timeouts/tlsBootstrap", "5m"),
];

const PROXY_PHASE: &str = "addon/kube-proxy";

pub struct Frame<'a> {
    pub resolved: &'a Resolved,
    pub notes: &'a mut Notes,
}

impl Frame<'_> {
    /// The keys that hold for the whole cluster.
    pub fn top(&mut self, groups: &[Group], is_running: bool) -> State {
        let cluster = groups.iter().find_map(|group| group.cluster_configuration.as_deref());
        let cluster = cluster.cloned().unwrap_or_default();
        let name = cluster.text_at("/clusterName").filter(|name| !name.is_empty() && unknown::reason(name).is_none());
        let mut top = State::new();
        let version = self.version_text(&cluster);
        for (key, text) in [("/name", name.unwrap_or("kubernetes")), ("/kubernetes", &version)] {
            top.insert(key.into(), Value { json: text.into(), origin: Origin::default() });
        }
        let mut nodes = groups.iter().filter_map(|group| group.node_configuration.as_deref());
        if let Some(endpoint) = nodes.find_map(|node| node.at("/discovery/bootstrapToken/apiServerEndpoint")) {
            self.put(&mut top, "/endpoint", endpoint);
        }
        for (pointer, value) in self.fields(&cluster) {
            let own = OWN_SETTINGS.iter().find(|(field, _)| *field == pointer).map(|(_, key)| (*key).to_owned());
            self.put(&mut top, &own.unwrap_or(format!("/kubeadm/cluster{pointer}")), value);
        }
        if let Some(first) = groups.first().filter(|group| group.cluster_configuration.is_some()) {
            self.addons(&mut top, first, &cluster, is_running);
            if !is_running && cluster.at("/networking/serviceSubnet").is_none() {
                self.service_subnet(&mut top, first);
            }
        }
        let handover = &self.resolved.handover;
        handover.settings.leaves().into_iter().for_each(|(pointer, value)| self.put(&mut top, &pointer, value));
        handover.carried.iter().for_each(|(origin, how)| self.notes.carried(&[origin], how.clone()));
        handover.left_out.iter().for_each(|it| self.notes.left_out(&it.origin, &it.what, &it.help));
        for LeftOut { what, help, origin } in &handover.unmanaged {
            self.notes.tell(UNMANAGED.note(origin, format!("not managed: {what}")).help(help));
        }
        top
    }

    /// With the API server's flag alone, kubeadm makes the DNS address and the certificate for another subnet.
    fn service_subnet(&mut self, top: &mut State, group: &Group) {
        let flag = group.components.get(&Component::ApiServer).and_then(|it| it.flags.get("service-cluster-ip-range"));
        let Some((flag, text)) = flag.filter(|it| it.origin.is_written()).and_then(|it| Some((it, it.text()?))) else {
            return;
        };
        let subnet = Tree::string(text, flag.origin.clone());
        if !self.is_default("/networking/serviceSubnet", &subnet) {
            let message = "`service-cluster-ip-range` reached neither the DNS address nor the API server's certificate";
            self.notes.carried(&[&flag.origin], message.into());
            self.put(top, "/network/serviceSubnet", &subnet);
        }
    }

    /// A vendor's suffix is part of the images' tags.
    fn version_text(&mut self, cluster: &Tree) -> String {
        let version = self.resolved.version;
        if self.resolved.written_version.is_none() && self.resolved.handover.settings.at("/kubernetes").is_none() {
            let message = format!("the input names no exact version, so `kubernetes` is {version}");
            let help = "write the version that the cluster runs, or give it with `--kubernetes`";
            self.notes.tell(NOT_IMPORTED.note(&self.resolved.version_origin, message).help(help));
        }
        let is_exact = |text: &&str| text.parse::<Version>().ok() == Some(version) && text.matches('.').count() > 1;
        cluster
            .text_at("/kubernetesVersion")
            .filter(is_exact)
            .map_or(version.to_string(), |it| it.trim_start_matches('v').into())
    }

    /// In a cluster that runs, a skipped phase stays one: `enabled` would also change kubeadm's ConfigMap.
    fn addons(&mut self, top: &mut State, group: &Group, cluster: &Tree, is_running: bool) {
        let is_disabled = cluster.at("/proxy/disabled").is_some_and(|it| it.to_json() == true);
        let is_off = !group.components.contains_key(&Component::Proxy) && (is_disabled || !is_running);
        if is_off {
            let off = Value { json: false.into(), origin: Origin::default() };
            top.insert("/components/kube-proxy/enabled".into(), off);
        }
        let init = group.node_configuration.as_deref().filter(|node| !is_join(node));
        if let Some(mut phases) = init.and_then(|init| init.at("/skipPhases")).cloned() {
            phases.items_mut().retain(|phase| !is_off || phase.text() != Some(PROXY_PHASE));
            self.put(top, "/kubeadm/init/skipPhases", &phases);
        }
    }

    /// What a document of kubeadm's says, less its defaults and all that the file says elsewhere.
    fn fields<'t>(&mut self, document: &'t Tree) -> Vec<(String, &'t Tree)> {
        for pointer in CREDENTIALS {
            let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
            if let Some(entry) = document.at(parent).and_then(|it| it.entry(key)).filter(|it| it.origin.is_written()) {
                let help = "burgee makes tokens and keys when a node joins, and keeps none in a file";
                self.notes.left_out(&entry.origin, &format!("`{key}`"), help);
            }
        }
        let extras = Component::ALL.into_iter().filter_map(extra_args_pointer);
        let extras: Vec<String> = extras
            .flat_map(|it| ["extraArgs", "extraEnvs", "extraVolumes"].map(|key| it.replace("extraArgs", key)))
            .collect();
        let elsewhere = || SAID_ELSEWHERE.into_iter().chain(CREDENTIALS).chain(extras.iter().map(String::as_str));
        let mut fields = document.leaves();
        fields.retain(|(pointer, _)| !elsewhere().any(|said| is_within(pointer, said)));
        fields.retain(|(pointer, value)| {
            let is_default = self.is_default(pointer, value) || repeats_endpoints(document, pointer, value);
            if is_default {
                self.notes.default_value(&pointer[1..].replace('/', "."), &value.origin);
            }
            !is_default
        });
        fields
    }

    fn is_default(&self, pointer: &str, value: &Tree) -> bool {
        let Some(text) = value.text() else { return value.items().is_empty() };
        let others = [
            ("/imageRepository", release::image_repository(self.resolved.version)),
            ("/timeouts/upgradeManifests", "5m"),
        ];
        let default = DEFAULTS.iter().chain(&others).find(|(field, _)| *field == pointer).map(|(_, default)| *default);
        let is_same_time =
            go::parse_duration(text).is_some_and(|time| default.and_then(go::parse_duration) == Some(time));
        let is_zero =
            matches!(text, "" | "0") || text == "false" && default.is_none() && !is_within(pointer, "/featureGates");
        default == Some(text) || is_same_time || is_zero
    }

    /// Adds a value, less any of it that is secret or not known.
    fn put(&mut self, state: &mut State, pointer: &str, value: &Tree) {
        let name = pointer_keys(pointer).last().unwrap_or_default();
        let mut admit = |part: &Tree, what: String| {
            let Some(why) = withheld(Position::Section.at(pointer), &part.to_json()) else {
                return Some(part.to_json());
            };
            self.notes.withheld(&part.origin, &what, &why);
            None
        };
        let json = match value.is_list() {
            true => Some(value.items().iter().filter_map(|item| admit(item, format!("an item of `{name}`"))).collect()),
            false => admit(value, format!("`{name}`")),
        };
        if let Some(json) = json.filter(|json| *json != json!([])) {
            state.insert(pointer.to_owned(), Value { json, origin: value.origin.clone() });
        }
    }

    /// A sysctl keeps its text, so a number needs no quotes, and is the same setting with or without them.
    fn put_host(&mut self, state: &mut State, pointer: &str, value: &Tree) {
        let number = value.text().and_then(|text| text.parse::<i64>().ok().filter(|it| it.to_string() == text));
        let number = number.map(|number| Tree::from_json(&number.into(), &value.origin));
        self.put(state, &format!("/host{pointer}"), number.as_ref().unwrap_or(value));
    }

    pub fn member(&mut self, name: &str, index: usize, group: &Group) -> Member {
        let node = group.node_configuration.as_deref().cloned().unwrap_or_default();
        let kind = if is_join(&node) { "join" } else { "init" };
        let mut state = State::new();
        let phases =
            if is_join(&node) { node.at("/skipPhases").map(|it| ("/skipPhases".to_owned(), it)) } else { None };
        for (pointer, value) in self.fields(&node).into_iter().chain(phases) {
            self.put(&mut state, &format!("/kubeadm/{kind}{pointer}"), value);
        }
        let details = self.resolved.handover.nodes.get(name).cloned().unwrap_or_else(|| details(&node, group));
        for (pointer, json) in spell(&details).into_iter().filter(|(_, json)| !json.is_null()) {
            match withheld(Position::Section.at(&pointer), &json) {
                Some(why) => self.notes.withheld(&Origin::default(), &format!("`{}` of `{name}`", &pointer[1..]), &why),
                None => drop(state.insert(pointer, Value { json, origin: Origin::default() })),
            }
        }
        details.host.leaves().into_iter().for_each(|(pointer, value)| self.put_host(&mut state, &pointer, value));
        Member {
            name: self.node_name(name, group),
            role: group.role,
            pool: group.pool.clone(),
            group: index,
            state,
            defaults: Default::default(),
        }
    }

    /// The name under which the node's kubelet registers.
    fn node_name(&mut self, name: &str, group: &Group) -> String {
        let flag = if group.nodes.len() == 1 { kubelet_flag(group, "hostname-override") } else { None };
        let name = flag.filter(|name| !name.is_empty()).unwrap_or(name).to_lowercase();
        let valid = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        if valid != name {
            let help = format!("a Node cannot have it, so the file has `{valid}`; see `kubectl get nodes`");
            self.notes.left_out(&Origin::default(), &format!("the name `{name}`"), &help);
        }
        valid
    }
}

/// From 1.35 kubeadm copies an external etcd's `endpoints`. A written copy would not follow them when they change.
fn repeats_endpoints(document: &Tree, pointer: &str, value: &Tree) -> bool {
    pointer == "/etcd/external/httpEndpoints"
        && document.at("/etcd/external/endpoints").is_some_and(|endpoints| endpoints.to_json() == value.to_json())
}

fn is_join(node: &Tree) -> bool {
    node.text_at("/kind") == Some("JoinConfiguration")
}

fn kubelet_flag<'a>(group: &'a Group, name: &str) -> Option<&'a str> {
    group.components.get(&Component::Kubelet)?.flags.get(name)?.text()
}

/// What an Init- or JoinConfiguration says of its node. A worker's taints are a setting of its kubelet.
fn details(node: &Tree, group: &Group) -> NodeDetails {
    let advertised = node.at("/controlPlane").unwrap_or(node).text_at("/localAPIEndpoint/advertiseAddress");
    let kubelets = if group.nodes.len() == 1 { kubelet_flag(group, "node-ip").unwrap_or_default() } else { "" };
    let candidates = advertised.into_iter().chain(kubelets.split(',')).filter_map(go::parse_ip);
    let mut addresses: Vec<_> = candidates.filter(|ip| !ip.is_unspecified() && !ip.is_loopback()).collect();
    addresses.dedup_by_key(|ip| ip.is_ipv4());
    let taints =
        node.at("/nodeRegistration/taints").and_then(|it| serde_json::from_value::<Vec<Taint>>(it.to_json()).ok());
    let is_kubeadms = |taints: &Vec<Taint>| match &taints[..] {
        [only] => only.key == "node-role.kubernetes.io/control-plane" && only.effect == "NoSchedule",
        all => all.is_empty() && group.role == Role::Worker,
    };
    let addresses = addresses.iter().take(2).map(ToString::to_string).collect();
    NodeDetails { addresses, taints: taints.filter(|it| !is_kubeadms(it)), ..NodeDetails::default() }
}

fn spell(details: &NodeDetails) -> Vec<(String, Json)> {
    let NodeDetails { addresses, ssh, labels, taints, host: _ } = details;
    let taint =
        |it: &Taint| format!("{}{}{}:{}", it.key, if it.value.is_empty() { "" } else { "=" }, it.value, it.effect);
    let keys = [
        ("/address", if addresses.len() > 1 { json!(addresses) } else { json!(addresses.first()) }),
        ("/ssh/host", json!(ssh.host.as_ref().filter(|host| Some(*host) != addresses.first()))),
        ("/ssh/user", json!(ssh.user)),
        ("/ssh/port", json!(ssh.port)),
        ("/ssh/jump", json!(ssh.jump)),
        ("/ssh/identityFile", json!(ssh.identity_file.as_ref().map(|path| path.to_string_lossy()))),
        ("/ssh/configFile", json!(ssh.config_file.as_ref().map(|path| path.to_string_lossy()))),
        ("/taints", json!(taints.as_ref().map(|all| all.iter().map(taint).collect::<Vec<_>>()))),
    ];
    let labels = labels.iter().map(|(key, value)| (pointer_join("/labels", key), json!(value)));
    keys.into_iter().map(|(key, json)| (key.to_owned(), json)).chain(labels).collect()
}
