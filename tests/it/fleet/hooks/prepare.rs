//! The shipped `prepare` script, in a scratch root with stand-ins for apt, systemd and containerd.

use std::process::Command;

use crate::support::Folder;

const SCRIPT: &str = include_str!("../../../../hooks/prepare-debian.sh");
const OWN_LIST: &str = "etc/apt/sources.list.d/burgee-kubernetes.list";
const USERS_LIST: &str = "etc/apt/sources.list.d/kubernetes.list";
const CONFIG: &str = "etc/containerd/config.toml";

/// `offers` holds containerd's versions, newest first, and apt prefers the last. `containerd` holds the installed one.
const STAND_IN: &str = r#"#!/bin/sh
echo "${0##*/} $*" >>log
case "${0##*/} $*" in
'apt-get update -q') [ ! -e broken/any ] && [ ! -e broken/own ] ;;
'apt-get update'*) [ ! -e broken/own ] ;;
'apt-get install'*) for word; do case $word in containerd=*) echo "${word#*=}" >containerd ;; esac; done ;;
'apt-cache policy containerd') echo "  Candidate: $(tail -n 1 offers)" ;;
'apt-cache madison containerd') sed 's/.*/containerd | & | URL Packages/' offers ;;
'apt-cache madison kube'*) echo "$2 | $BURGEE_KUBERNETES-1.1 | URL Packages" ;;
dpkg-query*ca-certificates) echo installed 1 ;;
'containerd --version') echo "containerd github.com/containerd/containerd $(cat containerd) x" | grep ' [12]' ;;
'containerd config dump') cat etc/containerd/config.toml ;;
'containerd config default')
  case $(cat containerd) in 1.*) echo 'version = 2' ;; 2.0*) echo 'version = 3' ;; *) printf 'version = 3\nbin_dirs = []\n' ;; esac ;;
kubeadm*) echo registry.k8s.io/pause:3.10 ;;
modprobe* | systemd-detect-virt* | 'systemctl is-active'*) false ;;
esac
"#;
const PROGRAMS: &str = "apt-get apt-cache apt-mark dpkg dpkg-query containerd kubeadm modprobe sleep sync systemctl systemd-detect-virt systemd-sysctl";

/// Its kernel has everything built in.
fn node(offers: &str) -> Folder {
    let node = Folder::new().with("offers", offers).with("stand-in", STAND_IN).with("key", "a key");
    // A child process writes them, because a file that this one has open for writing cannot be run.
    let install = format!("for name in {PROGRAMS}; do install -D stand-in bin/$name; done");
    assert!(Command::new("sh").args(["-c", &install]).current_dir(node.path("")).status().unwrap().success());
    node.with("proc/filesystems", "nodev\toverlay\n").with("proc/sys/net/bridge/bridge-nf-call-iptables", "1")
}

