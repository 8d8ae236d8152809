//! Gives a node the cluster file's `host.sysctls` and `host.modules`, now and for the next boot.

mod rivals;
mod step;
mod work;

pub use step::shown;

use self::step::{Step, When};
use self::work::Work;
use super::host::{self, HostResource};
use super::units::node_checks;
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{Node, Sysctl};
use crate::plan::codes::LEFT_OUT;
use crate::plan::peers::Health;
use crate::plan::{Action, Draft, NodeTask, Phase, Situation, Task};
use crate::source::Origin;

const UNDO: &str = include_str!("../../../execute/kernel_undo.sh");

pub(super) struct KernelSettings;

impl HostResource for KernelSettings {
    fn draft(&self, at: Situation) -> Draft {
        let (mut draft, mut health, phase) = (Draft::default(), Health::of(at), host::phase(at));
        let (mut urgent, mut tasks) = (Vec::new(), Vec::new());
        for (node, machine) in at.members() {
            let Some(kernel) = &machine.kernel else { continue };
            let mut work = Work::new(&node.bundle.host, machine, kernel);
            work.findings.extend(rivals::at_boot(&node.bundle.host, kernel));
            if at.api().is_none() && work.findings.iter().any(Finding::is_error) {
                // Nothing here may stand in the way of a repair.
                let note = LEFT_OUT.note(&Origin::default(), "the sysctls and modules are left as they are");
                draft.report(node, [note.help("plan again once the API is back")]);
                continue;
            }
            draft.report(node, std::mem::take(&mut work.findings));
            draft.changes.extend(work.changes.iter().cloned().map(|change| change.on(node)));
            if phase != Phase::Host {
                urgent.push(at.task(node, Step::for_kubelet(&node.bundle.host, kernel).action(When::Alone)));
            }
            tasks.push((node, task(at, node, work, &mut health)));
        }
        // A kubelet may restart before the late phase. It needs these values, and any other would set them itself.
        draft.at_once(Phase::Host, urgent);
        draft.node_by_node(phase, at.cluster, tasks);
        for node in &at.cluster.nodes {
            let kernel = at.observed.newcomers.get(&node.name).and_then(|it| it.machine.kernel.as_ref());
            draft.report(node, kernel.into_iter().flat_map(|kernel| rivals::at_boot(&node.bundle.host, kernel)));
        }
        draft
    }

    fn on_new_node(&self, at: Situation, node: &Node) -> Vec<Action> {
        let Some(machine) = at.observed.newcomers.get(&node.name).map(|it| &it.machine) else { return Vec::new() };
        let Some(kernel) = &machine.kernel else { return Vec::new() };
        let Work { first, step, last, .. } = Work::new(&node.bundle.host, machine, kernel);
        [Action::place(first), step.action(When::Alone), Action::place(last)].into_iter().flatten().collect()
    }
}

/// Whether one of kubeadm's preflight checks is of a sysctl that the node gets before kubeadm runs.
pub fn settles_check(node: &Node, check: &str) -> bool {
    let (host, Some(checked)) = (&node.bundle.host, check.strip_prefix("FileContent--proc-sys-")) else { return false };
    // The module starts with these at 1.
    let has_bridges = host.modules.iter().any(|module| module.name == "br_netfilter");
    host.sysctls.iter().any(|(key, sysctl)| sysctl.value == "1" && Sysctl::path(key).replace('/', "-") == checked)
        || (has_bridges && checked.starts_with("net-bridge-"))
}

/// A sysctl can cut a node off, so this goes under the revert timer. The next boot gets only what has proved itself.
fn task(at: Situation, node: &Node, work: Work, health: &mut Health) -> Task {
    let Work { first, step, last, .. } = work;
    let (mut task, mut steps) = (NodeTask::on(at, node), Vec::from_iter(Action::write(first)));
    let (machine, mut proving) = (&at.observed.machines[&node.name], Vec::<Component>::new());
    if let Some(action) = step.action(When::Pending) {
        let runs = |component| machine.manifest(component).is_some();
        task = task.spare(&health.take_away(&node.name, runs(Component::Etcd), runs(Component::ApiServer)));
        proving.extend([Component::Kubelet].into_iter().chain(Component::STATIC_PODS));
        proving.retain(|component| machine.is_healthy(*component));
        steps.push(action);
        steps.extend(node_checks(at, node));
    }
    steps.extend(Action::write(last));
    if steps.is_empty() {
        return task.unfinished();
    }
    let mut task = task.undoable_with(steps, [("kernel".to_owned(), UNDO.to_owned())].into(), false).unfinished();
    // A run that takes over an interrupted change waits for these before it confirms that.
    for action in &mut task.actions {
        if let Action::Arm(arm) = action {
            arm.components.extend(&proving);
        }
    }
    task
}
