//! The parts of a model that have no place in a cluster file. They are named, and their values never are.

use std::collections::BTreeMap;

use super::intent::is_saved;
use crate::inputs::aks::losses::meant_for;
use crate::inputs::aks::model::{Profile, start_of};
use crate::inputs::aks::outcome::Outcome;
use crate::inputs::aks::properties::{REMOVED, UNUSED};
use crate::inputs::aks::schema::MAPS;
use crate::inputs::aks::written;
use crate::model::{LeftOut, Target};
use crate::source::{Entry, Origin, Tree};

const AZURE: &str = "burgee manages no Azure resource; create the machines, disks and networks yourself";
const LINUX_ONLY: &str = "burgee manages Linux nodes only";
const RUNTIME: &str = "install a container runtime and a CNI plugin yourself";
const ENCRYPTION: &str = "give kube-apiserver an `encryption-provider-config` of your own, with `$file` and `$secret`";

/// The properties that have an entry of their own, and what to do about each.
const ADVICE: [(&str, &str); 15] = [
    ("aadProfile", "give kube-apiserver the `oidc-` flags that `burgee explain` shows for the model"),
    ("addons", "deploy add-ons with their own tools"),
    ("certificateProfile", "certificates and keys are never copied; kubeadm makes its own"),
    ("components", "write the changes as `patches` of each component"),
    ("containerRuntime", RUNTIME),
    ("customFiles", "list them under `files`, or name one in a flag with `$file`"),
    ("dnsServiceIP", "kubeadm gives the DNS service the tenth address of `network.serviceSubnet`"),
    ("enableDataEncryptionAtRest", ENCRYPTION),
    ("enableEncryptionWithExternalKms", ENCRYPTION),
    ("linuxProfile", "only `adminUsername` is carried, as `ssh.user`; keys are never copied"),
    ("networkPlugin", RUNTIME),
    ("networkPolicy", RUNTIME),
    ("servicePrincipalProfile", "credentials are never copied"),
    ("sysctldConfig", "write those that the new nodes need under `host.sysctls`"),
    ("windowsProfile", LINUX_ONLY),
];

/// The properties that the cluster file gets in some form, besides flag maps and the old names of flags.
const CARRIED: &str = "agentPoolProfiles masterProfile orchestratorProfile provisioningState kubernetesConfig name count \
    osType customNodeLabels subjectAltNames fqdn dnsPrefix serviceCidr kubeProxyMode etcdStorageLimitGB \
    useCloudControllerManager";

#[derive(Default)]
struct List<'a> {
    items: Vec<LeftOut>,
    /// The properties that have no advice of their own, and share one item.
    rest: BTreeMap<&'a str, &'a Origin>,
}

pub fn list(outcome: &Outcome) -> Vec<LeftOut> {
    let model = outcome.run.model;
    let mut list = List::default();
    if is_saved(outcome) {
        let help = "this is the model as the engine saved it; `burgee explain` shows those values";
        list.add("each flag that has the engine's own value", help, &start_of(&model.root));
    }
    let is_carried = |entry: &Entry| match entry.key.as_str() {
        // With Azure CNI it is a subnet of the virtual network.
        "clusterSubnet" => !model.has_azure_cni(),
        "enableRbac" | "enableSecureKubelet" | "enableAggregatedAPIs" => entry.value.to_json() == true,
        "featureFlags" => entry.value.entries().iter().all(|flag| flag.key.to_lowercase().starts_with("enableipv6")),
        _ => false,
    };
    model.root.get("properties").into_iter().chain([&model.config]).for_each(|it| list.add_leftovers(it, is_carried));
    model.profiles.iter().for_each(|profile| list.add_profile(profile));
    for arg in outcome.of_target(Target::CloudControllerManager).flat_map(meant_for) {
        let help = "kubeadm does not run it; give the flag to the one that you deploy";
        list.add(&format!("`{}` of cloud-controller-manager", arg.name), help, &arg.origin);
    }
    if let Some(switch) = model.config.entry("useCloudControllerManager").filter(|it| it.value.to_json() == true) {
        let help = "deploy it yourself: with `cloudProvider: external`, new nodes stay tainted until it runs";
        list.add("the cloud controller manager", help, &switch.origin);
    }
    list.finish()
}

impl<'a> List<'a> {
    fn add(&mut self, what: &str, help: &str, origin: &Origin) {
        self.items.push(LeftOut::new(what, help, origin));
    }

    fn add_profile(&mut self, profile: &'a Profile) {
        let at = start_of(&profile.tree);
        match &profile.pool {
            Some(pool) if profile.is_windows() => {
                return self.add(&format!("the Windows pool `{pool}`"), LINUX_ONLY, &at);
            }
            Some(pool) if profile.nodes.is_empty() => {
                return self.add(&format!("the pool `{pool}`"), "it has no nodes", &at);
            }
            _ => self.add_leftovers(&profile.tree, |_| false),
        }
        let Some(config) = profile.config() else { return };
        self.add_leftovers(config, |_| false);
        let has_no_place =
            |target| target == Target::CloudControllerManager || profile.pool.is_some() && target != Target::KUBELET;
        for (target, _) in MAPS.into_iter().filter(|(target, _)| has_no_place(*target)) {
            for arg in written::flags(config, target) {
                self.add(&format!("`{}` of {target}", arg.name), "kubeadm does not run it on these nodes", &arg.origin);
            }
        }
    }

    fn add_leftovers(&mut self, object: &'a Tree, is_carried: impl Fn(&Entry) -> bool) {
        let flags = REMOVED.iter().chain(&UNUSED).map(|old| old.name).chain(MAPS.map(|(_, map)| map));
        let carried: Vec<&str> = CARRIED.split_whitespace().chain(flags).collect();
        let is_set = |entry: &&Entry| !entry.value.is_null() && entry.value.text() != Some("");
        for entry in object.entries().iter().filter(is_set).filter(|it| !carried.contains(&&*it.key) && !is_carried(it))
        {
            match ADVICE.iter().find(|(name, _)| *name == entry.key) {
                Some(_) if entry.value.to_json() == false => {}
                Some((name, help)) => self.add(&format!("`{name}`"), help, &entry.origin),
                None => drop(self.rest.entry(&entry.key).or_insert(&entry.origin)),
            }
        }
    }

    fn finish(mut self) -> Vec<LeftOut> {
        let names = self.rest.keys().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        if let Some(first) = self.rest.values().copied().min_by_key(|origin| super::offset(origin)) {
            self.add(&format!("what describes Azure resources or steers the engine ({names})"), AZURE, first);
        }
        self.items
    }
}
