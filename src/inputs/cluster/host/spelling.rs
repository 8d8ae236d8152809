//! Brings one layer's `host` to one spelling, so that the layers merge by what they mean.

use std::collections::HashMap;

use crate::finding::Finding;
use crate::inputs::cluster::codes::DUPLICATE_SETTING;
use crate::inputs::cluster::operator::Written;
use crate::inputs::cluster::read::Store;
use crate::model::cluster::Sysctl;
use crate::source::{Entry, Origin, Scalar, Tree, Value};

/// The tags of a scalar that was a `$file`. Its text is the local path.
const FILE: &str = "$file";
const SECRET_FILE: &str = "$secret";

/// Also reads each `$file`.
pub fn unify(host: &mut Tree, store: &mut Store, findings: &mut Vec<Finding>) {
    for section in entries(host) {
        match section.key.as_str() {
            "sysctls" => rename(&mut section.value, sysctl_key, findings),
            "modules" => {
                make_list(&mut section.value);
                use_underscores(&mut section.value);
            }
            "registries" => {
                rename(&mut section.value, registry_name, findings);
                for registry in entries(&mut section.value) {
                    endpoint(&mut registry.value, store, findings);
                }
            }
            _ => {}
        }
    }
}

/// The local path of a `$file`, and whether it is called a secret.
pub fn local_file(tree: &Tree) -> Option<(&str, bool)> {
    match &tree.value {
        Value::Scalar(Scalar { text, tag: Some(tag), .. }) if [FILE, SECRET_FILE].contains(&&**tag) => {
            Some((text.as_str(), &**tag == SECRET_FILE))
        }
        _ => None,
    }
}

/// Those of a mapping, or of the one that it gives to `$replace`.
fn entries(tree: &mut Tree) -> &mut [Entry] {
    let tree = unwrapped(tree);
    match &mut tree.value {
        Value::Map(entries) => entries,
        _ => &mut [],
    }
}

fn unwrapped(tree: &mut Tree) -> &mut Tree {
    if tree.entry("$replace").is_some() { tree.slot("$replace", &Origin::default()) } else { tree }
}

fn sysctl_key(written: &str) -> String {
    Sysctl::key(written.strip_prefix("/proc/sys/").unwrap_or(written))
}

fn registry_name(written: &str) -> String {
    (if written == "*" { "_default" } else { written }).to_owned()
}

fn rename(mapping: &mut Tree, spell: fn(&str) -> String, findings: &mut Vec<Finding>) {
    let mut seen: HashMap<String, (String, Origin)> = HashMap::new();
    let Value::Map(entries) = &mut unwrapped(mapping).value else { return };
    entries.retain_mut(|entry| {
        let key = if entry.key.starts_with('$') { entry.key.clone() } else { spell(&entry.key) };
        // A key that is repeated letter for letter has a finding already.
        if let Some((first, at)) = seen.insert(key.clone(), (entry.key.clone(), entry.origin.clone()))
            && first != entry.key
        {
            let finding = DUPLICATE_SETTING.error(&entry.origin, format!("`{key}` is written in two spellings"));
            findings.push(finding.setting(&key).related(&at, "first written here").help("keep one"));
            return false;
        }
        entry.key = key;
        true
    });
}

/// One item needs no brackets, and a stronger layer can add to it all the same.
fn make_list(tree: &mut Tree) {
    let tree = unwrapped(tree);
    if !tree.is_null() && !tree.is_list() && matches!(Written::read(tree), Ok(Written::Value(_))) {
        *tree = Tree::list(vec![tree.clone()], tree.origin.clone());
    }
}

/// The kernel makes no difference between `-` and `_` in a module's name.
fn use_underscores(tree: &mut Tree) {
    match &mut tree.value {
        Value::Scalar(scalar) => scalar.text = scalar.text.replace('-', "_"),
        Value::List(items) => items.iter_mut().for_each(use_underscores),
        Value::Map(entries) => entries.iter_mut().for_each(|entry| use_underscores(&mut entry.value)),
        Value::Null => {}
    }
}

/// A registry, its mirrors, or an edit of their list.
fn endpoint(tree: &mut Tree, store: &mut Store, findings: &mut Vec<Finding>) {
    if let Value::List(items) = &mut tree.value {
        return items.iter_mut().for_each(|item| endpoint(item, store, findings));
    }
    let Value::Map(entries) = &mut tree.value else { return };
    for entry in entries {
        match entry.key.as_str() {
            "ca" | "clientCert" | "clientKey" => {
                read_files(&mut entry.value, entry.key == "clientKey", store, findings);
                if entry.key == "ca" {
                    make_list(&mut entry.value);
                }
            }
            "mirrors" => {
                make_list(&mut entry.value);
                endpoint(&mut entry.value, store, findings);
            }
            key if key.starts_with('$') => endpoint(&mut entry.value, store, findings),
            _ => {}
        }
    }
}

fn read_files(tree: &mut Tree, is_key: bool, store: &mut Store, findings: &mut Vec<Finding>) {
    if let Ok(Written::File { path, secret }) = Written::read(tree) {
        let (is_secret, origin) = (is_key || secret == Some(true), path.origin.clone());
        let text = store.read_content(path.value.text().unwrap_or_default(), is_secret, &origin, findings);
        let tag = Some(Box::from(if is_secret { SECRET_FILE } else { FILE }));
        *tree = Tree { value: Value::Scalar(Scalar { text, plain: false, tag }), origin };
        return;
    }
    match &mut tree.value {
        Value::List(items) => items.iter_mut().for_each(|item| read_files(item, is_key, store, findings)),
        Value::Map(entries) => entries.iter_mut().for_each(|it| read_files(&mut it.value, is_key, store, findings)),
        Value::Null | Value::Scalar(_) => {}
    }
}
