//! One simulated node: its files, its processes and its pending change.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use burgee::catalog::Component::{self, ApiServer, Etcd, Kubelet};
use burgee::catalog::{Catalogs, Version};
use burgee::kubeadm::command_line;
use burgee::observe::unit::Unit;
use burgee::observe::{JOINING_PATH, NEW_PATH, RECORD_PATH, RESTORING_PATH, digest, document};
use burgee::remote::{Call, Records};
use burgee::source::{Origin, Tree};
use serde_json::json;

use super::daemons::Daemons;
use super::kernel::{self, Kernel};
use super::kubeadm::{self, Made, config_map, daemon_set};
use super::pki::KUBELET_CONF;
use super::{Api, input, inputs_in};

/// A component that is given this path crashes, as an API server does on a token file of one column.
pub const CRASHING_FILE: &str = "/etc/kubernetes/pki/crash.csv";
pub(super) const RUN_AGAIN: &str = "run the command again";
const UNIT: &str = "[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=/usr/bin/kubelet --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml \\
  $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
";

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub authority: String,
    /// The version of kubeadm and the kubelet on disk.
    pub binaries: Version,
    pub running_kubelet: Version,
    pub files: BTreeMap<String, File>,
    pub processes: BTreeMap<Component, Process>,
    pub pending: Option<Pending>,
    /// The kubelet started while its API server was down, and so starts no changed static pod.
    is_stuck: bool,
    /// The kubelet holds a changed etcd pod back for so long that the API server fails its liveness probe.
    is_etcd_late: bool,
    shelved: Option<Pending>,
    pub proxy_started: u64,
    /// The cgroup driver that the container runtime reports, and the one that the pods have.
    pub cgroup_drivers: Option<(&'static str, &'static str)>,
    pub kernel: Kernel,
    pub daemons: Daemons,
}

#[derive(Clone)]
pub struct File {
    pub content: Arc<[u8]>,
    pub mode: u32,
    pub(super) modified: u64,
}

#[derive(Clone)]
pub struct Process {
    pub started: u64,
    /// The manifest or config file as it was then.
    pub source: String,
    args: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Pending {
    saved: BTreeMap<String, Option<File>>,
    changed: BTreeSet<String>,
    restarted: BTreeSet<Component>,
    objects: BTreeMap<String, String>,
    /// The scripts that a revert runs, by name.
    pub(super) undo: BTreeMap<String, String>,
    /// The kubelet's files that go whenever it restarts for this change.
    checkpoints: BTreeSet<String>,
    is_manual: bool,
    has_timer: bool,
}

impl Node {
    pub fn new(name: &str, is_control_plane: bool, made: &Made, now: u64) -> Self {
        let (files, processes) = Default::default();
        let mut node = Self {
            name: name.into(),
            authority: "one".into(),
            binaries: made.version,
            running_kubelet: made.version,
            files,
            processes,
            pending: None,
            is_stuck: false,
            is_etcd_late: false,
            shelved: None,
            proxy_started: now - 50,
            cgroup_drivers: None,
            kernel: Kernel::default(),
            daemons: Daemons::default(),
        };
        let mut put = |path: &str, text: &str| node.put(path, text.into(), 0o600, now - 100);
        put("/usr/lib/systemd/system/kubelet.service", UNIT);
        put(
            "/var/lib/kubelet/kubeadm-flags.env",
            "KUBELET_KUBEADM_ARGS=\"--container-runtime-endpoint=unix:///run/c.sock\"\n",
        );
        put("/var/lib/kubelet/config.yaml", &made.files[&Kubelet]);
        put(CRASHING_FILE, "no-rule-can-fault-this,user,1");
        for (component, text) in made.files.iter().filter(|(it, _)| is_control_plane && it.is_static_pod()) {
            put(&format!("/etc/kubernetes/manifests/{component}.yaml"), text);
            put("/var/lib/etcd/member", "");
        }
        node.start_kubelet(now - 50);
        node
    }

    pub fn put(&mut self, path: &str, content: Vec<u8>, mode: u32, modified: u64) {
        self.files.insert(path.into(), File { content: content.into(), mode, modified });
    }

    pub fn text(&self, path: &str) -> String {
        self.files.get(path).map(|file| String::from_utf8_lossy(&file.content).into_owned()).unwrap_or_default()
    }

    /// The flags of a component that is up.
    pub fn args(&self, component: Component) -> Option<&[String]> {
        self.processes.get(&component).filter(|it| !it.source.contains(CRASHING_FILE)).map(|it| &it.args[..])
    }

    pub fn is_serving(&self) -> bool {
        self.args(ApiServer).is_some()
    }

