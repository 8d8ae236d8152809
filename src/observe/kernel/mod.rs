//! A node's kernel: the sysctls and modules that it has, and those that its next boot gives it.

mod earlier;
mod next_boot;

use std::collections::{BTreeMap, BTreeSet};

pub use self::earlier::{EARLIER_PATH, Earlier, WayBack};
pub use self::next_boot::{Assignment, BootSysctls, Line};
use super::Machine;
use crate::model::cluster::{Host, MODULES_FILE, SYSCTL_FILE, Sysctl};
use crate::remote::{Call, Error, Fleet, Records, Script};

/// May follow another script. [`Kernel::asking`] tells it which sysctls to read.
pub const SCRIPT: &str = include_str!("read.sh");

/// To set one of a pair makes the other 0.
const COUNTERPARTS: [[&str; 2]; 3] = [
    ["vm.dirty_background_bytes", "vm.dirty_background_ratio"],
    ["vm.dirty_bytes", "vm.dirty_ratio"],
    ["vm.overcommit_kbytes", "vm.overcommit_ratio"],
];
/// Those of the kubelet's values that Linux starts with.
const AS_LINUX_STARTS: [(&str, &str); 3] =
    [("kernel.keys.root_maxbytes", "25000000"), ("kernel.keys.root_maxkeys", "1000000"), ("vm.panic_on_oom", "0")];

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// Those that were asked for, unless the kernel lacks them. Keys and values are spelt as in [`Sysctl`].
    pub sysctls: BTreeMap<String, String>,
    /// What systemd-sysctl will do at the next boot.
    pub at_boot: BootSysctls,
    /// `/etc/sysctl.conf`. systemd reads it only through a link, but `sysctl --system` and tuned read it last.
    pub sysctl_conf: BootSysctls,
    /// The lines of `modules-load.d`, by module.
    pub modules_at_boot: BTreeMap<String, Line>,
    /// The lines of `modprobe.d` that keep a module from being loaded at boot.
    pub barred_modules: BTreeMap<String, Line>,
    /// `systemd-sysctl.service` is masked, so `at_boot` is empty.
    pub masks_sysctls: bool,
    /// Likewise `systemd-modules-load.service` and `modules_at_boot`.
    pub masks_modules: bool,
    sysctl_lines: Vec<Line>,
    loaded: BTreeSet<String>,
    /// Loaded or built in.
    present: BTreeSet<String>,
    /// The kernel can load modules, or has a list of those that are built in.
    knows_modules: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModuleState {
    Loaded,
    BuiltIn,
    Absent,
    /// The kernel loads no modules, and nothing tells whether this one is built in.
    Unknown,
}

