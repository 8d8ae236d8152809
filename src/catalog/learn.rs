//! Facts about a binary that the embedded catalog has not seen, from its `--help`.

use std::collections::BTreeMap;

use super::help::{Help, Listed, printed_default};
use super::record::{self, Snapshot};
use super::{Basis, Catalogs, Component, Evidence, Facts, Flag, FlagType, Gate, Plugin, Shape, Topic, Version};

/// Lays a component's `--help` over the nearest facts, for `Catalogs::with_learned`.
///
/// A flag or gate that is no longer listed may only be hidden or locked, so it is kept as assumed, unless `accepts`
/// can say whether the binary takes the flag.
pub fn learn(
    catalogs: Catalogs,
    component: Component,
    version: Version,
    help: &str,
    accepts: impl Fn(&str) -> Option<bool>,
) -> Result<Facts, String> {
    let (nearest, help) = (catalogs.component(component, version), Help::parse(help));
    let shared = help.flags.keys().filter(|name| nearest.flag(name).is_some()).count();
    if shared * 2 <= help.flags.len() || shared * 4 <= nearest.flags.len() {
        return Err(format!("its `--help` does not list the flags of {component}"));
    }
    let mut learned = Snapshot::of(nearest, Basis::Learned(version));
    if nearest.minor != version.series() || !matches!(nearest.basis, Basis::Ran(_)) {
        let is_listed = |topic| matches!(topic, Topic::Flag | Topic::Gate | Topic::AdmissionPlugin);
        learned.facts.iter_mut().filter(|((topic, _), _)| is_listed(*topic)).for_each(|(_, f)| f.0 = Evidence::Assumed);
    }
    let listed: BTreeMap<_, _> = help.flags.iter().map(|(name, listed)| (nearest.spell_flag(name), listed)).collect();
    for (name, listed) in &listed {
        learned.add(Topic::Flag, name, Evidence::Ran, listed_flag(component, listed, nearest.flag(name)).detail());
    }
    for flag in nearest.flags.iter().filter(|flag| !listed.contains_key(flag.name)) {
        match accepts(flag.name) {
            Some(true) => {
                learned.add(Topic::Flag, flag.name, Evidence::Ran, Flag { hidden: true, ..flag.clone() }.detail())
            }
            Some(false) => drop(learned.facts.remove(&(Topic::Flag, flag.name.to_owned()))),
            None => {}
        }
    }
    for (name, (stage, default)) in help.gates() {
        // `--help` does not say what a gate needs, and that may change with the minor.
        let known = if nearest.minor == version.series() { nearest.gate(name) } else { None };
        let needs: Vec<&str> = known.into_iter().flat_map(Gate::needs).collect();
        learned.add(Topic::Gate, name, Evidence::Ran, Gate::detail(stage, default, false, &needs));
    }
    if !help.admission_plugins().is_empty() {
        learned.facts.retain(|(topic, _), _| *topic != Topic::AdmissionPlugin);
    }
    for (topic, plugins) in
        [(Topic::AdmissionPlugin, help.admission_plugins()), (Topic::Controller, help.controllers())]
    {
        plugins.into_iter().for_each(|(name, on)| learned.add(topic, name, Evidence::Ran, Plugin::detail(on)));
    }
    Facts::parse(record::write(component.into(), &BTreeMap::from([(version.series(), learned)])))
}

fn listed_flag(component: Component, listed: &Listed, known: Option<&Flag>) -> Flag {
    if component == Component::Etcd {
        // Its help is written by hand, and names no types.
        return Flag { hidden: false, ..known.cloned().unwrap_or(Flag::UNKNOWN) };
    }
    let kind = match (listed.kind(), known.map(|flag| flag.kind)) {
        // Maps with different separators all go by one name.
        (Some(FlagType::Map), Some(known)) if known.shape() == Shape::Map => known,
        (listed, known) => listed.or(known).unwrap_or(FlagType::String),
    };
    let default = match (listed.default_text(), known) {
        (Some(text), _) => printed_default(kind, text),
        (None, Some(known)) if listed.kind().is_none() => known.default.clone(),
        (None, _) => printed_default(kind, zero(kind)),
    };
    Flag { short: listed.short, default, deprecated: listed.is_deprecated(), ..Flag::new(kind) }
}

/// The default that `--help` leaves out.
fn zero(kind: FlagType) -> &'static str {
    use FlagType::*;
    match kind {
        Bool => "false",
        Int32 | Int64 | Uint32 | Uint64 | Level | Float | Quantity => "0",
        Duration => "0s",
        _ => "",
    }
}
