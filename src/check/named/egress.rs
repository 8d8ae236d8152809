//! The egress selector, which sends the API server's own connections through a proxy.

use foldhash::{HashMap, HashMapExt};

use super::codes::DUPLICATE_ENTRY;
use super::header::fold_case;
use super::url::Url;
use super::values::{choice, given, is_whole, items, key_of, known, lacks, require, text};
use super::{NamedFile, UnknownFields};
use crate::check::rules::{CONFLICTING_SETTINGS, IGNORED_SETTING, INVALID_FORMAT, MISSING_SETTING};
use crate::finding::{Finding, Severity};
use crate::source::Tree;

const KIND: &str = "EgressSelectorConfiguration";

pub fn check(file: &NamedFile, findings: &mut Vec<Finding>) {
    let Some(config) = decode(file, findings) else { return };
    let minor = file.subject.minor();
    let names: &[&str] = match minor {
        ..20 => &["cluster", "master", "etcd"],
        20..23 => &["cluster", "controlplane", "master", "etcd"],
        _ => &["cluster", "controlplane", "etcd"],
    };
    let mut firsts = HashMap::new();
    for selection in items(&config, "egressSelections") {
        if let Some(name) = require(selection, "this selection", "name", "cluster", findings).and_then(known) {
            let (name, at) = (name.to_lowercase(), key_of(selection, "name"));
            if choice(&Tree::string(&name, at.clone()), "name", names, findings).is_some()
                && let Some(first) = firsts.insert(name.replace("master", "controlplane"), at)
            {
                let severity = if minor >= 23 { Severity::Error } else { Severity::Warning };
                let finding = DUPLICATE_ENTRY.finding(severity, at, format!("there are two selections for `{name}`"));
                findings.push(finding.related(first, "the other").help("take one out"));
            }
        }
        if let Some(config) = require(selection, "this selection", "connection", "{proxyProtocol: Direct}", findings) {
            connection(file, config, findings);
        }
    }
}

/// Before 1.32 the file is read as v1beta1 whatever it says, and its keys in any case.
fn decode(file: &NamedFile, findings: &mut Vec<Finding>) -> Option<Tree> {
    if file.subject.minor() >= 32 {
        return file.decode(KIND, UnknownFields::Refused, findings);
    }
    let (mut config, schema) = (file.document(findings)?, file.newest_schema(KIND)?);
    fold_case(&mut config, &schema.root);
    if config.is_map() {
        config.set("/apiVersion", Tree::string(&schema.api_version, config.origin.clone()));
    }
    file.decode_tree(config, KIND, UnknownFields::Dropped, findings)
}

fn connection(file: &NamedFile, config: &Tree, findings: &mut Vec<Finding>) {
    let Some(protocol) = require(config, "`connection`", "proxyProtocol", "GRPC", findings) else { return };
    let Some(protocol) = choice(protocol, "proxyProtocol", &["Direct", "GRPC", "HTTPConnect"], findings) else {
        return;
    };
    let at = key_of(config, "transport");
    if protocol == "Direct" {
        if given(config, "transport").is_some_and(Tree::is_map) {
            let finding = CONFLICTING_SETTINGS.error(at, "a `Direct` connection takes no `transport`");
            findings.push(finding.help("take it out, or write `GRPC` or `HTTPConnect`"));
        }
        return;
    }
    let example = "{uds: {udsName: /run/konnectivity/server.sock}}";
    let Some(transport) = require(config, &format!("`{protocol}`"), "transport", example, findings) else { return };
    let tcp_at = key_of(transport, "tcp");
    match (given(transport, "uds"), given(transport, "tcp")) {
        (Some(_), Some(_)) if protocol == "HTTPConnect" => {
            findings.push(
                CONFLICTING_SETTINGS.error(tcp_at, "`transport` cannot have both `tcp` and `uds`").help("keep one"),
            );
        }
        (Some(uds), tcp) => {
            if tcp.is_some() {
                findings.push(
                    IGNORED_SETTING.error(tcp_at, "`GRPC` uses only `uds`, and ignores `tcp`").help("take it out"),
                );
            }
            if let Some(path) =
                require(uds, "`uds`", "udsName", "/run/konnectivity/server.sock", findings).and_then(known)
            {
                file.must_reach_socket(path, key_of(uds, "udsName"), findings);
            }
        }
        (None, Some(config)) if protocol == "HTTPConnect" => tcp(file, config, findings),
        (None, _) if !is_whole(transport) => {}
        (None, Some(_)) => {
            let finding = CONFLICTING_SETTINGS.error(tcp_at, "`GRPC` works only over `uds`");
            findings.push(finding.help("write `proxyProtocol: HTTPConnect`, or use a socket"));
        }
        (None, None) => {
            findings
                .push(MISSING_SETTING.error(at, "`transport` is empty").help(format!("write `transport: {example}`")));
        }
    }
}

fn tcp(file: &NamedFile, config: &Tree, findings: &mut Vec<Finding>) {
    let Some(url) = require(config, "`tcp`", "url", "https://127.0.0.1:8131", findings).and_then(known) else { return };
    let why = match Url::parse(url) {
        Err(why) => why,
        // The validation asks for no `tlsConfig` here, and the dialer then reads it.
        Ok(_) if url.starts_with("http://") && lacks(config, "tlsConfig") => "over plain HTTP it panics at start",
        Ok(_) if url.starts_with("http://") => "plain HTTP takes no `tlsConfig`",
        Ok(_) if !url.starts_with("https://") => "it does not start with `https://`",
        Ok(_) => return tls(file, config, findings),
    };
    let finding = INVALID_FORMAT.error(key_of(config, "url"), format!("kube-apiserver cannot use this `url`: {why}"));
    findings.push(finding.setting("url").help("write an `https://` URL with a `tlsConfig`, or use `uds`"));
}

fn tls(file: &NamedFile, tcp: &Tree, findings: &mut Vec<Finding>) {
    let example = "{caBundle: …, clientCert: …, clientKey: …}";
    let Some(config) = require(tcp, "an `https://` proxy", "tlsConfig", example, findings) else { return };
    require(config, "`tlsConfig`", "clientCert", "/etc/kubernetes/pki/proxy-client.crt", findings);
    require(config, "`tlsConfig`", "clientKey", "/etc/kubernetes/pki/proxy-client.key", findings);
    for key in ["caBundle", "clientCert", "clientKey"] {
        if let Some(path) = text(config, key) {
            file.must_exist(path, key_of(config, key), findings);
        }
    }
}
