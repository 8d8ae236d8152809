//! Restarts the systemd units that a node's files name, so that each proves itself or is undone.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::host::checks;
use crate::catalog::Component::{self, ApiServer, Etcd, Kubelet};
use crate::model::cluster::Node;
use crate::observe::{Daemons, Machine};
use crate::plan::node_task::timer_seconds;
use crate::plan::peers::{self, Health, Peers};
use crate::plan::{Action, Arm, Draft, NodeScript, NodeTask, Situation, Task, pending_call};
use crate::remote::Call;

pub const CONTAINERD: &str = "containerd.service";
/// When one of these restarts, a kubelet may make the pods in the host's network anew.
const RUNTIMES: [&str; 4] = [CONTAINERD, "crio.service", "cri-docker.service", "docker.service"];
const USUAL_SOCKET: &str = "/run/containerd/containerd.sock";

/// Some units of one node, in the order in which they restart.
pub struct Restarts<'a> {
    machine: &'a Machine,
    units: Vec<String>,
    /// Those of the files that are deleted. One that is gone with its file is stopped, and a stopped one stays so.
    pub of_deleted: Vec<String>,
}

impl<'a> Restarts<'a> {
    /// Each unit comes once, and after all that any list has before it. Where lists disagree, the earlier one counts.
    pub fn of<'b>(machine: &'a Machine, lists: impl IntoIterator<Item = &'b Vec<String>>) -> Self {
        let mut lists: Vec<Vec<String>> = lists.into_iter().cloned().collect();
        let mut units = Vec::new();
        loop {
            let firsts: Vec<&String> = lists.iter().filter_map(|list| list.first()).collect();
            let must_wait = |unit: &String| lists.iter().any(|list| list.iter().skip(1).any(|it| it == unit));
            let Some(next) = firsts.iter().find(|unit| !must_wait(unit)).or(firsts.first()) else { break };
            let next = next.to_string();
            lists.iter_mut().for_each(|list| list.retain(|unit| *unit != next));
            units.push(next);
        }
        Self { machine, units, of_deleted: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    pub fn has_runtime(&self) -> bool {
        self.units.iter().any(|unit| RUNTIMES.contains(&unit.as_str()))
    }

    /// As a part of the pending change.
    pub fn steps(&self) -> Vec<Action> {
        self.units.iter().map(|unit| self.restart("change", unit)).collect()
    }

    /// For a node that has nothing to go back to.
    pub fn steps_on_new_node(&self) -> Vec<Action> {
        self.units.iter().map(|unit| self.restart("restart", unit)).collect()
    }

    /// An interrupted change has brought its own, which know the state from before it.
    pub fn undo_scripts(&self) -> BTreeMap<String, String> {
        let script = |(position, unit): (usize, &String)| {
            let was = if self.state(unit) == Some("dead") { "stopped" } else { "running" };
            (Daemons::undo_name(position, unit), format!("undo_unit '{}' {was}\n", unit.replace('\'', r"'\''")))
        };
        let is_new = |(_, unit): &(usize, &String)| !self.machine.daemons.interrupted.contains(unit);
        self.units.iter().enumerate().filter(is_new).map(script).collect()
    }

    /// Only what ran before is waited for.
    pub fn after_revert(&self) -> Vec<Action> {
        let check = |unit: &String| {
            let (shown, call) = (json!({"unit": unit}), Arc::new(self.call("check", unit)));
            let summary = format!("check {unit}");
            Action::Script(NodeScript { action: "check-unit", shown, summary, call, disrupts: false })
        };
        let ran = |unit: &&String| self.state(unit).is_none_or(|state| state == "running");
        self.units.iter().filter(ran).map(check).collect()
    }

    fn state(&self, unit: &str) -> Option<&str> {
        self.machine.daemons.units.get(unit).map(|unit| unit.state.as_str())
    }

    fn restart(&self, how: &str, unit: &str) -> Action {
        let has_lost_file = self.of_deleted.iter().any(|it| it == unit);
        let call = if has_lost_file { self.call(how, unit).input("removed", "") } else { self.call(how, unit) };
        let (shown, summary) = (json!({"unit": unit}), format!("restart {unit}"));
        Action::Script(NodeScript { action: "restart-unit", shown, summary, call: Arc::new(call), disrupts: true })
    }

    fn call(&self, how: &str, unit: &str) -> Call {
        let call = pending_call!("unit").args([how, unit]);
        if unit != CONTAINERD || other_runtime(self.machine).is_some() {
            return call;
        }
        let socket = self.machine.runtime_socket();
        call.arg(socket.as_deref().map_or(USUAL_SOCKET, |socket| socket.trim_start_matches("unix://")))
    }
}

/// A change of files beneath Kubernetes, with the restarts that it calls for.
pub struct HostChange<'a> {
    /// They come first.
    pub steps: Vec<Action>,
    pub units: Restarts<'a>,
    /// They restart last.
    pub components: Vec<Component>,
    pub undo_scripts: BTreeMap<String, String>,
    /// Removed once the change is confirmed, each with its folder if that is empty then.
    pub unused: Vec<String>,
}

impl HostChange<'_> {
    /// Under the revert timer. Adds the risks to the rest of the control plane to `draft`.
    pub fn task(self, at: Situation, node: &Node, health: &mut Health, draft: &mut Draft) -> Task {
        let Self { mut steps, units, components, mut undo_scripts, unused } = self;
        let is_away = |component| {
            components.contains(&component) || (units.has_runtime() && units.machine.manifest(component).is_some())
        };
        let peers: Vec<Peers> = health.take_away(&node.name, is_away(Etcd), is_away(ApiServer));
        draft.report(node, peers::risks(node, &peers));

        steps.extend(units.steps());
        for &component in &components {
            steps.extend([Action::Restart { component }, at.await_new(node, component)]);
        }
        if !units.is_empty() || !components.is_empty() {
            steps.extend(node_checks(at, node));
        }
        undo_scripts.extend(units.undo_scripts());
        let arm = Arm {
            revert_after_seconds: Some(timer_seconds(node)),
            components: components.iter().copied().collect(),
            undo_scripts,
            ..Arm::default()
        };
        let after_revert = units.after_revert().into_iter().chain(node_checks(at, node)).collect();
        let task = NodeTask::on(at, node).spare(&peers).drain(components.contains(&Kubelet), false);
        task.armed(arm, steps, unused, after_revert).finish()
    }
}

/// The name of the kubelet's container runtime, if it is known not to be containerd.
pub fn other_runtime(machine: &Machine) -> Option<&'static str> {
    match machine.runtime_socket() {
        Some(socket) if socket.contains("dockerd") => Some("Docker"),
        Some(socket) if socket.contains("crio") => Some("CRI-O"),
        None if machine.services.contains_key("crio") && !machine.services.contains_key("containerd") => Some("CRI-O"),
        _ => None,
    }
}

/// That the kubelet and the static pods have survived the restart of something beneath them.
pub fn node_checks(at: Situation, node: &Node) -> Vec<Action> {
    checks(at, node, [Kubelet].into_iter().chain(Component::STATIC_PODS))
}

/// For a node that is about to join, once its `files` are placed.
pub fn on_new_node(machine: &Machine, node: &Node) -> Vec<Action> {
    Restarts::of(machine, node.bundle.files.iter().map(|file| &file.restart_units)).steps_on_new_node()
}
