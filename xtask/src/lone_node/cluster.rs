//! Runs on the lone node: a real etcd, API server, controller manager and scheduler, made from what burgee renders.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::kubelet;
use crate::lab::harness::{VERSION, eventually, output};
use crate::real_kubeadm::documents;

pub fn shell(script: &str) -> Result<String> {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).env("KUBECONFIG", "/etc/kubernetes/super-admin.conf");
    output(command)
}

pub fn describe(settings: &str) -> Result<()> {
    let base = format!(
        "{{apiVersion: burgee/v1, kind: Cluster, name: lone, kubernetes: {VERSION},
          kubeadm: {{cluster: {{dns: {{disabled: true}}}}}}, components: {{kube-proxy: {{enabled: false}}}},
          controlPlane: {{nodes: {{cp1: {{address: 192.0.2.10}}}}}}}}"
    );
    let mut file = documents(&base)?.remove(0);
    json_patch::merge(&mut file, &documents(&format!("{{{settings}}}"))?.pop().unwrap_or(json!({})));
    Ok(fs::write("cluster.yaml", burgee::source::to_yaml(&file))?)
}

pub fn is_serving() -> bool {
    shell("kubectl get --raw /readyz --request-timeout 3s").is_ok()
}

pub fn phases(names: &[&str]) -> Result<()> {
    let run = |name| shell(&format!("kubeadm init phase {name} --config rendered/cp1/kubeadm.yaml")).map(drop);
    names.iter().try_for_each(run)
}

pub fn found(settings: &str) -> Result<()> {
    describe(settings)?;
    shell(
        "burgee render cluster.yaml --out rendered; mkdir -p /etc/kubernetes/burgee rendered/cp1/patches rendered/cp1/files
         cp -r rendered/cp1/patches /etc/kubernetes/burgee; cp -r rendered/cp1/files/. /",
    )?;
    phases(&["certs all", "kubeconfig all", "etcd local", "control-plane all", "kubelet-start"])?;
    shell("systemctl start kubelet")?;
    kubelet::start();
    eventually("the API serves", || Ok(is_serving()))?;
    kubelet::register()?;
    phases(&["upload-config all", "mark-control-plane"])?;
    eventually("the controller manager is healthy", || shell("curl -fks https://127.0.0.1:10257/healthz").map(|_| true))
}
