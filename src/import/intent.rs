//! Gives a component the values that were written for it and lost on the way to its command line.

use std::collections::BTreeSet;

use super::notes::Notes;
use crate::catalog::{Catalogs, Component, Facts, Repeat};
use crate::kubeadm::{Arg, Launch, container};
use crate::resolve::settle::settle;
use crate::resolve::{Beaten, Setting, Settings};
use crate::source::{Layer, Origin};

/// `is_kubeadms` says that the flags were written for kubeadm, which has its own ways to lose them.
pub fn restore(
    component: Component,
    settings: &Settings,
    is_kubeadms: bool,
    catalogs: Catalogs,
    notes: &mut Notes,
) -> Settings {
    let facts = catalogs.component(component, settings.version);
    let mut meant = settings.clone();
    if is_kubeadms {
        let mut launch = settings.launch.clone();
        strip_dashes(&mut launch, notes);
        restore_command(component, &mut launch, notes);
        restore_repeats(&mut launch, facts, notes);
        restore_order(&mut launch, facts, notes);
        meant = settle(component, settings.version, launch, catalogs);
    }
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

fn strip_dashes(launch: &mut Launch, notes: &mut Notes) {
    let mut mended = BTreeSet::new();
    for arg in launch.args.iter_mut().filter(|arg| arg.name.starts_with('-')) {
        arg.name = arg.name.trim_start_matches('-').to_owned();
        notes.carried(&[&arg.origin], format!("`{}` had dashes in its name, to which kubeadm adds two", arg.name));
        mended.insert(arg.name.clone());
    }
    launch.args.retain(|arg| arg.origin.is_written() || !mended.contains(&arg.name));
}

/// A strategic patch that writes `command` replaces every flag, where its author meant to add some.
fn restore_command(component: Component, launch: &mut Launch, notes: &mut Notes) {
    let command = launch.pod.as_ref().and_then(|pod| container(pod, component)?.get("command"));
    let Some(at) = command.map(|command| command.origin.clone()).filter(|origin| origin.layer == Layer::Patch) else {
        return;
    };
    let is_given = |name: &str| launch.args.iter().any(|arg| arg.name == name);
    let lost: Vec<Arg> = launch.dropped_args.iter().filter(|arg| !is_given(&arg.name)).cloned().collect();
    if lost.len() > launch.args.len() {
        let origins: Vec<&Origin> = std::iter::once(&at).chain(launch.args.iter().map(|arg| &arg.origin)).collect();
        notes.carried(&origins, format!("this `command` replaced all of {component}'s other flags"));
        let is_replaced =
            |arg: &Arg| !arg.origin.is_written() && lost.iter().any(|it| it.name == arg.name && it.origin.is_written());
        launch.args.splice(..0, lost.iter().filter(|arg| !is_replaced(arg)).cloned());
    }
}

fn is_in_one_file(one: &Arg, other: &Arg) -> bool {
    let file = |arg: &Arg| arg.origin.place.as_ref().map(|place| (place.path().to_owned(), arg.origin.layer));
    one.name == other.name && one.origin.via == other.origin.via && file(one).is_some() && file(one) == file(other)
}

fn position(arg: &Arg) -> Option<usize> {
    arg.origin.place.as_ref().map(|place| place.bytes().start)
}

/// Before v1beta4 `extraArgs` is a mapping, in which a flag that may be repeated hides its earlier self.
fn restore_repeats(launch: &mut Launch, facts: &Facts, notes: &mut Notes) {
    for hidden in launch.dropped_args.clone() {
        let accumulates = facts.flag(&hidden.name).is_some_and(|flag| flag.repeat() != Repeat::LastWins);
        let is_later = |arg: &Arg| is_in_one_file(arg, &hidden) && position(arg) > position(&hidden);
        if let Some(at) =
            launch.args.iter().position(is_later).filter(|_| accumulates && hidden.origin.layer != Layer::Patch)
        {
            let message = format!("`{}` is written twice, and kubeadm kept only the later one", hidden.name);
            notes.carried(&[&launch.args[at].origin], message);
            launch.args.insert(at, hidden);
        }
    }
}

fn restore_order(launch: &mut Launch, facts: &Facts, notes: &mut Notes) {
    for repeats in launch.args.chunk_by_mut(is_in_one_file).filter(|repeats| !repeats.is_sorted_by_key(position)) {
        let name = repeats[0].name.clone();
        let Some(flag) = facts.flag(&name).filter(|it| it.repeat() != Repeat::Appends || facts.notes(&name).ordered)
        else {
            continue;
        };
        let outcome =
            |args: &[Arg]| args.iter().filter_map(|arg| flag.parse(arg.text()).ok()).reduce(|a, b| flag.combine(a, b));
        let sorted = outcome(repeats);
        repeats.sort_by_key(position);
        if outcome(repeats) != sorted {
            let origins: Vec<&Origin> = repeats.iter().rev().map(|arg| &arg.origin).collect();
            notes.carried(
                &origins,
                format!("kubeadm sorted the entries of `{name}` as text, out of their written order"),
            );
        }
    }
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
        match field.zip(value).filter(|_| meant.launch.config.is_some()) {
            Some((field, value)) => {
                notes.carried(&[&lost.origin], format!("{component} ignored `{name}`, because it has a config file"));
                meant.config.insert(field.to_owned(), Setting::new(value, lost.origin.clone()));
            }
            None => {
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
