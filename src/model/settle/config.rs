//! Reads a config file as the component does, and weighs it against the flags.

use serde_json::{Value as Json, json};

use super::{ByName, beat, beaten, by_default};
use crate::catalog::{Facts, FieldType, go};
use crate::kubeadm::Launch;
use crate::model::{Beaten, Setting};
use crate::source::{Layer, Tree, pointer_join, pointer_keys, unknown};

const EVICTION_HARD: &str = "/evictionHard";

pub(super) fn read(launch: &Launch, facts: &Facts) -> ByName {
    let Some(file) = &launch.config else { return ByName::new() };
    let mut config = ByName::new();
    for (pointer, leaf) in file.leaves() {
        if !matches!(pointer.as_str(), "/apiVersion" | "/kind") {
            let setting = written(file, &pointer, leaf);
            config.insert(pointer.clone(), default_for_zero(setting, &pointer, facts));
        }
    }
    if let Some(none) = file.at(EVICTION_HARD).filter(|map| map.is_map() && map.entries().is_empty()) {
        config.insert(EVICTION_HARD.to_owned(), Setting::new(json!({}), none.origin.clone()));
    }
    if file.at("/mergeDefaultEvictionSettings").is_some_and(|merge| merge.to_json() == true) {
        let defaults = facts.config_defaults.iter().filter(|(pointer, _)| key_below(pointer, EVICTION_HARD).is_some());
        for (pointer, value) in defaults {
            config.entry(pointer.to_string()).or_insert_with(|| by_default(value.clone()));
        }
    }
    for (pointer, lost) in launch.dropped_config.iter().rev() {
        // A key that is gone from a map does not come back as the default.
        if config.contains_key(pointer) || !is_map_key(pointer, facts) {
            let default = || by_default(facts.config_default(pointer).unwrap_or_default());
            let setting = config.entry(pointer.clone()).or_insert_with(default);
            setting.overridden.push(Beaten { value: lost.to_json(), origin: lost.origin.clone() });
        }
    }
    config
}

fn written(file: &Tree, pointer: &str, leaf: &Tree) -> Setting {
    let mut setting = Setting::new(leaf.to_json(), leaf.origin.clone());
    setting.parts = leaf.items().iter().filter_map(|item| Some((item.text()?.into(), item.origin.clone()))).collect();
    // A list starts on the line after its key.
    let key = || file.at(pointer.rsplit_once('/')?.0)?.entry(&pointer_keys(pointer).last()?);
    if let Some(key) = leaf.is_list().then(key).flatten().filter(|key| key.origin.layer == leaf.origin.layer) {
        setting.origin = key.origin.clone();
    }
    setting
}

/// Most fields cannot tell a zero from no value.
fn default_for_zero(setting: Setting, pointer: &str, facts: &Facts) -> Setting {
    let Some(field) = facts.field(pointer).filter(|field| !field.keeps_zero) else { return setting };
    let is_zero = |value: &Json| match value {
        Json::String(text) if matches!(field.kind, FieldType::Duration | FieldType::DurationOrNanoseconds) => {
            go::parse_duration(text) == Some(0)
        }
        // The kubelet takes this one's default only where it is absent.
        Json::Array(items) => items.is_empty() && pointer != "/enforceNodeAllocatable",
        value => value == "" || value == false || value.as_f64() == Some(0.0),
    };
    let is_lost = is_zero(&setting.value) && !is_map_key(pointer, facts);
    match facts.config_defaults.get(pointer).filter(|default| is_lost && !is_zero(default)) {
        Some(default) => Setting { overridden: vec![beaten(&setting)], ..by_default(default.clone()) },
        None => setting,
    }
}

fn is_map_key(pointer: &str, facts: &Facts) -> bool {
    let parent = pointer.rsplit_once('/').and_then(|(parent, _)| facts.field(parent));
    parent.is_some_and(|parent| parent.kind == FieldType::Map)
}

fn key_below(pointer: &str, map: &str) -> Option<String> {
    pointer_keys(pointer.strip_prefix(map).filter(|rest| rest.starts_with('/'))?).next()
}

