//! Values as Python and PyYAML read and write them.

use std::fmt;
use std::sync::LazyLock;

use fancy_regex::Regex;
use minijinja::machinery::ast::{Expr, UnaryOpKind};
use minijinja::machinery::parse_expr;
use minijinja::value::{Value, ValueKind};
use serde_json::Value as Json;

use super::{Data, MAX_SOURCE_BYTES, Text, Val};
use crate::source::{Entry, Origin, Scalar, Tree, unknown};

/// Python's `ast.literal_eval`, which Ansible tries on INI values and on rendered text.
pub fn literal(text: &str) -> Option<Val> {
    let text = text.trim();
    let possible = text.starts_with(|c: char| c.is_ascii_digit() || "[{('\"-TFN".contains(c));
    if !possible || text.len() > MAX_SOURCE_BYTES {
        return None;
    }
    let commented = || parse_expr(text.rsplit_once('#')?.0).ok();
    constant(&parse_expr(text).ok().or_else(commented)?, text)
}

fn constant(expr: &Expr<'_>, source: &str) -> Option<Val> {
    let all = |items: &[Expr<'_>]| items.iter().map(|item| constant(item, source)).collect::<Option<Vec<_>>>();
    match expr {
        Expr::Const(constant) => {
            let typed = source.get(constant.span().start_offset as usize..constant.span().end_offset as usize)?;
            let padded =
                typed.starts_with('0') && typed.bytes().all(|b| b.is_ascii_digit()) && constant.value.is_true();
            (!padded && !matches!(typed, "true" | "false" | "none")).then(|| Val::from_engine(&constant.value))
        }
        Expr::UnaryOp(unary) if matches!(unary.op, UnaryOpKind::Neg) => match constant(&unary.expr, source)?.data {
            Data::Int(number) => Some(number.checked_neg()?.into()),
            Data::Float(number) => Some(Data::Float(-number).into()),
            _ => None,
        },
        Expr::List(list) => all(&list.items).map(Val::list),
        Expr::Tuple(tuple) => all(&tuple.items).map(Val::list),
        Expr::Map(map) => Some(Val::map(all(&map.keys)?.into_iter().zip(all(&map.values)?))),
        _ => None,
    }
}

/// PyYAML differs from Kubernetes' reader: `y`, `1e3` and `0o7` are text, and `1:30` is 90.
fn yaml_number(scalar: &Scalar) -> Option<Val> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^[-+]?(0b[01_]+|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*|0x[\da-fA-F_]+|(\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?)$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let text = &scalar.text;
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) || !NUMBER.is_match(text).ok()? {
        return None;
    }
    if text.contains(':') {
        let add = |sum: i64, part: &str| sum.checked_mul(60)?.checked_add(part.parse().ok()?);
        let size = text.trim_start_matches(['+', '-']).split(':').try_fold(0, add)?;
        return Some(Val::from(if text.starts_with('-') { -size } else { size }));
    }
    let number = scalar.to_json();
    number.as_i64().map(Val::from).or_else(|| text.contains('.').then_some(Data::Float(number.as_f64()?).into()))
}

impl Val {
    pub fn from_yaml(scalar: &Scalar) -> Self {
        let typed = || match scalar.to_json() {
            Json::Bool(value) if scalar.text.len() > 1 => Some(value.into()),
            _ => yaml_number(scalar),
        };
        scalar.plain.then(typed).flatten().unwrap_or_else(|| scalar.text.as_str().into())
    }

    pub fn to_json(&self) -> Json {
        match &self.data {
            Data::Undefined(_) | Data::None | Data::HostVars(_) => Json::Null,
            Data::Bool(value) => (*value).into(),
            Data::Int(value) => (*value).into(),
            Data::Float(value) => (*value).into(),
            Data::Text(_) | Data::Unknown { .. } => self.to_string().into(),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Map(pairs) => pairs.iter().map(|(key, value)| (key.to_string(), value.to_json())).collect(),
        }
    }

    /// A part that has no trace gets the origin of what holds it.
    pub fn to_tree(&self, outer: &Origin) -> Tree {
        let origin = self.trace.as_deref().unwrap_or(outer).clone();
        let entry = |(key, item): &(Self, Self)| Entry::new(key.to_string(), item.to_tree(&origin));
        match &self.data {
            Data::List(items) => Tree::list(items.iter().map(|item| item.to_tree(&origin)).collect(), origin.clone()),
            Data::Map(pairs) => Tree::map(pairs.iter().map(entry).collect(), origin.clone()),
            _ => Tree::from_json(&self.to_json(), &origin),
        }
    }

