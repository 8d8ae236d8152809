use std::fs;
use std::path::{Path, PathBuf};

use burgee::catalog::Version;
use burgee::source::{Layer, MemoryFiles, Source, read_documents};
use serde_json::Value as Json;

use super::{FIXTURES, resolve_with};
use crate::score::{judge_findings, judge_values, run};

pub(super) fn folders() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(FIXTURES).join("cases")).unwrap();
    let folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(folders.len() > 50);
    folders
}

#[test]
fn each_fault_is_found_at_its_line_and_each_value_is_right() {
    let mut wrong = Vec::new();
    for folder in folders() {
        let case: Json = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let version = case["kubernetes"].as_str().unwrap();
        let checked = run(&folder, &["check", "kubeadm.yaml", "--kubernetes", version]);
        let (_, explained) = run(&folder, &["explain", "kubeadm.yaml", "--kubernetes", version, "--all"]);
        let node = explained["nodes"].as_object().and_then(|nodes| nodes.values().next()).unwrap();
        let values = ["effective", "effective_config"].map(|key| judge_values(&case, &case[key], node));
        let problems = judge_findings(&case, &checked).into_iter().chain(values.into_iter().flatten());
        wrong.extend(problems.map(|problem| format!("{}: {problem}", folder.display())));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each line in turn is dropped, or has its value changed.
#[test]
fn a_damaged_case_still_resolves_and_its_findings_have_lines() {
    let values = [" []", " {}", "", " [[0], {a: ~}]", " -1", " \"é/~,=\"", " 1.30"];
    let versions = [Version::new(1, 18, 0), Version::new(1, 34, 3), Version::new(1, 99, 0)];
    let mut damage = values.into_iter().cycle().zip(versions.into_iter().cycle());
    for folder in folders() {
        let text = fs::read_to_string(folder.join("kubeadm.yaml")).unwrap();
        for line in text.lines() {
            let (value, version) = damage.next().unwrap();
            let changed = line.split_once(':').map_or(String::new(), |(key, _)| format!("{key}:{value}"));
            let damaged = text.replacen(line, &changed, 1);
            if read_documents(&Source::new("kubeadm.yaml", &damaged), Layer::Cluster).is_ok() {
                let resolution = resolve_with(&damaged, Some(version), &MemoryFiles::default());
                let is_refused = resolution.findings.iter().any(|finding| finding.code.name == "malformed");
                assert!(resolution.resolved.is_some() || is_refused, "{damaged}");
                assert!(resolution.findings.iter().all(|finding| finding.origin.place.is_some()), "{damaged}");
            }
        }
    }
}
