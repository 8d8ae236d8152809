//! How the members differ from the file, for `status`.

use super::codes::{CLUSTER_NAME, MIXED_CLUSTERS, UNLISTED_NODE};
use super::discretion::Discretion;
use super::{Draft, Plan, Situation, apply};
use crate::finding::Finding;

/// The changes of `apply` with no steps, and of its findings those that hold whether or not it is run.
pub fn drift(at: Situation) -> Plan {
    let Draft { changes, mut findings, .. } = apply::draft(at);
    let is_standing =
        |it: &Finding| it.is_error() || [&CLUSTER_NAME, &MIXED_CLUSTERS, &UNLISTED_NODE].contains(&it.code);
    findings.retain(is_standing);
    Plan { changes, findings, discretion: Discretion::of(at.cluster, at.observed), ..Plan::default() }
}
