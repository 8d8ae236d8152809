//! One node as it is: its processes, and the files that they run from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::unit::Unit;
use super::{Certificates, Daemons, JOINING_PATH, Joining, digest, document};
use crate::catalog::{Component, Version};
use crate::kubeadm::{Arg, command_line, parse_words};
use crate::model::HostFiles;
use crate::remote::{Call, Error, Fleet, Records, Script};
use crate::source::{Layer, Origin, Tree};

pub const RECORD_PATH: &str = "/var/lib/burgee/applied.json";

#[derive(Clone, Default)]
pub struct Machine {
    pub hostname: String,
    /// The node's clock, in milliseconds since 1970.
    pub now: u64,
    /// A digest of the node's ssh host keys, and so a secret that lasts.
    pub salt: String,
    pub kubeadm: Option<Version>,
    /// The versions of the running kubelet and of the one on disk, where that is another file.
    pub replaced_kubelet: Option<(Version, Version)>,
    pub has_kubectl: bool,
    /// The kubelet has its kubeconfig.
    pub joined: bool,
    /// A digest of each certificate that the kubelet trusts, which tells one cluster from another.
    pub authorities: BTreeSet<String>,
    pub processes: BTreeMap<Component, Process>,
    /// When kube-proxy started, in milliseconds since 1970.
    pub proxy_started: Option<u64>,
    /// When one of the kubelet's config files last changed in any way, in seconds. A file that is moved into place
    /// keeps its own time.
    pub kubelet_config_touched: u64,
    /// What the kubelet says that it runs with. It is asked only if it may run another config than its files have.
    pub running_config: Option<serde_json::Value>,
    /// The cgroup driver that the container runtime reports to a kubelet, if staging had reason to ask.
    pub runtime_driver: Option<String>,
    /// Likewise the one that the running pods have.
    pub pods_driver: Option<String>,
    pub running_pods: u64,
    /// The container runtime has a CNI configuration.
    pub has_pod_network: bool,
    /// The units of the container runtime and the kubelet, each with its proxy variables if it runs. They may be secret.
    pub services: BTreeMap<String, Option<BTreeMap<String, String>>>,
    /// The kubelet's unit file, then its drop-ins by folder, weakest first.
    pub unit_files: Vec<String>,
    /// By path: the kubelet's files, the manifests, burgee's own, and what staging asked about.
    pub files: BTreeMap<String, File>,
    /// The files that settings name, for rules and risks. Unlike `files`, they are in no saved plan's basis.
    pub opened: HostFiles,
    /// The components of a change that was neither confirmed nor reverted.
    pub pending: Option<BTreeSet<Component>>,
    /// That change must not revert by itself.
    pub pending_is_manual: bool,
    /// An interrupted change of kube-proxy has been set aside here.
    pub has_shelved_proxy: bool,
    pub certificates: Certificates,
    /// The timer of `backups` is enabled and running.
    pub has_backup_timer: bool,
    /// Read only where a plan has a sysctl or a module to compare.
    pub kernel: Option<Kernel>,
    pub daemons: Daemons,
}

#[derive(Clone)]
pub struct Process {
    /// In milliseconds since 1970.
    pub started: u64,
    pub args: Vec<Arg>,
    /// What its health check said, if it failed. The kubelet's is not asked.
    pub unhealthy: Option<String>,
}

#[derive(Clone)]
pub struct File {
    pub mode: u32,
    /// In seconds since 1970.
    pub modified: u64,
    /// "none" for a folder.
    pub digest: String,
    /// Only where it was asked for. It may be secret.
    pub content: Option<Vec<u8>>,
    parsed: OnceLock<Option<Tree>>,
}

/// What burgee remembers on a node.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// The `name` of the cluster file that was last applied.
    pub cluster: String,
}

impl Machine {
    pub(super) const SCRIPT: Script = Script {
        name: "machine",
        text: concat!(include_str!("binaries.sh"), include_str!("machine.sh"), include_str!("certificates.sh")),
    };

    pub fn read(fleet: &Fleet, node: &str) -> Result<Self, Error> {
        Self::of(&fleet.ask(node, &Call::new(Self::SCRIPT))?)
    }

