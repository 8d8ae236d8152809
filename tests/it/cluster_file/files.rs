use super::{cluster, value};
use crate::support::Folder;

const POLICY: &str = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]\n";
const TOKENS: &str = "hunter2,alice,1\n";

fn rendered(folder: &Folder, name: &str) -> String {
    let ran = folder.run("render cluster.yaml --out out");
    assert_eq!(ran.status, 0, "{}", ran.stderr);
    folder.read(&format!("out/{name}"))
}

#[test]
fn a_file_is_placed_and_mounted_under_a_path_that_follows_its_content() {
    let lines = "components: {kube-apiserver: {flags: {audit-policy-file: {$file: 'sub/my policy.yaml'}, audit-log-path: /var/log/audit/k8s.log}}}";
    let path_of =
        |folder: &Folder| value(folder, "cp1", "kube-apiserver", "audit-policy-file").as_str().unwrap().to_owned();
    let folder = cluster(lines).with("sub/my policy.yaml", POLICY);
    let path = path_of(&folder);
    assert_eq!(rendered(&folder, &format!("cp1/files{path}")), POLICY);
    let manifest = folder.read("out/cp1/manifests/kube-apiserver.yaml");
    assert!(
        manifest.contains(&format!("mountPath: {}\n", path.strip_suffix("/my_policy.yaml").unwrap())),
        "{manifest}"
    );
    assert!(manifest.contains("path: /var/log/audit\n      type: DirectoryOrCreate"), "{manifest}");
    assert!(!folder.path(&format!("out/w1/files{path}")).exists());

    let edited = POLICY.replace("Metadata", "Request");
    let folder = folder.with("sub/my policy.yaml", &edited);
    assert_eq!(rendered(&folder, &format!("cp1/files{}", path_of(&folder))), edited);
    assert!(!folder.path(&format!("out/cp1/files{path}")).exists());
}

#[test]
fn a_plain_path_is_mounted_unless_a_volume_covers_it() {
    let folder = cluster(
        "
components:
  kube-apiserver:
    flags: {token-auth-file: /etc/kubernetes/tokens.csv, kubelet-certificate-authority: /etc/kubernetes/pki/ca.crt, tracing-config-file: /in/a/b.yaml}
    volumes: [{name: mine, hostPath: /srv/in, mountPath: /in, readOnly: true}]",
    );
    let config = rendered(&folder, "cp1/kubeadm.yaml");
    let mounts: Vec<&str> = config.lines().filter_map(|line| line.trim().strip_prefix("mountPath: ")).collect();
    assert_eq!(mounts, ["/in", "/etc/kubernetes/tokens.csv"]);
}

#[test]
fn a_secret_is_in_no_output() {
    let folder = cluster(
        "
components: {kube-apiserver: {flags: {kubelet-certificate-authority: {$file: secret.txt, $secret: true}, token-auth-file: {$file: secret.txt}}}}
files: [{from: secret.txt, to: /etc/a, secret: true}, {from: nodes.yaml, to: /etc/b, mode: 0640}]",
    )
    .with("secret.txt", TOKENS);
    assert_eq!(rendered(&folder, "w1/files/etc/b"), folder.read("nodes.yaml"));
    assert!(!folder.path("out/cp1/files/etc/a").exists() && !folder.path("out/cp1/files/etc/kubernetes").exists());
    assert!(!folder.run("explain cluster.yaml --all").stdout.contains("hunter2"));
}

#[test]
fn patches_accumulate_and_keep_their_args_beside_burgees() {
    let folder = cluster(
        "
components: {kube-apiserver: {patches: [args.yaml]}}
controlPlane:
  nodes:
    cp1:
      components:
        kube-apiserver:
          flags: {max-requests-inflight: 9}
          patches: [{metadata: {labels: {a: b}}}, [{op: add, path: /spec/priority, value: 5}]]",
    )
    .with("args.yaml", "spec: {containers: [{name: kube-apiserver, args: [--event-ttl=3h]}]}");
    let manifest = rendered(&folder, "cp1/manifests/kube-apiserver.yaml");
    for line in ["- --event-ttl=3h\n    - --max-requests-inflight=9\n", "    a: b\n", "priority: 5\n"] {
        assert!(manifest.contains(line), "{line} in {manifest}");
    }
    assert_eq!(value(&folder, "cp2", "kube-apiserver", "event-ttl"), "3h");
}

#[test]
fn what_is_secret_anywhere_is_secret_everywhere() {
    let folder = cluster(
        "
components: {kube-apiserver: {flags: {token-auth-file: /etc/tokens/a, kubelet-certificate-authority: {$file: secret.txt}}}}
files: [{from: secret.txt, to: /etc/tokens/a}]",
    )
    .with("secret.txt", TOKENS);
    rendered(&folder, "w1/kubeadm.yaml");
    assert!(!folder.path("out/w1/files/etc").exists() && !folder.path("out/cp1/files/etc").exists());
}

#[test]
fn a_scheduler_config_that_is_given_as_a_file_is_read() {
    let config = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nparallelism: 7
clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}";
    let folder = cluster("components: {kube-scheduler: {flags: {config: {$file: s.yaml}}}}").with("s.yaml", config);
    assert_eq!(value(&folder, "cp1", "kube-scheduler", "/parallelism"), 7);
    assert_eq!(
        folder.with("s.yaml", config.replace("lelism", "lelsim")).findings("cluster.yaml"),
        ["error unknown-field 1"]
    );
}
