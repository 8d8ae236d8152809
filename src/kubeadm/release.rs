//! What differs from one release of kubeadm to the next.
//!
//! Only the minors that have a recording in the tests have been run.

use std::ops::RangeInclusive;

use crate::catalog::{Minor, Version};

/// The end of a range of minors that has not ended.
pub const STILL: u32 = u32::MAX;

/// The last release of each minor that the tables below speak for.
const LAST_KNOWN: [Version; 9] = [
    Version::new(1, 29, 15),
    Version::new(1, 30, 14),
    Version::new(1, 31, 14),
    Version::new(1, 32, 13),
    Version::new(1, 33, 13),
    Version::new(1, 34, 9),
    Version::new(1, 35, 6),
    Version::new(1, 36, 6),
    Version::new(1, 37, 3),
];

/// A release of the oldest minor that Kubernetes still supports, so what this one has removed is gone for everyone.
pub const OLDEST_SUPPORTED: Version = Version::new(1, 35, 6);

pub fn last_known(minor: Minor) -> Option<Version> {
    LAST_KNOWN.into_iter().find(|release| release.series() == minor)
}

/// The versions of `kubeadm.k8s.io`, oldest first, with the minors of kubeadm that take each.
pub const API_VERSIONS: [(&str, RangeInclusive<u32>); 4] =
    [("v1beta1", 13..=21), ("v1beta2", 15..=26), ("v1beta3", 22..=36), ("v1beta4", 31..=STILL)];

/// The newest version of `kubeadm.k8s.io` that this kubeadm takes.
pub fn api_version(version: Version) -> &'static str {
    API_VERSIONS.iter().rfind(|(_, minors)| minors.contains(&version.minor)).unwrap_or(&API_VERSIONS[0]).0
}

/// Whether `extraArgs` are sorted in among the defaults, by name and then by value. If not, they follow as written.
pub fn sorts_extra_args(version: Version) -> bool {
    match version.minor {
        ..=31 => true,
        32 => version.patch < 12,
        33 => version.patch < 8,
        34 => version.patch < 4,
        35 => version.patch < 1,
        _ => false,
    }
}

/// Whether an upgrade goes on with a quorum of etcd's members. If not, every member must answer.
pub fn is_content_with_quorum(version: Version) -> bool {
    match version.minor {
        ..=32 => false,
        33 => version.patch >= 12,
        34 => version.patch >= 8,
        35 => version.patch >= 5,
        36 => version.patch >= 1,
        _ => true,
    }
}

pub fn image_repository(version: Version) -> &'static str {
    match (version.minor, version.patch) {
        (..=21, _) | (22, ..17) | (23, ..15) | (24, ..9) => "k8s.gcr.io",
        _ => "registry.k8s.io",
    }
}

/// Whether this release's image tags are known: from a binary, the source, the release notes or a published list.
pub fn has_known_tags(version: Version) -> bool {
    // etcd moved in these stretches of 1.29, at releases that are not known.
    let is_in_doubt = version.minor == 29 && matches!(version.patch, 1..=2 | 5..=14);
    !is_in_doubt && last_known(version.series()).is_some_and(|last| version <= last)
}

/// kubeadm's own tag for etcd. A release whose tags are not known gets that of the nearest one.
pub fn etcd_tag(version: Version) -> &'static str {
    match (version.minor, version.patch) {
        (..=18, _) => "3.4.3-0",
        (19..=21, _) => "3.4.13-0",
        (22, _) => "3.5.0-0",
        (23, _) => "3.5.1-0",
        (24, _) => "3.5.3-0",
        (25, _) => "3.5.4-0",
        (26, _) => "3.5.6-0",
        (27, _) => "3.5.7-0",
        (28, _) => "3.5.9-0",
        (29, ..3) => "3.5.10-0",
        (29, ..10) | (30, ..5) => "3.5.12-0",
        (29, _) => "3.5.16-0",
        (30, _) | (31, ..14) => "3.5.15-0",
        (32, ..10) => "3.5.16-0",
        (33, ..6) => "3.5.21-0",
        (31..=33, _) => "3.5.24-0",
        (34, ..2) => "3.6.4-0",
        (34, _) => "3.6.5-0",
        (35, _) => "3.6.6-0",
        (36, _) => "3.6.8-0",
        _ => "3.7.0-0",
    }
}

pub fn is_own_etcd_tag(version: Version, tag: &str) -> bool {
    has_known_tags(version) && tag == etcd_tag(version)
}

/// Also true of any tag that a release whose tags are not known may well have: kubeadm's form, and its minor of etcd.
pub fn may_be_own_etcd_tag(version: Version, tag: &str) -> bool {
    if has_known_tags(version) {
        return tag == etcd_tag(version);
    }
    let (Ok(found), Ok(nearest)) = (tag.parse::<Version>(), etcd_tag(version).parse::<Version>()) else { return false };
    let is_beyond_the_table = version.minor > 37 && found > nearest;
    tag == format!("{found}-0") && (found.series() == nearest.series() || is_beyond_the_table)
}

/// kubeadm's own tag for CoreDNS, from 1.29 to 1.37. It seldom moves within a minor.
pub fn likely_dns_tag(version: Version) -> Option<&'static str> {
    match (version.minor, version.patch) {
        (29, _) | (30, ..5) | (31, 0) => Some("v1.11.1"),
        (30..=32, _) => Some("v1.11.3"),
        (33, _) => Some("v1.12.0"),
        (34, _) => Some("v1.12.1"),
        (35, _) => Some("v1.13.1"),
        (36, _) => Some("v1.14.2"),
        (37, _) => Some("v1.14.6"),
        _ => None,
    }
}

pub fn known_dns_tag(version: Version) -> Option<&'static str> {
    if has_known_tags(version) { likely_dns_tag(version) } else { None }
}

pub fn pause_tag(version: Version) -> &'static str {
    match version.minor {
        ..=20 => "3.2",
        21 => "3.4.1",
        22 => "3.5",
        23 => "3.6",
        24 => "3.7",
        25 => "3.8",
        26..=30 => "3.9",
        31..=33 => "3.10",
        34 | 35 => "3.10.1",
        _ => "3.10.2",
    }
}
