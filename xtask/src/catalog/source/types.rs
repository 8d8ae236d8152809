//! The fields of config kinds, from type declarations in Go source.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result};
use burgee::catalog::record::Snapshot;
use burgee::catalog::{Field, FieldType, Program, Topic};

use super::super::named_files::{self, KINDS};
use super::super::schemas::{is_written, json_name, package, special_type};
use super::{Sources, entries, matches};

struct Package {
    /// Import paths by the name that the source uses.
    imports: BTreeMap<String, String>,
    /// What follows each type's name: another type, or a struct's body.
    types: BTreeMap<String, String>,
}

struct Reader<'a> {
    sources: &'a Sources,
    known: &'a Snapshot,
    packages: BTreeMap<String, Rc<Package>>,
    fields: BTreeMap<String, String>,
}

pub fn fields(program: Program, sources: &Sources, known: &Snapshot) -> Result<BTreeMap<String, String>> {
    let mut reader = Reader { sources, known, packages: BTreeMap::new(), fields: BTreeMap::new() };
    let Some(root) = package(program) else { return Ok(reader.fields) };
    for folder in entries(&sources.0.join(root)) {
        let version = folder.file_name().context("no folder name")?.to_string_lossy();
        let package = reader.package(&format!("{root}{version}"));
        for (kind, _) in package.types.iter().filter(|(kind, body)| is_written(kind) && body.contains(".TypeMeta")) {
            reader.describe(&package, kind, format!("{version}/{kind}"), false);
        }
    }
    Ok(reader.fields)
}

pub fn of_named_files(sources: &Sources, known: &Snapshot) -> BTreeMap<String, String> {
    let mut reader = Reader { sources, known, packages: BTreeMap::new(), fields: BTreeMap::new() };
    for kind in &KINDS {
        let has_source = kind.packages.iter().any(|root| sources.0.join(root).exists());
        for version in kind.versions {
            if !has_source {
                reader.keep_known(&kind.name_in(version));
            }
            for root in kind.packages {
                let package = reader.package(&format!("{root}{version}"));
                if package.types.contains_key(kind.go_type) {
                    reader.describe(&package, kind.go_type, kind.name_in(version), false);
                }
            }
        }
    }
    named_files::pruned(reader.fields)
}

impl Reader<'_> {
    fn package(&mut self, import_path: &str) -> Rc<Package> {
        let read = || {
            let text = self.sources.package(import_path);
            let import = |[name, path]: [&str; 2]| {
                let name = if name.is_empty() { path.rsplit('/').next().unwrap_or(path) } else { name };
                (name.to_owned(), path.to_owned())
            };
            let types = matches(r"(?m)^type (\w+) (?:= )?(struct ?\{ ?\}|struct \{(?s:.*?)^\}|\S+)", &text);
            Rc::new(Package {
                imports: matches(r#"(?m)^(?:\t|import )(?:(\w+) )?"([\w./-]+)"$"#, &text)
                    .into_iter()
                    .map(import)
                    .collect(),
                types: types.into_iter().map(|[name, body]| (name.to_owned(), body.to_owned())).collect(),
            })
        };
        self.packages.entry(import_path.to_owned()).or_insert_with(read).clone()
    }

    /// The package that declares a type, and the declaration.
    fn declaration(&mut self, package: &Rc<Package>, go_type: &str) -> Option<(Rc<Package>, String)> {
        let (package, name) = match go_type.split_once('.') {
            Some((import, name)) => (self.package(package.imports.get(import)?), name),
            None => (package.clone(), go_type),
        };
        package.types.get(name).cloned().map(|body| (package, body))
    }

    fn describe(&mut self, package: &Rc<Package>, go_type: &str, name: String, is_pointer: bool) {
        let item = format!("{name}/*");
        let field_type = if let Some(target) = go_type.strip_prefix('*') {
            return self.describe(package, target, name, true);
        } else if go_type.starts_with("struct") {
            self.describe_fields(package, go_type, &name);
            FieldType::Object
        } else if let Some(scalar) = scalar_type(go_type) {
            scalar
        } else if let Some((container, element)) = go_type.split_once(']') {
            self.describe(package, element, item, false);
            if container.starts_with("map") { FieldType::Map } else { FieldType::List }
        } else if let Some((package, body)) = self.declaration(package, go_type) {
            return self.describe(&package, &body, name, is_pointer);
        } else if self.keep_known(&name) {
            return;
        } else {
            FieldType::Any
        };
        self.fields.insert(name, Field::detail(field_type, is_pointer));
    }

    fn describe_fields(&mut self, package: &Rc<Package>, body: &str, parent: &str) {
        for [first, second, tag] in matches(r"(?m)^\t([\w.]+)(?: +([^\s`/]+))?(?: +`([^`]*)`)?", body) {
            match (json_name(tag), second) {
                (Some("-"), _) => {}
                (None, "") if first.ends_with(".TypeMeta") => ["apiVersion", "kind"]
                    .into_iter()
                    .for_each(|name| self.describe(package, "string", format!("{parent}/{name}"), false)),
                (None, "") => {
                    if let Some((package, body)) = self.declaration(package, first) {
                        self.describe_fields(&package, &body, parent);
                    }
                }
                (name, go_type) => {
                    let go_type = if go_type.is_empty() { first } else { go_type };
                    self.describe(package, go_type, format!("{parent}/{}", name.unwrap_or(first)), false);
                }
            }
        }
    }

    /// For a type whose package is not among the sources, takes what the binaries say of that field.
    fn keep_known(&mut self, name: &str) -> bool {
        let is_within =
            |other: &str| other.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let known = self.known.facts.iter().filter(|((topic, other), _)| *topic == Topic::Field && is_within(other));
        self.fields.extend(known.map(|((_, name), (_, detail))| (name.clone(), detail.clone())));
        self.fields.contains_key(name)
    }
}

fn scalar_type(go_type: &str) -> Option<FieldType> {
    Some(match go_type {
        "string" | "[]byte" => FieldType::String,
        "bool" => FieldType::Bool,
        "int32" => FieldType::Int32,
        "int" | "int64" => FieldType::Int64,
        "uint32" => FieldType::Uint32,
        "uint" | "uint64" => FieldType::Uint64,
        "float32" | "float64" => FieldType::Float,
        _ if go_type.contains('[') => return None,
        _ => return special_type(go_type),
    })
}
