//! The nodes' shell functions, on a made-up `/proc` and `/var/log`.
#![cfg(target_os = "linux")]

use std::process::Command;

use burgee::remote::Script;

use crate::support::Folder;

/// `pods` are the static pods that run an `etcd`, with the process ids 100, 101 and so on.
fn pid_of_etcd(pods: &[&str], has_logs: bool) -> String {
    let mut folder = Folder::new();
    for (pid, pod) in (100..).zip(pods) {
        folder = folder
            .with(&format!("proc/{pid}/comm"), "etcd\n")
            .with(&format!("proc/{pid}/cgroup"), format!("0::/kubepods-burstable-pod{pid:032}.slice/x\n"));
        for pod in [pod, "kube-system_kube-controller-manager-eu-cp1"].into_iter().filter(|_| has_logs) {
            let uid = if pod.contains("manager") { 1 } else { pid };
            folder = folder.with(&format!("log/{pod}_{uid:032}/0.log"), "");
        }
    }
    let script = Script { name: "trial", text: "pid_of etcd" }.standalone();
    let script = script.replace("/proc/", "./proc/").replace("/var/log/pods/", "./log/");
    let output = Command::new("sh").args(["-c", &script]).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn another_static_pod_with_the_same_program_is_not_taken_for_the_component() {
    let (own, events) = ("kube-system_etcd-eu-cp1", "kube-system_etcd-events-eu-cp1");
    assert_eq!(pid_of_etcd(&[own, events, "other_etcd-eu-cp1"], true), "100");
    assert_eq!(pid_of_etcd(&[events, own], true), "101");
    assert_eq!(pid_of_etcd(&[events], true), "");
    assert_eq!(pid_of_etcd(&[own], false), "100");
}
