//! Variables that nothing reads: those that Kubespray has dropped, and those that it never had.

use std::collections::HashSet;

use super::usage::Usage;
use crate::finding::{Finding, Severity, did_you_mean};
use crate::inputs::kubespray::codes::{DEAD_VARIABLE, UNUSED_VARIABLE};
use crate::inputs::kubespray::definitions::Definition;
use crate::inputs::kubespray::variables::View;

/// Names, the first release in which no role reads them, and what to set instead. A name counts as dead
/// only if the user's own checkout does not read it either.
const DEAD: &[(&str, &str, &str)] = &[
    ("apiserver_custom_flags", "2.9", "`kube_kubeadm_apiserver_extra_args`, a dictionary of names without dashes"),
    (
        "controller_mgr_custom_flags",
        "2.9",
        "`kube_kubeadm_controller_extra_args`, a dictionary of names without dashes",
    ),
    ("scheduler_custom_flags", "2.9", "`kube_kubeadm_scheduler_extra_args`, a dictionary of names without dashes"),
    (
        "kube_{apiserver,controller,scheduler}_{cpu,memory}_{limit,requests}",
        "2.9",
        "the pod's `resources` in `kubeadm_patches`",
    ),
    ("kube_proxy_{cpu,memory}_{limit,requests}", "2.9", ""),
    ("kubelet_cgroups_per_qos", "2.9", "`cgroupsPerQOS` in `kubelet_config_extra_args`"),
    ("{kubelet_enable_cri,kube_hostpath_dynamic_provisioner,kube_front_proxy_ca}", "2.9", ""),
    ("hyperkube_image_{repo,tag}", "2.9", ""),
    ("{kube_cadvisor_port,kube_proxy_resource_container,kubelet_disable_shared_pid}", "2.11", ""),
    ("kube_apiserver_admission_control", "2.13", "`kube_apiserver_enable_admission_plugins`"),
    ("kube_proxy_conntrack_max", "2.14", "`kube_proxy_conntrack_max_per_core`"),
    ("standalone_kubelet", "2.14", ""),
    (
        "kube_controller_pod_eviction_timeout",
        "2.15",
        "`kube_apiserver_pod_eviction_not_ready_timeout_seconds` and `kube_apiserver_pod_eviction_unreachable_timeout_seconds`",
    ),
    ("{kube_basic_auth,kube_users_dir,kubeadm_use_hyperkube_image}", "2.15", ""),
    ("kube_apiserver_insecure_{port,bind_address}", "2.20", ""),
    ("{dynamic_kubelet_configuration,dynamic_kubelet_configuration_dir,cri_dockerd_enabled}", "2.20", ""),
    ("etcd_log_package_levels", "2.21", "`etcd_log_level`"),
    ("kube_proxy_udp_idle_timeout", "2.22", ""),
    ("kubelet_node_custom_flags", "2.27", "`kubelet_custom_flags` in `group_vars/kube_node`"),
    ("kubelet_node_config_extra_args", "2.27", "`kubelet_config_extra_args` in `group_vars/kube_node`"),
    (
        "{kube,system}_master_{cpu,memory,ephemeral_storage,pid}_reserved",
        "2.27",
        "the same name without `master_` in `group_vars/kube_control_plane`",
    ),
    ("eviction_hard_control_plane", "2.27", "`eviction_hard` in `group_vars/kube_control_plane`"),
    ("etcd_kubeadm_enabled", "2.28", "`etcd_deployment_type: kubeadm`"),
    ("openstack_cacert", "2.29", ""),
    ("kubelet_static_pod_path", "2.31", "`staticPodPath` in `kubelet_config_extra_args`"),
    ("kube_apiserver_count", "2.32", ""),
];

/// Dead names that ask for nothing by themselves. Old sample inventories set them, and so do their copies.
const IDLE: &str =
    "{kube_users_dir,dynamic_kubelet_configuration_dir,kube_apiserver_insecure_bind_address,kubelet_enable_cri}";

/// What people call a component, and the variable that holds its extra arguments.
const EXTRA_ARGS: [(&str, &str); 5] = [
    ("{api,apiserver}", "`kube_kubeadm_apiserver_extra_args`"),
    ("controller{,manager,mgr}", "`kube_kubeadm_controller_extra_args`"),
    ("scheduler", "`kube_kubeadm_scheduler_extra_args`"),
    ("kubelet", "`kubelet_custom_flags`, a list of flags, or `kubelet_config_extra_args` for fields"),
    ("etcd", "`etcd_extra_vars`"),
];

/// Kubespray's own sample inventory sets them, although no role reads them.
const LEFT_IN_SAMPLE: &str = "{default_kubelet_config_dir,kube_ovn_vlan_name}";

/// A search among all of Kubespray's names is slow, so only the first findings get a name that may be meant.
const MAX_HINTED: usize = 200;

