//! `host`: the kernel's settings and the registries of one group of nodes, from its layers.

mod endpoint;
mod history;
mod proxy_sysctls;
mod registries;
mod spelling;
mod sysctls;
mod writers;

pub use spelling::unify;

use super::codes::{DUPLICATE_SETTING, INVALID_SETTING};
use super::merge::Merged;
use super::read::{Store, shape};
use crate::finding::Finding;
use crate::model::Group;
use crate::model::cluster::{Host, Module, NodeFile};
use crate::source::{Entry, is_within};

/// The kernel keeps 56 bytes for a module's name, with the zero that ends it.
const MAX_MODULE_BYTES: usize = 55;

/// `merged` holds the layers' `host`, and `group` the components that run beside it.
pub fn read(merged: &Merged, group: &Group, store: &Store, findings: &mut Vec<Finding>) -> Host {
    let mut host = Host::default();
    if let Some(entry) = merged.tree.entry("host") {
        shape::check_keys(entry, &["sysctls", "modules", "registries"], findings);
        let key = |key| entry.value.entry(key);
        host.sysctls = key("sysctls").map(|it| sysctls::read(it, findings)).unwrap_or_default();
        host.modules = key("modules").map(|it| modules(it, findings)).unwrap_or_default();
        host.registries = key("registries").map(|it| registries::read(it, store, findings)).unwrap_or_default();
    }
    writers::kubelet(&mut host.sysctls, group, findings);
    writers::kube_proxy(&host.sysctls, group, findings);
    host.settings = history::settings(merged, &host.sysctls);
    host
}

fn modules(entry: &Entry, findings: &mut Vec<Finding>) -> Vec<Module> {
    let mut modules: Vec<Module> = Vec::new();
    for item in shape::items(entry) {
        let Some(name) = shape::text(&item, findings) else { continue };
        if !is_module_name(name) {
            let help = match name.contains('=') {
                true => "write the name alone; a file in /etc/modprobe.d, placed with `files`, gives it options",
                false => "write each name as `lsmod` shows it, such as `[br_netfilter, overlay]`",
            };
            let finding = INVALID_SETTING.error(&item.origin, format!("`{name}` cannot be a kernel module's name"));
            findings.push(finding.setting("modules").help(help));
        } else if modules.iter().all(|known| known.name != name) {
            modules.push(Module::new(name, item.origin.clone()));
        }
    }
    modules
}

fn is_module_name(name: &str) -> bool {
    name.len() <= MAX_MODULE_BYTES
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// An item of `files` may have any path that `host` does not need on these nodes.
pub fn check_files(host: &Host, files: &[NodeFile], findings: &mut Vec<Finding>) {
    if files.is_empty() {
        return;
    }
    for NodeFile { path, origin, .. } in host.usual_files() {
        for file in files.iter().filter(|file| is_within(&path, &file.path) || is_within(&file.path, &path)) {
            let finding = DUPLICATE_SETTING.error(&file.origin, format!("`host` writes `{path}` too"));
            let help = "say it all under `host`, or give this file another `to`";
            findings.push(finding.setting("files").related(&origin, "for this").help(help));
        }
    }
}
