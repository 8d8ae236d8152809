//! The scripts by which a member of etcd gets the data of a snapshot.

use std::io::Read;

use burgee::observe::OpenFile;
use burgee::plan::restore::{MemberFiles, refresh_kubelet};
use burgee::plan::{Action, NodeScript};

use super::harness::{NODE, Scratch};
use super::steps::connect;

const MANIFEST: &str = "/etc/kubernetes/manifests/etcd.yaml";
const ASIDE: &str = "/etc/kubernetes/manifests/.etcd.yaml.burgee-stopped";
const SENT: &str = "/var/lib/etcd/burgee-restore/snapshot.db";
const DATABASE: &str = "/var/lib/etcd/member/snap/db";

fn member() -> MemberFiles {
    MemberFiles { manifest: MANIFEST.into(), aside: ASIDE.into(), data: "/var/lib/etcd".into(), image: "etcd:3".into() }
}

fn perform(node: &Scratch, script: NodeScript) -> Result<(), String> {
    node.perform([Action::Script(script)])
}

fn set_up(node: &Scratch) {
    node.link("/usr/bin/ctr", "/usr/bin/id");
    node.answers("etcdctl version", "etcdctl version: 3.5.16\n");
    node.answers("stat -f", "1000000 * 4096");
    node.write(MANIFEST, "a pod");
    node.write(DATABASE, "old");
    node.write(SENT, "a snapshot");
}

pub fn the_data_is_replaced_only_while_nothing_runs_and_the_old_is_kept(node: &Scratch) {
    set_up(node);
    node.start_etcd();
    node.start_api_server();
    node.writes("snapshot restore", "/var/lib/etcd/burgee-restore/restored/member/snap/db", "new");
    perform(node, member().unpack(&["--name=a b".into(), "--mark-compacted".into()])).unwrap();
    let restores = node.calls("snapshot restore snapshot.db --data-dir restored --name=a b --mark-compacted");
    assert_eq!(restores.len(), 1);
    assert_eq!(perform(node, member().swap()).unwrap_err(), "etcd has started again");

    perform(node, member().stop()).unwrap();
    assert_eq!(node.calls("kill -9"), ["kill -9 kube-apiserver", "kill -9 etcd"]);
    assert!(!node.has(MANIFEST) && !node.calls("systemctl stop kubelet").is_empty());
    node.end("etcd");
    perform(node, member().stop()).unwrap();
    perform(node, member().swap()).unwrap();
    let names = node.names("/var/lib/etcd");
    assert!(names.len() == 2 && names[1].starts_with("member.before-2"), "{names:?}");
    assert_eq!([node.read(DATABASE), node.read(&format!("/var/lib/etcd/{}/snap/db", names[1]))], ["new", "old"]);

    for _ in 0..2 {
        perform(node, member().start()).unwrap();
    }
    assert_eq!((node.read(MANIFEST), node.calls("systemctl restart kubelet").len()), ("a pod".to_owned(), 1));
    perform(node, refresh_kubelet()).unwrap();
    assert_eq!(node.calls("systemctl restart kubelet").len(), 2);
}

#[test]
fn a_snapshot_that_etcd_refuses_or_that_has_no_room_leaves_nothing() {
    let node = Scratch::new();
    set_up(&node);
    node.refuses("snapshot restore", "Error: the hash differs");
    assert!(perform(&node, member().unpack(&[])).unwrap_err().ends_with("the hash differs"));
    node.write(SENT, "a snapshot");
    node.answers("stat -f", "10 * 4096");
    assert!(perform(&node, member().unpack(&[])).unwrap_err().contains("256 MiB more must be free"));
    assert!(perform(&node, member().swap()).unwrap_err().contains("there is no restored data"));
    assert_eq!(node.names("/var/lib/etcd"), ["member"]);
}

#[test]
fn a_member_without_data_is_not_started() {
    let node = Scratch::new();
    node.write(ASIDE, "a pod");
    assert!(perform(&node, member().start()).unwrap_err().contains("would found an empty cluster"));
    assert!(!node.has(MANIFEST));
}

pub fn the_alarms_of_a_snapshot_are_disarmed_once_there_is_room(node: &Scratch) {
    node.start_etcd();
    perform(node, member().clear_alarms()).unwrap();
    assert!(node.calls("etcdctl").is_empty(), "kubeadm has yet to write the manifest");

    node.write(MANIFEST, "a pod");
    node.refuses("compaction", "Error: required revision has been compacted\n");
    perform(node, member().clear_alarms()).unwrap();
    node.refuses("defrag", "Error: no space left on device\n");
    assert_eq!(perform(node, member().clear_alarms()).unwrap_err(), "Error: no space left on device");
    node.refuses("alarm list", "Error: context deadline exceeded\n");
    perform(node, member().clear_alarms()).unwrap();
    assert_eq!(node.calls("alarm disarm").len(), 1);
}

pub fn a_file_on_a_node_is_handed_over_as_it_is(node: &Scratch) {
    node.write(SENT, "a snapshot");
    let (fleet, mut text) = (connect(node), String::new());
    OpenFile::fetch(&fleet, NODE, SENT).unwrap().read_from(2).read_to_string(&mut text).unwrap();
    assert_eq!(text, "snapshot");
    let missing = OpenFile::fetch(&fleet, NODE, "/var/none").err().unwrap();
    assert_eq!(missing.to_string(), "there is no file /var/none");
}
