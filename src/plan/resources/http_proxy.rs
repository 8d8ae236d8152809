//! Gives the cluster file's `proxy` to a node's systemd services: the container runtime, and the kubelet if listed.

mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

pub use stored::{Stored, stored};

use self::stored::{MARK, Variables, paths};
use super::host::{self, HostResource, checks};
use super::units::node_checks;
use crate::catalog::Component;
use crate::catalog::go::host_of;
use crate::finding::Finding;
use crate::model::cluster::{Cluster, HookPoint, HttpProxy, Node};
use crate::observe::Machine;
use crate::plan::codes::{LEFT_OUT, UNSUPPORTED_CHANGE};
use crate::plan::peers::{self, Health, Peers};
use crate::plan::{
    Action, CLUSTER, Change, Draft, FileWrite, NodeScript, NodeTask, Situation, Subject, Task, pending_call,
};
use crate::source::Origin;

const COMPARED: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", MARK];
/// The services, as the script calls them. The first is containerd or CRI-O, whichever the node has.
const RUNTIME: &str = "runtime";
const KUBELET: &str = "kubelet";

pub(super) struct Proxy;

impl HostResource for Proxy {
    fn draft(&self, at: Situation) -> Draft {
        let (mut draft, mut health) = (Draft::default(), Health::of(at));
        if let Some(error) = stored::missing_password(at) {
            // While the API is down the proxy is left as it is, and must not stand in the way of a repair.
            return if at.api().is_some() { Draft::with_findings(vec![error]) } else { draft };
        }
        let tasks: Vec<Task> = at.selected().flat_map(|node| tasks(at, node, &mut health, &mut draft)).collect();
        if at.api().is_none() {
            let note = LEFT_OUT.note(&Origin::default(), "the proxy also differs, and is left as it is");
            let note = note.help("only the API can tell whether a node is well with it");
            return if tasks.is_empty() { Draft::default() } else { Draft::with_findings(vec![note]) };
        }
        draft.findings.extend(old_endpoint_is_caught(at));
        draft.in_turn(host::phase(at), tasks);
        draft
    }

    fn on_new_node(&self, at: Situation, node: &Node) -> Vec<Action> {
        let Some(proxy) = stored::with_passwords(at, &node.name) else { return Vec::new() };
        vec![restart(services(&proxy), Some(environment_file(&variables(&proxy, node))))]
    }

    fn obstacle_to_joins(&self, at: Situation) -> Option<Finding> {
        stored::missing_password(at)
    }

    fn against(&self, old: (&Cluster, &Node), new: (&Cluster, &Node)) -> Vec<Change> {
        let mut changes = Vec::new();
        for service in [RUNTIME, KUBELET] {
            let [from, to] = [old, new].map(|(cluster, node)| {
                let proxy = cluster.http_proxy.as_ref().filter(|proxy| services(proxy).contains(&service));
                proxy.map(|proxy| variables(proxy, node)).unwrap_or_default()
            });
            let differing = COMPARED.into_iter().filter(|name| from.get(*name) != to.get(*name));
            changes.extend(differing.map(|name| change(service, name, from.get(name), to.get(name))));
        }
        changes
    }
}

/// Writes the drop-in of each service, or with no environment removes it, and restarts the service if it is running.
fn restart(services: &[&str], environment: Option<String>) -> Action {
    let how = if environment.is_some() { "with" } else { "without" };
    let mut call = pending_call!("http_proxy").args(services);
    if let Some(environment) = environment {
        call = call.input("environment", environment);
    }
    Action::Script(NodeScript {
        action: "service-proxy",
        shown: json!({"services": services}),
        summary: format!("restart the {} {how} the proxy", services.join(" and the ")),
        call: Arc::new(call),
        disrupts: true,
    })
}

