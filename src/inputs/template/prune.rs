//! Takes what is not known out of a document, so that `import` writes no half of a setting.

use crate::model::LeftOut;
use crate::source::{Tree, Value, unknown};

const HELP: &str = "a placeholder stands for it; write it by hand";
/// Without these, kubeadm refuses the document. `import` writes none of their unknown values.
const NEEDED: [&str; 4] = ["apiVersion", "kind", "discovery", "etcd"];

/// `name` is the key above the value.
pub(super) fn prune(tree: &mut Tree, name: &str, left_out: &mut Vec<LeftOut>) {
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
