//! The URLs on which etcd listens, and those by which its peers know it.

use std::collections::{BTreeSet, HashSet};
use std::net::IpAddr;

use super::*;
use crate::kubeadm::Arg;

const LISTENERS: [&str; 4] =
    ["listen-peer-urls", "listen-client-urls", "listen-client-http-urls", "listen-metrics-urls"];

/// Of one flag. Comparing them takes quadratic time.
const MAX_URLS: usize = 256;

/// Its host may be unknown, as the node's own address often is.
pub struct Url<'a> {
    pub scheme: &'a str,
    host: &'a str,
    port: u16,
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.trim().split_once("://")?;
        let (host, port) = rest.rsplit_once(':')?;
        if !matches!(scheme, "http" | "https") {
            return None;
        }
        Some(Self { scheme, host: host.trim_matches(['[', ']']), port: port.parse().ok()? })
    }

    pub fn is_local(&self) -> bool {
        self.host == "localhost" || go::parse_ip(self.host).is_some_and(|address| address.is_loopback())
    }

    fn is_wildcard(&self) -> bool {
        go::parse_ip(self.host).is_some_and(|address| address.is_unspecified())
    }
}

/// Each URL of a flag, with the argument that holds it.
pub fn urls<'a>(subject: &Subject<'a>, flag: &str) -> Vec<(Url<'a>, &'a Arg)> {
    let Some(arg) = subject.given(flag).next_back().map(|given| given.arg) else { return Vec::new() };
    arg.text().split(',').take(MAX_URLS).filter_map(Url::parse).map(|url| (url, arg)).collect()
}

/// With a config file, etcd reads no other flag.
pub fn reads_flags(subject: &Subject) -> bool {
    subject.component == Component::Etcd && subject.given("config-file").all(|given| given.arg.text().is_empty())
}

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    if reads_flags(subject) {
        findings.extend(port_taken_twice(subject));
        findings.extend(shared_peer_url(subject).or_else(|| advertised_differently(subject)));
    }
}

fn port_taken_twice(subject: &Subject) -> Option<Finding> {
    if On("socket-reuse-port").passing(subject).is_some() {
        return None;
    }
    let mut by_port: BTreeMap<u16, Vec<(Url, &Arg)>> = BTreeMap::new();
    for (url, arg) in LISTENERS.into_iter().flat_map(|flag| urls(subject, flag)).filter(|(url, _)| url.port != 0) {
        let bound = by_port.entry(url.port).or_default();
        // One flag may name an address twice, and gets one socket for it.
        let clash = bound.iter().find(|(other, holder)| {
            if other.host == url.host { holder.name != arg.name } else { other.is_wildcard() || url.is_wildcard() }
        });
        if let Some(&(_, holder)) = clash {
            return Some(taken_twice(url.port, holder, arg));
        }
        bound.push((url, arg));
    }
    None
}

fn taken_twice(port: u16, first: &Arg, second: &Arg) -> Finding {
    let is_chosen = second.origin.is_written() && second.origin.via.is_none();
    let (main, other) = if is_chosen || !first.origin.is_written() { (second, first) } else { (first, second) };
    let fault = |message: String| CONFLICTING_SETTINGS.error(&main.origin, message).setting(&main.name);
    if main.name == other.name {
        let finding = fault(format!("`{}` binds port {port} on every address, and again on one of them", main.name));
        return finding.help("keep only the URL for every address");
    }
    let finding = fault(format!("`{}` and `{}` both bind port {port}", main.name, other.name));
    finding.related(&other.origin, "the other one").help("give each its own port")
}

fn members(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|member| member.split_once('='))
}

fn shared_peer_url(subject: &Subject) -> Option<Finding> {
    let cluster = subject.value("initial-cluster")?;
    let (list, mut seen) = (cluster.text(), HashSet::new());
    let (name, _) = members(&list).find(|(_, url)| !seen.insert(*url))?;
    let message = format!("`{}` gives `{name}` a URL that it has given before", cluster.name);
    Some(cluster.error(&CONFLICTING_SETTINGS, message).help("give each member its own URL"))
}

/// A member that founds a cluster must be listed with exactly the URLs that it advertises.
fn advertised_differently(subject: &Subject) -> Option<Finding> {
    Is("initial-cluster-state", "new").passing(subject)?;
    let (cluster, advertised) = (subject.value("initial-cluster")?, subject.value("initial-advertise-peer-urls")?);
    let (name, list, own) = (subject.value("name")?.text(), cluster.text(), advertised.items());
    let as_member = endpoints(members(&list).filter(|(member, _)| *member == name).map(|(_, url)| url))?;
    if as_member.is_empty() || as_member == endpoints(own.iter().map(String::as_str))? {
        return None;
    }
    // A URL that only follows the node's address is not the mistake.
    let is_chosen = advertised.origin.is_written() && advertised.origin.via.is_none();
    let (main, other) = if is_chosen { (&advertised, &cluster) } else { (&cluster, &advertised) };
    let message = format!("`{}` lists `{name}` with other URLs than its `{}`", cluster.name, advertised.name);
    Some(main.error_with(other, &CONFLICTING_SETTINGS, message).help("write the same URLs in both"))
}

/// `None` if one has a host name, which etcd resolves before it compares.
fn endpoints<'a>(texts: impl Iterator<Item = &'a str>) -> Option<BTreeSet<(&'a str, IpAddr, u16)>> {
    texts.map(|text| Url::parse(text).and_then(|url| Some((url.scheme, go::parse_ip(url.host)?, url.port)))).collect()
}
