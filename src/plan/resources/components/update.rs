//! What must change for one component.

use super::former_paths::FormerPaths;
use crate::catalog::Component;
use crate::kubeadm::Arg;
use crate::plan::{Change, FileWrite, SettingName, Values};

#[derive(Default)]
pub struct Update {
    pub before: Values,
    pub after: Values,
    pub changes: Vec<Change>,
    /// The component's own files: its manifest, or the kubelet's config and unit.
    pub writes: Vec<FileWrite>,
    /// The process must be replaced.
    pub restarts: bool,
    /// Writing its manifest is enough for that.
    pub restarts_by_itself: bool,
    /// The kubelet is not running this static pod's manifest, and has to restart before it will.
    pub is_stuck: bool,
    pub args_before: Vec<Arg>,
    pub args_after: Vec<Arg>,
    /// The manifest or config file once the work is done.
    pub text_after: String,
    /// The kubelet's config file as the running process has it, where the one on disk says otherwise.
    pub as_running: Option<FileWrite>,
    pub former_paths: FormerPaths,
}

impl Update {
    pub fn is_needed(&self) -> bool {
        self.restarts || self.is_stuck || !self.writes.is_empty()
    }

    /// Adds the differences from what the process runs with, which take precedence over those from its files.
    pub fn add_running_changes(&mut self, running: Vec<Change>) {
        self.changes.retain(|change| !running.iter().any(|other| other.setting == change.setting));
        self.changes.extend(running);
    }

    pub fn names(&self, path: &str) -> bool {
        self.text_after.contains(path) || self.after.0.values().any(|value| value.to_string().contains(path))
    }

    pub fn note_process(&mut self, component: Component, state: impl Into<String>) {
        if !self.restarts {
            self.changes.push(Change::new(component, SettingName::Process, state.into(), "restarted"));
        }
        self.restarts = true;
    }
}
