//! The scripts around a run of `kubeadm upgrade`.

use std::time::Duration;

use burgee::observe::Installed;
use burgee::plan::{Action, Kubeadm, SNAPSHOTS, UpgradeStep};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::harness::{NODE, Scratch};
use super::steps::connect;

const PKI: &str = "/etc/kubernetes/pki";
const TMP: &str = "/etc/kubernetes/tmp";
const DATA: &str = "/var/lib/etcd";
/// The question for a file system's free blocks and their size.
const FREE_SPACE: &str = "stat -f -c %a";

fn perform(node: &Scratch, step: UpgradeStep) -> Result<(), String> {
    node.perform([Action::Upgrade(step)])
}

fn save(node: &Scratch, version: &str) {
    perform(node, UpgradeStep::SaveFiles { version: version.parse().unwrap(), pki: PKI.into() }).unwrap();
}

fn prune(node: &Scratch, finished: bool) {
    let (version, etcd_data) = ("1.34.3".parse().unwrap(), Some(DATA.into()));
    perform(node, UpgradeStep::PruneBackups { version, finished, etcd_data }).unwrap();
}

/// One run of kubeadm, which makes its backups and is then cut off.
fn attempt(node: &Scratch, version: &str, day: u32) {
    save(node, version);
    for kind in ["etcd", "manifests"] {
        node.write(&format!("{TMP}/kubeadm-backup-{kind}-{day}/file"), "");
    }
}

pub fn only_the_way_back_from_the_latest_upgrade_is_kept_and_nothing_of_the_users_goes(node: &Scratch) {
    let flush = || perform(node, UpgradeStep::FlushFiles { pki: PKI.into() }).unwrap();
    node.write(&format!("{TMP}/kubeadm-backup-etcd-0/file"), "by hand");
    for name in ["1Z-before-1.33.4.db", "2Z-before-1.34.3.db", "3Z-during-1.34.3.db", "mine.db"] {
        node.write(&format!("{SNAPSHOTS}/{name}"), "");
    }
    attempt(node, "1.33.4", 1);
    flush();
    (2..=4).for_each(|day| attempt(node, "1.34.3", day));
    node.write(&format!("{DATA}/member/db"), "");
    node.write(&format!("{DATA}/kubeadm-backup-etcd-3/file"), "");

    prune(node, false);
    let left = || node.names(TMP).join(" ").replace("kubeadm-backup-", "");
    assert_eq!(left(), "etcd-0 etcd-1 etcd-2 manifests-1 manifests-2 manifests-3 manifests-4");
    assert_eq!((node.names(SNAPSHOTS).len(), node.names(DATA)), (4, vec!["member".to_owned()]));

    flush();
    node.write(&format!("{TMP}/kubeadm-backup-etcd-5/file"), "by hand");
    prune(node, true);
    assert_eq!(left(), "etcd-0 etcd-5 manifests-2 manifests-3 manifests-4");
    assert_eq!(node.names(SNAPSHOTS), ["2Z-before-1.34.3.db", "mine.db"]);
    assert_eq!(node.names("/var/lib/burgee"), ["kubeadm-backups", "snapshots"]);
}

pub fn what_a_power_cut_has_torn_is_put_back_and_what_kubeadm_finished_stays(node: &Scratch) {
    let (flags, instance) = ("/var/lib/kubelet/kubeadm-flags.env", "/var/lib/kubelet/instance-config.yaml");
    let after = [
        ("/etc/kubernetes/pki/apiserver.crt", "new"),
        ("/etc/kubernetes/pki/apiserver.key", "new"),
        ("/etc/kubernetes/pki/etcd/peer.crt", "old"),
        ("/etc/kubernetes/pki/etcd/peer.key", "new"),
        ("/etc/kubernetes/pki/etcd/server.crt", ""),
        ("/etc/kubernetes/pki/etcd/server.key", "new"),
        ("/etc/kubernetes/admin.conf", "\0\0\0"),
        ("/etc/kubernetes/scheduler.conf", "new"),
        ("/etc/kubernetes/manifests/etcd.yaml", "new"),
        (flags, "new"),
    ];
    let read = || Installed::read(&connect(node), NODE, &[]).unwrap();
    after.iter().for_each(|(path, _)| node.write(path, "old"));
    node.write(flags, "ARGS=\"--container-runtime-endpoint=unix:///c.sock\"");
    save(node, "1.34.3");
    assert_eq!(read().torn, [""; 0]);

    after.iter().for_each(|(path, text)| node.write(path, text));
    node.write(instance, "");
    let found = read();
    assert!(found.has_swapped_etcd);
    assert_eq!(found.unmoved_socket.as_deref(), Some("unix:///c.sock"));
    perform(node, UpgradeStep::RestoreFiles { paths: found.torn }).unwrap();
    let texts = after.map(|(path, _)| node.read(path)).join(" ");
    assert!(texts.starts_with("new new old old old old old new new ARGS="), "{texts}");
    assert!(!node.has(instance));
    assert_eq!(read().torn, [""; 0]);
}

