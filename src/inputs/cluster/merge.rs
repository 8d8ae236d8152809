//! Lays written values over weaker ones, and remembers what lost.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::codes::{DUPLICATE_SETTING, IMPLICIT_LIST, MISSING_VALUE, NOT_IN_LIST};
use super::operator::{self, Written, operands};
use crate::catalog::Plugin;
use crate::finding::{Finding, MAX_NAME_BYTES, did_you_mean};
use crate::model::cluster::HttpProxy;
use crate::source::{Entry, Origin, Tree, Value, is_within, pointer_join};

/// What lies beneath a list that no layer has set.
pub enum Beneath {
    List(Vec<Tree>),
    /// The component has items of its own that it does not show.
    Implicit,
}

#[derive(Clone, Debug, Default)]
pub struct Merged {
    /// Free of operators. Each value's origin is that of its key.
    pub tree: Tree,
    /// Weakest first.
    pub losses: Vec<Loss>,
    /// Where each `$unset` that still holds was written, by JSON pointer.
    pub unset: BTreeMap<String, Origin>,
    /// The pointers at which `$replace` has cut off the weaker layers.
    pub replaced: BTreeSet<String>,
    /// The component's own. Taking a default one out of the enabled ones does not turn it off.
    pub admission_plugins: &'static [Plugin],
}

/// A scalar or list that a stronger layer changed.
#[derive(Clone, Debug)]
pub struct Loss {
    pub pointer: String,
    pub value: Tree,
    pub by: Origin,
    /// Nothing of it is left, as opposed to being edited or repeated.
    pub whole: bool,
    /// It was part of a list's item. The list has a loss of its own.
    pub inside_list: bool,
}

impl Loss {
    fn new(pointer: String, value: Tree, by: &Origin) -> Self {
        Self { pointer, value, by: by.clone(), whole: true, inside_list: false }
    }
}

impl Merged {
    pub fn over(base: Tree) -> Self {
        Self { tree: base, ..Self::default() }
    }

    pub fn merge(&mut self, entry: &Entry, beneath: &dyn Fn(&str) -> Beneath, findings: &mut Vec<Finding>) {
        let mut tree = std::mem::take(&mut self.tree);
        Merge { record: self, beneath, findings, inside_list: false }.entry(&mut tree, "", entry);
        self.tree = tree;
    }

    /// For settings whose lists start out empty.
    pub fn merge_plain(&mut self, entry: &Entry, findings: &mut Vec<Finding>) {
        self.merge(entry, &|_| Beneath::List(Vec::new()), findings);
    }

    /// Forgets all that was written under a top-level key, and starts again from `base`.
    pub fn reset(&mut self, key: &str, base: Option<&Tree>, by: &Origin) {
        let pointer = pointer_join("", key);
        if let Some(old) = self.tree.remove(&pointer) {
            let written = leaves(&old, &pointer).into_iter().filter(|(_, leaf)| leaf.origin.is_written());
            self.losses.extend(written.map(|(pointer, leaf)| Loss::new(pointer, leaf.clone(), by)));
        }
        self.forget_below(&pointer);
        if let Some(base) = base {
            self.tree.set(&pointer, base.clone());
        }
    }

    /// Whether a `$replace` at or above this pointer has cut off the weaker layers.
    pub fn is_replaced(&self, pointer: &str) -> bool {
        self.replaced.iter().any(|above| is_within(pointer, above))
    }

    pub fn unset_at(&self, pointer: &str) -> Option<&Origin> {
        self.unset.iter().find(|(above, _)| is_within(pointer, above)).map(|(_, origin)| origin)
    }

    fn forget_below(&mut self, pointer: &str) {
        self.unset.retain(|below, _| !is_within(below, pointer));
        self.replaced.retain(|below| !is_within(below, pointer));
    }
}

/// A value itself if it is a scalar or list, or else every one below it, with its pointer.
fn leaves<'a>(tree: &'a Tree, pointer: &str) -> Vec<(String, &'a Tree)> {
    match tree.value {
        Value::Map(_) | Value::Null => {
            tree.leaves().into_iter().map(|(below, leaf)| (format!("{pointer}{below}"), leaf)).collect()
        }
        _ => vec![(pointer.to_owned(), tree)],
    }
}

/// The key by which a list's items merge, and the value that it has when left out.
fn merge_key(list: &str) -> Option<(&'static str, Option<&'static str>)> {
    match list {
        "profiles" => Some(("schedulerName", Some("default-scheduler"))),
        "pluginConfig" | "volumes" => Some(("name", None)),
        "files" => Some(("to", None)),
        _ => None,
    }
}

/// What makes two items of a list the same item.
fn identity(list: &str, item: &Tree) -> String {
    let item = item.get("$replace").unwrap_or(item);
    let (key, fallback) = merge_key(list).unwrap_or(if list == "mirrors" { ("url", Some("")) } else { ("name", None) });
    let name = item.text().or_else(|| item.get(key)?.text()).or(fallback);
    name.map_or_else(|| item.to_json().to_string(), str::to_owned)
}

