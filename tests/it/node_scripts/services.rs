//! Watching a component, and giving a proxy to a service.

use burgee::catalog::Component::{Kubelet, Scheduler};
use burgee::plan::Action;

use super::harness::Scratch;
use super::steps::runtime_proxy;

const DROP_INS: &str = "/etc/systemd/system/containerd.service.d";

pub fn a_component_is_asked_itself_and_its_last_words_are_found(node: &Scratch) {
    let log = "/var/log/pods/kube-system_kube-scheduler-cp1_1/kube-scheduler/0.log";
    node.write(log, "2026-01-01T00:00:00Z stderr F Error: unknown flag: --odd\n");
    // It is written while the step waits, however slow this machine is.
    node.sh(&format!("touch -d tomorrow {log}")).unwrap();
    let failure = node.perform([Action::check(Scheduler)]).unwrap_err();
    assert_eq!(failure, "time ran out: kube-scheduler is not running\nError: unknown flag: --odd");

    node.start("kube-scheduler", &["--bind-address=::1", "--secure-port=1259"]);
    node.perform([Action::check(Scheduler)]).unwrap();
    node.refuses("--server https://[::1]:1259 ", "[+]ping ok\n[-]leaderElection failed: reason withheld");
    assert!(node.perform([Action::check(Scheduler)]).unwrap_err().contains("is not healthy: leaderElection failed\n"));

    node.end("kubelet");
    node.answers("-u kubelet --since", "Error: no such file\n");
    assert_eq!(node.perform([Action::check(Kubelet)]).unwrap_err(), "kubelet has exited\nError: no such file");
}

#[test]
fn a_proxy_that_the_runtime_does_not_get_is_a_failure() {
    let node = Scratch::new();
    let steps = runtime_proxy(true);
    let failure = || node.perform(steps.clone()).unwrap_err();
    assert_eq!(failure(), "the node has no containerd or crio service to give the proxy to");

    node.start_containerd();
    node.write(&format!("{DROP_INS}/later.env"), "HTTPS_PROXY=other\n");
    assert!(failure().starts_with("containerd takes HTTPS_PROXY from another file"));
    assert_eq!(node.mode(&format!("{DROP_INS}/burgee-proxy.env")), 0o600);

    node.refuses("try-restart containerd", "");
    node.answers("journalctl -u containerd", "it has crashed");
    assert_eq!(failure(), "containerd did not start again, and is left with no proxy: it has crashed");
    assert_eq!(node.names(DROP_INS), ["later.env"]);
}