/// The kubelets go on using the old endpoint until late in a change of it.
fn old_endpoint_is_caught(at: Situation) -> Option<Finding> {
    let proxy = at.cluster.http_proxy.as_ref().filter(|proxy| proxy.components.contains(&Component::Kubelet))?;
    let stored = at.api()?.config(CLUSTER.0, CLUSTER.1)?;
    let host = stored.text_at("/controlPlaneEndpoint").filter(|it| !it.is_empty()).map(host_of)?;
    if proxy.is_direct(host) {
        return None;
    }
    let error = UNSUPPORTED_CHANGE.error(&proxy.origin, format!("the kubelets would reach {host} through the proxy"));
    Some(error.help(format!("keep `{host}` in `noProxy` until the endpoint has moved")))
}

fn tasks(at: Situation, node: &Node, health: &mut Health, draft: &mut Draft) -> Vec<Task> {
    let Some(machine) = at.observed.machines.get(&node.name) else { return Vec::new() };
    let proxy = stored::with_passwords(at, &node.name);
    let proxy = proxy.as_ref();
    let is_known = has_known_runtime(machine);
    if let Some(proxy) = proxy
        && !is_known
    {
        let message = "the node's runtime is no containerd or crio service, so it does not get the proxy";
        let note = LEFT_OUT.note(&proxy.origin, message).help("give it a drop-in of your own, under `files`");
        draft.report(node, [note]);
    }
    let wanted = |service: &'static str| proxy.filter(|proxy| services(proxy).contains(&service));
    let mut differs = |service: &'static str| {
        let before = draft.changes.len();
        let units = machine.services.iter().filter(|(unit, _)| (*unit == KUBELET) == (service == KUBELET));
        for (unit, running) in units {
            let wanted = wanted(service).map(|proxy| (proxy, variables(proxy, node)));
            let origin = wanted.as_ref().map(|(proxy, _)| proxy.origin.clone());
            let place = |change| Change { node: Some(node.name.clone()), origin: origin.clone(), ..change };
            draft.changes.extend(differences(machine, unit, running.as_ref(), wanted).into_iter().map(place));
        }
        draft.changes.len() > before
    };
    let environment = |service: &'static str| wanted(service).map(|proxy| environment_file(&variables(proxy, node)));
    let (restarts_runtime, restarts_kubelet) = (is_known && differs(RUNTIME), differs(KUBELET));
    let mut tasks = Vec::new();
    if restarts_runtime {
        // When its runtime restarts, a kubelet may make the pods in the host's network anew.
        let runs = |component| machine.manifest(component).is_some();
        let peers = health.take_away(&node.name, runs(Component::Etcd), runs(Component::ApiServer));
        draft.report(node, peers::risks(node, &peers));
        tasks.push(runtime_task(at, node, &peers, environment(RUNTIME)));
    }
    if restarts_kubelet {
        tasks.push(kubelet_task(at, node, environment(KUBELET)));
    }
    tasks
}

/// Only pulls of images go through the runtime's proxy, so a wrong one does not cut the node off.
fn runtime_task(at: Situation, node: &Node, peers: &[Peers], environment: Option<String>) -> Task {
    let task = NodeTask::on(at, node)
        .spare(peers)
        .run([restart(&[RUNTIME], environment)])
        .run(node_checks(at, node))
        .run(at.hook(node, HookPoint::PostReady));
    Task { gateway: at.gateway().name.clone(), ..task.unfinished() }
}

/// A wrong proxy can cut a kubelet off, so this goes under the revert timer.
fn kubelet_task(at: Situation, node: &Node, environment: Option<String>) -> Task {
    let [drop_in, values] = paths(KUBELET);
    let files = match environment {
        Some(text) => {
            let unit = format!("[Service]\nEnvironmentFile=-{values}\n");
            vec![FileWrite::new(values, 0o600, text), FileWrite::new(drop_in, 0o644, unit)]
        }
        None => vec![FileWrite::removal(drop_in), FileWrite::removal(values)],
    };
    let mut steps = vec![Action::Write { files }, Action::Restart { component: Component::Kubelet }];
    steps.push(at.await_new(node, Component::Kubelet));
    steps.extend(checks(at, node, Component::STATIC_PODS));
    NodeTask::on(at, node).change(steps, false).finish()
}

