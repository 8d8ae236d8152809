//! What stands in the way of a node that is to enter or leave a cluster.

use crate::finding::Code;

pub static CLUSTER_EXISTS: Code = Code {
    name: "cluster-exists",
    summary: "`create` found a cluster that it did not make, or cannot rule one out",
    details: "A second `kubeadm init` would make a second cluster behind the same endpoint. So every control-plane \
              node must be read first, and none of the file's nodes may be in a cluster.",
    example: "burgee create cluster.yaml --skip cp1\n",
};

pub static HOLDS_DATA: Code = Code {
    name: "holds-data",
    summary: "a node that is to join holds what is left of a cluster",
    details: "It has etcd data, control-plane manifests or a CA that this cluster's own join did not put there. \
              burgee never resets such a node: look at it, and run `kubeadm reset` yourself if nothing is needed.",
    example: "cp4: {address: 192.0.2.14}\n",
};

pub static NAME_TAKEN: Code = Code {
    name: "name-taken",
    summary: "the cluster already has a Node of a joining node's name",
    details: "The machine was reinstalled, or the address leads to another one. Joining would take over that Node, \
              and on the control plane clash with its etcd member.",
    example: "burgee remove cluster.yaml w1 --gone\n",
};

pub static NO_POD_NETWORK: Code = Code {
    name: "no-pod-network",
    summary: "nodes will stay NotReady until a pod network is installed",
    details: "The file has no `addons`, no node is Ready, and this one has nothing in /etc/cni/net.d. burgee does \
              not wait for it, and runs its `postReady` hook in a later `apply`.",
    example: "addons: []\n",
};

pub static NOT_PREPARED: Code = Code {
    name: "not-prepared",
    summary: "a node lacks something that it needs to join",
    details: "Programs and their versions, the container runtime, free ports, swap and kubeadm's own preflight \
              checks are looked at on every joining node before any of them changes. A node with a `prepare` hook \
              is judged after that has run. kubeadm's `ignorePreflightErrors` is honoured.",
    example: "w9: {address: 192.0.2.29}\n",
};

pub static REMOVAL_REFUSED: Code = Code {
    name: "removal-refused",
    summary: "the cluster would not survive without this node",
    details: "It is the last control-plane node, or the `endpoint` is its own address, or etcd would be left \
              without a quorum. No option overrides this.",
    example: "burgee remove cluster.yaml cp1\n",
};

pub static CLOCK_SKEW: Code = Code {
    name: "clock-skew",
    summary: "a joining node's clock is off",
    details: "A certificate that is not yet valid on a node is refused there, and etcd's members need to agree on \
              the time.\n\nGive the nodes one source of time, such as chrony or systemd-timesyncd.",
    example: "w9: {address: 192.0.2.29}\n",
};

pub static DUPLICATE_MACHINE: Code = Code {
    name: "duplicate-machine",
    summary: "a joining node has another node's machine id or host name",
    details: "Cloned machines can get the same MAC or DHCP address, and pod networks tell nodes apart by these.\n\n\
              Give each machine its own host name and /etc/machine-id, and reboot it.",
    example: "w9: {address: 192.0.2.29}\n",
};

pub static NODE_ALIVE: Code = Code {
    name: "node-alive",
    summary: "a node that is said to be gone is still reporting",
    details: "It cannot be drained, so its pods would be started elsewhere while they still run, which can corrupt \
              their data.\n\nLeave out `--gone`, and check the address; or, if the machine or its kubelet stopped \
              less than a minute ago, wait until its Node is NotReady.",
    example: "burgee remove cluster.yaml w1 --gone\n",
};

pub static NO_LOCAL_PROXY: Code = Code {
    name: "no-local-proxy",
    summary: "a joining node's kube-proxy would not reach the API",
    details: "The cluster's kube-proxy dials a loopback address, where Kubespray runs nginx or haproxy on each worker. \
              A node without that turns Ready, but its pods reach no Service. burgee looks for a program that listens \
              on that port, or a static pod on the host's network.\n\n\
              Copy a worker's proxy into the pool's `files` (Kubespray's is /etc/kubernetes/manifests/nginx-proxy.yml \
              with /etc/nginx/nginx.conf), or write a load balancer as `server` in the ConfigMap kube-proxy.",
    example: "w9: {address: 192.0.2.29}\n",
};

pub static SECRET_LEFT: Code = Code {
    name: "secret-left",
    summary: "a node that is removed keeps secret files",
    details: "A setting names them by a plain path, so you put them there, or the node got them from a peer as it \
              joined. `remove` deletes only the secrets that the cluster file holds, and those that kubeadm made.",
    example: "burgee remove cluster.yaml cp3\n",
};
