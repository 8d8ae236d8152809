//! A static pod's volumes and mounts.

use foldhash::HashSet;

use super::{dns_label, refusal};
use crate::check::named::values::{choice, given, is_whole, items, key_of, known, require, text, unique};
use crate::finding::Finding;
use crate::kubeadm::PATH_TYPES;
use crate::source::Tree;

pub fn check(spec: &Tree, containers: &[&Tree], findings: &mut Vec<Finding>) {
    let volumes = items(spec, "volumes");
    unique(volumes.iter().filter_map(|volume| volume.get("name")), "volume", findings);
    for item in volumes {
        volume(item, findings);
    }
    let names: Option<HashSet<&str>> = volumes.iter().map(|volume| text(volume, "name")).collect();
    let are_all_known = is_whole(spec) && given(spec, "volumes").is_none_or(Tree::is_list);
    for container in containers {
        let mounts = items(container, "volumeMounts");
        unique(mounts.iter().filter_map(|mount| mount.get("mountPath")), "`mountPath`", findings);
        for mount in mounts {
            require(mount, "this mount", "mountPath", "/data", findings);
            if let Some(name) = require(mount, "this mount", "name", "data", findings).and_then(known)
                && are_all_known
                && names.as_ref().is_some_and(|names| !names.contains(name))
            {
                findings.push(refusal(
                    key_of(mount, "name"),
                    &format!("it has no volume `{name}`"),
                    "add it to `spec.volumes`",
                ));
            }
        }
    }
}

fn volume(volume: &Tree, findings: &mut Vec<Finding>) {
    require(volume, "this volume", "name", "data", findings);
    dns_label(volume, "name", findings);
    let mut sources = volume.entries().iter().filter(|entry| entry.key != "name" && !entry.value.is_null());
    if is_whole(volume)
        && let Some(second) = sources.nth(1)
    {
        findings.push(refusal(&second.origin, "a volume has two sources", "start each volume with `- name:`"));
    }
    let Some(host) = given(volume, "hostPath") else { return };
    if let Some(path) = require(host, "`hostPath`", "path", "/srv/data", findings).and_then(known)
        && path.split('/').any(|part| part == "..")
    {
        findings.push(refusal(key_of(host, "path"), "a `hostPath` holds `..`", "write the path without it"));
    }
    if let Some(kind) = given(host, "type") {
        choice(kind, "type", &PATH_TYPES, findings);
    }
}
