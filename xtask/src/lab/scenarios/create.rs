//! Clusters made from bare nodes.

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use super::{merged, on_node};
use crate::lab::harness::{Lab, eventually, lab as lab_command, output};

/// kubeadm would sort these the other way round.
const ISSUERS: [&str; 2] = ["https://z.example.com", "https://kubernetes.default.svc.cluster.local"];

/// Settings of the kinds that a plain `kubeadm init` or `join` loses.
pub fn fragile_settings(lab: &Lab) -> Json {
    let mut all =
        json!({"components": {"kube-apiserver": {"flags": {"service-account-issuer": {"$prepend": [ISSUERS[0]]}}}}});
    for (number, node) in (201..).zip(&lab.nodes) {
        let own = match node.starts_with("cp") {
            true => on_node(node, "kube-apiserver", json!({"flags": {"max-requests-inflight": number}})),
            false => merged([
                on_node(node, "kubelet", json!({"flags": {"node-status-max-images": number, "runtime-cgroups": ""}})),
                json!({"pools": {format!("pool-{node}"): {"components": {"kubelet": {"config": {"maxPods": 42}}}}}}),
            ]),
        };
        json_patch::merge(&mut all, &own);
    }
    all
}

pub fn expect_fragile_settings(lab: &Lab, nodes: &[&str]) -> Result<()> {
    for (number, node) in (201..).zip(&lab.nodes).filter(|(_, node)| nodes.contains(&node.as_str())) {
        let config = lab.configz(node)?;
        if node.starts_with("cp") {
            let words = lab.command_line(node, "kube-apiserver")?;
            let issuers: Vec<_> = words.iter().filter_map(|it| it.strip_prefix("--service-account-issuer=")).collect();
            ensure!(issuers == ISSUERS && words.contains(&format!("--max-requests-inflight={number}")), "{words:?}");
            ensure!(config["maxPods"] == 110, "{node} got a pool's `maxPods`");
        } else {
            ensure!(config["maxPods"] == 42 && config["nodeStatusMaxImages"] == number, "{node}: {config}");
            ensure!(lab.command_line(node, "kubelet")?.contains(&"--runtime-cgroups=".into()));
        }
    }
    let states = lab.kubectl(&["get", "nodes", "--no-headers"])?;
    ensure!(states.lines().count() == nodes.len() && !states.contains("NotReady"), "{states}");
    let secrets = lab.kubectl(&["get", "secrets", "-n=kube-system", "-o=name"])?;
    ensure!(secrets.is_empty(), "a token or key was left: {secrets}");
    lab.expect_no_changes()
}

pub fn expect_no_proxy_of_any_kind(lab: &Lab, nodes: &[&str]) -> Result<()> {
    ensure!(!lab.kubectl(&["get", "daemonsets,configmaps", "-n=kube-system", "-o=name"])?.contains("kube-proxy"));
    for node in nodes {
        ensure!(lab.pid(node, "kube-proxy").is_err(), "kube-proxy runs on {node}");
        ensure!(
            lab.on(node, "grep -rli _proxy /etc/kubernetes/manifests").is_err(),
            "a manifest of {node} has a proxy"
        );
    }
    Ok(())
}

/// With these, kubeadm would put a proxy in each manifest, kubectl would delete nothing, and etcdctl would not start.
pub fn spoil_roots_environment(lab: &Lab) -> Result<()> {
    let spoil = r#"printf '%s\n' HTTPS_PROXY=http://127.0.0.1:9 KUBECTL_KUBERC=true ETCDCTL_ENDPOINTS=https://127.0.0.1:2379 >>/etc/environment
        echo 'Defaults env_keep += "HTTPS_PROXY KUBECTL_KUBERC ETCDCTL_ENDPOINTS"' >/etc/sudoers.d/spoilt
        mkdir -p /root/.kube
        echo '{apiVersion: kubectl.config.k8s.io/v1alpha1, kind: Preference,
          overrides: [{command: delete, flags: [{name: interactive, default: "true"}]}]}' | sed '1i---' >/root/.kube/kuberc"#;
    for node in &lab.nodes {
        lab.on(node, spoil)?;
        ensure!(output(lab_command(&["run", "ssh", node, "sudo env"]))?.contains("ETCDCTL_ENDPOINTS"));
    }
    Ok(())
}

