//! What is found out about a finished plan, whichever command made it.

use super::nodes::cluster_of;
use crate::finding::{Finding, Severity};
use crate::observe::workloads::Workloads;
use crate::plan::drains::{DRAIN_BLOCKED, Review};
use crate::plan::{Plan, own_edits};
use crate::remote::{Fleet, NodeError};
use crate::resolve::cluster::Cluster;
use crate::resolve::{Resolved, Role};

/// For a command's first plan, which is the one that is shown. The file's `ignore` silences only notes.
pub fn first(mut plan: Plan, fleet: &Fleet, resolved: &Resolved) -> Result<Plan, Vec<NodeError>> {
    own_edits::mark(&mut plan, resolved);
    let mut plan = drains(&mut Review::default(), plan, fleet, cluster_of(resolved))?;
    if resolved.ignores.iter().any(|ignore| ignore.code == DRAIN_BLOCKED.name) {
        plan.findings.retain(|finding| finding.severity != Severity::Note || *finding.code != DRAIN_BLOCKED);
    }
    Ok(plan)
}

pub fn drains(review: &mut Review, mut plan: Plan, fleet: &Fleet, cluster: &Cluster) -> Result<Plan, Vec<NodeError>> {
    let workloads = match workloads(review, &plan, fleet, cluster) {
        // The plan's own refusal says more than an API that does not answer.
        Err(_) if plan.findings.iter().any(Finding::is_error) => return Ok(plan),
        read => read?,
    };
    review.judge(&mut plan, &workloads);
    Ok(plan)
}

/// Uses the first API server that answers, and none if there is no new drain.
fn workloads(review: &Review, plan: &Plan, fleet: &Fleet, cluster: &Cluster) -> Result<Workloads, Vec<NodeError>> {
    let (nodes, mut errors) = (review.unjudged(plan), Vec::new());
    if nodes.is_empty() {
        return Ok(Workloads::default());
    }
    for gateway in cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane && fleet.has(&node.name)) {
        match Workloads::read(fleet, &gateway.name, &nodes, cluster.nodes.len()) {
            Ok(workloads) => return Ok(workloads),
            Err(error) => errors.push(error.on(&gateway.name)),
        }
    }
    Err(errors)
}
