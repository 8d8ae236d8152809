//! The snapshot that `upgrade` saves, restored from where it lies. Nothing is upgraded.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use burgee::catalog::Catalogs;
use burgee::inputs::{Input, Options, resolve};
use burgee::observe::Scope;
use burgee::plan::{Action, Plan, Task};
use burgee::plan::{SNAPSHOTS, UpgradeStep};
use burgee::remote::OpenSsh;
use burgee::run::{self, Ending, Nodes, Operation, Policy};
use burgee::source::MemoryFiles;

use super::restore::start_restore;
use crate::lab::harness::{Lab, eventually};

pub fn snapshot(lab: &Lab) -> Result<()> {
    let nodes: Vec<&str> = lab.control_plane().collect();
    lab.kubectl(&["create", "configmap", "before", "--from-literal=kept=yes"])?;
    lab.spawn(&[&std::env::current_exe()?.to_string_lossy(), "save-snapshot", "cluster.yaml"])?
        .wait()?
        .expect(0, &[])?;
    let saved = lab.on("cp1", &format!("stat -c '%a %n' {SNAPSHOTS}/* && ls -A /var/lib/etcd"))?;
    let (path, beside_data) = saved.strip_prefix("600 ").and_then(|it| it.split_once('\n')).context(saved.clone())?;
    ensure!(beside_data == "member", "something was left behind: {saved}");
    lab.kubectl(&["delete", "configmap", "before"])?;
    lab.kubectl(&["create", "configmap", "after"])?;

    start_restore(lab, &format!("cp1:{path}"))?.wait()?.expect(0, &["history-lost"])?;
    eventually("every API server is back", || Ok(nodes.iter().all(|node| lab.is_serving(node))))?;

    lab.kubectl(&["create", "configmap", "restored"])?;
    for node in &nodes {
        let server = format!("--server=https://{}:6443", lab.address(node));
        let names = lab.kubectl(&[&server, "get", "configmaps", "--output=jsonpath={.items[*].metadata.name}"])?;
        ensure!(names == "before kube-root-ca.crt restored", "{node} has the ConfigMaps {names}");
    }
    lab.kubectl(&["delete", "configmap", "before", "restored"])?;
    eventually("the plan is empty", || lab.expect_no_changes().map(|()| true))
}

/// Has only `upgrade`'s snapshot step.
struct Snapshot;

impl Operation for Snapshot {
    fn plan(&mut self, nodes: &Nodes) -> Result<Plan, run::Error> {
        let node = &nodes.cluster.nodes[0];
        let actions = vec![Action::Upgrade(UpgradeStep::snapshot(node, "scenario".into()))];
        let task = Task { node: node.name.clone(), gateway: node.name.clone(), actions, ..Task::default() };
        Ok(Plan { stages: vec![vec![task]], ..Plan::default() })
    }
}

/// It must run in the lab's network.
pub fn save(file: &Path) -> Result<()> {
    let bytes = fs::read(file)?;
    let resolution =
        resolve(Input::File(file, &bytes), &Options::default(), &MemoryFiles::default(), Catalogs::embedded());
    let resolved = resolution.resolved.filter(|it| it.cluster.is_some()).context("the cluster file has errors")?;
    let policy = Policy {
        holder: "the snapshot scenario",
        allowed: Vec::new(),
        saved: None,
        show: &|_| Ok(()),
        ask: &|_| Ok(true),
        stop: &AtomicBool::new(false),
        poll: Duration::ZERO,
    };
    let ending = run::carry_out(Snapshot, &resolved, &Scope::default(), &OpenSsh::default(), &policy, &|_| {})?.ending;
    ensure!(matches!(ending, Ending::Applied(_)), "{ending:?}");
    Ok(())
}
