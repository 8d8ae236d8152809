//! Control-plane nodes leave and join.

use anyhow::{Result, ensure};
use serde_json::json;

use super::create::{expect_fragile_settings, fragile_settings, spoil_roots_environment, with_nulls};
use super::merged;
use crate::lab::harness::{Lab, eventually, lab as lab_command, output};

const TOKENS: &str = "/etc/kubernetes/tokens.csv";

pub fn replace(lab: &Lab) -> Result<()> {
    let by_path = json!({"components": {"kube-apiserver": {"flags": {"token-auth-file": TOKENS}}}});
    let all = merged([fragile_settings(lab), by_path, json!({"presets": ["graceful-restart-1"]})]);
    let without = |nodes: &[&str]| {
        let pointers: Vec<String> = nodes.iter().map(|node| format!("/controlPlane/nodes/{node}")).collect();
        with_nulls(all.clone(), &pointers.iter().map(String::as_str).collect::<Vec<_>>())
    };
    lab.on("cp1", &format!("umask 077; echo a-secret-token,robot,1 >{TOKENS}"))?;
    lab.on("cp2", "mkdir -p /var/lib/etcd/lost+found")?;
    spoil_roots_environment(lab)?;
    lab.create(&without(&["cp4"]))?;
    lab.kubectl(&["create", "configmap", "kept", "--from-literal=written=before"])?;

    output(lab_command(&["kill", "cp1"]))?;
    let is_silent = || Ok(lab.kubectl(&["get", "node", "cp1", "--no-headers"])?.contains("NotReady"));
    eventually("cp1 is missed", is_silent)?;
    lab.burgee(&["remove", "cp2", "--skip", "cp1", "--yes"])?.expect(1, &["needs 2 healthy members, and has 1"])?;
    lab.burgee(&["remove", "cp1", "--gone", "--yes"])?.expect(0, &["remove etcd member"])?;
    let joined = lab.apply(&without(&["cp1"]))?.expect(0, &["a copy of cp2's"])?;
    ensure!(!joined.said.contains("a-secret-token") && lab.on("cp4", &format!("stat -c %a {TOKENS}"))? == "600");
    expect_fragile_settings(lab, &["cp2", "cp3", "cp4"])?;
    expect_members(lab, &["cp2", "cp3", "cp4"])?;

    lab.burgee(&["remove", "cp2", "--gone", "--yes"])?.expect(1, &["node-alive"])?;
    lab.burgee(&["remove", "cp2", "--yes"])?.expect(0, &[])?;
    ensure!(lab.on("cp2", "ls -A /var/lib/etcd /etc/kubernetes/pki | grep -v :$ || true")?.is_empty());
    lab.describe(&without(&["cp1", "cp2"]))?;
    expect_fragile_settings(lab, &["cp3", "cp4"])?;
    expect_members(lab, &["cp3", "cp4"])
}

/// Also reads the data through the newest member.
fn expect_members(lab: &Lab, nodes: &[&str]) -> Result<()> {
    let pki = "/etc/kubernetes/pki/etcd";
    let etcdctl = format!("etcdctl --cacert {pki}/ca.crt --cert {pki}/peer.crt --key {pki}/peer.key");
    let listed = lab.on("cp4", &format!("nsenter -t $(pgrep -x etcd) -m {etcdctl} member list"))?;
    let is_voter =
        |node| listed.lines().any(|line| line.contains(&format!("started, {node},")) && line.ends_with("false"));
    ensure!(listed.lines().count() == nodes.len() && nodes.iter().all(is_voter), "{listed}");
    let server = format!("--server=https://{}:6443", lab.address("cp4"));
    ensure!(lab.kubectl(&[&server, "get", "configmap", "kept", "-o=jsonpath={.data.written}"])? == "before");
    Ok(())
}
