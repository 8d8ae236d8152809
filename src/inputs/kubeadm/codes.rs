//! The findings about how kubeadm reads its input.

use crate::finding::Code;

pub static CODES: &[&Code] = &[
    &API_VERSION,
    &ASSUMED_VERSION,
    &DUPLICATE_DOCUMENT,
    &EMPTY_DOCUMENT,
    &ETCD_GATE_LOST,
    &IGNORED_DOCUMENT,
    &KUBEADM_GATE,
    &KUBEADM_MISREADS,
    &KUBEADM_OVERWRITES,
    &KUBEADM_REFUSES,
    &PATCH_BREAKS_POD,
    &PATCH_BY_INDEX,
    &PATCH_FAILS,
    &PATCH_SKIPPED,
    &PATCHES_NOT_READ,
    &SORTED_ARGS,
    &SPLIT_KUBELET_ARG,
    &STATIC_POD_PATH,
    &UNREAD_TEXT,
];

/// An example that starts with a ClusterConfiguration's header.
macro_rules! cluster {
    ($rest:literal) => {
        concat!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n", $rest)
    };
}

pub static API_VERSION: Code = Code {
    name: "kubeadm-api-version",
    summary: "a document's `apiVersion` or `kind` is missing, or is not one that this kubeadm takes",
    details: "Each kubeadm takes one or two versions of its own API: v1beta1 up to 1.21, v1beta2 up to 1.26, v1beta3 \
              from 1.22 to 1.36 and v1beta4 from 1.31. `kubeadm config migrate`, run with a kubeadm that takes both, \
              rewrites a file. A version that still works and has a successor draws a note. The v1 of 1.37 is a \
              placeholder, which kubeadm refuses.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.30.3\n",
};

pub static ASSUMED_VERSION: Code = Code {
    name: "assumed-version",
    summary: "the input names no exact Kubernetes version that burgee can judge it by",
    details: "Flags, defaults and even the order of arguments depend on the release, down to the patch number. Write \
              `kubernetesVersion` in full, or pass `--kubernetes`.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: stable\n",
};

pub static DUPLICATE_DOCUMENT: Code = Code {
    name: "duplicate-document",
    summary: "two documents have the same kind",
    details: "kubeadm does not merge documents: it refuses a file in which a kind appears twice. Join the two.",
    example: cluster!("---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"),
};

pub static EMPTY_DOCUMENT: Code = Code {
    name: "empty-document",
    summary: "a document holds only comments or blank lines",
    details: "kubeadm splits a file at each `---` and wants an `apiVersion` and a `kind` in every piece. A comment \
              above the first `---`, or a blank line below the last, is such a piece, and the file is refused.",
    example: "# The test cluster.\n---\napiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n",
};

pub static ETCD_GATE_LOST: Code = Code {
    name: "etcd-gate-lost",
    summary: "etcd's `feature-gates` drops InitialCorruptCheck",
    details: "The written list replaces the one that kubeadm gives etcd from 1.34, which turns that gate on. Without it, \
              a member serves its data without first comparing it with that of the others.",
    example: cluster!("etcd:\n  local:\n    extraArgs: [{name: feature-gates, value: CompactHashCheck=true}]\n"),
};

pub static IGNORED_DOCUMENT: Code = Code {
    name: "ignored-document",
    summary: "kubeadm does not read this document",
    details: "Besides its own kinds, `kubeadm init` reads a KubeletConfiguration and a KubeProxyConfiguration, and \
              `kubeadm join` not even those: a joining node gets the cluster's. Any other document has no effect.",
    example: cluster!("---\napiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"),
};

pub static KUBEADM_GATE: Code = Code {
    name: "kubeadm-gate",
    summary: "`featureGates` of a ClusterConfiguration names a gate that kubeadm lacks or has locked",
    details: "That field takes only the few gates of kubeadm itself, and kubeadm refuses any other. A component's gate \
              goes in its `feature-gates` flag, or in `featureGates` of its own config document. A gate that has \
              become stable is locked: kubeadm takes `false` for it without a word, and does not go by it.",
    example: cluster!("featureGates:\n  MemoryQoS: true\n"),
};

pub static KUBEADM_MISREADS: Code = Code {
    name: "kubeadm-misreads",
    summary: "kubeadm reads a piece of YAML otherwise than it looks",
    details: "kubeadm sets a mapping's keys in their order, so a `<<` replaces the keys above it, where other programs \
              keep those. Put `<<` first. It also follows YAML 1.1: a number with a leading zero is octal, a key such \
              as `on` becomes `true`, and the invisible characters NEL, LS and PS end a line, even in a comment.",
    example: cluster!("networking:\n  dnsDomain: k8s.example.com\n  <<: {dnsDomain: cluster.local}\n"),
};

