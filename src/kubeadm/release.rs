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

/// A late patch release of kubeadm may name a later patch release of etcd.
pub(super) fn etcd_tag(version: Version) -> &'static str {
    match version.minor {
        ..=18 => "3.4.3-0",
        19..=21 => "3.4.13-0",
        22 => "3.5.0-0",
        23 => "3.5.1-0",
        24 => "3.5.3-0",
        25 => "3.5.4-0",
        26 => "3.5.6-0",
        27 => "3.5.7-0",
        28 => "3.5.9-0",
        29 | 30 => "3.5.12-0",
        31 => "3.5.15-0",
        32 => "3.5.16-0",
        33 => "3.5.21-0",
        34 => "3.6.5-0",
        _ => "3.6.6-0",
    }
}

pub(super) fn pause_tag(version: Version) -> &'static str {
    match version.minor {
        ..=20 => "3.2",
        21 => "3.4.1",
        22 => "3.5",
        23 => "3.6",
        24 => "3.7",
        25 => "3.8",
        26..=30 => "3.9",
        31..=33 => "3.10",
        _ => "3.10.1",
    }
}
