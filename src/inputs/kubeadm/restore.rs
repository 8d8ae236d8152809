//! Gives a component back the flags that kubeadm has its own ways to lose.

use std::collections::BTreeSet;

use crate::catalog::{Catalogs, Component, Facts, Repeat};
use crate::kubeadm::{Arg, Launch, container};
use crate::model::settle::settle;
use crate::model::{Mends, Settings};
use crate::source::{Layer, Origin};

pub fn flags(component: Component, settings: &Settings, catalogs: Catalogs, mends: &mut Mends) -> Settings {
    let facts = catalogs.component(component, settings.version);
    let mut launch = settings.launch.clone();
    strip_dashes(&mut launch, mends);
    restore_command(component, &mut launch, mends);
    restore_repeats(&mut launch, facts, mends);
    restore_order(&mut launch, facts, mends);
    settle(component, settings.version, launch, catalogs)
}

fn strip_dashes(launch: &mut Launch, mends: &mut Mends) {
    let mut mended = BTreeSet::new();
    for arg in launch.args.iter_mut().filter(|arg| arg.name.starts_with('-')) {
        arg.name = arg.name.trim_start_matches('-').to_owned();
        mends.carry(&[&arg.origin], format!("`{}` had dashes in its name, to which kubeadm adds two", arg.name));
        mended.insert(arg.name.clone());
    }
    launch.args.retain(|arg| arg.origin.is_written() || !mended.contains(&arg.name));
}

/// A strategic patch that writes `command` replaces every flag, where its author meant to add some.
fn restore_command(component: Component, launch: &mut Launch, mends: &mut Mends) {
    let command = launch.pod.as_ref().and_then(|pod| container(pod, component)?.get("command"));
    let Some(at) = command.map(|command| command.origin.clone()).filter(|origin| origin.layer == Layer::Patch) else {
        return;
    };
    let is_given = |name: &str| launch.args.iter().any(|arg| arg.name == name);
    let lost: Vec<Arg> = launch.dropped_args.iter().filter(|arg| !is_given(&arg.name)).cloned().collect();
    if lost.len() > launch.args.len() {
        let origins: Vec<&Origin> = std::iter::once(&at).chain(launch.args.iter().map(|arg| &arg.origin)).collect();
        mends.carry(&origins, format!("this `command` replaced all of {component}'s other flags"));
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
fn restore_repeats(launch: &mut Launch, facts: &Facts, mends: &mut Mends) {
    for hidden in launch.dropped_args.clone() {
        let accumulates = facts.flag(&hidden.name).is_some_and(|flag| flag.repeat() != Repeat::LastWins);
        let is_later = |arg: &Arg| is_in_one_file(arg, &hidden) && position(arg) > position(&hidden);
        if accumulates
            && hidden.origin.layer != Layer::Patch
            && let Some(at) = launch.args.iter().position(is_later)
        {
            let message = format!("`{}` is written twice, and kubeadm kept only the later one", hidden.name);
            mends.carry(&[&launch.args[at].origin], message);
            launch.args.insert(at, hidden);
        }
    }
}

fn restore_order(launch: &mut Launch, facts: &Facts, mends: &mut Mends) {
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
            mends
                .carry(&origins, format!("kubeadm sorted the entries of `{name}` as text, out of their written order"));
        }
    }
}
