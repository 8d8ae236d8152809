//! A written volume that takes the name of one of kubeadm's own, and so puts all its files out of sight.

use super::files::FILE_NOT_MOUNTED;
use super::*;
use crate::check::pod::{Pod, is_below};
use crate::resolve::Group;

/// Puts one finding about each such volume in place of those about the files.
pub fn gather(subject: &Subject, group: &Group, findings: &mut Vec<Finding>) {
    let Some(pod) = Pod::of(subject) else { return };
    let names = pod.volumes().iter().filter_map(|volume| volume.at("/name"));
    for written in names.filter(|name| name.origin.is_written()) {
        let name = written.text().unwrap_or_default();
        let Some(path) = own_path(name, subject.component, group) else { continue };
        // A file below a path that is still mounted is missed for a reason of its own.
        if pod.mount_over(&path).is_some() {
            continue;
        }
        let follows = |finding: &Finding| {
            let flag = finding.setting.as_deref().unwrap_or_default();
            *finding.code == FILE_NOT_MOUNTED && subject.given(flag).any(|given| is_below(given.arg.text(), &path))
        };
        if findings.iter().any(follows) {
            findings.retain(|finding| !follows(finding));
            let component = subject.component;
            let message = format!("this volume replaces kubeadm's own `{name}`, so {component} cannot see `{path}`");
            findings.push(FILE_NOT_MOUNTED.error(&written.origin, message).setting(name).help("give it another name"));
        }
    }
}

/// What kubeadm mounts under a name.
fn own_path(name: &str, component: Component, group: &Group) -> Option<String> {
    let written = group.cluster_configuration.as_ref().and_then(|cluster| cluster.text_at("/certificatesDir"));
    let certificates = written.filter(|folder| !folder.is_empty()).unwrap_or(kubeadm::CERTIFICATES_DIR);
    match (name, component) {
        ("k8s-certs", Component::ApiServer | Component::ControllerManager) => Some(certificates.to_owned()),
        ("etcd-certs", Component::Etcd) => Some(format!("{}/etcd", certificates.trim_end_matches('/'))),
        ("kubeconfig", Component::ControllerManager) => Some("/etc/kubernetes/controller-manager.conf".to_owned()),
        ("kubeconfig", Component::Scheduler) => Some("/etc/kubernetes/scheduler.conf".to_owned()),
        _ => None,
    }
}
