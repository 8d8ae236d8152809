//! The sysctls that kube-proxy sets because of its mode, or of a switch.

use std::collections::BTreeMap;

use crate::finding::Finding;
use crate::inputs::cluster::codes::SYSCTL_CONFLICT;
use crate::model::Settings;
use crate::model::cluster::Sysctl;

/// The mode `ipvs` sets each to 1.
const OF_IPVS: [&str; 4] = [
    "net.ipv4.ip_forward",
    "net.ipv4.vs.conntrack",
    "net.ipv4.vs.expire_nodest_conn",
    "net.ipv4.vs.expire_quiescent_template",
];

pub fn conflicts(sysctls: &BTreeMap<String, Sysctl>, proxy: &Settings) -> Vec<Finding> {
    let switch = |pointer: &str| proxy.config.get(pointer).and_then(|setting| setting.value.as_bool());
    let mode = proxy.config.get("/mode").and_then(|setting| setting.value.as_str()).unwrap_or_default();
    // Each sysctl with its value, and the setting that makes kube-proxy leave it alone.
    let mut set = Vec::new();
    if switch("/conntrack/tcpBeLiberal") == Some(true) {
        set.push(("net.netfilter.nf_conntrack_tcp_be_liberal", "1", Some("conntrack: {tcpBeLiberal: false}")));
    }
    if ["", "iptables"].contains(&mode)
        && switch("/iptables/localhostNodePorts") != Some(false)
        && serves_loopback(proxy)
    {
        set.push(("net.ipv4.conf.all.route_localnet", "1", Some("iptables: {localhostNodePorts: false}")));
    }
    if mode == "ipvs" {
        set.extend(OF_IPVS.map(|key| (key, "1", None)));
    }
    if mode == "ipvs" && switch("/ipvs/strictARP") == Some(true) {
        let off = Some("ipvs: {strictARP: false}");
        set.extend([("net.ipv4.conf.all.arp_ignore", "1", off), ("net.ipv4.conf.all.arp_announce", "2", off)]);
    }

    let mut findings = Vec::new();
    for (key, value, off) in set {
        let Some(sysctl) = sysctls.get(key).filter(|sysctl| sysctl.value != value) else { continue };
        let help = match off {
            Some(off) => format!("write `{off}` in its `config` to have it leave that"),
            None => format!("delete it, or write {value}"),
        };
        let message = format!("kube-proxy sets `{key}` to {value} each time it starts");
        findings.push(SYSCTL_CONFLICT.warning(&sysctl.origin, message).setting(key).help(help));
    }
    findings
}

/// Whether `nodePortAddresses` takes in 127.0.0.1. With nothing for IPv4, it takes in every address.
fn serves_loopback(proxy: &Settings) -> bool {
    let listed = proxy.config.get("/nodePortAddresses").and_then(|setting| setting.value.as_array());
    let ipv4: Vec<&str> =
        listed.into_iter().flatten().filter_map(|it| it.as_str()).filter(|it| !it.contains(':')).collect();
    let is_loopback =
        |range: &str| ["127.", "0.0.0.0/", "localhost", "all"].iter().any(|start| range.starts_with(start));
    ipv4.is_empty() || ipv4.into_iter().any(is_loopback)
}
