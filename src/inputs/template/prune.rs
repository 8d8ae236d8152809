//! Takes what is not known out of a document, so that `import` writes no half of a setting.

use std::path::Path;

use crate::model::{Content, HostFile, HostFiles, LeftOut};
use crate::source::{Tree, Value, unknown};

const HELP: &str = "a placeholder stands for it; write it by hand";
/// Without these, kubeadm refuses the document. `import` writes none of their unknown values.
const NEEDED: [&str; 4] = ["apiVersion", "kind", "discovery", "etcd"];

pub fn prune_documents(documents: &mut [Tree], left_out: &mut Vec<LeftOut>) {
    for document in documents {
        let kind = document.text_at("/kind").unwrap_or_default().to_owned();
        prune(document, &kind, left_out);
    }
}

/// A patch with an unknown part is left out whole, since the rest of it may mean something else.
/// kubeadm's file, at `own_path`, may stand in the same folder.
pub fn prune_patches(documents: &[Tree], own_path: &str, files: &HostFiles, left_out: &mut Vec<LeftOut>) -> HostFiles {
    let folders: Vec<&str> = documents.iter().filter_map(|document| document.text_at("/patches/directory")).collect();
    let is_in = |path: &str, folder: &str| folder.starts_with('/') && Path::new(path).starts_with(folder);
    let mut pruned = files.clone();
    for (path, file) in files.iter() {
        let is_patch = path != own_path && folders.iter().any(|folder| is_in(path, folder));
        let is_known = matches!(&file.content, Content::Text(source) if unknown::reason(source.text()).is_none());
        if is_patch && !is_known {
            left_out.push(LeftOut::new("this patch", "not all of it is known; write it by hand", &file.origin));
            pruned.insert(path.to_owned(), HostFile { content: Content::Unknown(None), origin: file.origin.clone() });
        }
    }
    pruned
}

/// `name` is the key above the value.
fn prune(tree: &mut Tree, name: &str, left_out: &mut Vec<LeftOut>) {
    match &mut tree.value {
        Value::List(items) => items.retain(|item| {
            let is_known = unknown::reason_in(&item.to_json()).is_none();
            if !is_known {
                left_out.push(LeftOut::new(format!("an item of `{name}`"), HELP, &item.origin));
            }
            is_known
        }),
        Value::Map(entries) => entries.retain_mut(|entry| {
            if NEEDED.contains(&entry.key.as_str()) {
                return true;
            }
            let what = if unknown::reason(&entry.key).is_some() {
                format!("an entry of `{name}`")
            } else if entry.value.text().and_then(unknown::reason).is_some() {
                format!("`{}`", entry.key)
            } else {
                prune(&mut entry.value, &entry.key, left_out);
                return true;
            };
            left_out.push(LeftOut::new(what, HELP, &entry.origin));
            false
        }),
        Value::Null | Value::Scalar(_) => {}
    }
}