/// An item's identity for a message. A mirror's may hold a login.
fn shown(list: &str, identity: &str) -> String {
    if list == "mirrors" { HttpProxy::shown(identity) } else { identity.to_owned() }
}

struct Merge<'a> {
    record: &'a mut Merged,
    beneath: &'a dyn Fn(&str) -> Beneath,
    findings: &'a mut Vec<Finding>,
    inside_list: bool,
}

impl Merge<'_> {
    fn entry(&mut self, parent: &mut Tree, parent_pointer: &str, entry: &Entry) {
        let pointer = pointer_join(parent_pointer, &entry.key);
        // The catalog judges the names of flags and fields.
        if !matches!(parent_pointer, "/flags" | "/config") && entry.value.entry("$unset").is_some() {
            self.findings.extend(mistyped_unset(entry, parent.entries().iter().map(|sibling| sibling.key.as_str())));
        }
        let slot = parent.slot(&entry.key, &entry.origin);
        let weaker = std::mem::take(slot);
        *slot = self.value(weaker, &entry.value, entry, &pointer);
        let (gone, origin) = (slot.is_null(), slot.origin.clone());
        let entries = parent.entries_mut();
        let Some(index) = entries.iter().rposition(|own| own.key == entry.key) else { return };
        if gone {
            entries.remove(index);
        } else {
            entries[index].origin = origin;
        }
    }

    fn value(&mut self, weaker: Tree, written: &Tree, entry: &Entry, pointer: &str) -> Tree {
        let at = &entry.origin;
        let merged = match Written::read(written) {
            Err(finding) => return self.keep(weaker, *finding),
            Ok(Written::File { .. }) => return self.keep(weaker, operator::not_a_path(&entry.key, at)),
            Ok(Written::Value(value)) if value.is_null() => return self.keep(weaker, missing_value(entry)),
            Ok(Written::Unset) => {
                self.lose(&weaker, None, pointer, at);
                self.record.forget_below(pointer);
                self.record.unset.insert(pointer.to_owned(), at.clone());
                return Tree::default();
            }
            Ok(Written::Replace(value)) => {
                self.lose(&weaker, Some(value), pointer, at);
                self.record.forget_below(pointer);
                self.record.replaced.insert(pointer.to_owned());
                self.value(Tree::default(), value, entry, pointer)
            }
            Ok(Written::Edit(edits)) => self.edit(weaker, &edits, entry, pointer),
            Ok(Written::Value(value)) if value.is_map() => return self.mapping(weaker, value, at, pointer),
            Ok(Written::Value(value)) if value.is_list() && merge_key(&entry.key).is_some() => {
                let mut items = self.list_to_edit(weaker, entry, pointer).unwrap_or_default();
                self.put(&mut items, value.items(), false, entry, pointer);
                Tree::list(items, at.clone())
            }
            Ok(Written::Value(value)) => {
                self.lose(&weaker, Some(value), pointer, at);
                self.fresh(value, entry, pointer)
            }
        };
        self.record.unset.remove(pointer);
        merged
    }

    fn keep(&mut self, weaker: Tree, finding: Finding) -> Tree {
        self.findings.push(finding);
        weaker
    }

    fn mapping(&mut self, mut weaker: Tree, written: &Tree, at: &Origin, pointer: &str) -> Tree {
        if !weaker.is_map() {
            self.lose(&weaker, None, pointer, at);
        }
        weaker.entries_mut();
        weaker.origin = at.clone();
        for entry in written.entries() {
            self.entry(&mut weaker, pointer, entry);
        }
        let emptied = weaker.entries().is_empty() && !written.entries().is_empty();
        if emptied { Tree::default() } else { weaker }
    }

    /// A scalar, or a list with any operators inside its items worked off.
    fn fresh(&mut self, value: &Tree, entry: &Entry, pointer: &str) -> Tree {
        if !value.is_list() {
            return Tree { value: value.value.clone(), origin: entry.origin.clone() };
        }
        let items = value.items().iter().map(|item| self.item(Tree::default(), item, entry, pointer));
        Tree::list(items.filter(|item| !item.is_null()).collect(), entry.origin.clone())
    }

    fn item(&mut self, weaker: Tree, item: &Tree, list: &Entry, pointer: &str) -> Tree {
        let pointer = pointer_join(pointer, &identity(&list.key, item));
        let holder = Entry { key: format!("{}[]", list.key), origin: item.origin.clone(), value: Tree::default() };
        let was_inside = std::mem::replace(&mut self.inside_list, true);
        let merged = self.value(weaker, item, &holder, &pointer);
        self.inside_list = was_inside;
        merged
    }

    fn edit(&mut self, weaker: Tree, edits: &[&Entry], entry: &Entry, pointer: &str) -> Tree {
        if !weaker.is_list() && !weaker.is_null() {
            return self.keep(weaker, operator::not_a_list(&entry.key, &entry.origin));
        }
        let Some(mut items) = self.list_to_edit(weaker, entry, pointer) else {
            let message = format!("`{}` has built-in items when it is unset, and they cannot be edited", entry.key);
            let finding = IMPLICIT_LIST.error(&entry.origin, message).setting(&entry.key).help("write the whole list");
            return self.keep(Tree::default(), finding);
        };
        for edit in edits {
            match edit.key.as_str() {
                "$remove" => operands(edit).iter().for_each(|item| self.remove(&mut items, item, entry)),
                key => self.put(&mut items, operands(edit), key == "$prepend", entry, pointer),
            }
        }
        Tree::list(items, entry.origin.clone())
    }

    fn list_to_edit(&mut self, weaker: Tree, entry: &Entry, pointer: &str) -> Option<Vec<Tree>> {
        if weaker.is_list() {
            let items = weaker.items().to_vec();
            let loss = Loss::new(pointer.to_owned(), weaker, &entry.origin);
            self.record.losses.push(Loss { whole: false, inside_list: self.inside_list, ..loss });
            return Some(items);
        }
        match (self.beneath)(pointer) {
            _ if self.record.is_replaced(pointer) => Some(Vec::new()),
            Beneath::List(items) => Some(items),
            Beneath::Implicit => None,
        }
    }

    /// Adds items, merging each into the one of the same identity. `to_front` also moves that one.
    fn put(&mut self, items: &mut Vec<Tree>, written: &[Tree], to_front: bool, list: &Entry, pointer: &str) {
        let mut seen = HashSet::new();
        let known: HashSet<String> = items.iter().map(|own| identity(&list.key, own)).collect();
        for item in written {
            let name = identity(&list.key, item);
            let is_it = |own: &Tree| identity(&list.key, own) == name;
            let index = known.contains(&name).then(|| items.iter().position(is_it)).flatten();
            if !seen.insert(name.clone()) {
                if item.is_map() {
                    let name = shown(&list.key, &name);
                    let finding = DUPLICATE_SETTING.error(&item.origin, format!("`{}` has `{name}` twice", list.key));
                    self.findings.push(finding.setting(&list.key).help("join the two into one item"));
                }
                continue;
            }
            let weaker = index.map(|index| items.remove(index)).unwrap_or_default();
            let merged = self.item(weaker, item, list, pointer);
            let place = if to_front { seen.len() - 1 } else { index.unwrap_or(items.len()) };
            if !merged.is_null() {
                items.insert(place.min(items.len()), merged);
            }
        }
    }

    fn remove(&mut self, items: &mut Vec<Tree>, item: &Tree, list: &Entry) {
        let name = identity(&list.key, item);
        let names: Vec<String> = items.iter().map(|own| identity(&list.key, own)).collect();
        if names.contains(&name) {
            return items.retain(|own| identity(&list.key, own) != name);
        }
        let name = shown(&list.key, &name);
        let names: Vec<String> = names.iter().map(|own| shown(&list.key, own)).collect();
        let message = format!("`{}` has no `{name}` to remove", list.key);
        let is_default = |plugin: &Plugin| plugin.on_by_default && plugin.name == name;
        let finding = if list.key == "enable-admission-plugins" && self.record.admission_plugins.iter().any(is_default)
        {
            let help = format!("`{name}` is on by default; add it to `disable-admission-plugins`");
            NOT_IN_LIST.error(&item.origin, message).help(help)
        } else {
            let help = did_you_mean(&name, names.iter().map(String::as_str))
                .unwrap_or_else(|| format!("the weaker list is [{}]", names.join(", ")));
            NOT_IN_LIST.warning(&item.origin, message).help(help)
        };
        self.findings.push(finding.setting(&list.key));
    }

    fn lose(&mut self, weaker: &Tree, winner: Option<&Tree>, pointer: &str, by: &Origin) {
        for (below, leaf) in leaves(weaker, pointer) {
            let successor = winner.and_then(|winner| winner.at(&below[pointer.len()..]));
            let whole = successor.is_none_or(|successor| successor.to_json() != leaf.to_json());
            let loss = Loss::new(below, leaf.clone(), by);
            self.record.losses.push(Loss { whole, inside_list: self.inside_list, ..loss });
        }
    }
}

pub fn missing_value(entry: &Entry) -> Finding {
    MISSING_VALUE
        .error(&entry.origin, format!("`{}` has no value", entry.key))
        .setting(&entry.key)
        .help("check the indentation below it, or write a value; `\"\"` is empty text, `{$unset: true}` removes")
}

/// An `$unset` of a key that is not there, beside one that is all but the same.
pub fn mistyped_unset<'a>(entry: &Entry, keys: impl Iterator<Item = &'a str>) -> Option<Finding> {
    let distance = |key: &str| (strsim::osa_distance(&key.to_lowercase(), &entry.key.to_lowercase()), key != entry.key);
    let keys = keys.filter(|key| key.len() <= MAX_NAME_BYTES && key.len().abs_diff(entry.key.len()) <= 2);
    let meant = keys.min_by_key(|key| distance(key)).filter(|key| *key != entry.key && distance(key).0 <= 2)?;
    let finding = NOT_IN_LIST.warning(&entry.origin, format!("there is no `{}` to unset", entry.key));
    Some(finding.setting(&entry.key).help(format!("did you mean `{meant}`?")))
}
