//! How the pod subnet, the service subnet, the nodes' addresses and the DNS address lie to each other.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::subnets::{INVALID_SUBNET, subnet};
use super::*;
use crate::check::subject::DEFAULT;
use crate::model::{Conventions, Group, Setting};
use crate::source::Origin;

pub static NETWORKING_MISMATCH: Code = Code {
    name: "networking-mismatch",
    summary: "a component's field or flag disagrees with `networking`",
    details: "kubeadm fills in `clusterDNS`, `clusterDomain` and `clusterCIDR` from `networking`. A written value is \
              kept even when it disagrees, and pods then ask the wrong DNS server or domain, or their traffic is \
              masqueraded wrongly. The flags `service-cluster-ip-range` and `cluster-cidr` likewise change only their \
              own component. Set `networking`, and leave the rest out. In any input, the kubelet's first DNS server \
              draws this finding if it is a private address that is neither a service's nor a node's.",
    example: kubelet_example!("clusterDomain: k8s"),
};

pub static SUBNET_CLASH: Code = Code {
    name: "subnet-clash",
    summary: "the pod subnet, the service subnet and the nodes' addresses do not fit together",
    details: "kubeadm and the components accept subnets that overlap each other or a node's address. The cluster \
              comes up, and traffic goes astray once a pod or a service gets an address that is in use. Likewise a \
              service finds no pods if only the service subnet has its IP family. Subnets are hard to change later. \
              Ignore this where pods are meant to take their addresses from the nodes' network.",
    example: kubeadm_example!("networking: {podSubnet: 10.100.0.0/16}"),
};

/// The subnet of one kind and one IP family.
struct Subnet<'a> {
    net: IpNet,
    kind: &'static str,
    /// The input's own name for it.
    setting: &'static str,
    component: Component,
    origin: &'a Origin,
}

struct Address<'a> {
    node: &'a str,
    ip: IpAddr,
    origin: &'a Origin,
}

pub fn check(resolved: &Resolved, findings: &mut Vec<Finding>) {
    // How the subnets lie to each other matters only once each can work.
    if findings.iter().any(|finding| *finding.code == INVALID_SUBNET) {
        return;
    }
    let conventions = &resolved.conventions;
    let [pod_key, service_key] = conventions.subnet_keys;
    let pods = subnets(resolved, Component::ControllerManager, "cluster-cidr", "pod", pod_key);
    let services = subnets(resolved, Component::ApiServer, "service-cluster-ip-range", "service", service_key);
    for service in &services {
        match pods.iter().find(|pod| is_same_family(pod.net.addr(), service.net.addr())) {
            Some(pod) if conventions.refuses_pods_among_services && service.net.contains(&pod.net) => {}
            Some(pod) => findings.extend(overlap(pod, service)),
            None if conventions.pods_share_node_network => {}
            None => findings.extend(pods.first().and_then(|pod| lone_family(pod, service))),
        }
    }
    let addresses = if conventions.pods_share_node_network { Vec::new() } else { addresses(resolved) };
    for subnet in pods.iter().chain(&services) {
        findings.extend(covered_nodes(subnet, &addresses).or_else(|| covered_endpoint(subnet, resolved)));
    }
    let of_nodes: HashSet<IpAddr> = addresses.iter().map(|address| address.ip).collect();
    findings.extend(resolved.groups.iter().filter_map(|group| stray_dns(conventions, group, &services, &of_nodes)));
}

fn flag<'a>(group: &'a Group, component: Component, name: &str) -> Option<&'a Setting> {
    group.components.get(&component)?.flags.get(name)
}

/// None of an unknown value.
fn parts(setting: &Setting) -> impl Iterator<Item = &str> {
    setting.text().into_iter().chain(setting.items()).flat_map(|text| text.split(',')).map(str::trim)
}

fn is_same_family(one: IpAddr, other: IpAddr) -> bool {
    one.is_ipv6() == other.is_ipv6()
}

