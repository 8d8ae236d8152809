//! Which paths need no credentials, held against those that kubeadm asks for without any.

use crate::check::named::NamedFile;
use crate::check::named::codes::NEVER_MATCHES;
use crate::check::named::values::{given, is_whole, items, key_of, known, lacks, text};
use crate::check::rules::{CONFLICTING_SETTINGS, PROBE_FAILS};
use crate::check::value::listed;
use crate::finding::{Code, Finding};
use crate::source::Tree;

pub static DISCOVERY_REFUSED: Code = Code {
    name: "discovery-refused",
    summary: "the anonymous paths lack the one by which nodes join",
    details: "A node that joins with a bootstrap token first reads the ConfigMap `cluster-info` with no credentials. \
              Where `anonymous.conditions` does not list its path, `kubeadm join` gets 401 until it gives up. Nodes \
              that join with a discovery file do not need it.",
    example: "anonymous:\n  enabled: true\n  conditions: [{path: /livez}, {path: /readyz}]\n",
};

const CLUSTER_INFO: &str = "/api/v1/namespaces/kube-public/configmaps/cluster-info";

pub fn check(file: &NamedFile, config: &Tree, findings: &mut Vec<Finding>) {
    let Some(anonymous) = given(config, "anonymous").filter(|it| it.is_map()) else { return };
    let at = key_of(config, "anonymous");
    file.needs_gate("AnonymousAuthConfigurableEndpoints", "`anonymous`", at, findings);
    if let Some(flag) = file.subject.given("anonymous-auth").next_back() {
        let message = "`anonymous` cannot be combined with the flag `anonymous-auth`, even where they agree";
        let finding = CONFLICTING_SETTINGS.error(at, message).related(&flag.arg.origin, "`anonymous-auth` is set here");
        findings.push(finding.setting("anonymous-auth").help("take the flag out"));
        return;
    }
    let is_enabled = match given(anonymous, "enabled") {
        Some(enabled) => enabled.to_json().as_bool(),
        None if is_whole(anonymous) => Some(false),
        None => None,
    };
    match is_enabled {
        Some(true) => check_paths(file, anonymous, findings),
        Some(false) => findings.extend(turned_off(file, anonymous)),
        None => {}
    }
}

fn turned_off(file: &NamedFile, anonymous: &Tree) -> Option<Finding> {
    let at = key_of(anonymous, "enabled");
    if !items(anonymous, "conditions").is_empty() {
        let finding = CONFLICTING_SETTINGS.error(at, "`anonymous` takes `conditions` only with `enabled: true`");
        return Some(finding.setting("enabled").help("write `enabled: true`, which then allows only those paths"));
    }
    let probed = file.anonymous_probes();
    if probed.is_empty() {
        return None;
    }
    let help = format!("write `enabled: true`, and list {} under `conditions`", listed(&probed, "and"));
    Some(PROBE_FAILS.error(at, "with anonymous requests off, the pod's probes get 401").setting("enabled").help(help))
}

fn check_paths(file: &NamedFile, anonymous: &Tree, findings: &mut Vec<Finding>) {
    let conditions = items(anonymous, "conditions");
    let mut allowed = Vec::new();
    for condition in conditions {
        match condition.get("path").and_then(known) {
            Some(path) => allowed.push(path),
            None if lacks(condition, "path") => {}
            None => return,
        }
    }
    if conditions.is_empty() {
        return;
    }
    let mut refused = file.anonymous_probes();
    refused.retain(|path| !allowed.contains(path));
    let misspelt: Vec<&Tree> = conditions.iter().filter(|it| !text(it, "path").is_some_and(is_exact_path)).collect();
    // A path that is written wrongly is most likely the one that is missed.
    let at = misspelt.first().map_or(key_of(anonymous, "conditions"), |condition| key_of(condition, "path"));
    let finding = if !refused.is_empty() {
        let paths = listed(&refused, "and");
        let message = format!("the pod's probes get 401 for {paths}, which `conditions` does not allow");
        PROBE_FAILS.error(at, message).help(format!("add a `path` for {paths}, letter for letter"))
    } else if !misspelt.is_empty() {
        let message = "no request has this path: it is compared letter for letter, without the query";
        NEVER_MATCHES.warning(at, message).help("write each whole path, from `/` and with no `*`")
    } else if !allowed.contains(&CLUSTER_INFO) {
        let message = "`conditions` does not allow `cluster-info`, so no node can join with a bootstrap token alone";
        DISCOVERY_REFUSED.warning(at, message).help(format!("add `- path: {CLUSTER_INFO}`"))
    } else {
        return;
    };
    findings.push(finding.setting("conditions"));
}

fn is_exact_path(path: &str) -> bool {
    path.starts_with('/') && !path.contains(['*', '?', ' '])
}
