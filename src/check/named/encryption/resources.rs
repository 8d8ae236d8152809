//! Which resources an encryption configuration covers.

use foldhash::{HashMap, HashMapExt};

use crate::check::named::NamedFile;
use crate::check::named::codes::{DUPLICATE_ENTRY, NEVER_MATCHES};
use crate::check::named::resources::{self, Misnamed};
use crate::check::named::values::{items, known};
use crate::check::rules::{CONFLICTING_SETTINGS, INVALID_VALUE};
use crate::finding::{Finding, Severity};
use crate::source::{Origin, Tree};

/// Wildcards came together with the checks of names.
const WILDCARDS_SINCE: u32 = 27;
const CUSTOM_RESOURCES_SINCE: u32 = 26;
const WITHOUT_API: [&str; 3] = ["apiserveripinfo", "serviceipallocations", "servicenodeportallocations"];

/// A resource and its group, as in `deployments.apps`.
type Name<'t> = (&'t str, &'t str);
/// Where each name was first written, with the index of its entry.
type Firsts<'t> = HashMap<Name<'t>, (usize, &'t Origin)>;

pub fn check(file: &NamedFile, entries: &[Tree], findings: &mut Vec<Finding>) {
    let minor = file.subject.minor();
    let mut firsts = Firsts::new();
    for (index, entry) in entries.iter().enumerate() {
        let mut own: Vec<(Name, &Origin)> = Vec::new();
        for item in items(entry, "resources") {
            let Some(written) = known(item) else { continue };
            let (name, at) = (written.split_once('.').unwrap_or((written, "")), &item.origin);
            let mut fault = None;
            if minor >= WILDCARDS_SINCE {
                fault = refusal(written, name, at).or_else(|| overlap(written, name, at, &own, &firsts));
            }
            let fault = fault.or_else(|| unmatched(written, name, at, minor));
            findings.extend(
                fault.or_else(|| repeat(written, at, index, firsts.get(&name))).map(|it| it.setting("resources")),
            );
            firsts.entry(name).or_insert((index, at));
            // No real list is longer, and each name is held against all before it.
            if own.len() < 1_000 {
                own.push((name, at));
            }
        }
    }
}

fn refusal(written: &str, (resource, group): Name, at: &Origin) -> Option<Finding> {
    let (why, help) = if written.contains(char::is_uppercase) {
        ("it has capitals", "write the plural in lower case, such as `secrets`")
    } else if written == "*" {
        ("it names no group", "write `*.` for the core group, or `*.*` for all")
    } else if WITHOUT_API.contains(&written) {
        ("it has no API", "take it out")
    } else if group == "events.k8s.io" {
        ("events are stored in the core group", "write `events`")
    } else if group == "extensions" {
        ("that group is gone", "name the resource's present group, such as `apps`")
    } else if group == "*" && resource != "*" {
        ("a resource is in one group", "name its group")
    } else {
        return None;
    };
    Some(INVALID_VALUE.error(at, format!("kube-apiserver refuses to encrypt `{written}`: {why}")).help(help))
}

/// In one list a wildcard may overlap no other name. Across lists, it must come after those that it covers.
fn overlap(written: &str, name: Name, at: &Origin, own: &[(Name, &Origin)], firsts: &Firsts) -> Option<Finding> {
    if let Some((_, first)) = own.iter().find(|(other, _)| *other == name) {
        let finding = DUPLICATE_ENTRY.error(at, format!("`{written}` is in this list twice, which is refused"));
        return Some(finding.related(first, "first here").help("take one out"));
    }
    let covers = |wide: Name, narrow: Name| wide == ("*", "*") || wide == ("*", narrow.1);
    if let Some((_, other)) = own.iter().find(|(other, _)| covers(*other, name) || covers(name, *other)) {
        let finding =
            CONFLICTING_SETTINGS.error(at, format!("`{written}` overlaps another name in its list, which is refused"));
        return Some(
            finding.related(other, "the other").help("keep the wildcard, or give the narrower name an entry above"),
        );
    }
    let (_, wildcard) = firsts.get(&("*", name.1)).or_else(|| firsts.get(&("*", "*")))?;
    let finding = CONFLICTING_SETTINGS.error(at, format!("an earlier wildcard masks `{written}`, which is refused"));
    Some(finding.related(wildcard, "the wildcard").help("move this entry above the wildcard's"))
}

fn unmatched(written: &str, (resource, group): Name, at: &Origin, minor: u32) -> Option<Finding> {
    let spelt = |resource: &str, group: &str| {
        let dot = if group.is_empty() && resource != "*" { "" } else { "." };
        format!("write `{resource}{dot}{group}`")
    };
    let (is_sure, why, help) = if minor < WILDCARDS_SINCE && written.contains('*') {
        (true, format!("wildcards work only from 1.{WILDCARDS_SINCE}"), "list each resource".to_owned())
    } else if let Some(meant) = resources::meant_group(group) {
        (!group.contains('.'), format!("Kubernetes has no API group `{group}`"), spelt(resource, meant))
    } else if resource == "*" {
        return None;
    } else if let Some(Misnamed { why, meant }) = resources::misnamed(group, resource) {
        let help = meant.map(|(group, resource)| spelt(resource, group));
        (meant.is_some(), why.to_owned(), help.unwrap_or_else(|| "write it as `RESOURCE.GROUP`".to_owned()))
    } else if minor < CUSTOM_RESOURCES_SINCE && !resources::is_built_in(group) {
        (true, format!("custom resources are encrypted only from 1.{CUSTOM_RESOURCES_SINCE}"), "take it out".to_owned())
    } else {
        return None;
    };
    let severity = if is_sure { Severity::Error } else { Severity::Warning };
    Some(NEVER_MATCHES.finding(severity, at, format!("nothing is encrypted for `{written}`: {why}")).help(help))
}

/// The providers of both entries are joined, so the later ones can only read.
fn repeat(written: &str, at: &Origin, index: usize, first: Option<&(usize, &Origin)>) -> Option<Finding> {
    let (_, first) = first.filter(|(earlier, _)| *earlier < index)?;
    let message = format!("an earlier entry decides how `{written}` are written, and these providers only read them");
    Some(DUPLICATE_ENTRY.warning(at, message).related(first, "first here").help("name it in one entry"))
}
