//! `adopt` writes a file with which `plan` has nothing to do, and changes nothing.

use anyhow::{Result, ensure};

use super::around::variable;
use crate::lab::harness::{Lab, eventually};
use crate::lab::record::record_plan;

/// Keeps a file for [`restore`], and edits it by rename. The kubelet would load a copy beside a manifest.
const EDIT: &str = r#"set -e
    keep() { if [ -e "$1" ]; then mkdir -p "/root/kept${1%/*}" && cp -p "$1" "/root/kept$1"; else echo "$1" >>/root/added; fi; }
    edit() { file=$1; shift; keep "$file"; sed "$@" "$file" >/etc/kubernetes/edited; mv /etc/kubernetes/edited "$file"; }
    write() { keep "$1"; mkdir -p "${1%/*}"; cat >"$1"; }
    manifests=/etc/kubernetes/manifests
"#;

/// Earlier scenarios have left burgee's record on the nodes, with which a plan would also renew its patches.
const FORGET: &str = r#"record=/var/lib/burgee/applied.json; [ ! -e $record ] || { keep $record; rm $record; }"#;

const RESTORE: &str = r#"set -e
    for program in kubelet kubeadm; do [ ! -e /usr/local/bin/$program ] || mv /usr/local/bin/$program /usr/bin; done
    [ ! -e /root/added ] || xargs rm -f </root/added
    [ ! -e /root/kept ] || find /root/kept -type f | while read -r file; do
        cp "$file" /etc/kubernetes/edited && chmod --reference="$file" /etc/kubernetes/edited
        mv /etc/kubernetes/edited "${file#/root/kept}"
    done
    if [ -e /root/added ]; then systemctl daemon-reload; sleep 1; systemctl restart kubelet; fi
    rm -rf /root/kept /root/added
"#;

const KUBECTL: &str = "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system";

pub fn plain(lab: &Lab) -> Result<()> {
    let file = adopt(lab, ".", &[&format!("imageTag: {}", lab.etcd), "ssh: {user: ops}"])?;
    ensure!(!file.contains("components"), "a plain cluster needs no settings:\n{file}");
    Ok(())
}

pub fn proxy(lab: &Lab) -> Result<()> {
    const URL: &str = "http://me:h0rse@127.0.0.1:3128";
    lab.apply(&serde_json::json!({"proxy": {"https": URL, "noProxy": [".example.com"]}}))?;
    let file = adopt(lab, "adopt-proxy", &["http://***@127.0.0.1:3128", ".example.com"])?;
    ensure!(!file.contains("h0rse"), "the password was written down");
    lab.write("cluster.yaml", &file.replace(".example.com", ".example.org"))?;
    lab.burgee(&["apply", "--yes"])?.expect(0, &[])?;
    let variable = |name| Ok::<_, anyhow::Error>(variable(lab, "w1", "containerd", name)?.unwrap_or_default());
    ensure!(variable("HTTPS_PROXY")? == URL && variable("NO_PROXY")?.contains(".example.org"));
    lab.expect_no_changes()
}

