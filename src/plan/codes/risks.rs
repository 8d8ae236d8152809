//! The risks: changes that `apply` refuses unless `--allow` names them.
//!
//! The second paragraph of the details is the safe sequence, which is also the hint.

use crate::finding::Code;

listed! {
    pub static RISKS;

    pub static ADDON_SWITCHED: Code = Code {
        name: "addon-switched",
        summary: "kube-proxy or CoreDNS is removed, or installed where something may have replaced it",
        details: "Nodes stay Ready while Services or names fail, and two implementations may work against each other. \
                  kube-proxy's rules stay on a node until it reboots.\n\nPut the replacement in `addons`, or remove it \
                  if kubeadm's is to come back; then apply with `--allow`.",
        example: "components: {kube-proxy: {enabled: false}}\n",
    };

    pub static AUDIT_LOG_OFF: Code = Code {
        name: "audit-log-off",
        summary: "the API server would stop keeping its audit log",
        details: "It needs a policy that records some request, and a file or a webhook to write to. Without either it \
                  is healthy, and nothing shows the gap until the log is needed.\n\nKeep `audit-policy-file` with a \
                  rule above `None`, and `audit-log-path` or a webhook; to stop on purpose, use `--allow`.",
        example: "audit-policy-file: {$unset: true}\n",
    };

    pub static AUTHORIZATION_OPEN: Code = Code {
        name: "authorization-open",
        summary: "the API server would allow every request",
        details: "With no `authorization-mode`, or with AlwaysAllow among the modes or in the file that \
                  `authorization-config` names, anyone who can authenticate is an administrator.\n\nKeep Node and \
                  RBAC, without AlwaysAllow, in `authorization-mode` or in the file of `authorization-config`.",
        example: "authorization-mode: {$unset: true}\n",
    };

    pub static BACKUP_IN_DOUBT: Code = Code {
        name: "backup-in-doubt",
        summary: "a bare snapshot may not suit this cluster",
        details: "It shows no CA, or names an encryption key that the nodes lack. A snapshot also holds values that \
                  were replaced, so that key may not be needed.\n\nMake sure that it is this cluster's, and give the \
                  API servers each key that was in use then; then use `--allow`.",
        example: "burgee etcd restore cluster.yaml snapshot.db\n",
    };

    pub static BOOT_DIFFERS: Code = Code {
        name: "boot-differs",
        summary: "a node would come back from a reboot with other settings",
        details: "Its next boot loses something that runs now, or loads something that has not run yet.\n\nMend what \
                  `burgee status` names, or use `--allow` if the change is meant.",
        example: "burgee reboot cluster.yaml\n",
    };

    pub static BOOT_FAILS: Code = Code {
        name: "boot-fails",
        summary: "a node would not come back from a reboot",
        details: "Its next boot loads something that keeps the kubelet, its runtime or the control plane from \
                  starting.\n\nMend what `burgee status` names, or leave the node out with `--skip`.",
        example: "burgee reboot cluster.yaml\n",
    };

    pub static CGROUP_DRIVER: Code = Code {
        name: "cgroup-driver-changed",
        summary: "the kubelet's cgroup driver changes",
        details: "The kubelet and the container runtime must agree on the driver, and running pods stay in the old \
                  cgroups.\n\nOne node at a time: drain it, change the runtime's driver, then apply with `--node` and \
                  `--allow`.",
        example: "cgroupDriver: cgroupfs\n",
    };

    pub static CLOCK_SKEW: Code = Code {
        name: "clock-skew",
        summary: "a joining node's clock is off",
        details: "A certificate that is not yet valid on a node is refused there, and etcd's members need to agree on \
                  the time.\n\nGive the nodes one source of time, such as chrony or systemd-timesyncd.",
        example: "w9: {address: 192.0.2.29}\n",
    };

    pub static CLUSTER_NAME: Code = Code {
        name: "cluster-name-differs",
        summary: "another cluster file was last applied to these nodes",
        details: "Nodes remember the `name` of the file that last changed them, so that staging's file is not applied \
                  to production.\n\nCheck the file and its addresses; to rename the cluster, apply once with \
                  `--allow`.",
        example: "name: staging\n",
    };

    pub static CONTENTS_DELETED: Code = Code {
        name: "contents-deleted",
        summary: "deleting an object takes other objects or data with it",
        details: "A Namespace takes all that is in it, a CustomResourceDefinition every object of its kind, and a \
                  claim may take the data on its volume.\n\nSave what is needed and use `--allow`; to keep the \
                  object, annotate it with `burgee/when-dropped=keep`.",
        example: "addons: []\n",
    };

    pub static DRAIN_BLOCKED: Code = Code {
        name: "drain-blocked",
        summary: "a drain would not finish",
        details: "A disruption budget allows no eviction, or allows the next one only after a replacement that no node \
                  can take. Or a pod is under two budgets, which the API refuses to evict, or has no controller, which \
                  kubectl refuses to delete. A budget that may only be recovering from an earlier drain of burgee's is \
                  a note.\n\nMend the budget or move the pods first. Give `--allow` where something clears the way in \
                  time, such as a `preDrain` hook or an operator that acts on the cordon; the drain then waits for \
                  `rollout.drainTimeout`, and never overrides a budget.",
        example: "rollout: {drain: always}\n",
    };

    pub static DROPPED_FROM_FILE: Code = Code {
        name: "dropped-from-file",
        summary: "a file or an object that has left the cluster file is deleted",
        details: "burgee deletes only what it placed or created itself, and what nothing else has taken over. It \
                  cannot see who else uses that.\n\nList it again to keep it; to delete it, use `--allow`.",
        example: "addons: []\n",
    };

    pub static DUPLICATE_MACHINE: Code = Code {
        name: "duplicate-machine",
        summary: "a joining node has another node's machine id or host name",
        details: "Cloned machines can get the same MAC or DHCP address, and pod networks tell nodes apart by these.\n\n\
                  Give each machine its own host name and /etc/machine-id, and reboot it.",
        example: "w9: {address: 192.0.2.29}\n",
    };

    pub static EMPTYDIR_DATA: Code = Code {
        name: "emptydir-data",
        summary: "a drain deletes the data in `emptyDir` volumes",
        details: "An evicted pod's `emptyDir` is gone for good. `--allow` accepts that for the workloads that the plan \
                  names, wherever their pods are by then; a drain that meets another stops before it evicts \
                  anything.\n\nSave the data, or annotate pods that can lose it with \
                  `cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: VOLUME,VOLUME`.",
        example: "rollout: {drain: always}\n",
    };

    pub static ENCRYPTION_KEY_DROPPED: Code = Code {
        name: "encryption-key-dropped",
        summary: "stored objects may need a key that is being removed",
        details: "An object stays encrypted with the key that last wrote it, or unencrypted if that was \
                  `identity`.\n\nKeep the old key or `identity` after the new one and apply; rewrite every such object \
                  (`kubectl get secrets -A -o json | kubectl replace -f -`); then remove it, with `--allow`.",
        example: "encryption-provider-config: {$unset: true}\n",
    };

    pub static ENCRYPTION_KEY_ORDER: Code = Code {
        name: "encryption-key-order",
        summary: "one API server would write what the others cannot read",
        details: "The first key writes. During a rollout, the API servers that have not been reached yet lack \
                  it.\n\nAdd the new key in second place (after `identity`, if nothing is encrypted yet) and apply; \
                  then move it first and apply again.",
        example: "encryption-provider-config: {$file: new-key-first.yaml, $secret: true}\n",
    };

    pub static ENCRYPTION_OFF: Code = Code {
        name: "encryption-off",
        summary: "objects that are encrypted in etcd would be written in plain text",
        details: "The first provider writes, and `identity` encrypts nothing. The old keys still read what is stored, \
                  so nothing fails.\n\nKeep a key in first place; to decrypt the cluster on purpose, use `--allow`.",
        example: "encryption-provider-config: {$file: identity-first.yaml, $secret: true}\n",
    };

    pub static ENDPOINT_MOVED: Code = Code {
        name: "endpoint-moved",
        summary: "an address or port that others rely on changes",
        details: "Kubeconfigs, certificates, the load balancer and etcd's member list go on naming the old \
                  one.\n\nUpdate the load balancer, the certificates and the kubeconfigs in /etc/kubernetes (for etcd, \
                  the member list) for one node, then apply with `--node` and `--allow`.",
        example: "secure-port: 8443\n",
    };

    pub static ETCD_DATA: Code = Code {
        name: "etcd-data",
        summary: "the cluster would look for its data in another place",
        details: "An API server that finds no data reports ready, and serves an empty cluster.\n\nSave an etcd \
                  snapshot, put the data in the new place first, then apply with `--allow`.",
        example: "etcd-prefix: /prod\n",
    };

    pub static ETCD_QUORUM: Code = Code {
        name: "etcd-quorum",
        summary: "restarting a member would lose etcd's quorum",
        details: "Without a majority of members nothing can be written. Nodes that are skipped, or that the file \
                  lacks, count as down.\n\nBring the other members back first; two members can never spare one, so \
                  there use `--allow`.",
        example: "snapshot-count: 5000\n",
    };

    pub static ETCD_VERSION: Code = Code {
        name: "etcd-version",
        summary: "etcd's version changes",
        details: "A newer etcd may change its data so that the old one cannot read it. A newer kubeadm brings a newer \
                  etcd with it.\n\nTo stay, write `kubeadm: {cluster: {etcd: {local: {imageTag: TAG}}}}`; to move, \
                  save a snapshot, go one minor at a time, and use `--allow`.",
        example: "imageTag: 3.6.4-0\n",
    };

    pub static EVICTING_TAINT: Code = Code {
        name: "evicting-taint",
        summary: "a new NoExecute taint evicts running pods",
        details: "Every pod that does not tolerate the taint is deleted at once, whatever its disruption budget \
                  says.\n\nAdd the taint as NoSchedule, drain the nodes, and then allow NoExecute.",
        example: "taints: [\"example.com/gpu=true:NoExecute\"]\n",
    };

    pub static FOREIGN_FILE: Code = Code {
        name: "foreign-file",
        summary: "a file of containerd's that burgee did not write is changed",
        details: "`host.registries` needs containerd's `config_path`, and owns the folder of each registry that it \
                  names. Whatever else wrote those files may write them again.\n\nMove what the file says to the \
                  cluster file, stop any other tool from managing it, and use `--allow`.",
        example: "host: {registries: {docker.io: {mirrors: [mirror.example.com]}}}\n",
    };

    pub static HISTORY_LOST: Code = Code {
        name: "history-lost",
        summary: "a restore drops all that was written since the backup",
        details: "Objects go back to what they were, and those that were made since are gone. The old data stays in \
                  etcd's folder on each node.\n\nIf etcd still has its quorum, replace the dead node instead; \
                  otherwise use `--allow`.",
        example: "burgee etcd restore cluster.yaml backup.tar\n",
    };

    pub static ISSUER_REPLACED: Code = Code {
        name: "issuer-replaced",
        summary: "existing service account tokens would be refused",
        details: "Every running pod holds a token of the old issuer, key and audiences. They get 401 while /readyz \
                  stays ok.\n\nKeep the old value beside the new one (`$prepend`) and apply; once every pod has \
                  restarted and no old token is left, remove it, with `--allow`.",
        example: "service-account-issuer: https://oidc.example.com\n",
    };

    pub static KUBELET_CONFIG_UNKNOWN: Code = Code {
        name: "kubelet-config-unknown",
        summary: "a kubelet is older than its config file, and does not say what it runs with",
        details: "burgee asks such a kubelet for `/configz`, which takes the API and `enableDebuggingHandlers`. \
                  Without an answer it cannot find the risks in the edit, and a revert goes back to the edited file. \
                  On a node that is cut off from the API, this is only a note.\n\nDrain the node and restart its \
                  kubelet first.",
        example: "enableDebuggingHandlers: false\n",
    };

    pub static KUBELET_REPLACED: Code = Code {
        name: "kubelet-replaced",
        summary: "a restart would start a kubelet of another minor",
        details: "The kubelet on disk is not the one that runs. A restart or a revert would start it without the \
                  drain and the steps of an upgrade, perhaps ahead of the API servers, and nothing brings the old one \
                  back.\n\nRun `burgee upgrade` first, or install the running version again.",
        example: "burgee certs renew cluster.yaml\n",
    };

    pub static LAST_API_SERVER: Code = Code {
        name: "last-api-server",
        summary: "the only healthy API server of several would restart",
        details: "The API would be away, and if the change fails there is none left. Nodes that are skipped count as \
                  down.\n\nMend the other control-plane nodes first.",
        example: "v: 2\n",
    };

    pub static MAX_PODS: Code = Code {
        name: "max-pods-below-running",
        summary: "`maxPods` falls below the number of running pods",
        details: "A restarted kubelet admits pods only up to its limit and fails the rest, while the node stays \
                  Ready.\n\nMove pods away first; with `--allow`, burgee drains the node unless `rollout.drain` is \
                  `never`.",
        example: "maxPods: 5\n",
    };

    pub static MIXED_CLUSTERS: Code = Code {
        name: "mixed-clusters",
        summary: "the file's nodes belong to more than one cluster",
        details: "Their kubelets trust different certificate authorities.\n\nCorrect the node's address, or take it \
                  out of the file.",
        example: "w1: {address: 192.0.2.99}\n",
    };

    pub static NO_LOCAL_PROXY: Code = Code {
        name: "no-local-proxy",
        summary: "a joining node's kube-proxy would not reach the API",
        details: "The cluster's kube-proxy dials a loopback address, where Kubespray runs nginx or haproxy on each \
                  worker. A node without that turns Ready, but its pods reach no Service. burgee looks for a program \
                  that listens on that port, or a static pod on the host's network.\n\nCopy a worker's proxy into the \
                  pool's `files` (Kubespray's is /etc/kubernetes/manifests/nginx-proxy.yml with \
                  /etc/nginx/nginx.conf), or write a load balancer as `server` in the ConfigMap kube-proxy.",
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

    pub static NODE_AUTHORIZER: Code = Code {
        name: "node-authorizer-dropped",
        summary: "kubelets would lose their access to the API",
        details: "Kubelets are authorized by the Node mode, not by RBAC.\n\nKeep Node in the list, as \
                  `authorization-mode: {$add: [Webhook]}` does, or among the `authorizers` of the file.",
        example: "authorization-mode: [RBAC]\n",
    };

    pub static NODE_IDENTITY: Code = Code {
        name: "node-identity-changed",
        summary: "a kubelet flag that ties it to its node changes",
        details: "A node's name, address, root folder and cloud provider are fixed when it joins, or pods depend on \
                  them.\n\nTo keep a flag that the node has, write it under that node; to change it, drain the node \
                  and apply with `--node` and `--allow`.",
        example: "node-ip: 192.0.2.99\n",
    };

    pub static OIDC_ISSUER_DROPPED: Code = Code {
        name: "oidc-issuer-dropped",
        summary: "the tokens of an identity provider would be refused",
        details: "An issuer, or one of its audiences, is gone from the `oidc-*` flags or from the file that \
                  `authentication-config` names. People and programs that log in through it get 401, while the \
                  cluster stays healthy.\n\nList the old issuer and audience beside the new ones in \
                  `authentication-config` and apply; once nobody uses them, remove them, with `--allow`.",
        example: "oidc-issuer-url: {$unset: true}\n",
    };

    pub static OLD_MEMBER: Code = Code {
        name: "old-member",
        summary: "a member of etcd with the old data cannot be stopped",
        details: "Its node is skipped, or is no longer in the file. If it comes back, its API server may serve the \
                  old data to whoever reaches it.\n\nSwitch that machine off for good or wipe it; then use \
                  `--allow`.",
        example: "burgee etcd restore cluster.yaml backup.tar --skip cp3\n",
    };

    pub static OLD_RUNTIME: Code = Code {
        name: "old-runtime",
        summary: "a node's containerd is too old for the new version",
        details: "containerd lists no release before 2.2 for Kubernetes 1.36, and none before 2.3 for 1.37, so the \
                  new kubelet may not work with it.\n\nDrain the node and upgrade containerd first.",
        example: "burgee upgrade cluster.yaml\n",
    };

    pub static RESOURCE_POLICY: Code = Code {
        name: "resource-policy-changed",
        summary: "the kubelet's CPU or memory manager policy changes",
        details: "The kubelet refuses the checkpoint of another policy, and running containers keep their old \
                  CPUs.\n\nWith `--allow`, burgee drains each node, removes the checkpoint, restarts the kubelet and \
                  uncordons.",
        example: "cpuManagerPolicy: static\n",
    };

    pub static SAN_DROPPED: Code = Code {
        name: "san-dropped",
        summary: "the API server's new certificate would lack a name that no configuration lists",
        details: "The name is an earlier endpoint, or was added by hand. Clients that use it would no longer \
                  connect.\n\nAdd the name to `certSANs`; if no client uses it, use `--allow`.",
        example: "certSANs: [new.example.com]\n",
    };

    pub static SECRET_DROPPED: Code = Code {
        name: "secret-dropped",
        summary: "a variable or flag that may hold a secret would be taken away",
        details: "`adopt` and `import` do not copy such a setting, because a cluster file is kept in git. The \
                  component may need it, to reach a proxy or a cloud.\n\nWrite it in the file or in a patch, move the \
                  secret to a `$file`, or allow this if you meant to drop it.",
        example: "env: {HTTPS_PROXY: {$unset: true}}\n",
    };

    pub static STALE_PLAN: Code = Code {
        name: "stale-plan",
        summary: "the saved plan is no longer what would be done",
        details: "`apply --plan` plans afresh under the lock, and holds the result against the saved plan.\n\nRun \
                  `plan` again, and review the new plan.",
        example: "burgee apply cluster.yaml --plan old.json\n",
    };

    pub static SUBNET_CHANGED: Code = Code {
        name: "subnet-changed",
        summary: "a subnet or the DNS domain changes",
        details: "Nodes, Services and pods keep the addresses and names that they were given. Nodes stay Ready while \
                  traffic fails.\n\nBuild a new cluster; or move the pod network, recreate every Node or Service, \
                  reissue the API server's certificate, and use `--allow`.",
        example: "network: {serviceSubnet: 10.100.0.0/16}\n",
    };

    pub static UNWRITTEN_FIELD: Code = Code {
        name: "unwritten-field",
        summary: "the cluster's ClusterConfiguration has a field that the file lacks",
        details: "kubeadm's default would replace it, which can move images, names or data.\n\nWrite the field in the \
                  file; to drop it on purpose, use `--allow`.",
        example: "kubernetes: 1.33.4\n",
    };
}
