//! What two objects of one file must agree on.

use std::collections::HashSet;
use std::ptr;

use super::codes::CLUSTER_API_REFUSES;
use super::layout::Layout;
use super::objects::{Kind, Object};
use crate::finding::{Finding, did_you_mean};
use crate::inputs::wrapper::{as_written, key_origin};
use crate::model::Role;
use crate::source::{Tree, unknown};

const REFERENCES: [&str; 3] =
    ["/spec/controlPlaneRef", "/spec/bootstrap/configRef", "/spec/template/spec/bootstrap/configRef"];
/// Each is compared with every name.
const MAX_DANGLING: usize = 50;

/// References that nearly name an object which nothing else uses. Any other may be to another file.
pub fn mistyped(objects: &[Object]) -> Vec<Finding> {
    let (mut used, mut dangling) = (HashSet::new(), Vec::new());
    for object in objects {
        for reference in REFERENCES.iter().filter_map(|pointer| object.tree.at(pointer)) {
            match object.follow(objects, reference) {
                Some(target) => used.extend([ptr::from_ref(target)]),
                None => dangling.push((object, reference)),
            }
        }
    }
    let mut findings = Vec::new();
    for (object, reference) in dangling.into_iter().take(MAX_DANGLING) {
        let kind = reference.text_at("/kind").and_then(Kind::named).filter(|kind| kind.config_pointer().is_some());
        let (Some(kind), Some(name)) = (kind, reference.at("/name")) else { continue };
        let is_spare =
            |it: &&Object| it.kind == kind && it.shares_namespace(object) && !used.contains(&ptr::from_ref(*it));
        let names = objects.iter().filter(is_spare).filter_map(|it| it.tree.at("/metadata/name"));
        let comparable = names.filter(|other| unknown_part(other) == unknown_part(name));
        if let Some(help) = did_you_mean(as_written(name), comparable.map(as_written)) {
            let message = format!("no {kind} here has this name, and Cluster API makes no machine without it");
            let finding = CLUSTER_API_REFUSES.warning(key_origin(reference, "/name"), message);
            findings.push(finding.setting("name").help(help));
        }
    }
    findings
}

/// A name up to the end of its last placeholder. Two names that differ there may still come out the same.
fn unknown_part(name: &Tree) -> Option<String> {
    Some(unknown::spell_out(name.text()?).rsplit_once('>')?.0.to_owned())
}

/// Only a warning, since an annotation can switch Cluster API's check off. Older workers are usual in an upgrade.
pub fn newer_workers(layout: &Layout) -> Vec<Finding> {
    let control_plane = layout.machines.first().filter(|first| first.role == Role::ControlPlane);
    let Some(limit) = control_plane.and_then(|first| first.exact_version()) else { return Vec::new() };
    let mut findings = Vec::new();
    for workers in layout.machines.iter().filter(|machines| machines.role == Role::Worker) {
        if let Some(written) = workers.version
            && workers.exact_version().is_some_and(|version| version.minor > limit.minor)
        {
            let message = format!("workers cannot be newer than their control plane, which is {}", limit.series());
            let finding = CLUSTER_API_REFUSES.warning(&written.origin, message).setting("version");
            findings.push(finding.help("upgrade the control plane first"));
        }
    }
    findings
}
