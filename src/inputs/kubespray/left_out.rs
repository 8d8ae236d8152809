//! What an inventory sets up besides the components, and `import` so leaves behind.

use std::collections::{BTreeSet, HashMap};

use super::checkout::Play;
use super::host_settings;
use super::inventory::{CLUSTER, CONTROL_PLANE};
use super::review::is_default;
use super::review::usage::Usage;
use super::variables::{Variables, View};
use crate::model::LeftOut;
use crate::source::Origin;

/// Variables that reach the cluster file although no component's template reads them.
const CARRIED: [&str; 4] = ["node_labels", "node_taints", "ip6", "etcd_member_name"];

/// A variable, the value with which there is nothing to say, what it installs, and what becomes of that.
const INSTALLED: [(&str, &str, &str, &str); 5] = [
    ("kube_network_plugin", "none", "the network plugin", "it keeps running; upgrade it with its own tools"),
    ("container_manager", "", "the container runtime", "it keeps running; install it yourself on a new node"),
    (
        "etcd_deployment_type",
        "kubeadm",
        "etcd outside kubeadm",
        "it becomes an external etcd, which burgee does not manage",
    ),
    ("enable_nodelocaldns", "False", "the node-local DNS cache", "it keeps running, and the kubelets keep using it"),
    (
        "loadbalancer_apiserver_localhost",
        "False",
        "each worker's local proxy to the API servers",
        "a worker that burgee joins gets none, and its kube-proxy needs one; copy a worker's nginx-proxy.yml and \
         nginx.conf into the pool's `files`, or name a load balancer in `endpoint` and in kube-proxy's ConfigMap",
    ),
];

const PLUGIN: &str = "kube_network_plugin";
const RUNTIME: &str = "container_manager";

/// Beginnings of names, the variable that decides whether they count, and its values with which they do.
const CHOICES: [(&str, &str, &str); 12] = [
    ("calico_ typha_ peer_with_router nat_outgoing global_as_num", PLUGIN, "calico"),
    ("cilium_", PLUGIN, "cilium"),
    ("custom_cni_", PLUGIN, "custom_cni"),
    ("flannel_", PLUGIN, "flannel"),
    ("kube_ovn_", PLUGIN, "kube-ovn"),
    ("kube_router_", PLUGIN, "kube-router"),
    ("macvlan_ enable_nat_default_gateway", PLUGIN, "macvlan"),
    ("weave_", PLUGIN, "weave"),
    ("containerd_", RUNTIME, "containerd docker"),
    ("nerdctl_", RUNTIME, "containerd"),
    ("crio_ skopeo_", RUNTIME, "crio"),
    ("docker_ cri_dockerd_", RUNTIME, "docker"),
];

/// Beginnings of names, and the switch without which they do not count, where its name does not follow from theirs.
const SWITCHED: [(&str, &str); 3] = [
    ("multus_", "kube_network_plugin_multus"),
    ("ingress_publish_status_address", "ingress_nginx_enabled"),
    (
        "nginx_ haproxy_ loadbalancer_apiserver_cpu_ loadbalancer_apiserver_memory_ loadbalancer_apiserver_healthcheck_ \
         loadbalancer_apiserver_keepalive_ loadbalancer_apiserver_pod_ loadbalancer_apiserver_type",
        "loadbalancer_apiserver_localhost",
    ),
];

pub fn list(first: &View, usage: &Usage) -> Vec<LeftOut> {
    let installed = INSTALLED.into_iter().filter_map(|(name, nothing, what, help)| {
        let value = first.value(name);
        if value.is_undefined() || value.to_string() == nothing {
            return None;
        }
        let what = match value.as_str() {
            Some(which) if value.doubt().is_none() => format!("{what} (`{which}`)"),
            _ => what.to_owned(),
        };
        Some(LeftOut::new(what, help, value.trace.as_deref()?))
    });
    installed.chain(other_variables(first, usage)).chain(other_hosts(first.variables)).collect()
}

