//! Reads a named file as Kubernetes' decoders do.

use foldhash::{HashSet, HashSetExt};

use super::NamedFile;
use super::codes::FILE_NOT_SEEN;
use crate::catalog::{Facts, Schema};
use crate::check::fields::{self, DUPLICATE_KEY, UNKNOWN_FIELD};
use crate::check::rules::IGNORED_SETTING;
use crate::finding::{Cause, Finding, MALFORMED, Severity};
use crate::source::{GoYaml, InputError, Origin, Surprise, Tree, Value, read_documents, unknown};

/// What a decoder does with a field that it does not know, and with a key that is repeated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownFields {
    Refused,
    Dropped,
}

impl UnknownFields {
    /// For a decoder that became strict in this minor.
    pub fn refused_since(minor: u32, file: &NamedFile) -> Self {
        if file.subject.minor() >= minor { Self::Refused } else { Self::Dropped }
    }
}

impl NamedFile<'_> {
    /// The first document, which is a null if the file holds none.
    pub fn document(&self, findings: &mut Vec<Finding>) -> Option<Tree> {
        let text = self.source.text();
        // JSON has escapes that go-yaml lacks.
        if self.looks_like_json() && self.json_fault().is_none() {
            return self.or_report(read_documents(&self.source, self.layer), findings)?.pop();
        }
        let first = self.or_report(GoYaml::new(&self.source, self.layer).read(0..text.len()), findings)?;
        let component = self.subject.component;
        // A template may choose between its documents.
        if let Some(at) = &first.unread
            && unknown::reason(text).is_none()
        {
            let message = format!("{component} reads only the first document of this file, and ignores all from here");
            findings.push(IGNORED_SETTING.error(at, message).help("join the documents into one"));
        }
        for surprise in &first.surprises {
            if let Surprise::MergeBeatsKey { at, merge, .. } = surprise {
                let message = format!("{component} drops this key for the one that the `<<` below it brings");
                let finding = DUPLICATE_KEY.error(at, message).related(merge, "replaces it");
                findings.push(finding.help("put `<<` first in the mapping"));
            }
        }
        Some(first.tree)
    }

    /// Likewise for a decoder that reads text that starts with `{` as JSON, and does not fall back on YAML.
    pub fn yaml_or_json(&self, findings: &mut Vec<Finding>) -> Option<Tree> {
        let document = self.document(findings)?;
        if self.refuses_as_json(findings) { None } else { Some(document) }
    }

    /// The document, if it is of this kind. See [`Self::typed`] for what is left of it.
    pub fn decode(&self, kind: &str, unknown: UnknownFields, findings: &mut Vec<Finding>) -> Option<Tree> {
        let document = self.yaml_or_json(findings)?;
        self.decode_tree(document, kind, unknown, findings)
    }

    /// Likewise for a document that has been read, or that stands inside another.
    pub fn decode_tree(
        &self,
        document: Tree,
        kind: &str,
        unknown: UnknownFields,
        findings: &mut Vec<Finding>,
    ) -> Option<Tree> {
        self.decode_in("", document, kind, unknown, findings)
    }

    /// Likewise for a kind whose name other API groups have too.
    pub fn decode_in(
        &self,
        group: &str,
        document: Tree,
        kind: &str,
        unknown: UnknownFields,
        findings: &mut Vec<Finding>,
    ) -> Option<Tree> {
        let schema = self.schema_of(&document, group, kind, findings)?;
        Some(self.typed(document, schema, unknown, findings))
    }

    /// Checks the fields and their types. A value that is refused becomes an unknown one, and an unknown field's key
    /// an unknown key, so that no rule reports the same mistake again.
    pub fn typed(
        &self,
        mut document: Tree,
        schema: &Schema,
        unknown: UnknownFields,
        findings: &mut Vec<Finding>,
    ) -> Tree {
        let component = self.subject.component;
        let cause = (unknown == UnknownFields::Dropped).then_some(Cause::Tolerated);
        for (earlier, later) in fields::repeated_keys(&document) {
            if unknown::reason(&later.key).is_some() {
                continue;
            }
            let key = fields::shown_key(&later.key);
            let (severity, outcome) = match unknown {
                UnknownFields::Refused => (Severity::Error, "refuses the file"),
                _ if earlier.value.to_json() == later.value.to_json() => (Severity::Warning, "reads it once"),
                UnknownFields::Dropped => (Severity::Error, "drops the first"),
            };
            let message = format!("`{key}` is written twice, and {component} {outcome}");
            let finding = Finding { cause, ..DUPLICATE_KEY.finding(severity, &later.origin, message).setting(key) };
            findings
                .push(finding.related(&earlier.origin, "first here").help("keep one, or start a new item with `- `"));
        }
        drop_repeats(&mut document);
        let outcome = if unknown == UnknownFields::Refused { "refuses the file" } else { "drops it and goes on" };
        for mut finding in fields::validate_and_mark(&mut document, schema, self.formats(), self.subject.kubernetes) {
            if *finding.code == UNKNOWN_FIELD && finding.is_error() {
                finding.message += &format!("; {component} {outcome}");
                finding.cause = cause;
            }
            findings.push(finding);
        }
        if unknown == UnknownFields::Dropped && self.is_read_without_dropped_fields() {
            drop_unknown_keys(&mut document);
        }
        document
    }

    /// The schemas of all named files.
    pub fn formats(&self) -> &'static Facts {
        self.subject.catalogs.named_files(self.subject.kubernetes)
    }

    fn refuses_as_json(&self, findings: &mut Vec<Finding>) -> bool {
        if !self.looks_like_json() || unknown::reason(self.source.text()).is_some() {
            return false;
        }
        let Some(line) = self.json_fault() else { return false };
        let at = Origin::at(self.layer, self.source.place(self.source.line_range(line)));
        let message =
            format!("{} reads a file that starts with `{{` as JSON, and this is none", self.subject.component);
        findings.push(
            MALFORMED.error(&at, message).help("quote each key and string, and take out comments and last commas"),
        );
        true
    }

    fn looks_like_json(&self) -> bool {
        !self.source.had_bom() && self.source.text().trim_start().starts_with('{')
    }

    /// The line at which the text stops being JSON.
    fn json_fault(&self) -> Option<usize> {
        serde_json::from_str::<serde::de::IgnoredAny>(self.source.text()).err().map(|error| error.line())
    }

    fn or_report<T>(&self, read: Result<T, InputError>, findings: &mut Vec<Finding>) -> Option<T> {
        let error = match read {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        // An unknown part may stand for any number of lines.
        findings.push(match unknown::reason(self.source.text()) {
            Some(why) => {
                let message = format!("`{}` is not checked, since a part of it is not known: {why}", self.path);
                FILE_NOT_SEEN.note(&self.named_at, message).setting(self.flag)
            }
            None => {
                let message = error.message.replace("kubeadm", self.subject.component.name());
                MALFORMED.error(&Origin::at(self.layer, error.place), message).setting(self.flag)
            }
        });
        None
    }
}

fn drop_unknown_keys(tree: &mut Tree) {
    match &mut tree.value {
        Value::Map(entries) => {
            entries.retain(|entry| unknown::reason(&entry.key).is_none());
            entries.iter_mut().for_each(|entry| drop_unknown_keys(&mut entry.value));
        }
        Value::List(items) => items.iter_mut().for_each(drop_unknown_keys),
        Value::Null | Value::Scalar(_) => {}
    }
}

/// Of a repeated key, the last one stands.
fn drop_repeats(tree: &mut Tree) {
    match &mut tree.value {
        Value::Map(entries) => {
            let mut seen = HashSet::new();
            entries.reverse();
            entries.retain(|entry| seen.insert(entry.key.clone()));
            entries.reverse();
            entries.iter_mut().for_each(|entry| drop_repeats(&mut entry.value));
        }
        Value::List(items) => items.iter_mut().for_each(drop_repeats),
        Value::Null | Value::Scalar(_) => {}
    }
}
