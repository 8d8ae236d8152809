//! What `import` needs of an inventory beyond the components' settings: how to reach each node, and what stays behind.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use super::checkout::Play;
use super::inventory::{CONTROL_PLANE, WORKERS};
use super::renderer::Renderer;
use super::review::usage::Usage;
use super::variables::{Variables, View};
use super::{host_settings, left_out};
use crate::catalog::{Component, Version};
use crate::kubeadm::FLEX_VOLUME_DIR;
use crate::model::cluster::{Ssh, Taint};
use crate::model::{Group, Handover, LeftOut, NodeDetails, Role, Setting, Settings};
use crate::source::{Layer, Origin, Tree, Value};

const FLEX_VOLUME_FLAG: &str = "flex-volume-plugin-dir";
/// What a cluster file works out from a node's entry, or leaves to kubeadm.
const KUBELET_PLUMBING: [&str; 5] = ["config", "kubeconfig", "bootstrap-kubeconfig", "hostname-override", "node-ip"];

/// The groups as they are if each host without an `ip` has the address by which Ansible reaches it. The endpoint,
/// the certificate's names and etcd's members are all made from those.
pub fn with_assumed_addresses(renderer: &Renderer, groups: &[Group], written_version: Option<Version>) -> Vec<Group> {
    let (known_only, mut groups) = (renderer.variables, groups.to_vec());
    let inventory = known_only.inventory;
    let assume = |host| {
        let view = known_only.view(host, Play::Prepare);
        let address = view.definitions("ip").is_empty().then(|| ssh_host(&view))?;
        address.parse::<Ipv4Addr>().is_ok().then_some((host, address))
    };
    let hosts = [CONTROL_PLANE, "etcd"].into_iter().flat_map(|group| inventory.members(group));
    let assumed_addresses: HashMap<_, _> = hosts.filter_map(assume).collect();
    if assumed_addresses.is_empty() {
        return groups;
    }
    let mut variables = Variables::new(inventory, known_only.checkout, known_only.extra);
    variables.assumed_addresses = assumed_addresses;
    let mut renderer = Renderer::new(&variables, renderer.templates, renderer.version, renderer.catalogs);
    for group in groups.iter_mut().filter(|group| group.role == Role::ControlPlane) {
        let host = group.nodes.first().and_then(|name| inventory.host_named(name));
        let Some(again) = host.and_then(|host| renderer.control_plane(host, written_version)) else { continue };
        group.components.extend(again.components.into_iter().filter(|(component, _)| component.is_static_pod()));
        group.cluster_configuration = again.cluster_configuration;
        group.node_configuration = again.node_configuration;
    }
    groups
}

pub fn build(first: &View, groups: &[Group], usage: &Usage) -> Handover {
    let variables = first.variables;
    let mut handover = Handover { left_out: left_out::list(first, usage), ..Handover::default() };
    handover.left_out.extend(core_dns(groups));
    let (mut imported, mut cleaned, mut assumed) = (Vec::new(), HashMap::new(), Vec::new());
    for group in groups {
        let mut group = group.clone();
        for name in &mut group.nodes {
            let Some(host) = variables.inventory.host_named(name) else { continue };
            let view = variables.view(host, Play::Prepare);
            let details = node(&view, group.role, &mut handover.left_out);
            assumed.extend((known(&view, &["ip", "ip6"]).is_none() && !details.addresses.is_empty()).then_some(host));
            *name = known(&view, &["kube_override_hostname"]).unwrap_or(name.clone()).to_lowercase();
            handover.nodes.insert(name.clone(), details);
        }
        for (&component, settings) in &mut group.components {
            let clean =
                cleaned.entry(Arc::as_ptr(settings)).or_insert_with(|| Arc::new(without_plumbing(component, settings)));
            *settings = Arc::clone(clean);
        }
        imported.push(group);
    }
    if let Some(&host) = assumed.first() {
        let what = "the address that Kubespray finds on a host with no `ip`";
        let help = "`ansible_host` stands in for it; check that each `address` is the node's own";
        handover.left_out.push(LeftOut::new(what, help, &variables.inventory.hosts[host].origin));
    }
    Handover { groups: Some(imported), ..handover }
}

/// Kubespray skips kubeadm's CoreDNS, and installs one of its own.
fn core_dns(groups: &[Group]) -> Option<LeftOut> {
    let phases = groups.first()?.node_configuration.as_deref()?.at("/skipPhases")?;
    let skip = phases.items().iter().find(|phase| phase.text() == Some("addon/coredns"))?;
    let help =
        "it keeps running, but `upgrade` does not move it and `create` installs none; put its manifest in `addons`";
    Some(LeftOut::new("Kubespray's CoreDNS", help, &skip.origin))
}

