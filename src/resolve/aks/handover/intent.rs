//! The flags that a model's author meant, less those that make sense only under the engine.

use std::collections::BTreeMap;

use crate::catalog::Component;
use crate::kubeadm::Arg;
use crate::resolve::LeftOut;
use crate::resolve::aks::flags::{GATES, NODE_ADDRESS, gate_name, split_gates};
use crate::resolve::aks::outcome::{Map, Outcome};
use crate::resolve::aks::target::Target;
use crate::resolve::aks::written;

pub const DOMAIN: &str = "cluster-domain";

/// Flags, and why a cluster file does not take them from a model.
const NOT_FOR_KUBEADM: [(&str, &str); 5] = [
    (
        "azure-container-registry-config cloud-config cloud-provider configure-cloud-routes",
        "it is for the Azure cloud provider, which you deploy yourself",
    ),
    (
        "advertise-address client-ca-file cluster-signing-cert-file cluster-signing-key-file etcd-cafile etcd-certfile \
         etcd-keyfile etcd-servers kubeconfig kubelet-client-certificate kubelet-client-key pod-manifest-path \
         root-ca-file service-account-private-key-file tls-cert-file tls-private-key-file",
        "kubeadm sets it, to fit the certificates and addresses that it makes",
    ),
    (
        "allocate-node-cidrs cluster-cidr cluster-dns service-cluster-ip-range",
        "kubeadm works it out from `network.podSubnet` and `network.serviceSubnet`",
    ),
    (
        "cni-bin-dir cni-cache-dir cni-conf-dir container-runtime docker-endpoint network-plugin network-plugin-mtu \
         non-masquerade-cidr pod-infra-container-image",
        "it is for the engine's container runtime and network plugin",
    ),
    ("hostname-override", "a node's name is its key under `nodes`"),
];

/// Files that only the engine puts on a node.
const ENGINE_FILES: [&str; 6] = [
    "/etc/kubernetes/addons/",
    "/etc/kubernetes/azure.json",
    "/etc/kubernetes/certs/",
    "/etc/kubernetes/encryption-config.yaml",
    "/etc/kubernetes/manifests/audit-policy.yaml",
    "/etc/kubernetes/volumeplugins",
];

pub struct Intent {
    is_saved: bool,
    domain: Option<Arg>,
}

/// Whether this is the copy that the engine writes back, with all its own values among the author's.
pub fn is_saved(outcome: &Outcome) -> bool {
    let is_mark = |arg: Arg| arg.text() == NODE_ADDRESS || arg.text() == "/etc/kubernetes/certs/etcdclient.crt";
    written::flags(&outcome.run.model.config, Target::API_SERVER).any(is_mark)
}

impl Intent {
    pub fn of(outcome: &Outcome) -> Self {
        let domain = written::flags(&outcome.run.model.config, Target::KUBELET).find(|arg| arg.name == DOMAIN);
        Self { is_saved: is_saved(outcome), domain }
    }

    /// Of each flag and gate, the strongest value that was written.
    pub fn args(&self, map: &Map, left_out: &mut Vec<LeftOut>) -> Vec<Arg> {
        let history = || map.flags.lost.iter().map(|loss| &loss.arg).chain(map.flags.args());
        let is_engines =
            |arg: &Arg| history().any(|it| !is_authored(it) && it.name == arg.name && it.value == arg.value);
        let mut strongest = BTreeMap::new();
        for arg in history().filter(|arg| is_authored(arg)) {
            match arg.name == GATES {
                true => strongest.extend(split_gates(arg).map(|gate| ((GATES, gate_name(&gate).to_owned()), gate))),
                false => strongest.extend([((arg.name.as_str(), String::new()), arg.clone())]),
            }
        }
        let is_domain = |arg: &Arg| arg.name == DOMAIN && self.domain.as_ref().is_some_and(|it| it.value == arg.value);
        let mut args: Vec<Arg> = strongest.into_values().collect();
        args.retain(|arg| !is_domain(arg) && !(self.is_saved && is_engines(arg)));
        args.retain(|arg| {
            let Some(help) = reason_to_leave(map.target, arg) else { return true };
            let what = format!("`{}` of {}", if arg.name == GATES { arg.text() } else { &arg.name }, map.target.name());
            if !left_out.iter().any(|it| it.origin == arg.origin && it.what == what) {
                left_out.push(LeftOut { what, help: help.to_owned(), origin: arg.origin.clone() });
            }
            false
        });
        args
    }
}

/// Not a value that the engine made from a network property, which becomes a setting of its own.
fn is_authored(arg: &Arg) -> bool {
    arg.origin.is_written() && !arg.origin.via.as_ref().is_some_and(|via| via.starts_with("kubernetesConfig."))
}

fn reason_to_leave(target: Target, arg: &Arg) -> Option<&'static str> {
    let listed = NOT_FOR_KUBEADM.iter().find(|(names, _)| names.split_whitespace().any(|name| name == arg.name));
    match (target, arg.name.as_str(), arg.text()) {
        _ if listed.is_some() => listed.map(|(_, reason)| *reason),
        (.., value) if ENGINE_FILES.iter().any(|file| value.contains(file)) => {
            Some("it names a file that only the engine puts on a node; set it again with a file of your own")
        }
        (_, GATES, gate) if gate.matches('=').count() != 1 => Some("a gate is written as `Name=value`"),
        (Target::Component(Component::ApiServer), "anonymous-auth", "false") => {
            Some("kubeadm's probes and its joining nodes make anonymous requests")
        }
        _ => None,
    }
}
