//! `burgee import` on kubeadm files.

use std::fs;
use std::path::Path;

use serde_json::{Value as Json, json};

use crate::score::judge_values;
use crate::support::{Folder, ROOT, run_in};

const HEAD: &str = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.4\n";
const INIT: &str = "---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n";

fn folder(text: &str) -> Folder {
    Folder::new().with("kubeadm.yaml", format!("{HEAD}{text}"))
}

/// The first node's settings under a folder's `cluster.yaml`.
fn settings(folder: &Folder) -> Json {
    folder.json("explain cluster.yaml --all")["nodes"].as_object().unwrap().values().next().unwrap().clone()
}

#[test]
fn every_case_keeps_its_settings_or_its_intent() {
    let cases = fs::read_dir(Path::new(ROOT).join("tests/fixtures/kubeadm/cases")).unwrap();
    let mut cases: Vec<_> = cases.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    cases.sort();
    let mut all = String::new();
    for path in cases {
        let name = path.file_name().unwrap().display();
        let case: Json = serde_json::from_slice(&fs::read(path.join("case.json")).unwrap()).unwrap();
        let ran =
            run_in(&path, &format!("import kubeadm.yaml -o - --kubernetes {}", case["kubernetes"].as_str().unwrap()));
        assert!(!ran.stderr.contains("import-differs"), "{name}: {}", ran.stderr);
        if case["fault"] == false {
            assert!(ran.status == 0 && !ran.stderr.contains("intent-carried"), "{name}: {}", ran.stderr);
            let node = settings(&Folder::new().with("cluster.yaml", &ran.stdout));
            assert_eq!(judge_values(&case, &case["effective"], &node), [""; 0], "{name}");
        }
        let said = ran.stderr.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        let said = said.filter(|line| !line.contains("missing-address")).map(|line| format!("> {line}\n"));
        let body = ran.stdout.lines().skip(5).filter(|line| !line.is_empty()).map(|line| format!("{line}\n"));
        all += &format!("=== {name} ({})\n{}", ran.status, said.chain(body).collect::<String>());
    }
    insta::assert_snapshot!(all);
}

#[test]
fn a_file_is_replaced_only_by_force() {
    let folder = folder("").with("cluster.yaml", "mine");
    let ran = folder.run("import kubeadm.yaml -o cluster.yaml");
    assert!(ran.status == 2 && ran.stderr.contains("--force") && folder.read("cluster.yaml") == "mine");
    assert_eq!(folder.run("import kubeadm.yaml -o cluster.yaml --force").status, 0);
    assert_eq!(folder.findings("cluster.yaml"), ["warning missing-address 9"]);
    assert_eq!(folder.run("import cluster.yaml -o again.yaml").status, 1);
    assert!(!folder.path("again.yaml").exists());
}

#[test]
fn secrets_are_reported_and_not_copied() {
    let folder = folder(&format!(
        "apiServer:\n  extraEnvs: [{{name: DB_PASSWORD, value: hunter1}}, {{name: HTTPS_PROXY, value: 'http://me:hunter2@proxy'}}]\n\
         {INIT}bootstrapTokens: [{{token: abcdef.hunter3hunter3aa}}]\ncertificateKey: {}\n\
         nodeRegistration: {{kubeletExtraArgs: [{{name: manifest-url-header, value: 'Key:hunter4'}}]}}\n",
        "ab".repeat(32)
    ));
    let ran = folder.run("import kubeadm.yaml -o -");
    assert!(!ran.stdout.contains("hunter") && !ran.stdout.contains("abab"), "{}", ran.stdout);
    assert!(!ran.stderr.contains("hunter") && !ran.stderr.contains("abab"), "{}", ran.stderr);
    assert_eq!(ran.stderr.matches("warning[not-imported]").count(), 5, "{}", ran.stderr);
}

#[test]
fn text_survives() {
    let text = "a: b # c, [d] \"e\" 'f' $(g) \\ \n- h";
    let folder = folder(&format!("apiServer: {}\n", json!({"extraArgs": [{"name": "etcd-prefix", "value": text}]})));
    assert_eq!(folder.run("import kubeadm.yaml -o cluster.yaml").status, 0);
    assert_eq!(settings(&folder)["kube-apiserver"]["flags"]["etcd-prefix"]["value"], text);
}

#[test]
fn a_service_range_and_a_workers_taints_are_said_once() {
    let ran = folder(
        "apiServer: {extraArgs: [{name: service-cluster-ip-range, value: 10.100.0.0/16}]}\n\
         ---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\ndiscovery: {file: {kubeConfigPath: /a}}\n\
         nodeRegistration: {name: w1, taints: [{key: a, effect: NoSchedule}]}\n",
    )
    .run("import kubeadm.yaml -o -");
    assert!(ran.stdout.contains("serviceSubnet: 10.100.0.0/16") && ran.stdout.contains("taints: [a:NoSchedule]"));
    assert!(!ran.stdout.contains("components") && !ran.stderr.contains("import-differs"), "{}", ran.stdout);
}

#[test]
fn patches_and_owned_flags_take_their_own_places() {
    let gates = "{name: feature-gates, value: MemoryQoS=true}";
    let patch = "spec:\n  containers:\n  - name: kube-scheduler\n    resources: {limits: {memory: 1Gi}}\n    args: [--v=3]\n    \
                 $deleteFromPrimitiveList/command: [--leader-elect=true]\n";
    let folder = folder(&format!(
        "networking: {{podSubnet: 10.244.0.0/16}}\napiServer: {{extraArgs: [{gates}]}}\nscheduler: {{extraArgs: [{gates}]}}\n\
         controllerManager: {{extraArgs: [{gates}, {{name: cloud-provider, value: external}}, {{name: cluster-cidr, value: 10.244.0.0/17}}]}}\n\
         {INIT}localAPIEndpoint: {{advertiseAddress: 192.0.2.11}}\npatches: {{directory: patches}}\n\
         nodeRegistration: {{name: cp1, taints: []}}\n\
         ---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nfeatureGates: {{MemoryQoS: true}}\n\
         clusterDNS: [169.254.25.10]\nsyncFrequency: 0s\n\
         ---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nfeatureGates: {{MemoryQoS: true}}\n"
    ));
    let ran = folder.with("patches/kube-scheduler.yaml", patch).run("import kubeadm.yaml -o -");
    assert!(!ran.stderr.contains("import-differs"), "{}", ran.stderr);
    insta::assert_snapshot!(ran.stdout);
}
