//! Plants a marked secret at every position of every kind of input, and looks for it in all that the offline commands make.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use burgee::catalog::Catalogs;
use burgee::explain::{self, Query};
use burgee::finding::Finding;
use burgee::inputs::{self, Input, Options, Resolution};
use burgee::report::{self, Checked};
use burgee::source::{Files, MemoryFiles, pointer_join, to_yaml};
use burgee::{import, observe, plan, render};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value as Json, json};

use super::{CLUSTER, ROOT};

/// Stands where a sample may hold a secret.
const SLOT: &str = "SLOT";
/// These give themselves away only by where they stand.
const FORMLESS: [&str; 5] = ["LEAK", "a,LEAK", "one LEAK two", "x\nLEAK\ny", "q\"=:LEAK'#"];
/// These must stay hidden even in a setting that is known to hold none.
const FORMED: [&str; 4] = [
    "-----BEGIN PRIVATE KEY-----\nLEAK\n-----END PRIVATE KEY-----\n",
    "https://me:a,LEAK@example.com/a",
    "Bearer LEAK",
    "password=LEAK",
];
/// The keys in these are the user's own choice. Only an annotation's can say that its value is a secret.
const OPEN: [&str; 7] = ["labels", "nodes", "pools", "registries", "annotations", "hosts", "children"];

struct Sample<'a> {
    /// The file that is given to the commands, and then those that it leads to.
    files: &'a [(&'a str, &'a str)],
    /// The one in which secrets are planted.
    planted: &'a str,
}

#[test]
fn a_cluster_file() {
    let text = "{apiVersion: burgee/v1, kind: Cluster, name: t, kubernetes: 1.34.3, ssh: {user: me},
        controlPlane: {nodes: {cp1: {address: 192.0.2.11, labels: {zone: a}, hooks: {env: {LOGIN: SLOT}}}}},
        kubeadm: {init: {bootstrapTokens: [{ttl: 1h}]}},
        components: {kubelet: {config: {staticPodURLHeader: {Login: [SLOT]}}, flags: {storage-driver-password: SLOT}},
          kube-scheduler: {env: {LOGIN: SLOT}, flags: {v: 2}}}}";
    plant_in(Sample { files: &[("input", text)], planted: "input" });
}

#[test]
fn the_registries_of_a_cluster_file() {
    let text = "{apiVersion: burgee/v1, kind: Cluster, name: t, kubernetes: 1.34.3,
        controlPlane: {nodes: {cp1: {address: 192.0.2.11}}},
        host: {registries: {docker.io: {server: 'https://a.example.com', headers: {Login: SLOT},
          mirrors: [{url: 'https://b.example.com', headers: {Login: [SLOT]}}]}}}}";
    plant_in(Sample { files: &[("input", text)], planted: "input" });
}

#[test]
fn a_kubeadm_file() {
    let text = "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, kubernetesVersion: v1.33.4,
        networking: {podSubnet: 10.0.0.0/16}, etcd: {local: {extraArgs: [{name: discovery-token, value: SLOT}]}},
        apiServer: {certSANs: [a], extraEnvs: [{name: LOGIN, value: SLOT}], extraArgs: [{name: login, value: SLOT}]}}
---
{apiVersion: kubeadm.k8s.io/v1beta4, kind: InitConfiguration, certificateKey: SLOT, bootstrapTokens: [{token: SLOT}]}";
    plant_in(Sample { files: &[("input", text)], planted: "input" });
}

#[test]
fn a_patch() {
    const FILES: &[(&str, &str)] = &[
        ("input", "{apiVersion: kubeadm.k8s.io/v1beta4, kind: InitConfiguration, patches: {directory: p}}"),
        (
            "p/etcd.yaml",
            "{metadata: {annotations: {vault-token: SLOT}}, spec: {containers: [{name: etcd, args: [--login=SLOT],
              env: [{name: LOGIN, value: SLOT}]}, {name: side, image: side, command: [side, --login, SLOT]}]}}",
        ),
    ];
    plant_in(Sample { files: FILES, planted: "p/etcd.yaml" });
}

#[test]
fn a_cloud_init_file() {
    let text = r#"{password: SLOT, runcmd: [SLOT], users: [{name: me, passwd: SLOT}], write_files: [
        {path: /k.yaml, content: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nlogin: LEAK\n"},
        {path: /etc/login, content: SLOT}]}"#;
    plant_in(Sample { files: &[("input", text)], planted: "input" });
}

