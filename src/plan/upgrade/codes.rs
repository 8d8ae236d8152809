//! What only `upgrade` refuses or notes.

use crate::finding::Code;

pub static CODES: &[&Code] =
    &[&APPLY_FIRST, &NO_SNAPSHOT, &OLD_BINARIES, &UPGRADE_BLOCKED, &UPGRADE_CHECK, &VERSION_SKEW, &VERSION_STEP];

pub static APPLY_FIRST: Code = Code {
    name: "apply-first",
    summary: "a change cannot go along with an upgrade",
    details: "Most settings may change together with the version. One that needs new certificates, its own order of \
              steps or a way back is made by `apply`, before the upgrade or after it.",
    example: "kubernetes: 1.34.3\ncertSANs: [new.example.com]\n",
};

pub static NO_SNAPSHOT: Code = Code {
    name: "no-snapshot",
    summary: "an external etcd is neither saved nor upgraded",
    details: "burgee reaches only the members that kubeadm runs. Save a snapshot of an external etcd before the upgrade.",
    example: "kubeadm: {cluster: {etcd: {external: {endpoints: [\"https://192.0.2.5:2379\"]}}}}\n",
};

pub static OLD_BINARIES: Code = Code {
    name: "old-binaries",
    summary: "a node lacks the new kubeadm or kubelet, and nothing installs them",
    details: "burgee installs no package itself. Give the node a `prepare` hook, or install both by hand and leave the \
              kubelet running.",
    example: "kubernetes: 1.34.3\n",
};

pub static UPGRADE_BLOCKED: Code = Code {
    name: "upgrade-blocked",
    summary: "the cluster is in no state to be upgraded",
    details: "An upgrade needs a healthy control plane and Ready nodes, with no change pending and no other kubeadm at \
              work. It cannot be undone, so it does not start from a doubtful state.",
    example: "burgee upgrade cluster.yaml\n",
};

pub static UPGRADE_CHECK: Code = Code {
    name: "upgrade-check",
    summary: "one of the checks of `kubeadm upgrade` would fail",
    details: "kubeadm makes its checks only once it is installed, when `apply` can no longer work with the old version. So \
              burgee makes them first. A check that is listed in `ignorePreflightErrors`, under `kubeadm.upgrade.apply` \
              for the first node or `kubeadm.upgrade.node` for the rest, is left out by both.",
    example: "burgee upgrade cluster.yaml\n",
};

pub static VERSION_SKEW: Code = Code {
    name: "version-skew",
    summary: "an upgrade would break the version skew policy",
    details: "A kubelet may not be of a later minor than any API server, nor more than three minors behind one. kubeadm \
              moves a node by one minor at a time.",
    example: "burgee upgrade cluster.yaml --pool gpu\n",
};

pub static VERSION_STEP: Code = Code {
    name: "version-step",
    summary: "the file's version is not the next step",
    details: "An upgrade goes to a later patch release, or to the next minor. It never goes back. The same holds for etcd.",
    example: "kubernetes: 1.35.1\n",
};
