//! Changes to the files that the API server's flags name.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use burgee::catalog::{Catalogs, Component, Field, FieldType, Version};
use burgee::source::{Layer, Source, pointer_join, read_documents, to_yaml};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::slips::{mistype, odd};
use super::weighted;
use crate::trials::samples::MOUNTED;
use crate::trials::trial::{Trial, file_word, name_of};

const VERSIONS: [&str; 6] = ["1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3"];

/// Flags and files with which the API server starts.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Valid {
    #[serde(default)]
    since: u32,
    flags: Vec<String>,
    /// Flags that people give beside these, rightly or not.
    nearby: Vec<String>,
    /// A string is a file's text, and any other value is written as YAML.
    files: BTreeMap<String, Json>,
}

pub fn valid() -> Result<Vec<Valid>> {
    let text = include_str!("valid_files.yaml").replace("$DIR", MOUNTED);
    let documents = read_documents(&Source::new("valid_files.yaml", &text), Layer::Cluster)?;
    documents.iter().map(|document| Ok(serde_json::from_value(document.to_json())?)).collect()
}

impl Valid {
    fn trial(&self, version: Version) -> Trial {
        let files = self.files.iter().map(|(name, content)| file_word(name, &text_of(content)));
        Trial { version, component: Component::ApiServer, words: self.flags.iter().cloned().chain(files).collect() }
    }
}

fn text_of(content: &Json) -> String {
    content.as_str().map_or_else(|| to_yaml(content), str::to_owned)
}

type Mutation = fn(&mut Dice) -> Option<()>;

/// Each kind of change, and how often it is drawn.
const MUTATIONS: [(&str, usize, Mutation); 11] = [
    ("a value changed", 8, |dice| dice.odd_value()),
    ("a value from elsewhere in the file", 2, |dice| dice.borrowed_value()),
    ("a key or item removed", 4, |dice| dice.take().map(drop)),
    ("a key mistyped", 2, |dice| dice.mistyped_key()),
    ("a key at the wrong level", 1, |dice| dice.moved_key()),
    ("a field added", 5, |dice| dice.added_field()),
    ("an item repeated or moved", 2, |dice| dice.shuffled_list()),
    ("a value of another shape", 1, |dice| dice.other_shape()),
    ("another API version", 1, |dice| dice.other_api_version()),
    ("the text edited", 3, |dice| dice.edited_text()),
    ("a flag beside the file", 2, |dice| dice.nearby_flag()),
];

/// A valid trial with one change, and the kind of that change. `None` if the change does not suit the trial.
pub fn draw(rng: &mut Rng, all: &[Valid]) -> Result<Option<(&'static str, Trial)>> {
    let (version, valid): (Version, _) = (VERSIONS[rng.usize(..VERSIONS.len())].parse()?, &all[rng.usize(..all.len())]);
    let mut changed = valid.clone();
    let file = changed.files.values_mut().nth(rng.usize(..valid.files.len())).context("a trial has a file")?;
    let (kind, mutation) = weighted(rng, &MUTATIONS);
    let suits = mutation(&mut Dice { rng, version, file, flags: &mut changed.flags, nearby: &valid.nearby }).is_some();
    let mutant = changed.trial(version);
    Ok((suits && version.minor >= valid.since && mutant != valid.trial(version)).then_some((kind, mutant)))
}

struct Dice<'a> {
    rng: &'a mut Rng,
    version: Version,
    file: &'a mut Json,
    flags: &'a mut Vec<String>,
    nearby: &'a [String],
}

