//! `plan` and `apply` on a simulated fleet, on recordings of a real one, and offline.

mod access;
mod addons;
mod adopt;
mod backups;
mod certs;
mod changes;
mod defrag;
mod drains;
mod dropped_objects;
mod etcd;
mod file_units;
mod hooks;
mod http_proxy;
mod interruptions;
mod invariants;
mod joins;
mod kernel;
mod kubelet_edits;
mod kubelet_units;
mod named_files;
mod next_boot;
mod offline;
mod phases;
mod proxy_changes;
mod reboots;
mod recorded;
mod registries;
mod removals;
mod renewal_drains;
mod reports;
mod restores;
mod risks;
mod runs;
mod runtimes;
mod saved_plans;
mod secrets;
pub mod sim;
mod status;
mod transport;
mod upgrade;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use burgee::catalog::Catalogs;
use burgee::execute::Failure;
use burgee::finding::{Finding, Severity};
use burgee::inputs::{Input, Options, resolve};
use burgee::model::Resolved;
use burgee::observe::{Scope, document};
use burgee::plan::{Plan, RISKS};
use burgee::remote::{Target, Transport};
use burgee::run::{self, Apply, Ending, Nodes, Operation, Outcome, Policy, Stop};
use burgee::source::{MemoryFiles, to_yaml};

use self::sim::{Sim, World};

const BASE: &str = "
apiVersion: burgee/v1
kind: Cluster
name: lab
kubernetes: 1.33.4
endpoint: 172.30.0.1:6443
kubeadm: {cluster: {etcd: {local: {imageTag: 3.5.16-0}}}}
controlPlane: {nodes: {cp1: {address: 172.30.0.11}, cp2: {address: 172.30.0.12}, cp3: {address: 172.30.0.13}}}
pools: {a: {nodes: {w1: {address: 172.30.0.14}}}, b: {nodes: {w2: {address: 172.30.0.15}}}}
";

/// The base file with this YAML merged in. A null takes something out.
fn text(settings: &str) -> String {
    let mut file = document("base", BASE.as_bytes()).unwrap().to_json();
    json_patch::merge(&mut file, &document("settings", settings.as_bytes()).unwrap().to_json());
    to_yaml(&file)
}

pub fn file_with(settings: &str, files: &MemoryFiles) -> Resolved {
    let text = text(settings);
    let input = Input::File(Path::new("cluster.yaml"), text.as_bytes());
    let resolution = resolve(input, &Options::default(), files, Catalogs::embedded());
    assert!(!resolution.findings.iter().any(Finding::is_error), "{:#?}", resolution.findings);
    resolution.resolved.unwrap()
}

pub fn file(settings: &str) -> Resolved {
    file_with(settings, &MemoryFiles::default())
}

/// A cluster made by plain kubeadm.
pub fn plain() -> Sim {
    Sim::new(World::new(&file("{}")))
}

pub fn scope(resolved: &Resolved, skipped: &[&str]) -> Scope {
    let names = resolved.cluster.as_ref().unwrap().nodes.iter().map(|node| node.name.clone());
    let (skipped, selected) = names.partition(|name| skipped.contains(&&**name));
    Scope { selected, skipped }
}

/// An operation whose plans are written by hand, one for each round.
pub struct Given(pub Vec<Plan>);

impl Operation for Given {
    fn plan(&mut self, _: &Nodes) -> Result<Plan, run::Error> {
        Ok(self.0.remove(0))
    }
}

/// Says yes, and never stops.
pub fn allowing<'a>(risks: &[&'a str]) -> Policy<'a> {
    static NEVER: AtomicBool = AtomicBool::new(false);
    Policy {
        holder: "a test",
        allowed: risks.to_vec(),
        saved: None,
        show: &|_| Ok(()),
        ask: &|_| Ok(true),
        stop: &NEVER,
        poll: Duration::ZERO,
    }
}

pub fn allowing_all<'a>() -> Policy<'a> {
    allowing(&Vec::from_iter(RISKS.iter().map(|code| code.name)))
}

/// On every node of the file.
pub fn carry_out(operation: impl Operation, sim: &Sim, resolved: &Resolved, policy: &Policy) -> Outcome {
    carry_out_in(operation, sim, resolved, &scope(resolved, &[]), policy)
}

pub fn carry_out_in(
    operation: impl Operation,
    sim: &Sim,
    resolved: &Resolved,
    scope: &Scope,
    policy: &Policy,
) -> Outcome {
    run::carry_out(operation, resolved, scope, sim, policy, &|_| {}).unwrap()
}

/// Of a run that must not have been refused, or have stopped for another reason.
#[track_caller]
pub fn failures_of(outcome: Outcome) -> Vec<Failure> {
    match outcome.ending {
        Ending::Applied(_) | Ending::Unchanged => Vec::new(),
        Ending::Stopped(Stop::Failed(failures)) => failures,
        other => panic!("{other:?}: {:#}", outcome.later.last().unwrap_or(&outcome.first).to_json()),
    }
}

#[track_caller]
pub fn assert_finished(outcome: Outcome) {
    let failures = failures_of(outcome);
    assert!(failures.is_empty(), "{failures:?}");
}

pub fn plan_in(transport: &dyn Transport, resolved: &Resolved, scope: &Scope) -> Plan {
    run::plan(Apply::default(), resolved, scope, transport).unwrap()
}

pub fn plan_of(transport: &dyn Transport, resolved: &Resolved) -> Plan {
    plan_in(transport, resolved, &scope(resolved, &[]))
}

/// Allows every risk, and calls `meanwhile` once the plan is made.
pub fn apply_with(sim: &Sim, resolved: &Resolved, scope: &Scope, meanwhile: impl Fn()) -> Vec<Failure> {
    let show = |_: &Plan| {
        meanwhile();
        Ok(())
    };
    failures_of(carry_out_in(Apply::default(), sim, resolved, scope, &Policy { show: &show, ..allowing_all() }))
}

pub fn try_apply(sim: &Sim, resolved: &Resolved) -> Vec<Failure> {
    apply_with(sim, resolved, &scope(resolved, &[]), || {})
}

/// Applies, which must succeed and leave nothing to plan.
pub fn apply(sim: &Sim, resolved: &Resolved) {
    assert_finished(carry_out(Apply::default(), sim, resolved, &allowing_all()));
    let again = plan_of(sim, resolved);
    assert!(again.is_empty(), "replanning found {:#}", again.to_json());
}

/// No round may hold a risk.
pub fn create(sim: &Sim, resolved: &Resolved) {
    assert_finished(carry_out(Apply::creating(), sim, resolved, &allowing(&[])));
}

pub fn codes(plan: &Plan, severity: Severity) -> Vec<&'static str> {
    let mut codes: Vec<_> = plan.findings.iter().filter(|it| it.severity == severity).map(|it| it.code.name).collect();
    codes.dedup();
    codes
}

/// Each change as "node component setting".
pub fn changed(plan: &Plan) -> Vec<String> {
    plan.changes
        .iter()
        .map(|it| format!("{} {} {}", it.node.as_deref().unwrap_or("-"), it.component, it.setting))
        .collect()
}
