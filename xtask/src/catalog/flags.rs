//! Every flag that a program registered, hidden ones too.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use burgee::catalog::help::{Help, printed_default, says_deprecated};
use burgee::catalog::{Flag, FlagType};

use super::go::{Runtime, Type};
use super::process::{isolated, output};

/// The flags of a Kubernetes component, from the largest `pflag.FlagSet` in its heap.
pub fn of_kubernetes(runtime: &Runtime, structs: &[Type], help: &Help) -> Result<BTreeMap<String, Flag>> {
    let memory = &runtime.memory;
    let layout = structs.iter().find(|found| found.name() == "pflag.Flag").context("no pflag.Flag type")?;
    let offset = |field| layout.offset(field).with_context(|| format!("pflag.Flag has no {field}"));
    let (name, value) = (offset("Name")?, offset("Value")?);
    let is_flag = |&at: &u64| {
        let is_named = || memory.string(at + name).is_some_and(is_flag_name);
        memory.bytes(at, layout.size()).is_some() && runtime.interface(at + value).is_some() && is_named()
    };
    let slice = |(at, length): (u64, u64)| {
        let first = memory.word(at - 8).filter(|&first| memory.bytes(first, length * 8).is_some())?;
        (0..length).map(|index| memory.word(first + index * 8).filter(is_flag)).collect::<Option<Vec<u64>>>()
    };
    let lengths = memory.heap().words().filter(|&(_, length)| (help.flags.len() as u64..1000).contains(&length));
    let mut flags = BTreeMap::new();
    for at in lengths.filter_map(slice).max_by_key(Vec::len).context("no flag set")? {
        let text = |field| memory.string(at + offset(field)?).context("a flag is unreadable");
        let name = text("Name")?.replace('_', "-");
        let mut flag = typed(runtime, at + value, text("DefValue")?).with_context(|| format!("--{name}"))?;
        flag.short = text("Shorthand")?.chars().next();
        flag.deprecated = !text("Deprecated")?.is_empty() || says_deprecated(text("Usage")?);
        flag.hidden = !help.flags.keys().any(|listed| listed.replace('_', "-") == name);
        flags.insert(name, flag);
    }
    let missed: Vec<_> = help.flags.keys().filter(|name| !flags.contains_key(&name.replace('_', "-"))).collect();
    ensure!(missed.is_empty(), "--help lists flags that were not found: {missed:?}");
    Ok(flags)
}

/// etcd's `--help` is written by hand. This finds every `flag.Flag` in its heap, and asks etcd which are its own.
pub fn of_etcd(runtime: &Runtime, binary: &Path, help: &Help) -> Result<BTreeMap<String, Flag>> {
    let (usage, value, default) = (16, 32, 48);
    let memory = &runtime.memory;
    let mut flags = BTreeMap::new();
    for (at, _) in memory.heap().words().step_by(8) {
        let found = || {
            let name = memory.string(at).filter(|name| is_flag_name(name))?;
            runtime.interface(at + value).filter(|(go_type, _)| go_type.name().starts_with("flag"))?;
            Some((name, memory.string(at + usage)?, memory.string(at + default)?))
        };
        let Some((name, usage, default)) = found() else { continue };
        if output(isolated(binary, [&format!("--{name}="), "--help"]))?.contains("flag provided but not defined") {
            continue;
        }
        let mut flag = typed(runtime, at + value, default).with_context(|| format!("--{name}"))?;
        flag.deprecated = says_deprecated(usage);
        flag.hidden = !help.flags.contains_key(name);
        flags.insert(name.to_owned(), flag);
    }
    Ok(flags)
}

fn is_flag_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn typed(runtime: &Runtime, value: u64, default: &str) -> Result<Flag> {
    let mut flag = Flag::new(flag_type(runtime, value)?);
    flag.default = printed_default(flag.kind, default);
    if let (FlagType::Cidrs, Some(items)) = (flag.kind, flag.default.as_array_mut()) {
        // The program prints these in the random order of a map.
        items.sort_by_key(ToString::to_string);
    }
    Ok(flag)
}

/// What the Go type that holds a flag's value does with text. `cargo xtask catalog-values` checks each.
fn flag_type(runtime: &Runtime, value: u64) -> Result<FlagType> {
    let (go_type, data) = runtime.interface(value).context("the value is unreadable")?;
    let field = |name| go_type.element().offset(name).map(|offset| data + offset).context("a field is missing");
    let is_set = |name| field(name).is_ok_and(|at| runtime.memory.number(at, 1) == Some(1));
    Ok(match go_type.name().rsplit('.').next().unwrap_or_default() {
        "flagValueWrapper" => return flag_type(runtime, field("inner")?),
        "TrackerValue" => return flag_type(runtime, field("value")?),
        "boolValue" | "Tristate" | "BoolTrackerValue" => FlagType::Bool,
        "int32Value" => FlagType::Int32,
        "intValue" | "int64Value" => FlagType::Int64,
        "uint32Value" => FlagType::Uint32,
        "uintValue" | "uint64Value" => FlagType::Uint64,
        "Level" | "VerbosityLevel" | "verbosityLevelPflag" => FlagType::Level,
        "float32Value" | "float64Value" => FlagType::Float,
        "durationValue" => FlagType::Duration,
        "QuantityValue" => FlagType::Quantity,
        "stringValue"
        | "StringFlag"
        | "versionValue"
        | "traceLocation"
        | "severity"
        | "severityValue"
        | "moduleSpec"
        | "vmoduleConfigurationPFlag"
        | "VModuleConfiguration"
        | "ProxyMode"
        | "LocalMode"
        | "SelectiveStringValue"
        | "SelectiveStringsValue"
        | "IgnoredFlag" => FlagType::String,
        "ipValue" | "IPVar" => FlagType::Ip,
        "IPPortVar" => FlagType::IpPort,
        "PortRange" | "PortRangeVar" => FlagType::PortRange,
        "stringSliceValue" => FlagType::Strings,
        "stringArrayValue" | "StringSlice" => FlagType::Repeated,
        "int32SliceValue" => FlagType::Int32s,
        "NamedCertKeyArray" => FlagType::CertKeys,
        "cidrs" => FlagType::Cidrs,
        "ReservedMemoryVar" => FlagType::MemoryReservations,
        "taintsVar" | "RegisterWithTaintsVar" => FlagType::Taints,
        "StringsValue" | "UniqueStringsValue" => FlagType::List,
        // Unlike the other URL flags, this one takes `*`.
        "UniqueURLs" if allows_any(runtime, field("Allowed")?) => FlagType::List,
        "URLsValue" | "UniqueURLs" => FlagType::Urls,
        "MapStringString" if is_set("NoSplit") => FlagType::RepeatedMap,
        "MapStringString" => FlagType::Map,
        "ConfigurationMap" => FlagType::OptionalMap,
        "stringToStringValue" => FlagType::CsvMap,
        "LangleSeparatedMapStringString" => FlagType::Thresholds,
        "MapStringBool" | "featureGate" => FlagType::Gates,
        "ColonSeparatedMultimapStringString" if is_set("allowDefaultEmptyKey") => FlagType::ComponentGates,
        "ColonSeparatedMultimapStringString" => FlagType::Headers,
        _ => bail!("nothing is known about the Go type {}", go_type.name()),
    })
}

fn allows_any(runtime: &Runtime, field: u64) -> bool {
    // A set's values take no room in a bucket, and a word in a Swiss table's slot.
    let has_star = |size| runtime.map(runtime.memory.word(field)?, size)?.get("*").copied();
    has_star(0).or_else(|| has_star(8)).is_some()
}
