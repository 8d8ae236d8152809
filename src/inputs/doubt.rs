//! An error that rests on a guess, such as that of the version, is only a warning.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::kubeadm::release_of;
use crate::catalog::{Catalogs, Component, Minor, Version};
use crate::finding::{Finding, Severity};
use crate::source::Place;

/// Each doubt is held against each finding.
const MAX_DOUBTS: usize = 1_000;

/// Errors that may not come to pass, each with the words that end "this is an error unless".
#[derive(Default)]
pub struct Doubts(Vec<(Finding, &'static str)>);

impl Doubts {
    pub fn add(&mut self, errors: Vec<Finding>, unless: &'static str) {
        let room = MAX_DOUBTS.saturating_sub(self.0.len());
        self.0.extend(errors.into_iter().take(room).map(|error| (error, unless)));
    }

    /// Adds those of the errors found for `guess` that do not hold in all of `minors`, whose end may be left open.
    /// `dispute` does what [`disputed`] does, for one other version.
    pub fn add_by_version(
        &mut self,
        mut errors: Vec<Finding>,
        guess: Version,
        minors: RangeInclusive<u32>,
        catalogs: Catalogs,
        dispute: impl Fn(Version, &mut Vec<Finding>) -> Vec<Finding>,
    ) {
        let newest = catalogs.minors(Component::ApiServer.into()).into_iter().max().unwrap_or(Catalogs::OLDEST);
        let known = Catalogs::OLDEST.1..=newest.1;
        for minor in known.rev().filter(|minor| minors.contains(minor) && *minor != guess.minor) {
            if errors.is_empty() {
                return;
            }
            let doubted = dispute(release_of(Minor(1, minor), catalogs), &mut errors);
            self.add(doubted, "the cluster has another version");
        }
    }

    pub fn soften(&self, findings: &mut [Finding]) {
        for finding in findings.iter_mut().filter(|finding| finding.is_error()) {
            let doubt = self.0.iter().find(|(it, _)| it.origin == finding.origin && it.message == finding.message);
            if let Some((_, unless)) = doubt {
                finding.severity = Severity::Warning;
                finding.message = format!("{}; this is an error unless {unless}", finding.message);
            }
        }
    }
}

/// Takes out and gives back the errors that another reading of the input does not draw.
/// That reading says nothing of the text in `unread`.
pub fn disputed(errors: &mut Vec<Finding>, of_other: &[Finding], unread: &[Place]) -> Vec<Finding> {
    let is_unread =
        |place: &Place| unread.iter().any(|it| it.path() == place.path() && it.bytes().contains(&place.bytes().start));
    // All that one setting carries stands at its key.
    let carried = |it: &Finding| it.origin.via.as_ref().and(it.setting.clone());
    let exactly = |it: &Finding| (format!("{:?}", it.origin.place), carried(it));
    // The same fault may stand at a key or at its value, and is a warning where a version's facts are incomplete.
    let roughly = |it: &Finding| (it.origin.place.as_ref().map(Place::to_string), carried(it), it.code.name);
    let failing: HashSet<_> = of_other.iter().filter(|it| it.is_error()).map(exactly).collect();
    let alike: HashSet<_> = of_other.iter().filter(|it| it.severity != Severity::Note).map(roughly).collect();
    let stands = |error: &Finding| {
        failing.contains(&exactly(error))
            || alike.contains(&roughly(error))
            || error.origin.place.as_ref().is_some_and(is_unread)
    };
    errors.extract_if(.., |error| !stands(error)).collect()
}
