//! Upgrades, with packages from the lab's repository and images from its registry.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::create::{expect_fragile_settings, expect_no_proxy_of_any_kind, fragile_settings};
use super::{adopt, merged, prepared};
use crate::lab::harness::{Client, Lab, Running, Start, VERSION, lab as lab_command, output};

pub const NEXT: &str = "1.34.3";
pub const MINORS: [&str; 6] = ["1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", NEXT];

pub const CREATED: Start = Start::Saved("created", |lab| lab.create(&without_kube_proxy(lab)).map(drop));
/// Nothing is written, not even etcd's tag.
pub const STOCK: Start = Start::Saved("stock", |_| output(lab_command(&["kubeadm", "1", ""])).map(drop));

pub fn prepare_next() -> Result<()> {
    output(lab_command(&["prepare", NEXT])).map(drop)
}

pub fn prepare_every_minor() -> Result<()> {
    output(lab_command(&[&["prepare"][..], &MINORS].concat())).map(drop)
}

fn without_kube_proxy(lab: &Lab) -> Json {
    merged([
        fragile_settings(lab),
        json!({"presets": ["graceful-restart-1"], "components": {"kube-proxy": {"enabled": false}}}),
    ])
}

/// The lab has no etcd 3.6, which kubeadm 1.34 would install.
pub fn to_next(lab: &Lab) -> Result<Json> {
    let etcd = json!({"cluster": {"etcd": {"local": {"imageTag": lab.later_etcd}}}});
    Ok(merged([prepared::hook(lab)?, json!({"kubernetes": NEXT, "kubeadm": etcd})]))
}

fn write_data(lab: &Lab) -> Result<()> {
    lab.kubectl(&["create", "secret", "generic", "kept", "--from-literal=written=before"]).map(drop)
}

/// Asks the processes for their versions, and each API server for the data.
fn expect_version(lab: &Lab, version: &str) -> Result<()> {
    for node in &lab.nodes {
        let programs: &[&str] = match node.starts_with("cp") {
            true => &["kubelet", "kube-apiserver", "kube-controller", "kube-scheduler"],
            false => &["kubelet"],
        };
        for program in programs {
            let said = lab.on(node, &format!("/proc/$(pgrep -x {program})/exe --version"))?;
            ensure!(said.ends_with(&format!("v{version}")), "{program} on {node} is {said}");
        }
        lab.on(node, "test ! -e /var/lib/burgee/upgrade.json")?;
    }
    for node in lab.control_plane() {
        let server = format!("--server=https://{}:6443", lab.address(node));
        ensure!(
            lab.kubectl(&[&server, "get", "secret", "kept", "-o=go-template={{base64decode .data.written}}"])?
                == "before"
        );
    }
    let states = lab.kubectl(&["get", "nodes", "--no-headers"])?;
    ensure!(states.matches(" Ready ").count() == lab.nodes.len(), "{states}");
    lab.expect_no_changes()
}

fn expect_later_etcd(lab: &Lab) -> Result<()> {
    for node in lab.control_plane() {
        let said = lab.on(node, "/proc/$(pgrep -x etcd)/exe --version")?;
        ensure!(said.contains(lab.later_etcd.trim_end_matches("-0")), "{node} has {said}");
    }
    Ok(())
}

pub fn highly_available(lab: &Lab) -> Result<()> {
    write_data(lab)?;
    for node in &lab.nodes {
        ensure!(!lab.on(node, "ctr -n k8s.io images list --quiet")?.contains(NEXT), "{node} has nothing to pull");
    }
    lab.describe(&merged([without_kube_proxy(lab), to_next(lab)?]))?;
    let (client, began) = (Client::start(lab, 2)?, Instant::now());
    let upgraded = lab.burgee(&["upgrade", "--yes"])?.expect(0, &[])?;
    let (counted, seconds) = (client.stop()?, began.elapsed().as_secs());
    println!("the upgrade took {seconds} s, and {} of {} requests failed", counted.failures, counted.requests);
    ensure!(!upgraded.said.contains("probe-port"), "kubeadm's own edits are not folded away");

    expect_version(lab, NEXT)?;
    expect_later_etcd(lab)?;
    let nodes: Vec<&str> = lab.nodes.iter().map(String::as_str).collect();
    expect_fragile_settings(lab, &nodes)?;
    expect_no_proxy_of_any_kind(lab, &nodes)
}

