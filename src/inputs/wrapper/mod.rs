//! What the tools have in common that write kubeadm's configuration from an input of their own.
//!
//! Such a reader decodes its input by a [`Shape`], gives each node's documents to an [`Outcome`], and collects
//! those in [`Parts`].

mod config_files;
mod decoder;
mod outcome;
mod parts;
mod shape;

use std::cell::Cell;

pub use config_files::{KUBELET_CONFIG, read_scheduler_config, replaced_leaves, resettle};
pub use decoder::{Decoder, drop_repeated_keys};
pub use outcome::{Node, Outcome, Supply};
pub use parts::{Parts, Release};
pub use shape::{Key, Shape, key, lacking};

use super::{Given, Resolution};
use crate::catalog::Component;
use crate::finding::{Code, Finding, MALFORMED};
use crate::kubeadm::{Patch, PatchError, PatchKind};
use crate::source::{Origin, Tree, unknown};

pub static NOT_IMPORTABLE: Code = Code {
    name: "not-importable",
    summary: "`import` makes no cluster file from this kind of input",
    details: "A cluster file describes machines that burgee drives over ssh. Cluster API replaces its machines by \
              itself, and kind's nodes are containers, so neither names any. `check` and `explain` read both.",
    example: "burgee import kind.yaml -o cluster.yaml\n",
};

/// `why` says what the input has in place of machines.
pub fn refuse_import(given: &Given, why: &str) -> Resolution {
    let finding = NOT_IMPORTABLE.error(&Origin::of_path(given.input.path()), format!("this is not imported: {why}"));
    Resolution::refused(finding.help("`burgee explain` lists its settings, and `burgee adopt` reads nodes that run"))
}

/// Bounds the work of one input, in which every patch may apply to every node.
#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    const VALUES: usize = 5_000_000;
    /// To resolve a group takes about as long as to copy this many values.
    const VALUES_A_GROUP: usize = 2_500;

    /// Whether there is still room to go through these values.
    pub fn allows(&self, values: usize) -> bool {
        self.0.update(|spent| spent.saturating_add(values));
        self.0.get() <= Self::VALUES
    }

    pub fn allows_group(&self) -> bool {
        self.allows(Self::VALUES_A_GROUP)
    }

    fn refusal(&self, given: &Given) -> Option<Finding> {
        if self.allows(0) {
            return None;
        }
        let message = "this holds more kinds of node, or more patches, than burgee resolves in one input";
        Some(MALFORMED.error(&Origin::of_path(given.input.path()), message).help("split the file"))
    }
}

/// Applies a patch with kubeadm's library, which these tools use too.
pub fn patch(document: &mut Tree, kind: PatchKind, body: Tree) -> Result<(), PatchError> {
    // The target only tells kubeadm which document to take.
    Patch { target: Component::Kubelet, kind, body }.apply(document)
}

pub fn is_unknown(value: &Tree) -> bool {
    value.text().and_then(unknown::reason).is_some()
}

/// The text at a pointer, unless it is empty or unknown.
pub fn known_text<'a>(tree: &'a Tree, pointer: &str) -> Option<&'a str> {
    tree.text_at(pointer).filter(|text| !text.is_empty() && unknown::reason(text).is_none())
}

/// A scalar's text with its placeholders as they stand in the file.
pub fn as_written(value: &Tree) -> &str {
    match &value.origin.place {
        Some(place) if is_unknown(value) => place.written().trim().trim_matches(['"', '\'']),
        _ => value.text().unwrap_or_default(),
    }
}

pub fn unknown_value(reason: &str, at: &Origin) -> Tree {
    Tree::string(unknown::mark(reason), at.clone())
}

/// Where the key at a pointer is written, or else the nearest value above it.
pub fn key_origin<'a>(tree: &'a Tree, pointer: &str) -> &'a Origin {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return &tree.origin };
    match tree.at(parent).and_then(|parent| parent.entry(key)) {
        Some(entry) => &entry.origin,
        None => key_origin(tree, parent),
    }
}

/// Whether one of two names is the other with a slip of the hand.
pub fn is_slip(one: &str, other: &str) -> bool {
    let is_comparable = one.len().max(other.len()) <= crate::finding::MAX_NAME_BYTES;
    let without_digits = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    is_comparable && without_digits(one) != without_digits(other) && strsim::osa_distance(one, other) == 1
}
