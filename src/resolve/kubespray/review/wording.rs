//! Puts the findings of the shared rules, which speak of flags and files, in terms of Kubespray's variables.

use std::collections::HashSet;

use crate::catalog::Component;
use crate::finding::Finding;
use crate::resolve::kubespray::codes::{CODES, EXTRA_ARG_COLLIDES};

/// What a shared hint may name, and the variable that stands for it.
const COUNTERPARTS: [(&str, &str); 7] = [
    ("`networking.serviceSubnet`", "`kube_service_addresses`"),
    ("`networking.podSubnet`", "`kube_pods_subnet`"),
    ("`networking.dnsDomain`", "`dns_domain`"),
    ("`kubernetesVersion`", "`kube_version`"),
    ("`localAPIEndpoint.bindPort`", "`kube_apiserver_port`"),
    ("`localAPIEndpoint.advertiseAddress`", "`ip`"),
    ("a patch", "an item of `kubeadm_patches`"),
];

pub fn reword(findings: &mut Vec<Finding>) {
    let subject = |finding: &Finding| (finding.component, finding.setting.clone());
    let collisions: HashSet<_> = findings.iter().filter(|it| *it.code == EXTRA_ARG_COLLIDES).map(subject).collect();
    findings.retain(|finding| finding.code.name != "duplicate-flag" || !collisions.contains(&subject(finding)));
    for finding in findings.iter_mut().filter(|finding| !CODES.contains(&finding.code)) {
        finding.help = finding.help.take().map(|help| hint(&help, finding.component));
        if let Some(name) = finding.origin.via.as_deref().filter(|name| !finding.message.contains(name)) {
            finding.message += &format!(" (from `{name}`)");
        }
    }
}

fn hint(shared: &str, component: Option<Component>) -> String {
    let volumes = match component {
        Some(Component::ControllerManager) => "`controller_manager_extra_volumes`",
        Some(Component::Scheduler) => "`scheduler_extra_volumes`",
        _ => "`apiserver_extra_volumes`",
    };
    let file = match shared {
        _ if shared.contains("`clientConnection.") => "in `kube_scheduler_client_conn_extra_opts`",
        _ => "in `kube_scheduler_config_extra_opts`",
    };
    let own = [("`extraVolumes`", volumes), ("in that file", file)];
    own.into_iter().chain(COUNTERPARTS).fold(shared.to_owned(), |help, (from, to)| help.replace(from, to))
}
