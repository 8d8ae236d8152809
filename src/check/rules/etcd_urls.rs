//! The URLs on which etcd listens, and those by which its peers know it.

use std::collections::HashSet;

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

    /// etcd resolves a host name before it compares.
    fn may_be(&self, other: &Url) -> bool {
        let addresses = go::parse_ip(self.host).zip(go::parse_ip(other.host));
        self.scheme == other.scheme && self.port == other.port && addresses.is_none_or(|(own, other)| own == other)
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
        findings
            .extend(["listen-client-urls", "listen-peer-urls"].into_iter().filter_map(|flag| no_url(subject, flag)));
        findings.extend(no_member(subject));
        findings.extend(wrong_origins(subject));
        findings.extend(port_taken_twice(subject));
        findings.extend(shared_peer_url(subject).or_else(|| advertised_differently(subject)));
    }
}

fn no_url(subject: &Subject, flag: &str) -> Option<Finding> {
    let empty = subject.given(flag).next_back().filter(|given| given.arg.text().is_empty())?;
    let message = format!("with an empty `{flag}`, etcd listens only on localhost and without TLS");
    Some(MISSING_SETTING.error(&empty.arg.origin, message).setting(flag).help("give it a URL, or take this out"))
}

fn no_member(subject: &Subject) -> Option<Finding> {
    let cluster = Off("initial-cluster").passing(subject)?;
    let is_given = |flag: &&str| subject.given(flag).any(|given| !given.arg.text().is_empty());
    if ["discovery", "discovery-srv", "discovery-endpoints"].iter().any(is_given) {
        return None;
    }
    let message = format!("a new member cannot start with an empty `{}`", cluster.name);
    Some(cluster.error(&MISSING_SETTING, message).help("write `NAME=URL` pairs, or take this out"))
}

/// Except for a lone `*`, etcd reads the origins as it does the URLs on which it listens.
fn wrong_origins(subject: &Subject) -> Option<Finding> {
    let origins = subject.value("cors")?;
    let (text, of_urls) = (origins.text(), subject.facts.flag("listen-client-urls")?);
    if text == "*" || !text.is_empty() && of_urls.parse(&text).is_ok() {
        return None;
    }
    let message = format!("`{}` takes only a lone `*`, or URLs with a port and no path", origins.name);
    Some(origins.error(&INVALID_FORMAT, message).help("write an origin as in `https://example.com:443`"))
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
    let listed_urls = members(&list).filter(|(member, _)| *member == name).map(|(_, url)| Url::parse(url));
    let as_member: Vec<Url> = listed_urls.collect::<Option<_>>()?;
    let own: Vec<Url> = own.iter().map(|url| Url::parse(url)).collect::<Option<_>>()?;
    if as_member.len() + own.len() > MAX_URLS {
        return None;
    }
    let lacks_one = |of: &[Url], among: &[Url]| of.iter().any(|url| !among.iter().any(|other| url.may_be(other)));
    if as_member.is_empty() || !lacks_one(&as_member, &own) && !lacks_one(&own, &as_member) {
        return None;
    }
    // A URL that only follows the node's address is not the mistake.
    let is_chosen = advertised.origin.is_written() && advertised.origin.via.is_none();
    let (main, other) = if is_chosen { (&advertised, &cluster) } else { (&cluster, &advertised) };
    let message = format!("`{}` lists `{name}` with other URLs than its `{}`", cluster.name, advertised.name);
    Some(main.error_with(other, &CONFLICTING_SETTINGS, message).help("write the same URLs in both"))
}
