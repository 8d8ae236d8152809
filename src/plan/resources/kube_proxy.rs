//! What must change for kube-proxy: its ConfigMap, and the command of its DaemonSet.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::components::verify;
use super::kube_proxy_shelf;
use crate::catalog::Component;
use crate::kubeadm::{Arg, Launch, command_line, container};
use crate::model::cluster::Node;
use crate::observe::{Api, REVISION, digest, document};
use crate::plan::node_task::timer_seconds;
use crate::plan::{Action, Arm, Change, Draft, NodeTask, ObjectPatch, Phase, Reader, Situation, Task, Update, Work};
use crate::source::{Layer, Origin, Tree};

const NAME: &str = "kube-proxy";
const KEY: &str = "config.conf";

/// A state of kube-proxy's two objects.
pub struct KubeProxy {
    config: String,
    /// The DaemonSet's pod template.
    template: Json,
}

impl KubeProxy {
    pub fn current(api: &Api) -> Option<Self> {
        let template = api.object("DaemonSet", NAME)?["spec"]["template"].clone();
        Some(Self { config: api.config_text(NAME, KEY)?.to_owned(), template })
    }

    pub fn wanted((config, daemon_set): &(String, Json), args: &[Arg], current: &Self) -> Self {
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
}

pub fn draft(at: Situation, works: &[Work]) -> Draft {
    let Some((api, shared)) = at.shared() else { return Draft::default() };
    let (Some(current), Some(staged), Some(reader)) =
        (KubeProxy::current(api), &shared.proxy, at.reader(Component::Proxy))
    else {
        return Draft::default();
    };
    let wanted = KubeProxy::wanted(staged, &at.cluster.proxy_args, &current);
    let update = update(reader, &current, &wanted);
    let mut draft = Draft::with_findings(verify::lost_settings(reader, &update));
    let interrupted = kube_proxy_shelf::holder(at);
    let owed: Vec<Change> = works.iter().filter_map(Work::owed_proxy_restart).collect();
    if interrupted.is_none() && !update.restarts && owed.is_empty() && !works.iter().any(Work::restarts_proxy) {
        return draft;
    }
    if let Some(note) = at.left_out(NAME) {
        draft.findings.push(note);
        return draft;
    }
    draft.changes.extend(on_every_node(at, &update.changes).into_iter().chain(owed));
    // A change whose timer is running comes first, unless it may need a repair to get through.
    let is_urgent = at.is_control_plane_well() && at.control_plane().any(|node| at.has_pending_proxy(node));
    let phase = if is_urgent { Phase::ResumeKubeProxy } else { Phase::KubeProxy };
    draft.at_once(phase, [task(at, interrupted, &current, &wanted, &at.absent(api))]);
    draft
}

pub fn on_every_node(at: Situation, changes: &[Change]) -> Vec<Change> {
    at.selected().flat_map(|node| changes.iter().map(move |change| change.clone().on(node))).collect()
}

pub fn update(reader: Reader, current: &KubeProxy, wanted: &KubeProxy) -> Update {
    let (before, after) = (reader.read(current.launch()), reader.read(wanted.launch()));
    Update { changes: reader.changes(&before, &after), restarts: before != after, before, after, ..Update::default() }
}

/// Gives a kube-proxy that kubeadm has just installed the flags that kubeadm has no place for, and waits for it.
pub fn after_installation(staged: &(String, Json), args: &[Arg], absent: &BTreeSet<String>) -> Vec<Action> {
    let installed = KubeProxy { config: staged.0.clone(), template: staged.1["spec"]["template"].clone() };
    if args.is_empty() {
        return vec![installed.awaited(absent)];
    }
    let wanted = KubeProxy::wanted(staged, args, &installed);
    wanted.patches().into_iter().map(Action::Patch).chain([wanted.awaited(absent)]).collect()
}

/// `interrupted` is the node that holds a change which this one takes over.
pub fn task(
    at: Situation,
    interrupted: Option<&Node>,
    current: &KubeProxy,
    wanted: &KubeProxy,
    absent: &BTreeSet<String>,
) -> Task {
    let arm = Arm { resumes: interrupted.is_some(), undo: current.patches(), ..Arm::default() };
    let after_revert = if arm.resumes { Vec::new() } else { vec![current.awaited(absent)] };
    roll(at, interrupted.unwrap_or(at.gateway()), arm, (wanted.patches(), wanted.awaited(absent)), after_revert)
}

/// Patches the objects and waits for the new pods. The timer of a control-plane node undoes it if burgee is cut off.
pub fn roll(
    at: Situation,
    node: &Node,
    arm: Arm,
    (patches, awaited): (Vec<ObjectPatch>, Action),
    after_revert: Vec<Action>,
) -> Task {
    let arm = Arm { revert_after_seconds: Some(timer_seconds(node)), components: [Component::Proxy].into(), ..arm };
    let steps = patches.into_iter().map(Action::Patch).chain([awaited]).collect();
    NodeTask::on(at, node).armed(arm, steps, Vec::new(), after_revert).unfinished()
}
