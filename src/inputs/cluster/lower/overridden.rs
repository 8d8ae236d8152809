//! Finds written values that run on no node.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashSet;

use crate::catalog::Component;
use crate::finding::Finding;
use crate::inputs::cluster::codes::OVERRIDDEN_EVERYWHERE;
use crate::inputs::cluster::merge::{Loss, Merged};
use crate::source::{Layer, Origin, pointer_keys};

/// The component is absent for a value of `host`.
type Key = (Option<Component>, PathBuf, usize);

#[derive(Default)]
pub struct Overrides {
    lost: BTreeMap<Key, Loss>,
    kept: HashSet<Key>,
}

impl Overrides {
    pub fn add(&mut self, component: Option<Component>, merged: &Merged) {
        let key = |origin: &Origin| {
            origin.place.as_ref().map(|place| (component, place.path().to_owned(), place.bytes().start))
        };
        let mut waiting = vec![&merged.tree];
        while let Some(tree) = waiting.pop() {
            let origins = tree.entries().iter().map(|entry| &entry.origin).chain([&tree.origin]);
            self.kept.extend(origins.filter_map(key));
            waiting.extend(tree.children());
        }
        // A mirror is known by its URL, which may hold a login.
        let may_be_named = |loss: &&Loss| component.is_some() || !loss.inside_list;
        for loss in merged.losses.iter().filter(|loss| loss.value.origin.layer > Layer::Preset).filter(may_be_named) {
            let Some(key) = key(&loss.value.origin) else { continue };
            // A value that was carried here, such as a top-level gate, may well have exceptions.
            let is_exception = loss.value.origin.via.is_some()
                && (merged.tree.at(&loss.pointer).is_some() || merged.unset_at(&loss.pointer).is_some());
            if loss.whole && !is_exception {
                self.lost.entry(key).or_insert_with(|| loss.clone());
            } else {
                self.kept.insert(key);
            }
        }
    }

    /// `main_file` is the one that extends any others.
    pub fn findings(self, main_file: &std::path::Path) -> impl Iterator<Item = Finding> {
        self.lost.into_iter().filter_map(move |(key, loss)| {
            let is_for_overriding = key.1 != main_file && loss.by.place.as_ref().is_some_and(|by| by.path() != key.1);
            if is_for_overriding || self.kept.contains(&key) {
                return None;
            }
            let name = pointer_keys(&loss.pointer).skip(1).collect::<Vec<_>>().join(".");
            let finding =
                OVERRIDDEN_EVERYWHERE.warning(&loss.value.origin, format!("`{name}` is overridden on every node"));
            let finding = Finding { component: key.0, ..finding }.setting(name).related(&loss.by, "for example here");
            Some(finding.help("delete it, or the overrides"))
        })
    }
}
