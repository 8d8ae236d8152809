//! What a component is started with.

use crate::source::{Origin, Tree};

/// One `--name=value` on a command line.
#[derive(Clone, Debug)]
pub struct Arg {
    /// As it is after the first two dashes, mistakes included.
    pub name: String,
    /// `None` for a bare `--name`.
    pub value: Option<String>,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The final command line, in order.
    pub args: Vec<Arg>,
    /// Arguments that were replaced or removed on the way there, weakest first.
    pub dropped_args: Vec<Arg>,
    /// The component's config file, if it has one and its content is known.
    pub config: Option<Tree>,
    /// Config values that were replaced or removed on the way, by JSON pointer, weakest first.
    pub dropped_config: Vec<(String, Tree)>,
    /// A static pod's manifest.
    pub pod: Option<Tree>,
}
