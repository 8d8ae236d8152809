//! The cluster that a kubeconfig's context names.

use super::material::AUTHORITY;
use crate::check::named::url::Url;
use crate::check::named::values::{key_of, require, text};
use crate::check::named::{NamedFile, certificates};
use crate::check::rules::{CONFLICTING_SETTINGS, IGNORED_SETTING, INVALID_FORMAT};
use crate::finding::Finding;
use crate::source::Tree;

/// Whether the server is reached by TLS, if that is known.
pub fn check(file: &NamedFile, item: &Tree, cluster: &Tree, findings: &mut Vec<Finding>) -> Option<bool> {
    if cluster.is_null() {
        require(item, "this cluster", "cluster", "{server: https://hook.example.com}", findings);
        return None;
    }
    require(cluster, "this cluster", "server", "https://hook.example.com", findings);
    findings.extend(malformed_proxy(cluster));
    let before = findings.len();
    AUTHORITY.check(file, cluster, findings);
    let is_authority_sound = findings.len() == before;
    let is_tls = uses_tls(cluster, findings)?;
    if is_authority_sound {
        findings.extend(judge_authority(file, cluster, is_tls));
    }
    Some(is_tls)
}

fn uses_tls(cluster: &Tree, findings: &mut Vec<Finding>) -> Option<bool> {
    let (server, at) = (text(cluster, "server")?, key_of(cluster, "server"));
    // What is no URL with a host gets a second chance, as a host and a port.
    let is_host = || Url::parse(&format!("http://{server}")).is_ok_and(|url| matches!(url.path, "" | "/"));
    let finding = match Url::parse(server) {
        Ok(url) if !url.scheme.is_empty() && !url.host.is_empty() => match url.scheme.as_str() {
            "https" => return Some(true),
            "http" => return Some(false),
            _ => IGNORED_SETTING.error(at, "no request reaches this `server`, whose scheme is not that of HTTP"),
        },
        _ if is_host() => return Some(false),
        Ok(_) => INVALID_FORMAT.error(at, "`server` is refused: it lacks a scheme or a host"),
        Err(why) => INVALID_FORMAT.error(at, format!("`server` is refused: {why}")),
    };
    findings.push(finding.setting("server").help("write a URL such as `https://hook.example.com:8443/review`"));
    None
}

fn malformed_proxy(cluster: &Tree) -> Option<Finding> {
    let why = match Url::parse(text(cluster, "proxy-url")?) {
        Ok(url) if matches!(url.scheme.as_str(), "http" | "https" | "socks5") => return None,
        Ok(_) => "it has none of the three schemes",
        Err(why) => why,
    };
    let finding = INVALID_FORMAT.error(key_of(cluster, "proxy-url"), format!("`proxy-url` is refused: {why}"));
    Some(finding.setting("proxy-url").help("start it with `http://`, `https://` or `socks5://`"))
}

fn judge_authority(file: &NamedFile, cluster: &Tree, is_tls: bool) -> Option<Finding> {
    const INSECURE: &str = "insecure-skip-tls-verify";
    let key = AUTHORITY.key_in(cluster)?;
    if !is_tls {
        let message = format!("`server` is reached by plain HTTP, so `{key}` has no effect");
        let finding = IGNORED_SETTING.warning(key_of(cluster, "server"), message).setting("server");
        return Some(finding.help("start `server` with `https://`"));
    }
    if cluster.get(INSECURE).is_some_and(|on| on.to_json() == true) {
        let message = format!("`{INSECURE}` cannot be combined with `{key}`");
        let finding = CONFLICTING_SETTINGS.error(key_of(cluster, INSECURE), message).setting(INSECURE);
        return Some(finding.help(format!("take `{INSECURE}` out")));
    }
    let content = AUTHORITY.content(file, cluster)?;
    if content.is_empty() || certificates::public_keys(&content).iter().any(Option::is_some) {
        return None;
    }
    AUTHORITY.holds_no("certificate", cluster)
}
