//! How an addon's object differs from what the cluster has, in a form that can be shown.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::model::cluster::{Addon, Object};
use crate::plan::{Change, Subject, Values, masking};
use crate::secrecy::{MASK, Position, hide_in_json};
use crate::source::pointer_join;

/// What the API or a controller keeps up, whatever a manifest says.
const BOOKKEEPING: [&str; 7] = [
    "/status",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/generation",
    "/metadata/annotations/deployment.kubernetes.io~1revision",
    "/metadata/annotations/deprecated.daemonset.template.generation",
    LAST_APPLIED,
];
const LAST_APPLIED: &str = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
const MAX_FIELDS: usize = 12;
const MAX_SHOWN_BYTES: usize = 200;

/// Nothing if the two states of the object are the same.
pub fn between(addon: &Addon, object: &Object, from: &Json, to: &Json) -> Vec<Change> {
    changes(addon, object, (from, &fields(from)), (to, &fields(to)))
}

/// `tried` is a dry run's outcome. A real run also takes over the fields of a client-side `kubectl apply`, and so
/// removes those that the manifest lacks (kubernetes/kubernetes#125607).
pub fn of_applying(addon: &Addon, object: &Object, stored: &Json, tried: &Json) -> Vec<Change> {
    let (from, mut to) = (fields(stored), fields(tried));
    let earlier = stored.pointer(LAST_APPLIED).and_then(|text| serde_json::from_str::<Json>(text.as_str()?).ok());
    // An object that does not differ is not applied, and so loses nothing.
    if let Some(earlier) = earlier
        && from != to
    {
        let [earlier, written] = [&earlier, &object.with_namespace()].map(stored_pointers);
        let is_filled = |pointer: &str| written.iter().any(|it| it.starts_with(&format!("{pointer}/")));
        to.0.retain(|pointer, _| !earlier.contains(pointer) || written.contains(pointer) || is_filled(pointer));
    }
    changes(addon, object, (stored, &from), (tried, &to))
}

/// Where the API keeps the values that a manifest writes.
fn stored_pointers(manifest: &Json) -> BTreeSet<String> {
    let stored = |it: String| it.strip_prefix("/stringData/").map_or(it.clone(), |key| format!("/data/{key}"));
    let is_written = |(pointer, value): &(String, Json)| {
        !value.is_null()
            && *value != json!({})
            && !["/metadata/uid", "/metadata/creationTimestamp"].contains(&&**pointer)
    };
    fields(manifest).0.into_iter().filter(is_written).map(|(pointer, _)| stored(pointer)).collect()
}

/// Each state is given whole, and as the fields that count.
fn changes(addon: &Addon, object: &Object, (old, from): (&Json, &Values), (new, to): (&Json, &Values)) -> Vec<Change> {
    let differing: Vec<&str> = from.differing(to).collect();
    if differing.is_empty() {
        return Vec::new();
    }
    if differing.len() > MAX_FIELDS {
        let removed = differing.iter().filter(|pointer| to.get(pointer).is_none()).count();
        let loss = if removed > 0 { format!(", {removed} of them removed") } else { String::new() };
        return vec![whole(addon, object, "as it is", format!("{} fields changed{loss}", differing.len()))];
    }
    let shown = [old, new].map(|state| if object.id.is_secret() { Values::default() } else { shown_fields(state) });
    let change = |pointer: &str| {
        let [from, to] = [(from, &shown[0], ""), (to, &shown[1], "new ")].map(|(values, shown, age)| {
            // A whole file, as in a ConfigMap, may hold anything.
            let is_long = |text: &str| text.contains('\n') || text.len() > MAX_SHOWN_BYTES;
            Some(match values.get(pointer)?.as_str() {
                Some(text) if is_long(text) && !object.id.is_secret() => format!("({age}long text)").into(),
                _ => masking::worded(shown.get(pointer).cloned().unwrap_or(MASK.into()), &format!("({age}secret)")),
            })
        });
        Change { setting: format!("{} {pointer}", object.id).into(), ..whole(addon, object, from, to) }
    };
    differing.into_iter().map(change).collect()
}

pub fn whole(addon: &Addon, object: &Object, from: impl Into<Json>, to: impl Into<Json>) -> Change {
    let change = Change::new(Subject::Addon(addon.name()), object.id.shown(), from, to);
    Change { origin: Some(object.origin.clone()), ..change }
}

fn fields(object: &Json) -> Values {
    let mut values = Values::default();
    add(&mut values, String::new(), object, object.get("aggregationRule").is_some());
    values
}

/// The items of a list go by their names if each has its own, as containers and variables do.
fn add(values: &mut Values, pointer: String, value: &Json, is_aggregated: bool) {
    if BOOKKEEPING.contains(&&*pointer) || (is_aggregated && pointer == "/rules") {
        return;
    }
    let mut below = |key: &str, value| add(values, pointer_join(&pointer, key), value, is_aggregated);
    match value {
        Json::Object(fields) if !fields.is_empty() || pointer == "/metadata/annotations" => {
            fields.iter().for_each(|(key, value)| below(key, value));
        }
        Json::Array(items) if items.iter().any(Json::is_object) => {
            let names: Vec<&str> = items.iter().filter_map(|item| item["name"].as_str()).collect();
            let is_keyed = names.iter().collect::<BTreeSet<_>>().len() == items.len();
            for (at, item) in items.iter().enumerate() {
                below(&if is_keyed { names[at].to_owned() } else { at.to_string() }, item);
            }
            // Init containers run in their order, and a variable may refer to an earlier one.
            if is_keyed && names.len() > 1 {
                values.0.insert(pointer, names.into());
            }
        }
        _ => drop(values.0.insert(pointer, value.clone())),
    }
}

/// The object's fields with all that may be a secret hidden. Kubernetes' own word for a ConfigMap is that it holds none.
fn shown_fields(object: &Json) -> Values {
    let mut shown = hide_in_json(Position::Section, object, MASK);
    if let Some(data) = object.get("data")
        && object["kind"] == "ConfigMap"
    {
        shown["data"] = hide_in_json(Position::Map, data, MASK);
    }
    fields(&shown)
}
