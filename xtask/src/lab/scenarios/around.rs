//! Hooks, addons, the proxy and the variants.

use anyhow::{Result, ensure};
use serde_json::json;

use super::settings::sync_period;
use crate::lab::harness::{Lab, eventually, root};

/// A pod network as the lab needs it: it puts the node's own network file back.
const NETWORK: &str = "apiVersion: apps/v1
kind: DaemonSet
metadata: {name: network, namespace: trial}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata: {labels: {app: network}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 0
      tolerations: [{operator: Exists}]
      volumes: [{name: cni, hostPath: {path: /etc/cni}}]
      containers:
      - name: install
        image: lab.invalid/busybox:1
        command: [sh, -c, 'cp /cni/10-lab.conflist /cni/net.d/; sleep 9999']
        volumeMounts: [{name: cni, mountPath: /cni}]
";
const APP: &str = "apiVersion: example.com/v1
kind: Widget
metadata: {name: one, namespace: trial}
spec: {size: 1}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: trial}
stringData: {word: first-horse}
---
apiVersion: v1
kind: Namespace
metadata: {name: trial}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}
";

pub fn addons(lab: &Lab) -> Result<()> {
    let readiness =
        || lab.kubectl(&["get", "node/w1", r#"-o=jsonpath={.status.conditions[?(@.type=="Ready")].status}"#]);
    let size = || lab.kubectl(&["get", "-n=trial", "widget/one", "-o=jsonpath={.spec.size}"]);
    lab.on("w1", "mv /etc/cni/net.d/10-lab.conflist /etc/cni/ && systemctl restart containerd")?;
    eventually("w1 is not Ready", || Ok(readiness()? == "False"))?;
    lab.write("network.yaml", NETWORK)?;
    lab.write("app.yaml", &APP.replace('\n', "\r\n"))?;
    lab.apply(&json!({"addons": ["network.yaml", "app.yaml"]}))?.expect(0, &["Widget trial/one: created"])?;
    eventually("w1 is Ready", || Ok(readiness()? == "True"))?;
    let managers = ["get", "-n=trial", "secret/login", "-o=jsonpath={.metadata.managedFields[*].manager}"];
    ensure!(size()? == "1" && lab.kubectl(&managers)? == "burgee");
    lab.expect_no_changes()?;

    lab.kubectl(&["patch", "-n=trial", "widget/one", "--type=merge", r#"--patch={"spec":{"size":7}}"#])?;
    lab.write("app.yaml", &APP.replace("first-horse", "second-horse"))?;
    let applied = lab.burgee(&["apply", "--yes"])?.expect(0, &["/spec/size: 7 -> 1", "(new secret)", "2 changes"])?;
    // "Zmlyc3Qt" and "c2Vjb25k" start the two words in base64.
    ensure!(!["horse", "Zmlyc3Qt", "c2Vjb25k"].iter().any(|it| applied.said.contains(it)), "{}", applied.said);
    ensure!(size()? == "1");
    lab.expect_no_changes()?;

    lab.write("network.yaml", &NETWORK.replace("hostNetwork", "hostNetwrok"))?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["addon-refused", "network.yaml:1", "hostNetwrok"])?;

    // The namespace and the definition take their contents with them.
    lab.describe(&json!({}))?;
    lab.burgee(&["apply", "--yes", "--allow=dropped-from-file,contents-deleted"])?
        .expect(0, &["Widget trial/one: listed -> deleted"])?;
    let objects = ["daemonset/network", "secret/login", "crd/widgets.example.com"];
    let left = lab.kubectl(&[&["get", "-n=trial", "--ignore-not-found", "-o=name"][..], &objects[..]].concat())?;
    ensure!(left.is_empty(), "these have outlived their addons:\n{left}");

    // The examples' images are not in the lab, so they get as far as the API's dry run.
    let examples =
        ["flannel", "kube-vip", "node-local-dns"].map(|it| root().join(format!("examples/addons/{it}.yaml")));
    lab.describe(&json!({"addons": examples}))?;
    let planned = lab.burgee(&["plan"])?.expect(0, &["8 changes"])?;
    ensure!(!planned.said.contains("addon-refused"), "{}", planned.said);

    taken_over(lab)
}

/// An object of a client-side `kubectl apply`, with no namespace, while the admin's context names one.
fn taken_over(lab: &Lab) -> Result<()> {
    let manifest = |data| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "taken"}, "data": data});
    let kubectl = |words: &str| lab.on("cp1", &format!("export KUBECONFIG=/etc/kubernetes/admin.conf; {words}"));
    kubectl(&format!("echo '{}' | kubectl apply -f -", manifest(json!({"kept": "1", "lacked": "1"}))))?;
    kubectl(r#"kubectl patch configmap taken -p '{"data": {"foreign": "1"}}'"#)?;
    kubectl("kubectl config set-context --current --namespace=kube-system")?;
    lab.write("taken.yaml", &manifest(json!({"kept": "2"})).to_string())?;
    let applied = lab.apply(&json!({"addons": ["taken.yaml"]})).and_then(|it| lab.expect_no_changes().map(|()| it));
    kubectl("kubectl config set-context --current --namespace=")?;
    applied?.expect(0, &["/data/kept", "/data/lacked", "2 changes"])?;
    let data =
        kubectl("kubectl get configmap taken -o 'jsonpath={.data}' && kubectl delete configmap taken >/dev/null")?;
    ensure!(data == r#"{"foreign":"1","kept":"2"}"#, "{data}");
    Ok(())
}

pub fn variable(lab: &Lab, node: &str, program: &str, name: &str) -> Result<Option<String>> {
    let all = lab.on(node, &format!("cat /proc/$(pgrep -x {program:.15})/environ"))?;
    Ok(all.split('\0').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned())))
}

