//! A plan as JSON, and the check that a saved one is still the plan.
//!
//! Nothing is ever run from a saved plan. `apply` plans afresh, and holds the result against it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::codes::STALE_PLAN;
use super::{Action, CertificateStep, Change, FileWrite, Membership, Plan};
use crate::finding::{Finding, Severity};
use crate::observe::digest;
use crate::report::{SCHEMA_VERSION, name_list};
use crate::source::{Origin, mask_line, mask_secrets};

/// The part of a saved plan that is read back.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    schema_version: u64,
    basis: BTreeMap<String, String>,
    digest: String,
    /// A plan is held to the digests that it has, so one that an earlier release saved without this still holds.
    configuration: Option<String>,
    /// Whether the digests are sealed. They are plain in a plan that lacks the key.
    #[serde(default)]
    sealed: bool,
}

/// What the steps use but do not show.
#[derive(Default)]
struct Unshown {
    /// Goes into `digest`. Adding to that for a step that has been released would make every saved plan with it stale.
    content: Vec<String>,
    /// What kubeadm signs or shares keys by, and the modes of files. It has a digest of its own, under this name.
    configuration: Vec<String>,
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
        let (digest, configuration) = self.digests();
        let mut json = json!({
            "schemaVersion": SCHEMA_VERSION,
            "cluster": mask_line(&self.cluster),
            "changes": self.changes,
            "steps": self.steps(),
            "risks": of(Severity::Warning),
            "errors": of(Severity::Error),
            "notes": of(Severity::Note),
            "basis": basis,
            "digest": self.discretion.seal(&digest),
            "sealed": true,
        });
        if let Some(configuration) = configuration {
            json["configuration"] = self.discretion.seal(&configuration).into();
        }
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

    /// The first covers the changes, the steps and what they write; the second, if any, is of the configuration.
    fn digests(&self) -> (String, Option<String>) {
        let mut unshown = Unshown::default();
        self.all_tasks().flat_map(|task| &task.actions).for_each(|action| unshown.add(action));
        let Unshown { mut content, configuration } = unshown;
        content.extend(self.expendable.iter().map(ToString::to_string));
        let shown = |it: &Change| json!([it.node, it.component.to_string(), it.setting.to_string(), it.from, it.to]);
        let all = json!([self.steps(), content, self.changes.iter().map(shown).collect::<Json>()]);
        (digest(all.to_string()), if configuration.is_empty() { None } else { Some(digest(configuration.concat())) })
    }
}

impl Unshown {
    /// No arm is a catch-all, so that a new step cannot be overlooked.
    fn add(&mut self, action: &Action) {
        let Self { content, configuration } = self;
        match action {
            Action::Write { files } | Action::Place { files } => {
                let files = FileWrite::shown(files);
                content.extend(files.iter().filter_map(|file| file.content.as_ref().map(digest)));
                configuration.extend(files.iter().map(|file| format!("{:04o}", file.mode)));
            }
            Action::Kubeadm(kubeadm) => content.extend(kubeadm.config.iter().map(digest)),
            Action::Patch(object) => content.push(object.patch.to_string()),
            Action::Hook(hook) => content.push(digest(format!("{}{:?}", hook.script.text, hook.env))),
            Action::Addon(step) => {
                content.push(digest(step.objects.iter().map(|it| it.json.to_string()).collect::<String>()))
            }
            Action::Script(script) => content.extend(script.call.inputs.iter().map(|(_, input)| digest(input))),
            Action::SendSnapshot(step) => content.push(step.snapshot.sha256.clone()),
            Action::Membership(step) => content.push(match step {
                Membership::Init { config, .. } => digest(config),
                Membership::Join { document, upload, .. } => {
                    configuration.extend(upload.iter().map(digest));
                    digest(document.to_string())
                }
                Membership::BindKubeletClient
                | Membership::AwaitStopped { .. }
                | Membership::RemoveMember { .. }
                | Membership::DeleteNode
                | Membership::Forget { .. } => digest(""),
            }),
            Action::Certs(step) => configuration.extend(match step {
                CertificateStep::RenewCertificates { config, .. }
                | CertificateStep::ReissueCertificate { config, .. } => Some(digest(config)),
                CertificateStep::BootstrapKubelet { config, .. } => config.as_ref().map(digest),
                CertificateStep::AwaitCertificate { .. }
                | CertificateStep::DiscardCertificate { .. }
                | CertificateStep::EndBootstrap { .. }
                | CertificateStep::AwaitEndpoint { .. }
                | CertificateStep::Repoint { .. }
                | CertificateStep::RepointClusterInfo { .. }
                | CertificateStep::Approve { .. } => None,
            }),
            // These hide nothing, or only what was read from the nodes or follows from the files that are written.
            Action::AwaitPeers { .. }
            | Action::Drain { .. }
            | Action::Uncordon
            | Action::Arm(_)
            | Action::Restart { .. }
            | Action::StartNewEtcd
            | Action::ShelveProxy
            | Action::UnshelveProxy
            | Action::Await(_)
            | Action::AwaitLeader { .. }
            | Action::AwaitProxy { .. }
            | Action::Confirm { .. }
            | Action::Revert
            | Action::Mark(_)
            | Action::RemoveAddon(_)
            | Action::DeleteObjects(_)
            | Action::Reboot(_)
            | Action::Upgrade(_) => {}
        }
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
        let (digest, configuration) = plan.digests();
        let is_signed_alike =
            self.configuration.is_none() || self.configuration == configuration.as_deref().map(as_saved);
        let message = match &changed[..] {
            [] if self.digest == as_saved(&digest) && is_signed_alike => return None,
            [] => "the saved plan is out of date: the file, the choice of nodes or the cluster has changed".to_owned(),
            nodes => format!("the saved plan is out of date: files on {} have changed", name_list(nodes)),
        };
        Some(STALE_PLAN.warning(&Origin::default(), message).help("run `plan` again, and review the new plan"))
    }
}
