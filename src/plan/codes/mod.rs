//! What a plan says beside its changes: refusals and notes here, and risks in their own file.

mod addons;
mod certificates;
mod drains;
mod membership;
mod risks;

pub use addons::*;
pub use certificates::*;
pub use drains::*;
pub use membership::*;
pub use risks::*;

use crate::finding::Code;

pub static CODES: &[&Code] = &[
    &ADDON_REFUSED,
    &API_DOWN,
    &API_OUTAGE,
    &CLUSTER_EXISTS,
    &ETCD_CAN_SPLIT,
    &ETCD_RESTART,
    &HOLDS_DATA,
    &CANNOT_RENEW,
    &CERTIFICATE_EXPIRING,
    &CHANGE_PENDING,
    &OLD_ENDPOINT,
    &REQUEST_LEFT,
    &LEFT_OUT,
    &MISSING_PATH,
    &NAME_TAKEN,
    &NO_POD_NETWORK,
    &NO_CLUSTER_DNS,
    &NO_REVERT,
    &NOT_JOINED,
    &NOT_PREPARED,
    &NOT_STAGED,
    &REJECTED_FLAG,
    &REMOVAL_REFUSED,
    &SECRET_LEFT,
    &SLOW_RESTART,
    &STAGING_FAILED,
    &UNLISTED_NODE,
    &UNMANAGEABLE_NODE,
    &UNSUPPORTED_CHANGE,
    &VERSION_DIFFERS,
    &WRONG_NODE,
];

pub static API_DOWN: Code = Code {
    name: "api-down",
    summary: "no API server answers",
    details: "The nodes' files are still compared and can be mended. kube-proxy, labels, taints and kubeadm's \
              ConfigMaps need the API.",
    example: "burgee plan cluster.yaml\n",
};

pub static API_OUTAGE: Code = Code {
    name: "api-outage",
    summary: "the API will be away briefly",
    details: "With one control-plane node, nothing answers while its API server or etcd restarts. Running pods are \
              not affected.",
    example: "v: 2\n",
};

pub static ETCD_CAN_SPLIT: Code = Code {
    name: "etcd-can-split",
    summary: "an etcd member would found a second cluster if it lost its data",
    details: "Its `initial-cluster` names only itself, as kubeadm leaves the first member, and every member after an \
              upgrade. burgee adds `initial-cluster-state=existing`, which restarts that member. It waits with that \
              on a cluster that it has never changed, and while a restart would put the quorum at risk.",
    example: "burgee plan cluster.yaml\n",
};

pub static ETCD_RESTART: Code = Code {
    name: "etcd-restart",
    summary: "an API server is out of service while the etcd beside it restarts",
    details: "It talks to no other member. A running kubelet would wait on that API server before it starts a changed \
              etcd pod, so burgee pauses the API server and restarts the kubelet, which then starts etcd first. \
              Where the restart costs etcd its quorum, burgee does neither, and the API server may be restarted too.",
    example: "snapshot-count: 5000\n",
};

pub static LEFT_OUT: Code = Code {
    name: "left-out",
    summary: "a change that reaches every node is left out",
    details: "kube-proxy and kubeadm's ConfigMaps are shared by all nodes, and so are addons. `--node` and \
              `--pool` leave them as they are. The proxy is left out while no API server answers, and for a runtime \
              that is neither containerd nor CRI-O.",
    example: "burgee apply cluster.yaml --pool gpu\n",
};

pub static MISSING_PATH: Code = Code {
    name: "missing-path",
    summary: "a setting names a file that is not on the node",
    details: "A plain path names a file that is already there. Without it the component would not start.",
    example: "audit-policy-file: /etc/kubernetes/absent.yaml\n",
};

pub static NO_REVERT: Code = Code {
    name: "no-revert",
    summary: "a change will not be undone if it fails",
    details: "Once data has been written under a new encryption key, etcd version or data folder, going back would \
              lose it. If such a change fails, the node is left as it is.",
    example: "imageTag: 3.6.4-0\n",
};

pub static NOT_JOINED: Code = Code {
    name: "not-joined",
    summary: "a node of the file is in no cluster",
    details: "Its kubelet has no kubeconfig, or its join broke off. `create` makes a cluster, and `apply` joins \
              nodes to one.",
    example: "w9: {address: 192.0.2.29}\n",
};

pub static NOT_STAGED: Code = Code {
    name: "not-staged",
    summary: "a written setting would not be what runs",
    details: "The node's own kubeadm writes the files, and each written setting is looked for in them before \
              anything changes. A `cgroupDriver` is also held against the one that the container runtime reports.",
    example: "aFieldOfALaterVersion: true\n",
};

pub static REJECTED_FLAG: Code = Code {
    name: "rejected-flag",
    summary: "the component's binary on the node refuses a flag",
    details: "Each new flag is shown to the binary that is running, which knows its own version better than the \
              catalog does.",
    example: "a-flag-of-a-later-version: 1\n",
};

pub static SLOW_RESTART: Code = Code {
    name: "slow-restart",
    summary: "API servers take 30 s to stop",
    details: "A stock API server waits on its open watches until it is killed. The preset `graceful-restart-1` \
              ends them.",
    example: "v: 2\n",
};

pub static STAGING_FAILED: Code = Code {
    name: "staging-failed",
    summary: "the node's kubeadm refuses the configuration",
    details: "The message has kubeadm's own words.",
    example: "kubeadm: {cluster: {featureGates: {Unknown: true}}}\n",
};

pub static UNLISTED_NODE: Code = Code {
    name: "unlisted-node",
    summary: "the cluster has a node that the file lacks",
    details: "`apply` never removes a node, and leaves this one's own settings as they are.",
    example: "pools: {}\n",
};

pub static UNMANAGEABLE_NODE: Code = Code {
    name: "unmanageable-node",
    summary: "a node lacks something that burgee needs",
    details: "A node needs kubeadm, a systemd unit that starts the kubelet with `--config`, and on the control \
              plane kubectl.",
    example: "w1: {address: 192.0.2.21}\n",
};

pub static UNSUPPORTED_CHANGE: Code = Code {
    name: "unsupported-change",
    summary: "`apply` cannot make this change to a running cluster",
    details: "The change needs new certificates for a node or for etcd, or moves etcd. It is refused, \
              so that it is not taken for done.",
    example: "kubeadm: {cluster: {certificatesDir: /srv/pki}}\n",
};

pub static VERSION_DIFFERS: Code = Code {
    name: "version-differs",
    summary: "the cluster or a node's kubeadm is not of the file's version",
    details: "`apply` never changes the version, and a kubeadm of another minor would write other flags.",
    example: "kubernetes: 1.34.3\n",
};

pub static WRONG_NODE: Code = Code {
    name: "wrong-node",
    summary: "an address leads to another node than the file says",
    details: "One node would get another's name, address or role.",
    example: "cp1: {address: 192.0.2.12}\n",
};
