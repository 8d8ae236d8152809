//! What must change for kube-proxy: its ConfigMap, and the command of its DaemonSet.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::sequence::timer_seconds;
use super::values::Reader;
use super::work::Update;
use super::{Action, Arm, ObjectPatch, Task};
use crate::catalog::Component;
use crate::kubeadm::{Arg, Launch, command_line, container};
pub use crate::observe::REVISION;
use crate::observe::{Api, digest, document};
use crate::source::{Layer, Origin, Tree};

const NAME: &str = "kube-proxy";
const KEY: &str = "config.conf";

/// A state of kube-proxy's two objects.
pub struct Proxy {
    config: String,
    /// The DaemonSet's pod template.
    template: Json,
}

impl Proxy {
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
        if let Some(own) = template.pointer_mut("/spec/containers/0").filter(|_| !args.is_empty()) {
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
            ObjectPatch { kind: "configmap", name: NAME, patch: json!({"data": {KEY: self.config}}) },
            ObjectPatch { kind: "daemonset", name: NAME, patch: json!({"spec": {"template": template}}) },
        ]
    }

    pub fn awaited(&self, absent: &BTreeSet<String>) -> Action {
        Action::AwaitProxy { revision: self.revision().to_owned(), absent: absent.clone() }
    }
}

pub fn update(reader: Reader, current: &Proxy, wanted: &Proxy) -> Update {
    let (before, after) = (reader.read(current.launch()), reader.read(wanted.launch()));
    Update { changes: reader.changes(&before, &after), restarts: before != after, before, after, ..Update::default() }
}

/// Gives a kube-proxy that kubeadm has just installed the flags that kubeadm has no place for, and waits for it.
pub fn after_installation(staged: &(String, Json), args: &[Arg], absent: &BTreeSet<String>) -> Vec<Action> {
    let installed = Proxy { config: staged.0.clone(), template: staged.1["spec"]["template"].clone() };
    if args.is_empty() {
        return vec![installed.awaited(absent)];
    }
    let wanted = Proxy::wanted(staged, args, &installed);
    wanted.patches().into_iter().map(Action::Patch).chain([wanted.awaited(absent)]).collect()
}

/// Fills in a task on a control-plane node, whose timer reverts the objects if burgee is cut off.
pub fn task(mut task: Task, current: &Proxy, wanted: &Proxy, resumes: bool, absent: &BTreeSet<String>) -> Task {
    let arm = Arm {
        revert_after_seconds: Some(timer_seconds(task.timeout)),
        resumes,
        components: [Component::Proxy].into(),
        undo: current.patches(),
        ..Arm::default()
    };
    task.actions.push(Action::Arm(arm));
    task.actions.extend(wanted.patches().into_iter().map(Action::Patch));
    task.actions.extend([wanted.awaited(absent), Action::Confirm { unused: Vec::new() }]);
    task.recovery = [Action::Revert].into_iter().chain((!resumes).then(|| current.awaited(absent))).collect();
    task
}
