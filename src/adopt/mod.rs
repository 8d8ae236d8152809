//! Finds every node of a running cluster, and describes it as a cluster file. Changes nothing.

mod images;
mod node;
mod proxy;
mod running;
mod survey;

pub use running::describe;
pub use survey::{Error, Survey, survey};
