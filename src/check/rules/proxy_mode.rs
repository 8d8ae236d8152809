//! What kube-proxy's mode makes of its other settings.

use super::subnets::subnet;
use super::*;

pub static DEPRECATED_MODE: Code = Code {
    name: "deprecated-mode",
    summary: "kube-proxy's mode is deprecated",
    details: "From 1.35 kube-proxy still runs in `ipvs` mode, but logs an error and raises a warning event on each \
              node. A later release will refuse the mode. `nftables` takes its place, and needs Linux 5.13.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.35.0\n---\n\
              apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: ipvs\n",
};

/// Each also names a section of the config file.
const MODES: [&str; 3] = ["iptables", "ipvs", "nftables"];
const ADDRESSES: &str = "/nodePortAddresses";
const LOCALHOST_GATE: &str = "KubeProxyNFTablesLocalhostNodePorts";

/// Those of Linux itself.
const IPVS_SCHEDULERS: [&str; 14] =
    ["rr", "wrr", "lc", "wlc", "lblc", "lblcr", "sh", "dh", "sed", "nq", "mh", "fo", "ovf", "twos"];

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if subject.component != Component::Proxy {
        return;
    }
    findings.extend(primary_among_others(subject));
    findings.extend(family_left_open(subject));
    let Some(value) = subject.value("/mode") else { return };
    let mode = if value.is_zero() { "iptables".to_owned() } else { value.text() };
    if !MODES.contains(&mode.as_str()) {
        return;
    }
    if mode == "ipvs" {
        findings.extend(deprecation(subject, &value));
        findings.extend(unknown_scheduler(subject));
    }
    findings.extend(of_other_modes(subject, &mode));
    findings.extend(localhost_not_served(subject, &mode));
}

fn deprecation(subject: &Subject, mode: &Value) -> Option<Finding> {
    if subject.minor() < 35 || Gate("KubeProxyIPVS").failing(subject).is_some() {
        return None;
    }
    let message = format!("`{}: ipvs` is deprecated since 1.35", mode.name);
    Some(mode.warning(&DEPRECATED_MODE, message).help("move to `nftables` before the upgrade that removes it"))
}

/// From 1.26 kube-proxy leaves the name to the kernel, and exits if that has no such module.
fn unknown_scheduler(subject: &Subject) -> Option<Finding> {
    let scheduler = On("/ipvs/scheduler").passing(subject)?;
    let name = scheduler.text();
    if subject.minor() < 26 || IPVS_SCHEDULERS.contains(&name.as_str()) {
        return None;
    }
    let message = format!("`{}` is `{name}`, which is none of Linux's own IPVS schedulers", scheduler.name);
    Some(scheduler.warning(&INVALID_CHOICE, message).help("write one such as `rr`, `lc` or `mh`"))
}

/// The section from which a mode reads a key. IPVS leaves masquerading to iptables.
fn section_for<'m>(mode: &'m str, key: &str) -> &'m str {
    if mode == "ipvs" && key.starts_with("masquerade") { "iptables" } else { mode }
}

fn of_other_modes(subject: &Subject, mode: &str) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for section in MODES {
        let entries = subject.config().and_then(|config| config.get(section)).map_or(&[][..], Tree::entries);
        for entry in entries.iter().filter(|entry| section_for(mode, &entry.key) != section) {
            // An installer may fill several sections from one variable.
            if let Some(finding) = unread(subject, mode, section, &entry.key)
                && !findings.iter().any(|known| known.origin == finding.origin)
            {
                findings.push(finding);
            }
        }
    }
    findings
}

/// A printed configuration holds every mode's zeros and defaults, which nobody meant.
fn unread(subject: &Subject, mode: &str, section: &str, key: &str) -> Option<Finding> {
    let pointer = format!("/{section}/{key}");
    let value = subject.value(&pointer)?;
    let is_default = subject.facts.config_default(&pointer).is_some_and(|default| value.has(&text_of(&default)))
        || key == "scheduler" && value.has("rr");
    if value.is_zero() || is_default {
        return None;
    }
    let help = match subject.value(&format!("/{}/{key}", section_for(mode, key))) {
        Some(read) if read.has(&value.text()) => return None,
        Some(read) => format!("write `{}` instead", read.name),
        None => format!("set `mode: {section}`, or take it out"),
    };
    let message = format!("kube-proxy does not read `{}` in `{mode}` mode", value.name);
    Some(value.warning(&IGNORED_SETTING, message).help(help))
}

