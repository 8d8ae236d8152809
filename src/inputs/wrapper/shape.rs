//! The fields of a tool's own input, and a decoder that holds a document to them.

use super::{is_unknown, unknown_value};
use crate::catalog::go;
use crate::check::fields::{self, DUPLICATE_KEY, UNKNOWN_FIELD, WRONG_TYPE};
use crate::finding::{Code, Finding, Severity, did_you_mean, nearest};
use crate::inputs::kubeadm::drop_repeats;
use crate::source::{Entry, Origin, Tree, unknown};

#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Text,
    Bool,
    /// From the first number to the second.
    Whole(i64, i64),
    Duration,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [Key]),
}

#[derive(Clone, Copy)]
pub struct Key {
    name: &'static str,
    shape: Shape,
    is_required: bool,
    may_be_empty: bool,
    /// The one API version that has it, and what to write in any other.
    only_in: Option<(&'static str, &'static str)>,
}

pub const fn key(name: &'static str, shape: Shape) -> Key {
    Key { name, shape, is_required: false, may_be_empty: false, only_in: None }
}

/// A key that people look for, and that no version has.
pub const fn lacking(name: &'static str, instead: &'static str) -> Key {
    key(name, Shape::Any).only_in("", instead)
}

impl Key {
    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn may_be_empty(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    pub const fn only_in(self, version: &'static str, instead: &'static str) -> Self {
        Self { only_in: Some((version, instead)), ..self }
    }

    fn is_in(&self, version: &str) -> bool {
        self.only_in.is_none_or(|(only, _)| only == version)
    }
}

impl Shape {
    fn expected(self) -> String {
        match self {
            Self::Any | Self::Text => "a string".into(),
            Self::Bool => "`true` or `false`".into(),
            Self::Whole(least, most) => format!("a whole number from {least} to {most}"),
            Self::Duration => "a duration with a unit, such as `30s` or `5m`".into(),
            Self::OneOf(choices) => format!("one of {}", choices.join(", ")),
            Self::List(_) => "a list".into(),
            Self::Map(_) | Self::Object(_) => "a mapping".into(),
        }
    }

    fn has_form_of(self, value: &Tree) -> bool {
        match self {
            Self::Any => true,
            Self::List(_) => value.is_list(),
            Self::Map(_) | Self::Object(_) => value.is_map(),
            _ => value.text().is_some(),
        }
    }

    /// Adds the name of each mapping below this one that has the key.
    fn find_holders(self, name: &str, wanted: &str, version: &str, holders: &mut Vec<String>) {
        match self {
            Self::List(item) | Self::Map(item) => item.find_holders(name, wanted, version, holders),
            Self::Object(keys) => {
                for key in keys.iter().filter(|key| key.is_in(version)) {
                    if key.name == wanted {
                        holders.push(name.to_owned());
                    }
                    key.shape.find_holders(&below(name, key.name), wanted, version, holders);
                }
            }
            _ => {}
        }
    }
}

fn below(name: &str, key: &str) -> String {
    if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") }
}

/// Reports what the tool refuses, and leaves the document as it was meant. A value that cannot be made out is unknown.
pub struct Decoder<'a> {
    pub root: Shape,
    /// Such as `KubeadmControlPlane`.
    pub kind: &'a str,
    /// Without its group.
    pub version: &'a str,
    /// For a value of the right type that the tool does not take.
    pub refusal: &'static Code,
    /// A number or a bool may stand for a string.
    pub takes_any_scalar: bool,
    pub refuses_empty: bool,
    pub findings: &'a mut Vec<Finding>,
}

