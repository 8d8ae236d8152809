//! The names of the settings that burgee knows: those of the catalog in `catalogued.txt`, and those in `harmless.txt`.

use std::sync::{LazyLock, Mutex};

use super::Position::{self, Command, Map, Marks, Path, Proxy, Secret, Section, Text, Variables};
use crate::catalog::{Component, Program, noted_names, notes};
use crate::source::may_be_within;

type Names = foldhash::HashMap<&'static str, Position>;

/// These mean nothing by themselves. Their neighbours tell a taint's `key` from a private one.
const AMBIGUOUS: [&str; 3] = ["key", "value", "*"];

/// Past this many unknown names, the rest count as unknown without a search.
const MAX_SEARCHES: usize = 2_000;

static SETTINGS: LazyLock<Names> = LazyLock::new(|| {
    // To gather these from the catalog itself would be a third of a short run.
    let mut names: Names = names_in(include_str!("catalogued.txt")).collect();
    names.extend(Component::ALL.map(|component| (component.name(), Section)));
    names.extend(listed("settings"));
    names.extend(listed("secrets").map(|(name, _)| (name, Secret)));
    for program in Program::all() {
        let secret_files = noted_names(program).filter(|name| notes(program, name).secret_file);
        names.extend(secret_files.filter_map(|name| Some((name.rsplit('/').next()?, Path))));
        let secret = noted_names(program).filter(|name| notes(program, name).secret);
        names.extend(secret.map(|name| (name.trim_start_matches('/'), Secret)));
    }
    names.retain(|name, _| !AMBIGUOUS.contains(name));
    names
});

static VARIABLES: LazyLock<Names> = LazyLock::new(|| listed("variables").collect());

/// What lies below a key of this name, if burgee knows the name.
pub fn setting(key: &str) -> Option<Position> {
    let name = key.trim_start_matches('-');
    SETTINGS.get(name).or_else(|| SETTINGS.get(&*name.replace('_', "-"))).copied()
}

/// That of the most guarded name that is one slip away. Too many short names are that near to each other.
pub fn misspelt_setting(key: &str) -> Option<Position> {
    // An inventory repeats its unknown names for every host.
    static FOUND: LazyLock<Mutex<foldhash::HashMap<String, Option<Position>>>> = LazyLock::new(Default::default);
    let name = key.trim_start_matches('-').to_lowercase();
    let mut found = FOUND.lock().expect("nothing panics under this lock");
    if !(8..=64).contains(&name.len()) || found.len() > MAX_SEARCHES && !found.contains_key(&name) {
        return None;
    }
    let is_near = |known: &str| {
        known.len().abs_diff(name.len()) <= 1
            && may_be_within(1, known, &name)
            && strsim::osa_distance(&known.to_lowercase(), &name) <= 1
    };
    let search = || SETTINGS.iter().filter(|(known, _)| is_near(known)).map(|(_, position)| *position).max();
    *found.entry(name.clone()).or_insert_with(search)
}

/// Likewise for an environment variable. etcd reads each of its flags from one too.
pub fn variable(name: &str) -> Option<Position> {
    let of_etcd = || setting(&name.strip_prefix("ETCD_")?.to_lowercase());
    VARIABLES.get(&*name.to_uppercase()).copied().or_else(of_etcd)
}

/// The names under one heading of the list.
fn listed(heading: &str) -> impl Iterator<Item = (&'static str, Position)> {
    let parts = include_str!("harmless.txt").split("\n[").filter_map(|part| part.split_once("]\n"));
    parts.filter(move |(name, _)| *name == heading).flat_map(|(_, body)| names_in(body))
}

fn names_in(list: &'static str) -> impl Iterator<Item = (&'static str, Position)> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_ascii_whitespace).map(|word| {
        let ends = [
            ("/*", Map),
            ("/+", Position::Names),
            ("/=", Marks),
            (".", Path),
            ("/$", Variables),
            ("/!", Command),
            ("/", Section),
            ("@", Proxy),
            ("'", Position::Expression),
        ];
        ends.into_iter().find_map(|(end, position)| Some((word.strip_suffix(end)?, position))).unwrap_or((word, Text))
    })
}