    pub(super) fn of(records: &Records) -> Result<Self, Error> {
        let process = |component| Some((component, Process::of(records, component)?));
        let unconfirmed = records.all("unconfirmed").filter_map(|(name, _)| Component::named(name));
        let latest = |kind| records.text(kind)?.lines().filter_map(|time| time.parse::<u64>().ok()).max();
        let mut machine = Self {
            hostname: records.required("hostname")?,
            now: records.required("now")?,
            salt: records.parsed("salt").unwrap_or_default(),
            kubeadm: records.parsed("kubeadm"),
            replaced_kubelet: records.parsed("running-kubelet").zip(records.parsed("waiting-kubelet")),
            has_kubectl: records.text("kubectl").is_some(),
            joined: records.text("joined").is_some(),
            authorities: records.all("authority").flat_map(|(_, bundle)| certificates(bundle)).collect(),
            processes: Component::ALL.into_iter().filter_map(process).collect(),
            services: records
                .all("service")
                .map(|(unit, _)| (unit.into(), records.named("proxies", unit).map(variables)))
                .collect(),
            proxy_started: latest("proxy-started"),
            kubelet_config_touched: latest("touched").unwrap_or_default(),
            running_pods: records.required("pods")?,
            has_pod_network: records.text("network").is_some(),
            unit_files: records.all("unit").map(|(path, _)| path.to_owned()).collect(),
            pending: records.text("pending").map(|_| unconfirmed.collect()),
            pending_is_manual: records.text("manual").is_some(),
            has_shelved_proxy: records.text("shelved").is_some(),
            has_backup_timer: records.text("backup-timer").is_some(),
            ..Self::default()
        };
        machine.add_files(records);
        machine.certificates = Certificates::of(records, &machine);
        Ok(machine)
    }

    pub(super) fn add_files(&mut self, records: &Records) {
        for (path, stat) in records.all("stat") {
            let stat = String::from_utf8_lossy(stat);
            if let [mode, modified, digest] = stat.split(' ').collect::<Vec<_>>()[..] {
                self.files.entry(path.to_owned()).or_insert_with(|| File {
                    mode: u32::from_str_radix(mode, 8).unwrap_or_default(),
                    modified: modified.parse().unwrap_or_default(),
                    digest: digest.to_owned(),
                    content: None,
                    parsed: OnceLock::new(),
                });
            }
        }
        for (path, content) in records.all("content") {
            if let Some(file) = self.files.get_mut(path) {
                file.content = Some(content.to_vec());
            }
        }
    }

    pub fn is_healthy(&self, component: Component) -> bool {
        self.processes.get(&component).is_some_and(|process| process.unhealthy.is_none())
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        str::from_utf8(self.files.get(path)?.content.as_deref()?).ok()
    }

    pub fn document(&self, path: &str) -> Option<Tree> {
        self.parsed(path).cloned()
    }

    fn parsed(&self, path: &str) -> Option<&Tree> {
        let file = self.files.get(path)?;
        let content = file.content.as_deref()?;
        file.parsed.get_or_init(|| document(path, content)).as_ref()
    }

    /// The known files below a folder, at any depth, sorted as text.
    pub fn files_below(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = format!("{}/", folder.trim_end_matches('/'));
        self.files.keys().map(String::as_str).filter(move |path| path.starts_with(&prefix))
    }

    pub fn record(&self) -> Option<Record> {
        serde_json::from_str(self.text(RECORD_PATH)?).ok()
    }

    pub fn joining(&self) -> Option<Joining> {
        serde_json::from_str(self.text(JOINING_PATH)?).ok()
    }

    /// It has joined, and that was not cut short.
    pub fn is_member(&self) -> bool {
        self.joined && self.joining().is_none()
    }

    pub fn unit(&self) -> Unit {
        Unit::read(&self.unit_files, |path| self.text(path))
    }

    /// The kubelet's command line: the running one, or else the one that its unit would give it.
    pub fn kubelet_args(&self) -> Vec<Arg> {
        self.processes.get(&Component::Kubelet).map_or_else(|| self.unit().args(), |process| process.args.clone())
    }

    pub fn kubelet_flag(&self, name: &str) -> Option<String> {
        last_value(&self.kubelet_args(), name).filter(|value| !value.is_empty()).map(str::to_owned)
    }

    /// The kubelet's main config file, without what `--config-dir` adds.
    pub fn kubelet_config(&self) -> Option<Tree> {
        self.document(last_value(&self.kubelet_args(), "config")?)
    }

