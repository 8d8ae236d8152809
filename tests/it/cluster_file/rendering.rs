use std::path::Path;

use super::cluster;
use crate::support::{Folder, ROOT, run_in};

#[test]
fn the_example_renders_the_same_bytes_every_time() {
    let folder = Folder::new();
    let ran = folder.run(&format!("render {ROOT}/examples/prod/cluster.yaml --out out"));
    assert_eq!((ran.status, ran.stderr.as_str()), (0, "rendered 6 nodes into out\n"));
    let names = [
        "cp3/kubeadm.yaml",
        "cp3/patches/kube-apiserver-burgee+strategic.yaml",
        "gpu1/patches/kubeletconfiguration-burgee+strategic.yaml",
    ];
    insta::assert_snapshot!(names.map(|name| format!("# {name}\n{}", folder.read(&format!("out/{name}")))).concat());
}

#[test]
fn explain_gives_a_row_for_each_outcome() {
    insta::assert_snapshot!(
        run_in(&Path::new(ROOT).join("examples/prod"), "explain cluster.yaml kubelet max-pods").stdout
    );
}

#[test]
fn nothing_is_rendered_from_a_file_with_errors() {
    let faulty = cluster("components: {kubelet: {config: {maxPod: 1}}}");
    assert_eq!(faulty.run("render cluster.yaml --out out").status, 1);
    assert!(!faulty.path("out").exists());
}

#[test]
fn kubelet_flags_without_a_field_are_quoted_for_systemd() {
    let folder = cluster(r#"components: {kubelet: {flags: {root-dir: '/srv/a "b" $c'}}}"#);
    assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
    assert_eq!(
        folder.read("out/w1/files/etc/default/kubelet").trim_end(),
        r#"KUBELET_EXTRA_ARGS="\"--root-dir=/srv/a \\\"b\\\" \$c\"""#
    );
}

#[test]
fn kube_proxy_is_turned_off_in_each_api_version() {
    for (version, meant) in [("1.30.3", "skipPhases:\n- addon/kube-proxy\n"), ("1.34.3", "proxy:\n  disabled: true\n")]
    {
        let folder = cluster(&format!("kubernetes: {version}\ncomponents: {{kube-proxy: {{enabled: false}}}}"));
        assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
        let config = folder.read("out/cp1/kubeadm.yaml");
        assert!(config.contains(meant) && !config.contains("KubeProxyConfiguration"), "{config}");
    }
}

#[test]
fn what_kubeadm_would_drop_or_replace_is_kept() {
    let folder = cluster(
        "
components: {kubelet: {config: {enforceNodeAllocatable: [], evictionHard: {$replace: {}}}}}
controlPlane: {taints: {$add: ['a=b:NoSchedule']}}
pools: {web: {kubeadm: {join: {nodeRegistration: {criSocket: 'unix:///run/crio/crio.sock'}}}}}",
    );
    assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
    let patch = folder.read("out/w1/patches/kubeletconfiguration-burgee+strategic.yaml");
    assert_eq!(patch, "enforceNodeAllocatable: []\nevictionHard: {}\n");
    assert_eq!(super::value(&folder, "w1", "kubelet", "/evictionHard"), serde_json::json!({}));
    assert!(folder.read("out/w1/kubeadm.yaml").contains("crio.sock"));
    assert!(folder.read("out/cp1/kubeadm.yaml").contains("key: node-role.kubernetes.io/control-plane"));
}
