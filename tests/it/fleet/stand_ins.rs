//! Real scripts in a scratch folder, with stand-ins for systemd and the programs that they ask.
#![cfg(target_os = "linux")]

use std::process::Command;

use burgee::remote::Script;

use crate::support::Folder;

const PENDING: &str = include_str!("../../../src/execute/pending.sh");
const NEW_ETCD: &str = include_str!("../../../src/execute/new_etcd.sh");
const SHELVE: &str = include_str!("../../../src/execute/shelve.sh");
const RUNTIME: &str = include_str!("../../../src/observe/runtime.sh");

fn run(node: &Folder, parts: &[&str]) -> (bool, String) {
    let whole = Script { name: "trial", text: "" }.standalone() + &parts.join("\n");
    let moved = [("/var/lib/burgee", "./state"), ("/etc/systemd/system", "./units"), ("/var/log/pods", "./log")];
    let whole = moved.iter().fold(whole, |text, (from, to)| text.replace(from, to));
    let output = Command::new("sh").args(["-c", &whole]).current_dir(node.path("")).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap().trim().to_owned())
}

/// Two sleepers of the script's own play the API server and the old etcd. `restart` is what a new kubelet does.
fn swap_etcd(since: &str, restart: &str) -> (bool, String) {
    let node = Folder::new().with("state/pending/manual", "").with("log/kube-system_etcd-cp1_old/etcd/0.log", "");
    let stand_ins = format!(
        r#"
sleep 60 >/dev/null 2>&1 & server=$!
sleep 1 & member=$!
state_of() {{ sleep 0.2; if grep -qs '^State:.T' "/proc/$1/status"; then echo paused; else echo runs; fi; }}
pid_of() {{ if [ "$1" != etcd ]; then echo "$server"; elif grep -qs '^State:.[RS]' "/proc/$member/status"; then echo "$member"; fi; }}
systemctl() {{
  [ "$*" = 'restart kubelet' ] || return 0
  echo "kubelet: old etcd [$(pid_of etcd)], API server $(state_of "$server")"
  {restart}
}}
set -- {since}
set +e
( set -e"#
    );
    let after = r#"); status=$?; echo "then $(state_of "$server")"; kill -9 "$server"; wait; exit "$status""#;
    run(&node, &[&stand_ins, PENDING, NEW_ETCD, after])
}

#[test]
fn the_api_server_is_paused_only_between_the_old_etcd_and_the_new() {
    const LATER: &str = "$(($(now_ms) + 500))";
    let starts_etcd = "mkdir -p log/kube-system_etcd-cp1_new/etcd && touch log/kube-system_etcd-cp1_new/etcd/0.log";
    let said = "kubelet: old etcd [], API server paused\nthen runs".to_owned();
    assert_eq!(swap_etcd(LATER, starts_etcd), (true, said.clone()));
    assert_eq!(swap_etcd(LATER, "false"), (false, said));
    assert_eq!(swap_etcd("0", starts_etcd), (true, "then runs".into()), "an etcd that is new already is left alone");
}

#[test]
fn only_a_change_of_kube_proxy_is_set_aside_and_it_comes_back_whole() {
    let shelve =
        |node: &Folder, way: &str| run(node, &["systemctl() { :; }", &format!("set -- {way}"), PENDING, SHELVE]).0;
    for folder in ["pending", "reverting"] {
        let node = Folder::new().with(&format!("state/{folder}/changed/kube-proxy"), "");
        let node = node.with(&format!("state/{folder}/objects/undo"), "old").with("units/burgee-revert.timer", "");
        assert!(shelve(&node, "away"));
        assert!(!node.path(&format!("state/{folder}")).exists() && !node.path("units/burgee-revert.timer").exists());
        assert!(shelve(&node, "back"));
        assert_eq!(node.read("state/pending/objects/undo"), "old");
    }
    let node = Folder::new().with("state/pending/changed/kubelet", "").with("units/burgee-revert.timer", "");
    assert!(shelve(&node, "away") && !shelve(&node, "back"));
    assert!(node.path("state/pending/changed/kubelet").exists() && node.path("units/burgee-revert.timer").exists());
}

#[test]
fn containerds_driver_is_that_of_its_default_runtime() {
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
        let node = Folder::new().with("own.toml", config).with("proc/7/cmdline", "containerd\0-c\0own.toml\0");
        let script = RUNTIME.replace("\"/proc/$daemon/exe\"", "daemon_program").replace("/proc/", "./proc/");
        let stand_ins = r#"systemctl() { echo 7; }; daemon_program() { [ "$3 $4" = 'config migrate' ] && cat "$2"; }"#;
        run(&node, &[stand_ins, &script, "containerd_driver"])
    };
    assert_eq!(["runc", "crun", "kata"].map(driver), ["systemd", "cgroupfs", ""].map(|it| (true, it.to_owned())));
}
