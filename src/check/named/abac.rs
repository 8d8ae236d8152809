//! The file of `authorization-policy-file`: one ABAC rule in each line.

use std::ops::Range;

use serde_json::{Map, Value as Json};

use super::codes::{NEVER_MATCHES, WRONG_KIND};
use super::tokens::{MAX_FINDINGS, unquotable};
use super::{NamedFile, authorization};
use crate::check::fields::{self, UNKNOWN_FIELD, WRONG_TYPE};
use crate::check::rules::IGNORED_SETTING;
use crate::check::value::listed;
use crate::finding::{Cause, Code, Finding, MALFORMED, did_you_mean};
use crate::source::{GoYaml, Origin, unknown};

pub static CODES: &[&Code] = &[&ALLOWS_EVERYONE];

pub static ALLOWS_EVERYONE: Code = Code {
    name: "allows-everyone",
    summary: "a line of an ABAC policy is for every user, without saying so",
    details: "A line with no `apiVersion` is read in an early form, in which whatever is left out means \"any\". If \
              it names no user and no group, as `{}` and `---` do, it is a rule for all who can log in.",
    example: "{\"resource\": \"secrets\"}\n",
};

const VERSION: &str = "abac.authorization.kubernetes.io/v1beta1";
const EARLY_VERSION: &str = "abac.authorization.kubernetes.io/v0";
const FIELDS: [&str; 7] = ["user", "group", "readonly", "resource", "namespace", "apiGroup", "nonResourcePath"];
/// The early form has only this many of them, and no `spec` around them.
const EARLY_FIELDS: usize = 5;
/// That of Go's line reader.
const MAX_LINE_BYTES: usize = 64 << 10;

type Object = Map<String, Json>;

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    if authorization::omits_abac(file) {
        return;
    }
    let mut yaml = GoYaml::new(&file.source, file.layer);
    let most = findings.len() + MAX_FINDINGS;
    for number in 1..=file.source.line_count() {
        if findings.len() >= most {
            return;
        }
        let bytes = file.source.line_range(number);
        let line = file.source.text()[bytes.clone()].trim();
        // The mark is no space to Go, so the line is neither blank nor a comment nor JSON.
        let has_bom = number == 1 && file.source.had_bom();
        if !has_bom && (line.is_empty() || line.starts_with('#')) || unknown::reason(line).is_some() {
            continue;
        }
        // JSON Lines is no form that `secrecy` reads, and it would hide the names in a message with the line.
        let start = bytes.start;
        let place = |finding: Finding| Finding { origin: unquotable(file, start), ..finding.setting(file.flag) };
        let Some(rule) = read_rule(&mut yaml, line, bytes, has_bom) else {
            let message = format!("{} reads each line as one rule, and this is none", file.subject.component);
            let help = "write each rule as one JSON object on one line, with no comma after it";
            findings.push(place(MALFORMED.error(&file.named_at, message).help(help)));
            // A rule that is spread over many lines is one mistake.
            return;
        };
        findings.extend(judge(&rule, &file.named_at).map(place));
    }
}

fn read_rule(yaml: &mut GoYaml, line: &str, bytes: Range<usize>, has_bom: bool) -> Option<Object> {
    if bytes.len() >= MAX_LINE_BYTES {
        return None;
    }
    let rule: Json = if line.starts_with('{') && !has_bom {
        serde_json::from_str(line).ok()?
    } else {
        yaml.read(bytes).ok()?.tree.to_json()
    };
    match rule {
        Json::Object(rule) => Some(rule),
        Json::Null => Some(Object::new()),
        _ => None,
    }
}

fn text<'j>(object: &'j Object, key: &str) -> &'j str {
    object.get(key).and_then(Json::as_str).unwrap_or_default()
}

/// The decoder looks for `apiVersion` and `kind` in any case.
fn header<'j>(rule: &'j Object, key: &str) -> Option<&'j str> {
    match rule.iter().find(|(written, _)| written.eq_ignore_ascii_case(key)) {
        None | Some((_, Json::Null)) => Some(""),
        Some((_, value)) => value.as_str(),
    }
}

