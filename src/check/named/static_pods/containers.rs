//! A static pod's containers.

use super::{dns_label, refusal};
use crate::catalog::go;
use crate::check::named::values::{choice, given, is_whole, items, key_of, number, require, text, unique};
use crate::finding::Finding;
use crate::kubeadm::PROBES;
use crate::source::Tree;

pub fn check(spec: &Tree, containers: &[&Tree], findings: &mut Vec<Finding>) {
    unique(containers.iter().filter_map(|container| container.get("name")), "container", findings);
    let on_host_network = spec.get("hostNetwork").is_some_and(|on| on.to_json() == true);
    for container in containers {
        require(container, "this container", "name", "main", findings);
        dns_label(container, "name", findings);
        require(container, "this container", "image", "registry.example.com/main:1.0", findings);
        if let Some(policy) = given(container, "imagePullPolicy") {
            choice(policy, "imagePullPolicy", &["Always", "IfNotPresent", "Never"], findings);
        }
        for variable in items(container, "env") {
            require(variable, "this variable", "name", "PORT", findings);
            if text(variable, "value").is_some() && given(variable, "valueFrom").is_some() {
                findings.push(refusal(
                    key_of(variable, "valueFrom"),
                    "a variable has both `value` and `valueFrom`",
                    "keep one",
                ));
            }
        }
        for item in items(container, "ports") {
            port(item, on_host_network, findings);
        }
        probes(container, findings);
        requests(container, findings);
    }
}

fn port(port: &Tree, on_host_network: bool, findings: &mut Vec<Finding>) {
    require(port, "this port", "containerPort", "8080", findings);
    if let Some(protocol) = given(port, "protocol") {
        choice(protocol, "protocol", &["TCP", "UDP", "SCTP"], findings);
    }
    let Some(inner) = number(port, "containerPort") else { return };
    if !(1..=65_535).contains(&inner) {
        findings.push(refusal(key_of(port, "containerPort"), "this is no port", "write one from 1 to 65535"));
    } else if on_host_network && number(port, "hostPort").is_some_and(|outer| outer != 0 && outer != inner) {
        let why = "on the host's network, `hostPort` must be the `containerPort`";
        findings.push(refusal(key_of(port, "hostPort"), why, "take `hostPort` out"));
    }
}

fn probes(container: &Tree, findings: &mut Vec<Finding>) {
    for key in PROBES {
        let Some(probe) = given(container, key).filter(|probe| is_whole(probe)) else { continue };
        let ways = ["exec", "httpGet", "tcpSocket", "grpc"].into_iter().filter(|way| given(probe, way).is_some());
        if ways.count() != 1 {
            let help = "give it one of `exec`, `httpGet`, `tcpSocket` and `grpc`";
            findings.push(refusal(key_of(container, key), &format!("`{key}` must ask in just one way"), help));
        }
    }
}

fn requests(container: &Tree, findings: &mut Vec<Finding>) {
    let Some(limits) = container.at("/resources/limits") else { return };
    for request in container.at("/resources/requests").map_or(&[][..], Tree::entries) {
        if let Some(wanted) = request.value.text().and_then(go::parse_quantity)
            && text(limits, &request.key).and_then(go::parse_quantity).is_some_and(|limit| wanted > limit)
        {
            let finding = refusal(
                &request.origin,
                &format!("it requests more `{}` than its limit", request.key),
                "lower it, or raise the limit",
            );
            findings.push(finding.related(key_of(limits, &request.key), "the limit"));
        }
    }
}
