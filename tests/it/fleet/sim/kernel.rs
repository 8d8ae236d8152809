//! A simulated node's kernel.

use std::collections::{BTreeMap, BTreeSet};

use burgee::model::cluster::{KUBELET_SYSCTLS, MODULES_FILE, SYSCTL_FILE, Sysctl};
use burgee::observe::kernel::{self, EARLIER_PATH};
use burgee::remote::{Call, Records};

use super::{Node, World, input};

/// `machine.sh` tells of these.
pub const FILES: [&str; 3] = [SYSCTL_FILE, MODULES_FILE, EARLIER_PATH];
/// The kernel takes any value but this one.
pub const REFUSED: &str = "-7";
/// The only module that can be loaded, and the sysctl that it brings.
pub const BRIDGES: (&str, &str) = ("br_netfilter", "net.bridge.bridge-nf-call-iptables");
const DEFAULTS: [(&str, &str); 5] = [
    ("net.ipv4.ip_forward", "0"),
    ("vm.dirty_bytes", "0"),
    ("vm.dirty_ratio", "20"),
    ("vm.max_map_count", "65530"),
    ("vm.swappiness", "60"),
];

#[derive(Clone)]
pub struct Kernel {
    pub sysctls: BTreeMap<String, String>,
    pub loaded: BTreeSet<String>,
    pub built_in: BTreeSet<String>,
    /// The sysctls and modules from before the pending change.
    saved: Option<(BTreeMap<String, String>, BTreeSet<String>)>,
}

/// As it is once a kubelet has started.
impl Default for Kernel {
    fn default() -> Self {
        let sysctls = DEFAULTS.into_iter().chain(KUBELET_SYSCTLS).map(|(key, value)| (key.into(), value.into()));
        Self { sysctls: sysctls.collect(), loaded: BTreeSet::new(), built_in: ["overlay".into()].into(), saved: None }
    }
}

impl Kernel {
    pub(super) fn undo(&mut self) {
        if let Some(saved) = self.saved.take() {
            (self.sysctls, self.loaded) = saved;
        }
    }

    fn load(&mut self, module: &str) -> Result<(), String> {
        if module != BRIDGES.0 {
            return Err(format!("the module {module} cannot be loaded"));
        }
        self.loaded.insert(module.into());
        self.sysctls.entry(BRIDGES.1.into()).or_insert("1".into());
        Ok(())
    }

    fn set(&mut self, call: &Call) -> Result<(), String> {
        call.args[1..].iter().try_for_each(|module| self.load(module))?;
        let lines = [input(call, "restored"), input(call, "wanted")].concat();
        for line in str::from_utf8(&lines).unwrap().lines() {
            let words: Vec<&str> = line.splitn(4, ' ').collect();
            let (key, value) = (words[0], words[3]);
            if value == REFUSED {
                return Err(format!("the kernel refuses the new value of {key}"));
            }
            *self.sysctls.get_mut(key).ok_or(format!("the kernel has no sysctl {key}"))? = value.into();
            let pair = ["vm.dirty_bytes", "vm.dirty_ratio"];
            let other = pair.into_iter().find(|other| pair.contains(&key) && *other != key);
            self.sysctls.extend(other.map(|other| (other.to_owned(), "0".to_owned())));
        }
        Ok(())
    }
}

impl Node {
    /// What `kernel::SCRIPT` prints.
    pub fn describe_kernel(&self, call: &Call) -> String {
        let keys = String::from_utf8_lossy(input(call, "kernel-keys")).into_owned();
        self.kernel_records(keys.lines())
    }

    fn kernel_records<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> String {
        let is_read =
            |path: &&String| ["/sysctl.", "/modules-load.d/", "/modprobe.d/"].iter().any(|it| path.contains(it));
        let mut files: Vec<(String, String)> =
            self.files.keys().filter(is_read).map(|path| (path.clone(), self.text(path))).collect();
        files.push(("/proc/modules".into(), self.kernel.loaded.iter().map(|name| format!("{name} 1 0\n")).collect()));
        let mut has: String = files.iter().map(|(path, _)| format!("file {path}\n")).collect();
        has.extend(self.kernel.loaded.iter().chain(&self.kernel.built_in).map(|name| format!("module {name}\n")));
        for path in paths {
            let value = self.kernel.sysctls.get(&Sysctl::key(path));
            files.extend(value.map(|value| (format!("/proc/sys/{path}"), format!("{value}\n"))));
        }
        let mut lines = String::new();
        for (path, text) in &files {
            let kept = (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with(['#', ';']));
            lines.extend(kept.map(|(number, line)| format!("{path}\0{number}:{line}\n")));
        }
        Records::line("kernel-has", "", has) + &Records::line("kernel-lines", "", lines)
    }

    /// Leaves only what the node's files ask for.
    pub fn boot_kernel(&mut self) {
        let read = kernel::Kernel::of(&Records::parse(self.kernel_records([]).as_bytes()).unwrap());
        let (built_in, saved) = (self.kernel.built_in.clone(), self.kernel.saved.take());
        self.kernel = Kernel { built_in, saved, ..Kernel::default() };
        if read.has_module_at_boot(BRIDGES.0) {
            self.kernel.load(BRIDGES.0).unwrap();
        }
        for (key, value) in &mut self.kernel.sysctls {
            if let Some(assignment) = read.at_boot.get(key) {
                value.clone_from(&assignment.value);
            }
        }
    }
}

impl World {
    /// `None` for a call that others answer.
    pub(super) fn answer_for_kernel(&mut self, name: &str, call: &Call) -> Option<Result<String, String>> {
        let node = self.nodes.get_mut(name)?;
        if node.pending.is_none() {
            node.kernel.saved = None;
        }
        match call.script.name {
            "kernel" => Some(Ok(node.describe_kernel(call))),
            "set_kernel" if call.args[0] == "pending" && node.pending.is_none() => {
                Some(Err("the node's timer has already put the old files back".into()))
            }
            "set_kernel" => {
                let kernel = &mut node.kernel;
                if call.args[0] == "pending" && kernel.saved.is_none() {
                    kernel.saved = Some((kernel.sysctls.clone(), kernel.loaded.clone()));
                }
                Some(kernel.set(call).map(|()| String::new()))
            }
            _ => None,
        }
    }
}