    pub fn has_timer(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.has_timer)
    }

    fn unit_files(&self) -> Vec<String> {
        self.files.keys().rev().filter(|path| path.contains("/systemd/system/kubelet.")).cloned().collect()
    }

    pub fn start_kubelet(&mut self, now: u64) {
        let unit = Unit::read(&self.unit_files(), |path| str::from_utf8(&self.files.get(path)?.content).ok());
        let args = unit.args().iter().map(ToString::to_string).collect();
        self.processes
            .insert(Kubelet, Process { started: now, source: self.text("/var/lib/kubelet/config.yaml"), args });
        self.running_kubelet = self.binaries;
        (self.is_stuck, self.is_etcd_late) = (false, false);
        self.follow_manifests(now);
        self.is_stuck = !self.is_serving();
    }

    /// Until the kubelet is started again, no manifest brings a pod back.
    pub(super) fn stop(&mut self) {
        self.processes.clear();
        self.is_stuck = true;
    }

    /// Of two files for one pod, the later name wins.
    pub fn follow_manifests(&mut self, now: u64) {
        for component in Component::STATIC_PODS.into_iter().filter(|_| !self.is_stuck) {
            let prefix = format!("/etc/kubernetes/manifests/{component}.yaml");
            let Some(source) = self.files.keys().rfind(|path| path.starts_with(&prefix)).map(|path| self.text(path))
            else {
                self.processes.remove(&component);
                continue;
            };
            if self.processes.get(&component).is_none_or(|process| process.source != source) {
                let args = command_line(&document(&prefix, source.as_bytes()).unwrap(), component);
                self.processes.insert(
                    component,
                    Process { started: now, source, args: args.iter().map(ToString::to_string).collect() },
                );
            }
        }
    }

    pub fn answer(&mut self, call: &Call, api: &mut Api, now: u64) -> Result<String, String> {
        let component = || Component::named(&call.args[0]).unwrap();
        let mut said = Records::line("now", "", (now * 1000).to_string());
        if ["write", "restart", "new_etcd", "confirm", "hold"].contains(&call.script.name) && self.pending.is_none() {
            return Err("the node's timer has already put the old files back".into());
        }
        if call.script.name == "probe" && std::mem::take(&mut self.is_etcd_late) {
            self.processes.entry(ApiServer).and_modify(|process| process.started = now);
        }
        match call.script.name {
            "new_etcd" => self.start_kubelet(now),
            "shelve" if call.args[0] == "away" => self.shelve(),
            "shelve" if self.pending.is_some() => {
                return Err(format!("an earlier change was begun since the node was read; {RUN_AGAIN}"));
            }
            "shelve" => self.pending = self.shelved.take(),
            "machine" => said += &self.describe(),
            "stage" => said += &self.stage(call),
            "probe" if self.args(component()).is_some() => said += &self.describe_process(component()),
            "probe" => said += &Records::line("attempt", &format!("{now}.log"), ""),
            "logs" => return Ok("E0101 00:00:00.0 1 run.go:72] \"command failed\" err=\"too few columns\"\n".into()),
            "arm" => self.arm(call)?,
            "write" | "place" => self.write(call, now),
            "restart" => self.restart(component(), now),
            "hold" => {}
            "confirm" => {
                self.pending = None;
                self.files.retain(|path, _| !call.args.contains(path));
            }
            "revert" => self.revert(api, now),
            other => panic!("the simulated node cannot run `{other}`"),
        }
        Ok(said)
    }

    /// The kubelet's config as it was at the start, with all that a real one fills in.
    pub fn configz(&self) -> Result<String, String> {
        let mut defaults = Tree::default();
        for (pointer, value) in Catalogs::embedded().component(Kubelet, self.running_kubelet).config_defaults.iter() {
            defaults.set(pointer, Tree::from_json(value, &Origin::default()));
        }
        let mut config = json!({
            "tlsCertFile": "/var/lib/kubelet/pki/kubelet.crt",
            "tlsPrivateKeyFile": "/var/lib/kubelet/pki/kubelet.key",
            "logging": {"options": {"json": {"infoBufferSize": "0"}}},
            "memorySwap": {},
            "enableSystemLogQuery": false,
        });
        json_patch::merge(&mut config, &defaults.to_json());
        let mut own = document("config.yaml", self.processes[&Kubelet].source.as_bytes()).unwrap().to_json();
        own.as_object_mut().unwrap().retain(|key, value| *value != "0s" && key != "apiVersion" && key != "kind");
        json_patch::merge(&mut config, &own);
        let answers = config["enableDebuggingHandlers"] == true;
        answers.then(|| json!({"kubeletconfig": config}).to_string()).ok_or("Debug endpoints are disabled.".into())
    }

