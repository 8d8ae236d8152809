//! The part of the schema that comes from the catalog: flags, gates and fields.

use serde_json::{Value as Json, json};

use super::keys::{Level, sections};
use super::shapes::{closed, described, each, items, list_of, loose, map_of, reference, unoffered};
use crate::catalog::{Catalogs, Component, Facts, Field, FieldType, Flag, FlagType, Schema, Shape, Topic, Version};
use crate::inputs::cluster::read::{Passthrough, takes};
use crate::kubeadm::Inputs;
use crate::source::{Tree, pointer_join};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Offers and describes the names, to a file of any version.
    Complete,
    /// Refuses other names and wrong types.
    Enforce,
}

impl Mode {
    /// Of a definition in this mode.
    pub fn name(self, name: &str) -> String {
        if self == Self::Enforce { format!("enforced-{name}") } else { name.to_owned() }
    }
}

pub struct Settings {
    pub catalogs: Catalogs,
    pub version: Version,
    pub mode: Mode,
}

/// A config document, and the pointers in it that are not the user's to write.
#[derive(Clone, Copy)]
struct Document<'a> {
    facts: &'static Facts,
    schema: &'a Schema,
    is_complete: bool,
    is_owned: &'a dyn Fn(&str) -> bool,
}

impl Settings {
    pub fn definitions(&self) -> Vec<(String, Json)> {
        let passthrough = Passthrough::new(self.catalogs, self.version);
        let to = |name: &str| reference(&self.mode.name(name));
        let mut all: Vec<(String, Json)> = Component::ALL.map(|it| (it.name().into(), self.component(it))).into();
        all.push(("featureGates".into(), self.gates(&Component::ALL.map(|it| self.facts(it)))));
        // They are all but the same in each component, and would be a third of the schema.
        let sharing = Component::ALL.into_iter().filter(|it| *it != Component::Etcd);
        let mut gates = self.gates(&sharing.map(|it| self.facts(it)).collect::<Vec<_>>());
        gates["type"] = json!(["object", "array", "string"]);
        all.push(("feature-gates".into(), gates));
        for (key, schema) in passthrough.schemas() {
            let is_owned = |pointer: &str| Passthrough::is_owned(&format!("/{key}{pointer}"));
            let is_complete = passthrough.facts.is_complete(Topic::Field, passthrough.version);
            let document = Document { facts: passthrough.facts, schema, is_complete, is_owned: &is_owned };
            all.push((format!("kubeadm-{key}"), self.field(document, &schema.root, "")));
        }
        for level in Level::ALL {
            let components = Component::ALL.into_iter().filter(|it| level.has(*it));
            all.push((level.name("components"), self.own(components.map(|it| (it.name(), to(it.name()))))));
            let kinds = passthrough.schemas().filter(|(key, _)| level == Level::Cluster || *key != "cluster");
            all.push((level.name("kubeadm"), self.own(kinds.map(|(key, _)| (key, to(&format!("kubeadm-{key}")))))));
        }
        let finish = |schema| if self.mode == Mode::Enforce { unoffered(schema) } else { schema };
        all.into_iter().map(|(name, schema)| (self.mode.name(&name), finish(schema))).collect()
    }

