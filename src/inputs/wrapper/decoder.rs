//! Holds a document to its [`Shape`].

use super::shape::{Key, Shape, below};
use super::{is_slip, is_unknown, unknown_value};
use crate::catalog::go;
use crate::check::fields::{self, DUPLICATE_KEY, UNKNOWN_FIELD, WRONG_TYPE};
use crate::finding::{Code, Finding, Severity, did_you_mean, nearest};
use crate::inputs::kubeadm::drop_repeats;
use crate::source::{Entry, Origin, Tree, unknown};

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
        self.mend_indentation(object, keys, name);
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

    /// Reports each key that belongs in the mapping right above it, and moves it there.
    fn mend_indentation(&mut self, object: &mut Tree, keys: &[Key], name: &str) {
        let mut kept: Vec<Entry> = Vec::new();
        for entry in std::mem::take(object.entries_mut()) {
            match kept.last_mut() {
                Some(previous) if self.belongs_in(previous, &entry.key, keys) => {
                    let help = format!("indent it: `{}` belongs under `{}`", entry.key, previous.key);
                    self.report_unknown(&entry, name, help);
                    previous.value.entries_mut().push(entry);
                }
                _ => kept.push(entry),
            }
        }
        *object.entries_mut() = kept;
    }

    fn belongs_in(&self, previous: &Entry, written: &str, keys: &[Key]) -> bool {
        let is_named = |key: &Key, name: &str| key.name == name && key.is_in(self.version);
        let Some(Key { shape: Shape::Object(inner), .. }) = keys.iter().find(|key| is_named(key, &previous.key)) else {
            return false;
        };
        let has_room = previous.value.is_null() || previous.value.is_map() && previous.value.entry(written).is_none();
        has_room && keys.iter().all(|key| key.name != written) && inner.iter().any(|key| is_named(key, written))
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
        let shape = own.shape;
        if let Some(Key { shape: other, only_in: Some((_, instead)), .. }) = foreign
            && other.has_form_of(&entry.value)
        {
            let message = format!("`{name}` is {} in {version}, not {}", shape.expected(), entry.value.shape());
            self.findings.push(WRONG_TYPE.error(&entry.origin, message).setting(&name).help(*instead));
            // If it is not in the other version's shape either, that is still the one mistake.
            let count = self.findings.len();
            self.value(&mut entry.value, *other, &name, &entry.origin);
            if self.findings.len() > count {
                self.findings.truncate(count);
                entry.value = unknown_value("the value is refused", &entry.origin);
            }
            return true;
        }
        if self.refuses_empty && !own.may_be_empty && is_empty(&entry.value) {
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
        let version = self.version;
        let own = || keys.iter().filter(|key| key.is_in(version));
        let near = nearest(&entry.key, own().map(|key| key.name));
        let is_mistyped = near.is_some_and(|near| is_slip(near, &entry.key));
        let holder = if is_mistyped { None } else { self.holder_of(&entry.key, above) };
        let (help, meant) = match (foreign.and_then(|key| key.only_in), holder, near) {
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
        self.report_unknown(entry, above, help);
        meant
    }

    fn report_unknown(&mut self, entry: &Entry, above: &str, help: String) {
        let name = below(above, &entry.key);
        let message = format!("unknown field `{name}` in {} {}", self.kind, self.version);
        self.findings.push(UNKNOWN_FIELD.error(&entry.origin, message).setting(name).help(help));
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
