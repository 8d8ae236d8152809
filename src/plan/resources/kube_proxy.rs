//! What must change for kube-proxy: its ConfigMap, and the command of its DaemonSet.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::components::verify;
use super::kube_proxy_shelf;
use crate::catalog::Component;
use crate::kubeadm::{Arg, Launch, command_line, container};
use crate::model::cluster::Node;
use crate::observe::{Api, REVISION, Shared, digest, document};
use crate::plan::node_task::timer_seconds;
use crate::plan::{Action, Arm, Change, Draft, NodeTask, ObjectPatch, Phase, Situation, Task, Update, Work};
use crate::source::{Layer, Origin, Tree};

const NAME: &str = "kube-proxy";
const KEY: &str = "config.conf";

/// A state of kube-proxy's two objects.
pub struct KubeProxy {
    config: String,
    /// The DaemonSet's pod template.
    template: Json,
}

/// kube-proxy as it is, and as the file wants it.
pub struct Comparison {
    current: KubeProxy,
    wanted: KubeProxy,
    pub update: Update,
}

impl KubeProxy {
    pub fn current(api: &Api) -> Option<Self> {
        let template = api.object("DaemonSet", NAME)?["spec"]["template"].clone();
        Some(Self { config: api.config_text(NAME, KEY)?.to_owned(), template })
    }

    fn wanted((config, daemon_set): &(String, Json), args: &[Arg], current: &Self) -> Self {
        let mut template = daemon_set["spec"]["template"].clone();
        // The kubelet would otherwise fill in `$(NAME)`.
        let args: Vec<String> = args.iter().map(|arg| arg.to_string().replace('$', "$$")).collect();
        let revision = digest(format!("{config}{args:?}{}", current.revision()));
        template["metadata"]["annotations"][REVISION] = revision[..12].into();
        if let Some(own) = template.pointer_mut("/spec/containers/0")
            && !args.is_empty()
        {
            own["args"] = args.into();
        }
        Self { config: config.clone(), template }
    }

    fn revision(&self) -> &str {
        self.template["metadata"]["annotations"][REVISION].as_str().unwrap_or_default()
    }

    fn pod(&self) -> Tree {
        Tree::from_json(&self.template, &Origin::of(Layer::Kubeadm))
    }

    pub fn launch(&self) -> Launch {
        let args = command_line(&self.pod(), Component::Proxy);
        Launch { args, config: document(KEY, self.config.as_bytes()), ..Launch::default() }
    }

    /// The patches that bring either object to this state. The rest of the DaemonSet is left as it is.
    fn patches(&self) -> Vec<ObjectPatch> {
        let own = container(&self.pod(), Component::Proxy).map(Tree::to_json).unwrap_or_default();
        let template = json!({
            "metadata": {"annotations": {REVISION: self.template["metadata"]["annotations"][REVISION]}},
            "spec": {"containers": [{"name": NAME, "command": own["command"], "args": own["args"]}]},
        });
        vec![
            ObjectPatch::config_map((NAME, KEY), &self.config),
            ObjectPatch { kind: "daemonset", name: NAME, patch: json!({"spec": {"template": template}}) },
        ]
    }

    pub fn awaited(&self, absent: &BTreeSet<String>) -> Action {
        Action::AwaitProxy { revision: self.revision().to_owned(), absent: absent.clone() }
    }

    /// Brings the objects to this state, and waits for the new pods.
    fn rollout(&self, absent: &BTreeSet<String>) -> Vec<Action> {
        self.patches().into_iter().map(Action::Patch).chain([self.awaited(absent)]).collect()
    }
}

impl Comparison {
    /// Adds an error to `draft` for each written setting that kubeadm has not staged.
    pub fn of(at: Situation, shared: &Shared, draft: &mut Draft) -> Option<Self> {
        let (current, reader) = (KubeProxy::current(at.api()?)?, at.reader(Component::Proxy)?);
        let wanted = KubeProxy::wanted(shared.proxy.as_ref()?, &at.cluster.proxy_args, &current);
        let (before, after) = (reader.read(current.launch()), reader.read(wanted.launch()));
        let changes = reader.changes(&before, &after);
        let update = Update { changes, restarts: before != after, before, after, ..Update::default() };
        draft.findings.extend(verify::lost_settings(reader, &update));
        Some(Self { current, wanted, update })
    }

    /// `interrupted` is the node that holds a change which this one takes over.
    pub fn task(&self, at: Situation, interrupted: Option<&Node>, absent: &BTreeSet<String>) -> Task {
        let arm = Arm { resumes: interrupted.is_some(), undo: self.current.patches(), ..Arm::default() };
        let after_revert = if arm.resumes { Vec::new() } else { vec![self.current.awaited(absent)] };
        roll(at, interrupted.unwrap_or(at.gateway()), arm, self.wanted.rollout(absent), after_revert)
    }
}

pub fn draft(at: Situation, works: &[Work]) -> Draft {
    let mut draft = Draft::default();
    let Some((api, shared)) = at.shared() else { return draft };
    let Some(proxy) = Comparison::of(at, shared, &mut draft) else { return draft };
    let interrupted = kube_proxy_shelf::holder(at);
    let owed: Vec<Change> = works.iter().filter_map(Work::owed_proxy_restart).collect();
    if interrupted.is_none() && !proxy.update.restarts && owed.is_empty() && !works.iter().any(Work::restarts_proxy) {
        return draft;
    }
    if let Some(note) = at.left_out(NAME) {
        draft.findings.push(note);
        return draft;
    }
    draft.changes.extend(on_every_node(at, &proxy.update.changes).into_iter().chain(owed));
    // A change whose timer is running comes first, unless it may need a repair to get through.
    let is_urgent = at.is_control_plane_well() && at.control_plane().any(|node| at.has_pending_proxy(node));
    let phase = if is_urgent { Phase::ResumeKubeProxy } else { Phase::KubeProxy };
    draft.at_once(phase, [proxy.task(at, interrupted, &at.absent(api))]);
    draft
}

pub fn on_every_node(at: Situation, changes: &[Change]) -> Vec<Change> {
    at.selected().flat_map(|node| changes.iter().map(move |change| change.clone().on(node))).collect()
}

/// Gives a kube-proxy that kubeadm has just installed the flags that kubeadm has no place for, and waits for it.
pub fn after_installation(staged: &(String, Json), args: &[Arg], absent: &BTreeSet<String>) -> Vec<Action> {
    let installed = KubeProxy { config: staged.0.clone(), template: staged.1["spec"]["template"].clone() };
    if args.is_empty() {
        return vec![installed.awaited(absent)];
    }
    KubeProxy::wanted(staged, args, &installed).rollout(absent)
}

/// Changes the objects under the timer of a control-plane node, which undoes that if burgee is cut off.
pub fn roll(at: Situation, node: &Node, arm: Arm, steps: Vec<Action>, after_revert: Vec<Action>) -> Task {
    let arm = Arm { revert_after_seconds: Some(timer_seconds(node)), components: [Component::Proxy].into(), ..arm };
    NodeTask::on(at, node).armed(arm, steps, Vec::new(), after_revert).unfinished()
}