impl Decoder<'_> {
    pub fn decode(mut self, document: &mut Tree) {
        let (root, at) = (self.root, document.origin.clone());
        self.value(document, root, "", &at);
    }

    fn value(&mut self, value: &mut Tree, shape: Shape, name: &str, at: &Origin) {
        if is_unknown(value) {
            return;
        }
        if !shape.has_form_of(value) {
            let help = match shape {
                Shape::List(_) => "write each item on a line of its own, after `- `".to_owned(),
                Shape::Map(_) | Shape::Object(_) => "write `key: value` lines below it, indented".to_owned(),
                Shape::Text if value.is_map() => "for text of several lines, write `|` and indent them".to_owned(),
                _ => format!("write {}", shape.expected()),
            };
            let message = format!("`{name}` takes {}, not {}", shape.expected(), value.shape());
            return self.refuse(value, WRONG_TYPE.error(at, message).setting(name).help(help));
        }
        match shape {
            Shape::Any => {}
            Shape::List(inner) => {
                value.items_mut().retain(|item| !item.is_null());
                for (index, item) in value.items_mut().iter_mut().enumerate() {
                    let at = item.origin.clone();
                    self.value(item, *inner, &format!("{name}[{index}]"), &at);
                }
            }
            Shape::Map(inner) => value.entries_mut().retain_mut(|entry| self.pair(entry, *inner, name)),
            Shape::Object(keys) => self.object(value, keys, name, at),
            _ => self.scalar(value, shape, name, at),
        }
    }

    /// Whether the entry stays.
    fn pair(&mut self, entry: &mut Entry, shape: Shape, above: &str) -> bool {
        let name = below(above, &entry.key);
        if entry.value.is_null() && unknown::reason(&entry.key).is_none() {
            let finding = WRONG_TYPE.warning(&entry.origin, format!("`{name}` has no value, and so has no effect"));
            self.findings.push(finding.setting(&name).help(format!("write {}", shape.expected())));
        } else if !entry.value.is_null() {
            self.value(&mut entry.value, shape, &name, &entry.origin);
        }
        !entry.value.is_null()
    }

    fn scalar(&mut self, value: &mut Tree, shape: Shape, name: &str, at: &Origin) {
        let (text, json) = (value.text().unwrap_or_default().to_owned(), value.to_json());
        let misfit = |code: &'static Code, help: String| {
            code.error(at, format!("`{name}` takes {}", shape.expected())).setting(name).help(help)
        };
        let unquoted = || format!("write {}, with no quotes", shape.expected());
        let finding = match shape {
            Shape::Text => {
                if !json.is_string() && !self.takes_any_scalar {
                    self.findings.push(misfit(&WRONG_TYPE, "put the value in quotes".into()));
                }
                *value = Tree::string(text, value.origin.clone());
                return;
            }
            Shape::Bool if !json.is_boolean() => misfit(&WRONG_TYPE, unquoted()),
            Shape::Whole(least, most) => match json.as_i64() {
                Some(number) if (least..=most).contains(&number) => return,
                Some(_) => misfit(self.refusal, "write a number in that range".into()),
                None => misfit(&WRONG_TYPE, unquoted()),
            },
            Shape::Duration if go::parse_duration(&text).is_none() => misfit(&WRONG_TYPE, "add the unit".into()),
            Shape::OneOf(choices) if !text.is_empty() && !choices.contains(&text.as_str()) => {
                let guess = did_you_mean(&text, choices.iter().copied());
                misfit(self.refusal, guess.unwrap_or_else(|| "write one of those".into()))
            }
            _ => return,
        };
        self.refuse(value, finding);
    }

    fn refuse(&mut self, value: &mut Tree, finding: Finding) {
        *value = unknown_value("the value is refused", &value.origin);
        self.findings.push(finding);
    }

    fn object(&mut self, object: &mut Tree, keys: &[Key], name: &str, at: &Origin) {
        let count = object.entries().len();
        object.entries_mut().retain_mut(|entry| self.field(entry, keys, name));
        // A key that was dropped may have been meant for the missing one.
        let is_whole = object.entries().len() == count;
        object.entries_mut().retain(|entry| !entry.value.is_null());
        let version = self.version;
        for key in keys.iter().filter(|key| key.is_required && key.is_in(version)) {
            if object.get(key.name).is_some() {
                continue;
            }
            if is_whole {
                let finding = self.refusal.error(at, format!("`{name}` has no `{}`", key.name));
                self.findings.push(finding.setting(below(name, key.name)).help(format!("add `{}`", key.name)));
            }
            object.entries_mut().push(Entry::new(key.name, unknown_value("the value is missing", at)));
        }
    }

    /// Whether the entry stays.
    fn field(&mut self, entry: &mut Entry, keys: &[Key], above: &str) -> bool {
        // The second is a directive of kustomize.
        if unknown::reason(&entry.key).is_some() || entry.key.starts_with('$') {
            return false;
        }
        let (name, version) = (below(above, &entry.key), self.version);
        let own = keys.iter().find(|key| key.name == entry.key && key.is_in(version));
        let foreign = keys.iter().find(|key| key.name == entry.key && !key.is_in(version));
        let Some(own) = own.or_else(|| self.unknown_field(entry, keys, foreign, above)) else { return false };
        entry.key = own.name.to_owned();
        let mut shape = own.shape;
        if let Some(Key { shape: other, only_in: Some((_, instead)), .. }) = foreign
            && other.has_form_of(&entry.value)
        {
            let message = format!("`{name}` is {} in {version}, not {}", shape.expected(), entry.value.shape());
            self.findings.push(WRONG_TYPE.error(&entry.origin, message).setting(&name).help(*instead));
            shape = *other;
        } else if self.refuses_empty && !own.may_be_empty && is_empty(&entry.value) {
            let finding = self.refusal.error(&entry.origin, format!("`{name}` cannot be empty in {version}"));
            self.findings.push(finding.setting(&name).help("leave it out"));
            return false;
        }
        if !entry.value.is_null() {
            self.value(&mut entry.value, shape, &name, &entry.origin);
        }
        true
    }

    /// Reports it, and gives the key that was meant if it is only mistyped.
    fn unknown_field<'k>(
        &mut self,
        entry: &Entry,
        keys: &'k [Key],
        foreign: Option<&Key>,
        above: &str,
    ) -> Option<&'k Key> {
        let (name, version) = (below(above, &entry.key), self.version);
        let own = || keys.iter().filter(|key| key.is_in(version));
        let near = nearest(&entry.key, own().map(|key| key.name));
        let (help, meant) = match (foreign.and_then(|key| key.only_in), self.holder_of(&entry.key, above), near) {
            (Some((_, instead)), ..) => (instead.to_owned(), None),
            (_, Some(holder), _) if holder.is_empty() => (format!("`{}` belongs at the top", entry.key), None),
            (_, Some(holder), _) => (format!("`{}` belongs under `{holder}`", entry.key), None),
            (.., Some(near)) => (format!("did you mean `{near}`?"), own().find(|key| key.name == near)),
            _ => match own().find(|key| key.name.ends_with("xtraArgs")) {
                Some(flags) if entry.value.text().is_some() => {
                    (format!("if it is a flag, it belongs under `{}`; check the indentation", flags.name), None)
                }
                _ => ("remove it".to_owned(), None),
            },
        };
        let message = format!("unknown field `{name}` in {} {version}", self.kind);
        self.findings.push(UNKNOWN_FIELD.error(&entry.origin, message).setting(name).help(help));
        meant
    }

    /// The mapping with this key that is nearest to the one in which it was written.
    fn holder_of(&self, key: &str, above: &str) -> Option<String> {
        let mut holders = Vec::new();
        self.root.find_holders("", key, self.version, &mut holders);
        let shared = |holder: &str| holder.bytes().zip(above.bytes()).take_while(|(one, other)| one == other).count();
        holders.into_iter().min_by_key(|holder| (std::cmp::Reverse(shared(holder)), holder.len()))
    }
}

fn is_empty(value: &Tree) -> bool {
    !value.is_null() && value.text().is_none_or(str::is_empty) && value.children().next().is_none()
}

/// Reports each key that is written twice, and keeps the later. `is_fatal` says that the tool refuses any.
pub fn drop_repeated_keys(document: &mut Tree, is_fatal: bool, findings: &mut Vec<Finding>) {
    for (earlier, later) in fields::repeated_keys(document) {
        let is_harmless = !is_fatal && earlier.value.to_json() == later.value.to_json();
        let severity = if is_harmless { Severity::Warning } else { Severity::Error };
        let outcome = if is_fatal { "which is refused" } else { "and only this one counts" };
        let message = format!("`{}` is written twice, {outcome}", later.key);
        let finding = DUPLICATE_KEY.finding(severity, &later.origin, message).setting(&later.key);
        findings.push(finding.related(&earlier.origin, "the first").help("join the two into one"));
    }
    drop_repeats(document);
}
