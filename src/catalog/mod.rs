//! Facts about each Kubernetes minor and component.

mod catalogs;
mod compare;
mod component;
mod convert;
mod effective;
mod facts;
mod flag;
pub mod go;
pub mod help;
mod history;
mod json_schema;
mod learn;
mod notes;
pub mod record;
mod schema;
mod slip;
mod value;
mod version;

pub use catalogs::{Catalogs, Program};
pub use compare::{Description, Difference};
pub use component::Component;
pub use facts::{Basis, Evidence, Facts, Gate, Plugin, Stage, Topic};
pub use flag::{Flag, FlagType, Repeat, Shape};
pub use history::Absence;
pub use learn::learn;
pub use notes::{Notes, PathUse, noted_names, notes};
pub use schema::{Field, FieldType, Schema, spell_api_version};
pub use version::{Minor, Version};
