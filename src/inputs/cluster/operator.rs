//! The `$` operators, and what a written value asks for.

use super::codes::INVALID_OPERATOR;
use crate::finding::{Finding, did_you_mean};
use crate::source::{Entry, Origin, Tree};

const EDITS: [&str; 3] = ["$remove", "$prepend", "$add"];
const OPERATORS: [&str; 7] = ["$add", "$prepend", "$remove", "$replace", "$unset", "$file", "$secret"];

pub enum Written<'a> {
    Value(&'a Tree),
    Unset,
    Replace(&'a Tree),
    /// `$remove`, `$prepend` and `$add`, in that order.
    Edit(Vec<&'a Entry>),
    File {
        path: &'a Entry,
        secret: Option<bool>,
    },
}

impl<'a> Written<'a> {
    pub fn read(tree: &'a Tree) -> Result<Self, Box<Finding>> {
        let entries = tree.entries();
        let Some(first) = entries.iter().find(|entry| entry.key.starts_with('$')) else { return Ok(Self::Value(tree)) };
        let refuse = |entry: &Entry, message: String, help: String| {
            Err(Box::new(INVALID_OPERATOR.error(&entry.origin, message).setting(&entry.key).help(help)))
        };
        if let Some(odd) = entries.iter().find(|entry| entry.key.starts_with('$') && !OPERATORS.contains(&&*entry.key))
        {
            let help = did_you_mean(&odd.key, OPERATORS)
                .unwrap_or_else(|| format!("the operators are {}", OPERATORS.join(", ")));
            return refuse(odd, format!("unknown operator `{}`", odd.key), help);
        }
        let companions: &[&str] = match first.key.as_str() {
            "$file" | "$secret" => &["$file", "$secret"],
            "$replace" | "$unset" => &[&first.key],
            _ => &EDITS,
        };
        if let Some(odd) = entries.iter().find(|entry| !companions.contains(&&*entry.key)) {
            return refuse(
                odd,
                format!("`{}` cannot stand beside `{}`", odd.key, first.key),
                "keep one of them".into(),
            );
        }
        match first.key.as_str() {
            "$unset" if first.value.to_json() == true => Ok(Self::Unset),
            "$unset" => {
                refuse(first, "`$unset` takes only `true`".into(), "to keep the weaker value, delete this".into())
            }
            "$replace" => Ok(Self::Replace(&first.value)),
            "$file" | "$secret" => {
                let Some(path) = tree.entry("$file").filter(|path| path.value.text().is_some()) else {
                    return refuse(first, "`$file` with a path is needed here".into(), "write `{$file: PATH}`".into());
                };
                match tree.get("$secret").map_or(Some(None), |secret| secret.to_json().as_bool().map(Some)) {
                    Some(secret) => Ok(Self::File { path, secret }),
                    None => {
                        refuse(first, "`$secret` takes `true` or `false`".into(), "put the secret in the file".into())
                    }
                }
            }
            _ => Ok(Self::Edit(EDITS.iter().filter_map(|key| tree.entry(key)).collect())),
        }
    }
}

/// `{OPERATOR: value}`.
pub fn wrap(operator: &str, value: Tree) -> Tree {
    let origin = value.origin.clone();
    Tree::map(vec![Entry::new(operator, value)], origin)
}

/// The items that an edit names. One item needs no brackets.
pub fn operands(edit: &Entry) -> &[Tree] {
    if edit.value.is_list() { edit.value.items() } else { std::slice::from_ref(&edit.value) }
}

pub fn not_a_list(name: &str, at: &Origin) -> Finding {
    INVALID_OPERATOR
        .error(at, format!("`{name}` is not a list, so it has no items to add or remove"))
        .setting(name)
        .help("write the value itself; a mapping merges key by key, and `{$unset: true}` removes a key")
}

pub fn not_a_path(name: &str, at: &Origin) -> Finding {
    INVALID_OPERATOR
        .error(at, format!("`$file` gives a path on the node, which `{name}` does not take"))
        .setting(name)
        .help("write the value itself, or place the file with `files`")
}
