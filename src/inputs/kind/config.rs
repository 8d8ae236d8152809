//! kind's own fields, and the values that it refuses in them.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::codes::KIND_REFUSES;
use crate::finding::Finding;
use crate::inputs::wrapper::Shape::{self, Any, Bool, List, Map, Object, OneOf, Text, Whole};
use crate::inputs::wrapper::unknown_value;
use crate::inputs::wrapper::{Decoder, drop_repeated_keys, is_unknown, key, key_origin, known_text, lacking};
use crate::source::{Origin, Tree};

const PORT: Shape = Whole(-1, 65_535);
const TEXTS: Shape = List(&Text);
const JSON_PATCHES: Shape =
    List(&Object(&[key("group", Text), key("version", Text), key("kind", Text), key("patch", Text)]));

const MOUNT: Shape = Object(&[
    key("containerPath", Text).required(),
    key("hostPath", Text),
    key("readOnly", Bool),
    key("selinuxRelabel", Bool),
    key("propagation", OneOf(&["None", "HostToContainer", "Bidirectional"])),
]);

const PORT_MAPPING: Shape =
    Object(&[key("containerPort", PORT), key("hostPort", PORT), key("listenAddress", Text), key("protocol", Text)]);

const NODE: Shape = Object(&[
    key("role", OneOf(&["control-plane", "worker"])),
    key("image", Text),
    key("labels", Map(&Text)),
    key("extraMounts", List(&MOUNT)),
    key("extraPortMappings", List(&PORT_MAPPING)),
    key("kubeadmConfigPatches", TEXTS),
    key("kubeadmConfigPatchesJSON6902", JSON_PATCHES),
    lacking("name", "kind names the nodes itself; to rename one, patch `nodeRegistration.name`"),
    lacking("replicas", "write one item of `nodes` for each node"),
]);

const NETWORKING: Shape = Object(&[
    key("ipFamily", OneOf(&["ipv4", "ipv6", "dual"])),
    key("apiServerPort", PORT),
    key("apiServerAddress", Text),
    key("podSubnet", Text),
    key("serviceSubnet", Text),
    key("disableDefaultCNI", Bool),
    key("kubeProxyMode", OneOf(&["iptables", "ipvs", "nftables", "none"])),
    key("dnsSearch", TEXTS),
]);

const CLUSTER: Shape = Object(&[
    key("apiVersion", Any),
    key("kind", Any),
    key("name", Text),
    key("nodes", List(&NODE)),
    key("networking", NETWORKING),
    key("featureGates", Map(&Bool)),
    key("runtimeConfig", Map(&Text)),
    key("kubeadmConfigPatches", TEXTS),
    key("kubeadmConfigPatchesJSON6902", JSON_PATCHES),
    key("containerdConfigPatches", TEXTS),
    key("containerdConfigPatchesJSON6902", TEXTS),
    lacking("metadata", "write the cluster's `name` at the top"),
]);

/// Leaves the configuration well formed, with each value that kind refuses unknown.
pub fn decode(config: &mut Tree, findings: &mut Vec<Finding>) {
    drop_repeated_keys(config, true, findings);
    let decoder = Decoder {
        root: CLUSTER,
        kind: "kind's Cluster",
        version: "v1alpha4",
        refusal: &KIND_REFUSES,
        takes_any_scalar: true,
        refuses_empty: false,
        findings,
    };
    decoder.decode(config);

    let family =
        config.text_at("/networking/ipFamily").filter(|family| !family.is_empty()).unwrap_or("ipv4").to_owned();
    refuse_if(config, "/name", findings, name_fault);
    refuse_if(config, "/networking/apiServerAddress", findings, address_fault);
    for pointer in ["/networking/podSubnet", "/networking/serviceSubnet"] {
        refuse_if(config, pointer, findings, |subnets| subnet_fault(subnets, &family));
    }
    let nodes = config.items_at("/nodes");
    if !nodes.is_empty() && nodes.iter().all(|node| node.text_at("/role") == Some("worker")) {
        let finding = KIND_REFUSES.error(key_origin(config, "/nodes"), "kind needs a control-plane node");
        findings.push(finding.setting("nodes").help("add `- role: control-plane`"));
    }
    for mount in nodes.iter().flat_map(|node| node.items_at("/extraMounts")) {
        if known_text(mount, "/containerPath").is_some_and(|path| !path.starts_with('/')) {
            findings.push(refusal(mount, "/containerPath", ("is not a whole path", "start it with `/`")));
        }
    }
    check_ports(nodes, findings);
}

