//! The container runtime's socket, which kubeadm keeps in places of its own that beat the kubelet's config file.

use std::collections::BTreeMap;

use serde_json::json;

use super::site::Site;
use super::update::Update;
use crate::catalog::Component::Kubelet;
use crate::catalog::Minor;
use crate::model::Resolved;
use crate::model::cluster::Node;
use crate::observe::unit::Unit;
use crate::observe::{ApiNode, last_value};
use crate::plan::FileWrite;
use crate::source::to_yaml;

pub const FIELD: &str = "/containerRuntimeEndpoint";
pub const FLAG: &str = "container-runtime-endpoint";
pub const ANNOTATION: &str = "kubeadm.alpha.kubernetes.io/cri-socket";
pub const KUBEADM_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
/// From 1.34, each `kubeadm upgrade` lays this file over the kubelet's config.
pub const INSTANCE_CONFIG: &str = "/var/lib/kubelet/instance-config.yaml";

fn written<'a>(resolved: &'a Resolved, node: &Node) -> Option<&'a str> {
    let settings = resolved.groups[node.group].components.get(&Kubelet)?;
    settings.config.get(FIELD).filter(|setting| setting.origin.is_written())?.text()
}

pub fn is_same(one: &str, other: &str) -> bool {
    let path = |socket: &str| socket.trim_start_matches("unix://").replacen("/var/run/", "/run/", 1);
    path(one) == path(other)
}

/// Gives the written socket to the flag that kubeadm sets up to 1.33. It stays where it stands, because the upgrade to
/// 1.34 looks for it there. `edited` has the new text of files that `unit` was read from.
pub fn repoint_flag(site: &Site, unit: &Unit, edited: &mut BTreeMap<String, String>) {
    let args = unit.args();
    let Some((now, wanted)) = last_value(&args, FLAG).zip(written(site.resolved, site.node)) else { return };
    let needs_no_quotes = wanted.chars().all(|sign| sign.is_ascii_alphanumeric() || "/:._-+@".contains(sign));
    if is_same(now, wanted) || !needs_no_quotes {
        return;
    }
    for path in site.machine.unit_files.iter().chain(&unit.environment_files) {
        let Some(text) = edited.get(path).map(String::as_str).or(site.text_after(path)) else { continue };
        let repoint = |text: String, gap| text.replace(&format!("--{FLAG}{gap}{now}"), &format!("--{FLAG}={wanted}"));
        let new = ['=', ' '].into_iter().fold(text.to_owned(), repoint);
        if new != text {
            edited.insert(path.clone(), new);
        }
    }
}

/// The write that keeps the next upgrade from bringing back another socket than the kubelet is to have.
pub fn instance_config(site: &Site, update: &Update) -> Option<FileWrite> {
    let machine = site.machine;
    if !machine.is_member() {
        return None;
    }
    let default = || site.reader(Kubelet).facts().config_defaults.get(FIELD)?.as_str();
    let socket = update.after.text(FIELD).or_else(default)?;
    let current = machine.document(INSTANCE_CONFIG);
    let is_right = match &current {
        Some(config) => config.text_at(FIELD).is_some_and(|kept| is_same(kept, socket)),
        // kubeadm makes the file from its flag, and with an empty socket if that is gone.
        None => {
            let flags = update.writes.iter().find(|it| it.path == KUBEADM_FLAGS).and_then(|it| it.content.as_deref());
            let flags = String::from_utf8_lossy(flags.or(site.content_after(KUBEADM_FLAGS)).unwrap_or_default());
            site.resolved.version.series() < Minor(1, 34) || flags.contains(FLAG)
        }
    };
    let mut config = current.map(|config| config.to_json()).unwrap_or_default();
    json_patch::merge(&mut config, &json!({"containerRuntimeEndpoint": socket}));
    (!is_right).then(|| site.rewrite(INSTANCE_CONFIG, 0o644, to_yaml(&config)))
}

/// Up to 1.33, kubeadm itself finds the runtime by an annotation of the Node.
pub fn annotation(resolved: &Resolved, node: &Node, registered: &ApiNode) -> Option<(String, Option<String>)> {
    let (now, wanted) = registered.annotations.get(ANNOTATION).zip(written(resolved, node))?;
    (!is_same(now, wanted)).then(|| (ANNOTATION.to_owned(), Some(wanted.to_owned())))
}

/// Whether the kubelet gets another socket, and not only another spelling of it.
pub fn moves(site: &Site, update: &Update) -> bool {
    let default = site.reader(Kubelet).facts().config_defaults.get(FIELD).and_then(|it| it.as_str());
    let [from, to] = [&update.before, &update.after].map(|it| it.text(FIELD).or(default).unwrap_or_default());
    !is_same(from, to)
}
