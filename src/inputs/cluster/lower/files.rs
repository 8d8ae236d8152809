//! The files that a group of nodes is given.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::intent::Intent;
use crate::catalog::Component;
use crate::finding::Finding;
use crate::inputs::cluster::codes::{DUPLICATE_SETTING, INVALID_SETTING, SECRET_MODE};
use crate::inputs::cluster::read::Store;
use crate::inputs::cluster::read::shape::{self, parsed};
use crate::model::cluster::{BURGEE_DIR, Bundle, NodeFile};
use crate::secrecy::Secrecy;
use crate::source::{Entry, Tree, is_within};

/// Reads the merged items of `files`. One that is written on a component restarts it.
pub fn listed(items: &[Tree], owner: Option<Component>, store: &Store, findings: &mut Vec<Finding>) -> Vec<NodeFile> {
    items.iter().filter_map(|item| listed_file(item, owner, store, findings)).collect()
}

fn listed_file(item: &Tree, owner: Option<Component>, store: &Store, findings: &mut Vec<Finding>) -> Option<NodeFile> {
    shape::check_keys(&Entry::new("files", item.clone()), &["from", "to", "mode", "secret", "restart"], findings);
    shape::require(item, "an item of `files`", &[("from", "local/path"), ("to", "/path/on/the/node")], findings);
    let wanted = "the whole path of a file on the node, and not of one that burgee or kubeadm writes";
    let path = parsed(item.entry("to")?, wanted, |path| is_free_path(path).then(|| path.to_owned()), findings)?;
    let called_secret = item.entry("secret").and_then(|secret| shape::boolean(secret, findings));
    let from = item.entry("from").and_then(|from| shape::text(from, findings));
    let content = from.and_then(|from| store.contents.get(from));
    let secrecy = content.map_or(Secrecy::None, |content| content.secrecy_if(called_secret));
    let is_closed = secrecy >= Secrecy::Likely;
    let octal = |text: &str| u32::from_str_radix(text.trim_start_matches("0o"), 8).ok().filter(|mode| *mode <= 0o777);
    let mode = item.entry("mode").and_then(|entry| {
        let mode = parsed(entry, "permissions in octal, such as `0644`", octal, findings)?;
        if called_secret == Some(true) && mode & 0o077 != 0 {
            let finding = INVALID_SETTING.error(&entry.origin, "this `mode` lets others than root reach a secret");
            findings.push(finding.setting("mode").help("write `0600`, or leave `mode` out"));
        } else if is_closed && mode & 0o077 != 0 {
            let finding = SECRET_MODE.warning(&entry.origin, "the file holds a secret, so only root will reach it");
            let or_else = if secrecy == Secrecy::Certain { "" } else { ", or `secret: false` if it holds none" };
            findings.push(finding.setting("mode").help(format!("write `0{:o}`{or_else}", mode & 0o700)));
        }
        Some(if is_closed { mode & 0o700 } else { mode })
    });
    if secrecy == Secrecy::Likely && item.entry("mode").is_none() {
        let finding = SECRET_MODE.note(&item.origin, "the file seems to hold a secret, so only root will reach it");
        findings.push(finding.setting("secret").help("write `secret: true`, or `secret: false` if it holds none"));
    }
    let (restart, restart_units) = match item.entry("restart") {
        Some(entry) => super::restart::read(entry, findings),
        None => (Vec::from_iter(owner), Vec::new()),
    };
    Some(NodeFile {
        restart,
        restart_units,
        content: Arc::clone(&content?.bytes),
        unread: content?.unread.clone(),
        mode: mode.unwrap_or(if is_closed { 0o600 } else { 0o644 }),
        path,
        local_path: from.map(PathBuf::from),
        secret: secrecy > Secrecy::None,
        origin: item.origin.clone(),
    })
}

pub fn is_plain_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.contains(char::is_control)
        && path.split('/').skip(1).all(|part| !matches!(part, "" | "." | ".."))
}

