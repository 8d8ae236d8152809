//! Swap that a boot turns on, and file systems that it does not mount.

use std::collections::BTreeSet;
use std::path::Path;

use super::codes::{BOOT_MOUNT, BOOT_SWAP};
use super::kubelet::NextKubelet;
use crate::finding::Finding;
use crate::observe::boot::{Boot, FstabEntry, Mount, unit_name};
use crate::source::Origin;

/// These are mounted by their own tools, or before fstab is read.
const SELF_MOUNTING: [&str; 3] = ["autofs", "overlay", "zfs"];

pub fn check(kubelet: &NextKubelet, boot: &Boot) -> Vec<Finding> {
    let mut findings =
        if kubelet.switch("fail-swap-on", "failSwapOn") == Some(false) { Vec::new() } else { swap(boot) };
    findings.extend(boot.fstab.iter().filter_map(|entry| lost_device(entry, boot)));
    let folders: BTreeSet<&str> = boot.folders.iter().map(String::as_str).chain(kubelet.flag("root-dir")).collect();
    let mut judged = BTreeSet::new();
    for mount in boot.mounts.iter().rev().filter(|mount| mount.target != "/" && judged.insert(mount.target.clone())) {
        let held = folders.iter().filter(|folder| Path::new(folder).starts_with(&mount.target));
        findings.extend(held.filter_map(|folder| lost_folder(folder, mount, boot)).take(1));
    }
    findings
}

fn swap(boot: &Boot) -> Vec<Finding> {
    if boot.masked.contains("swap.target") {
        return Vec::new();
    }
    let finding = |message: String, help: &str| {
        BOOT_SWAP.error(&Origin::default(), message).help(format!("{help}, or give the kubelet `failSwapOn: false`"))
    };
    let is_turned_on = |entry: &FstabEntry| {
        let is_usable = entry.device.as_deref().is_none_or(|path| !boot.masked.contains(&unit_name(path, "swap")));
        entry.is_swap && !entry.has("noauto") && !entry.is_lost && is_usable
    };
    let mut findings = Vec::new();
    if boot.fstab.iter().any(is_turned_on) {
        let message = "/etc/fstab turns swap on at a reboot, and the kubelet then exits";
        findings.push(finding(message.to_owned(), "take the line out"));
    }
    for unit in boot.units.difference(&boot.masked).filter(|unit| unit.ends_with(".swap")) {
        findings.push(finding(format!("`{unit}` turns swap on at a reboot, and the kubelet then exits"), "mask it"));
    }
    findings
}

fn lost_device(entry: &FstabEntry, boot: &Boot) -> Option<Finding> {
    let may_fail = ["nofail", "noauto", "_netdev", "x-systemd.automount"].into_iter().any(|option| entry.has(option));
    let is_mounted = boot.mounts.iter().any(|mount| mount.target == entry.target);
    let is_masked = boot.masked.contains(&unit_name(&entry.target, "mount"));
    if !entry.is_lost || entry.is_swap || may_fail || is_mounted || is_masked {
        return None;
    }
    let message = format!("the device that /etc/fstab has for {} is gone, which stops the next boot", entry.target);
    Some(BOOT_MOUNT.error(&Origin::default(), message).help("take the line out, or give it the option `nofail`"))
}

fn lost_folder(folder: &str, mount: &Mount, boot: &Boot) -> Option<Finding> {
    let (target, nowhere) = (&mount.target, &Origin::default());
    // A runtime fetches its images again.
    let is_cache = folder.contains("/container");
    if mount.kind == "tmpfs" && !is_cache {
        let finding = BOOT_MOUNT.error(nowhere, format!("{folder} is in memory, and a reboot empties it"));
        return Some(finding.help("move it to a disk"));
    } else if is_mounted_again(mount, boot) {
        return None;
    }
    let message = format!("{folder} is on the file system at {target}, which the next boot does not mount");
    let finding = if is_cache { BOOT_MOUNT.warning(nowhere, message) } else { BOOT_MOUNT.error(nowhere, message) };
    Some(finding.help("add it to /etc/fstab"))
}

fn is_mounted_again(mount: &Mount, boot: &Boot) -> bool {
    let is_listed =
        |entry: &FstabEntry| entry.target == mount.target && (!entry.has("noauto") || entry.has("x-systemd.automount"));
    // The kubelet binds its folder onto itself, and OSTree binds /var from a folder of that name.
    let is_in_place = |outer: &Mount| {
        let rest = Path::new(&mount.target).strip_prefix(&outer.target);
        outer.device == mount.device
            && rest.is_ok_and(|rest| !rest.as_os_str().is_empty() && Path::new(&mount.root).ends_with(rest))
    };
    let mounts_itself = |other: &Mount| other.target == mount.target && SELF_MOUNTING.contains(&other.kind.as_str());
    boot.fstab.iter().any(is_listed)
        || boot.units.contains(&unit_name(&mount.target, "mount"))
        || boot.mounts.iter().any(|other| is_in_place(other) || mounts_itself(other))
}
