//! What differs, as a plan shows it.

use std::fmt;

use serde::Serialize;
use serde_json::Value as Json;

use crate::catalog::Component;
use crate::model::cluster::Node;
use crate::source::Origin;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// `None` for one of kubeadm's ConfigMaps.
    pub node: Option<String>,
    #[serde(serialize_with = "as_text")]
    pub component: Subject,
    #[serde(serialize_with = "as_text")]
    pub setting: SettingName,
    /// Null where it is not set. Secrets are masked.
    pub from: Json,
    pub to: Json,
    /// The component's own default, where one side is not set.
    #[serde(skip_serializing_if = "Json::is_null")]
    pub default: Json,
    /// Where `to` was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Component(Component),
    /// Its labels, taints, files and membership.
    Node,
    Certificates,
    /// A systemd unit other than the kubelet's.
    Service(String),
    /// One of kubeadm's.
    ConfigMap(&'static str),
    CoreDns,
    Addon(String),
    EmptyPool(String),
    /// What belongs to no node and no object.
    ClusterFile,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SettingName {
    /// A key of [`Values`](super::Values): a flag, a field or a part of a pod.
    Key(String),
    /// The process is replaced, although its settings stay.
    Process,
    Version,
    Enabled,
    /// Words for people, on which nothing may depend.
    Words(String),
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileDiff {
    /// With `setting`, those of the change that it belongs to.
    #[serde(serialize_with = "as_text")]
    pub component: Subject,
    pub setting: String,
    /// The path on the node, or only the name of a `$file`.
    pub file: String,
    pub nodes: Vec<String>,
    pub empty_pools: Vec<String>,
    /// A unified diff, with secrets masked. A line that starts with `\` is a remark.
    pub lines: Vec<String>,
}

/// It has no value, which may be secret.
#[derive(Clone, Serialize)]
pub struct IdleEdit {
    pub key: String,
    /// In the old file, if only that has the key.
    pub origin: Origin,
}

impl Change {
    pub fn new(
        component: impl Into<Subject>,
        setting: impl Into<SettingName>,
        from: impl Into<Json>,
        to: impl Into<Json>,
    ) -> Self {
        let (component, setting) = (component.into(), setting.into());
        Self { node: None, component, setting, from: from.into(), to: to.into(), default: Json::Null, origin: None }
    }

    pub fn on(self, node: &Node) -> Self {
        Self { node: Some(node.name.clone()), ..self }
    }

    pub fn key(&self) -> Option<&str> {
        match &self.setting {
            SettingName::Key(key) => Some(key),
            _ => None,
        }
    }
}

impl From<Component> for Subject {
    fn from(component: Component) -> Self {
        Self::Component(component)
    }
}

impl<T: Into<String>> From<T> for SettingName {
    fn from(words: T) -> Self {
        Self::Words(words.into())
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Component(component) => f.pad(component.name()),
            Self::Node => f.pad("node"),
            Self::Certificates => f.pad("certificates"),
            Self::Service(unit) => f.pad(unit),
            Self::ConfigMap(name) => f.pad(name),
            Self::CoreDns => f.pad("coredns"),
            Self::Addon(name) => f.pad(&format!("addon {name}")),
            Self::EmptyPool(name) => f.pad(&format!("empty pool {name}")),
            Self::ClusterFile => f.pad("cluster file"),
        }
    }
}

impl fmt::Display for SettingName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Key(text) | Self::Words(text) => text.as_str(),
            Self::Process => "process",
            Self::Version => "version",
            Self::Enabled => "enabled",
        })
    }
}

pub(super) fn as_text<S: serde::Serializer>(value: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}
