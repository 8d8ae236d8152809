//! Reads a command line as the component does.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::{ByName, beat, by_default};
use crate::catalog::{Facts, Flag, FlagType, Repeat, Shape};
use crate::kubeadm::{Arg, Launch};
use crate::model::{Beaten, Setting};
use crate::source::unknown;

/// A flag that was only dropped has the component's default as its value.
pub(super) fn read(launch: &Launch, facts: &Facts) -> ByName {
    let name = |arg: &Arg| facts.flag(&arg.name).map_or_else(|| arg.name.clone(), |flag| flag.name.to_owned());
    let mut by_name: BTreeMap<String, (Vec<&Arg>, Vec<&Arg>)> = BTreeMap::new();
    launch.args.iter().for_each(|arg| by_name.entry(name(arg)).or_default().0.push(arg));
    launch.dropped_args.iter().for_each(|arg| by_name.entry(name(arg)).or_default().1.push(arg));
    let settle = |(name, (given, dropped)): (String, (Vec<&Arg>, Vec<&Arg>))| {
        let setting = settle_flag(facts.flag(&name).unwrap_or(&Flag::UNKNOWN), &given, &dropped);
        (name, setting)
    };
    by_name.into_iter().map(settle).collect()
}

fn settle_flag(flag: &Flag, given: &[&Arg], dropped: &[&Arg]) -> Setting {
    let standing = given.iter().map(|arg| read_one(flag, arg)).reduce(|earlier, later| repeat(flag, earlier, later));
    let is_given = standing.is_some();
    let mut setting = standing.unwrap_or_else(|| by_default(flag.default.clone()));
    dropped.iter().rev().for_each(|arg| beat(&mut setting, read_one(flag, arg)));
    if is_given && !flag.default.is_null() {
        beat(&mut setting, by_default(flag.default.clone()));
    } else if setting.value.is_null() {
        setting.unknown = Some("the component's own default".to_owned());
    }
    setting
}

fn read_one(flag: &Flag, arg: &Arg) -> Setting {
    let text = if arg.value.is_none() && flag.kind == FlagType::Bool { "true" } else { arg.text() };
    let parsed = unknown::reason(text).is_none().then(|| flag.parse(text).ok()).flatten();
    let mut setting = Setting::new(parsed.unwrap_or_else(|| as_written(flag, text)), arg.origin.clone());
    let keys = setting.value.as_object().into_iter().flat_map(|pairs| pairs.keys().map(String::as_str));
    setting.parts = setting.items().chain(keys).map(|part| (part.to_owned(), arg.origin.clone())).collect();
    setting
}

/// The nearest thing to a value, for text that the component refuses or that is not known.
fn as_written(flag: &Flag, text: &str) -> Json {
    match flag.shape() {
        Shape::Scalar => text.into(),
        Shape::List if flag.kind.is_only_repeatable() || unknown::reason(text).is_some() => json!([text]),
        Shape::List => text.split(',').collect(),
        Shape::Map => text.split(',').map(|pair| pair.split_once(['=', '<']).unwrap_or((pair, ""))).collect(),
    }
}

fn repeat(flag: &Flag, mut earlier: Setting, mut later: Setting) -> Setting {
    if flag.repeat() == Repeat::LastWins {
        beat(&mut later, earlier);
        return later;
    }
    for (key, value) in earlier.value.as_object().into_iter().flatten() {
        if later.value.get(key).is_some() {
            later.overridden.push(Beaten { value: json!({key: value}), origin: earlier.origin_of(key).clone() });
        }
    }
    later.overridden.append(&mut earlier.overridden);
    earlier.parts.append(&mut later.parts);
    let origin = if earlier.origin.is_written() && !later.origin.is_written() { earlier.origin } else { later.origin };
    Setting { value: flag.combine(earlier.value, later.value), origin, parts: earlier.parts, ..later }
}
