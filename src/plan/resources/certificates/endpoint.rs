//! Moves the cluster's own clients to a new `endpoint`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::catalog::Component::{self, ControllerManager, Kubelet, Proxy, Scheduler};
use crate::finding::Finding;
use crate::model::cluster::Node;
use crate::observe::{Api, Machine, Name, REVISION, digest};
use crate::plan::codes::{ENDPOINT_MOVED, OLD_ENDPOINT};
use crate::plan::resources::kube_proxy;
use crate::plan::resources::kubeadm_addons::KubeadmAddon;
use crate::plan::{
    Action, Arm, CLUSTER, CertificateStep, Change, Draft, NodeTask, ObjectPatch, Phase, Situation, Subject, Task,
};
use crate::render::{Endpoint, Signing};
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

/// The URLs that nodes may still use while a move is unfinished.
pub fn endpoints_in_use(api: &Api) -> impl Iterator<Item = &str> {
    let object = api.object("ConfigMap", CLUSTER.0);
    object.and_then(|it| it["metadata"]["annotations"][IN_USE].as_str()).unwrap_or_default().split_whitespace()
}

/// Where kube-proxy will reach the API once the file is applied, if the cluster has one then.
pub fn server_of_kube_proxy(at: Situation) -> Option<Endpoint> {
    let api = at.api().filter(|api| !KubeadmAddon::KubeProxy.is_removed(at, api))?;
    api.object("DaemonSet", PROXY.0)?;
    let (url, moving) = (stored_server(api)?, Move::of(at, &api.config(CLUSTER.0, CLUSTER.1)?));
    if moving.is_old(&url) && at.scope.is_whole(at.cluster) { Some(moving.to) } else { Endpoint::of_url(&url) }
}

