//! What was written is what runs.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::{merged, on_node};
use crate::lab::harness::{Lab, eventually};

const AUDIT_POLICY: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [create]}]\n";

pub fn settings(lab: &Lab) -> Result<()> {
    let bystanders = || -> Result<Vec<String>> {
        let etcd = lab.control_plane().map(|node| lab.pid(node, "etcd"));
        etcd.chain(lab.nodes.iter().filter(|node| *node != "w1").map(|node| lab.pid(node, "kubelet"))).collect()
    };
    let pids = bystanders()?;
    lab.write("audit.yaml", AUDIT_POLICY)?;
    lab.describe(&json!({
        "components": {
            "kube-apiserver": {"flags": {
                "default-not-ready-toleration-seconds": 10,
                "audit-policy-file": {"$file": "audit.yaml"},
                "audit-log-path": "/var/log/kubernetes/audit.log",
            }},
            "kube-scheduler": {"config": {"profiles": [{"schedulerName": "default-scheduler"}, {"schedulerName": "second"}]}},
            "kube-proxy": {"config": {"iptables": {"syncPeriod": "17s"}}},
        },
        "pools": {"pool-w1": {"components": {"kubelet": {"config": {"maxPods": 42}}}}},
    }))?;
    lab.burgee(&["plan", "--exit-code", "-o", "plan.json"])?.expect(3, &["default 300", "graceful-restart-1"])?;
    lab.burgee(&["apply", "--yes", "--plan", "plan.json"])?.expect(0, &[])?;

    ensure!(toleration(lab)? == "10");
    let name = format!("placed-{}", std::process::id());
    lab.kubectl(&[
        "run",
        &name,
        "--image=lab.invalid/busybox:1",
        r#"--overrides={"spec":{"schedulerName":"second"}}"#,
        "--",
        "sleep",
        "600",
    ])?;
    eventually("the second profile has placed a pod", || {
        Ok(!lab.kubectl(&["get", "pod", &name, "-o=jsonpath={.spec.nodeName}"])?.is_empty())
    })?;
    lab.kubectl(&["delete", "pod", &name, "--now", "--wait=false"])?;
    let is_audited = |node| lab.on(node, &format!("grep -q {name} /var/log/kubernetes/audit.log")).is_ok();
    ensure!(lab.control_plane().any(is_audited), "the pod is in no audit log");
    ensure!(lab.configz("w1")?["maxPods"] == 42 && lab.configz("w2")?["maxPods"] == 110);
    ensure!(lab.nodes.iter().all(|node| sync_period(lab, node).is_ok_and(|period| period == "17s")));
    ensure!(lab.kubectl(&["get", "-n=kube-system", "configmap/kubeadm-config", "-o=yaml"])?.contains("audit-log-path"));
    ensure!(bystanders()? == pids, "etcd or another pool's kubelet was restarted");

    lab.expect_no_changes()?;
    let files = lab.fingerprint()?;
    lab.burgee(&["apply", "--yes"])?.expect(0, &["No changes"])?;
    ensure!(lab.fingerprint()? == files, "a second apply changed a node");

    lab.describe(&json!({}))?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["--allow audit-log-off"])?;
    lab.burgee(&["apply", "--yes", "--allow", "audit-log-off"])?.expect(0, &[])?;
    ensure!(toleration(lab)? == "300" && lab.configz("w1")?["maxPods"] == 110 && sync_period(lab, "w1")? == "30s");
    ensure!(lab.on("cp1", "find /etc/kubernetes/burgee -type f")?.is_empty(), "unused files were left behind");
    lab.expect_no_changes()
}

/// What a new pod gets.
fn toleration(lab: &Lab) -> Result<String> {
    let seconds = r#"-o=jsonpath={.spec.tolerations[?(@.key=="node.kubernetes.io/not-ready")].tolerationSeconds}"#;
    lab.kubectl(&["run", "trial", "--image=lab.invalid/busybox:1", "--dry-run=server", seconds])
}

pub fn sync_period(lab: &Lab, node: &str) -> Result<Json> {
    let mut configz: Json = serde_json::from_str(&lab.on(node, "curl -sf http://127.0.0.1:10249/configz")?)?;
    Ok(configz["kubeproxy.config.k8s.io"]["SyncPeriod"].take())
}

