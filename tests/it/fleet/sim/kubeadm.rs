//! kubeadm, as the project's model has it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use burgee::catalog::{Catalogs, Component, Version};
use burgee::inputs::kubeadm::{read, read_patch_file};
use burgee::kubeadm::{self, Inputs};
use burgee::observe::documents;
use burgee::render::yaml_text;
use burgee::source::Source;
use serde_json::{Value as Json, json};

/// The patch that gives etcd the state which `kubeadm join` gives it.
pub const JOINED: (&str, &str) =
    ("etcd+json.yaml", "[{op: add, path: /spec/containers/0/command/-, value: --initial-cluster-state=existing}]");

pub struct Made {
    /// Each manifest, and the config files of the kubelet and kube-proxy.
    pub files: BTreeMap<Component, String>,
    pub cluster_configuration: String,
    pub version: Version,
    pub has_dns: bool,
}

/// Tests plan the same file many times over, so each result is kept.
pub fn run(configuration: &str, patch_files: &[(&str, &str)]) -> Arc<Made> {
    static KNOWN: Mutex<BTreeMap<String, Arc<Made>>> = Mutex::new(BTreeMap::new());
    let key = format!("{configuration}{patch_files:?}");
    let known = KNOWN.lock().unwrap().get(&key).cloned();
    let made = known.unwrap_or_else(|| Arc::new(make(configuration, patch_files)));
    KNOWN.lock().unwrap().insert(key, Arc::clone(&made));
    made
}

fn make(configuration: &str, patch_files: &[(&str, &str)]) -> Made {
    let parsed = documents("kubeadm.yaml", configuration.as_bytes());
    let cluster = parsed.iter().find(|it| it.text_at("/kind") == Some("ClusterConfiguration")).unwrap().clone();
    let version = cluster.text_at("/kubernetesVersion").unwrap().parse().unwrap();
    let (given, mut findings) = read(parsed, version, Catalogs::embedded());
    let patches =
        patch_files.iter().flat_map(|(name, text)| read_patch_file(&Source::new(name, text), version, &mut findings));
    let inputs = Inputs {
        version,
        cluster: given.cluster.as_ref().unwrap(),
        node: given.init.as_ref().unwrap(),
        kubelet: given.kubelet.as_ref(),
        proxy: given.proxy.as_ref(),
        patches: &patches.collect::<Vec<_>>(),
    };
    let file = |component| {
        let launch = kubeadm::launch(&inputs, component);
        (component, yaml_text(&launch.pod.or(launch.config).unwrap()))
    };
    let files = Component::ALL.into_iter().filter(|component| inputs.deploys(*component)).map(file).collect();
    Made { files, has_dns: inputs.deploys_dns(), cluster_configuration: yaml_text(&cluster), version }
}

pub fn config_map(name: &str, key: &str, text: &str) -> Json {
    json!({"kind": "ConfigMap", "metadata": {"name": name}, "data": {key: text}})
}

pub fn daemon_set() -> Json {
    let command = ["kube-proxy", "--config=/var/lib/kube-proxy/config.conf", "--hostname-override=$(NODE_NAME)"];
    let template = json!({"spec": {"containers": [{"name": "kube-proxy", "command": command}]}});
    json!({"kind": "DaemonSet", "metadata": {"name": "kube-proxy"}, "spec": {"template": template}})
}
