//! What the kubelet would do with a static pod's manifest: validate it, and probe its process.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use burgee::catalog::{Component, Version};
use serde_json::{Value as Json, json};

use super::jail::Running;
use super::{Outcome, Verdict};
use crate::real_kubeadm::{NODE_ADDRESS, NODE_NAME};

/// How long a process may stay up without showing that it works.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Mount<'a> {
    pub host_path: &'a str,
    pub mount_path: &'a str,
    pub read_only: bool,
}

fn container(pod: &Json) -> &Json {
    &pod["spec"]["containers"][0]
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub fn arguments(pod: &Json) -> Vec<String> {
    items(&container(pod)["command"]).skip(1).filter_map(Json::as_str).map(String::from).collect()
}

pub fn image_version(pod: &Json) -> Result<Version> {
    let tag = container(pod)["image"].as_str().and_then(|image| image.rsplit(':').next());
    Ok(tag.context("the manifest has no image")?.parse()?)
}

pub fn mounts(pod: &Json) -> impl Iterator<Item = Mount<'_>> {
    items(&container(pod)["volumeMounts"]).filter_map(|mount| {
        let volume = items(&pod["spec"]["volumes"]).find(|volume| volume["name"] == mount["name"])?;
        let (host_path, mount_path) = (volume["hostPath"]["path"].as_str()?, mount["mountPath"].as_str()?);
        Some(Mount { host_path, mount_path, read_only: mount["readOnly"] == true })
    })
}

/// Mounts a file of the node, and names it in a flag.
pub fn add_file_flag(pod: &mut Json, flag: &str, path: &str) {
    for (pointer, item) in [
        ("/spec/containers/0/command", json!(format!("--{flag}={path}"))),
        ("/spec/containers/0/volumeMounts", json!({"name": flag, "mountPath": path})),
        ("/spec/volumes", json!({"name": flag, "hostPath": {"path": path}})),
    ] {
        if let Some(Json::Array(list)) = pod.pointer_mut(pointer) {
            list.push(item);
        }
    }
}

/// The API server validates a pod with the same code as the kubelet. Gives its refusal, if any.
pub fn validate(pod: &Json) -> Result<Option<String>> {
    let mut pod = pod.clone();
    // Admission, which a static pod does not pass through, wants a service account for any other pod.
    pod["metadata"]["annotations"]["kubernetes.io/config.mirror"] = json!("trial");
    pod["spec"]["nodeName"] = json!(NODE_NAME);
    pod["spec"]["priorityClassName"].take();
    pod["spec"]["priority"].take();
    let (status, body) = api("POST", "api/v1/namespaces/kube-system/pods?dryRun=All", &pod.to_string())?;
    let message = serde_json::from_str::<Json>(&body)?["message"].as_str().map(String::from);
    anyhow::ensure!([201, 422].contains(&status), "validating a pod gave status {status}: {body}");
    Ok(message)
}

/// Lets the next controller manager or scheduler win the election at once.
pub fn release_leases() -> Result<()> {
    for locks in ["apis/coordination.k8s.io/v1/leases", "api/v1/endpoints"] {
        let (group, resource) = locks.rsplit_once('/').context("no resource")?;
        api("DELETE", &format!("{group}/namespaces/kube-system/{resource}"), "")?;
    }
    Ok(())
}

/// Waits until the process ends, or is at work answers its liveness probe and does not refuse the one
/// for readiness.
pub fn watch(process: &mut Running, component: Component, pod: &Json) -> Result<Verdict> {
    let probe = &container(pod)["livenessProbe"]["httpGet"];
    let mut refusals = 0;
    loop {
        std::thread::sleep(Duration::from_millis(if process.age().as_secs() < 1 { 50 } else { 250 }));
        if process.ended()?.is_some() {
            return Ok(Verdict::new(Outcome::Exits, &process.output()?));
        }
        let out_of_patience = process.age() > PATIENCE;
        if !out_of_patience && !is_at_work(component, &process.output()?) {
            continue;
        }
        let (status, _) = curl(&[&probe_url(probe, pod)])?;
        // 403 and 500 pass once the server has set itself up. These answers do not.
        refusals += usize::from([0, 400, 401, 404].contains(&status));
        if status == 200 {
            if let Some(readiness) = container(pod).pointer("/readinessProbe/httpGet")
                && let (status @ (400 | 401 | 404), _) = curl(&[&probe_url(readiness, pod)])?
            {
                return Ok(Verdict::new(Outcome::ProbeFails, &format!("status {status} for readiness")));
            }
            let ended = process.wait(process.age() + Duration::from_millis(300))?.is_some();
            return Ok(if ended {
                Verdict::new(Outcome::Exits, &process.output()?)
            } else {
                Verdict::new(Outcome::Starts, "")
            });
        } else if out_of_patience || refusals > 12 {
            return Ok(Verdict::new(Outcome::ProbeFails, &format!("status {status}")));
        }
    }
}

fn is_at_work(component: Component, log: &str) -> bool {
    let log = log.to_lowercase();
    match component {
        // Controllers start one after another, and their caches fill only after the last one.
        Component::ControllerManager => log.matches("caches are synced").count() > 15,
        Component::Scheduler => {
            log.contains("acquired lease") || log.contains("caches are synced") && !log.contains("leaderelection")
        }
        Component::Etcd => log.contains("ready to serve client requests"),
        _ => log.contains("serving securely"),
    }
}

fn probe_url(probe: &Json, pod: &Json) -> String {
    let named = items(&container(pod)["ports"]).find(|port| port["name"] == probe["port"]);
    let port = named.map_or(&probe["port"], |port| &port["containerPort"]);
    let text = |key: &str, default| probe[key].as_str().unwrap_or(default);
    let host = text("host", NODE_ADDRESS);
    let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
    format!("{}://{host}:{port}{}", text("scheme", "http"), text("path", "/"))
}

fn api(method: &str, path: &str, body: &str) -> Result<(u16, String)> {
    let headers = ["-H", "Authorization: Bearer trial-token", "-H", "Content-Type: application/json"];
    curl(&[&headers[..], &["-X", method, "--data-raw", body, &format!("https://{NODE_ADDRESS}:6443/{path}")]].concat())
}

/// The status, which is 0 if nothing answered, and the body.
fn curl(arguments: &[&str]) -> Result<(u16, String)> {
    let options = ["--silent", "--insecure", "--noproxy", "*", "--max-time", "15", "--write-out", "\n%{http_code}"];
    let output = String::from_utf8(Command::new("curl").args(options).args(arguments).output()?.stdout)?;
    let (body, status) = output.rsplit_once('\n').context("curl gave no status")?;
    Ok((status.parse()?, body.to_owned()))
}
