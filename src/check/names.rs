//! Names that a catalog lacks, and the forms of Kubernetes' own names.

use super::subject::Subject;
use crate::catalog::{Absence, Topic};
use crate::finding::{Code, Finding, Severity, nearest};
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
        let severity = subject.severity_of_unknown(self.topic);
        let finding = match subject.facts.absence(self.topic, name) {
            Some(absence @ Absence::Removed { .. }) => {
                let help = subject.facts.notes(name).replacement.unwrap_or("take it out");
                let message = format!("{program} has no {noun} `{name}`: it was {absence}");
                self.removed.finding(Severity::Error, at, message).help(help)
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

    fn guess(&self, subject: &Subject, name: &str) -> String {
        if name.trim().is_empty() {
            return "take out the stray comma".into();
        }
        if subject.facts.knows(self.topic, name.trim()) {
            return "take out the space beside it".into();
        }
        match nearest(name, subject.facts.names(self.topic)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("take it out; `burgee catalog` lists each {}", self.noun),
        }
    }
}

/// Lower-case letters, digits and inner hyphens, up to 63.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-")
}

/// A label's key: a name, with or without a domain and a slash before it.
pub fn is_qualified_name(text: &str) -> bool {
    let is_part = |part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-");
    let (domain, name) = text.split_once('/').map_or((None, text), |(domain, name)| (Some(domain), name));
    domain.is_none_or(|domain| domain.len() <= 253 && domain.split('.').all(is_part))
        && !name.is_empty()
        && is_label_value(name)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_word(text: &str, is_letter: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(is_letter) && text.ends_with(is_letter) && text.chars().all(|c| is_letter(c) || inner.contains(c))
}