/// What follows the field's name in the message, and the help.
type Fault = (&'static str, &'static str);

fn refusal(tree: &Tree, pointer: &str, (fault, help): Fault) -> Finding {
    let name = pointer[1..].replace('/', ".");
    KIND_REFUSES.error(key_origin(tree, pointer), format!("`{name}` {fault}")).setting(name).help(help)
}

fn refuse_if(config: &mut Tree, pointer: &str, findings: &mut Vec<Finding>, judge: impl Fn(&str) -> Option<Fault>) {
    if let Some(fault) = known_text(config, pointer).and_then(judge) {
        let finding = refusal(config, pointer, fault);
        config.set(pointer, unknown_value("the value is refused", &finding.origin));
        findings.push(finding);
    }
}

fn name_fault(name: &str) -> Option<Fault> {
    if name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c)) {
        return None;
    }
    Some(("is no name of a cluster", "write lower-case letters, digits, `.` and `-`"))
}

fn address_fault(address: &str) -> Option<Fault> {
    address.parse::<IpAddr>().err().map(|_| ("is no IP address", "write an address of this host, such as `127.0.0.1`"))
}

fn subnet_fault(text: &str, family: &str) -> Option<Fault> {
    let Ok(subnets) = text.split(',').map(str::parse).collect::<Result<Vec<IpNet>, _>>() else {
        return Some(("is no subnet", "write one such as `10.244.0.0/16`, or two with a comma and no space"));
    };
    match (family, &subnets[..]) {
        ("ipv4", [IpNet::V6(_)]) => Some(("is IPv6, but `ipFamily` is `ipv4`", "set `ipFamily: ipv6`")),
        ("ipv6", [IpNet::V4(_)]) => Some(("is IPv4, but `ipFamily` is `ipv6`", "write an IPv6 subnet")),
        ("ipv4" | "ipv6", [_, _, ..]) => Some(("has several subnets", "keep one, or set `ipFamily: dual`")),
        (_, [_] | [IpNet::V4(_), IpNet::V6(_)] | [IpNet::V6(_), IpNet::V4(_)]) => None,
        _ => Some(("takes one subnet, or one of each IP family", "keep one subnet a family")),
    }
}

/// kind compares the ports of one node, and the container runtime those of all.
fn check_ports(nodes: &[Tree], findings: &mut Vec<Finding>) {
    let mut taken: HashMap<(i64, String), Vec<(IpAddr, &Origin)>> = HashMap::new();
    for mapping in nodes.iter().flat_map(|node| node.items_at("/extraPortMappings")) {
        let protocol = known_text(mapping, "/protocol").unwrap_or("TCP").to_uppercase();
        if !["TCP", "UDP", "SCTP"].contains(&protocol.as_str()) {
            findings.push(refusal(mapping, "/protocol", ("is none that kind knows", "write TCP, UDP or SCTP")));
        }
        let written = known_text(mapping, "/listenAddress");
        findings.extend(written.and_then(address_fault).map(|fault| refusal(mapping, "/listenAddress", fault)));
        let address = written.map_or(Some(IpAddr::V4(Ipv4Addr::UNSPECIFIED)), |text| text.parse().ok());
        // For 0 and -1, a free port is picked.
        let port = mapping.at("/hostPort").and_then(|port| port.to_json().as_i64()).filter(|port| *port > 0);
        let (Some(address), Some(port)) = (address, port) else { continue };
        if mapping.children().any(is_unknown) {
            continue;
        }
        let others = taken.entry((port, protocol)).or_default();
        let clashes = |other: IpAddr| other == address || other.is_unspecified() || address.is_unspecified();
        match others.iter().find(|(other, _)| clashes(*other)) {
            Some((_, first)) => {
                let finding = refusal(mapping, "/hostPort", ("is mapped twice", "give each mapping a port of its own"));
                findings.push(finding.related(first, "the first"));
            }
            None => others.push((address, key_origin(mapping, "/hostPort"))),
        }
    }
}