/// The user's variables that have an effect, but on no component, such as those of add-ons.
fn other_variables(first: &View, usage: &Usage) -> Option<LeftOut> {
    let variables = first.variables;
    let nodes = variables.inventory.members(CLUSTER);
    let (mut names, mut origins, mut moot) = (BTreeSet::new(), Vec::<&Origin>::new(), HashMap::new());
    for definition in variables.inventory.all_vars().chain([variables.extra]).flat_map(|vars| vars.all()) {
        let name = definition.name.as_str();
        let is_handled = usage.asked.contains(name)
            || CARRIED.contains(&name)
            || host_settings::VARIABLES.contains(&name)
            || INSTALLED.iter().any(|(known, ..)| *known == name);
        if is_handled || name.starts_with("ansible_") || usage.is_unread(name) || definition.value.to_json() == false {
            continue;
        }
        let is_moot_everywhere = || nodes.iter().all(|&host| is_moot(name, &variables.view(host, Play::Prepare)));
        if *moot.entry(name).or_insert_with(is_moot_everywhere) {
            continue;
        }
        let is_only_definition =
            first.definitions(name).last().is_some_and(|last| std::rc::Rc::ptr_eq(last, definition));
        if !is_only_definition || !is_default(name, first) {
            names.insert(name);
            origins.push(&definition.origin);
        }
    }
    let origin = origins.into_iter().min_by_key(|at| at.place.as_ref().map(|place| (place.path(), place.line())))?;
    let help = format!("what Kubespray made of them stays in the cluster: `{}`", Vec::from_iter(names).join("`, `"));
    Some(LeftOut::new("the effect of variables that are no component's settings", help, origin))
}

/// Whether a variable belongs to a plugin, a runtime or an add-on that this host does without.
fn is_moot(name: &str, view: &View) -> bool {
    const MAX_TOPIC_WORDS: usize = 4;
    let known = |variable: &str| {
        let value = (!view.definitions(variable).is_empty()).then(|| view.value(variable));
        value.filter(|value| value.doubt().is_none() && !value.is_undefined())
    };
    // The first names Docker Hub's mirror, for any runtime. Cilium can run beside another plugin.
    if name == "docker_image_repo"
        || name.starts_with("cilium_") && view.value("cilium_deploy_additionally").truth() != Some(false)
    {
        return false;
    }
    let is_among = |beginnings: &str| beginnings.split(' ').any(|beginning| name.starts_with(beginning));
    let is_not_chosen = CHOICES.into_iter().any(|(beginnings, variable, values)| {
        let chosen = || known(variable).map(|value| value.to_string());
        is_among(beginnings) && chosen().is_some_and(|chosen| values.split(' ').all(|value| value != chosen))
    });
    let topics = name.match_indices('_').take(MAX_TOPIC_WORDS).map(|(end, _)| &name[..end]);
    let listed = SWITCHED.into_iter().filter(|(beginnings, _)| is_among(beginnings)).map(|(_, it)| it.to_owned());
    let mut switches = topics.flat_map(|topic| [format!("{topic}_enabled"), format!("enable_{topic}")]).chain(listed);
    is_not_chosen || switches.any(|switch| known(&switch).is_some_and(|value| value.truth() == Some(false)))
}

fn other_hosts(variables: &Variables) -> Option<LeftOut> {
    let hosts = variables.inventory.hosts.iter().enumerate();
    let is_node = |index| variables.is_in(index, CLUSTER) || variables.is_in(index, CONTROL_PLANE);
    let outside = hosts.filter(|(index, host)| !is_node(*index) && host.name != "bastion");
    let (names, origins): (Vec<&str>, Vec<&Origin>) = outside.map(|(_, it)| (it.name.as_str(), &it.origin)).unzip();
    let help = format!("it is no node: `{}`", names.join("`, `"));
    Some(LeftOut::new(format!("a host outside `{CLUSTER}`"), help, origins.first()?))
}
