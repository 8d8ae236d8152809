//! A YAML or JSON value in which every part has an origin.

use serde_json::Value as Json;

use super::{Layer, Origin, pointer_join, pointer_keys, pointer_parts};

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Scalar(Scalar),
    List(Vec<Tree>),
    /// In written order. A repeated key stays repeated, because each reader has its own rule for it.
    Map(Vec<Entry>),
}

/// A scalar as it was typed, so that `1.30` and `0600` keep their text.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub text: String,
    /// Unquoted, so a YAML reader may take it for a number or a bool.
    pub plain: bool,
    /// An application's tag, such as Ansible's `vault`, without the `!`.
    pub tag: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// Where the key is. A finding about a setting points here.
    pub origin: Origin,
    pub value: Tree,
}

impl Entry {
    /// An entry whose key shares its value's origin.
    pub fn new(key: impl Into<String>, value: Tree) -> Self {
        Self { key: key.into(), origin: value.origin.clone(), value }
    }
}

impl Scalar {
    /// The value as Kubernetes reads it, by YAML 1.1: `off` is false and `0600` is 384.
    pub fn to_json(&self) -> Json {
        let typed = || yaml_bool(&self.text).map(Json::from).or_else(|| yaml_number(&self.text));
        self.plain.then(typed).flatten().unwrap_or_else(|| self.text.as_str().into())
    }
}

fn yaml_bool(text: &str) -> Option<bool> {
    match text {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Some(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn yaml_number(text: &str) -> Option<Json> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let text = text.replace('_', "");
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?)))
        .unwrap_or((10, digits));
    let is_signed_twice = digits.starts_with(['+', '-']);
    let whole = if is_signed_twice { None } else { i128::from_str_radix(&format!("{sign}{digits}"), radix).ok() };
    let number = whole.and_then(serde_json::Number::from_i128);
    number.or_else(|| serde_json::Number::from_f64(text.parse().ok()?)).map(Json::Number)
}

impl Tree {
    /// A string, whatever it looks like.
    pub fn string(text: impl Into<String>, origin: Origin) -> Self {
        Self { value: Value::Scalar(Scalar { text: text.into(), plain: false, tag: None }), origin }
    }

    pub fn list(items: Vec<Tree>, origin: Origin) -> Self {
        Self { value: Value::List(items), origin }
    }

    pub fn map(entries: Vec<Entry>, origin: Origin) -> Self {
        Self { value: Value::Map(entries), origin }
    }

    /// Every part gets the same origin.
    pub fn from_json(json: &Json, origin: &Origin) -> Self {
        let value = match json {
            Json::Null => Value::Null,
            Json::String(text) => return Self::string(text, origin.clone()),
            Json::Bool(_) | Json::Number(_) => Value::Scalar(Scalar { text: json.to_string(), plain: true, tag: None }),
            Json::Array(items) => Value::List(items.iter().map(|item| Self::from_json(item, origin)).collect()),
            Json::Object(map) => {
                Value::Map(map.iter().map(|(key, value)| Entry::new(key, Self::from_json(value, origin))).collect())
            }
        };
        Self { value, origin: origin.clone() }
    }

    /// The value as Kubernetes reads it. Of a repeated key, the last one stands.
    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Scalar(scalar) => scalar.to_json(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(entries) => {
                Json::Object(entries.iter().map(|entry| (entry.key.clone(), entry.value.to_json())).collect())
            }
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// "a list", "a mapping" and so on, for messages.
    pub fn shape(&self) -> &'static str {
        match self.value {
            Value::Null => "nothing",
            Value::Scalar(_) => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a mapping",
        }
    }

