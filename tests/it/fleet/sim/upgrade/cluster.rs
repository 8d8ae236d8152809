//! The objects that only an upgrade reads or writes, and the pods of its trials.

use burgee::remote::{Call, Records};
use serde_json::{Value as Json, json};

use super::super::{World, input};

pub const SCRIPTS: [&str; 4] = ["objects", "trial", "readers", "proxy_kubeconfig"];
/// Is among the API's objects only while it is not as kubeadm makes it.
pub const BINDING: &str = "kubeadm:bootstrap-signer-clusterinfo";
/// A node's file that lists the images which it neither has nor can pull.
pub const MISSING_IMAGES: &str = "/missing-images";
/// While the node that is asked has this file, no pod that needs a network starts.
pub const JOBS_HANG: &str = "/jobs-hang";
const JOBS: &str = "/jobs.json";

impl World {
    pub fn set_cluster_info_readers(&mut self, subjects: Json) {
        self.api.objects.retain(|object| object["metadata"]["name"] != BINDING);
        self.api.objects.push(json!({"kind": "RoleBinding", "metadata": {"name": BINDING}, "subjects": subjects}));
    }

    pub fn cluster_info_readers(&self) -> Json {
        let binding = self.api.objects.iter().find(|object| object["metadata"]["name"] == BINDING);
        binding.map_or(json!([{"name": "system:anonymous"}]), |binding| binding["subjects"].clone())
    }

    pub(super) fn answer_for_cluster(&mut self, name: &str, call: &Call) -> String {
        let given = |path| serde_json::from_slice::<Json>(input(call, path)).unwrap_or_default();
        let mut said = Records::line("now", "", (self.clock * 1000).to_string());
        match (call.script.name, call.args.first().map(String::as_str)) {
            ("objects", _) => {
                said += &Records::line("readers", "", self.cluster_info_readers().to_string());
                if let Some(dns) = self.api.objects.iter().find(|object| object["kind"] == "Deployment") {
                    let corefile = dns["status"]["corefile"].as_str().unwrap_or(".:53 {\n  errors\n}");
                    let tag = dns["status"]["tag"].as_str().unwrap_or("v1.11.1");
                    said += &Records::line("corefile", "", json!({"data": {"Corefile": corefile}}).to_string());
                    said += &Records::line("dns-images", "", format!("registry.k8s.io/coredns/coredns:{tag}\n"));
                }
            }
            ("readers", _) => self.set_cluster_info_readers(given("patch")["subjects"].clone()),
            ("proxy_kubeconfig", _) => {
                let found = &self.api.object("configmap", "kube-proxy")["data"]["kubeconfig.conf"];
                if found.as_str().unwrap().as_bytes() != input(call, "kubeconfig") {
                    for kind in ["configmap", "daemonset"] {
                        self.api.patch(kind, "kube-proxy", input(call, kind));
                    }
                }
            }
            (_, Some("start")) => self.nodes.get_mut(name).unwrap().put(JOBS, input(call, "jobs.json").into(), 0, 0),
            (_, Some("look")) => {
                let jobs: Json = serde_json::from_str(&self.nodes[name].text(JOBS)).unwrap();
                let pods = jobs["items"].as_array().unwrap().iter().map(|job| self.pod_of(name, job));
                said += &Records::line("pods", "", json!({"items": pods.collect::<Json>()}).to_string());
            }
            _ => drop(self.nodes.get_mut(name).unwrap().files.remove(JOBS)),
        }
        said
    }

    fn pod_of(&self, asked: &str, job: &Json) -> Json {
        let spec = &job["spec"]["template"]["spec"];
        let Some(node) = spec["nodeName"].as_str() else {
            let waiting = json!([{"state": {"waiting": {"reason": "ContainerCreating"}}}]);
            return match self.nodes[asked].files.contains_key(JOBS_HANG) {
                true => {
                    json!({"spec": {"nodeName": "w1"}, "status": {"phase": "Pending", "containerStatuses": waiting}})
                }
                false => json!({"spec": {"nodeName": "w1"}, "status": {"phase": "Succeeded"}}),
            };
        };
        let status = |container: &Json| {
            let is_missing = self.nodes[node].text(MISSING_IMAGES).lines().any(|image| container["image"] == image);
            let waiting = match (is_missing, container["imagePullPolicy"] == "Never") {
                (false, _) => json!({"reason": "CreateContainerConfigError"}),
                (true, true) => json!({"reason": "ErrImageNeverPull", "message": "the image is not present"}),
                (true, false) => json!({"reason": "ErrImagePull", "message": "not found"}),
            };
            json!({"name": container["name"], "state": {"waiting": waiting}})
        };
        let statuses: Json = spec["containers"].as_array().unwrap().iter().map(status).collect();
        json!({"spec": spec, "status": {"phase": "Pending", "containerStatuses": statuses}})
    }
}
