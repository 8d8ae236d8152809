//! What one minor of one program accepts.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::OnceLock;

use serde_json::Value as Json;

use super::record::{self, Record, Snapshot, Table};
use super::{Catalogs, Field, Flag, Minor, Program, Schema, Version, schema};
use crate::source::{pointer_keys, pointer_parts, words};

words! {
    /// The kinds of name that a catalog holds.
    Topic {
        Flag = "flag",
        Gate = "gate",
        AdmissionPlugin = "admission-plugin",
        Controller = "controller",
        SchedulerPlugin = "scheduler-plugin",
        /// Named as `Facts::field_key` has it.
        Field = "field",
        /// A default of the component's config file, named by JSON pointer.
        ConfigDefault = "default",
    }
}

words! {
    /// How one fact became known.
    Evidence {
        /// Seen in a binary: this minor's, both its neighbours' or, for a minor ahead of them all, the newest.
        Ran = "ran",
        /// Read in this minor's source.
        Read = "read",
        /// Taken from another minor; it may not hold here.
        Assumed = "assumed",
    }
}

words! {
    Stage {
        Alpha = "alpha",
        Beta = "beta",
        Stable = "stable",
        Deprecated = "deprecated",
    }
}

/// How a minor's facts became known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Extracted from this release's binary.
    Ran(Version),
    /// No binary: whatever either neighbouring binary knows, corrected from source.
    Between,
    /// Newer than any binary: the newest one's facts, corrected from this minor's source and release notes.
    Ahead,
    /// From this release's `--help`, over the nearest embedded facts.
    Learned(Version),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gate {
    pub name: &'static str,
    pub stage: Stage,
    pub default: bool,
    /// Any other value than the default is fatal.
    pub locked: bool,
    /// The patch release that added it to this minor, or 0.
    pub first_patch: u32,
    pub evidence: Evidence,
    /// Comma-separated.
    needs: &'static str,
}

impl Gate {
    /// The gates without which it is fatal for this one to be on.
    pub fn needs(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.needs.split_terminator(',')
    }

    /// The columns that a catalog holds after the name.
    pub fn detail(stage: Stage, default: bool, locked: bool, needs: &[&str]) -> String {
        let mut detail = format!("{stage}\t{default}{}", if locked { "\tlocked" } else { "" });
        if !needs.is_empty() {
            detail += &format!("\tneeds={}", needs.join(","));
        }
        detail
    }

    pub(super) fn of(record: &Record) -> Option<Self> {
        let mut columns = record.detail.split('\t');
        let (stage, default) = (Stage::named(columns.next()?)?, columns.next()?.parse().ok()?);
        let Record { name, evidence, .. } = *record;
        let mut gate = Self { name, stage, default, locked: false, first_patch: 0, evidence, needs: "" };
        for mark in columns {
            match mark.split_once('=') {
                None if mark == "locked" => gate.locked = true,
                Some(("needs", names)) => gate.needs = names,
                Some(("first-patch", patch)) => gate.first_patch = patch.parse().ok()?,
                _ => return None,
            }
        }
        Some(gate)
    }
}

/// An admission plugin, a controller (or a controller's alias) or a scheduler plugin.
#[derive(Clone, Debug, PartialEq)]
pub struct Plugin {
    pub name: &'static str,
    pub on_by_default: bool,
}

impl Plugin {
    pub fn detail(on_by_default: bool) -> String {
        if on_by_default { "on" } else { "off" }.to_owned()
    }

    fn of(record: &Record) -> Self {
        Self { name: record.name, on_by_default: record.detail == "on" }
    }
}

/// Positions in a list, by name.
type Index = foldhash::HashMap<&'static str, usize>;

/// Every list is sorted by name.
pub struct Facts {
    pub program: Program,
    /// The minor that these facts are of, which is the nearest to the one asked for.
    pub minor: Minor,
    pub basis: Basis,
    pub flags: Vec<Flag>,
    pub gates: Vec<Gate>,
    pub admission_plugins: Vec<Plugin>,
    /// Each kind that the program reads, in each API version.
    pub schemas: Vec<Schema>,
    /// The config file's defaults by JSON pointer, one entry for each scalar or list.
    pub config_defaults: BTreeMap<&'static str, Json>,
    pub(super) records: Vec<Record>,
    /// An index into `schemas`.
    config: Option<usize>,
    flags_by_name: Index,
    /// The top level of the config file, which is wide.
    fields_by_name: Index,
    /// Indices into `flags`, by the pointer of the field that each equals.
    pub(super) flags_by_field: OnceLock<Index>,
}

impl std::fmt::Debug for Facts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Facts({} {})", self.program, self.minor)
    }
}

impl Facts {
    /// Reads the newest minor of a catalog's text, which then lives as long as the process.
    pub fn parse(text: String) -> Result<Self, String> {
        let table = Table::parse(text.leak())?;
        Self::of(&table, table.minors().last().ok_or("it names no version")?)
    }

    /// The text that `parse` reads.
    pub fn to_text(&self) -> String {
        record::write(self.program, &BTreeMap::from([(self.minor, Snapshot::of(self, self.basis))]))
    }

