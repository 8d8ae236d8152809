//! What the common steps work on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::catalog::Component;
use crate::kubeadm::Arg;
use crate::model::cluster::{Object, ObjectId, Taint};
use crate::observe::Placed;

/// Saves what is about to change, and starts the revert timer.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Arm {
    /// `None` for a change that must not revert by itself.
    pub revert_after_seconds: Option<u64>,
    /// Takes over the pending change of a run that was interrupted.
    pub resumes: bool,
    pub components: BTreeSet<Component>,
    /// Files of the kubelet's to remove whenever it restarts for this change or its revert.
    pub checkpoints: Vec<String>,
    /// The digest that each path must still have.
    #[serde(skip)]
    pub files: BTreeMap<String, String>,
    #[serde(skip)]
    pub undo: Vec<ObjectPatch>,
    /// Shell text for what putting the files back does not undo, by a file name that starts with its owner's, as
    /// `unit.000.containerd.service`. A revert runs each once the files are back, in the order of the names, and may run
    /// it again. Of two with one name, that of the interrupted change stands.
    #[serde(skip)]
    pub undo_scripts: BTreeMap<String, String>,
}

#[derive(Clone, Serialize)]
pub struct FileWrite {
    pub path: String,
    #[serde(skip)]
    pub mode: u32,
    /// `None` removes the file. No content is ever printed or saved.
    #[serde(rename = "remove", serialize_with = "is_none")]
    pub content: Option<Arc<[u8]>>,
}

/// One run of the node's kubeadm.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Kubeadm {
    pub args: Vec<String>,
    /// The content of [`Self::CONFIG`].
    #[serde(skip)]
    pub config: Option<String>,
    pub timeout_seconds: u64,
}

/// A strategic merge patch of an object in kube-system.
#[derive(Clone, Serialize)]
pub struct ObjectPatch {
    pub kind: &'static str,
    pub name: &'static str,
    #[serde(skip)]
    pub patch: Json,
}

#[derive(Clone, Serialize)]
pub struct Await {
    pub component: Component,
    /// The process must have started after the task's latest write or restart.
    pub fresh: bool,
    /// The kubelet's Node must be Ready.
    #[serde(skip)]
    pub ready: bool,
    /// The command line that the process must have.
    #[serde(skip)]
    pub args: Option<Vec<Arg>>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Marks {
    /// `None` removes one.
    pub labels: BTreeMap<String, Option<String>>,
    pub annotations: BTreeMap<String, Option<String>>,
    pub remove_taints: Vec<Taint>,
    pub add_taints: Vec<Taint>,
}

/// Applies objects server-side, and waits until the definitions among them are served.
#[derive(Clone, Default, Serialize)]
pub struct ApplyAddon {
    /// A file's name, or what the objects have in common.
    pub addon: String,
    #[serde(serialize_with = "names")]
    pub objects: Vec<Arc<Object>>,
    /// The annotation `burgee/when-dropped` that each object is to keep or get.
    #[serde(skip)]
    pub marks: BTreeMap<ObjectId, String>,
    /// The ConfigMap that lists burgee's objects. It is applied before them.
    #[serde(skip)]
    pub record: Option<Json>,
}

/// Deletes objects of kube-system or of the cluster, each as `kind/name`, and keeps a copy on the node.
#[derive(Clone, Serialize)]
pub struct RemoveAddon {
    pub addon: &'static str,
    pub objects: Vec<String>,
}

pub(super) fn shown_files<S: serde::Serializer>(files: &[FileWrite], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(FileWrite::shown(files))
}

fn is_none<T, S: serde::Serializer>(value: &Option<T>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(value.is_none())
}

fn names<S: serde::Serializer>(objects: &[Arc<Object>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(objects.iter().map(|object| object.id.to_string()))
}

impl Kubeadm {
    /// The file in kubeadm's working folder that holds its configuration.
    pub const CONFIG: &str = "kubeadm.yaml";

    pub fn new<S: ToString>(args: impl IntoIterator<Item = S>, timeout: Duration) -> Self {
        let args = args.into_iter().map(|arg| arg.to_string()).collect();
        Self { args, config: None, timeout_seconds: timeout.as_secs() }
    }

    pub fn with_config(mut self, config: String) -> Self {
        self.args.push(format!("--config={}", Self::CONFIG));
        Self { config: Some(config), ..self }
    }

    /// The words before the first flag.
    pub fn subcommand(&self) -> String {
        self.args.iter().take_while(|arg| !arg.starts_with('-')).cloned().collect::<Vec<_>>().join(" ")
    }
}

impl FileWrite {
    pub fn new(path: impl Into<String>, mode: u32, content: impl AsRef<[u8]>) -> Self {
        Self { path: path.into(), mode, content: Some(content.as_ref().into()) }
    }

    /// The files that a plan speaks of. The record of a placed file follows from that file, and is left out beside it.
    pub fn shown(files: &[Self]) -> Vec<&Self> {
        let others: Vec<&Self> = files.iter().filter(|file| !Placed::is_record(&file.path)).collect();
        if others.is_empty() { files.iter().collect() } else { others }
    }

    pub fn removal(path: impl Into<String>) -> Self {
        Self { path: path.into(), mode: 0, content: None }
    }
}

impl ObjectPatch {
    /// Replaces one key's text.
    pub fn config_map((name, key): (&'static str, &str), text: &str) -> Self {
        Self { kind: "configmap", name, patch: json!({"data": {key: text}}) }
    }
}
