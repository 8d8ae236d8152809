//! Deletes the files that burgee has placed and that have left `files`, once nothing on their node reads them.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::registries;
use super::units::{HostChange, Restarts};
use crate::catalog::Component::{self, Kubelet};
use crate::model::Content;
use crate::observe::unit::Unit;
use crate::observe::{Placed, last_value};
use crate::plan::codes::{DROPPED_FROM_FILE, FILE_KEPT};
use crate::plan::peers::Health;
use crate::plan::{Action, Change, Draft, FileWrite, Phase, Situation, Subject, Work, risks};
use crate::source::Origin;

/// Its tasks come after those that make the components do without the files.
pub fn draft(at: Situation, works: &[Work]) -> Draft {
    let (mut draft, mut health) = (Draft::default(), Health::of(at));
    // Only the API can tell whether a node is well without a file.
    if at.api().is_none() {
        return draft;
    }
    let (mut deletions, mut releases) = (Vec::new(), Vec::new());
    for work in works {
        let node = work.site.node;
        let (deleted, released) = sort(work, &mut draft);
        let records = released.iter().map(|it| FileWrite::removal(Placed::record_path(&it.path)));
        releases.push(at.task(node, Action::place(records.collect())));
        if !deleted.is_empty() {
            let task = deletion(work, &deleted).task(at, node, &mut health, &mut draft);
            deletions.push((node, task));
        }
    }
    draft.node_by_node(Phase::LateHost, at.cluster, deletions);
    draft.at_once(Phase::LateHost, releases);
    draft
}

/// The files to delete, and those to leave to the node for good. Adds their changes and findings to `draft`.
fn sort(work: &Work, draft: &mut Draft) -> (Vec<Placed>, Vec<Placed>) {
    let (node, machine, nowhere) = (work.site.node, work.site.machine, Origin::default());
    let mut dropped = machine.all_placed();
    dropped.retain(|it| it.registry.is_none() && work.site.placed(&it.path).is_none());
    // `host.registries` has taken these over, and writes their records anew.
    dropped.retain(|it| !registries::writes(node, machine, &it.path));
    let readers = readers(work, &dropped);

    let (mut deleted, mut released) = (Vec::new(), Vec::new());
    for placed in dropped {
        let path = placed.path.clone();
        let change = |to: Json| Change::new(Subject::Node, format!("file {path}"), "listed", to).on(node);
        let stays = |why: &str| FILE_KEPT.note(&nowhere, format!("{path} has left `files`, and stays: {why}"));
        match (machine.files.get(&path), readers.get(&path)) {
            // An interrupted run may have deleted it, and not yet restarted anything.
            (None, _) => {
                draft.changes.push(change(Json::Null));
                deleted.push(placed);
            }
            (Some(there), _) if is_somebodys(&placed, &there.digest) => {
                let why = if placed.has_replaced { "the node had a file there before" } else { "it has been edited" };
                draft.report(node, [stays(why).help("delete it by hand if nothing needs it")]);
                draft.changes.push(change("left on the node".into()));
                released.push(placed);
            }
            (Some(_), Some(reader)) => {
                let note = stays(&format!("{reader} still needs it"));
                draft.report(node, [note.help("list it again, or take away what names it")]);
            }
            (Some(_), None) => {
                let risk =
                    risks::risk(&DROPPED_FROM_FILE, &nowhere, format!("{path} has left `files`, and is deleted"));
                let record = Placed::record_path(&path);
                let help =
                    format!("accept that with `--allow`; to keep it, list it again or delete {record} on the node");
                draft.report(node, [risk.help(help)]);
                draft.changes.push(change(Json::Null));
                deleted.push(placed);
            }
        }
    }
    (deleted, released)
}

fn is_somebodys(placed: &Placed, digest: &str) -> bool {
    placed.has_replaced || placed.digest != digest
}

fn deletion<'a>(work: &Work<'a>, deleted: &[Placed]) -> HostChange<'a> {
    let machine = work.site.machine;
    let manifests = format!("{}/", machine.manifest_folder());
    // A kubelet may reach the API through a static pod, and only a new one proves that it still does.
    let is_kubelets = |path: &String| path.starts_with(&manifests) || machine.unit_files.contains(path);
    let restarts = |component: &Component| {
        let asks = |it: &Placed| it.restart.iter().any(|name| name == component.name());
        machine.processes.contains_key(component)
            && deleted.iter().any(|it| asks(it) || (*component == Kubelet && is_kubelets(&it.path)))
    };
    let mut units = Restarts::of(machine, deleted.iter().map(|it| &it.restart_units));
    units.of_deleted = deleted.iter().flat_map(|it| it.restart_units.clone()).collect();
    HostChange {
        steps: Vec::from_iter(Action::write(deleted.iter().map(|it| FileWrite::removal(&it.path)).collect())),
        units,
        components: work.static_pods().chain([Kubelet]).filter(restarts).collect(),
        undo_scripts: BTreeMap::new(),
        unused: deleted.iter().map(|it| Placed::record_path(&it.path)).collect(),
    }
}