/// A flag that `--config` switches off has the file's value, which is not known without the file.
pub(super) fn overrule_ignored_flags(flags: &mut ByName, file: Option<&ByName>, facts: &Facts) {
    for (name, setting) in flags.iter_mut().filter(|(name, _)| facts.notes(name).ignored_with_config) {
        let Some(flag) = facts.flag(name) else { continue };
        let mut winner = match (file, facts.field_of(name)) {
            (Some(file), Some(pointer)) => match value_in(file, pointer, facts) {
                Some(field) => Setting::new(facts.field_to_flag(flag, &field.value), field.origin),
                None => by_default(flag.default.clone()),
            },
            (Some(_), None) => by_default(flag.default.clone()),
            (None, _) => {
                let unknown = Some("the file that --config names decides, and the flag is ignored".to_owned());
                Setting { unknown, ..by_default(Json::Null) }
            }
        };
        if (&winner.value, &winner.origin) != (&setting.value, &setting.origin) {
            std::mem::swap(setting, &mut winner);
            beat(setting, winner);
        }
    }
}

fn value_in(file: &ByName, pointer: &str, facts: &Facts) -> Option<Setting> {
    let keys: Vec<_> = file.iter().filter_map(|(below, entry)| Some((key_below(below, pointer)?, entry))).collect();
    let map = keys.last().map(|(_, last)| {
        Setting::new(keys.iter().map(|(key, entry)| (key, entry.value.clone())).collect(), last.origin.clone())
    });
    file.get(pointer).cloned().or(map).or_else(|| facts.config_default(pointer).map(by_default))
}

/// Moves each flag that equals a field into the config, where it beats the file.
pub(super) fn take_in_flags(config: &mut ByName, flags: &mut ByName, facts: &Facts) {
    flags.retain(|name, setting| {
        let field =
            if facts.notes(name).ignored_with_config { None } else { facts.flag(name).zip(facts.field_of(name)) };
        let Some((flag, pointer)) = field else { return true };
        let typed = |value: &Json| match unknown::reason_in(value) {
            Some(_) => Some(value.clone()),
            None => facts.flag_to_field(flag, value).ok(),
        };
        let not_default = setting.overridden.iter().filter(|lost| lost.origin.layer != Layer::Default);
        let retyped =
            |lost: &Beaten| Beaten { value: typed(&lost.value).unwrap_or(lost.value.clone()), ..lost.clone() };
        let overridden: Vec<_> = not_default.map(retyped).collect();
        if setting.origin.layer == Layer::Default {
            return match config.get_mut(pointer) {
                Some(from_file) => {
                    from_file.overridden.splice(..0, overridden);
                    false
                }
                None => true,
            };
        }
        let Some(value) = typed(&setting.value) else { return true };
        let from_flag = Setting { value, overridden, ..setting.clone() };
        if from_flag.value.is_object() {
            set_map(config, pointer, from_flag, flag.name == "feature-gates");
        } else {
            set(config, pointer.to_owned(), from_flag);
        }
        false
    });
}

fn set(config: &mut ByName, pointer: String, mut winner: Setting) {
    match config.remove(&pointer) {
        Some(from_file) if from_file.origin.layer == Layer::Default => winner.overridden.extend(from_file.overridden),
        Some(from_file) => beat(&mut winner, from_file),
        None => {}
    }
    config.insert(pointer, winner);
}

/// Keys that the flag takes away from the file are listed as beaten by its first key.
fn set_map(config: &mut ByName, pointer: &str, flag: Setting, merges: bool) {
    let is_gone = |below: &str| key_below(below, pointer).is_some_and(|key| !merges && flag.value.get(key).is_none());
    let as_pair = |(below, gone): (String, Setting)| Beaten {
        value: json!({key_below(&below, pointer).unwrap_or_default(): gone.value}),
        origin: gone.origin,
    };
    let mut gone: Vec<_> = config.extract_if(.., |below, _| is_gone(below)).map(as_pair).collect();
    let pairs = flag.value.as_object().cloned().unwrap_or_default();
    if pairs.is_empty() && !merges {
        config.insert(pointer.to_owned(), Setting { overridden: gone, ..flag });
        return;
    }
    for (key, value) in pairs {
        let mut entry = Setting::new(value, flag.origin_of(&key).clone());
        let same_key = |lost: &Beaten| Some(Beaten { value: lost.value.get(&key)?.clone(), ..lost.clone() });
        entry.overridden = flag.overridden.iter().filter_map(same_key).chain(gone.drain(..)).collect();
        set(config, pointer_join(pointer, &key), entry);
    }
}

pub(super) fn add_defaults_that_lost(config: &mut ByName, facts: &Facts) {
    for (pointer, setting) in config.iter_mut().filter(|(_, setting)| setting.origin.layer != Layer::Default) {
        let gate = || Some(facts.gate(&key_below(pointer, "/featureGates")?)?.default.into());
        if let Some(default) = facts.config_defaults.get(pointer.as_str()).cloned().or_else(gate) {
            beat(setting, by_default(default));
        }
    }
}
