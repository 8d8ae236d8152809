//! Rolling reboots, and what a reboot would break.

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use crate::lab::harness::{Lab, eventually};

const BOOT_ID: &str = "cat /proc/sys/kernel/random/boot_id";
/// Prints a line every two seconds, with the nodes on which nothing listens on the API's port.
const WATCH: &str = r#"while sleep 2; do
  line=down:
  for node in cp1 cp2 cp3; do timeout 4 bash -c ": </dev/tcp/$node/6443" 2>/dev/null || line="$line $node"; done
  echo "$line"
done"#;
const FIVE_FAULTS: &str = "set -e
  dd if=/dev/zero of=/swap.img bs=1M count=16 status=none; chmod 600 /swap.img; mkswap /swap.img
  echo '/swap.img none swap sw 0 0' >>/etc/fstab
  systemctl disable kubelet
  mv /etc/sysctl.d/k8s.conf /root/
  cp -p /etc/default/kubelet /etc/containerd/config.toml /root/
  echo KUBELET_EXTRA_ARGS=--network-plugin=cni >/etc/default/kubelet
  echo '[broken' >>/etc/containerd/config.toml";
/// The first stops a boot. The second is harmless, but nothing has shown that.
const TWO_FAULTS: &str = "set -e
  cp -p /etc/fstab /var/lib/kubelet/config.yaml /root/
  echo '/dev/absent /data ext4 defaults 0 2' >>/etc/fstab
  echo 'podsPerCore: 99' >>/var/lib/kubelet/config.yaml";

pub fn rolling(lab: &Lab) -> Result<()> {
    lab.describe(&json!({"rollout": {"timeout": "8m"}}))?;
    lab.write("note.sh", &format!("{BOOT_ID} >>/var/tmp/ran\n"))?;
    let before = lab.nodes.iter().map(|node| lab.on(node, BOOT_ID)).collect::<Result<Vec<_>>>()?;
    let watch = lab.spawn(&["bash", "-c", WATCH])?;

    let command = ["reboot", "--yes", "--run=note.sh"];
    let mut first = lab.start_burgee(&command)?;
    first.until_it_says("cp2  drain")?;
    first.signal("INT")?;
    first.wait()?.expect(1, &["stopped as asked"])?;
    lab.burgee(&command)?.expect(0, &["reboot-unfinished", "w1   reboot"])?;

    let seen = watch.said()?;
    let worst = seen.lines().find(|line| line.split(' ').count() > 2);
    ensure!(worst.is_none(), "two control-plane nodes were down together: {worst:?}");
    for node in lab.control_plane() {
        ensure!(seen.contains(node), "the watch never saw {node} down:\n{seen}");
    }
    for (node, old) in lab.nodes.iter().zip(&before) {
        let ran = lab.on(node, "cat /var/tmp/ran && rm /var/tmp/ran")?;
        ensure!(ran == *old, "the script was to run once on {node}, in the boot {old}, and ran in: {ran}");
        ensure!(lab.on(node, BOOT_ID)? != *old, "{node} has not rebooted");
    }
    let nodes = lab.kubectl(&["get", "nodes", "--no-headers"])?;
    ensure!(!nodes.contains("SchedulingDisabled"), "a node is left cordoned:\n{nodes}");
    lab.await_nodes()?;
    lab.on("cp1", "test ! -e /var/lib/burgee/reboot.json").context("the run's record is left").map(drop)
}

/// What `status` finds about the next boot, each as "code: message".
fn boot_findings(lab: &Lab) -> Result<Vec<String>> {
    let said = lab.burgee(&["status", "--format=json"])?.said;
    let status = serde_json::Deserializer::from_str(&said).into_iter::<Json>().next().and_then(|parsed| parsed.ok());
    let findings = status.as_ref().and_then(|it| it["findings"].as_array());
    let findings = findings.with_context(|| format!("status gave no findings:\n{said}"))?;
    let describe = |it: &Json| Some(format!("{}: {}", it["code"].as_str()?, it["message"].as_str()?));
    Ok(findings.iter().filter_map(describe).filter(|it| it.starts_with("boot-")).collect())
}

pub fn next_boot(lab: &Lab) -> Result<()> {
    lab.on("w1", FIVE_FAULTS)?;
    lab.on("cp1", TWO_FAULTS)?;
    let found = boot_findings(lab)?;
    let expected = [
        ("boot-swap", "/etc/fstab"),
        ("boot-unit", "kubelet"),
        ("boot-kernel", "ip_forward"),
        ("boot-config", "network-plugin"),
        ("boot-config", "containerd"),
        ("boot-mount", "/data"),
        ("boot-unloaded", "config.yaml"),
    ];
    for (code, words) in expected {
        ensure!(found.iter().any(|it| it.starts_with(code) && it.contains(words)), "no {code} of {words}: {found:#?}");
    }
    ensure!(found.len() == expected.len(), "status finds more than was planted: {found:#?}");
    lab.on("cp1", "mv /root/fstab /etc/ && mv /root/config.yaml /var/lib/kubelet/")?;
    lab.burgee(&["reboot", "--yes", "--node=w1"])?.expect(1, &["--allow boot-fails", "nothing was changed"])?;

    confirm_by_a_reboot(lab)?;
    let mend = "set -e; swapoff /swap.img; rm /swap.img; sed -i /swap.img/d /etc/fstab
      mv /root/k8s.conf /etc/sysctl.d/; sysctl --system >/dev/null; mv /root/kubelet /etc/default/
      systemctl enable kubelet; systemctl restart kubelet";
    lab.on("w1", mend)?;
    eventually("kube-proxy runs on w1 again", || {
        lab.on("w1", "curl -sf http://127.0.0.1:10256/healthz").map(|_| true)
    })?;
    lab.await_nodes()?;
    let left = boot_findings(lab)?;
    ensure!(left.is_empty(), "status still finds {left:#?}");
    Ok(())
}

/// One reboot shows each of the five faults on w1. Only containerd's is mended here.
fn confirm_by_a_reboot(lab: &Lab) -> Result<()> {
    let before = lab.on("w1", BOOT_ID)?;
    lab.on("w1", "systemd-run --on-active=1 --timer-property=AccuracySec=1s systemctl reboot")?;
    eventually("w1 has rebooted", || Ok(lab.on("w1", BOOT_ID)? != before))?;
    let has_logged = |unit: &str, words: &str| {
        let search = format!("journalctl -b -u {unit} -o cat | grep -i '{words}'");
        eventually(&format!("{unit} has logged `{words}`"), || lab.on("w1", &search).map(|_| true))
    };
    has_logged("containerd", "toml")?;
    let forwards = lab.on("w1", "cat /proc/sys/net/ipv4/ip_forward")?;
    ensure!(forwards == "0", "ip_forward is {forwards} after the reboot");
    lab.on("w1", "grep swap.img /proc/swaps").context("swap is off after the reboot")?;

    lab.on("w1", "mv /root/config.toml /etc/containerd/; systemctl reset-failed; systemctl restart containerd")?;
    let state = lab.on("w1", "systemctl show -p ActiveState --value kubelet")?;
    ensure!(state == "inactive", "the disabled kubelet is {state} after the reboot");
    lab.on("w1", "systemctl start --no-block kubelet")?;
    has_logged("kubelet", "unknown flag: --network-plugin")
}
