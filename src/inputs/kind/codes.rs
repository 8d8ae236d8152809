//! The findings that only kind's configuration draws.

use crate::finding::Code;

pub static CODES: &[&Code] = &[&KIND_DROPS, &KIND_REFUSES];

pub static KIND_DROPS: Code = Code {
    name: "kind-drops",
    summary: "kind passes over a patch or a value without a word",
    details: "A patch applies only to the document with its `kind`, and with its `apiVersion` if it has one. kind \
              writes kubeadm's v1beta3 up to Kubernetes 1.35, and v1beta4 from 1.36. The first control-plane node \
              reads all but the JoinConfiguration, and every other node reads only that. A patch of `feature-gates`, \
              `runtime-config` or `node-labels` replaces what kind makes from its own settings.",
    example: "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nkubeadmConfigPatches:\n- |\n  kind: ClusterConfig\n",
};

pub static KIND_REFUSES: Code = Code {
    name: "kind-refuses",
    summary: "a value or a patch stops kind",
    details: "`kind create cluster` fails before it runs kubeadm.",
    example: "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes:\n- role: master\n",
};