    /// A kubelet setting, from its flag or else from its config file.
    pub fn kubelet_setting(&self, flag: &str, pointer: &str) -> Option<String> {
        let args = self.kubelet_args();
        let from_config = || self.parsed(last_value(&args, "config")?)?.text_at(pointer);
        last_value(&args, flag).or_else(from_config).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn runtime_socket(&self) -> Option<String> {
        self.kubelet_setting("container-runtime-endpoint", "/containerRuntimeEndpoint")
    }

    /// The name under which the kubelet registers.
    pub fn node_name(&self) -> String {
        let args = self.kubelet_args();
        last_value(&args, "hostname-override").filter(|name| !name.is_empty()).unwrap_or(&self.hostname).to_lowercase()
    }

    pub fn manifest_folder(&self) -> String {
        let folder = self.kubelet_setting("pod-manifest-path", "/staticPodPath");
        folder.as_deref().unwrap_or("/etc/kubernetes/manifests").trim_end_matches('/').to_owned()
    }

    pub fn manifest_path(&self, component: Component) -> String {
        format!("{}/{component}.yaml", self.manifest_folder())
    }

    pub fn manifest(&self, component: Component) -> Option<Tree> {
        self.document(&self.manifest_path(component))
    }

    pub fn manifest_args(&self, component: Component) -> Option<Vec<Arg>> {
        Some(command_line(self.parsed(&self.manifest_path(component))?, component))
    }

    /// Other files that define the same static pod, such as a `.bak`. The kubelet loads these too.
    pub fn stray_manifests(&self, component: Component) -> Vec<String> {
        let own = self.manifest_path(component);
        let defines = |pod: &Tree| {
            pod.text_at("/metadata/name") == Some(component.name())
                && pod.text_at("/metadata/namespace") == Some("kube-system")
        };
        let others = self.files_below(&self.manifest_folder()).filter(|path| *path != own);
        others.filter(|path| self.parsed(path).is_some_and(defines)).map(str::to_owned).collect()
    }

    /// Whether a file was changed after a process had started. A time in the future is a wrong clock's.
    pub fn is_newer(&self, path: &str, process: &Process) -> bool {
        self.has_changed_since(path, process.started)
    }

    /// `time` is in milliseconds.
    pub fn has_changed_since(&self, path: &str, time: u64) -> bool {
        self.files.get(path).is_some_and(|file| (time..=self.now).contains(&(file.modified * 1000)))
    }

    /// Whether the running kubelet's config file, or one in its `--config-dir`, was written since it started.
    pub fn has_newer_kubelet_config(&self) -> bool {
        let Some(process) = self.processes.get(&Component::Kubelet) else { return false };
        let folder = last_value(&process.args, "config-dir").filter(|folder| !folder.is_empty());
        let drop_ins = folder.into_iter().flat_map(|folder| self.files_below(folder));
        drop_ins.chain(last_value(&process.args, "config")).any(|path| self.is_newer(path, process))
    }

    /// Whether an interrupted change holds the node's earlier files. One of kube-proxy holds none.
    pub fn has_saved_files(&self) -> bool {
        self.pending.as_ref().is_some_and(|components| !components.contains(&Component::Proxy))
    }

    pub(super) fn may_run_another_config(&self) -> bool {
        let Some(process) = self.processes.get(&Component::Kubelet) else { return false };
        self.has_newer_kubelet_config()
            || self.kubelet_config_touched * 1000 >= process.started
            || last_value(&process.args, "config").is_some_and(|path| !self.files.contains_key(path))
    }
}

impl Process {
    /// Reads what the prelude's `emit_process` printed.
    pub fn of(records: &Records, component: Component) -> Option<Self> {
        let text = |kind| Some(String::from_utf8_lossy(records.named(kind, component.name())?).into_owned());
        // A process that is ending has no command line.
        let command_line = text("cmdline").filter(|line| !line.is_empty())?;
        let words = command_line.split_terminator('\0').map(|word| (word.to_owned(), Origin::of(Layer::Kubeadm)));
        Some(Self { started: text("started")?.parse().ok()?, args: parse_words(words), unhealthy: text("unhealthy") })
    }

    /// Whether it has this command line. A value that cannot be known beforehand matches any.
    pub fn runs_with(&self, expected: &[Arg]) -> bool {
        let matches = |(actual, expected): (&Arg, &Arg)| {
            actual.name == expected.name
                && (actual.value == expected.value || crate::source::unknown::reason(expected.text()).is_some())
        };
        self.args.len() == expected.len() && self.args.iter().zip(expected).all(matches)
    }
}

pub fn last_value<'a>(args: &'a [Arg], name: &str) -> Option<&'a str> {
    args.iter().rfind(|arg| arg.name.replace('_', "-") == name)?.value.as_deref()
}

pub(super) fn certificates(bundle: &[u8]) -> Vec<String> {
    let text: String = String::from_utf8_lossy(bundle).split_whitespace().collect();
    text.split_terminator("-----ENDCERTIFICATE-----").map(digest).collect()
}

fn variables(lines: &[u8]) -> BTreeMap<String, String> {
    let pair = |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    String::from_utf8_lossy(lines).lines().filter_map(pair).collect()
}
