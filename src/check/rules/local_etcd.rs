//! The API server's way to the etcd on its own node.

use std::net::IpAddr;

use super::conflicts::CONFLICTING_SETTINGS;
use super::*;
use crate::kubeadm::Arg;
use crate::model::Group;

const LISTEN: &str = "listen-client-urls";
const SERVERS: &str = "etcd-servers";

pub fn check(resolved: &Resolved, findings: &mut Vec<Finding>) {
    let before = findings.len();
    for (group, finding) in resolved.groups.iter().filter_map(|group| Some((group, judge(group)?))) {
        match findings[before..].iter_mut().find(|known| known.origin == finding.origin) {
            Some(known) => known.nodes.extend_from_slice(&group.nodes),
            None => findings.push(Finding { nodes: group.nodes.clone(), ..finding }),
        }
    }
}

struct Url<'a> {
    scheme: &'a str,
    host: &'a str,
    port: u16,
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.trim().trim_end_matches('/').split_once("://")?;
        let (host, port) = rest.rsplit_once(':')?;
        Some(Self { scheme, host: host.trim_matches(['[', ']']), port: port.parse().ok()? })
    }

    fn address(&self) -> Option<IpAddr> {
        go::parse_ip(self.host)
    }

    fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.address().is_some_and(|address| address.is_loopback())
    }

    /// A host that is not known here is the node's own address, which is never a loopback address.
    fn serves(&self, asked: &Url) -> bool {
        let is_same_host = match (self.address(), asked.address()) {
            (Some(own), Some(asked)) => own.is_unspecified() || own == asked,
            (Some(own), None) => own.is_unspecified() || own.is_loopback(),
            (None, _) => unknown::reason(self.host).is_none(),
        };
        is_same_host && self.scheme == asked.scheme && self.port == asked.port
    }
}

fn given<'a>(group: &'a Group, component: Component, flag: &str) -> Option<Vec<&'a Arg>> {
    Some(group.components.get(&component)?.launch.args.iter().filter(|arg| arg.name == flag).collect())
}

fn urls<'a>(args: &[&'a Arg]) -> Option<Vec<Url<'a>>> {
    args.iter().flat_map(|&arg| arg.text().split(',')).map(Url::parse).collect()
}

/// Any address but a loopback one may be another member's.
fn judge(group: &Group) -> Option<Finding> {
    let listen = given(group, Component::Etcd, LISTEN)?.pop()?;
    let servers = given(group, Component::ApiServer, SERVERS)?;
    let (served, asked, servers) = (urls(&[listen])?, urls(&servers)?, *servers.last()?);
    if asked.iter().any(|url| !url.is_loopback() || served.iter().any(|own| own.serves(url))) {
        return None;
    }
    let is_chosen = |arg: &Arg| arg.origin.is_written() && arg.origin.via.is_none();
    let (component, main, other) = if is_chosen(listen) || !servers.origin.is_written() {
        (Component::Etcd, listen, servers)
    } else {
        (Component::ApiServer, servers, listen)
    };
    // A written address may be that of a proxy on the node.
    let severity = if is_chosen(servers) { Severity::Warning } else { Severity::Error };
    let message = format!("etcd's `{LISTEN}` does not serve `{}`, the API server's `{SERVERS}`", servers.text());
    let finding =
        CONFLICTING_SETTINGS.finding(severity, &main.origin, message).component(component).setting(&main.name);
    let finding = finding.related(&other.origin, format!("`{}` comes from here", other.name));
    main.origin.is_written().then(|| finding.help(format!("add that URL to `{LISTEN}`")))
}
