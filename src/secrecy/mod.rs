//! What may be shown. A value is shown because its setting is known to hold no secret, and is hidden otherwise.

mod content;
mod documents;
mod lines;
mod plain;
mod position;
mod quote;
mod rows;
mod settings;
mod values;
mod vocabulary;

pub use content::{Secrecy, encrypted_with};
pub use position::Position;
pub use quote::{Quote, hide_in_message, quote};
pub use settings::is_secret_setting;
pub use values::{hide, hide_in_json};

/// Stands for a hidden text, whatever its length.
pub const MASK: &str = "***";
