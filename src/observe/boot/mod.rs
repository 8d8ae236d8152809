//! What a node's next boot will load, beside what it runs now.

mod mounts;
mod progress;
mod services;

use std::collections::{BTreeMap, BTreeSet};

pub use self::mounts::{FstabEntry, Mount, unit_name};
pub use self::progress::{LAST_REBOOT_PATH, LastReboot, REBOOT_PATH, REBOOT_VERSION, UnfinishedReboot};
pub use self::services::Service;
use super::kernel::Kernel;
use crate::model::cluster::{KUBELET_SYSCTLS, Node};
use crate::remote::{Call, Error, Fleet, Records, Script, script};

/// May follow another script, in a call that has been through [`Boot::asking`].
pub const SCRIPT: &str = concat!(include_str!("../kernel/read.sh"), include_str!("boot.sh"));

pub const IPV4_FORWARDING: &str = "net.ipv4.ip_forward";
pub const IPV6_FORWARDING: &str = "net.ipv6.conf.all.forwarding";
pub const BRIDGE_FILTER: &str = "net.bridge.bridge-nf-call-iptables";

#[derive(Clone, Default)]
pub struct Boot {
    /// Linux makes a new one at each boot.
    pub id: String,
    pub kernel: Kernel,
    pub fstab: Vec<FstabEntry>,
    /// Without those of pods and of the kernel's own folders.
    pub mounts: Vec<Mount>,
    /// The folders of etcd, the kubelet and the container runtime, with links followed.
    pub folders: BTreeSet<String>,
    /// The swap units that are enabled and the mount units that exist, other than fstab's.
    pub units: BTreeSet<String>,
    /// Swap and mount units, and `swap.target`.
    pub masked: BTreeSet<String>,
    /// By name, without `.service`.
    pub services: BTreeMap<String, Service>,
    /// The files of containerd's that are newer than the daemon.
    pub containerd_edits: Vec<String>,
    pub containerd_fault: Option<ContainerdFault>,
    /// What `/etc/hostname` says.
    pub hostname: Option<String>,
    /// SELinux is permissive, and its config says `enforcing`.
    pub selinux_returns: bool,
    /// Only on a control-plane node.
    pub unfinished_reboot: Option<UnfinishedReboot>,
    /// The node has such a record, which is damaged or of a later version.
    pub has_unreadable_record: bool,
    pub last_reboot: Option<LastReboot>,
}

/// What the containerd on disk makes of its config.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ContainerdFault {
    Refused,
    /// The plugin that serves the kubelet is disabled.
    NoCri,
}

impl Boot {
    /// Has the [`SCRIPT`] in a call read the sysctls that this node needs.
    pub fn asking(call: Call, node: &Node) -> Call {
        let mut keys: Vec<&str> = node.bundle.host.sysctls.keys().map(String::as_str).collect();
        keys.extend([IPV4_FORWARDING, IPV6_FORWARDING, BRIDGE_FILTER]);
        keys.extend(KUBELET_SYSCTLS.map(|(key, _)| key));
        Kernel::asking(call, keys)
    }

    pub fn read(fleet: &Fleet, node: &Node) -> Result<Self, Error> {
        let call = Self::asking(Call::new(Script { name: "boot", text: SCRIPT }), node);
        let boot = Self::of(&fleet.ask(&node.name, &call)?);
        if boot.id.is_empty() { Err(Error::Garbled("the boot id is missing".into())) } else { Ok(boot) }
    }

    pub fn of(records: &Records) -> Self {
        let (has, lines) = (records.lines("boot-has"), records.lines("boot-lines"));
        let owned = |kind: &str| -> Vec<String> { after(&has, kind).into_iter().map(str::to_owned).collect() };
        let in_file = |path: &str| after(&lines, &format!("{path}:"));
        let record = in_file(REBOOT_PATH).concat();
        let unfinished_reboot = UnfinishedReboot::parse(&record);
        let enforces = in_file("/etc/selinux/config").contains(&"SELINUX=enforcing");
        Self {
            id: in_file("/proc/sys/kernel/random/boot_id").concat(),
            kernel: Kernel::of(records),
            fstab: FstabEntry::all(&in_file("/etc/fstab"), &after(&has, "found "), &after(&has, "lost ")),
            mounts: records.lines("boot-mounts").iter().filter_map(|line| Mount::of(line)).collect(),
            folders: BTreeSet::from_iter(owned("folder ")),
            units: BTreeSet::from_iter(owned("unit ")),
            masked: BTreeSet::from_iter(owned("masked ")),
            services: Service::all(&records.text("boot-services").unwrap_or_default()),
            containerd_edits: owned("containerd-edited "),
            containerd_fault: match after(&has, "containerd-fault ")[..] {
                ["refused"] => Some(ContainerdFault::Refused),
                ["no-cri"] => Some(ContainerdFault::NoCri),
                _ => None,
            },
            hostname: in_file("/etc/hostname").into_iter().find(|name| !name.is_empty()).map(str::to_owned),
            selinux_returns: enforces && in_file("/sys/fs/selinux/enforce") == ["0"],
            has_unreadable_record: !record.is_empty() && unfinished_reboot.is_none(),
            unfinished_reboot,
            last_reboot: LastReboot::parse(&in_file(LAST_REBOOT_PATH).concat()),
        }
    }
}

/// Whether a node's packages ask for a reboot. On some systems this takes seconds.
pub fn asks_for_reboot(fleet: &Fleet, node: &str) -> Result<bool, Error> {
    Ok(fleet.ask(node, &Call::new(script!("asks_for_reboot")))?.text("asks").is_some())
}

/// The rest of each line that starts so.
fn after<'a>(lines: &'a [String], start: &str) -> Vec<&'a str> {
    lines.iter().filter_map(|line| line.strip_prefix(start)).map(str::trim).collect()
}