pub fn hooks_and_proxy(lab: &Lab) -> Result<()> {
    const PASSWORD: &str = "h0rse%25H$HOME'x";
    let url = format!("http://me:{PASSWORD}@127.0.0.1:3128");
    let containers = "-o=jsonpath={.items[*].status.containerStatuses[0].containerID}";
    let workload = || lab.kubectl(&["get", "pods", "-n=kube-system", "-l=k8s-app=kube-dns", containers]);
    let before = workload()?;
    lab.write("hook.sh", "\u{feff}#!/bin/bash -eu\r\nwords=(\"$BURGEE_HOOK\" \"$BURGEE_NODE\" \"$https_proxy\")\r\necho \"${words[*]}\" >>/root/hooks\r\n")?;
    lab.on("w1", "rm -f /root/hooks && mount -o remount,noexec /run")?;
    let mut settings = json!({"proxy": {"https": url, "noProxy": [".example.com"], "components": ["kubelet"]}});
    let first = lab.apply(&settings)?;
    for (node, program) in [("cp1", "containerd"), ("w1", "containerd"), ("w1", "kubelet")] {
        ensure!(variable(lab, node, program, "HTTPS_PROXY")?.as_ref() == Some(&url), "{program} on {node}");
        let direct = variable(lab, node, program, "NO_PROXY")?.unwrap_or_default();
        ensure!(
            [".example.com", "10.96.0.0/12", ".cluster.local", &lab.address("w1")].iter().all(|it| direct.contains(it))
        );
    }
    ensure!(!before.is_empty() && workload()? == before, "a container did not outlive its runtime");
    ensure!(variable(lab, "cp1", "kube-apiserver", "HTTPS_PROXY")?.is_none());
    lab.expect_no_changes()?;

    settings["pools"]["pool-w1"] = json!({
        "hooks": {"preDrain": "hook.sh", "postReady": "hook.sh"},
        "rollout": {"drain": "always"},
        "components": {"kubelet": {"flags": {"lock-file": "/run/kubelet.lock"}}},
    });
    let second = lab.apply(&settings)?;
    ensure!(lab.on("w1", "cat /root/hooks && rm /root/hooks")? == format!("preDrain w1 {url}\npostReady w1 {url}"));
    lab.on("w1", "grep -q lock-file /etc/default/kubelet")?;
    lab.expect_no_changes()?;

    lab.write("hook.sh", "echo \"cannot reach $https_proxy\"; exit 7")?;
    settings["pools"]["pool-w1"]["components"] = json!(null);
    lab.describe(&settings)?;
    let failed = lab.burgee(&["apply", "--yes"])?.expect(1, &["status 7", "cannot reach http://me:***@"])?;
    let stored = lab.kubectl(&["get", "configmaps,pods", "--all-namespaces", "-o=yaml"])?;
    let public = lab.on("w1", "runuser -u ops -- systemctl show containerd kubelet")?;
    ensure!(
        ![first.said, second.said, failed.said, stored, public].iter().any(|it| it.contains("h0rse")),
        "it was shown"
    );
    let modes = lab.on("w1", "grep -rlsF h0rse /etc /var/lib/burgee /var/log | xargs stat -c %a | sort -u")?;
    ensure!(modes == "600", "the password is in files with these modes: {modes}");
    lab.on("w1", "mount -o remount,exec /run")?;

    lab.apply(&json!({"proxy": {"https": "http://127.0.0.1:3128", "components": ["kube-scheduler"]}}))?;
    ensure!(variable(lab, "cp1", "kube-scheduler", "HTTPS_PROXY")?.is_some());
    ensure!(variable(lab, "w1", "kubelet", "HTTPS_PROXY")?.is_none());
    lab.expect_no_changes()?;
    lab.apply(&json!({}))?;
    ensure!(variable(lab, "w1", "containerd", "HTTPS_PROXY")?.is_none());
    ensure!(lab.on("w1", "find /etc/systemd -name 'burgee-proxy*'")?.is_empty());
    lab.expect_no_changes()
}