    pub(super) fn from_engine(value: &Value) -> Self {
        let items = || value.try_iter().into_iter().flatten();
        match value.kind() {
            ValueKind::Undefined => Self::undefined("a filter has no result"),
            ValueKind::None => Data::None.into(),
            ValueKind::Bool => value.is_true().into(),
            ValueKind::Number if let (Some(whole), true) = (value.as_i64(), value.is_integer()) => whole.into(),
            ValueKind::Number if !value.is_integer() => {
                Data::Float(value.clone().try_into().unwrap_or(f64::NAN)).into()
            }
            ValueKind::Seq | ValueKind::Iterable => Self::list(items().map(|item| Self::from_engine(&item))),
            ValueKind::Map => Self::map(
                items()
                    .map(|key| (Self::from_engine(&key), Self::from_engine(&value.get_item(&key).unwrap_or_default()))),
            ),
            _ => value.to_string().as_str().into(),
        }
    }

    pub(super) fn to_engine(&self) -> Value {
        match &self.data {
            Data::Undefined(_) | Data::Unknown { .. } | Data::HostVars(_) => Value::UNDEFINED,
            Data::None => Value::from(()),
            Data::Bool(value) => (*value).into(),
            Data::Int(value) => (*value).into(),
            Data::Float(value) => (*value).into(),
            Data::Text(text) => text.as_str().into(),
            Data::List(items) => items.iter().map(Self::to_engine).collect::<Vec<_>>().into(),
            Data::Map(pairs) => {
                Value::from_pairs(pairs.iter().map(|(key, value)| (key.to_engine(), value.to_engine())))
            }
        }
    }
}

/// Python's `str`.
impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.as_str() {
            return f.write_str(text);
        }
        let mut text = Text::default();
        text.push_value(self);
        f.write_str(text.as_str())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Python,
    Json,
}

impl Text {
    /// Appends Python's `repr` of a value.
    pub(super) fn push_repr(&mut self, value: &Val) {
        self.push_flow(value, Dialect::Python);
    }

    pub(super) fn push_json(&mut self, value: &Val) {
        self.push_flow(value, Dialect::Json);
    }

    /// YAML that reads back as PyYAML's would. Only the outermost level is in block style, which is
    /// what lets a template paste it among other keys.
    pub(super) fn push_yaml(&mut self, value: &Val) {
        let mut pairs: Vec<_> = value.pairs().iter().collect();
        pairs.sort_by_cached_key(|(key, _)| key.to_string());
        let keyed = pairs.into_iter().map(|(key, item)| (Some(key), item));
        for (key, item) in keyed.chain(value.items().iter().map(|item| (None, item))) {
            key.inspect(|key| self.push_json(key));
            self.push(if key.is_some() { ": " } else { "- " }, &item.trace);
            self.push_json(item);
            self.push("\n", &item.trace);
        }
        if self.as_str().is_empty() {
            self.push_json(value);
            self.push("\n", &value.trace);
        }
    }

    fn push_flow(&mut self, value: &Val, dialect: Dialect) {
        let word = |python: &str, json: &str| if dialect == Dialect::Python { python } else { json }.to_owned();
        let scalar = match &value.data {
            Data::List(items) => {
                return self.push_each(value, ["[", "]"], items.iter().map(|item| (None, item)), dialect);
            }
            Data::Map(pairs) => {
                return self.push_each(value, ["{", "}"], pairs.iter().map(|(k, v)| (Some(k), v)), dialect);
            }
            Data::Undefined(_) | Data::None => word("None", "null"),
            Data::Bool(true) => word("True", "true"),
            Data::Bool(false) => word("False", "false"),
            Data::Int(number) => number.to_string(),
            Data::Float(number) => format!("{number:?}"),
            Data::Text(text) => quoted(text.as_str(), dialect),
            Data::Unknown { .. } | Data::HostVars(_) => {
                quoted(&unknown::mark(&value.doubt().map(|doubt| doubt.reason()).unwrap_or_default()), dialect)
            }
        };
        self.push(&scalar, &value.trace);
    }

    fn push_each<'a>(
        &mut self,
        whole: &Val,
        [open, close]: [&str; 2],
        parts: impl Iterator<Item = (Option<&'a Val>, &'a Val)>,
        dialect: Dialect,
    ) {
        let own = |part: &Val| part.clone().traced(part.trace.clone().or_else(|| whole.trace.clone()));
        self.push(open, &whole.trace);
        for (index, (key, item)) in parts.enumerate() {
            self.push(if index == 0 { "" } else { ", " }, &whole.trace);
            if let Some(key) = key {
                self.push_flow(&own(key), dialect);
                self.push(": ", &key.trace);
            }
            self.push_flow(&own(item), dialect);
        }
        self.push(close, &whole.trace);
    }
}

fn quoted(text: &str, dialect: Dialect) -> String {
    if dialect == Dialect::Json || (text.contains('\'') && !text.contains('"')) {
        return Json::from(text).to_string();
    }
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n"))
}
