//! The `apiVersion` and the `kind` by which a decoder picks a schema.

use super::NamedFile;
use super::codes::WRONG_KIND;
use super::values::{is_whole, key_of, known, lacks, text};
use crate::catalog::{Field, Schema};
use crate::check::fields::shown_key;
use crate::check::value::listed;
use crate::finding::{Finding, Severity};
use crate::source::{Tree, Value};

impl NamedFile<'_> {
    /// A kind's schemas in the API groups that start so, the most stable first.
    fn schemas(&self, group: &str, kind: &str) -> Vec<&'static Schema> {
        let all = self.formats().schemas.iter().filter(|it| it.kind == kind && it.api_version.starts_with(group));
        let mut schemas: Vec<&'static Schema> = all.collect();
        schemas.sort_by_key(|&it| (it.version() == "v1", it.version(), it.api_version.contains(".config.")));
        schemas.reverse();
        schemas
    }

    pub fn newest_schema(&self, kind: &str) -> Option<&'static Schema> {
        self.schemas("", kind).first().copied()
    }

    /// Gives a document of an early kind, which has the same fields and is still read, the header of today's.
    pub fn renew_header(&self, document: &mut Tree, early_versions: &[&str], early_kind: &str, kind: &str) {
        if text(document, "kind") == Some(early_kind)
            && text(document, "apiVersion").is_some_and(|version| early_versions.contains(&version))
            && let Some(schema) = self.newest_schema(kind)
        {
            document.set("/kind", Tree::string(kind, document.origin.clone()));
            document.set("/apiVersion", Tree::string(&schema.api_version, document.origin.clone()));
        }
    }

    pub fn schema_of(
        &self,
        document: &Tree,
        group: &str,
        kind: &str,
        findings: &mut Vec<Finding>,
    ) -> Option<&'static Schema> {
        let (schemas, program) = (self.schemas(group, kind), self.subject.program());
        let best = *schemas.first()?;
        let help = format!("write a document with `apiVersion: {}` and `kind: {kind}`", best.api_version);
        let (key, fault) = match (header_text(document, "kind"), header_text(document, "apiVersion")) {
            _ if !document.is_map() && is_whole(document) => ("kind", format!("finds {}", document.shape())),
            (Some(""), _) => ("kind", "finds no `kind`".to_owned()),
            (Some(other), _) if other != kind => ("kind", format!("finds the kind `{}`", shown_key(other))),
            (_, Some("")) => ("apiVersion", "finds no `apiVersion`".to_owned()),
            (_, Some(version)) => {
                let schema = schemas.iter().copied().find(|schema| schema.api_version == version);
                if schema.is_none() {
                    findings.push(self.other_version(document, version, &schemas));
                }
                return schema;
            }
            (_, None) => return None,
        };
        let at = if document.is_null() { self.start() } else { key_of(document, key).clone() };
        let finding = WRONG_KIND.error(&at, format!("{program} wants the kind `{kind}` here, and {fault}"));
        findings.push(finding.setting(key).related(&self.named_at, "named here").help(help));
        None
    }

    fn other_version(&self, document: &Tree, written: &str, schemas: &[&Schema]) -> Finding {
        let group_of = |version: &str| version.split('/').next().map(str::to_owned);
        let may_be_newer = self.subject.kubernetes.series() > self.formats().minor
            && group_of(written) == group_of(&schemas[0].api_version);
        let severity = if may_be_newer { Severity::Warning } else { Severity::Error };
        let message = format!("{} reads no {} of this `apiVersion`", self.subject.program(), schemas[0].kind);
        let taken = listed(schemas.iter().map(|schema| &schema.api_version), "or");
        let finding = WRONG_KIND.finding(severity, key_of(document, "apiVersion"), message);
        finding.setting("apiVersion").help(format!("write {taken}"))
    }
}

/// Empty if it is surely missing, and `None` if it is unknown. The decoder looks for these two keys in any case.
fn header_text<'t>(document: &'t Tree, key: &str) -> Option<&'t str> {
    match document.entries().iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key)) {
        Some(entry) if entry.value.text().is_some() => known(&entry.value),
        _ => is_whole(document).then_some(""),
    }
}

/// For a decoder that fills in a part of the header that is left out.
pub fn supply(document: &mut Tree, key: &str, value: &str) {
    if document.is_map() && lacks(document, key) {
        let origin = document.origin.clone();
        *document.slot(key, &origin) = Tree::string(value, origin.clone());
    }
}

/// For a decoder that takes keys in any case: spells them as their fields do.
pub fn fold_case(tree: &mut Tree, field: &Field) {
    match &mut tree.value {
        Value::Map(entries) => {
            for entry in entries {
                if let Some(own) = field.fields.iter().find(|own| own.name.eq_ignore_ascii_case(&entry.key)) {
                    entry.key = own.name.to_owned();
                    fold_case(&mut entry.value, own);
                }
            }
        }
        Value::List(items) => {
            if let Some(own) = field.item() {
                items.iter_mut().for_each(|item| fold_case(item, own));
            }
        }
        Value::Null | Value::Scalar(_) => {}
    }
}
