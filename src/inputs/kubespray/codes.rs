//! The findings that only a Kubespray inventory can draw.

use crate::finding::Code;

pub static CODES: &[&Code] = &[
    &BROKEN_TEMPLATE,
    &DEAD_VARIABLE,
    &ENCRYPTED_FILE,
    &EXTRA_ARG_COLLIDES,
    &FALSE_AS_TEXT,
    &INVENTORY_GROUPS,
    &KUBESPRAY_REFUSES,
    &NEEDS_UPGRADE_PLAYBOOK,
    &NO_CHECKOUT,
    &OLD_GROUP_NAME,
    &OVERRIDDEN_VARIABLE,
    &REPLACED_VARIABLE,
    &SKIPPED_INVENTORY,
    &STRAY_CHARACTER,
    &UNDEFINED_VARIABLE,
    &UNKNOWN_VARIABLE_VALUE,
    &UNREAD_FILE,
    &UNUSED_VARIABLE,
];

pub static BROKEN_TEMPLATE: Code = Code {
    name: "broken-template",
    summary: "a variable's value breaks the file that Kubespray writes from it",
    details: "Kubespray pastes values into its templates as they are. A list where a dictionary belongs, an empty \
              value or a stray quote stops the playbook, or leaves a file that the component cannot read.",
    example: "kube_kubeadm_apiserver_extra_args:\n  - --v=4\n",
};

pub static DEAD_VARIABLE: Code = Code {
    name: "dead-variable",
    summary: "a variable that Kubespray once read, and no longer does",
    details: "Ansible says nothing about a variable that no role reads, so the value is lost in silence. It is an \
              error where the value asks for something.",
    example: "apiserver_custom_flags: [--request-timeout=3m]\n",
};

pub static ENCRYPTED_FILE: Code = Code {
    name: "encrypted-file",
    summary: "a file of variables is encrypted as a whole",
    details: "burgee never asks for the vault password. A value that refers to a name which is defined nowhere else \
              is unknown. Kubespray's own variables are taken not to be in the file.",
    example: "$ANSIBLE_VAULT;1.1;AES256\n",
};

pub static EXTRA_ARG_COLLIDES: Code = Code {
    name: "extra-arg-collides",
    summary: "an extra argument or key repeats one that Kubespray writes itself",
    details: "Kubespray writes both. Of two flags, many releases of kubeadm let the one win whose value sorts last as \
              text; the others keep the template's order. Of two keys the kubelet takes the later, and the scheduler \
              and `kubeadm config validate` refuse the file. Two lists are joined, and do not replace each other. \
              Set Kubespray's own variable for it instead.",
    example: "kube_kubeadm_apiserver_extra_args:\n  default-not-ready-toleration-seconds: 15\n",
};

pub static FALSE_AS_TEXT: Code = Code {
    name: "false-as-text",
    summary: "`false` is text here, and Kubespray takes it as true",
    details: "In an INI inventory, after `-e name=` and in quotes, `false` is a piece of text, and a template takes \
              any text as true. Write `False` in INI, `false` without quotes in YAML, and JSON after `-e`.",
    example: "[all:vars]\nkubernetes_audit=false\n",
};

pub static INVENTORY_GROUPS: Code = Code {
    name: "inventory-groups",
    summary: "the inventory has no control-plane host",
    details: "Kubespray installs the control plane on the hosts of `kube_control_plane`, and stops if there are none.",
    example: "[kube_node]\nw1\n",
};

pub static KUBESPRAY_REFUSES: Code = Code {
    name: "kubespray-refuses",
    summary: "the playbook stops at this value",
    details: "The checkout's own checks of the inventory are evaluated, as far as they need no facts of a node. A \
              failed one is an error if a variable of yours fails it, and else a warning. If your runs skip them \
              with `-e ignore_assert_errors=true`, give burgee the same.",
    example: "kube_proxy_mode: userspace\n",
};

pub static NEEDS_UPGRADE_PLAYBOOK: Code = Code {
    name: "needs-upgrade-playbook",
    summary: "`cluster.yml` does not apply these settings to a running cluster",
    details: "On a running cluster it rewrites kubeadm's file and leaves the static pods and kube-proxy as they are. \
              `upgrade-cluster.yml` applies them, from Kubespray v2.27.1. The kubelet's settings are applied by both.",
    example: "kube_apiserver_request_timeout: 3m\n",
};

