//! Reading a node's next boot, and rebooting it.

use burgee::observe::Machine;
use burgee::observe::boot::{Boot, ContainerdFault, LAST_REBOOT_PATH, asks_for_reboot};
use burgee::plan::{Action, RebootStep};

use super::harness::{NODE, Scratch};
use super::steps::connect;
use crate::fleet::{file, plain};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const SHOWN: &str = "\
Id=kubelet.service\nLoadState=loaded\nActiveState=active\nUnitFileState=disabled\nWantedBy=\n
Id=ssh.service\nLoadState=loaded\nActiveState=active\nUnitFileState=disabled\nTriggeredBy=ssh.socket\n
Id=containerd.service\nLoadState=loaded\nActiveState=active\nUnitFileState=disabled\nUpheldBy=multi-user.target\n
Id=crio.service\nLoadState=not-found\nActiveState=inactive\nUnitFileState=\n";
const FSTAB: &str = "\
# /old.img none swap sw
/swap.img\tnone swap sw 0 0
UUID=1234 /data ext4 defaults 0 2
LABEL=spare /spare ext4 nofail";
const MOUNTS: &str = "\
20 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
21 20 8:16 / /srv/fast rw,relatime shared:2 - ext4 /dev/sdb rw
22 20 0:30 / /var/lib/kubelet/pods/1/volumes/token rw - tmpfs tmpfs rw
23 20 0:31 / /run/lock rw - tmpfs tmpfs rw
";

fn read(node: &Scratch) -> Boot {
    Boot::read(&connect(node), &file("{}").cluster.unwrap().nodes[0]).unwrap()
}

/// On a simulated node that is otherwise healthy.
fn messages(boot: &Boot) -> Vec<String> {
    let (resolved, machine) = (file("{}"), Machine::read(&connect(&plain()), NODE).unwrap());
    let findings =
        burgee::plan::boot::findings(&resolved, &resolved.cluster.as_ref().unwrap().nodes[0], &machine, boot);
    findings.into_iter().map(|finding| finding.message).collect()
}

pub fn the_next_boot_is_read_from_fstab_the_units_and_the_mounts(node: &Scratch) {
    node.write(BOOT_ID, "first\n");
    assert_eq!((read(node).id, messages(&read(node)).len()), ("first".to_owned(), 0));

    node.answers("show -p Id,", SHOWN);
    node.write("/etc/fstab", FSTAB);
    node.write("/swap.img", "");
    for unit in ["dev-sdc.swap", "dev-sdd.swap"] {
        node.write(&format!("/etc/systemd/system/swap.target.wants/{unit}"), "[Swap]\n");
    }
    node.link("/etc/systemd/system/dev-sdd.swap", "/dev/null");
    node.write("/proc/self/mountinfo", MOUNTS);
    node.write("/srv/fast/etcd/member", "");
    node.link("/var/lib/etcd", "/srv/fast/etcd");
    node.write("/etc/kubernetes/manifests/etcd.yaml", "  - hostPath:\n      path: /var/lib/etcd\n");
    node.write("/sys/fs/selinux/enforce", "0");
    node.write("/etc/selinux/config", "SELINUX=enforcing\n");
    let record = r#"{"version":1,"ticket":"a","boot":"a","script":null,"wasReady":true,"finished":true}"#;
    node.write(LAST_REBOOT_PATH, record);
    let boot = read(node);
    let expected = [
        "`kubelet.service` is disabled, so it does not start at a reboot",
        "/etc/fstab turns swap on at a reboot, and the kubelet then exits",
        "`dev-sdc.swap` turns swap on at a reboot, and the kubelet then exits",
        "the device that /etc/fstab has for /data is gone, which stops the next boot",
        "/srv/fast/etcd is on the file system at /srv/fast, which the next boot does not mount",
        "SELinux is permissive now, and enforcing after a reboot",
    ];
    assert_eq!(messages(&boot), expected);
    assert_eq!((boot.mounts.len(), boot.last_reboot.unwrap().finished), (2, true));

    let sim = plain();
    sim.world().boots.disabled.insert(NODE.into());
    sim.world().edit(NODE, "/etc/fstab", |_| FSTAB.into());
    let simulated = Boot::read(&connect(&sim), &file("{}").cluster.unwrap().nodes[0]).unwrap();
    assert_eq!(messages(&simulated), expected[..2]);
}

pub fn containerd_is_asked_about_its_config_only_once_that_is_edited(node: &Scratch) {
    node.write(BOOT_ID, "first\n");
    node.start_containerd();
    assert!(read(node).containerd_edits.is_empty() && node.calls("config dump").is_empty());

    node.write("/etc/containerd/conf.d/gpu.toml", "");
    let boot = read(node);
    assert_eq!(boot.containerd_edits, ["/etc/containerd/conf.d/gpu.toml"]);
    assert_eq!(boot.containerd_fault, None);
    node.answers("--config own.toml config dump", "disabled_plugins = ['cri']\n");
    assert_eq!(read(node).containerd_fault, Some(ContainerdFault::NoCri));
    node.refuses("config dump", "failed to load TOML");
    assert_eq!(read(node).containerd_fault, Some(ContainerdFault::Refused));
}

pub fn a_reboot_is_proved_by_a_new_boot_id_that_the_kubelet_reports(node: &Scratch) {
    node.write(BOOT_ID, "first\n");
    let (reboot, report) = (RebootStep::Reboot { timeout_seconds: 0 }, RebootStep::AwaitBoot);
    let perform = |step: &RebootStep| node.perform([Action::Reboot(step.clone())]);
    perform(&reboot).unwrap();
    assert_eq!(node.read(BOOT_ID), "rebooted\n");
    assert_eq!(perform(&reboot).unwrap_err(), "time ran out: the node has not gone down");
    node.refuses("systemctl reboot", "Operation inhibited");
    assert_eq!(perform(&reboot).unwrap_err(), "systemd refuses to reboot: Operation inhibited");

    node.start_api_server();
    node.answers("bootID", "first");
    assert!(perform(&report).unwrap_err().starts_with("time ran out: the kubelet has not reported"));
    node.answers("bootID", "rebooted");
    perform(&report).unwrap();
}

pub fn a_node_asks_for_a_reboot_by_a_file_or_by_needs_restarting(node: &Scratch) {
    let asks = || asks_for_reboot(&connect(node), NODE).unwrap();
    assert!(!asks());
    node.link("/usr/bin/needs-restarting", "/usr/bin/id");
    node.answers("needs-restarting -r", "Reboot should not be necessary.\n");
    assert!(!asks());
    node.write("/run/reboot-required", "");
    assert!(asks());
    node.remove("/run/reboot-required");
    node.answers("needs-restarting -r", "Reboot is required to fully utilize these updates.\n");
    assert!(asks());
}
