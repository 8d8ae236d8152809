//! What the formats for pull requests share: each finding is one message, pinned to one file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::text::{name_list, safe};
use crate::finding::Finding;
use crate::source::{Place, normalise};

/// One input, and what was found in it and in the files that it names.
pub struct Checked<'a> {
    pub input: &'a Path,
    pub findings: Vec<Finding>,
}

impl Checked<'_> {
    /// Leaves a fault in a file that several inputs share with the first of them.
    ///
    /// `identity` gives the same path for each way to reach one file.
    pub fn join_shared(all: &mut [Self], mut identity: impl FnMut(&Path) -> PathBuf) {
        if all.len() < 2 {
            return;
        }
        let mut spot = |place: &Place| (identity(place.path()), place.bytes().start);
        let mut firsts = HashMap::new();
        for input in 0..all.len() {
            // One input may have several findings that only their messages tell apart.
            let mut counts: HashMap<_, usize> = HashMap::new();
            for finding in std::mem::take(&mut all[input].findings) {
                let here = (input, all[input].findings.len());
                let (owner, index) = match &finding.origin.place {
                    Some(place) => {
                        let fault = (spot(place), finding.code.name, finding.setting.clone());
                        let count = counts.entry(fault.clone()).or_default();
                        *count += 1;
                        *firsts.entry((fault, *count)).or_insert(here)
                    }
                    None => here,
                };
                if owner == input {
                    all[input].findings.push(finding);
                } else {
                    absorb(&mut all[owner].findings[index], finding, &mut spot);
                }
            }
        }
    }

    /// A finding with no line is pinned to the input as a whole, since a review shows none that has no file.
    pub(super) fn file_of<'a>(&'a self, finding: &'a Finding) -> &'a Path {
        finding.origin.place.as_ref().map_or(self.input, Place::path)
    }
}

/// Keeps what only the later finding says. The graver of the two gives the message.
fn absorb(first: &mut Finding, mut later: Finding, spot: &mut impl FnMut(&Place) -> (PathBuf, usize)) {
    if later.severity < first.severity {
        std::mem::swap(first, &mut later);
    }
    if later.message != first.message {
        first.related.extend(first.origin.place.clone().map(|place| (place, later.message)));
    }
    first.related.extend(later.related);
    let mut labels = HashSet::new();
    first.related.retain(|(place, label)| labels.insert((spot(place), label.clone())));
    first.nodes.extend(later.nodes);
    let mut nodes = HashSet::new();
    first.nodes.retain(|node| nodes.insert(node.clone()));
}

/// A path as a repository knows it: with no `.` or `..` inside, and relative if it is below `folder`.
pub(super) fn below(folder: &Path, path: &Path) -> PathBuf {
    let whole = normalise(&folder.join(path));
    match whole.strip_prefix(folder) {
        Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
        Ok(rest) => rest.to_owned(),
        Err(_) => normalise(path),
    }
}

/// The empty place just after this one.
pub(super) fn end_of(place: &Place) -> Place {
    place.source().place(place.bytes().end..place.bytes().end)
}

/// The message, the nodes and the hint.
pub(super) fn lines(finding: &Finding) -> Vec<String> {
    let nodes = (!finding.nodes.is_empty()).then(|| format!("nodes: {}", name_list(&finding.nodes)));
    let hint = finding.help.as_deref().map(|help| format!("hint: {}", safe(help)));
    [safe(&finding.message)].into_iter().chain(nodes).chain(hint).collect()
}
