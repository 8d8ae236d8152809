//! Rules: what the components, and the kubelet that runs their pods, will make of the settings that they are given.
//!
//! A rule sees one component's settings and nothing of the input's syntax, so it serves every kind of input.

#[macro_use]
mod example;
mod chosen;
pub mod fields;
mod names;
mod pod;
mod rules;
mod subject;
mod table;
mod value;

use std::collections::HashMap;
use std::sync::Arc;

pub use rules::{NETWORKING_MISMATCH, cgroup_driver_exception, codes, defaults_changed_since};

use self::subject::Subject;
use crate::catalog::Facts;
use crate::finding::Finding;
use crate::model::{Group, Resolved};
use crate::source::Layer;

/// Every rule's findings, each with the component and the nodes that it is about.
pub fn run(resolved: &Resolved) -> Vec<Finding> {
    run_with(resolved, |_, _, _| {})
}

/// Like [`run`], where the findings about each component of a group go through `review` first.
pub fn run_with(resolved: &Resolved, review: impl Fn(&Group, &Facts, &mut Vec<Finding>)) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut index_of = HashMap::new();
    let mut found_in: HashMap<_, Vec<usize>> = HashMap::new();
    for group in &resolved.groups {
        for (&component, settings) in &group.components {
            let indices = found_in.entry(Arc::as_ptr(settings)).or_insert_with(|| {
                let subject = Subject::new(resolved, component, settings);
                let mut found = judge(&subject);
                review(group, subject.facts, &mut found);
                let found = found.into_iter().map(|finding| {
                    let place = finding.origin.place.as_ref().map(|place| (place.path().to_owned(), place.bytes()));
                    let key = (component, finding.code.name, place, finding.message.clone());
                    *index_of.entry(key).or_insert_with(|| {
                        findings.push(finding.component(component));
                        findings.len() - 1
                    })
                });
                let mut indices: Vec<usize> = found.collect();
                indices.sort_unstable();
                indices.dedup();
                indices
            });
            for &index in indices.iter() {
                findings[index].nodes.extend_from_slice(&group.nodes);
            }
        }
    }
    for (rule, _) in rules::OF_CLUSTER {
        rule(resolved, &mut findings);
    }
    findings
}

fn judge(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (rule, _) in rules::OF_COMPONENT {
        rule(subject, &mut findings);
    }
    // A flag whose value is refused is not also "accepted".
    let refused: Vec<_> =
        findings.iter().filter(|it| it.code.name == "out-of-range").map(|it| it.setting.clone()).collect();
    findings.retain(|finding| finding.code.name != "deprecated-flag" || !refused.contains(&finding.setting));
    // What a tool chose is worth a word only if it is fatal, and what kubeadm chose never is.
    findings
        .retain(|finding| finding.origin.is_written() || finding.is_error() && finding.origin.layer > Layer::Kubeadm);
    findings
}
