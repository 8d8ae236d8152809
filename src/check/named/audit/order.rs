//! Audit rules that an earlier rule leaves no request for. The first rule that matches decides.

use crate::check::named::codes::NEVER_MATCHES;
use crate::check::named::values::{items, known, text};
use crate::finding::{Finding, Severity};
use crate::source::{Tree, unknown};

/// To compare the rules takes quadratic time. Kubernetes' own sample policy has under 300 values.
const MAX_VALUES: usize = 5_000;

pub fn check(rules: &[&Tree], findings: &mut Vec<Finding>) {
    if rules.iter().map(|rule| rule.size()).sum::<usize>() > MAX_VALUES {
        return;
    }
    let rules: Vec<&Tree> =
        rules.iter().copied().filter(|rule| unknown::reason_in(&rule.to_json()).is_none()).collect();
    for (index, rule) in rules.iter().enumerate() {
        let Some(earlier) = rules[..index].iter().find(|earlier| covers(earlier, rule)) else { continue };
        let level = text(earlier, "level").unwrap_or_default();
        let (severity, help) = match text(rule, "level") == Some(level) {
            true => (Severity::Warning, "take it out, or move it above that rule"),
            false => (Severity::Error, "move it above that rule"),
        };
        let message = format!("this rule never applies: an earlier one gives all its requests the level `{level}`");
        let finding = NEVER_MATCHES.finding(severity, &rule.origin, message).setting("rules");
        findings.push(finding.related(&earlier.origin, "matches first").help(help));
    }
}

fn covers(wide: &Tree, narrow: &Tree) -> bool {
    let has = |rule: &Tree, key: &str| !items(rule, key).is_empty();
    let is_for_resources = |rule: &Tree| has(rule, "resources") || has(rule, "namespaces");
    ["users", "userGroups", "verbs", "namespaces"].into_iter().all(|key| covers_list(wide, narrow, key, |a, b| a == b))
        && covers_list(wide, narrow, "nonResourceURLs", covers_url)
        && (!is_for_resources(wide) || is_for_resources(narrow))
        && (!has(wide, "resources") || has(narrow, "resources") && covers_resources(wide, narrow))
}

fn texts<'t>(map: &'t Tree, key: &str) -> Vec<&'t str> {
    items(map, key).iter().filter_map(known).collect()
}

/// An empty list matches all.
fn covers_list(wide: &Tree, narrow: &Tree, key: &str, covers_item: fn(&str, &str) -> bool) -> bool {
    let (wide, narrow) = (texts(wide, key), texts(narrow, key));
    wide.is_empty() || !narrow.is_empty() && narrow.iter().all(|item| wide.iter().any(|other| covers_item(other, item)))
}

fn covers_url(wide: &str, narrow: &str) -> bool {
    wide == narrow || wide.strip_suffix('*').is_some_and(|start| narrow.starts_with(start))
}

fn covers_resources(wide: &Tree, narrow: &Tree) -> bool {
    items(narrow, "resources").iter().all(|item| {
        let is_covered = |name: &&str| items(wide, "resources").iter().any(|other| covers_resource(other, item, name));
        let names = texts(item, "resources");
        if names.is_empty() { is_covered(&"*") } else { names.iter().all(is_covered) }
    })
}

/// Whether one item of `resources` covers this resource of another.
fn covers_resource(wide: &Tree, narrow: &Tree, name: &str) -> bool {
    let covers_name = |pattern: &&str| {
        let (resource, below) = name.split_once('/').unwrap_or((name, ""));
        [name, "*"].contains(pattern)
            || pattern.strip_suffix("/*") == Some(resource)
            || !below.is_empty() && pattern.strip_prefix("*/") == Some(below)
    };
    let patterns = texts(wide, "resources");
    (text(wide, "group") == text(narrow, "group") || text(wide, "group") == Some("*"))
        && (patterns.is_empty() || patterns.iter().any(covers_name))
        && covers_list(wide, narrow, "resourceNames", |a, b| a == b)
}
