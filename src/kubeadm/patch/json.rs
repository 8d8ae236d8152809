//! JSON patches, with the liberties of kubeadm's library: `replace` adds a missing key, and an index may be negative.

use super::{PatchError, fail, remove_key};
use crate::kubeadm::MAX_DOCUMENT_VALUES;
use crate::source::{Entry, MAX_DEPTH, Tree, Value, pointer_keys};

pub(super) fn apply(document: &mut Tree, patch: &Tree) -> Result<(), PatchError> {
    if !patch.is_list() {
        return fail(patch, format!("a json patch is a list of operations, but this is {}", patch.shape()));
    }
    patch.items().iter().try_for_each(|operation| operate(document, operation))
}

fn operate(document: &mut Tree, operation: &Tree) -> Result<(), PatchError> {
    let text = |key: &str| match operation.get(key).and_then(Tree::text) {
        Some(text) => Ok(text),
        None => fail(operation, format!("this operation has no `{key}`")),
    };
    let (op, path) = (text("op")?, text("path")?);
    let missing = |path: &str| {
        let message = format!("`{op}` does not apply: the target has no `{path}`");
        PatchError { origin: operation.get("path").unwrap_or(operation).origin.clone(), message }
    };
    let mut value = operation.get("value").cloned().unwrap_or_default();
    match op {
        "add" => {}
        "remove" => return take(document, path).map(drop).ok_or_else(|| missing(path)),
        "replace" => {
            if take(document, path).is_none() && parent(document, path).is_none_or(|(parent, _)| !parent.is_map()) {
                return Err(missing(path));
            }
        }
        "move" => value = take(document, text("from")?).ok_or(missing(text("from")?))?,
        "copy" => value = document.at(text("from")?).ok_or(missing(text("from")?))?.clone(),
        "test" if document.at(path).map(Tree::to_json).unwrap_or_default() == value.to_json() => return Ok(()),
        "test" => return fail(operation, format!("the `test` of `{path}` fails")),
        _ => return fail(operation, format!("`{op}` is no operation of a json patch")),
    }
    // `copy` can double a document with each operation.
    let is_too_large = op == "copy" && document.size() + value.size() > MAX_DOCUMENT_VALUES;
    if is_too_large || depth(&value) + pointer_keys(path).count() > MAX_DEPTH {
        return fail(operation, format!("this `{op}` makes the target larger than burgee can follow"));
    }
    add(document, path, value).ok_or_else(|| missing(path))
}

fn depth(tree: &Tree) -> usize {
    tree.children().map(|child| depth(child) + 1).max().unwrap_or(0)
}

/// The list or mapping that a path ends in, and the last key.
fn parent<'a>(document: &'a mut Tree, path: &str) -> Option<(&'a mut Tree, String)> {
    let mut keys: Vec<String> = pointer_keys(path).collect();
    let last = keys.pop()?;
    let child = |tree: &'a mut Tree, key: &String| match &mut tree.value {
        Value::List(items) => index(key, items.len()).map(|index| &mut items[index]),
        Value::Map(entries) => entries.iter_mut().rfind(|entry| entry.key == *key).map(|entry| &mut entry.value),
        _ => None,
    };
    Some((keys.iter().try_fold(document, child)?, last))
}

fn index(key: &str, length: usize) -> Option<usize> {
    let index: isize = key.parse().ok()?;
    if index < 0 { length.checked_add_signed(index) } else { Some(index as usize).filter(|index| *index < length) }
}

fn take(document: &mut Tree, path: &str) -> Option<Tree> {
    let (parent, key) = parent(document, path)?;
    if let Value::List(items) = &mut parent.value {
        return index(&key, items.len()).map(|index| items.remove(index));
    }
    let value = parent.get(&key)?.clone();
    remove_key(parent, &key);
    Some(value)
}

fn add(document: &mut Tree, path: &str, value: Tree) -> Option<()> {
    let (parent, key) = parent(document, path)?;
    match &mut parent.value {
        Value::List(items) if key == "-" => items.push(value),
        Value::List(items) => items.insert(index(&key, items.len() + 1)?, value),
        Value::Map(entries) => {
            entries.retain(|entry| entry.key != key);
            entries.push(Entry::new(key, value));
        }
        _ => return None,
    }
    Some(())
}