fn prepare(node: &Folder, version: &str) -> Result<(), String> {
    let script = ["/etc/", "/proc/", "/var/lib/", "/usr/sbin/"]
        .iter()
        .fold(SCRIPT.replace("/lib/systemd/", ""), |script, folder| script.replace(folder, &format!(".{folder}")));
    let mut command = Command::new("sh");
    command.args(["-c", &script]).current_dir(node.path("")).env_clear();
    command.env("PATH", format!("{}:{}", node.path("bin").display(), std::env::var("PATH").unwrap()));
    command.env("BURGEE_KUBERNETES", version).env("KUBERNETES_APT_KEY", node.path("key"));
    let output = command.env("KUBERNETES_APT_REPOSITORY", "http://apt.invalid/{minor}").output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn built_in_modules_are_not_loaded_and_all_is_on_disk_at_the_end() {
    let node = node("1.7.24~ds1-6\n");
    prepare(&node, "1.33.4").unwrap();
    let log = node.read("log");
    assert!(!log.contains("modprobe") && !node.path("etc/modules-load.d").exists(), "{log}");
    assert!(log.lines().any(|line| line.starts_with("apt-get install") && line.contains("--refuse-unsafe-io")));
    assert!(log.lines().last().unwrap().starts_with("sync -f "), "{log}");

    let modular = node.with("proc/modules", "").with("proc/filesystems", "");
    prepare(&modular, "1.33.4").unwrap_err();
    assert!(modular.read("log").ends_with("modprobe overlay\n"));
    assert_eq!(modular.read("etc/modules-load.d/kubernetes.conf"), "overlay\nbr_netfilter\n");
}

#[test]
fn containerd_is_configured_in_its_own_format() {
    const OLD_IMAGE: &str = "[plugins.\"io.containerd.grpc.v1.cri\"]\n  sandbox_image = \"registry.k8s.io/pause:3.10\"";
    const IMAGE: &str = "cri.v1.images\".pinned_images]\n  sandbox = \"registry.k8s.io/pause:3.10\"";
    for (offer, parts) in [
        ("1.7.24~ds1-6", ["version = 2", OLD_IMAGE, "grpc.v1.cri\".registry]", "grpc.v1.cri\".cni]\n  bin_dir = "]),
        ("2.0.5-1", ["version = 3", IMAGE, "cri.v1.images\".registry]", "cri.v1.runtime\".cni]\n  bin_dir = "]),
        ("2.1.4~ds2-5", ["version = 3", IMAGE, "cri.v1.images\".registry]", "cri.v1.runtime\".cni]\n  bin_dirs = ["]),
    ] {
        // An empty file is what a power cut leaves.
        let node = node(&format!("{offer}\n")).with(CONFIG, "");
        prepare(&node, "1.34.3").unwrap();
        let config = node.read(CONFIG);
        assert!(parts.iter().all(|part| config.contains(part)), "{config}");
    }
}

#[test]
fn kubernetes_1_36_gets_containerd_2_or_nothing_is_installed() {
    for (version, chosen) in [("1.35.6", "1.7.24~ds1-6\n"), ("1.36.3", "2.2.0~ds1-1\n")] {
        let node = node("2.2.0~ds1-1\n1.7.24~ds1-6\n");
        prepare(&node, version).unwrap();
        assert_eq!(node.read("containerd"), chosen);
    }
    let joined = node("2.2.0-1\n").with("etc/kubernetes/kubelet.conf", "").with("containerd", "1.7.24");
    let too_old = node("1.7.24-6\n");
    assert!(prepare(&too_old, "1.36.3").unwrap_err().contains("no repository has containerd 2.2"));
    assert!(!too_old.read("log").contains("apt-get install"));
    assert!(prepare(&node("2.2.0-1\n"), "1.37.3").unwrap_err().contains("no repository has containerd 2.3"));
    prepare(&node("2.3.0-1\n"), "1.37.3").unwrap();
    prepare(&joined, "1.36.3").unwrap();
    assert!(!joined.read("log").contains("containerd=") && !joined.path("usr/sbin/policy-rc.d").exists());
}

#[test]
fn the_starter_files_version_makes_do_with_debians_own_containerd() {
    let starter = Folder::new().run("init -").stdout;
    let version = starter.lines().find_map(|line| line.strip_prefix("kubernetes: ")).unwrap();
    for offer in ["1.6.20~ds1-1\n", "1.7.24~ds1-6\n"] {
        let node = node(offer);
        prepare(&node, version).unwrap();
        assert_eq!(node.read("containerd"), offer);
    }
}

#[test]
fn the_users_sources_stay_whichever_repository_fails() {
    const USERS: &str = "deb [signed-by=/k.gpg] http://apt.invalid/1.33/ /\ndeb http://apt.invalid/1.34-extras/ /\n";
    let node = node("1.7.24-6\n").with(USERS_LIST, USERS).with("broken/any", "");
    prepare(&node, "1.34.3").unwrap();
    assert!(node.read(OWN_LIST).ends_with("] http://apt.invalid/1.34/ /\n"));

    prepare(&node, "1.33.4").unwrap();
    assert!(!node.path(OWN_LIST).exists(), "apt refuses a repository that is listed with two keys");

    let node = node.with("broken/own", "");
    assert!(prepare(&node, "1.34.3").unwrap_err().contains("apt cannot read http://apt.invalid/1.34/"));
    assert!(!node.path(OWN_LIST).exists());
    assert_eq!(node.read(USERS_LIST), USERS);
}
