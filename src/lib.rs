//! The library behind the `burgee` command. It is not a public API: its items are exported for the
//! project's own tests and tools, and change without notice.
#![doc(hidden)]

pub mod adopt;
pub mod archive;
pub mod catalog;
pub mod check;
pub mod cli;
pub mod execute;
pub mod explain;
pub mod finding;
pub mod images;
pub mod import;
pub mod inputs;
pub mod kubeadm;
pub mod model;
pub mod observe;
pub mod plan;
pub mod remote;
pub mod render;
pub mod report;
pub mod run;
pub mod secrecy;
pub mod source;
pub mod status;
