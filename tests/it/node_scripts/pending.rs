//! A pending change, where it goes further than the simulator follows.

use burgee::catalog::Component::{ApiServer, Proxy};
use burgee::plan::{Action, Arm, FileWrite, Membership};

use super::harness::{SOURCES, Scratch};
use super::steps::{ADDED, OLD, arm, change, config_map_patch, confirm, write};

const TIMER: &str = "/etc/systemd/system/burgee-revert.timer";
const PENDING: &str = "/var/lib/burgee/pending";

fn unchanged() -> Scratch {
    let node = Scratch::new();
    node.write(OLD, "before");
    node
}

pub fn the_timer_runs_from_the_latest_step_until_the_change_ends(node: &Scratch) {
    node.write(OLD, "before");
    node.start_api_server();
    let waits = Action::Membership(Membership::BindKubeletClient);
    node.perform(change(Vec::new()).into_iter().chain([waits])).unwrap();
    assert!(node.read(TIMER).contains("\nOnActiveSec=60\n"));
    assert!(node.has("/etc/systemd/system/timers.target.wants/burgee-revert.timer"), "it must outlast a reboot");
    assert_eq!(node.calls("systemctl restart"), ["systemctl restart burgee-revert.timer"; 3]);
    node.perform([Action::Revert]).unwrap();
    assert_eq!(node.names("/etc/systemd/system"), ["timers.target.wants"]);
}

#[test]
fn a_confirmed_change_is_kept_though_its_cleanup_fails() {
    let node = unchanged();
    node.perform(change(Vec::new())).unwrap();
    node.refuses("daemon-reload", "systemd is busy");
    node.perform([confirm(), Action::Revert]).unwrap();
    assert_eq!([node.read(OLD), node.read(ADDED)], ["after", "added"]);
}

