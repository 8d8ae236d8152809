//! The fields of config kinds, from their Go types and JSON tags.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use burgee::catalog::{Component, Field, FieldType, Program};

use super::go::{StructField, Type, kind};

/// The import path under which each API version of a program's kinds has a package.
pub fn package(program: Program) -> Option<&'static str> {
    match program {
        Program::Kubeadm => Some("k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/"),
        Program::Component(Component::Kubelet) => Some("k8s.io/kubelet/config/"),
        Program::Component(Component::Proxy) => Some("k8s.io/kube-proxy/config/"),
        Program::Component(Component::Scheduler) => Some("k8s.io/kube-scheduler/config/"),
        Program::Component(_) | Program::NamedFiles => None,
    }
}

/// Whether a top-level type is a kind that people write.
pub fn is_written(kind: &str) -> bool {
    ["Configuration", "Args", "ClusterStatus"].iter().any(|ending| kind.ends_with(ending))
}

/// Each field's catalog name and detail.
pub fn of(program: Program, structs: &[Type]) -> Result<BTreeMap<String, String>> {
    let mut fields = BTreeMap::new();
    for found in structs {
        let version = package(program).and_then(|package| Some(found.package().split_once(package)?.1));
        let (Some(version), Some((_, kind))) = (version, found.name().split_once('.')) else { continue };
        if is_written(kind) && found.fields().first().is_some_and(|field| field.name == "TypeMeta") {
            describe(*found, format!("{version}/{kind}"), &mut fields)?;
        }
    }
    Ok(fields)
}

/// The types that read their JSON in a way of their own.
pub fn special_type(name: &str) -> Option<FieldType> {
    Some(match name.rsplit('.').next()? {
        "Duration" if name == "time.Duration" => FieldType::Int64,
        "Duration" => FieldType::Duration,
        "TimeOrMetaDuration" => FieldType::DurationOrNanoseconds,
        "Quantity" | "QuantityValue" => FieldType::Quantity,
        "IntOrString" => FieldType::IntOrString,
        "Time" | "BootstrapTokenString" => FieldType::String,
        "RawExtension" | "Unknown" | "FieldsV1" => FieldType::Any,
        _ => return None,
    })
}

pub fn field_type(of: Type) -> Result<FieldType> {
    let is_named = !of.name().contains('[');
    Ok(match (special_type(of.name()).filter(|_| is_named), of.kind()) {
        (Some(special), _) => special,
        (_, kind::STRUCT) => FieldType::Object,
        (_, kind::MAP) => FieldType::Map,
        // Bytes are written in base64.
        (_, kind::SLICE) if of.element().kind() == kind::UINT8 => FieldType::String,
        (_, kind::SLICE) => FieldType::List,
        (_, kind::STRING) => FieldType::String,
        (_, kind::BOOL) => FieldType::Bool,
        (_, kind::INT32) => FieldType::Int32,
        (_, kind::INT | kind::INT64) => FieldType::Int64,
        (_, kind::UINT32) => FieldType::Uint32,
        (_, kind::UINT | kind::UINT64) => FieldType::Uint64,
        (_, kind::FLOAT32 | kind::FLOAT64) => FieldType::Float,
        _ => bail!("nothing is known about the Go type {}", of.name()),
    })
}

pub fn describe(of: Type, name: String, fields: &mut BTreeMap<String, String>) -> Result<()> {
    let is_pointer = of.kind() == kind::POINTER;
    let of = if is_pointer { of.element() } else { of };
    let field_type = field_type(of)?;
    match field_type {
        FieldType::Map | FieldType::List => describe(of.element(), format!("{name}/*"), fields)?,
        FieldType::Object => {
            for field in json_fields(of) {
                describe(field.of, format!("{name}/{}", field.name), fields)?;
            }
        }
        _ => {}
    }
    fields.insert(name, Field::detail(field_type, is_pointer));
    Ok(())
}

/// The name in a struct tag such as `json:"maxPods,omitempty"`.
pub fn json_name(tag: &str) -> Option<&str> {
    tag.split_once("json:\"")?.1.split([',', '"']).next().filter(|name| !name.is_empty())
}

/// A struct's fields under their JSON names, with inlined structs spread out.
pub fn json_fields(of: Type<'_>) -> Vec<StructField<'_>> {
    let mut fields = Vec::new();
    for field in of.fields().into_iter().filter(|field| field.name.starts_with(char::is_uppercase)) {
        match json_name(field.tag) {
            Some("-") => {}
            None if field.embedded => {
                let inlined = json_fields(field.of).into_iter();
                fields.extend(inlined.map(|inner| StructField { offset: field.offset + inner.offset, ..inner }));
            }
            name => fields.push(StructField { name: name.unwrap_or(field.name), ..field }),
        }
    }
    fields
}