/// Who will still need each file once the node's work is done. A file that stays keeps those that it names.
fn readers(work: &Work, dropped: &[Placed]) -> BTreeMap<String, String> {
    let machine = work.site.machine;
    let mut readers: BTreeMap<String, String> = BTreeMap::new();
    loop {
        let may_go = |it: &&Placed| {
            !readers.contains_key(&it.path)
                && machine.files.get(&it.path).is_none_or(|there| !is_somebodys(it, &there.digest))
        };
        let going: Vec<&str> = dropped.iter().filter(may_go).map(|it| it.path.as_str()).collect();
        let Some((path, reader)) = going.iter().find_map(|path| Some((*path, reader(work, path, &going)?))) else {
            return readers;
        };
        readers.insert(path.to_owned(), reader);
    }
}

fn reader(work: &Work, path: &str, going: &[&str]) -> Option<String> {
    let site = &work.site;
    if let Some(component) = component_that_reads(work, path) {
        return Some(component.name().to_owned());
    }
    if registries::needs(site.node, site.machine, path) {
        return Some("`host.registries`".to_owned());
    }
    let texts = texts_after(work);
    let mut others = texts.iter().filter(|(other, _)| !going.contains(other) && !Placed::is_record(other));
    if let Some((other, _)) = others.find(|(_, text)| mentions(text, path)) {
        return Some((*other).to_owned());
    }
    // A file that a setting's file names is opened too, at its path on the node, which a mount may have changed.
    let was_named = work.updates.values().any(|it| it.before.0.values().any(|it| mentions(&it.to_string(), path)));
    (site.machine.opened.contains(path) && !was_named).then(|| "a file that a setting names".to_owned())
}

fn component_that_reads(work: &Work, path: &str) -> Option<Component> {
    let site = &work.site;
    let is_at = |named: &str| {
        path.strip_prefix(named.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    // The kubelet can do without any one manifest in its folder.
    let is_manifests = |named: &str| named.trim_end_matches('/') == site.machine.manifest_folder();
    if let Some(named) = site.paths.iter().find(|it| is_at(&it.path) && !is_manifests(&it.path)) {
        return Some(named.component);
    }
    for (component, settings) in &site.resolved.groups[site.node.group].components {
        if settings.flags.values().chain(settings.config.values()).any(|it| mentions(&it.value.to_string(), path)) {
            return Some(*component);
        }
    }
    // Without these the kubelet would run with other settings, which no plan has shown.
    let kubelet = work.updates.get(&Kubelet)?;
    let is_drop_in = last_value(&kubelet.args_after, "config-dir").is_some_and(|it| !it.is_empty() && is_at(it));
    let args = |without: &str| -> Vec<String> {
        let files: Vec<String> = site.unit_files_after().into_iter().filter(|file| file != without).collect();
        Unit::read(&files, |file| site.text_after(file)).args().iter().map(ToString::to_string).collect()
    };
    (is_drop_in || args(path) != args("")).then_some(Kubelet)
}

/// The node's files as far as they are known, by path.
fn texts_after<'a>(work: &'a Work) -> BTreeMap<&'a str, &'a str> {
    let machine = work.site.machine;
    let mut texts: BTreeMap<&str, &str> =
        machine.files.keys().filter_map(|path| Some((path.as_str(), machine.text(path)?))).collect();
    for (path, file) in machine.opened.iter() {
        if let Content::Text(source) = &file.content {
            texts.insert(path, source.text());
        }
    }
    for file in &work.site.node.bundle.files {
        texts.insert(file.path.as_str(), str::from_utf8(&file.content).unwrap_or_default());
    }
    for write in work.updates.values().flat_map(|update| &update.writes).chain(&work.patches) {
        let content = write.content.as_deref().unwrap_or_default();
        texts.insert(write.path.as_str(), str::from_utf8(content).unwrap_or_default());
    }
    texts
}

/// Whether the text has the path, and not only a longer one that starts with it.
fn mentions(text: &str, path: &str) -> bool {
    let goes_on = |c: char| c.is_alphanumeric() || "._-/".contains(c);
    text.match_indices(path).any(|(at, _)| !text[at + path.len()..].starts_with(goes_on))
}
