//! `burgee apply`

use std::path::{Path, PathBuf};

use super::input::load_cluster_file;
use super::nodes::{self, NodeArgs, cluster_of};
use super::output::{CannotRun, Outcome, Status};
use super::rollout::RolloutArgs;
use crate::plan::Saved;

/// Make the running cluster match a cluster file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee apply cluster.yaml
  burgee apply cluster.yaml --yes --plan reviewed.json
  burgee apply cluster.yaml --skip w3 --allow subnet-changed")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Go on only if the plan is still the one that `plan -o` saved
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    rollout: RolloutArgs,
    #[command(flatten)]
    nodes: NodeArgs,
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(&args.file)? else { return Ok(Status::Failed) };
    let saved = args.plan.as_deref().map(read_saved).transpose()?;
    let cluster = cluster_of(&resolved);
    let scope = args.nodes.scope(cluster)?;
    let transport = args.nodes.ssh.transport()?;
    let mut fleet = nodes::fleet(&transport, &resolved, &scope)?;
    let locked = nodes::lock(&mut fleet, cluster, &scope)?;
    if locked != Status::Fine {
        return Ok(locked);
    }
    let mut plan = match super::plan::make(&fleet, &resolved, &scope) {
        Ok(plan) => plan,
        Err(errors) => return nodes::unreachable(&errors),
    };
    let stale = saved.and_then(|saved| saved.check(&plan));
    plan.findings.extend(stale);
    args.rollout.carry_out(&plan, &fleet, cluster)
}

fn read_saved(path: &Path) -> Result<Saved, CannotRun> {
    let bytes = std::fs::read(path).map_err(|error| CannotRun::io("read", path, &error))?;
    Saved::parse(&bytes).map_err(|problem| CannotRun::new(format!("cannot use {}: {problem}", path.display())))
}
