//! The scripts that read and change objects in the API.

use burgee::model::Resolved;
use burgee::observe::{Addons, Api, Readiness};
use burgee::plan::{Action, ApplyAddon, CORDONED, RemoveAddon};
use burgee::source::MemoryFiles;
use serde_json::json;

use super::harness::{NODE, Scratch};
use super::steps::{config_map_patch, connect};
use crate::fleet::file_with;

fn with_addon(objects: &str) -> Resolved {
    file_with("addons: [app.yaml]", &MemoryFiles::default().with("app.yaml", objects))
}

pub fn the_api_is_read_through_the_nodes_own_server(node: &Scratch) {
    let read = || Api::read(&connect(node), NODE);
    assert_eq!(read().err().unwrap().to_string(), "kube-apiserver is not running");

    node.start("kube-apiserver", &["--bind-address=192.0.2.11", "--secure-port=8443"]);
    let stored = json!({"kind": "ConfigMap", "metadata": {"name": "kubelet-config"}, "data": {"kubelet": "text"}});
    node.answers("configmap/kubelet-config", &json!({"items": [stored]}).to_string());
    node.answers("get nodes", "{\"name\": \"w1\"}\t{\"unschedulable\": true}\t\t\tTrue\n");
    let api = read().unwrap();
    assert_eq!(api.config_text("kubelet-config", "kubelet"), Some("text"));
    assert_eq!((api.nodes["w1"].unschedulable, api.nodes["w1"].readiness), (true, Readiness::Ready));
    assert_eq!(node.calls("admin.conf --server https://192.0.2.11:8443 --tls-server-name kubernetes get").len(), 2);
}

pub fn an_object_that_is_refused_does_not_hide_the_others(node: &Scratch) {
    let [a, b] = ["a", "b"].map(
        |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}}),
    );
    node.start_api_server();
    node.answers("get --filename objects", &a.to_string());
    node.refuses("--filename objects --dry-run=server", "one of them is denied");
    node.answers("objects/00000.json --dry-run=server", &a.to_string());
    node.refuses("objects/00001.json --dry-run=server", "Warning: it is old\ndenied\n");

    let resolved = with_addon(&format!("{a}\n---\n{b}\n"));
    let cluster = resolved.cluster.as_ref().unwrap();
    let addons = Addons::read(&connect(node), cluster, &cluster.nodes[0], &Api::default()).unwrap();
    let trials: Vec<_> = addons.trials.into_values().map(|trial| (trial.stored, trial.applied)).collect();
    assert_eq!(trials, [(Some(a.clone()), Some(Ok(a))), (None, Some(Err("denied".to_owned())))]);
    assert!(node.calls("kube apply").iter().all(|call| call.contains("--dry-run=server")));
}

pub fn an_addon_is_applied_and_its_definitions_are_waited_for(node: &Scratch) {
    let resolved = with_addon(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {name: widgets.example.com}\nspec: {group: example.com, names: {kind: Widget}}\n",
    );
    let objects = resolved.cluster.as_ref().unwrap().addons[0].objects.clone();
    node.start_api_server();
    node.perform([Action::Addon(ApplyAddon { addon: "app.yaml".into(), objects, ..ApplyAddon::default() })]).unwrap();
    let expected = [
        "kube apply --server-side --field-manager=burgee --force-conflicts --filename objects.json",
        "kube wait --for=condition=Established --timeout=30s customresourcedefinitions widgets.example.com",
    ];
    assert_eq!(node.calls("kube "), expected);
    assert!(node.inputs("kube apply")[0].contains("Widget"));
}

pub fn an_object_is_copied_before_it_is_patched_or_deleted(node: &Scratch) {
    let objects = vec!["service/kube-dns".to_owned(), "deployment/coredns".to_owned()];
    let steps = [
        Action::Patch(config_map_patch("kube-proxy", "new")),
        Action::RemoveAddon(RemoveAddon { addon: "DNS", objects }),
    ];
    node.start_api_server();
    node.refuses("kube get", "forbidden");
    for step in steps.clone() {
        assert_eq!(node.perform([step]).unwrap_err(), "forbidden");
    }
    assert_eq!(node.calls("kube "), node.calls("kube get"));

    node.answers("kube get", "as it was");
    node.perform(steps).unwrap();
    let copies = node.sh("cd /var/lib/burgee/replaced; grep -rl 'as it was' | sed 's,.*Z.,,' | sort").unwrap();
    assert_eq!(copies, "configmap-kube-proxy.yaml\nremoved-coredns.yaml\n");
    let deleted = "kube delete -n kube-system --ignore-not-found --wait=false service/kube-dns deployment/coredns";
    assert_eq!(node.calls("kube delete"), [deleted]);
}

pub fn kubectl_gets_each_argument_as_it_is(node: &Scratch) {
    node.start_api_server();
    node.perform([Action::Uncordon]).unwrap();
    let patch = json!({"metadata": {"annotations": {CORDONED: null}}, "spec": {"unschedulable": null}});
    assert_eq!(node.calls("kube "), [format!("kube patch node cp1 --type=merge --patch={patch}")]);
}
