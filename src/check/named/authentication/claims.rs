//! How one `jwt` item judges a token's claims, and makes a user of them.

use crate::catalog::go;
use crate::check::named::NamedFile;
use crate::check::named::cel::{self, Purpose, Read};
use crate::check::named::codes::NEVER_MATCHES;
use crate::check::named::values::{given, is_whole, items, key_of, known, require, text, unique};
use crate::check::rules::{CONFLICTING_SETTINGS, IGNORED_SETTING, INVALID_FORMAT, INVALID_VALUE, MISSING_SETTING};
use crate::finding::Finding;
use crate::source::Tree;

const DEMANDS_VERIFIED_EMAIL: u32 = 30;
const RESERVES_OWN_DOMAINS: u32 = 32;

/// The claims that an expression reads. `None` if that cannot be told.
type Reads = Option<Vec<Read>>;

/// A rule or a mapping is written in one of two ways.
enum Form<'t> {
    Claim,
    Expression(&'t Tree),
    Neither,
    /// Both, or what cannot be told.
    Unclear,
}

pub fn check(file: &NamedFile, authenticator: &Tree, findings: &mut Vec<Finding>) {
    let mut reads = check_claim_rules(file, authenticator, findings);
    check_user_rules(file, authenticator, findings);
    let example = "{username: {claim: sub, prefix: 'oidc:'}}";
    let Some(mappings) = require(authenticator, "this item of `jwt`", "claimMappings", example, findings) else {
        return;
    };
    if let Some(groups) = given(mappings, "groups") {
        check_prefixed(file, groups, "groups", findings);
    }
    if let Some(uid) = given(mappings, "uid")
        && let Form::Expression(expression) = form_of(uid, findings)
    {
        cel::check(file, expression, Purpose::Name, findings);
    }
    reads.extend(check_extra(file, mappings, findings));
    let example = "{claim: sub, prefix: 'oidc:'}";
    let Some(username) = require(mappings, "`claimMappings`", "username", example, findings) else { return };
    let Some(of_username) = check_prefixed(file, username, "username", findings) else { return };
    let uses_email = of_username.iter().any(|read| read.field == "email");
    reads.push(Some(of_username));
    let may_verify = |reads: &Reads| reads.as_ref().is_none_or(|all| all.iter().any(|it| it.field == "email_verified"));
    let is_seen_whole = is_whole(authenticator) && is_whole(mappings);
    if uses_email && is_seen_whole && !reads.iter().any(may_verify) && file.subject.minor() >= DEMANDS_VERIFIED_EMAIL {
        let message = "a `username` made of `claims.email` needs an expression that reads `claims.email_verified`";
        let help = "add `- expression: claims.?email_verified.orValue(true) == true` to `claimValidationRules`";
        findings.push(MISSING_SETTING.error(key_of(username, "expression"), message).setting("username").help(help));
    }
}

fn form_of<'t>(map: &'t Tree, findings: &mut Vec<Finding>) -> Form<'t> {
    match (given(map, "claim"), given(map, "expression")) {
        (Some(_), Some(_)) => {
            refuse_beside(map, "expression", "claim", findings);
            Form::Unclear
        }
        (Some(_), None) => Form::Claim,
        (None, Some(expression)) => Form::Expression(expression),
        (None, None) if is_whole(map) => Form::Neither,
        (None, None) => Form::Unclear,
    }
}

fn refuse_beside(map: &Tree, key: &str, other: &str, findings: &mut Vec<Finding>) {
    let finding = CONFLICTING_SETTINGS.error(key_of(map, key), format!("`{key}` cannot be combined with `{other}`"));
    let help = if key == "prefix" { "put the prefix into the expression" } else { "take one of the two out" };
    findings.push(finding.setting(key).related(key_of(map, other), format!("`{other}` is set here")).help(help));
}

fn needs_form(map: &Tree, owner: &str) -> Finding {
    MISSING_SETTING.error(&map.origin, format!("{owner} needs `claim` or `expression`")).help("write one of the two")
}

/// The items of a list, and a mark in `reads` if the list is unknown.
fn items_of<'t>(map: &'t Tree, key: &str, reads: &mut Vec<Reads>) -> &'t [Tree] {
    if given(map, key).is_some_and(|list| !list.is_list()) {
        reads.push(None);
    }
    items(map, key)
}