pub static KUBEADM_OVERWRITES: Code = Code {
    name: "kubeadm-overwrites",
    summary: "kubeadm replaces the written value",
    details: "kubeadm always turns `rotateCertificates` on. From 1.34 it sets `containerRuntimeEndpoint` from \
              `nodeRegistration.criSocket`. Up to 1.29 it takes the modes that it does not know out of \
              `authorization-mode`. Of two `extraVolumes` or `extraEnvs` with one name it keeps the later.",
    example: cluster!(
        "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nrotateCertificates: false\n"
    ),
};

pub static KUBEADM_REFUSES: Code = Code {
    name: "kubeadm-refuses",
    summary: "a value fails kubeadm's own validation",
    details: "kubeadm checks subnets, names, addresses, paths, tokens, endpoints and versions before it does anything, \
              and stops at a bad one.",
    example: cluster!("networking:\n  podSubnet: 10.244.0.0/25\n"),
};

pub static PATCH_BREAKS_POD: Code = Code {
    name: "patch-breaks-pod",
    summary: "a patch applies, and takes away what the pod needs",
    details: "A patch's `command` replaces every flag, where `args` adds to them. A merge patch replaces the whole list \
              of containers, image included. A container name that does not match adds a second container. The \
              kubelet refuses a pod with two handlers in one probe, or with a request above its limit.",
    example: "# patches/kube-apiserver.yaml\nspec:\n  containers:\n  - name: kube-apiserver\n    \
              command: [kube-apiserver, --event-ttl=3h]\n",
};

pub static PATCH_BY_INDEX: Code = Code {
    name: "patch-by-index",
    summary: "a JSON patch picks a flag by its position",
    details: "kubeadm sorts flags, and its defaults change between releases, so the same position soon holds another \
              flag. Remove a flag by its value with `$deleteFromPrimitiveList/command` in a strategic patch, or put a \
              `test` of that position first.",
    example: "# patches/kube-apiserver+json.yaml\n- op: remove\n  path: /spec/containers/0/command/5\n",
};

pub static PATCH_FAILS: Code = Code {
    name: "patch-fails",
    summary: "kubeadm stops at a patch",
    details: "A patch file's name gives its type: `+strategic`, which is the default, `+merge` or `+json`. kubeadm stops \
              at an unknown type, at content that does not fit the type, and at a path that is not in the target.",
    example: "# patches/etcd+json.yaml\n- op: remove\n  path: /spec/containers/0/env\n",
};

pub static PATCH_SKIPPED: Code = Code {
    name: "patch-skipped",
    summary: "a patch has no effect",
    details: "kubeadm applies only files named TARGET[SUFFIX][+TYPE].yaml or .json, and goes on without the others. To \
              order patches, put the number after the target, as in `kube-apiserver1.yaml`.",
    example: "# patches/01-kube-apiserver.yml\nmetadata:\n  labels: {team: platform}\n",
};

pub static PATCHES_NOT_READ: Code = Code {
    name: "patches-not-read",
    summary: "the patches folder is not on this machine",
    details: "burgee looks for a relative `patches.directory` beside the input. Without the folder, its findings and \
              values leave the patches out. Pass a copy of the folder with `--patches`.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\npatches:\n  directory: /srv/no/patches\n",
};

pub static SORTED_ARGS: Code = Code {
    name: "sorted-args",
    summary: "kubeadm's sorting of repeated `extraArgs` changes what they mean",
    details: "Before 1.32.12, 1.33.8, 1.34.4 and 1.35.1, kubeadm sorts the entries of one name by their values, as text. \
              Later releases keep the written order. Where the order counts, the outcome differs from what was \
              written, and changes at that upgrade. `args` in a patch keep their order in every release.",
    example: cluster!(
        "apiServer:\n  extraArgs:\n  - {name: service-account-issuer, value: https://b.example.com}\n  \
         - {name: service-account-issuer, value: https://a.example.com}\n"
    ),
};

pub static SPLIT_KUBELET_ARG: Code = Code {
    name: "split-kubelet-arg",
    summary: "the value of a kubelet flag has a space in it",
    details: "kubeadm and aks-engine write the kubelet's flags into one variable, which systemd splits at spaces. \
              The kubelet exits at the stray word.",
    example: "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nnodeRegistration:\n  kubeletExtraArgs:\n  \
              - {name: node-labels, value: \"a=b, c=d\"}\n",
};

pub static STATIC_POD_PATH: Code = Code {
    name: "static-pod-path",
    summary: "the kubelet of a control-plane node does not look in kubeadm's folder of manifests",
    details: "kubeadm always writes the control plane's pods to `/etc/kubernetes/manifests`. Unless the one folder is a \
              link to the other, the kubelet never starts them.",
    example: cluster!(
        "---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nstaticPodPath: /etc/kubelet.d\n"
    ),
};

pub static UNREAD_TEXT: Code = Code {
    name: "unread-text",
    summary: "kubeadm stops reading above this text",
    details: "kubeadm splits a config or patch file at each `---` line, and reads only the first YAML document of each \
              piece. It drops, without a word, whatever follows `...`, a directive, or a `---` at which it did not \
              split. That is one after a lone carriage return or, before 1.22, one with a comment on its line.",
    example: cluster!("...\napiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"),
};
