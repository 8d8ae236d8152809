//! The simulated cluster's objects, and the few kubectl commands that burgee runs.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, UNIX_EPOCH};

use burgee::catalog::Component;
use burgee::model::Role;
use burgee::observe::REVISION;
use burgee::remote::{Call, Records};
use serde_json::{Value as Json, json};

use super::kubeadm::{Made, config_map, daemon_set};
use super::{Node, input};

#[derive(Clone, Default)]
pub struct Api {
    pub objects: Vec<Json>,
    pub nodes: BTreeMap<String, Json>,
    /// Nodes whose pods a disruption budget protects.
    pub guarded: BTreeSet<String>,
    pub pods: Vec<Json>,
    pub budgets: Vec<Json>,
    /// The path of each list that was fetched.
    pub listed: Vec<String>,
    /// Nodes that have no lease yet, and whether their last heartbeat is recent.
    pub without_lease: BTreeMap<String, bool>,
    pub is_proxy_crashing: bool,
    pub lacks_proxy_image: BTreeSet<String>,
}

impl Api {
    pub fn register(&mut self, name: &str, role: Role, made: &Made) {
        let mut node = json!({"metadata": {"name": name}, "spec": {"taints": []}});
        if role == Role::ControlPlane {
            let key = "node-role.kubernetes.io/control-plane";
            node["metadata"]["labels"] = json!({key: ""});
            node["spec"]["taints"] = json!([{"key": key, "effect": "NoSchedule"}]);
        }
        self.nodes.insert(name.to_owned(), node);
        if self.objects.is_empty() {
            self.objects.push(config_map("kubeadm-config", "ClusterConfiguration", &made.cluster_configuration));
            self.objects.push(config_map("kubelet-config", "kubelet", &made.files[&Component::Kubelet]));
            let proxy = made
                .files
                .get(&Component::Proxy)
                .map(|text| [config_map("kube-proxy", "config.conf", text), daemon_set()]);
            self.objects.extend(proxy.into_iter().flatten());
            self.objects.extend(super::around::core_dns("kubeadm").into_iter().filter(|_| made.has_dns));
        }
    }

    pub fn object(&mut self, kind: &str, name: &str) -> &mut Json {
        self.find(kind, name).unwrap()
    }

    pub(super) fn find(&mut self, kind: &str, name: &str) -> Option<&mut Json> {
        let is_it =
            |it: &&mut Json| it["kind"].as_str().unwrap().eq_ignore_ascii_case(kind) && it["metadata"]["name"] == name;
        self.objects.iter_mut().find(is_it)
    }

    pub fn patch(&mut self, kind: &str, name: &str, patch: &[u8]) {
        json_patch::merge(self.object(kind, name), &serde_json::from_slice(patch).unwrap());
    }