fn judge(rule: &Object, at: &Origin) -> Option<Finding> {
    let write_header = format!("start it with `\"apiVersion\": \"{VERSION}\", \"kind\": \"Policy\"`");
    match (header(rule, "apiVersion"), header(rule, "kind")) {
        (Some(VERSION), Some("Policy")) => judge_current(rule, at),
        (Some("" | EARLY_VERSION), Some("" | "Policy")) if rule.contains_key("spec") => {
            let message = "without this `apiVersion`, `spec` is dropped, and the rule lets every user do anything";
            Some(UNKNOWN_FIELD.error(at, message).cause(Cause::Tolerated).help(write_header))
        }
        (Some("" | EARLY_VERSION), Some("" | "Policy")) => judge_early(rule, at),
        _ => Some(WRONG_KIND.error(at, "this rule's `apiVersion` and `kind` are refused").help(write_header)),
    }
}

fn judge_early(rule: &Object, at: &Origin) -> Option<Finding> {
    let misfit = misfit(rule, &FIELDS[..EARLY_FIELDS], at);
    if misfit.is_some() || !text(rule, "user").is_empty() || !text(rule, "group").is_empty() {
        return misfit.or_else(|| overruled_subject(rule, at));
    }
    let finding = ALLOWS_EVERYONE.warning(at, "this line is read as a rule for every user, since it names none");
    Some(finding.help("name a `user` or a `group`, or take the line out; save the file with no byte-order mark"))
}

fn judge_current(rule: &Object, at: &Origin) -> Option<Finding> {
    let empty = Object::new();
    let spec = rule.get("spec").and_then(Json::as_object).unwrap_or(&empty);
    if let Some(finding) = misfit(rule, &["spec"], at).or_else(|| misfit(spec, &FIELDS, at)) {
        return Some(finding);
    }
    let lacks_both = |one: &str, other: &str| text(spec, one).is_empty() && text(spec, other).is_empty();
    let is_misnamed = text(spec, "resource").contains(|c: char| c.is_uppercase() || ", /".contains(c));
    let (why, help) = if lacks_both("user", "group") {
        ("it names no `user` and no `group`", "name one, or write `\"group\": \"system:authenticated\"`")
    } else if lacks_both("resource", "nonResourcePath") {
        ("it names no `resource` and no `nonResourcePath`", "name one, or write `\"resource\": \"*\"`")
    } else if is_misnamed && text(spec, "nonResourcePath").is_empty() {
        ("no resource has such a name", "name one resource, in lower case and with no subresource")
    } else {
        return overruled_subject(spec, at);
    };
    Some(NEVER_MATCHES.error(at, format!("this rule allows nothing: {why}")).help(help))
}

/// A `*` in either field replaces both with all who can log in.
fn overruled_subject(spec: &Object, at: &Origin) -> Option<Finding> {
    let (any, named) = match (text(spec, "user"), text(spec, "group")) {
        ("" | "*", "" | "*") | ("*", "system:authenticated") => return None,
        ("*", _) => ("user", "group"),
        (_, "*") => ("group", "user"),
        _ => return None,
    };
    let message = format!("with `*` as its `{any}`, this rule is for every user, and its `{named}` is dropped");
    Some(IGNORED_SETTING.error(at, message).help(format!("take `{any}` out")))
}

/// The first field that is of the wrong type, or else the first that is unknown.
fn misfit(object: &Object, names: &[&str], at: &Origin) -> Option<Finding> {
    for (key, value) in object.iter().filter(|(key, value)| names.contains(&key.as_str()) && !value.is_null()) {
        let (fits, wanted) = match key.as_str() {
            "spec" => (value.is_object(), "an object"),
            "readonly" => (value.is_boolean(), "`true` or `false`, with no quotes"),
            _ => (value.is_string(), "one string"),
        };
        if !fits {
            return Some(WRONG_TYPE.error(at, format!("`{key}` has the wrong type")).help(format!("write {wanted}")));
        }
    }
    let is_header = |key: &str| key.eq_ignore_ascii_case("apiVersion") || key.eq_ignore_ascii_case("kind");
    let key = object.keys().find(|key| !names.contains(&key.as_str()) && !is_header(key))?;
    let help = did_you_mean(key, names.iter().copied()).unwrap_or_else(|| format!("write {}", listed(names, "or")));
    let message = format!("a rule has no field `{}` there, and goes on without it", fields::shown_key(key));
    Some(UNKNOWN_FIELD.error(at, message).cause(Cause::Tolerated).help(help))
}
