//! `proxy`: the way out to the internet, and what must not go that way.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::shape::{self, check_keys, parsed};
use crate::catalog::{Component, go};
use crate::finding::Finding;
use crate::inputs::cluster::codes::INVALID_SETTING;
use crate::model::cluster::{HttpProxy, Node};
use crate::source::{Entry, Tree};

/// With more nodes than this, their names are left out and their addresses are joined into ranges.
const MAX_NAMED_NODES: usize = 100;
/// Linux starts no program with a variable of 128 KiB.
const MAX_LIST_BYTES: usize = 100 << 10;

/// `cluster` is the ClusterConfiguration, and `nodes` are the names and addresses, control plane first.
pub fn read(
    entry: &Entry,
    cluster: &Tree,
    nodes: &[(&str, Vec<IpAddr>)],
    findings: &mut Vec<Finding>,
) -> Option<HttpProxy> {
    check_keys(entry, &["http", "https", "noProxy", "components"], findings);
    let [http, https] = ["http", "https"].map(|key| url(entry.value.entry(key)?, findings));
    if entry.value.is_map() && ["http", "https"].iter().all(|key| entry.value.entry(key).is_none()) {
        findings.push(shape::missing_key("https", "`proxy`", &entry.origin, "http://proxy.example.com:3128"));
    }
    let has_credentials = http.iter().chain(&https).any(|url| HttpProxy::credentials(url).is_some());
    let listed = |key| entry.value.entry(key).map(shape::items).unwrap_or_default();
    let components = listed("components").iter().filter_map(|it| component(it, has_credentials, findings)).collect();

    let mut direct: Vec<String> = listed("noProxy").iter().flat_map(|item| exceptions(item, findings)).collect();
    direct.extend(always_direct(cluster, nodes.first().and_then(|(_, addresses)| addresses.first().copied())));
    let mut seen = HashSet::new();
    direct.retain(|item| seen.insert(item.clone()));
    let mut direct_nodes = uncovered(nodes, &direct);
    direct_nodes.retain(|item| !seen.contains(item));
    if direct.iter().chain(&direct_nodes).map(|item| item.len() + 1).sum::<usize>() > MAX_LIST_BYTES {
        let finding = INVALID_SETTING.error(&entry.origin, "the nodes' addresses do not fit in `NO_PROXY`");
        findings.push(finding.setting("noProxy").help("add the subnets that the nodes are in to `noProxy`"));
    }
    http.as_ref().or(https.as_ref())?;
    Some(HttpProxy { http, https, direct, direct_nodes, components, origin: entry.origin.clone() })
}

/// The message never quotes the URL, which may hold a password.
fn url(entry: &Entry, findings: &mut Vec<Finding>) -> Option<String> {
    let text = shape::text(entry, findings)?;
    if is_proxy_url(text) {
        return Some(text.to_owned());
    }
    let finding = INVALID_SETTING.error(&entry.origin, format!("`proxy.{}` is not the URL of a proxy", entry.key));
    let help = "write it like `http://proxy.example.com:3128`; in a password, write a sign such as `/` as `%2F`";
    findings.push(finding.setting(&entry.key).help(help));
    None
}

fn is_proxy_url(text: &str) -> bool {
    let Some(("http" | "https" | "socks5" | "socks5h", rest)) = text.split_once("://") else { return false };
    let (user, server) = rest.rsplit_once('@').unwrap_or(("", rest));
    let server = server.strip_suffix('/').unwrap_or(server);
    let (host, port) = go::split_host_port(server).unwrap_or((server.trim_matches(['[', ']']), "80"));
    let is_escape = |rest: &str| rest.get(..2).is_some_and(|hex| hex.bytes().all(|it| it.is_ascii_hexdigit()));
    // Go reads a URL with any other sign in its user as no proxy at all.
    user.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c))
        && user.split('%').skip(1).all(is_escape)
        && (host.parse::<IpAddr>().is_ok() || is_host_name(host))
        && port.parse::<u16>().is_ok_and(|port| port > 0)
}

fn is_host_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

fn component(item: &Entry, has_credentials: bool, findings: &mut Vec<Finding>) -> Option<Component> {
    let wanted = "kube-apiserver, kube-controller-manager, kube-scheduler, etcd or kubelet";
    let component = parsed(item, wanted, |name| Component::named(name).filter(|it| *it != Component::Proxy), findings)?;
    if has_credentials && component.is_static_pod() {
        let message = format!("the proxy's password would be published in the pod of {component}");
        let help = "have the proxy admit the control-plane nodes by their address, or take this component out";
        findings.push(INVALID_SETTING.error(&item.origin, message).setting("components").help(help));
        return None;
    }
    Some(component)
}

