//! Tries out, with Jobs, what the upgrade will ask of the cluster.
//!
//! Only a kubelet pulls an image as it will for the real pod: with the runtime's mirrors and its own credentials, and on
//! a node that has no crictl or that burgee does not connect to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value as Json, json};

use crate::execute::{Fault, Run};
use crate::plan::{CONTROL_PLANE, Image};
use crate::remote::{Call, Error, script};

/// For how long a pull must keep failing, in milliseconds. The kubelet tries again after ten seconds.
const PULL_PATIENCE: u64 = 30_000;
/// How long a Job may be without a pod. A controller manager that has just started waits for its lease.
const POD_PATIENCE: u64 = 120_000;
/// kubeadm's 15 s, and the time that a look takes.
const JOB_PATIENCE: u64 = 20_000;
const JOB_TRIES: usize = 3;

impl Run<'_> {
    pub(super) fn fetch_images(&mut self, images: &BTreeMap<String, Vec<Image>>, seconds: u64) -> Result<(), Fault> {
        let pods = images.iter().map(|(node, images)| pulling_pod(node, images)).collect();
        let (mut open, mut failing) = (images.clone(), BTreeMap::<String, (u64, Vec<String>)>::new());
        let mut lacks = Vec::new();
        let result = self.trial(pods, seconds, Duration::from_secs(seconds), |pods, age| {
            for (node, images) in open.clone() {
                let Some(pod) = pods.iter().find(|pod| pod["spec"]["nodeName"] == node) else {
                    if age > POD_PATIENCE {
                        return Err(Fault::new(format!("a Job in kube-system got no pod for {node}; see its events")));
                    }
                    continue;
                };
                let Some(missing) = missing_images(&node, pod, &images) else { continue };
                // Later the kubelet says only that it is backing off.
                let (since, first) = failing.entry(node.clone()).or_insert((age, missing.clone()));
                if first.len() != missing.len() {
                    *first = missing;
                }
                if first.is_empty() || age >= *since + PULL_PATIENCE {
                    lacks.append(first);
                    open.remove(&node);
                }
            }
            Ok(open.keys().next().map(|node| format!("{node} has not fetched its images")))
        });
        if lacks.is_empty() {
            return result;
        }
        let reason = "an image of the new version cannot be had; put it in the registry, or load it on the node";
        Err(Fault::Failed { reason: reason.into(), last_words: lacks })
    }

    pub(super) fn try_health_job(&mut self, image: &str) -> Result<(), Fault> {
        let mut state = String::new();
        for _ in 0..JOB_TRIES {
            let mut has_succeeded = false;
            self.trial(vec![health_pod(image)], 60, self.task.timeout, |pods, age| {
                has_succeeded = pods.iter().any(|pod| pod["status"]["phase"] == "Succeeded");
                state = pods.first().map_or("it got no pod".into(), describe);
                Ok(if has_succeeded || age >= JOB_PATIENCE { None } else { Some(state.clone()) })
            })?;
            if has_succeeded {
                return Ok(());
            }
        }
        let reason = "kubeadm's check CreateJob would fail, because a Job like its own does not finish within 15 s; \
                      mend that, or list `CreateJob` in `kubeadm.upgrade.apply.ignorePreflightErrors`";
        Err(Fault::Failed { reason: reason.into(), last_words: vec![state] })
    }

    /// Runs each pod in a Job that may last `seconds`, until `look` names nothing more to wait for. That is given the
    /// pods, and the Jobs' age in milliseconds by the node's clock.
    fn trial(
        &mut self,
        pods: Vec<Json>,
        seconds: u64,
        patience: Duration,
        mut look: impl FnMut(&[Json], u64) -> Result<Option<String>, Fault>,
    ) -> Result<(), Fault> {
        let id = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros().to_string();
        let labels = json!({"burgee/trial": id});
        let job = |pod| {
            json!({
                "apiVersion": "batch/v1",
                "kind": "Job",
                "metadata": {"generateName": "burgee-trial-", "namespace": "kube-system", "labels": labels},
                "spec": {
                    "backoffLimit": 0,
                    "activeDeadlineSeconds": seconds,
                    "ttlSecondsAfterFinished": 60,
                    "template": {"metadata": {"labels": labels}, "spec": pod},
                },
            })
        };
        let jobs = json!({"apiVersion": "v1", "kind": "List", "items": pods.into_iter().map(job).collect::<Json>()});
        let call = |verb: &str| Call::new(script!("trial")).arg(verb);
        let began: u64 = self.ask(&call("start").input("jobs.json", jobs.to_string()))?.required("now")?;
        self.deadline = Instant::now() + patience;
        let result = self.until(|run| {
            let answer = match run.ask(&call("look").arg(&id)) {
                // kubectl's own error may pass.
                Err(Error::Failed(said)) => return Ok(Some(said)),
                other => other?,
            };
            let (list, now): (Json, u64) = (answer.required("pods")?, answer.required("now")?);
            look(list["items"].as_array().map_or(&[][..], Vec::as_slice), now.saturating_sub(began))
        });
        // The Jobs go by themselves if this fails.
        let _ = self.ask(&call("end"));
        result
    }
}

