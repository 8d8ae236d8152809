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

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn kubeadm_has_the_usual_umask_and_the_script_keeps_its_own() {
    let folder = Folder::new().with("program", "#!/bin/sh\necho \"$(umask) $KUBEADM_INIT_DRYRUN_DIR $*\"\n");
    let text = "umask 077; install program kubeadm; PATH=.:$PATH; KUBEADM_INIT_DRYRUN_DIR=out kubeadm init; umask";
    let script = Script { name: "trial", text }.standalone();
    assert_eq!(printed(Command::new("sh").args(["-c", &script]).current_dir(folder.path(""))), "0022 out init\n0077\n");
}

#[test]
fn a_timers_script_starts_from_an_empty_environment_and_leaves_no_folder() {
    let text = r#"printf '%s\n' "$HOME" "$#:$1" "${KUBERC-}${ETCDCTL_CERT-}$LC_ALL" "$(umask)""#;
    let folder = Folder::new().with("timer.sh", Script { name: "trial", text }.for_timer(&["it's $(id)"]));
    let mut command = Command::new("sh");
    command.arg(folder.path("timer.sh")).envs(["HOME", "KUBERC", "ETCDCTL_CERT"].map(|name| (name, folder.path(""))));
    let said = printed(&mut command);
    let (home, rest) = said.split_once('\n').unwrap();
    assert_eq!(rest, "1:it's $(id)\nC\n0077\n");
    assert!(!std::path::Path::new(home).exists(), "{home}");
}

#[test]
fn a_hook_has_roots_own_home() {
    let folder = Folder::new().with("environment", "").with("script", r#"echo "$HOME $USER $(umask)" >"$SEEN""#);
    let script = Script { name: "trial", text: include_str!("../../../src/execute/hook.sh") }.standalone();
    let mut command = Command::new("sh");
    command.args(["-c", &script, "sh", "60", "/bin/sh"]).current_dir(folder.path(""));
    printed(command.env("HOME", folder.path("")).env("SEEN", folder.path("seen")));
    assert_eq!(folder.read("seen"), printed(Command::new("sh").args(["-c", "echo ~root root 0022"])));
}