    fn describe_process(&self, component: Component) -> String {
        let Some(args) = self.args(component) else { return String::new() };
        Records::line("started", component.name(), (self.processes[&component].started * 1000).to_string())
            + &Records::line("cmdline", component.name(), format!("{component}\0{}\0", args.join("\0")))
    }

    pub fn describe_file(&self, path: &str, is_read: bool) -> String {
        let Some(file) = self.files.get(path) else { return String::new() };
        let stat = Records::line("stat", path, format!("{:o} {} {}", file.mode, file.modified, digest(&file.content)));
        if is_read { stat + &Records::line("content", path, &file.content) } else { stat }
    }

    fn open(&self, path: &str) -> String {
        let is_key = |line: &str| line.starts_with("-----BEGIN ") && line.contains("PRIVATE KEY");
        let is_folder = self.files.keys().any(|other| other.starts_with(&format!("{path}/")));
        match self.files.get(path) {
            Some(file) if file.content.len() <= 1 << 20 && !self.text(path).lines().any(is_key) => {
                Records::line("opened", path, &file.content)
            }
            None if !is_folder => Records::line("absent", path, ""),
            _ => Records::line("unopened", path, ""),
        }
    }

    fn describe(&self) -> String {
        let facts = [
            ("hostname", &*self.name),
            ("kubeadm", &format!("v{}", self.binaries)),
            ("kubectl", "kubectl"),
            ("salt", &self.authority),
            ("joined", "yes"),
            ("pods", "8"),
            ("proxy-started", &(self.proxy_started * 1000).to_string()),
            ("shelved", if self.shelved.is_some() { "yes" } else { "" }),
            ("authority", &self.authority),
        ];
        let mut said: String = facts.map(|(kind, text)| Records::line(kind, "", text)).concat();
        if self.running_kubelet != self.binaries {
            said += &Records::line("running-kubelet", "", format!("v{}", self.running_kubelet));
            said += &Records::line("waiting-kubelet", "", format!("v{}", self.binaries));
        }
        said.extend(Component::ALL.map(|component| self.describe_process(component)));
        said.extend(self.unit_files().iter().map(|path| Records::line("unit", path, "")));
        let reported = self.files.keys().filter(|path| is_reported(path));
        said.extend(reported.map(|path| self.describe_file(path, !path.contains("/files/"))));
        said.extend([self.describe_backup_timer(), self.describe_placed()]);
        if let Some(pending) = &self.pending {
            said += &Records::line("pending", "", "yes");
            said.extend(pending.is_manual.then(|| Records::line("manual", "", "yes")));
            said.extend(pending.changed.iter().map(|name| Records::line("unconfirmed", name, "")));
        }
        said
    }

    fn stage(&self, call: &Call) -> String {
        let patches: Vec<_> = inputs_in(call, "patches/").collect();
        let made = LazyCell::new(|| kubeadm::run(str::from_utf8(&call.inputs[0].1).unwrap(), &patches));
        let manifest =
            |component: &Component| Records::line("staged", &format!("{component}.yaml"), &made.files[component]);
        let answer = |request: &String| match request.split_once(':').unwrap_or((request, "")) {
            ("phase", "kubelet") => Records::line("staged", "config.yaml", &made.files[&Kubelet]),
            ("phase", "etcd") => manifest(&Component::Etcd),
            ("phase", _) => Component::STATIC_PODS[..3].iter().map(manifest).collect(),
            ("shared", _) => {
                Records::line("shared", "config.yaml", &made.files[&Kubelet])
                    + &Records::line("shared", "kubeadm", &made.cluster_configuration)
            }
            ("proxy", _) => {
                let config = config_map("kube-proxy", "config.conf", &made.files[&Component::Proxy]);
                Records::line("shared", "kube-proxy", format!("{config}\n---\n{}\n", daemon_set()))
            }
            ("runtime", _) => {
                let (runtime, pods) = self.cgroup_drivers.unwrap_or_default();
                Records::line("runtime-driver", "", runtime) + &Records::line("pods-driver", "", pods)
            }
            (verb @ ("stat" | "read"), path) => self.describe_file(path, verb == "read"),
            ("open", path) => self.open(path),
            _ => String::new(),
        };
        call.args.iter().map(answer).collect()
    }

