//! Stands in for the kubelet: it runs the manifests' commands as plain processes, follows their changes, and reports in.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use burgee::catalog::Component;
use burgee::observe::unit::Unit;
use serde_json::{Value as Json, json};

use super::cluster::shell;
use crate::real_kubeadm::documents;
use crate::trials::jail::Running;
use crate::upgrade_trip::command_line;

const UNITS: [&str; 2] =
    ["/usr/lib/systemd/system/kubelet.service", "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"];
const RENEW_LEASE: &str = r#"printf '{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "cp1"},
    "spec": {"renewTime": "%s"}}' "$(date -u +%FT%T.%6NZ)" | kubectl apply -n kube-node-lease --server-side --validate=false -f -"#;

/// Its threads end with the namespace.
pub fn start() {
    std::thread::spawn(|| supervise().expect("the stand-in for the kubelet runs"));
    std::thread::spawn(|| {
        loop {
            // It fails while the API is away.
            let _ = shell(RENEW_LEASE);
            std::thread::sleep(Duration::from_secs(10));
        }
    });
}

fn manifest(component: Component) -> Result<Json> {
    let text = fs::read_to_string(format!("/etc/kubernetes/manifests/{component}.yaml"))?;
    documents(&text)?.pop().context("a manifest is empty")
}

/// Makes the Node and the API server's mirror pod.
pub fn register() -> Result<()> {
    let metadata = json!({"name": "cp1", "labels": {"kubernetes.io/hostname": "cp1"}});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {
        "nodeInfo": {"kubeletVersion": format!("v{}", crate::lab::harness::VERSION)},
        "conditions": [{"type": "Ready", "status": "True"}],
    }});
    let mut pod = manifest(Component::ApiServer)?;
    let mirror = json!({"name": "kube-apiserver-cp1", "annotations": {"kubernetes.io/config.mirror": "lone"}});
    json_patch::merge(&mut pod, &json!({"metadata": mirror, "spec": {"nodeName": "cp1"}}));
    fs::write("/run/objects.json", format!("{node}{pod}"))?;
    shell("kubectl create -f /run/objects.json").map(drop)
}

fn supervise() -> Result<()> {
    let (mut running, mut kubelet_start) = (BTreeMap::<Component, Running>::new(), None);
    let mut started_from = BTreeMap::new();
    loop {
        for component in Component::STATIC_PODS {
            let pod = manifest(component)?;
            if started_from.insert(component, pod.clone()).is_some_and(|earlier| earlier != pod) {
                running.remove(&component);
            }
            if running.get_mut(&component).map(Running::ended).transpose()? != Some(None) {
                let words = command_line(&pod);
                let log = format!("/var/log/{component}");
                let process = Running::start(Command::new(&words[0]).args(&words[1..]), log.as_ref())?;
                pose(&process, "cgroup", &format!("0::/pod{:032}\n", 0));
                running.insert(component, process);
            }
        }
        // The stand-in for systemctl writes this file anew at each restart.
        let start = fs::read("/run/units/kubelet").ok();
        if start != kubelet_start {
            let process =
                Running::start(Command::new("/usr/local/bin/sleep").arg("infinity"), "/var/log/kubelet".as_ref())?;
            pose(&process, "cmdline", &kubelet_command_line());
            fs::write("/run/kubelet.pid", process.id().to_string())?;
            running.insert(Component::Kubelet, process);
            kubelet_start = start;
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}

/// Covers a process's file in /proc. It fails only if the process has ended.
fn pose(process: &Running, file: &str, content: &str) {
    let id = process.id();
    if fs::write(format!("/run/{id}.{file}"), content).is_ok() {
        let _ = shell(&format!("mount --bind /run/{id}.{file} /proc/{id}/{file}"));
    }
}

fn kubelet_command_line() -> String {
    let paths = UNITS.into_iter().chain(["/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet"]);
    let texts: BTreeMap<_, _> = paths.filter_map(|path| Some((path, fs::read_to_string(path).ok()?))).collect();
    let unit = Unit::read(&UNITS.map(str::to_owned), |path| texts.get(path).map(String::as_str));
    unit.args().iter().fold("/usr/bin/kubelet\0".into(), |line, word| format!("{line}{word}\0"))
}