pub static NO_CHECKOUT: Code = Code {
    name: "no-kubespray-checkout",
    summary: "an inventory is read with the Kubespray checkout that runs it, and none was found",
    details: "Defaults and templates differ by release, so they are taken from your own copy. It is found by itself \
              when the inventory is inside it; otherwise name it with `--kubespray`.",
    example: "[kube_control_plane]\ncp1\n",
};

pub static OLD_GROUP_NAME: Code = Code {
    name: "old-group-name",
    summary: "a group has the name that Kubespray used before v2.16",
    details: "Kubespray still copies `kube-master` and `kube-node` to their new names, but does not then add those \
              hosts to `k8s_cluster`. Unless the inventory does so, they get no kubelet.",
    example: "[kube-master]\ncp1\n",
};

pub static OVERRIDDEN_VARIABLE: Code = Code {
    name: "overridden-variable",
    summary: "a variable's value takes effect on no host",
    details: "A stronger definition beats it everywhere, a condition passes over it, or only hosts that do not read it have it. A child \
              group beats its parent, and groups of equal depth apply in the order of their names.",
    example: "# group_vars/kube_node.yml\nkube_apiserver_request_timeout: 3m\n",
};

pub static REPLACED_VARIABLE: Code = Code {
    name: "replaced-variable",
    summary: "a dictionary or a list of gates replaces another, and entries are lost",
    details: "Ansible replaces a variable whole, and Kubespray uses a component's own gates in place of \
              `kube_feature_gates`. Repeat the entries that should stay.",
    example: "kube_feature_gates: [ImageVolume=true]\nkubelet_feature_gates: [MemoryQoS=true]\n",
};

pub static SKIPPED_INVENTORY: Code = Code {
    name: "skipped-inventory",
    summary: "Ansible passes over a hosts file, or a part of one",
    details: "In a folder it skips `.ini` files. In YAML it skips a group's keys other than `hosts`, `children` and \
              `vars`. In INI it ends a host's line at any `#` outside quotes, even within a word.",
    example: "kube_node:\n  host:\n    w1:\n",
};

pub static STRAY_CHARACTER: Code = Code {
    name: "stray-character",
    summary: "an INI inventory holds a character that does not show, and Ansible takes it as text",
    details: "A byte order mark becomes a part of the first line, so Ansible refuses the file or makes up a host. A \
              no-break space joins two words into one, and a character of no width changes a name. Both come \
              with text that was pasted from a web page or a chat.",
    example: "[kube_node]\n# The space before kubelet_max_pods is U+00A0.\nw1 ip=192.0.2.21\u{a0}kubelet_max_pods=77\n",
};

pub static UNDEFINED_VARIABLE: Code = Code {
    name: "undefined-variable",
    summary: "a value refers to a variable that is not defined",
    details: "The playbook stops when a template needs the value. If the variable comes from the command line, \
              give burgee the same `-e`.",
    example: "kubelet_max_pods: \"{{ pods_per_node }}\"\n",
};

pub static UNKNOWN_VARIABLE_VALUE: Code = Code {
    name: "unknown-variable-value",
    summary: "a variable that holds several settings cannot be known",
    details: "It comes from a vault, a lookup or a fact of the node, so not even the names in it are known. A \
              finding that a setting, a gate or a volume is missing is only a note if the variable may hold it.",
    example: "kubelet_config_extra_args: \"{{ lookup('file', 'kubelet.yml') | from_yaml }}\"\n",
};

pub static UNREAD_FILE: Code = Code {
    name: "unread-vars-file",
    summary: "Ansible never reads this file of variables",
    details: "A file in `group_vars` or `host_vars` is read only if a group or a host has exactly its name. Of \
              `NAME/`, `NAME.yml`, `NAME.yaml` and `NAME.json`, only the first that exists is read. In a \
              folder, a file needs one of those endings or none. The two folders count beside the hosts file and \
              in the checkout's `playbooks`, but not at its top.",
    example: "# group_vars/k8s-cluster.yml\nkubelet_max_pods: 200\n",
};

pub static UNUSED_VARIABLE: Code = Code {
    name: "unused-variable",
    summary: "nothing reads this variable",
    details: "No role or playbook of the checkout reads the name, and no other variable of yours refers to it. It is \
              an error where it is a slip away from a variable of the components, or another name for the extra \
              arguments of one. It is a note for what Kubespray's own sample inventory leaves behind.",
    example: "kubelet_maxpods: 200\n",
};
