//! What differs between a node's kernel, its files for the next boot, and the cluster file.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::step::{Step, Write, shown};
use crate::finding::Finding;
use crate::model::cluster::{Host, KUBELET_SYSCTLS, MODULES_FILE, SYSCTL_FILE};
use crate::observe::Machine;
use crate::observe::kernel::{self, EARLIER_PATH, Earlier, Kernel, ModuleState, WayBack};
use crate::plan::codes::{KERNEL_LACKS, STAYS_IN_KERNEL};
use crate::plan::{Change, FileWrite, Subject};
use crate::source::Origin;

/// To turn one of these off takes the pods' network away. kube-proxy and network plugins also set them on their own.
const FOR_PODS: [&str; 7] = [
    "net.bridge.bridge-nf-call-ip6tables",
    "net.bridge.bridge-nf-call-iptables",
    "net.ipv4.conf.all.forwarding",
    "net.ipv4.conf.default.forwarding",
    "net.ipv4.ip_forward",
    "net.ipv6.conf.all.forwarding",
    "net.ipv6.conf.default.forwarding",
];
/// From these values, only a boot leads back.
const ONE_WAY: [(&str, &str); 4] = [
    ("kernel.kexec_load_disabled", "1"),
    ("kernel.modules_disabled", "1"),
    ("kernel.unprivileged_bpf_disabled", "1"),
    ("kernel.yama.ptrace_scope", "3"),
];

/// `first`, `step` and `last` are done in that order. Wherever that is cut short, the node still knows each way back.
#[derive(Default)]
pub struct Work {
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    pub first: Vec<FileWrite>,
    pub step: Step,
    pub last: Vec<FileWrite>,
}

impl Work {
    pub fn new(host: &Host, machine: &Machine, kernel: &Kernel) -> Self {
        let mut work = Self::default();
        let ((written, listed), stored) = (kernel::adopted(machine), Earlier::of(machine));
        let needs_no_file = !machine.files.contains_key(SYSCTL_FILE)
            && host.sysctls.iter().all(|(key, it)| it.implied && kernel.value_at_boot(key) == Some(it.value.as_str()));
        let sysctl_file = if needs_no_file { None } else { host.sysctl_file() };

        work.modules(host, kernel, &listed);
        let of_modules = work.changes.len();
        work.sysctls(host, kernel, &written, needs_no_file);
        let next_boot = kernel.at_boot_with(sysctl_file.as_deref().unwrap_or_default());
        let dropped: BTreeSet<&String> = written.keys().chain(stored.sysctls.keys()).collect();
        for key in dropped.into_iter().filter(|key| !host.sysctls.contains_key(*key)) {
            let of_others = next_boot.get(key).map(|it| WayBack { key: key.clone(), value: it.value.clone() });
            work.drop_sysctl(kernel, key, written.get(key), of_others.or(stored.sysctls.get(key).cloned()));
        }

        let files = [
            (MODULES_FILE, host.modules_file(), of_modules > 0),
            (SYSCTL_FILE, sysctl_file, work.changes.len() > of_modules),
        ];
        for (path, text, is_explained) in files {
            let Some(write) = file_write(machine, path, text) else { continue };
            if !is_explained {
                let (from, to) = (machine.files.get(path).map(|_| "out of date"), write.content.as_ref());
                work.changes.push(Change::new(Subject::Node, format!("file {path}"), from, to.map(|_| "written")));
            }
            work.last.push(write);
        }
        work.keep_record(host, kernel, &written, &stored);
        work
    }

    fn modules(&mut self, host: &Host, kernel: &Kernel, listed: &[String]) {
        for module in &host.modules {
            let (name, state) = (&module.name, kernel.module(&module.name));
            if state == ModuleState::Absent {
                self.step.modules.push(name.clone());
                self.note_change(format!("module {name}"), Json::Null, "loaded".into(), Some(&module.origin));
            } else if !listed.contains(name) {
                self.note_change(format!("module {name} at boot"), Json::Null, "loaded".into(), Some(&module.origin));
            }
            if state == ModuleState::Unknown {
                let message = format!("the kernel loads no modules, and does not tell whether `{name}` is built in");
                self.findings.push(KERNEL_LACKS.note(&module.origin, message));
            }
        }
        for name in listed.iter().filter(|name| host.modules.iter().all(|module| module.name != **name)) {
            self.note_change(format!("module {name} at boot"), "loaded".into(), Json::Null, None);
            if kernel.module(name) == ModuleState::Loaded {
                let message = format!("the module `{name}` has left the file, and stays loaded until the next boot");
                let note = STAYS_IN_KERNEL.note(&Origin::default(), message);
                self.findings.push(note.help("something may use it; `rmmod` on the node unloads it"));
            }
        }
    }

