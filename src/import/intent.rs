//! Gives a component the values that were written for it and lost on the way to its command line.

use std::collections::BTreeSet;

use super::notes::Notes;
use crate::catalog::{Catalogs, Component, Facts};
use crate::inputs::Reader;
use crate::model::settle::settle;
use crate::model::{Beaten, Mends, Setting, Settings};
use crate::source::Layer;

pub fn restore(
    reader: &dyn Reader,
    component: Component,
    settings: &Settings,
    catalogs: Catalogs,
    notes: &mut Notes,
) -> Settings {
    let facts = catalogs.component(component, settings.version);
    let mut mends = Mends::default();
    let mut meant = reader.restore(component, settings, catalogs, &mut mends);
    notes.tell_mends(mends);
    move_ignored_flags(component, &mut meant, facts, notes);
    let given: BTreeSet<String> = meant.launch.args.iter().map(|arg| arg.name.clone()).collect();
    let flags =
        meant.flags.iter_mut().filter(|(name, _)| given.contains(*name) && !facts.notes(name).ignored_with_config);
    flags.chain(&mut meant.config).for_each(|(name, setting)| restore_beaten(name, setting, notes));
    meant
}

/// What a KubeletConfiguration gives every node, without the flags of the one node that stands beside it.
pub fn without_node_flags(meant: &Settings, catalogs: Catalogs, notes: &mut Notes) -> Settings {
    for (pointer, setting) in meant.config.iter().filter(|(_, setting)| setting.origin.layer == Layer::Node) {
        let field = setting.overridden.iter().find(|lost| lost.origin.layer == Layer::Cluster);
        if let Some(field) = field.filter(|field| field.value != setting.value && field.origin.via.is_none()) {
            let message = format!("`{}` lost to this node's own value; it holds for other nodes", shown(pointer));
            notes.carried(&[&field.origin], message);
        }
    }
    let mut launch = meant.launch.clone();
    launch.args.retain(|arg| !arg.origin.is_written());
    launch.dropped_args.clear();
    let mut shared = settle(Component::Kubelet, meant.version, launch, catalogs);
    shared.config.iter_mut().for_each(|(name, setting)| restore_beaten(name, setting, &mut Notes::default()));
    shared.config.retain(|_, setting| setting.origin.layer != Layer::Node);
    shared
}

fn shown(name: &str) -> String {
    name.trim_start_matches('/').replace('/', ".")
}

/// A flag that `--config` switches off counts as the field that it equals.
fn move_ignored_flags(component: Component, meant: &mut Settings, facts: &Facts, notes: &mut Notes) {
    let has_file = meant.launch.args.iter().any(|arg| arg.name == "config");
    for (name, setting) in meant.flags.iter().filter(|(name, _)| has_file && facts.notes(name).ignored_with_config) {
        let Some(lost) =
            setting.overridden.first().filter(|lost| lost.origin.is_written() && lost.value != setting.value)
        else {
            continue;
        };
        let value = facts.flag(name).and_then(|flag| facts.flag_to_field(flag, &lost.value).ok());
        let field =
            facts.field_of(name).filter(|field| meant.config.get(*field).is_none_or(|it| !it.origin.is_written()));
        match field.zip(value) {
            Some((field, value)) if meant.launch.config.is_some() => {
                notes.carried(&[&lost.origin], format!("{component} ignored `{name}`, because it has a config file"));
                meant.config.insert(field.to_owned(), Setting::new(value, lost.origin.clone()));
            }
            _ => {
                let help = format!("{component} ignores it beside `--config`; write it in that file");
                notes.left_out(&lost.origin, &format!("`{name}`"), &help);
            }
        }
    }
}

/// A tool's own value may have beaten the user's. A zero that became the default is no such case.
fn restore_beaten(name: &str, setting: &mut Setting, notes: &mut Notes) {
    let is_tools = setting.origin.layer != Layer::Default && !setting.origin.is_written();
    let is_meant = |lost: &&Beaten| {
        lost.origin.is_written() && !lost.value.is_null() && !lost.value.is_object() && lost.value != ""
    };
    match setting.overridden.iter().find(is_meant).cloned() {
        Some(lost) if is_tools && lost.value != setting.value => {
            let message = format!("{} put its own value in place of `{}`", setting.origin.layer.name(), shown(name));
            notes.carried(&[&lost.origin], message);
            *setting = Setting::new(lost.value, lost.origin);
        }
        Some(lost) if setting.origin.layer == Layer::Default => notes.default_value(&shown(name), &lost.origin),
        _ => {}
    }
}
