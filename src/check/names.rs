//! Names that a catalog lacks, and the forms of Kubernetes' own names.

use super::subject::Subject;
use crate::catalog::{Absence, Topic, Version};
use crate::finding::{Code, Finding, Severity, did_you_mean};
use crate::source::Origin;

/// A kind of name that a component looks up.
pub struct Lookup {
    pub topic: Topic,
    pub noun: &'static str,
    pub unknown: &'static Code,
    pub removed: &'static Code,
}

impl Lookup {
    /// Says why the component lacks a name: it was removed, it comes later, or it is mistyped.
    pub fn missing(&self, subject: &Subject, name: &str, at: &Origin) -> Finding {
        let (noun, program) = (self.noun, subject.program());
        let severity = subject.severity_of_name(self.topic, name);
        let finding = match subject.facts.absence(self.topic, name) {
            Some(absence @ Absence::Removed { .. }) => {
                let message = format!("{program} has no {noun} `{name}`: it was {absence}");
                subject.with_replacement(name, self.removed.error(at, message).help("take it out"))
            }
            Some(absence) => {
                let message = format!("{program} has no {noun} `{name}`: it is {absence}");
                self.unknown.finding(severity, at, message).help("take it out until the cluster is upgraded")
            }
            None => {
                let message = match severity {
                    Severity::Error => format!("{program} has no {noun} `{name}`"),
                    _ => format!("the {noun} `{name}` is not in the catalog for {program}"),
                };
                self.unknown.finding(severity, at, message).help(self.guess(subject, name))
            }
        };
        finding.setting(name)
    }

    /// For a name that a patch release added to its minor.
    pub fn too_early(&self, subject: &Subject, name: &str, first_patch: u32, at: &Origin) -> Option<Finding> {
        let version = subject.settings.version;
        if version.series() != subject.facts.minor || version.patch >= first_patch {
            return None;
        }
        // A version that is written with no patch number has 0 for one.
        let severity = if version.patch == 0 { Severity::Warning } else { subject.severity_of_unknown(self.topic) };
        let added = Version { patch: first_patch, ..version };
        let message = format!("{} {version} has no {} `{name}`: it is added in {added}", subject.component, self.noun);
        let finding = self.unknown.finding(severity, at, message).setting(name);
        Some(finding.help(format!("take it out, or use {added} or later")))
    }

    fn guess(&self, subject: &Subject, name: &str) -> String {
        if name.trim().is_empty() {
            return "take out the stray comma".into();
        }
        if subject.facts.knows(self.topic, name.trim()) {
            return "take out the space beside it".into();
        }
        did_you_mean(name, subject.facts.names(self.topic))
            .unwrap_or_else(|| format!("take it out; `burgee catalog` lists each {}", self.noun))
    }
}
