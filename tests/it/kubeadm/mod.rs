//! Holds the model of kubeadm, and the reader of its files, to what the real kubeadm was seen to do.

mod addresses;
mod cases;
mod folding;
mod launches;
mod reading;
mod releases;
mod settling;
mod verdicts;
mod yaml;

use std::fs;
use std::path::Path;

use burgee::catalog::{Catalogs, Version};
use burgee::finding::Severity;
use burgee::inputs::{self, Given, Input, Options, Resolution};
use burgee::kubeadm::release;
use burgee::source::{Layer, MemoryFiles, Source, Tree, read_documents};
use serde_json::Value as Json;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/kubeadm");

fn resolve_with(text: &str, version: Option<Version>, files: &MemoryFiles) -> Resolution {
    let source = Source::new("kubeadm.yaml", text);
    let documents = read_documents(&source, Layer::Cluster).unwrap_or_default();
    let options = &Options { kubernetes: version, ..Options::default() };
    let (input, catalogs) = (Input::File(Path::new("kubeadm.yaml"), text.as_bytes()), Catalogs::embedded());
    inputs::kubeadm::resolve(Given { input, source, documents, fault: None, options, files, catalogs })
}

fn resolve(text: &str) -> Resolution {
    resolve_with(text, None, &MemoryFiles::default())
}

/// Each error and warning as `severity code line`.
fn loud_findings(resolution: &Resolution) -> Vec<String> {
    let loud = resolution.findings.iter().filter(|finding| finding.severity != Severity::Note);
    loud.map(|finding| {
        let line = finding.origin.place.as_ref().map_or(0, |place| place.line());
        format!("{:?} {} {line}", finding.severity, finding.code.name).to_lowercase()
    })
    .collect()
}

/// One trial input on one release.
struct Run {
    name: String,
    version: Version,
    trial: Tree,
    recorded: Json,
    resolution: Resolution,
}

fn runs(set: &str) -> Vec<Run> {
    let read = |name: String| fs::read_to_string(Path::new(FIXTURES).join(name)).unwrap();
    let trials = read_documents(&Source::new(set, &read(format!("{set}.yaml"))), Layer::Cluster).unwrap();
    let recordings = read(format!("{set}.recorded.jsonl"));
    let mut recordings = recordings.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let mut runs = Vec::new();
    for entry in trials[0].entries() {
        let trial = &entry.value;
        let given = trial.at("/files").map_or(&[][..], Tree::entries).iter();
        let files = given.fold(MemoryFiles::default(), |files, file| files.with(&file.key, file.value.text().unwrap()));
        for version in trial.at("/on").unwrap().items().iter().filter_map(Tree::text) {
            let recorded = recordings.next().filter(|line| line["trial"] == entry.key && line["version"] == version);
            let recorded = recorded.unwrap_or_else(|| panic!("run `cargo xtask record-kubeadm '{}'`", entry.key));
            let version = version.parse().unwrap();
            let api_version = format!("kubeadm.k8s.io/{}", release::api_version(version));
            let config = trial.text_at("/config").unwrap().replace("$API", &api_version);
            let resolution = resolve_with(&config.replace("$VERSION", &format!("v{version}")), Some(version), &files);
            runs.push(Run {
                name: format!("{} on {version}", entry.key),
                version,
                trial: trial.clone(),
                recorded,
                resolution,
            });
        }
    }
    runs
}
