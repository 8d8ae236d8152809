//! The strategic patch that turns what kubeadm would write into what is wanted.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use crate::source::{Entry, Tree, Value};

/// The keys to set, with a null for each key to remove. `None` if the two are equal.
pub fn mapping(from: &Tree, to: &Tree) -> Option<Tree> {
    let changed = to.entries().iter().filter_map(|entry| {
        let value = match from.get(&entry.key) {
            Some(old) if old.is_map() && entry.value.is_map() => mapping(old, &entry.value)?,
            Some(old) if old.to_json() == entry.value.to_json() => return None,
            _ => entry.value.clone(),
        };
        Some(Entry { value, ..entry.clone() })
    });
    let removed = from.entries().iter().filter(|entry| to.entry(&entry.key).is_none());
    let removed = removed.map(|entry| Entry::new(&entry.key, Tree { value: Value::Null, origin: to.origin.clone() }));
    let entries: Vec<Entry> = changed.chain(removed).collect();
    (!entries.is_empty()).then(|| Tree::map(entries, to.origin.clone()))
}

/// The same for a list whose items merge by `key`.
pub fn keyed_list(from: Option<&Tree>, to: Option<&Tree>, key: &str) -> Option<Tree> {
    let (from, to) = (from.map_or(&[][..], Tree::items), to.map_or(&[][..], Tree::items));
    let id = |item: &Tree| item.get(key).map(Tree::to_json);
    let kept: HashSet<_> = to.iter().map(id).collect();
    let before: HashMap<_, _> = from.iter().rev().map(|old| (id(old), old)).collect();
    let named = |item: &Tree, mut change: Tree| {
        change.entries_mut().insert(0, item.entry(key)?.clone());
        Some(change)
    };
    let removed = from.iter().filter(|old| !kept.contains(&id(old)));
    let removed = removed.filter_map(|old| named(old, Tree::from_json(&json!({"$patch": "delete"}), &old.origin)));
    let changed = to.iter().filter_map(|new| match before.get(&id(new)) {
        Some(old) => named(new, mapping(old, new)?),
        None => Some(new.clone()),
    });
    list(removed.chain(changed).collect())
}

/// With the origin of its first item. `None` if there is none.
pub fn list(items: Vec<Tree>) -> Option<Tree> {
    let origin = items.first()?.origin.clone();
    Some(Tree::list(items, origin))
}
