//! Builds the task that disturbs a node: spare it, drain it, change it under its revert timer, and bring it back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::peers::Peers;
use super::{Action, Arm, FileWrite, Situation, Task};
use crate::catalog::Component::{self, Kubelet};
use crate::model::cluster::{Drain, HookPoint, Node};
use crate::observe::{Machine, Readiness};

/// The annotation on a Node that burgee has cordoned.
pub const CORDONED: &str = "burgee/cordoned";
/// The timer waits this much longer than burgee, so that burgee can say why it gave up.
const TIMER_MARGIN: Duration = Duration::from_secs(15);

/// Each method adds its steps after those before it.
pub struct NodeTask<'a> {
    at: Situation<'a>,
    node: &'a Node,
    machine: &'a Machine,
    task: Task,
    is_drained: bool,
    /// The node has a cordon of burgee's that this task is to lift.
    is_cordoned: bool,
    resumes: bool,
}

pub fn timer_seconds(node: &Node) -> u64 {
    (node.rollout.timeout + TIMER_MARGIN).as_secs()
}

impl<'a> NodeTask<'a> {
    /// The node must have been read.
    pub fn on(at: Situation<'a>, node: &'a Node) -> Self {
        let (machine, task) = (&at.observed.machines[&node.name], at.task(node, []));
        Self { at, node, machine, task, is_drained: false, is_cordoned: false, resumes: false }
    }

    pub fn run(mut self, steps: impl IntoIterator<Item = Action>) -> Self {
        self.task.actions.extend(steps);
        self
    }

    /// Waits until the other nodes can do without this one.
    pub fn spare(self, peers: &[Peers]) -> Self {
        self.run(peers.iter().filter_map(Peers::check))
    }

    /// Drains if `rollout.drain` says so: `always` where the kubelet restarts, and `auto` where pods must move.
    pub fn drain(mut self, restarts_kubelet: bool, pods_must_move: bool) -> Self {
        let (at, node) = (self.at, self.node);
        let is_wanted = match node.rollout.drain {
            Drain::Never => false,
            Drain::Always => restarts_kubelet,
            Drain::Auto => pods_must_move,
        };
        // Without a working kubelet, the pods would never finish terminating.
        if !is_wanted || at.readiness(node) == Readiness::Silent || !self.machine.is_healthy(Kubelet) {
            return self;
        }
        // Somebody else's cordon is theirs to lift.
        let cordon = self.was_left_cordoned() || at.registered(node).is_some_and(|it| !it.unschedulable);
        (self.is_drained, self.is_cordoned) = (true, cordon);
        let timeout_seconds = node.rollout.drain_timeout.as_secs();
        self.run(at.hook(node, HookPoint::PreDrain)).run([Action::Drain { cordon, timeout_seconds }])
    }

    /// The usual change: the drain that it calls for, and then [`Self::undoable`].
    pub fn change(self, steps: Vec<Action>, resumes: bool) -> Self {
        let restarts_kubelet = steps.iter().any(|step| step.restarted() == Some(Kubelet));
        self.drain(restarts_kubelet, false).undoable(steps, resumes)
    }

    /// Runs steps under the revert timer. With `resumes`, it takes over the change of a run that was interrupted.
    pub fn undoable(self, steps: Vec<Action>, resumes: bool) -> Self {
        self.undoable_with(steps, BTreeMap::new(), resumes)
    }

    /// Likewise, for steps that change more than files. See [`Arm::undo_scripts`].
    pub fn undoable_with(self, steps: Vec<Action>, undo_scripts: BTreeMap<String, String>, resumes: bool) -> Self {
        let components: BTreeSet<Component> = steps.iter().filter_map(Action::restarted).collect();
        // Only what worked before is waited for, and a revert always restarts the kubelet.
        let had_api = self.at.readiness(self.node) != Readiness::Silent;
        let disturbed = Component::ALL.into_iter().filter(|it| *it == Kubelet || components.contains(it));
        let after_revert = disturbed.filter(|it| had_api && self.machine.is_healthy(*it)).map(Action::check).collect();
        let revert_after_seconds = Some(timer_seconds(self.node));
        let arm = Arm { revert_after_seconds, resumes, components, undo_scripts, ..Arm::default() };
        self.armed(arm, steps, Vec::new(), after_revert)
    }

    /// Saves the files that the steps write, runs them, and confirms. A failure is undone if `arm` has a timer.
    pub fn armed(mut self, mut arm: Arm, steps: Vec<Action>, unused: Vec<String>, after_revert: Vec<Action>) -> Self {
        for step in &steps {
            let Action::Write { files } = step else { continue };
            for FileWrite { path, .. } in files {
                let digest = self.machine.files.get(path).map_or("none", |file| &file.digest);
                arm.files.entry(path.clone()).or_insert(digest.to_owned());
            }
        }
        if arm.revert_after_seconds.is_some() {
            let back = if self.is_drained { self.back_in_service() } else { Vec::new() };
            self.task.recovery = [Action::Revert].into_iter().chain(after_revert).chain(back).collect();
        }
        self.resumes = arm.resumes;
        self.run([Action::Arm(arm)]).run(steps).run([Action::Confirm { unused }])
    }

    /// Also lifts the cordon that an interrupted run has left. A plan asks that of one task for each node.
    pub fn lift_old_cordon(mut self) -> Self {
        self.is_cordoned |= self.was_left_cordoned();
        self
    }

    /// Ends with the `postReady` hook and the uncordon, if the node has been disturbed.
    pub fn finish(self) -> Task {
        let restarts_unit = self.task.actions.iter().any(|it| matches!(it, Action::Script(script) if script.disrupts));
        if self.task.restarts().is_empty() && !restarts_unit && !self.resumes && !self.is_cordoned {
            return self.task;
        }
        let back = self.back_in_service();
        self.run(back).task
    }

    /// For a node that a later task brings back.
    pub fn unfinished(self) -> Task {
        self.task
    }

    /// The hook comes before the uncordon, so that a drained node whose hook failed gets it again in the next run.
    fn back_in_service(&self) -> Vec<Action> {
        let mut steps = Vec::from_iter(self.at.hook(self.node, HookPoint::PostReady));
        if self.is_cordoned {
            steps.push(Action::Uncordon);
        }
        steps
    }

    fn was_left_cordoned(&self) -> bool {
        self.at.registered(self.node).is_some_and(|it| it.annotations.contains_key(CORDONED))
    }
}