    fn arm(&mut self, call: &Call) -> Result<(), String> {
        if call.args[1] != self.pending.is_some().to_string() {
            return Err(format!("an earlier change was begun or undone since the node was read; {RUN_AGAIN}"));
        }
        let mut pending = self.pending.clone().unwrap_or_default();
        for pair in call.args[2..].chunks(2) {
            let file = self.files.get(&pair[0]);
            if file.map_or("none".into(), |file| digest(&file.content)) != pair[1] {
                return Err(format!("{} has changed since it was read; {RUN_AGAIN}", pair[0]));
            }
            pending.saved.entry(pair[0].clone()).or_insert(file.cloned());
        }
        pending.changed.extend(inputs_in(call, "change/changed/").map(|(name, _)| name.to_owned()));
        for (object, patch) in inputs_in(call, "change/objects/") {
            pending.objects.entry(object.into()).or_insert(patch.into());
        }
        for (name, script) in inputs_in(call, "change/undo/") {
            pending.undo.entry(name.into()).or_insert(script.into());
        }
        pending
            .checkpoints
            .extend(String::from_utf8_lossy(input(call, "change/checkpoints")).lines().map(String::from));
        pending.is_manual |= call.args[0] == "manual";
        pending.has_timer = !pending.is_manual;
        self.pending = Some(pending);
        Ok(())
    }

    /// What was set aside before is older, so it stands. Its timer is off until it is taken over.
    fn shelve(&mut self) {
        if let Some(pending) = self.pending.take_if(|pending| pending.changed.contains("kube-proxy")) {
            self.shelved.get_or_insert(Pending { has_timer: false, ..pending });
        }
    }

    /// As a part of the pending change.
    pub(super) fn restart(&mut self, component: Component, now: u64) {
        let pending = self.pending.as_mut().unwrap();
        if component == Kubelet {
            self.files.retain(|path, _| !pending.checkpoints.contains(path));
            self.start_kubelet(now);
        } else {
            pending.restarted.insert(component);
            self.processes.get_mut(&component).unwrap().started = now;
        }
    }

    /// Adds a file to the pending change, unless it is there.
    pub fn keep(&mut self, path: &str) -> Result<(), String> {
        let pending = self.pending.as_mut().ok_or("the node's timer has already put the old files back")?;
        pending.saved.entry(path.into()).or_insert(self.files.get(path).cloned());
        Ok(())
    }

    fn write(&mut self, call: &Call, now: u64) {
        for (number, pair) in (1..).zip(call.args.chunks(2)) {
            let is_saved = self.pending.as_ref().is_some_and(|pending| pending.saved.contains_key(&pair[0]));
            assert!(is_saved || call.script.name == "place", "{} was not saved first", pair[0]);
            match u32::from_str_radix(&pair[1], 8) {
                Ok(mode) => {
                    let content = input(call, &format!("{number}")).to_vec();
                    let same = self.files.get(&pair[0]).filter(|file| *file.content == *content);
                    self.put(&pair[0], content, mode, same.map_or(now - 1, |file| file.modified));
                }
                Err(_) => drop(self.files.remove(&pair[0])),
            }
        }
        self.follow_manifests(now);
        self.is_etcd_late |= self.processes.get(&Etcd).is_some_and(|process| process.started == now);
    }

    pub fn revert(&mut self, api: &mut Api, now: u64) {
        let Some(pending) = self.pending.take() else { return };
        let has_only_objects = pending.saved.is_empty() && !pending.objects.is_empty();
        self.files.retain(|path, _| !pending.saved.contains_key(path));
        self.files.extend(pending.saved.into_iter().filter_map(|(path, file)| Some((path, file?))));
        if pending.undo.contains_key("kernel") {
            self.kernel.undo();
        }
        self.undo_units(&pending.undo, now);
        self.processes.retain(|component, _| !pending.restarted.contains(component));
        if has_only_objects {
            self.follow_manifests(now);
        } else {
            self.files.retain(|path, _| !pending.checkpoints.contains(path));
            self.start_kubelet(now);
        }
        for (object, patch) in &pending.objects {
            let (kind, name) = object.split_once('.').unwrap();
            if api.find(kind, name).is_some() {
                api.patch(kind, name, patch.as_bytes());
            }
        }
    }
}

/// Whether `machine.sh` tells of a file. It leaves out credentials, dot-files and most of burgee's own state.
fn is_reported(path: &str) -> bool {
    if [RECORD_PATH, JOINING_PATH, NEW_PATH, RESTORING_PATH].contains(&path) || kernel::FILES.contains(&path) {
        return true;
    } else if path.starts_with("/var/lib/burgee/") || path.contains("/manifests/.") {
        return false;
    }
    let is_credential = path == KUBELET_CONF || path.contains("/pki/");
    !is_credential && ["kubelet", "/manifests/", "/burgee/"].iter().any(|part| path.contains(part))
}
