//! kubeadm's own feature gates.

use crate::catalog::{Catalogs, Topic, Version};
use crate::finding::{Finding, Severity, did_you_mean};
use crate::inputs::kubeadm::codes::KUBEADM_GATE;
use crate::kubeadm::Inputs;
use crate::source::{Entry, Tree, unknown};

/// kubeadm takes either value of a locked gate. It no longer reads these at all; of others it heeds a part.
const UNREAD_ONCE_LOCKED: [&str; 2] = ["ControlPlaneKubeletLocalMode", "WaitForAllControlPlaneComponents"];

pub(super) fn check(inputs: &Inputs, catalogs: Catalogs) -> Vec<Finding> {
    let entries = inputs.cluster.at("/featureGates").map_or(&[][..], Tree::entries);
    let mut findings = Vec::new();
    for entry in entries.iter().filter(|entry| unknown::reason(&entry.key).is_none()) {
        match catalogs.kubeadm(inputs.version).gate(&entry.key) {
            None => findings.push(unknown_gate(entry, inputs.version, catalogs)),
            Some(gate) if gate.locked && entry.value.to_json().as_bool() == Some(!gate.default) => {
                findings.push(locked_gate(entry, gate.default, inputs.version));
            }
            Some(_) => {}
        }
    }
    findings
}

fn unknown_gate(entry: &Entry, version: Version, catalogs: Catalogs) -> Finding {
    let (facts, name) = (catalogs.kubeadm(version), entry.key.as_str());
    let absence = facts.absence(Topic::Gate, name);
    let is_components = !catalogs.components_with(Topic::Gate, name, version).is_empty();
    let own: Vec<_> = facts.gates.iter().map(|gate| gate.name).collect();
    let help = match (absence, did_you_mean(name, own.iter().copied())) {
        _ if is_components => "set it in the `feature-gates` flag or `featureGates` field of the components".to_owned(),
        _ if name == "PublicKeysECDSA" && entry.value.to_json() == true => {
            "write `encryptionAlgorithm: ECDSA-P256` in place of the gate".to_owned()
        }
        (Some(_), _) => "remove it".to_owned(),
        (None, Some(meant)) => meant,
        (None, None) => format!("kubeadm's own gates are {}", own.join(", ")),
    };
    let is_sure =
        facts.surely_lacks(Topic::Gate, name, own.iter().copied(), version) || absence.is_some() || is_components;
    let history = absence.map_or(String::new(), |absence| format!(": {absence}"));
    let message = format!("`{name}` is no feature gate of kubeadm {}{history}", version.series());
    let severity = if is_sure { Severity::Error } else { Severity::Warning };
    KUBEADM_GATE.finding(severity, &entry.origin, message).setting(name).help(help)
}

fn locked_gate(entry: &Entry, locked_to: bool, version: Version) -> Finding {
    let name = entry.key.as_str();
    let (severity, outcome) = if UNREAD_ONCE_LOCKED.contains(&name) {
        (Severity::Error, "ignores this value")
    } else {
        (Severity::Warning, "may heed this value only in part")
    };
    let message = format!("kubeadm {} has locked `{name}` to `{locked_to}`, and {outcome}", version.series());
    KUBEADM_GATE.finding(severity, &entry.origin, message).setting(name).help("remove it")
}
