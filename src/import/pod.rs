//! A static pod's variables and volumes, and the patch for whatever else sets it apart.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use super::layers::{State, Value};
use super::notes::Notes;
use super::values::{Wanted, flag_of};
use super::withheld::{mark_secrets, marked_in, withheld};
use crate::catalog::Component;
use crate::kubeadm::container_list;
use crate::kubeadm::patch::merge_key;
use crate::model::Settings;
use crate::secrecy::Position;
use crate::source::{Layer, Origin, Tree, pointer_join, unknown};

/// A flag's words in the manifest, before the kubelet fills in variables.
fn words<'a>(pod: &'a Tree, component: Component, key: &str, flag: &str) -> Vec<&'a str> {
    let is_named = |word: &&str| word.strip_prefix("--").and_then(|word| word.split('=').next()) == Some(flag);
    container_list(pod, component, key).iter().filter_map(Tree::text).filter(is_named).collect()
}

fn all_words<'a>(pod: &'a Tree, component: Component, flag: &str) -> Vec<&'a str> {
    ["command", "args"].into_iter().flat_map(|key| words(pod, component, key, flag)).collect()
}

pub fn uses_variable(pod: &Tree, component: Component, flag: &str) -> bool {
    let mut names = container_list(pod, component, "env").iter().filter_map(|variable| variable.text_at("/name"));
    names.any(|name| all_words(pod, component, flag).iter().any(|word| word.contains(&format!("$({name})"))))
}

/// burgee makes these for the paths in flags.
fn is_automatic(item: &Tree) -> bool {
    item.text_at("/name").is_some_and(|name| name.starts_with("burgee-"))
}

/// The component's `env` and `volumes`.
pub fn extras(wanted: &Wanted, defaults: &Settings) -> State {
    let (Some(pod), Some(defaults)) = (&wanted.settings.launch.pod, &defaults.launch.pod) else { return State::new() };
    let mut state = State::new();
    for variable in
        container_list(pod, wanted.component, "env").iter().filter(|variable| variable.at("/valueFrom").is_none())
    {
        let [name, text] = ["/name", "/value"].map(|key| variable.text_at(key).unwrap_or_default());
        // `proxy` gives some by itself.
        let is_given =
            container_list(defaults, wanted.component, "env").iter().any(|it| it.to_json() == variable.to_json());
        let is_withheld = withheld(Position::Variables, &variable.to_json()).is_some();
        if !is_given && !is_withheld && !text.contains("$(") && !text.contains("$$") {
            state.insert(pointer_join("/env", name), Value { json: text.into(), origin: variable.origin.clone() });
        }
    }
    let defaults = volumes(defaults, wanted.component);
    let scheduler_file = wanted.settings.launch.config.as_ref().and(wanted.settings.flags.get("config"));
    let mut own = volumes(pod, wanted.component);
    own.retain(|(volume, origin)| {
        origin.layer != Layer::Kubeadm
            && defaults.iter().all(|(given, _)| given != volume)
            && scheduler_file.is_none_or(|flag| flag.value != *volume.get("mountPath").unwrap_or(&volume["hostPath"]))
            && withheld(Position::Section, volume).is_none()
    });
    if let Some((_, origin)) = own.first().cloned() {
        state.insert("/volumes".into(), Value { json: own.into_iter().map(|(volume, _)| volume).collect(), origin });
    }
    state
}

/// The mounts that `volumes` can say.
fn volumes(pod: &Tree, component: Component) -> Vec<(Json, Origin)> {
    let sources = pod.items_at("/spec/volumes");
    let mut seen = BTreeSet::new();
    let volume = |mount: &Tree| {
        let name = mount.text_at("/name").filter(|name| seen.insert(name.to_string()) && !is_automatic(mount))?;
        let source = sources.iter().find(|source| source.text_at("/name") == Some(name))?;
        let (host_path, mount_path) = (source.at("/hostPath/path")?, mount.text_at("/mountPath")?);
        let mut volume = json!({"name": name, "hostPath": host_path.text()?});
        let options = [
            ("mountPath", Some(mount_path).filter(|path| Some(*path) != host_path.text()).map(Json::from)),
            ("readOnly", mount.at("/readOnly").map(Tree::to_json).filter(|value| *value == true)),
            ("pathType", source.text_at("/hostPath/type").filter(|kind| !kind.is_empty()).map(Json::from)),
        ];
        options.into_iter().for_each(|(key, value)| value.into_iter().for_each(|value| volume[key] = value));
        let is_plain = mount.entries().iter().all(|it| matches!(&*it.key, "name" | "mountPath" | "readOnly"));
        is_plain.then_some((volume, mount.at("/name")?.origin.clone()))
    };
    container_list(pod, component, "volumeMounts").iter().filter_map(volume).collect()
}

