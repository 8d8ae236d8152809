//! The objects that leave the addons.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::lab::harness::{Lab, eventually};

const LEAVING: &str = "{apiVersion: v1, kind: Namespace, metadata: {name: leaving}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: leaving},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
---
{apiVersion: example.org/v1, kind: Gadget, metadata: {name: one, namespace: leaving}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

fn config_map(name: &str) -> String {
    format!(
        "---\n{}\n",
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"a": "b"}})
    )
}

/// Its API version changes.
fn autoscaler(version: &str) -> String {
    let spec =
        json!({"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "none"}});
    let (version, metadata) = (format!("autoscaling/{version}"), json!({"name": "moved"}));
    format!(
        "---\n{}\n",
        json!({"apiVersion": version, "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})
    )
}

pub fn dropped_objects(lab: &Lab) -> Result<()> {
    lab.kubectl(&["create", "configmap", "found"])?;
    let config_maps = ["dropped", "found", "kept"].map(config_map).concat();
    lab.write("old.yaml", &[LEAVING, &config_maps, &autoscaler("v1")].concat())?;
    lab.apply(&json!({"addons": ["old.yaml"]}))?;
    lab.kubectl(&["create", "--namespace=leaving", "configmap", "stranger"])?;
    lab.kubectl(&["annotate", "--overwrite", "configmap/kept", "burgee/when-dropped=keep"])?;

    lab.write("new.yaml", &autoscaler("v2"))?;
    lab.describe(&json!({"addons": ["new.yaml"]}))?;
    let shown = [
        "ConfigMap default/dropped: listed -> deleted",
        "ConfigMap default/kept: listed -> left in the cluster",
        "that includes ConfigMap leaving/stranger",
        "every object of its kind; there is nothing else now",
        "gives up its volume; it has none now",
        "contents-deleted",
    ];
    let refused = lab.burgee(&["apply", "--yes", "--allow=dropped-from-file"])?.expect(1, &shown)?;
    ensure!(!refused.said.contains("can be read"), "{}", refused.said);
    lab.burgee(&["apply", "--yes", "--allow=dropped-from-file", "--allow=contents-deleted"])?.expect(0, &[])?;
    lab.expect_no_changes()?;

    let there = |objects: &[&str]| lab.kubectl(&[&["get", "--ignore-not-found", "--output=name"], objects].concat());
    let staying = ["configmap/found", "configmap/kept", "horizontalpodautoscaler.autoscaling/moved"];
    let left = there(&[&staying[..], &["configmap/dropped", "crd/gadgets.example.org"]].concat())?;
    ensure!(left == staying.join("\n"), "only {staying:?} should be left, but there are:\n{left}");
    eventually("the namespace is gone", || Ok(there(&["namespace/leaving"])?.is_empty()))?;

    lab.kubectl(&[&["delete"], &staying[..]].concat())?;
    lab.kubectl(&["delete", "--namespace=kube-system", "configmap/burgee-addons"]).map(drop)
}
