//! A volume or a patch that takes away one of kubeadm's own mounts, and so puts all its files out of sight.

use super::files::{FILE_NOT_KEPT, FILE_NOT_MOUNTED};
use super::volumes::INVALID_VOLUME;
use super::*;
use crate::check::pod::{Pod, is_below};
use crate::kubeadm::{LostMount, OwnMount};
use crate::source::Origin;

/// Puts one finding about each such volume or patch in place of those about the files.
pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(pod) = Pod::of(subject) else { return };
    let mut told: Vec<&Origin> = Vec::new();
    for lost in subject.settings.launch.lost_mounts.iter().filter(|lost| lost.origin.is_written()) {
        let finding = match pod.mount_over(&lost.own.path) {
            Some(mount) => without_volume(&pod, mount, lost),
            None => take_followers(subject, lost, findings).first().map(|it| out_of_sight(lost, it)),
        };
        if !told.contains(&&lost.origin)
            && let Some(finding) = finding
        {
            told.push(&lost.origin);
            findings.push(finding.setting(&lost.own.name));
        }
    }
}

/// A mount that the user wrote has a finding of its own.
fn without_volume(pod: &Pod, mount: &Tree, lost: &LostMount) -> Option<Finding> {
    if pod.volume_of(mount).is_some() || mount.get("name")?.origin.is_written() {
        return None;
    }
    let OwnMount { component, name, .. } = &lost.own;
    let message = format!("this patch takes `{name}` out of `volumes`, but {component} still mounts it");
    Some(INVALID_VOLUME.error(&lost.origin, message).help("keep kubeadm's volumes, and add your own beside them"))
}

/// The errors about flags that name a path below the mount.
fn take_followers(subject: &Subject, lost: &LostMount, findings: &mut Vec<Finding>) -> Vec<Finding> {
    let follows = |finding: &mut Finding| {
        let flag = finding.setting.as_deref().unwrap_or_default();
        (*finding.code == FILE_NOT_MOUNTED || *finding.code == FILE_NOT_KEPT)
            && finding.is_error()
            && subject.given(flag).any(|given| is_below(given.arg.text(), &lost.own.path))
    };
    findings.extract_if(.., follows).collect()
}

fn out_of_sight(lost: &LostMount, follower: &Finding) -> Finding {
    let OwnMount { component, name, path } = &lost.own;
    let (cause, help) = if lost.is_replaced {
        (format!("this volume replaces kubeadm's own `{name}`"), "give it another name")
    } else {
        let cause = format!("this patch takes kubeadm's own `{name}` out of `volumeMounts`");
        (cause, "keep kubeadm's mounts, and add your own beside them")
    };
    if *follower.code == FILE_NOT_KEPT {
        let message =
            format!("{cause}, so {component} writes `{path}` inside its container, and loses it at each restart");
        return FILE_NOT_KEPT.error(&lost.origin, message).hint(Hint::MoveEtcdData(Some(help)));
    }
    FILE_NOT_MOUNTED.error(&lost.origin, format!("{cause}, so {component} cannot see `{path}`")).help(help)
}