pub fn and_join(lab: &Lab) -> Result<()> {
    spoil_roots_environment(lab)?;
    let marks = json!({"labels": {"node-role.kubernetes.io/edge": ""}, "taints": ["edge=true:NoExecute"]});
    let all = merged([
        fragile_settings(lab),
        json!({"components": {"kube-proxy": {"enabled": false}}, "pools": {"pool-w2": marks}}),
    ]);
    let without_w2 = &with_nulls(all.clone(), &["/pools/pool-w2"]);
    lab.describe(without_w2)?;
    everything_missing_is_named_first(lab)?;

    lab.create(without_w2)?;
    expect_fragile_settings(lab, &["cp1", "w1"])?;
    expect_no_proxy_of_any_kind(lab, &["cp1", "w1"])?;
    lab.burgee(&["create", "--yes"])?.expect(0, &["No changes"])?;

    lab.apply(&all)?;
    expect_fragile_settings(lab, &["cp1", "w1", "w2"])?;
    expect_no_proxy_of_any_kind(lab, &["cp1", "w1", "w2"])?;
    let node = lab.kubectl(&["get", "node", "w2", "-o=jsonpath={.metadata.labels}{.spec.taints}"])?;
    ensure!(node.contains("node-role.kubernetes.io/edge") && node.contains("NoExecute"), "{node}");

    lab.burgee(&["remove", "cp1", "--yes"])?.expect(1, &["removal-refused"])?;
    lab.burgee(&["remove", "w2", "--yes"])?.expect(0, &["drain"])?;
    lab.on("w2", "! ls -d /etc/kubernetes/kubelet.conf && ! ls -d /etc/kubernetes/burgee && ! ls -d /var/lib/burgee")?;
    lab.describe(without_w2)?;
    expect_fragile_settings(lab, &["cp1", "w1"])
}

/// Settings that take these parts out of the base file.
pub fn with_nulls(mut settings: Json, pointers: &[&str]) -> Json {
    pointers.iter().for_each(|pointer| *settings.pointer_mut(pointer).expect("every node has settings") = Json::Null);
    settings
}

fn everything_missing_is_named_first(lab: &Lab) -> Result<()> {
    lab.on("cp1", "mv /usr/bin/kubectl /root; systemd-run --unit=squatter socat TCP-LISTEN:2380,fork /dev/null")?;
    lab.on("w1", "systemctl stop containerd; mv /usr/bin/kubeadm /root; mkdir -p /var/lib/etcd/member")?;
    let before = lab.fingerprint()?;
    let lacks = ["kubectl is not installed", "port 2380", "no container runtime", "kubeadm is not", "holds etcd data"];
    lab.burgee(&["create", "--yes"])?.expect(1, &lacks)?;
    ensure!(lab.fingerprint()? == before, "a refused `create` changed a node");
    lab.on("cp1", "mv /root/kubectl /usr/bin; systemctl stop squatter")?;
    lab.on("w1", "systemctl start containerd; mv /root/kubeadm /usr/bin; rm -r /var/lib/etcd").map(drop)
}

/// Fails on a wrong endpoint, is cut off while a node joins, and is then finished with nothing reset.
pub fn resumed(lab: &Lab) -> Result<()> {
    let settings = fragile_settings(lab);
    let impatient =
        json!({"init": {"timeouts": {"kubernetesAPICall": "5s", "controlPlaneComponentHealthCheck": "45s"}}});
    lab.describe(&merged([settings.clone(), json!({"endpoint": "172.30.0.1:6444", "kubeadm": impatient})]))?;
    lab.burgee(&["create", "--yes"])?.expect(1, &["`kubeadm init` failed"])?;
    let authority = lab.on("cp1", "cat /etc/kubernetes/pki/ca.crt")?;

    lab.describe(&settings)?;
    let mut second = lab.start_burgee(&["create", "--yes"])?;
    second.until_it_says("cp2  join the control plane\n")?;
    second.until("cp2 has an etcd", || lab.on("cp2", "test -e /etc/kubernetes/manifests/etcd.yaml").is_ok())?;
    output(lab_command(&["kill", "cp2"]))?;
    drop(second);
    output(lab_command(&["start", "cp2"]))?;
    // Which files a power cut leaves empty is a matter of chance.
    lab.on("cp2", "cd /etc/kubernetes; truncate -s 0 admin.conf pki/apiserver.key manifests/kube-scheduler.yaml")?;
    let admin = "kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 5s";
    eventually("data is written", || Ok(lab.on("cp1", &format!("{admin} create configmap kept")).is_ok()))?;

    lab.create(&settings)?.expect(0, &["half joined"])?;
    lab.kubectl(&["get", "configmap", "kept"])?;
    ensure!(lab.on("cp2", "cat /etc/kubernetes/pki/ca.crt")? == authority, "the cluster was made anew");
    expect_fragile_settings(lab, &["cp1", "cp2", "w1"])
}

