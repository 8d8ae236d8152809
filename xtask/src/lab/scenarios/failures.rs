//! Bad changes and interrupted runs.

use anyhow::{Result, ensure};
use serde_json::json;

use super::on_node;
use super::settings::sync_period;
use crate::lab::harness::{self, Lab, Running, eventually, output};

const WAITING: &str = "wait for the new kube-apiserver";

/// The file on the nodes has too few columns. burgee sees that, so it is told to go on regardless.
fn describe_crash(lab: &Lab, timeout: &str) -> Result<()> {
    lab.control_plane().try_for_each(|node| lab.on(node, "echo one-column >/etc/kubernetes/bad.csv").map(drop))?;
    let flags = json!({"token-auth-file": "/etc/kubernetes/bad.csv"});
    let mut settings = json!({"rollout": {"timeout": timeout}, "components": {"kube-apiserver": {"flags": flags}}});
    lab.describe(&settings)?;
    lab.burgee(&["plan"])?.expect(1, &["token-file", "in the node's /etc/kubernetes/bad.csv"])?;
    settings["ignore"] = json!({"token-file": "the API server is to crash"});
    lab.describe(&settings)
}

fn other_api_servers(lab: &Lab) -> Result<Vec<String>> {
    lab.control_plane().skip(1).map(|node| lab.pid(node, "kube-apiserver")).collect()
}

fn is_clean(lab: &Lab, node: &str) -> bool {
    lab.on(
        node,
        "cd /var/lib/burgee && test ! -e pending -a ! -e reverting -a ! -e /etc/systemd/system/burgee-revert.timer",
    )
    .is_ok()
}

pub fn crash(lab: &Lab) -> Result<()> {
    let others = other_api_servers(lab)?;
    describe_crash(lab, "5m")?;
    lab.burgee(&["apply", "--yes"])?
        .expect(1, &["cp1: kube-apiserver keeps crashing", "at least 3 columns", "cp1 is as it was"])?;
    ensure!(lab.is_serving("cp1") && is_clean(lab, "cp1") && other_api_servers(lab)? == others);
    lab.describe(&json!({}))?;
    lab.expect_no_changes()
}

pub fn kubelet_and_proxy_crash(lab: &Lab) -> Result<()> {
    lab.on("w1", "echo nonsense >/etc/kubernetes/bad.crt")?;
    let config = json!({"authentication": {"x509": {"clientCAFile": "/etc/kubernetes/bad.crt"}}});
    lab.describe(&on_node("w1", "kubelet", json!({"config": config})))?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["w1: kubelet has exited", "bad.crt", "w1 is as it was"])?;

    lab.describe(
        &json!({"components": {"kube-proxy": {"config": {"clientConnection": {"kubeconfig": "/absent.conf"}}}}}),
    )?;
    lab.burgee(&["apply", "--yes"])?
        .expect(1, &["kube-proxy keeps crashing", "/absent.conf", "the change was undone"])?;
    ensure!(lab.nodes.iter().all(|node| sync_period(lab, node).is_ok()), "kube-proxy is not back");
    lab.describe(&json!({}))?;
    lab.expect_no_changes()
}

/// Strikes once the bad manifest has taken cp1's API server away, and then only watches.
fn heals_after(lab: &Lab, strike: impl FnOnce(Running) -> Result<()>) -> Result<()> {
    let others = other_api_servers(lab)?;
    describe_crash(lab, "60s")?;
    let mut applying = lab.start_burgee(&["apply", "--yes"])?;
    applying.until_it_says(WAITING)?;
    eventually("the API server is away", || Ok(!lab.is_serving("cp1")))?;
    strike(applying)?;
    eventually("cp1 has healed", || Ok(lab.is_serving("cp1") && is_clean(lab, "cp1")))?;
    ensure!(other_api_servers(lab)? == others, "the change reached another node");
    lab.describe(&json!({}))?;
    eventually("nothing differs", || lab.expect_no_changes().map(|()| true))
}

pub fn killed(lab: &Lab) -> Result<()> {
    heals_after(lab, |applying| applying.signal("KILL"))
}

pub fn link_cut(lab: &Lab) -> Result<()> {
    // Only ssh is cut, and only in the lab's own network.
    let rule = |verb| output(harness::lab(&["run", "ip", "rule", verb, "ipproto", "tcp", "dport", "22", "blackhole"]));
    heals_after(lab, |applying| {
        rule("add")?;
        let ended = applying.wait().and_then(|ended| ended.expect(1, &["the timer on cp1 will undo the change"]));
        let healed = eventually("cp1 serves again", || Ok(lab.is_serving("cp1")));
        rule("delete")?;
        ended.and(healed)
    })?;
    // The nodes never heard that the run had ended, so this needs their locks to have lapsed.
    lab.burgee(&["apply", "--yes"])?.expect(0, &["No changes"]).map(drop)
}

pub fn reboot(lab: &Lab) -> Result<()> {
    heals_after(lab, |applying| {
        output(harness::lab(&["kill", "cp1"]))?;
        applying.wait()?.expect(1, &["the timer on cp1 will undo the change"])?;
        output(harness::lab(&["start", "cp1"])).map(drop)
    })
}

/// Ctrl-C stops after the node in hand, SIGKILL in the middle of the next, and a third run finishes.
pub fn resume(lab: &Lab) -> Result<()> {
    const WAITING: &str = "wait for the new kubelet";
    lab.describe(&json!({"components": {"kubelet": {"config": {"maxPods": 71}}}}))?;
    let mut applying = lab.start_burgee(&["apply", "--yes"])?;
    applying.until_it_says(WAITING)?;
    applying.signal("INT")?;
    applying.wait()?.expect(1, &["stopped as asked with 1 of"])?;
    ensure!(is_clean(lab, "cp1") && lab.configz("cp1")?["maxPods"] == 71 && lab.configz("cp2")?["maxPods"] == 110);

    let mut applying = lab.start_burgee(&["apply", "--yes"])?;
    applying.until_it_says(WAITING)?;
    applying.signal("KILL")?;
    ensure!(!is_clean(lab, "cp2"), "the kill came too late");
    lab.burgee(&["apply", "--yes"])?.expect(0, &["take over the interrupted change"])?;
    ensure!(lab.nodes.iter().all(|node| is_clean(lab, node) && lab.configz(node).is_ok_and(|it| it["maxPods"] == 71)));
    lab.expect_no_changes()
}

pub fn lock(lab: &Lab) -> Result<()> {
    lab.describe(&on_node("w1", "kubelet", json!({"config": {"maxPods": 72}})))?;
    let runs = [lab.start_burgee(&["apply", "--yes"])?, lab.start_burgee(&["apply", "--yes"])?];
    let pids = runs.each_ref().map(|run| run.child.id());
    let [first, second] = runs.map(Running::wait);
    let (first, second) = (first?, second?);
    let (winner, loser, pid) = if first.code == Some(0) { (first, second, pids[0]) } else { (second, first, pids[1]) };
    winner.expect(0, &["wait for the new kubelet"])?;
    loser.expect(1, &["is locked by", &format!("process {pid})")])?;
    lab.expect_no_changes()
}
