//! Control-plane nodes lose their disks, and the cluster comes back from an archive.

use std::fs;

use anyhow::{Context, Result, ensure};
use burgee::remote::concurrently;
use serde_json::{Value as Json, json};

use super::backups::KEYS;
use crate::lab::harness::{Lab, Running, eventually, lab as lab_command, output};

const ARCHIVE: &str = "backup.tar";
const SECRET: &str = "known-only-with-the-key";
/// The API server has this folder mounted. The file is on the nodes alone, so only a peer or the archive has it.
const KEYS_PATH: &str = "/etc/kubernetes/pki/keys.yaml";

pub fn restore(lab: &Lab) -> Result<()> {
    back_up(lab)?;
    wipe(&["cp1", "cp2"])?;

    let whole = fs::read(lab.folder.path().join(ARCHIVE))?;
    fs::write(lab.folder.path().join("cut.tar"), &whole[..whole.len() / 2])?;
    let before = (lab.fingerprint()?, lab.on("cp3", "ls -A /var/lib/etcd")?);
    start_restore(lab, "cut.tar")?.wait()?.expect(1, &["it is cut short", "nothing was changed"])?;
    let after = (lab.fingerprint()?, lab.on("cp3", "ls -A /var/lib/etcd")?);
    ensure!(before == after, "a truncated archive changed a node: {before:?}, and then {after:?}");

    let mut first = start_restore(lab, ARCHIVE)?;
    first.until_it_says("cp3  put the restored data in place")?;
    first.signal("KILL")?;
    first.wait()?;
    for node in &lab.nodes {
        lab.on(node, "flock -w 120 /run/burgee.lock true").context("the lock has outlived its run")?;
    }
    ensure!(lab.pid("cp3", "etcd").is_err(), "the kill came too late");

    start_restore(lab, ARCHIVE)?.wait()?.expect(0, &["join the control plane"])?;
    lab.on("cp3", "ls /var/lib/etcd/member.before-*/snap/db")?;
    expect_restored(lab)
}

pub fn from_nothing(lab: &Lab) -> Result<()> {
    back_up(lab)?;
    wipe(&["cp1"])?;
    start_restore(lab, ARCHIVE)?.wait()?.expect(0, &["kubeadm init"])?;
    expect_restored(lab)
}

pub fn start_restore(lab: &Lab, backup: &str) -> Result<Running> {
    lab.start_burgee(&["etcd restore", backup, "--yes", "--allow=history-lost"])
}

fn wipe(nodes: &[&str]) -> Result<()> {
    concurrently(nodes, |node| output(lab_command(&["wipe", node]))).into_iter().try_for_each(|ran| ran.map(drop))
}

/// The archive has an encrypted Secret and a Deployment, and lacks the ConfigMap `after`.
fn back_up(lab: &Lab) -> Result<()> {
    for node in lab.control_plane() {
        lab.on(node, &format!("umask 077; cat >{KEYS_PATH} <<'END'\n{KEYS}END"))?;
    }
    let flags = json!({"encryption-provider-config": KEYS_PATH});
    lab.describe(&json!({"rollout": {"timeout": "8m"}, "components": {"kube-apiserver": {"flags": flags}}}))?;
    lab.burgee(&["apply", "--yes", "--allow=encryption-key-order"])?.expect(0, &[])?;
    eventually("the Secret is made", || {
        lab.kubectl(&["create", "secret", "generic", "kept", &format!("--from-literal=word={SECRET}")]).map(|_| true)
    })?;
    lab.kubectl(&["create", "deployment", "web", "--image=lab.invalid/busybox:1", "--", "sleep", "1d"])?;
    await_replicas(lab, "1")?;

    lab.burgee(&["etcd backup", "-o", ARCHIVE])?.expect(0, &[])?;
    let saved = String::from_utf8_lossy(&fs::read(lab.folder.path().join(ARCHIVE))?).into_owned();
    ensure!(saved.contains("k8s:enc:secretbox:v1:first:") && !saved.contains(SECRET), "the Secret is not encrypted");
    lab.kubectl(&["create", "configmap", "after"]).map(drop)
}

fn await_replicas(lab: &Lab, count: &str) -> Result<()> {
    eventually(&format!("the Deployment has {count} running"), || {
        Ok(lab.kubectl(&["get", "deployment", "web", "--output=jsonpath={.status.readyReplicas}"])? == count)
    })
}

/// With the kubeconfig from before, so the CA is the same too.
fn expect_restored(lab: &Lab) -> Result<()> {
    for node in lab.control_plane() {
        let server = format!("--server=https://{}:6443", lab.address(node));
        eventually(&format!("{node} reads the Secret"), || {
            let word =
                lab.kubectl(&[&server, "get", "secret", "kept", "-o=go-template={{base64decode .data.word}}"])?;
            Ok(word == SECRET)
        })?;
    }
    let list: Json = serde_json::from_str(&lab.kubectl(&["get", "--raw=/api/v1/namespaces/default/configmaps"])?)?;
    let names: Vec<&Json> = list["items"].as_array().into_iter().flatten().map(|it| &it["metadata"]["name"]).collect();
    ensure!(names.iter().all(|name| **name != "after"), "what was written after the backup is there: {names:?}");
    let revision: u64 = list["metadata"]["resourceVersion"].as_str().unwrap_or_default().parse()?;
    ensure!(revision > 1_000_000_000, "the revision is only {revision}");

    // The restored status alone would say that one runs. A second takes the controllers, the scheduler and the kubelet.
    lab.kubectl(&["scale", "deployment", "web", "--replicas=2"])?;
    await_replicas(lab, "2")?;
    lab.await_nodes()?;
    lab.expect_no_changes()
}
