//! All that `status` reads: what `plan` does, and more. A node that cannot be read hides no other.
//!
//! It must take no longer than `plan`. So a worker is asked no more often, and the control plane's further questions
//! are asked while the workers are read.

mod activity;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::thread;

pub use self::activity::Activity;
use super::boot::{self, Boot};
use super::etcd::Etcd;
use super::{Gateway, LastBackup, Machine, Observed, Scope, Staged, configz, examine, read_gateway};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{Cluster, Node};
use crate::model::{Resolved, Role};
use crate::remote::{Call, Error, Fleet, NodeError, Script};

static SCRIPT: LazyLock<String> =
    LazyLock::new(|| [Machine::SCRIPT.text, Activity::SCRIPT, LastBackup::SCRIPT.text, boot::SCRIPT].concat());

/// Tells what a reboot would break. It runs while other nodes are awaited, and so adds no time.
pub type JudgeBoot = fn(&Resolved, &Node, &Machine, &Boot) -> Vec<Finding>;

#[derive(Default)]
pub struct State {
    /// Of the members.
    pub observed: Observed,
    /// The nodes that have not joined.
    pub outsiders: BTreeMap<String, Machine>,
    pub unread: BTreeMap<String, Error>,
    pub activity: BTreeMap<String, Activity>,
    pub boots: BTreeMap<String, Boot>,
    pub boot_findings: BTreeMap<String, Vec<Finding>>,
    pub backups: BTreeMap<String, LastBackup>,
    pub etcd: Etcd,
    /// Why an API server that says it is ready could not be read.
    pub api_failure: Option<NodeError>,
}

/// One node's part of a [`State`].
struct Reading {
    machine: Machine,
    staged: Option<Result<Staged, String>>,
    activity: Activity,
    boot: Boot,
    boot_findings: Vec<Finding>,
    backup: LastBackup,
}

type Readings = BTreeMap<String, Result<Reading, Error>>;

#[derive(Clone, Copy)]
struct Reader<'a> {
    fleet: &'a Fleet<'a>,
    resolved: &'a Resolved,
    cluster: &'a Cluster,
    /// Its selected nodes stage their files.
    compared: &'a Scope,
    judge_boot: JudgeBoot,
}

impl State {
    pub fn read(fleet: &Fleet, resolved: &Resolved, cluster: &Cluster, scope: &Scope, judge_boot: JudgeBoot) -> Self {
        // Without a secret's content, there is nothing to hold the nodes against.
        let nothing = Scope::default();
        let compared = if cluster.unread.is_empty() { scope } else { &nothing };
        let reader = Reader { fleet, resolved, cluster, compared, judge_boot };
        let (control_plane, workers): (Vec<&Node>, Vec<&Node>) =
            cluster.nodes.iter().filter(|node| scope.reads(node)).partition(|node| node.role == Role::ControlPlane);

        let mut state = Self::default();
        thread::scope(|threads| {
            let of_workers = threads.spawn(|| reader.nodes(&workers));
            state.add(reader.nodes(&control_plane));
            let is_read = |name: &&str| !state.unread.contains_key(*name);
            let reached: Vec<&str> = control_plane.iter().map(|node| &*node.name).filter(is_read).collect();
            let etcd = threads.spawn(move || Etcd::read_through(fleet, cluster, &reached));
            match reader.gateway(&control_plane, &state.observed) {
                Ok(gateway) => state.observed.gateway = gateway,
                Err(failure) => state.api_failure = Some(failure),
            }
            state.etcd = etcd.join().expect("no thread panicked");
            state.add(of_workers.join().expect("no thread panicked"));
        });
        let Observed { gateway, machines, .. } = &mut state.observed;
        if let Some(Gateway { node, api, .. }) = gateway.as_ref()
            && let Err(error) = configz::read(fleet, node, api, machines)
        {
            state.api_failure = Some(error.on(node));
            *gateway = None;
        }
        state
    }

    pub fn machine(&self, node: &str) -> Option<&Machine> {
        self.observed.machines.get(node).or_else(|| self.outsiders.get(node))
    }

    fn add(&mut self, readings: Readings) {
        for (name, reading) in readings {
            let Reading { machine, staged, activity, boot, boot_findings, backup } = match reading {
                Ok(reading) => reading,
                Err(error) => {
                    self.unread.insert(name, error);
                    continue;
                }
            };
            self.activity.insert(name.clone(), activity);
            self.boots.insert(name.clone(), boot);
            self.boot_findings.insert(name.clone(), boot_findings);
            self.backups.insert(name.clone(), backup);
            if machine.is_member() {
                self.observed.staged.extend(staged.map(|staged| (name.clone(), staged)));
                self.observed.machines.insert(name, machine);
            } else {
                self.observed.outsiders.insert(name.clone());
                self.outsiders.insert(name, machine);
            }
        }
    }
}

impl Reader<'_> {
    fn nodes(self, nodes: &[&Node]) -> Readings {
        let by_name: BTreeMap<&str, &Node> = nodes.iter().map(|node| (&*node.name, *node)).collect();
        let names: Vec<String> = nodes.iter().map(|node| node.name.clone()).collect();
        let read = |name: &str| {
            let node = by_name[name];
            let reading = self.node(node);
            if node.role == Role::Worker {
                self.fleet.rest(name);
            }
            Ok(reading)
        };
        self.fleet.each(&names, read).expect("a node's error is a part of its result")
    }

    fn node(self, node: &Node) -> Result<Reading, Error> {
        let call = Call::new(Script { text: SCRIPT.as_str(), ..Machine::SCRIPT });
        // On a node that is unwell, each health check runs out of time.
        let patience = call.timeout * 2;
        let records = self.fleet.ask(&node.name, &Boot::asking(call, node).timeout(patience))?;
        let mut machine = Machine::of(&records)?;
        let (activity, boot) = (Activity::of(&records, &machine.node_name()), Boot::of(&records));
        let staged = examine(self.fleet, self.resolved, self.compared, node, &mut machine)?;
        let boot_findings = (self.judge_boot)(self.resolved, node, &machine, &boot);
        Ok(Reading { machine, staged, activity, boot, boot_findings, backup: LastBackup::of(&records) })
    }

    /// Tries each API server that is ready.
    fn gateway(self, control_plane: &[&Node], observed: &Observed) -> Result<Option<Gateway>, NodeError> {
        let mut outcome = Ok(None);
        for node in control_plane {
            let serving = observed.machines.get(&node.name).filter(|it| it.is_healthy(Component::ApiServer));
            let Some(machine) = serving else { continue };
            match read_gateway(self.fleet, self.resolved, self.cluster, node, machine) {
                Ok(gateway) => return Ok(Some(gateway)),
                Err(error) => outcome = Err(error.on(&node.name)),
            }
        }
        outcome
    }
}
