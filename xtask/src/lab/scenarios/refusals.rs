//! What must be refused, with its cause, before any node changes.

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};

use super::{merged, on_node};
use crate::lab::harness::Lab;

fn api_flags(flags: Json) -> Json {
    json!({"components": {"kube-apiserver": {"flags": flags}}})
}

fn worker(settings: Json) -> Json {
    json!({"pools": {"pool-w1": {"nodes": {"w1": settings}}}})
}

pub fn bad_input(lab: &Lab) -> Result<()> {
    lab.on("w1", "for user in plain asks; do id $user || useradd -M $user; done; echo asks:sesame | chpasswd")?;
    lab.on("w1", "echo 'asks ALL=(ALL) ALL' >/etc/sudoers.d/asks")?;
    lab.write("forgetful", "UserKnownHostsFile /dev/null\nGlobalKnownHostsFile /dev/null\n")?;
    let files = lab.fingerprint()?;
    let change = api_flags(json!({"v": 2}));
    for (settings, code, cause) in [
        (worker(json!({"ssh": {"port": 2222}})), 2, "w1: cannot connect"),
        (worker(json!({"ssh": {"configFile": "forgetful"}})), 2, "w1: the host key is not known"),
        (worker(json!({"ssh": {"user": "nobody-here"}})), 2, "w1: the login was refused"),
        (worker(json!({"ssh": {"user": "plain"}})), 2, "w1: cannot become root"),
        (api_flags(json!({"token-auth-file": "/etc/absent.csv"})), 1, "missing-path"),
        (api_flags(json!({"authorization-mode": {"$unset": true}})), 1, "AlwaysAllow"),
        (json!({"kubernetes": "1.33.3"}), 1, "write `kubernetes: 1.33.4`"),
        (json!({"kubeadm": {"cluster": {"etcd": {"local": {"peerCertSANs": ["cp9"]}}}}}), 1, "peerCertSANs` differs"),
        (json!({"endpoint": "172.30.0.1:6444"}), 1, "does not answer at https://172.30.0.1:6444"),
    ] {
        lab.describe(&merged([change.clone(), settings]))?;
        lab.burgee(&["apply", "--yes"])?.expect(code, &[cause])?;
    }
    lab.describe(&worker(json!({"ssh": {"host": "cp1"}})))?;
    lab.burgee(&["plan"])?.expect(1, &["calls `w1` is the node `cp1`"])?;
    lab.describe(&change)?;
    lab.burgee(&["apply"])?.expect(2, &["--yes"])?;
    lab.burgee(&["plan"])?.expect(0, &["+ v: 2"])?;

    lab.describe(&worker(json!({"ssh": {"user": "asks"}})))?;
    lab.burgee(&["plan"])?.expect(2, &["--ask-sudo"])?;
    for (password, code, words) in [("wrong", 2, "cannot become root"), ("sesame", 0, "No changes")] {
        // `script` gives burgee a terminal.
        let typed =
            format!("(sleep 3; echo {password}) | script -qec './burgee plan cluster.yaml --ask-sudo' /dev/null");
        lab.spawn(&["sh", "-c", &typed])?.wait()?.expect(code, &[words])?;
    }
    ensure!(lab.fingerprint()? == files, "a node was changed");
    Ok(())
}

pub fn risks(lab: &Lab) -> Result<()> {
    lab.apply(&worker(json!({"components": {"kubelet": {"config": {"maxPods": 90}}}})))?;
    lab.describe(&worker(json!({"components": {"kubelet": {"config": {"maxPods": 80}}}})))?;
    lab.burgee(&["plan", "-o", "plan.json"])?.expect(0, &[])?;
    lab.on("w1", "echo '# edited' >>/etc/default/kubelet")?;
    let files = lab.fingerprint()?;
    lab.burgee(&["apply", "--yes", "--plan", "plan.json"])?.expect(1, &["stale-plan", "files on w1"])?;

    let kubelet = |config| on_node("cp1", "kubelet", json!({"config": config}));
    for (settings, code) in [
        (api_flags(json!({"service-account-issuer": "https://oidc.example.com"})), "issuer-replaced"),
        (api_flags(json!({"etcd-prefix": "/other"})), "etcd-data"),
        (json!({"kubeadm": {"cluster": {"etcd": {"local": {"dataDir": "/var/lib/empty"}}}}}), "etcd-data"),
        (api_flags(json!({"authorization-mode": ["RBAC"]})), "node-authorizer-dropped"),
        (json!({"network": {"serviceSubnet": "10.100.0.0/16"}}), "subnet-changed"),
        (kubelet(json!({"cgroupDriver": "cgroupfs"})), "cgroup-driver-changed"),
        (kubelet(json!({"maxPods": 2})), "max-pods-below-running"),
        (json!({"kubeadm": null}), "unwritten-field"),
        (json!({"name": "another"}), "cluster-name-differs"),
    ] {
        lab.describe(&settings)?;
        lab.burgee(&["apply", "--yes"])?.expect(1, &[&format!("--allow {code}")])?;
    }

    // A script that only names a version stands in for a new package. Nothing starts it.
    lab.describe(&worker(json!({"components": {"kubelet": {"config": {"maxPods": 80}}}})))?;
    lab.on("w1", "cd /usr/bin; mv kubelet kubelet.real; echo 'echo Kubernetes v1.32.3' >kubelet; chmod +x kubelet")?;
    let planned = lab.burgee(&["plan"]);
    lab.on("w1", "mv /usr/bin/kubelet.real /usr/bin/kubelet")?;
    planned?.expect(0, &["kubelet-replaced", "starts 1.32.3"])?;
    ensure!(lab.fingerprint()? == files, "a node was changed");
    Ok(())
}
