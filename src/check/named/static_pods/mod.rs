//! The pods that an input puts in the kubelet's folder of manifests.

mod containers;
mod ports;
mod references;
mod volumes;

use foldhash::{HashMap, HashMapExt};

use super::codes::DUPLICATE_ENTRY;
use super::values::{choice, given, items, key_of, known, require, text};
use super::{NamedFile, Node, UnknownFields, tolerations};
use crate::catalog::go;
use crate::finding::{Code, Finding};
use crate::model::{Content, HostFile};
use crate::source::{Origin, Tree, unknown};

pub static CODES: &[&Code] = &[&INVALID_STATIC_POD];

static INVALID_STATIC_POD: Code = Code {
    name: "invalid-static-pod",
    summary: "the kubelet refuses a static pod that the input puts on the node",
    details: "The kubelet logs the fault and never starts the pod, so there is no container and no pod log to look \
              at. From 1.34 it also refuses a static pod that refers to a Secret, a ConfigMap, a service account or \
              another object of the API; before, such a pod may run, but the API never shows it.",
    example: "spec:\n  serviceAccountName: kube-vip\n",
};

const SETTING: &str = "staticPodPath";

pub fn check(node: &Node, findings: &mut Vec<Finding>) {
    if node.files.is_empty() {
        return;
    }
    let Some(folder) = node.subject.value("/staticPodPath").map(|folder| folder.text()) else { return };
    let mut names: HashMap<(String, String), Origin> = HashMap::new();
    for path in node.paths_in(&folder).into_iter().filter(|path| !is_hidden(path)) {
        let Some(HostFile { content: Content::Text(source), origin }) = node.files.get(path) else { continue };
        let file = node.named(SETTING, path, origin, source, origin.layer);
        let Some(pod) = file.decode("Pod", UnknownFields::Dropped, findings) else { continue };
        if let Some((name, at)) = metadata(&pod, findings)
            && let Some(first) = names.insert(name, at.clone())
        {
            let finding = DUPLICATE_ENTRY.error(at, "two static pods have this name, and the kubelet runs only one");
            findings.push(finding.related(&first, "the other").help("give one another name"));
        }
        if let Some(own) = require(&pod, "a pod", "spec", "{containers: […]}", findings) {
            spec(&file, own, findings);
        }
    }
}

fn is_hidden(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with('.'))
}

fn refusal(at: &Origin, why: &str, help: &str) -> Finding {
    INVALID_STATIC_POD.error(at, format!("the kubelet refuses this pod: {why}")).help(help)
}

/// For the names of namespaces, containers and volumes.
fn dns_label(map: &Tree, key: &str, findings: &mut Vec<Finding>) {
    if let Some(name) = text(map, key).filter(|name| !go::is_dns_label(name)) {
        let help = "write up to 63 lower-case letters, digits and inner hyphens";
        findings.push(refusal(key_of(map, key), &format!("`{name}` cannot be a `{key}` here"), help));
    }
}

/// The pod's namespace and name, if they are known.
fn metadata<'t>(pod: &'t Tree, findings: &mut Vec<Finding>) -> Option<((String, String), &'t Origin)> {
    let metadata = require(pod, "a pod", "metadata", "{name: …}", findings)?;
    dns_label(metadata, "namespace", findings);
    for label in metadata.get("labels").map_or(&[][..], Tree::entries) {
        let is_key = go::is_qualified_name(&label.key) || unknown::reason(&label.key).is_some();
        if !is_key || known(&label.value).is_some_and(|value| !go::is_label_value(value)) {
            findings.push(refusal(
                &label.origin,
                "this cannot be a label",
                "write up to 63 letters, digits and inner `-`, `_` or `.`",
            ));
        }
    }
    let name = require(metadata, "a pod", "name", "kube-vip", findings).and_then(known)?;
    let at = key_of(metadata, "name");
    // The kubelet adds the node's name.
    if !go::is_dns_subdomain(&format!("{name}-node")) {
        findings.push(refusal(
            at,
            &format!("`{name}` cannot be its name"),
            "write lower-case letters, digits, `-` and `.`",
        ));
    }
    let namespace = given(metadata, "namespace").map_or(Some("default"), known)?;
    Some(((namespace.to_owned(), name.to_owned()), at))
}

fn spec(file: &NamedFile, spec: &Tree, findings: &mut Vec<Finding>) {
    let choices: [(&str, &[&str]); 2] = [
        ("restartPolicy", &["Always", "OnFailure", "Never"]),
        ("dnsPolicy", &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]),
    ];
    for (key, choices) in choices {
        if let Some(value) = given(spec, key) {
            choice(value, key, choices, findings);
        }
    }
    let mut operators = tolerations::OPERATORS.to_vec();
    if file.gate("TaintTolerationComparisonOperators") == Some(true) {
        operators.extend(["Gt", "Lt"]);
    }
    for toleration in items(spec, "tolerations") {
        tolerations::check(toleration, &operators, findings);
    }
    require(spec, "a pod", "containers", "[{name: …, image: …}]", findings);
    let all: Vec<&Tree> = items(spec, "initContainers").iter().chain(items(spec, "containers")).collect();
    containers::check(spec, &all, findings);
    volumes::check(spec, &all, findings);
    references::check(file, spec, &all, findings);
}
