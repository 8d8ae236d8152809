//! The admission configuration, which gives each plugin its own.

mod limits;
mod pod_security;
mod unversioned;
mod webhooks;

use foldhash::{HashMap, HashMapExt};

use super::codes::DUPLICATE_ENTRY;
use super::values::{given, is_whole, items, key_of, known, lacks, text};
use super::{NamedFile, UnknownFields};
use crate::catalog::Topic;
use crate::check::rules::{IGNORED_SETTING, MISSING_SETTING};
use crate::check::subject::Subject;
use crate::finding::{Finding, Severity, did_you_mean};
use crate::source::{Origin, Tree};

/// Gets the file in which a plugin's configuration stands, and that configuration.
type Rule = fn(&NamedFile, Tree, &mut Vec<Finding>);

/// The plugins that read a configuration, each with the first minor in which it does.
const READERS: [(&str, u32, Rule); 10] = [
    ("EventRateLimit", 0, limits::event_rates),
    ("ImagePolicyWebhook", 0, unversioned::image_policy),
    ("MutatingAdmissionPolicy", 36, webhooks::mutating_policies),
    ("MutatingAdmissionWebhook", 0, webhooks::check),
    ("PodNodeSelector", 0, unversioned::node_selectors),
    ("PodSecurity", 0, pod_security::check),
    ("PodTolerationRestriction", 0, limits::tolerations),
    ("ResourceQuota", 0, limits::quotas),
    ("ValidatingAdmissionPolicy", 36, webhooks::validating_policies),
    ("ValidatingAdmissionWebhook", 0, webhooks::check),
];
const NEED_CONFIGURATION: [&str; 2] = ["EventRateLimit", "ImagePolicyWebhook"];
const KIND: &str = "AdmissionConfiguration";
const ENABLE: &str = "enable-admission-plugins";
const DISABLE: &str = "disable-admission-plugins";
/// The old flag, whose list is the whole set.
const ONLY: &str = "admission-control";

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let Some(config) = file.yaml_or_json(findings) else { return };
    let has_header = text(&config, "kind") == Some(KIND)
        && text(&config, "apiVersion").is_some_and(|version| file.formats().schema(version, KIND).is_some());
    if !has_header && unversioned::PLUGINS.iter().any(|(_, key)| config.get(key).is_some()) {
        return check_unversioned(file, &config, findings);
    }
    let Some(config) = file.decode_tree(config, KIND, UnknownFields::refused_since(32, file), findings) else { return };
    let mut firsts: HashMap<&str, &Tree> = HashMap::new();
    // An entry that cannot be told may be the one that a plugin needs.
    let mut is_all_told = is_whole(&config) && given(&config, "plugins").is_none_or(Tree::is_list);
    for entry in items(&config, "plugins") {
        let Some(name) = plugin_name(file.subject, entry, findings) else {
            is_all_told = false;
            continue;
        };
        match firsts.get(name) {
            Some(first) => findings.push(repeated(name, first, entry)),
            None => plugin(file, name, entry, findings),
        }
        firsts.entry(name).or_insert(entry);
    }
    for name in NEED_CONFIGURATION {
        let entry = firsts.get(name).copied();
        if entry.map_or(is_all_told, is_bare) {
            findings.extend(unconfigured(file, name, entry));
        }
    }
}

fn is_bare(entry: &Tree) -> bool {
    lacks(entry, "path") && lacks(entry, "configuration")
}

/// The oldest form: the file itself is the configuration of two plugins, and no other gets any.
fn check_unversioned(file: &NamedFile, config: &Tree, findings: &mut Vec<Finding>) {
    for (name, key) in unversioned::PLUGINS {
        match (is_enabled(file.subject, name), config.entry(key), reader(file.subject, name)) {
            (Some(true), _, Some(rule)) => rule(file, config.clone(), findings),
            (Some(false), Some(entry), _) => findings.push(not_enabled(file.subject, name, &entry.origin)),
            _ => {}
        }
    }
    findings.extend(unconfigured(file, "EventRateLimit", None));
}

fn plugin_name<'t>(subject: &Subject, entry: &'t Tree, findings: &mut Vec<Finding>) -> Option<&'t str> {
    let name = if lacks(entry, "name") { "" } else { known(entry.get("name")?)? };
    if subject.facts.knows(Topic::AdmissionPlugin, name) {
        return Some(name);
    }
    let meant = did_you_mean(name, subject.facts.names(Topic::AdmissionPlugin));
    let severity = if meant.is_some() { Severity::Error } else { subject.severity_of_unknown(Topic::AdmissionPlugin) };
    let message = match name {
        "" => "this entry has no `name`, so it is ignored".to_owned(),
        _ => format!("{} has no admission plugin `{name}`, and ignores this entry", subject.program()),
    };
    let finding = IGNORED_SETTING.finding(severity, key_of(entry, "name"), message).setting("name");
    findings.push(finding.help(meant.unwrap_or_else(|| "name a plugin, or take the entry out".to_owned())));
    None
}

