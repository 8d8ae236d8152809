//! The settings of an authorizer of the type `Webhook`.

use crate::catalog::go;
use crate::check::named::cel::{self, INVALID_EXPRESSION, Purpose};
use crate::check::named::values::{choice, duration, given, items, key_of, known, require, text};
use crate::check::named::{NamedFile, kubeconfig};
use crate::check::rules::{INVALID_CHOICE, INVALID_FORMAT, OUT_OF_RANGE, ZERO_BECOMES_DEFAULT};
use crate::finding::{Cause, Finding};
use crate::source::Tree;

const OWNER: &str = "this webhook";
const MAX_CONDITIONS: usize = 64;
const HAS_CACHE_SWITCHES: u32 = 34;

/// Each lifetime, its default, and the field that turns its cache off.
const CACHES: [(&str, &str, &str); 2] =
    [("authorizedTTL", "5m", "cacheAuthorizedRequests"), ("unauthorizedTTL", "30s", "cacheUnauthorizedRequests")];

pub fn check(file: &NamedFile, webhook: &Tree, findings: &mut Vec<Finding>) {
    require(webhook, OWNER, "timeout", "3s", findings);
    if duration(webhook, "timeout").is_some_and(|timeout| !(1..=30 * go::SECOND).contains(&timeout)) {
        let finding = OUT_OF_RANGE.error(key_of(webhook, "timeout"), "`timeout` must be above zero, and at most `30s`");
        findings.push(finding.setting("timeout").help("write one such as `3s`"));
    }
    findings.extend(CACHES.into_iter().filter_map(|cache| judge_lifetime(file, webhook, cache)));
    require_choice(webhook, OWNER, "subjectAccessReviewVersion", &["v1", "v1beta1"], findings);
    require_choice(webhook, OWNER, "failurePolicy", &["NoOpinion", "Deny"], findings);
    if let Some(connection) = require(webhook, OWNER, "connectionInfo", "{type: KubeConfigFile, …}", findings) {
        check_connection(file, connection, findings);
    }
    check_conditions(file, webhook, findings);
}

fn require_choice<'t>(
    map: &'t Tree,
    owner: &str,
    key: &str,
    choices: &[&str],
    findings: &mut Vec<Finding>,
) -> Option<&'t str> {
    let value = require(map, owner, key, choices[0], findings)?;
    choice(value, key, choices, findings)
}

fn judge_lifetime(file: &NamedFile, webhook: &Tree, (key, default, switch): (&str, &str, &str)) -> Option<Finding> {
    let (lifetime, at) = (duration(webhook, key)?, key_of(webhook, key));
    let is_cached = given(webhook, switch).is_none_or(|on| on.to_json() == true);
    let finding = if lifetime < 0 {
        OUT_OF_RANGE.error(at, format!("`{key}` may not be negative"))
    } else if lifetime == 0 && is_cached {
        ZERO_BECOMES_DEFAULT
            .error(at, format!("a zero `{key}` does not turn the cache off: it becomes `{default}`"))
            .cause(Cause::Tolerated)
    } else {
        return None;
    };
    let help = if file.subject.minor() >= HAS_CACHE_SWITCHES {
        format!("to ask the webhook each time, write `{switch}: false`")
    } else {
        "to ask the webhook each time, write `1ns`".to_owned()
    };
    Some(finding.setting(key).help(help))
}

fn check_connection(file: &NamedFile, connection: &Tree, findings: &mut Vec<Finding>) {
    if text(connection, "type") == Some("InClusterConfig") {
        let message = "`InClusterConfig` passes validation, and then kube-apiserver panics for want of a kubeconfig";
        let finding = INVALID_CHOICE.error(key_of(connection, "type"), message).setting("type");
        findings.push(finding.help("write `KubeConfigFile`, and name one in `kubeConfigFile`"));
        return;
    }
    if require_choice(connection, "`connectionInfo`", "type", &["KubeConfigFile"], findings).is_none() {
        return;
    }
    let example = "/etc/kubernetes/authz/webhook.kubeconfig";
    let Some(value) = require(connection, "`connectionInfo`", "kubeConfigFile", example, findings) else { return };
    let Some(path) = known(value) else { return };
    if !path.starts_with('/') {
        let finding = INVALID_FORMAT.error(&value.origin, "`kubeConfigFile` takes only a whole path");
        findings.push(finding.setting("kubeConfigFile").help(format!("write `{}`", file.beside(path))));
    } else if let Some(named) = file.open(path, &value.origin, findings) {
        kubeconfig::check_webhook(&named, findings);
    }
}

fn check_conditions(file: &NamedFile, webhook: &Tree, findings: &mut Vec<Finding>) {
    const VERSION: &str = "matchConditionSubjectAccessReviewVersion";
    let conditions = items(webhook, "matchConditions");
    if !conditions.is_empty() || given(webhook, VERSION).is_some() {
        require_choice(webhook, "a webhook with `matchConditions`", VERSION, &["v1"], findings);
    }
    if conditions.len() > MAX_CONDITIONS {
        let message = format!("`matchConditions` has {} items, and takes at most {MAX_CONDITIONS}", conditions.len());
        let finding = OUT_OF_RANGE.error(key_of(webhook, "matchConditions"), message);
        findings.push(finding.setting("matchConditions").help("join some with `&&`"));
        return;
    }
    // A request has only one of its two kinds of attributes, and a condition that reads the other one fails.
    let (mut careless, mut may_be_guarded) = (None, false);
    for condition in conditions {
        let expression =
            require(condition, "this condition", "expression", "has(request.resourceAttributes)", findings);
        let Some(reads) = expression.and_then(|it| cel::check(file, it, Purpose::MatchCondition, findings)) else {
            may_be_guarded = true;
            continue;
        };
        for read in reads.into_iter().filter(|read| read.field.ends_with("Attributes")) {
            may_be_guarded |= read.is_careful;
            careless.get_or_insert((condition, read.field));
        }
    }
    cel::unique(conditions, findings);
    if let Some((condition, field)) = careless
        && !may_be_guarded
        && text(webhook, "failurePolicy") == Some("Deny")
    {
        let message =
            format!("this condition fails for a request with no `{field}`, which `failurePolicy` then denies");
        let finding = INVALID_EXPRESSION.warning(key_of(condition, "expression"), message).setting("expression");
        findings.push(finding.help(format!("add the condition `has(request.{field})`")));
    }
}