pub fn hand_edited(lab: &Lab) -> Result<()> {
    let manifests = r#"
        edit $manifests/kube-controller-manager.yaml -e 's|--bind-address=127.0.0.1|--bind-address=0.0.0.0|' \
          -e 's|cpu: 200m|cpu: 150m|' -e 's|^    - kube-controller-manager$|&\n    - --concurrent-deployment-syncs=7|'
        edit $manifests/kube-scheduler.yaml -e 's|failureThreshold: 8|failureThreshold: 12|' \
          -e 's|^    volumeMounts:$|    env:\n    - {name: GOGC, value: "80"}\n&\n    - {name: zone, mountPath: /zone, readOnly: true}|' \
          -e 's|^  volumes:$|&\n  - {name: zone, hostPath: {path: /usr/share/zone, type: DirectoryOrCreate}}|'"#;
    let kubelet = r#"
        edit /var/lib/kubelet/config.yaml -e '$a podsPerCore: 50' -e '$a evictionHard: {memory.available: 50Mi}'
        echo 'KUBELET_EXTRA_ARGS=--max-pods=33 --node-labels=hand=made' | write /etc/default/kubelet
        printf '[Service]\nEnvironment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --event-qps=7"\n' |
          write /etc/systemd/system/kubelet.service.d/20-hand.conf
        systemctl daemon-reload; sleep 1; systemctl restart kubelet"#;
    let config_maps = [
        ("kube-proxy", "enableProfiling: false", "enableProfiling: true"),
        ("kubelet-config", "imageMinimumGCAge: 0s", "imageMinimumGCAge: 7m0s"),
        ("kubeadm-config", "scheduler: {}", r#"scheduler: {extraArgs: [{name: v, value: "1"}]}"#),
    ];
    with_edits(lab, &[("cp2", manifests), ("w1", kubelet)], &config_maps, || {
        let runs =
            |program, flag: &str| Ok::<_, anyhow::Error>(lab.command_line("cp2", program)?.contains(&flag.into()));
        eventually("the edited manifest runs", || runs("kube-controller-manager", "--concurrent-deployment-syncs=7"))?;
        let kept = [
            "syncs: 7",
            "150m",
            "failureThreshold: 12",
            "GOGC",
            "/usr/share/zone",
            "maxPods: 33",
            "eventRecordQPS: 7",
            "7m0s",
        ];
        adopt(lab, "adopt-hand-edited", &kept).map(drop)
    })
}

/// Kubespray's unit, its own environment and config files, /etc/kubernetes/ssl, and binaries in /usr/local/bin.
pub fn kubespray(lab: &Lab) -> Result<()> {
    let layout = r#"
        mv /usr/bin/kubelet /usr/bin/kubeadm /usr/local/bin
        for file in /usr/lib/systemd/system/kubelet.service.d/*.conf; do keep "$file"; rm "$file"; done
        keep /etc/kubernetes/ssl; ln -s pki /etc/kubernetes/ssl
        { sed 's|/pki/|/ssl/|' /var/lib/kubelet/config.yaml; printf '%s\n' 'maxPods: 110' 'containerLogMaxFiles: 7' \
          'containerRuntimeEndpoint : unix:///var/run/containerd/containerd.sock'; } | grep -v 'Endpoint: ""' |
          write /etc/kubernetes/kubelet-config.yaml
        printf '%s\n' 'KUBE_LOG_LEVEL="--v=2"' "KUBELET_ADDRESS=\"--node-ip=$(getent hosts "$(uname -n)" | cut -d' ' -f1)\"" \
          "KUBELET_HOSTNAME=\"--hostname-override=$(uname -n)\"" '' 'KUBELET_ARGS="--config=/etc/kubernetes/kubelet-config.yaml \' \
          '--kubeconfig=/etc/kubernetes/kubelet.conf \' '--runtime-cgroups=/system.slice/containerd.service \' ' "' \
          'KUBELET_CLOUDPROVIDER=""' | write /etc/kubernetes/kubelet.env
        printf '%s\n' '[Service]' 'EnvironmentFile=-/etc/kubernetes/kubelet.env' 'ExecStart=/usr/local/bin/kubelet \' \
          '	$KUBE_LOG_LEVEL \' '	$KUBELET_ADDRESS \' '	$KUBELET_HOSTNAME \' '	$KUBELET_ARGS \' '	$KUBELET_CLOUDPROVIDER' \
          'Restart=always' | write /etc/systemd/system/kubelet.service
        systemctl daemon-reload; sleep 1; systemctl restart kubelet"#;
    // Kubespray's ClusterConfiguration repeats some of kubeadm's own flags.
    let config_maps =
        [("kubeadm-config", "apiServer: {}", r#"apiServer: {extraArgs: [{name: allow-privileged, value: "true"}]}"#)];
    let edits: Vec<(&str, &str)> = lab.nodes.iter().map(|node| (&**node, layout)).collect();
    with_edits(lab, &edits, &config_maps, || {
        adopt(lab, "adopt-kubespray", &["/etc/kubernetes/ssl/ca.crt", "containerLogMaxFiles: 7", "runtime-cgroups"])
            .map(drop)
    })
}

/// Runs `prove` with the edits in place, and takes them back whatever happens.
fn with_edits(
    lab: &Lab,
    nodes: &[(&str, &str)],
    config_maps: &[(&str, &str, &str)],
    prove: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let replace = |name: &str, from: &str, to: &str| {
        let edit = format!("sed '/^    /s|{}|{to}|'", from.replace('[', r"\["));
        lab.on("cp1", &format!("{KUBECTL} get configmap {name} -o yaml | {edit} | {KUBECTL} replace -f -")).map(drop)
    };
    let proved = (config_maps.iter().try_for_each(|(name, from, to)| replace(name, from, to)))
        .and_then(|()| nodes.iter().try_for_each(|(node, edits)| lab.on(node, &format!("{EDIT}{edits}")).map(drop)))
        .and_then(|()| lab.nodes.iter().try_for_each(|node| lab.on(node, &format!("{EDIT}{FORGET}")).map(drop)))
        .and_then(|()| prove());
    lab.nodes.iter().try_for_each(|node| lab.on(node, RESTORE).map(drop))?;
    config_maps.iter().try_for_each(|(name, from, to)| replace(name, to, from))?;
    lab.describe(&serde_json::json!({}))?;
    eventually("the cluster is as it was", || Ok(lab.burgee(&["plan"])?.said.contains("No changes")))?;
    proved
}

/// Adopts and plans, and gives the file. It must hold each of `kept`.
pub fn adopt(lab: &Lab, recording: &str, kept: &[&str]) -> Result<String> {
    let (burgee, before) = (lab.burgee.to_string_lossy(), lab.fingerprint()?);
    let host = format!("ops@{}", lab.address("cp1"));
    lab.spawn(&[&burgee, "adopt", &host, "-o", "cluster.yaml", "--force"])?.wait()?.expect(0, &["wrote"])?;
    let file = lab.read("cluster.yaml")?;
    ensure!(kept.iter().all(|text| file.contains(text)), "expected each of {kept:?} in:\n{file}");
    lab.expect_no_changes().map_err(|error| error.context(file.clone()))?;
    ensure!(lab.fingerprint()? == before, "a node has changed");
    if lab.records {
        record_plan(lab, recording)?;
    }
    Ok(file)
}
