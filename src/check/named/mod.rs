//! The files that flags name, each judged as its component would load it.

mod abac;
mod admission;
mod audit;
mod authentication;
mod authorization;
mod cel;
mod certificates;
mod codes;
mod credential_providers;
mod decode;
mod egress;
mod encryption;
mod file;
mod header;
mod kubeconfig;
mod leader_migration;
mod neighbours;
mod resources;
mod static_pods;
mod tokens;
mod tolerations;
mod tracing;
mod url;
mod values;

pub use certificates::{private_key, public_keys, surely_differ};
pub use codes::{FILE_ABSENT, FILE_NOT_SEEN, WRONG_KIND};
pub use url::Url;

use self::decode::UnknownFields;
use self::file::{NamedFile, Node};
use super::fields::UNKNOWN_FIELD;
use super::rules::{FILE_NOT_MOUNTED, is_used};
use super::subject::Subject;
use crate::catalog::Component::{self, ApiServer, ControllerManager, Kubelet, Scheduler};
use crate::finding::{Cause, Code, Finding};
use crate::model::{HostFiles, stops_component};

type Rule = fn(&NamedFile, &mut Vec<Finding>);

/// Each flag whose file is opened, with its rule and the codes that the rule's module declares.
static FORMATS: &[(Component, &str, Rule, &[&Code])] = &[
    (ApiServer, "admission-control-config-file", admission::check, &[]),
    (ApiServer, "audit-policy-file", audit::check, &[]),
    (ApiServer, "audit-webhook-config-file", kubeconfig::check_webhook, kubeconfig::CODES),
    (ApiServer, "authentication-config", authentication::check, authentication::CODES),
    (ApiServer, "authentication-token-webhook-config-file", kubeconfig::check_webhook, &[]),
    (ApiServer, "authorization-config", authorization::check, authorization::CODES),
    (ApiServer, "authorization-policy-file", abac::check, abac::CODES),
    (ApiServer, "authorization-webhook-config-file", kubeconfig::check_webhook, &[]),
    (ApiServer, "egress-selector-config-file", egress::check, &[]),
    (ApiServer, "encryption-provider-config", encryption::check, encryption::CODES),
    (ApiServer, "token-auth-file", tokens::check, tokens::CODES),
    (ApiServer, "tracing-config-file", tracing::check, &[]),
    (ControllerManager, "kubeconfig", kubeconfig::check_client, &[]),
    (Scheduler, "kubeconfig", kubeconfig::check_client, &[]),
    (ControllerManager, "leader-migration-config", leader_migration::check, &[]),
    (Kubelet, credential_providers::FLAG, credential_providers::check, &[]),
];

pub fn codes() -> impl Iterator<Item = &'static Code> {
    let of_formats = FORMATS.iter().flat_map(|(_, _, _, codes)| *codes);
    of_formats.chain(codes::CODES).chain(static_pods::CODES).copied()
}

#[derive(Default)]
pub struct Judged {
    pub findings: Vec<Finding>,
    /// The node's paths that a rule asked for, and of which nothing is known.
    pub unseen: Vec<String>,
}

/// Whether there may be a file to judge. This is far quicker than to judge.
pub fn concerns(component: Component) -> bool {
    FORMATS.iter().any(|(reader, ..)| *reader == component)
}

pub fn judge(subject: &Subject, files: &HostFiles) -> Judged {
    let node = Node::new(subject, files);
    let mut findings = Vec::new();
    for &(_, flag, rule, _) in FORMATS.iter().filter(|(component, ..)| *component == subject.component) {
        let Some(given) = subject.given(flag).next_back().filter(|given| is_used(subject, given)) else { continue };
        let Some(path) = given.value().and_then(|path| path.as_str()) else { continue };
        let (at, mut found) = (&given.arg.origin, Vec::new());
        let is_folder =
            flag == credential_providers::FLAG && credential_providers::check_folder(&node, path, at, &mut found);
        if !is_folder && let Some(file) = node.open_for_flag(flag, path, at, &mut found) {
            rule(&file, &mut found);
        }
        if found.iter().any(is_dropped_field) {
            let (bare, mut without) = (Node::without_dropped_fields(subject, files), Vec::new());
            if let Some(file) = bare.open_for_flag(flag, path, at, &mut without) {
                rule(&file, &mut without);
            }
            blame_dropped_fields(&mut found, &without);
        }
        keep_one_note(&mut found);
        findings.append(&mut found);
    }
    if subject.component == Kubelet {
        static_pods::check(&node, &mut findings);
    }
    Judged { findings, unseen: node.into_unseen() }
}

/// A file that its component cannot see needs no note that burgee cannot either.
pub fn is_moot(finding: &Finding, about_flags: &[Finding]) -> bool {
    let is_unmounted = |other: &Finding| *other.code == FILE_NOT_MOUNTED && other.setting == finding.setting;
    *finding.code == codes::FILE_NOT_SEEN && about_flags.iter().any(is_unmounted)
}

fn is_dropped_field(finding: &Finding) -> bool {
    *finding.code == UNKNOWN_FIELD && finding.cause == Some(Cause::Tolerated)
}

/// A component drops `levle` in silence, and then stops for want of `level`. `without` is what the file draws once
/// such fields are gone.
fn blame_dropped_fields(found: &mut [Finding], without: &[Finding]) {
    let count_fatal = |findings: &[Finding]| findings.iter().filter(|it| stops_component(it)).count();
    if count_fatal(without) > count_fatal(found) {
        for finding in found.iter_mut().filter(|it| is_dropped_field(it)) {
            finding.cause = None;
            finding.message += ", but what is left of the file does not work";
        }
    }
}

/// One file may name many that cannot be seen, and the same step shows them all.
fn keep_one_note(findings: &mut Vec<Finding>) {
    let mut notes = 0;
    findings.retain(|finding| {
        let is_note = *finding.code == codes::FILE_NOT_SEEN;
        notes += usize::from(is_note);
        !is_note || notes == 1
    });
}
