//! Pairs of a faulty input and its corrected twin. Each `case.json` says what the real programs do with them.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;

use crate::support::{ROOT, run_in};

fn findings(folder: &Path, case: &Json) -> Vec<Json> {
    let [input, version] = ["input", "kubernetes"].map(|key| case[key].as_str().unwrap());
    let ran = run_in(folder, &format!("check {input} --kubernetes {version} --format json"));
    let report: Json = serde_json::from_str(&ran.stdout).unwrap();
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note").cloned().collect()
}

#[test]
fn a_fault_is_found_at_its_line_and_its_twin_is_quiet() {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for entry in fs::read_dir(Path::new(ROOT).join("tests/fixtures/twins")).unwrap() {
        let folder = entry.unwrap().path();
        let case: Json = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let is_the_fault = |finding: &Json| {
            let lines = case["at"][finding["file"].as_str().unwrap_or_default()].as_array();
            (case["severity"] == "either" || finding["severity"] == case["severity"])
                && lines.is_some_and(|lines| lines.contains(&finding["line"]))
        };
        let Some(fault) = findings(&folder.join("bad"), &case).into_iter().find(is_the_fault) else {
            wrong.push(format!("{}: missed", folder.display()));
            continue;
        };
        let is_alarm = |finding: &Json| finding["severity"] == "error" || finding["code"] == fault["code"];
        let alarms = findings(&folder.join("good"), &case).into_iter().filter(is_alarm);
        wrong.extend(alarms.map(|alarm| format!("{}: {}", folder.display(), alarm["message"])));
        count += 1;
    }
    assert!(wrong.is_empty() && count > 0, "{wrong:#?}");
}
