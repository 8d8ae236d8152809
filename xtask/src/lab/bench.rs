//! Times a rolling change of one API server flag: by hand, and by burgee with and without its preset.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::Program;
use super::harness::{Client, Counted, Lab, PLAIN, Shape, eventually};

const FLAG: &str = "default-not-ready-toleration-seconds";

pub fn bench(program: &Program) -> Result<()> {
    let lab = Lab::start(&program.path()?, Shape::new(3, 1, PLAIN))?;
    let with_flag = |seconds: u32, presets: Json| json!({"presets": presets, "components": {"kube-apiserver": {"flags": {FLAG: seconds}}}});
    let preset = json!(["graceful-restart-1"]);
    // burgee's first change to a cluster also restarts an etcd member, which is no part of what is timed.
    lab.apply(&with_flag(10, json!([])))?;
    forget_back_off(&lab)?;
    let by_hand = measure(&lab, || lab.control_plane().try_for_each(|node| change_by_hand(&lab, node, 11)))?;
    forget_back_off(&lab)?;
    let stock = measure(&lab, || lab.apply(&with_flag(12, json!([]))).map(drop))?;
    forget_back_off(&lab)?;
    lab.apply(&with_flag(12, preset.clone()))?;
    forget_back_off(&lab)?;
    let graceful = measure(&lab, || lab.apply(&with_flag(13, preset)).map(drop))?;
    let planning = measure(&lab, || lab.expect_no_changes())?;

    println!("| Work | Seconds | Of the time by hand | At most | Failed requests |\n|---|---|---|---|---|");
    let rows = [
        ("by hand", &by_hand, None),
        ("`apply`, stock", &stock, Some(1.15)),
        ("`apply`, with the preset", &graceful, Some(0.55)),
        ("`plan`, nothing to do", &planning, Some(0.04)),
    ];
    for (work, it, limit) in rows {
        let (ratio, limit) =
            (it.seconds / by_hand.seconds, limit.map_or(String::new(), |limit: f64| limit.to_string()));
        println!(
            "| {work} | {:.1} | {ratio:.3} | {limit} | {} of {} |",
            it.seconds, it.client.failures, it.client.requests
        );
    }
    let is_met = rows.iter().all(|(_, it, limit)| limit.is_none_or(|limit| it.seconds <= limit * by_hand.seconds));
    ensure!(is_met && graceful.client.failures == 0, "a target was missed");
    Ok(())
}

/// A leader exits when its API server restarts, and the kubelet doubles its wait each time until ten quiet minutes have
/// passed. A new kubelet has no such memory, so that each row starts as the first did.
fn forget_back_off(lab: &Lab) -> Result<()> {
    lab.control_plane().try_for_each(|node| lab.on(node, "systemctl restart kubelet").map(drop))?;
    // This is how long a kubelet takes to reach the API and look at its pods again.
    std::thread::sleep(Duration::from_secs(8));
    let runs = |node| ["kube-controller-manager", "kube-scheduler"].iter().all(|name| lab.pid(node, name).is_ok());
    eventually("the control plane runs", || Ok(lab.control_plane().all(runs)))
}

struct Measured {
    seconds: f64,
    client: Counted,
}

/// Times the work while a client asks ten times a second.
fn measure(lab: &Lab, work: impl FnOnce() -> Result<()>) -> Result<Measured> {
    let client = Client::start(lab, 10)?;
    let began = Instant::now();
    work()?;
    Ok(Measured { seconds: began.elapsed().as_secs_f64(), client: client.stop()? })
}

fn change_by_hand(lab: &Lab, node: &str, seconds: u32) -> Result<()> {
    let script = format!(
        r#"set -e
        cat >/root/by-hand.yaml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version -o short)
controlPlaneEndpoint: 172.30.0.1:6443
apiServer: {{extraArgs: [{{name: {FLAG}, value: "{seconds}"}}]}}
END
        kubeadm init phase control-plane apiserver --config /root/by-hand.yaml
        until grep -qs -e '{FLAG}={seconds}' "/proc/$(pgrep -x kube-apiserver)/cmdline" &&
          curl -skf https://127.0.0.1:6443/readyz; do
          [ $SECONDS -lt 300 ]; sleep 0.3
        done"#
    );
    lab.on(node, &script).map(drop)
}
