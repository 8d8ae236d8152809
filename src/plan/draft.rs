//! A plan in the making: what one resource asks for, or several together.

use std::collections::BTreeMap;

use super::{Change, Phase, Plan, Task, invariants, risks};
use crate::finding::Finding;
use crate::model::Role;
use crate::model::cluster::{Batch, Cluster, Node};

/// Tasks that run at the same time, each on a node of its own.
type Stage = Vec<Task>;

#[derive(Default)]
pub struct Draft {
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    /// As in [`Plan`].
    pub basis: BTreeMap<String, String>,
    /// The nodes are read again after this phase, so the later ones are only foreseen.
    pub round_ends_with: Option<Phase>,
    stages: BTreeMap<Phase, Vec<Stage>>,
}

impl Draft {
    pub fn with_findings(findings: Vec<Finding>) -> Self {
        Self { findings, ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.changes.extend(other.changes);
        self.findings.extend(other.findings);
        for (phase, stages) in other.stages {
            self.stages.entry(phase).or_default().extend(stages);
        }
    }

    pub fn report(&mut self, node: &Node, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings.into_iter().map(|finding| risks::on(finding, node)));
    }

    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// Here as below, a task with no steps is left out.
    pub fn at_once(&mut self, phase: Phase, tasks: impl IntoIterator<Item = Task>) {
        let stage: Stage = tasks.into_iter().filter(|task| !task.actions.is_empty()).collect();
        if !stage.is_empty() {
            self.stages.entry(phase).or_default().push(stage);
        }
    }

    pub fn in_turn(&mut self, phase: Phase, tasks: impl IntoIterator<Item = Task>) {
        for task in tasks {
            self.at_once(phase, [task]);
        }
    }

    /// Pool by pool: one node first, because a pool's settings are its own, and then batches.
    pub fn in_batches(&mut self, phase: Phase, cluster: &Cluster, mut tasks: Vec<(&Node, Task)>) {
        tasks.retain(|(_, task)| !task.actions.is_empty());
        while let Some(&(first, _)) = tasks.first() {
            let size = cluster.nodes.iter().filter(|node| node.pool == first.pool).count();
            let batch = match first.rollout.batch {
                Batch::Nodes(count) => count,
                Batch::Percent(percent) => size * percent / 100,
            };
            let pool: Stage = tasks.extract_if(.., |(node, _)| node.pool == first.pool).map(|(_, task)| task).collect();
            for stage in std::iter::once(&pool[..1]).chain(pool[1..].chunks(batch.max(1))) {
                self.at_once(phase, stage.to_vec());
            }
        }
    }

    /// The control plane in turn, and then the workers in batches.
    pub fn node_by_node(&mut self, phase: Phase, cluster: &Cluster, mut tasks: Vec<(&Node, Task)>) {
        self.in_turn(phase, tasks.extract_if(.., |(node, _)| node.role == Role::ControlPlane).map(|(_, task)| task));
        self.in_batches(phase, cluster, tasks);
    }

    pub fn has(&self, phase: Phase) -> bool {
        self.stages.contains_key(&phase)
    }

    /// Takes a phase's tasks out.
    pub fn take(&mut self, phase: Phase) -> Vec<Task> {
        self.stages.remove(&phase).into_iter().flatten().flatten().collect()
    }

    /// Those of this round, in the order in which they run.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        let now = self.stages.iter().filter(move |(phase, _)| self.round_ends_with.is_none_or(|last| **phase <= last));
        now.flat_map(|(_, stages)| stages).flatten()
    }

    /// The foreseen ones too.
    pub fn all_tasks_mut(&mut self) -> impl Iterator<Item = &mut Task> {
        self.stages.values_mut().flatten().flatten()
    }

    pub fn into_plan(self, cluster: &Cluster) -> Plan {
        let Self { changes, findings, basis, round_ends_with, stages } = self;
        let findings = risks::merge(findings);
        let mut plan = Plan { cluster: cluster.name.clone(), changes, findings, basis, ..Plan::default() };
        for (phase, stages) in stages {
            match round_ends_with {
                Some(last) if phase > last => plan.later.extend(stages),
                _ => plan.stages.extend(stages),
            }
        }
        // `run` checks the plans that it may carry out. In tests, this reaches all the others.
        debug_assert_eq!(invariants::check(&plan, cluster).first(), None);
        plan
    }
}
