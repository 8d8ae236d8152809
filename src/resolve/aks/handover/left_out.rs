//! The parts of a model that have no place in a cluster file. They are named, and their values never are.

use super::intent::is_saved;
use crate::resolve::LeftOut;
use crate::resolve::aks::losses::meant_for;
use crate::resolve::aks::model::{Profile, start_of};
use crate::resolve::aks::outcome::Outcome;
use crate::resolve::aks::properties::{REMOVED, UNUSED};
use crate::resolve::aks::target::{MAPS, Target};
use crate::resolve::aks::written;
use crate::source::{Entry, Origin, Tree};

const AZURE: &str = "burgee manages no Azure resource; create the machines, disks and networks yourself";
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
    ("sysctldConfig", "burgee sets no sysctls; keep them in the machines' image"),
    ("windowsProfile", "burgee manages Linux nodes only"),
];

/// The properties that the cluster file gets in some form, besides flag maps and the old names of flags.
const CARRIED: &str = "agentPoolProfiles masterProfile orchestratorProfile provisioningState kubernetesConfig name count \
    osType customNodeLabels subjectAltNames fqdn dnsPrefix serviceCidr kubeProxyMode etcdStorageLimitGB \
    useCloudControllerManager";

pub fn list(outcome: &Outcome) -> Vec<LeftOut> {
    let model = outcome.run.model;
    let mut list = Vec::new();
    if is_saved(outcome) {
        let help = "this is the model as the engine saved it; `burgee explain` shows those values";
        list.push(item("each flag that has the engine's own value", help, &start_of(&model.root)));
    }
    // With Azure CNI, `clusterSubnet` is a subnet of the virtual network.
    let is_carried = |entry: &Entry| match entry.key.as_str() {
        "clusterSubnet" => !model.has_azure_cni(),
        "enableRbac" | "enableSecureKubelet" | "enableAggregatedAPIs" => entry.value.to_json() == true,
        "featureFlags" => entry.value.entries().iter().all(|flag| flag.key.to_lowercase().starts_with("enableipv6")),
        _ => false,
    };
    list.extend(model.root.get("properties").into_iter().flat_map(|it| leftovers(it, "`properties`", &is_carried)));
    list.extend(leftovers(&model.config, "`kubernetesConfig`", &is_carried));
    list.extend(model.profiles.iter().flat_map(of_profile));
    list.extend(outcome.of_target(Target::CloudControllerManager).flat_map(meant_for).map(|arg| {
        let help = "kubeadm does not run it; give the flag to the one that you deploy";
        item(&format!("`{}` of cloud-controller-manager", arg.name), help, &arg.origin)
    }));
    if let Some(switch) = model.config.entry("useCloudControllerManager").filter(|it| it.value.to_json() == true) {
        let help = "deploy it yourself: with `cloudProvider: external`, new nodes stay tainted until it runs";
        list.push(item("the cloud controller manager", help, &switch.origin));
    }
    list
}

fn item(what: &str, help: &str, origin: &Origin) -> LeftOut {
    LeftOut { what: what.to_owned(), help: help.to_owned(), origin: origin.clone() }
}

fn of_profile(profile: &Profile) -> Vec<LeftOut> {
    let at = start_of(&profile.tree);
    let place = profile.pool.as_ref().map_or("`masterProfile`".to_owned(), |pool| format!("the pool `{pool}`"));
    if let Some(pool) = profile.pool.as_ref().filter(|_| profile.is_windows()) {
        return vec![item(&format!("the Windows pool `{pool}`"), "burgee manages Linux nodes only", &at)];
    } else if profile.nodes.is_empty() {
        return vec![item(&place, "it has no nodes", &at)];
    }
    let mut list = leftovers(&profile.tree, &place, &|_| false);
    let Some(config) = profile.config() else { return list };
    list.extend(leftovers(config, &place, &|_| false));
    for (target, _) in MAPS.into_iter().filter(|(target, _)| *target != Target::KUBELET) {
        let has_no_place = profile.pool.is_some() || target == Target::CloudControllerManager;
        list.extend(written::flags(config, target).filter(|_| has_no_place).map(|arg| {
            item(&format!("`{}` of {}", arg.name, target.name()), "it does not run on these nodes", &arg.origin)
        }));
    }
    list
}

/// One item for each property that has advice, and one for all the rest.
fn leftovers(object: &Tree, place: &str, is_carried: &dyn Fn(&Entry) -> bool) -> Vec<LeftOut> {
    let flags = REMOVED.iter().chain(&UNUSED).map(|old| old.name).chain(MAPS.map(|(_, map)| map));
    let carried: Vec<&str> = CARRIED.split_whitespace().chain(flags).collect();
    let is_left = |entry: &&Entry| {
        !entry.value.is_null()
            && entry.value.text() != Some("")
            && !carried.contains(&&*entry.key)
            && !is_carried(entry)
    };
    let (mut list, mut rest) = (Vec::new(), Vec::new());
    for entry in object.entries().iter().filter(is_left) {
        match ADVICE.iter().find(|(name, _)| *name == entry.key) {
            Some(_) if entry.value.to_json() == false => {}
            Some((name, help)) => list.push(item(&format!("`{name}`"), help, &entry.origin)),
            None => rest.push(entry),
        }
    }
    let names = rest.iter().map(|entry| format!("`{}`", entry.key)).collect::<Vec<_>>().join(", ");
    list.extend(rest.first().map(|first| item(&format!("the rest of {place} ({names})"), AZURE, &first.origin)));
    list
}
