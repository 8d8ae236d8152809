//! How a component's flags and config differ from those that a cluster file gives it.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::layers::{State, Value};
use super::notes::Notes;
use super::pod;
use super::withheld::{Withheld, withheld};
use crate::catalog::{Component, Facts, FieldType};
use crate::kubeadm::Arg;
use crate::model::{Setting, Settings};
use crate::secrecy::Position;
use crate::source::{Layer, Origin, is_within, pointer_join, pointer_keys};

/// A node's own name, and where its kubelet's files are, stay as they are on the node.
const TIED_TO_THE_NODE: [&str; 4] =
    ["/flags/bootstrap-kubeconfig", "/flags/config", "/flags/hostname-override", "/flags/kubeconfig"];

/// A scalar, a list, or a map that the component takes only whole.
pub struct Leaf {
    pub json: Json,
    /// In one spelling. `None` if leaving it out means the same.
    meaning: Option<Json>,
    origin: Origin,
    /// Why it cannot be written.
    withheld: Option<Withheld>,
}

/// By pointer below a component's block, such as `/flags/feature-gates/MemoryQoS` or `/config/maxPods`.
pub type Leaves = BTreeMap<String, Leaf>;

/// One component of one node, as the input has it.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub component: Component,
    pub facts: &'static Facts,
    pub settings: &'a Settings,
    /// What it lacks is not set, as opposed to not known.
    pub is_whole: bool,
    /// It runs, so even a setting that does nothing is kept.
    pub is_running: bool,
}

