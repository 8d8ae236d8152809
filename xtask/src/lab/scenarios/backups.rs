//! `etcd backup`, and the timer of `backups`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use burgee::archive;
use serde_json::json;

use crate::lab::harness::{ETCDCTL, Lab, eventually};

const BACKUPS: &str = "/var/lib/burgee/backups";
pub const KEYS: &str = "apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers:
  - secretbox: {keys: [{name: first, secret: YWJjZGVmZ2hpamtsbW5vcHFyc3R1dnd4eXoxMjM0NTY=}]}
  - identity: {}
";

pub fn backups(lab: &Lab) -> Result<()> {
    lab.write("keys.yaml", KEYS)?;
    let flags = json!({"encryption-provider-config": {"$file": "keys.yaml"}});
    let mut settings = json!({"components": {"kube-apiserver": {"flags": flags}}});
    settings["backups"] = json!({"every": "6h", "keep": 1});
    lab.apply(&settings)?;
    lab.kubectl(&["create", "secret", "generic", "kept", "--from-literal=a=b"])?;
    let first = first_of_the_timer(lab)?;

    an_archive_has_its_keys(lab)?;
    a_killed_backup_leaves_nothing(lab)?;
    a_lost_key_fails_and_an_unused_one_does_not(lab, &first)?;

    lab.on("cp1", "systemctl stop burgee-backup.timer")?;
    lab.burgee(&["plan", "--exit-code"])?.expect(3, &["backup timer", "stopped"])?;
    settings.as_object_mut().context("the settings are a map")?.remove("backups");
    lab.apply(&settings)?;
    let left = lab.on("cp1", "find /etc/systemd/system /etc/kubernetes/burgee -name '*backup*'")?;
    ensure!(left.is_empty(), "the timer has left {left}");
    ensure!(kept(lab)?.len() == 1, "the last backup must outlast its timer");
    Ok(())
}

fn kept(lab: &Lab) -> Result<Vec<String>> {
    let listed = lab.on("cp1", &format!("find {BACKUPS} -maxdepth 1 -name '*Z.tar' -perm 600"))?;
    Ok(listed.lines().map(str::to_owned).collect())
}

fn journal(lab: &Lab) -> String {
    lab.on("cp1", "journalctl --no-pager -n 20 -u burgee-backup").unwrap_or_default()
}

fn first_of_the_timer(lab: &Lab) -> Result<String> {
    // One login, since each takes the processor from the backup.
    let has_ended = format!("ls {BACKUPS} | grep -q . && [ ! -d {BACKUPS}/.work ]");
    lab.on("cp1", &format!("timeout 360 sh -c 'until {has_ended}; do sleep 3; done'")).with_context(|| journal(lab))?;
    kept(lab)?.pop().with_context(|| format!("the timer has made no backup:\n{}", journal(lab)))
}

fn an_archive_has_its_keys(lab: &Lab) -> Result<()> {
    let command = ["etcd backup", "--out=lab.tar"];
    lab.burgee(&command)?.expect(0, &["Saved lab.tar", "from cp1"])?;
    let path = lab.folder.path().join("lab.tar");
    ensure!(fs::metadata(&path)?.permissions().mode() & 0o777 == 0o600, "others can read the archive");
    let archive = archive::read(File::open(&path)?)?;
    ensure!(archive.manifest.encryption_keys == ["secretbox:first"], "{:?}", archive.manifest);
    ensure!(archive.named_files().any(|(_, content)| content == KEYS.as_bytes()), "{:?}", archive.manifest);
    ensure!(archive.pki().count() == 8, "the archive has {:?}", archive.files.keys());
    lab.burgee(&command)?.expect(2, &["lab.tar exists"]).map(drop)
}

fn a_killed_backup_leaves_nothing(lab: &Lab) -> Result<()> {
    let running = lab.start_burgee(&["etcd backup", "--out=killed.tar"])?;
    let has_begun = format!("timeout 180 sh -c 'until [ -d {BACKUPS}/.work/pki ]; do sleep 0.3; done'");
    lab.on("cp1", &has_begun).with_context(|| running.said().unwrap_or_default())?;
    running.signal("KILL")?;
    running.wait()?;
    let is_clean = format!("[ ! -e {BACKUPS}/.work ] && ! ls -d /run/burgee.??????");
    eventually("the node has cleaned up", || Ok(lab.on("cp1", &is_clean).is_ok()))?;
    ensure!(!lab.folder.path().join("killed.tar").exists(), "a killed backup has got its name");
    Ok(())
}

fn a_lost_key_fails_and_an_unused_one_does_not(lab: &Lab, first: &str) -> Result<()> {
    // With these before it, the object is not on the first page.
    let fill =
        format!("for n in 1 2 3; do (echo; seq -f \"put /other/$n-%g x\" 120; echo; echo) | {ETCDCTL} txn; done");
    lab.on("cp1", &format!("set -e; {fill}; {ETCDCTL} put /some/object k8s:enc:aescbc:v1:gone:x"))?;
    ensure!(lab.on("cp1", "systemctl start burgee-backup").is_err(), "a lost key went unnoticed:\n{}", journal(lab));
    let reason = lab.on("cp1", &format!("cat {BACKUPS}/last-failure"))?;
    ensure!(reason.ends_with("aescbc:gone"), "it failed for another reason:\n{}", journal(lab));
    ensure!(kept(lab)? == [first], "a failed backup has replaced the good one");

    // Its old revision stays in the database.
    lab.on("cp1", &format!("{ETCDCTL} del /some/object"))?;
    lab.on("cp1", "systemctl start burgee-backup").with_context(|| journal(lab))?;
    let now = kept(lab)?;
    ensure!(now.len() == 1 && now != [first], "only the new backup should be kept, and there are {now:?}");
    Ok(())
}
