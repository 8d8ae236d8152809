//! Puts the findings of the shared rules, which speak of flags and files, in terms of Kubespray's variables.

use std::collections::HashSet;

use crate::catalog::Component;
use crate::finding::{Finding, Severity};
use crate::resolve::kubespray::codes::{
    BROKEN_TEMPLATE, CODES, EXTRA_ARG_COLLIDES, STRAY_CHARACTER, UNDEFINED_VARIABLE,
};

/// What a shared hint may say, and what that is in Kubespray.
const COUNTERPARTS: [(&str, &str); 14] = [
    ("set `admission-control-config-file`", "set `kube_apiserver_admission_control_config_file: true`"),
    ("the settings of kube-apiserver", "`kube_kubeadm_apiserver_extra_args`"),
    ("the settings of kube-controller-manager", "`kube_kubeadm_controller_extra_args`"),
    ("the settings of kube-scheduler", "`kube_kubeadm_scheduler_extra_args`"),
    ("the settings of kubelet", "`kubelet_custom_flags`"),
    ("the settings of etcd", "`etcd_extra_vars`"),
    ("` to kube-apiserver", "` to `apiserver_extra_volumes`"),
    ("` to kube-controller-manager", "` to `controller_manager_extra_volumes`"),
    ("` to kube-scheduler", "` to `scheduler_extra_volumes`"),
    ("the ClusterConfiguration's `featureGates`", "`kubeadm_feature_gates`"),
    ("`etcd.local.dataDir`", "`etcd_data_dir`"),
    (
        "move the probes with a patch, or take the flag out",
        "for the API server, set `kube_apiserver_port`; else move the probes with a patch",
    ),
    ("a strategic patch", "a strategic item of `kubeadm_patches`"),
    ("a patch", "`kubeadm_patches`"),
];

pub fn reword(findings: &mut Vec<Finding>) {
    let subject = |finding: &Finding| (finding.component, finding.setting.clone());
    let collisions: HashSet<_> = findings.iter().filter(|it| *it.code == EXTRA_ARG_COLLIDES).map(subject).collect();
    findings.retain(|finding| finding.code.name != "duplicate-flag" || !collisions.contains(&subject(finding)));
    // A stray character garbles the names and values on its line.
    let line = |it: &Finding| it.origin.place.as_ref().map(|place| (place.path().to_owned(), place.line()));
    let garbled: HashSet<_> = findings.iter().filter(|it| *it.code == STRAY_CHARACTER).map(line).collect();
    findings.retain(|it| *it.code == STRAY_CHARACTER || !garbled.contains(&line(it)));
    // What follows from a value of the wrong shape is only noise.
    let is_misshapen = |finding: &Finding| *finding.code == BROKEN_TEMPLATE || *finding.code == UNDEFINED_VARIABLE;
    // One flag of a static pod says nothing about the others in its variable.
    let flag = |it: &Finding| it.setting.clone().filter(|_| it.component.is_some_and(Component::is_static_pod));
    let misshapen: HashSet<_> = findings
        .iter()
        .filter(|it| is_misshapen(it))
        .filter_map(|it| Some((it.origin.via.clone()?, flag(it))))
        .collect();
    let follows = |it: &Finding| {
        let is_in = |flag| it.origin.via.clone().is_some_and(|name| misshapen.contains(&(name, flag)));
        is_in(None) || is_in(flag(it))
    };
    findings.retain(|it| is_misshapen(it) || !follows(it));
    super::unseen::soften(findings);
    for finding in findings.iter_mut().filter(|finding| !CODES.contains(&finding.code)) {
        // The API server and the controller manager do take this variable.
        if finding.component == Some(Component::Scheduler) && finding.origin.via.as_deref() == Some("kube_profiling") {
            finding.severity = finding.severity.max(Severity::Warning);
        }
        finding.help = finding.help.take().map(|help| hint(&help, finding.component));
        if let Some(name) = finding.origin.via.as_deref().filter(|name| !finding.message.contains(name)) {
            finding.message += &format!(" (from `{name}`)");
        }
    }
}

fn hint(shared: &str, component: Option<Component>) -> String {
    let file = match shared {
        _ if component == Some(Component::Kubelet) => "in `kubelet_config_extra_args`",
        _ if shared.contains("`leaderElection.") => "in `kube_scheduler_leader_elect_extra_opts`",
        _ if shared.contains("`clientConnection.") => "in `kube_scheduler_client_conn_extra_opts`",
        _ => "in `kube_scheduler_config_extra_opts`",
    };
    let own = [("in that file", file), ("in the config file", file)];
    own.into_iter().chain(COUNTERPARTS).fold(shared.to_owned(), |help, (from, to)| help.replace(from, to))
}
