//! Writes findings for people and for programs.

mod json;
mod select;
mod text;

pub use json::{SCHEMA_VERSION, to_json};
pub use select::{CODES, select};
pub use text::{count, name_list, summary, to_text};