    /// burgee's own keys are enforced in every version, and so not once more.
    fn own<'a>(&self, keys: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
        if self.mode == Mode::Complete { closed(keys) } else { loose(keys) }
    }

    fn facts(&self, component: Component) -> &'static Facts {
        let (version, none) = (self.version, &Tree::default());
        let inputs = Inputs { version, cluster: none, node: none, kubelet: None, proxy: None, patches: &[] };
        self.catalogs.component(component, inputs.component_version(component))
    }

    /// A mapping of names from the catalog. One that another version has may be unset, as a shared file may set it.
    fn names(&self, keys: Vec<(&str, Json)>, is_complete: bool, elsewhere: impl Iterator<Item = &'static str>) -> Json {
        if self.mode == Mode::Complete || !is_complete {
            return loose(keys);
        }
        let mut schema = closed(keys);
        for name in elsewhere {
            if schema["properties"].get(name).is_none() {
                schema["properties"][name] = reference("only-unset");
            }
        }
        schema
    }

    fn component(&self, component: Component) -> Json {
        // A file may choose any etcd, so nothing is enforced on that.
        if self.mode == Mode::Enforce && component == Component::Etcd {
            return json!({});
        }
        let facts = self.facts(component);
        let flags = facts.flags.iter().map(|flag| (flag.name, self.flag(component, flag))).collect();
        let elsewhere = self.catalogs.every_minor(facts.program).flat_map(|facts| facts.names(Topic::Flag));
        let mut flags = self.names(flags, facts.is_complete(Topic::Flag, self.version), elsewhere);
        flags["type"] = "object".into();
        // Other spellings, such as `--max-pods`, `max_pods` and `h`.
        flags["patternProperties"] = json!({"^-|_|^.$": {}});
        let schema = if takes(component, "config") { facts.config() } else { None };
        let config = schema.map(|schema| {
            let is_complete = facts.is_complete(Topic::Field, self.version);
            let config = self.field(Document { facts, schema, is_complete, is_owned: &|_| false }, &schema.root, "");
            ("config", self.note(|| format!("Fields of {}", schema.kind), config))
        });
        let flags = self.note(|| "Command-line flags, without their dashes".into(), flags);
        self.own([("flags", flags)].into_iter().chain(config).chain(sections(component, self.mode)))
    }

    fn note(&self, description: impl FnOnce() -> String, schema: Json) -> Json {
        if self.mode == Mode::Complete { described(description(), schema) } else { schema }
    }

    fn flag(&self, component: Component, flag: &Flag) -> Json {
        let facts = self.facts(component);
        let schema = match (self.mode, flag.kind, flag.shape()) {
            (_, FlagType::Gates | FlagType::ComponentGates, _) => match component {
                Component::Etcd => self.gates(&[facts]),
                _ => reference(&self.mode.name("feature-gates")),
            },
            (Mode::Complete, _, _) if flag.name.ends_with("admission-plugins") => {
                items(json!({"examples": facts.names(Topic::AdmissionPlugin).collect::<Json>()}))
            }
            (Mode::Complete, _, _) => json!({}),
            (_, FlagType::Bool, _) => reference("bool"),
            (_, FlagType::Int32 | FlagType::Int64 | FlagType::Uint32 | FlagType::Uint64, _) => reference("integer"),
            (_, FlagType::Duration, _) => reference("duration"),
            (_, _, Shape::Scalar) => reference("text-or-file"),
            (_, _, Shape::List) => reference("texts-or-files"),
            (_, _, Shape::Map) => json!({"anyOf": [reference("texts-or-files"), map_of(reference("text"))]}),
        };
        let remark = match facts.field_of(flag.name) {
            Some(pointer) => format!(". The same setting as `config{}`", pointer.replace('/', ".")),
            None if flag.deprecated => ". Deprecated".into(),
            None => String::new(),
        };
        self.note(|| describe(flag.kind.expected(), &flag.default) + &remark, schema)
    }

    fn gates(&self, programs: &[&'static Facts]) -> Json {
        let all = || programs.iter().copied();
        let gate = |description: String| match self.mode {
            Mode::Complete => described(description, json!({"examples": [true, false]})),
            Mode::Enforce => reference("bool"),
        };
        let mut keys = vec![("AllAlpha", gate("Every alpha gate".into())), ("AllBeta", gate("Every beta gate".into()))];
        for known in all().flat_map(|facts| &facts.gates) {
            let how = if known.locked { "locked to" } else { "by default" };
            keys.push((known.name, gate(format!("Stage: {}; {how} {}", known.stage, known.default))));
        }
        let is_complete = programs[0].is_complete(Topic::Gate, self.version);
        let elsewhere =
            all().flat_map(|facts| self.catalogs.every_minor(facts.program)).flat_map(|facts| facts.names(Topic::Gate));
        let mut schema = self.names(keys, is_complete, elsewhere);
        // A gate may be given to a named component, before a colon.
        schema["patternProperties"] = json!({":": {}});
        schema
    }

    fn field(&self, document: Document, field: &Field, pointer: &str) -> Json {
        let below = |field: &Field| self.field(document, field, &pointer_join(pointer, field.name));
        let item = || field.item().map_or(json!({}), below);
        let mut schema = match (field.kind, self.mode) {
            (FieldType::Object, _) => {
                let free = field.fields.iter().filter(|it| !(document.is_owned)(&pointer_join(pointer, it.name)));
                let others = self.catalogs.every_minor(document.facts.program).flat_map(|facts| &facts.schemas);
                let others = others.filter(|it| it.kind == document.schema.kind).filter_map(|it| it.root.at(pointer));
                let elsewhere = others.flat_map(|other| &other.fields).map(|it| it.name);
                self.names(free.map(|it| (it.name, below(it))).collect(), document.is_complete, elsewhere)
            }
            (FieldType::Map, _) if pointer == "/featureGates" => match document.facts.program.component() {
                Some(_) => reference(&self.mode.name("featureGates")),
                None => self.gates(&[document.facts]),
            },
            (FieldType::Map, Mode::Complete) => each(item()),
            (FieldType::List, Mode::Complete) => items(item()),
            (_, Mode::Complete) | (FieldType::Any, _) => json!({}),
            (FieldType::Map, _) => map_of(item()),
            (FieldType::List, _) => list_of(item()),
            (FieldType::Bool, _) => reference("bool"),
            (FieldType::Int32 | FieldType::Int64 | FieldType::Uint32 | FieldType::Uint64, _) => reference("integer"),
            (FieldType::Duration, _) => reference("duration"),
            _ => reference("text-or-file"),
        };
        if pointer.ends_with("/pluginConfig/*") {
            schema["allOf"] = self.plugin_arguments(document);
        }
        let has_default = field.kind != FieldType::Object
            && document.facts.config().is_some_and(|it| it.kind == document.schema.kind);
        let default = has_default.then(|| document.facts.config_default(pointer)).flatten().unwrap_or_default();
        self.note(|| describe(field.kind.expected(), &default), schema)
    }

    /// A scheduler plugin's `args` have a schema of their own, which its `name` chooses.
    fn plugin_arguments(&self, document: Document) -> Json {
        let of_this_api = document.facts.schemas.iter().filter(|it| it.api_version == document.schema.api_version);
        let arguments = |schema: &Schema| {
            let plugin = schema.kind.strip_suffix("Args")?;
            let arguments = self.field(Document { schema, ..document }, &schema.root, "");
            let is_named = json!({"properties": {"name": {"const": plugin}}, "required": ["name"]});
            Some(json!({"if": is_named, "then": {"properties": {"args": arguments}}}))
        };
        [json!({})].into_iter().chain(of_this_api.filter_map(arguments)).collect()
    }
}

fn describe(expected: &str, default: &Json) -> String {
    const LONGEST: usize = 120;
    let shown = default.as_str().map_or_else(|| default.to_string(), str::to_owned);
    let is_shown = !["null", "", "[]", "{}"].contains(&&*shown) && shown.len() <= LONGEST;
    format!(
        "Takes {expected}{}",
        if is_shown { format!(". The component's default is `{shown}`") } else { String::new() }
    )
}