pub fn variants(lab: &Lab) -> Result<()> {
    let stored = || lab.kubectl(&["get", "-n=kube-system", "configmap/kubeadm-config", "-o=yaml"]);
    lab.describe(&json!({
        "components": {"kube-proxy": {"enabled": false}},
        "kubeadm": {"init": {"skipPhases": ["addon/coredns"]}},
    }))?;
    lab.burgee(&["apply", "--yes"])?.expect(1, &["--allow addon-switched"])?;
    lab.burgee(&["apply", "--yes", "--allow=addon-switched"])?.expect(0, &[])?;
    eventually("both addons have gone", || {
        Ok(lab.nodes.iter().all(|node| ["kube-proxy", "coredns"].iter().all(|program| lab.pid(node, program).is_err())))
    })?;
    let kinds = "configmaps,services,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,deployments";
    let left = lab.kubectl(&["get", "-n=kube-system", kinds, "-o=name"])?;
    ensure!(!["kube-proxy", "coredns", "/kube-dns"].iter().any(|it| left.contains(it)), "{left}");
    ensure!(stored()?.matches("disabled: true").count() == 2);
    lab.on("cp1", "grep -q Corefile /var/lib/burgee/replaced/*/removed-coredns.yaml")?;
    lab.expect_no_changes()?;

    let proxy = json!({"config": {"iptables": {"syncPeriod": "17s"}}, "flags": {"v": 3, "log-flush-frequency": "9s"}});
    lab.apply(&json!({"components": {"kube-proxy": proxy}}))?;
    ensure!(sync_period(lab, "w1")? == "17s" && !stored()?.contains("disabled"));
    eventually("a pod finds the API by its name", || {
        let pod = ["run", "ask", "--image=lab.invalid/busybox:1", "--restart=Never", "--rm", "--attach", "--"];
        Ok(lab
            .kubectl(&[&pod[..], &["nslookup", "kubernetes.default.svc.cluster.local"]].concat())?
            .contains("10.96.0.1\n"))
    })?;
    lab.expect_no_changes()
}

pub fn slow_hardware(lab: &Lab) -> Result<()> {
    lab.apply(&json!({"presets": ["slow-hardware-1"], "network": {"nodeLocalDNS": "169.254.20.10"}}))?;
    ensure!(lab.configz("w1")?["clusterDNS"] == json!(["169.254.20.10"]));
    eventually("every static pod has the longer probe", || {
        let thresholds = "-o=jsonpath={.items[*].spec.containers[0].livenessProbe.failureThreshold}";
        let all = lab.kubectl(&["get", "pods", "-n=kube-system", "-l=tier=control-plane", thresholds])?;
        Ok(all == vec!["24"; 4 * lab.control_plane().count()].join(" "))
    })?;
    lab.expect_no_changes()
}
