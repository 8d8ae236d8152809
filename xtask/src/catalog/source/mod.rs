//! Corrects a minor that has no binary from its Go source, which is read and never built.

mod etcd;
mod gates;
mod types;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use burgee::catalog::record::Snapshot;
use burgee::catalog::{Basis, Component, Evidence, Minor, Program, Topic};
use fancy_regex::Regex;

/// One minor's Go packages, each in a folder named by its import path.
pub struct Sources(pub PathBuf);

impl Sources {
    /// A package's files in one text, without tests and generated code. Empty if the package is not there.
    fn package(&self, import_path: &str) -> String {
        let is_source = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.ends_with(".go") && !name.ends_with("_test.go") && !name.contains("generated")
        };
        let files = entries(&self.0.join(import_path)).into_iter().filter(is_source);
        let text: String = files.filter_map(|path| fs::read_to_string(path).ok()).collect();
        text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(|line| [line, "\n"]).collect()
    }
}

/// Sorted, and empty if there is no such folder.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The groups of each match. One that took no part is empty.
fn matches<'a, const N: usize>(pattern: &str, text: &'a str) -> Vec<[&'a str; N]> {
    let pattern = Regex::new(pattern).expect("the pattern is a constant");
    let found = pattern.captures_iter(text).flatten();
    found.map(|groups| std::array::from_fn(|at| groups.get(at + 1).map_or("", |group| group.as_str()))).collect()
}

/// Each topic that the source tells in full, with the detail of each name. `known` fills in what it does not say.
pub fn read(
    program: Program,
    minor: Minor,
    sources: &Sources,
    known: &Snapshot,
) -> Result<Vec<(Topic, BTreeMap<String, String>)>> {
    let mut topics = match program.component() {
        Some(Component::Etcd) => {
            vec![(Topic::Flag, etcd::flags(sources, known)), (Topic::Gate, gates::of_etcd(sources, minor))]
        }
        Some(component) => vec![(Topic::Gate, gates::of_kubernetes(component, sources, minor))],
        None => Vec::new(),
    };
    let fields = match program {
        Program::NamedFiles => types::of_named_files(sources, known),
        _ => types::fields(program, sources, known)?,
    };
    topics.push((Topic::Field, fields));
    topics.retain(|(_, facts)| !facts.is_empty());
    Ok(topics)
}

/// Drops the defaults of fields that the source shows are not there.
pub fn drop_stray_defaults(snapshot: &mut Snapshot) {
    let fields: Vec<String> =
        snapshot.facts.keys().filter(|key| key.0 == Topic::Field).map(|key| key.1.clone()).collect();
    let has_field = |pointer: &str| {
        let in_map = format!("{}/*", pointer.rsplit_once('/').map_or("", |(parent, _)| parent));
        let mut pointers = fields.iter().filter_map(|name| Some(name.split_once("Configuration")?.1));
        pointers.any(|field| field == pointer || field == in_map)
    };
    snapshot.facts.retain(|(topic, name), _| *topic != Topic::ConfigDefault || has_field(name));
}

/// Makes a topic agree with the source. What both neighbouring binaries know stays, whatever was not read.
pub fn correct(snapshot: &mut Snapshot, topic: Topic, read: BTreeMap<String, String>) {
    let is_between = snapshot.basis == Basis::Between;
    snapshot.facts.retain(|(other, name), (evidence, _)| {
        *other != topic || read.contains_key(name) || (is_between && *evidence == Evidence::Ran)
    });
    for (name, detail) in read {
        if snapshot.facts.get(&(topic, name.clone())) != Some(&(Evidence::Ran, detail.clone())) {
            snapshot.add(topic, &name, Evidence::Read, detail);
        }
    }
}
