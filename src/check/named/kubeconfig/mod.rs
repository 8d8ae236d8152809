//! Kubeconfigs. Their reader decodes all of the file, and validates only what `current-context` leads to.

mod cluster;
mod material;
mod user;

use super::header::supply;
use super::values::{given, is_whole, items, key_of, known, lacks, unique};
use super::{NamedFile, UnknownFields};
use crate::check::rules::{IGNORED_SETTING, MISSING_SETTING};
use crate::check::value::listed;
use crate::finding::{Code, Finding, did_you_mean};
use crate::source::{Layer, Origin, Tree, Value};

pub static CODES: &[&Code] = &[&BROKEN_KUBECONFIG];

pub static BROKEN_KUBECONFIG: Code = Code {
    name: "broken-kubeconfig",
    summary: "a kubeconfig leads to no server",
    details: "The component follows `current-context` to a context, and that to a cluster. It exits if a link is \
              missing, and does not fall back on the only context or cluster in the file.",
    example: "contexts:\n- {name: hook, context: {cluster: hook}}\ncurrent-context: collector\n",
};

/// Stands for a `context`, `cluster` or `user` that is left out.
static NOTHING: Tree = Tree { value: Value::Null, origin: Origin::of(Layer::Default) };

/// What a name leads to, in one of the three lists.
enum Found<'t> {
    /// The item of the list, and the settings in it.
    Item(&'t Tree, &'t Tree),
    Nothing,
    Unknown,
}

/// That of a webhook for audit, authentication, authorization or image policy.
pub fn check_webhook(file: &NamedFile, findings: &mut Vec<Finding>) {
    let Some(config) = load(file, findings) else { return };
    let Some(context) = current_context(file, &config, findings) else { return };
    let mut is_tls = None;
    match find(&config, "cluster", context, "cluster") {
        Found::Item(item, settings) => is_tls = cluster::check(file, item, settings, findings),
        Found::Nothing => findings.push(broken_link(file, &config, "cluster", context, "cluster")),
        Found::Unknown => {}
    }
    match find(&config, "user", context, "user") {
        Found::Item(_, settings) => user::check(file, settings, is_tls, findings),
        Found::Nothing if is_tls == Some(true) => findings.extend(unused_credentials(&config, context)),
        Found::Nothing | Found::Unknown => {}
    }
}

/// That by which a component reaches the API server. With `master`, it needs no server of its own.
pub fn check_client(file: &NamedFile, findings: &mut Vec<Finding>) {
    if file.lacks_flag("master") {
        check_webhook(file, findings);
    } else {
        load(file, findings);
    }
}

/// That of the admission webhooks, which have their servers elsewhere and pick a user by its name at each call.
pub fn check_credentials(file: &NamedFile, findings: &mut Vec<Finding>) {
    load(file, findings);
}

fn load(file: &NamedFile, findings: &mut Vec<Finding>) -> Option<Tree> {
    let mut document = file.document(findings)?;
    if document.is_null() {
        document = Tree::map(Vec::new(), file.start());
    }
    supply(&mut document, "apiVersion", "v1");
    supply(&mut document, "kind", "Config");
    let mut config = file.decode_tree(document, "Config", UnknownFields::Dropped, findings)?;
    for noun in ["cluster", "context", "user"] {
        let names = items(&config, &format!("{noun}s")).iter().filter_map(|item| item.get("name"));
        unique(names, &format!("{noun}'s name"), findings);
    }
    material::check_encoding(&mut config, findings);
    Some(config)
}

/// Follows `from`'s field `key` into the list of `noun`s. A missing name is the empty one, at both ends.
fn find<'t>(config: &'t Tree, noun: &str, from: &Tree, key: &str) -> Found<'t> {
    let Some(wanted) = name_at(from, key) else { return Found::Unknown };
    let list = format!("{noun}s");
    let all = items(config, &list);
    if let Some(item) = all.iter().find(|item| name_at(item, "name") == Some(wanted)) {
        return match given(item, noun) {
            Some(settings) => Found::Item(item, settings),
            None if is_whole(item) => Found::Item(item, &NOTHING),
            None => Found::Unknown,
        };
    }
    let is_seen = lacks(config, &list) || !all.is_empty() && all.iter().all(|item| name_at(item, "name").is_some());
    if is_seen { Found::Nothing } else { Found::Unknown }
}

fn name_at<'t>(map: &'t Tree, key: &str) -> Option<&'t str> {
    if lacks(map, key) { Some("") } else { known(map.get(key)?) }
}

fn names_of<'t>(config: &'t Tree, noun: &str) -> Vec<&'t str> {
    let all = items(config, &format!("{noun}s"));
    all.iter().filter_map(|item| name_at(item, "name")).filter(|name| !name.is_empty()).collect()
}

fn current_context<'t>(file: &NamedFile, config: &'t Tree, findings: &mut Vec<Finding>) -> Option<&'t Tree> {
    match find(config, "context", config, "current-context") {
        Found::Item(item, settings) => Some(if settings.is_null() { item } else { settings }),
        Found::Unknown => None,
        // With no context at all, a cluster and a user that have no name are used.
        Found::Nothing if lacks(config, "current-context") && has_nameless_cluster(config) => Some(&NOTHING),
        Found::Nothing => {
            findings.push(broken_link(file, config, "context", config, "current-context"));
            None
        }
    }
}

fn has_nameless_cluster(config: &Tree) -> bool {
    !matches!(find(config, "cluster", &NOTHING, "cluster"), Found::Nothing)
}

fn broken_link(file: &NamedFile, config: &Tree, noun: &str, from: &Tree, key: &str) -> Finding {
    let (component, at) = (file.subject.component, key_of(from, key));
    let finding = match name_at(from, key).unwrap_or_default() {
        "" => MISSING_SETTING.error(at, format!("{component} finds no server in this kubeconfig without `{key}`")),
        _ => BROKEN_KUBECONFIG.error(at, format!("`{key}` names no {noun} of this file, so {component} exits")),
    };
    finding.setting(key).help(advice(config, noun, from, key))
}

fn advice(config: &Tree, noun: &str, from: &Tree, key: &str) -> String {
    let names = names_of(config, noun);
    if names.is_empty() {
        return format!("add a {noun} under `{noun}s`, and name it in `{key}`");
    }
    did_you_mean(name_at(from, key).unwrap_or_default(), names.iter().copied())
        .unwrap_or_else(|| format!("set `{key}` to {}", listed(names.iter().take(5), "or")))
}

/// A user that is not found is taken for one with no credentials.
fn unused_credentials(config: &Tree, context: &Tree) -> Option<Finding> {
    let unused = items(config, "users").iter().find_map(|item| user::credential(item.get("user")?))?;
    let at = if context.is_null() { unused } else { key_of(context, "user") };
    let finding = if lacks(context, "user") {
        IGNORED_SETTING.warning(at, "the context names no `user`, so no credentials are sent")
    } else {
        IGNORED_SETTING.error(at, "`user` names no user of this file, so no credentials are sent")
    };
    Some(finding.setting("user").help(advice(config, "user", context, "user")))
}
