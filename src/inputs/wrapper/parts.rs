//! An input may hold several clusters, and a cluster nodes of several versions. Each such part is judged alone.

use std::ops::Range;

use super::{Budget, Outcome};
use crate::catalog::{Catalogs, Component, Version};
use crate::check::run;
use crate::finding::Finding;
use crate::inputs::doubt::{self, Doubts};
use crate::inputs::kubeadm::{ASSUMED_VERSION, PATCHES_NOT_READ, measured, release_of};
use crate::inputs::{Given, Resolution};
use crate::model::Resolved;
use crate::source::Origin;

/// What an input says of the version of some nodes.
pub struct Release {
    pub written: Option<Version>,
    /// Where it is written, or would be.
    pub origin: Origin,
    /// The tool's own name for it.
    pub setting: &'static str,
    /// The oldest minor that the tool sets up.
    pub oldest: u32,
    /// What the tool most likely runs where none is written, if it has a choice of its own.
    pub guess: Option<Version>,
}

#[derive(Default)]
pub struct Parts {
    parts: Vec<Part>,
    names_patches: bool,
}

struct Part {
    /// Among those of the whole input.
    groups: Range<usize>,
    version: Version,
    version_origin: Origin,
    written_version: Option<Version>,
    doubts: Doubts,
}

impl Parts {
    /// Adds to `whole` what `resolve` gives for the version to judge by.
    pub fn add(
        &mut self,
        whole: &mut Resolution,
        given: &Given,
        release: &Release,
        resolve: impl Fn(Version) -> Outcome,
    ) {
        let asked = given.options.kubernetes;
        let version = asked.unwrap_or_else(|| release.choose(given.catalogs, &mut whole.findings));
        let mut outcome = resolve(version);
        if asked.or(release.written).is_none() {
            release.doubt_the_guess(&mut outcome, &resolve);
        }
        let Outcome { resolved, mut findings, doubts, names_patches, .. } = outcome;
        self.names_patches |= names_patches;
        doubts.soften(&mut findings);
        whole.findings.extend(findings);

        let version_origin = if asked.is_some() { Origin::default() } else { release.origin.clone() };
        let all = whole.resolved.get_or_insert_with(|| Resolved {
            written_version: release.written,
            ..Resolved::new(given.catalogs, version, version_origin.clone(), Vec::new())
        });
        let start = all.groups.len();
        all.groups.extend(resolved.groups);
        let groups = start..all.groups.len();
        self.parts.push(Part { groups, version, version_origin, written_version: release.written, doubts });
    }

    pub fn finish(&self, mut whole: Resolution, given: &Given, budget: &Budget) -> Resolution {
        if given.options.patches.is_some() && !self.names_patches {
            let message = "`--patches` has no effect: no node tells kubeadm of a folder of patches";
            let finding = PATCHES_NOT_READ.warning(&Origin::of_path(given.input.path()), message);
            whole.findings.push(finding.help("write `patches.directory` beside `nodeRegistration`"));
        }
        budget.refusal(given).map_or(whole, Resolution::refused)
    }

    /// What the rules find in each part.
    pub fn judge(&self, whole: &Resolved) -> Vec<Finding> {
        let mut findings = Vec::new();
        for part in &self.parts {
            let groups = whole.groups.get(part.groups.clone()).unwrap_or_default().to_vec();
            let mut found = run(&Resolved {
                written_version: part.written_version,
                conventions: whole.conventions,
                ..Resolved::new(whole.catalogs, part.version, part.version_origin.clone(), groups)
            });
            part.doubts.soften(&mut found);
            findings.extend(found);
        }
        findings
    }
}

impl Release {
    fn choose(&self, catalogs: Catalogs, findings: &mut Vec<Finding>) -> Version {
        match self.written {
            Some(version) if version.series() >= Catalogs::OLDEST => version,
            Some(version) => {
                let oldest = release_of(Catalogs::OLDEST, catalogs);
                let message = format!("burgee knows nothing of {version}, so this is judged as {oldest}");
                let finding = ASSUMED_VERSION.warning(&self.origin, message).setting(self.setting);
                findings.push(finding.help("expect findings that hold only there"));
                oldest
            }
            None => {
                let version = self.guess.unwrap_or_else(|| newest_measured(catalogs));
                let message = format!("no exact version is written, so this is judged as {version}");
                let finding = ASSUMED_VERSION.note(&self.origin, message).setting(self.setting);
                findings.push(finding.help(format!("write the version in `{}`, or pass `--kubernetes`", self.setting)));
                version
            }
        }
    }

    /// An error is only a warning if the input may be meant for a version in which it does not hold.
    fn doubt_the_guess(&self, outcome: &mut Outcome, resolve: &impl Fn(Version) -> Outcome) {
        let Resolved { catalogs, version, .. } = outcome.resolved;
        let of_guess = outcome.all_findings();
        let unread = &outcome.unread;
        let dispute = |other: Version, errors: &mut Vec<Finding>| {
            let other = resolve(other);
            let of_other = other.all_findings();
            // A version with errors of its own is not the one meant, and may not even open the faulty file.
            if !doubt::disputed(&mut errors_of(&of_other), &of_guess, unread).is_empty() {
                return Vec::new();
            }
            doubt::disputed(errors, &of_other, &other.unread)
        };
        outcome.doubts.add_by_version(errors_of(&of_guess), version, self.oldest..=u32::MAX, catalogs, dispute);
    }
}

fn errors_of(findings: &[Finding]) -> Vec<Finding> {
    findings.iter().filter(|finding| finding.is_error()).cloned().collect()
}

fn newest_measured(catalogs: Catalogs) -> Version {
    let mut minors = catalogs.minors(Component::ApiServer.into()).into_iter().rev();
    minors.find_map(|minor| measured(minor, catalogs)).unwrap_or(Catalogs::OLDEST.first_release())
}
