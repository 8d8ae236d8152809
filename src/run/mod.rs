//! Takes an operation from the lock to its end: read and plan, refuse or ask, execute, and plan again.

pub mod backup;
mod defrag;
mod error;
mod nodes;
mod operations;
mod reboot;
mod restore;
mod review;
mod status;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

pub use defrag::Defrag;
pub use error::Error;
pub use nodes::Nodes;
pub use operations::{Apply, ApproveCerts, Operation, Remove, RenewCerts, Upgrade};
pub use reboot::Reboot;
pub use restore::{BackupAt, Restore};
pub use status::status;

use crate::execute::{self, Executor, Failure, Ledger};
use crate::finding::{Finding, Severity};
use crate::model::Resolved;
use crate::observe::Scope;
use crate::plan::drains::Review;
use crate::plan::{Plan, Saved};
use crate::remote::Transport;

/// What the operator decides about a run.
pub struct Policy<'a> {
    /// Whom another run is told to wait for.
    pub holder: &'a str,
    /// The codes of the risks that are accepted.
    pub allowed: Vec<&'a str>,
    /// A first plan that differs from this one is a risk.
    pub saved: Option<&'a Saved>,
    /// Gets the first plan, whatever becomes of it. A plan that cannot be shown is not carried out.
    pub show: &'a dyn Fn(&Plan) -> Result<(), Error>,
    /// Whether to go ahead. It is asked once, and only about a plan that has steps and is not refused.
    pub ask: &'a dyn Fn(&Plan) -> Result<bool, Error>,
    /// Once set, the run ends as soon as that leaves no node half changed.
    pub stop: &'a AtomicBool,
    /// The pause between two looks at something that is awaited.
    pub poll: Duration,
}

pub enum Event<'a> {
    Step(&'a Plan, execute::Event<'a>),
    ReadingAgain,
    Replanned(&'a Plan),
}

pub struct Outcome {
    /// The plan that was shown.
    pub first: Plan,
    pub later: Vec<Plan>,
    pub ledger: Ledger,
    pub ending: Ending,
}

#[derive(Debug)]
pub enum Ending {
    Refused(Refusal),
    Unchanged,
    Declined,
    Applied(Duration),
    Stopped(Stop),
}

/// Why a run that had begun did not finish.
#[derive(Debug)]
pub enum Stop {
    Failed(Vec<Failure>),
    /// With this many of the round's tasks finished.
    Asked(usize),
    Unplanned(Error),
    Refused(Refusal),
    /// No API server answered after a round, so what is left to do is not known.
    ApiDown,
}

#[derive(Debug, PartialEq)]
pub enum Refusal {
    Errors,
    /// The codes that are not allowed.
    Risks(BTreeSet<&'static str>),
}

/// The plan that [`carry_out`] would show. It takes no lock, and changes nothing.
pub fn plan(
    mut operation: impl Operation,
    resolved: &Resolved,
    scope: &Scope,
    transport: &dyn Transport,
) -> Result<Plan, Error> {
    review::first_plan(&mut operation, &Nodes::new(resolved, scope, transport)?)
}

/// Holds the lock throughout. An error means that nothing was changed.
pub fn carry_out(
    mut operation: impl Operation,
    resolved: &Resolved,
    scope: &Scope,
    transport: &dyn Transport,
    policy: &Policy,
    events: &(dyn Fn(Event) + Sync),
) -> Result<Outcome, Error> {
    let mut nodes = Nodes::new(resolved, scope, transport)?;
    nodes.lock(policy.holder)?;
    let mut first = review::first_plan(&mut operation, &nodes)?;
    let stale = policy.saved.and_then(|saved| saved.check(&first));
    first.findings.extend(stale);
    (policy.show)(&first)?;

    let (mut later, mut ledger) = (Vec::new(), Ledger::default());
    ledger.enter(&first, &[]);
    let ending = if let Some(refusal) = policy.refusal(&first) {
        Ending::Refused(refusal)
    } else if first.stages.is_empty() {
        Ending::Unchanged
    } else if !(policy.ask)(&first)? {
        Ending::Declined
    } else {
        let began = Instant::now();
        match rounds(operation, &nodes, policy, events, &first, &mut later, &mut ledger) {
            Ok(()) => Ending::Applied(began.elapsed()),
            Err(stop) => Ending::Stopped(stop),
        }
    };
    Ok(Outcome { first, later, ledger, ending })
}

/// For as long as a plan foresees later steps, the nodes are read again and the next one is made.
fn rounds(
    mut operation: impl Operation,
    nodes: &Nodes,
    policy: &Policy,
    events: &(dyn Fn(Event) + Sync),
    first: &Plan,
    later: &mut Vec<Plan>,
    ledger: &mut Ledger,
) -> Result<(), Stop> {
    let mut drains = Review::after(first);
    loop {
        let plan = later.last().unwrap_or(first);
        let progress = |event: execute::Event| events(Event::Step(plan, event));
        let (fleet, secrets) = (&nodes.fleet, nodes.secret_files());
        let report = Executor { fleet, progress: &progress, stop: policy.stop, poll: policy.poll, secrets }.run(plan);
        ledger.enter(plan, &report.trails);
        if !report.failures.is_empty() {
            return Err(Stop::Failed(report.failures));
        } else if report.left > 0 {
            return Err(Stop::Asked(report.finished));
        } else if plan.later.is_empty() {
            return Ok(());
        }

        events(Event::ReadingAgain);
        let next = review::later_plan(&mut operation, nodes, first, &mut drains).map_err(Stop::Unplanned)?;
        events(Event::Replanned(&next));
        let (refusal, is_blind) = (policy.refusal(&next), next.is_blind());
        later.push(next);
        if let Some(refusal) = refusal {
            return Err(Stop::Refused(refusal));
        } else if is_blind {
            return Err(Stop::ApiDown);
        }
    }
}

impl Policy<'_> {
    fn refusal(&self, plan: &Plan) -> Option<Refusal> {
        if plan.findings.iter().any(Finding::is_error) {
            return Some(Refusal::Errors);
        }
        let risks = plan.findings.iter().filter(|it| it.severity == Severity::Warning).map(|it| it.code.name);
        let open: BTreeSet<&str> = risks.filter(|code| !self.allowed.contains(code)).collect();
        if open.is_empty() { None } else { Some(Refusal::Risks(open)) }
    }
}
