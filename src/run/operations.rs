//! What each changing command reads from the nodes, and which planner it hands that to.

use std::collections::BTreeSet;

use super::{Error, Nodes};
use crate::observe::{Member, Scope, ServingRequest, UpgradeState, find_newcomers, observe};
use crate::plan::upgrade::Rounds;
use crate::plan::{self, Joins, Leaving, Plan, Situation, certs};

pub trait Operation {
    /// Reads the nodes and plans one round. It is called again after each plan that foresees later steps.
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error>;
}

/// Makes the members match the file, and joins the other nodes.
#[derive(Default)]
pub struct Apply {
    joins: Joins,
    /// The first plan narrows the scope of the rounds after it.
    later_scope: Option<Scope>,
}

impl Apply {
    /// Makes the cluster first, if there is none.
    pub fn creating() -> Self {
        Self { joins: Joins { creates: true, ..Joins::default() }, later_scope: None }
    }
}

impl Operation for Apply {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error> {
        let Nodes { fleet, resolved, cluster, .. } = nodes;
        let scope = self.later_scope.as_ref().unwrap_or(nodes.scope);
        let mut observed = observe(fleet, resolved, cluster, scope)?;
        find_newcomers(fleet, resolved, cluster, scope, &mut observed)?;
        let plan = plan::apply_and_join(Situation { scope, ..nodes.situation(&observed) }, self.joins);
        if self.later_scope.is_none() {
            let (scope, joins) = self.joins.after(&plan, nodes.scope.clone());
            *self = Self { joins, later_scope: Some(scope) };
        }
        Ok(plan)
    }
}

#[derive(Default)]
pub struct Upgrade(Rounds);

impl Operation for Upgrade {
    fn plan(&mut self, Nodes { fleet, resolved, cluster, scope }: &Nodes) -> Result<Plan, Error> {
        Ok(self.0.plan(resolved, cluster, UpgradeState::read(fleet, resolved, cluster, scope)?, scope))
    }
}

pub struct Remove<'a>(pub Leaving<'a>);

impl Remove<'_> {
    /// Only the node that leaves is changed, and one that is gone is not even connected to.
    pub fn scope(&self, skipped: BTreeSet<String>) -> Scope {
        let mut scope = Scope { skipped, ..Scope::default() };
        let names = if self.0.is_gone { &mut scope.skipped } else { &mut scope.selected };
        names.insert(self.0.name.to_owned());
        scope
    }
}

impl Operation for Remove<'_> {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error> {
        let observed = observe(&nodes.fleet, nodes.resolved, nodes.cluster, nodes.scope)?;
        let plan = plan::remove(nodes.situation(&observed), &Member::all(&nodes.fleet, &observed)?, self.0);
        let is_listed = nodes.cluster.nodes.iter().any(|node| node.name == self.0.name);
        if plan.is_empty() && plan.findings.is_empty() && !is_listed {
            return Err(Error::NoSuchNode(self.0.name.to_owned()));
        }
        Ok(plan)
    }
}

pub struct RenewCerts;

impl Operation for RenewCerts {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error> {
        Ok(certs::renew(nodes.situation(&observe(&nodes.fleet, nodes.resolved, nodes.cluster, nodes.scope)?)))
    }
}

pub struct ApproveCerts;

impl Operation for ApproveCerts {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, Error> {
        nodes.ask_api(|gateway| {
            let requests = ServingRequest::pending(&nodes.fleet, &gateway.name)?;
            Ok(certs::approve(nodes.cluster, nodes.scope, gateway, &requests))
        })
    }
}
