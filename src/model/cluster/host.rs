//! What a node's kernel and container runtime are to be given: the cluster file's `host`.

use std::collections::BTreeMap;

use super::{NodeFile, REGISTRIES_DIR, Registry};
use crate::catalog::Component;
use crate::model::{Group, Setting};
use crate::source::Origin;

/// systemd reads these in the order of their names, so this one beats `99-sysctl.conf`, which is `/etc/sysctl.conf`.
pub const SYSCTL_FILE: &str = "/etc/sysctl.d/99-zz-burgee.conf";
pub const MODULES_FILE: &str = "/etc/modules-load.d/burgee.conf";
/// The first line of each file that burgee makes of `host`.
pub const HOST_FILE_HEADER: &str = "# Written by burgee from `host` in the cluster file. An edit here is undone.";

/// The kubelet sets these when it starts. With `protectKernelDefaults` it exits instead, if one differs.
pub const KUBELET_SYSCTLS: [(&str, &str); 6] = [
    ("kernel.keys.root_maxbytes", "25000000"),
    ("kernel.keys.root_maxkeys", "1000000"),
    ("kernel.panic", "10"),
    ("kernel.panic_on_oops", "1"),
    ("vm.overcommit_memory", "1"),
    ("vm.panic_on_oom", "0"),
];

impl Group {
    /// Where its kubelets' `protectKernelDefaults` is turned on.
    pub fn protects_kernel_defaults(&self) -> Option<&Origin> {
        let field = self.components.get(&Component::Kubelet)?.config.get("/protectKernelDefaults")?;
        (field.value == true).then_some(&field.origin)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// By the key that [`Sysctl::key`] gives.
    pub sysctls: BTreeMap<String, Sysctl>,
    /// In the order in which to load them, each once.
    pub modules: Vec<Module>,
    /// By the name of its folder: a host with an optional port, or `_default`.
    pub registries: BTreeMap<String, Registry>,
    /// All of the above as `explain` shows them, with what each beat, by JSON pointer below `host`. Secrets are hidden.
    pub settings: BTreeMap<String, Setting>,
}

#[derive(Clone, Debug)]
pub struct Sysctl {
    /// One line that is not empty, with one space between its words.
    pub value: String,
    pub origin: Origin,
    /// Nobody wrote it: `protectKernelDefaults` brings it. A node that runs it and keeps it at boot needs no change.
    pub implied: bool,
}

#[derive(Clone, Debug)]
pub struct Module {
    /// As the kernel lists it, with `_` for each `-`.
    pub name: String,
    pub origin: Origin,
}

impl Host {
    pub fn is_empty(&self) -> bool {
        self.sysctls.is_empty() && self.modules.is_empty() && self.registries.is_empty()
    }

    /// Whether the cluster file writes any of it, as opposed to `protectKernelDefaults` bringing it.
    pub fn is_written(&self) -> bool {
        self.sysctls.values().any(|it| !it.implied) || !self.modules.is_empty() || !self.registries.is_empty()
    }

    /// The `$file`s of every registry.
    pub fn attachments(&self) -> impl Iterator<Item = &NodeFile> {
        self.registries.values().flat_map(|registry| &registry.attachments)
    }

    /// All its files, on a node whose containerd has the usual `config_path`.
    pub fn usual_files(&self) -> Vec<NodeFile> {
        let kernel = [
            (SYSCTL_FILE, self.sysctl_file().zip(self.sysctls.values().next().map(|it| &it.origin))),
            (MODULES_FILE, self.modules_file().zip(self.modules.first().map(|it| &it.origin))),
        ];
        let kernel = kernel.into_iter().filter_map(|(path, file)| {
            file.map(|(text, at)| NodeFile::plain(path.to_owned(), text.into_bytes().into(), at))
        });
        kernel.chain(self.registries.iter().flat_map(|(name, it)| it.files(REGISTRIES_DIR, name))).collect()
    }

    /// The content of [`SYSCTL_FILE`], or `None` where a node needs no such file.
    pub fn sysctl_file(&self) -> Option<String> {
        file_of(self.sysctls.iter().map(|(key, sysctl)| format!("{key} = {}", sysctl.value)).collect())
    }

    /// The content of [`MODULES_FILE`], or `None` where a node needs no such file.
    pub fn modules_file(&self) -> Option<String> {
        file_of(self.modules.iter().map(|module| module.name.clone()).collect())
    }
}

fn file_of(lines: Vec<String>) -> Option<String> {
    if lines.is_empty() {
        return None;
    }
    Some(format!("{HOST_FILE_HEADER}\n{}\n", lines.join("\n")))
}

impl Sysctl {
    pub fn new(value: &str, origin: Origin) -> Self {
        Self { value: Self::words(value), origin, implied: false }
    }

    /// A key as `sysctl` prints it: dots between its parts, and `/` for a dot inside one, as in `eth0/100`.
    /// As for systemd, the first separator tells which spelling is given.
    pub fn key(written: &str) -> String {
        let written = written.trim_start_matches('/');
        if written.matches(['.', '/']).next() == Some("/") { swap_separators(written) } else { written.to_owned() }
    }

    /// Where a key of that spelling is below `/proc/sys`.
    pub fn path(key: &str) -> String {
        swap_separators(key)
    }

    /// The kernel prints tabs where people type spaces.
    pub fn words(value: &str) -> String {
        value.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn swap_separators(key: &str) -> String {
    let swap = |c: char| match c {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    key.chars().map(swap).collect()
}

impl Module {
    pub fn new(name: &str, origin: Origin) -> Self {
        Self { name: name.replace('-', "_"), origin }
    }
}
