//! Addresses and ports.

use std::net::IpAddr;
use std::ops::RangeInclusive;

/// Kubernetes also takes leading zeros in an IPv4 address, and reads them as decimal.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octet = |part: &str| if part.starts_with('+') { None } else { part.parse().ok() };
        let octets: Vec<u8> = text.split('.').map(octet).collect::<Option<_>>()?;
        <[u8; 4]>::try_from(octets).ok().map(IpAddr::from)
    })
}

/// `net.SplitHostPort`: an IPv6 host needs brackets, and either part may be empty.
pub fn split_host_port(text: &str) -> Option<(&str, &str)> {
    let (host, port) = text.rsplit_once(':')?;
    match host.strip_prefix('[') {
        Some(bracketed) => Some((bracketed.strip_suffix(']')?, port)),
        None => (!text.contains(['[', ']']) && !host.contains(':')).then_some((host, port)),
    }
}

/// Of `HOST`, `HOST:PORT` or a URL with no path, without an IPv6 address's brackets.
pub fn host_of(address: &str) -> &str {
    let server = address.split_once("://").map_or(address, |(_, rest)| rest).trim_end_matches('/');
    split_host_port(server).map_or(server.trim_matches(['[', ']']), |(host, _)| host)
}

/// `30000-32767`, `30000+2767` or one port.
pub fn parse_port_range(text: &str) -> Option<RangeInclusive<u16>> {
    let text = text.trim();
    let (low, high) = match (text.split_once('-'), text.split_once('+')) {
        (None, None) => (text.parse().ok()?, text.parse().ok()?),
        (Some((low, high)), None) => (low.parse().ok()?, high.parse().ok()?),
        (None, Some((low, more))) => (low.parse().ok()?, low.parse::<u16>().ok()?.checked_add(more.parse().ok()?)?),
        (Some(_), Some(_)) => return None,
    };
    (low <= high).then_some(low..=high)
}
