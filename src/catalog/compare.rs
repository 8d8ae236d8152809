//! Facts put into words, and what differs between two minors.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value as Json;

use super::record::Record;
use super::{Evidence, Facts, Field, Flag, Gate, Topic};

/// One fact of any topic. What does not apply to the topic is left out of its JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<&'static str>,
    /// For a plugin or controller, whether it is on. Null if there is none, or it is not known.
    pub default: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deprecated: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub locked: bool,
    /// The gates that must be on while this one is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<&'static str>,
    /// The patch release that added it, if the minor did not start with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_patch: Option<u32>,
}

/// A name that two minors describe differently. It is `None` where it does not exist.
#[derive(Debug)]
pub struct Difference {
    pub topic: Topic,
    pub name: &'static str,
    pub from: Option<Description>,
    pub to: Option<Description>,
    /// One side is only assumed.
    pub uncertain: bool,
}

impl Facts {
    pub fn describe(&self, topic: Topic, name: &str) -> Option<Description> {
        let record = self.record(topic, name)?;
        let if_later = |patch: u32| if patch > 0 { Some(patch) } else { None };
        Some(match topic {
            Topic::Flag => {
                let Flag { kind, default, deprecated, hidden, first_patch, .. } = Flag::of(record)?;
                let (kind, repeat) = (Some(kind.name()), Some(kind.repeat().name()));
                let first_patch = if_later(first_patch);
                Description { kind, default, repeat, deprecated, hidden, first_patch, ..Description::default() }
            }
            Topic::Gate => {
                let gate = Gate::of(record)?;
                Description {
                    stage: Some(gate.stage.name()),
                    default: gate.default.into(),
                    locked: gate.locked,
                    needs: gate.needs().collect(),
                    first_patch: if_later(gate.first_patch),
                    ..Description::default()
                }
            }
            Topic::Field => Description {
                kind: Some(Field::of(record)?.kind.name()),
                default: self.field_default(record).unwrap_or_default(),
                ..Description::default()
            },
            Topic::ConfigDefault => Description { default: self.config_default(name)?, ..Description::default() },
            Topic::AdmissionPlugin | Topic::Controller | Topic::SchedulerPlugin => {
                Description { default: (record.detail == "on").into(), ..Description::default() }
            }
        })
    }

    /// An object's defaults are told by its own fields.
    fn field_default(&self, record: &Record) -> Option<Json> {
        let pointer = record.name.strip_prefix(&self.config()?.key(""))?;
        if record.detail.starts_with("object") { None } else { self.config_default(pointer) }
    }

    pub fn evidence(&self, topic: Topic, name: &str) -> Option<Evidence> {
        self.record(topic, name).map(|record| record.evidence)
    }

    /// What is added, removed or changed on the way to `other`. A field's default is told with the field, and
    /// the fields of one that comes or goes are not told again.
    pub fn differences(&self, other: &Self) -> Vec<Difference> {
        let names: BTreeSet<_> = self.records.iter().chain(&other.records).map(|r| (r.topic, r.name)).collect();
        let comes_or_goes = |name: &str| self.knows(Topic::Field, name) != other.knows(Topic::Field, name);
        let is_told = |&(topic, name): &(Topic, &str)| match topic {
            Topic::Field => !name.rsplit_once('/').is_some_and(|(parent, _)| comes_or_goes(parent)),
            topic => topic != Topic::ConfigDefault,
        };
        let compare = |(topic, name)| Difference {
            topic,
            name,
            from: self.describe(topic, name),
            to: other.describe(topic, name),
            uncertain: [self, other].iter().any(|facts| facts.evidence(topic, name) == Some(Evidence::Assumed)),
        };
        names.into_iter().filter(is_told).map(compare).filter(|difference| difference.from != difference.to).collect()
    }
}
