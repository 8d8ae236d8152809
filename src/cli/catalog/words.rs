//! Facts as text and as JSON.

use serde_json::{Value as Json, json};

use crate::catalog::{
    Basis, Catalogs, Component, Description, Evidence, Facts, Minor, Program, Topic, Version, spell_api_version,
};
use crate::cli::output::CannotRun;
use crate::source::printable;

pub const BOLD: anstyle::Style = anstyle::Style::new().bold();

/// etcd's versions begin with 3, and the other programs' with 1.
pub fn has_version(program: Program, version: Version) -> bool {
    version.major == if program == Component::Etcd.into() { 3 } else { 1 }
}

pub fn nearest_facts(catalogs: Catalogs, program: Program, version: Version) -> Result<&'static Facts, CannotRun> {
    if !has_version(program, version) {
        let error = CannotRun::new(format!("{program} has no version {}", version.series()));
        return Err(error.hint("`burgee catalog versions` lists them"));
    }
    Ok(catalogs.program(program, version))
}

/// What to say of facts that were not seen in the binary of the minor that was asked for.
pub fn caveat(facts: &Facts, asked: Version) -> Option<String> {
    match facts.basis {
        _ if facts.minor != asked.series() => {
            Some(format!("{} is told by the nearest, {}", asked.series(), facts.minor))
        }
        Basis::Ran(_) | Basis::Learned(_) => None,
        basis => Some(format!("{} is {}", facts.minor, basis_text(basis))),
    }
}

pub fn basis_text(basis: Basis) -> String {
    match basis {
        Basis::Ran(version) => format!("extracted from the binary of {version}"),
        Basis::Learned(version) => format!("learned from the binary of {version}"),
        Basis::Between => "worked out from its neighbours and from source".into(),
        Basis::Ahead => "read from source and release notes, and not run".into(),
    }
}

pub fn basis_json(facts: &Facts) -> Json {
    let (basis, release) = match facts.basis {
        Basis::Ran(version) => ("ran", Some(version.to_string())),
        Basis::Learned(version) => ("learned", Some(version.to_string())),
        Basis::Between => ("between", None),
        Basis::Ahead => ("ahead", None),
    };
    json!({"component": facts.program.name(), "version": facts.minor.to_string(), "basis": basis, "release": release})
}

/// How one fact became known. What only other minors' binaries show is `inferred`.
pub fn evidence(facts: &Facts, topic: Topic, name: &str) -> &'static str {
    match (facts.evidence(topic, name), facts.basis) {
        (Some(Evidence::Ran), Basis::Between | Basis::Ahead) => "inferred",
        (evidence, _) => evidence.map_or("", Evidence::name),
    }
}

/// A field is spelled as in `KubeletConfiguration/v1beta1 maxPods` or `Policy/audit.k8s.io/v1 rules.*.level`.
pub fn spelled(topic: Topic, name: &str) -> String {
    match (topic, &name.splitn(3, '/').collect::<Vec<_>>()[..]) {
        (Topic::Field, [version, kind]) => format!("{kind}/{}", spell_api_version(version)),
        (Topic::Field, [version, kind, path]) => {
            format!("{kind}/{} {}", spell_api_version(version), path.replace('/', "."))
        }
        _ => name.to_owned(),
    }
}

/// The keys that name a fact in JSON. A field's name is its JSON pointer.
pub fn identity(topic: Topic, name: &str) -> Json {
    let mut parts = name.splitn(3, '/');
    match (topic, parts.next(), parts.next()) {
        (Topic::Field, Some(version), Some(kind)) => {
            let pointer = parts.next().map_or(String::new(), |path| format!("/{path}"));
            json!({"topic": topic.name(), "name": pointer, "kind": kind, "apiVersion": spell_api_version(version)})
        }
        _ => json!({"topic": topic.name(), "name": name}),
    }
}

/// The keys of both objects.
pub fn joined(mut first: Json, second: Json) -> Json {
    if let (Some(first), Json::Object(second)) = (first.as_object_mut(), second) {
        first.extend(second);
    }
    first
}

/// As in `duration, default 5m0s, deprecated`.
pub fn summary(description: &Description) -> String {
    const LONGEST_DEFAULT: usize = 200;
    let default = match (&description.default, description.kind) {
        (Json::Null, _) => None,
        (Json::Bool(on), None) => Some(format!("{} by default", if *on { "on" } else { "off" })),
        (Json::String(text), _) if !text.is_empty() => Some(format!("default {text}")),
        (value, _) if value.to_string().len() > LONGEST_DEFAULT => Some("a long default (see --format json)".into()),
        (value, _) => Some(format!("default {value}")),
    };
    let repeat = match description.repeat {
        Some("appends") => Some("repeats append"),
        Some("merges-by-key") => Some("repeats merge by key"),
        _ => None,
    };
    let marks =
        [(description.deprecated, "deprecated"), (description.hidden, "hidden"), (description.locked, "locked")];
    let marks = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark));
    let parts = description.kind.into_iter().chain(description.stage).chain(default.as_deref()).chain(repeat);
    let mut parts: Vec<String> = parts.chain(marks).map(str::to_owned).collect();
    if !description.needs.is_empty() {
        parts.push(format!("needs {}", description.needs.join(" and ")));
    }
    parts.extend(description.first_patch.map(|patch| format!("from patch release {patch}")));
    printable(&parts.join(", ")).into_owned()
}

pub fn span(first: Minor, last: Minor) -> String {
    if first == last { first.to_string() } else { format!("{first} to {last}") }
}

/// Two columns, indented. A very long name does not push the second one out.
pub fn columns(rows: &[(String, String)]) -> String {
    let width = rows.iter().map(|(left, _)| left.len()).filter(|width| *width <= 72).max().unwrap_or(0);
    rows.iter().map(|(left, right)| format!("  {:width$}  {right}\n", printable(left))).collect()
}
