//! API models of aks-engine and acs-engine. The expected values were read in the engines' source.

mod findings;
mod import;
mod values;

use std::process::Command;

use serde_json::{Value as Json, json};

/// A model with one master and the pool `web`, for this release. `edits` set values by JSON pointer.
fn model(release: &str, edits: &[(&str, Json)]) -> String {
    let mut model = json!({"apiVersion": "vlabs", "properties": {
        "orchestratorProfile": {"orchestratorType": "Kubernetes", "orchestratorRelease": release},
        "masterProfile": {"count": 1, "dnsPrefix": "shop"},
        "agentPoolProfiles": [{"name": "web", "count": 2}],
    }});
    for (pointer, value) in edits {
        let slot = pointer.split('/').skip(1).fold(&mut model["properties"], |at, key| match key.parse::<usize>() {
            Ok(index) => {
                at.as_array_mut().unwrap().resize(index + 1, Json::Null);
                &mut at[index]
            }
            Err(_) => &mut at[key],
        });
        *slot = value.clone();
    }
    serde_json::to_string_pretty(&model).unwrap()
}

const CLUSTER: &str = "/orchestratorProfile/kubernetesConfig";
const MASTER: &str = "/masterProfile/kubernetesConfig";
const POOL: &str = "/agentPoolProfiles/0/kubernetesConfig";

struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// Runs a command on a file with this text.
fn run(command: &str, text: &str, args: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input"), text).unwrap();
    let mut burgee = Command::new(env!("CARGO_BIN_EXE_burgee"));
    burgee.args([command, "input"]).args(args).current_dir(&folder).env("XDG_CACHE_HOME", folder.path());
    let output = burgee.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code(), stdout, stderr }
}

fn json_of(command: &str, text: &str, args: &[&str]) -> Json {
    let ran = run(command, text, &[args, &["--format", "json"]].concat());
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr))
}

/// Each error and warning as `severity code setting`, sorted.
fn alarms(text: &str) -> Vec<String> {
    let report = json_of("check", text, &[]);
    let loud = report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] != "note");
    let words = |it: &Json| ["severity", "code", "setting"].map(|key| it[key].as_str().unwrap_or("-")).join(" ");
    let mut alarms: Vec<String> = loud.map(words).collect();
    alarms.sort();
    alarms
}

fn explained(text: &str) -> Json {
    json_of("explain", text, &[])["nodes"].take()
}
