//! Drains, labels, quorum and dead nodes.

use anyhow::{Result, ensure};
use serde_json::json;

use super::settings::sync_period;
use super::{merged, on_node};
use crate::lab::harness::{self, Lab, eventually, output};

fn is_cordoned(lab: &Lab, node: &str) -> Result<bool> {
    Ok(lab.kubectl(&["get", "node", node, "-o=jsonpath={.spec.unschedulable}"])? == "true")
}

pub fn drain(lab: &Lab) -> Result<()> {
    let host = || {
        lab.kubectl(&[
            "get",
            "pods",
            "-l=app=guarded",
            "--field-selector=status.phase=Running",
            "-o=jsonpath={..nodeName}",
        ])
    };
    lab.kubectl(&["cordon", "w2"])?;
    lab.kubectl(&[
        "create",
        "deployment",
        "guarded",
        "--image=lab.invalid/busybox:1",
        "--",
        "sh",
        "-c",
        "trap exit TERM; sleep 9999 & wait",
    ])?;
    lab.kubectl(&["create", "poddisruptionbudget", "guarded", "--selector=app=guarded", "--min-available=1"])?;
    let proved = (|| {
        eventually("the pod runs on w1", || Ok(host()? == "w1"))?;
        lab.apply(&on_node("w1", "kubelet", json!({"config": {"maxPods": 60}})))?;
        ensure!(host()? == "w1", "a change that needs no drain moved the pod");

        let policy = json!({"config": {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}});
        let both = merged([on_node("w1", "kubelet", policy.clone()), on_node("w2", "kubelet", policy)]);
        let allowed = ["apply", "--yes", "--allow=resource-policy-changed"];
        lab.describe(&merged([both.clone(), json!({"rollout": {"drainTimeout": "15s"}})]))?;
        lab.burgee(&allowed)?.expect(1, &["drain-blocked", "nothing was changed"])?;
        lab.burgee(&[&allowed[..], &["--allow=drain-blocked"]].concat())?.expect(1, &["disruption budget"])?;
        ensure!(host()? == "w1" && !is_cordoned(lab, "w1")? && lab.configz("w1")?["cpuManagerPolicy"] == "none");

        lab.kubectl(&["delete", "poddisruptionbudget", "guarded"])?;
        lab.describe(&both)?;
        lab.burgee(&allowed)?.expect(0, &["drain"])?;
        ensure!(
            lab.configz("w1")?["cpuManagerPolicy"] == "static" && lab.configz("w2")?["cpuManagerPolicy"] == "static"
        );
        ensure!(!is_cordoned(lab, "w1")? && is_cordoned(lab, "w2")?, "only burgee's own cordon may be lifted");
        lab.expect_no_changes()
    })();
    lab.kubectl(&["delete", "deployment,poddisruptionbudget", "guarded", "--ignore-not-found"])?;
    lab.kubectl(&["uncordon", "w2"])?;
    proved
}

pub fn labels(lab: &Lab) -> Result<()> {
    let marks = |node| lab.kubectl(&["get", "node", node, "-o=jsonpath={.metadata.labels}{.spec.taints}"]);
    lab.kubectl(&["label", "--overwrite", "node", "w1", "theirs=1"])?;
    lab.kubectl(&["taint", "--overwrite", "node", "w1", "their-taint=1:PreferNoSchedule"])?;
    let kubelet = lab.pid("w1", "kubelet")?;
    let pool = json!({"labels": {"example.com/ours": "1"}, "taints": ["our-taint:PreferNoSchedule"]});
    lab.apply(&json!({"controlPlane": {"taints": []}, "pools": {"pool-w1": pool}}))?;
    ensure!(marks("w1")?.contains("example.com/ours") && marks("w1")?.contains("our-taint"));
    ensure!(!marks("cp1")?.contains("NoSchedule"));
    lab.expect_no_changes()?;

    lab.apply(&json!({}))?;
    let left = marks("w1")?;
    ensure!(!left.contains("our") && left.contains("theirs") && left.contains("their-taint"), "w1 has {left}");
    ensure!(marks("cp1")?.contains("NoSchedule") && lab.pid("w1", "kubelet")? == kubelet);
    lab.kubectl(&["taint", "node", "w1", "their-taint-"])?;
    lab.expect_no_changes()
}

pub fn etcd(lab: &Lab) -> Result<()> {
    let api_servers = || lab.control_plane().map(|node| lab.pid(node, "kube-apiserver")).collect::<Result<Vec<_>>>();
    let before = api_servers()?;
    lab.apply(&json!({"components": {"etcd": {"flags": {"snapshot-count": 5000}}}}))?;
    let words = lab.command_line("cp2", "etcd")?;
    ensure!(words.iter().filter(|word| word.starts_with("--snapshot-count=")).eq(["--snapshot-count=5000"]));
    ensure!(words.contains(&"--initial-cluster-state=existing".into()), "cp2 has lost its membership flags");
    ensure!(api_servers()? == before, "an API server was restarted");
    lab.expect_no_changes()?;

    // kubeadm's first member names only itself, and would now found a cluster of its own.
    lab.on("cp1", "mv /var/lib/etcd/member /root/member && pkill -KILL -x etcd")?;
    let refusal = "grep -qs 'cannot fetch cluster info' /var/log/pods/kube-system_etcd-*/etcd/*.log";
    eventually("the emptied member has refused to start", || lab.on("cp1", refusal).map(|_| true))?;
    lab.on("cp1", "test ! -e /var/lib/etcd/member/wal").map(drop)
}

pub fn dead_node(lab: &Lab) -> Result<()> {
    output(harness::lab(&["kill", "cp3"]))?;
    let proved = (|| {
        lab.describe(&json!({"components": {"etcd": {"flags": {"snapshot-count": 5000}}}}))?;
        lab.burgee(&["apply", "--yes"])?.expect(2, &["cp3: cannot connect", "--skip"])?;
        eventually("the other two serve", || Ok(lab.is_serving("cp1") && lab.is_serving("cp2")))?;
        lab.burgee(&["apply", "--yes", "--skip=cp3"])?.expect(1, &["--allow etcd-quorum"])?;

        let proxy = json!({"components": {"kube-proxy": {"config": {"iptables": {"syncPeriod": "19s"}}}}});
        lab.describe(&merged([proxy, on_node("w1", "kubelet", json!({"config": {"maxPods": 61}}))]))?;
        lab.burgee(&["apply", "--yes", "--skip=cp3"])?.expect(0, &[])?;
        ensure!(
            lab.configz("w1")?["maxPods"] == 61
                && sync_period(lab, "w1")? == "19s"
                && sync_period(lab, "cp1")? == "19s"
        );
        Ok(())
    })();
    output(harness::lab(&["start", "cp3"]))?;
    eventually("cp3 is back", || Ok(lab.is_serving("cp3")))?;
    proved
}
