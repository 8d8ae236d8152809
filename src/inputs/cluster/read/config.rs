//! Turns each `$file` in a config block into its path on the node.

use super::Store;
use crate::catalog::{Facts, Field, FieldType};
use crate::finding::Finding;
use crate::inputs::cluster::operator::{self, Written};
use crate::source::{Tree, Value, pointer_join};

pub fn place_files(tree: &mut Tree, pointer: &str, facts: &Facts, store: &mut Store, findings: &mut Vec<Finding>) {
    if let Ok(Written::File { path, secret }) = Written::read(tree) {
        let takes_text =
            |field: &Field| matches!(field.item().unwrap_or(field).kind, FieldType::String | FieldType::Any);
        let placed = match facts.field(pointer) {
            Some(field) if !takes_text(field) || pointer.ends_with("/args") => {
                Err(operator::not_a_path(field.name, &path.origin).into())
            }
            _ => store.place(path, facts.notes(pointer).secret_file.then_some(true).or(secret)),
        };
        let origin = path.origin.clone();
        *tree = placed.map(|path| Tree::string(path, origin.clone())).unwrap_or_else(|finding| {
            findings.push(*finding);
            operator::wrap("$unset", Tree::from_json(&true.into(), &origin))
        });
        return;
    }
    match &mut tree.value {
        Value::List(items) => {
            items.iter_mut().for_each(|item| place_files(item, &format!("{pointer}/0"), facts, store, findings));
        }
        Value::Map(entries) => {
            for entry in entries {
                let below =
                    if entry.key.starts_with('$') { pointer.to_owned() } else { pointer_join(pointer, &entry.key) };
                place_files(&mut entry.value, &below, facts, store, findings);
            }
        }
        Value::Null | Value::Scalar(_) => {}
    }
}
