//! Services and static pods that run, and that a boot would not start as they are.

use super::codes::{BOOT_CONFIG, BOOT_UNIT, BOOT_UNLOADED};
use crate::catalog::Component;
use crate::finding::{Finding, Severity};
use crate::observe::Machine;
use crate::observe::boot::{Boot, ContainerdFault};
use crate::report::name_list;
use crate::source::Origin;

/// A node comes back without these, but the API's address may not.
const BALANCERS: [&str; 2] = ["haproxy", "keepalived"];

pub fn check(machine: &Machine, boot: &Boot) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, service) in &boot.services {
        let is_needed = name == "kubelet" || (service.is_active && name != "firewalld");
        let Some(obstacle) = service.obstacle.filter(|_| is_needed) else { continue };
        let severity = if BALANCERS.contains(&name.as_str()) { Severity::Warning } else { Severity::Error };
        let message = format!("`{name}.service` is {obstacle}, so it does not start at a reboot");
        let help = format!("mend the unit until `systemctl is-enabled {name}` says `enabled`");
        findings.push(BOOT_UNIT.finding(severity, &Origin::default(), message).help(help));
    }
    findings.extend(containerd(boot));
    findings.extend(Component::STATIC_PODS.into_iter().filter_map(|component| static_pod(machine, component)));
    findings
}

fn containerd(boot: &Boot) -> Option<Finding> {
    let nowhere = &Origin::default();
    Some(match boot.containerd_fault {
        Some(ContainerdFault::Refused) => BOOT_CONFIG
            .error(nowhere, "the containerd on disk refuses its config, so it does not start at a reboot")
            .help("`containerd config dump` on the node says why"),
        Some(ContainerdFault::NoCri) => BOOT_CONFIG
            .error(nowhere, "containerd's config disables the CRI plugin, so the kubelet has no runtime after a reboot")
            .help("take it out of `disabled_plugins`"),
        None if boot.containerd_edits.is_empty() => return None,
        None => BOOT_UNLOADED
            .warning(nowhere, format!("containerd has not loaded the latest {}", name_list(&boot.containerd_edits)))
            .help("run `systemctl daemon-reload` and restart containerd while you can watch it, or undo the edit"),
    })
}

/// A running kubelet keeps a pod whose manifest it can no longer read.
fn static_pod(machine: &Machine, component: Component) -> Option<Finding> {
    let is_defined = machine.manifest(component).is_some() || !machine.stray_manifests(component).is_empty();
    if is_defined || !machine.processes.contains_key(&component) {
        return None;
    }
    let path = machine.manifest_path(component);
    let message = format!("{path} is missing or malformed, so {component} does not start at a reboot");
    Some(BOOT_CONFIG.error(&Origin::default(), message).component(component).help("`burgee apply` writes it again"))
}
