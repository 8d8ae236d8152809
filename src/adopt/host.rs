//! Recovers `host` and `backups` from what burgee has given to the nodes. A registry's login stays there.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::model::cluster::{Endpoint, HOST_FILE_HEADER, KUBELET_SYSCTLS, MODULES_FILE, Registry, SYSCTL_FILE};
use crate::model::{Group, NodeDetails};
use crate::observe::{Machine, kernel, placed_registries};
use crate::plan::backup_timer::Schedule;
use crate::secrecy::MASK;
use crate::source::{Layer, Origin, Tree};

/// Not that of a node, so that what a pool's only node has is lifted to the pool.
const WRITTEN: Origin = Origin::of(Layer::Cluster);

pub struct Recovered {
    /// The value of `host`.
    pub setting: Tree,
    /// The registries that are sent headers. Each has `***` in a URL, so that the file cannot be applied without them.
    pub with_headers: Vec<String>,
}

/// `group` is the node's own.
pub fn recover(machine: &Machine, group: &Group) -> Recovered {
    let is_burgees = |path: &str| machine.text(path).is_some_and(|text| text.starts_with(HOST_FILE_HEADER));
    let is_protected = group.protects_kernel_defaults().is_some();
    let (mut sysctls, mut modules) = kernel::adopted(machine);
    sysctls.retain(|key, value| {
        let is_implied = is_protected && KUBELET_SYSCTLS.iter().any(|(own, needed)| own == key && needed == value);
        is_burgees(SYSCTL_FILE) && !is_implied
    });
    modules.retain(|_| is_burgees(MODULES_FILE));
    let placed = placed_registries(machine);
    let registries: BTreeMap<&String, Json> = placed.iter().map(|(name, it)| (name, registry(name, it))).collect();
    let has_headers = |registry: &Registry| registry.endpoints().any(|endpoint| !endpoint.headers.is_empty());
    Recovered {
        setting: Tree::from_json(&json!({"sysctls": sysctls, "modules": modules, "registries": registries}), &WRITTEN),
        with_headers: placed.iter().filter(|(_, it)| has_headers(it)).map(|(name, _)| name.clone()).collect(),
    }
}

fn registry(name: &str, registry: &Registry) -> Json {
    let server = &registry.server;
    let mut keys = access(server, &Endpoint::default());
    keys.insert("mirrors".into(), registry.mirrors.iter().map(|it| mirror(it, server)).collect());
    if !server.url.is_empty() {
        keys.insert("server".into(), url(&server.url, server).into());
    } else if !server.headers.is_empty() {
        let host = if name == "docker.io" { "registry-1.docker.io" } else { name };
        keys.insert("server".into(), url(&format!("https://{host}"), server).into());
    } else if keys.len() == 1 && registry.mirrors.is_empty() {
        // A registry with no keys still keeps `_default` from it, and would not be written.
        keys.insert("skipVerify".into(), false.into());
    }
    keys.into()
}

fn mirror(mirror: &Endpoint, server: &Endpoint) -> Json {
    let nothing = Endpoint::default();
    let mut keys = access(mirror, if mirror.url.starts_with("https:") { server } else { &nothing });
    if mirror.capabilities != Endpoint::MIRROR_CAPABILITIES {
        let written =
            if mirror.capabilities.is_empty() { json!(Endpoint::CAPABILITIES) } else { json!(mirror.capabilities) };
        keys.insert("capabilities".into(), written);
    }
    if mirror.override_path {
        keys.insert("overridePath".into(), true.into());
    }
    let url = url(&mirror.url, mirror);
    if keys.is_empty() {
        return url.into();
    }
    keys.insert("url".into(), url.into());
    keys.into()
}

/// What an endpoint must say of TLS, beside what it takes from `inherited`.
fn access(endpoint: &Endpoint, inherited: &Endpoint) -> serde_json::Map<String, Json> {
    let mut keys = serde_json::Map::new();
    if endpoint.ca != inherited.ca {
        keys.insert("ca".into(), json!(endpoint.ca));
    }
    if let Some((certificate, key)) = endpoint.client.as_ref().filter(|_| endpoint.client != inherited.client) {
        keys.insert("clientCert".into(), json!(certificate));
        keys.extend((!key.is_empty()).then(|| ("clientKey".to_owned(), json!(key))));
    }
    if endpoint.skip_verify {
        keys.insert("skipVerify".into(), true.into());
    }
    keys
}

fn url(url: &str, endpoint: &Endpoint) -> String {
    if endpoint.headers.is_empty() { url.to_owned() } else { url.replacen("://", &format!("://{MASK}@"), 1) }
}

/// A node that was not read is given what all others of its role have, since an `$unset` would take that from it.
pub fn fill_skipped(nodes: &mut BTreeMap<String, NodeDetails>, groups: &[Group], machines: &BTreeMap<String, Machine>) {
    let roles = || groups.iter().flat_map(|group| group.nodes.iter().map(move |name| (name, group.role)));
    for (skipped, role) in roles().filter(|(name, _)| !machines.contains_key(*name)) {
        let read = || roles().filter(|(name, _)| machines.contains_key(*name));
        let has_peers = read().any(|(_, other)| other == role);
        let peers: Vec<&Tree> =
            read().filter(|(_, other)| !has_peers || *other == role).map(|(name, _)| &nodes[name].host).collect();
        let mut shared = Tree::default();
        for (pointer, value) in peers.first().map(|first| first.leaves()).unwrap_or_default() {
            if peers.iter().all(|peer| peer.at(&pointer).map(Tree::to_json) == Some(value.to_json())) {
                shared.set(&pointer, value.clone());
            }
        }
        if let Some(details) = nodes.get_mut(skipped) {
            details.host = shared;
        }
    }
}

/// The value of `backups`, if a node has burgee's timer.
pub fn backups<'a>(mut machines: impl Iterator<Item = &'a Machine>) -> Option<Tree> {
    let Schedule { every, keep } = machines.find_map(Schedule::installed)?;
    let seconds = every.as_secs();
    let (size, unit) = [(86_400, 'd'), (3_600, 'h'), (60, 'm'), (1, 's')]
        .into_iter()
        .find(|(size, _)| seconds.is_multiple_of(*size))?;
    Some(Tree::from_json(&json!({"every": format!("{}{unit}", seconds / size), "keep": keep}), &WRITTEN))
}