fn repeated(name: &str, first: &Tree, again: &Tree) -> Finding {
    let (at, message) = (key_of(again, "name"), format!("only the first entry for `{name}` is read"));
    let is_same = first.to_json() == again.to_json();
    let finding = if is_same { DUPLICATE_ENTRY.warning(at, message) } else { IGNORED_SETTING.error(at, message) };
    finding.related(key_of(first, "name"), "first here").help("join them into one")
}

fn plugin(file: &NamedFile, name: &str, entry: &Tree, findings: &mut Vec<Finding>) {
    let (inline, path) = (entry.get("configuration").filter(|it| !it.is_null()), text(entry, "path"));
    let (name_at, path_at) = (key_of(entry, "name"), key_of(entry, "path"));
    if inline.is_none() && path.is_none() {
        if is_bare(entry) && is_enabled(file.subject, name) == Some(false) {
            let finding = IGNORED_SETTING.warning(name_at, format!("an entry here does not enable `{name}`"));
            findings.push(finding.setting(name).help(format!("enable it with `{ENABLE}`, or take the entry out")));
        }
        return;
    }
    match is_enabled(file.subject, name) {
        Some(true) => {}
        Some(false) => return findings.push(not_enabled(file.subject, name, name_at)),
        None => return,
    }
    let Some(rule) = reader(file.subject, name) else {
        let message = format!("`{name}` reads no configuration in {}", file.subject.program());
        let is_empty = path.is_none() && inline.is_some_and(|config| config.is_map() && config.entries().is_empty());
        let severity = if is_empty { Severity::Warning } else { Severity::Error };
        let finding = IGNORED_SETTING.finding(severity, name_at, message).setting(name);
        return findings.push(finding.help("take the entry out"));
    };
    if let Some(config) = inline {
        if path.is_some() {
            let finding = IGNORED_SETTING.error(path_at, "`path` is ignored beside `configuration`");
            findings.push(finding.related(key_of(entry, "configuration"), "this is read").help("keep one"));
        }
        return rule(file, config.clone(), findings);
    }
    let Some(own) = path.and_then(|path| file.open(&file.beside(path), path_at, findings)) else { return };
    if name == "PodSecurity" && own.source.text().is_empty() {
        let message = format!("`{}` is empty, so `PodSecurity` allows every pod", own.path);
        return findings.push(IGNORED_SETTING.warning(path_at, message).help("write a PodSecurityConfiguration in it"));
    }
    if let Some(config) = own.yaml_or_json(findings) {
        rule(&own, config, findings);
    }
}

fn reader(subject: &Subject, name: &str) -> Option<Rule> {
    READERS.iter().find(|(plugin, since, _)| *plugin == name && subject.minor() >= *since).map(|(.., rule)| *rule)
}

/// `None` if the flag's value is unknown.
fn lists(subject: &Subject, flag: &str, name: &str) -> Option<bool> {
    if subject.given(flag).next().is_none() { Some(false) } else { subject.value(flag).map(|list| list.has(name)) }
}

fn is_enabled(subject: &Subject, name: &str) -> Option<bool> {
    if subject.given(ONLY).next().is_some() {
        return lists(subject, ONLY, name);
    }
    let is_default = subject.facts.admission_plugins.iter().any(|plugin| plugin.name == name && plugin.on_by_default);
    Some(is_default && !lists(subject, DISABLE, name)? || lists(subject, ENABLE, name)?)
}

fn not_enabled(subject: &Subject, name: &str, at: &Origin) -> Finding {
    let message = format!("`{name}` is not enabled, so its configuration is not read");
    if lists(subject, DISABLE, name) == Some(true) {
        return IGNORED_SETTING.warning(at, message).setting(name).help(format!("take it out here, or of `{DISABLE}`"));
    }
    IGNORED_SETTING.error(at, message).setting(name).help(format!("add it to `{ENABLE}`"))
}

fn unconfigured(file: &NamedFile, name: &str, entry: Option<&Tree>) -> Option<Finding> {
    let list = [ONLY, ENABLE].into_iter().filter_map(|flag| file.subject.value(flag)).find(|list| list.has(name))?;
    let (enabled_at, message) = (list.origin_of(name), format!("`{name}` does not start without a configuration"));
    let finding = match entry {
        Some(entry) => MISSING_SETTING.error(key_of(entry, "name"), message).related(enabled_at, "enabled here"),
        None => MISSING_SETTING.error(enabled_at, message).related(&file.start(), "this file gives it none"),
    };
    Some(
        finding.setting(name).help(format!("give it a `path` or a `configuration` under `plugins` in `{}`", file.path)),
    )
}
