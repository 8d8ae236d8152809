//! What a plan says beside its changes: refusals and notes here, and risks in their own file.

/// Declares codes, after a list that holds them all. A risk that its list lacked could never be allowed.
macro_rules! listed {
    (pub static $list:ident; $(pub static $name:ident: Code = $code:expr;)+) => {
        pub static $list: &[&Code] = &[$(&$name),+];
        $(pub static $name: Code = $code;)+
    };
}

mod risks;

pub use risks::*;

use crate::finding::Code;

listed! {
    pub static CODES;

    pub static ADDON_REFUSED: Code = Code {
        name: "addon-refused",
        summary: "the API does not take an object of an addon",
        details: "Each object is tried in a server-side dry run, and the message has the API's own words. It is an \
                  error where the object is at fault, and a note where the refusal may pass, as when a webhook is down \
                  or an operator has yet to define the kind.",
        example: "addons: [network.yaml]\n",
    };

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

    pub static BAD_BACKUP: Code = Code {
        name: "bad-backup",
        summary: "a backup cannot be restored on these nodes",
        details: "It is damaged or cut short, is another cluster's, or is of a version that the nodes cannot read. \
                  Or it needs a key that they lack. All of this is found before anything is stopped, and no option \
                  overrides it.",
        example: "burgee etcd restore cluster.yaml half.tar\n",
    };

    pub static CANNOT_RENEW: Code = Code {
        name: "cannot-renew",
        summary: "a certificate cannot be signed on the node",
        details: "kubeadm signs with the CA's key in `certificatesDir`. With an external CA that key is elsewhere, and \
                  the certificates of an external etcd are not kubeadm's. A CA that has expired can sign nothing.",
        example: "burgee certs renew cluster.yaml\n",
    };

    pub static CERTIFICATE_EXPIRING: Code = Code {
        name: "certificate-expiring",
        summary: "a certificate ends within 30 days, has ended, or cannot be read",
        details: "kubeadm's certificates last a year, and the control plane stops when they end. This never stops \
                  `apply`, and is no difference under `--exit-code`.",
        example: "burgee plan cluster.yaml\n",
    };

    pub static CHANGE_PENDING: Code = Code {
        name: "change-pending",
        summary: "an interrupted change must be settled first",
        details: "A node has one pending change at a time. Only `apply` may confirm one to encryption, etcd's data, a \
                  systemd unit or kube-proxy, and no node reboots with one.",
        example: "burgee certs renew cluster.yaml\n",
    };

    pub static CLUSTER_EXISTS: Code = Code {
        name: "cluster-exists",
        summary: "`create` found a cluster that it did not make, or cannot rule one out",
        details: "A second `kubeadm init` would make a second cluster behind the same endpoint. So every control-plane \
                  node must be read first, and none of the file's nodes may be in a cluster.",
        example: "burgee create cluster.yaml --skip cp1\n",
    };

    pub static ETCD_CAN_SPLIT: Code = Code {
        name: "etcd-can-split",
        summary: "an etcd member would found a second cluster if it lost its data",
        details: "Its `initial-cluster` names only itself, as kubeadm leaves the first member, and every member after \
                  an upgrade. burgee adds `initial-cluster-state=existing`, which restarts that member. It waits with \
                  that on a cluster that it has never changed, and while a restart would put the quorum at risk.",
        example: "burgee plan cluster.yaml\n",
    };

    pub static ETCD_RESTART: Code = Code {
        name: "etcd-restart",
        summary: "an API server is out of service while the etcd beside it restarts",
        details: "It talks to no other member. A running kubelet would wait on that API server before it starts a \
                  changed etcd pod, so burgee pauses the API server and restarts the kubelet, which then starts etcd \
                  first. Where the restart costs etcd its quorum, burgee does neither, and the API server may be \
                  restarted too.",
        example: "snapshot-count: 5000\n",
    };

    pub static FILE_KEPT: Code = Code {
        name: "file-kept",
        summary: "a file that has left `files` stays on the node",
        details: "burgee deletes only a file that it put there, that nobody has edited since, and that no setting \
                  names any more.",
        example: "files: []\n",
    };

    pub static HOLDS_DATA: Code = Code {
        name: "holds-data",
        summary: "a node that is to join holds what is left of a cluster",
        details: "It has etcd data, control-plane manifests or a CA that this cluster's own join did not put there. \
                  burgee never resets such a node: look at it, and run `kubeadm reset` yourself if nothing is needed.",
        example: "cp4: {address: 192.0.2.14}\n",
    };

    pub static KERNEL_LACKS: Code = Code {
        name: "kernel-lacks",
        summary: "a node's kernel has no such sysctl, or does not tell of a module",
        details: "The name may be misspelt, or belong to a module that is not loaded. A kernel that loads no modules \
                  may not say which are built in, and that is only a note.",
        example: "host: {sysctls: {vm.swapiness: 1}}\n",
    };

    pub static LEFT_IN_CLUSTER: Code = Code {
        name: "left-in-cluster",
        summary: "an object that has left the addons is not deleted",
        details: "Something else has taken it over or made it anew, it holds an object that stays, or it cannot be \
                  read.",
        example: "addons: []\n",
    };

    pub static LEFT_OUT: Code = Code {
        name: "left-out",
        summary: "a change that reaches every node is left out",
        details: "kube-proxy and kubeadm's ConfigMaps are shared by all nodes, and so are addons. `--node` and \
                  `--pool` leave them as they are. The proxy is left out while no API server answers, and for a \
                  runtime that is neither containerd nor CRI-O.",
        example: "burgee apply cluster.yaml --pool gpu\n",
    };

    pub static LOST_AT_BOOT: Code = Code {
        name: "lost-at-boot",
        summary: "the next boot does not keep a sysctl or a module of `host`",
        details: "Another file on the node has the last word on it, or the unit that would set it is masked. The \
                  message names that file and its line. burgee edits no file there but its own.",
        example: "host: {sysctls: {vm.swappiness: 1}}\n",
    };

    pub static MISSING_PATH: Code = Code {
        name: "missing-path",
        summary: "a setting names a file that is not on the node",
        details: "A plain path names a file that is already there. Without it the component would not start.",
        example: "audit-policy-file: /etc/kubernetes/absent.yaml\n",
    };

    pub static NAME_TAKEN: Code = Code {
        name: "name-taken",
        summary: "the cluster already has a Node of a joining node's name",
        details: "The machine was reinstalled, or the address leads to another one. Joining would take over that Node, \
                  and on the control plane clash with its etcd member.",
        example: "burgee remove cluster.yaml w1 --gone\n",
    };

    pub static NOT_JOINED: Code = Code {
        name: "not-joined",
        summary: "a node of the file is in no cluster",
        details: "Its kubelet has no kubeconfig, or its join broke off. `create` makes a cluster, and `apply` joins \
                  nodes to one.",
        example: "w9: {address: 192.0.2.29}\n",
    };

    pub static NOT_PREPARED: Code = Code {
        name: "not-prepared",
        summary: "a node lacks something that it needs to join",
        details: "Programs and their versions, the container runtime, free ports, swap and kubeadm's own preflight \
                  checks are looked at on every joining node before any of them changes. A node with a `prepare` hook \
                  is judged after that has run. kubeadm's `ignorePreflightErrors` is honoured.",
        example: "w9: {address: 192.0.2.29}\n",
    };

    pub static NOT_STAGED: Code = Code {
        name: "not-staged",
        summary: "a written setting would not be what runs",
        details: "The node's own kubeadm writes the files, and each written setting is looked for in them before \
                  anything changes. A `cgroupDriver` is also held against the one that the container runtime reports.",
        example: "aFieldOfALaterVersion: true\n",
    };

    pub static NO_CLUSTER_DNS: Code = Code {
        name: "no-cluster-dns",
        summary: "the file does not turn CoreDNS off, but the cluster has none",
        details: "Someone may have removed it on purpose, so `apply` installs it only where the file has \
                  `disabled: false`, or kubeadm's stored configuration shows that it was off until now.",
        example: "kubeadm: {cluster: {dns: {disabled: false}}}\n",
    };

    pub static NO_POD_NETWORK: Code = Code {
        name: "no-pod-network",
        summary: "nodes will stay NotReady until a pod network is installed",
        details: "The file has no `addons`, no node is Ready, and this one has nothing in /etc/cni/net.d. burgee does \
                  not wait for it, and runs its `postReady` hook in a later `apply`.",
        example: "addons: []\n",
    };

    pub static NO_REBOOT_NEEDED: Code = Code {
        name: "no-reboot-needed",
        summary: "a node does not ask for a reboot, and is left out",
        details: "A node asks for one through /run/reboot-required, /run/reboot-needed or `needs-restarting`.",
        example: "burgee reboot cluster.yaml --if-needed\n",
    };

    pub static NO_REVERT: Code = Code {
        name: "no-revert",
        summary: "a change will not be undone if it fails",
        details: "Once data has been written under a new encryption key, etcd version or data folder, going back would \
                  lose it. If such a change fails, the node is left as it is.",
        example: "imageTag: 3.6.4-0\n",
    };

    pub static OLD_ENDPOINT: Code = Code {
        name: "old-endpoint",
        summary: "something goes on using another endpoint than the file's",
        details: "`apply` moves the kubeconfigs that kubeadm wrote on the nodes. It cannot move copies of them, a node \
                  that it does not reach, or a pod that has the endpoint among its settings.",
        example: "endpoint: api.example.com:6443\n",
    };

    pub static REBOOT_UNFINISHED: Code = Code {
        name: "reboot-unfinished",
        summary: "a reboot of several nodes has begun, and not ended",
        details: "The control-plane nodes keep the list of its nodes. Running the command again leaves out those \
                  that are finished.",
        example: "burgee reboot cluster.yaml\n",
    };

    pub static REGISTRIES_UNREAD: Code = Code {
        name: "registries-unread",
        summary: "a node's runtime would not read `host.registries`",
        details: "Only containerd reads hosts.toml, and only below its `config_path`. It refuses that setting beside \
                  the old `registry.mirrors` table.",
        example: "host: {registries: {docker.io: {mirrors: [mirror.example.com]}}}\n",
    };

    pub static REJECTED_FLAG: Code = Code {
        name: "rejected-flag",
        summary: "the component's binary on the node refuses a flag",
        details: "Each new flag is shown to the binary that is running, which knows its own version better than the \
                  catalog does.",
        example: "a-flag-of-a-later-version: 1\n",
    };

    pub static REMOVAL_REFUSED: Code = Code {
        name: "removal-refused",
        summary: "the cluster would not survive without this node",
        details: "It is the last control-plane node, or the `endpoint` is its own address, or etcd would be left \
                  without a quorum. No option overrides this.",
        example: "burgee remove cluster.yaml cp1\n",
    };

    pub static REQUEST_LEFT: Code = Code {
        name: "request-left",
        summary: "a request for a kubelet serving certificate is not approved",
        details: "Whoever holds such a certificate can pose as that host to everything that trusts the cluster's CA. \
                  So a request must come from a node of the file, and ask only for that node's name and addresses.",
        example: "burgee certs approve cluster.yaml\n",
    };

    pub static RESTORE_REFUSED: Code = Code {
        name: "restore-refused",
        summary: "etcd cannot be restored on these nodes as they are",
        details: "Every member must be kubeadm's own, of 3.5.10 or later, and able to start afterwards. No member \
                  that burgee cannot stop may keep a quorum with the old data.",
        example: "burgee etcd restore cluster.yaml backup.tar --node cp1\n",
    };

    pub static RESTORE_UNFINISHED: Code = Code {
        name: "restore-unfinished",
        summary: "a restore of etcd has broken off",
        details: "Its members may be stopped, or have different data. Only `etcd restore` goes on from there.",
        example: "burgee apply cluster.yaml\n",
    };

    pub static SECRET_LEFT: Code = Code {
        name: "secret-left",
        summary: "a node that is removed keeps secret files",
        details: "A setting names them by a plain path, so you put them there, or the node got them from a peer as it \
                  joined. `remove` deletes only the secrets that the cluster file holds, and those that kubeadm made.",
        example: "burgee remove cluster.yaml cp3\n",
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

    pub static STAYS_IN_KERNEL: Code = Code {
        name: "stays-in-kernel",
        summary: "a sysctl or a module stays as it is until the next boot",
        details: "A module may be in use, pods may need forwarding, and a few sysctls cannot go back at all.",
        example: "host: {modules: []}\n",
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
}
