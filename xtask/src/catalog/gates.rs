//! Every feature gate that a program knows, locked ones too.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use burgee::catalog::help::Help;
use burgee::catalog::{Gate, Minor, Stage};

use super::go::{Runtime, Type};

const SLICE_SIZE: u64 = 24;

/// Each gate's catalog detail, from the program's own table of gates, which must agree with its `--help`.
pub fn of(runtime: &Runtime, structs: &[Type], help: &Help, minor: Minor) -> Result<BTreeMap<String, String>> {
    let named = |name| structs.iter().find(|found| found.name() == name).copied();
    // kubeadm wraps each gate in a type of its own.
    let wrapper = named("features.Feature").filter(|found| found.package().contains("kubeadm"));
    let spec = Spec { runtime, layout: wrapper.or(named("featuregate.FeatureSpec")).context("no type for gates")? };
    let is_versioned = wrapper.is_none() && spec.layout.offset("Version").is_some();
    let read = |at| if is_versioned { spec.read_current(at, minor) } else { spec.read(at).map(Some) };
    let listed = help.gates();
    let is_table = |map: &BTreeMap<&str, u64>| {
        listed.keys().all(|name| map.contains_key(name))
            && map.iter().all(|(name, at)| name.starts_with(char::is_alphabetic) && read(*at).is_some())
    };
    let table = runtime.find_map(if is_versioned { SLICE_SIZE } else { spec.layout.size() }, is_table);
    let gates: BTreeMap<_, _> =
        table.into_iter().flatten().filter_map(|(name, at)| Some((name, read(at).flatten()?))).collect();
    for (name, &about) in &listed {
        let found = gates.get(name).map(|&(stage, default, _)| (stage, default));
        ensure!(found == Some(about), "--help gives the gate {name} as {about:?}, and memory as {found:?}");
    }
    let mut details = BTreeMap::new();
    let needs = needs(runtime, |name| gates.contains_key(name));
    for (&name, &(stage, default, locked)) in &gates {
        let needed = needs.get(name).map_or(&[][..], Vec::as_slice);
        details.insert(name.to_owned(), Gate::detail(stage, default, locked, needed));
    }
    Ok(details)
}

/// From 1.35 a program has a map from each gate to those that it needs.
fn needs(runtime: &Runtime, is_gate: impl Fn(&str) -> bool) -> BTreeMap<&str, Vec<&str>> {
    const STRING_SIZE: u64 = 16;
    let memory = &runtime.memory;
    let gates_in = |slice: u64| -> Option<Vec<&str>> {
        let first = memory.word(slice).filter(|&first| first < u64::MAX / 2)?;
        let count = memory.word(slice + 8).filter(|&count| count < 20)?;
        (0..count).map(|index| memory.string(first + index * STRING_SIZE).filter(|name| is_gate(name))).collect()
    };
    let is_table = |map: &BTreeMap<&str, u64>| {
        map.keys().any(|name| is_gate(name)) && map.values().all(|&slice| gates_in(slice).is_some())
    };
    let mut needs = BTreeMap::new();
    for (name, slice) in runtime.find_map(SLICE_SIZE, is_table).unwrap_or_default() {
        let mut needed = gates_in(slice).unwrap_or_default();
        needed.sort_unstable();
        needs.insert(name, needed);
    }
    needs
}

struct Spec<'a> {
    runtime: &'a Runtime,
    layout: Type<'a>,
}

impl Spec<'_> {
    /// The stage, the default, and whether it is locked.
    fn read(&self, at: u64) -> Option<(Stage, bool, bool)> {
        let memory = &self.runtime.memory;
        let flag = |field| memory.number(at + self.layout.offset(field)?, 1).filter(|&n| n < 2).map(|n| n == 1);
        let stage = match memory.string(at + self.layout.offset("PreRelease")?)? {
            "" => Stage::Stable,
            stage => Stage::named(&stage.to_lowercase())?,
        };
        Some((stage, flag("Default")?, flag("LockToDefault")?))
    }

    /// Of a gate's specs through the versions, the last that this minor has reached, if any.
    fn read_current(&self, slice: u64, minor: Minor) -> Option<Option<(Stage, bool, bool)>> {
        let memory = &self.runtime.memory;
        let count = memory.word(slice + 8).filter(|count| (1..20).contains(count))?;
        let first = memory.word(slice).filter(|&first| memory.region(first).is_some())?;
        let mut current = None;
        for at in (0..count).map(|index| first + index * self.layout.size()) {
            // A program stays compatible with the minor before it, unless it is told otherwise.
            let is_compatible = self.version(at, "MinCompatibilityVersion").is_none_or(|oldest| oldest < minor);
            if self.version(at, "Version")? <= minor && is_compatible {
                current = Some(self.read(at)?);
            }
        }
        Some(current)
    }

    fn version(&self, spec: u64, field: &str) -> Option<Minor> {
        let memory = &self.runtime.memory;
        let numbers = memory.word(memory.word(spec + self.layout.offset(field)?)?)?;
        Some(Minor(memory.word(numbers)? as u32, memory.word(numbers + 8)? as u32))
    }
}
