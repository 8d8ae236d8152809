//! Where the files come from: a cluster file's own, and those below `--root`.

use std::os::unix::fs::symlink;

use crate::support::Folder;

const GOOD: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]\n";
const RETIRED: &str = "kind: Policy\napiVersion: audit.k8s.io/v1beta1\nrules: [{level: Metadata}]\n";
const UNSEEN: &str = "note file-not-seen in.yaml:6";

/// Each finding as `severity code file:line`.
fn found(folder: &Folder, options: &str) -> Vec<String> {
    let report = folder.json(format!("check in.yaml {options}").trim_end());
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .map(|it| format!("{} {} {}:{}", it["severity"], it["code"], it["file"], it["line"]).replace('"', ""))
        .collect()
}

fn cluster(policy: &str, more: &str) -> Folder {
    let text = format!(
        "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\nendpoint: api.example.com:6443\n\
         components: {{kube-apiserver: {{flags: {{audit-log-path: '-', audit-policy-file: {policy}}}}}}}\n\
         controlPlane: {{nodes: {{cp1: {{address: 192.0.2.11}}, cp2: {{address: 192.0.2.12}}}}}}\n{more}\n"
    );
    Folder::new().with("in.yaml", text)
}

/// The flag is on line 6.
fn kubeadm(flag: &str, path: &str) -> Folder {
    let text = format!(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\napiServer:\n  \
         extraArgs:\n  - {{name: {flag}, value: /etc/kubernetes/pki/{path}}}\n"
    );
    let log = if flag == "audit-policy-file" { "  - {name: audit-log-path, value: '-'}\n" } else { "" };
    Folder::new().with("in.yaml", text + log).with("node/etc/hostname", "cp1\n")
}

#[test]
fn a_placed_file_is_judged_once_at_its_own_line() {
    for (policy, more) in [
        ("{$file: sub/policy.yaml}", ""),
        ("{$file: sub/policy.yaml, $secret: true}", ""),
        ("/etc/audit.yaml", "files: [{from: sub/policy.yaml, to: /etc/audit.yaml}]"),
    ] {
        let with = |content: &str| found(&cluster(policy, more).with("sub/policy.yaml", content), "");
        assert_eq!(with(RETIRED), ["error wrong-kind sub/policy.yaml:2"], "{policy}");
        assert_eq!(with(GOOD), [""; 0], "{policy}");
        let not_text = cluster(policy, more).with("sub/policy.yaml", b"kind: Policy\n# caf\xe9\n");
        assert_eq!(found(&not_text, ""), ["error malformed sub/policy.yaml:2"], "{policy}");
    }
}

#[test]
fn a_secret_file_is_not_quoted_and_an_absent_one_draws_only_its_own_note() {
    let said = |policy: &str| {
        let ran = cluster(policy, "").with("p.yaml", RETIRED).run("check in.yaml");
        ran.stdout + &ran.stderr
    };
    assert!(said("{$file: p.yaml}").contains("| apiVersion: "));
    assert!(!said("{$file: p.yaml, $secret: true}").contains("| apiVersion: "));
    assert_eq!(found(&cluster("{$file: p.yaml, $secret: true}", ""), ""), ["note secret-unknown in.yaml:6"]);
}

#[test]
fn root_shows_the_files_that_an_input_only_names() {
    let folder = kubeadm("audit-policy-file", "audit.yaml");
    assert_eq!(found(&folder, "--root node"), [UNSEEN]);
    let folder = folder.with("node/etc/kubernetes/pki/audit.yaml", RETIRED);
    assert_eq!(found(&folder, ""), [UNSEEN]);
    assert_eq!(found(&folder, "--root node"), ["error wrong-kind node/etc/kubernetes/pki/audit.yaml:2"]);
    assert_eq!(folder.run("check in.yaml --root elsewhere").status, 2);
}

#[test]
fn what_the_input_places_beats_the_copy_below_root() {
    let folder = cluster("/etc/audit.yaml", "files: [{from: p.yaml, to: /etc/audit.yaml}]");
    assert_eq!(found(&folder.with("p.yaml", GOOD).with("node/etc/audit.yaml", RETIRED), "--root node"), [""; 0]);
}

#[test]
fn a_file_that_another_names_is_found_below_root_too() {
    let admission = "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\n\
                     plugins: [{name: PodSecurity, path: pods.yaml}]\n";
    let folder = kubeadm("admission-control-config-file", "admission.yaml")
        .with("node/etc/kubernetes/pki/admission.yaml", admission)
        .with("node/etc/kubernetes/pki/pods.yaml", "# Nothing yet.\n");
    assert_eq!(found(&folder, "--root node"), ["error wrong-kind node/etc/kubernetes/pki/pods.yaml:1"]);
}

#[test]
fn links_are_followed_as_on_the_node_and_never_out_of_root() {
    const INSIDE: &str = "error wrong-kind node/srv/audit.yaml:2";
    let linked = |target: &dyn Fn(&Folder) -> String| {
        let folder = kubeadm("audit-policy-file", "audit.yaml").with("node/etc/kubernetes/admin.conf", "");
        let folder = folder.with("node/srv/audit.yaml", RETIRED).with("outside/audit.yaml", RETIRED);
        symlink(target(&folder), folder.path("node/etc/kubernetes/pki")).unwrap();
        found(&folder, "--root node")
    };
    for (target, expected) in [
        ("/srv", INSIDE),
        ("../../srv", INSIDE),
        ("../../../../srv", INSIDE),
        ("../../../outside", UNSEEN),
        ("pki", UNSEEN),
    ] {
        assert_eq!(linked(&|_| target.to_owned()), [expected], "{target}");
    }
    assert_eq!(linked(&|folder| folder.path("outside").display().to_string()), [UNSEEN]);
}

#[test]
fn kubeadms_patches_are_read_below_root() {
    let config = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\npatches: {directory: /etc/patches}\n---\n\
                  apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n";
    let folder = Folder::new().with("in.yaml", config).with("node/etc/patches/etcd.yml", "spec: {priority: 5}\n");
    assert_eq!(found(&folder, "--root node"), ["error patch-skipped node/etc/patches/etcd.yml:1"]);
}

#[test]
fn the_schedulers_config_file_is_read_below_root() {
    let input = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n\
                 scheduler:\n  extraArgs: [{name: config, value: /srv/s.yaml}]\n  \
                 extraVolumes: [{name: s, hostPath: /srv, mountPath: /srv}]\n";
    let with = |version: &str, more: &str| {
        let config = format!(
            "apiVersion: kubescheduler.config.k8s.io/{version}\nkind: KubeSchedulerConfiguration\n\
             clientConnection: {{kubeconfig: /etc/kubernetes/scheduler.conf}}\n{more}"
        );
        found(&Folder::new().with("in.yaml", input).with("node/srv/s.yaml", config), "--root node")
    };
    assert_eq!(with("v1", ""), [""; 0]);
    assert_eq!(with("v1beta3", ""), ["error wrong-kind node/srv/s.yaml:1"]);
    assert_eq!(with("v1", "percentageOfNodesToScore: 101\n"), ["error out-of-range node/srv/s.yaml:4"]);
}
