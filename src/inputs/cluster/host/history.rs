//! Each setting of `host` as it may be shown, with where it came from and what it beat.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::inputs::cluster::merge::Merged;
use crate::model::cluster::Sysctl;
use crate::model::{Beaten, Setting};
use crate::secrecy::{MASK, Position, hide_in_json};
use crate::source::{Origin, Tree, pointer_join, pointer_parts};

/// By JSON pointer below `host`. No secret is in them.
pub fn settings(merged: &Merged, sysctls: &BTreeMap<String, Sysctl>) -> BTreeMap<String, Setting> {
    let mut settings = BTreeMap::new();
    for (pointer, leaf) in merged.tree.get("host").map(Tree::leaves).unwrap_or_default() {
        settings.insert(shown_pointer(&pointer), Setting::new(shown(&pointer, leaf.to_json()), leaf.origin.clone()));
    }
    for (key, sysctl) in sysctls {
        let pointer = pointer_join("/sysctls", key);
        let value = shown(&pointer, sysctl.value.as_str().into());
        settings.insert(pointer, Setting::new(value, sysctl.origin.clone()));
    }
    for loss in merged.losses.iter().rev().filter(|loss| !loss.inside_list) {
        let Some(pointer) = loss.pointer.strip_prefix("/host") else { continue };
        let removed = || Setting {
            unknown: Some("not set".to_owned()),
            unset: merged.unset_at(&loss.pointer).cloned(),
            ..Setting::new(Json::Null, Origin::default())
        };
        let beaten = Beaten { value: shown(pointer, loss.value.to_json()), origin: loss.value.origin.clone() };
        settings.entry(shown_pointer(pointer)).or_insert_with(removed).overridden.push(beaten);
    }
    settings
}

fn shown(pointer: &str, value: Json) -> Json {
    hide_in_json(Position::Section.at(pointer), &value, MASK)
}

/// A login may have strayed into the name of a registry.
fn shown_pointer(pointer: &str) -> String {
    let shown = |key: &str| match key.rsplit_once('@') {
        Some((_, host)) if pointer.starts_with("/registries/") => format!("{MASK}@{host}"),
        _ => key.to_owned(),
    };
    pointer_parts(pointer).fold(String::new(), |above, key| pointer_join(&above, &shown(&key)))
}
