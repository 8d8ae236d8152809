//! The file of `authorization-config`. The rule `conflicts` holds that flag against the older flags.

mod webhook;

use super::codes::{DUPLICATE_ENTRY, NEVER_MATCHES};
use super::values::{choice, given, items, key_of, known, require, text, unique};
use super::{NamedFile, UnknownFields};
use crate::catalog::go;
use crate::check::rules::{
    AUTHORIZATION_MODE, CONFLICTING_SETTINGS, IGNORED_SETTING, INVALID_FORMAT, INVALID_VALUE, MISSING_SETTING,
    PROBE_FAILS,
};
use crate::check::value::listed;
use crate::finding::{Code, Finding};
use crate::kubeadm::AUTHORIZATION_MODES;
use crate::source::Tree;

pub static CODES: &[&Code] = &[];

const POLICY_FLAG: &str = "authorization-policy-file";
const USUAL: &str = "[{type: Node, name: node}, {type: RBAC, name: rbac}]";

/// An authorizer's type, and the authorizer.
type Link<'t> = (&'t str, &'t Tree);

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let Some(config) = file.decode("AuthorizationConfiguration", UnknownFields::Refused, findings) else { return };
    require(&config, "this file", "authorizers", USUAL, findings);
    let authorizers = items(&config, "authorizers");
    let mut chain: Vec<Link> = Vec::new();
    let mut names: Vec<&Tree> = Vec::new();
    for authorizer in authorizers {
        let Some(written) = require(authorizer, "this authorizer", "type", "RBAC", findings) else { continue };
        let Some(kind) = choice(written, "type", &AUTHORIZATION_MODES, findings) else { continue };
        if kind != "Webhook"
            && let Some((_, first)) = chain.iter().find(|(earlier, _)| *earlier == kind)
        {
            let message = format!("the type `{kind}` is there twice, and only `Webhook` may be");
            let finding = DUPLICATE_ENTRY.error(&written.origin, message).related(&first.origin, "first here");
            findings.push(finding.setting("type").help("take one out"));
            continue;
        }
        names.extend(checked_name(authorizer, kind, findings));
        check_settings(file, authorizer, kind, findings);
        chain.push((kind, authorizer));
    }
    unique(names, "name", findings);
    if !chain.is_empty() && chain.len() == authorizers.len() {
        findings.extend(judge_chain(file, &config, &chain));
        findings.extend(unread_policy(file, &config, &chain));
    }
}

/// Whether the file of `authorization-config` is seen, and leaves ABAC out.
pub fn omits_abac(file: &NamedFile) -> bool {
    let Some(config) = file.document_of("authorization-config") else { return false };
    items(&config, "authorizers").iter().all(|it| text(it, "type").is_some_and(|kind| kind != "ABAC"))
}

/// The name, unless it is refused.
fn checked_name<'t>(authorizer: &'t Tree, kind: &str, findings: &mut Vec<Finding>) -> Option<&'t Tree> {
    let wanted = kind.to_lowercase();
    let value = require(authorizer, "this authorizer", "name", &wanted, findings)?;
    let name = known(value)?;
    let finding = if kind != "Webhook" && name != wanted {
        let message = format!("an authorizer of the type `{kind}` must have the name `{wanted}`");
        INVALID_VALUE.error(&value.origin, message).help(format!("write `name: {wanted}`"))
    } else if !go::is_dns_subdomain(name) {
        let finding = INVALID_FORMAT.error(&value.origin, "an authorizer's `name` must be like a DNS name");
        finding.help("use lower-case letters, digits, `-` and `.`")
    } else {
        return Some(value);
    };
    findings.push(finding.setting("name"));
    None
}

fn check_settings(file: &NamedFile, authorizer: &Tree, kind: &str, findings: &mut Vec<Finding>) {
    if kind == "Webhook" {
        if let Some(settings) = require(authorizer, "this authorizer", "webhook", "{timeout: 3s, …}", findings) {
            webhook::check(file, settings, findings);
        }
    } else if given(authorizer, "webhook").is_some_and(Tree::is_map) {
        let message = format!("`webhook` cannot be combined with the type `{kind}`");
        let finding = CONFLICTING_SETTINGS.error(key_of(authorizer, "webhook"), message).setting("webhook");
        findings.push(finding.help("move it to an authorizer of the type `Webhook`"));
    } else if kind == "ABAC" && file.lacks_flag(POLICY_FLAG) {
        let message = format!("the type `ABAC` needs the flag `{POLICY_FLAG}`");
        let finding = MISSING_SETTING.error(key_of(authorizer, "type"), message).setting(POLICY_FLAG);
        findings.push(finding.help("set the flag, or take this authorizer out"));
    }
}

fn has(chain: &[Link], kind: &str) -> bool {
    chain.iter().any(|(own, _)| *own == kind)
}

/// `AlwaysDeny` has no opinion, despite its name, and so hides nothing after it.
fn judge_chain(file: &NamedFile, config: &Tree, chain: &[Link]) -> Option<Finding> {
    if let Some(index) = chain.iter().position(|(kind, _)| *kind == "AlwaysAllow") {
        return allows_all(file, chain[index].1, chain.get(index + 1).map(|(_, next)| *next));
    }
    let at = key_of(config, "authorizers");
    let lost: Vec<&str> = ["Node", "RBAC"].into_iter().filter(|kind| !has(chain, kind)).collect();
    let allows_no_probe = chain.iter().all(|(kind, _)| matches!(*kind, "Node" | "AlwaysDeny"));
    let finding = if allows_no_probe && !file.anonymous_probes().is_empty() {
        PROBE_FAILS.error(at, "no authorizer allows an anonymous request, so the pod's probes fail")
    } else if !lost.is_empty() {
        let who = if lost == ["Node"] { "the kubelets" } else { "the cluster's own components" };
        AUTHORIZATION_MODE.warning(at, format!("`authorizers` lacks {}, on which {who} rely", listed(&lost, "and")))
    } else {
        return None;
    };
    Some(finding.setting("authorizers").help(format!("the file replaces kubeadm's list, so include `{USUAL}`")))
}

fn allows_all(file: &NamedFile, authorizer: &Tree, next: Option<&Tree>) -> Option<Finding> {
    let at = key_of(authorizer, "type");
    let finding = if let Some(next) = next {
        let message = "`AlwaysAllow` allows every request, so the authorizers after it are never asked";
        NEVER_MATCHES.warning(at, message).related(&next.origin, "never asked")
    } else if file.other_flag("anonymous-auth").is_some() && file.lacks_flag("authentication-config") {
        let message = "`AlwaysAllow` lets anyone do anything: in a file, it does not turn anonymous requests off";
        AUTHORIZATION_MODE.warning(at, message)
    } else {
        return None;
    };
    Some(finding.setting("type").help("take it out"))
}

fn unread_policy(file: &NamedFile, config: &Tree, chain: &[Link]) -> Option<Finding> {
    let flag = file.other_flag(POLICY_FLAG)?;
    if has(chain, "ABAC") {
        return None;
    }
    let message = format!("`{POLICY_FLAG}` has no effect without an authorizer of the type `ABAC`");
    let finding = flag.warning(&IGNORED_SETTING, message).related(key_of(config, "authorizers"), "none here");
    Some(finding.help("add `{type: ABAC, name: abac}`, or take the flag out"))
}
