//! The pod and service subnets.

use ipnet::IpNet;

use super::Check;
use crate::catalog::{Component, go};
use crate::kubeadm::{Arg, Inputs, extra_args};
use crate::source::unknown;

const PODS: &str = "/networking/podSubnet";
const SERVICES: &str = "/networking/serviceSubnet";

/// The least that holds the tenth address, which is the DNS service's.
const MIN_HOST_BITS: u8 = 4;
const MAX_SERVICE_BITS: u8 = 20;
const MAX_NODE_BITS: i64 = 16;

pub(super) fn check(check: &mut Check, inputs: &Inputs) {
    let (services, pods) = (subnets(check, SERVICES, inputs), subnets(check, PODS, inputs));
    if inputs.version.minor < 20 {
        return;
    }
    for subnet in services.iter().filter(|subnet| host_bits(subnet) > MAX_SERVICE_BITS) {
        let help = format!("write a prefix of /{} or longer", subnet.max_prefix_len() - MAX_SERVICE_BITS);
        check.refuse(SERVICES, &format!("`{subnet}` is too large"), &help);
    }
    let args = extra_args(inputs, Component::ControllerManager);
    let allocates = args.iter().rfind(|arg| arg.name == "allocate-node-cidrs").is_none_or(|arg| arg.text() != "false");
    if allocates || inputs.version.minor < 21 {
        pods.iter().for_each(|subnet| node_mask(check, subnet, &args, inputs));
    }
}

fn host_bits(subnet: &IpNet) -> u8 {
    subnet.max_prefix_len() - subnet.prefix_len()
}

fn is_dual_stack(inputs: &Inputs) -> bool {
    let gate = inputs.cluster.at("/featureGates/IPv6DualStack").and_then(|gate| gate.to_json().as_bool());
    gate.unwrap_or(inputs.version.minor >= 21)
}

/// The subnets in a field, if they are all well formed.
fn subnets(check: &mut Check, pointer: &str, inputs: &Inputs) -> Vec<IpNet> {
    let Some((text, _)) = check.texts(pointer).pop() else { return Vec::new() };
    let parse = |subnet: &str| {
        let (address, prefix) = subnet.split_once('/')?;
        IpNet::new(go::parse_ip(address)?, prefix.parse().ok()?).ok()
    };
    let Some(subnets) = text.split(',').map(parse).collect::<Option<Vec<_>>>() else {
        let help = "write a subnet such as `10.244.0.0/16`, or one of each family with a comma and no space";
        check.refuse(pointer, &format!("cannot be `{text}`"), help);
        return Vec::new();
    };
    match subnets[..] {
        [_] => {}
        _ if !is_dual_stack(inputs) => {
            check.refuse(pointer, "takes one subnet without dual-stack", "set `featureGates.IPv6DualStack: true`");
        }
        [IpNet::V4(_), IpNet::V6(_)] | [IpNet::V6(_), IpNet::V4(_)] => {}
        _ => check.refuse(pointer, "takes one subnet, or one of each IP family", "keep one subnet a family"),
    }
    for subnet in subnets.iter().filter(|subnet| host_bits(subnet) < MIN_HOST_BITS) {
        let help = format!("write a prefix of /{} or shorter", subnet.max_prefix_len() - MIN_HOST_BITS);
        check.refuse(pointer, &format!("`{subnet}` is too small"), &help);
    }
    subnets
}

/// The pod subnet must hold from 1 to 65,536 nodes' shares.
fn node_mask(check: &mut Check, subnet: &IpNet, args: &[Arg], inputs: &Inputs) {
    let (by_family, default) = match subnet {
        IpNet::V4(_) => ("node-cidr-mask-size-ipv4", 24),
        IpNet::V6(_) => ("node-cidr-mask-size-ipv6", 64),
    };
    let flag = if is_dual_stack(inputs) { by_family } else { "node-cidr-mask-size" };
    let written = args.iter().rfind(|arg| arg.name == flag).filter(|arg| !arg.text().is_empty());
    let Ok(mask) = written.map_or(Ok(default), |arg| arg.text().parse::<i32>()) else {
        if written.is_some_and(|arg| unknown::reason(arg.text()).is_none()) {
            let help = "write a prefix length, such as 24";
            check.refuse(PODS, &format!("cannot be divided, as `{flag}` is no number"), help);
        }
        return;
    };
    let fault = match i64::from(mask) - i64::from(subnet.prefix_len()) {
        ..0 => format!("`{subnet}` is smaller than the /{mask} that each node gets"),
        0..=MAX_NODE_BITS => return,
        _ => format!("`{subnet}` is more than {MAX_NODE_BITS} bits wider than the /{mask} that each node gets"),
    };
    check.refuse(PODS, &fault, &format!("change the subnet, or set `{flag}` for the controller manager"));
    if let Some(arg) = written {
        let finding = check.findings.pop().map(|finding| finding.related(&arg.origin, "each node's share"));
        check.findings.extend(finding);
    }
}
