//! The fields of config files.

use serde_json::Value as Json;

use super::record::Record;
use super::{Component, Evidence, Facts, Program, go};
use crate::source::{pointer_keys, pointer_parts, words};

words! {
    FieldType {
        /// Has named `fields`.
        Object = "object",
        /// Takes any key; see `Field::item`.
        Map = "map",
        List = "list",
        String = "string",
        Bool = "bool",
        Int32 = "int32",
        Int64 = "int64",
        Uint32 = "uint32",
        Uint64 = "uint64",
        Float = "float",
        /// A string such as `30s`.
        Duration = "duration",
        /// Likewise, or a number of nanoseconds.
        DurationOrNanoseconds = "duration-or-nanoseconds",
        /// A string such as `500Mi`, or a number.
        Quantity = "quantity",
        IntOrString = "int-or-string",
        /// Not checked here, such as a scheduler plugin's `args`, whose schema is the kind `NAMEArgs`.
        Any = "any",
    }
}

impl FieldType {
    /// What a value of this type looks like, to follow "expected".
    pub fn expected(self) -> &'static str {
        match self {
            Self::Object | Self::Map => "a mapping",
            Self::List => "a list",
            Self::String | Self::Any => "a string",
            Self::Bool => "`true` or `false`",
            Self::Int32 => "a whole number of at most 2147483647",
            Self::Int64 => "a whole number",
            Self::Uint32 | Self::Uint64 => "a whole number, 0 or more",
            Self::Float => "a number",
            Self::Duration | Self::DurationOrNanoseconds => "a duration with a unit, such as `30s`, `5m` or `24h`",
            Self::Quantity => "a quantity such as `500Mi`",
            Self::IntOrString => "a whole number or a string",
        }
    }

    /// Whether the program's decoder takes this JSON here. It does not look inside lists and objects.
    pub fn accepts(self, value: &Json) -> bool {
        match (self, value) {
            (Self::Any, _) | (_, Json::Null) => true,
            (Self::Object | Self::Map, Json::Object(_)) | (Self::List, Json::Array(_)) => true,
            (Self::String | Self::IntOrString, Json::String(_)) | (Self::Bool, Json::Bool(_)) => true,
            (Self::Float | Self::Quantity, Json::Number(_)) => true,
            (Self::Duration | Self::DurationOrNanoseconds, Json::String(text)) => go::parse_duration(text).is_some(),
            (Self::Quantity, Json::String(text)) => go::parse_quantity(text.trim()).is_some(),
            (Self::Int32 | Self::IntOrString, _) => value.as_i64().is_some_and(|n| i32::try_from(n).is_ok()),
            (Self::Int64 | Self::DurationOrNanoseconds, _) => value.is_i64(),
            (Self::Uint32, _) => value.as_u64().is_some_and(|n| u32::try_from(n).is_ok()),
            (Self::Uint64, _) => value.is_u64(),
            _ => false,
        }
    }

    /// Reads a scalar's text as this type's JSON, with Go's spellings of bools and numbers.
    pub fn parse(self, text: &str) -> Result<Json, String> {
        let integer = || go::parse_int(text).and_then(serde_json::Number::from_i128).map(Json::Number);
        let value = match self {
            Self::Bool => go::parse_bool(text).map(Json::Bool),
            Self::Int32 | Self::Int64 | Self::Uint32 | Self::Uint64 => integer(),
            Self::Float => (text.parse::<i64>().ok().map(Json::from))
                .or_else(|| go::parse_float(text).and_then(serde_json::Number::from_f64).map(Json::Number)),
            Self::IntOrString | Self::DurationOrNanoseconds => integer().or_else(|| Some(text.into())),
            _ => Some(text.into()),
        };
        value.filter(|value| self.accepts(value)).ok_or_else(|| self.expected().to_owned())
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    /// `*` for the item of a list or map.
    pub name: &'static str,
    pub kind: FieldType,
    /// The program can tell a written zero from no value. Otherwise it replaces a zero with the default.
    pub keeps_zero: bool,
    pub evidence: Evidence,
    /// An object's fields by name, or the one item of a list or map.
    pub fields: Vec<Field>,
}

impl Field {
    /// What each item of a list, or each value of a map, is.
    pub fn item(&self) -> Option<&Field> {
        if matches!(self.kind, FieldType::List | FieldType::Map) { self.fields.first() } else { None }
    }

    /// An object's field by its exact name, or a list's or map's item by any key. All under `Any` is `Any`.
    pub fn child(&self, key: &str) -> Option<&Field> {
        match self.kind {
            FieldType::Any => Some(self),
            FieldType::Object => self.fields.iter().find(|field| field.name == key),
            _ => self.item(),
        }
    }

