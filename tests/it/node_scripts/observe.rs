//! The scripts that only look at a node, each through the function that reads its answer.

use std::collections::BTreeSet;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use burgee::catalog::Component::{ApiServer, Etcd, Kubelet};
use burgee::catalog::Version;
use burgee::observe::{Installed, Kubeconfig, Machine, PROGRESS_PATH, RECORD_PATH, Scope, UpgradeState, User};
use burgee::observe::{JOINING_PATH, Member, NEW_PATH, find_newcomers, observe};
use burgee::remote::{Call, Records};

use super::harness::{NODE, SOURCES, Scratch, script};
use super::steps::connect;
use crate::fleet::file;

/// The other nodes of the tests' cluster file are left out.
fn alone() -> Scope {
    Scope { selected: [NODE.to_owned()].into(), skipped: ["cp2", "cp3", "w1", "w2"].map(String::from).into() }
}

#[test]
fn a_kubelet_that_was_replaced_on_disk_is_told_from_the_running_one() {
    let node = Scratch::new();
    let replaced = || Machine::read(&connect(&node), NODE).unwrap().replaced_kubelet;
    assert_eq!(replaced(), None);
    node.link(&format!("{}/exe", node.process("kubelet")), "/usr/bin/kubeadm");
    node.answers("running kubelet --version", "Kubernetes v1.32.9\n");
    assert_eq!(replaced(), Some((Version::new(1, 32, 9), Version::new(1, 33, 4))));
}

#[test]
fn no_key_leaves_the_node_with_a_certificate() {
    let node = Scratch::new();
    let [certificate, key] =
        ["CERTIFICATE", "EC PRIVATE KEY"].map(|it| format!("-----BEGIN {it}-----\nQQ\n-----END {it}-----\n"));
    node.write("/etc/kubernetes/kubelet.conf", "client-certificate: client.pem\n");
    node.write("/etc/kubernetes/client.pem", format!("{certificate}{key}"));
    let parts = ["observe/binaries.sh", "observe/machine.sh", "observe/certificates.sh"].map(|it| SOURCES[it].as_str());
    let records = Records::parse(node.sh(&parts.concat()).unwrap().as_bytes()).unwrap();
    assert_eq!(records.named("kubelet-client", "/etc/kubernetes/client.pem"), Some(certificate.as_bytes()));
}

pub fn the_nodes_own_programs_stage_its_files_and_judge_its_flags(node: &Scratch) {
    let printed = "[dryrun] Would create\n[dryrun] Attached object:\n\tkind: ConfigMap\n\tdata: {config.conf: proxy}\n\
                   [dryrun] Attached object:\n\tkind: DaemonSet\n";
    node.start_api_server();
    node.writes("phase kubelet-start", "config.yaml", "kubelet");
    node.writes("phase control-plane all", "kube-apiserver.yaml", "server");
    node.writes("phase etcd local", "etcd.yaml", "member");
    node.answers("config migrate", "kind: ClusterConfiguration\n");
    node.refuses("kube-proxy --config shared.yaml --print-manifest", "unknown flag: --print-manifest\n");
    node.answers("kube-proxy --config shared.yaml --dry-run", printed);
    node.refuses("running kube-apiserver --goaway-chance=0.01 --help", "Usage:\nError: unknown flag\n");

    let resolved = file("components: {kube-apiserver: {flags: {goaway-chance: '0.01'}}}");
    let read = || observe(&connect(node), &resolved, resolved.cluster.as_ref().unwrap(), &alone()).unwrap();
    let observed = read();
    let staged = observed.staged[NODE].as_ref().unwrap();
    let texts = [Kubelet, ApiServer, Etcd].map(|it| String::from_utf8_lossy(&staged.files[&it]).into_owned());
    assert_eq!(texts, ["kubelet", "server", "member"]);
    assert_eq!(staged.rejected, [(ApiServer, "goaway-chance".to_owned(), "Error: unknown flag".to_owned())]);
    assert_eq!(observed.machines[NODE].pods_driver.as_deref(), Some("systemd"));
    let shared = observed.gateway.as_ref().unwrap().shared.as_ref().unwrap();
    assert_eq!(
        [shared.kubelet_configuration.as_str(), shared.proxy.as_ref().unwrap().0.as_str()],
        ["kubelet", "proxy"]
    );
    assert!(node.calls("kubeadm init").iter().all(|it| it.ends_with("--dry-run") || it.ends_with("--print-manifest")));

    node.refuses("phase etcd", "W0101 noise\nthe field is unknown\nTo see the stack trace\n");
    assert_eq!(read().staged[NODE].as_ref().err().unwrap(), "kubeadm init phase etcd: the field is unknown");
}

