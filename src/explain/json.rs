//! An explanation as JSON, written straight from the shared settings so that many nodes cost little.

use std::collections::BTreeMap;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value as Json;

use super::{Explanation, Shown};
use crate::model::Setting;
use crate::report::SCHEMA_VERSION;
use crate::source::Origin;

impl Serialize for Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut document = serializer.serialize_map(None)?;
        document.serialize_entry("schemaVersion", &SCHEMA_VERSION)?;
        document.serialize_entry("nodes", &Nodes(self))?;
        document.end()
    }
}

struct Nodes<'a>(&'a Explanation);

impl Serialize for Nodes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let groups = self.0.groups.iter();
        serializer.collect_map(groups.flat_map(|group| group.nodes.iter().map(|node| (node, &group.components))))
    }
}

impl Serialize for Shown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let sections = [("flags", &self.flags), ("config", &self.config)];
        serializer.collect_map(sections.map(|(name, settings)| {
            let each = settings.iter().map(|(name, setting)| (name, SettingJson::of(name, setting, self)));
            (name, each.collect::<BTreeMap<_, _>>())
        }))
    }
}

#[derive(serde::Serialize)]
struct SettingJson<'a> {
    value: &'a Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unless: Option<&'static str>,
    origin: &'a Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    unset: Option<&'a Origin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    controls: Vec<&'static str>,
    overridden: Vec<BeatenJson<'a>>,
}

#[derive(serde::Serialize)]
struct BeatenJson<'a> {
    value: &'a Json,
    origin: &'a Origin,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    controls: Vec<&'static str>,
}

impl<'a> SettingJson<'a> {
    fn of(name: &str, setting: &'a Setting, shown: &Shown) -> Self {
        let controls = &shown.controls;
        let overridden = setting.overridden.iter().map(|lost| BeatenJson {
            value: &lost.value,
            origin: &lost.origin,
            controls: controls.met_by(name, &lost.origin),
        });
        Self {
            value: &setting.value,
            reason: setting.unknown.as_deref(),
            unless: shown.exceptions.get(name).copied(),
            origin: &setting.origin,
            unset: setting.unset.as_ref(),
            controls: controls.met_by(name, &setting.origin),
            overridden: overridden.collect(),
        }
    }
}
