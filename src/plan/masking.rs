//! Hides the secrets among the values that a plan shows.

use serde_json::Value as Json;

use crate::source::{looks_secret, mask_line, mask_secrets};

pub const HIDDEN: &str = "(secret)";

pub fn holds_secret(name: &str, value: &Json) -> bool {
    let as_process_gets_it = value.as_str().map(|text| text.replace("$$", "$"));
    setting(name, value).as_str() != as_process_gets_it.as_deref()
}

/// A value on a node may be a secret that its name gives away, such as a variable added by hand.
pub fn setting(name: &str, value: &Json) -> Json {
    match value {
        _ if name.starts_with("pod /") || name.starts_with("container /") => {
            manifest_part(name, value, &|name, text| text_or(HIDDEN, name, text))
        }
        Json::String(text)
            if name.starts_with("env ") || name.contains("/extraEnvs/") || name.contains("/extraArgs/") =>
        {
            let line = format!("{name}=x");
            // The process gets `$` for `$$`.
            let is_known_by_name = looks_secret(name, text) && mask_secrets(text) == text.as_str();
            if mask_line(&line) == line && !is_known_by_name {
                setting("", &text.replace("$$", "$").into())
            } else {
                HIDDEN.into()
            }
        }
        Json::String(text) => mask_secrets(text).into(),
        Json::Array(items) => items.iter().map(|item| setting(name, item)).collect(),
        Json::Object(fields) => fields.iter().map(|(key, value)| (key, setting(name, value))).collect(),
        _ => value.clone(),
    }
}

pub fn text_or(hidden: &str, name: &str, text: &str) -> Json {
    if looks_secret(name, text) { hidden.into() } else { text.into() }
}

/// Passes each text in a part of a manifest through `show`, with the name that it goes by.
pub fn manifest_part(name: &str, value: &Json, show: &dyn Fn(&str, &str) -> Json) -> Json {
    match value {
        Json::String(text) => show(name, text),
        // In a command line, a value may follow its flag as a word of its own.
        Json::Array(items) => {
            let flags = items.iter().map(|item| item.as_str().filter(|it| it.starts_with('-') && !it.contains('=')));
            let names = [None].into_iter().chain(flags).map(|flag| flag.unwrap_or(name));
            items.iter().zip(names).map(|(item, name)| manifest_part(name, item, show)).collect()
        }
        Json::Object(fields) => {
            let name_of = |key| value["name"].as_str().filter(|_| key == "value").unwrap_or(key);
            fields.iter().map(|(key, field)| (key, manifest_part(name_of(key), field, show))).collect()
        }
        _ => value.clone(),
    }
}
