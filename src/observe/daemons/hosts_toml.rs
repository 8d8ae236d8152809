//! Reads a registry back from its `hosts.toml`.

use std::collections::BTreeMap;

use toml_edit::{DocumentMut, Item, Value};

use crate::model::cluster::{Endpoint, Registry};
use crate::observe::Machine;

/// The registries that burgee has given a node, as they are there now. The values of their headers are secrets.
pub fn placed_registries(machine: &Machine) -> BTreeMap<String, Registry> {
    let mut registries = BTreeMap::new();
    for placed in machine.all_placed() {
        if let Some(host) = placed.registry
            && let Some(folder) = placed.path.strip_suffix("/hosts.toml")
            && let Some(registry) = machine.text(&placed.path).and_then(|text| read_hosts_toml(folder, text))
        {
            registries.insert(host, registry);
        }
    }
    registries
}

/// It has no attachments: each file is named by its whole path. `None` if the text is not TOML.
pub fn read_hosts_toml(folder: &str, text: &str) -> Option<Registry> {
    let document: DocumentMut = text.parse().ok()?;
    let hosts = document.get("host").and_then(Item::as_table_like).into_iter().flat_map(|hosts| hosts.iter());
    let mirrors = hosts.map(|(url, table)| endpoint(folder, url, table)).collect();
    let server = document.get("server").and_then(Item::as_str).unwrap_or_default();
    Some(Registry { mirrors, server: endpoint(folder, server, document.as_item()), ..Registry::default() })
}

fn endpoint(folder: &str, url: &str, table: &Item) -> Endpoint {
    let list = |key: &str| table.get(key).and_then(Item::as_value).map(texts).unwrap_or_default();
    let is_on = |key: &str| table.get(key).and_then(Item::as_bool).unwrap_or_default();
    let whole = |name: String| if name.is_empty() || name.starts_with('/') { name } else { format!("{folder}/{name}") };
    let mut client = list("client").into_iter().map(whole);
    let headers = table.get("header").and_then(Item::as_table_like).into_iter().flat_map(|headers| headers.iter());
    Endpoint {
        url: url.to_owned(),
        capabilities: list("capabilities"),
        override_path: is_on("override_path"),
        skip_verify: is_on("skip_verify"),
        ca: list("ca").into_iter().map(whole).collect(),
        client: client.next().map(|certificate| (certificate, client.next().unwrap_or_default())),
        headers: headers.filter_map(|(name, values)| Some((name.to_owned(), texts(values.as_value()?)))).collect(),
        ..Endpoint::default()
    }
}

/// containerd takes one string wherever it takes a list.
fn texts(value: &Value) -> Vec<String> {
    match value.as_array() {
        Some(items) => items.iter().flat_map(texts).collect(),
        None => value.as_str().map(str::to_owned).into_iter().collect(),
    }
}
