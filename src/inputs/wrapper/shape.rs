//! The fields of a tool's own input.

use crate::source::Tree;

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
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    pub(super) is_required: bool,
    pub(super) may_be_empty: bool,
    /// The one API version that has it, and what to write in any other.
    pub(super) only_in: Option<(&'static str, &'static str)>,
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

    pub(super) fn is_in(&self, version: &str) -> bool {
        self.only_in.is_none_or(|(only, _)| only == version)
    }
}

impl Shape {
    pub(super) fn expected(self) -> String {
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

    pub(super) fn has_form_of(self, value: &Tree) -> bool {
        match self {
            Self::Any => true,
            Self::List(_) => value.is_list(),
            Self::Map(_) | Self::Object(_) => value.is_map(),
            _ => value.text().is_some(),
        }
    }

    /// Adds the name of each mapping below this one that has the key.
    pub(super) fn find_holders(self, name: &str, wanted: &str, version: &str, holders: &mut Vec<String>) {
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

pub(super) fn below(name: &str, key: &str) -> String {
    if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") }
}