impl Wanted<'_> {
    pub fn leaves(&self, settings: &Settings) -> Leaves {
        let mut leaves = Leaves::new();
        settings.flags.iter().for_each(|(name, setting)| self.add_flag(&mut leaves, name, setting, settings));
        for (pointer, setting) in settings.config.iter().filter(|(_, it)| it.origin.layer != Layer::Default) {
            self.add_field(&mut leaves, pointer, setting);
        }
        if !self.component.is_static_pod() {
            // These are the node's `taints`.
            leaves.retain(|_, leaf| leaf.origin.via.as_deref() != Some("nodeRegistration.taints"));
            leaves.retain(|pointer, _| !TIED_TO_THE_NODE.contains(&&**pointer));
        } else if self.settings.launch.config.is_some() {
            // burgee writes the scheduler's file, and names it.
            leaves.remove("/flags/config");
        }
        leaves
    }

    fn given<'s>(&self, settings: &'s Settings, name: &str) -> Vec<&'s Arg> {
        let is_named = |arg: &&Arg| self.facts.flag(&arg.name).map_or(&*arg.name, |flag| flag.name) == name;
        settings.launch.args.iter().filter(is_named).collect()
    }

    fn add_flag(&self, leaves: &mut Leaves, name: &str, setting: &Setting, settings: &Settings) {
        let (given, flag) = (self.given(settings, name), self.facts.flag(name));
        let text = |arg: &&Arg| Json::from(arg.value.as_deref().unwrap_or("true"));
        let is_ignored = self.facts.notes(name).ignored_with_config && !self.given(settings, "config").is_empty();
        let (json, origin) = match (&given[..], setting.overridden.first()) {
            ([], _) => return,
            (_, Some(ignored)) if is_ignored && self.is_running => (ignored.value.clone(), &ignored.origin),
            _ if is_ignored => return,
            ([only], _) if flag.is_none() => (text(only), &setting.origin),
            _ if flag.is_none() => (given.iter().map(text).collect(), &setting.origin),
            _ => (setting.value.clone(), &setting.origin),
        };
        let meaning = flag.map_or(json.clone(), |flag| flag.canonical(&json));
        let pointer = pointer_join("/flags", &name.replace('_', "-"));
        let unknown = if json.is_null() { setting.unknown.as_ref() } else { None };
        match json.as_object() {
            Some(pairs) => leaves.extend(pairs.iter().map(|(key, value)| {
                let leaf = self.leaf(name, value, Some(meaning[key].clone()), setting.origin_of(key), unknown);
                (pointer_join(&pointer, key), leaf)
            })),
            None => drop(leaves.insert(pointer, self.leaf(name, &json, Some(meaning), origin, unknown))),
        }
    }

    fn add_field(&self, leaves: &mut Leaves, pointer: &str, setting: &Setting) {
        let meaning = self.facts.effective(pointer, &setting.value);
        let leaf = self.leaf(pointer, &setting.value, meaning, &setting.origin, setting.unknown.as_ref());
        let (map, _) = pointer.rsplit_once('/').unwrap_or_default();
        if default_map(self.facts, map).is_none() || leaf.withheld.is_some() {
            return drop(leaves.insert(format!("/config{pointer}"), leaf));
        }
        let whole = leaves.entry(format!("/config{map}")).or_insert(Leaf { json: Json::Null, ..leaf });
        whole.json[pointer_keys(pointer).last().unwrap_or_default()] = setting.value.clone();
        whole.meaning = Some(whole.json.clone());
    }

    fn leaf(&self, name: &str, json: &Json, meaning: Option<Json>, at: &Origin, unknown: Option<&String>) -> Leaf {
        // What a tool chose is no secret of the user's.
        let position = Position::of_setting(self.facts, name);
        let is_tools = at.layer.is_installers() && position == Position::Unknown;
        let withheld = match unknown {
            Some(reason) => Some(Withheld::Unknown(reason.clone())),
            None if let Some(reason) = crate::source::unknown::reason(name) => Some(Withheld::Unknown(reason.into())),
            None if Position::Section.hidden_in_key(name).is_some() => Some(Withheld::Secret),
            None => withheld(if is_tools { Position::Text } else { position }, json),
        };
        Leaf { json: json.clone(), meaning, origin: at.clone(), withheld }
    }

    /// The values that a file must give, where it now gives `has`.
    pub fn changes(&self, has: &Settings, notes: &mut Notes) -> State {
        let (wanted, defaults) = (self.leaves(self.settings), self.leaves(has));
        let mut changes = State::new();
        for (pointer, leaf) in wanted.iter().filter(|(_, leaf)| leaf.origin.layer != Layer::Kubeadm) {
            let (name, old) = (setting_name(pointer), defaults.get(pointer));
            // kubeadm works such a value out from the node's name or address, which the input may lack.
            let is_the_nodes = |old: &Leaf| old.json.is_null() || old.origin.via.as_deref() == Some("address");
            if leaf.json.is_null() && old.is_some_and(is_the_nodes)
                || flag_of(pointer).is_some_and(|flag| self.uses_variable(&flag))
            {
                continue;
            }
            if let Some(why) = &leaf.withheld {
                let what = format!("{}'s `{}`", self.component, Position::Section.shown_key(&name));
                notes.withheld(&leaf.origin, &what, why);
            } else if self.says_nothing(pointer, leaf, old, &defaults) {
                if leaf.origin.via.is_none() && !self.is_running {
                    notes.default_value(&name, &leaf.origin);
                }
            } else {
                let is_blank = leaf.meaning.is_none() && (leaf.json == "" || leaf.json == Json::Array(Vec::new()));
                let json = if is_blank { Json::Null } else { leaf.json.clone() };
                changes.insert(pointer.clone(), Value { json, origin: leaf.origin.clone() });
            }
        }
        changes
    }

    /// The settings that `has` has too many.
    pub fn removals(&self, has: &Settings) -> Vec<String> {
        let (wanted, mut defaults) = (self.leaves(self.settings), self.leaves(has));
        defaults.retain(|pointer, old| !wanted.contains_key(pointer) && self.is_removed(pointer, old, &wanted));
        defaults.into_keys().collect()
    }

    /// Each setting that `has` does not have as it is wanted, with where it was written.
    pub fn differences(&self, has: &Settings) -> BTreeMap<String, Origin> {
        let changes = self.changes(has, &mut Notes::default()).into_iter().map(|(key, value)| (key, value.origin));
        changes.chain(self.removals(has).into_iter().map(|key| (key, Origin::default()))).collect()
    }

    /// Such a flag means something only beside its variable, so it goes by patch as it was written.
    pub fn uses_variable(&self, flag: &str) -> bool {
        self.settings.launch.pod.as_ref().is_some_and(|it| pod::uses_variable(it, self.component, flag))
    }

    fn says_nothing(&self, pointer: &str, leaf: &Leaf, old: Option<&Leaf>, defaults: &Leaves) -> bool {
        let flag = pointer.strip_prefix("/flags/").and_then(|name| self.facts.flag(name));
        let default = flag.map(|flag| flag.canonical(&flag.default));
        match old {
            Some(old) => old.meaning == leaf.meaning,
            // burgee moves kubeadm's flag into the scheduler's file by itself.
            None if pointer == "/config/clientConnection/kubeconfig" => {
                leaf.meaning.is_none() || defaults.get("/flags/kubeconfig").is_some_and(|flag| flag.json == leaf.json)
            }
            // Who writes a flag's default means to pin it. A tool that does has only a template to fill.
            None => leaf.meaning.is_none() || !leaf.origin.is_written() && leaf.meaning == default,
        }
    }

    fn is_removed(&self, pointer: &str, old: &Leaf, wanted: &Leaves) -> bool {
        let is_possible = match flag_of(pointer) {
            Some(name) => {
                let whole = pointer_join("/flags", &name);
                let is_keyed = whole != pointer && wanted.keys().any(|it| *it != whole && is_within(it, &whole));
                self.component.is_static_pod() && (is_keyed || self.given(self.settings, &name).is_empty())
            }
            None => self.component == Component::Kubelet && old.meaning.is_some() && old.withheld.is_none(),
        };
        let was_dropped = flag_of(pointer).is_some_and(|name| self.settings.flags.contains_key(&name));
        is_possible && (self.is_running || was_dropped || self.is_whole && !old.origin.is_written())
    }
}

/// The flag that a pointer is in.
pub fn flag_of(pointer: &str) -> Option<String> {
    pointer_keys(pointer.strip_prefix("/flags")?).next()
}

/// Such as `evictionHard.memory.available`.
pub fn setting_name(pointer: &str) -> String {
    pointer_keys(pointer).skip(1).collect::<Vec<_>>().join(".")
}

/// The defaults of a map such as `evictionHard`, which the component drops once any key is set.
pub fn default_map(facts: &Facts, pointer: &str) -> Option<Json> {
    let is_map = pointer != "/featureGates" && facts.field(pointer).is_some_and(|field| field.kind == FieldType::Map);
    is_map.then(|| facts.config_default(pointer)).flatten()
}
