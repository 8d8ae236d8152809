//! Refuses a node's work unless what was written will be what runs.

use serde_json::Value as Json;

use super::kubelet_flags::NODE_FLAGS;
use super::update::Update;
use super::work::Work;
use super::{cgroup_driver, runtime_socket};
use crate::catalog::{Component, Topic};
use crate::finding::Finding;
use crate::model::Setting;
use crate::observe::last_value;
use crate::plan::Reader;
use crate::plan::codes::{MISSING_PATH, NOT_STAGED, REJECTED_FLAG};

pub fn verify(work: &Work) -> Vec<Finding> {
    verify_with(work, &|_| false)
}

/// `is_coming` tells the files that will be on the node by the time its components start.
pub fn verify_with(work: &Work, is_coming: &dyn Fn(&str) -> bool) -> Vec<Finding> {
    let lost = work.updates.iter().flat_map(|(&component, update)| lost_settings(work.site.reader(component), update));
    let mut lost: Vec<Finding> = lost.collect();
    if let Some(kubelet) = work.updates.get(&Component::Kubelet) {
        cgroup_driver::verify(&work.site, kubelet, &mut lost);
    }
    lost.extend(missing_paths(work, is_coming).chain(rejected_flags(work)).chain(contested_files(work)));
    lost
}

/// A file that both `files` and a component's settings would write could never match both.
fn contested_files<'a>(work: &'a Work) -> impl Iterator<Item = Finding> + 'a {
    let machine = work.site.machine;
    let own = work.updates.iter().flat_map(|(&component, update)| {
        let main = match component {
            Component::Kubelet => last_value(&update.args_after, "config").map(str::to_owned),
            _ => Some(machine.manifest_path(component)),
        };
        let written = update.writes.iter().map(|write| write.path.clone());
        main.into_iter().chain(written).map(move |path| (component, path))
    });
    own.filter_map(|(component, path)| {
        let message = format!("`files` places {path}, which holds settings of {component} that burgee writes itself");
        let finding = NOT_STAGED.error(&work.site.placed(&path)?.origin, message).component(component);
        Some(finding.help(format!("write them under `components.{component}`")))
    })
}

/// Holds what the node's kubeadm staged against each written setting.
pub fn lost_settings(reader: Reader, update: &Update) -> Vec<Finding> {
    let wanted = reader.values_of(reader.wanted);
    let mut findings = Vec::new();
    let text = |value: Option<&Json>| value.map(|value| update.former_paths.put_in(&value.to_string()));
    let is_lost = |name: &&str| reader.is_written(name) && text(wanted.get(name)) != text(update.after.get(name));
    for name in wanted.differing(&update.after).filter(is_lost) {
        let Some(setting) = reader.setting(name).filter(|setting| is_binding(reader, name, setting, update)) else {
            continue;
        };
        let changes = reader.changes(&update.after, &wanted);
        let staged =
            changes.iter().find(|change| change.key() == Some(name)).map_or(&Json::Null, |change| &change.from);
        let outcome = if staged.is_null() { "without it".to_owned() } else { format!("with {staged}") };
        let message = format!("`{name}` would not take effect: {} would run {outcome}", reader.component);
        let finding = NOT_STAGED.error(setting.unset.as_ref().unwrap_or(&setting.origin), message);
        let help = "look for a patch, or a file in the kubelet's `--config-dir`, that sets it too; \
                    the node's kubeadm may also not know the field";
        findings.push(finding.component(reader.component).setting(name).help(help));
    }
    findings
}

/// What kubeadm derives from a written value is its own affair where the node knows better.
fn is_binding(reader: Reader, name: &str, setting: &Setting, update: &Update) -> bool {
    let flag = reader.facts().flag_of(name).map_or(name, |flag| flag.name);
    let is_the_nodes = match reader.component {
        Component::Kubelet if name == runtime_socket::FIELD => {
            let sockets = last_value(&update.args_after, runtime_socket::FLAG).zip(setting.text());
            sockets.is_none_or(|(given, written)| runtime_socket::is_same(given, written))
        }
        Component::Kubelet => NODE_FLAGS.contains(&flag),
        Component::Etcd => name.starts_with("initial-cluster"),
        _ => false,
    };
    let may_be_gone = update.after.get(name).is_none()
        && !name.starts_with('/')
        && !reader.facts().is_complete(Topic::Flag, reader.wanted.version);
    setting.unknown.is_none() && (setting.origin.via.is_none() || !(is_the_nodes || may_be_gone))
}

fn missing_paths<'a>(work: &'a Work, is_coming: &'a dyn Fn(&str) -> bool) -> impl Iterator<Item = Finding> + 'a {
    let site = &work.site;
    let is_there = |path: &str| {
        let folder = format!("{path}/");
        site.machine.files.contains_key(path)
            || site.node.bundle.files.iter().any(|file| file.path == path || file.path.starts_with(&folder))
    };
    site.paths.iter().filter_map(move |named| {
        let update = work.updates.get(&named.component).filter(|update| update.restarts)?;
        let is_staged = update.after.items(&named.setting).iter().any(|value| value.contains(&named.written));
        if !named.origin.is_written() || !is_staged || is_there(&named.path) || is_coming(&named.path) {
            return None;
        }
        let message = format!("`{}` names {}, which is not on the node", named.setting, named.path);
        let error = MISSING_PATH.error(&named.origin, message).component(named.component).setting(&named.setting);
        Some(error.help("put it there, or write `{$file: PATH}` to have a local file placed on the node"))
    })
}

fn rejected_flags<'a>(work: &'a Work) -> impl Iterator<Item = Finding> + 'a {
    work.site.staged.rejected.iter().filter_map(|(component, name, said)| {
        let reader = work.site.reader(*component);
        let arg = reader.wanted.launch.args.iter().rfind(|arg| arg.name == *name)?;
        let said = if reader.facts().notes(name).secret { "" } else { said.rsplit("err=").next().unwrap_or(said) };
        let finding = REJECTED_FLAG.error(&arg.origin, format!("the node's {component} refuses `{name}`: {said}"));
        Some(finding.component(*component).setting(name).help("see the `--help` of that version for what it takes"))
    })
}
