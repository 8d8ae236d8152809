//! What a component's command line, config file and pod mean, in a form that can be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value as Json, json};

use super::{Change, SettingName, Subject, masking};
use crate::catalog::{Catalogs, Component, Facts};
use crate::kubeadm::{Launch, container};
use crate::model::cluster::FILES_DIR;
use crate::model::settle::settle;
use crate::model::{Setting, Settings};
use crate::secrecy::Position;
use crate::source::{Layer, Tree, pointer_join, unknown};

/// By setting: a flag's name, a config field's JSON pointer, or a part of the pod such as `env NAME`.
/// What is not set, or is set to no effect, is absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values(pub BTreeMap<String, Json>);

/// Reads launches of one component, beside what the cluster file gives it.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub component: Component,
    pub wanted: &'a Settings,
    pub catalogs: Catalogs,
}

impl Values {
    pub fn get(&self, setting: &str) -> Option<&Json> {
        self.0.get(setting)
    }

    pub fn text(&self, setting: &str) -> Option<&str> {
        self.get(setting)?.as_str()
    }

    /// A list's items, or a single value as a list of one.
    pub fn items(&self, setting: &str) -> Vec<&str> {
        let value =
            self.get(setting).map_or(&[][..], |it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        value.iter().filter_map(Json::as_str).collect()
    }

    /// Where the file that a static pod's flag names is on the node.
    pub fn path_on_node(&self, flag: &str) -> Option<String> {
        let path = Path::new(self.text(flag)?);
        let mounts = self.0.iter().filter_map(|(name, volume)| {
            let rest = path.strip_prefix(name.strip_prefix("volume ")?).ok()?;
            Some((volume.as_str()?.split(", ").next()?, rest))
        });
        let innermost = mounts.min_by_key(|(_, rest)| rest.as_os_str().len());
        let whole = innermost.map_or(path.to_owned(), |(source, rest)| Path::new(source).join(rest));
        Some(whole.to_string_lossy().trim_end_matches('/').to_owned())
    }

    pub fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        let names: BTreeSet<&String> = self.0.keys().chain(other.0.keys()).collect();
        names.into_iter().map(String::as_str).filter(|name| self.get(name) != other.get(name))
    }

    /// Each leaf of a document, under its JSON pointer after `prefix`.
    pub fn add_leaves(&mut self, prefix: &str, value: &Json) {
        match value {
            Json::Object(fields) => fields.iter().for_each(|(key, it)| self.add_leaves(&pointer_join(prefix, key), it)),
            value if is_empty(value) => {}
            value => drop(self.0.insert(prefix.to_owned(), value.clone())),
        }
    }

    /// The differences, with nothing known about the settings.
    pub fn plain_changes(&self, to: &Self, component: Subject) -> Vec<Change> {
        self.changes_by(to, component, masking::position)
    }

    fn changes_by(&self, to: &Self, component: Subject, position: impl Fn(&str) -> Position) -> Vec<Change> {
        let shown =
            |values: &Self, name: &str| masking::shown(name, position(name), values.get(name).unwrap_or_default());
        let change = |name: &str| {
            Change::new(component.clone(), SettingName::Key(name.into()), shown(self, name), shown(to, name))
        };
        self.differing(to).map(change).collect()
    }
}

