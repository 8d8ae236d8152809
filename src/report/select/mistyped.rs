//! A mistyped key is also a missing one. Only the first of those is reported.

use std::collections::{BTreeSet, HashSet};

use super::fold::{Spot, spot};
use crate::catalog::Component;
use crate::check::fields::UNKNOWN_FIELD;
use crate::finding::{Cause, Finding, nearest};

/// The keys without which a named item of `extraArgs` or `extraVolumes` is refused, and the codes for that.
const ITEM_KEYS: [&str; 3] = ["hostPath", "mountPath", "value"];
const LACKING: [&str; 2] = ["invalid-value", "invalid-volume"];

pub(super) fn fold(findings: &mut Vec<Finding>) {
    drop_missing_keys(findings);
    drop_lacking_items(findings);
    for component in Component::STATIC_PODS {
        join_unmounted_files(findings, component);
    }
}

/// The last key of an unknown field.
fn unknown_key(finding: &Finding) -> Option<&str> {
    if *finding.code != UNKNOWN_FIELD || !finding.is_error() {
        return None;
    }
    finding.setting.as_deref()?.rsplit('.').next()
}

/// The key whose absence a finding is about, and where the mapping starts.
fn missing_key(finding: &Finding) -> Option<(&'static str, Spot)> {
    let Some(Cause::MissingKey(key)) = finding.cause else { return None };
    Some((key, spot(finding)?))
}

/// A mistyped key belongs to the last mapping before it that lacks the key.
fn drop_missing_keys(findings: &mut Vec<Finding>) {
    let missing: BTreeSet<(&'static str, Spot)> = findings.iter().filter_map(missing_key).collect();
    let keys: BTreeSet<&'static str> = missing.iter().map(|(key, _)| *key).collect();
    let mut explained: BTreeSet<(&'static str, Spot)> = BTreeSet::new();
    for finding in findings.iter() {
        let (Some(written), Some((file, byte))) = (unknown_key(finding), spot(finding)) else { continue };
        for &key in keys.iter().filter(|key| nearest(written, [**key]).is_some()) {
            explained
                .extend(missing.range((key, (file.clone(), 0))..=(key, (file.clone(), byte))).next_back().cloned());
        }
    }
    findings.retain(|finding| missing_key(finding).is_none_or(|key| !explained.contains(&key)));
}

/// A volume with `hostpath` also has no `hostPath`.
fn drop_lacking_items(findings: &mut Vec<Finding>) {
    let item_of = |finding: &Finding| {
        let (list, key) = finding.setting.as_deref()?.rsplit_once("].")?;
        nearest(key, ITEM_KEYS)?;
        Some((finding.component, list.split_once('[')?.1.to_owned()))
    };
    let unknown = findings.iter().filter(|finding| *finding.code == UNKNOWN_FIELD && finding.is_error());
    let items: HashSet<_> = unknown.filter_map(item_of).collect();
    findings.retain(|finding| {
        !LACKING.contains(&finding.code.name)
            || !items.contains(&(finding.component, finding.setting.clone().unwrap_or_default()))
    });
}

/// Whether it says that a written volume is mounted nowhere.
fn loses_volume(finding: &Finding) -> bool {
    let meant = unknown_key(finding).and_then(|key| nearest(key, ["extraVolumes", "hostPath", "mountPath"]));
    matches!(meant, Some("extraVolumes" | "mountPath")) || finding.cause == Some(Cause::NoMountPath)
}

/// The finding about the volume names the flags, since it may not be the volume that they need.
fn join_unmounted_files(findings: &mut Vec<Finding>, component: Component) {
    let is_cause = |finding: &Finding| finding.component == Some(component) && loses_volume(finding);
    if !findings.iter().any(is_cause) {
        return;
    }
    let follows = |finding: &mut Finding| {
        finding.component == Some(component) && matches!(finding.code.name, "file-not-mounted" | "file-not-kept")
    };
    let followers = findings.extract_if(.., follows);
    let flags: BTreeSet<String> = followers.filter_map(|finding| finding.setting).collect();
    if !flags.is_empty()
        && let Some(cause) = findings.iter_mut().find(|finding| is_cause(finding))
    {
        cause.message += &format!("; nothing is mounted for `{}`", Vec::from_iter(flags).join("`, `"));
    }
}