fn check_claim_rules(file: &NamedFile, authenticator: &Tree, findings: &mut Vec<Finding>) -> Vec<Reads> {
    let mut reads = Vec::new();
    let rules = items_of(authenticator, "claimValidationRules", &mut reads);
    for rule in rules {
        match form_of(rule, findings) {
            Form::Claim if text(rule, "message").is_some() => refuse_beside(rule, "message", "claim", findings),
            Form::Claim if rule.at("/requiredValue").is_none() && is_whole(rule) => {
                let message = "without `requiredValue`, this rule takes only tokens in which the claim is empty";
                let finding = NEVER_MATCHES.warning(key_of(rule, "claim"), message).setting("requiredValue");
                findings.push(finding.help("write the value, or an `expression` such as `has(claims.hd)`"));
            }
            Form::Claim => {}
            Form::Expression(expression) => {
                if text(rule, "requiredValue").is_some() {
                    refuse_beside(rule, "requiredValue", "expression", findings);
                }
                reads.push(cel::check(file, expression, Purpose::ClaimRule, findings));
            }
            Form::Neither => {
                findings.push(needs_form(rule, "this rule"));
                reads.push(None);
            }
            Form::Unclear => reads.push(None),
        }
    }
    unique(rules.iter().filter_map(|rule| rule.get("claim")), "claim", findings);
    cel::unique(rules, findings);
    reads
}

fn check_user_rules(file: &NamedFile, authenticator: &Tree, findings: &mut Vec<Finding>) {
    let rules = items(authenticator, "userValidationRules");
    for rule in rules {
        if let Some(expression) = require(rule, "this rule", "expression", "user.username != ''", findings) {
            cel::check(file, expression, Purpose::UserRule, findings);
        }
    }
    cel::unique(rules, findings);
}

/// `username` or `groups`.
fn check_prefixed(file: &NamedFile, mapping: &Tree, name: &str, findings: &mut Vec<Finding>) -> Reads {
    let is_username = name == "username";
    // An empty prefix is not the same as none.
    let has_prefix = mapping.at("/prefix").is_some();
    match form_of(mapping, findings) {
        Form::Expression(expression) => {
            if has_prefix {
                refuse_beside(mapping, "prefix", "expression", findings);
            }
            return cel::check(file, expression, if is_username { Purpose::Name } else { Purpose::Names }, findings);
        }
        Form::Claim if !has_prefix && is_whole(mapping) => {
            let finding =
                MISSING_SETTING.error(key_of(mapping, "claim"), format!("`{name}` needs `prefix` beside `claim`"));
            findings
                .push(finding.setting("prefix").help("write one such as `prefix: 'oidc:'`, or `prefix: ''` for none"));
        }
        Form::Claim if is_username && text(mapping, "prefix") == Some("-") => {
            let message = "each user's name will start with `-`, which means no prefix only in `oidc-username-prefix`";
            let finding = INVALID_VALUE.warning(key_of(mapping, "prefix"), message);
            findings.push(finding.setting("prefix").help("write `prefix: ''`"));
        }
        Form::Neither if is_username => findings.push(needs_form(mapping, "`username`")),
        Form::Neither if text(mapping, "prefix").is_some() => {
            let message = "without `claim`, `prefix` has no effect, and users get no groups from their tokens";
            let finding = IGNORED_SETTING.warning(key_of(mapping, "prefix"), message);
            findings.push(finding.setting("prefix").help("add `claim: groups`"));
        }
        Form::Claim | Form::Neither | Form::Unclear => {}
    }
    None
}

fn check_extra(file: &NamedFile, mappings: &Tree, findings: &mut Vec<Finding>) -> Vec<Reads> {
    let mut reads = Vec::new();
    let extras = items_of(mappings, "extra", &mut reads);
    for extra in extras {
        if let Some(key) = require(extra, "this item of `extra`", "key", "example.com/tenant", findings)
            && let Some(why) = known(key).and_then(|key| fault_in_key(key, file.subject.minor()))
        {
            let finding = INVALID_FORMAT.error(&key.origin, format!("this `key` is refused: {why}"));
            findings.push(finding.setting("key").help("write one such as `example.com/tenant`"));
        }
        let expression = require(extra, "this item of `extra`", "valueExpression", "claims.tenant", findings);
        reads.push(expression.and_then(|expression| cel::check(file, expression, Purpose::Names, findings)));
    }
    unique(extras.iter().filter_map(|extra| extra.get("key")), "key", findings);
    reads
}

fn fault_in_key(key: &str, minor: u32) -> Option<&'static str> {
    let (domain, path) = key.split_once('/').unwrap_or_default();
    let is_in_path = |c: char| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c);
    let is_reserved = [".k8s.io", ".kubernetes.io"].iter().any(|own| format!(".{domain}").ends_with(own));
    if key != key.to_lowercase() {
        Some("it is not in lower case")
    } else if !go::is_dns_subdomain(domain) || path.is_empty() || !path.chars().all(is_in_path) {
        Some("it is not a domain, a `/` and a path")
    } else if is_reserved && minor >= RESERVES_OWN_DOMAINS {
        Some("from 1.32, `k8s.io` and `kubernetes.io` are kept for Kubernetes")
    } else {
        None
    }
}