fn stored_server(api: &Api) -> Option<String> {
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

    fn change(&self, component: Subject, setting: String, from: &str) -> Change {
        Change { origin: self.origin(), ..Change::new(component, setting, from, self.to.url()) }
    }

    /// The clients move in `phase`, after what it holds already.
    pub fn draft(&self, phase: Phase) -> Draft {
        let (at, mut draft) = (self.at, Draft::default());
        // Under `--node` and `--pool`, the stored configuration's own note says that this is left out.
        if (!self.is_asked() && self.recorded.is_empty()) || !at.scope.is_whole(at.cluster) {
            return draft;
        }
        let tasks = at.members().filter_map(|(node, it)| Some((node, self.node_task(node, it, &mut draft)?))).collect();
        draft.node_by_node(phase, at.cluster, tasks);
        let proxy = self.proxy_task(&mut draft);
        draft.at_once(phase, proxy);

        let registered = at.api().into_iter().flat_map(|api| api.nodes.keys());
        let unreached: Vec<String> = registered.filter(|name| !at.scope.selected.contains(*name)).cloned().collect();
        if !unreached.is_empty() {
            let note = OLD_ENDPOINT.note(&Origin::default(), "nodes that are left out may still name an old endpoint");
            let note = note.help("keep that endpoint up, and apply again once the file reaches them");
            draft.findings.push(Finding { nodes: unreached.clone(), ..note });
            let serves = |name: &&String| at.api().is_some_and(|api| api.nodes[*name].is_control_plane());
            let nodes: Vec<String> = unreached.iter().filter(serves).cloned().collect();
            if !nodes.is_empty() && self.stored.host != self.to.host {
                let message = format!("API servers that are left out may lack {} in their certificates", self.to.host);
                let risk = ENDPOINT_MOVED.warning(&self.origin().unwrap_or_default(), message);
                let risk = risk.help("reach those nodes; or keep them out of the new endpoint, and use `--allow`");
                draft.findings.push(Finding { nodes, ..risk });
            }
            if !draft.has(phase) && !self.is_asked() {
                return draft;
            }
        }
        let on_gateway = |action: Action| [at.task(at.gateway(), [action])];
        draft.at_once(phase, on_gateway(CertificateStep::RepointClusterInfo { url: self.to.url() }.into()));
        let old = self.old().last().unwrap_or(&self.stored).url();
        draft.changes.push(self.change(Subject::ConfigMap("cluster-info"), "server".into(), &old));
        let note = OLD_ENDPOINT.note(&Origin::default(), format!("copies of kubeconfigs go on naming {old}"));
        draft.findings.push(
            note.help("`burgee kubeconfig` gives a new copy; to keep the old host for good, list it in `certSANs`"),
        );

        let check = |(node, machine): (&Node, &Machine)| Task {
            timeout: node.rollout.timeout.min(PATIENCE),
            ..at.task(node, self.await_endpoint(machine, false))
        };
        let in_use: BTreeSet<String> = self.old().chain([&self.to]).map(Endpoint::url).collect();
        draft.at_once(Phase::BeginEndpointMove, at.members().map(check));
        draft.at_once(Phase::BeginEndpointMove, on_gateway(record(Vec::from_iter(in_use).join(" ").into())));
        if unreached.is_empty() {
            draft.at_once(Phase::EndEndpointMove, on_gateway(record(Json::Null)));
        }
        draft
    }

    fn await_endpoint(&self, machine: &Machine, by_name: bool) -> Option<Action> {
        let kubeconfig = machine.kubelet_flag("kubeconfig")?;
        Some(CertificateStep::AwaitEndpoint { url: self.to.url(), by_name, kubeconfig }.into())
    }

    fn node_task(&self, node: &Node, machine: &Machine, draft: &mut Draft) -> Option<Task> {
        let local = Signing::new(self.at.resolved, node).local_endpoint();
        let (mut files, mut restarts) = (BTreeMap::new(), BTreeSet::new());
        for (path, urls) in &machine.certificates.servers {
            let reader = reader_of(machine, path);
            for url in urls {
                let endpoint = Endpoint::of_url(url);
                // kubeadm points a control-plane node's components at the API server beside them.
                if endpoint.as_ref().is_some_and(|it| *it == self.to || (*it == local && reader.is_some())) {
                    continue;
                }
                if self.is_old(url) {
                    draft.changes.push(self.change(Subject::Node, format!("server in {path}"), url).on(node));
                    files.insert(path.clone(), url.clone());
                    restarts.extend(reader);
                } else if self.is_asked() {
                    let note = OLD_ENDPOINT.note(&Origin::default(), format!("{path} names {url}, and stays as it is"));
                    draft.report(node, [note.help("only a kubeconfig that names the old endpoint is moved")]);
                }
            }
        }
        if files.is_empty() {
            return None;
        }
        let mut steps: Vec<Action> = restarts.iter().map(|&component| self.at.await_new(node, component)).collect();
        steps.insert(0, CertificateStep::Repoint { files, url: self.to.url(), restarts }.into());
        Some(NodeTask::on(self.at, node).run(self.await_endpoint(machine, true)).change(steps, false).finish())
    }

    fn proxy_task(&self, draft: &mut Draft) -> Option<Task> {
        let (at, api) = (self.at, self.at.api().filter(|api| !KubeadmAddon::KubeProxy.is_removed(self.at, api))?);
        let before = api.config_text(PROXY.0, PROXY.1)?;
        let url = &stored_server(api).filter(|url| self.is_old(url))?;
        let revision = &api.object("DaemonSet", PROXY.0)?["spec"]["template"]["metadata"]["annotations"][REVISION];
        let after = before.replace(url, &self.to.url());
        let new_revision = digest(format!("{after}{revision}"))[..12].to_owned();
        draft.changes.push(self.change(Proxy.into(), format!("server in {}", PROXY.1), url));

        let patches = |text: &str, revision: Json| {
            let template = json!({"metadata": {"annotations": {REVISION: revision}}});
            vec![
                ObjectPatch::config_map(PROXY, text),
                ObjectPatch { kind: "daemonset", name: PROXY.0, patch: json!({"spec": {"template": template}}) },
            ]
        };
        let arm = Arm { undo: patches(before, revision.clone()), ..Arm::default() };
        let new = patches(&after, new_revision.as_str().into()).into_iter().map(Action::Patch);
        let steps = new.chain([Action::AwaitProxy { revision: new_revision, absent: at.absent(api) }]).collect();
        Some(kube_proxy::roll(at, at.gateway(), arm, steps, Vec::new()))
    }
}

/// The component that reads a kubeconfig when it starts.
fn reader_of(machine: &Machine, path: &str) -> Option<Component> {
    match path {
        "/etc/kubernetes/controller-manager.conf" => Some(ControllerManager),
        "/etc/kubernetes/scheduler.conf" => Some(Scheduler),
        _ if machine.kubelet_flag("kubeconfig")? == path => Some(Kubelet),
        _ => None,
    }
}

fn record(in_use: Json) -> Action {
    let patch = json!({"metadata": {"annotations": {IN_USE: in_use}}});
    Action::Patch(ObjectPatch { kind: "configmap", name: CLUSTER.0, patch })
}