fn has_known_runtime(machine: &Machine) -> bool {
    let socket = machine.runtime_socket();
    machine.services.keys().any(|unit| unit != KUBELET) && !socket.is_some_and(|socket| socket.contains("dockerd"))
}

/// The other nodes in `NO_PROXY` make no difference, so that one new node does not restart every runtime.
fn differences(
    machine: &Machine,
    unit: &str,
    running: Option<&Variables>,
    wanted: Option<(&HttpProxy, Variables)>,
) -> Vec<Change> {
    let [drop_in, values] = paths(unit);
    let (has_drop_in, stored) = (machine.files.contains_key(&drop_in), machine.text(&values));
    let files = |from: Option<&str>, to: Option<&str>| Change::new(subject(unit), format!("file {drop_in}"), from, to);
    let variable = |name: &str, to| change(unit, name, running.and_then(|it| it.get(name)), to);
    let Some((proxy, wanted)) = wanted else {
        let is_ours = running.is_some_and(|running| running.contains_key(MARK));
        let set = COMPARED.into_iter().filter(|name| is_ours && running.is_some_and(|it| it.contains_key(*name)));
        let mut changes: Vec<Change> = set.map(|name| variable(name, None)).collect();
        if changes.is_empty() && (has_drop_in || stored.is_some()) {
            changes.push(files(Some("unused"), None));
        }
        return changes;
    };
    let without_nodes = |text: &str| -> Vec<String> {
        text.lines().filter(|line| !line.to_uppercase().starts_with("NO_PROXY=")).map(str::to_owned).collect()
    };
    let differs = |name: &&str| {
        // A variable that the file does not set may come from another drop-in.
        let is_ours = wanted.contains_key(*name) || stored.is_some_and(|text| text.contains(&format!("\n{name}=")));
        is_ours && running.is_some_and(|running| running.get(*name) != wanted.get(*name))
    };
    let mut changes: Vec<Change> =
        COMPARED.into_iter().filter(differs).map(|it| variable(it, wanted.get(it))).collect();
    let is_written = has_drop_in && stored.map(without_nodes) == Some(without_nodes(&environment_file(&wanted)));
    let is_cut =
        running.is_some_and(|it| !it.get("NO_PROXY").is_some_and(|it| it.starts_with(&proxy.direct.join(","))));
    if changes.is_empty() && (!is_written || is_cut) {
        changes.push(files(Some("out of date"), Some("written")));
    }
    changes
}

fn change(unit: &str, name: &str, from: Option<&String>, to: Option<&String>) -> Change {
    let [from, to] = [from, to].map(|url| url.map(|url| HttpProxy::shown(url)));
    let to = to.clone().map(|text| if from == to { format!("{text} (another password)") } else { text });
    Change::new(subject(unit), format!("env {}", if name == MARK { "NO_PROXY" } else { name }), from, to)
}

fn subject(unit: &str) -> Subject {
    if unit == KUBELET { Component::Kubelet.into() } else { Subject::Service(unit.to_owned()) }
}

fn services(proxy: &HttpProxy) -> &'static [&'static str] {
    if proxy.components.contains(&Component::Kubelet) { &[RUNTIME, KUBELET] } else { &[RUNTIME] }
}

fn variables(proxy: &HttpProxy, node: &Node) -> Variables {
    let mut variables = BTreeMap::new();
    for (name, value) in proxy.variables() {
        variables.extend([(name.to_lowercase(), value.clone()), (name.to_owned(), value)]);
    }
    let own = node.addresses.iter().map(ToString::to_string).filter(|it| proxy.direct_nodes.contains(it));
    variables.insert(MARK.into(), proxy.direct.iter().cloned().chain(own).collect::<Vec<_>>().join(","));
    variables
}

/// Any user can read a unit's `Environment=`, so the values go in a file of root's. systemd expands no `%` there.
fn environment_file(variables: &Variables) -> String {
    let escape = |c: char| if "\"\\$`".contains(c) { format!("\\{c}") } else { c.to_string() };
    let line =
        |(name, value): (&String, &String)| format!("{name}=\"{}\"\n", value.chars().map(escape).collect::<String>());
    variables.iter().map(line).collect()
}
