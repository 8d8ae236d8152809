//! kind's merge patches: RFC 7386, except that `certSANs` add up and v1beta4's flags merge by name.

use super::codes::KIND_DROPS;
use super::generate::named_value;
use crate::finding::Finding;
use crate::inputs::wrapper::is_unknown;
use crate::source::{Entry, Origin, Tree, unknown};

pub struct Merge<'a> {
    /// The document holds its flags as lists.
    pub is_v1beta4: bool,
    /// The patch names an `apiVersion`, so kind does not convert its flags.
    pub is_versioned: bool,
    pub findings: &'a mut Vec<Finding>,
}

impl Merge<'_> {
    pub fn mapping(&mut self, target: &mut Tree, patch: &Tree) {
        for entry in patch.entries() {
            match entry.key.as_str() {
                "extraArgs" | "kubeletExtraArgs" if self.is_v1beta4 => {
                    self.flags(target.slot(&entry.key, &entry.origin).items_mut(), entry);
                }
                "certSANs" => self.names(target.slot(&entry.key, &entry.origin).items_mut(), entry),
                _ => {
                    let old = target.entries_mut().extract_if(.., |old| old.key == entry.key).last();
                    let mut value = entry.value.clone();
                    if value.is_map() {
                        let entries = old.map(|mut old| std::mem::take(old.value.entries_mut()));
                        value = Tree::map(entries.unwrap_or_default(), entry.value.origin.clone());
                        self.mapping(&mut value, &entry.value);
                    }
                    if !value.is_null() {
                        target.entries_mut().push(Entry {
                            key: entry.key.clone(),
                            origin: entry.origin.clone(),
                            value,
                        });
                    }
                }
            }
        }
    }

    fn names(&mut self, names: &mut Vec<Tree>, patch: &Entry) {
        if is_unknown(&patch.value) {
            names.push(patch.value.clone());
        } else if !patch.value.is_list() && !patch.value.is_null() {
            let help = "write each name on a line of its own, after `- `";
            self.dropped(&patch.origin, &patch.key, "`certSANs` unless it is a list", help);
        }
        for name in patch.value.items() {
            if names.iter().all(|known| known.text() != name.text()) {
                names.push(name.clone());
            }
        }
    }

    fn flags(&mut self, flags: &mut Vec<Tree>, patch: &Entry) {
        const AS_LIST: &str = "write each flag as `- name: NAME` with `value: \"VALUE\"` below it";
        let Entry { key, origin, value } = patch;
        if value.is_map() && self.is_versioned || value.text().is_some() && !is_unknown(value) {
            return self.dropped(origin, key, &format!("`{key}` of a v1beta4 patch unless it is a list"), AS_LIST);
        }
        for flag in value.entries() {
            set_flag(flags, &flag.key, &flag.origin, Some(&flag.value).filter(|value| !value.is_null()));
        }
        for (index, item) in value.items().iter().enumerate().filter(|(_, item)| !is_unknown(item)) {
            let Some((name, at)) = item.at("/name").and_then(|name| Some((name.text()?, &name.origin))) else {
                self.dropped(&item.origin, key, &format!("an item of `{key}` that has no `name`"), AS_LIST);
                continue;
            };
            let is_known = unknown::reason(name).is_none();
            if item.entry("value").is_none() && flags.iter().all(|flag| flag.text_at("/name") != Some(name)) {
                self.dropped(at, name, &format!("`{name}`, which has no `value`"), AS_LIST);
            } else if is_known && value.items()[index + 1..].iter().any(|later| later.text_at("/name") == Some(name)) {
                let help = "join the values with commas, or add the second with `kubeadmConfigPatchesJSON6902`";
                self.dropped(at, name, &format!("this `{name}` for a later one of the same name"), help);
            }
            set_flag(flags, name, at, item.at("/value"));
        }
    }

    fn dropped(&mut self, at: &Origin, setting: &str, what: &str, help: &str) {
        self.findings.push(KIND_DROPS.error(at, format!("kind drops {what}")).setting(setting).help(help));
    }
}

/// With no value, the flag is taken out.
fn set_flag(flags: &mut Vec<Tree>, name: &str, at: &Origin, value: Option<&Tree>) {
    let index = flags.iter().position(|flag| flag.text_at("/name") == Some(name));
    match (index, value.map(|value| named_value(name, at, value.clone()))) {
        (Some(index), Some(flag)) => flags[index] = flag,
        (Some(index), None) => drop(flags.remove(index)),
        (None, flag) => flags.extend(flag),
    }
}
