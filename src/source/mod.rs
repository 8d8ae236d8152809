//! Input text, and values that remember where in it they were written.

mod derived;
mod encoded;
mod files;
mod inside;
mod marks;
mod metered;
mod origin;
mod pointer;
mod read;
mod secrets;
mod slips;
mod template;
mod text;
mod tree;
pub mod unknown;
mod words;
mod write;

pub use derived::Derived;
pub use encoded::{from_base64, from_gzip};
pub use files::{Files, MemoryFiles, normalise};
pub use marks::Marks;
pub use metered::Metered;
pub use origin::{Layer, Origin};
pub use pointer::{dotted, is_within, pointer_join, pointer_keys, pointer_parts};
pub(crate) use read::read_and_count;
pub use read::{FirstDocument, GoYaml, MAX_DEPTH, MAX_VALUES, Surprise, read_documents};
pub use secrets::{is_misspelt_secret, looks_secret, mask_line, mask_secrets, names_secret};
pub(crate) use slips::may_be_within;
pub use template::{Choice, Template};
pub use text::{InputError, MAX_FILE_BYTES, Place, Source, printable};
pub use tree::{Entry, Scalar, Tree, Value};
pub(crate) use words::words;
pub use write::to_yaml;
