//! The values that a new cluster file does not get: those that are not known, and those that may be secrets.

use serde_json::Value as Json;

use crate::secrecy::{Position, hide, hide_in_json};
use crate::source::{Tree, unknown};

pub const SECRET: &str = "it may be a secret, and a cluster file is kept in git; add it by hand if it is none";

/// A hidden value is marked like an unknown one, with this reason.
const REASON: &str = "a secret";

pub enum Withheld {
    Secret,
    /// With the reason.
    Unknown(String),
}

/// Why this value must not be written, if so.
pub fn withheld(position: Position, value: &Json) -> Option<Withheld> {
    marked_in(value).or_else(|| marked_in(&hide_in_json(position, value, &unknown::mark(REASON))))
}

/// For a document that is then taken apart, and each part given to `marked_in`.
pub fn mark_secrets(document: &mut Tree) {
    hide(Position::Section, document, &unknown::mark(REASON));
}

pub fn marked_in(value: &Json) -> Option<Withheld> {
    match unknown::reason_in(value)? {
        REASON => Some(Withheld::Secret),
        reason => Some(Withheld::Unknown(reason.to_owned())),
    }
}
