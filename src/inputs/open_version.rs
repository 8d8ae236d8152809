//! A template or a cloud-init file may leave the version open. Its errors are then tried on every version that fits.

use std::ops::RangeInclusive;

use super::doubt::{Doubts, disputed};
use super::{Given, Options, Reading, Stage};
use crate::catalog::Version;
use crate::finding::Finding;
use crate::kubeadm::release::API_VERSIONS;

/// A kubeadm that draws one of these has passed over some text, and so cannot vouch for it.
const UNREAD: [&str; 2] = ["kubeadm-api-version", "patch-skipped"];

/// The version that a reading is judged by, if that is only a guess. A tool that writes kubeadm's file doubts its own.
pub(super) fn guess_of((resolution, reader): &Reading, options: &Options) -> Option<Version> {
    let (resolved, reader) = (resolution.resolved.as_ref()?, reader.as_ref()?);
    let is_open = options.kubernetes.is_none() && resolved.written_version.is_none();
    if is_open && reader.kind().has_kubeadm_file { Some(resolved.version) } else { None }
}

/// Gives a text to `stage`, and softens the errors that rest on a guess.
pub(super) fn read(given: &Given, stage: Stage) -> Reading {
    let mut reading = stage(given.with_options(given.options));
    if let Some(guess) = guess_of(&reading, given.options) {
        let findings = &mut reading.0.findings;
        let errors = findings.iter().filter(|finding| finding.is_error()).cloned().collect();
        doubts(errors, findings, guess, given, stage).soften(findings);
    }
    reading
}

/// Those of the `errors` that another version does not draw. `of_guess` is all that was found in the text.
pub(super) fn doubts(errors: Vec<Finding>, of_guess: &[Finding], guess: Version, text: &Given, stage: Stage) -> Doubts {
    let dispute = |version: Version, errors: &mut Vec<Finding>| {
        let options = Options { kubernetes: Some(version), ..text.options.clone() };
        let (other, _) = stage(text.with_options(&options));
        if other.resolved.is_none() || unread_parts(&other.findings) > unread_parts(of_guess) {
            return Vec::new();
        }
        disputed(errors, &other.findings, &[])
    };
    let mut doubts = Doubts::default();
    doubts.add_by_version(errors, guess, possible_minors(text.source.text()), text.catalogs, dispute);
    doubts
}

fn unread_parts(findings: &[Finding]) -> usize {
    findings.iter().filter(|finding| finding.is_error() && UNREAD.contains(&finding.code.name)).count()
}

/// Those that take a version of kubeadm's API which the text names.
fn possible_minors(text: &str) -> RangeInclusive<u32> {
    let named = API_VERSIONS.into_iter().filter(|(name, _)| text.contains(&format!("kubeadm.k8s.io/{name}")));
    named.map(|(_, minors)| minors).reduce(|older, newer| *older.start()..=*newer.end()).unwrap_or(0..=u32::MAX)
}
