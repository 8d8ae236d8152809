//! A simulated node's binaries, and `kubeadm upgrade`, which works only from what is in the cluster and on the node.

mod cluster;

use burgee::catalog::Component::{self, ApiServer, ControllerManager, Etcd, Kubelet, Proxy, Scheduler};
use burgee::catalog::Version;
use burgee::observe::{PROGRESS_PATH, document};
use burgee::remote::{Call, Records};
use burgee::source::to_yaml;
use serde_json::json;

pub use self::cluster::{JOBS_HANG, MISSING_IMAGES};
use super::kubeadm::{self, daemon_set};
use super::{World, input};

/// A hook with this text installs the binaries of the version that it is given.
pub const INSTALL: &str = "install-kubernetes";
/// The kubelet on disk refuses this flag, whatever the catalog says.
pub const REFUSED_FLAG: &str = "--provider-id=refused";

/// What a node's file below this folder holds, the scripts report as the record of that name.
pub const FACTS: &str = "/facts";

pub fn is_for_it(call: &Call) -> bool {
    match call.script.name {
        "hook" => String::from_utf8_lossy(input(call, "script")).contains(INSTALL),
        "kubeadm" => call.args[0] == "upgrade",
        "installed" | "system" | "room" | "snapshot" | "new_kubelet" | "etcd_members" => true,
        "save_files" | "flush_files" | "restore_files" | "prune" => true,
        name => cluster::SCRIPTS.contains(&name),
    }
}

impl World {
    /// The version in the image of each API server that runs.
    pub fn api_servers(&self) -> Vec<Version> {
        let pods =
            self.nodes.values().filter_map(|node| document("pod", node.processes.get(&ApiServer)?.source.as_bytes()));
        pods.map(|pod| pod.text_at("/spec/containers/0/image").unwrap().rsplit_once(':').unwrap().1.parse().unwrap())
            .collect()
    }

    pub(super) fn answer_for_upgrade(&mut self, name: &str, call: &Call) -> Result<String, String> {
        if cluster::SCRIPTS.contains(&call.script.name) {
            return Ok(self.answer_for_cluster(name, call));
        }
        let (now, oldest) = (self.clock, self.api_servers().into_iter().min());
        let node = self.nodes.get_mut(name).unwrap();
        let mut said = Records::line("now", "", (now * 1000).to_string());
        match call.script.name {
            "installed" => {
                let running = node.args(Kubelet).map(|_| node.running_kubelet.to_string()).unwrap_or_default();
                let fact = |kind: &str| node.text(&format!("{FACTS}/{kind}"));
                said.extend(fact("torn").lines().map(|path| Records::line("torn", path, "")));
                said.extend(fact("swapped").lines().map(|path| Records::line("swapped", path, "")));
                let facts = [
                    (
                        "kubeadm",
                        if fact("lost-kubeadm").is_empty() { node.binaries.to_string() } else { String::new() },
                    ),
                    ("crictl", if fact("no-crictl").is_empty() { "yes".into() } else { String::new() }),
                    ("unmoved-socket", fact("unmoved-socket")),
                    ("kubelet-server", fact("kubelet-server")),
                    ("kubelet", node.binaries.to_string()),
                    ("running", running),
                    ("cgroup-v1", node.text("/sys/fs/cgroup/memory")),
                    ("record", node.text(PROGRESS_PATH)),
                ];
                said.extend(facts.map(|(kind, text)| Records::line(kind, "", text)));
                said.extend(
                    call.args
                        .iter()
                        .filter(|it| *it == REFUSED_FLAG)
                        .map(|_| Records::line("refused", "--provider-id", "")),
                );
            }
            "hook" => {
                let environment = String::from_utf8_lossy(input(call, "environment"));
                let version = environment.split("BURGEE_KUBERNETES='").nth(1).unwrap().split('\'').next().unwrap();
                node.binaries = version.parse().unwrap();
                node.files.remove(&format!("{FACTS}/lost-kubeadm"));
                said += &Records::line("status", "", "0");
            }
            "system" => said += &Records::line("complaints", "", node.text(&format!("{FACTS}/complaints"))),
            "restore_files" => drop(node.files.remove(&format!("{FACTS}/torn"))),
            "room" if node.files.contains_key(&format!("{FACTS}/full")) => return Err("no room".into()),
            "room" | "etcd_members" | "save_files" | "flush_files" | "prune" => {}
            "snapshot" if node.args(Etcd).is_none() => return Err("etcd is not running".into()),
            "snapshot" => node.put(&format!("{}/{now}-{}.db", call.args[0], call.args[1]), Vec::new(), 0o600, now),
            "new_kubelet" => {
                let is_in_order = oldest.is_none_or(|oldest| node.binaries.series() <= oldest.series());
                assert!(is_in_order || node.running_kubelet == node.binaries, "the kubelet of {name} got ahead");
                node.start_kubelet(now);
            }
            _ => self.kubeadm_upgrade(name, call)?,
        }
        Ok(said)
    }

