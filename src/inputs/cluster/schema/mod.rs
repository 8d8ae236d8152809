//! A JSON Schema (draft 7) of the cluster file, for editors.
//!
//! It must pass every file that `check` passes, and it sees one file at a time. So no key is required, since a file
//! that is extended may give it, and the catalog's names are enforced only on a file of the catalog's own minor.

mod host;
mod keys;
mod settings;
mod shapes;

use serde_json::{Value as Json, json};

use self::keys::Level;
use self::settings::{Mode, Settings};
use self::shapes::{each, loose, reference, unoffered};
use crate::catalog::{Catalogs, Component, Topic, Version};
use crate::finding::Code;

/// With no `version`, the newest one whose names are all known is completed, and held only to files that name it.
pub fn json_schema(catalogs: Catalogs, version: Option<Version>, codes: &[&Code]) -> Json {
    let judged = version.unwrap_or_else(|| newest_complete(catalogs));
    let (major, minor) = (judged.major, judged.minor);
    let mut schema = keys::cluster(codes);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = format!("burgee cluster file, with the names of Kubernetes {major}.{minor}").into();
    let of_this_minor = json!({"type": "string", "pattern": format!(r"^v?{major}\.{minor}($|[.+-])")});
    schema["if"] = json!({"properties": {"kubernetes": of_this_minor}});
    if version.is_none() {
        schema["if"]["required"] = json!(["kubernetes"]);
    }
    schema["then"] = unoffered(enforcement());
    let settings = [Mode::Complete, Mode::Enforce].map(|mode| Settings { catalogs, version: judged, mode });
    let definitions = settings.iter().flat_map(Settings::definitions).chain(keys::definitions());
    schema["definitions"] = definitions.chain(shapes::definitions()).collect();
    shapes::link(&mut schema, "#");
    schema
}

fn newest_complete(catalogs: Catalogs) -> Version {
    let mut versions = catalogs.minors(Component::Kubelet.into()).into_iter().map(|minor| minor.first_release());
    let is_complete = |&it: &Version| catalogs.component(Component::Kubelet, it).is_complete(Topic::Flag, it);
    versions.rfind(is_complete).unwrap_or(Catalogs::OLDEST.first_release())
}

/// Leads from the top of a file to each place that holds names from the catalog.
fn enforcement() -> Json {
    let layer = |level: Level, more: Vec<(&str, Json)>| {
        let own = ["components", "kubeadm"].map(|key| (key, reference(&Mode::Enforce.name(&level.name(key)))));
        loose(own.into_iter().chain(more))
    };
    let pool = |level| layer(level, vec![("nodes", each(layer(level, Vec::new())))]);
    let gates = reference(&Mode::Enforce.name("featureGates"));
    let more = vec![
        ("featureGates", gates),
        ("controlPlane", pool(Level::ControlPlane)),
        ("pools", each(pool(Level::Worker))),
    ];
    layer(Level::Cluster, more)
}
