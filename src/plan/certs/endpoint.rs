//! Moves the cluster's own clients to a new `endpoint`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::codes::OLD_ENDPOINT;
use super::guard::Guard;
use super::{Step, change_on, chosen};
use crate::catalog::Component::{self, ControllerManager, Kubelet, Proxy, Scheduler};
use crate::finding::Finding;
use crate::observe::{Name, REVISION, digest};
use crate::plan::codes::ENDPOINT_MOVED;
use crate::plan::config_maps::CLUSTER;
use crate::plan::planner::Situation;
use crate::plan::risks::on;
use crate::plan::sequence::timer_seconds;
use crate::plan::variants::Stock;
use crate::plan::{Action, Arm, Change, ObjectPatch, Plan, Task, rollout};
use crate::render::{Endpoint, Signing};
use crate::resolve::Role;
use crate::source::{Origin, Tree};

/// On `kubeadm-config` while a move is unfinished: every endpoint that a client may still name.
/// By it a later run finishes the move or takes it back, and leaves alone a client that never used any of them.
const IN_USE: &str = "burgee/endpoints";
const PROXY: (&str, &str) = ("kube-proxy", "kubeconfig.conf");
/// A wrong endpoint is soon told from a slow one.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Move<'a> {
    at: Situation<'a>,
    to: Endpoint,
    stored: Endpoint,
    recorded: BTreeSet<Endpoint>,
}

#[derive(Default)]
pub struct Stages {
    /// Before any other change.
    pub first: Vec<Vec<Task>>,
    /// Once the certificates have the new name, and before the stored configuration changes.
    pub middle: Vec<Vec<Task>>,
    pub last: Vec<Vec<Task>>,
}

/// The URLs that nodes may still use while a move is unfinished.
pub fn endpoints_in_use(api: &crate::observe::Api) -> impl Iterator<Item = &str> {
    let object = api.object("ConfigMap", CLUSTER.0);
    object.and_then(|it| it["metadata"]["annotations"][IN_USE].as_str()).unwrap_or_default().split_whitespace()
}

/// Where kube-proxy will reach the API once the file is applied, if the cluster has one then.
pub fn server_of_kube_proxy(at: Situation) -> Option<Endpoint> {
    let api = at.api().filter(|api| !Stock::KubeProxy.is_removed(at, api))?;
    api.object("DaemonSet", PROXY.0)?;
    let (url, moving) = (stored_server(api)?, Move::of(at, &api.config(CLUSTER.0, CLUSTER.1)?));
    if moving.is_old(&url) && at.scope.is_whole(at.cluster) { Some(moving.to) } else { Endpoint::of_url(&url) }
}

fn stored_server(api: &crate::observe::Api) -> Option<String> {
    Some(api.config(PROXY.0, PROXY.1)?.at("/clusters")?.items().first()?.text_at("/cluster/server")?.to_owned())
}

impl<'a> Move<'a> {
    pub fn of(at: Situation<'a>, stored: &Tree) -> Self {
        let signing = Signing::new(at.resolved, at.gateway());
        Self {
            at,
            to: signing.endpoint(),
            stored: signing.endpoint_for(stored.text_at("/controlPlaneEndpoint")),
            recorded: at.api().into_iter().flat_map(endpoints_in_use).filter_map(Endpoint::of_url).collect(),
        }
    }

    pub fn is_asked(&self) -> bool {
        self.stored != self.to
    }

    fn old(&self) -> impl Iterator<Item = &Endpoint> {
        self.recorded.iter().chain([&self.stored]).filter(|it| **it != self.to)
    }

    pub fn old_hosts(&self) -> impl Iterator<Item = Name> {
        self.old().map(|it| Name::of(&it.host))
    }

    fn is_old(&self, url: &str) -> bool {
        Endpoint::of_url(url).is_some_and(|endpoint| self.old().any(|old| *old == endpoint))
    }

