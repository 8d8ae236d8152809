//! The actions on a Node object: cordon, drain, labels and taints.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::{Fault, Run};
use crate::observe::workloads::pods_on;
use crate::plan::{CONTROL_PLANE, CORDONED, Marks};
use crate::remote::Error;

impl Run<'_> {
    pub(super) fn drain(&mut self, cordon: bool, timeout: Duration) -> Result<(), Fault> {
        if cordon {
            self.set_cordon(true)?;
        }
        self.deadline = Instant::now() + timeout;
        // A drain that is given up leaves the node in service.
        self.has_changed = false;
        // Short tries leave the gateway free for the other nodes of the batch, and let Ctrl-C through.
        let drained = self.until(|run| run.try_to_drain());
        self.has_changed = drained.is_ok();
        if drained.is_err() && cordon {
            self.set_cordon(false)?;
        }
        drained
    }

    /// Names what is still to wait for. Left to itself, kubectl evicts nothing from a node that has a pod with an
    /// `emptyDir` or without a controller, so the pods are read only then.
    fn try_to_drain(&self) -> Result<Option<String>, Fault> {
        // A queue of tries at the gateway would hold up a node whose revert timer is running.
        let _turn = self.draining.lock();
        let evict = |option| self.kubectl(["drain", &self.task.node, "--ignore-daemonsets", "--timeout=3s", option]);
        let mut answer = evict("--delete-emptydir-data=false")?;
        if answer.as_ref().is_err_and(|said| said.contains("cannot delete")) {
            if let Some(awaited) = self.pod_to_spare()? {
                return Ok(Some(awaited));
            }
            answer = evict("--delete-emptydir-data=true")?;
        }
        match answer {
            Ok(_) => Ok(None),
            Err(said) if said.contains("more than one PodDisruptionBudget") => Err(Fault::new(obstacle(&said))),
            Err(said) => Ok(Some(obstacle(&said))),
        }
    }

    /// Fails on a pod that must not be deleted, unless it is a Job's and so ends by itself.
    fn pod_to_spare(&self) -> Result<Option<String>, Fault> {
        let pods = match pods_on(self.executor.fleet, &self.task.gateway, &self.task.node) {
            Ok(pods) => pods,
            Err(Error::Failed(said)) => return Ok(Some(said)),
            Err(error) => return Err(error.on(&self.task.gateway).into()),
        };
        let mut awaited = None;
        for pod in pods.iter().filter(|pod| pod.is_evicted()) {
            let Some(workload) = pod.workload() else {
                return Err(Fault::new(format!("cannot delete the pod `{}`, which has no controller", pod.metadata)));
            };
            if pod.has_run() && !pod.volumes_at_stake().is_empty() && !self.expendable.contains(&workload) {
                let loss = format!("the pod `{}` has emptyDir data, and the plan did not name it", pod.metadata);
                if workload.kind != "Job" {
                    return Err(Fault::new(loss));
                }
                awaited = Some(loss);
            }
        }
        Ok(awaited)
    }

    /// The annotation and the cordon come and go together, so that no crash can part them.
    pub(super) fn set_cordon(&mut self, cordoned: bool) -> Result<(), Fault> {
        let (mark, unschedulable) = (cordoned.then_some("true"), cordoned.then_some(true));
        self.patch_node(
            &json!({"metadata": {"annotations": {CORDONED: mark}}, "spec": {"unschedulable": unschedulable}}),
        )
    }

    /// The record of what is burgee's changes between the removals and the additions, so it never misses one.
    pub(super) fn mark(&mut self, marks: &Marks) -> Result<(), Fault> {
        self.taint(marks.remove_taints.iter().map(|it| format!("{}:{}-", it.key, it.effect)).collect())?;
        let added = |is_kubeadms: bool| {
            let chosen = marks.add_taints.iter().filter(|it| (it.key == CONTROL_PLANE) == is_kubeadms);
            chosen.map(|it| format!("{}={}:{}", it.key, it.value, it.effect)).collect()
        };
        // Only the old record says that kubeadm's own taint is to come back.
        self.taint(added(true))?;
        self.patch_node(&json!({"metadata": {"labels": marks.labels, "annotations": marks.annotations}}))?;
        self.taint(added(false))
    }

    fn taint(&self, taints: Vec<String>) -> Result<(), Fault> {
        if taints.is_empty() {
            return Ok(());
        }
        let command = ["taint", "--overwrite", "node", &self.task.node];
        self.kubectl(command.into_iter().chain(taints.iter().map(String::as_str)))?.map(drop).map_err(Fault::new)
    }

    fn patch_node(&self, patch: &Json) -> Result<(), Fault> {
        let patch = format!("--patch={patch}");
        self.kubectl(["patch", "node", &self.task.node, "--type=merge", &patch])?.map(drop).map_err(Fault::new)
    }
}

/// The line of kubectl's complaints that says most about what holds a drain up.
fn obstacle(said: &str) -> String {
    let telling = ["cannot delete", "more than one PodDisruptionBudget", "disruption budget", "error"];
    let line = telling.iter().find_map(|words| said.lines().rfind(|line| line.contains(words)));
    line.unwrap_or(said).replace(" (use --force to override)", "")
}
