//! An input may hold several clusters, and a cluster nodes of several versions. Each such part is judged alone.

use std::ops::Range;

use super::outcome::Doubt;
use super::{Budget, Outcome};
use crate::catalog::{Catalogs, Component, Minor, Version};
use crate::check::run;
use crate::finding::Finding;
use crate::inputs::kubeadm::{ASSUMED_VERSION, measured, release_of};
use crate::inputs::{Given, Resolution};
use crate::model::Resolved;
use crate::source::Origin;

/// A flag or a gate lives for at least this many minors.
const MINORS_A_STEP: usize = 3;

/// What an input says of the version of some nodes.
pub struct Release {
    pub written: Option<Version>,
    /// Where it is written, or would be.
    pub origin: Origin,
    /// The tool's own name for it.
    pub setting: &'static str,
    /// The oldest minor that the tool sets up.
    pub oldest: u32,
    /// The newest that the input can be meant for.
    pub newest: u32,
}

#[derive(Default)]
pub struct Parts(Vec<Part>);

struct Part {
    /// Among those of the whole input.
    groups: Range<usize>,
    version: Version,
    version_origin: Origin,
    written_version: Option<Version>,
    doubts: Vec<Doubt>,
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
        let Outcome { resolved, mut findings, doubts, .. } = outcome;
        soften(&mut findings, &doubts);
        whole.findings.extend(findings);

        let version_origin = if asked.is_some() { Origin::default() } else { release.origin.clone() };
        let all = whole.resolved.get_or_insert_with(|| Resolved {
            written_version: release.written,
            ..Resolved::new(given.catalogs, version, version_origin.clone(), Vec::new())
        });
        let start = all.groups.len();
        all.groups.extend(resolved.groups);
        let groups = start..all.groups.len();
        self.0.push(Part { groups, version, version_origin, written_version: release.written, doubts });
    }

    pub fn finish(whole: Resolution, given: &Given, budget: &Budget) -> Resolution {
        budget.refusal(given).map_or(whole, Resolution::refused)
    }

    /// What the rules find in each part.
    pub fn judge(&self, whole: &Resolved) -> Vec<Finding> {
        let mut findings = Vec::new();
        for part in &self.0 {
            let groups = whole.groups.get(part.groups.clone()).unwrap_or_default().to_vec();
            let mut found = run(&Resolved {
                written_version: part.written_version,
                conventions: whole.conventions,
                ..Resolved::new(whole.catalogs, part.version, part.version_origin.clone(), groups)
            });
            found.retain(|finding| !is_choice_of_dns(finding));
            soften(&mut found, &part.doubts);
            findings.extend(found);
        }
        findings
    }
}

/// A flag may beat the DNS address that kubeadm makes from the service subnet, which still takes effect.
fn is_choice_of_dns(finding: &Finding) -> bool {
    let is_subnet = |via: &str| via.ends_with("serviceSubnet") || via.ends_with("services.cidrBlocks");
    finding.code.name == "overridden-field" && finding.origin.via.as_deref().is_some_and(is_subnet)
}

fn soften(findings: &mut [Finding], doubts: &[Doubt]) {
    for finding in findings {
        doubts.iter().for_each(|doubt| doubt.soften(finding));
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
                let mut minors = self.minors(catalogs);
                minors.retain(|minor| minor.1 <= self.newest);
                let newest = || release_of(minors.last().copied().unwrap_or(Catalogs::OLDEST), catalogs);
                let version = minors.iter().rev().find_map(|minor| measured(*minor, catalogs)).unwrap_or_else(newest);
                let message = format!("no exact version is written, so this is judged as {version}");
                let finding = ASSUMED_VERSION.note(&self.origin, message).setting(self.setting);
                findings.push(finding.help(format!("write the version in `{}`, or pass `--kubernetes`", self.setting)));
                version
            }
        }
    }

    fn minors(&self, catalogs: Catalogs) -> Vec<Minor> {
        let newest = catalogs.minors(Component::ApiServer.into()).into_iter().max().unwrap_or(Catalogs::OLDEST);
        (self.oldest..=newest.1).map(|minor| Minor(1, minor)).collect()
    }

    /// An error stays one only if it holds for other versions too.
    fn doubt_the_guess(&self, outcome: &mut Outcome, resolve: &impl Fn(Version) -> Outcome) {
        let Resolved { catalogs, version, .. } = outcome.resolved;
        let mut errors = outcome.errors();
        let mut doubted: Vec<Finding> = errors.extract_if(.., |it| it.code.name.starts_with("removed-")).collect();
        let others = self.minors(catalogs).into_iter().rev().step_by(MINORS_A_STEP).chain([Minor(1, self.oldest)]);
        for minor in others.filter(|minor| *minor != version.series()) {
            if errors.is_empty() {
                break;
            }
            doubted.extend(resolve(release_of(minor, catalogs)).disputed(&mut errors));
        }
        outcome.doubt(doubted, "the cluster has another version");
    }
}