impl Dice<'_> {
    /// The pointer of a value below the top that passes a test.
    fn pointer(&mut self, test: impl Fn(&Json) -> bool) -> Option<String> {
        let mut all = Vec::new();
        pointers(self.file, "", &mut all);
        all.retain(|pointer| self.file.pointer(pointer).is_some_and(&test));
        self.rng.choice(all)
    }

    fn set(&mut self, pointer: &str, value: Json) -> Option<()> {
        *self.file.pointer_mut(pointer)? = value;
        Some(())
    }

    fn odd_value(&mut self) -> Option<()> {
        let pointer = self.pointer(is_free_scalar)?;
        let old = self.file.pointer(&pointer)?.clone();
        let usual = old.as_str().map_or_else(|| old.to_string(), str::to_owned);
        let text = odd(self.rng, &usual)?;
        let typed = if old.is_string() { None } else { serde_json::from_str(&text).ok() };
        self.set(&pointer, typed.unwrap_or(text.into()))
    }

    fn borrowed_value(&mut self) -> Option<()> {
        let (from, to) = (self.pointer(is_free_scalar)?, self.pointer(is_free_scalar)?);
        self.set(&to, self.file.pointer(&from)?.clone())
    }

    /// Gives the pointer of the value's parent, its key and the value.
    fn take(&mut self) -> Option<(String, String, Json)> {
        let pointer = self.pointer(|_| true)?;
        let (parent, key) = pointer.rsplit_once('/')?;
        let value = match self.file.pointer_mut(parent)? {
            Json::Array(items) => items.remove(key.parse().ok()?),
            other => other.as_object_mut()?.remove(key)?,
        };
        Some((parent.to_owned(), key.to_owned(), value))
    }

    fn mistyped_key(&mut self) -> Option<()> {
        let (parent, key, value) = self.take()?;
        self.file.pointer_mut(&parent)?.as_object_mut()?.insert(mistype(self.rng, &key), value);
        Some(())
    }

    fn moved_key(&mut self) -> Option<()> {
        let (parent, key, value) = self.take().filter(|(_, key, _)| key.parse::<usize>().is_err())?;
        let mut above = parent.rsplit_once('/')?.0;
        while !self.file.pointer(above)?.is_object() {
            above = above.rsplit_once('/')?.0;
        }
        self.file.pointer_mut(above)?.as_object_mut()?.insert(key, value);
        Some(())
    }

    /// A field that the kind has in some version.
    fn added_field(&mut self) -> Option<()> {
        let version = if self.rng.u8(..3) == 0 { self.rng.choice(VERSIONS)?.parse().ok()? } else { self.version };
        let pointer = if self.rng.u8(..6) == 0 { String::new() } else { self.pointer(Json::is_object)? };
        let field = self.rng.choice(&field_at(self.file, &pointer, version)?.fields)?;
        let value = self.plausible(field)?;
        let object = self.file.pointer_mut(&pointer)?.as_object_mut()?;
        object.insert(field.name.to_owned(), value).is_none().then_some(())
    }

    fn plausible(&mut self, field: &Field) -> Option<Json> {
        Some(match field.kind {
            FieldType::Object if !field.fields.is_empty() && self.rng.u8(..4) > 0 => {
                let inner = self.rng.choice(&field.fields)?;
                json!({inner.name: self.plausible(inner)?})
            }
            FieldType::Object | FieldType::Map | FieldType::Any => json!({}),
            FieldType::List => json!([self.plausible(field.item()?)?]),
            FieldType::Bool => self.rng.bool().into(),
            FieldType::Duration => self.rng.choice(["0s", "5s", "2m", "-1s"])?.into(),
            FieldType::String if self.rng.bool() => self.rng.choice(["wrong", "", "true", "*"])?.into(),
            FieldType::String => {
                let pointer = self.pointer(|it| it.is_string() && is_free_scalar(it))?;
                self.file.pointer(&pointer)?.clone()
            }
            _ => self.rng.choice([0, 1, 100, -1])?.into(),
        })
    }

    fn shuffled_list(&mut self) -> Option<()> {
        let pointer = self.pointer(|it| it.as_array().is_some_and(|items| !items.is_empty()))?;
        let items = self.file.pointer_mut(&pointer)?.as_array_mut()?;
        let at = self.rng.usize(..items.len());
        let item = if self.rng.bool() { items[at].clone() } else { items.remove(at) };
        items.insert(self.rng.usize(..=items.len()), item);
        Some(())
    }

    fn other_shape(&mut self) -> Option<()> {
        let pointer = self.pointer(|_| true)?;
        let value = match self.file.pointer(&pointer)? {
            _ if self.rng.u8(..3) == 0 => Json::Null,
            Json::Array(items) => items.first()?.clone(),
            other => json!([other]),
        };
        self.set(&pointer, value)
    }

    fn other_api_version(&mut self) -> Option<()> {
        let (group, version) = self.file["apiVersion"].as_str()?.rsplit_once('/')?;
        let other = match self.rng.u8(..3) {
            0 => format!("{}/{version}", self.rng.choice(["apiserver.k8s.io", "apiserver.config.k8s.io"])?),
            _ => format!("{group}/{}", self.rng.choice(["v1alpha1", "v1beta1", "v1"])?),
        };
        self.set("/apiVersion", other.into())
    }

    fn edited_text(&mut self) -> Option<()> {
        let text = text_of(self.file);
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let at = self.rng.usize(..lines.len());
        let with_line = |line: &str| [&lines[..at].concat(), line, &lines[at + 1..].concat()].concat();
        let edited = match self.rng.u8(..12) {
            0 => with_line(&format!("  {}", lines[at])),
            1 => with_line(lines[at].strip_prefix("  ")?),
            2 => with_line(&lines[at].replacen("  ", "\t", 1)),
            3 => with_line(&lines[at].repeat(2)),
            4 => with_line(&lines[at].replacen(self.rng.choice([": ", "- ", ",", "\""])?, "", 1)),
            5 | 6 => with_line(&mistype(self.rng, lines[at])),
            7 => lines[..at].concat(),
            8 => text.replace('\n', "\r\n"),
            9 => format!("\u{feff}{text}"),
            10 => format!("# managed by hand\n{}{text}", self.rng.choice(["", "---\n", "\n"])?),
            _ => format!("{text}{}", self.rng.choice(["\n\n", "---\n", "# the end\n"])?),
        };
        // A path is left alone, because no offline check knows which files a node has.
        let is_path_kept = |line: &&str| !line.contains(MOUNTED) || edited.contains(line.trim());
        lines.iter().all(is_path_kept).then(|| *self.file = edited.as_str().into())
    }

    fn nearby_flag(&mut self) -> Option<()> {
        let flag = self.rng.choice(self.nearby)?;
        self.flags.retain(|word| name_of(word) != name_of(flag.trim_start_matches('!')));
        self.flags.extend(Some(flag.clone()).filter(|flag| !flag.starts_with('!')));
        Some(())
    }
}

