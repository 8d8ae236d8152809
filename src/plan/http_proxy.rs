//! Gives the cluster file's `proxy` to a node's systemd services: the container runtime, and the kubelet if listed.

mod stored;

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
pub use stored::{Stored, missing_password, stored};

use super::certs::guard::Guard;
use super::codes::{LEFT_OUT, UNSUPPORTED_CHANGE};
use super::config_maps::CLUSTER;
use super::hooks::hook;
use super::planner::Situation;
use super::risks::fleet::{self, Health, Spare};
use super::{Action, Await, Change, FileWrite, Plan, Task, risks};
use crate::catalog::Component;
use crate::catalog::go::host_of;
use crate::finding::Finding;
use crate::observe::{Machine, Readiness};
use crate::resolve::cluster::{Cluster, HookPoint, HttpProxy, Node};
use crate::source::Origin;

type Variables = BTreeMap<String, String>;

/// Holds the part of `NO_PROXY` that a restart is worth, and marks a process whose proxy is burgee's.
const MARK: &str = "BURGEE_NO_PROXY";
const COMPARED: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", MARK];

/// Writes or removes the drop-in of each service, and restarts it if it is running.
#[derive(Clone, Serialize)]
pub struct ServiceProxy {
    pub services: Vec<Service>,
    /// The content of the environment file. `None` takes the proxy away.
    #[serde(skip)]
    pub environment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    /// containerd or CRI-O, whichever the node has.
    Runtime,
    Kubelet,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Runtime => "runtime",
            Self::Kubelet => "kubelet",
        }
    }
}

/// For a node that is about to be given to kubeadm. It belongs after `prepare`, which may install the runtime.
pub fn on_bare_node(at: Situation, node: &Node) -> Option<Action> {
    let proxy = &stored::with_passwords(at, &node.name)?;
    let environment = Some(environment_file(&variables(proxy, node)));
    Some(Action::ServiceProxy(ServiceProxy { services: services(proxy), environment }))
}

/// One node at a time. Adds the changes and findings to `plan`.
pub(super) fn stages(at: Situation, plan: &mut Plan) -> Vec<Vec<Task>> {
    if let Some(error) = missing_password(at) {
        // While the API is down the proxy is left as it is, and must not stand in the way of a repair.
        plan.findings.extend(at.api().map(|_| error));
        return Vec::new();
    }
    let (mut own, mut health) = (Plan::default(), Health::of(at));
    let tasks: Vec<Task> = at.selected().flat_map(|node| tasks(at, node, &mut health, &mut own)).collect();
    if at.api().is_none() {
        let note = LEFT_OUT.note(&Origin::default(), "the proxy also differs, and is left as it is");
        plan.findings
            .extend((!tasks.is_empty()).then(|| note.help("only the API can tell whether a node is well with it")));
        return Vec::new();
    }
    plan.changes.extend(own.changes);
    plan.findings.extend(own.findings.into_iter().chain(old_endpoint_is_caught(at)));
    tasks.into_iter().map(|task| vec![task]).collect()
}

/// The kubelets go on using the old endpoint until late in a change of it.
fn old_endpoint_is_caught(at: Situation) -> Option<Finding> {
    let proxy = at.cluster.http_proxy.as_ref().filter(|proxy| proxy.components.contains(&Component::Kubelet))?;
    let stored = at.api()?.config(CLUSTER.0, CLUSTER.1)?;
    let host = stored.text_at("/controlPlaneEndpoint").filter(|it| !it.is_empty()).map(host_of)?;
    let error = UNSUPPORTED_CHANGE.error(&proxy.origin, format!("the kubelets would reach {host} through the proxy"));
    (!proxy.is_direct(host)).then(|| error.help(format!("keep `{host}` in `noProxy` until the endpoint has moved")))
}

fn tasks(at: Situation, node: &Node, health: &mut Health, plan: &mut Plan) -> Vec<Task> {
    let Some(machine) = at.observed.machines.get(&node.name) else { return Vec::new() };
    let proxy = stored::with_passwords(at, &node.name);
    let proxy = proxy.as_ref();
    let is_known = has_known_runtime(machine);
    if let Some(proxy) = proxy.filter(|_| !is_known) {
        let message = "the node's runtime is no containerd or crio service, so it does not get the proxy";
        let note = LEFT_OUT.note(&proxy.origin, message).help("give it a drop-in of your own, under `files`");
        plan.findings.push(risks::on(note, node));
    }
    let wanted = |service| proxy.filter(|proxy| services(proxy).contains(&service));
    let mut differs = |service: Service| {
        let before = plan.changes.len();
        let units = machine.services.iter().filter(|(unit, _)| (*unit == "kubelet") == (service == Service::Kubelet));
        for (unit, running) in units {
            let wanted = wanted(service).map(|proxy| (proxy, variables(proxy, node)));
            let origin = wanted.as_ref().map(|(proxy, _)| proxy.origin.clone());
            let place = |change| Change { node: Some(node.name.clone()), origin: origin.clone(), ..change };
            plan.changes.extend(differences(machine, unit, running.as_ref(), wanted).into_iter().map(place));
        }
        plan.changes.len() > before
    };
    let environment = |service| wanted(service).map(|proxy| environment_file(&variables(proxy, node)));
    let guard = Guard { at, node, machine, resumes: false };
    let restarts_runtime = is_known && differs(Service::Runtime);
    let kubelet = differs(Service::Kubelet).then(|| kubelet_task(&guard, environment(Service::Kubelet)));
    let runtime = restarts_runtime.then(|| {
        // When its runtime restarts, a kubelet may make the pods in the host's network anew.
        let runs = |component| machine.manifest(component).is_some();
        let spares = health.take_away(&node.name, runs(Component::Etcd), runs(Component::ApiServer));
        plan.findings.extend(fleet::check_node(node, &spares).into_iter().map(|it| risks::on(it, node)));
        runtime_task(&guard, &spares, environment(Service::Runtime))
    });
    runtime.into_iter().chain(kubelet).collect()
}

