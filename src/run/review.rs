//! What every plan goes through before it is shown or carried out, whichever operation made it.

use super::{Error, Nodes, Operation};
use crate::finding::{Finding, Severity};
use crate::observe::workloads::Workloads;
use crate::plan::drains::Review;
use crate::plan::{Plan, invariants, own_edits};

pub fn first_plan(operation: &mut impl Operation, nodes: &Nodes) -> Result<Plan, Error> {
    let mut plan = checked_plan(operation, nodes, &mut Review::default())?;
    own_edits::mark(&mut plan, nodes.resolved);
    Ok(plan)
}

/// Leaves out the notes that the first plan has shown.
pub fn later_plan(
    operation: &mut impl Operation,
    nodes: &Nodes,
    first: &Plan,
    drains: &mut Review,
) -> Result<Plan, Error> {
    let mut plan = checked_plan(operation, nodes, drains)?;
    let is_known = |finding: &Finding| first.findings.iter().any(|known| known.message == finding.message);
    plan.findings.retain(|finding| finding.severity != Severity::Note || !is_known(finding));
    Ok(plan)
}

fn checked_plan(operation: &mut impl Operation, nodes: &Nodes, drains: &mut Review) -> Result<Plan, Error> {
    let mut plan = operation.plan(nodes)?;
    // Where there is no new drain, this asks the API nothing.
    let (drained, size) = (drains.unjudged(&plan), nodes.cluster.nodes.len());
    match nodes.ask_api(|gateway| Workloads::read(&nodes.fleet, &gateway.name, &drained, size)) {
        Ok(workloads) => drains.judge(&mut plan, &workloads),
        // The plan's own refusal says more than an API that does not answer.
        Err(_) if plan.findings.iter().any(Finding::is_error) => {}
        Err(error) => return Err(error),
    }
    plan.drop_ignored(&nodes.resolved.ignores);
    let broken: Vec<String> = invariants::check(&plan, nodes.cluster).iter().map(ToString::to_string).collect();
    if broken.is_empty() { Ok(plan) } else { Err(Error::FaultyPlan(broken)) }
}
