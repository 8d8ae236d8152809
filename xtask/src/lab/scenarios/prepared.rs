//! The shipped `prepare` hook, on nodes that have nothing installed.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::create::{expect_fragile_settings, fragile_settings};
use super::{merged, on_node};
use crate::lab::harness::{Lab, VERSION, eventually, root};

const REPOSITORY: &str = "http://172.30.0.1:8000/v{minor}";

/// Settings with which the hook installs from the lab's repository.
pub fn hook(lab: &Lab) -> Result<Json> {
    lab.write("prepare.sh", &fs::read_to_string(root().join("hooks/prepare-debian.sh"))?)?;
    Ok(json!({"hooks": {"prepare": "prepare.sh", "env": {"KUBERNETES_APT_REPOSITORY": REPOSITORY}}}))
}

pub fn create(lab: &Lab) -> Result<()> {
    for node in &lab.nodes {
        lab.on(node, "! command -v containerd && ! command -v kubeadm && test $(sysctl -n net.ipv4.ip_forward) = 0")?;
    }
    let settings = merged([fragile_settings(lab), hook(lab)?]);
    let absent = json!({"hooks": {"env": {"KUBERNETES_APT_REPOSITORY": "http://172.30.0.1:8000/absent"}}});
    lab.describe(&merged([settings.clone(), absent]))?;
    lab.burgee(&["create", "--yes"])?.expect(1, &["404"])?;

    // The owner of w1 lists the repository already, with a key of another name.
    let own = REPOSITORY.replace("{minor}", VERSION.rsplit_once('.').unwrap_or_default().0);
    let list = format!("echo 'deb [signed-by=/etc/apt/own.asc] {own}/ /' >/etc/apt/sources.list.d/own.list");
    lab.on("w1", &format!("curl -fsSo /etc/apt/own.asc {own}/Release.key && {list}"))?;
    lab.create(&settings)?;
    expect_fragile_settings(lab, &["cp1", "w1"])?;
    for node in &lab.nodes {
        let runtime = lab.kubectl(&["get", "node", node, "-o=jsonpath={.status.nodeInfo.containerRuntimeVersion}"])?;
        ensure!(runtime.starts_with("containerd://2."), "{node} runs {runtime}");
        ensure!(lab.on(node, "apt-mark showhold")? == "kubeadm\nkubectl\nkubelet");
        ensure!(lab.on(node, "systemctl is-enabled kubelet containerd")? == "enabled\nenabled");
    }
    let modes = lab.on("cp1", "cd /etc/kubernetes; stat -c %a pki pki/ca.crt pki/ca.key admin.conf")?;
    ensure!(modes == "755\n644\n600\n600", "kubeadm's files have the modes {modes}");
    eventually("a pod finds the API by its name", || {
        let pod = ["run", "ask", "--image=lab.invalid/busybox:1", "--restart=Never", "--rm", "--attach", "--"];
        let said = lab.kubectl(&[&pod[..], &["nslookup", "kubernetes.default.svc.cluster.local"]].concat())?;
        Ok(said.contains("10.96.0.1\n"))
    })?;

    // containerd 2 tells the kubelet which driver to use.
    lab.describe(&merged([settings, on_node("w1", "kubelet", json!({"config": {"cgroupDriver": "cgroupfs"}}))]))?;
    lab.burgee(&["plan"])?.expect(1, &["cgroupDriver", "cluster.yaml:"]).map(drop)
}
