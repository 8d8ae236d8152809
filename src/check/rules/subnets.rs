//! The pod and service subnets, and each node's share of the former.

use ipnet::IpNet;

use super::*;

pub static INVALID_SUBNET: Code = Code {
    name: "invalid-subnet",
    summary: "a subnet, or the size of each node's share of it, cannot work",
    details: "A cluster has one subnet of each kind, or one for each IP family. The controller manager finds a wrong \
              mask size only after it has won the election, so it looks healthy for a moment and then exits.",
    example: kubeadm_example!(
        "networking: {podSubnet: \"10.244.0.0/16,fd00:42::/56\"}",
        "controllerManager:",
        "  extraArgs: [{name: node-cidr-mask-size, value: \"25\"}]",
    ),
};

const MASK: &str = "node-cidr-mask-size";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let outcome = match subject.component {
        Component::ApiServer => services(subject),
        Component::ControllerManager if allocates(subject) => pods(subject),
        Component::Proxy if proxy_reads_subnet(subject) => {
            subject.value("/clusterCIDR").map_or(Ok(()), |value| parse(&value).map(drop))
        }
        _ => Ok(()),
    };
    findings.extend(outcome.err().map(|finding| *finding));
}

type Outcome<T = ()> = Result<T, Box<Finding>>;

fn refuse<T>(finding: Finding, help: impl Into<String>) -> Outcome<T> {
    Err(Box::new(finding.help(help)))
}

pub fn allocates(subject: &Subject) -> bool {
    let is_off = |list: Value| {
        ["nodeipam", "node-ipam-controller"].iter().all(|name| !list.has(name))
            && (!list.has("*") || list.has("-nodeipam") || list.has("-node-ipam-controller"))
    };
    On("allocate-node-cidrs").passing(subject).is_some() && !subject.value("controllers").is_none_or(is_off)
}

fn proxy_reads_subnet(subject: &Subject) -> bool {
    subject.minor() < 31
        || subject.value("/detectLocalMode").is_some_and(|mode| mode.is_zero() || mode.has("ClusterCIDR"))
}

pub fn subnet(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    if length.starts_with('+') { None } else { IpNet::new(go::parse_ip(address)?, length.parse().ok()?).ok() }
}

/// kubeadm checks the sizes of the subnets under `networking` itself, and that is reported in its own terms.
fn is_sized_by_kubeadm(subject: &Subject, subnets: &Value) -> bool {
    subject.minor() >= 20 && subnets.origin.via.as_ref().is_some_and(|via| via.ends_with("Subnet"))
}

fn is_ipv6(net: &IpNet) -> bool {
    matches!(net, IpNet::V6(_))
}

fn parse(value: &Value) -> Outcome<Vec<IpNet>> {
    let text = value.text();
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let Some(nets) = text.trim().split(',').map(subnet).collect::<Option<Vec<_>>>() else {
        let message = format!("`{}` cannot be `{text}`", value.name);
        return refuse(
            value.error(&INVALID_SUBNET, message),
            "write a subnet such as `10.96.0.0/16`, or two with a comma and no space",
        );
    };
    if nets.len() > 2 || nets.len() == 2 && is_ipv6(&nets[0]) == is_ipv6(&nets[1]) {
        let message = format!("`{}` has more than one subnet of an IP family", value.name);
        return refuse(value.error(&INVALID_SUBNET, message), "write one subnet, or one IPv4 and one IPv6 subnet");
    }
    Ok(nets)
}

