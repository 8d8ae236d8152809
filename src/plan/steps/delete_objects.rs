//! The step that deletes objects which have left the addons.

use std::fmt;

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::model::cluster::{Object, ObjectId};
use crate::plan::change::as_text;
use crate::report::count;

/// Deletes them in this order, unless one is no longer what the plan saw.
#[derive(Clone, Serialize)]
pub struct DeleteObjects {
    pub objects: Vec<Doomed>,
    /// Until their finalizers have run.
    pub waits: bool,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Doomed {
    #[serde(rename = "object", serialize_with = "as_text")]
    pub id: ObjectId,
    pub api_version: String,
    pub uid: String,
}

impl Doomed {
    /// `stored` is the object as the API has it.
    pub fn of(stored: &Object) -> Self {
        let text = |value: &Json| value.as_str().unwrap_or_default().to_owned();
        let (api_version, uid) = (text(&stored.json["apiVersion"]), text(&stored.json["metadata"]["uid"]));
        Self { id: stored.id.clone(), api_version, uid }
    }

    /// As little as names it to kubectl.
    pub fn to_manifest(&self) -> Json {
        let mut metadata = json!({"name": self.id.name});
        if let Some(namespace) = &self.id.namespace {
            metadata["namespace"] = namespace.as_str().into();
        }
        json!({"apiVersion": self.api_version, "kind": self.id.kind, "metadata": metadata})
    }
}

impl fmt::Display for DeleteObjects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "delete {}", count(self.objects.len(), "dropped object"))
    }
}
