//! A cluster that an earlier release of burgee created and changed.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use super::create::{expect_fragile_settings, fragile_settings};
use super::merged;
use super::secret_file::is_known;
use crate::lab::harness::{Lab, Start, build_in, home, output, root};

const COMMIT: &str = "6e375e1";

/// The settings that may differ, each with its step in CHANGELOG.md.
const MENDED: [&str; 6] =
    ["initial-cluster-state", "etcd-000+json.yaml", "renew", "tokens.csv", "/token-auth-file", "/extraVolumes/burgee-"];

pub const CREATED: Start = Start::Saved("previous", |lab| {
    let program = program().display().to_string();
    let run = |verb| lab.spawn(&[&program, verb, "cluster.yaml", "--yes"])?.wait()?.expect(0, &["done in"]);
    lab.describe(&at_first(lab)?)?;
    run("create")?;
    lab.describe(&later(lab)?)?;
    run("apply")?;
    lab.fetch_kubeconfig()
});

fn program() -> PathBuf {
    home().join(format!("burgee-{COMMIT}"))
}

pub fn build() -> Result<()> {
    if !program().exists() {
        let checkout = tempfile::tempdir()?;
        let mut unpack = Command::new("sh");
        unpack.current_dir(root()).args(["-c", r#"git archive "$0" | tar -xC "$1""#, COMMIT]).arg(checkout.path());
        output(unpack)?;
        fs::create_dir_all(home())?;
        fs::copy(build_in(checkout.path(), "dev")?, program())?;
    }
    Ok(())
}

fn at_first(lab: &Lab) -> Result<Json> {
    lab.write("tokens.csv", "a-secret-token,robot,1\n")?;
    let flags = json!({"token-auth-file": {"$file": "tokens.csv", "$secret": true}});
    let scheduler =
        json!({"config": {"profiles": [{"schedulerName": "default-scheduler"}, {"schedulerName": "second"}]}});
    let components = json!({"kube-apiserver": {"flags": flags}, "kube-scheduler": scheduler});
    Ok(merged([fragile_settings(lab), json!({"presets": ["graceful-restart-1"], "components": components})]))
}

fn later(lab: &Lab) -> Result<Json> {
    lab.write("addon.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: addon}, data: {kept: 'yes'}}")?;
    let worker = json!({
        "labels": {"example.com/tier": "edge"}, "taints": ["edge:PreferNoSchedule"],
        "files": [{"from": "addon.yaml", "to": "/etc/note"}], "components": {"kubelet": {"config": {"podsPerCore": 40}}},
    });
    let changes = json!({
        "addons": ["addon.yaml"], "certs": {"autoRenew": "monthly"}, "pools": {"pool-w1": worker},
        "components": {"kube-proxy": {"config": {"iptables": {"syncPeriod": "17s"}}}},
    });
    Ok(merged([at_first(lab)?, changes]))
}

pub fn plan(lab: &Lab) -> Result<()> {
    lab.describe(&later(lab)?)?;
    lab.burgee(&["plan", "-o", "plan.json"])?.expect(0, &[])?;
    let plan: Json = serde_json::from_str(&lab.read("plan.json")?)?;
    for change in plan["changes"].as_array().context("a plan has changes")? {
        let setting = change["setting"].as_str().unwrap_or_default();
        ensure!(MENDED.iter().any(|it| setting.contains(it)), "the changelog does not tell of {change}");
    }
    let folder = lab.on("cp1", "dirname /etc/kubernetes/burgee/files/*/tokens.csv")?;
    ensure!(!lab.read("plan.json")?.contains(&folder), "the plan confirms a guess at the tokens");
    let servers = || lab.control_plane().map(|node| lab.pid(node, "kube-apiserver")).collect::<Result<Vec<_>>>();
    let before = servers()?;
    lab.burgee(&["apply", "--yes", "--plan", "plan.json"])?.expect(0, &[])?;
    ensure!(
        servers()? == before && is_known(lab, "cp3", "a-secret-token")?,
        "an API server restarted, or lost its tokens"
    );
    expect_fragile_settings(lab, &["cp1", "cp2", "cp3", "w1"])
}
