//! Records what the real programs make of flag values, for the tests to hold burgee's parsing against.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use burgee::catalog::Component;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::process::{isolated, output};
use super::releases;

#[derive(Serialize, Deserialize)]
struct Trial {
    component: Component,
    flag: String,
    /// The flag is given once with each.
    texts: Vec<String>,
    #[serde(default)]
    accepted: bool,
    /// The value as the program logs it, if it gets that far.
    printed: Option<String>,
}

pub fn record() -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/catalog/values.jsonl");
    let mut recorded = String::new();
    for line in fs::read_to_string(&path)?.lines() {
        let mut trial: Trial = serde_json::from_str(line)?;
        let newest = releases::packaged(trial.component.into())?.pop().context("no binary")?;
        let log = run(&trial, newest.folder.join(trial.component.name()))?;
        let refusals = ["invalid argument", "invalid value", "feature gate", "missing bool value"];
        trial.accepted = !log
            .lines()
            .any(|line| !line.contains("FLAG: ") && refusals.iter().any(|r| line.contains(r)) && is_error(line));
        trial.printed = printed(&trial.flag, &log);
        recorded += &(serde_json::to_string(&trial)? + "\n");
    }
    Ok(fs::write(path, recorded)?)
}

fn is_error(line: &str) -> bool {
    ["Error", "invalid value"].iter().any(|start| line.starts_with(start)) || line.contains("command failed")
}

/// Each program is also given something that stops it soon after it has read its flags.
fn run(trial: &Trial, binary: PathBuf) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let stops: &[&str] = match trial.component {
        Component::Kubelet => &["--v=1", "--healthz-port=70000"],
        Component::Proxy => &["--v=1", "--write-config-to=config"],
        Component::Etcd => &["--data-dir=data", "--initial-cluster=another=http://127.0.0.1:1"],
        _ => &["--v=1", "--cert-dir=.", "--service-cluster-ip-range=none"],
    };
    let mut command = isolated(&binary, stops);
    command.current_dir(&scratch).args(trial.texts.iter().map(|text| format!("--{}={text}", trial.flag)));
    output(command)
}

fn printed(flag: &str, log: &str) -> Option<String> {
    if let Some(line) = log.lines().find_map(|line| line.split_once(&format!("FLAG: --{flag}="))) {
        return serde_json::from_str(line.1).ok();
    }
    // etcd logs some of its settings as JSON.
    let entries = log.lines().filter_map(|line| serde_json::from_str::<Json>(line).ok());
    let items = entries.filter_map(|entry| entry[flag].as_array().cloned()).next()?;
    Some(items.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(","))
}
