//! A plan as JSON, and the check that a saved one is still the plan.
//!
//! Nothing is ever run from a saved plan. `apply` plans afresh, and holds the result against it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::codes::STALE_PLAN;
use super::{Action, Plan};
use crate::finding::{Finding, Severity};
use crate::observe::digest;
use crate::report::{SCHEMA_VERSION, name_list};
use crate::source::{Origin, mask_secrets};

/// The part of a saved plan that is read back.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    schema_version: u64,
    basis: BTreeMap<String, String>,
    digest: String,
    /// Whether the digests are sealed. They are plain in a plan that lacks the key.
    #[serde(default)]
    sealed: bool,
}

impl Plan {
    pub fn to_json(&self) -> Json {
        let of = |severity| {
            let describe = |it: &Finding| {
                let (message, help) = (mask_secrets(&it.message), it.help.as_deref().map(mask_secrets));
                let place = it.origin.place.as_ref();
                json!({"code": it.code.name, "message": message, "help": help, "nodes": it.nodes,
                       "file": place.map(|at| at.path().to_string_lossy()), "line": place.map(|at| at.line())})
            };
            self.findings.iter().filter(|finding| finding.severity == severity).map(describe).collect::<Json>()
        };
        let basis: Json = self.basis.iter().map(|(node, digest)| (node, self.discretion.seal(digest))).collect();
        let json = json!({
            "schemaVersion": SCHEMA_VERSION,
            "cluster": self.cluster,
            "changes": self.changes,
            "steps": self.steps(),
            "risks": of(Severity::Warning),
            "errors": of(Severity::Error),
            "notes": of(Severity::Note),
            "basis": basis,
            "digest": self.discretion.seal(&self.digest()),
            "sealed": true,
        });
        serde_json::from_str(&self.discretion.hide_in(&json.to_string())).expect("only words within strings changed")
    }

    fn steps(&self) -> Vec<Json> {
        let mut steps = Vec::new();
        for (stage, tasks) in self.stages.iter().chain(&self.later).enumerate() {
            for (task, action) in tasks.iter().flat_map(|task| task.actions.iter().map(move |action| (task, action))) {
                let mut step = json!(action);
                json_patch::merge(
                    &mut step,
                    &json!({"node": task.node, "stage": stage + 1, "summary": action.to_string()}),
                );
                steps.push(step);
            }
        }
        steps
    }

    /// Covers the steps, and the content that they write but do not show.
    fn digest(&self) -> String {
        let tasks = self.tasks().chain(self.later.iter().flatten());
        let content = tasks.flat_map(|task| &task.actions).flat_map(|action| match action {
            Action::Kubeadm(kubeadm) => kubeadm.config.iter().map(digest).collect(),
            Action::Write { files } | Action::Place { files } => {
                files.iter().filter_map(|file| file.content.as_ref().map(digest)).collect()
            }
            Action::Hook(hook) => vec![hook.digest()],
            Action::Addon(step) => vec![step.digest()],
            Action::ServiceProxy(step) => step.environment.iter().map(digest).collect(),
            Action::Membership(step) => vec![digest(step.content())],
            Action::Patch(object) => vec![object.patch.to_string()],
            _ => Vec::new(),
        });
        let content = content.chain(self.expendable.iter().map(ToString::to_string));
        let changes = self.changes.iter().map(|it| json!([it.node, it.component, it.setting, it.from, it.to]));
        digest(json!([self.steps(), content.collect::<Json>(), changes.collect::<Json>()]).to_string())
    }
}

impl Saved {
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let saved: Self = serde_json::from_slice(bytes).map_err(|error| format!("it is not a saved plan: {error}"))?;
        if json!(saved.schema_version) != json!(SCHEMA_VERSION) {
            return Err(format!("its `schemaVersion` is {}, which this burgee does not know", saved.schema_version));
        }
        Ok(saved)
    }

    /// The risk of going on, if `plan` is not what was saved.
    pub fn check(&self, plan: &Plan) -> Option<Finding> {
        let as_saved = |digest: &str| if self.sealed { plan.discretion.seal(digest) } else { digest.to_owned() };
        let is_changed = |node: &&String| self.basis.get(*node).is_some_and(|it| *it != as_saved(&plan.basis[*node]));
        let changed: Vec<&String> = plan.basis.keys().filter(is_changed).collect();
        let message = match &changed[..] {
            [] if self.digest == as_saved(&plan.digest()) => return None,
            [] => "the saved plan is out of date: the file, the choice of nodes or the cluster has changed".to_owned(),
            nodes => format!("the saved plan is out of date: files on {} have changed", name_list(nodes)),
        };
        Some(STALE_PLAN.warning(&Origin::default(), message).help("run `plan` again, and review the new plan"))
    }
}