impl<'a> Reader<'a> {
    pub fn facts(&self) -> &'static Facts {
        self.catalogs.component(self.component, self.wanted.version)
    }

    pub fn setting(&self, name: &str) -> Option<&'a Setting> {
        self.wanted.flags.get(name).or_else(|| self.wanted.config.get(name))
    }

    /// Whether the cluster file has a say in a setting, if only by `$unset`.
    pub fn is_written(&self, name: &str) -> bool {
        self.setting(name).is_some_and(|setting| setting.origin.is_written() || setting.unset.is_some())
    }

    pub fn position(&self, name: &str) -> Position {
        let is_of_pod = name.contains(' ') && !name.starts_with('/');
        if is_of_pod { masking::position(name) } else { Position::of_setting(self.facts(), name) }
    }

    pub fn read(&self, launch: Launch) -> Values {
        self.values_of(&settle(self.component, self.wanted.version, launch, self.catalogs))
    }

    pub fn values_of(&self, settings: &Settings) -> Values {
        let facts = self.facts();
        let mut values = Values::default();
        for (name, setting) in &settings.flags {
            let given = settings
                .launch
                .args
                .iter()
                .filter(|arg| facts.flag(&arg.name).map_or(&*arg.name, |it| it.name) == name);
            let texts: Vec<Json> = given.map(|arg| unknown::spell_out(arg.text()).into()).collect();
            let is_plain = setting.origin.layer != Layer::Default && setting.unknown.is_none();
            let flag = if is_plain { facts.flag(name) } else { None };
            let value = match (flag, &texts[..]) {
                (_, []) => continue,
                // Beside a config file this would be a field at its default, so it must count for as little.
                (Some(flag), _) if facts.field_of(name).is_some() && setting.value == flag.default => continue,
                (Some(flag), _) => flag.canonical(&setting.value),
                (None, [text]) => text.clone(),
                (None, _) => texts.into(),
            };
            values.0.insert(name.clone(), value);
        }
        for (pointer, setting) in settings.config.iter().filter(|(_, it)| it.origin.layer != Layer::Default) {
            values.0.extend(facts.effective(pointer, &setting.value).map(|value| (pointer.clone(), value)));
        }
        if let Some(pod) = &settings.launch.pod {
            add_pod(&mut values, pod, self.component);
        }
        values
    }

    /// The differences as they are shown: secrets masked, and what a changed `$file` implies left out.
    pub fn changes(&self, from: &Values, to: &Values) -> Vec<Change> {
        let facts = self.facts();
        let mut changes = from.changes_by(to, self.component.into(), |name| self.position(name));
        let is_implied =
            |change: &Change| change.key().is_some_and(|key| key.starts_with("volume ") && key.contains(FILES_DIR));
        if !changes.iter().all(is_implied) {
            changes.retain(|change| !is_implied(change));
        }
        for change in &mut changes {
            let SettingName::Key(name) = &change.setting else { continue };
            let wanted = self.setting(name).map(|setting| setting.unset.as_ref().unwrap_or(&setting.origin));
            change.origin = wanted.filter(|origin| origin.is_written()).cloned();
            if change.from.is_null() || change.to.is_null() {
                let of_flag = facts.flag(name).map(|flag| flag.default.clone());
                change.default = of_flag.or_else(|| facts.config_defaults.get(&**name).cloned()).unwrap_or_default();
            }
            // A default that was written out is a value to its author, not the absence of one.
            if change.to.is_null()
                && self.setting(name).is_some_and(|it| it.origin.is_written() && it.value == change.default)
            {
                change.to = change.default.clone();
            }
        }
        changes
    }
}

fn is_empty(value: &Json) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Volumes are known by where they are mounted, since their names and order mean nothing.
fn add_pod(values: &mut Values, tree: &Tree, component: Component) {
    let mut pod = tree.to_json();
    let mut own = container(tree, component).map(Tree::to_json).unwrap_or_default();
    let mut containers = take_list(&mut pod["spec"], "containers");
    containers.retain(|other| *other != own);
    let volumes = take_list(&mut pod["spec"], "volumes");
    let mounts = take_list(&mut own, "volumeMounts");
    for mount in &mounts {
        let volume = volumes.iter().find(|volume| volume["name"] == mount["name"]).unwrap_or_default();
        values.0.insert(format!("volume {}", mount["mountPath"].as_str().unwrap_or_default()), describe(mount, volume));
    }
    for variable in take_list(&mut own, "env") {
        let value = variable.get("value").or(variable.get("valueFrom")).cloned().unwrap_or("".into());
        values.0.insert(format!("env {}", variable["name"].as_str().unwrap_or_default()), value);
    }
    let is_unmounted = |volume: &&Json| !mounts.iter().any(|mount| mount["name"] == volume["name"]);
    pod["spec"]["volumes"] = volumes.iter().filter(is_unmounted).cloned().collect();
    pod["spec"]["containers"] = containers.into();
    own["command"] = own["command"][0].clone();
    take_list(&mut own, "args");
    values.0.extend(own.as_object_mut().and_then(|own| own.remove_entry("image")));
    values.add_leaves("container ", &own);
    values.add_leaves("pod ", &pod);
    values.0.remove(&pointer_join("pod /metadata/annotations", crate::observe::REVISION));
}

fn take_list(parent: &mut Json, key: &str) -> Vec<Json> {
    if !parent.is_object() {
        *parent = json!({});
    }
    parent[key].take().as_array().cloned().unwrap_or_default()
}

/// "/host/path, readOnly=true", and whatever else the mount and its volume say.
fn describe(mount: &Json, volume: &Json) -> Json {
    let mut details = Values::default();
    details.add_leaves("", volume);
    details.add_leaves("", mount);
    // A host path's type says only what happens if the path is missing.
    details.0.retain(|key, value| !["/name", "/mountPath", "/hostPath/type"].contains(&&**key) && *value != false);
    let source = details.0.remove("/hostPath/path").and_then(|path| Some(path.as_str()?.to_owned()));
    let others = details.0.iter().map(|(key, value)| format!("{}={value}", &key[1..]));
    source.into_iter().chain(others).collect::<Vec<_>>().join(", ").into()
}