#[test]
fn containerds_driver_is_that_of_its_default_runtime() {
    let node = Scratch::new();
    node.start_containerd();
    let driver = |default: &str| {
        let cri = "plugins.'io.containerd.cri.v1.runtime'.containerd";
        let runtime = |name: &str, kind: &str, options: &str| {
            format!(
                "  [{cri}.runtimes.{name}]\n    runtime_type = '{kind}'\n\n    [{cri}.runtimes.{name}.options]\n{options}\n"
            )
        };
        let config = format!("[{cri}]\n  default_runtime_name = '{default}'\n\n")
            + &runtime("crun", "io.containerd.runc.v2", "      BinaryName = 'crun'")
            + &runtime("kata", "io.containerd.kata.v2", "")
            + &runtime("runc", "io.containerd.runc.v2", "      Root = ''\n      SystemdCgroup = true\n      Z = 1");
        node.answers("running containerd --config own.toml config migrate", &config);
        node.sh(&format!("{}containerd_driver", SOURCES["observe/runtime.sh"])).unwrap().trim().to_owned()
    };
    assert_eq!(["runc", "crun", "kata"].map(driver), ["systemd", "cgroupfs", ""]);
}

pub fn a_node_that_has_not_joined_tells_what_stands_in_its_way(node: &Scratch) {
    const SOCKET: &str = "/var/run/crio/crio.sock";
    node.remove("/etc/kubernetes/kubelet.conf");
    node.write("/proc/sys/kernel/random/boot_id", "boot-1\n");
    node.write("/proc/swaps", "Filename Type\n/swap.img file\n");
    node.write("/proc/net/tcp", " 0: 00000000:192B 00000000:0000 0A 0\n 1: 0100007F:0016 0100007F:9C40 01 0\n");
    node.write("/proc/net/fib_trie", "|-- 192.0.2.0\n   /24 link UNICAST\n|-- 192.0.2.11\n   /32 host LOCAL\n");
    node.write("/proc/net/if_inet6", "20010db8000000000000000000000011 02 40 00 80 eth0\n");
    node.write("/var/lib/etcd/member/db", "");
    node.write("/var/run/crio/other", "");
    UnixListener::bind(node.path(SOCKET)).unwrap();
    node.refuses("phase preflight", "\t[WARNING Swap]: it is on\n\t[ERROR NumCPU]: too few\n");

    let (resolved, fleet) = (file("{}"), connect(node));
    let cluster = resolved.cluster.as_ref().unwrap();
    let mut observed = observe(&fleet, &resolved, cluster, &alone()).unwrap();
    find_newcomers(&fleet, &resolved, cluster, &alone(), &mut observed).unwrap();
    let found = &observed.newcomers[NODE].host;
    assert_eq!((found.kubelet, found.boot_id.as_deref()), (Some(Version::new(1, 33, 4)), Some("boot-1")));
    assert_eq!(found.swap, ["/swap.img"]);
    assert_eq!(Vec::from_iter(found.listening.iter().copied()), [6443]);
    assert_eq!(Vec::from_iter(found.addresses.iter().map(ToString::to_string)), ["192.0.2.11", "2001:db8::11"]);
    assert_eq!(found.sockets, [SOCKET]);
    assert_eq!((found.data.as_deref(), found.skew.1), (Some("/var/lib/etcd"), 0));
    assert_eq!(found.complaints, [("NumCPU".to_owned(), "too few".to_owned())]);
    assert_eq!(found.warnings, [("Swap".to_owned(), "it is on".to_owned())]);
}

