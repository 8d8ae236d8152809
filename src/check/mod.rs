//! Rules: what the components, and the kubelet that runs their pods, will make of the settings that they are given.
//!
//! A rule sees one component's settings and nothing of the input's syntax, so it serves every kind of input.

#[macro_use]
mod example;
mod chosen;
pub mod fields;
mod named;
mod names;
mod pattern;
mod pod;
mod rules;
mod subject;
mod table;
mod value;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub use named::{FILE_ABSENT, FILE_NOT_SEEN, Url, WRONG_KIND, private_key, public_keys, surely_differ};
pub use rules::{NETWORKING_MISMATCH, cgroup_driver_exception, defaults_changed_since};

use self::subject::Subject;
use crate::catalog::{Component, Facts};
use crate::finding::{Code, Finding};
use crate::model::{Group, Resolved, Settings};
use crate::source::Layer;

pub fn codes() -> impl Iterator<Item = &'static Code> {
    rules::codes().chain(named::codes())
}

/// Every rule's findings, each with the component and the nodes that it is about.
pub fn run(resolved: &Resolved) -> Vec<Finding> {
    run_with(resolved, |_, _, _| {})
}

/// Like [`run`], where the findings about each component of a group go through `review` first.
pub fn run_with(resolved: &Resolved, review: impl Fn(&Group, &Facts, &mut Vec<Finding>)) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut index_of = HashMap::new();
    let mut of_settings: HashMap<_, Vec<Finding>> = HashMap::new();
    let mut found_in: HashMap<_, Vec<usize>> = HashMap::new();
    for group in &resolved.groups {
        for (&component, settings) in &group.components {
            let files = if named::concerns(component) { group.files.identity() } else { 0 };
            let indices = found_in.entry((Arc::as_ptr(settings), files)).or_insert_with(|| {
                let widened = rules::with_etcd_variables(resolved, component, settings);
                let subject = Subject::new(resolved, component, widened.as_ref().unwrap_or(settings));
                let mut found = of_settings.entry(Arc::as_ptr(settings)).or_insert_with(|| judge(&subject)).clone();
                let mut of_files = named::judge(&subject, &group.files).findings;
                of_files.retain(|finding| is_worth_a_word(finding) && !named::is_moot(finding, &found));
                found.append(&mut of_files);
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

/// The findings about settings that are no group's, such as those on a node's disk.
pub fn component(resolved: &Resolved, component: Component, settings: &Settings) -> Vec<Finding> {
    judge(&Subject::new(resolved, component, settings))
}

/// The findings about the files that one group's flags name.
pub fn named_files(resolved: &Resolved, group: &Group) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (component, judged) in judge_files(resolved, group) {
        let found = judged.findings.into_iter().filter(is_worth_a_word);
        findings.extend(found.map(|finding| Finding { nodes: group.nodes.clone(), ..finding.component(component) }));
    }
    findings
}

/// The node's paths that the rules ask for and `group.files` lacks. Once those are added, they may name more.
pub fn unseen_files(resolved: &Resolved, group: &Group) -> Vec<String> {
    let judged = judge_files(resolved, group).into_iter();
    Vec::from_iter(judged.flat_map(|(_, judged)| judged.unseen).collect::<BTreeSet<String>>())
}

fn judge_files(resolved: &Resolved, group: &Group) -> Vec<(Component, named::Judged)> {
    let mut judged = Vec::new();
    for (&component, settings) in group.components.iter().filter(|(component, _)| named::concerns(**component)) {
        judged.push((component, named::judge(&Subject::new(resolved, component, settings), &group.files)));
    }
    judged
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
    findings.retain(is_worth_a_word);
    findings
}

/// What a tool chose is worth a word only if it is fatal, and what kubeadm chose never is.
fn is_worth_a_word(finding: &Finding) -> bool {
    finding.origin.is_written() || finding.is_error() && finding.origin.layer > Layer::Kubeadm
}
