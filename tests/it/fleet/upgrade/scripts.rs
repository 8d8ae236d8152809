//! The real scripts around a run of kubeadm, on a scratch folder's `/etc` and `/var`.
#![cfg(target_os = "linux")]

use std::process::Command;

use burgee::remote::{Records, Script};

use crate::support::Folder;

const BACKUPS: &str = include_str!("../../../../src/execute/upgrade/backups.sh");
const KUBEADM: &str = include_str!("../../../../src/execute/kubeadm.sh");
const SAVE: &str = include_str!("../../../../src/execute/upgrade/save_files.sh");
const FLUSH: &str = include_str!("../../../../src/execute/upgrade/flush_files.sh");
const RESTORE: &str = include_str!("../../../../src/execute/upgrade/restore_files.sh");
const PRUNE: &str = include_str!("../../../../src/execute/upgrade/prune.sh");
const TORN: &str = include_str!("../../../../src/observe/installed/torn.sh");

const TMP: &str = "etc/kubernetes/tmp";
const SNAPSHOTS: &str = "var/lib/burgee/snapshots";

/// An `@` in `args` is the scratch root. Nothing is really flushed.
fn run(node: &Folder, script: &str, args: &str) -> Records {
    let root = node.path("").display().to_string();
    let text = [BACKUPS, script].concat().replace("/var/lib/", &format!("{root}var/lib/"));
    let text = text.replace("/etc/kubernetes", &format!("{root}etc/kubernetes"));
    let prelude = Script { name: "trial", text: "sync() { :; }\n" }.standalone();
    let whole = format!("{prelude}set -- {}\n{text}", args.replace('@', &root));
    let output = Command::new("sh").args(["-c", &whole]).current_dir(&root).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Records::parse(&output.stdout).unwrap()
}

fn names(node: &Folder, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(node.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// One run of kubeadm, which makes its backups and is then cut off.
fn attempt(node: Folder, version: &str, day: u32) -> Folder {
    run(&node, SAVE, &format!("{version} @pki"));
    ["etcd", "manifests"]
        .iter()
        .fold(node, |node, kind| node.with(&format!("{TMP}/kubeadm-backup-{kind}-{day}/file"), ""))
}

#[test]
fn only_the_way_back_from_the_latest_upgrade_is_kept_and_nothing_of_the_users_goes() {
    let prune = |node: &Folder, args| run(node, PRUNE, &format!("{args} @{SNAPSHOTS} @data"));
    let mut node = Folder::new().with(&format!("{TMP}/kubeadm-backup-etcd-0/file"), "by hand");
    for name in ["1Z-before-1.33.4.db", "2Z-before-1.34.3.db", "3Z-during-1.34.3.db", "mine.db"] {
        node = node.with(&format!("{SNAPSHOTS}/{name}"), "");
    }
    node = attempt(node, "1.33.4", 1);
    run(&node, FLUSH, "@pki");
    node = (2..=4).fold(node, |node, day| attempt(node, "1.34.3", day));
    node = node.with("data/member/db", "").with("data/kubeadm-backup-etcd-3/file", "");

    prune(&node, "1.34.3 false");
    let left = |node: &Folder| names(node, TMP).join(" ").replace("kubeadm-backup-", "");
    assert_eq!(left(&node), "etcd-0 etcd-1 etcd-2 manifests-1 manifests-2 manifests-3 manifests-4");
    assert_eq!((names(&node, SNAPSHOTS).len(), names(&node, "data")), (4, vec!["member".to_owned()]));

    run(&node, FLUSH, "@pki");
    node = node.with(&format!("{TMP}/kubeadm-backup-etcd-5/file"), "by hand");
    prune(&node, "1.34.3 true");
    assert_eq!(left(&node), "etcd-0 etcd-5 manifests-2 manifests-3 manifests-4");
    assert_eq!(names(&node, SNAPSHOTS), ["2Z-before-1.34.3.db", "mine.db"]);
    assert_eq!(names(&node, "var/lib/burgee"), ["kubeadm-backups", "snapshots"]);
}

#[test]
fn what_a_power_cut_has_torn_is_put_back_and_what_kubeadm_finished_stays() {
    let (flags, instance) = ("var/lib/kubelet/kubeadm-flags.env", "var/lib/kubelet/instance-config.yaml");
    let after = [
        ("pki/apiserver.crt", "new"),
        ("pki/apiserver.key", "new"),
        ("pki/etcd/peer.crt", "old"),
        ("pki/etcd/peer.key", "new"),
        ("pki/etcd/server.crt", ""),
        ("pki/etcd/server.key", "new"),
        ("etc/kubernetes/admin.conf", "\0\0\0"),
        ("etc/kubernetes/scheduler.conf", "new"),
        ("etc/kubernetes/manifests/etcd.yaml", "new"),
        (flags, "new"),
    ];
    let node = after.iter().fold(Folder::new(), |node, (path, _)| node.with(path, "old"));
    let node = node.with(flags, "ARGS=\"--container-runtime-endpoint=unix:///c.sock\"");
    run(&node, SAVE, "1.34.3 @pki");
    assert_eq!(run(&node, TORN, "").all("torn").count(), 0);

    let node = after.iter().fold(node, |node, (path, text)| node.with(path, text)).with(instance, "");
    let found = run(&node, TORN, "");
    assert_eq!(found.all("swapped").count(), 1);
    assert_eq!(found.text("unmoved-socket").unwrap(), "unix:///c.sock");
    run(&node, RESTORE, &found.all("torn").map(|(path, _)| path).collect::<Vec<_>>().join(" "));
    let texts = after.map(|(path, _)| node.read(path)).join(" ");
    assert!(texts.starts_with("new new old old old old old new new ARGS="), "{texts}");
    assert!(!node.path(instance).exists());
    assert_eq!(run(&node, TORN, "").all("torn").count(), 0);
}

#[test]
fn a_backup_that_is_made_by_hand_after_kubeadm_has_failed_stays() {
    let node = attempt(Folder::new(), "1.34.3", 1);
    run(&node, &format!("kubeadm() {{ return 1; }}\n! ({KUBEADM})"), "upgrade apply");
    let node = node.with(&format!("{TMP}/kubeadm-backup-etcd-keep/file"), "by hand");
    run(&node, PRUNE, &format!("1.34.3 true @{SNAPSHOTS} @data"));
    assert_eq!(names(&node, TMP), ["kubeadm-backup-etcd-keep", "kubeadm-backup-manifests-1"]);
}
