//! A Python value that remembers which variable it came from, and may be unknown.

use std::rc::Rc;

use super::{Fault, FaultKind, MAX_WEIGHT, Outcome, Text};
use crate::source::{Origin, unknown};

/// The definition that a value came from. A constant in a template has none.
pub type Trace = Option<Rc<Origin>>;

pub fn is_written(trace: &Trace) -> bool {
    trace.as_ref().is_some_and(|origin| origin.is_written())
}

/// The trace that says more: the user's before Kubespray's, and otherwise the first.
pub fn stronger(first: &Trace, second: &Trace) -> Trace {
    if first.is_none() || (!is_written(first) && is_written(second)) { second.clone() } else { first.clone() }
}

#[derive(Clone, Debug)]
pub struct Val {
    pub data: Data,
    pub trace: Trace,
    /// Bytes and items, with shared parts counted each time.
    weight: usize,
}

#[derive(Clone, Debug)]
pub enum Data {
    /// Holds the fault of using it.
    Undefined(Rc<Fault>),
    /// `exists` is false when it may also be undefined or, in a list, absent.
    Unknown {
        reason: Rc<str>,
        exists: bool,
    },
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Rc<Text>),
    List(Rc<[Val]>),
    Map(Rc<[(Val, Val)]>),
    /// `hostvars`, or one host of it.
    HostVars(Option<Rc<str>>),
}

impl From<Data> for Val {
    fn from(data: Data) -> Self {
        let weight = match &data {
            Data::Text(text) => text.as_str().len(),
            Data::List(items) => items.iter().map(|item| item.weight).sum(),
            Data::Map(pairs) => pairs.iter().map(|(key, value)| key.weight + value.weight).sum(),
            _ => 0,
        };
        Self { data, trace: None, weight: weight + 1 }
    }
}

impl From<bool> for Val {
    fn from(value: bool) -> Self {
        Data::Bool(value).into()
    }
}

impl From<i64> for Val {
    fn from(value: i64) -> Self {
        Data::Int(value).into()
    }
}

impl From<&str> for Val {
    fn from(text: &str) -> Self {
        Text::from(text).into()
    }
}

impl From<Text> for Val {
    fn from(text: Text) -> Self {
        let trace = text.spans().iter().fold(None, |best, span| stronger(&best, &span.trace));
        Self::from(Data::Text(Rc::new(text))).traced(trace)
    }
}

impl Val {
    pub fn list(items: impl IntoIterator<Item = Val>) -> Self {
        Data::List(items.into_iter().collect()).into()
    }

    /// A repeated key keeps its first position and its last value, as in Python.
    pub fn map(pairs: impl IntoIterator<Item = (Val, Val)>) -> Self {
        let mut positions = std::collections::HashMap::new();
        let mut unique: Vec<(Val, Val)> = Vec::new();
        for pair in pairs {
            let position = *positions.entry(pair.0.to_string()).or_insert(unique.len());
            match unique.get_mut(position) {
                Some(slot) => *slot = pair,
                None => unique.push(pair),
            }
        }
        Data::Map(unique.into()).into()
    }

    /// The reason is cut down to characters that mean nothing to YAML, a shell or a list of flags.
    pub fn unknown(reason: &str) -> Self {
        let reason: String = reason.chars().filter(|c| c.is_alphanumeric() || " _-./".contains(*c)).collect();
        Data::Unknown { reason: reason.into(), exists: true }.into()
    }

    pub fn undefined(message: impl Into<Rc<str>>) -> Self {
        Fault::new(FaultKind::Undefined, message, &None).into_undefined()
    }

    pub fn traced(mut self, trace: Trace) -> Self {
        self.trace = trace;
        self
    }

    /// Says of an unknown whether it is sure to be there.
    pub fn existing(mut self, sure: bool) -> Self {
        if let Data::Unknown { exists, .. } = &mut self.data {
            *exists = sure;
        }
        self
    }