pub fn every_minor(lab: &Lab) -> Result<()> {
    write_data(lab)?;
    let adopted = adopt::adopt(lab, "adopt-stock", &[MINORS[0]])?;
    ensure!(!adopted.contains("etcd"), "kubeadm's own etcd was written down:\n{adopted}");
    let hook = burgee::source::to_yaml(&prepared::hook(lab)?);
    let settings =
        "components:\n  kube-apiserver: {flags: {max-requests-inflight: 201}}\n  kubelet: {config: {maxPods: 42}}\n";
    for version in &MINORS[1..] {
        let mut file = adopted.replace(MINORS[0], version) + &hook + settings;
        if *version == NEXT {
            file += &format!("kubeadm: {{cluster: {{etcd: {{local: {{imageTag: {}}}}}}}}}\n", lab.later_etcd);
        }
        lab.write("cluster.yaml", &file)?;
        lab.burgee(&["upgrade", "--yes"])?.expect(0, &[])?;
        expect_version(lab, version)?;
        ensure!(lab.command_line("cp1", "kube-apiserver")?.contains(&"--max-requests-inflight=201".into()));
        ensure!(lab.configz("w1")?["maxPods"] == 42);
        expect_pruned(lab, version)?;
        ensure!(lab.on("w1", "/proc/$(pgrep -x kube-proxy)/exe --version")?.ends_with(version));
    }
    expect_later_etcd(lab)
}

/// Runs the command again, for as long as it is refused because what broke off has not ended or come back.
fn again_until(lab: &Lab, words: &str) -> Result<Running> {
    let deadline = Instant::now() + Duration::from_secs(360);
    loop {
        let mut running = lab.start_burgee(&["upgrade", "--yes"])?;
        match running.until_it_says(words) {
            Ok(()) => return Ok(running),
            Err(error) => {
                let said = running.said()?;
                let must_wait = said.contains("upgrade-blocked") || said.contains("is locked by");
                ensure!(must_wait && Instant::now() < deadline, error);
            }
        }
        std::thread::sleep(Duration::from_secs(10));
    }
}

pub fn interrupted(lab: &Lab) -> Result<()> {
    const APPLY: &str = "cp1  run kubeadm upgrade apply";
    let is_new = |pod: &str| lab.on("cp1", &format!("grep -q :v{NEXT} /etc/kubernetes/manifests/{pod}.yaml")).is_ok();
    write_data(lab)?;
    depart_from_kubeadm(lab)?;
    lab.describe(&to_next(lab)?)?;

    let mut running = again_until(lab, APPLY)?;
    running.until("the API server's manifest is new", || is_new("kube-apiserver"))?;
    output(lab_command(&["kill", "cp1"]))?;
    output(lab_command(&["start", "cp1"]))?;
    let cut = running.wait()?.expect(1, &["the prepare hook", "again"])?;
    ensure!(!cut.said.contains("\\u{1b}"), "{}", cut.said);
    // kubeadm has just renewed this key. Whether the cut leaves it empty, and so the API down, is a matter of chance.
    lab.on("cp1", "truncate -s 0 /etc/kubernetes/pki/apiserver.key; pkill -KILL -x kube-apiserver || true")?;

    let mut running = again_until(lab, APPLY)?;
    running.until("the controller manager's manifest is new", || is_new("kube-controller-manager"))?;
    running.signal("KILL")?;
    ensure!(running.wait()?.code.is_none(), "the kill came too late");

    let running = again_until(lab, "w1   run kubeadm upgrade node")?;
    output(lab_command(&["cut", "w1"]))?;
    let pulled = running.wait();
    output(lab_command(&["mend", "w1"]))?;
    pulled?.expect(1, &["w1", "again"])?;

    again_until(lab, "done in")?.wait()?.expect(0, &[])?;
    expect_version(lab, NEXT)?;
    expect_later_etcd(lab)?;
    expect_departures(lab)?;
    expect_pruned(lab, NEXT)
}

const RESOLVER: &str = "/run/systemd/resolve/resolv.conf";
const CLUSTER_INFO_READERS: &str = "rolebinding/kubeadm:bootstrap-signer-clusterinfo";