/// None where they are not well formed, which other rules report.
fn subnets<'a>(
    resolved: &'a Resolved,
    component: Component,
    name: &str,
    kind: &'static str,
    setting: &'static str,
) -> Vec<Subnet<'a>> {
    let Some(given) = resolved.groups.iter().find_map(|group| flag(group, component, name)) else { return Vec::new() };
    let nets: Vec<IpNet> = parts(given).map(subnet).collect::<Option<_>>().unwrap_or_default();
    if nets.len() > 2 || nets.len() == 2 && is_same_family(nets[0].addr(), nets[1].addr()) {
        return Vec::new();
    }
    nets.into_iter().map(|net| Subnet { net, kind, setting, component, origin: &given.origin }).collect()
}

fn addresses<'a>(resolved: &'a Resolved) -> Vec<Address<'a>> {
    let mut all: Vec<Address<'a>> = Vec::new();
    let mut add = |node: &'a str, setting: &'a Setting| {
        all.extend(parts(setting).filter_map(go::parse_ip).map(|ip| Address { node, ip, origin: &setting.origin }));
    };
    for group in &resolved.groups {
        let flags = [(Component::ApiServer, "advertise-address"), (Component::Kubelet, "node-ip")];
        for setting in flags.into_iter().filter_map(|(component, name)| flag(group, component, name)) {
            group.nodes.iter().for_each(|node| add(node.as_str(), setting));
        }
        for (node, host) in &group.hosts {
            host.kubelet.iter().filter(|(name, _)| name == "node-ip").for_each(|(_, it)| add(node.as_str(), it));
        }
    }
    for node in resolved.cluster.iter().flat_map(|cluster| &cluster.nodes) {
        all.extend(node.addresses.iter().map(|&ip| Address { node: &node.name, ip, origin: &node.origin }));
    }
    // A host of an inventory may have only the address that Ansible connects to.
    for (node, details) in &resolved.handover.nodes {
        let ips = details.addresses.iter().filter_map(|text| go::parse_ip(text));
        all.extend(ips.map(|ip| Address { node, ip, origin: &DEFAULT }));
    }
    all.retain(|address| !address.ip.is_unspecified());
    all
}

impl Subnet<'_> {
    fn spelt(&self) -> String {
        format!("the {} subnet `{}`", self.kind, self.net)
    }

    fn warning(&self, at: &Origin, message: String) -> Finding {
        SUBNET_CLASH.warning(at, message).component(self.component).setting(self.setting)
    }

    /// Points at this subnet if it is written, or else at the other.
    fn clash_with(&self, other: &Self, message: String) -> Option<Finding> {
        let (main, other) = if self.origin.is_written() { (self, other) } else { (other, self) };
        let mut finding = main.warning(main.origin, message);
        if other.origin.is_written() {
            finding = finding.related(other.origin, format!("the {} subnet", other.kind));
        }
        main.origin.is_written().then_some(finding)
    }
}

fn overlap(pod: &Subnet, service: &Subnet) -> Option<Finding> {
    let message = format!("{} overlaps {}", pod.spelt(), service.spelt());
    let finding = if pod.net.contains(&service.net) {
        pod.clash_with(service, message)?
    } else if service.net.contains(&pod.net) {
        service.clash_with(pod, message)?
    } else {
        return None;
    };
    Some(finding.help(format!("give `{}` and `{}` ranges that share no address", pod.setting, service.setting)))
}

fn lone_family(pod: &Subnet, service: &Subnet) -> Option<Finding> {
    let family = if service.net.addr().is_ipv6() { "IPv6" } else { "IPv4" };
    let finding = service.clash_with(pod, format!("{} is {family}, but no pod subnet is", service.spelt()))?;
    Some(finding.help(format!("give `{}` and `{}` the same IP families", pod.setting, service.setting)))
}

