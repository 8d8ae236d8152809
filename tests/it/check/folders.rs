//! `check DIR`, and `--deny warnings`.

use std::os::unix::fs::symlink;

use crate::support::{Folder, ROOT};

const KUBEADM: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n";
const CLUSTER: &str = "apiVersion: burgee/v1\nkind: Cluster\n";
const REST: &str = "name: a\nkubernetes: 1.34.3\ncontrolPlane: {nodes: {cp1: {address: 192.0.2.11}}}\n";

/// The inputs that are found in a folder.
fn found(folder: &Folder, args: &str) -> Vec<String> {
    let said = folder.run(&format!("check {args} --verbose")).stderr;
    said.lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned).collect()
}

#[test]
fn each_kind_of_input_is_found_and_nothing_else() {
    let block: String = KUBEADM.lines().flat_map(|line| ["    ", line, "\n"]).collect();
    let folder = Folder::new()
        .with("clusters/prod.yaml", format!("{CLUSTER}extends: [base.yaml]\n{REST}"))
        .with("clusters/base.yaml", CLUSTER)
        .with(".github/kubeadm.yaml", KUBEADM)
        .with("tf/kubeadm.yaml.j2", format!("{KUBEADM}clusterName: {{{{ name }}}}\n"))
        .with("tf/user-data", format!("#cloud-config\nwrite_files:\n- path: /k.yaml\n  content: |\n{block}"))
        .with("tf/worker.yaml", "#cloud-config\nruncmd: [kubeadm join]\n")
        .with(
            "patches/kubeletconfiguration.yaml",
            "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n",
        )
        .with("audit.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\n")
        .with("overlay/kustomization.yaml", "patches: [{path: part.yaml}]\n")
        .with("overlay/part.yaml", KUBEADM)
        .with("playbook.yml", "- hosts: kube_control_plane\n  tasks: [{command: kubeadm init}]\n")
        .with("broken.yaml", "a: [\n")
        .with("binary", format!("{KUBEADM}\0"))
        .with("README.md", KUBEADM)
        .with(".git/kubeadm.yaml", KUBEADM)
        .with(".gitignore", "build/\n")
        .with("build/kubeadm.yaml", KUBEADM);
    symlink(".", folder.path("loop")).unwrap();
    symlink("../.github/kubeadm.yaml", folder.path("tf/same.yaml")).unwrap();
    assert_eq!(
        found(&folder, "."),
        [".github/kubeadm.yaml", "clusters/prod.yaml", "tf/kubeadm.yaml.j2", "tf/user-data"]
    );
    let ran = folder.run("check .");
    assert_eq!((ran.status, &*ran.stderr), (0, "found 4 inputs in .\n"), "{}", ran.stdout);
}

#[test]
fn a_faulty_input_is_found_too() {
    let folder = Folder::new()
        .with("a.yaml", format!("{KUBEADM}dns: a: b\n"))
        .with("b.yaml", format!("{CLUSTER}extends: [c.yaml]\n"))
        .with("c.yaml", format!("{CLUSTER}extends: [b.yaml]\n"));
    assert_eq!(folder.findings("."), ["error malformed 4", "error extends-loop 3", "error extends-loop 3"]);
}

#[test]
fn an_input_that_windows_saved_is_not_passed_over() {
    let utf16: Vec<u8> = format!("\u{feff}{KUBEADM}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Folder::new().with("KUBEADM.YAML", utf16).findings("."), ["error malformed 1"]);
}

#[test]
fn an_inventory_is_one_input() {
    let hosts = "[kube_control_plane]\ncp1 ip=192.0.2.11\n[kube_node]\nw1 ip=192.0.2.21\n";
    let folder = Folder::new().with("inventory/prod/hosts", hosts).with("kubeadm.yaml", KUBEADM);
    let checkout = format!("--kubespray {ROOT}/tests/fixtures/kubespray/checkout");
    assert_eq!(found(&folder, &format!(". {checkout}")), ["inventory/prod", "kubeadm.yaml"]);
    let alone = folder.run(&format!("check inventory/prod {checkout}"));
    assert_eq!((alone.status, &*alone.stderr), (0, ""));
}

#[test]
fn a_folder_with_no_input_is_an_error() {
    let folder = Folder::new().with("a.yaml", "kind: Deployment\n");
    assert_eq!((folder.run("check .").status, folder.findings(".")), (1, vec!["error unknown-input 1".to_owned()]));
}

#[test]
fn warnings_may_be_denied_and_notes_never_are() {
    let folder = Folder::new()
        .with("warned", format!("{KUBEADM}clusterName: a\nclusterName: a\n"))
        .with("noted", format!("{KUBEADM}clusterName: ${{NAME}}\n"));
    let commands = ["check warned", "check warned --deny warnings", "check noted --deny warnings"];
    assert_eq!(commands.map(|command| folder.run(command).status), [0, 1, 0]);
}

#[test]
fn an_option_that_the_only_input_has_no_use_for_is_named() {
    let flag = "apiServer: {extraArgs: [{name: audit-policy-file, value: /etc/kubernetes/pki/audit.yaml}]}\n";
    let folder = Folder::new()
        .with("cluster.yaml", "apiVersion: burgee/v1\nkind: Cluster\nname: t\nkubernetes: 1.34.3\n")
        .with("kubeadm.yaml", format!("{KUBEADM}{flag}"))
        .with("p/etcd.yaml", "metadata: {labels: {a: b}}\n");
    for (command, is_named) in [
        ("check kubeadm.yaml --kubespray p", true),
        ("explain kubeadm.yaml -e a=b", true),
        ("check cluster.yaml --patches p", true),
        ("check cluster.yaml --root p", true),
        ("import kubeadm.yaml -o - --kubespray p", true),
        ("import kubeadm.yaml -o - --root p", true),
        ("import kubeadm.yaml -o - --patches p", false),
        ("check kubeadm.yaml --patches p", false),
        ("check kubeadm.yaml --root p", false),
        ("check kubeadm.yaml cluster.yaml --patches p", false),
    ] {
        let said = folder.run(command).stderr;
        assert_eq!(said.contains("` has no effect: "), is_named, "{command}: {said}");
    }
}