pub fn oldest(lab: &Lab) -> Result<()> {
    lab.create(&merged([fragile_settings(lab), json!({"components": {"kube-proxy": {"enabled": false}}})]))?;
    expect_fragile_settings(lab, &["cp1", "cp2", "w1"])?;
    expect_no_proxy_of_any_kind(lab, &["cp1", "cp2", "w1"])
}

/// etcd runs as a plain service on the worker. Only the first node holds its client files; the second gets copies.
pub fn external_etcd(lab: &Lab) -> Result<()> {
    let (url, tag) = (format!("https://{}:2379", lab.address("w1")), &lab.etcd);
    lab.on(
        "w1",
        &format!(
            "set -e; mkdir /opt/etcd; cd /opt/etcd; v=$(kubeadm version -o short)
        mkdir image; ctr -n k8s.io images mount registry.k8s.io/etcd:{tag} $PWD/image
        for name in etcd-ca etcd-server apiserver-etcd-client; do
          kubeadm init phase certs $name --cert-dir $PWD/pki --kubernetes-version $v
        done
        systemd-run --unit=outside $PWD/image/usr/bin/etcd --data-dir $PWD/data --listen-client-urls {url} \
          --advertise-client-urls {url} --client-cert-auth --trusted-ca-file $PWD/pki/etcd/ca.crt \
          --cert-file $PWD/pki/etcd/server.crt --key-file $PWD/pki/etcd/server.key"
        ),
    )?;
    let hand_over =
        "ssh root@w1 tar -cC /opt/etcd/pki etcd/ca.crt apiserver-etcd-client.crt apiserver-etcd-client.key |
        ssh root@cp1 'mkdir /etc/outside && tar -xC /etc/outside'";
    output(lab_command(&["run", "sh", "-c", hand_over]))?;
    let external = json!({
        "endpoints": [url], "caFile": "/etc/outside/etcd/ca.crt",
        "certFile": "/etc/outside/apiserver-etcd-client.crt", "keyFile": "/etc/outside/apiserver-etcd-client.key",
    });
    let mut settings = merged([fragile_settings(lab), json!({"kubeadm": {"cluster": {"dns": {"disabled": true}}}})]);
    settings["kubeadm"]["cluster"]["etcd"] = json!({"local": null, "external": external});
    lab.create(&settings)?;
    expect_fragile_settings(lab, &["cp1", "cp2", "w1"])?;
    ensure!(lab.pid("cp1", "etcd").is_err() && lab.pid("cp2", "etcd").is_err() && lab.is_serving("cp2"));
    ensure!(lab.kubectl(&["get", "deployments", "-A", "-o=name"])?.is_empty(), "CoreDNS was installed");

    lab.on("cp1", "mkdir -p /var/lib/etcd/member")?;
    lab.burgee(&["remove", "cp1", "--yes"])?.expect(0, &[])?;
    lab.on("cp1", "test -d /var/lib/etcd/member").context("the reset took an external etcd's data")?;
    lab.describe(&with_nulls(settings, &["/controlPlane/nodes/cp1"]))?;
    expect_fragile_settings(lab, &["cp2", "w1"])
}

pub fn dual_stack(lab: &Lab) -> Result<()> {
    let second = |node: &str| lab.address(node).replace("172.30.0.", "fd00::");
    for node in &lab.nodes {
        let forward = "sysctl -q net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.forwarding=1";
        lab.on(node, &format!("{forward}; ip address add {}/64 dev eth0 nodad", second(node)))?;
    }
    let own = |node: &str| json!({"nodes": {node: {"address": [lab.address(node), second(node)]}}});
    let network = json!({"podSubnet": "10.244.0.0/16,fd00:1::/56", "serviceSubnet": "10.96.0.0/16,fd00:2::/112"});
    let layout = json!({"network": network, "controlPlane": own("cp1"), "pools": {"pool-w1": own("w1")}});
    lab.create(&merged([fragile_settings(lab), layout]))?;
    expect_fragile_settings(lab, &["cp1", "w1"])?;
    for node in &lab.nodes {
        let found = lab.kubectl(&["get", "node", node, "-o=jsonpath={.status.addresses}{.spec.podCIDRs}"])?;
        ensure!(
            [&lab.address(node), &second(node), "10.244.", "fd00:1:"].iter().all(|it| found.contains(it)),
            "{found}"
        );
    }
    Ok(())
}
