//! Picks the settings that a query asks for, with untouched defaults where it wants them.

use serde_json::Value as Json;

use super::{NoMatch, Query, Shown};
use crate::catalog::{Component, Facts, FieldType};
use crate::check::cgroup_driver_exception;
use crate::finding::did_you_mean;
use crate::model::{Setting, Settings, Target};
use crate::secrecy::{MASK, Position, hide_in_json};
use crate::source::{Origin, dotted, is_within, pointer_join, pointer_parts};

pub(super) fn select(settings: &Settings, facts: &Facts, query: &Query) -> Result<Shown, NoMatch> {
    let mut shown = Shown { flags: settings.flags.clone(), config: settings.config.clone(), ..Shown::default() };
    shown.exceptions.extend(cgroup_driver_exception(settings, facts).map(|when| ("/cgroupDriver", when)));
    if query.all || query.setting.is_some() {
        add_defaults(&mut shown, settings, facts);
    }
    if let Some(name) = &query.setting {
        keep_only(&mut shown, name, settings, facts)?;
    }
    for (name, setting) in shown.flags.iter_mut().chain(&mut shown.config) {
        hide_secrets(setting, Position::of_setting(facts, name));
    }
    shown.flags =
        shown.flags.into_iter().map(|(name, setting)| (Position::Section.shown_key(&name), setting)).collect();
    shown.config = shown.config.into_iter().map(|(pointer, setting)| (shown_pointer(&pointer), setting)).collect();
    Ok(shown)
}

/// The keys of a map are the user's own, and a secret may have strayed into one.
fn shown_pointer(pointer: &str) -> String {
    pointer_parts(pointer).fold(String::new(), |above, key| pointer_join(&above, &Position::Map.shown_key(&key)))
}

/// For a program that has no catalog and so no known defaults.
pub(super) fn select_given(program: Target, settings: &Settings, query: &Query) -> Result<Shown, NoMatch> {
    let asked = query.setting.as_ref().map(|name| name.trim_start_matches('-').replace('_', "-"));
    let mut flags = settings.flags.clone();
    flags
        .retain(|name, setting| asked.as_ref().is_none_or(|asked| asked == name || setting.value.get(asked).is_some()));
    for (name, setting) in &mut flags {
        hide_secrets(setting, Position::Section.below(name));
    }
    match asked {
        Some(name) if flags.is_empty() => Err(NoMatch {
            message: format!("`{program}` is given no flag `{name}`"),
            hint: did_you_mean(&name, settings.flags.keys().map(String::as_str)),
        }),
        _ => Ok(Shown { flags, ..Shown::default() }),
    }
}

fn reads_config(settings: &Settings, facts: &Facts) -> bool {
    facts.program == Component::Kubelet.into() || settings.launch.args.iter().any(|arg| arg.name == "config")
}

fn add_defaults(shown: &mut Shown, settings: &Settings, facts: &Facts) {
    let default = |value: &Json, reason: &str| Setting {
        unknown: value.is_null().then(|| reason.to_owned()),
        ..Setting::new(value.clone(), Origin::default())
    };
    let reads_config = reads_config(settings, facts);
    for flag in facts.flags.iter().filter(|flag| !reads_config || facts.field_of(flag.name).is_none()) {
        shown.flags.entry(flag.name.to_owned()).or_insert_with(|| default(&flag.default, "it depends on the node"));
    }
    // Writing any key of a map replaces the whole of its default, and a scalar or list replaces what is below it.
    let is_displaced = |pointer: &str| {
        let above = pointer.match_indices('/').skip(1).map(|(end, _)| &pointer[..end]);
        let mut maps = above.filter(|above| facts.field(above).is_some_and(|field| field.kind == FieldType::Map));
        maps.any(|map| map != "/featureGates" && settings.config.keys().any(|written| is_within(written, map)))
    };
    for (pointer, value) in facts.config_defaults.iter().filter(|(pointer, _)| reads_config && !is_displaced(pointer)) {
        let value = if settings.launch.config.is_some() { value } else { &Json::Null };
        shown.config.entry((*pointer).to_owned()).or_insert_with(|| default(value, "the config file is not at hand"));
    }
}

fn keep_only(shown: &mut Shown, written: &str, settings: &Settings, facts: &Facts) -> Result<(), NoMatch> {
    let name = written.trim_start_matches('-').trim_start_matches("flags.").trim_start_matches("config.");
    let gate = facts.gate(name);
    let flag = facts.flag(if gate.is_some() { "feature-gates" } else { name }).map_or(name, |flag| flag.name);
    let field = if reads_config(settings, facts) { facts.field_of(flag) } else { None };
    let pointer = match (field, gate) {
        (Some(gates), Some(gate)) => pointer_join(gates, gate.name),
        (Some(field), None) => field.to_owned(),
        (None, _) => format!("/{}", name.trim_start_matches('/')),
    };
    let dotted_within =
        |key: &str| dotted(key).strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let known: Vec<String> = shown.flags.keys().cloned().chain(shown.config.keys().map(|key| dotted(key))).collect();
    shown.flags.retain(|key, _| key == flag);
    shown.config.retain(|key, _| is_within(key, &pointer) || dotted_within(key));
    if !shown.flags.is_empty() || !shown.config.is_empty() {
        return Ok(());
    }
    if facts.field(&pointer).is_none() {
        let hint = did_you_mean(name, known.iter().map(String::as_str));
        return Err(NoMatch { message: format!("`{}` has no setting `{written}`", facts.program), hint });
    }
    let value = gate.map_or(Json::Null, |gate| gate.default.into());
    let unknown = value.is_null().then(|| "not set".to_owned());
    shown.config.insert(pointer, Setting { unknown, ..Setting::new(value, Origin::default()) });
    Ok(())
}

fn hide_secrets(setting: &mut Setting, position: Position) {
    if hide_value(&mut setting.value, &setting.origin, position) {
        setting.unknown =
            Some(if position == Position::Unknown { "it may be a secret" } else { "a secret" }.to_owned());
    }
    for beaten in &mut setting.overridden {
        hide_value(&mut beaten.value, &beaten.origin, position);
    }
}

/// Gives whether nothing is left. What a tool chose is no secret of the user's, unless it has the form of one.
fn hide_value(value: &mut Json, origin: &Origin, position: Position) -> bool {
    let position = if origin.is_written() || position < Position::Unknown { position } else { Position::Text };
    let shown = hide_in_json(position, value, MASK);
    let is_gone = shown != *value && (shown == MASK || position == Position::Secret);
    *value = if is_gone { Json::Null } else { shown };
    is_gone
}