fn services(subject: &Subject) -> Outcome {
    let Some(range) = subject.value("service-cluster-ip-range") else { return Ok(()) };
    let nets = parse(&range)?;
    // The old allocator, which is limited, is kept up to date beside the new one until a second gate is on.
    let gates = [Gate("MultiCIDRServiceAllocator"), Gate("DisableAllocatorDualWrite")];
    let has_bitmap = subject.minor() < 27 || gates.iter().any(|gate| gate.failing(subject).is_some());
    for (index, net) in nets.iter().enumerate() {
        let host_bits = net.max_prefix_len() - net.prefix_len();
        let (fault, length) = match host_bits {
            _ if is_sized_by_kubeadm(subject, &range) => break,
            ..3 if index == 0 => ("small", net.max_prefix_len() - 3),
            21.. if has_bitmap => ("large", net.max_prefix_len() - 20),
            _ => continue,
        };
        let message = format!("the service subnet `{net}` in `{}` is too {fault}", range.name);
        return refuse(range.error(&INVALID_SUBNET, message), format!("the limit is a /{length}"));
    }
    let address = subject.value("advertise-address").and_then(|value| Some((go::parse_ip(&value.text())?, value)));
    let publishes = IsNot("endpoint-reconciler-type", "none").passing(subject).is_some() && subject.minor() >= 24;
    match (address, nets.first()) {
        (Some((ip, address)), Some(net)) if publishes && !ip.is_unspecified() && ip.is_ipv6() != is_ipv6(net) => {
            let message =
                format!("the first subnet in `{}` is not of the IP family of `advertise-address`", range.name);
            refuse(range.error_with(&address, &INVALID_SUBNET, message), "put the subnet of the address's family first")
        }
        _ => Ok(()),
    }
}

/// The flag for a node's share whose name ends thus, if it is set.
pub fn mask_size<'a>(subject: &Subject<'a>, suffix: &str) -> Option<Value<'a>> {
    subject.value(&format!("{MASK}{suffix}")).filter(|size| !size.is_zero())
}

fn pods(subject: &Subject) -> Outcome {
    let Some(cluster) = subject.value("cluster-cidr") else { return Ok(()) };
    let nets = parse(&cluster)?;
    let size = |suffix: &str| subject.value(&format!("{MASK}{suffix}"));
    let given = |suffix: &str| mask_size(subject, suffix);
    if subject.minor() >= 20
        && let Some(general) = given("")
    {
        let for_family = given("-ipv4").or_else(|| given("-ipv6"));
        if nets.len() == 2 || for_family.is_some() {
            let reason = for_family.map_or("a dual-stack pod subnet".into(), |size| format!("`{}`", size.name));
            let help = "use only `node-cidr-mask-size-ipv4` and `node-cidr-mask-size-ipv6`";
            return refuse(general.error(&INVALID_SUBNET, format!("`{MASK}` cannot be combined with {reason}")), help);
        }
    }
    for net in &nets {
        let (own, foreign) = if is_ipv6(net) { ("-ipv6", "-ipv4") } else { ("-ipv4", "-ipv6") };
        if nets.len() == 1
            && subject.minor() >= 23
            && let Some(size) = given(foreign)
        {
            let message = format!("`{}` is for an IP family that the pod subnet lacks", size.name);
            return refuse(size.error(&INVALID_SUBNET, message), "take it out");
        }
        // kubeadm's own check reads the flag for the family, and so passes a wrong general one.
        let is_judged = is_sized_by_kubeadm(subject, &cluster) && given("").is_none();
        if size("").is_some() && size(own).is_some() && !is_judged {
            fit(&cluster, net, given("").or_else(|| given(own)))?;
        }
    }
    Ok(())
}

fn fit(cluster: &Value, net: &IpNet, size: Option<Value>) -> Outcome {
    let default = if is_ipv6(net) { 64.0 } else { 24.0 };
    let (length, mask) = (f64::from(net.prefix_len()), size.as_ref().and_then(Value::number).unwrap_or(default));
    let longest = if is_ipv6(net) { (length + 16.0).min(128.0) } else { 32.0 };
    if (length..=longest).contains(&mask) {
        return Ok(());
    }
    let message = format!("the pod subnet `{net}` in `{}` cannot be split into a /{mask} for each node", cluster.name);
    let finding = size.as_ref().map_or_else(
        || cluster.error(&INVALID_SUBNET, &message),
        |size| size.error_with(cluster, &INVALID_SUBNET, &message),
    );
    refuse(finding, format!("set `{MASK}` to between {length} and {longest}, or change the subnet"))
}
