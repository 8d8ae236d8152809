//! The findings that only Cluster API's objects draw.

use crate::finding::Code;
use crate::inputs::wrapper::NOT_IMPORTABLE;

pub static CODES: &[&Code] =
    &[&CLUSTER_API_DROPS, &CLUSTER_API_REFUSES, &INIT_JOIN_DIFFER, &NO_KUBEADM_OBJECT, &NOT_IMPORTABLE];

/// A KubeadmControlPlane with these lines under `spec`.
macro_rules! control_plane_example {
    ($($line:literal),+ $(,)?) => {
        concat!(
            "apiVersion: controlplane.cluster.x-k8s.io/v1beta1\nkind: KubeadmControlPlane\nmetadata: {name: demo}\n",
            "spec:\n  version: v1.30.3\n",
            $("  ", $line, "\n"),+
        )
    };
}

pub static CLUSTER_API_DROPS: Code = Code {
    name: "cluster-api-drops",
    summary: "Cluster API takes a value, and does not pass it on",
    details: "A worker reads only `joinConfiguration`. Before Kubernetes 1.31, Cluster API writes kubeadm's v1beta3, \
              and leaves out each field that this lacks. From Cluster API 1.11, the subnets and the DNS domain come \
              from the Cluster alone.",
    example: control_plane_example!(
        "kubeadmConfigSpec:",
        "  clusterConfiguration:",
        "    apiServer: {extraEnvs: [{name: GOGC, value: \"50\"}]}",
    ),
};

pub static CLUSTER_API_REFUSES: Code = Code {
    name: "cluster-api-refuses",
    summary: "an object fails Cluster API's own validation",
    details: "The management cluster refuses the object, by its schema or in a webhook, or the controller makes no \
              machine from it.",
    example: control_plane_example!("replicas: 2"),
};

pub static INIT_JOIN_DIFFER: Code = Code {
    name: "init-join-differ",
    summary: "a setting reaches only some machines of a control plane",
    details: "The first machine reads `initConfiguration`. Each later one reads `joinConfiguration`, and so does the \
              machine that replaces the first in a rollout. Write the kubelet's flags and `patches` in both.",
    example: control_plane_example!(
        "kubeadmConfigSpec:",
        "  initConfiguration:",
        "    nodeRegistration: {kubeletExtraArgs: {cloud-provider: external}}",
    ),
};

pub static NO_KUBEADM_OBJECT: Code = Code {
    name: "no-kubeadm-object",
    summary: "Cluster API's objects hold no kubeadm configuration that burgee reads",
    details: "burgee reads a KubeadmControlPlane, a KubeadmConfig and their templates, in v1beta1 and v1beta2. The \
              objects that refer to them must be in the same file.",
    example: "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: demo}\n",
};