fn without_plumbing(component: Component, settings: &Settings) -> Settings {
    let mut settings = settings.clone();
    let is_hosts_own = |setting: &Setting| setting.unknown.is_some() && !setting.origin.is_written();
    // Kubespray moves this folder only where `/usr` is read-only.
    if settings.flags.get(FLEX_VOLUME_FLAG).is_some_and(is_hosts_own) {
        settings.flags.remove(FLEX_VOLUME_FLAG);
        for arg in settings.launch.args.extract_if(.., |arg| arg.name == FLEX_VOLUME_FLAG) {
            settings.launch.pod.iter_mut().for_each(|pod| replace_text(pod, arg.text(), FLEX_VOLUME_DIR));
        }
    }
    if component == Component::Kubelet {
        settings.flags.retain(|name, _| !KUBELET_PLUMBING.contains(&name.as_str()));
        settings.config.retain(|pointer, setting| match pointer.as_str() {
            "/address" => setting.origin.is_written() && !matches!(setting.origin.via.as_deref(), Some("ip" | "ip6")),
            _ => !is_hosts_own(setting),
        });
    }
    settings
}

fn replace_text(tree: &mut Tree, from: &str, to: &str) {
    match &mut tree.value {
        Value::Scalar(scalar) if scalar.text == from => *tree = Tree::string(to, Origin::of(Layer::Kubeadm)),
        Value::List(items) => items.iter_mut().for_each(|item| replace_text(item, from, to)),
        Value::Map(entries) => entries.iter_mut().for_each(|entry| replace_text(&mut entry.value, from, to)),
        Value::Null | Value::Scalar(_) => {}
    }
}

/// The text of the first of these variables that is set, known and not empty.
fn known(view: &View, names: &[&str]) -> Option<String> {
    let mut values = names.iter().filter(|name| !view.definitions(name).is_empty()).map(|name| view.value(name));
    values.find(|value| value.doubt().is_none() && value.truth() == Some(true)).map(|value| value.to_string())
}

fn ssh_host(view: &View) -> String {
    known(view, &["ansible_ssh_host", "ansible_host"]).unwrap_or_else(|| view.value("inventory_hostname").to_string())
}

fn node(view: &View, role: Role, left_out: &mut Vec<LeftOut>) -> NodeDetails {
    let host = ssh_host(view);
    let has_ipv6 = known(view, &["ipv6_stack", "enable_dual_stack_networks"]).is_some();
    let ipv6 = if has_ipv6 { known(view, &["ip6"]) } else { None };
    let mut addresses: Vec<String> = known(view, &["ip"]).into_iter().chain(ipv6).collect();
    if addresses.is_empty() && host.parse::<IpAddr>().is_ok() {
        addresses.push(host.clone());
    }
    let ssh = Ssh {
        host: Some(host).filter(|host| addresses.first() != Some(host)),
        user: known(view, &["ansible_ssh_user", "ansible_user"]),
        port: known(view, &["ansible_ssh_port", "ansible_port"]).and_then(|port| port.parse().ok()),
        identity_file: known(view, &["ansible_ssh_private_key_file", "ansible_private_key_file"]).map(Into::into),
        jump: jump(view),
        config_file: None,
    };
    let labels = view.value("node_labels");
    let labels = labels.pairs().iter().filter(|(_, value)| value.doubt().is_none());
    NodeDetails {
        addresses,
        ssh,
        labels: labels.map(|(key, value)| (key.to_string(), value.to_string())).collect(),
        taints: taints(view, role),
        host: host_settings::read(view, left_out),
    }
}

/// The jump host in the user's ssh arguments, or else Kubespray's `bastion` host.
fn jump(view: &View) -> Option<String> {
    let is_own = |name: &&str| view.definitions(name).last().is_some_and(|definition| definition.origin.is_written());
    let own: Vec<&str> = ["ansible_ssh_common_args", "ansible_ssh_extra_args"].into_iter().filter(is_own).collect();
    if let Some(arguments) = known(view, &own) {
        let (_, rest) = arguments.split_once("ProxyJump=").or_else(|| arguments.split_once("-J "))?;
        return rest.split([' ', '"', '\'']).find(|word| !word.is_empty()).map(str::to_owned);
    }
    let bastion = view.variables.view(view.variables.inventory.host_named("bastion")?, Play::Prepare);
    let user = known(&bastion, &["ansible_user"]).map(|user| user + "@").unwrap_or_default();
    let port = known(&bastion, &["ansible_port"]).map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{user}{}{port}", ssh_host(&bastion)))
}

/// Kubespray lifts the control plane's taint from a host that is in `kube_node` too.
fn taints(view: &View, role: Role) -> Option<Vec<Taint>> {
    let written = view.value("node_taints");
    let known = written.items().iter().filter(|item| item.doubt().is_none());
    let mut taints: Vec<Taint> = known.filter_map(|item| Taint::parse(item.as_str()?)).collect();
    let is_schedulable = view.variables.is_in(view.host, WORKERS);
    match role {
        Role::ControlPlane if is_schedulable => return Some(taints),
        Role::ControlPlane if !taints.is_empty() => {
            taints.extend(Taint::parse("node-role.kubernetes.io/control-plane:NoSchedule"))
        }
        _ => {}
    }
    Some(taints).filter(|taints| !taints.is_empty())
}