/// An item may be a whole `NO_PROXY`, with its commas.
fn exceptions(item: &Entry, findings: &mut Vec<Finding>) -> Vec<String> {
    let is_exception = |text: &String| {
        let (host, port) = go::split_host_port(text).unwrap_or((text, "80"));
        let is_host = host.parse::<IpAddr>().is_ok() || is_host_name(host.strip_prefix("*.").unwrap_or(host));
        text == "*" || text.parse::<IpNet>().is_ok() || is_host && port.parse::<u16>().is_ok()
    };
    let read = |text: &str| {
        let parts: Vec<String> = text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect();
        parts.iter().all(is_exception).then_some(parts)
    };
    parsed(item, "a host, a domain such as `.example.com`, an IP address or a subnet", read, findings)
        .unwrap_or_default()
}

/// What follows the user's own `noProxy`. `first` is the first node's address, which stands in for an endpoint.
pub fn always_direct(cluster: &Tree, first: Option<IpAddr>) -> Vec<String> {
    let endpoint = match cluster.text_at("/controlPlaneEndpoint") {
        Some(endpoint) => Some(go::host_of(endpoint).to_owned()),
        None => first.map(|address| address.to_string()),
    };
    let subnets = [cluster.text_at("/networking/serviceSubnet").or(Some("10.96.0.0/12"))];
    let subnets = subnets.into_iter().chain([cluster.text_at("/networking/podSubnet")]).flatten();
    let domain = cluster.text_at("/networking/dnsDomain").unwrap_or("cluster.local");
    let mut all = ["localhost", "127.0.0.1", "::1", ".svc"].map(str::to_owned).to_vec();
    all.push(format!(".{domain}"));
    all.extend(subnets.flat_map(|list| list.split(',')).map(|subnet| subnet.trim().to_owned()).chain(endpoint));
    let etcd = cluster.items_at("/etcd/external/endpoints");
    all.extend(etcd.iter().filter_map(Tree::text).map(|url| go::host_of(url).to_owned()));
    all
}

/// A node in a listed subnet adds nothing, so that the list stays the same as such nodes come and go.
fn uncovered(nodes: &[(&str, Vec<IpAddr>)], direct: &[String]) -> Vec<String> {
    let subnets: Vec<IpNet> = direct.iter().filter_map(|item| item.parse().ok()).collect();
    let (mut names, mut addresses) = (Vec::new(), Vec::new());
    for (name, own) in nodes {
        let outside: Vec<&IpAddr> =
            own.iter().filter(|it| !subnets.iter().any(|subnet| subnet.contains(*it))).collect();
        names.extend((!outside.is_empty()).then(|| (*name).to_owned()));
        addresses.extend(outside.into_iter().map(|address| IpNet::from(*address)));
    }
    if names.len() > MAX_NAMED_NODES {
        (names, addresses) = (Vec::new(), IpNet::aggregate(&addresses));
    }
    names.sort();
    addresses.sort();
    let text = |it: &IpNet| if it.prefix_len() == it.max_prefix_len() { it.addr().to_string() } else { it.to_string() };
    addresses.iter().map(text).chain(names).collect()
}

/// A hook may run on a node that has no password yet, and its output is masked by the file's.
pub fn check_hooks(proxy: &HttpProxy, nodes: &[Node]) -> Option<Finding> {
    let keeps_password = proxy.http.iter().chain(&proxy.https).any(|url| HttpProxy::keeps_password(url));
    if !keeps_password || nodes.iter().all(|node| node.hooks.scripts.is_empty()) {
        return None;
    }
    let finding = INVALID_SETTING.error(&proxy.origin, "hooks get the proxy's URL, whose password is not in the file");
    let help = "write the user and the password in place of `***`, perhaps in a file that this one extends";
    Some(finding.setting("proxy").help(help))
}

/// The variables, as a `components` block for the static pods that are listed.
pub fn env_block(proxy: &HttpProxy) -> Entry {
    let origin = proxy.origin.clone().via("proxy");
    let mut components = Tree::map(Vec::new(), origin.clone());
    for component in proxy.components.iter().filter(|component| component.is_static_pod()) {
        for (name, value) in proxy.variables() {
            components.set(&format!("/{component}/env/{name}"), Tree::string(value, origin.clone()));
        }
    }
    Entry::new("components", components)
}
