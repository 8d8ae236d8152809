//! Names in an audit rule that no request has.

use crate::catalog::go;
use crate::check::named::codes::NEVER_MATCHES;
use crate::check::named::resources::{self, Misnamed};
use crate::check::named::values::{is_whole, items, key_of, known};
use crate::finding::{Finding, Severity, did_you_mean};
use crate::source::{Origin, Tree};

const RESOURCE_VERBS: [&str; 9] =
    ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "proxy"];
/// Any other request has its HTTP method for a verb.
const METHODS: [&str; 9] = ["get", "post", "put", "patch", "delete", "head", "options", "connect", "trace"];
const SUBRESOURCES: [&str; 16] = [
    "*",
    "approval",
    "attach",
    "binding",
    "ephemeralcontainers",
    "eviction",
    "exec",
    "finalize",
    "log",
    "portforward",
    "proxy",
    "resize",
    "rollback",
    "scale",
    "status",
    "token",
];

/// A name that matches nothing.
struct Miss<'t> {
    at: &'t Origin,
    message: String,
    help: String,
    is_sure: bool,
}

impl<'t> Miss<'t> {
    fn new(at: &'t Origin, message: String, help: impl Into<String>) -> Self {
        Self { at, message, help: help.into(), is_sure: true }
    }
}

pub fn check(rule: &Tree, findings: &mut Vec<Finding>) {
    for key in ["users", "userGroups", "namespaces", "verbs"] {
        let judge = |item| if key == "verbs" { verb(rule, item) } else { exact_name(key, item) };
        report(key, items(rule, key).iter().map(judge).collect(), findings);
    }
    report(
        "resources",
        items(rule, "resources").iter().flat_map(|item| group_resources(rule, item)).collect(),
        findings,
    );
}

/// A rule is lost only if no item of one of its lists can match.
fn report(key: &str, verdicts: Vec<Option<Miss>>, findings: &mut Vec<Finding>) {
    let is_lost = verdicts.iter().all(|verdict| verdict.as_ref().is_some_and(|miss| miss.is_sure));
    let (severity, outcome) =
        if is_lost { (Severity::Error, ", so the rule never applies") } else { (Severity::Warning, "") };
    for miss in verdicts.into_iter().flatten() {
        findings.push(NEVER_MATCHES.finding(severity, miss.at, miss.message + outcome).setting(key).help(miss.help));
    }
}

fn exact_name<'t>(key: &str, item: &'t Tree) -> Option<Miss<'t>> {
    let name = known(item)?;
    if name.contains('*') {
        let help = match (name, key) {
            ("*", _) => format!("leave `{key}` out to match all"),
            (_, "users") => "list each name, or match their group with `userGroups`".to_owned(),
            _ => "list each name".to_owned(),
        };
        return Some(Miss::new(&item.origin, format!("a `*` is no wildcard in `{key}`"), help));
    }
    if key == "namespaces" && !name.is_empty() && !go::is_dns_label(name) {
        let message = format!("no namespace can have the name `{name}`");
        return Some(Miss::new(&item.origin, message, "write one name in each item, in lower case"));
    }
    None
}

fn verb<'t>(rule: &Tree, item: &'t Tree) -> Option<Miss<'t>> {
    let name = known(item)?;
    let has = |key: &str| !items(rule, key).is_empty();
    let (requests, verbs) = if has("resources") || has("namespaces") {
        ("request for a resource", RESOURCE_VERBS.to_vec())
    } else if has("nonResourceURLs") {
        ("request for such a URL", METHODS.to_vec())
    } else {
        ("request", [RESOURCE_VERBS, METHODS].concat())
    };
    if verbs.contains(&name) {
        return None;
    }
    let help = match name {
        "*" => Some("leave `verbs` out to match all".to_owned()),
        "post" => Some("write `create`".to_owned()),
        "put" => Some("write `update`".to_owned()),
        _ => did_you_mean(name, verbs),
    };
    let help = help.unwrap_or_else(|| "take it out".to_owned());
    Some(Miss::new(&item.origin, format!("no {requests} has the verb `{name}`"), help))
}

/// One verdict for each resource, or one for the whole group.
fn group_resources<'t>(rule: &Tree, item: &'t Tree) -> Vec<Option<Miss<'t>>> {
    let group = if is_whole(item) { item.get("group").map_or(Some(""), known) } else { None };
    let Some(group) = group else { return vec![None] };
    if let Some(meant) = resources::meant_group(group) {
        let message = format!("Kubernetes has no API group `{group}`");
        let miss = Miss::new(key_of(item, "group"), message, format!("write `group: \"{meant}\"`"));
        // A group with a dot may be a custom resource's.
        return vec![Some(Miss { is_sure: !group.contains('.'), ..miss })];
    }
    if items(item, "resources").is_empty() {
        return vec![None];
    }
    items(item, "resources").iter().map(|name| resource(rule, group, name)).collect()
}

fn resource<'t>(rule: &Tree, group: &str, item: &'t Tree) -> Option<Miss<'t>> {
    let whole = known(item)?;
    let (name, below) = whole.split_once('/').unwrap_or((whole, "*"));
    let miss = |why: &str, help: String| Miss::new(&item.origin, format!("`{whole}` matches nothing: {why}"), help);
    if whole == "*/*" || name != "*" && name.contains('*') {
        return Some(miss("a `*` stands only for a whole name", "write `*`, `pods/*` or `*/scale`".to_owned()));
    }
    if name != "*"
        && let Some(Misnamed { why, meant }) = resources::misnamed(group, name)
    {
        let help = match meant {
            Some((other, name)) if other != group => format!("write `{name}` under `group: \"{other}\"`"),
            Some((_, name)) => format!("write `{name}`"),
            None => "write a name that `kubectl api-resources` lists".to_owned(),
        };
        return Some(Miss { is_sure: meant.is_some() || name.contains(char::is_uppercase), ..miss(why, help) });
    }
    if resources::is_built_in(group) && !SUBRESOURCES.contains(&below) {
        let meant = did_you_mean(below, SUBRESOURCES.into_iter().skip(1));
        let is_sure = meant.is_some();
        let help = meant.unwrap_or_else(|| "take it out".to_owned());
        return Some(Miss { is_sure, ..miss("there is no such subresource", help) });
    }
    let namespaces = items(rule, "namespaces");
    let is_in_namespaces =
        !namespaces.is_empty() && namespaces.iter().all(|it| known(it).is_some_and(|it| !it.is_empty()));
    if is_in_namespaces && resources::is_in_no_namespace(group, name) {
        return Some(miss("it is in no namespace", "give it a rule without `namespaces`".to_owned()));
    }
    None
}
