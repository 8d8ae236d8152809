//! Finds every node of a running cluster, and describes it as a cluster file. Changes nothing.

mod discover;
mod host;
mod images;
mod node;
mod proxy;
mod running;

pub use discover::{Discovered, Error, discover};
pub use running::describe;
