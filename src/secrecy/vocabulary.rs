//! The names of the settings that burgee knows: those of the catalog, and those in `harmless.txt`.

use std::sync::LazyLock;

use super::Position::{self, Command, Map, Proxy, Secret, Section, Text, Variables};
use crate::catalog::record::Record;
use crate::catalog::{Component, FieldType, FlagType, Program, Shape, Topic, noted_names, notes};

type Names = foldhash::HashMap<&'static str, Position>;

/// These mean nothing by themselves. Their neighbours tell a taint's `key` from a private one.
const AMBIGUOUS: [&str; 3] = ["key", "value", "*"];

static SETTINGS: LazyLock<Names> = LazyLock::new(|| {
    let mut names = Names::default();
    for (name, position) in Program::all().flat_map(Program::records).filter_map(of_record) {
        // A name that holds text anywhere does so everywhere, and one that takes any key likewise.
        names.entry(name).and_modify(|known| *known = position.max(*known)).or_insert(position);
    }
    names.extend(Component::ALL.map(|component| (component.name(), Section)));
    names.extend(listed("settings"));
    for program in Program::all() {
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

/// Likewise for an environment variable. etcd reads each of its flags from one too.
pub fn variable(name: &str) -> Option<Position> {
    let of_etcd = || setting(&name.strip_prefix("ETCD_")?.to_lowercase());
    VARIABLES.get(&*name.to_uppercase()).copied().or_else(of_etcd)
}

fn of_record(record: &'static Record) -> Option<(&'static str, Position)> {
    let kind = record.detail.split('\t').next()?;
    let position = match record.topic {
        Topic::Flag if FlagType::named(kind)?.shape() == Shape::Map => Map,
        Topic::Field => match FieldType::named(kind)? {
            FieldType::Map => Map,
            FieldType::Object | FieldType::Any => Section,
            _ => Text,
        },
        Topic::ConfigDefault => return None,
        _ => Text,
    };
    Some((record.name.rsplit('/').next()?, position))
}

/// The names under one heading of the list.
fn listed(heading: &str) -> impl Iterator<Item = (&'static str, Position)> {
    let parts = include_str!("harmless.txt").split("\n[").filter_map(|part| part.split_once("]\n"));
    let lines = parts.filter(move |(name, _)| *name == heading).flat_map(|(_, body)| body.lines());
    lines.filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).map(|word| {
        let ends = [("/*", Map), ("/$", Variables), ("/!", Command), ("/", Section), ("@", Proxy)];
        ends.into_iter().find_map(|(end, position)| Some((word.strip_suffix(end)?, position))).unwrap_or((word, Text))
    })
}
