//! `host.registries`: each registry's mirrors, and the files that go beside its `hosts.toml`.

use std::collections::BTreeMap;

use super::endpoint::{self, Reader, is_server};
use crate::finding::Finding;
use crate::inputs::cluster::codes::{DUPLICATE_SETTING, INVALID_SETTING};
use crate::inputs::cluster::read::{Store, shape};
use crate::model::cluster::{Endpoint, Registry};
use crate::source::{Entry, Tree};

const REGISTRY_KEYS: &[&str] = &["mirrors", "server", "ca", "clientCert", "clientKey", "skipVerify", "headers"];
const MIRROR_KEYS: &[&str] =
    &["url", "capabilities", "overridePath", "ca", "clientCert", "clientKey", "skipVerify", "headers"];
/// Of one registry.
const MAX_MIRRORS: usize = 100;

pub fn read(section: &Entry, store: &Store, findings: &mut Vec<Finding>) -> BTreeMap<String, Registry> {
    let mut registries = BTreeMap::new();
    for entry in shape::mapping(section, findings) {
        let fault = check_name(entry);
        let is_named = fault.as_ref().is_none_or(|finding| !finding.is_error());
        findings.extend(fault);
        // The findings about its keys would repeat a name that holds a login.
        if entry.key.contains('@') {
            continue;
        }
        let registry = registry(entry, store, findings);
        registries.extend(is_named.then(|| (entry.key.clone(), registry)));
    }
    registries
}

/// containerd looks for a folder with the very name that stands before the first `/` of an image.
fn check_name(entry: &Entry) -> Option<Finding> {
    let name = entry.key.as_str();
    if ["index.docker.io", "registry-1.docker.io"].contains(&name) {
        let finding = INVALID_SETTING.warning(&entry.origin, format!("`{name}` does not cover images such as `nginx`"));
        return Some(finding.setting("registries").help("write `docker.io`"));
    }
    let help = if name.contains("://") {
        "leave the scheme out; for a registry without TLS, add `server: http://HOST:PORT`"
    } else if name.contains('/') {
        "containerd picks mirrors by the host alone; a mirror's URL may have a path"
    } else if name.contains('*') {
        "name each registry; `_default` stands for all that are not named"
    } else if name == "_default" || is_server(name) && (name == "localhost" || name.contains(['.', ':'])) {
        return None;
    } else {
        "write it as it stands in an image's name, such as `docker.io` or `registry.example.com:5000`"
    };
    let finding = INVALID_SETTING.error(&entry.origin, "this cannot be the name of a registry");
    Some(finding.setting("registries").help(help))
}

fn registry(entry: &Entry, store: &Store, findings: &mut Vec<Finding>) -> Registry {
    shape::check_keys(entry, REGISTRY_KEYS, findings);
    let mut reader = Reader { store, attachments: Vec::new(), findings };
    let server = reader.endpoint(&entry.value, entry.value.entry("server"));
    let items = entry.value.entry("mirrors").map(shape::items).unwrap_or_default();
    if let Some(extra) = items.get(MAX_MIRRORS) {
        let finding = INVALID_SETTING.error(&extra.origin, format!("a registry has more than {MAX_MIRRORS} mirrors"));
        reader.findings.push(finding.setting("mirrors").help("keep those that are to be tried"));
    }
    let mut mirrors: Vec<Endpoint> = Vec::new();
    for item in items.iter().take(MAX_MIRRORS) {
        let Some(mirror) = mirror(item, &server, &mut reader) else { continue };
        match mirrors.iter().find(|first| first.url == mirror.url) {
            Some(first) => {
                let finding = DUPLICATE_SETTING.error(&item.origin, format!("`mirrors` has `{}` twice", mirror.url));
                reader.findings.push(finding.setting("mirrors").related(&first.origin, "first here").help("keep one"));
            }
            None => mirrors.push(mirror),
        }
    }
    let attachments = reader.attachments;
    let is_unsaid = |item: &Entry| item.value.entry("skipVerify").is_none();
    if let Some(skip) = entry.value.entry("skipVerify").filter(|_| server.skip_verify)
        && mirrors.iter().any(|mirror| mirror.url.starts_with("https:"))
        && items.iter().all(is_unsaid)
    {
        let message = "this `skipVerify` holds for the registry itself, and for none of its mirrors";
        let help = "write a mirror as `{url: URL, skipVerify: true}`, or better give its `ca`";
        findings.push(INVALID_SETTING.warning(&skip.origin, message).setting("skipVerify").help(help));
    }
    Registry { mirrors, server, attachments, origin: entry.origin.clone() }
}

/// It takes the registry's certificates where it has none of its own, but never its headers or its `skipVerify`.
fn mirror(item: &Entry, server: &Endpoint, reader: &mut Reader) -> Option<Endpoint> {
    let no_keys = Tree::map(Vec::new(), item.origin.clone());
    let (keys, url) = if item.value.is_map() { (&item.value, item.value.entry("url")) } else { (&no_keys, Some(item)) };
    if item.value.is_map() {
        shape::check_keys(item, MIRROR_KEYS, reader.findings);
        shape::require(keys, "a mirror", &[("url", "https://mirror.example.com")], reader.findings);
    }
    let mut mirror = reader.endpoint(keys, url);
    mirror.capabilities = capabilities(keys, reader.findings);
    mirror.override_path = keys.entry("overridePath").and_then(|it| shape::boolean(it, reader.findings)) == Some(true);
    if keys.entry("overridePath").is_none() {
        reader.findings.extend(endpoint::doubled_root(&mirror));
    }
    // With any setting of TLS, containerd tries https on an http URL first.
    if mirror.url.starts_with("https:") {
        if keys.entry("ca").is_none() {
            mirror.ca.clone_from(&server.ca);
        }
        if keys.entry("clientCert").is_none() {
            mirror.client.clone_from(&server.client);
        }
    }
    (!mirror.url.is_empty()).then_some(mirror)
}

fn capabilities(keys: &Tree, findings: &mut Vec<Finding>) -> Vec<String> {
    let Some(entry) = keys.entry("capabilities") else { return Endpoint::MIRROR_CAPABILITIES.map(String::from).into() };
    let items = shape::items(entry);
    if items.is_empty() {
        let finding = INVALID_SETTING.error(&entry.origin, "containerd reads an empty `capabilities` as all three");
        findings.push(finding.setting("capabilities").help("name those that it has, or take the mirror out"));
    }
    items.iter().filter_map(|it| shape::one_of(it, &Endpoint::CAPABILITIES, findings)).map(str::to_owned).collect()
}