#[test]
fn an_addon() {
    const FILES: &[(&str, &str)] = &[
        ("input", "{apiVersion: burgee/v1, kind: Cluster, name: t, kubernetes: 1.34.3, addons: [a.yaml]}"),
        ("a.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {name: SLOT}}"),
    ];
    plant_in(Sample { files: FILES, planted: "a.yaml" });
}

#[test]
fn an_inventory() {
    let text = "{all: {vars: {ansible_password: SLOT, cilium_ipsec_key: SLOT, kubelet_custom_flags: [--login=SLOT],
        kube_kubeadm_apiserver_extra_args: {login: SLOT}}, children: {kube_control_plane: {hosts: {cp1: {ip: 192.0.2.11}}}}}}";
    plant_in(Sample { files: &[("hosts.yml", text)], planted: "hosts.yml" });
}

#[test]
fn an_ini_inventory() {
    for (name, secret) in
        ["ansible_password", "ansible_pasword", "login"].iter().flat_map(|it| FORMLESS.map(|s| (it, s)))
    {
        let secret = secret.replace('\n', " ");
        let quoted = shlex::try_quote(&secret).unwrap();
        for value in [&*quoted, &secret] {
            let host = format!("[kube_control_plane]\ncp1 kubelet_max_pod=7 {name}={value} ip=192.0.2.11\n");
            for text in [host, format!("[kube_control_plane]\ncp1\n[all:vars]\n{name}={value}\n")] {
                expect_no_leak("hosts", &with_checkout().with("hosts", &*text), &text);
            }
        }
    }
}

#[test]
fn an_aks_engine_model() {
    let text = "{apiVersion: vlabs, properties: {masterProfile: {count: 1}, servicePrincipalProfile: {secret: SLOT},
        orchestratorProfile: {kubernetesConfig: {etcdEncryptionKey: SLOT, apiServerConfig: {--login: SLOT},
          addons: [{name: a, config: {login: SLOT}}]}}, certificateProfile: {caPrivateKey: SLOT}}}";
    plant_in(Sample { files: &[("model.json", text)], planted: "model.json" });
}

fn plant_in(sample: Sample) {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(15), ..Config::default() });
    let mut pick = |count: usize| (0..count).boxed().new_tree(&mut runner).unwrap().current();
    let text = sample.files.iter().find(|(name, _)| *name == sample.planted).unwrap().1;
    let documents: Json =
        text.split("\n---\n").map(|it| observe::document("", it.as_bytes()).unwrap().to_json()).collect();
    let mut files = if sample.planted == "hosts.yml" { with_checkout() } else { MemoryFiles::default() };
    files = sample.files.iter().fold(files, |files, (name, text)| files.with(name, *text));

    let mut variants = vec![documents.clone()];
    for pointer in pointers(&documents, "").into_iter().filter(|pointer| !pointer.is_empty()) {
        let (above, key) = pointer.rsplit_once('/').unwrap();
        let mut edited = |pointer: &str, edit: &mut dyn FnMut(&mut Json)| {
            let mut variant = documents.clone();
            edit(variant.pointer_mut(pointer).unwrap());
            variants.push(variant);
        };
        // Ansible takes text under `hosts` for a host's name, and `password=x` may well be a label.
        if key != "hosts" && !pointer.contains("/labels") {
            edited(&pointer, &mut |value| *value = FORMED[pick(FORMED.len())].into());
        }
        if documents.pointer(&pointer).unwrap().is_object() && (key == "annotations" || !OPEN.contains(&key)) {
            let names = if OPEN.contains(&key) { ["apiToken", "password"] } else { ["login", "pasword"] };
            edited(&pointer, &mut |mapping| {
                mapping[names[pick(2)]] = json!([SLOT, [SLOT], {"name": SLOT}])[pick(3)].clone()
            });
        }
        if documents.pointer(above).unwrap().is_object() && !OPEN.iter().any(|open| above.ends_with(open)) {
            let misspelt = format!("{}x{}", &key[..key.len() - 1], &key[key.len() - 1..]);
            edited(above, &mut |mapping| mapping[&misspelt] = mapping.as_object_mut().unwrap().remove(key).unwrap());
        }
    }
    for variant in variants {
        let secret = Json::from(FORMLESS[pick(FORMLESS.len())]).to_string();
        let variant: Json =
            serde_json::from_str(&variant.to_string().replace(SLOT, &secret[1..secret.len() - 1])).unwrap();
        let style = if sample.planted.ends_with(".json") { pick(2) } else { pick(3) };
        let spell = |document: &Json| [document.to_string(), format!("{document:#}"), to_yaml(document)][style].clone();
        let text = variant.as_array().unwrap().iter().map(spell).collect::<Vec<_>>().join("\n---\n");
        expect_no_leak(sample.files[0].0, &files.clone().with(sample.planted, &*text), &text);
    }
}

