//! Gives the effective settings the history of the layers, which kubeadm's model never sees.

use serde_json::json;

use super::intent::Intent;
use crate::catalog::Catalogs;
use crate::inputs::cluster::merge::Loss;
use crate::kubeadm::Launch;
use crate::model::settle::settle;
use crate::model::{Beaten, Setting, Settings};
use crate::source::{Layer, Origin, Tree, is_within, pointer_keys};

pub fn settings(intent: &Intent, mut launch: Launch, catalogs: Catalogs) -> Settings {
    // A node that repeats the shared value gets it from the shared layer, but it is the node's word that counts.
    for arg in launch.args.iter_mut().filter(|arg| !arg.origin.is_patch()) {
        if let Some(written) = intent.written_flag(&arg.name) {
            arg.origin = written.origin.clone();
        }
    }
    let losses = || intent.merged.losses.iter().filter(|loss| !loss.inside_list);
    for loss in losses().filter(|loss| key_of(loss).is_none()) {
        launch.dropped_args.extend(flag_of(loss).iter().flat_map(|name| intent.args(name, &loss.value)));
    }
    let field_loss = |loss: &Loss| {
        let pointer = loss.pointer.strip_prefix("/config")?;
        // Only the values that won have been read by their field's type.
        let typed =
            intent.facts.field(pointer).zip(loss.value.text()).and_then(|(field, text)| field.kind.parse(text).ok());
        Some((
            pointer.to_owned(),
            typed.map_or_else(|| loss.value.clone(), |it| Tree::from_json(&it, &loss.value.origin)),
        ))
    };
    launch.dropped_config = losses().filter_map(field_loss).collect();

    let version = launch.version(intent.component, intent.version);
    let mut settings = settle(intent.component, version, launch, catalogs);
    for (name, setting) in &mut settings.flags {
        let own: Vec<&Loss> = losses().filter(|loss| flag_of(loss).as_ref() == Some(name)).collect();
        setting.overridden.retain(|beaten| own.iter().all(|loss| loss.value.origin != beaten.origin));
        let before_default =
            setting.overridden.iter().take_while(|beaten| beaten.origin.layer != Layer::Default).count();
        setting.overridden.splice(before_default..before_default, own.into_iter().rev().map(beaten));
        if let Some(written) = intent.written_flag(name).filter(|written| written.origin == setting.origin) {
            name_parts(setting, written);
        }
    }
    // An empty list cannot be given to a flag that takes one item at a time, so the flag is gone.
    for flag in intent.written_flags().filter(|flag| intent.args(&flag.key, &flag.value).is_empty()) {
        mark_unset(&mut settings, intent, &format!("/flags/{}", flag.key), &flag.origin);
    }
    for (pointer, at) in &intent.merged.unset {
        mark_unset(&mut settings, intent, pointer, at);
    }
    settings
}

fn flag_of(loss: &Loss) -> Option<String> {
    pointer_keys(loss.pointer.strip_prefix("/flags")?).next()
}

/// The key, if what lost is one entry of a map flag.
fn key_of(loss: &Loss) -> Option<String> {
    pointer_keys(&loss.pointer).nth(2)
}

fn beaten(loss: &Loss) -> Beaten {
    let value = loss.value.to_json();
    let is_known = crate::source::unknown::reason(&value.to_string()).is_none();
    let value = key_of(loss).map_or_else(|| value.clone(), |key| json!({key: value}));
    Beaten { value: if is_known { value } else { json!(null) }, origin: loss.value.origin.clone() }
}

fn name_parts(setting: &mut Setting, written: &Tree) {
    let items = written.items().iter().filter_map(|item| Some((item.text()?.to_owned(), item.origin.clone())));
    setting.parts.extend(items.chain(written.entries().iter().map(|entry| (entry.key.clone(), entry.origin.clone()))));
}

fn mark_unset(settings: &mut Settings, intent: &Intent, pointer: &str, at: &Origin) {
    let is_default = |setting: &&mut Setting| setting.origin.layer == Layer::Default;
    if let Some(field) = pointer.strip_prefix("/config") {
        let within = settings.config.iter_mut().filter(|(key, _)| is_within(key, field)).map(|(_, setting)| setting);
        within.filter(is_default).for_each(|setting| setting.unset = Some(at.clone()));
    } else if let Some(flag) = pointer.strip_prefix("/flags/").and_then(|name| intent.facts.flag(name)) {
        let by_default = || Setting {
            unknown: flag.default.is_null().then(|| "the component's own default".to_owned()),
            ..Setting::new(flag.default.clone(), Origin::default())
        };
        let setting = settings.flags.entry(flag.name.to_owned()).or_insert_with(by_default);
        if is_default(&setting) {
            setting.unset = Some(at.clone());
        }
    }
}
