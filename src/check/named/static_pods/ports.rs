//! A container's ports, and the probes that ask at them.

use super::refusal;
use crate::catalog::go;
use crate::check::named::values::{choice, given, is_whole, items, key_of, number, require, text, unique};
use crate::finding::Finding;
use crate::kubeadm::PROBES;
use crate::source::Tree;

const MAX_NAME: usize = 15;

pub fn check(container: &Tree, on_host_network: bool, findings: &mut Vec<Finding>) {
    let ports = items(container, "ports");
    unique(ports.iter().filter_map(|port| port.get("name")), "port", findings);
    for item in ports {
        port(item, on_host_network, findings);
    }
    for key in PROBES {
        probe(container, key, findings);
    }
}

fn port(port: &Tree, on_host_network: bool, findings: &mut Vec<Finding>) {
    require(port, "this port", "containerPort", "8080", findings);
    if let Some(protocol) = given(port, "protocol") {
        choice(protocol, "protocol", &["TCP", "UDP", "SCTP"], findings);
    }
    findings.extend(misnamed(port, "name").or_else(|| out_of_range(port, "containerPort")));
    if on_host_network
        && let Some(inner) = number(port, "containerPort")
        && number(port, "hostPort").is_some_and(|outer| outer != 0 && outer != inner)
    {
        let why = "on the host's network, `hostPort` must be the `containerPort`";
        findings.push(refusal(key_of(port, "hostPort"), why, "take `hostPort` out"));
    }
}

fn probe(container: &Tree, key: &str, findings: &mut Vec<Finding>) {
    let Some(probe) = given(container, key).filter(|probe| is_whole(probe)) else { return };
    let ways = ["exec", "httpGet", "tcpSocket", "grpc"].into_iter().filter(|way| given(probe, way).is_some());
    if ways.count() != 1 {
        let help = "give it one of `exec`, `httpGet`, `tcpSocket` and `grpc`";
        findings.push(refusal(key_of(container, key), &format!("`{key}` must ask in just one way"), help));
    }
    for way in ["httpGet", "tcpSocket"].into_iter().filter_map(|way| given(probe, way)) {
        if require(way, "this probe", "port", "8080", findings).is_some_and(|port| port.to_json().is_string()) {
            findings.extend(misnamed(way, "port"));
        } else {
            findings.extend(out_of_range(way, "port"));
        }
    }
    if let Some(scheme) = probe.get("httpGet").and_then(|way| given(way, "scheme")) {
        choice(scheme, "scheme", &["HTTP", "HTTPS"], findings);
    }
    if key != "readinessProbe" && number(probe, "successThreshold").is_some_and(|count| count > 1) {
        let why = format!("the `successThreshold` of `{key}` must be 1");
        findings.push(refusal(key_of(probe, "successThreshold"), &why, "take it out"));
    }
}

fn out_of_range(map: &Tree, key: &str) -> Option<Finding> {
    if (1..=65_535).contains(&number(map, key)?) {
        return None;
    }
    Some(refusal(key_of(map, key), "this is no port", "write one from 1 to 65535"))
}

fn misnamed(map: &Tree, key: &str) -> Option<Finding> {
    let name = text(map, key)?;
    let help = if name.bytes().all(|digit| digit.is_ascii_digit()) && key == "port" {
        "write the number with no quotes"
    } else if name.len() > MAX_NAME
        || !go::is_dns_label(name)
        || name.contains("--")
        || !name.contains(char::is_alphabetic)
    {
        "write up to 15 lower-case letters, digits and single inner hyphens"
    } else {
        return None;
    };
    Some(refusal(key_of(map, key), &format!("`{name}` cannot be the name of a port"), help))
}