/// The kubelet fetches each image, and then refuses to run it as root. So no container is ever made.
fn pulling_pod(node: &str, images: &[Image]) -> Json {
    let container = |(number, image): (usize, &Image)| {
        json!({"name": format!("image-{number}"), "image": image.name, "imagePullPolicy": image.policy,
               "command": ["/never-run"]})
    };
    json!({
        "nodeName": node,
        "hostNetwork": true,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": false,
        "tolerations": [{"operator": "Exists"}],
        "securityContext": {"runAsNonRoot": true, "runAsUser": 0},
        "containers": images.iter().enumerate().map(container).collect::<Json>(),
    })
}

/// May land where kubeadm's may, and needs what that needs.
fn health_pod(image: &str) -> Json {
    json!({
        "restartPolicy": "Never",
        "tolerations": [{"key": CONTROL_PLANE, "effect": "NoSchedule"}],
        "securityContext": {"runAsNonRoot": true, "runAsUser": 999, "runAsGroup": 999},
        "containers": [{"name": "pause", "image": image, "args": ["-v"]}],
    })
}

/// A line for each image that the node cannot get. `None` until it has tried them all.
fn missing_images(node: &str, pod: &Json, images: &[Image]) -> Option<Vec<String>> {
    // A node that is full turns the pod away, which says nothing of the images.
    if pod["status"]["phase"] == "Failed" {
        return Some(Vec::new());
    }
    let statuses = pod["status"]["containerStatuses"].as_array()?;
    let mut missing = Vec::new();
    for (number, image) in images.iter().enumerate() {
        let status = statuses.iter().find(|it| it["name"] == format!("image-{number}"))?;
        let Some(waiting) = status["state"].get("waiting") else { continue };
        let said = match waiting["reason"].as_str().unwrap_or_default() {
            // These come only after the pull.
            "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => continue,
            "" | "ContainerCreating" | "PodInitializing" => return None,
            reason => waiting["message"].as_str().unwrap_or(reason),
        };
        missing.push(format!("{node} cannot get {}: {said}", image.name));
    }
    Some(missing)
}

fn describe(pod: &Json) -> String {
    let status = &pod["status"];
    let state = &status["containerStatuses"][0]["state"];
    let telling = [
        &state["waiting"]["message"],
        &state["waiting"]["reason"],
        &state["terminated"]["reason"],
        &status["message"],
        &status["conditions"][0]["message"],
        &status["phase"],
    ];
    let said = telling.into_iter().find_map(Json::as_str).unwrap_or("Pending");
    match pod["spec"]["nodeName"].as_str() {
        Some(node) => format!("its pod on {node}: {said}"),
        None => format!("its pod has no node: {said}"),
    }
}
