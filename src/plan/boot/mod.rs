//! Would a node survive a reboot? Compares what runs with what the next boot loads.
//!
//! An error says that the node would not come back, and a warning that it would come back as another.

mod codes;
mod disks;
mod kernel;
mod kubelet;
mod services;

pub use self::codes::CODES;
use self::codes::{BOOT_CERTIFICATE, BOOT_HOST};
use self::kubelet::NextKubelet;
use super::inventory::{self, Renewal, State};
use super::risks;
use crate::finding::Finding;
use crate::model::Resolved;
use crate::model::cluster::Node;
use crate::observe::boot::Boot;
use crate::observe::{Holder, Machine};
use crate::source::Origin;

/// Each names the node. The same fault has the same words on every node, so that they can be merged.
pub fn findings(resolved: &Resolved, node: &Node, machine: &Machine, boot: &Boot) -> Vec<Finding> {
    if !machine.is_member() {
        return Vec::new();
    }
    let next = NextKubelet::of(machine);
    let mut findings = services::check(machine, boot);
    findings.extend(next.check(resolved));
    findings.extend(disks::check(&next, boot));
    findings.extend(kernel::check(node, &next, &boot.kernel));
    findings.extend(host(machine, &next, boot));
    findings.extend(expired_certificate(machine));
    findings.into_iter().map(|finding| risks::on(finding, node)).collect()
}

fn host(machine: &Machine, next: &NextKubelet, boot: &Boot) -> Vec<Finding> {
    let (nowhere, mut findings) = (&Origin::default(), Vec::new());
    // systemd takes `localhost` for no name, and fills in each `?`.
    let is_another = |name: &&str| {
        !name.eq_ignore_ascii_case(&machine.hostname) && !name.starts_with("localhost") && !name.contains('?')
    };
    if let Some(name) = boot.hostname.as_deref().filter(is_another)
        && next.flag("hostname-override").is_none()
        && next.flag("cloud-provider").is_none()
    {
        let message = format!("after a reboot the host is named `{name}`, and the kubelet has no credentials for that");
        findings.push(BOOT_HOST.error(nowhere, message).help("put the node's name in /etc/hostname"));
    }
    if boot.selinux_returns {
        let finding = BOOT_HOST.warning(nowhere, "SELinux is permissive now, and enforcing after a reboot");
        findings.push(finding.help("write `SELINUX=permissive` in /etc/selinux/config, or try `setenforce 1` first"));
    }
    if boot.services.get("firewalld").is_some_and(|it| it.is_enabled && !it.is_active) {
        let finding = BOOT_HOST.warning(nowhere, "firewalld is stopped now, and starts again at a reboot");
        findings.push(finding.help("run `systemctl disable firewalld`, or open the cluster's ports and start it"));
    }
    findings
}

/// An open connection outlives its certificate.
fn expired_certificate(machine: &Machine) -> Option<Finding> {
    let entries = inventory::inventory(machine);
    let is_needed = |it: &&inventory::Entry| it.renewal == Renewal::Kubeadm || it.file.holder == Holder::KubeletClient;
    let expired = entries.iter().filter(is_needed).find(|it| it.state() == State::Expired)?;
    let message = format!("the certificate `{}` has expired, so it opens no connection after a reboot", expired.name);
    Some(BOOT_CERTIFICATE.error(&Origin::default(), message).help("run `burgee certs renew FILE` first"))
}
