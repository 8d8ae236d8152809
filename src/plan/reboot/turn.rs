//! One node's part in a reboot.

use std::sync::Arc;

use crate::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Scheduler};
use crate::model::Role;
use crate::model::cluster::{HookScript, Node};
use crate::observe::boot::{Boot, LAST_REBOOT_PATH, LastReboot, REBOOT_VERSION};
use crate::observe::{Machine, Readiness, digest};
use crate::plan::codes::ETCD_RESTART;
use crate::plan::peers::{self, Health, Peers};
use crate::plan::{Action, Await, Change, Draft, FileWrite, Hook, NodeTask, RebootStep, Situation, Subject, Task};

/// A server's firmware can take many minutes, so a boot gets this many times `rollout.timeout`.
const TIMEOUTS_TO_BOOT: u64 = 3;
/// Each depends on those before it.
const STATIC_PODS: [Component; 4] = [Etcd, ApiServer, ControllerManager, Scheduler];

pub struct Turn<'a> {
    pub at: Situation<'a>,
    pub node: &'a Node,
    pub machine: &'a Machine,
    pub boot: &'a Boot,
    /// What the run's record has for this node.
    pub ticket: String,
    pub left: Left<'a>,
    pub script: Option<&'a Arc<HookScript>>,
}

#[derive(Clone, Copy)]
pub enum Left<'a> {
    All,
    /// An interrupted run has rebooted the node, and not seen it back in service.
    Checks(&'a LastReboot),
}

impl Turn<'_> {
    /// Whether an interrupted run has come as far as this node's reboot.
    pub fn has_begun(&self) -> bool {
        self.boot.last_reboot.as_ref().is_some_and(|last| last.ticket == self.ticket && !last.finished)
    }

    pub fn change(&self) -> Change {
        let (from, to) = match self.left {
            Left::All => ("running", "rebooted"),
            Left::Checks(_) => ("rebooted", "back in service"),
        };
        Change::new(Subject::Node, "system", from, to).on(self.node)
    }

    pub fn task(&self, health: &mut Health, draft: &mut Draft) -> Task {
        let peers = match self.node.role {
            Role::ControlPlane => health.take_away(&self.node.name, self.machine.manifest(Etcd).is_some(), true),
            Role::Worker => Vec::new(),
        };
        let (task, last) = match self.left {
            Left::Checks(last) => (NodeTask::on(self.at, self.node), last.clone()),
            Left::All => {
                draft.report(
                    self.node,
                    peers::risks(self.node, &peers).into_iter().filter(|it| *it.code != ETCD_RESTART),
                );
                self.going_down(&peers)
            }
        };
        let present = STATIC_PODS.into_iter().filter(|component| self.machine.manifest(*component).is_some());
        let kubelet = Action::Await(Await { component: Kubelet, fresh: false, ready: last.was_ready, args: None });
        let checks = [Action::Reboot(RebootStep::AwaitBoot)].into_iter().chain(present.map(Action::check));
        let mut task = task.run(checks).run([kubelet]).lift_old_cordon().finish();
        task.actions.push(store(&LastReboot { finished: true, ..last }));
        task
    }

    fn going_down(&self, peers: &[Peers]) -> (NodeTask<'_>, LastReboot) {
        let (at, node) = (self.at, self.node);
        let last = LastReboot {
            version: REBOOT_VERSION,
            ticket: self.ticket.clone(),
            boot: self.boot.id.clone(),
            script: self.script.map(|script| digest(&script.text)),
            was_ready: at.readiness(node) != Readiness::NotReady,
            finished: false,
        };
        let script = self.script.and_then(|script| Hook::running(at.resolved, node, None, script)).map(Action::Hook);
        let timeout_seconds = node.rollout.timeout.as_secs() * TIMEOUTS_TO_BOOT;
        // A drain and a script can take long, so the peers are asked once more.
        let task = NodeTask::on(at, node).spare(peers).drain(true, true).run(script).spare(peers);
        (task.run([store(&last), Action::Reboot(RebootStep::Reboot { timeout_seconds })]), last)
    }
}

fn store(last: &LastReboot) -> Action {
    Action::Place { files: vec![FileWrite::new(LAST_REBOOT_PATH, 0o600, format!("{}\n", serde_json::json!(last)))] }
}
