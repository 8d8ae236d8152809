//! What the API says: kubeadm's ConfigMaps, kube-proxy's DaemonSet and the Nodes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::document;
use crate::model::cluster::Taint;
use crate::remote::{Call, Error, Fleet, script};
use crate::source::Tree;

#[derive(Clone, Default)]
pub struct Api {
    /// Those of kubeadm's ConfigMaps, and of its addons' main objects, that exist, whole.
    pub objects: Vec<Json>,
    pub nodes: BTreeMap<String, ApiNode>,
}

#[derive(Clone, Debug, Default)]
pub struct ApiNode {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub unschedulable: bool,
    /// The `InternalIP`s.
    pub addresses: Vec<String>,
    pub kubelet_version: String,
    /// Such as `containerd://2.1.4`.
    pub runtime: String,
    pub machine_id: String,
    pub boot_id: String,
    pub readiness: Readiness,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Readiness {
    Ready,
    NotReady,
    /// The kubelet has stopped reporting.
    #[default]
    Silent,
}

impl Api {
    /// Asks the API server of this control-plane node.
    pub fn read(fleet: &Fleet, node: &str) -> Result<Self, Error> {
        let records = fleet.ask(node, &Call::new(script!("api")))?;
        let list: Json = column(records.text("objects").as_deref())?;
        let nodes = records.text("nodes").unwrap_or_default();
        Ok(Self {
            objects: list["items"].as_array().cloned().unwrap_or_default(),
            nodes: nodes.lines().map(ApiNode::of).collect::<Result<_, _>>()?,
        })
    }

    /// An object in kube-system.
    pub fn object(&self, kind: &str, name: &str) -> Option<&Json> {
        self.objects.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name)
    }

    pub fn config_text(&self, config_map: &str, key: &str) -> Option<&str> {
        self.object("ConfigMap", config_map)?["data"][key].as_str()
    }

    /// The YAML document under a key of a ConfigMap.
    pub fn config(&self, config_map: &str, key: &str) -> Option<Tree> {
        document(config_map, self.config_text(config_map, key)?.as_bytes())
    }
}

impl ApiNode {
    pub fn is_control_plane(&self) -> bool {
        self.labels.contains_key("node-role.kubernetes.io/control-plane")
    }

    fn of(line: &str) -> Result<(String, Self), Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Metadata {
            name: String,
            labels: BTreeMap<String, String>,
            annotations: BTreeMap<String, String>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Spec {
            taints: Vec<Taint>,
            unschedulable: bool,
        }
        let mut columns = line.split('\t');
        let (metadata, spec): (Metadata, Spec) = (column(columns.next())?, column(columns.next())?);
        let (addresses, info): (Vec<Json>, Json) = (column(columns.next())?, column(columns.next())?);
        let internal = addresses.iter().filter(|address| address["type"] == "InternalIP");
        let node = Self {
            labels: metadata.labels,
            annotations: metadata.annotations,
            taints: spec.taints,
            unschedulable: spec.unschedulable,
            addresses: internal.filter_map(|address| Some(address["address"].as_str()?.to_owned())).collect(),
            runtime: info["containerRuntimeVersion"].as_str().unwrap_or_default().to_owned(),
            kubelet_version: info["kubeletVersion"].as_str().unwrap_or_default().to_owned(),
            machine_id: info["machineID"].as_str().unwrap_or_default().to_owned(),
            boot_id: info["bootID"].as_str().unwrap_or_default().to_owned(),
            readiness: match columns.next() {
                Some("True") => Readiness::Ready,
                Some("False") => Readiness::NotReady,
                _ => Readiness::Silent,
            },
        };
        Ok((metadata.name, node))
    }
}

/// kubectl prints nothing for a field that is absent.
fn column<T: DeserializeOwned + Default>(text: Option<&str>) -> Result<T, Error> {
    let parsed = text.filter(|text| !text.is_empty()).map(serde_json::from_str).transpose();
    parsed.map(Option::unwrap_or_default).map_err(|error| Error::Garbled(error.to_string()))
}
