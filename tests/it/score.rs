//! Judges the binary's JSON against a `case.json`, whose truth was measured on the real programs.

use std::path::Path;
use std::process::Command;

use burgee::catalog::go;
use serde_json::{Value as Json, json};

/// The exit status and the JSON of a command that is run in a case's folder.
pub fn run(folder: &Path, args: &[&str]) -> (Option<i32>, Json) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_burgee"));
    let output = command.args(args).args(["--format", "json"]).current_dir(folder).output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn names(finding: &Json, name: &Json) -> bool {
    let words = ["setting", "message", "help", "file"].map(|key| text(&finding[key])).join(" ");
    words.to_lowercase().contains(&text(name).to_lowercase())
}

/// What is wrong with the outcome of `check`, if anything.
pub fn judge_findings(case: &Json, (status, report): &(Option<i32>, Json)) -> Option<String> {
    let loud: Vec<_> = list(&report["findings"]).iter().filter(|finding| finding["severity"] != "note").collect();
    let error = loud.iter().find(|finding| finding["severity"] == "error");
    if report.is_null() || *status != Some(error.is_some().into()) {
        return Some(format!("check exits with {status:?}"));
    }
    let severity = if case["fault"] == true { case["severity"].as_str().unwrap_or("error") } else { "none" };
    let alarm =
        if case["quiet"] == true { loud.first() } else { error.filter(|_| matches!(severity, "none" | "warning")) };
    if let Some(alarm) = alarm {
        return Some(format!("false alarm: {}", alarm["message"]));
    }
    let is_the_fault = |finding: &&Json| {
        let lines = case["at"].get(text(&finding["file"]).trim_start_matches("./")).map(list);
        (severity == "either" || finding["severity"] == severity)
            && list(&case["aliases"]).iter().chain([&case["setting"]]).any(|name| names(finding, name))
            && lines.is_some_and(|lines| lines.is_empty() || lines.contains(&finding["line"]))
    };
    if severity != "none" && !loud.iter().any(is_the_fault) {
        return Some(format!("no {severity} names {} at {}", case["setting"], case["at"]));
    }
    let missed = list(&case["also"]).iter().find(|name| !loud.iter().any(|finding| names(finding, name)));
    missed.map(|name| format!("nothing names {name}"))
}

/// What is wrong with one node of `explain --all`. `effective` holds measured values by component and name.
pub fn judge_values(case: &Json, effective: &Json, node: &Json) -> Vec<String> {
    let mut wrong = Vec::new();
    for (component, settings) in effective.as_object().into_iter().flatten() {
        for (name, want) in settings.as_object().into_iter().flatten() {
            let got = look_up(&node[component], name);
            let is_right = if items(name, want).is_empty() {
                !node[component].is_null()
                    && (items(name, &got["value"]).is_empty() || got["origin"]["layer"] == "default")
            } else if !got.is_null() && got["value"].is_null() {
                list(&case["unknowable"]).contains(&json!(name))
            } else {
                let is_bool = want == "true" || want == "false";
                let as_bool = got["value"].as_str().filter(|_| is_bool).and_then(go::parse_bool).map(Json::from);
                items(name, as_bool.as_ref().unwrap_or(&got["value"])) == items(name, want)
            };
            wrong.extend((!is_right).then(|| format!("{component} {name} is {}, really {want}", got["value"])));
        }
    }
    wrong
}

/// A flag, or the config field of that name. A map is gathered from its entries.
fn look_up(component: &Json, name: &str) -> Json {
    let mut words = name.split('-');
    let first = format!("/{}", words.next().unwrap_or_default());
    let field = words.fold(first, |field, word| field + &word[..1].to_uppercase() + &word[1..]);
    if let Some(setting) = component["flags"].get(name).or(component["config"].get(&field)) {
        return setting.clone();
    }
    let entries = component["config"].as_object().into_iter().flatten();
    let written = entries.filter(|(_, setting)| field != "/featureGates" || setting["origin"]["layer"] != "default");
    let below = written.filter_map(|(pointer, setting)| {
        Some((pointer.strip_prefix(&format!("{field}/"))?.replace("~1", "/"), setting["value"].clone()))
    });
    json!({"value": below.collect::<Json>()})
}

/// One spelling for equal values. Order counts only among issuers, of which the first one signs.
fn items(name: &str, value: &Json) -> Vec<String> {
    let respell = |item: &str| match go::parse_duration(item) {
        Some(nanoseconds) if item != "0" => go::format_duration(nanoseconds),
        _ if ["true", "false"].contains(&item.to_lowercase().as_str()) => item.to_lowercase(),
        _ => item.to_owned(),
    };
    let mut items: Vec<String> = match value {
        Json::Null => Vec::new(),
        Json::Object(pairs) => pairs.iter().map(|(key, value)| format!("{key}={}", text(value))).collect(),
        Json::Array(parts) => parts.iter().flat_map(|part| items(name, part)).collect(),
        scalar => text(scalar).split(',').filter(|item| !item.is_empty()).map(respell).collect(),
    };
    if name != "service-account-issuer" {
        items.sort();
    }
    items
}
