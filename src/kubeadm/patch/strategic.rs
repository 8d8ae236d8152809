//! Strategic merge patches of a Pod or a KubeletConfiguration.

use super::{PatchError, fail, put, remove_key};
use crate::source::{Entry, Tree, Value};

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const DELETE_FROM: &str = "$deleteFromPrimitiveList/";
const SET_ORDER: &str = "$setElementOrder/";

/// The key by which a list's items are matched. Every other list is replaced whole.
pub fn merge_key(list: &str) -> Option<&'static str> {
    match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "volumes"
        | "env"
        | "imagePullSecrets"
        | "schedulingGates"
        | "resourceClaims" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        "volumeDevices" => Some("devicePath"),
        "ports" => Some("containerPort"),
        "hostAliases" => Some("ip"),
        "topologySpreadConstraints" => Some("topologyKey"),
        "ownerReferences" => Some("uid"),
        _ => None,
    }
}

pub(super) fn merge_map(target: &mut Tree, patch: &Tree) -> Result<(), PatchError> {
    if let Some(directive) = patch.get(DIRECTIVE) {
        *target = match directive.text() {
            Some("replace") => plain(patch),
            Some("delete") => Tree::map(Vec::new(), patch.origin.clone()),
            _ => return fail(directive, "`$patch` in a mapping is `replace` or `delete`"),
        };
        return Ok(());
    }
    if let Some(retained) = patch.get(RETAIN_KEYS) {
        target.entries_mut().retain(|entry| retained.items().iter().any(|key| key.text() == Some(&entry.key)));
    }
    let standing = patch.entries().iter().filter(|a| patch.entry(&a.key).is_some_and(|last| std::ptr::eq(last, *a)));
    standing.into_iter().try_for_each(|entry| merge_entry(target, entry))
}

fn merge_entry(target: &mut Tree, entry: &Entry) -> Result<(), PatchError> {
    let (key, patch) = (entry.key.as_str(), &entry.value);
    if let Some(list) = key.strip_prefix(DELETE_FROM) {
        if target.get(list).is_some_and(Tree::is_list) {
            let stays = |item: &Tree| !patch.items().iter().any(|gone| gone.to_json() == item.to_json());
            target.slot(list, &entry.origin).items_mut().retain(stays);
        }
        return Ok(());
    }
    if key == RETAIN_KEYS || key.starts_with(SET_ORDER) {
        return Ok(());
    }
    match (target.get(key).map(|old| &old.value), &patch.value, merge_key(key)) {
        (_, Value::Null, _) => remove_key(target, key),
        (Some(Value::Map(_)), Value::Map(_), _) => merge_map(target.slot(key, &entry.origin), patch)?,
        (Some(Value::List(_)), Value::List(items), Some(by)) => {
            merge_list(target.slot(key, &entry.origin).items_mut(), items, by)?;
        }
        _ if patch.get(DIRECTIVE).is_some() => remove_key(target, key),
        _ => put(target, entry, plain(patch)),
    }
    Ok(())
}

fn merge_list(target: &mut Vec<Tree>, patch: &[Tree], by: &str) -> Result<(), PatchError> {
    let identity = |item: &Tree| item.get(by).map(Tree::to_json);
    let mut items = Vec::new();
    for item in patch {
        match item.get(DIRECTIVE).map(Tree::text) {
            Some(Some("replace")) => {
                *target = patch.iter().filter(|item| item.get(DIRECTIVE).is_none()).map(plain).collect();
                return Ok(());
            }
            _ if identity(item).is_none() => return fail(item, format!("this item has no `{by}` to be merged by")),
            Some(Some("delete")) => target.retain(|old| identity(old) != identity(item)),
            Some(_) => return fail(item, "`$patch` in a list is `replace` or `delete`"),
            None => items.push(item),
        }
    }
    // Each item keeps its old position, if it had one, for `interleave`.
    let mut untouched: Vec<_> = std::mem::take(target).into_iter().enumerate().collect();
    let mut touched: Vec<(Option<usize>, Tree)> = Vec::new();
    for item in items {
        if let Some(index) = untouched.iter().position(|(_, old)| identity(old) == identity(item)) {
            let (position, old) = untouched.remove(index);
            touched.push((Some(position), old));
        }
        match touched.iter_mut().find(|(_, old)| identity(old) == identity(item)) {
            Some((_, old)) => merge_item(old, item, by)?,
            None => touched.push((None, plain(item))),
        }
    }
    *target = interleave(untouched, touched);
    Ok(())
}

/// The key that found the item is not a value that the patch sets, so it keeps its origin.
fn merge_item(old: &mut Tree, item: &Tree, by: &str) -> Result<(), PatchError> {
    let mut changes = item.clone();
    remove_key(&mut changes, by);
    merge_map(old, &changes)
}

/// The patch's items in its order; any other item goes before one of them only if it stood before it.
fn interleave(untouched: Vec<(usize, Tree)>, touched: Vec<(Option<usize>, Tree)>) -> Vec<Tree> {
    let mut untouched = untouched.into_iter().peekable();
    let mut merged = Vec::new();
    for (position, item) in touched {
        while let Some((_, earlier)) = untouched.next_if(|(other, _)| Some(*other) < position) {
            merged.push(earlier);
        }
        merged.push(item);
    }
    merged.extend(untouched.map(|(_, item)| item));
    merged
}

/// A part of a patch that has nothing to merge with, without its nulls and directives.
fn plain(patch: &Tree) -> Tree {
    let origin = patch.origin.clone();
    match &patch.value {
        Value::List(items) => {
            Tree::list(items.iter().filter(|item| item.get(DIRECTIVE).is_none()).map(plain).collect(), origin)
        }
        Value::Map(entries) => {
            let values = entries.iter().filter(|entry| !entry.value.is_null() && !entry.key.starts_with('$'));
            Tree::map(values.map(|entry| Entry { value: plain(&entry.value), ..entry.clone() }).collect(), origin)
        }
        _ => patch.clone(),
    }
}
