//! Flags and fields that a higher-order setting decides.

use super::intent::Intent;
use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Proxy, Scheduler};
use crate::finding::Finding;
use crate::inputs::cluster::codes::OWNED_SETTING;
use crate::inputs::cluster::read::{ClusterSettings, Edit, Edits};
use crate::kubeadm::Inputs;
use crate::source::{Entry, Origin, Tree, pointer_keys};

/// Values that kubeadm derives from a field of its own, which owns them once it is written.
const BY_FIELD: &[(Component, &str, &str, &str)] = &[
    (ControllerManager, "/flags/cluster-cidr", "/networking/podSubnet", "network.podSubnet"),
    (Proxy, "/config/clusterCIDR", "/networking/podSubnet", "network.podSubnet"),
    (Kubelet, "/config/clusterDomain", "/networking/dnsDomain", "network.dnsDomain"),
    (ApiServer, "/flags/etcd-servers", "/etcd/external/endpoints", "kubeadm.cluster.etcd.external.endpoints"),
    (Etcd, "/flags/data-dir", "/etcd/local/dataDir", "kubeadm.cluster.etcd.local.dataDir"),
    (ApiServer, "/flags/secure-port", "/localAPIEndpoint/bindPort", "kubeadm.init.localAPIEndpoint.bindPort"),
];

const NODE_KEY: &str = "the node's key under `nodes`";

/// What `cloudProvider` and `network.nodeLocalDNS` set.
fn own_values(settings: &ClusterSettings) -> Vec<(Component, &'static str, Tree)> {
    let mut values = Vec::new();
    if let Some(provider) = &settings.cloud_provider {
        values.extend(
            [Kubelet, ControllerManager].map(|component| (component, "/flags/cloud-provider", provider.clone())),
        );
    }
    if let Some(address) = &settings.node_local_dns {
        values.push((Kubelet, "/config/clusterDNS", Tree::list(vec![address.clone()], address.origin.clone())));
    }
    values
}

/// Those values, as a layer.
pub fn edits(settings: &ClusterSettings) -> Edits {
    let mut edits = Edits::new();
    for (component, pointer, value) in own_values(settings) {
        let mut block = Tree::default();
        block.set(pointer, value);
        edits.entry(component).or_default().extend(block.entries().iter().cloned().map(Edit::Merge));
    }
    edits
}

/// Like kubeadm's own values, these outlast a `$replace` of the whole block.
pub fn restore(intent: &mut Intent, settings: &ClusterSettings) {
    for (_, pointer, value) in own_values(settings).into_iter().filter(|(component, ..)| *component == intent.component)
    {
        let is_stock =
            intent.merged.tree.at(pointer).map(|it| &it.origin) == intent.base.at(pointer).map(|it| &it.origin);
        if is_stock && intent.merged.unset_at(pointer).is_none() {
            intent.merged.tree.set(pointer, value);
        }
    }
}

/// `name` is that of the one node which these settings are for.
pub fn check_node_name(intent: &Intent, name: Option<&Tree>) -> Option<Finding> {
    intent.written_flag("hostname-override")?;
    conflict(intent, "/flags/hostname-override", name, NODE_KEY)
}

pub fn check(intent: &Intent, settings: &ClusterSettings, inputs: &Inputs, findings: &mut Vec<Finding>) {
    let mut hold =
        |pointer: &str, wanted: Option<&Tree>, owner: &str| findings.extend(conflict(intent, pointer, wanted, owner));
    for (_, pointer, value) in own_values(settings).iter().filter(|(component, ..)| *component == intent.component) {
        hold(pointer, Some(value), &format!("`{}`", value.origin.via.as_deref().unwrap_or_default()));
    }
    // These are not given by kubeadm, or not always, but must agree where they are written.
    let stock_subnet = Tree::string("10.96.0.0/12", Origin::default());
    let subnets = inputs.cluster.at("/networking/serviceSubnet").unwrap_or(&stock_subnet);
    for (component, flag, wanted, owner) in [
        (ApiServer, "cloud-provider", settings.cloud_provider.as_ref(), "`cloudProvider`"),
        (ControllerManager, "service-cluster-ip-range", Some(subnets), "`network.serviceSubnet`"),
    ] {
        if component == intent.component && wanted.is_some() && intent.written_flag(flag).is_some() {
            hold(&format!("/flags/{flag}"), wanted, owner);
        }
    }
    let mut keep = |pointer: &str, owner: &str| hold(pointer, intent.base.at(pointer), owner);
    for (_, pointer, field, owner) in BY_FIELD.iter().filter(|(component, ..)| *component == intent.component) {
        let is_written = inputs.cluster.at(field).or(inputs.node.at(field)).is_some();
        if is_written && intent.base.at(pointer).is_some() {
            keep(pointer, &format!("`{owner}`"));
        }
    }
    match intent.component {
        // Even when it is not written: the DNS address and the API server's certificate are made from it.
        ApiServer => keep("/flags/service-cluster-ip-range", "`network.serviceSubnet`"),
        Kubelet | Proxy => {
            keep("/flags/config", "kubeadm, which writes that file from `config`");
            keep("/config/hostnameOverride", NODE_KEY);
        }
        Scheduler if !intent.section("config").is_empty() => keep("/flags/config", "the scheduler's `config`"),
        _ => {}
    }
    if intent.component == Kubelet
        && let Some(socket) = inputs.node.at("/nodeRegistration/criSocket")
        && intent.merged.tree.at("/config/containerRuntimeEndpoint").is_some()
    {
        hold("/config/containerRuntimeEndpoint", Some(socket), "`nodeRegistration.criSocket` under `kubeadm`");
    }
}

fn conflict(intent: &Intent, pointer: &str, wanted: Option<&Tree>, owner: &str) -> Option<Finding> {
    let actual = intent.merged.tree.at(pointer);
    if actual.map(Tree::to_json) == wanted.map(Tree::to_json) {
        return None;
    }
    let removal = || intent.merged.losses.iter().rfind(|loss| loss.pointer == pointer).map(|loss| &loss.by);
    let at = actual.map(|actual| &actual.origin).filter(|origin| origin.is_written()).or_else(removal)?;
    let name = pointer_keys(pointer).last()?;
    let finding = OWNED_SETTING.error(at, format!("`{name}` is owned by {owner}")).component(intent.component);
    let help = if owner.starts_with('`') { format!("delete this, and set {owner}") } else { "delete this".to_owned() };
    let finding = finding.setting(name).help(help);
    Some(wanted.into_iter().fold(finding, |finding, wanted| finding.related(&wanted.origin, "the owner")))
}

/// The top-level `featureGates`, as a `components` block for those that know each gate.
pub fn gates_block(gates: &[Entry], knows: impl Fn(Component, &str) -> bool, is_sure: bool) -> Entry {
    let mut components = Tree::map(Vec::new(), gates.first().map(|gate| gate.origin.clone()).unwrap_or_default());
    for gate in gates {
        let mut takers: Vec<Component> = Component::ALL.into_iter().filter(|&it| knows(it, &gate.key)).collect();
        if takers.is_empty() {
            // A mistake needs reporting once. A gate that is newer than the catalog is known to all but etcd.
            takers.extend(Component::ALL.into_iter().filter(|&it| it == ApiServer || !is_sure && it != Etcd));
        }
        let origin = gate.origin.clone().via("featureGates");
        for component in takers {
            let pointer = crate::source::pointer_join(&format!("/{component}/flags/feature-gates"), &gate.key);
            components.set(&pointer, Tree { value: gate.value.value.clone(), origin: origin.clone() });
        }
    }
    Entry::new("components", components)
}
