//! What comes before every script: the login, the serving shell, the environment and the prelude's functions.

use std::process::Command;

use burgee::remote::{Call, Script};

use super::harness::{SOURCES, Scratch, script};

pub fn a_login_serves_requests_in_turn_and_only_the_lock_sees_the_locks_file(node: &Scratch) {
    let request = |verb: &str, text: &str| format!("{verb} {} 60 99 99\n{text}", text.len());
    let has_lock = "if (: >&9) 2>&-; then echo open; else echo closed; fi";
    let requests =
        [request("lock", has_lock), "beat\n".into(), request("run", has_lock), request("run", "echo oops >&2; exit 3")];
    let call = Call::new(script("remote/ssh/login.sh"))
        .args(["sh serve.sh <requests", "false"])
        .input("serve.sh", format!("#!/bin/sh\n{}", SOURCES["remote/ssh/serve.sh"]))
        .input("requests", requests.concat());

    node.answers("id -u", "1000\n");
    assert!(node.sh_then("", &call).unwrap_err().ends_with("the user is not root, and sudo is not installed"));
    node.answers("id -u", "0\n");
    let answers = "burgee:0 5 0\nopen\nburgee:0 7 0\nclosed\nburgee:3 0 5\noops\n";
    assert_eq!(node.sh_then("", &call).unwrap(), format!("\nburgee:shell\nburgee:ready\n{answers}"));
}

pub fn a_timers_script_starts_from_an_empty_environment_and_leaves_no_folder(node: &Scratch) {
    let text = r#"printf '%s\n' "$HOME" "$#:$1" "${KUBERC-}${ETCDCTL_CERT-}$LC_ALL" "$(umask)""#;
    node.write("/etc/timer.sh", Script { name: "trial", text }.for_timer(&["it's $(id)"]));
    let said = node.sh("umask 0; HOME=/etc KUBERC=a ETCDCTL_CERT=b LC_ALL=POSIX sh /etc/timer.sh").unwrap();
    let (home, rest) = said.split_once('\n').unwrap();
    assert_eq!(rest, "1:it's $(id)\nC\n0077\n");
    assert!(home.starts_with("/run/burgee.") && !node.has(home), "{home}");
}

pub fn kubeadm_has_the_usual_umask_and_the_script_keeps_its_own(node: &Scratch) {
    node.writes("kubeadm init", "made", "");
    assert_eq!(node.sh("KUBEADM_INIT_DRYRUN_DIR=/var/out kubeadm init; umask").unwrap(), "0077\n");
    assert_eq!(node.mode("/var/out/made"), 0o644);
}

#[test]
fn a_hook_has_roots_own_home() {
    let node = Scratch::new();
    let call = Call::new(script("execute/hook.sh")).args(["60", "/bin/sh"]).input("environment", "");
    node.sh_then("", &call.input("script", r#"echo "$HOME $USER $(umask)" >/run/seen"#)).unwrap();
    let expected = Command::new("sh").args(["-c", "echo ~root root 0022"]).output().unwrap().stdout;
    assert_eq!(node.read("/run/seen").as_bytes(), expected);
}

/// `pods` are the static pods that run an `etcd`. Gives the place among them of the one that is found.
fn find_etcd(pods: &[&str], has_logs: bool) -> Option<usize> {
    let node = Scratch::new();
    let pids: Vec<String> = pods.iter().map(|_| node.start_etcd().replace("/proc/", "")).collect();
    if has_logs {
        node.write(&format!("/var/log/pods/kube-system_kube-controller-manager-eu-cp1_{:032}/0.log", 1), "");
        for (pod, pid) in pods.iter().zip(&pids) {
            node.write(&format!("/var/log/pods/{pod}_{pid:0>32}/0.log"), "");
        }
    }
    let found = node.sh("pid_of etcd").unwrap();
    pids.iter().position(|pid| pid == found.trim())
}

#[test]
fn another_static_pod_with_the_same_program_is_not_taken_for_the_component() {
    let (own, events) = ("kube-system_etcd-eu-cp1", "kube-system_etcd-events-eu-cp1");
    assert_eq!(find_etcd(&[own, events, "other_etcd-eu-cp1"], true), Some(0));
    assert_eq!(find_etcd(&[events, own], true), Some(1));
    assert_eq!(find_etcd(&[events], true), None);
    assert_eq!(find_etcd(&[own], false), Some(0));
}