/// Three things that `kubeadm upgrade` would undo.
fn depart_from_kubeadm(lab: &Lab) -> Result<()> {
    let resolver =
        format!("install -D /etc/resolv.conf {RESOLVER}; echo resolvConf: {RESOLVER} >>/var/lib/kubelet/config.yaml");
    lab.on("w1", &format!("{resolver}; sleep 1; systemctl restart kubelet"))?;
    lab.kubectl(&["delete", "-n=kube-public", CLUSTER_INFO_READERS])?;
    let edit = "kubectl get -n kube-system configmap kube-proxy -o yaml | sed s/172.30.0.1:/172.30.0.11:/ | kubectl replace -f -";
    output(lab_command(&["run", "sh", "-c", edit])).map(drop)
}

fn expect_departures(lab: &Lab) -> Result<()> {
    ensure!(lab.configz("w1")?["resolvConf"] == RESOLVER, "w1 has lost its resolver");
    ensure!(lab.kubectl(&["get", "-n=kube-public", CLUSTER_INFO_READERS, "--ignore-not-found"])?.is_empty());
    ensure!(lab.kubectl(&["get", "-n=kube-system", "configmap/kube-proxy", "-o=yaml"])?.contains("172.30.0.11:6443"));
    Ok(())
}

fn expect_pruned(lab: &Lab, version: &str) -> Result<()> {
    let snapshots = lab.on("cp1", "ls /var/lib/burgee/snapshots")?;
    ensure!(snapshots.lines().count() == 1 && snapshots.ends_with(&format!("before-{version}.db")), "{snapshots}");
    let backups = lab.on("cp1", "ls /etc/kubernetes/tmp")?;
    ensure!(!backups.contains("backup-etcd"), "{backups}");
    Ok(())
}

/// Each of these would stop a plain upgrade after the control plane's packages were replaced.
pub fn finds_out_first(lab: &Lab) -> Result<()> {
    let container = json!({"name": "app", "image": "lab.invalid/busybox:1", "command": ["sleep", "9999"],
        "volumeMounts": [{"name": "work", "mountPath": "/work"}]});
    let pod = json!({"containers": [container], "volumes": [{"name": "work", "emptyDir": {}}], "terminationGracePeriodSeconds": 0});
    let labels = json!({"app": "guarded"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let deployment =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "guarded"}, "spec": spec});
    lab.write("guarded.json", &deployment.to_string())?;
    lab.spawn(&["kubectl", "create", "-f", "guarded.json"])?.wait()?.expect(0, &[])?;
    lab.kubectl(&["create", "poddisruptionbudget", "guarded", "--selector=app=guarded", "--min-available=1"])?;
    lab.kubectl(&[
        "wait",
        "--for=jsonpath={.status.currentHealthy}=1",
        "poddisruptionbudget/guarded",
        "--timeout=120s",
    ])?;
    lab.describe(&to_next(lab)?)?;
    let named = ["--allow drain-blocked", "--allow emptydir-data", "default/guarded", "nothing was changed"];
    lab.burgee(&["upgrade", "--yes"])?.expect(1, &named)?;
    lab.kubectl(&["delete", "deployment,poddisruptionbudget", "guarded", "--cascade=foreground"])?;

    let corefile = |edit: &str| {
        let script =
            format!("kubectl get -n kube-system configmap coredns -o yaml | sed '{edit}' | kubectl replace -f -");
        output(lab_command(&["run", "sh", "-c", &script]))
    };
    corefile("s/^\\( *\\)loop$/&\\n\\1bind 0.0.0.0/")?;
    lab.burgee(&["upgrade", "--yes"])?.expect(1, &["upgrade-check", "cannot migrate `bind`"])?;
    corefile("/bind 0.0.0.0/d")?;

    let hosts = "/etc/containerd/certs.d/registry.k8s.io/hosts.toml";
    lab.on("w1", &format!("sed -i s/:5000/:5001/ {hosts}"))?;
    let failed = lab.burgee(&["upgrade", "--yes"]);
    lab.on("w1", &format!("sed -i s/:5001/:5000/ {hosts}"))?;
    failed?.expect(1, &["cannot be had", "w1 cannot get registry.k8s.io/pause:", "This run has changed nothing"])?;
    for node in &lab.nodes {
        ensure!(lab.on(node, "kubeadm version -o short")? == format!("v{VERSION}"), "{node} has a new kubeadm");
    }
    Ok(())
}
