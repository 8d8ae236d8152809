//! Recovers `proxy` from what burgee has given to the nodes. A password stays there, and the file has `***` for it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use serde_json::{Value as Json, json};

use super::Discovered;
use crate::catalog::{Component, go};
use crate::inputs::cluster::always_direct;
use crate::kubeadm::container;
use crate::model::NodeDetails;
use crate::model::cluster::HttpProxy;
use crate::observe::Machine;
use crate::plan::http_proxy::{Stored, stored};
use crate::source::Tree;

pub struct Recovered<'a> {
    /// The value of `proxy`.
    pub setting: Json,
    pub keeps_password: bool,
    /// The nodes that have another proxy of burgee's than most.
    pub others: BTreeSet<&'a str>,
}

/// `cluster` is the ClusterConfiguration, and `first` the address of the first control-plane node.
pub fn recover<'a>(
    discovered: &'a Discovered,
    nodes: &BTreeMap<String, NodeDetails>,
    cluster: &Tree,
    first: Option<IpAddr>,
) -> Option<Recovered<'a>> {
    let implied = always_direct(cluster, first);
    let mut found: Vec<(&str, Stored, Json)> = Vec::new();
    for (name, machine) in &discovered.machines {
        for service in stored(machine) {
            let [http, https] = [&service.http, &service.https].map(|url| url.as_deref().map(HttpProxy::shown));
            let addresses = nodes.get(name).map_or(&[][..], |node| &node.addresses);
            let setting =
                json!({"http": http, "https": https, "noProxy": written(&service.direct, &implied, addresses)});
            found.push((name, service, setting));
        }
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    found.iter().for_each(|(.., setting)| *counts.entry(setting.to_string()).or_default() += 1);
    let (_, usual, setting) = found.iter().max_by_key(|(.., setting)| counts[&setting.to_string()])?;

    let pods = Component::STATIC_PODS.into_iter().filter(|component| is_given_to(*component, discovered, usual));
    let kubelet = found.iter().any(|(_, service, _)| service.unit == "kubelet").then_some(Component::Kubelet);
    let others = found.iter().filter(|(.., other)| other != setting).map(|(node, ..)| *node).collect();
    let mut setting = setting.clone();
    setting["components"] = pods.chain(kubelet).map(Component::name).collect();
    let keeps_password = usual.http.iter().chain(&usual.https).any(|url| HttpProxy::credentials(url).is_some());
    Some(Recovered { setting, keeps_password, others })
}

/// The user's own entries: the fewest from which burgee makes this very list again.
fn written<'a>(list: &'a [String], implied: &[String], addresses: &[String]) -> Vec<&'a String> {
    let is_nodes = |item: &String| {
        go::parse_ip(item).is_some_and(|ip| addresses.iter().any(|address| go::parse_ip(address) == Some(ip)))
    };
    let gives_list = |count: &usize| {
        let mut seen = BTreeSet::new();
        let made: Vec<String> = list[..*count].iter().chain(implied).filter(|it| seen.insert(*it)).cloned().collect();
        list.strip_prefix(&made[..]).is_some_and(|rest| rest.iter().all(is_nodes))
    };
    match (0..=list.len()).find(gives_list) {
        Some(count) => list[..count].iter().collect(),
        None => list.iter().filter(|item| !implied.contains(item) && !is_nodes(item)).collect(),
    }
}

/// Whether every pod of this component has the variables that listing it would give. No pod may get a password.
fn is_given_to(component: Component, discovered: &Discovered, proxy: &Stored) -> bool {
    let has_it = |pod: &Tree| {
        let variables = container(pod, component).and_then(|own| own.at("/env")).map_or(&[][..], Tree::items);
        let value = |name| variables.iter().find(|it| it.text_at("/name") == Some(name))?.text_at("/value");
        let direct: Vec<&str> = value("NO_PROXY").unwrap_or_default().split(',').collect();
        [("HTTP_PROXY", &proxy.http), ("HTTPS_PROXY", &proxy.https)].into_iter().all(|(name, url)| {
            url.as_deref().is_none_or(|url| value(name) == Some(url) && HttpProxy::credentials(url).is_none())
        }) && proxy.direct.iter().all(|item| direct.contains(&&**item))
    };
    let pods: Vec<Tree> = discovered.machines.values().filter_map(|machine| machine.manifest(component)).collect();
    !pods.is_empty() && pods.iter().all(has_it)
}

/// The services whose proxy the node's owner set up. burgee never edits those files.
pub fn owners(machine: &Machine) -> impl Iterator<Item = &String> {
    let has_proxy = |variables: &BTreeMap<String, String>| {
        ["HTTP_PROXY", "HTTPS_PROXY"].iter().any(|name| variables.get(*name).is_some_and(|url| !url.is_empty()))
    };
    let proxied = machine.services.iter().filter(move |(_, running)| running.as_ref().is_some_and(has_proxy));
    proxied.map(|(unit, _)| unit).filter(|unit| stored(machine).all(|service| service.unit != **unit))
}
