//! The manifests that are applied to the cluster.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::source::{Origin, mask_line};

/// One file of manifests.
#[derive(Debug)]
pub struct Addon {
    pub path: PathBuf,
    /// Empty where the file is encrypted.
    pub objects: Vec<Arc<Object>>,
    pub unread: Option<Arc<super::Unread>>,
}

impl Addon {
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }
}

/// A Kubernetes object of an addon.
pub struct Object {
    pub id: ObjectId,
    pub json: Json,
    /// The line that it starts at. In a file that holds a Secret, the text of that line is blanked.
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    /// Empty for the core group.
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectId {
    pub fn of(object: &Json) -> Option<Self> {
        let text = |value: &Json| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Some(Self {
            group: text(&object["apiVersion"])?.split_once('/').map_or("", |(group, _)| group).to_owned(),
            kind: text(&object["kind"])?,
            namespace: text(&object["metadata"]["namespace"]),
            name: text(&object["metadata"]["name"])?,
        })
    }

    /// Whether this, as written, is what the API calls `stored`. The API adds a namespace or drops it.
    pub fn names(&self, stored: &Self) -> bool {
        (&self.group, &self.kind, &self.name) == (&stored.group, &stored.kind, &stored.name)
            && stored.namespace.as_deref().is_none_or(|it| it == self.namespace.as_deref().unwrap_or("default"))
    }

    /// The same whether or not the namespace `default` is written out.
    pub fn canonical(&self) -> Self {
        Self { namespace: self.namespace.clone().filter(|it| it != "default"), ..self.clone() }
    }

    /// For a message. A secret may have strayed into any part of it.
    pub fn shown(&self) -> String {
        mask_line(&self.to_string()).into_owned()
    }

    pub fn is_secret(&self) -> bool {
        self.group.is_empty() && self.kind == "Secret"
    }

    pub fn is_definition(&self) -> bool {
        self.group == "apiextensions.k8s.io" && self.kind == "CustomResourceDefinition"
    }

    pub fn is_namespace(&self) -> bool {
        self.group.is_empty() && self.kind == "Namespace"
    }

    pub fn is_claim(&self) -> bool {
        self.group.is_empty() && self.kind == "PersistentVolumeClaim"
    }

    pub fn is_volume(&self) -> bool {
        self.group.is_empty() && self.kind == "PersistentVolume"
    }

    /// Whether its group is one of Kubernetes' own, as opposed to one that a definition may bring.
    pub fn is_built_in(&self) -> bool {
        const GROUPS: [&str; 5] =
            ["rbac.authorization", "networking", "storage", "apiextensions", "admissionregistration"];
        !self.group.contains('.') || self.group.strip_suffix(".k8s.io").is_some_and(|it| GROUPS.contains(&it))
    }
}

impl Object {
    /// kubectl would fill in the namespace of the admin's context. It drops this one for a kind that has none.
    pub fn with_namespace(&self) -> Json {
        let mut json = self.json.clone();
        json["metadata"]["namespace"] = self.id.namespace.as_deref().unwrap_or("default").into();
        json
    }

    /// Whether the other object cannot exist without this one.
    pub fn is_needed_by(&self, other: &ObjectId) -> bool {
        let spec = &self.json["spec"];
        (self.id.is_namespace() && other.namespace.as_ref() == Some(&self.id.name))
            || (self.id.is_definition() && spec["group"] == *other.group && spec["names"]["kind"] == *other.kind)
    }

    /// Masks a Secret's values in what the API says about it.
    pub fn mask(&self, said: &str) -> String {
        if !self.id.is_secret() {
            return said.to_owned();
        }
        let values = ["data", "stringData"].map(|key| self.json[key].as_object());
        let values = values.into_iter().flatten().flat_map(|map| map.values());
        let texts = values.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        texts.fold(said.to_owned(), |said, text| {
            let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
            lines.fold(said, |said, line| said.replace(line, "***"))
        })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// It may hold secrets.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.id)
    }
}
