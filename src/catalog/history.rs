//! When a name came or went.

use super::record::Record;
use super::{Evidence, Facts, Minor, Topic};

/// Why a minor lacks a name that another minor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// The first minor that surely lacks it. If not `exact`, it may have gone earlier, in a minor that has no binary.
    Removed { minor: Minor, exact: bool },
    /// The first minor that surely has it. If not `exact`, it may have come earlier.
    Added { minor: Minor, exact: bool },
}

impl Absence {
    pub fn minor(self) -> Minor {
        let (Self::Removed { minor, .. } | Self::Added { minor, .. }) = self;
        minor
    }
}

impl std::fmt::Display for Absence {
    /// As in `removed in 1.27` or `added by 1.29`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (verb, minor, exact) = match *self {
            Self::Removed { minor, exact } => ("removed", minor, exact),
            Self::Added { minor, exact } => ("added", minor, exact),
        };
        write!(f, "{verb} {} {minor}", if exact { "in" } else { "by" })
    }
}

impl Facts {
    /// For a name that these facts lack: the minor that removed it, or else the one that adds it.
    pub fn absence(&self, topic: Topic, name: &str) -> Option<Absence> {
        let name = if topic == Topic::Flag { self.spell_flag(name) } else { name.into() };
        if self.knows(topic, &name) {
            return None;
        }
        let table = &self.program.embedded().table;
        let all = self.program.records().iter();
        let spans: Vec<&Record> = all.filter(|record| record.topic == topic && record.name == name).collect();
        let is_sure = |record: &Record| record.evidence != Evidence::Assumed;
        if let Some(last) = spans.iter().rfind(|record| record.first < self.minor) {
            let gone = last.last.next();
            // Otherwise only a learned binary shows that it is gone.
            let is_recorded = gone <= self.minor && table.minors().any(|minor| minor == gone);
            let minor = if is_recorded { gone } else { self.minor };
            return Some(Absence::Removed { minor, exact: is_recorded && is_sure(last) });
        }
        let first = spans.first().filter(|record| record.first > self.minor)?;
        let sure = spans.iter().find(|record| is_sure(record)).unwrap_or(first);
        Some(Absence::Added { minor: sure.first, exact: is_sure(first) })
    }
}
