//! Records what the real kubeadm does with the trial inputs, for `cargo test` to hold the model to.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use burgee::catalog::Version;
use burgee::kubeadm::release;
use burgee::source::{Layer, Source, Tree, read_documents};
use serde_json::{Value as Json, json};

use crate::real_kubeadm::{NODE_PHASES, Outcome, PROXY_PHASES, Sandbox};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/kubeadm");

/// Rewrites the recordings of every trial, or of those whose name holds `only`.
pub fn run(only: Option<&str>) -> Result<()> {
    for name in ["launches", "verdicts"] {
        let (trials, recordings) = (format!("{FIXTURES}/{name}.yaml"), format!("{FIXTURES}/{name}.recorded.jsonl"));
        let mut lines = read_lines(Path::new(&recordings))?;
        let trials = read_documents(&Source::new(&trials, &fs::read_to_string(&trials)?), Layer::Cluster)?;
        let mut text = String::new();
        for trial in trials.iter().flat_map(Tree::entries) {
            for version in trial.value.at("/on").context("a trial names no versions")?.items() {
                let version = version.text().unwrap_or_default();
                let line = match lines.remove(&(trial.key.clone(), version.to_owned())) {
                    Some(line) if only.is_some_and(|only| !trial.key.contains(only)) => line,
                    _ => record(&trial.key, &trial.value, version.parse()?, name == "launches")?,
                };
                text += &format!("{line}\n");
            }
        }
        fs::write(recordings, text)?;
    }
    Ok(())
}

fn read_lines(path: &Path) -> Result<BTreeMap<(String, String), Json>> {
    let text = if path.exists() { fs::read_to_string(path)? } else { String::new() };
    let keyed = |line: &str| {
        let line: Json = serde_json::from_str(line)?;
        let text = |key: &str| line[key].as_str().unwrap_or_default().to_owned();
        Ok(((text("trial"), text("version")), line.clone()))
    };
    text.lines().map(keyed).collect()
}

fn record(name: &str, trial: &Tree, version: Version, with_output: bool) -> Result<Json> {
    eprintln!("{name} on {version}");
    let sandbox = Sandbox::new(version)?;
    let config = trial.text_at("/config").context("a trial has no config")?;
    let api_version = format!("kubeadm.k8s.io/{}", release::api_version(version));
    let config = config.replace("$API", &api_version).replace("$VERSION", &format!("v{version}"));
    sandbox.write("kubeadm.yaml", &config)?;
    for file in trial.at("/files").map_or(&[][..], Tree::entries) {
        sandbox.write(&file.key, file.value.text().unwrap_or_default())?;
    }
    let outcome = match trial.text_at("/run") {
        Some(command) => sandbox.kubeadm(command.split(' ').chain(["--config", "kubeadm.yaml"]))?,
        None => sandbox.init_phases("kubeadm.yaml", &NODE_PHASES)?,
    };
    let mut line = json!({"trial": name, "version": version.to_string(), "refusal": refusal(&outcome)});
    if with_output && outcome.succeeded {
        line["manifests"] = json!(sandbox.manifests()?);
        line["kubeletConfig"] = json!(sandbox.kubelet_config()?);
        line["kubeletFlags"] = json!(sandbox.kubelet_flags()?);
        if version.minor >= 32 {
            line["proxyConfig"] = sandbox.init_phases("kubeadm.yaml", &PROXY_PHASES)?.proxy_config()?;
        }
    }
    Ok(line)
}

/// The start of kubeadm's error, without its log lines.
fn refusal(outcome: &Outcome) -> Option<String> {
    let is_log = |line: &str| line.get(1..5).is_some_and(|date| date.bytes().all(|byte| byte.is_ascii_digit()));
    let error = outcome.stderr.lines().find(|line| !is_log(line) && !line.starts_with(' ')).unwrap_or_default();
    (!outcome.succeeded).then(|| error.chars().take(200).collect())
}
