//! From the text of a cluster file to checked layers.

pub mod addons;
pub mod backups;
mod components;
mod config;
mod content;
mod documents;
mod flags;
mod hooks;
pub mod http_proxy;
mod layout;
pub mod local;
mod node_settings;
mod passthrough;
mod presets;
mod settings;
pub mod shape;
mod store;

pub use components::{ComponentReader, Edit, Edits, takes};
pub use content::Content;
pub use documents::{API_VERSION, load};
pub use layout::{Block, Layout, Member, Pool};
pub use local::beside;
pub use node_settings::{NodeSettings, addresses, check_node_name};
pub use passthrough::{Passthrough, check_effects};
pub use presets::{PRESETS, preset};
pub use settings::ClusterSettings;
pub use store::Store;