    fn origin(&self) -> Option<Origin> {
        self.at.cluster.cluster_configuration.at("/controlPlaneEndpoint").map(|it| it.origin.clone())
    }

    fn change(&self, component: &str, setting: String, from: &str) -> Change {
        Change { origin: self.origin(), ..Change::new(component, setting, from, self.to.url()) }
    }

    pub fn stages(&self, plan: &mut Plan) -> Stages {
        let at = self.at;
        // Under `--node` and `--pool`, the stored configuration's own note says that this is left out.
        if (!self.is_asked() && self.recorded.is_empty()) || !at.scope.is_whole(at.cluster) {
            return Stages::default();
        }
        let guards: Vec<Guard> =
            chosen(at).map(|(node, machine)| Guard { at, node, machine, resumes: false }).collect();
        let tasks = guards.iter().filter_map(|guard| Some((guard.node, self.node_task(guard, plan)?)));
        let (control_plane, workers): (Vec<_>, Vec<_>) = tasks.partition(|(node, _)| node.role == Role::ControlPlane);
        let mut middle: Vec<Vec<Task>> = control_plane.into_iter().map(|(_, task)| vec![task]).collect();
        middle.extend(rollout::worker_stages(at.cluster, workers));
        middle.extend(self.proxy_task(plan).map(|task| vec![task]));

        let registered = at.api().into_iter().flat_map(|api| api.nodes.keys());
        let unreached: Vec<String> = registered.filter(|name| !at.scope.selected.contains(*name)).cloned().collect();
        if !unreached.is_empty() {
            let note = OLD_ENDPOINT.note(&Origin::default(), "nodes that are left out may still name an old endpoint");
            let note = note.help("keep that endpoint up, and apply again once the file reaches them");
            plan.findings.push(Finding { nodes: unreached.clone(), ..note });
            let serves = |name: &&String| at.api().is_some_and(|api| api.nodes[*name].is_control_plane());
            let nodes: Vec<String> = unreached.iter().filter(serves).cloned().collect();
            if !nodes.is_empty() && self.stored.host != self.to.host {
                let message = format!("API servers that are left out may lack {} in their certificates", self.to.host);
                let risk = ENDPOINT_MOVED.warning(&self.origin().unwrap_or_default(), message);
                let risk = risk.help("reach those nodes; or keep them out of the new endpoint, and use `--allow`");
                plan.findings.push(Finding { nodes, ..risk });
            }
            if middle.is_empty() && !self.is_asked() {
                return Stages::default();
            }
        }
        let on_gateway = |action: Action| vec![Task { actions: vec![action], ..at.task_on(at.gateway()) }];
        middle.push(on_gateway(Step::RepointClusterInfo { url: self.to.url() }.into()));
        let old = self.old().last().unwrap_or(&self.stored).url();
        plan.changes.push(self.change("cluster-info", "server".into(), &old));
        let note = OLD_ENDPOINT.note(&Origin::default(), format!("copies of kubeconfigs go on naming {old}"));
        plan.findings.push(
            note.help("`burgee kubeconfig` gives a new copy; to keep the old host for good, list it in `certSANs`"),
        );

        let check = |guard: &Guard| {
            let actions = self.await_endpoint(guard, false).into_iter().collect();
            Task { actions, timeout: guard.node.rollout.timeout.min(PATIENCE), ..at.task_on(guard.node) }
        };
        let in_use: BTreeSet<String> = self.old().chain([&self.to]).map(Endpoint::url).collect();
        let first =
            vec![guards.iter().map(check).collect(), on_gateway(record(Vec::from_iter(in_use).join(" ").into()))];
        Stages {
            first,
            middle,
            last: unreached.is_empty().then(|| on_gateway(record(Json::Null))).into_iter().collect(),
        }
    }

    fn await_endpoint(&self, guard: &Guard, by_name: bool) -> Option<Action> {
        Some(Step::AwaitEndpoint { url: self.to.url(), by_name, kubeconfig: guard.kubelet_flag("kubeconfig")? }.into())
    }

