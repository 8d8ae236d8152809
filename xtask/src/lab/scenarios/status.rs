//! `status` on a cluster that is well, full, short of a node and without an API; and `etcd defrag`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::on_node;
use crate::lab::harness::{self, ETCDCTL, Ended, Lab, eventually, output};

pub fn status_and_defrag(lab: &Lab) -> Result<()> {
    await_quiet(lab)?;

    // One member's alarm binds them all, so only one has to restart with a small quota.
    lab.apply(&on_node("cp1", "etcd", json!({"flags": {"quota-backend-bytes": 20 << 20}})))?;
    let put = format!("head -c 1400000 /dev/zero | tr '\\0' x | {ETCDCTL} put /filler");
    // A write may also just run out of time.
    let fill = format!("for try in $(seq 40); do said=$({put} 2>&1); case $said in *space*) break ;; esac; done");
    let filled = lab.on("cp1", &format!("{fill}; echo \"$said\""))?;
    ensure!(filled.contains("database space exceeded"), "etcd has not filled up:\n{filled}");
    let before = lab.fingerprint()?;
    status(lab)?.expect(3, &["etcd-alarm", "NOSPACE"])?;
    ensure!(lab.fingerprint()? == before, "`status` has changed a node");

    lab.burgee(&["etcd defrag", "--yes"])?.expect(0, &["defragment etcd's leader", "disarm the alarm NOSPACE"])?;
    let alarms = lab.on("cp2", &format!("{ETCDCTL} alarm list"))?;
    ensure!(alarms.is_empty(), "etcd still has alarms: {alarms}");
    lab.on("cp1", &format!("{ETCDCTL} put /filler small"))?;
    await_quiet(lab)?;

    output(harness::lab(&["cut", "cp3"]))?;
    let proved = with_a_dead_node(lab);
    output(harness::lab(&["mend", "cp3"]))?;
    proved
}

fn with_a_dead_node(lab: &Lab) -> Result<()> {
    eventually("the other two serve", || Ok(lab.is_serving("cp1") && lab.is_serving("cp2")))?;
    status(lab)?.expect(3, &["node-unreachable", "cp3", "leader"])?;

    let servers = [("cp1", lab.pid("cp1", "kube-apiserver")?), ("cp2", lab.pid("cp2", "kube-apiserver")?)];
    servers.iter().try_for_each(|(node, pid)| lab.on(node, &format!("kill -STOP {pid}")).map(drop))?;
    let ended = status(lab);
    // The kubelet may have replaced one by now.
    servers.iter().try_for_each(|(node, pid)| lab.on(node, &format!("kill -CONT {pid} || true")).map(drop))?;
    ended?.expect(3, &["api-down", "node-unreachable", "leader", harness::VERSION]).map(drop)
}

fn status(lab: &Lab) -> Result<Ended> {
    lab.burgee(&["status", "--exit-code"])
}

/// Controllers take a while to come back after a boot, and after they could not renew their leases.
fn await_quiet(lab: &Lab) -> Result<()> {
    eventually("`status` is quiet", || status(lab)?.expect(0, &["leader", harness::VERSION]).map(|_| true))
}
