//! Hand edits are seen, mended and kept.

use anyhow::{Result, ensure};
use serde_json::json;

use super::on_node;
use super::settings::sync_period;
use crate::lab::harness::{Lab, eventually};

const SCHEDULER: &str = "/etc/kubernetes/manifests/kube-scheduler.yaml";

fn add_flag(component: &str, flag: &str) -> String {
    format!("sed 's|^    - {component}$|&\\n    - {flag}|' /etc/kubernetes/manifests/{component}.yaml")
}

fn edit_manifest(lab: &Lab, component: &str, flag: &str) -> Result<String> {
    let edit = add_flag(component, flag);
    lab.on(
        "cp1",
        &format!(
            "{edit} >/etc/kubernetes/edited && mv /etc/kubernetes/edited /etc/kubernetes/manifests/{component}.yaml"
        ),
    )
}

pub fn drift(lab: &Lab) -> Result<()> {
    edit_manifest(lab, "kube-controller-manager", "--concurrent-deployment-syncs=7")?;
    lab.on(
        "cp1",
        &format!(
            "{} >/etc/kubernetes/edited && mv /etc/kubernetes/edited {SCHEDULER}.bak",
            add_flag("kube-scheduler", "--v=3")
        ),
    )?;
    lab.on("w1", "echo 'KUBELET_EXTRA_ARGS=--max-pods=33' >/etc/default/kubelet && echo 'podsPerCore: 50' >>/var/lib/kubelet/config.yaml")?;
    lab.on("w1", "mkdir -p /etc/systemd/system/kubelet.service.d && cd /etc/systemd/system/kubelet.service.d &&
        printf '[Service]\\nEnvironment=\"KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --event-qps=7\"\\n' >20-hand.conf &&
        systemctl daemon-reload && systemctl restart kubelet")?;
    for (name, from, to) in [
        ("kube-proxy", "enableProfiling: false", "enableProfiling: true"),
        ("kubelet-config", "healthzPort: 10248", "healthzPort: 10247"),
    ] {
        let kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system";
        lab.on(
            "cp1",
            &format!("{kubectl} get configmap {name} -o yaml | sed 's/{from}/{to}/' | {kubectl} replace -f -"),
        )?;
    }
    eventually("the stray manifest runs", || Ok(lab.command_line("cp1", "kube-scheduler")?.contains(&"--v=3".into())))?;
    let seen = [
        "concurrent-deployment-syncs: 7",
        "kube-scheduler.yaml.bak",
        "- v: 3",
        "/maxPods: 33",
        "/podsPerCore: 50",
        "/eventRecordQPS: 7",
        "/enableProfiling",
        "10247",
    ];
    lab.burgee(&["plan", "--exit-code"])?.expect(3, &seen)?;

    lab.apply(&json!({}))?;
    lab.expect_no_changes()?;
    let configz = lab.configz("w1")?;
    ensure!(configz["maxPods"] == 110 && configz["eventRecordQPS"] == 50 && configz["podsPerCore"].is_null());
    ensure!(!lab.command_line("cp1", "kube-scheduler")?.contains(&"--v=3".into()) && sync_period(lab, "w1")? == "30s");
    let edits = [
        ("cp1", "syncs=7"),
        ("cp1", "v=3"),
        ("cp1", "10247"),
        ("w1", "max-pods=33"),
        ("w1", "event-qps=7"),
        ("w1", "podsPerCore"),
    ];
    for (node, edit) in edits {
        ensure!(lab.on(node, &format!("grep -rqF {edit} /var/lib/burgee/replaced")).is_ok(), "no copy holds `{edit}`");
    }

    // The file and the node now agree, but the kubelet has not read its config since.
    lab.on(
        "w1",
        "rm /etc/systemd/system/kubelet.service.d/20-hand.conf; echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml",
    )?;
    lab.apply(&on_node("w1", "kubelet", json!({"config": {"maxPods": 77}})))?
        .expect(0, &["+ /maxPods: 77", "1 change on 1 node"])?;
    ensure!(lab.configz("w1")?["maxPods"] == 77);
    Ok(())
}

/// Kubespray's unit, its own environment and config files, and binaries in /usr/local/bin.
pub fn kubespray_layout(lab: &Lab) -> Result<()> {
    lab.on("w1", r#"set -e
        mv /usr/bin/kubelet /usr/bin/kubeadm /usr/local/bin
        mv /usr/lib/systemd/system/kubelet.service.d /root/drop-ins
        cp /var/lib/kubelet/config.yaml /etc/kubernetes/kubelet-config.yaml
        printf '%s\n' 'KUBELET_HOSTNAME="--hostname-override=w1"' '' \
          'KUBELET_ARGS="--config=/etc/kubernetes/kubelet-config.yaml \' '--kubeconfig=/etc/kubernetes/kubelet.conf \' \
          '--container-runtime-endpoint=unix:///var/run/containerd/containerd.sock \' ' "' >/etc/kubernetes/kubelet.env
        printf '%s\n' '[Service]' 'EnvironmentFile=-/etc/kubernetes/kubelet.env' 'ExecStart=/usr/local/bin/kubelet \' \
          '	$KUBELET_HOSTNAME \' '	$KUBELET_ARGS \' '	$KUBELET_CLOUDPROVIDER' 'Restart=always' >/etc/systemd/system/kubelet.service
        systemctl daemon-reload; systemctl restart kubelet"#)?;
    let proved = (|| {
        lab.expect_no_changes()?;
        lab.apply(&on_node(
            "w1",
            "kubelet",
            json!({"config": {"maxPods": 55}, "flags": {"runtime-cgroups": "/system.slice/containerd.service"}}),
        ))?;
        ensure!(lab.configz("w1")?["maxPods"] == 55);
        ensure!(
            lab.command_line("w1", "kubelet")?.contains(&"--runtime-cgroups=/system.slice/containerd.service".into())
        );
        lab.expect_no_changes()
    })();
    lab.on("w1", "mv /usr/local/bin/kubelet /usr/local/bin/kubeadm /usr/bin && mv /root/drop-ins /usr/lib/systemd/system/kubelet.service.d &&
        rm /etc/systemd/system/kubelet.service && systemctl daemon-reload && systemctl restart kubelet")?;
    proved
}

/// The kubelet has not read an edit that the file agrees with, so the risk and the way back are still to come.
pub fn edited_kubelet(lab: &Lab) -> Result<()> {
    lab.on(
        "w1",
        "printf '%s\\n' 'cpuManagerPolicy: static' 'reservedSystemCPUs: \"0\"' >>/var/lib/kubelet/config.yaml",
    )?;
    lab.describe(&on_node(
        "w1",
        "kubelet",
        json!({"config": {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}}),
    ))?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["--allow resource-policy-changed", "drain"])?;

    lab.on(
        "w1",
        "echo nonsense >/etc/kubernetes/bad.crt; cd /var/lib/kubelet; sed -i -e '/^cpuManagerPolicy/d' \
        -e '/^reservedSystemCPUs/d' -e 's|clientCAFile: .*|clientCAFile: /etc/kubernetes/bad.crt|' config.yaml",
    )?;
    let config = json!({"authentication": {"x509": {"clientCAFile": "/etc/kubernetes/bad.crt"}}});
    lab.describe(&on_node("w1", "kubelet", json!({"config": config})))?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["w1: kubelet has exited", "w1 is as it was"])?;
    ensure!(lab.configz("w1")?["authentication"]["x509"]["clientCAFile"] == "/etc/kubernetes/pki/ca.crt");
    lab.apply(&json!({}))?;
    lab.expect_no_changes()
}

/// burgee is killed in the middle of a change to kube-proxy, and the API server is then broken by hand.
pub fn repair_past_kube_proxy(lab: &Lab) -> Result<()> {
    lab.describe(&json!({"components": {"kube-proxy": {"config": {"iptables": {"syncPeriod": "17s"}}}}}))?;
    let mut applying = lab.start_burgee(&["apply", "--yes"])?;
    applying.until_it_says("wait for kube-proxy on every node")?;
    applying.signal("KILL")?;
    lab.on("cp1", "test -d /var/lib/burgee/pending")?;
    edit_manifest(lab, "kube-apiserver", "--no-such-flag=1")?;
    eventually("the API server is gone", || Ok(lab.pid("cp1", "kube-apiserver").is_err()))?;
    lab.burgee(&["apply", "--yes"])?.expect(0, &["no-such-flag"])?;
    ensure!(lab.is_serving("cp1"));
    lab.burgee(&["apply", "--yes"])?.expect(0, &[])?;
    ensure!(sync_period(lab, "w1")? == "17s" && sync_period(lab, "cp1")? == "17s");
    lab.expect_no_changes()
}

/// A hand edit has taken an API server down, and its kubelet has restarted since.
pub fn repair(lab: &Lab) -> Result<()> {
    edit_manifest(lab, "kube-apiserver", "--no-such-flag=1")?;
    eventually("the API server is gone", || Ok(lab.pid("cp1", "kube-apiserver").is_err()))?;
    lab.on("cp1", "systemctl restart kubelet")?;
    lab.apply(&json!({}))?.expect(0, &["no-such-flag"])?;
    ensure!(lab.is_serving("cp1"));
    lab.expect_no_changes()
}
