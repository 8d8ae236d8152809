//! A review sees an edit to each key that the schema offers, on each layer.

use std::collections::BTreeSet;

use burgee::catalog::Catalogs;
use burgee::inputs::cluster::json_schema;
use burgee::inputs::{Input, Options, resolve};
use burgee::model::Resolved;
use burgee::observe::document;
use burgee::plan::against;
use burgee::source::MemoryFiles;
use serde_json::{Value as Json, json};

const BASE: &str = "{apiVersion: burgee/v1, kind: Cluster, name: demo, kubernetes: 1.34.3,
proxy: {https: 'http://proxy.example.com:3128'}, controlPlane: {nodes: {cp1: {address: 192.0.2.11}}},
pools: {a: {nodes: {w1: {address: 192.0.2.21}}}, empty: {}}}";
/// Each has one value only.
const CONSTANT: [&str; 2] = ["apiVersion", "kind"];
/// Below these are the names of Kubernetes and of findings, which are not told apart.
const OPEN: [&str; 9] = ["flags", "config", "featureGates", "ignore", "cluster", "init", "join", "upgrade", "reset"];
/// What a mapping holds beside the key that is edited, by the end of its path.
const HOLDERS: [(&str, &str); 5] = [
    ("files.-", "{from: script, to: /etc/a}"),
    ("volumes.-", "{name: a, hostPath: /srv/a}"),
    ("backups", "{every: 6h}"),
    ("registries.*", "{clientCert: /etc/a.crt}"),
    ("mirrors", "{url: a.example.com, clientCert: /etc/b.crt}"),
];

/// A new value for each key. It is found by the longest end of its path; `-` is a list's item, and `*` any name.
const EDITS: &str = "
extends: [base.yaml]
name: other
kubernetes: 1.34.4
endpoint: api.example.com:6443
certSANs: [api.example.com]
certs.autoRenew: monthly
backups.every: 12h
backups.keep: 3
network.podSubnet: 10.244.0.0/16
network.serviceSubnet: 10.100.0.0/16
network.dnsDomain: other.local
network.nodeLocalDNS: 169.254.20.10
cloudProvider: external
presets: [graceful-restart-1]
featureGates: {ImageVolume: true}
ignore: {preset-lost: meant}
addons: [object.yaml]
proxy.http: http://other.example.com:3128
proxy.https: http://other.example.com:3128
proxy.noProxy: [.example.com]
proxy.components: [kubelet]
nodes.*.address: 192.0.2.99
labels: {tier: gpu}
taints: [tier=gpu:NoSchedule]
flags: {v: 3}
etcd.flags: {snapshot-count: 5000}
kubelet.config: {maxPods: 42}
kube-proxy.config: {mode: nftables}
kube-scheduler.config: {parallelism: 8}
kube-proxy.enabled: false
env: {GOGC: '50'}
patches: [{metadata: {labels: {tier: gpu}}}]
volumes.-.name: other
volumes.-.hostPath: /srv/other
volumes.-.mountPath: /srv/other
volumes.-.readOnly: true
volumes.-.pathType: Directory
files.-.from: other
files.-.to: /etc/other
files.-.mode: '0640'
files.-.secret: true
files.-.restart: [kubelet, kube-proxy]
host.sysctls: {vm.swappiness: 1}
host.modules: [ip_vs]
registries.*.server: https://other.example.com
mirrors.url: other.example.com
mirrors.capabilities: [pull]
mirrors.overridePath: true
ca: /etc/ca.crt
clientCert: /etc/other.crt
clientKey: /etc/a.key
skipVerify: true
headers: {X-Team: a}
kubeadm.cluster: {imageRepository: registry.example.com}
kubeadm.init: {nodeRegistration: {imagePullPolicy: Never}}
kubeadm.join: {nodeRegistration: {imagePullPolicy: Never}}
kubeadm.upgrade: {node: {etcdUpgrade: false}}
kubeadm.reset: {cleanupTmpDir: true}
hooks.prepare: script
hooks.preDrain: script
hooks.postReady: script
hooks.timeout: 7m
rollout.batch: 3
rollout.drain: never
rollout.drainTimeout: 7m
rollout.timeout: 7m
ssh.host: other.example.com
ssh.user: ops
ssh.port: 2222
ssh.jump: jump.example.com
ssh.identityFile: key
ssh.configFile: config
";

fn yaml(text: &str) -> Json {
    document("yaml", text.as_bytes()).unwrap().to_json()
}