    pub fn may_be_absent(&self) -> bool {
        matches!(self.data, Data::Unknown { exists: false, .. })
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn within_limit(self) -> Outcome {
        if self.weight > MAX_WEIGHT { Err(Fault::too_large()) } else { Ok(self) }
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self.data, Data::Undefined(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown { .. })
    }

    pub fn defined(&self) -> Outcome<&Self> {
        match &self.data {
            Data::Undefined(fault) => Err(Fault { trace: self.trace.clone(), ..Fault::clone(fault) }),
            _ => Ok(self),
        }
    }

    /// An unknown that stands for whatever is worked out from this value, if any part of it is unknown.
    pub fn doubt(&self) -> Option<Self> {
        match &self.data {
            Data::Unknown { .. } => Some(self.clone().existing(true)),
            Data::Text(text) => Some(Self::unknown(unknown::reason(text.as_str())?).traced(self.trace.clone())),
            Data::List(items) => items.iter().find_map(Self::doubt),
            Data::Map(pairs) => pairs.iter().find_map(|(key, value)| key.doubt().or_else(|| value.doubt())),
            Data::HostVars(_) => Some(Self::unknown("it reads hostvars as a whole")),
            _ => None,
        }
    }

    /// Python's truth, or nothing if it cannot be known.
    pub fn truth(&self) -> Option<bool> {
        match &self.data {
            Data::Unknown { .. } => None,
            Data::Undefined(_) | Data::None => Some(false),
            Data::Bool(value) => Some(*value),
            Data::Int(value) => Some(*value != 0),
            Data::Float(value) => Some(*value != 0.0),
            Data::Text(text) => Some(!text.as_str().is_empty()),
            Data::List(items) if !items.is_empty() && items.iter().all(Self::may_be_absent) => None,
            Data::Map(pairs) if !pairs.is_empty() && pairs.iter().all(|(_, value)| value.may_be_absent()) => None,
            Data::List(items) => Some(!items.is_empty()),
            Data::Map(pairs) => Some(!pairs.is_empty()),
            Data::HostVars(_) => Some(true),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::Text(text) = &self.data { Some(text.as_str()) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self.data {
            Data::Int(value) => Some(value),
            Data::Bool(value) => Some(value.into()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Data::Float(value) = self.data { Some(value) } else { self.as_int().map(|value| value as f64) }
    }

    /// A list's items; nothing for any other value.
    pub fn items(&self) -> &[Val] {
        if let Data::List(items) = &self.data { items } else { &[] }
    }

    /// A dictionary's pairs; nothing for any other value.
    pub fn pairs(&self) -> &[(Val, Val)] {
        if let Data::Map(pairs) = &self.data { pairs } else { &[] }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.data, Data::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.data, Data::Map(_))
    }

    pub fn get(&self, key: &str) -> Option<&Val> {
        self.pairs().iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// What a `for` loop visits.
    pub fn iterate(&self) -> Outcome<Vec<Val>> {
        let own = |item: Val| if item.trace.is_none() { item.traced(self.trace.clone()) } else { item };
        match &self.defined()?.data {
            Data::List(items) => Ok(items.iter().cloned().map(own).collect()),
            Data::Map(pairs) => Ok(pairs.iter().map(|(key, _)| own(key.clone())).collect()),
            _ if let Some(doubt) = self.doubt() => Err(Fault::new(FaultKind::Unknowable, doubt.reason(), &self.trace)),
            Data::Text(text) => Ok(text.as_str().chars().map(|c| own(Val::from(&*c.to_string()))).collect()),
            _ => Err(Fault::needs("a list", self)),
        }
    }

    /// Why an unknown is unknown.
    pub fn reason(&self) -> Rc<str> {
        if let Data::Unknown { reason, .. } = &self.data { reason.clone() } else { "".into() }
    }

    pub fn shape(&self) -> &'static str {
        match self.data {
            Data::Undefined(_) | Data::Unknown { .. } | Data::None => "no value",
            Data::Bool(_) => "a boolean",
            Data::Int(_) | Data::Float(_) => "a number",
            Data::Text(_) => "text",
            Data::List(_) => "a list",
            Data::Map(_) | Data::HostVars(_) => "a dictionary",
        }
    }

    /// Python's `==`. An unknown equals nothing.
    pub fn equals(&self, other: &Self) -> bool {
        match (&self.data, &other.data) {
            (Data::None, Data::None) => true,
            (Data::Text(a), Data::Text(b)) => a.as_str() == b.as_str() && unknown::reason(a.as_str()).is_none(),
            (Data::List(a), Data::List(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.equals(b)),
            (Data::Map(a), Data::Map(b)) => {
                a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| a.0.equals(&b.0) && a.1.equals(&b.1)))
            }
            _ => self.as_float().is_some_and(|number| Some(number) == other.as_float()),
        }
    }

    /// One of two values, by a condition that is unknown: only what they agree on stays known.
    pub fn either(self, other: Self, condition: &Self) -> Self {
        let trace = stronger(&stronger(&condition.trace, &self.trace), &other.trace);
        let doubt = |exists| condition.clone().existing(exists).traced(trace.clone());
        if self.equals(&other) {
            return if is_written(&other.trace) { other } else { self };
        }
        if !self.is_map() || !other.is_map() {
            return doubt([&self, &other].iter().all(|value| !value.is_undefined() && !value.may_be_absent()));
        }
        let keys = self.pairs().iter().chain(other.pairs()).map(|(key, _)| key);
        let pairs = keys.map(|key| match (self.get(&key.to_string()), other.get(&key.to_string())) {
            (Some(a), Some(b)) => (key.clone(), a.clone().either(b.clone(), condition)),
            _ => (key.clone(), condition.clone().existing(false).traced(key.trace.clone())),
        });
        Self::map(pairs).traced(trace)
    }
}