fn pointers(value: &Json, pointer: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(at, it)| (at.to_string(), it));
    let below = fields.chain(items).flat_map(|(key, it)| pointers(it, &pointer_join(pointer, &key)));
    [pointer.to_owned()].into_iter().chain(below).collect()
}

fn with_checkout() -> MemoryFiles {
    fn add(files: MemoryFiles, on_disk: &Path, name: &Path) -> MemoryFiles {
        let Ok(entries) = fs::read_dir(on_disk) else { return files.with(name, fs::read(on_disk).unwrap()) };
        entries.map(Result::unwrap).fold(files, |files, it| add(files, &it.path(), &name.join(it.file_name())))
    }
    add(MemoryFiles::default(), &Path::new(ROOT).join("tests/fixtures/kubespray/checkout"), Path::new("checkout"))
}

fn expect_no_leak(input: &str, files: &MemoryFiles, planted: &str) {
    let outputs = outputs(Path::new(input), files);
    let leaks: Vec<&str> = outputs.iter().flat_map(|it| it.lines()).filter(|line| line.contains("LEAK")).collect();
    assert!(leaks.is_empty(), "{planted}\n\n{:.1500}", leaks.join("\n"));
}

fn outputs(path: &Path, files: &MemoryFiles) -> Vec<String> {
    let (bytes, catalogs) = (files.read(path).unwrap(), Catalogs::embedded());
    let options =
        Options { kubespray: files.exists(Path::new("checkout")).then(|| "checkout".into()), ..Options::default() };
    let Resolution { resolved, findings } = inputs::check(Input::File(path, &bytes), &options, files, catalogs);
    let findings = report::select(findings, &[], &[]);
    let mut outputs = in_every_format(path, findings.clone());
    let Some(resolved) = resolved else { return outputs };
    if let Ok(explanation) = explain::explain(&resolved, &Query::default()) {
        outputs.extend([explain::to_table(&explanation), serde_json::to_string_pretty(&explanation).unwrap()]);
    }
    if resolved.cluster.is_none() {
        let imported = import::import(Input::File(path, &bytes), Path::new("new.yaml"), &options, files, catalogs);
        outputs.extend(imported.text.into_iter().chain(in_every_format(path, imported.findings)));
    }
    let Some(cluster) = &resolved.cluster else { return outputs };
    let bare = inputs::resolve(Input::File(path, CLUSTER.as_bytes()), &options, files, catalogs).resolved.unwrap();
    let (old, new) = ((&bare, bare.cluster.as_ref().unwrap()), (&resolved, cluster));
    // The old file of a review may have errors, and the new one may not.
    let is_sound = !findings.iter().any(Finding::is_error);
    for (old, new) in [(new, old)].into_iter().chain(is_sound.then_some((old, new))) {
        let nodes: BTreeSet<String> = new.1.nodes.iter().map(|node| node.name.clone()).collect();
        outputs.push(format!("{:#}", plan::against(old, new, &nodes).to_json()));
    }
    for (name, content) in cluster.nodes.iter().filter(|_| is_sound).flat_map(|node| render::folder(&resolved, node)) {
        outputs.push(String::from_utf8(render::with_secrets_hidden(&name, &content).unwrap_or(content)).unwrap());
    }
    outputs
}

fn in_every_format(input: &Path, findings: Vec<Finding>) -> Vec<String> {
    let (text, json) = (report::to_text(&findings), report::to_json(&findings));
    let checked = [Checked { input, findings }];
    let sarif = serde_json::to_string_pretty(&report::to_sarif(&checked, Path::new("/"))).unwrap();
    vec![text, format!("{json:#}"), sarif, report::to_github(&checked, Path::new("/"))]
}
