//! Secrets that are written in an input.

use std::os::unix::fs::PermissionsExt;

use burgee::secrecy::Position;
use serde_json::Value as Json;

use super::*;

const HEADER: &str = r#"components: {kubelet: {config: {staticPodURL: "https://u:LEAK@x.example.com/a",
  staticPodURLHeader: {Authorization: ["Bearer LEAK"]}}}}"#;
const HOSTS: &str = "[kube_control_plane]\ncp1 ip=192.0.2.11\n[kube_node]\n";

#[test]
fn a_header_is_in_no_output_although_its_key_is_misspelt() {
    let commands =
        ["explain cluster.yaml", "explain cluster.yaml --format json", "plan cluster.yaml --against old.yaml"];
    expect_hidden(&said(&cluster(HEADER), &commands), &["staticPodURLHeader", "x.example.com"]);
    expect_hidden(&said(&cluster(&HEADER.replace("URLH", "UrlH")), &["check cluster.yaml"]), &["staticPodUrlHeader"]);
}

#[test]
fn render_gives_a_secret_setting_only_to_a_private_file() {
    let folder = cluster(HEADER);
    expect_hidden(&said(&folder, &["render cluster.yaml -o -", "render cluster.yaml -o out"]), &["staticPodURLHeader"]);
    let is_private = |name| folder.path("out/cp1").join(name).metadata().unwrap().permissions().mode() & 0o077 == 0;
    let patch = "patches/kubeletconfiguration-burgee+strategic.yaml";
    assert!(folder.read(&format!("out/cp1/{patch}")).contains("Bearer LEAK"));
    assert_eq!(
        [patch, ".rendered.json", "kubeadm.yaml", "manifests/etcd.yaml"].map(is_private),
        [true, true, false, false]
    );
}

#[test]
fn import_copies_only_the_variables_that_are_known_to_be_harmless() {
    let config = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.4
apiServer:\n  extraEnvs:\n  - value: LEAK\n    name: DB_LOGIN\n  - {name: GODEBUG, value: http2server=0}";
    let said = said(&Folder::new().with("kubeadm.yaml", config), &["import kubeadm.yaml -o -"]);
    expect_hidden(&said, &["`DB_LOGIN` in the pod of kube-apiserver is not imported", "GODEBUG: http2server=0"]);
}

#[test]
fn a_secret_is_hidden_whole_whatever_commas_spaces_and_lines_it_has() {
    let key = "components:\n  kube-apiserver:\n    flags:\n      tls-private-key-file: |
        -----BEGIN PRIVATE KEY-----\n        LEAK\n        -----END PRIVATE KEY-----";
    let cases = [
        (key, "tls-private-key-file"),
        ("ssh:\n  password: correct LEAK battery", "password"),
        ("ssh: {password: correct, LEAK}", "password"),
        ("ssh:\n  password:LEAK", "ssh"),
        ("ssh: {port: many} # LEAK", "many"),
        ("ssh:\n  login: \"correct\n    LEAK\" battery", "invalid YAML"),
    ];
    for (lines, name) in cases {
        let commands =
            ["text", "json", "sarif", "github"].map(|format| format!("check cluster.yaml --format {format}"));
        expect_hidden(&said(&cluster(lines), &commands.each_ref().map(String::as_str)), &[name]);
    }
}

#[test]
fn an_inventory_shows_no_variable_that_is_not_known_to_be_harmless() {
    let folder = Folder::new()
        .with("hosts", format!("{HOSTS}w1 ip=192.0.2.21 kubelet_max_pod=77 ansible_password=x,LEAK"))
        .with("group_vars/all.yml", "cilium_ipsec_key: \"LEAK\"");
    let said = said(&folder, &["check hosts CHECKOUT -e vault_login=LEAK", "import hosts CHECKOUT -o -"]);
    expect_hidden(&said, &["kubelet_max_pod=77", "cilium_ipsec_key"]);
}

#[test]
fn a_name_that_a_template_refers_to_is_shown_but_no_value() {
    let checked = |limit: &str| {
        let vars = format!("pods_per_node: 50\nlimit: {limit}\nkubelet_max_pods: '{{{{ limit }}}}'\n");
        said(&Folder::new().with("hosts", HOSTS).with("group_vars/all.yml", vars), &["check hosts CHECKOUT"])
    };
    for limit in ["'{{ pods_per_nod }}'", "'LEAK {{ pods_per_nod }}'", "'{{ pods_per_nod ~ \"LEAK\" }}'"] {
        expect_hidden(&checked(limit), &["`pods_per_nod` is not defined", "did you mean `pods_per_nod`?"]);
    }
    for limit in ["'x{{LEAK}}y'", "'{{ LEAK }} LEAK'"] {
        expect_hidden(&checked(limit), &["`***` is not defined"]);
    }
}

#[test]
fn a_finding_on_an_ordinary_setting_shows_its_value() {
    let flags = "components: {kube-apiserver: {flags: {authorization-mode: Nod, evnt-ttl: 2h}}}";
    expect_hidden(&said(&cluster(flags), &["check cluster.yaml"]), &[flags, "`Nod`"]);
}

#[test]
fn every_key_of_the_cluster_file_is_known() {
    fn keys(schema: &Json, found: &mut Vec<String>) {
        found.extend(schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.clone()));
        let below = schema.as_object().into_iter().flatten().filter(|(key, _)| *key != "ignore").map(|(_, it)| it);
        below.chain(schema.as_array().into_iter().flatten()).for_each(|it| keys(it, found));
    }
    let mut found = Vec::new();
    keys(&serde_json::from_str(&Folder::new().run("schema").stdout).unwrap(), &mut found);
    assert!(found.len() > 1_000);
    // These take their meaning from their neighbours, or are the keys of a mapping that takes any.
    let is_exempt = |key: &str| ["key", "value"].contains(&key) || key.contains(['.', '/']);
    found.retain(|key| Position::Section.below(key) == Position::Unknown && !is_exempt(key));
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_file_among_the_templates_of_an_ansible_role_is_masked_like_any_other() {
    let path = "roles/k8s/templates/kubeadm.yaml";
    let text =
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nbootstrapTokens: [{token: LEAK, tll: 1h}]\n";
    expect_hidden(&said(&Folder::new().with(path, text), &[&format!("check {path}")]), &["tll: 1h"]);
}
