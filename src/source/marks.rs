//! Which stretches of a source may be quoted. `secrecy` works them out, once for each source.

use std::ops::Range;

/// Both lists are in order. A byte that is in neither is punctuation, or a comment.
#[derive(Default)]
pub struct Marks {
    pub shown: Vec<Range<usize>>,
    /// Each with its text as it is read, which a message may repeat. These win over `shown`.
    pub hidden: Vec<(Range<usize>, String)>,
}
