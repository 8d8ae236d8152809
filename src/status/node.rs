//! How one node is, and what is wrong with it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::codes::{COMPONENT_DOWN, NODE_NOT_READY, NODE_UNREACHABLE};
use super::work::{self, Work};
use crate::catalog::Component;
use crate::execute::failed_checks;
use crate::finding::{Finding, Severity};
use crate::kubeadm::container;
use crate::model::cluster::Node;
use crate::observe::status::State;
use crate::observe::{Machine, Readiness};
use crate::plan::Situation;
use crate::plan::inventory::expiry_notes;
use crate::source::{Origin, words};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeStatus {
    pub name: String,
    /// `None` on the control plane.
    pub pool: Option<String>,
    pub state: NodeState,
    pub cordoned: bool,
    pub kubelet_version: Option<String>,
    pub api_server_version: Option<String>,
    pub runtime: Option<String>,
    pub components: BTreeMap<Component, ComponentStatus>,
    pub next_boot: NextBoot,
    pub unfinished: Vec<Work>,
    pub locked_by: Option<String>,
    /// That of the gravest finding that names the node.
    pub severity: Option<Severity>,
}

words! {
    NodeState {
        Ready = "ready",
        NotReady = "not-ready",
        /// The API does not tell.
        Unknown = "unknown",
        NotJoined = "not-joined",
        Unreachable = "unreachable",
    }
}

words! {
    Health {
        Healthy = "ok",
        Unhealthy = "failing",
        Down = "down",
    }
}

words! {
    NextBoot {
        Fine = "ok",
        AtRisk = "at-risk",
        Unknown = "unknown",
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct ComponentStatus {
    pub health: Health,
    pub restarts: Option<u64>,
}

pub fn judge(at: Situation, state: &State, node: &Node) -> (NodeStatus, Vec<Finding>) {
    let registered = at.registered(node);
    let told_version = registered.map(|it| it.kubelet_version.trim_start_matches('v').to_owned());
    let mut status = NodeStatus {
        name: node.name.clone(),
        pool: node.pool.clone(),
        state: NodeState::Unreachable,
        cordoned: registered.is_some_and(|it| it.unschedulable),
        kubelet_version: told_version.filter(|version| !version.is_empty()),
        api_server_version: None,
        runtime: registered.map(|it| it.runtime.clone()).filter(|runtime| !runtime.is_empty()),
        components: BTreeMap::new(),
        next_boot: NextBoot::Unknown,
        unfinished: Vec::new(),
        locked_by: None,
        severity: None,
    };
    let (Some(machine), Some(activity)) = (state.machine(&node.name), state.activity.get(&node.name)) else {
        return (status, Vec::from_iter(unreachable(state, node)));
    };
    let (kinds, mut findings): (Vec<Work>, Vec<Finding>) = work::unfinished(at, state, node).into_iter().unzip();
    (status.unfinished, status.locked_by) = (kinds, activity.lock_holder.clone());
    findings.extend(activity.lock_holder.as_deref().map(work::lock));
    if !machine.is_member() {
        status.state = NodeState::NotJoined;
        if status.unfinished.is_empty() {
            let warning = NODE_NOT_READY.warning(&Origin::default(), "a node of the file is in no cluster");
            findings.push(warning.help("`burgee apply FILE` joins it, and `burgee create FILE` makes a cluster"));
        }
        return (status, findings);
    }

    status.state = match registered {
        Some(it) if it.readiness == Readiness::Ready => NodeState::Ready,
        None if at.api().is_none() => NodeState::Unknown,
        _ => NodeState::NotReady,
    };
    status.kubelet_version = status.kubelet_version.or(activity.kubelet.map(|version| version.to_string()));
    status.api_server_version = api_server_version(machine);
    for &component in at.resolved.groups[node.group].components.keys() {
        let (health, finding) = health(machine, component);
        status
            .components
            .insert(component, ComponentStatus { health, restarts: activity.restarts.get(&component).copied() });
        findings.extend(finding);
    }
    let stopped_runtime = stopped_runtime(machine);
    if status.state == NodeState::NotReady && machine.is_healthy(Component::Kubelet) && stopped_runtime.is_none() {
        findings.push(not_ready(registered.map(|it| it.readiness)));
    }
    findings.extend(stopped_runtime);
    findings.extend(expiry_notes(machine).into_iter().map(|note| Finding { severity: Severity::Warning, ..note }));

    if let Some(at_boot) = state.boot_findings.get(&node.name) {
        let is_at_risk = at_boot.iter().any(|finding| finding.severity != Severity::Note);
        status.next_boot = if is_at_risk { NextBoot::AtRisk } else { NextBoot::Fine };
        findings.extend_from_slice(at_boot);
    }
    (status, findings)
}

fn unreachable(state: &State, node: &Node) -> Option<Finding> {
    let error = state.unread.get(&node.name)?;
    let finding = NODE_UNREACHABLE.error(&Origin::default(), format!("a node cannot be read: {error}"));
    Some(Finding { help: error.hint().map(str::to_owned), ..finding })
}

fn api_server_version(machine: &Machine) -> Option<String> {
    let pod = machine.manifest(Component::ApiServer)?;
    let image = container(&pod, Component::ApiServer)?.text_at("/image")?;
    let tag = image.split('@').next()?.rsplit_once(':')?.1;
    Some(tag.trim_start_matches('v').to_owned())
}

fn health(machine: &Machine, component: Component) -> (Health, Option<Finding>) {
    let process = machine.processes.get(&component);
    let is_running = process.is_some() || (component == Component::Proxy && machine.proxy_started.is_some());
    let (health, message) = match process.and_then(|it| it.unhealthy.as_deref()) {
        Some(said) => (Health::Unhealthy, format!("{component} is not healthy: {}", failed_checks(said))),
        None if is_running => return (Health::Healthy, None),
        None => (Health::Down, format!("{component} is not running")),
    };
    let help = match component {
        Component::Kubelet => "`journalctl -u kubelet` on the node tells why".to_owned(),
        _ => format!("its log is in /var/log/pods/kube-system_{component}-* on the node"),
    };
    (health, Some(COMPONENT_DOWN.error(&Origin::default(), message).component(component).help(help)))
}

/// Of two runtimes that are installed, one is enough.
fn stopped_runtime(machine: &Machine) -> Option<Finding> {
    let mut runtimes = machine.services.iter().filter(|(unit, _)| *unit != "kubelet");
    let (unit, _) = runtimes.clone().next()?;
    let is_stopped = runtimes.all(|(_, variables)| variables.is_none());
    let error = COMPONENT_DOWN.error(&Origin::default(), format!("{unit} is not running"));
    is_stopped.then(|| error.help(format!("`journalctl -u {unit}` on the node tells why")))
}

fn not_ready(readiness: Option<Readiness>) -> Finding {
    let (message, help) = match readiness {
        None => ("the API has no Node of this name", "`journalctl -u kubelet` on the node tells why"),
        Some(Readiness::Silent) => {
            ("the kubelet runs, but no longer reports to the API", "`journalctl -u kubelet` on the node tells why")
        }
        Some(_) => ("a node is not Ready", "`kubectl describe node` tells why"),
    };
    NODE_NOT_READY.warning(&Origin::default(), message).help(help)
}