    fn kubeadm_upgrade(&mut self, name: &str, call: &Call) -> Result<(), String> {
        let applies = call.args[1] == "apply";
        if call.args.iter().any(|arg| arg.starts_with("--skip-phases=preflight,control-plane,kubelet-config")) {
            self.repoint_kubelet(name);
            return Ok(());
        }
        let mut stored = |name, key: &str| self.api.object("configmap", name)["data"][key].as_str().unwrap().to_owned();
        let mut cluster =
            document("stored", stored("kubeadm-config", "ClusterConfiguration").as_bytes()).unwrap().to_json();
        let kubelet = stored("kubelet-config", "kubelet");
        if applies {
            cluster["kubernetesVersion"] = call.args[2].clone().into();
        }
        let node = &self.nodes[name];
        let version: Version = cluster["kubernetesVersion"].as_str().unwrap().parse().unwrap();
        assert!(node.binaries.serves(version), "kubeadm {} was run on {name} for {version}", node.binaries);

        let config = document("config", input(call, "kubeadm.yaml")).unwrap_or_default();
        let folder = config.text_at(&format!("/{}/patches/directory", call.args[1]));
        let folder = folder.or(call.args.iter().find_map(|arg| arg.strip_prefix("--patches=")));
        let patches =
            node.files.keys().filter_map(|path| Some((path.strip_prefix(folder?)?[1..].to_owned(), node.text(path))));
        let patches: Vec<(String, String)> = patches.collect();
        assert_eq!(folder.is_some(), !patches.is_empty(), "kubeadm fails on a missing folder");
        let address =
            node.args(ApiServer).into_iter().flatten().find_map(|arg| arg.strip_prefix("--advertise-address="));
        let init = json!({"apiVersion": cluster["apiVersion"], "kind": "InitConfiguration", "nodeRegistration": {"name": name},
                          "localAPIEndpoint": {"advertiseAddress": address.unwrap_or("192.0.2.1")}});
        let configuration = format!("{}---\n{}---\n{kubelet}", to_yaml(&init), to_yaml(&cluster));
        let made = kubeadm::run(&configuration, &Vec::from_iter(patches.iter().map(|(name, text)| (&**name, &**text))));

        let is_control_plane = address.is_some();
        let pods: [Component; 4] = [Etcd, ApiServer, ControllerManager, Scheduler];
        for component in pods.into_iter().filter(|it| is_control_plane && made.files.contains_key(it)) {
            self.kubeadm_goes_on()?;
            self.edit(name, &format!("/etc/kubernetes/manifests/{component}.yaml"), |_| made.files[&component].clone());
        }
        if applies {
            self.kubeadm_goes_on()?;
            self.api.object("configmap", "kubeadm-config")["data"]["ClusterConfiguration"] = to_yaml(&cluster).into();
        }
        let skipped = config.at(&format!("/{}/skipPhases", call.args[1])).map(|it| it.to_json()).unwrap_or(json!([]));
        if is_control_plane && version.minor >= 33 && !skipped.as_array().unwrap().contains(&"kubeconfig".into()) {
            self.repoint_kubelet(name);
        }
        self.kubeadm_goes_on()?;
        self.edit(name, "/var/lib/kubelet/config.yaml", |_| made.files[&Kubelet].clone());
        if applies {
            self.api.objects.retain(|object| object["metadata"]["name"] != cluster::BINDING);
        }
        let has_proxy = self.api.objects.iter().any(|object| object["metadata"]["name"] == Proxy.name());
        if is_control_plane && has_proxy && self.api_servers().iter().all(|it| *it == version) {
            self.kubeadm_goes_on()?;
            if let Some(text) = self.api.object("configmap", "kube-proxy")["data"].get_mut("kubeconfig.conf") {
                *text = format!("clusters: [{{cluster: {{server: {name}}}}}]").into();
            }
            *self.api.object("daemonset", "kube-proxy") = daemon_set();
            self.api.object("daemonset", "kube-proxy")["metadata"]["version"] = version.to_string().into();
        }
        Ok(())
    }

    fn repoint_kubelet(&mut self, name: &str) {
        let (node, path) = (&self.nodes[name], format!("{FACTS}/kubelet-server"));
        let address = node.args(ApiServer).unwrap().iter().find_map(|arg| arg.strip_prefix("--advertise-address="));
        let local = format!("https://{}:6443", address.unwrap());
        if node.text(&path) != local {
            self.edit(name, &path, |_| local);
            self.restart_kubelet(name);
        }
    }

    fn kubeadm_goes_on(&mut self) -> Result<(), String> {
        let is_over = self.kubeadm_dies_after == Some(0);
        self.kubeadm_dies_after = self.kubeadm_dies_after.and_then(|left| left.checked_sub(1));
        if is_over { Err("Killed".into()) } else { Ok(()) }
    }
}
