//! The audit policy.

mod names;
mod order;

use super::values::{choice, given, items, key_of, known, lacks, require, text};
use super::{NamedFile, UnknownFields};
use crate::catalog::go;
use crate::check::rules::{CONFLICTING_SETTINGS, INVALID_FORMAT, MISSING_SETTING};
use crate::finding::Finding;
use crate::source::Tree;

const LEVELS: [&str; 4] = ["None", "Metadata", "Request", "RequestResponse"];
const STAGES: [&str; 4] = ["RequestReceived", "ResponseStarted", "ResponseComplete", "Panic"];
const ANY_GROUP_SINCE: u32 = 36;

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let Some(mut policy) = file.yaml_or_json(findings) else { return };
    super::header::supply(&mut policy, "kind", "Policy");
    let Some(policy) = file.decode_in("audit.k8s.io", policy, "Policy", UnknownFields::Dropped, findings) else {
        return;
    };
    omitted_stages(&policy, findings);
    require(&policy, "an audit policy", "rules", "[{level: Metadata}]", findings);
    let mut sound = Vec::new();
    for rule in items(&policy, "rules") {
        let before = findings.len();
        validate(file, rule, findings);
        if findings.len() == before {
            names::check(rule, findings);
        }
        if findings.len() == before {
            sound.push(rule);
        }
    }
    order::check(&sound, findings);
}

fn omitted_stages(map: &Tree, findings: &mut Vec<Finding>) {
    for stage in items(map, "omitStages") {
        choice(stage, "omitStages", &STAGES, findings);
    }
}

fn validate(file: &NamedFile, rule: &Tree, findings: &mut Vec<Finding>) {
    if let Some(level) = require(rule, "this rule", "level", "Metadata", findings) {
        choice(level, "level", &LEVELS, findings);
    }
    omitted_stages(rule, findings);
    for url in items(rule, "nonResourceURLs") {
        let Some(path) = known(url).filter(|path| *path != "*") else { continue };
        if !path.starts_with('/') || path.strip_suffix('*').unwrap_or(path).contains('*') {
            let message = "an item of `nonResourceURLs` must start with `/`, and may have a `*` only at its end";
            findings.push(INVALID_FORMAT.error(&url.origin, message).help("write a path such as `/healthz*`"));
        }
    }
    if !items(rule, "nonResourceURLs").is_empty()
        && let Some(other) = ["resources", "namespaces"].into_iter().find(|key| !items(rule, key).is_empty())
    {
        let message = format!("a rule cannot have both `nonResourceURLs` and `{other}`");
        let finding = CONFLICTING_SETTINGS.error(key_of(rule, "nonResourceURLs"), message);
        findings.push(finding.related(key_of(rule, other), "the other").help("make two rules of it"));
    }
    for item in items(rule, "resources") {
        findings.extend(group_fault(file, item));
        if given(item, "resourceNames").is_some_and(Tree::is_list) && lacks(item, "resources") {
            let finding = MISSING_SETTING.error(key_of(item, "resourceNames"), "`resourceNames` needs `resources`");
            findings.push(finding.help("name the resources that have these names, beside it"));
        }
    }
}

fn group_fault(file: &NamedFile, item: &Tree) -> Option<Finding> {
    let group = text(item, "group")?;
    let (message, help) = match group {
        "*" if file.subject.minor() >= ANY_GROUP_SINCE => return None,
        "*" => (
            format!("`group` takes `*` only from 1.{ANY_GROUP_SINCE}"),
            "list each group, or leave `resources` out to match them all",
        ),
        _ if go::is_dns_subdomain(group) => return None,
        _ => (
            format!("`{group}` cannot be the name of an API group"),
            "write it in lower case and with no version, such as `apps`; the core group is `\"\"`",
        ),
    };
    Some(INVALID_FORMAT.error(key_of(item, "group"), message).setting("group").help(help))
}