    pub fn answer(&mut self, call: &Call, nodes: &BTreeMap<String, Node>, now: u64) -> Result<String, String> {
        let args: Vec<&str> = call.args.iter().map(String::as_str).collect();
        let time = |seconds| humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(seconds));
        let is_up = |name: &str| nodes.get(name).is_some_and(|node| node.args(Component::Kubelet).is_some());
        match (call.script.name, &args[..]) {
            ("api", _) => {
                let row = |(name, node): (&String, &Json)| {
                    format!(
                        "{}\t{}\t\t{}\t{}\n",
                        node["metadata"],
                        node["spec"],
                        json!({
                            "kubeletVersion": nodes.get(name).map(|it| format!("v{}", it.running_kubelet)),
                            "containerRuntimeVersion": node["status"]["nodeInfo"]["containerRuntimeVersion"],
                        }),
                        if is_up(name) { "True" } else { "Unknown" }
                    )
                };
                let objects = Records::line("objects", "", json!({"items": self.objects}).to_string());
                return Ok(objects + &Records::line("nodes", "", self.nodes.iter().map(row).collect::<String>()));
            }
            ("patch", [kind, name]) => self.patch(kind, name, input(call, "patch")),
            (_, ["get", "lease", name, ..]) if self.without_lease.contains_key(*name) => return Err("NotFound".into()),
            (_, ["get", "node", name, output]) if output.contains("lastHeartbeatTime") => {
                return Ok(time(if self.without_lease[*name] { now } else { 0 }).to_string());
            }
            (_, ["get", "lease", name, _, "kube-node-lease", _]) => {
                return Ok(format!(",{}", time(if is_up(name) { now } else { 0 })));
            }
            (_, ["get", "lease", ..]) => return Ok(format!("{},{}", time(0), time(now))),
            (_, ["get", "configmap", "coredns", ..] | ["logs", ..]) => {}
            (_, ["get", "node", ..]) => return Ok("True".into()),
            (_, ["get", "daemonsets,pods", ..]) => {
                let revision = self.object("daemonset", "kube-proxy")["spec"]["template"]["metadata"]["annotations"]
                    [REVISION]
                    .clone();
                let state = |node| match (self.is_proxy_crashing, self.lacks_proxy_image.contains(node)) {
                    (true, _) => ",,2",
                    (_, true) => ",,0",
                    _ => "running,,0",
                };
                let revision = revision.as_str().unwrap_or_default();
                let pods: String =
                    nodes.keys().map(|it| format!(",kube-proxy-{it},{it},{revision},{} ", state(it))).collect();
                let foreign = "1,kube-proxy-windows,,,,, ,kube-proxy-windows-x,win1,,running,,0";
                return Ok(format!("{},kube-proxy,,,,, {pods}{foreign}", nodes.len()));
            }
            (_, ["drain", name, ..]) if self.guarded.contains(*name) => {
                return Err("it would violate the pod's disruption budget".into());
            }
            (_, ["drain", name, options @ ..]) => self.drain(name, options.contains(&"--delete-emptydir-data=true"))?,
            (_, ["get", "--raw", path]) if path.contains("/pod") => return Ok(self.list(path).to_string()),
            (_, ["patch", "node", name, _, patch]) => {
                json_patch::merge(
                    self.nodes.get_mut(*name).unwrap(),
                    &serde_json::from_str(&patch["--patch=".len()..]).unwrap(),
                );
            }
            (_, ["taint", _, _, name, taints @ ..]) => taints.iter().for_each(|taint| self.taint(name, taint)),
            _ => panic!("the simulated API cannot do {args:?}"),
        }
        Ok(String::new())
    }

    fn drain(&mut self, node: &str, deletes_data: bool) -> Result<(), String> {
        self.nodes.get_mut(node).unwrap()["spec"]["unschedulable"] = true.into();
        let is_evicted = |pod: &Json| {
            pod["spec"]["nodeName"] == node && pod["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet"
        };
        for pod in self.pods.iter().filter(|pod| is_evicted(pod)) {
            if !deletes_data && pod["spec"]["volumes"].to_string().contains("emptyDir") {
                return Err("cannot delete Pods with local storage (use --delete-emptydir-data to override)".into());
            } else if pod["metadata"]["ownerReferences"].is_null() {
                return Err("cannot delete Pods that declare no controller (use --force to override)".into());
            }
        }
        self.pods.retain(|pod| !is_evicted(pod));
        Ok(())
    }

    /// One page of the pods or the budgets.
    fn list(&mut self, path: &str) -> Json {
        self.listed.push(path.to_owned());
        let value = |key: &str| path.split_once(key).and_then(|(_, rest)| rest.split('&').next());
        let all = if path.starts_with("/api/v1/pods") { &self.pods } else { &self.budgets };
        let node = value("spec.nodeName%3D");
        let chosen: Vec<&Json> =
            all.iter().filter(|it| node.is_none_or(|node| it["spec"]["nodeName"] == node)).collect();
        let [from, limit] = ["&continue=", "&limit="].map(|key| value(key).and_then(|it| it.parse::<usize>().ok()));
        let from = from.unwrap_or(0);
        let to = limit.map_or(chosen.len(), |limit| chosen.len().min(from + limit));
        let next = if to < chosen.len() { to.to_string() } else { String::new() };
        json!({"metadata": {"continue": next}, "items": chosen[from..to]})
    }

    fn taint(&mut self, node: &str, taint: &str) {
        let (pair, effect) = taint.trim_end_matches('-').split_once(':').unwrap();
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let taints = self.nodes.get_mut(node).unwrap()["spec"]["taints"].as_array_mut().unwrap();
        taints.retain(|it| it["key"] != key || it["effect"] != effect);
        taints.extend((!taint.ends_with('-')).then(|| json!({"key": key, "value": value, "effect": effect})));
    }
}
