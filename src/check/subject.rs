//! One component's settings, as a rule looks at them.

use serde_json::Value as Json;

use super::chosen::Chosen;
use super::value::{Value, is_zero, spelled, text_of};
use crate::catalog::{Catalogs, Component, Facts, Field, FieldType, Flag, FlagType, Gate, Stage, Topic, Version, go};
use crate::finding::{Finding, Hint, Severity};
use crate::kubeadm::{Arg, Image};
use crate::model::{Conventions, Resolved, Setting, Settings};
use crate::source::{Layer, Origin, Tree, pointer_keys, unknown};

pub static DEFAULT: Origin = Origin::of(Layer::Default);

pub struct Subject<'a> {
    pub conventions: Conventions,
    pub kubernetes: Version,
    pub catalogs: Catalogs,
    pub component: Component,
    pub facts: &'static Facts,
    pub settings: &'a Settings,
    /// The arguments whose flag the catalog knows, in order.
    pub args: Vec<Given<'a>>,
    /// Each mention of a feature gate, weakest first.
    pub gates: Vec<Switch<'a>>,
    pub chosen: Chosen<'a>,
}

pub struct Given<'a> {
    pub arg: &'a Arg,
    pub flag: &'static Flag,
    /// `None` if the value is unknown. The error says what was expected.
    pub parsed: Option<Result<Json, String>>,
}

pub struct Switch<'a> {
    pub name: String,
    /// `None` if the value is unknown.
    pub on: Option<bool>,
    pub origin: &'a Origin,
    /// Otherwise it is in the config file.
    pub is_flag: bool,
}

impl<'a> Given<'a> {
    fn new(arg: &'a Arg, flag: &'static Flag) -> Self {
        let parsed = match &arg.value {
            None if flag.kind == FlagType::Bool => Some(Ok("true".into())),
            None => Some(Err(flag.kind.expected().to_owned())),
            Some(text) => unknown::reason(text).is_none().then(|| flag.parse(text)),
        };
        Self { arg, flag, parsed }
    }

    pub fn value(&self) -> Option<&Json> {
        self.parsed.as_ref()?.as_ref().ok()
    }

    /// The known items of a list that is partly unknown. Only their names can be judged, since the rest may undo them.
    pub fn known_part(&self) -> Option<Json> {
        // In quotes, a comma may belong to an item.
        if self.parsed.is_some() || self.arg.text().contains('"') {
            return None;
        }
        let known = unknown::known_items(self.arg.text());
        if known.is_empty() { None } else { self.flag.parse(&known.join(",")).ok() }
    }
}

impl Switch<'_> {
    /// The one of these that sets a gate, by its name or by its stage.
    pub fn deciding<'s>(gate: &Gate, switches: &'s [Self]) -> Option<&'s Self> {
        let all = match gate.stage {
            _ if gate.locked => return None,
            Stage::Alpha => "AllAlpha",
            Stage::Beta => "AllBeta",
            _ => gate.name,
        };
        let last = |name: &str| switches.iter().rfind(|switch| switch.name == name);
        last(gate.name).or_else(|| last(all))
    }
}

impl<'a> Subject<'a> {
    pub fn new(resolved: &Resolved, component: Component, settings: &'a Settings) -> Self {
        let facts = resolved.catalogs.component(component, settings.version);
        let known = |arg: &'a Arg| Some(Given::new(arg, facts.flag(&arg.name)?));
        let args: Vec<Given> = settings.launch.args.iter().filter_map(known).collect();
        let gates = switches(settings, &args);
        let Resolved { conventions, version: kubernetes, catalogs, .. } = *resolved;
        let chosen = Chosen::of(settings, facts);
        Self { conventions, kubernetes, catalogs, component, facts, settings, args, gates, chosen }
    }

    /// Of the component's own version.
    pub fn minor(&self) -> u32 {
        self.settings.version.minor
    }

    /// As in `kube-apiserver 1.34`.
    pub fn program(&self) -> String {
        format!("{} {}", self.component, self.settings.version.series())
    }

    /// How grave it is that the catalog lacks a name, or that a table lacks a choice.
    pub fn severity_of_unknown(&self, topic: Topic) -> Severity {
        self.severity_if_sure(self.facts.is_complete(topic, self.settings.version))
    }

    /// Likewise for this name, which may be a slip.
    pub fn severity_of_name(&self, topic: Topic, name: &str) -> Severity {
        self.severity_if_sure(self.facts.surely_lacks(topic, name, self.facts.names(topic), self.settings.version))
    }

    fn severity_if_sure(&self, is_sure: bool) -> Severity {
        // An image that a patch has put in may be any program, such as a scheduler with plugins of its own.
        let image = self.settings.launch.pod.as_ref().and_then(|pod| Image::of(pod, self.component));
        let is_other_image = image.is_some_and(|image| {
            let is_etcd = self.component == Component::Etcd && image.name == "etcd" && image.etcd_version().is_some();
            !is_etcd && image.origin.is_patch()
        });
        if is_sure && !is_other_image { Severity::Error } else { Severity::Warning }
    }

