//! One setting's value, whether it came from a flag, a config field or a default.

use serde_json::Value as Json;

use crate::catalog::go;
use crate::finding::{Code, Finding, Severity};
use crate::source::{Origin, Tree, dotted, unknown};

#[derive(Clone, Debug)]
pub struct Value<'a> {
    /// As its author knows it: `max-pods` or `maxPods`.
    pub name: String,
    pub json: Json,
    pub origin: &'a Origin,
    /// Where the items of a list, or the keys of a map, were each written.
    pub parts: &'a [(String, Origin)],
}

impl<'a> Value<'a> {
    /// `None` if any part of it is unknown.
    pub fn of(name: String, tree: &'a Tree) -> Option<Self> {
        let json = tree.to_json();
        unknown::reason_in(&json).is_none().then_some(Self { name, json, origin: &tree.origin, parts: &[] })
    }

    pub fn text(&self) -> String {
        text_of(&self.json)
    }

    /// A list's items, or else the one value unless it is empty.
    pub fn items(&self) -> Vec<String> {
        match &self.json {
            Json::Array(items) => items.iter().map(text_of).collect(),
            _ => Some(self.text()).into_iter().filter(|text| !text.is_empty()).collect(),
        }
    }

    pub fn has(&self, item: &str) -> bool {
        self.items().iter().any(|known| known == item || number_of(item).is_some_and(|n| number_of(known) == Some(n)))
    }

    pub fn number(&self) -> Option<f64> {
        number_of(&self.text())
    }

    pub fn is_zero(&self) -> bool {
        is_zero(&self.json)
    }

    pub fn origin_of(&self, part: &str) -> &'a Origin {
        self.parts.iter().rfind(|(name, _)| name == part).map_or(self.origin, |(_, origin)| origin)
    }

    pub fn error(&self, code: &'static Code, message: impl Into<String>) -> Finding {
        self.finding(code, Severity::Error, message)
    }

    pub fn warning(&self, code: &'static Code, message: impl Into<String>) -> Finding {
        self.finding(code, Severity::Warning, message)
    }

    pub fn finding(&self, code: &'static Code, severity: Severity, message: impl Into<String>) -> Finding {
        code.finding(severity, self.origin, message).setting(&self.name)
    }

    /// An error in which another value takes part. It points at the other one if only that was written.
    pub fn error_with(&self, other: &Value, code: &'static Code, message: impl Into<String>) -> Finding {
        let (main, other) = if self.origin.layer < other.origin.layer && !self.origin.is_written() {
            (other, self)
        } else {
            (self, other)
        };
        let finding = main.error(code, message);
        if other.origin.place == main.origin.place {
            finding
        } else {
            finding.related(other.origin, format!("`{}` is set here", other.name))
        }
    }
}

pub fn text_of(json: &Json) -> String {
    match json {
        Json::String(text) => text.clone(),
        Json::Null => String::new(),
        Json::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

/// A duration counts in seconds.
pub fn number_of(text: &str) -> Option<f64> {
    let seconds = || go::parse_duration(text).map(|nanoseconds| nanoseconds as f64 / 1e9);
    go::parse_int(text).map(|whole| whole as f64).or_else(|| go::parse_float(text)).or_else(seconds)
}

/// Whether this is what Go takes for no value.
pub fn is_zero(json: &Json) -> bool {
    match json {
        Json::Null => true,
        Json::Bool(on) => !on,
        Json::Number(number) => number.as_f64() == Some(0.0),
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(pairs) => pairs.is_empty(),
    }
}

/// `logging.format` for `/logging/format`. A flag's name stays as it is.
pub fn spelled(name: &str) -> String {
    match name.strip_prefix('/') {
        Some(_) if name.contains('~') => dotted(name),
        Some(keys) => keys.replace('/', "."),
        None => name.to_owned(),
    }
}

/// "`a`, `b` or `c`"
pub fn listed<T: AsRef<str>>(items: impl IntoIterator<Item = T>, conjunction: &str) -> String {
    let quoted: Vec<String> = items.into_iter().map(|item| format!("`{}`", item.as_ref())).collect();
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}
