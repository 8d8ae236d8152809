//! The API servers' names and the cluster's endpoint, as `certSANs` and `endpoint` ask for them.

pub mod endpoint;
pub mod inventory;
mod names;

use self::endpoint::Move;
use super::stored_configuration;
use crate::plan::{CLUSTER, Draft, Phase, Situation};

/// `earlier` holds the changes to kubeadm's stored configuration.
pub fn draft(at: Situation, earlier: &Draft) -> Draft {
    let Some(stored) = at.api().and_then(|api| api.config(CLUSTER.0, CLUSTER.1)) else { return Draft::default() };
    let is_awaited = stored_configuration::has_cluster_change(&earlier.changes);
    let phase = if is_awaited { Phase::Certificates } else { Phase::LateCertificates };
    let moving = Move::of(at, &stored);
    let mut draft = names::draft(at, &stored, &moving, phase);
    draft.add(moving.draft(phase));
    draft
}
