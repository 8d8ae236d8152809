//! A static pod's containers.

use super::{dns_label, ports, refusal};
use crate::catalog::go;
use crate::check::named::values::{choice, given, is_whole, items, key_of, lacks, require, text, unique};
use crate::finding::Finding;
use crate::source::Tree;

pub fn check(spec: &Tree, containers: &[&Tree], findings: &mut Vec<Finding>) {
    unique(containers.iter().filter_map(|container| container.get("name")), "container", findings);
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
        ports::check(container, is(spec, "hostNetwork", true), findings);
        privileges(container, findings);
        requests(container, findings);
    }
}

fn privileges(container: &Tree, findings: &mut Vec<Finding>) {
    let nothing = Tree::default();
    let context = container.get("securityContext").unwrap_or(&nothing);
    if is(context, "privileged", true) && is(context, "allowPrivilegeEscalation", false) {
        let why = "a `privileged` container cannot have `allowPrivilegeEscalation: false`";
        findings.push(refusal(key_of(context, "allowPrivilegeEscalation"), why, "keep one"));
    }
    let is_unprivileged = is(context, "privileged", false) || is_whole(container) && lacks(context, "privileged");
    for mount in items(container, "volumeMounts") {
        let Some(mode) = given(mount, "mountPropagation") else { continue };
        let chosen = choice(mode, "mountPropagation", &["None", "HostToContainer", "Bidirectional"], findings);
        if chosen == Some("Bidirectional") && is_unprivileged {
            let help = "write `privileged: true` under `securityContext`, or `HostToContainer` here";
            findings.push(refusal(&mode.origin, "only a privileged container may mount in both directions", help));
        }
    }
}

fn is(map: &Tree, key: &str, wanted: bool) -> bool {
    map.get(key).is_some_and(|value| value.to_json() == wanted)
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