/// Only pulls of images go through the runtime's proxy, so a wrong one does not cut the node off.
fn runtime_task(guard: &Guard, spares: &[Spare], environment: Option<String>) -> Task {
    let (at, node) = (guard.at, guard.node);
    let mut actions: Vec<Action> = spares.iter().filter_map(Spare::check).collect();
    actions.push(Action::ServiceProxy(ServiceProxy { services: vec![Service::Runtime], environment }));
    actions.extend(checks(guard, [Component::Kubelet].into_iter().chain(Component::STATIC_PODS)));
    actions.extend(hook(at.resolved, node, HookPoint::PostReady));
    Task { actions, gateway: at.gateway().name.clone(), ..at.task_on(node) }
}

/// A wrong proxy can cut a kubelet off, so this goes under the revert timer.
fn kubelet_task(guard: &Guard, environment: Option<String>) -> Task {
    let [drop_in, values] = paths("kubelet");
    let files = match environment {
        Some(text) => {
            let unit = format!("[Service]\nEnvironmentFile=-{values}\n");
            vec![FileWrite::new(values, 0o600, text), FileWrite::new(drop_in, 0o644, unit)]
        }
        None => vec![FileWrite::removal(drop_in), FileWrite::removal(values)],
    };
    let digest = |path: &String| guard.machine.files.get(path).map_or("none", |file| &file.digest).to_owned();
    let saved: BTreeMap<_, _> = files.iter().map(|file| (file.path.clone(), digest(&file.path))).collect();
    let restart = Action::Restart { component: Component::Kubelet };
    let change = [Action::Write { files }, restart, guard.await_new(Component::Kubelet)];
    let mut task = guard.task(Vec::new(), change.into_iter().chain(checks(guard, Component::STATIC_PODS)).collect());
    for action in &mut task.actions {
        if let Action::Arm(arm) = action {
            arm.files.clone_from(&saved);
        }
    }
    task
}

/// Only what worked before is waited for.
fn checks(guard: &Guard, components: impl IntoIterator<Item = Component>) -> Vec<Action> {
    let readiness = guard.at.registered(guard.node).map_or(Readiness::Silent, |it| it.readiness);
    let worked = components.into_iter().filter(|it| readiness != Readiness::Silent && guard.machine.is_healthy(*it));
    let ready = readiness == Readiness::Ready;
    worked.map(|component| Action::Await(Await { component, fresh: false, ready, args: None })).collect()
}

/// A unit's drop-in, and the file of variables that it names.
fn paths(unit: &str) -> [String; 2] {
    ["conf", "env"].map(|end| format!("/etc/systemd/system/{unit}.service.d/burgee-proxy.{end}"))
}

fn has_known_runtime(machine: &Machine) -> bool {
    let socket = machine.runtime_socket();
    machine.services.keys().any(|unit| unit != "kubelet") && !socket.is_some_and(|socket| socket.contains("dockerd"))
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
    let files = |from: Option<&str>, to: Option<&str>| Change::new(unit, format!("file {drop_in}"), from, to);
    let variable = |name: &str, to| change(unit, name, running.and_then(|it| it.get(name)), to);
    let Some((proxy, wanted)) = wanted else {
        let is_ours = running.is_some_and(|running| running.contains_key(MARK));
        let set = COMPARED.into_iter().filter(|name| is_ours && running.is_some_and(|it| it.contains_key(*name)));
        let mut changes: Vec<Change> = set.map(|name| variable(name, None)).collect();
        changes.extend((changes.is_empty() && (has_drop_in || stored.is_some())).then(|| files(Some("unused"), None)));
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
    changes
        .extend((changes.is_empty() && (!is_written || is_cut)).then(|| files(Some("out of date"), Some("written"))));
    changes
}

/// Compares what two cluster files give a node's services.
pub(super) fn against(old: (&Cluster, &Node), new: (&Cluster, &Node)) -> Vec<Change> {
    let mut changes = Vec::new();
    for service in [Service::Runtime, Service::Kubelet] {
        let [from, to] = [old, new].map(|(cluster, node)| {
            let proxy = cluster.http_proxy.as_ref().filter(|proxy| services(proxy).contains(&service));
            proxy.map(|proxy| variables(proxy, node)).unwrap_or_default()
        });
        let differing = COMPARED.into_iter().filter(|name| from.get(*name) != to.get(*name));
        changes.extend(differing.map(|name| change(service.name(), name, from.get(name), to.get(name))));
    }
    changes
}

fn change(unit: &str, name: &str, from: Option<&String>, to: Option<&String>) -> Change {
    let [from, to] = [from, to].map(|url| url.map(|url| HttpProxy::shown(url)));
    let to = to.clone().map(|text| if from == to { format!("{text} (another password)") } else { text });
    Change::new(unit, format!("env {}", if name == MARK { "NO_PROXY" } else { name }), from, to)
}

fn services(proxy: &HttpProxy) -> Vec<Service> {
    let kubelet = proxy.components.contains(&Component::Kubelet).then_some(Service::Kubelet);
    [Service::Runtime].into_iter().chain(kubelet).collect()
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

impl fmt::Display for ServiceProxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let services: Vec<&str> = self.services.iter().map(|service| service.name()).collect();
        let how = if self.environment.is_some() { "with" } else { "without" };
        write!(f, "restart the {} {how} the proxy", services.join(" and the "))
    }
}