pub fn secret_setting(lab: &Lab) -> Result<()> {
    const SECRET: &str = "correct-horse-battery-staple";
    lab.on("w1", "mkdir -p /var/lib/burgee/replaced/20200101T000000Z")?;
    let config = json!({"staticPodURLHeader": {"Authorization": [SECRET]}, "maxPods": 70});
    let applied = lab.apply(&json!({"components": {"kubelet": {"config": config}}}))?;
    let stored = lab.kubectl(&["get", "configmaps", "--all-namespaces", "-o=yaml"])?;
    ensure!(
        stored.contains("maxPods: 70") && !stored.contains(SECRET) && !applied.said.contains(SECRET),
        "it was shown"
    );
    ensure!(lab.configz("w1")?["staticPodURLHeader"].get("Authorization").is_some());
    let modes = lab
        .on("w1", &format!("grep -rlsF {SECRET} /etc /var/lib/burgee /var/lib/kubelet | xargs stat -c %a | sort -u"))?;
    ensure!(modes == "600", "the secret is in files with these modes: {modes}");
    ensure!(!lab.on("w1", "ls /var/lib/burgee/replaced")?.contains("20200101"), "an old copy was kept");
    lab.expect_no_changes()
}

pub fn text_and_secrets(lab: &Lab) -> Result<()> {
    const SECRET: &str = "correct-horse-battery-staple";
    const TEXT: &str = r#"it's "a b" $(touch /tmp/ran) `touch /tmp/ran` $HOME $$ %H \ #;"#;
    let lines = format!("{TEXT}\nsecond line");
    lab.write("tokens.csv", &format!("{SECRET},alice,1000\n"))?;
    lab.write("note.txt", &lines)?;
    let path = "/etc/a note; $(touch ran) 'x'.txt";
    let tokens = json!({"$file": "tokens.csv", "$secret": true});
    lab.describe(&merged([
        on_node("cp1", "kube-apiserver", json!({"env": {"NOTE": lines}, "flags": {"token-auth-file": tokens}})),
        json!({"controlPlane": {"components": {"kube-controller-manager": {"flags": {"cluster-name": lines}}}}}),
        on_node("w1", "kubelet", json!({"flags": {"lock-file": format!("/run/{}", TEXT.replace('/', "_"))}})),
        json!({"files": [{"from": "note.txt", "to": path}]}),
    ]))?;
    let planned = lab.burgee(&["plan", "--format=json", "-o", "plan.json"])?.expect(0, &[])?;

    // The brackets keep the pattern from matching its own command line.
    let watch = format!("while sleep 0.2; do grep -las '[c]{}' /proc/[0-9]*/cmdline; done >/root/seen", &SECRET[1..]);
    lab.on("cp1", &format!("systemd-run --unit=watch sh -c \"{watch}\""))?;
    let mut applying = lab.start_burgee(&["apply", "--yes"])?;
    while applying.child.try_wait()?.is_none() {
        for process in std::fs::read_dir("/proc")? {
            let words = std::fs::read(process?.path().join("cmdline")).unwrap_or_default();
            ensure!(!String::from_utf8_lossy(&words).contains(SECRET), "the secret is on a command line");
        }
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    let applied = applying.wait()?.expect(0, &[])?;
    ensure!(
        lab.on("cp1", "systemctl stop watch && cat /root/seen")?.is_empty(),
        "a command line on cp1 had the secret"
    );
    let stored = lab.kubectl(&["get", "configmaps", "--all-namespaces", "-o=yaml"])?;
    let saved = lab.read("plan.json")?;
    ensure!(
        ![planned.said, applied.said, stored, saved].iter().any(|text| text.contains(SECRET)),
        "the secret was shown"
    );
    let holders = lab.on(
        "cp1",
        &format!("grep -rlsF {SECRET} /etc /var/lib/burgee /var/log /run/burgee* /tmp | xargs stat -c %a"),
    )?;
    ensure!(holders == "600", "the secret is in files with these modes: {holders}");
    let whoami = format!("curl -sk -H 'Authorization: Bearer {SECRET}' https://127.0.0.1:6443/api/v1/nodes");
    ensure!(lab.on("cp1", &whoami)?.contains("alice"), "the token is not known");

    ensure!(lab.command_line("cp1", "kube-controller-manager")?.contains(&format!("--cluster-name={lines}")));
    ensure!(lab.on("cp1", "cat /proc/$(pgrep -x kube-apiserver)/environ")?.contains(&format!("NOTE={lines}\0")));
    ensure!(lab.command_line("w1", "kubelet")?.contains(&format!("--lock-file=/run/{}", TEXT.replace('/', "_"))));
    ensure!(lab.on("w1", &format!("cat {}", shlex::try_quote(path)?))? == lines);
    ensure!(lab.nodes.iter().all(|node| lab.on(node, "test ! -e /tmp/ran").is_ok()), "text was run as a command");
    lab.expect_no_changes()?;

    lab.describe(&on_node("w1", "kubelet", json!({"flags": {"lock-file": "/run/a\nb"}})))?;
    lab.burgee(&["apply", "--yes", "--allow=dropped-from-file"])?.expect(0, &[])?;
    ensure!(lab.on("w1", &format!("test ! -e {}", shlex::try_quote(path)?)).is_ok(), "the dropped file is left");
    ensure!(lab.command_line("w1", "kubelet")?.contains(&"--lock-file=/run/a\nb".into()));
    lab.expect_no_changes()
}