/// The strategic patch that turns the pod of `has` into the wanted one.
pub fn patch(wanted: &Wanted, has: &Settings, notes: &mut Notes) -> Option<Json> {
    let (to, from, component) = (wanted.settings.launch.pod.as_ref()?, has.launch.pod.as_ref()?, wanted.component);
    let differing = wanted.differences(has).into_keys().filter_map(|pointer| flag_of(&pointer));
    let with_variable = wanted.settings.flags.keys().filter(|flag| wanted.uses_variable(flag)).cloned();
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for flag in differing.chain(with_variable).collect::<BTreeSet<_>>() {
        if all_words(from, component, &flag) != all_words(to, component, &flag) {
            removed.extend(words(from, component, "command", &flag));
            added.extend(all_words(to, component, &flag));
        }
    }
    let (mut from, mut to) = (comparable(from, wanted), comparable(to, wanted));
    for (key, words) in [("$deleteFromPrimitiveList/command", removed), ("args", added)] {
        if let Some(own) = own_container(&mut to, component)
            && !words.is_empty()
        {
            own.entries_mut().push(crate::source::Entry::new(key, Tree::from_json(&json!(words), &Origin::default())));
        }
    }
    let scheduler_file = wanted.settings.launch.config.as_ref().and(wanted.settings.flags.get("config"));
    if let Some(path) = scheduler_file.and_then(|flag| flag.text()) {
        unmount(&mut to, component, |mount| mount.text_at("/mountPath") == Some(path));
    }
    [&mut from, &mut to].into_iter().for_each(mark_secrets);
    Differ { component, notes }.value("", Some(&from), &to)
}

pub fn own_container(pod: &mut Tree, component: Component) -> Option<&mut Tree> {
    let containers = pod.slot("spec", &Origin::default()).slot("containers", &Origin::default()).items_mut();
    containers.iter_mut().find(|it| it.text_at("/name") == Some(component.name()))
}

fn unmount(pod: &mut Tree, component: Component, is_gone: impl Fn(&Tree) -> bool) {
    let Some(own) = own_container(pod, component) else { return };
    let gone: Vec<Tree> =
        own.slot("volumeMounts", &Origin::default()).items_mut().extract_if(.., |it| is_gone(it)).collect();
    let volumes = pod.slot("spec", &Origin::default()).slot("volumes", &Origin::default()).items_mut();
    volumes.retain(|volume| gone.iter().all(|mount| mount.text_at("/name") != volume.text_at("/name")));
}

/// The pod without its flags, and without what burgee mounts for them.
fn comparable(pod: &Tree, wanted: &Wanted) -> Tree {
    let mut pod = pod.clone();
    unmount(&mut pod, wanted.component, is_automatic);
    if let Some(own) = own_container(&mut pod, wanted.component) {
        own.entries_mut().retain(|entry| !matches!(&*entry.key, "command" | "args"));
    }
    pod
}

struct Differ<'a> {
    component: Component,
    notes: &'a mut Notes,
}

impl Differ<'_> {
    /// What kubeadm chose stays kubeadm's to choose, as a probe does when burgee moves it after its flag.
    fn value(&mut self, key: &str, from: Option<&Tree>, to: &Tree) -> Option<Json> {
        match merge_key(key) {
            Some(by) if to.is_list() => self.items(by, from.map_or(&[], Tree::items), to.items()),
            _ if to.is_map() && (from.is_some() || !to.entries().is_empty()) => self.mapping(from, to),
            _ => {
                let (old, new) = (from.map(Tree::to_json).unwrap_or_default(), to.to_json());
                let is_blank = |json: &Json| json.is_null() || json == "" || *json == json!([]);
                let is_same = old == new
                    || is_blank(&old) && is_blank(&new)
                    || key == "readOnly" && new == false && old.is_null();
                let is_unknown_to_both = [&old, &new].iter().all(|it| it.as_str().and_then(unknown::reason).is_some());
                let is_due = !is_same && !is_unknown_to_both && to.origin.layer != Layer::Kubeadm;
                (is_due && self.admits(key, to)).then_some(new)
            }
        }
    }

    fn admits(&mut self, name: &str, value: &Tree) -> bool {
        let Some(why) = marked_in(&value.to_json()) else { return true };
        self.notes.withheld(&value.origin, &format!("`{name}` in the pod of {}", self.component), &why);
        false
    }

    fn mapping(&mut self, from: Option<&Tree>, to: &Tree) -> Option<Json> {
        let mut changes = Map::new();
        for entry in to.entries() {
            let change = self.value(&entry.key, from.and_then(|from| from.get(&entry.key)), &entry.value);
            changes.extend(change.map(|change| (entry.key.clone(), change)));
        }
        let says_something = |old: &Tree| {
            old.text().is_some_and(|it| !it.is_empty()) || !old.items().is_empty() || !old.leaves().is_empty()
        };
        let gone = from.map_or(&[][..], Tree::entries).iter().filter(|old| to.entry(&old.key).is_none());
        changes.extend(gone.filter(|old| says_something(&old.value)).map(|old| (old.key.clone(), Json::Null)));
        (!changes.is_empty()).then(|| changes.into())
    }

    fn items(&mut self, by: &str, from: &[Tree], to: &[Tree]) -> Option<Json> {
        let id = |item: &Tree| item.get(by).map(Tree::to_json).unwrap_or_default();
        let is_kubeadms = |item: &Tree| item.get(by).is_some_and(|key| key.origin.layer == Layer::Kubeadm);
        // A port that burgee moves is another item, of which kubeadm's own pod knows nothing.
        let is_moved = by == "containerPort" && to.iter().any(is_kubeadms);
        let gone = from.iter().filter(|old| !is_moved && to.iter().all(|new| id(new) != id(old)));
        let mut changes: Vec<Json> = gone.map(|old| json!({by: id(old), "$patch": "delete"})).collect();
        for new in to {
            if new.get("value").is_some() && !self.admits(new.text_at("/name").unwrap_or_default(), new) {
                continue;
            }
            if let Some(mut change) = self.mapping(from.iter().find(|old| id(old) == id(new)), new) {
                change[by] = id(new);
                changes.push(change);
            }
        }
        (!changes.is_empty()).then(|| changes.into())
    }
}
