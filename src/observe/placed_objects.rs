//! The record, in the cluster, of the addons' objects that are burgee's to delete.
//!
//! It only says where to look. Each object's own annotation decides.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::api::Api;
use crate::model::cluster::ObjectId;

const VERSION: &str = "1";

/// The name of each object's addon, by the object's canonical name.
#[derive(Clone, Default)]
pub struct PlacedObjects(pub BTreeMap<ObjectId, String>);

/// It has no API version, which may be gone by the time that the object is looked for.
#[derive(Serialize, Deserialize)]
struct Line {
    addon: String,
    group: String,
    kind: String,
    namespace: Option<String>,
    name: String,
}

impl PlacedObjects {
    /// In kube-system.
    pub const CONFIG_MAP: &str = "burgee-addons";

    /// Empty if the cluster has no record, and `None` if it has one that this release cannot read.
    pub fn of(api: &Api) -> Option<Self> {
        let Some(stored) = api.object("ConfigMap", Self::CONFIG_MAP) else { return Some(Self::default()) };
        let text = stored["data"]["objects"].as_str().filter(|_| stored["data"]["version"] == VERSION)?;
        let entry = |line: &str| {
            let Line { addon, group, kind, namespace, name } = serde_json::from_str(line).ok()?;
            Some((ObjectId { group, kind, namespace, name }, addon))
        };
        text.lines().map(entry).collect::<Option<_>>().map(Self)
    }

    pub fn to_manifest(&self) -> Json {
        let line = |(id, addon): (&ObjectId, &String)| {
            let ObjectId { group, kind, namespace, name } = id.clone();
            json!(Line { addon: addon.clone(), group, kind, namespace, name }).to_string() + "\n"
        };
        let objects: String = self.0.iter().map(line).collect();
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": Self::CONFIG_MAP, "namespace": "kube-system"},
            "data": {"version": VERSION, "objects": objects},
        })
    }
}
