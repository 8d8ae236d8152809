//! What a plan says about addons: the cluster file's, and kubeadm's own.

use crate::finding::Code;

pub static ADDON_REFUSED: Code = Code {
    name: "addon-refused",
    summary: "the API does not take an object of an addon",
    details: "Each object is tried in a server-side dry run, and the message has the API's own words. It is an error \
              where the object is at fault, and a note where the refusal may pass, as when a webhook is down or an \
              operator has yet to define the kind.",
    example: "addons: [network.yaml]\n",
};

pub static NO_CLUSTER_DNS: Code = Code {
    name: "no-cluster-dns",
    summary: "the file does not turn CoreDNS off, but the cluster has none",
    details: "Someone may have removed it on purpose, so `apply` installs it only where the file has \
              `disabled: false`, or kubeadm's stored configuration shows that it was off until now.",
    example: "kubeadm: {cluster: {dns: {disabled: false}}}\n",
};

pub static ADDON_SWITCHED: Code = Code {
    name: "addon-switched",
    summary: "kube-proxy or CoreDNS is removed, or installed where something may have replaced it",
    details: "Nodes stay Ready while Services or names fail, and two implementations may work against each other. \
              kube-proxy's rules stay on a node until it reboots.\n\nPut the replacement in `addons`, or remove it \
              if kubeadm's is to come back; then apply with `--allow`.",
    example: "components: {kube-proxy: {enabled: false}}\n",
};