    /// A scalar's text.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(scalar) => Some(&scalar.text),
            _ => None,
        }
    }

    /// A list's items; nothing for any other value.
    pub fn items(&self) -> &[Tree] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// A mapping's entries; nothing for any other value.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items, or a mapping's values.
    pub fn children(&self) -> impl Iterator<Item = &Tree> {
        self.items().iter().chain(self.entries().iter().map(|entry| &entry.value))
    }

    /// How many values this is, counting all below it.
    pub fn size(&self) -> usize {
        1 + self.children().map(Self::size).sum::<usize>()
    }

    /// The last entry with this key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().rfind(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Tree> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The value at a JSON pointer, such as `/networking/podSubnet`. A null counts as absent.
    pub fn at(&self, pointer: &str) -> Option<&Tree> {
        let found = pointer_parts(pointer).try_fold(self, |tree, key| match &tree.value {
            Value::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => tree.get(&key),
        });
        found.filter(|tree| !tree.is_null())
    }

    pub fn text_at(&self, pointer: &str) -> Option<&str> {
        self.at(pointer)?.text()
    }

    pub fn items_at(&self, pointer: &str) -> &[Tree] {
        self.at(pointer).map_or(&[], Self::items)
    }

    /// The entries, after turning any other value into an empty mapping.
    pub fn entries_mut(&mut self) -> &mut Vec<Entry> {
        if !self.is_map() {
            self.value = Value::Map(Vec::new());
        }
        let Value::Map(entries) = &mut self.value else { unreachable!("made a mapping above") };
        entries
    }

    /// The items, after turning any other value into an empty list.
    pub fn items_mut(&mut self) -> &mut Vec<Tree> {
        if !self.is_list() {
            self.value = Value::List(Vec::new());
        }
        let Value::List(items) = &mut self.value else { unreachable!("made a list above") };
        items
    }

    /// The value under a key, added as a null if it is missing.
    pub fn slot(&mut self, key: &str, origin: &Origin) -> &mut Tree {
        let entries = self.entries_mut();
        let index = entries.iter().rposition(|entry| entry.key == key).unwrap_or_else(|| {
            entries.push(Entry::new(key, Tree { value: Value::Null, origin: origin.clone() }));
            entries.len() - 1
        });
        &mut entries[index].value
    }

    /// Sets the value at a JSON pointer of mapping keys, making the mappings on the way.
    pub fn set(&mut self, pointer: &str, value: Tree) {
        let mut keys = pointer_parts(pointer);
        let Some(last) = keys.next_back() else { return *self = value };
        let parent = keys.fold(self, |tree, key| tree.slot(&key, &value.origin));
        let entries = parent.entries_mut();
        match entries.iter_mut().rfind(|entry| entry.key == last) {
            Some(entry) => *entry = Entry::new(last, value),
            None => entries.push(Entry::new(last, value)),
        }
    }

    /// Takes out the value at a JSON pointer of mapping keys.
    pub fn remove(&mut self, pointer: &str) -> Option<Tree> {
        let mut keys: Vec<String> = pointer_keys(pointer).collect();
        let last = keys.pop()?;
        let mut parent = self;
        for key in &keys {
            parent.entry(key)?;
            parent = parent.slot(key, &Origin::default());
        }
        parent.entry(&last)?;
        parent.entries_mut().extract_if(.., |entry| entry.key == last).last().map(|entry| entry.value)
    }

    /// Every scalar and list below the mappings, by JSON pointer.
    pub fn leaves(&self) -> Vec<(String, &Tree)> {
        fn collect<'a>(tree: &'a Tree, above: &str, leaves: &mut Vec<(String, &'a Tree)>) {
            for entry in tree.entries().iter().filter(|entry| !entry.value.is_null()) {
                let pointer = pointer_join(above, &entry.key);
                if entry.value.is_map() {
                    collect(&entry.value, &pointer, leaves);
                } else {
                    leaves.push((pointer, &entry.value));
                }
            }
        }
        let mut leaves = Vec::new();
        collect(self, "", &mut leaves);
        leaves
    }

    /// Visits the origin of every key and value.
    pub fn for_each_origin(&mut self, visit: &mut impl FnMut(&mut Origin)) {
        visit(&mut self.origin);
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.for_each_origin(visit)),
            Value::Map(entries) => entries.iter_mut().for_each(|entry| {
                visit(&mut entry.origin);
                entry.value.for_each_origin(visit);
            }),
            Value::Null | Value::Scalar(_) => {}
        }
    }

    pub fn in_layer(mut self, layer: Layer) -> Self {
        self.for_each_origin(&mut |origin| origin.layer = layer);
        self
    }
}
