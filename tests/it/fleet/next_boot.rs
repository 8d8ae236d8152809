//! What is said of a node's next boot.

use burgee::observe::Machine;
use burgee::observe::boot::{Boot, Mount};
use burgee::remote::Fleet;

use super::*;

const CONFIG: &str = "/var/lib/kubelet/config.yaml";

/// Each finding about cp1 as "severity code: message", once `amend` has had its say in what was read.
fn found_with(sim: &Sim, amend: impl FnOnce(&mut Boot)) -> Vec<String> {
    let resolved = file("{}");
    let node = &resolved.cluster.as_ref().unwrap().nodes[0];
    let fleet = Fleet::new(sim, [Target { name: node.name.clone(), ssh: node.ssh.clone() }]);
    let (machine, mut boot) = (Machine::read(&fleet, &node.name).unwrap(), Boot::read(&fleet, node).unwrap());
    amend(&mut boot);
    let findings = burgee::plan::boot::findings(&resolved, node, &machine, &boot);
    findings.iter().map(|it| format!("{:?} {}: {}", it.severity, it.code.name, it.message)).collect()
}

fn found(sim: &Sim) -> Vec<String> {
    found_with(sim, |_| {})
}

fn appended(path: &str, line: &str) -> Sim {
    let sim = plain();
    sim.world().edit("cp1", path, |text| format!("{text}{line}\n"));
    sim
}

#[track_caller]
fn assert_only(found: &[String], start: &str, words: &str) {
    assert!(matches!(found, [only] if only.starts_with(start) && only.contains(words)), "{found:#?}");
}

#[test]
fn a_healthy_node_draws_nothing() {
    assert_eq!(found(&Sim::new(World::new(&file("{}")).with_certificates())), [""; 0]);
}

#[test]
fn swap_counts_only_if_it_comes_on_and_the_kubelet_minds() {
    let sim = appended("/etc/fstab", "/swap none swap sw 0 0");
    assert_only(&found(&sim), "Error boot-swap", "/etc/fstab");
    assert_eq!(found_with(&sim, |boot| boot.masked.extend(["swap.target".to_owned()])), [""; 0]);
    assert_eq!(found(&appended("/etc/fstab", "/swap none swap noauto 0 0")), [""; 0]);

    sim.world().edit("cp1", "/etc/default/kubelet", |_| "KUBELET_EXTRA_ARGS=--fail-swap-on=false\n".into());
    sim.world().restart_kubelet("cp1");
    assert_eq!(found(&sim), [""; 0]);
}

#[test]
fn an_edit_of_the_kubelets_files_is_a_warning_unless_it_stops_the_kubelet() {
    assert_only(&found(&appended(CONFIG, "maxPods: 42")), "Warning boot-unloaded", CONFIG);
    assert_only(&found(&appended(CONFIG, "maxPodz: 42")), "Warning boot-unloaded", CONFIG);
    assert_only(&found(&appended(CONFIG, "maxPods: many")), "Error boot-config", "wrong type");
    assert_only(&found(&appended(CONFIG, "maxPods: [")), "Error boot-config", "cannot read");
    let flag = found(&appended("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--network-plugin=hunter2"));
    assert_only(&flag, "Error boot-config", "`network-plugin`");
    assert!(!flag[0].contains("hunter2"));
}

#[test]
fn a_kubelet_of_another_minor_on_disk_is_named() {
    let sim = plain();
    sim.world().nodes.get_mut("cp1").unwrap().binaries = "1.34.3".parse().unwrap();
    assert_only(&found(&sim), "Warning boot-unloaded", "1.34.3 in place of 1.33.4");
}

#[test]
fn forwarding_must_have_the_last_word_at_boot() {
    let sim = plain();
    sim.world().nodes.get_mut("cp1").unwrap().kernel.sysctls.insert("net.ipv4.ip_forward".into(), "1".into());
    assert_only(&found(&sim), "Warning boot-kernel", "no file");
    sim.world().edit("cp1", "/etc/sysctl.d/k8s.conf", |_| "net.ipv4.ip_forward = 1\n".into());
    assert_eq!(found(&sim), [""; 0]);
    sim.world().edit("cp1", "/etc/sysctl.d/z.conf", |_| "net.ipv4.ip_forward = 0\n".into());
    assert_only(&found(&sim), "Warning boot-kernel", "/etc/sysctl.d/z.conf:1 makes it 0");
}

#[test]
fn a_kubelet_that_protects_the_kernel_needs_its_sysctls_in_a_file() {
    let sim = appended(CONFIG, "protectKernelDefaults: true");
    sim.world().restart_kubelet("cp1");
    let said = found(&sim);
    assert!(said.iter().any(|it| it.starts_with("Error boot-kernel: `vm.overcommit_memory`")), "{said:#?}");
    let lines = "vm.overcommit_memory=1\nkernel.panic=10\nkernel.panic_on_oops=1\n";
    sim.world().edit("cp1", "/etc/sysctl.d/kubelet.conf", |_| lines.into());
    assert_eq!(found(&sim), [""; 0]);
}

#[test]
fn a_mount_is_missed_unless_something_makes_it_again() {
    let mount = |target: &str, kind: &str, device: &str, root: &str| Mount {
        target: target.into(),
        kind: kind.into(),
        device: device.into(),
        root: root.into(),
    };
    let with = |sim: &Sim, kind: &str, device: &str, root: &str| {
        found_with(sim, |boot| {
            boot.folders.insert("/var/lib/etcd".into());
            boot.mounts = vec![mount("/", "ext4", "8:1", "/"), mount("/var/lib/etcd", kind, device, root)];
        })
    };
    let (bare, listed) = (plain(), appended("/etc/fstab", "/dev/sdb /var/lib/etcd/ ext4 defaults"));
    assert_only(&with(&bare, "ext4", "8:16", "/"), "Error boot-mount", "does not mount");
    assert_only(&with(&bare, "ext4", "8:1", "/data/etcd"), "Error boot-mount", "does not mount");
    assert_only(&with(&listed, "tmpfs", "0:9", "/"), "Error boot-mount", "in memory");
    assert_eq!(with(&listed, "ext4", "8:16", "/"), [""; 0]);
    assert_eq!(with(&bare, "ext4", "8:1", "/var/lib/etcd"), [""; 0]);
    assert_eq!(with(&bare, "zfs", "0:40", "/"), [""; 0]);
}

#[test]
fn another_name_a_lost_manifest_and_an_expired_certificate_are_errors() {
    assert_only(&found(&appended("/etc/hostname", "debian")), "Error boot-host", "`debian`");
    assert_eq!(found(&appended("/etc/hostname", "CP1")), [""; 0]);

    let sim = plain();
    sim.world().nodes.get_mut("cp1").unwrap().files.remove("/etc/kubernetes/manifests/etcd.yaml");
    assert_only(&found(&sim), "Error boot-config", "etcd.yaml");

    let sim = Sim::new(World::new(&file("{}")).with_certificates());
    sim.world().nodes.get_mut("cp1").unwrap().set_end("/etc/kubernetes/pki/front-proxy-client.crt", 1_600_000_000);
    assert_only(&found(&sim), "Error boot-certificate", "`front-proxy-client`");
}
