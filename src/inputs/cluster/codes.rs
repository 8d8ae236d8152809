//! The findings that only a cluster file can draw.

use crate::finding::Code;
use crate::model::cluster::SECRET_UNKNOWN;

/// A cluster file of one control-plane node and one worker, with the given lines in between.
macro_rules! example {
    ($lines:literal) => {
        concat!(
            "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\n",
            $lines,
            "controlPlane:\n  nodes: {cp1: {address: 192.0.2.11}}\n"
        )
    };
}

pub static CODES: &[&Code] = &[
    &ADDON_SKIPPED,
    &DUPLICATE_SETTING,
    &EXTENDS_LOOP,
    &IMPLICIT_LIST,
    &INVALID_OPERATOR,
    &INVALID_SETTING,
    &MISSING_ADDRESS,
    &MISSING_VALUE,
    &NOT_IN_LIST,
    &OVERRIDDEN_EVERYWHERE,
    &OWNED_SETTING,
    &PRESET_LOST,
    &SECRET_MODE,
    &SECRET_UNKNOWN,
    &SYSCTL_CONFLICT,
    &UNREADABLE_FILE,
    &WRONG_LAYER,
];

pub static DISCARDING: &[&Code] = &[
    &EXTENDS_LOOP,
    &IMPLICIT_LIST,
    &INVALID_OPERATOR,
    &INVALID_SETTING,
    &MISSING_VALUE,
    &SECRET_UNKNOWN,
    &UNREADABLE_FILE,
    &WRONG_LAYER,
];

pub static ADDON_SKIPPED: Code = Code {
    name: "addon-skipped",
    summary: "a folder in `addons` holds manifests that are not applied",
    details: "As with `kubectl apply -f`, a folder stands for the files directly in it whose names end in `.yaml`, \
              `.yml` or `.json`, in lower case. List any other file or subfolder in `addons` by its own name.",
    example: "# with the file monitoring/rules/disk.yaml\naddons: [monitoring]\n",
};

pub static DUPLICATE_SETTING: Code = Code {
    name: "duplicate-setting",
    summary: "one thing is written twice",
    details: "`--max-pods`, `max-pods`, `max_pods` and `config.maxPods` are one setting, and one block may give it \
              once. A node's name and address, a volume's name and a file's `to` must be unique as well.",
    example: example!("components:\n  kubelet:\n    flags: {max-pods: 30}\n    config: {maxPods: 60}\n"),
};

pub static EXTENDS_LOOP: Code = Code {
    name: "extends-loop",
    summary: "`extends` goes in a circle, or too deep",
    details: "A file may not extend itself, directly or through others, and a chain may be 16 files long.",
    example: "# base.yaml\nextends: [base.yaml]\n",
};

pub static IMPLICIT_LIST: Code = Code {
    name: "implicit-list",
    summary: "there is no list to edit",
    details: "When some list flags are unset, the component falls back on items that it does not show. Setting one \
              item would drop all of those, so burgee asks for the whole list.",
    example: example!(
        "components:\n  kube-apiserver:\n    flags:\n      tls-cipher-suites: {$add: [TLS_AES_128_GCM_SHA256]}\n"
    ),
};

pub static INVALID_OPERATOR: Code = Code {
    name: "invalid-operator",
    summary: "a `$` operator is unknown or misused",
    details: "`$add`, `$prepend` and `$remove` edit a list, and may be combined. `$replace` and `$unset: true` stand \
              alone. `$file`, with `$secret` if need be, fits a setting that takes a path.",
    example: example!("components:\n  kube-apiserver:\n    flags:\n      event-ttl: {$add: [2h]}\n"),
};

pub static INVALID_SETTING: Code = Code {
    name: "invalid-setting",
    summary: "a value in the cluster file cannot be used",
    details: "An address, version, duration, label, taint or the like is not in the form that its key takes. The \
              message says which form that is.",
    example: example!("rollout: {drain: sometimes}\n"),
};

pub static MISSING_ADDRESS: Code = Code {
    name: "missing-address",
    summary: "a node has no address",
    details: "Values that hold the node's address cannot be predicted, and commands that touch nodes refuse the file.",
    example: example!("pools:\n  web:\n    nodes: {web1: {}}\n"),
};