    pub fn given<'s>(&'s self, flag: &'s str) -> impl DoubleEndedIterator<Item = &'s Given<'a>> {
        self.args.iter().filter(move |given| given.flag.name == flag)
    }

    pub fn config(&self) -> Option<&'a Tree> {
        self.settings.launch.config.as_ref()
    }

    pub fn has_config_file(&self) -> bool {
        self.given("config").next_back().is_some_and(|given| !given.arg.text().is_empty())
    }

    /// What the component runs with, by a flag's name or a field's pointer; either finds the other. `None` if this
    /// version has no such setting, or its value is unknown or does not parse.
    pub fn value(&self, name: &str) -> Option<Value<'a>> {
        let (flag, pointer) = match name.starts_with('/') {
            true => (self.facts.flag_of(name), Some(name)),
            false => (self.facts.flag(name), self.facts.notes(name).field),
        };
        let counts = |flag: &&Flag| !(self.has_config_file() && self.facts.notes(flag.name).ignored_with_config);
        if let Some(flag) = flag.filter(|flag| self.given(flag.name).next().is_some()).filter(counts) {
            return self.flag_value(flag);
        }
        match pointer.and_then(|pointer| Some((pointer, self.facts.field(pointer)?))) {
            Some((pointer, field)) if self.config().is_some() || self.has_config_file() => self.field(pointer, field),
            _ => flag.filter(counts).filter(|flag| !flag.default.is_null()).map(|flag| {
                let unset = self.settings.flags.get(flag.name).and_then(|setting| setting.unset.as_ref());
                let (json, origin) = (flag.default.clone(), unset.unwrap_or(&DEFAULT));
                typed(flag, Value { name: flag.name.into(), json, origin, parts: &[] })
            }),
        }
    }

    fn flag_value(&self, flag: &'static Flag) -> Option<Value<'a>> {
        let values: Vec<Json> = self.given(flag.name).map(|given| given.value().cloned()).collect::<Option<_>>()?;
        let json = values.into_iter().reduce(|earlier, later| flag.combine(earlier, later))?;
        let (origin, parts) = match self.settings.flags.get(flag.name) {
            Some(setting) => (&setting.origin, &setting.parts[..]),
            None => (&self.given(flag.name).next_back()?.arg.origin, &[][..]),
        };
        Some(typed(flag, Value { name: flag.name.into(), json, origin, parts }))
    }

    fn field(&self, pointer: &str, field: &Field) -> Option<Value<'a>> {
        let config = self.config()?;
        let written = match self.settings.config.get(pointer) {
            Some(setting) => Some(from_setting(spelled(pointer), setting)?),
            None => config.at(pointer).map_or(Some(None), |tree| Value::of(spelled(pointer), tree).map(Some))?,
        };
        let mut value = written.filter(|value| !self.is_replaced_zero(pointer, &value.json)).unwrap_or_else(|| {
            let json = self.facts.config_default(pointer).unwrap_or_default();
            Value { name: spelled(pointer), json, origin: &DEFAULT, parts: &[] }
        });
        if is_zero_text(field.kind, &value.json) {
            value.json = 0.into();
        }
        Some(value)
    }

    /// Whether the component takes this value of a field for no value at all.
    pub fn is_replaced_zero(&self, pointer: &str, json: &Json) -> bool {
        let is_replaced = |kind| !json.is_array() && is_zero(json) || is_zero_text(kind, json);
        self.facts.field(pointer).is_some_and(|field| !field.keeps_zero && is_replaced(field.kind))
    }

    /// Like `value`, but a pointer may also lead through lists: `*` is each item, and any other key the item of that name.
    pub fn values(&self, name: &str) -> Vec<Value<'a>> {
        if !name.bytes().any(|byte| byte == b'*') {
            return self.value(name).into_iter().collect();
        }
        let mut found = Vec::from_iter(self.config());
        for key in pointer_keys(name) {
            let is_meant = |item: &&Tree| key == "*" || item.text_at("/name") == Some(&key);
            found =
                found.into_iter().flat_map(|tree| tree.items().iter().filter(is_meant).chain(tree.get(&key))).collect();
        }
        let last = name.rsplit('/').next().unwrap_or_default();
        found.into_iter().filter(|tree| !tree.is_null()).filter_map(|tree| Value::of(last.into(), tree)).collect()
    }

    /// The keys of a map that are set by flag or by field, each with its value under the map's name.
    pub fn pairs(&self, flag: &str) -> Vec<(String, Value<'a>)> {
        let mut pairs = Vec::new();
        for given in self.given(flag) {
            for (key, json) in given.value().and_then(Json::as_object).into_iter().flatten() {
                pairs.push((
                    key.clone(),
                    Value { name: flag.into(), json: json.clone(), origin: &given.arg.origin, parts: &[] },
                ));
            }
        }
        let pointer = if self.given(flag).next().is_some() { None } else { self.facts.field_of(flag) };
        for entry in pointer.and_then(|pointer| self.config()?.at(pointer)).map_or(&[][..], Tree::entries) {
            pairs.extend(
                Value::of(spelled(pointer.unwrap_or_default()), &entry.value).map(|value| (entry.key.clone(), value)),
            );
        }
        pairs
    }

    /// Whether a feature gate is on. `None` if this version lacks it, or that is unknown.
    pub fn gate(&self, name: &str) -> Option<Value<'a>> {
        let gate = self.facts.gate(name)?;
        let (on, origin) = match Switch::deciding(gate, &self.gates) {
            Some(switch) => (switch.on?, switch.origin),
            None if self.may_hide_gates() => return None,
            None => (gate.default, &DEFAULT),
        };
        Some(Value { name: name.into(), json: on.into(), origin, parts: &[] })
    }

    /// Whether gates may be set where they cannot be seen, or have another version's defaults.
    pub fn may_hide_gates(&self) -> bool {
        self.given("feature-gates").any(|given| given.value().is_none())
            || self.emulates_older_version()
            || self.component == Component::Kubelet && self.config().is_none() && self.has_config_file()
    }

    pub fn emulates_older_version(&self) -> bool {
        let own = self.settings.version.series().to_string();
        self.given("emulated-version").any(|given| !given.arg.text().is_empty() && !given.arg.text().ends_with(&own))
    }

    /// Says what took the place of a setting that is gone or going, if the catalog knows.
    pub fn with_replacement(&self, name: &str, finding: Finding) -> Finding {
        let notes = self.facts.notes(name);
        match notes.replacement {
            Some(_) if notes.replaced_by_profiles => finding.hint(Hint::UseProfiles),
            Some(replacement) => finding.help(replacement),
            None => finding,
        }
    }

    /// A value for a message: in backquotes, unless it is secret.
    pub fn shown(&self, name: &str, json: &Json) -> String {
        if self.facts.notes(name).secret { "a secret".into() } else { format!("`{}`", text_of(json)) }
    }
}

