//! The flags that a model's author meant, less those that make sense only under the engine.

use std::collections::{BTreeMap, HashSet};

use crate::catalog::{Catalogs, Component, Facts, Topic, Version, go};
use crate::finding::nearest;
use crate::inputs::aks::control_plane::{ADMISSION, SERVER_KEY};
use crate::inputs::aks::flags::{Flags, GATES, NODE_ADDRESS, gate_name, split_gates};
use crate::inputs::aks::outcome::Outcome;
use crate::inputs::aks::written;
use crate::kubeadm::Arg;
use crate::model::{LeftOut, Target};

pub const DOMAIN: &str = "cluster-domain";
const OLD_ADMISSION: &str = "admission-control";

/// Flags, and why a cluster file does not take them from a model.
const NOT_FOR_KUBEADM: [(&str, &str); 6] = [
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
    (OLD_ADMISSION, "`enable-admission-plugins` takes its place"),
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
    version: Version,
    catalogs: Catalogs,
}

/// Whether this is the copy that the engine writes back, with all its own values among the author's.
pub fn is_saved(outcome: &Outcome) -> bool {
    let is_mark = |arg: Arg| arg.text() == NODE_ADDRESS || arg.text() == "/etc/kubernetes/certs/etcdclient.crt";
    written::flags(&outcome.run.model.config, Target::API_SERVER).any(is_mark)
}

impl Intent {
    /// `version` is that of the cluster file.
    pub fn of(outcome: &Outcome, version: Version, catalogs: Catalogs) -> Self {
        let domain = written::flags(&outcome.run.model.config, Target::KUBELET).find(|arg| arg.name == DOMAIN);
        Self { is_saved: is_saved(outcome), domain, version, catalogs }
    }

    pub fn args(&self, component: Component, flags: &Flags, left_out: &mut Vec<LeftOut>) -> Vec<Arg> {
        let facts = self.catalogs.component(component, self.version);
        let mut args = self.strongest(flags);
        args.retain_mut(|arg| {
            let origin = arg.origin.clone();
            let mut leave = |name: &str, help: Option<String>| {
                let Some(help) = help else { return false };
                let what = format!("`{name}` of {component}");
                if !left_out.iter().any(|it| it.origin == origin && it.what == what) {
                    left_out.push(LeftOut { what, help, origin: origin.clone() });
                }
                true
            };
            // Before 1.20 kubeadm names no key for signing tokens, though it makes one.
            if arg.name == "service-account-signing-key-file" && arg.text() == SERVER_KEY && self.version.minor < 20 {
                arg.value = Some("/etc/kubernetes/pki/sa.key".to_owned());
            }
            let reason = reason_to_leave(component, arg).map(str::to_owned);
            match arg.name.as_str() {
                GATES => !leave(arg.text(), self.refused_gate(facts, arg)),
                name if leave(name, reason.or_else(|| self.lacking(facts, Topic::Flag, name))) => false,
                ADMISSION | "disable-admission-plugins" => {
                    let plugins = arg.text().split(',').map(str::trim).filter(|plugin| !plugin.is_empty());
                    let kept = plugins.filter(|it| !leave(it, self.lacking(facts, Topic::AdmissionPlugin, it)));
                    arg.value = Some(kept.collect::<Vec<_>>().join(","));
                    !arg.text().is_empty()
                }
                _ => true,
            }
        });
        args
    }

    /// Of each flag and gate, the strongest value that was written.
    fn strongest(&self, flags: &Flags) -> Vec<Arg> {
        let history = || flags.lost.iter().map(|loss| &loss.arg).chain(flags.args());
        let engines: HashSet<_> =
            history().filter(|arg| !is_authored(arg)).map(|arg| (&*arg.name, arg.text())).collect();
        let mut strongest = BTreeMap::new();
        for arg in history().filter(|arg| is_authored(arg)) {
            match arg.name == GATES {
                true => strongest.extend(split_gates(arg).map(|gate| ((GATES, gate_name(&gate).to_owned()), gate))),
                false => strongest.extend([((arg.name.as_str(), String::new()), arg.clone())]),
            }
        }
        // The old name cannot stand beside the new one, which kubeadm sets.
        if let Some(old) = strongest.remove(&(OLD_ADMISSION, String::new())) {
            let has_new = strongest.contains_key(&(ADMISSION, String::new()));
            let name = if has_new { OLD_ADMISSION } else { ADMISSION };
            strongest.insert((name, String::new()), Arg { name: name.to_owned(), ..old });
        }
        let is_domain = |arg: &Arg| arg.name == DOMAIN && self.domain.as_ref().is_some_and(|it| it.value == arg.value);
        let is_engines = |arg: &Arg| self.is_saved && engines.contains(&(&*arg.name, arg.text()));
        strongest.into_values().filter(|arg| !is_domain(arg) && !is_engines(arg)).collect()
    }

    /// Why the new version does not take a name. One that may be newer than the catalog gets the benefit of the doubt.
    fn lacking(&self, facts: &Facts, topic: Topic, name: &str) -> Option<String> {
        let lacks = format!("{} {} does not have it", facts.program, self.version.series());
        match facts.absence(topic, name) {
            _ if facts.knows(topic, name) => None,
            Some(absence) => Some(format!("{lacks} ({absence})")),
            None => facts.is_complete(topic, self.version).then(|| match nearest(name, facts.names(topic)) {
                Some(meant) => format!("{lacks}; did you mean `{meant}`?"),
                None => lacks,
            }),
        }
    }

    fn refused_gate(&self, facts: &Facts, arg: &Arg) -> Option<String> {
        let Some((name, on)) = arg.text().split_once('=').and_then(|(name, on)| Some((name, go::parse_bool(on)?)))
        else {
            return Some("a gate is written as `Name=true` or `Name=false`".to_owned());
        };
        match facts.gate(name) {
            Some(gate) => (gate.locked && gate.default != on)
                .then(|| format!("it is locked to `{}` in {}", gate.default, self.version.series())),
            None if ["AllAlpha", "AllBeta"].contains(&name) => None,
            None => self.lacking(facts, Topic::Gate, name),
        }
    }
}

/// Not a value that the engine made from a network property, which becomes a setting of its own.
fn is_authored(arg: &Arg) -> bool {
    arg.origin.is_written() && !arg.origin.via.as_ref().is_some_and(|via| via.starts_with("kubernetesConfig."))
}

fn reason_to_leave(component: Component, arg: &Arg) -> Option<&'static str> {
    let listed = NOT_FOR_KUBEADM.iter().find(|(names, _)| names.split_whitespace().any(|name| name == arg.name));
    match (component, arg.name.as_str(), arg.text()) {
        _ if listed.is_some() => listed.map(|(_, reason)| *reason),
        (.., value) if ENGINE_FILES.iter().any(|file| value.contains(file)) => {
            Some("it names a file that only the engine puts on a node; set it again with a file of your own")
        }
        (Component::ApiServer, "anonymous-auth", "false") => {
            Some("kubeadm's probes and its joining nodes make anonymous requests")
        }
        _ => None,
    }
}
