//! kubeadm's patches, applied to trees so that every value keeps its origin.

mod json;
mod name;
mod strategic;

pub use name::{FileName, targets};
pub use strategic::merge_key;

use super::Inputs;
use crate::catalog::Component;
use crate::source::{Entry, Origin, Tree, Value, words};

words! {
    /// Named as it stands after the `+` in a file's name.
    PatchKind {
        Strategic = "strategic",
        /// RFC 7386.
        Merge = "merge",
        /// RFC 6902.
        Json = "json",
    }
}

/// One document of a patch file. That of the kubelet changes its config file; that of a static pod, its manifest.
#[derive(Clone, Debug)]
pub struct Patch {
    pub target: Component,
    pub kind: PatchKind,
    pub body: Tree,
}

/// Why kubeadm cannot apply a patch.
#[derive(Clone, Debug)]
pub struct PatchError {
    pub origin: Origin,
    pub message: String,
}

fn fail<T>(at: &Tree, message: impl Into<String>) -> Result<T, PatchError> {
    Err(PatchError { origin: at.origin.clone(), message: message.into() })
}

impl Patch {
    /// Leaves the document as it was if the patch fails.
    pub fn apply(&self, document: &mut Tree) -> Result<(), PatchError> {
        let mut patched = document.clone();
        match self.kind {
            PatchKind::Json => json::apply(&mut patched, &self.body)?,
            _ if !self.body.is_map() => {
                let (kind, shape) = (self.kind.name(), self.body.shape());
                return fail(&self.body, format!("a {kind} patch is a mapping, but this is {shape}"));
            }
            PatchKind::Merge => merge(&mut patched, &self.body),
            PatchKind::Strategic => strategic::merge_map(&mut patched, &self.body)?,
        }
        *document = patched;
        Ok(())
    }
}

pub(super) fn aimed_at<'a>(inputs: &Inputs<'a>, target: Component) -> impl Iterator<Item = &'a Patch> {
    inputs.patches.iter().filter(move |patch| patch.target == target)
}

fn merge(target: &mut Tree, patch: &Tree) {
    for entry in patch.entries() {
        match &entry.value.value {
            Value::Null => remove_key(target, &entry.key),
            Value::Map(_) => {
                if !target.get(&entry.key).is_some_and(Tree::is_map) {
                    put(target, entry, Tree::map(Vec::new(), entry.value.origin.clone()));
                }
                merge(target.slot(&entry.key, &entry.origin), &entry.value);
            }
            _ => put(target, entry, entry.value.clone()),
        }
    }
}

fn remove_key(map: &mut Tree, key: &str) {
    map.entries_mut().retain(|entry| entry.key != key);
}

/// Sets a value under the key of a patch's entry, which is then where the key was written.
fn put(map: &mut Tree, key: &Entry, value: Tree) {
    remove_key(map, &key.key);
    map.entries_mut().push(Entry { key: key.key.clone(), origin: key.origin.clone(), value });
}
