//! What a component makes of an empty config file.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use burgee::catalog::{FieldType, go};
use burgee::source::{Layer, Source, pointer_join, read_documents};
use serde_json::{Value as Json, json};

use super::go::{Runtime, Type, kind};
use super::process::{Stream, isolated, memory_at_first_write, output};
use super::schemas::{field_type, json_fields};

/// Each scalar or list that is not empty, by JSON pointer.
pub fn leaves(config: &Json) -> BTreeMap<String, String> {
    fn walk(pointer: String, value: &Json, leaves: &mut BTreeMap<String, String>) {
        match value {
            Json::Object(fields) => fields.iter().for_each(|(key, v)| walk(pointer_join(&pointer, key), v, leaves)),
            _ if value.is_null() || *value == json!("") || *value == json!([]) => {}
            _ if matches!(&*pointer, "/apiVersion" | "/kind") => {}
            _ => drop(leaves.insert(pointer, value.to_string())),
        }
    }
    let mut leaves = BTreeMap::new();
    walk(String::new(), config, &mut leaves);
    leaves
}

/// The scheduler and kube-proxy write theirs out.
pub fn written_by(binary: &Path, args: &[&str]) -> Result<Json> {
    let scratch = tempfile::tempdir()?;
    let path = scratch.path().join("config.yaml");
    let mut command = isolated(binary, args);
    command.arg("--write-config-to").arg(&path);
    let log = output(command)?;
    let text = fs::read_to_string(&path).with_context(|| format!("no config was written: {log}"))?;
    Ok(read_documents(&Source::new(path, &text), Layer::Default)?.first().context("the config is empty")?.to_json())
}

/// A newer kube-proxy fills in only the section of the mode that it runs in.
pub fn of_proxy(binary: &Path) -> Result<Json> {
    let mut config = written_by(binary, &[])?;
    for mode in ["ipvs", "nftables"] {
        if config[mode]["syncPeriod"] == "0s" {
            config[mode] = written_by(binary, &["--proxy-mode", mode])?[mode].take();
        }
    }
    Ok(config)
}

/// The kubelet is given two fields that it refuses, so it stops once it has loaded its file. They mark the result
/// in its heap.
pub fn of_kubelet(binary: &Path) -> Result<Json> {
    const MARKS: [(&str, &str); 2] = [("ReservedSystemCPUs", "first-mark"), ("KubeReservedCgroup", "second-mark")];
    let file = tempfile::NamedTempFile::new()?;
    let config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
        "reservedSystemCPUs": MARKS[0].1, "kubeReservedCgroup": MARKS[1].1,
    });
    fs::write(&file, config.to_string())?;
    let command = isolated(binary, [Path::new("--config"), file.path()]);
    let runtime = Runtime::new(memory_at_first_write(command, Stream::Stderr)?)?;
    let structs = runtime.structs();
    let decoded = |name: &str, only: Option<&str>| {
        let layout = *structs.iter().find(|found| found.name() == name)?;
        let marks = [(layout.offset(MARKS[0].0)?, MARKS[0].1), (layout.offset(MARKS[1].0)?, MARKS[1].1)];
        let is_marked = |at: &u64| marks.iter().all(|&(offset, mark)| runtime.memory.string(at + offset) == Some(mark));
        let lengths = runtime.memory.heap().words().filter(|&(_, word)| word == MARKS[0].1.len() as u64);
        let copies = lengths.map(|(at, _)| at - 8 - marks[0].0).filter(is_marked);
        let field = layout.fields().into_iter().find(|field| Some(field.name) == only);
        let (of, offset) = field.map_or((layout, 0), |field| (field.of, field.offset));
        copies.filter_map(|at| decode(&runtime, of, at + offset)).max_by_key(|config| leaves(config).len())
    };
    let mut config = decoded("v1beta1.KubeletConfiguration", None).context("the config is not in the heap")?;
    // Newer kubelets fill this in only after converting to their internal type.
    config["evictionHard"] =
        decoded("config.KubeletConfiguration", Some("EvictionHard")).context("no internal config")?;
    for given in ["reservedSystemCPUs", "kubeReservedCgroup"] {
        config[given].take();
    }
    Ok(config)
}

fn decode(runtime: &Runtime, of: Type, at: u64) -> Option<Json> {
    let memory = &runtime.memory;
    if matches!(of.kind(), kind::POINTER | kind::MAP | kind::SLICE) && memory.word(at)? == 0 {
        return Some(Json::Null);
    }
    if of.kind() == kind::POINTER {
        return decode(runtime, of.element(), memory.word(at)?);
    }
    Some(match field_type(of).ok()? {
        FieldType::Object => (json_fields(of).into_iter())
            .map(|field| Some((field.name, decode(runtime, field.of, at + field.offset)?)))
            .collect::<Option<_>>()?,
        FieldType::List => (0..memory.word(at + 8)?)
            .map(|index| decode(runtime, of.element(), memory.word(at)? + index * of.element().size()))
            .collect::<Option<_>>()?,
        FieldType::Map if of.element().kind() == kind::STRING => (runtime.map(memory.word(at)?, 16)?.into_iter())
            .map(|(key, value)| Some((key, memory.string(value)?)))
            .collect::<Option<_>>()?,
        FieldType::String => memory.string(at)?.into(),
        FieldType::Bool => (memory.number(at, 1)? == 1).into(),
        FieldType::Int32 => (memory.number(at, 4)? as i32).into(),
        FieldType::Int64 => (memory.word(at)? as i64).into(),
        FieldType::Uint32 | FieldType::Uint64 => memory.number(at, of.size())?.into(),
        FieldType::Float if of.size() == 8 => f64::from_bits(memory.word(at)?).into(),
        FieldType::Duration | FieldType::DurationOrNanoseconds => go::format_duration(memory.word(at)? as i64).into(),
        // No field of another type has a default.
        _ => Json::Null,
    })
}
