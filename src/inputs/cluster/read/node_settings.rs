//! How to reach a node, how to roll it, and its labels and taints.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use super::shape::{self, check_keys, parsed};
use super::{Store, hooks, local};
use crate::catalog::go;
use crate::finding::Finding;
use crate::inputs::cluster::codes::INVALID_SETTING;
use crate::model::cluster::{Batch, Drain, Hooks, Rollout, Ssh, Taint};
use crate::source::{Entry, Origin, Tree};

#[derive(Clone, Debug, Default)]
pub struct NodeSettings {
    pub ssh: Ssh,
    pub rollout: Rollout,
    pub hooks: Hooks,
    pub labels: BTreeMap<String, String>,
    pub taints: Option<Vec<Taint>>,
}

impl NodeSettings {
    pub const KEYS: [&str; 5] = ["ssh", "rollout", "hooks", "labels", "taints"];

    /// Reads the merged layers.
    pub fn read(tree: &Tree, store: &Store, findings: &mut Vec<Finding>) -> Self {
        Self {
            ssh: tree.entry("ssh").map(|entry| ssh(entry, findings)).unwrap_or_default(),
            rollout: tree.entry("rollout").map(|entry| rollout(entry, findings)).unwrap_or_default(),
            hooks: tree.entry("hooks").map(|entry| hooks::read(entry, store, findings)).unwrap_or_default(),
            labels: tree.entry("labels").map(|entry| labels(entry, findings)).unwrap_or_default(),
            taints: tree.entry("taints").map(|entry| taints(entry, findings)),
        }
    }
}

fn ssh(entry: &Entry, findings: &mut Vec<Finding>) -> Ssh {
    check_keys(entry, &["host", "user", "port", "jump", "identityFile", "configFile"], findings);
    // ssh would take a leading dash for an option, and hands these words to a shell for a jump.
    let is_word = |text: &str| {
        !text.is_empty()
            && !text.starts_with('-')
            && text.chars().all(|c| c.is_alphanumeric() || "._-@:,[]%/+".contains(c))
    };
    let mut word = |key| {
        let wanted = "one word that does not start with a dash; an ssh config file can hold anything else";
        parsed(entry.value.entry(key)?, wanted, |text| is_word(text).then(|| text.to_owned()), findings)
    };
    let (host, user, jump) = (word("host"), word("user"), word("jump"));
    let mut path = |key| {
        let entry = entry.value.entry(key)?;
        let text = shape::text(entry, findings)?;
        Some(if text.starts_with('~') { PathBuf::from(text) } else { local::path(text, &entry.origin) })
    };
    let (identity_file, config_file) = (path("identityFile"), path("configFile"));
    let port = entry.value.entry("port").and_then(|port| {
        parsed(port, "a port from 1 to 65535", |text| text.parse().ok().filter(|&port| port != 0), findings)
    });
    Ssh { host, user, port, jump, identity_file, config_file }
}

fn rollout(entry: &Entry, findings: &mut Vec<Finding>) -> Rollout {
    check_keys(entry, &["batch", "drain", "drainTimeout", "timeout"], findings);
    let batch = |text: &str| match text.strip_suffix('%') {
        Some(percent) => percent.parse().ok().filter(|n| (1..=100).contains(n)).map(Batch::Percent),
        None => text.parse().ok().filter(|&n| n > 0).map(Batch::Nodes),
    };
    let default = Rollout::default();
    let key = |key| entry.value.entry(key);
    Rollout {
        batch: (key("batch").and_then(|it| parsed(it, "a number of nodes, or a share such as `10%`", batch, findings)))
            .unwrap_or(default.batch),
        drain: (key("drain").and_then(|it| parsed(it, "`auto`, `always` or `never`", Drain::named, findings)))
            .unwrap_or(default.drain),
        drain_timeout: key("drainTimeout").and_then(|it| duration(it, findings)).unwrap_or(default.drain_timeout),
        timeout: key("timeout").and_then(|it| duration(it, findings)).unwrap_or(default.timeout),
    }
}

pub fn duration(entry: &Entry, findings: &mut Vec<Finding>) -> Option<Duration> {
    let read =
        |text| Some(Duration::from_nanos(go::parse_duration(text)?.try_into().ok()?)).filter(|it| it.as_secs() > 0);
    parsed(entry, "a duration of a second or more, such as `90s` or `5m`", read, findings)
}

const LABEL_TEXT: &str = "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

fn labels(entry: &Entry, findings: &mut Vec<Finding>) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    for label in shape::mapping(entry, findings) {
        if !go::is_qualified_name(&label.key) {
            let finding = INVALID_SETTING.error(&label.origin, format!("`{}` cannot be a label's name", label.key));
            findings.push(finding.setting(&label.key).help(format!("write {LABEL_TEXT}, after an optional `domain/`")));
        }
        let value = parsed(label, LABEL_TEXT, |text| go::is_label_value(text).then(|| text.to_owned()), findings);
        labels.extend(value.map(|value| (label.key.clone(), value)));
    }
    labels
}

fn taints(entry: &Entry, findings: &mut Vec<Finding>) -> Vec<Taint> {
    let wanted = "`KEY=VALUE:EFFECT` or `KEY:EFFECT`, with NoSchedule, PreferNoSchedule or NoExecute as the effect";
    let mut taints: Vec<Taint> = Vec::new();
    for item in shape::items(entry) {
        let Some(taint) = parsed(&item, wanted, Taint::parse, findings) else { continue };
        // A node holds one taint for each key and effect, so the stronger layer's value stands.
        taints.retain(|other| (&other.key, &other.effect) != (&taint.key, &taint.effect));
        taints.push(taint);
    }
    taints
}

pub fn addresses(entry: &Entry, findings: &mut Vec<Finding>) -> Vec<IpAddr> {
    let wanted = "the node's IP address, or a list of one for each family; a host name fits in `ssh.host`";
    let read = |text: &str| text.split(',').map(|part| go::parse_ip(part.trim())).collect::<Option<Vec<_>>>();
    let all: Vec<IpAddr> =
        shape::items(entry).iter().filter_map(|it| parsed(it, wanted, read, findings)).flatten().collect();
    if all.len() > 2 || matches!(all[..], [first, second] if first.is_ipv4() == second.is_ipv4()) {
        let finding = INVALID_SETTING.error(&entry.origin, "`address` has two addresses of one family");
        findings.push(finding.setting("address").help("keep one IPv4 and one IPv6 address at most"));
    }
    all
}

pub fn check_node_name(name: &str, at: &Origin, findings: &mut Vec<Finding>) -> bool {
    let valid = go::is_dns_subdomain(name);
    if !valid {
        let finding = INVALID_SETTING.error(at, format!("`{name}` cannot be the name of a Node"));
        findings.push(
            finding.setting(name).help("use lower-case letters, digits, `-` and `.`, as `kubectl get nodes` shows"),
        );
    }
    valid
}
