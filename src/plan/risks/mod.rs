//! The changes that break a cluster while it stays green, and those that `apply` cannot make at all.

pub mod access;
pub mod cluster;
pub mod dropped;
pub mod encryption;
pub mod node;
pub mod offline;
pub mod restore;
pub mod settings;

use std::collections::BTreeMap;

use crate::finding::{Code, Finding};
use crate::model::cluster::Node;
use crate::source::Origin;

pub fn on(mut finding: Finding, node: &Node) -> Finding {
    finding.nodes.push(node.name.clone());
    finding
}

/// Makes one finding of those that differ only in their node, and puts the gravest first.
pub fn merge(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut merged, mut known) = (Vec::<Finding>::new(), BTreeMap::new());
    for finding in findings {
        // A note must not hide a refusal in the same words.
        let key = (finding.code.name, finding.severity, finding.message.clone(), finding.origin.to_string());
        let at = *known.entry(key).or_insert(merged.len());
        match merged.get_mut(at) {
            Some(first) => first.nodes.extend(finding.nodes),
            None => merged.push(finding),
        }
    }
    merged.iter_mut().for_each(|finding| finding.nodes.dedup());
    merged.sort_by_key(|finding| finding.severity);
    merged
}

/// A warning whose hint is the safe sequence.
pub fn risk(code: &'static Code, at: &Origin, message: impl Into<String>) -> Finding {
    code.warning(at, message).help(safe_sequence(code))
}

/// The second paragraph of a risk's details, as a hint.
pub fn safe_sequence(code: &Code) -> String {
    let sentence = code.details.rsplit("\n\n").next().unwrap_or_default().trim_end_matches('.');
    sentence[..1].to_lowercase() + &sentence[1..]
}
