//! What every input is read into. It knows none of them.

pub mod cluster;
mod conventions;
mod handover;
mod host_files;
mod resolved;
pub mod settle;
mod target;

pub use conventions::Conventions;
pub use handover::{Handover, LeftOut, Mends, NodeDetails};
pub use host_files::{Content, HostFile, HostFiles, MAX_NAMING_DEPTH, stops_component};
pub use resolved::{Beaten, Group, Host, Ignore, Resolved, Role, Setting, Settings};
pub use target::Target;
