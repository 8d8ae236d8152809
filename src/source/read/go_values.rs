//! The values that Kubernetes' reader of YAML, go-yaml v2, makes of scalars and mappings.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use granit_parser::{ScalarStyle, Tag};
use serde_json::Value as Json;

use super::{Dialect, bytes_of, entry, is_merge_key, merged_maps, refuse};
use crate::source::{Entry, InputError, Origin, Scalar, Source, Tree, Value};

/// Text that go-yaml takes without a word, and not as it looks.
#[derive(Debug)]
pub enum Surprise {
    /// The `<<` at `merge` replaces a key that the mapping has above it.
    MergeBeatsKey { key: String, at: Origin, merge: Origin },
    /// The `<<` at `merge` replaces a key that an earlier `<<` brought.
    MergeBeatsMerge { key: String, at: Origin, merge: Origin },
    /// A key such as `on` or `010` is read as a bool or a number, and then spelt anew.
    RetypedKey { key: String, at: Origin },
    /// A number with a leading zero.
    Octal { key: String, at: Origin },
    /// A character that ends a line in the middle of what an editor shows as one.
    HiddenBreak { character: char, at: Origin },
}

#[derive(Default)]
pub(super) struct Go {
    pub surprises: Vec<Surprise>,
}

/// Entries that are set in one go: those of one merged mapping, or else the mapping's own.
#[derive(Clone, Copy, PartialEq)]
enum Batch {
    Own,
    /// The index of the `<<` among the mapping's, and of the merged mapping in its list.
    Merged(usize, usize),
}

impl Dialect for Go {
    fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, &'static str> {
        let mut scalar = match super::scalar(text, style, tag) {
            Value::Scalar(scalar) => scalar,
            other => return Ok(other),
        };
        if scalar.tag.as_deref() == Some("binary") {
            let digits: String = text.split_whitespace().collect();
            let bytes = BASE64_STANDARD.decode(digits).map_err(|_| "kubeadm takes only base64 after `!!binary`")?;
            scalar.text = String::from_utf8_lossy(&bytes).into_owned();
        }
        if scalar.plain {
            if is_beyond_json(text) {
                return Err("kubeadm reads this as a number that JSON cannot hold; put it in quotes");
            }
            if text.starts_with('.') && text.contains('_') {
                scalar.plain = false;
            } else if let Some(number) = whole_number(text) {
                scalar.text = number.to_string();
            }
        }
        let is_typed = matches!(tag.and_then(Tag::core_suffix), Some("int" | "float" | "bool" | "null"));
        if is_typed && scalar.to_json().is_string() {
            return Err("kubeadm refuses a value that is not of the type of its `!!` tag");
        }
        Ok(Value::Scalar(scalar))
    }

    /// Each key is set where it stands, so a `<<` beats all that is above it.
    fn entries(&mut self, source: &Arc<Source>, children: Vec<Tree>) -> Result<Vec<Entry>, InputError> {
        let mut set: Vec<(Batch, Entry)> = Vec::with_capacity(children.len() / 2);
        let mut merges: Vec<Origin> = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            if !is_merge_key(&key) {
                set.push((Batch::Own, self.own_entry(source, key, value)?));
                continue;
            }
            // An alias has the place of its anchor.
            if value.is_list() && bytes_of(&value.origin).start < bytes_of(&key.origin).start {
                return Err(refuse(source, &key, "kubeadm takes no alias of a list after `<<`; write `[*a, *b]`"));
            }
            // The first mapping of a list wins, so it is set last.
            for (index, entries) in merged_maps(source, &key, value)?.into_iter().enumerate().rev() {
                let batch = Batch::Merged(merges.len(), index);
                set.extend(entries.into_iter().map(|entry| (batch, entry)));
            }
            merges.push(key.origin);
        }
        let stays = if merges.is_empty() { vec![true; set.len()] } else { self.settle(&set, &merges) };
        Ok(set.into_iter().zip(stays).filter(|(_, stays)| *stays).map(|((_, entry), _)| entry).collect())
    }
}

impl Go {
    fn own_entry(&mut self, source: &Arc<Source>, key: Tree, value: Tree) -> Result<Entry, InputError> {
        if key.is_null() {
            return Err(refuse(source, &key, "kubeadm refuses a key that is empty or null; put it in quotes"));
        }
        let written = |origin: &Origin| source.text()[bytes_of(origin)].to_owned();
        let typed = key.text().map(|_| key.to_json()).filter(|json| !json.is_string());
        let mut entry = entry(source, key, value)?;
        if let Some(typed) = typed {
            entry.key = typed.to_string();
            if entry.key != written(&entry.origin) {
                self.surprises.push(Surprise::RetypedKey { key: entry.key.clone(), at: entry.origin.clone() });
            }
        }
        // A file's mode is meant to be octal.
        if entry.value.text().is_some()
            && entry.value.to_json().is_number()
            && !matches!(entry.key.as_str(), "mode" | "defaultMode")
            && is_misread_as_octal(&written(&entry.value.origin))
        {
            self.surprises.push(Surprise::Octal { key: entry.key.clone(), at: entry.value.origin.clone() });
        }
        Ok(entry)
    }

    /// Which entries stand. A key that one batch repeats stays repeated.
    fn settle(&mut self, set: &[(Batch, Entry)], merges: &[Origin]) -> Vec<bool> {
        let last: HashMap<&str, usize> = set.iter().enumerate().map(|(at, (_, it))| (it.key.as_str(), at)).collect();
        let mut values: HashMap<usize, Json> = HashMap::new();
        let mut stays = Vec::with_capacity(set.len());
        for (batch, entry) in set {
            let index = last[entry.key.as_str()];
            let (winning, winner) = &set[index];
            stays.push(batch == winning);
            let Batch::Merged(merge, _) = *winning else { continue };
            if matches!(*batch, Batch::Merged(own, _) if own == merge)
                || *values.entry(index).or_insert_with(|| winner.value.to_json()) == entry.value.to_json()
            {
                continue;
            }
            let (key, merge) = (entry.key.clone(), merges[merge].clone());
            self.surprises.push(match *batch {
                Batch::Own => Surprise::MergeBeatsKey { key, at: entry.origin.clone(), merge },
                Batch::Merged(own, _) => Surprise::MergeBeatsMerge { key, at: merges[own].clone(), merge },
            });
        }
        stays
    }
}

fn is_beyond_json(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN")
}

/// Such as `6_443`, `0X1F` or `1e3`. Each reaches kubeadm as JSON spells it.
fn whole_number(text: &str) -> Option<i64> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || first == '+' || first == '-') {
        return None;
    }
    let json = Scalar { text: text.to_ascii_lowercase(), plain: true, tag: None }.to_json();
    let exact = json.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15);
    json.as_i64().or(exact.map(|number| number as i64))
}

/// Below 8, the two readings agree.
fn is_misread_as_octal(written: &str) -> bool {
    written.starts_with('0')
        && written.bytes().all(|digit| (b'0'..=b'7').contains(&digit))
        && written.trim_start_matches('0').len() > 1
}
