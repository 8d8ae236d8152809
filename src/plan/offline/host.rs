//! What differs between two cluster files in `host` and in `backups`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::layout::unquoted;
use crate::model::cluster::{Backups, Endpoint, Host, Registry};
use crate::plan::resources::kernel::shown;
use crate::plan::{Change, Subject, Values};
use crate::source::{Origin, mask_secrets};

pub fn changes(old: &Host, new: &Host) -> Vec<Change> {
    let mut changes = modules(old, new);
    for key in keys(&old.sysctls, &new.sysctls) {
        let [from, to] = [old, new].map(|host| host.sysctls.get(key).map(|sysctl| sysctl.value.as_str()));
        if from != to {
            let change = Change::new(Subject::Node, format!("sysctl {key}"), shown(from), shown(to));
            changes.push(at(change, new.sysctls.get(key).map(|sysctl| &sysctl.origin)));
        }
    }
    for name in keys(&old.registries, &new.registries) {
        let [(from, hidden_from), (to, hidden_to)] = [old, new].map(|host| registry_values(host, name));
        let change = |key: &str| Change::new(Subject::Node, key, json!(from.get(key)), json!(to.get(key)));
        let edited = edited_files(name, old.registries.get(name), new.registries.get(name));
        let all = from.differing(&to).map(change).chain(unquoted(&hidden_from, &hidden_to)).chain(edited);
        changes.extend(all.map(|change| at(change, new.registries.get(name).map(|registry| &registry.origin))));
    }
    changes
}

/// For each control-plane node.
pub fn of_backups(old: Option<&Backups>, new: Option<&Backups>) -> Option<Change> {
    let describe = |it: &Backups| format!("every {}, keeping {}", humantime::format_duration(it.every), it.keep);
    let (from, to) = (old.map(describe), new.map(describe));
    if from == to {
        return None;
    }
    Some(at(Change::new(Subject::Node, "backup timer", from, to), new.map(|backups| &backups.origin)))
}

fn modules(old: &Host, new: &Host) -> Vec<Change> {
    let [from, to] = [old, new].map(|host| host.modules.iter().map(|it| it.name.as_str()).collect::<Vec<_>>());
    let mut changes = Vec::new();
    for module in new.modules.iter().filter(|module| !from.contains(&module.name.as_str())) {
        let change = Change::new(Subject::Node, format!("module {}", module.name), None::<&str>, "loaded");
        changes.push(at(change, Some(&module.origin)));
    }
    for name in from.iter().filter(|name| !to.contains(name)) {
        changes.push(Change::new(Subject::Node, format!("module {name} at boot"), "loaded", None::<&str>));
    }
    if changes.is_empty() && from != to {
        changes.push(Change::new(Subject::Node, "order of modules", from, to));
    }
    changes
}

/// Those that may be shown, and those that may be secret.
fn registry_values(host: &Host, name: &str) -> (Values, Values) {
    let (mut plain, mut hidden) = (Values::default(), Values::default());
    let Some(registry) = host.registries.get(name) else { return (plain, hidden) };
    let (stem, url) = (format!("registry {name}"), |it: &Endpoint| mask_secrets(&it.url).to_string());
    let urls: Vec<String> = registry.mirrors.iter().map(url).collect();
    // Even with no mirrors, so that a registry never comes or goes unseen.
    plain.0.insert(format!("{stem} mirrors"), json!(urls));
    plain.add_leaves(&format!("{stem} server"), &json!(url(&registry.server)));
    for endpoint in registry.endpoints() {
        let is_server = std::ptr::eq(endpoint, &registry.server);
        let stem = if is_server { stem.clone() } else { format!("{stem} mirror {}", url(endpoint)) };
        let (certificate, key) = endpoint.client.clone().unzip();
        let is_usual = !is_server && endpoint.capabilities == Endpoint::MIRROR_CAPABILITIES;
        let options = [
            ("capabilities", json!((!is_usual).then_some(&endpoint.capabilities))),
            ("overridePath", json!(endpoint.override_path.then_some(true))),
            ("skipVerify", json!(endpoint.skip_verify.then_some(true))),
            ("ca", json!(endpoint.ca)),
            ("clientCert", json!(certificate)),
            ("clientKey", json!(key)),
        ];
        options.iter().for_each(|(option, value)| plain.add_leaves(&format!("{stem} {option}"), value));
        hidden.0.extend(endpoint.headers.iter().map(|(header, it)| (format!("{stem} header {header}"), json!(it))));
    }
    (plain, hidden)
}

/// A file that comes or goes is seen in the option that names it. Any of them may be a key.
fn edited_files(name: &str, old: Option<&Registry>, new: Option<&Registry>) -> Vec<Change> {
    let Some((old, new)) = old.zip(new) else { return Vec::new() };
    let mut changes = Vec::new();
    for file in &new.attachments {
        if old.attachments.iter().any(|was| was.path == file.path && was.differs_from(file)) {
            changes.push(Change::new(Subject::Node, format!("registry {name} file {}", file.path), "set", "changed"));
        }
    }
    changes
}

fn keys<'a, T>(old: &'a BTreeMap<String, T>, new: &'a BTreeMap<String, T>) -> BTreeSet<&'a str> {
    old.keys().chain(new.keys()).map(String::as_str).collect()
}

fn at(change: Change, origin: Option<&Origin>) -> Change {
    Change { origin: origin.filter(|origin| origin.is_written()).cloned(), ..change }
}