pub fn a_backup_that_is_made_by_hand_after_kubeadm_has_failed_stays(node: &Scratch) {
    attempt(node, "1.34.3", 1);
    node.refuses("kubeadm upgrade apply", "I0101 noise\n\netcd did not come back\nTo see the stack trace\n");
    let upgrade = Action::Kubeadm(Kubeadm::new(["upgrade", "apply"], Duration::from_secs(60)));
    assert_eq!(node.perform([upgrade]).unwrap_err(), "`kubeadm upgrade apply` failed\netcd did not come back");
    node.write(&format!("{TMP}/kubeadm-backup-etcd-keep/file"), "by hand");
    prune(node, true);
    assert_eq!(node.names(TMP), ["kubeadm-backup-etcd-keep", "kubeadm-backup-manifests-1"]);
}

pub fn only_a_snapshot_that_is_whole_replaces_the_earlier_one(node: &Scratch) {
    const EARLIER: &str = "1Z-before.db";
    let snapshot =
        || perform(node, UpgradeStep::SaveSnapshot { folder: SNAPSHOTS, label: "before".into(), timeout_seconds: 60 });
    let etcd_saves = |data: &[u8]| {
        let file = [data, Sha256::digest(b"data").as_slice()].concat();
        node.writes("snapshot save", &format!("{DATA}/burgee-snapshot"), file);
    };
    node.write(&format!("{DATA}/member/snap/db"), "data");
    node.write(&format!("{SNAPSHOTS}/{EARLIER}"), "");
    // The member's mount of its data.
    node.link(&format!("{}/root{}", node.start_etcd(), node.path(DATA)), DATA);

    node.answers(FREE_SPACE, "127 * 1048576");
    assert_eq!(snapshot().unwrap_err(), format!("a snapshot needs 128 MiB free in both {DATA} and {SNAPSHOTS}"));
    node.answers(FREE_SPACE, "129 * 1048576");
    etcd_saves(b"torn");
    assert_eq!(snapshot().unwrap_err(), "the snapshot does not match its own checksum");
    assert_eq!(node.names(SNAPSHOTS), [EARLIER]);

    etcd_saves(b"data");
    snapshot().unwrap();
    let names = node.names(SNAPSHOTS);
    assert!(names.len() == 1 && names[0] != EARLIER && names[0].ends_with("Z-before.db"), "{names:?}");
    assert_eq!(node.mode(&format!("{SNAPSHOTS}/{}", names[0])), 0o600);
    assert_eq!(node.names(DATA), ["member"]);
}

pub fn kubeadm_needs_room_and_every_member_of_etcd(node: &Scratch) {
    let room = || perform(node, UpgradeStep::CheckRoom { folder: DATA.into() });
    node.write(&format!("{DATA}/member/snap/db"), "data");
    node.answers(FREE_SPACE, "255 * 1048576");
    assert!(room().unwrap_err().starts_with("kubeadm needs 256 MiB free"));
    node.answers(FREE_SPACE, "260 * 1048576");
    room().unwrap();

    node.start_etcd();
    perform(node, UpgradeStep::CheckEtcdMembers).unwrap();
    node.refuses("endpoint status --cluster", "{\"level\": \"warn\"}\nFailed to get the status of cp2\ncp1, 3.5.21\n");
    assert!(
        perform(node, UpgradeStep::CheckEtcdMembers).unwrap_err().ends_with("answer: Failed to get the status of cp2")
    );
}

pub fn what_kubeadm_overwrites_in_the_cluster_is_put_back(node: &Scratch) {
    node.start_api_server();
    for subjects in [vec![json!({"name": "nodes"})], Vec::new()] {
        perform(node, UpgradeStep::KeepClusterInfoReaders { subjects }).unwrap();
    }
    let binding = "-n kube-public rolebinding kubeadm:bootstrap-signer-clusterinfo";
    assert_eq!(node.inputs(&format!("kube patch {binding} --type merge")), [r#"{"subjects":[{"name":"nodes"}]}"#]);
    assert_eq!(node.calls("kube delete"), [format!("kube delete {binding} --ignore-not-found")]);

    for found in ["own", "kubeadm's"] {
        node.answers("get -n kube-system configmap kube-proxy", found);
        perform(node, UpgradeStep::KeepProxyKubeconfig { text: "own".into() }).unwrap();
    }
    assert_eq!(node.inputs("patch -n kube-system configmap kube-proxy"), [r#"{"data":{"kubeconfig.conf":"own"}}"#]);
    assert_eq!(node.calls("patch -n kube-system daemonset kube-proxy").len(), 1);
}

pub fn a_trial_clears_its_jobs_before_and_after(node: &Scratch) {
    node.start_api_server();
    node.answers(
        "get pods -n kube-system --selector burgee/trial=",
        r#"{"items": [{"status": {"phase": "Succeeded"}}]}"#,
    );
    perform(node, UpgradeStep::TryHealthJob { image: "pause:3.10".into() }).unwrap();
    let calls = node.calls("kube ");
    assert_eq!(
        Vec::from_iter(calls.iter().filter_map(|it| it.split(' ').nth(1))),
        ["delete", "create", "get", "delete"]
    );
    assert!(node.inputs("kube create")[0].contains("pause:3.10"));
}

pub fn the_new_kubelet_starts_from_the_units_on_disk_with_nothing_armed(node: &Scratch) {
    perform(node, UpgradeStep::StartNewKubelet).unwrap();
    assert_eq!(
        node.calls(""),
        ["systemctl daemon-reload", "systemctl reset-failed kubelet", "systemctl restart kubelet"]
    );
}
