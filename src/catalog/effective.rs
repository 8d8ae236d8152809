//! What a config field's value means, however it is spelt.

use serde_json::{Value as Json, json};

use super::{Facts, Field, FieldType, go};

impl Facts {
    /// A config field's value in one spelling, unless leaving the field out would mean the same.
    pub fn effective(&self, pointer: &str, value: &Json) -> Option<Json> {
        let field = self.field(pointer);
        let value = canonical(value, field);
        let parent = pointer.rsplit_once('/').and_then(|(parent, _)| self.field(parent));
        if parent.is_some_and(|parent| parent.kind == FieldType::Map) {
            return Some(value);
        }
        let is_zero = value.is_null()
            || value == ""
            // The kubelet takes this list's default only where it is absent.
            || (value == json!([]) && pointer != "/enforceNodeAllocatable")
            || value == "0s"
            || (field.is_some() && (value == false || value == 0));
        let is_default = self.config_defaults.get(pointer).is_some_and(|default| canonical(default, field) == value);
        (!is_default && (!is_zero || field.is_some_and(|field| field.keeps_zero))).then_some(value)
    }
}

fn canonical(value: &Json, field: Option<&Field>) -> Json {
    let number = |amount: f64| if amount.fract() == 0.0 { json!(amount as i64) } else { json!(amount) };
    let respelt = match (value, field.map(|field| field.kind)) {
        (Json::Array(items), _) => Some(items.iter().map(|it| canonical(it, field.and_then(Field::item))).collect()),
        (Json::Object(fields), _) => {
            let set = fields.iter().filter(|(_, it)| !it.is_null() && *it != "");
            Some(set.map(|(key, it)| (key, canonical(it, field.and_then(|field| field.child(key))))).collect())
        }
        (Json::String(text), Some(FieldType::Duration | FieldType::DurationOrNanoseconds)) => {
            go::parse_duration(text).map(|time| go::format_duration(time).into())
        }
        (Json::Number(time), Some(FieldType::DurationOrNanoseconds)) => {
            time.as_i64().map(|it| go::format_duration(it).into())
        }
        (Json::String(text), Some(FieldType::Quantity)) => go::parse_quantity(text).map(number),
        (Json::Number(amount), _) if amount.is_f64() => amount.as_f64().map(number),
        _ => None,
    };
    respelt.unwrap_or_else(|| value.clone())
}
