//! Adds to each setting the weaker definitions of the variable that it came from.

use serde_json::Value as Json;

use super::jinja::Val;
use super::variables::View;
use crate::model::{Beaten, Setting, Settings};
use crate::source::{Layer, Origin};

pub fn add(settings: &mut Settings, view: &View) {
    let flags = settings.flags.values_mut().map(|setting| (setting, true));
    for (setting, is_flag) in flags.chain(settings.config.values_mut().map(|setting| (setting, false))) {
        // kubeadm derives some flags from the same variable that Kubespray writes them from.
        setting.overridden.retain(|lost| lost.origin != setting.origin || lost.value != setting.value);
        let (Some(name), true) = (setting.origin.via.clone(), setting.origin.is_written()) else { continue };
        let whole = view.value(&name);
        point_at_items(setting, &whole);
        let Some(path) = path_to(&whole, &setting.origin) else { continue };
        let shaped = |whole: &Val| {
            let part = path.iter().try_fold(whole, |value, key| value.get(key))?;
            let value = if part.doubt().is_some() { Json::Null } else { in_shape(part, &setting.value, is_flag) };
            Some(Beaten { value, origin: part.trace.as_deref()?.clone() })
        };
        // A setting that is only worked out from the variable would have to be worked out again.
        if shaped(&whole).is_none_or(|own| !is_same(&own.value, &setting.value)) {
            continue;
        }
        let weaker = view.definitions(&name).into_iter().rev().skip(1);
        let mut beaten: Vec<Beaten> =
            weaker.filter_map(|definition| shaped(&view.evaluate(definition).ok()?)).collect();
        // Several roles may have the same default.
        beaten.dedup_by(|a, b| a.origin.layer == Layer::Kubespray && b.origin.layer == Layer::Kubespray);
        let above_kubeadm = setting.overridden.iter().take_while(|lost| lost.origin.layer > Layer::Kubeadm).count();
        setting.overridden.splice(above_kubeadm..above_kubeadm, beaten);
    }
}

/// A list that was joined into one flag has a line for each item.
fn point_at_items(setting: &mut Setting, list: &Val) {
    for (part, origin) in &mut setting.parts {
        let names_part = |item: &&Val| item.as_str().is_some_and(|text| text.split('=').next() == Some(part));
        if let Some(item) = list.items().iter().rfind(names_part).and_then(|item| item.trace.as_deref())
            && origin.via == item.via
        {
            *origin = item.clone();
        }
    }
}

/// The keys that lead to the part of a value with this origin.
fn path_to(value: &Val, origin: &Origin) -> Option<Vec<String>> {
    if !value.is_map() {
        let mut traces = std::iter::once(value).chain(value.items()).filter_map(|part| part.trace.as_deref());
        return traces.any(|trace| trace == origin).then(Vec::new);
    }
    value.pairs().iter().find_map(|(key, part)| Some([vec![key.to_string()], path_to(part, origin)?].concat()))
}

/// A variable's value in the shape that the setting's values have.
fn in_shape(value: &Val, like: &Json, is_flag: bool) -> Json {
    if !is_flag {
        let number = like.is_number().then(|| value.as_str()?.parse().ok().map(Json::Number)).flatten();
        return number.unwrap_or_else(|| value.to_json());
    }
    let text = match value.to_json() {
        Json::Array(_) => value.items().iter().map(Val::to_string).collect::<Vec<_>>().join(","),
        Json::Bool(is) => is.to_string(),
        _ => value.to_string(),
    };
    let items = text.split(',').filter(|item| !item.is_empty());
    match like {
        Json::Array(_) => items.collect(),
        Json::Object(_) => items.filter_map(|item| item.split_once('=')).collect(),
        _ => text.into(),
    }
}

fn is_same(a: &Json, b: &Json) -> bool {
    a.to_string().eq_ignore_ascii_case(&b.to_string())
}