fn localhost_not_served(subject: &Subject, mode: &str) -> Option<Finding> {
    let addresses = subject.value(ADDRESSES)?;
    let items = addresses.items();
    let is_loopback = |item: &&String| {
        *item == "localhost" && subject.minor() >= 37 || subnet(item).is_some_and(|net| net.addr().is_loopback())
    };
    let loopback = items.iter().find(is_loopback);
    let asked = localhost_asked_for(subject);
    if mode == "iptables" {
        let is_covered = |item: &String| item == "all" || subnet(item).is_some_and(|net| net.prefix_len() == 0);
        if items.is_empty() || loopback.is_some() || items.iter().any(is_covered) {
            return None;
        }
        let asked = asked?;
        let message = format!("`{}` has no effect, as `{}` leaves 127.0.0.1 out", asked.name, addresses.name);
        return Some(asked.warning(&IGNORED_SETTING, message).help("add `127.0.0.0/8` to the list, or take this out"));
    }
    if mode == "nftables" && loopback.is_some() && Gate(LOCALHOST_GATE).passing(subject).is_some() {
        return None;
    }
    let (name, at) = match (&asked, loopback) {
        (Some(asked), _) => (&asked.name, asked.origin),
        (None, Some(item)) => (&addresses.name, addresses.origin_of(item)),
        (None, None) => return None,
    };
    let help = if mode == "nftables" && subject.facts.gate(LOCALHOST_GATE).is_some() {
        format!("turn on `{LOCALHOST_GATE}`, and write `nodePortAddresses: [primary, localhost]`")
    } else {
        "reach the NodePorts at the node's own address, or set `mode: iptables`".to_owned()
    };
    let message = format!("in `{mode}` mode kube-proxy serves no NodePort on localhost, whatever `{name}` says");
    Some(IGNORED_SETTING.warning(at, message).setting(name).help(help))
}

/// `true` is the default, so it says nothing in a printed configuration, which has even the section for Windows.
fn localhost_asked_for<'a>(subject: &Subject<'a>) -> Option<Value<'a>> {
    let asked = On("/iptables/localhostNodePorts").passing(subject)?;
    let is_printed = subject.config()?.at("/winkernel").is_some_and(|section| section.origin.is_written());
    (asked.origin.is_written() && !is_printed).then_some(asked)
}

/// A family that the list does not mention is not limited at all.
fn family_left_open(subject: &Subject) -> Option<Finding> {
    let addresses = On(ADDRESSES).passing(subject)?;
    let items = addresses.items();
    let limits: Vec<_> = items.iter().map(|item| subnet(item)).collect::<Option<_>>()?;
    let pods = subject.value("/clusterCIDR")?.text();
    let mut families = pods.split(',').filter_map(subnet).map(|net| net.addr().is_ipv6());
    let is_ipv6 = families.find(|is_ipv6| limits.iter().all(|limit| limit.addr().is_ipv6() != *is_ipv6))?;
    if subject.minor() < 30 || limits.iter().all(|limit| limit.prefix_len() == 0) {
        return None;
    }
    let family = if is_ipv6 { "IPv6" } else { "IPv4" };
    let message =
        format!("`{}` has no {family} subnet, so NodePorts are open on every {family} address", addresses.name);
    Some(addresses.warning(&IGNORED_SETTING, message).help(format!("add an {family} subnet")))
}

fn primary_among_others(subject: &Subject) -> Option<Finding> {
    let addresses = Is(ADDRESSES, "primary").passing(subject)?;
    if !(31..=36).contains(&subject.minor()) || addresses.items().len() == 1 {
        return None;
    }
    let message = format!("before 1.37, `{}` cannot hold anything beside `primary`", addresses.name);
    Some(addresses.error(&INVALID_FORMAT, message).help("write only `primary`, or only subnets"))
}
