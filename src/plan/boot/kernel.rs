//! Sysctls and modules that a node has, and that its next boot does not give it.

use std::collections::{BTreeMap, BTreeSet};

use super::codes::BOOT_KERNEL;
use super::kubelet::NextKubelet;
use crate::finding::{Finding, Severity};
use crate::model::cluster::{KUBELET_SYSCTLS, Node};
use crate::observe::boot::{BRIDGE_FILTER, IPV4_FORWARDING, IPV6_FORWARDING};
use crate::observe::kernel::{Kernel, ModuleState};
use crate::source::Origin;

pub fn check(node: &Node, kubelet: &NextKubelet, kernel: &Kernel) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (key, severity) in needed_sysctls(node, kubelet, kernel) {
        let Some(now) = kernel.sysctls.get(key).filter(|now| kernel.value_at_boot(key) != Some(now.as_str())) else {
            continue;
        };
        let fate = match kernel.at_boot.get(key) {
            Some(set) => format!("{} makes it {} at a reboot", set.line, set.value),
            None => "no file in sysctl.d sets it at a reboot".to_owned(),
        };
        let effect =
            if severity == Severity::Error { ", so the kubelet exits for `protectKernelDefaults`" } else { "" };
        let finding =
            BOOT_KERNEL.finding(severity, &Origin::default(), format!("`{key}` is {now}, but {fate}{effect}"));
        findings.push(finding.help(format!("apply a file with `host: {{sysctls: {{{key}: {now}}}}}`")));
    }
    let written = node.bundle.host.modules.iter().map(|module| module.name.as_str());
    let mut modules: BTreeSet<&str> = written.collect();
    if is_on(kernel, BRIDGE_FILTER) {
        modules.insert("br_netfilter");
    }
    for name in modules {
        if kernel.module(name) == ModuleState::Loaded && !kernel.has_module_at_boot(name) {
            let message = format!("the module `{name}` is loaded, but modules-load.d does not load it at a reboot");
            let finding = BOOT_KERNEL.warning(&Origin::default(), message);
            findings.push(finding.help(format!("apply a file with `host: {{modules: [{name}]}}`")));
        }
    }
    findings
}

/// Those whose present value is needed, each with how grave its loss is.
fn needed_sysctls<'a>(node: &'a Node, kubelet: &NextKubelet, kernel: &Kernel) -> BTreeMap<&'a str, Severity> {
    let mut needed: BTreeMap<&'a str, Severity> = BTreeMap::new();
    let for_pods = [
        (IPV4_FORWARDING, node.addresses.iter().any(|address| address.is_ipv4())),
        (IPV6_FORWARDING, node.addresses.iter().any(|address| address.is_ipv6())),
        // The module starts with this on.
        (BRIDGE_FILTER, kernel.at_boot.get(BRIDGE_FILTER).is_some()),
    ];
    for (key, matters) in for_pods {
        if matters && is_on(kernel, key) {
            needed.insert(key, Severity::Warning);
        }
    }
    // A value that is not the file's is drift, and its loss is no harm.
    for (key, sysctl) in &node.bundle.host.sysctls {
        if kernel.sysctls.get(key) == Some(&sysctl.value) {
            needed.insert(key, Severity::Warning);
        }
    }
    if kubelet.switch("protect-kernel-defaults", "protectKernelDefaults") == Some(true) {
        for (key, _) in KUBELET_SYSCTLS {
            // Some kernels are built with this one on.
            let is_in_doubt = key == "kernel.panic_on_oops" && kernel.value_at_boot(key).is_none();
            needed.insert(key, if is_in_doubt { Severity::Warning } else { Severity::Error });
        }
    }
    needed
}

fn is_on(kernel: &Kernel, key: &str) -> bool {
    kernel.sysctls.get(key).is_some_and(|value| value == "1")
}