fn from_setting(name: String, setting: &Setting) -> Option<Value<'_>> {
    let origin = setting.unset.as_ref().unwrap_or(&setting.origin);
    let is_known = setting.unknown.is_none() && unknown::reason_in(&setting.value).is_none();
    is_known.then(|| Value { name, json: setting.value.clone(), origin, parts: &setting.parts })
}

/// Gives a flag's bool, or its zero, the form that a field's has.
fn typed<'a>(flag: &Flag, mut value: Value<'a>) -> Value<'a> {
    match flag.kind {
        FlagType::Bool => value.json = (go::parse_bool(&value.text()) == Some(true)).into(),
        FlagType::Duration
        | FlagType::Int32
        | FlagType::Int64
        | FlagType::Uint32
        | FlagType::Uint64
        | FlagType::Float
            if value.number() == Some(0.0) =>
        {
            value.json = 0.into();
        }
        FlagType::Quantity if is_zero_text(FieldType::Quantity, &value.json) => value.json = 0.into(),
        _ => {}
    }
    value
}

/// Such as `0s` or `0Ki`.
fn is_zero_text(kind: FieldType, json: &Json) -> bool {
    match kind {
        FieldType::Duration | FieldType::DurationOrNanoseconds => json.as_str().and_then(go::parse_duration) == Some(0),
        FieldType::Quantity => json.as_str().and_then(go::parse_quantity) == Some(0.0),
        _ => false,
    }
}

fn switches<'a>(settings: &'a Settings, args: &[Given<'a>]) -> Vec<Switch<'a>> {
    let in_file = settings.launch.config.as_ref().and_then(|config| config.at("/featureGates"));
    let entries = in_file.map_or(&[][..], Tree::entries).iter();
    let mut switches: Vec<Switch> = entries
        .map(|entry| Switch {
            name: entry.key.clone(),
            on: entry.value.to_json().as_bool(),
            origin: &entry.origin,
            is_flag: false,
        })
        .collect();
    let parts = settings.flags.get("feature-gates").map_or(&[][..], |setting| &setting.parts);
    for given in args.iter().filter(|given| given.flag.name == "feature-gates") {
        let is_only = args.iter().filter(|other| other.flag.name == given.flag.name).count() == 1;
        for (name, on) in given.value().and_then(Json::as_object).into_iter().flatten() {
            // One argument may gather gates that were written on many lines.
            let part = parts.iter().rfind(|(part, _)| is_only && part == name);
            let origin = part.map_or(&given.arg.origin, |(_, origin)| origin);
            switches.push(Switch {
                name: name.clone(),
                on: on.as_str().and_then(go::parse_bool),
                origin,
                is_flag: true,
            });
        }
    }
    switches
}
