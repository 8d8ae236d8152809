//! The user that a kubeconfig's context names.

use super::material::{CERTIFICATE, KEY};
use crate::check::named::values::{choice, given, is_whole, items, key_of, lacks, require, text};
use crate::check::named::{NamedFile, certificates};
use crate::check::rules::{CONFLICTING_SETTINGS, IGNORED_SETTING, MISSING_SETTING};
use crate::finding::Finding;
use crate::source::{Origin, Tree};

const CREDENTIALS: [&str; 7] =
    ["token", "tokenFile", "username", "client-certificate", "client-certificate-data", "exec", "auth-provider"];
const CONFLICTS: [(&str, &str); 3] = [("username", "token"), ("password", "token"), ("auth-provider", "exec")];
const EXEC_VERSIONS: [&str; 3] = [
    "client.authentication.k8s.io/v1",
    "client.authentication.k8s.io/v1beta1",
    "client.authentication.k8s.io/v1alpha1",
];

/// Where the user's first credential is.
pub fn credential(user: &Tree) -> Option<&Origin> {
    CREDENTIALS.into_iter().find(|key| given(user, key).is_some()).map(|key| key_of(user, key))
}

/// Credentials are validated for any server, and loaded only for one that is reached by TLS.
pub fn check(file: &NamedFile, user: &Tree, is_tls: Option<bool>, findings: &mut Vec<Finding>) {
    let before = findings.len();
    validate(file, user, findings);
    if findings.len() > before {
        return;
    }
    match (is_tls, credential(user)) {
        (Some(true), _) => load(file, user, findings),
        (Some(false), Some(at)) => {
            let message = "these credentials are never sent, since `server` is reached by plain HTTP";
            findings.push(IGNORED_SETTING.error(at, message).setting("user").help("start `server` with `https://`"));
        }
        _ => {}
    }
}

fn conflict(user: &Tree, key: &str, other: &str) -> Option<Finding> {
    given(user, key).and(given(user, other))?;
    let finding = CONFLICTING_SETTINGS.error(key_of(user, key), format!("`{key}` cannot be combined with `{other}`"));
    Some(finding.setting(key).help("keep one way to log in"))
}

fn validate(file: &NamedFile, user: &Tree, findings: &mut Vec<Finding>) {
    findings.extend(CONFLICTS.into_iter().find_map(|(key, other)| conflict(user, key, other)));
    if let Some(at) = CERTIFICATE.origin_in(user) {
        CERTIFICATE.check(file, user, findings);
        KEY.check(file, user, findings);
        if KEY.key_in(user).is_none() && is_whole(user) {
            let finding = MISSING_SETTING.error(at, "a client certificate needs `client-key` or `client-key-data`");
            findings.push(finding.setting("client-key").help("add its key"));
        }
    }
    let is_set = |key: &&str| given(user, key).is_some_and(|value| !value.is_map() || !value.entries().is_empty());
    if let Some(key) = ["as-uid", "as-groups", "as-user-extra"].into_iter().find(is_set)
        && lacks(user, "as")
    {
        let finding = MISSING_SETTING.error(key_of(user, key), format!("`{key}` needs `as`"));
        findings.push(finding.setting(key).help("name the user to act as, or take this out"));
    }
    if let Some(exec) = given(user, "exec") {
        validate_exec(file, exec, findings);
    }
}

fn validate_exec(file: &NamedFile, exec: &Tree, findings: &mut Vec<Finding>) {
    require(exec, "`exec`", "command", "/usr/local/bin/login", findings);
    require(exec, "`exec`", "apiVersion", EXEC_VERSIONS[0], findings);
    for variable in items(exec, "env") {
        require(variable, "this variable", "name", "REGION", findings);
    }
    // Only the two early versions have a default for it.
    if file.subject.minor() >= 22 && text(exec, "apiVersion").is_some_and(|it| !EXEC_VERSIONS[1..].contains(&it)) {
        require(exec, "`exec` of this `apiVersion`", "interactiveMode", "Never", findings);
    }
    if let Some(mode) = given(exec, "interactiveMode") {
        choice(mode, "interactiveMode", &["Never", "IfAvailable", "Always"], findings);
    }
}

fn load(file: &NamedFile, user: &Tree, findings: &mut Vec<Finding>) {
    let minor = file.subject.minor();
    if let Some(finding) = conflict(user, "username", "tokenFile") {
        findings.push(finding);
    } else if let Some(path) = text(user, "tokenFile")
        && lacks(user, "token")
    {
        file.must_exist(&file.beside(path), key_of(user, "tokenFile"), findings);
    }
    findings.extend(judge_key_pair(file, user));
    if let Some(version) = user.at("/exec/apiVersion") {
        choice(version, "apiVersion", &EXEC_VERSIONS[..if minor >= 24 { 2 } else { 3 }], findings);
    }
    // The clouds' providers are gone from 1.26.
    if minor >= 26
        && let Some(provider) = given(user, "auth-provider")
        && let Some(name) = require(provider, "`auth-provider`", "name", "oidc", findings)
    {
        choice(name, "name", &["oidc"], findings);
    }
}

fn judge_key_pair(file: &NamedFile, user: &Tree) -> Option<Finding> {
    let (of_certificate, of_key) = match (CERTIFICATE.key_in(user), KEY.key_in(user)) {
        (Some(of_certificate), Some(of_key)) => (of_certificate, of_key),
        (None, Some(of_key)) if is_whole(user) && text(user, of_key).is_some() => {
            let message = format!("`{of_key}` has no effect without a client certificate");
            let finding = IGNORED_SETTING.warning(key_of(user, of_key), message).setting(of_key);
            return Some(finding.help("add `client-certificate` or `client-certificate-data`"));
        }
        _ => return None,
    };
    // Two files are read anew for each connection, and so may be mended while the component runs.
    if of_certificate == CERTIFICATE.file_key && of_key == KEY.file_key {
        return None;
    }
    let public =
        CERTIFICATE.content(file, user).map(|pem| certificates::public_keys(&pem).into_iter().next().flatten());
    let private = KEY.content(file, user).map(|pem| certificates::private_key(&pem));
    match (public, private) {
        (Some(None), _) => CERTIFICATE.holds_no("certificate", user),
        (_, Some(None)) => KEY.holds_no("private key", user),
        (Some(Some(public)), Some(Some(private))) if certificates::surely_differ(&public, &private) => {
            let message = format!("`{of_key}` is not the key of `{of_certificate}`");
            let finding = CONFLICTING_SETTINGS.error(key_of(user, of_key), message).setting(of_key);
            Some(finding.help("give the key that the certificate was made for"))
        }
        _ => None,
    }
}