fn is_free_scalar(value: &Json) -> bool {
    !value.is_object() && !value.is_array() && !value.as_str().is_some_and(|text| text.starts_with(MOUNTED))
}

fn pointers(value: &Json, above: &str, all: &mut Vec<String>) {
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
    let entries = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
    for (key, child) in items.chain(entries) {
        let pointer = pointer_join(above, &key);
        pointers(child, &pointer, all);
        all.push(pointer);
    }
}

/// By the innermost document that holds the pointer, since a plugin's configuration may stand inside another.
fn field_at(file: &Json, pointer: &str, version: Version) -> Option<&'static Field> {
    let ends = pointer.match_indices('/').map(|(at, _)| at).chain([pointer.len()]);
    ends.rev().find_map(|end| {
        let document = file.pointer(&pointer[..end])?;
        let facts = Catalogs::embedded().named_files(version);
        facts.schema(document["apiVersion"].as_str()?, document["kind"].as_str()?)?.root.at(&pointer[end..])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_valid_files_get_no_error() {
        for valid in valid().unwrap() {
            let versions = VERSIONS.iter().map(|version| version.parse::<Version>().unwrap());
            for trial in versions.filter(|version| version.minor >= valid.since).map(|version| valid.trial(version)) {
                let errors: Vec<_> = trial.findings().unwrap().into_iter().filter(|it| it.is_error()).collect();
                assert!(errors.is_empty(), "{trial}\n{errors:#?}");
            }
        }
    }
}
