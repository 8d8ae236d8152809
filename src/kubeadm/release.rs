//! What differs from one release of kubeadm to the next.
//!
//! Only the minors that have a recording in the tests have been run.

use std::ops::RangeInclusive;

use crate::catalog::Version;

const STILL: u32 = u32::MAX;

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

pub fn image_repository(version: Version) -> &'static str {
    match (version.minor, version.patch) {
        (..=21, _) | (22, ..17) | (23, ..15) | (24, ..9) => "k8s.gcr.io",
        _ => "registry.k8s.io",
    }
}

/// Whether this release's image tags were read from its binary or its source, or lie between two equal ones that were.
pub fn has_known_tags(version: Version) -> bool {
    matches!(
        (version.minor, version.patch),
        (29, 4) | (30, 3) | (31, 4..=14) | (32, 3..=13) | (33, 2..=13) | (34, 1..=9) | (35, 2..=6) | (36, 2..=3)
    )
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
        (29 | 30, _) => "3.5.12-0",
        (31, ..14) => "3.5.15-0",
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

/// kubeadm's own tag for CoreDNS.
pub fn known_dns_tag(version: Version) -> Option<&'static str> {
    let tag = match version.minor {
        ..=30 => "v1.11.1",
        31 | 32 => "v1.11.3",
        33 => "v1.12.0",
        34 => "v1.12.1",
        35 => "v1.13.1",
        _ => "v1.14.2",
    };
    has_known_tags(version).then_some(tag)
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
