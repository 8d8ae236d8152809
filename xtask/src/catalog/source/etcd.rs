//! etcd's flags, from the calls that register them.

use std::collections::BTreeMap;

use burgee::catalog::help::printed_default;
use burgee::catalog::record::Snapshot;
use burgee::catalog::{Flag, FlagType, Topic};

use super::{Sources, matches};

pub fn flags(sources: &Sources, known: &Snapshot) -> BTreeMap<String, String> {
    let text = sources.package("go.etcd.io/etcd/server/embed") + &sources.package("go.etcd.io/etcd/server/etcdmain");
    let plain = matches(r#"\bfs\.(\w+)Var\([^,]+,\s*"([\w.-]+)",\s*(true|false|\d+|"[^"]*")?"#, &text);
    let custom = matches(r#"\bfs\.Var\(\s*([\w.]+)(?:\([^()]*\))?,\s*"([\w.-]+)"()"#, &text);
    let ignored = matches(r"(?s)ignored = \[\]string\{(.*?)\}", &text);
    let ignored = ignored.iter().flat_map(|[list]| matches(r#"()"([\w.-]+)"()"#, list));
    let gates = text.contains("ServerFeatureGateFlagName").then_some(["Gates", "feature-gates", ""]);
    let empty_lists = matches(r#"StringsValue\(""\),\s*"([\w.-]+)""#, &text);
    let mut flags = BTreeMap::new();
    for [go_type, name, default] in plain.into_iter().chain(custom).chain(ignored).chain(gates) {
        let mut flag = Flag::new(flag_type(go_type));
        if !default.is_empty() {
            flag.default = printed_default(flag.kind, default.trim_matches('"'));
        } else if empty_lists.contains(&[name]) {
            flag.default = serde_json::Value::Array(Vec::new());
        }
        flag.deprecated = text.contains(&format!("\"--{name} is deprecated"));
        // Most defaults are expressions, so the last binary's account of a flag is the better one.
        let detail = match known.facts.get(&(Topic::Flag, name.to_owned())) {
            Some((_, detail)) if flag.deprecated && !detail.contains("\tdeprecated") => format!("{detail}\tdeprecated"),
            Some((_, detail)) => detail.clone(),
            None => flag.detail(),
        };
        flags.insert(name.to_owned(), detail);
    }
    flags
}

fn flag_type(go_type: &str) -> FlagType {
    match go_type.trim_start_matches("flags.New") {
        "Bool" => FlagType::Bool,
        "Int" | "Int64" => FlagType::Int64,
        "Uint" | "Uint64" => FlagType::Uint64,
        "Uint32Value" => FlagType::Uint32,
        "Duration" => FlagType::Duration,
        "StringsValue" | "UniqueStringsValue" => FlagType::List,
        "UniqueURLsWithExceptions" => FlagType::Urls,
        "Gates" => FlagType::Gates,
        _ => FlagType::String,
    }
}