    pub(super) fn of(table: &Table, minor: Minor) -> Result<Self, String> {
        let (_, basis) = *table.bases.iter().find(|(known, _)| *known == minor).ok_or("it lacks that version")?;
        let records = table.records(Some(minor))?;
        if !records.is_sorted_by_key(|record| (record.topic, record.name)) {
            return Err("its lines are out of order".into());
        }
        let about = |topic| records.iter().filter(move |record| record.topic == topic);
        let default = |record: &Record| Some((record.name, serde_json::from_str(record.detail).ok()?));
        let schemas = schema::assemble(table.program, about(Topic::Field))?;
        let (_, config_kind) = schema::group_and_kind(table.program);
        let configs = (0..schemas.len()).filter(|&at| Some(schemas[at].kind) == config_kind);
        let config = configs.max_by_key(|&at| schemas[at].stability());
        let top_fields = config.map_or(&[][..], |at| &schemas[at].root.fields);
        Ok(Self {
            program: table.program,
            minor,
            basis,
            flags: read_all(about(Topic::Flag), Flag::of)?,
            gates: read_all(about(Topic::Gate), Gate::of)?,
            admission_plugins: about(Topic::AdmissionPlugin).map(Plugin::of).collect(),
            config,
            flags_by_name: about(Topic::Flag).map(|record| record.name).zip(0..).collect(),
            fields_by_name: top_fields.iter().map(|field| field.name).zip(0..).collect(),
            schemas,
            flags_by_field: OnceLock::new(),
            config_defaults: read_all(about(Topic::ConfigDefault), default)?,
            records,
        })
    }

    /// Whether a name that these facts lack is surely unknown to `version`. If not, that is worth only a warning.
    pub fn is_complete(&self, topic: Topic, version: Version) -> bool {
        version.series() == self.minor
            && match self.basis {
                Basis::Ran(_) | Basis::Between | Basis::Ahead => true,
                // `--help` shows no fields, nor every plugin.
                Basis::Learned(_) => {
                    matches!(topic, Topic::Flag | Topic::Gate | Topic::AdmissionPlugin | Topic::Controller)
                        || Catalogs::embedded().program(self.program, version).is_complete(topic, version)
                }
            }
    }

    /// Takes a name without dashes, in any spelling that the program takes: `max-pods`, `max_pods`, `v`.
    pub fn flag(&self, name: &str) -> Option<&Flag> {
        self.flags_by_name.get(&*self.spell_flag(name)).map(|&at| &self.flags[at])
    }

    /// The kubelet reads `_` in a flag's name as `-`. The others do from 1.23, and etcd never does.
    pub(super) fn spell_flag<'a>(&self, name: &'a str) -> std::borrow::Cow<'a, str> {
        let normalises = match self.program.component() {
            Some(super::Component::Kubelet) => true,
            Some(super::Component::Etcd) => false,
            _ => self.minor >= Minor(1, 23),
        };
        if normalises && name.contains('_') { name.replace('_', "-").into() } else { name.into() }
    }

    /// The flag that `-v` stands for.
    pub fn short_flag(&self, letter: char) -> Option<&Flag> {
        self.flags.iter().find(|flag| flag.short == Some(letter))
    }

    pub fn gate(&self, name: &str) -> Option<&Gate> {
        self.gates.binary_search_by(|gate| gate.name.cmp(name)).ok().map(|at| &self.gates[at])
    }

    /// `api_version` is whole, as in `kubeadm.k8s.io/v1beta4`.
    pub fn schema(&self, api_version: &str, kind: &str) -> Option<&Schema> {
        self.schemas.iter().find(|schema| schema.api_version == api_version && schema.kind == kind)
    }

    /// The schema of a component's config file, in its most stable API version.
    pub fn config(&self) -> Option<&Schema> {
        self.schemas.get(self.config?)
    }

    /// A field of the component's config file, by JSON pointer.
    pub fn field(&self, pointer: &str) -> Option<&Field> {
        let (root, mut keys) = (&self.config()?.root, pointer_parts(pointer));
        let Some(first) = keys.next() else { return Some(root) };
        let at = *self.fields_by_name.get(&*first)?;
        keys.try_fold(&root.fields[at], |field, key| field.child(&key))
    }

    /// The default at a JSON pointer: a scalar or list, or everything under it as an object. `""` gives them all.
    pub fn config_default(&self, pointer: &str) -> Option<Json> {
        let mut found = None;
        let from_here = self.config_defaults.range::<str, _>((Bound::Included(pointer), Bound::Unbounded));
        for (name, value) in from_here.take_while(|(name, _)| name.starts_with(pointer)) {
            if let Some(rest) = name.strip_prefix(pointer).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
                let root = found.get_or_insert(Json::Null);
                *pointer_keys(rest).try_fold(root, slot)? = value.clone();
            }
        }
        found
    }

    pub fn knows(&self, topic: Topic, name: &str) -> bool {
        self.record(topic, name).is_some()
    }

    pub fn names(&self, topic: Topic) -> impl Iterator<Item = &'static str> {
        self.records.iter().filter(move |record| record.topic == topic).map(|record| record.name)
    }

    pub(super) fn record(&self, topic: Topic, name: &str) -> Option<&Record> {
        let name = if topic == Topic::Flag { self.spell_flag(name) } else { name.into() };
        let at = self.records.binary_search_by(|record| (record.topic, record.name).cmp(&(topic, &name))).ok()?;
        Some(&self.records[at])
    }
}

fn slot(parent: &mut Json, key: String) -> Option<&mut Json> {
    (parent.is_null() || parent.is_object()).then(|| &mut parent[key])
}

fn read_all<'a, T, All: FromIterator<T>>(
    records: impl Iterator<Item = &'a Record>,
    read: impl Fn(&Record) -> Option<T>,
) -> Result<All, String> {
    records.map(|record| read(record).ok_or_else(|| format!("the line of {:?} is damaged", record.name))).collect()
}