impl Kernel {
    /// Has the [`SCRIPT`] in a call read these sysctls.
    pub fn asking<'a>(call: Call, keys: impl IntoIterator<Item = &'a str>) -> Call {
        let paths: BTreeSet<String> = keys.into_iter().map(|key| Sysctl::path(key) + "\n").collect();
        call.input("kernel-keys", paths.into_iter().collect::<String>())
    }

    pub fn read<'a>(fleet: &Fleet, node: &str, keys: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let call = Self::asking(Call::new(Script { name: "kernel", text: SCRIPT }), keys);
        Ok(Self::of(&fleet.ask(node, &call)?))
    }

    /// `None`, without a call, for a node that neither has nor is to get any sysctl or module of burgee's.
    pub fn for_plan(fleet: &Fleet, node: &str, host: &Host, machine: &Machine) -> Result<Option<Self>, Error> {
        let has_files = [SYSCTL_FILE, MODULES_FILE, EARLIER_PATH].iter().any(|path| machine.files.contains_key(*path));
        if host.sysctls.is_empty() && host.modules.is_empty() && !has_files {
            return Ok(None);
        }
        let (written, earlier) = (adopted(machine).0, Earlier::of(machine).sysctls);
        let keys = host.sysctls.keys().chain(written.keys()).chain(earlier.keys()).map(String::as_str);
        Self::read(fleet, node, keys.flat_map(|key| [key, counterpart(key).unwrap_or(key)])).map(Some)
    }

    pub fn of(records: &Records) -> Self {
        let has = records.lines("kernel-has");
        let named = |kind: &str| -> Vec<&str> { has.iter().filter_map(|line| line.strip_prefix(kind)).collect() };
        let files = named("file ");
        let text = String::from_utf8_lossy(records.named("kernel-lines", "").unwrap_or_default());
        let lines: Vec<Line> = text.lines().filter_map(Line::from_grep).collect();
        let in_file = |path: &str| -> Vec<Line> { lines.iter().filter(|line| line.path == path).cloned().collect() };

        let mut sysctls = BTreeMap::<String, String>::new();
        for line in &lines {
            let Some(path) = line.path.strip_prefix("/proc/sys/") else { continue };
            let value = sysctls.entry(Sysctl::key(path)).or_default();
            *value = Sysctl::words(&format!("{value} {}", line.text));
        }
        let [masks_sysctls, masks_modules] = ["sysctl", "modules"].map(|unit| named("masked ").contains(&unit));
        let read = |folder: &str, is_masked: bool| {
            if is_masked { Vec::new() } else { next_boot::in_order(folder, &files, &lines) }
        };
        let sysctl_lines = read("sysctl.d", masks_sysctls);
        let loaded: BTreeSet<String> = in_file("/proc/modules").iter().filter_map(Line::module).collect();
        Self {
            sysctls,
            at_boot: BootSysctls::of(&sysctl_lines),
            sysctl_conf: BootSysctls::of(&in_file("/etc/sysctl.conf")),
            modules_at_boot: by_module(read("modules-load.d", masks_modules), Line::module),
            barred_modules: by_module(read("modprobe.d", false), Line::barred_module),
            masks_sysctls,
            masks_modules,
            sysctl_lines,
            loaded,
            present: named("module ").iter().map(|name| name.replace('-', "_")).collect(),
            knows_modules: files.contains(&"/proc/modules") || !named("listed ").is_empty(),
        }
    }

    pub fn module(&self, name: &str) -> ModuleState {
        if self.loaded.contains(name) {
            ModuleState::Loaded
        } else if self.present.contains(name) {
            ModuleState::BuiltIn
        } else if self.knows_modules {
            ModuleState::Absent
        } else {
            ModuleState::Unknown
        }
    }

    /// Whether the module is built in, or loaded early in the next boot.
    pub fn has_module_at_boot(&self, name: &str) -> bool {
        self.module(name) == ModuleState::BuiltIn
            || (self.modules_at_boot.contains_key(name) && !self.barred_modules.contains_key(name))
    }

    /// What a sysctl is after the next boot. `None` stands for a default of the kernel's that is not known here.
    pub fn value_at_boot(&self, key: &str) -> Option<&str> {
        let usual = AS_LINUX_STARTS.iter().find(|(name, _)| *name == key).map(|(_, value)| *value);
        self.at_boot.get(key).map(|it| it.value.as_str()).or(usual)
    }

    /// [`Self::at_boot`], once burgee's own file has this content.
    pub fn at_boot_with(&self, own: &str) -> BootSysctls {
        let others = self.sysctl_lines.iter().filter(|line| line.file_name() != next_boot::file_name(SYSCTL_FILE));
        let mut lines: Vec<Line> = others.cloned().chain(Line::all(SYSCTL_FILE, own)).collect();
        lines.sort_by(|one, other| one.file_name().cmp(other.file_name()));
        BootSysctls::of(&lines)
    }

    /// The sysctl whose present value, written back, undoes a change of this one.
    pub fn way_back<'a>(&self, key: &'a str) -> &'a str {
        let is_zero = self.sysctls.get(key).is_some_and(|value| value == "0");
        counterpart(key).filter(|other| is_zero && self.sysctls.contains_key(*other)).unwrap_or(key)
    }
}

/// The sysctls and the modules in burgee's own two files.
pub fn adopted(machine: &Machine) -> (BTreeMap<String, String>, Vec<String>) {
    let lines = |path: &str| Line::all(path, machine.text(path).unwrap_or_default());
    let mut seen = BTreeSet::new();
    let modules = lines(MODULES_FILE).iter().filter_map(Line::module).filter(|it| seen.insert(it.clone())).collect();
    (BootSysctls::of(&lines(SYSCTL_FILE)).by_key(), modules)
}

fn by_module(lines: Vec<Line>, module: fn(&Line) -> Option<String>) -> BTreeMap<String, Line> {
    lines.into_iter().filter_map(|line| Some((module(&line)?, line))).collect()
}

fn counterpart(key: &str) -> Option<&'static str> {
    COUNTERPARTS.into_iter().find(|pair| pair.contains(&key))?.into_iter().find(|other| *other != key)
}
