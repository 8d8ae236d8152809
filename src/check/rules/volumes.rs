//! Volumes and mounts for which the kubelet refuses a static pod.

use super::*;
use crate::catalog::go::is_dns_label;
use crate::check::pod::Pod;
use crate::kubeadm::PATH_TYPES;

pub static INVALID_VOLUME: Code = Code {
    name: "invalid-volume",
    summary: "the kubelet refuses the pod for one of its volumes",
    details: "kubeadm writes the manifest without a check. The kubelet logs the fault and never starts the pod, so \
              there is no container and no pod log to look at.",
    example: kubeadm_example!(
        "scheduler:",
        "  extraVolumes: [{name: sched_config, hostPath: /srv/a, mountPath: /srv/a}]"
    ),
};

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(pod) = Pod::of(subject) else { return };
    findings.extend(pod.volumes().iter().flat_map(judge_volume));
    let mounts = pod.list("volumeMounts");
    findings.extend(mounts.iter().enumerate().filter_map(|(index, mount)| judge_mount(&pod, mount, &mounts[..index])));
}

fn known<'a>(tree: &'a Tree, pointer: &str) -> Option<(&'a str, &'a Tree)> {
    let field = tree.at(pointer).unwrap_or(tree);
    Some((field.text().unwrap_or_default(), field)).filter(|(text, _)| unknown::reason(text).is_none())
}

fn fault(at: &Tree, name: &str, message: String, help: impl Into<String>) -> Finding {
    INVALID_VOLUME.error(&at.origin, message).setting(name).help(help)
}

fn judge_volume(volume: &Tree) -> Vec<Finding> {
    let Some((name, at)) = known(volume, "/name") else { return Vec::new() };
    let mut findings = Vec::new();
    if name.is_empty() {
        findings
            .push(fault(at, "name", "a volume has no `name`".into(), "give it one").cause(Cause::MissingKey("name")));
    } else if !is_dns_label(name) {
        let help = "write up to 63 lower-case letters, digits and inner hyphens";
        findings.push(fault(at, name, format!("`{name}` cannot be the name of a volume"), help));
    }
    let Some(host) = volume.at("/hostPath") else { return findings };
    match known(host, "/path") {
        Some(("", at)) => {
            let message = format!("the volume `{name}` has no `hostPath`");
            findings.push(fault(at, name, message, "name the node's file or folder"));
        }
        Some((path, at)) if path.split('/').any(|part| part == "..") => {
            let message = format!("the `hostPath` of the volume `{name}` holds `..`");
            findings.push(fault(at, name, message, "write the path without it"));
        }
        _ => {}
    }
    if let Some((kind, at)) = known(host, "/type").filter(|(kind, _)| !kind.is_empty() && !PATH_TYPES.contains(kind)) {
        let message = format!("the volume `{name}` cannot have the `pathType` `{kind}`");
        findings.push(fault(at, name, message, format!("write {}", listed(&PATH_TYPES[..5], "or"))));
    }
    findings
}

fn judge_mount(pod: &Pod, mount: &Tree, earlier: &[Tree]) -> Option<Finding> {
    let ((name, name_at), (path, at)) = (known(mount, "/name")?, known(mount, "/mountPath")?);
    if pod.volume_of(mount).is_none() {
        let message = format!("the pod has no volume `{name}` to mount");
        return Some(fault(name_at, name, message, "add it to `spec.volumes`"));
    }
    if path.is_empty() {
        let message = format!("the volume `{name}` has no `mountPath`");
        return Some(fault(at, name, message, "name its place in the container").cause(Cause::NoMountPath));
    }
    let other = earlier.iter().find(|other| other.text_at("/mountPath") == Some(path))?;
    let (other_name, other_at) = (other.text_at("/name")?, other.at("/mountPath")?);
    let (at, other_at) = if at.origin.is_written() { (at, other_at) } else { (other_at, at) };
    let message = format!("the volumes `{other_name}` and `{name}` have the same `mountPath`, `{path}`");
    let finding = fault(at, "mountPath", message, "mount each at its own path, or keep one");
    Some(finding.related(&other_at.origin, "the other is here"))
}
