//! The settings that an input gives each node. Every rule and `explain` read only this.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::cluster::Cluster;
use super::{Conventions, Handover, HostFile, HostFiles, Target};
use crate::catalog::{Catalogs, Component, Version};
use crate::kubeadm::Launch;
use crate::source::{Origin, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    ControlPlane,
    Worker,
}

#[derive(Debug)]
pub struct Resolved {
    /// The facts that the input was resolved by.
    pub catalogs: Catalogs,
    /// The version that the input was judged by.
    pub version: Version,
    pub version_origin: Origin,
    /// The version that the input names, which differs from `version` under `--kubernetes`.
    pub written_version: Option<Version>,
    /// Control-plane groups come first.
    pub groups: Vec<Group>,
    /// The programs with no catalog that the control plane runs. No rule judges them.
    pub other_programs: BTreeMap<Target, Settings>,
    pub ignores: Vec<Ignore>,
    /// The machines, where the input describes them well enough to drive them.
    pub cluster: Option<Cluster>,
    pub conventions: Conventions,
    pub handover: Handover,
}

impl Resolved {
    /// With only what every input has. The version is taken to be the written one.
    pub fn new(catalogs: Catalogs, version: Version, version_origin: Origin, groups: Vec<Group>) -> Self {
        Self {
            catalogs,
            version,
            version_origin,
            written_version: Some(version),
            groups,
            other_programs: BTreeMap::new(),
            ignores: Vec::new(),
            cluster: None,
            conventions: Conventions::default(),
            handover: Handover::default(),
        }
    }
}

/// A finding code that the input accepts everywhere.
#[derive(Clone, Debug)]
pub struct Ignore {
    pub code: String,
    pub origin: Origin,
}

/// Nodes whose layers are equal, and which so share one resolution.
#[derive(Clone, Debug)]
pub struct Group {
    pub nodes: Vec<String>,
    pub role: Role,
    pub pool: Option<String>,
    /// Only the components that these nodes run.
    pub components: BTreeMap<Component, Arc<Settings>>,
    /// The ClusterConfiguration that kubeadm is given, in v1beta4's shape and without defaults.
    pub cluster_configuration: Option<Arc<Tree>>,
    /// Likewise the InitConfiguration or JoinConfiguration.
    pub node_configuration: Option<Arc<Tree>>,
    /// By node, where the input is an inventory.
    pub hosts: BTreeMap<String, Host>,
    pub files: HostFiles,
}

impl Group {
    pub fn new(nodes: Vec<String>, role: Role, components: BTreeMap<Component, Arc<Settings>>) -> Self {
        let (hosts, files) = (BTreeMap::new(), HostFiles::default());
        Self {
            nodes,
            role,
            pool: None,
            components,
            cluster_configuration: None,
            node_configuration: None,
            hosts,
            files,
        }
    }

    /// With no nodes, and with the other files that one of them holds. The group's own files replace those.
    pub fn with_files<'f>(&self, others: impl IntoIterator<Item = (&'f str, &'f HostFile)>) -> Self {
        let mut files = self.files.clone();
        for (path, file) in others.into_iter().filter(|(path, _)| !self.files.contains(path)) {
            files.insert(path.to_owned(), file.clone());
        }
        Self {
            cluster_configuration: self.cluster_configuration.clone(),
            node_configuration: self.node_configuration.clone(),
            files,
            ..Self::new(Vec::new(), self.role, self.components.clone())
        }
    }
}

/// What an inventory says of one node alone.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// The kubelet's flags, and fields by pointer, that hold the node's name or address and so are unknown for its group.
    pub kubelet: Vec<(String, Setting)>,
}

/// One component's effective settings. Defaults that nothing touched are in the catalog, not here.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The component's own version, which for etcd is not that of Kubernetes.
    pub version: Version,
    /// By name. A value is a string, a list of strings or an object of strings, as the flag's type has it.
    /// A flag that equals a config field which the component reads is under `config` instead.
    pub flags: BTreeMap<String, Setting>,
    /// By JSON pointer, one entry for each scalar or list.
    pub config: BTreeMap<String, Setting>,
    /// The raw command line, config file and pod that these were worked out from.
    pub launch: Launch,
}

#[derive(Clone, Debug)]
pub struct Setting {
    /// Null if the value is `unknown`.
    pub value: Json,
    /// Why the value cannot be known.
    pub unknown: Option<String>,
    pub origin: Origin,
    /// The values that lost, strongest first and down to the component's default.
    pub overridden: Vec<Beaten>,
    /// Where the items of a list, or the keys of a map, were each written.
    pub parts: Vec<(String, Origin)>,
    /// The `$unset` that brought the component's default back.
    pub unset: Option<Origin>,
}

#[derive(Clone, Debug)]
pub struct Beaten {
    pub value: Json,
    pub origin: Origin,
}

impl Setting {
    pub fn new(value: Json, origin: Origin) -> Self {
        Self { value, unknown: None, origin, overridden: Vec::new(), parts: Vec::new(), unset: None }
    }

    pub fn text(&self) -> Option<&str> {
        self.value.as_str()
    }

    /// The strings of a list.
    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.value.as_array().into_iter().flatten().filter_map(Json::as_str)
    }

    /// Where an item or key was written, or else the setting as a whole.
    pub fn origin_of(&self, part: &str) -> &Origin {
        self.parts.iter().rfind(|(name, _)| name == part).map_or(&self.origin, |(_, origin)| origin)
    }
}