fn is_free_path(path: &str) -> bool {
    // The kubelet loads a `.bak` beside a manifest too, and it wins.
    let is_manifest = |component: &Component| path.starts_with(&format!("/etc/kubernetes/manifests/{component}."));
    let is_the_kubelets =
        ["/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet"];
    is_plain_path(path)
        && !is_within(path, BURGEE_DIR)
        && !is_within(path, "/var/lib/burgee")
        && !is_the_kubelets.contains(&path)
        && !Component::STATIC_PODS.iter().any(is_manifest)
}

/// The `$file`s whose paths are still among a component's settings.
pub fn placed(intent: &Intent, store: &Store) -> Vec<NodeFile> {
    let mut texts = Vec::new();
    if !store.placed.is_empty() {
        collect_texts(&intent.merged.tree, &mut texts);
    }
    let restart = |file: &NodeFile| Vec::from_iter(file.has_fixed_path().then_some(intent.component));
    let files = texts.into_iter().filter_map(|text| store.placed.get(text));
    files.map(|file| NodeFile { restart: restart(file), ..file.clone() }).collect()
}

fn collect_texts<'a>(tree: &'a Tree, texts: &mut Vec<&'a str>) {
    texts.extend(tree.text());
    tree.children().for_each(|child| collect_texts(child, texts));
}

/// A component restarts for a listed file that one of its settings names, and some settings name only secrets.
pub fn bind(files: &mut [NodeFile], intent: &Intent) {
    for file in files.iter_mut().filter(|file| !is_within(&file.path, BURGEE_DIR)) {
        let path = file.path.clone();
        for named in super::mounts::named_paths(intent).into_iter().filter(|named| named.path == path) {
            file.restart.push(intent.component);
            if named.is_secret {
                file.make_secret();
            }
        }
    }
}

/// Leaves each path once, in order.
pub fn dedup(files: &mut Vec<NodeFile>, runs: impl Fn(Component) -> bool, findings: &mut Vec<Finding>) {
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|later, first| {
        if later.path != first.path {
            return false;
        }
        if later.differs_from(first) || (later.mode, later.secret) != (first.mode, first.secret) {
            let finding = DUPLICATE_SETTING.error(&later.origin, format!("two different files go to `{}`", later.path));
            findings
                .push(finding.setting("files").related(&first.origin, "the other one").help("give one another `to`"));
        }
        first.restart.append(&mut later.restart);
        first.restart_units.append(&mut later.restart_units);
        true
    });
    for inner in files.iter() {
        if let Some(outer) = files.iter().find(|outer| outer.path != inner.path && is_within(&inner.path, &outer.path))
        {
            let finding =
                DUPLICATE_SETTING.error(&inner.origin, format!("`{}` cannot be both a file and a folder", outer.path));
            findings.push(finding.setting("files").related(&outer.origin, "the file").help("give one another `to`"));
        }
    }
    for file in files {
        file.restart.retain(|&component| runs(component));
        file.restart.sort();
        file.restart.dedup();
        let mut seen = HashSet::new();
        file.restart_units.retain(|unit| seen.insert(unit.clone()));
    }
}

/// Content that is secret anywhere is secret on every node, and under every name.
pub fn spread_secrecy(bundles: &mut [Bundle]) {
    let is_closed = |file: &&NodeFile| file.secret && file.mode & 0o077 == 0 && !file.content.is_empty();
    let secret = bundles.iter().flat_map(|it| it.files.iter().chain(it.host.attachments())).filter(is_closed);
    let secrets: HashSet<Arc<[u8]>> = secret.map(|file| Arc::clone(&file.content)).collect();
    for Bundle { files, host, .. } in bundles {
        let attachments = host.registries.values_mut().flat_map(|registry| &mut registry.attachments);
        files.iter_mut().chain(attachments).filter(|it| secrets.contains(&it.content)).for_each(NodeFile::make_secret);
    }
}
