//! Writes findings for people and for programs.

mod checked;
mod github;
mod json;
mod quote;
mod sarif;
mod select;
mod size;
mod text;

pub use checked::Checked;
pub use github::to_github;
pub use json::{SCHEMA_VERSION, to_json};
pub use sarif::to_sarif;
pub use select::{CODES, select};
pub use size::size;
pub use text::{count, name_list, safe, summary, to_text};