    /// By JSON pointer, such as `/evictionHard/memory.available` or `/profiles/0/schedulerName`.
    pub fn at(&self, pointer: &str) -> Option<&Field> {
        pointer_parts(pointer).try_fold(self, |field, key| field.child(&key))
    }

    /// The columns that a catalog holds after the name.
    pub fn detail(kind: FieldType, keeps_zero: bool) -> String {
        format!("{kind}{}", if keeps_zero { "\tkeeps-zero" } else { "" })
    }

    pub(super) fn of(record: &Record) -> Option<Self> {
        let mut columns = record.detail.split('\t');
        Some(Self {
            name: record.name.rsplit('/').next()?,
            kind: FieldType::named(columns.next()?)?,
            keeps_zero: columns.next().is_some(),
            evidence: record.evidence,
            fields: Vec::new(),
        })
    }
}

/// One kind in one API version.
#[derive(Clone, Debug)]
pub struct Schema {
    /// Whole, as in `kubelet.config.k8s.io/v1beta1`.
    pub api_version: String,
    pub kind: &'static str,
    /// Has the fields `apiVersion` and `kind` too.
    pub root: Field,
}

impl Schema {
    /// The name under `Topic::Field` of a field that need not exist, as in `v1beta1/KubeletConfiguration/maxPods`.
    /// For a named file, see `Facts::field_key`.
    pub fn key(&self, pointer: &str) -> String {
        let mut key = format!("{}/{}", self.version(), self.kind);
        let mut field = Some(&self.root);
        for part in pointer_keys(pointer) {
            key.push('/');
            key.push_str(field.and_then(Field::item).map_or(&part, |item| item.name));
            field = field.and_then(|field| field.child(&part));
        }
        key
    }

    /// The API version without its group.
    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// Orders `v1alpha1`, `v1beta1`, `v1beta2`, `v1`.
    pub(super) fn stability(&self) -> (bool, &str) {
        (self.version() == "v1", self.version())
    }
}

impl Facts {
    /// As `Schema::key`. The named files are of many groups, so theirs are as in `v1.audit.k8s.io/Policy/rules`.
    pub fn field_key(&self, schema: &Schema, pointer: &str) -> String {
        let mut key = schema.key(pointer);
        if let (Program::NamedFiles, Some((group, version))) = (self.program, schema.api_version.split_once('/')) {
            key.insert_str(version.len(), &format!(".{group}"));
        }
        key
    }
}

/// What a field's name starts with, as a file spells it: `audit.k8s.io/v1` for `v1.audit.k8s.io`.
pub fn spell_api_version(start: &str) -> String {
    start.split_once('.').map_or_else(|| start.to_owned(), |(version, group)| format!("{group}/{version}"))
}

/// The API group of the program's documents, and the kind of its config file.
pub(super) fn group_and_kind(program: Program) -> (&'static str, Option<&'static str>) {
    match program.component() {
        Some(Component::Kubelet) => ("kubelet.config.k8s.io", Some("KubeletConfiguration")),
        Some(Component::Proxy) => ("kubeproxy.config.k8s.io", Some("KubeProxyConfiguration")),
        Some(Component::Scheduler) => ("kubescheduler.config.k8s.io", Some("KubeSchedulerConfiguration")),
        _ => ("kubeadm.k8s.io", None),
    }
}

/// Builds the trees from records in name order, in which a parent comes before its fields.
pub(super) fn assemble<'a>(program: Program, records: impl Iterator<Item = &'a Record>) -> Result<Vec<Schema>, String> {
    let mut schemas = Vec::new();
    for record in records {
        place(program, record, &mut schemas).ok_or_else(|| format!("the line of {:?} is damaged", record.name))?;
    }
    Ok(schemas)
}

fn place(program: Program, record: &Record, schemas: &mut Vec<Schema>) -> Option<()> {
    let field = Field::of(record)?;
    let mut parents = record.name.rsplit_once('/')?.0.split('/');
    let start = parents.next()?;
    let Some(kind) = parents.next() else {
        let api_version = match program {
            Program::NamedFiles => spell_api_version(start),
            _ => format!("{}/{start}", group_and_kind(program).0),
        };
        schemas.push(Schema { api_version, kind: field.name, root: field });
        return Some(());
    };
    let version = start.split('.').next()?;
    let schema = schemas.iter_mut().rfind(|schema| schema.kind == kind && schema.version() == version)?;
    let parent = parents
        .try_fold(&mut schema.root, |parent, name| parent.fields.iter_mut().rfind(|field| field.name == name))?;
    parent.fields.push(field);
    Some(())
}
