//! The other files on a node that have a say in a sysctl or a module at the next boot.

use super::step::shown;
use crate::finding::Finding;
use crate::model::cluster::{Host, SYSCTL_FILE};
use crate::observe::kernel::{Kernel, ModuleState};
use crate::plan::codes::LOST_AT_BOOT;

/// How the sysctls of a module start. systemd passes over those whose module is not loaded yet.
const OF_MODULES: [(&str, &str); 4] = [
    ("net.bridge.", "br_netfilter"),
    ("net.ipv4.vs.", "ip_vs"),
    ("net.netfilter.nf_conntrack_", "nf_conntrack"),
    ("net.nf_conntrack_max", "nf_conntrack"),
];

/// What the next boot will not give the node, though burgee's files ask for it.
pub fn at_boot(host: &Host, kernel: &Kernel) -> Vec<Finding> {
    let next_boot = kernel.at_boot_with(&host.sysctl_file().unwrap_or_default());
    let later = format!("take the line out, or give its file a name that sorts before that of {SYSCTL_FILE}");
    let mut findings = Vec::new();
    for (key, sysctl) in &host.sysctls {
        let mut lost =
            |message: String, help: &str| findings.push(LOST_AT_BOOT.note(&sysctl.origin, message).help(help));
        let [winner, in_conf] =
            [&next_boot, &kernel.sysctl_conf].map(|lines| lines.get(key).filter(|it| it.value != sysctl.value));
        if kernel.masks_sysctls {
            lost(format!("no boot sets `{key}`, since systemd-sysctl.service is masked"), "unmask it");
        } else if let Some(other) = winner {
            lost(format!("{} sets `{key}` to {} at boot", other.line, shown(Some(&other.value))), &later);
        } else if let Some(line) = next_boot.exclusion(key) {
            lost(format!("{line} keeps `{key}` from being set at boot"), &later);
        } else if let Some(other) = in_conf {
            let value = shown(Some(&other.value));
            let message = format!("{} sets `{key}` to {value} whenever `sysctl --system` or tuned runs", other.line);
            lost(message, "take the line out; tuned also runs at boot");
        }
        let module = OF_MODULES.iter().find(|(start, _)| key.starts_with(start)).map(|(_, module)| *module);
        if let Some(module) = module
            && kernel.module(module) == ModuleState::Loaded
            && !kernel.has_module_at_boot(module)
            && host.modules.iter().all(|listed| listed.name != module)
        {
            let message = format!("`{key}` may be lost at boot, since its module is loaded only after the sysctls");
            lost(message, &format!("add `{module}` to `host.modules`"));
        }
    }
    for module in host.modules.iter().filter(|it| kernel.module(&it.name) != ModuleState::BuiltIn) {
        let (message, help) = match kernel.barred_modules.get(&module.name) {
            _ if kernel.masks_modules => ("systemd-modules-load.service is masked".to_owned(), "unmask it"),
            Some(line) => (format!("{line} bars it"), "take the line out"),
            None => continue,
        };
        let message = format!("no boot loads `{}`, since {message}", module.name);
        findings.push(LOST_AT_BOOT.note(&module.origin, message).help(help));
    }
    findings
}