/// Adds the path of each key, but for those that only hold others.
fn add_keys(root: &Json, schema: &Json, path: &str, keys: &mut BTreeSet<String>) {
    if OPEN.contains(&path.rsplit('.').next().unwrap()) {
        return;
    }
    // The first branch is the plain form.
    let referred = schema["$ref"].as_str().and_then(|target| root.pointer(&target[1..]));
    for same in [referred, schema.pointer("/allOf/0"), schema.pointer("/anyOf/0")].into_iter().flatten() {
        add_keys(root, same, path, keys);
    }
    for (key, below) in schema["properties"].as_object().into_iter().flatten().filter(|it| !it.0.starts_with('$')) {
        keys.remove(path.trim_end_matches(['.', '*', '-']));
        keys.insert(format!("{path}.{key}"));
        add_keys(root, below, &format!("{path}.{key}"), keys);
    }
    for (step, inner) in [("*", "additionalProperties"), ("-", "items")] {
        if schema[inner].is_object() {
            add_keys(root, &schema[inner], &format!("{path}.{step}"), keys);
        }
    }
}

/// The base file with this value at this path. With a null, it has only what surrounds the value.
fn file_with(path: &str, pool: &str, value: Json) -> Resolved {
    let keys: Vec<&str> = path.split('.').skip(1).collect();
    let holder = |at: usize| {
        let path = format!(".{}", keys[..=at].join("."));
        HOLDERS.iter().find(|(end, _)| path.ends_with(&format!(".{end}"))).map(|(_, text)| yaml(text))
    };
    let wrap = |inner: Json, (at, key): (usize, &&str)| {
        let inner = match holder(at) {
            Some(mut whole) => {
                json_patch::merge(&mut whole, &inner);
                whole
            }
            None => inner,
        };
        match *key {
            "-" => json!([inner]),
            "*" if keys[at - 1] == "registries" => json!({"docker.io": inner}),
            "*" if at == 1 => json!({pool: inner}),
            "*" if keys[0] == "pools" => json!({"w1": inner}),
            "*" => json!({"cp1": inner}),
            _ if inner.is_null() => json!({}),
            name => json!({name: inner}),
        }
    };
    let mut file = yaml(BASE);
    if !value.is_null() || (0..keys.len()).any(|at| holder(at).is_some()) {
        json_patch::merge(&mut file, &keys.iter().enumerate().rfold(value, wrap));
    }
    let files = MemoryFiles::default()
        .with("base.yaml", "labels: {tier: gpu}")
        .with("object.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: a}}")
        .with("script", "true")
        .with("other", "false");
    let text = file.to_string();
    let input = Input::File("cluster.yaml".as_ref(), text.as_bytes());
    let resolution = resolve(input, &Options::default(), &files, Catalogs::embedded());
    assert!(resolution.findings.iter().all(|it| !it.is_error()), "{path}: {:#?}", resolution.findings);
    resolution.resolved.unwrap()
}

#[test]
fn an_edit_to_any_key_is_seen() {
    let (schema, mut keys) = (json_schema(Catalogs::embedded(), None, &[]), BTreeSet::new());
    add_keys(&schema, &schema, "", &mut keys);
    keys.retain(|path| !CONSTANT.contains(&&path[1..]));
    let edits = yaml(EDITS);
    let mut unused: BTreeSet<&String> = edits.as_object().unwrap().keys().collect();
    let selected = BTreeSet::from(["cp1", "w1"].map(str::to_owned));
    for path in &keys {
        let fitting = edits.as_object().unwrap().iter().filter(|(end, _)| path.ends_with(&format!(".{end}")));
        let (end, value) = fitting.max_by_key(|(end, _)| end.len()).unwrap_or_else(|| panic!("no edit for {path}"));
        unused.remove(end);
        let is_of_pool = path.starts_with(".pools.") && !path.contains(".nodes.");
        for pool in ["a"].into_iter().chain(is_of_pool.then_some("empty")) {
            let (old, new) = (file_with(path, pool, Json::Null), file_with(path, pool, value.clone()));
            let [from, to] = [&old, &new].map(|it| (it, it.cluster.as_ref().unwrap()));
            let plan = against(from, to, &selected);
            // A volume's name only tells the layers what to merge.
            let seen = if end == "volumes.-.name" { plan.idle_edits.len() } else { plan.changes.len() };
            assert!(seen > 0, "{path}, in pool {pool}");
        }
    }
    assert!(unused.is_empty(), "{unused:?}");
}