/// Whether a name fits a pattern with `{a,b}` choices.
fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, (choices, tail))) =
        pattern.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)))
    else {
        return pattern == name;
    };
    let rest = name.strip_prefix(head);
    choices
        .split(',')
        .any(|choice| rest.and_then(|rest| rest.strip_prefix(choice)).is_some_and(|rest| fits(tail, rest)))
}

pub fn check(view: &View, usage: &Usage) -> Vec<Finding> {
    let variables = view.variables;
    let (mut findings, mut seen, mut told) = (Vec::new(), HashSet::new(), HashSet::new());
    for definition in variables.inventory.all_vars().chain([variables.extra]).flat_map(|vars| vars.all()) {
        let name = definition.name.as_str();
        // The hosts of a range share one definition.
        if usage.of(name).is_read() || usage.asked.contains(name) || !seen.insert(std::rc::Rc::as_ptr(definition)) {
            continue;
        }
        let file = definition.origin.place.as_ref().map(|place| place.path());
        if let Some((_, since, instead)) = DEAD.iter().find(|(pattern, ..)| fits(pattern, name)) {
            findings.push(dead(definition, since, instead, view));
        } else if usage.is_unread(name) && !is_anchor(definition) && told.insert((name, file)) {
            let is_hinted = findings.len() < MAX_HINTED;
            let (severity, help) =
                misnamed_extra_args(definition, view).unwrap_or_else(|| unused(definition, usage, is_hinted));
            let message = format!("`{name}` has no effect: nothing in this Kubespray reads it");
            findings.push(UNUSED_VARIABLE.finding(severity, &definition.origin, message).setting(name).help(help));
        }
    }
    findings
}

/// Whether it is written as `name: &anchor`, and so there to be copied.
fn is_anchor(definition: &Definition) -> bool {
    let Some(place) = &definition.origin.place else { return false };
    place.source().text()[place.bytes().end..].trim_start_matches([':', ' ']).starts_with('&')
}

/// `None` if the value is unknown.
fn asks_for_something(definition: &Definition, view: &View) -> Option<bool> {
    let Ok(value) = view.evaluate(definition) else { return Some(false) };
    value.truth().map(|is_set| is_set && !matches!(value.as_str(), Some("false" | "0")))
}

fn misnamed_extra_args(definition: &Definition, view: &View) -> Option<(Severity, String)> {
    let name = definition.name.to_lowercase();
    let core: String = name.split('_').filter(|word| !["kube", "kubeadm", "k8s"].contains(word)).collect();
    let is_meant = |component: &str| fits(&format!("{component}{{,extra,custom}}{{args,flags,opts,options}}"), &core);
    let (_, meant) = EXTRA_ARGS.iter().find(|(component, _)| is_meant(component))?;
    let severity =
        if asks_for_something(definition, view) == Some(false) { Severity::Warning } else { Severity::Error };
    Some((severity, format!("set {meant}")))
}

fn dead(definition: &Definition, since: &str, instead: &str, view: &View) -> Finding {
    let (severity, help) = match asks_for_something(definition, view) {
        Some(true) | None if !instead.is_empty() => (Severity::Error, format!("set {instead}")),
        Some(true) if !fits(IDLE, &definition.name) => {
            (Severity::Error, "remove it; no variable takes its place".to_owned())
        }
        _ => (Severity::Warning, "remove it".to_owned()),
    };
    let message = format!("`{}` has no effect: Kubespray stopped reading it in v{since}", definition.name);
    DEAD_VARIABLE.finding(severity, &definition.origin, message).setting(&definition.name).help(help)
}

/// How grave it is that nothing reads a variable, and what to do about it.
fn unused(definition: &Definition, usage: &Usage, is_hinted: bool) -> (Severity, String) {
    let name = &definition.name;
    let is_listed = usage.of(name).listed;
    if !is_listed && let Some(meant) = slip_of(name, &usage.asked) {
        return (Severity::Error, format!("did you mean `{meant}`?"));
    }
    let is_leftover = is_listed && (fits(LEFT_IN_SAMPLE, name) || definition.value.to_json() == false);
    let known = usage.asked.iter().chain(&usage.defaults).map(String::as_str);
    let may_be_mistyped = is_hinted && !is_leftover && !usage.defaults.contains(name);
    let meant = if may_be_mistyped { did_you_mean(name, known) } else { None };
    let help = meant.unwrap_or("remove it, unless a playbook of your own reads it".to_owned());
    (if is_leftover { Severity::Note } else { Severity::Warning }, help)
}

/// The variable of the components from which a name is only a slip away.
fn slip_of<'a>(name: &str, read: &'a HashSet<String>) -> Option<&'a String> {
    const MAX_SLIPS: usize = 2;
    let fold = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let folded = fold(name);
    let comparable = read.iter().filter(|known| known.len().abs_diff(name.len()) <= 2 * MAX_SLIPS);
    let comparable = comparable.filter(|known| crate::source::may_be_within(MAX_SLIPS, name, known));
    let (slips, meant) = comparable.map(|known| (strsim::osa_distance(&folded, &fold(known)), known)).min()?;
    (slips <= (folded.len() / 8).min(MAX_SLIPS)).then_some(meant)
}