/// However many nodes it covers, the subnet is one mistake.
fn covered_nodes(subnet: &Subnet, addresses: &[Address]) -> Option<Finding> {
    let inside: Vec<&Address> = addresses.iter().filter(|address| subnet.net.contains(&address.ip)).collect();
    let first = inside.iter().find(|address| address.origin.is_written()).or(inside.first())?;
    let message = format!("{} holds {}, the address of the node `{}`", subnet.spelt(), first.ip, first.node);
    let finding = match (subnet.origin.is_written(), first.origin.is_written()) {
        (false, true) => subnet.warning(first.origin, message),
        _ => subnet.warning(subnet.origin, message).related(first.origin, "inside it"),
    };
    let mut seen = HashSet::new();
    let nodes =
        inside.iter().map(|address| address.node).filter(|node| seen.insert(*node)).map(str::to_owned).collect();
    let help = format!("set `{}` to a range outside the nodes' network", subnet.setting);
    Some(Finding { nodes, ..finding.help(help) })
}

fn covered_endpoint(subnet: &Subnet, resolved: &Resolved) -> Option<Finding> {
    let configuration = resolved.groups.iter().find_map(|group| group.cluster_configuration.as_ref())?;
    let endpoint = configuration.at("/controlPlaneEndpoint")?;
    let ip = go::parse_ip(go::host_of(endpoint.text()?))?;
    let at = if subnet.origin.is_written() { subnet.origin } else { &endpoint.origin };
    if !subnet.net.contains(&ip) || !at.is_written() {
        return None;
    }
    let finding = subnet.warning(at, format!("{} holds {ip}, the control plane's endpoint", subnet.spelt()));
    Some(finding.help(format!("set `{}` to a range outside the nodes' network", subnet.setting)))
}

/// Cluster API has a name of its own for that subnet.
pub fn is_from_service_subnet(origin: &Origin) -> bool {
    origin.via.as_deref().is_some_and(|via| via.ends_with("serviceSubnet") || via.ends_with("services.cidrBlocks"))
}

/// A link-local or public server, or one on a node, is a choice. So is another service than kubeadm's.
fn stray_dns(
    conventions: &Conventions,
    group: &Group,
    services: &[Subnet],
    of_nodes: &HashSet<IpAddr>,
) -> Option<Finding> {
    let kubelet = group.components.get(&Component::Kubelet)?;
    let setting = kubelet.config.get("/clusterDNS")?;
    let text = parts(setting).next()?;
    let (ip, at) = (go::parse_ip(text)?, setting.origin_of(text));
    let service = services.iter().find(|service| is_same_family(service.net.addr(), ip))?;
    if !at.is_written() || is_from_service_subnet(at) || service.net.contains(&ip) {
        return None;
    }
    let is_private = match ip {
        IpAddr::V4(ip) => ip.is_private(),
        IpAddr::V6(ip) => ip.is_unique_local(),
    };
    let is_choice = !is_private
        || of_nodes.contains(&ip)
        || at.via.as_deref().is_some_and(|via| conventions.own_dns_keys.contains(&via));
    let in_file = kubelet.launch.config.as_ref().and_then(|config| config.text_at("/clusterDNS/0"));
    let is_reported = in_file == Some(text) && in_file == conventions.reported_dns;
    let message = |name: &str| format!("`{name}` is `{ip}`, which is outside {}", service.spelt());
    let mut finding = match conventions.strict_dns_key {
        Some(key) => NETWORKING_MISMATCH.error(at, message(key)).setting(key).hint(Hint::PickServiceAddress),
        None if is_reported || is_choice => return None,
        None => NETWORKING_MISMATCH
            .warning(at, message("clusterDNS"))
            .setting("clusterDNS")
            .help("unless a DNS server of your own listens there, leave it out"),
    };
    if service.origin.is_written() {
        finding = finding.related(service.origin, "the service subnet");
    }
    Some(Finding { nodes: group.nodes.clone(), ..finding.component(Component::Kubelet) })
}
