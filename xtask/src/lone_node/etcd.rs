//! Runs on the lone node: a flag of a real etcd changes under a real API server, which keeps its process and its data.

use anyhow::{Result, ensure};

use super::cluster::{describe, found, shell};

pub fn trial() -> Result<()> {
    found("")?;
    shell("burgee apply cluster.yaml --yes; kubectl create configmap before-the-change")?;
    let api_server = || shell("pgrep -x kube-apiserver; stat -c '%i %y' /etc/kubernetes/manifests/kube-apiserver.yaml");
    let snapshot_counts = || shell(r"tr '\0' '\n' </proc/$(pgrep -x etcd)/cmdline | grep ^--snapshot-count=");
    let before = api_server()?;
    ensure!(snapshot_counts()? == "--snapshot-count=10000");

    describe("components: {etcd: {flags: {snapshot-count: 5000}}}")?;
    let planned = shell("burgee plan cluster.yaml")?;
    ensure!(planned.contains("etcd-restart") && planned.contains("api-outage"), "{planned}");
    shell("burgee apply cluster.yaml --yes")?;
    ensure!(snapshot_counts()? == "--snapshot-count=5000");
    ensure!(api_server()? == before, "the API server was restarted, or its manifest written");
    shell("kubectl delete configmap before-the-change; burgee plan cluster.yaml --exit-code").map(drop)
}
