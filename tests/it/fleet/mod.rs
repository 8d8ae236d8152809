//! `plan` and `apply` on a simulated fleet, on recordings of a real one, and offline.

mod addons;
mod adopt;
mod certs;
mod changes;
mod drains;
mod etcd;
mod hooks;
mod http_proxy;
mod interruptions;
mod joins;
mod kubelet_edits;
mod kubelet_units;
mod offline;
mod pending;
mod proxy_changes;
mod recorded;
mod removals;
mod reports;
mod risks;
mod runtimes;
mod scripts;
mod secrets;
pub mod sim;
mod stand_ins;
mod transport;
mod upgrade;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use burgee::catalog::Catalogs;
use burgee::execute::{Executor, Report};
use burgee::finding::{Finding, Severity};
use burgee::observe::{Scope, document, observe, survey};
use burgee::plan::{Growth, Plan, grow, plan};
use burgee::remote::{Fleet, Target, Transport};
use burgee::resolve::{Input, Options, Resolved, Role, resolve};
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

pub fn connect<'a>(transport: &'a dyn Transport, resolved: &Resolved) -> Fleet<'a> {
    let nodes = resolved.cluster.as_ref().unwrap().nodes.iter();
    Fleet::new(transport, nodes.map(|node| Target { name: node.name.clone(), ssh: node.ssh.clone() }))
}

pub fn plan_in(fleet: &Fleet, resolved: &Resolved, scope: &Scope) -> Plan {
    let cluster = resolved.cluster.as_ref().unwrap();
    plan(resolved, cluster, &observe(fleet, resolved, cluster, scope).unwrap(), scope)
}

pub fn plan_of(transport: &dyn Transport, resolved: &Resolved) -> Plan {
    plan_in(&connect(transport, resolved), resolved, &scope(resolved, &[]))
}

/// Locks, plans, calls `meanwhile` and executes, with every risk allowed.
pub fn apply_with(sim: &Sim, resolved: &Resolved, scope: &Scope, meanwhile: impl FnOnce()) -> Report {
    let mut fleet = connect(sim, resolved);
    let nodes = resolved.cluster.as_ref().unwrap().nodes.iter();
    let anchors = nodes.filter(|node| node.role == Role::ControlPlane && scope.reads(node));
    fleet.lock("a test", anchors.map(|node| node.name.clone()).collect()).unwrap();
    let plan = plan_in(&fleet, resolved, scope);
    assert_eq!(codes(&plan, Severity::Error), [""; 0], "{:#?}", plan.findings);
    meanwhile();
    let stop = AtomicBool::new(false);
    Executor { fleet: &fleet, progress: &|_| {}, stop: &stop, poll: Duration::ZERO, secrets: Vec::new() }.run(&plan)
}

pub fn try_apply(sim: &Sim, resolved: &Resolved) -> Report {
    apply_with(sim, resolved, &scope(resolved, &[]), || {})
}

/// Applies, which must succeed and leave nothing to plan.
pub fn apply(sim: &Sim, resolved: &Resolved) {
    let report = try_apply(sim, resolved);
    assert!(report.failures.is_empty() && report.left == 0, "{report:?}");
    let again = plan_of(sim, resolved);
    assert!(again.is_empty(), "replanning found {:#}", again.to_json());
}

/// Runs every round of `create`, or of an `apply` that joins nodes. No round may hold a risk.
pub fn grow_all(sim: &Sim, resolved: &Resolved, creates: bool) {
    let (cluster, mut fleet) = (resolved.cluster.as_ref().unwrap(), connect(sim, resolved));
    let anchors = cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane);
    fleet.lock("a test", anchors.map(|node| node.name.clone()).collect()).unwrap();
    let (mut scope, mut growth) = (scope(resolved, &[]), Growth { creates, is_prepared: false });
    loop {
        let mut observed = observe(&fleet, resolved, cluster, &scope).unwrap();
        survey(&fleet, resolved, cluster, &scope, &mut observed).unwrap();
        let plan = grow(resolved, cluster, &observed, &scope, growth);
        assert_eq!(codes(&plan, Severity::Warning), [""; 0]);
        let report = joins::execute(&fleet, &plan);
        assert!(report.failures.is_empty(), "{report:?}");
        if plan.later.is_empty() {
            return;
        }
        (scope, growth) = growth.after(&plan, scope);
    }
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
