//! The shapes of values, each with the operators that fit it.

use serde_json::{Value as Json, json};

use crate::catalog::FieldType;
use crate::source::pointer_join;

/// To a YAML reader, text without quotes may be any of these.
const SCALARS: [&str; 3] = ["string", "number", "boolean"];

pub fn reference(name: &str) -> Json {
    json!({"$ref": format!("#/definitions/{name}")})
}

pub fn described(description: impl Into<String>, schema: Json) -> Json {
    annotated(schema, "description", description.into().into())
}

fn annotated(schema: Json, keyword: &str, value: Json) -> Json {
    // Draft 7 ignores whatever stands beside a `$ref`.
    let mut schema = if schema.get("$ref").is_some() { json!({"allOf": [schema]}) } else { schema };
    schema[keyword] = value;
    schema
}

pub fn definitions() -> impl Iterator<Item = (String, Json)> {
    let bools = "^ *([yYnNtTfF01]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF|[tT]rue|TRUE|[fF]alse|FALSE) *$";
    let mut bool = form(bools, FieldType::Bool.expected());
    (bool["minimum"], bool["maximum"]) = (0.into(), 1.into());
    let mut duration = form("^[+-]?(0|([0-9.]+(ns|[uµμm]?s|m|h))+)$", FieldType::Duration.expected());
    (duration["minimum"], duration["maximum"]) = (0.into(), 0.into());
    let mut file = text();
    file["properties"]["$file"] =
        described("A local file. It is placed on the node, and its path there is the value", json!({"type": SCALARS}));
    file["properties"]["$secret"] = described(
        "Whether the `$file` is for root alone, and hidden in output",
        json!({"type": ["boolean", "string"]}),
    );
    let unset = json!({"anyOf": [{"type": "boolean", "const": true}, {"type": "string", "pattern": "^([yY](es)?|YES|[oO]n|ON)$"}]});
    [
        ("unset", described("Removes the weaker layers' value", unset)),
        ("text", text()),
        ("text-or-file", file),
        ("bool", scalar(bool, &["boolean", "string", "integer"])),
        ("integer", scalar(form("^[+-]?[0-9_][0-9a-zA-Z_.+-]*$", "a whole number"), &["integer", "string"])),
        ("duration", scalar(duration, &["string", "integer"])),
        ("texts", one_or_more(reference("text"))),
        ("texts-or-files", one_or_more(reference("text-or-file"))),
        ("only-unset", json!({"type": "object", "required": ["$unset"], "errorMessage": "This cannot be set here, or in this version"})),
    ]
    .into_iter()
    .map(|(name, schema)| (name.to_owned(), schema))
}

fn text() -> Json {
    scalar(json!({}), &SCALARS)
}

/// A value of these types, or else a mapping that holds operators.
fn scalar(mut schema: Json, types: &[&str]) -> Json {
    schema["type"] = json!([types, &["object"]].concat());
    schema["properties"] = loose([])["properties"].take();
    schema["additionalProperties"] = false.into();
    schema["minProperties"] = 1.into();
    schema
}

pub fn matching(pattern: &str, wanted: &str) -> Json {
    scalar(form(pattern, wanted), &SCALARS)
}

fn form(pattern: &str, wanted: &str) -> Json {
    json!({"pattern": pattern, "patternErrorMessage": format!("Write {wanted}")})
}

pub fn choice<'a>(words: impl IntoIterator<Item = &'a str>) -> Json {
    let mut schema = scalar(json!({}), &["string"]);
    schema["anyOf"] = json!([{"enum": words.into_iter().collect::<Json>()}, {"type": "object"}]);
    schema
}

/// Offers these keys, and refuses nothing.
pub fn loose<'a>(keys: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let operators = [("$unset", reference("unset")), ("$replace", Json::Null)];
    json!({"properties": keys.into_iter().chain(operators).collect::<Json>()})
}

/// A mapping with no keys but these.
pub fn closed<'a>(keys: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let mut schema = map_of(false.into());
    schema["properties"] = loose(keys)["properties"].take();
    schema
}

/// Holds the value of every key to a schema, if there are keys.
pub fn each(value: Json) -> Json {
    let mut schema = loose([]);
    schema["additionalProperties"] = value;
    schema
}

pub fn map_of(value: Json) -> Json {
    let mut schema = each(value);
    schema["type"] = "object".into();
    schema
}

/// Holds every item to a schema, if there are items.
pub fn items(item: Json) -> Json {
    let removed = described("Takes items out of the weaker layers' list", json!({}));
    let mut schema = loose([("$add", Json::Null), ("$prepend", Json::Null), ("$remove", removed)]);
    schema["items"] = item;
    schema
}

pub fn list_of(item: Json) -> Json {
    let mut schema = scalar(json!({}), &["array"]);
    let mut list = items(item);
    (schema["properties"], schema["items"]) = (list["properties"].take(), list["items"].take());
    schema
}

/// A list whose one item needs no brackets.
pub fn one_or_more(item: Json) -> Json {
    json!({"anyOf": [item.clone(), list_of(item)]})
}

/// Keeps an editor from offering these keys, which another part of the schema offers already.
pub fn unoffered(mut schema: Json) -> Json {
    fn mark(schema: &mut Json) {
        let keys = schema.get_mut("properties").and_then(Json::as_object_mut).into_iter().flatten();
        for (_, value) in keys.filter(|(key, _)| !key.starts_with('$')) {
            *value = annotated(value.take(), "doNotSuggest", true.into());
        }
        match schema {
            Json::Array(all) => all.iter_mut().for_each(mark),
            Json::Object(all) => all.values_mut().for_each(mark),
            _ => {}
        }
    }
    mark(&mut schema);
    schema
}

/// Fills in the operators that were left null. What they take is the schema that they stand in, or its item.
pub fn link(schema: &mut Json, at: &str) {
    match schema {
        Json::Array(all) => (0..).zip(all).for_each(|(index, it)| link(it, &format!("{at}/{index}"))),
        Json::Object(all) => {
            all.iter_mut().for_each(|(key, it)| link(it, &pointer_join(at, key)));
            let Some(Json::Object(keys)) = all.get_mut("properties") else { return };
            for (operator, slot) in keys.iter_mut().filter(|(_, slot)| slot.is_null()) {
                let item = json!({"$ref": format!("{at}/items")});
                *slot = match operator.as_str() {
                    "$replace" => json!({"$ref": at}),
                    _ => json!({"if": {"type": "array"}, "then": {"items": item}, "else": item}),
                };
            }
        }
        _ => {}
    }
}