    fn sysctls(&mut self, host: &Host, kernel: &Kernel, written: &BTreeMap<String, String>, needs_no_file: bool) {
        for (key, sysctl) in &host.sysctls {
            let (running, value) = (kernel.sysctls.get(key).map(String::as_str), sysctl.value.as_str());
            let (to, origin) = (shown(Some(value)), Some(&sysctl.origin));
            if running != Some(value) {
                self.note_change(format!("sysctl {key}"), shown(running), to, origin);
            } else if written.get(key) != Some(&sysctl.value) && !needs_no_file {
                let from = written.get(key).map(String::as_str);
                self.note_change(format!("sysctl {key} at boot"), shown(from), to, origin);
            }
            // A module that is yet to be loaded may bring it.
            if running.is_none() && self.step.modules.is_empty() {
                let error = KERNEL_LACKS.error(&sysctl.origin, format!("the node's kernel has no sysctl `{key}`"));
                let help = "check its name with `sysctl -a`; if a module brings it, list that in `host.modules`";
                self.findings.push(error.help(help));
            }
            if running != Some(value) && ONE_WAY.contains(&(key.as_str(), value)) {
                let message = format!("once `{key}` is {value}, only a reboot takes that back");
                self.findings.push(STAYS_IN_KERNEL.note(&sysctl.origin, message));
            }
            self.step.wanted.push(Write::new(kernel, key, value));
        }
    }

    /// `written` is its value in burgee's file on the node.
    fn drop_sysctl(&mut self, kernel: &Kernel, key: &str, written: Option<&String>, back: Option<WayBack>) {
        let running = kernel.sysctls.get(key);
        // What someone else has set since is theirs, and the kubelet keeps its own in force.
        let is_kubelets = |value: &str| KUBELET_SYSCTLS.contains(&(key, value));
        let ours = running.filter(|running| written.is_none_or(|it| it == *running) && !is_kubelets(running));
        let back = match KUBELET_SYSCTLS.iter().find(|(name, _)| *name == key) {
            Some((_, value)) => Some(WayBack { key: key.to_owned(), value: (*value).to_owned() }),
            None => back,
        };
        if let Some(value) = ours.filter(|value| back.as_ref().is_none_or(|it| it.key != key || it.value != **value)) {
            let why = match back {
                _ if FOR_PODS.contains(&key) && value == "1" => "pods may need it; if they do, keep it in the file",
                _ if ONE_WAY.contains(&(key, value.as_str())) => "the kernel takes no other value before then",
                None => "its earlier value is not known; `sysctl -w` on the node sets another",
                Some(back) => {
                    let from = kernel.sysctls.get(&back.key).map(String::as_str);
                    let (from, to) = (shown(from), shown(Some(&back.value)));
                    self.note_change(format!("sysctl {}", back.key), from, to, None);
                    self.step.restored.push(Write::new(kernel, &back.key, &back.value));
                    return;
                }
            };
            let message = format!("the sysctl `{key}` has left the file, and keeps its value until the next boot");
            self.findings.push(STAYS_IN_KERNEL.note(&Origin::default(), message).help(why));
        }
        if let Some(written) = written {
            self.note_change(format!("sysctl {key} at boot"), shown(Some(written)), Json::Null, None);
        }
    }

    /// A way back is recorded before its sysctl is set, and forgotten only once it has been taken.
    fn keep_record(&mut self, host: &Host, kernel: &Kernel, written: &BTreeMap<String, String>, stored: &Earlier) {
        let mut record = stored.clone();
        for (key, sysctl) in host.sysctls.iter().filter(|(key, it)| !it.implied && !written.contains_key(*key)) {
            let saved = kernel.way_back(key);
            if kernel.sysctls.get(key) != Some(&sysctl.value)
                && let Some(value) = kernel.sysctls.get(saved)
            {
                record.sysctls.entry(key.clone()).or_insert(WayBack { key: saved.to_owned(), value: value.clone() });
            }
        }
        let write = |record: &Earlier| match record.text() {
            Some(text) => FileWrite::new(EARLIER_PATH, 0o644, text),
            None => FileWrite::removal(EARLIER_PATH),
        };
        if record != *stored {
            self.first.push(write(&record));
        }
        let count = record.sysctls.len();
        record.sysctls.retain(|key, _| host.sysctls.contains_key(key));
        if record.sysctls.len() < count {
            self.last.push(write(&record));
        }
    }

    fn note_change(&mut self, setting: String, from: Json, to: Json, origin: Option<&Origin>) {
        self.changes.push(Change { origin: origin.cloned(), ..Change::new(Subject::Node, setting, from, to) });
    }
}

/// `None` if the node has that already.
fn file_write(machine: &Machine, path: &str, text: Option<String>) -> Option<FileWrite> {
    match text {
        Some(text) if machine.text(path) == Some(text.as_str()) => None,
        Some(text) => Some(FileWrite::new(path, 0o644, text)),
        None => machine.files.get(path).map(|_| FileWrite::removal(path)),
    }
}
