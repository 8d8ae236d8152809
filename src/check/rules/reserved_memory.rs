//! The memory that the kubelet's memory manager sets aside on each NUMA node.

use std::collections::HashSet;

use super::kubelet_resources::KUBELET_RESOURCES;
use super::*;

const SIGNAL: &str = "memory.available";
const MEBIBYTE: f64 = 1024.0 * 1024.0;

struct Limit {
    numa_node: i64,
    resource: String,
    bytes: f64,
}

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let is_chosen = |name: &str| subject.chosen.has(name);
    if subject.component != Component::Kubelet || !is_chosen("/reservedMemory") && !is_chosen("/memoryManagerPolicy") {
        return;
    }
    let Some(reserved) = subject.value("/reservedMemory") else { return };
    let Some(limits) = limits(subject, &reserved) else { return };
    findings.extend(malformed(&reserved, &limits).or_else(|| unbalanced(subject, &reserved, &limits)));
}

/// `None` if an amount does not parse, which has its own finding.
fn limits(subject: &Subject, reserved: &Value) -> Option<Vec<Limit>> {
    let as_field = match subject.given("reserved-memory").next() {
        Some(given) => subject.facts.flag_to_field(given.flag, &reserved.json).ok()?,
        None => reserved.json.clone(),
    };
    let mut limits = Vec::new();
    for reservation in as_field.as_array().into_iter().flatten() {
        let numa_node = reservation["numaNode"].as_i64().unwrap_or_default();
        for (resource, amount) in reservation["limits"].as_object().into_iter().flatten() {
            limits.push(Limit { numa_node, resource: resource.clone(), bytes: go::parse_quantity(&text_of(amount))? });
        }
    }
    Some(limits)
}

/// What the kubelet's validation refuses under any policy.
fn malformed(reserved: &Value, limits: &[Limit]) -> Option<Finding> {
    let (name, mut seen) = (&reserved.name, HashSet::new());
    for Limit { numa_node, resource, bytes } in limits {
        if resource != "memory" && !resource.starts_with("hugepages-") {
            let message = format!("`{name}` cannot reserve `{resource}`");
            return Some(reserved.error(&INVALID_FORMAT, message).help("write `memory`"));
        }
        if *bytes == 0.0 {
            let message = format!("`{name}` cannot reserve zero `{resource}` on NUMA node {numa_node}");
            return Some(reserved.error(&OUT_OF_RANGE, message).help("take that limit out"));
        }
        if !seen.insert((numa_node, resource)) {
            let message = format!("`{name}` reserves `{resource}` on NUMA node {numa_node} twice");
            return Some(reserved.error(&CONFLICTING_SETTINGS, message).help("give each item its own `numaNode`"));
        }
    }
    None
}

/// The `Static` policy wants the NUMA nodes' shares to add up to exactly what the node withholds from pods.
fn unbalanced(subject: &Subject, reserved: &Value, limits: &[Limit]) -> Option<Finding> {
    let policy = Is("/memoryManagerPolicy", "Static").passing(subject)?;
    if Gate("MemoryManager").failing(subject).is_some() {
        return None;
    }
    let withheld = withheld(subject);
    if limits.is_empty() {
        let sum = withheld.map_or_else(String::new, |parts| format!(", which is {}", shown(parts.iter().sum())));
        let help = format!("reserve the sum of `kubeReserved`, `systemReserved` and the hard eviction threshold{sum}");
        let finding = policy.error(&KUBELET_RESOURCES, format!("`{}: Static` needs `reservedMemory`", policy.name));
        return Some(finding.cause(Cause::OtherSetting).help(help));
    }
    if let Some(pages) = limits.iter().find(|limit| limit.resource != "memory") {
        let message = format!("`{}` holds `{}`, which no other reservation can balance", reserved.name, pages.resource);
        return Some(reserved.error(&KUBELET_RESOURCES, message).help("reserve only `memory`"));
    }
    let (parts, total) = (withheld?, limits.iter().map(|limit| limit.bytes).sum::<f64>());
    let wanted: f64 = parts.iter().sum();
    if (total - wanted).abs() < 1.0 {
        return None;
    }
    let message = format!("`{}` adds up to {}, but must add up to {}", reserved.name, shown(total), shown(wanted));
    let [kube, system, eviction] = parts.map(shown);
    let help = format!(
        "match the sum of `kubeReserved` ({kube}), `systemReserved` ({system}) and the hard eviction threshold \
         `{SIGNAL}` ({eviction})"
    );
    Some(reserved.error(&KUBELET_RESOURCES, message).cause(Cause::OtherSetting).help(help))
}

/// The bytes for Kubernetes' daemons, for the system, and for eviction. `None` if one cannot be told.
fn withheld(subject: &Subject) -> Option<[f64; 3]> {
    let memory_of = |flag: &str| match subject.value(flag)?.json.get("memory") {
        Some(amount) => go::parse_quantity(&text_of(amount)),
        None => Some(0.0),
    };
    Some([memory_of("kube-reserved")?, memory_of("system-reserved")?, eviction_threshold(subject)?])
}

/// `None` also for a percentage, whose amount depends on the machine.
fn eviction_threshold(subject: &Subject) -> Option<f64> {
    if On("experimental-allocatable-ignore-eviction").passing(subject).is_some() {
        return Some(0.0);
    }
    let is_flag = subject.given("eviction-hard").next().is_some();
    let in_file = subject.config().and_then(|config| config.at("/evictionHard"));
    // An empty map turns the thresholds off, unless it is lost when kubeadm writes the file again.
    if !is_flag && in_file.is_some_and(|thresholds| thresholds.entries().is_empty()) {
        return None;
    }
    let text = match subject.value("eviction-hard")?.json.get(SIGNAL) {
        Some(threshold) => text_of(threshold),
        None if !is_flag && On("/mergeDefaultEvictionSettings").passing(subject).is_some() => {
            text_of(&subject.facts.config_default("/evictionHard/memory.available")?)
        }
        None => return Some(0.0),
    };
    if matches!(text.as_str(), "0%" | "100%") { Some(0.0) } else { go::parse_quantity(&text) }
}

fn shown(bytes: f64) -> String {
    if bytes % MEBIBYTE == 0.0 { format!("{}Mi", bytes / MEBIBYTE) } else { format!("{bytes} bytes") }
}