    fn node_task(&self, guard: &Guard, plan: &mut Plan) -> Option<Task> {
        let local = Signing::new(self.at.resolved, guard.node).local_endpoint();
        let (mut files, mut restarts) = (BTreeMap::new(), BTreeSet::new());
        for (path, urls) in &guard.machine.certificates.servers {
            let reader = reader_of(guard, path);
            for url in urls {
                let endpoint = Endpoint::of_url(url);
                // kubeadm points a control-plane node's components at the API server beside them.
                if endpoint.as_ref().is_some_and(|it| *it == self.to || (*it == local && reader.is_some())) {
                    continue;
                }
                if self.is_old(url) {
                    plan.changes.push(change_on(guard.node, self.change("node", format!("server in {path}"), url)));
                    files.insert(path.clone(), url.clone());
                    restarts.extend(reader);
                } else if self.is_asked() {
                    let note = OLD_ENDPOINT.note(&Origin::default(), format!("{path} names {url}, and stays as it is"));
                    plan.findings
                        .push(on(note.help("only a kubeconfig that names the old endpoint is moved"), guard.node));
                }
            }
        }
        if files.is_empty() {
            return None;
        }
        let awaited: Vec<Action> = restarts.iter().map(|&component| guard.await_new(component)).collect();
        let change = [Step::Repoint { files, url: self.to.url(), restarts }.into()].into_iter().chain(awaited);
        Some(guard.task(self.await_endpoint(guard, true).into_iter().collect(), change.collect()))
    }

    fn proxy_task(&self, plan: &mut Plan) -> Option<Task> {
        let (at, api) = (self.at, self.at.api().filter(|api| !Stock::KubeProxy.is_removed(self.at, api))?);
        let before = api.config_text(PROXY.0, PROXY.1)?;
        let url = &stored_server(api).filter(|url| self.is_old(url))?;
        let revision = &api.object("DaemonSet", PROXY.0)?["spec"]["template"]["metadata"]["annotations"][REVISION];
        let after = before.replace(url, &self.to.url());
        let new_revision = digest(format!("{after}{revision}"))[..12].to_owned();
        plan.changes.push(self.change(PROXY.0, format!("server in {}", PROXY.1), url));

        let patches = |text: &str, revision: Json| {
            let template = json!({"metadata": {"annotations": {REVISION: revision}}});
            vec![
                ObjectPatch { kind: "configmap", name: PROXY.0, patch: json!({"data": {PROXY.1: text}}) },
                ObjectPatch { kind: "daemonset", name: PROXY.0, patch: json!({"spec": {"template": template}}) },
            ]
        };
        let mut task = at.task_on(at.gateway());
        let revert_after_seconds = Some(timer_seconds(task.timeout));
        let undo = patches(before, revision.clone());
        task.actions.push(Action::Arm(Arm {
            revert_after_seconds,
            components: [Proxy].into(),
            undo,
            ..Arm::default()
        }));
        task.actions.extend(patches(&after, new_revision.as_str().into()).into_iter().map(Action::Patch));
        let absent = at.absent(api);
        task.actions
            .extend([Action::AwaitProxy { revision: new_revision, absent }, Action::Confirm { unused: Vec::new() }]);
        task.recovery = vec![Action::Revert];
        Some(task)
    }
}

/// The component that reads a kubeconfig when it starts.
fn reader_of(guard: &Guard, path: &str) -> Option<Component> {
    match path {
        "/etc/kubernetes/controller-manager.conf" => Some(ControllerManager),
        "/etc/kubernetes/scheduler.conf" => Some(Scheduler),
        _ => (guard.kubelet_flag("kubeconfig")? == path).then_some(Kubelet),
    }
}

fn record(in_use: Json) -> Action {
    let patch = json!({"metadata": {"annotations": {IN_USE: in_use}}});
    Action::Patch(ObjectPatch { kind: "configmap", name: CLUSTER.0, patch })
}