pub static MISSING_VALUE: Code = Code {
    name: "missing-value",
    summary: "a key has no value, or a needed key is absent",
    details: "A key with nothing after it is often a slip in indentation, so burgee does not guess. Write `\"\"` for \
              empty text, `[]` or `{}` for an empty collection, or `{$unset: true}` to remove a weaker value.",
    example: example!("components:\n  kube-apiserver:\n    flags:\n      profiling:\n"),
};

pub static NOT_IN_LIST: Code = Code {
    name: "not-in-list",
    summary: "`$remove` or `$unset` names something that is not there",
    details: "Nothing is removed. For an admission plugin that is on by default this is an error, because the plugin \
              stays on: add it to `disable-admission-plugins`.",
    example: example!(
        "components:\n  kube-apiserver:\n    flags:\n      kubelet-preferred-address-types: {$remove: [HostName]}\n"
    ),
};

pub static OVERRIDDEN_EVERYWHERE: Code = Code {
    name: "overridden-everywhere",
    summary: "stronger layers override a value on every node",
    details: "The value runs nowhere, so editing it changes nothing. A value in an extended file is meant to be \
              overridden by the file that extends it, and is not reported.",
    example: "apiVersion: burgee/v1\nkind: Cluster\nname: demo\nkubernetes: 1.34.3\n\
              components:\n  kube-apiserver:\n    flags: {event-ttl: 2h}\n\
              controlPlane:\n  components:\n    kube-apiserver:\n      flags: {event-ttl: 3h}\n  \
              nodes: {cp1: {address: 192.0.2.11}}\n",
};

pub static OWNED_SETTING: Code = Code {
    name: "owned-setting",
    summary: "another setting decides this value",
    details: "A setting such as `network.serviceSubnet` reaches several flags and certificates, which must agree. \
              Change the owner that the message names.",
    example: example!(
        "network: {serviceSubnet: 10.96.0.0/12}\n\
         components:\n  kube-apiserver:\n    flags: {service-cluster-ip-range: 10.32.0.0/16}\n"
    ),
};

pub static PRESET_LOST: Code = Code {
    name: "preset-lost",
    summary: "a list of presets replaces that of an extended file",
    details: "A plain list replaces a weaker one, so every setting of the other file's presets is lost. Write \
              `{$add: [NAME]}` to keep them, or `{$replace: [NAME]}` to show that dropping them is meant.",
    example: "# base.yaml has `presets: [cis-1.12]`\nextends: [base.yaml]\npresets: [graceful-restart-1]\n",
};

pub static SECRET_MODE: Code = Code {
    name: "secret-mode",
    summary: "a file that holds a secret does not get the mode that is written",
    details: "A file is a secret if it holds a private key or a token, or if a setting that names only secrets names it. \
              Only root may read it on the node. Where burgee went by a name alone, `secret: false` overrules it.",
    example: "files: [{from: tls.key, to: /etc/example/tls.key, mode: 0644}]\n",
};

pub static SYSCTL_CONFLICT: Code = Code {
    name: "sysctl-conflict",
    summary: "a component sets this sysctl too, or needs another value",
    details: "The kubelet sets six sysctls each time it starts, and with `protectKernelDefaults` it exits if one of \
              them differs. No setting changes their values. kube-proxy sets the size and the timeouts of the \
              connection table from its `conntrack` fields, and leaves one alone only if its field is zero.",
    example: example!("host: {sysctls: {vm.overcommit_memory: 2}}\n"),
};

pub static UNREADABLE_FILE: Code = Code {
    name: "unreadable-file",
    summary: "a local file that the cluster file names cannot be read",
    details: "Paths in `extends`, `$file`, `files`, `patches`, `hooks` and `addons` are relative to the file that holds them.",
    example: example!("extends: [missing.yaml]\n"),
};

pub static WRONG_LAYER: Code = Code {
    name: "wrong-layer",
    summary: "a setting is on a layer where it cannot take effect",
    details: "Workers run no control-plane component, kube-proxy is one DaemonSet for the whole cluster, and kubeadm \
              runs no etcd where etcd is external.",
    example: example!(
        "pools:\n  web:\n    components:\n      kube-apiserver: {flags: {v: 2}}\n    nodes: {web1: {address: 192.0.2.21}}\n"
    ),
};