#[test]
fn a_revert_that_fails_keeps_its_timer_and_is_finished_by_the_next() {
    let next = [(Action::Revert, None), (Action::Arm(arm(&[])), Some("an earlier change was still being undone"))];
    for (action, refusal) in next {
        let node = unchanged();
        node.answers("get -n kube-system configmap kept", "configmap/kept\n");
        node.perform(change(vec![config_map_patch("gone", ""), config_map_patch("kept", "undone")])).unwrap();
        assert_eq!(node.perform([Action::Revert]).unwrap_err(), "kube-apiserver is not running");
        assert!(node.read(OLD) == "before" && node.has(TIMER) && node.calls("kube patch").is_empty());

        node.start_api_server();
        let said = node.perform([action]).err();
        assert_eq!(said.as_deref().and_then(|said| said.split(',').next()), refusal);
        assert_eq!(node.inputs("kube patch -n kube-system configmap/kept"), [r#"{"data":{"trial":"undone"}}"#]);
        assert!(!node.has(TIMER) && !node.calls("reset-failed burgee-revert.service").is_empty());
    }
}

#[test]
fn a_file_that_changed_since_it_was_read_arms_nothing() {
    let node = unchanged();
    assert!(node.perform([Action::Arm(arm(&[(OLD, None)]))]).unwrap_err().contains("has changed since it was read"));
    assert!(!node.has(PENDING) && !node.has(TIMER));
}

#[test]
fn copies_of_replaced_files_are_bounded_by_count_and_age() {
    let kept = |days: &str, each_day: u32| {
        let node = unchanged();
        node.write("/var/lib/burgee/replaced/mine/note", "");
        let folders = format!(r#"$(seq -f "$(date -u -d "$day days ago" +%Y%m%d)T%06gZ" {each_day})"#);
        node.sh(&format!("cd /var/lib/burgee/replaced; for day in {days}; do mkdir {folders}; done")).unwrap();
        node.perform([Action::Place { files: vec![FileWrite::new(OLD, 0o600, "after")] }]).unwrap();
        node.sh("grep -rq before /var/lib/burgee/replaced && [ -e /var/lib/burgee/replaced/mine/note ]").unwrap();
        node.names("/var/lib/burgee/replaced").len() - 1
    };
    assert_eq!(kept("1 2 3", 30), 50);
    assert_eq!(kept("25 26 27 28", 2), 9);
    assert_eq!(kept("32 33 34 35", 2), 1);
}

#[test]
fn a_replaced_file_takes_no_attribute_from_its_source() {
    let node = unchanged();
    node.set_mode(OLD, 0o640);
    node.link("/etc/link", OLD);
    // The time stands for the SELinux label, which `cp -a` carries in the same way.
    let trial = "printf after >moved; touch -d 2001-01-01 moved; replace moved /etc/link; [ -L /etc/link ]";
    node.sh(&[SOURCES["execute/pending.sh"].as_str(), &SOURCES["execute/certs/common.sh"], trial].concat()).unwrap();
    assert_eq!((node.read(OLD).as_str(), node.mode(OLD)), ("after", 0o640));
    assert_eq!(node.sh(&format!("find {OLD} -mtime -1")).unwrap().trim(), OLD);
}

#[test]
fn an_api_server_that_hangs_is_ended_unless_its_manifest_gives_it_time() {
    let signals = |manifest: &str| {
        let node = Scratch::new();
        node.write(&format!("{}/hangs", node.start_api_server()), "");
        node.write("/etc/kubernetes/manifests/kube-apiserver.yaml", manifest);
        node.perform([Action::Arm(arm(&[])), Action::Restart { component: ApiServer }]).unwrap();
        node.calls("kill")
    };
    assert_eq!(signals("spec: {}"), ["kill -TERM kube-apiserver", "kill -9 kube-apiserver"]);
    assert_eq!(signals("spec: {terminationGracePeriodSeconds: 90}"), ["kill -TERM kube-apiserver"]);
}

pub fn the_api_server_is_paused_only_between_the_old_etcd_and_the_new(node: &Scratch) {
    const SWAP: [&str; 3] = ["kill -STOP kube-apiserver", "systemctl restart kubelet", "kill -CONT kube-apiserver"];
    let swap = |actions: &[Action]| {
        node.forget_calls();
        let has_passed = node.perform(actions.to_vec()).is_ok();
        let mut calls = node.calls("");
        calls.retain(|call| call.starts_with("kill") || call.starts_with("sleep") || call == SWAP[1]);
        (has_passed, calls)
    };
    node.start_api_server();
    let old = node.start_etcd();
    node.write("/var/log/pods/kube-system_etcd-cp1_old/etcd/0.log", "");
    node.writes("restart kubelet", "/var/log/pods/kube-system_etcd-cp1_new/etcd/0.log", "");
    node.perform([Action::Arm(arm(&[(ADDED, None)]))]).unwrap();
    let after_writing = [write(&[(ADDED, "new")]), Action::StartNewEtcd];
    assert_eq!(swap(&after_writing), (true, Vec::new()), "the old etcd still has the ports");

    node.write(&format!("{old}/ending"), "");
    assert_eq!(swap(&after_writing[1..]), (true, Vec::new()), "an etcd that is new already is left alone");
    assert_eq!(swap(&after_writing), (true, SWAP.map(String::from).to_vec()));
    assert!(!node.has(&old));
    node.refuses("restart kubelet", "it does not start");
    assert_eq!(swap(&after_writing), (false, SWAP.map(String::from).to_vec()));
}

#[test]
fn only_a_change_of_kube_proxy_is_set_aside_and_it_comes_back_whole() {
    for is_half_reverted in [false, true] {
        let node = Scratch::new();
        let undo = vec![config_map_patch("kube-proxy", "old")];
        node.perform([Action::Arm(Arm { components: [Proxy].into(), undo, ..arm(&[]) })]).unwrap();
        if is_half_reverted {
            node.perform([Action::Revert]).unwrap_err();
        }
        node.perform([Action::ShelveProxy]).unwrap();
        assert_eq!(node.names("/var/lib/burgee"), ["guard", "revert.sh", "shelved"]);
        assert!(!node.has(TIMER));
        node.perform([Action::UnshelveProxy]).unwrap();
        assert!(node.read(&format!("{PENDING}/objects/configmap.kube-proxy")).contains("old"));
    }
    let node = Scratch::new();
    node.perform([Action::Arm(arm(&[])), Action::ShelveProxy]).unwrap();
    node.perform([Action::UnshelveProxy]).unwrap_err();
    assert!(node.has(PENDING) && node.has(TIMER));
}
