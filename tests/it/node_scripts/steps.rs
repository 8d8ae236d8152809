//! Has burgee's own executor carry out steps, so that each script has its real text, arguments and inputs.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use burgee::execute::Executor;
use burgee::model::cluster::Ssh;
use burgee::observe::digest;
use burgee::plan::{Action, Arm, FileWrite, ObjectPatch, Plan, Task};
use burgee::remote::{Fleet, Target, Transport};
use serde_json::json;

use super::harness::{NODE, Scratch};
use crate::fleet::sim::{Sim, World};
use crate::fleet::{apply, file, plain, plan_of};

/// Holds "before" when a change begins.
pub const OLD: &str = "/etc/kubernetes/burgee/patches/old.yaml";
/// Is not there then.
pub const ADDED: &str = "/etc/kubernetes/burgee/patches/added.yaml";
pub const GIVEN_UP: &str = "the node's timer has already put the old files back";

pub fn connect(transport: &dyn Transport) -> Fleet<'_> {
    Fleet::new(transport, [Target { name: NODE.into(), ssh: Ssh::default() }])
}

/// A step that waits looks only once. The error is the reason, and then a line for each of the last words.
pub fn perform(fleet: &Fleet, actions: Vec<Action>) -> Result<(), String> {
    let task = Task { node: NODE.into(), gateway: NODE.into(), actions, ..Task::default() };
    let (plan, stop) = (Plan { stages: vec![vec![task]], ..Plan::default() }, AtomicBool::new(false));
    let executor = Executor { fleet, progress: &|_| {}, stop: &stop, poll: Duration::ZERO, secrets: Vec::new() };
    match executor.run(&plan).failures.pop() {
        Some(failure) => Err([vec![failure.reason], failure.last_words].concat().join("\n")),
        None => Ok(()),
    }
}

impl Scratch {
    pub fn perform(&self, actions: impl IntoIterator<Item = Action>) -> Result<(), String> {
        perform(&connect(self), actions.into_iter().collect())
    }
}

/// With a timer of 60 s, for files that were read with this content, or were missing.
pub fn arm(files: &[(&str, Option<&str>)]) -> Arm {
    let files = files.iter().map(|&(path, content)| (path.to_owned(), content.map_or("none".into(), digest)));
    Arm { revert_after_seconds: Some(60), files: files.collect(), ..Arm::default() }
}

pub fn write(files: &[(&str, &str)]) -> Action {
    Action::Write { files: files.iter().map(|&(path, content)| FileWrite::new(path, 0o600, content)).collect() }
}

/// Replaces [`OLD`] and adds [`ADDED`], and does not confirm that yet.
pub fn change(undo: Vec<ObjectPatch>) -> [Action; 2] {
    let armed = Arm { undo, ..arm(&[(OLD, Some("before")), (ADDED, None)]) };
    [Action::Arm(armed), write(&[(OLD, "after"), (ADDED, "added")])]
}

pub fn confirm() -> Action {
    Action::Confirm { unused: Vec::new() }
}

/// Sets the key `trial` of a ConfigMap.
pub fn config_map_patch(name: &'static str, value: &str) -> ObjectPatch {
    ObjectPatch { kind: "configmap", name, patch: json!({"data": {"trial": value}}) }
}

/// The step that gives the container runtime a proxy, or takes it away.
pub fn runtime_proxy(is_wanted: bool) -> Vec<Action> {
    let steps = planned(&plain(), "proxy: {https: 'http://me:a$b@proxy.example.com'}", is_wanted);
    steps.into_iter().filter(|step| step.to_string().starts_with("restart the runtime")).collect()
}

/// The steps that install the renewal timer, or remove it.
pub fn renewal_timer(is_wanted: bool) -> Vec<Action> {
    let sim = Sim::new(World::new(&file("{}")).with_certificates());
    apply(&sim, &file("{}"));
    planned(&sim, "certs: {autoRenew: monthly}", is_wanted)
}

/// What `apply` plans for the node, to give it these settings or to take them away.
fn planned(sim: &Sim, settings: &str, is_wanted: bool) -> Vec<Action> {
    if !is_wanted {
        apply(sim, &file(settings));
    }
    let plan = plan_of(sim, &file(if is_wanted { settings } else { "{}" }));
    plan.tasks().filter(|task| task.node == NODE).flat_map(|task| task.actions.clone()).collect()
}
