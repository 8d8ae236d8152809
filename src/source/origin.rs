//! Where a value came from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::ser::SerializeMap;

use super::{Place, Source, words};

words! {
    /// Who set a value. The cluster file's layers are in order, weakest first.
    #[derive(Default)]
    Layer {
        /// The component's own default.
        #[default]
        Default = "default",
        Kubeadm = "kubeadm",
        /// A default or a fixed value of Kubespray.
        Kubespray = "kubespray",
        /// A default or a fixed value of aks-engine or acs-engine.
        Engine = "engine",
        /// What Cluster API fills in for kubeadm.
        ClusterApi = "cluster-api",
        /// What kind writes for kubeadm, before any patch.
        Kind = "kind",
        Preset = "preset",
        Cluster = "cluster",
        Pool = "pool",
        Node = "node",
        /// A file in kubeadm's patches folder.
        Patch = "patch",
        /// Ansible's `-e`.
        ExtraVars = "extra-vars",
    }
}

impl Layer {
    /// Whether the user asked for the value, as opposed to a tool choosing it.
    pub fn is_written(self) -> bool {
        self >= Self::Preset
    }

    /// Whether the value is that of a tool that stands above kubeadm, or in its place.
    pub fn is_installers(self) -> bool {
        self > Self::Kubeadm && !self.is_written()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin {
    pub layer: Layer,
    pub place: Option<Place>,
    /// What carried the value here: an owning setting, a preset or a Kubespray variable.
    pub via: Option<Arc<str>>,
}

impl Origin {
    /// The `via` of a value that a patch in a layer wrote.
    pub const PATCH: &str = "patches";

    /// An origin with no line, for a built-in value.
    pub const fn of(layer: Layer) -> Self {
        Self { layer, place: None, via: None }
    }

    pub fn at(layer: Layer, place: Place) -> Self {
        Self { layer, place: Some(place), via: None }
    }

    /// For a finding about a whole file or folder.
    pub fn of_path(path: &Path) -> Self {
        Self::at(Layer::Cluster, Source::new(path, "").place(0..0))
    }

    pub fn via(mut self, name: &str) -> Self {
        self.via = Some(name.into());
        self
    }

    pub fn is_written(&self) -> bool {
        self.layer.is_written()
    }

    /// Whether one of the user's patches wrote the value, from kubeadm's folder or from a layer.
    pub fn is_patch(&self) -> bool {
        self.layer == Layer::Patch || self.via.as_deref() == Some(Self::PATCH)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.layer.name())?;
        if let Some(place) = &self.place {
            write!(f, " {place}")?;
        }
        if let Some(via) = &self.via {
            write!(f, " ({via})")?;
        }
        Ok(())
    }
}

impl Serialize for Origin {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let place = self.place.as_ref();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("layer", self.layer.name())?;
        map.serialize_entry("file", &place.map(|place| place.path().to_string_lossy()))?;
        map.serialize_entry("line", &place.map(Place::line))?;
        if let Some(via) = &self.via {
            map.serialize_entry("via", via)?;
        }
        map.end()
    }
}
