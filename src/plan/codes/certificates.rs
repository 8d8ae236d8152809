//! What a plan says about certificates.

use crate::finding::Code;

pub static CERTIFICATE_EXPIRING: Code = Code {
    name: "certificate-expiring",
    summary: "a certificate ends within 30 days, has ended, or cannot be read",
    details: "kubeadm's certificates last a year, and the control plane stops when they end. This never stops \
              `apply`, and is no difference under `--exit-code`.",
    example: "burgee plan cluster.yaml\n",
};

pub static CANNOT_RENEW: Code = Code {
    name: "cannot-renew",
    summary: "a certificate cannot be signed on the node",
    details: "kubeadm signs with the CA's key in `certificatesDir`. With an external CA that key is elsewhere, and \
              the certificates of an external etcd are not kubeadm's. A CA that has expired can sign nothing.",
    example: "burgee certs renew cluster.yaml\n",
};

pub static CHANGE_PENDING: Code = Code {
    name: "change-pending",
    summary: "an interrupted change must be settled first",
    details: "A node has one pending change at a time. Only `apply` may confirm one to encryption, etcd's data or \
              kube-proxy.",
    example: "burgee certs renew cluster.yaml\n",
};

pub static OLD_ENDPOINT: Code = Code {
    name: "old-endpoint",
    summary: "something goes on using another endpoint than the file's",
    details: "`apply` moves the kubeconfigs that kubeadm wrote on the nodes. It cannot move copies of them, a node \
              that it does not reach, or a pod that has the endpoint among its settings.",
    example: "endpoint: api.example.com:6443\n",
};

pub static REQUEST_LEFT: Code = Code {
    name: "request-left",
    summary: "a request for a kubelet serving certificate is not approved",
    details: "Whoever holds such a certificate can pose as that host to everything that trusts the cluster's CA. So \
              a request must come from a node of the file, and ask only for that node's name and addresses.",
    example: "burgee certs approve cluster.yaml\n",
};

pub static SAN_DROPPED: Code = Code {
    name: "san-dropped",
    summary: "the API server's new certificate would lack a name that no configuration lists",
    details: "The name is an earlier endpoint, or was added by hand. Clients that use it would no longer \
              connect.\n\nAdd the name to `certSANs`; if no client uses it, use `--allow`.",
    example: "certSANs: [new.example.com]\n",
};