#[test]
fn only_what_a_power_cut_has_spoilt_of_kubeadms_own_files_is_torn() {
    let node = Scratch::new();
    node.remove("/etc/kubernetes/kubelet.conf");
    node.write("/proc/sys/kernel/random/boot_id", "boot-1\n");
    for (path, content) in [("pki/ca.crt", "own"), ("pki/own.crt", ""), ("manifests/own.yaml", "")] {
        node.write(&format!("/etc/kubernetes/{path}"), content);
    }
    node.write(NEW_PATH, "");
    node.sh(&format!("find /etc/kubernetes {NEW_PATH} -type f -exec touch -d yesterday {{}} +")).unwrap();
    let spoilt = [("admin.conf", ""), ("manifests/etcd.yaml", "\0\0"), ("pki/ca.key", ""), ("pki/etcd/peer.key", "")];
    let halves = [("pki/etcd/peer.crt", "whole"), ("pki/sa.key", "whole"), ("pki/sa.pub", "")];
    let whole = [("scheduler.conf", "whole"), ("pki/apiserver.crt", "whole"), ("pki/apiserver.key", "whole")];
    for (path, content) in spoilt.iter().chain(&halves).chain(&whole) {
        node.write(&format!("/etc/kubernetes/{path}"), content);
    }
    let torn = || {
        let (resolved, fleet) = (file("{}"), connect(&node));
        let cluster = resolved.cluster.as_ref().unwrap();
        let mut observed = observe(&fleet, &resolved, cluster, &alone()).unwrap();
        find_newcomers(&fleet, &resolved, cluster, &alone(), &mut observed).unwrap();
        BTreeSet::from_iter(observed.newcomers[NODE].host.torn.clone())
    };
    assert_eq!(torn(), BTreeSet::new(), "burgee has started no kubeadm here");
    node.write(JOINING_PATH, r#"{"version": 1, "cluster": "lab", "founds": true, "address": null, "names": ""}"#);
    assert_eq!(torn(), spoilt.iter().chain(&halves).map(|(path, _)| format!("/etc/kubernetes/{path}")).collect());
}

pub fn the_members_are_those_that_etcd_lists(node: &Scratch) {
    node.start_etcd();
    node.answers(
        "member list",
        "1a, started, cp1, https://a:2380, https://a:2379, false\n2b, unstarted, , https://b:2380, , true\n",
    );
    let resolved = file("{}");
    let cluster = resolved.cluster.as_ref().unwrap();
    let observed = observe(&connect(node), &resolved, cluster, &alone()).unwrap();
    let members = Member::all(&connect(node), &observed).unwrap();
    let members: Vec<_> = members.iter().map(|it| (it.id.as_str(), it.name.as_str(), it.is_learner)).collect();
    assert_eq!(members, [("1a", "cp1", false), ("2b", "", true)]);
}

pub fn an_upgrade_learns_what_is_installed_and_what_kubeadm_will_check(node: &Scratch) {
    node.start_api_server();
    node.write(PROGRESS_PATH, r#"{"version": 1, "to": "1.33.4", "reached": "begun"}"#);
    node.write("/etc/kubernetes/kubelet.conf", "    server: https://192.0.2.1:6443\n");
    node.answers("running kubelet --version", "Kubernetes v1.32.9\n");
    node.answers("stat -f -c %T", "tmpfs\n");
    node.refuses("phase preflight", "\t[ERROR Port-6443]: in use\n\t[ERROR SystemVerification]: old kernel\n");
    node.answers("configmap coredns", r#"{"data": {"Corefile": "errors"}}"#);
    node.answers("k8s-app=kube-dns", "coredns:v1.11.1\n");
    node.answers("get -n kube-public rolebinding", r#"[{"name": "system:anonymous"}]"#);

    let (resolved, fleet) = (file("{}"), connect(node));
    let found = UpgradeState::read(&fleet, &resolved, resolved.cluster.as_ref().unwrap(), &alone()).unwrap();
    let installed = &found.installed[NODE];
    let (old, new) = (Some(Version::new(1, 32, 9)), Some(Version::new(1, 33, 4)));
    assert_eq!([installed.kubeadm, installed.kubelet, installed.running_kubelet], [new, new, old]);
    assert!(installed.has_cgroup_v1 && installed.progress.is_some() && !installed.is_busy && !installed.has_crictl);
    assert_eq!(installed.kubelet_server.as_deref(), Some("https://192.0.2.1:6443"));
    assert_eq!(installed.system_faults, ["old kernel"]);
    assert_eq!(found.coredns.as_ref().unwrap()["data"]["Corefile"], "errors");
    assert_eq!(found.dns_images, ["coredns:v1.11.1"]);
    assert_eq!(found.cluster_info_readers[0]["name"], "system:anonymous");

    node.start("kubeadm", &["upgrade", "node"]);
    node.refuses("kubelet --gone=1 --help", "unknown flag: --gone\n");
    let installed = Installed::read(&fleet, NODE, &["--gone=1".to_owned(), "--v=2".to_owned()]).unwrap();
    assert!(installed.is_busy);
    assert_eq!(installed.refused, ["--gone"]);
}

pub fn a_kubeconfig_is_the_administrators_or_a_new_one_and_no_failure_quotes_it(node: &Scratch) {
    let resolved = file("{}");
    let own = &resolved.cluster.as_ref().unwrap().nodes[0];
    let fetch =
        |user: Option<&User>| Kubeconfig::fetch(&connect(node), &resolved, own, user).map_err(|it| it.to_string());
    assert!(fetch(None).err().unwrap().starts_with("there is no /etc/kubernetes/admin.conf"));

    node.write("/etc/kubernetes/admin.conf", "");
    node.write(RECORD_PATH, r#"{"version": 1, "cluster": "lab"}"#);
    let flat = r#"{"clusters": [{"cluster": {"server": "https://a:6443"}}], "users": [{"user": {"token": "sesame"}}]}"#;
    node.answers("config view --raw", flat);
    let admin = fetch(None).unwrap();
    assert!(admin.to_yaml("lab").contains("sesame") && admin.applied_name.as_deref() == Some("lab"));

    node.answers("--client-name=ann --validity-period=60s", "for ann");
    node.refuses("config view --raw", "cannot parse the key sesame");
    let ann = User { name: "ann".into(), groups: Vec::new(), validity: Duration::from_secs(60) };
    assert_eq!(fetch(Some(&ann)).err().unwrap(), "kubectl cannot read user.conf");
    assert_eq!(node.inputs("--kubeconfig user.conf"), ["for ann"]);
}

pub fn kubeadm_lists_its_images_for_a_version_without_asking_a_server(node: &Scratch) {
    node.answers("kubeadm config images list --kubernetes-version v1.33.4", "registry.k8s.io/etcd:3.5.21-0\n");
    let records = connect(node).ask(NODE, &Call::new(script("adopt/images.sh")).arg("1.33.4")).unwrap();
    assert_eq!(records.text("images").unwrap(), "registry.k8s.io/etcd:3.5.21-0");
}
