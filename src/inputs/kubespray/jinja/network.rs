//! The address filters of `ansible.utils`, as far as Kubespray and inventories use them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::{Data, Fault, Outcome, Val};

fn parse(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// Brackets an IPv6 address, and leaves anything else.
pub fn ipwrap(value: &Val) -> Val {
    match value.as_str() {
        Some(text) if text.parse::<Ipv6Addr>().is_ok() => format!("[{text}]").as_str().into(),
        _ if value.is_list() => Val::list(value.items().iter().map(ipwrap)),
        _ => value.clone(),
    }
}

pub fn ipaddr(value: &Val, query: Option<&Val>) -> Outcome {
    let text = value.as_str().ok_or_else(|| Fault::unsupported("ipaddr on anything but text"))?;
    let Some(net) = parse(text) else { return Ok(false.into()) };
    let Some(query) = query.map(Val::to_string) else { return Ok(value.clone()) };
    let is_range = net.prefix_len() < net.max_prefix_len();
    let answer = match query.as_str() {
        "net" => (is_range && net.addr() == net.network()).then(|| net.to_string()),
        "address" => (!is_range || net.addr() != net.network()).then(|| net.addr().to_string()),
        "network" => Some(net.network().to_string()),
        "prefix" => return Ok(i64::from(net.prefix_len()).into()),
        _ if let Ok(index) = query.parse() => {
            return Ok(
                nth(net, index).map_or(false.into(), |host| format!("{host}/{}", net.prefix_len()).as_str().into())
            );
        }
        _ if let Some(outer) = parse(&query) => outer.contains(&net).then(|| text.to_owned()),
        _ => return Err(Fault::unsupported("this ipaddr query")),
    };
    Ok(answer.map_or(Data::None.into(), |text| text.as_str().into()))
}

pub fn nthhost(value: &Val, index: &Val) -> Outcome {
    let host =
        value.as_str().and_then(parse).zip(index.to_string().parse().ok()).and_then(|(net, index)| nth(net, index));
    host.map(|host| host.to_string().as_str().into()).ok_or_else(|| Fault::unsupported("this use of nthhost"))
}

/// Counts from the end if the index is negative.
fn nth(net: IpNet, index: i64) -> Option<IpAddr> {
    let (base, offset) = if index < 0 { (net.broadcast(), index + 1) } else { (net.network(), index) };
    let host = match base {
        IpAddr::V4(base) => Ipv4Addr::from(base.to_bits().checked_add_signed(offset.try_into().ok()?)?).into(),
        IpAddr::V6(base) => Ipv6Addr::from(base.to_bits().checked_add_signed(offset.into())?).into(),
    };
    net.contains::<&IpAddr>(&host).then_some(host)
}
