//! `burgee apply`

use std::path::{Path, PathBuf};

use super::input::load_cluster_file;
use super::nodes::{self, NodeArgs, cluster_of};
use super::output::{CannotRun, Outcome, Status};
use super::plan::make;
use super::review;
use super::rollout::RolloutArgs;
use crate::plan::{Growth, Saved};
use crate::resolve::Resolved;

/// Make the running cluster match a cluster file, and join its new nodes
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
    let Some(resolved) = load_cluster_file(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let saved = args.plan.as_deref().map(read_saved).transpose()?;
    converge(&resolved, &args.nodes, &args.rollout, Growth::default(), saved)
}

/// Makes the members match the file, and joins the other nodes.
pub fn converge(
    resolved: &Resolved,
    nodes: &NodeArgs,
    rollout: &RolloutArgs,
    growth: Growth,
    saved: Option<Saved>,
) -> Outcome {
    let cluster = cluster_of(resolved);
    let scope = nodes.scope(cluster)?;
    nodes.under_lock(resolved, &scope, |fleet| {
        let mut plan = match make(fleet, resolved, &scope, growth).and_then(|it| review::first(it, fleet, resolved)) {
            Ok(plan) => plan,
            Err(errors) => return nodes::unreachable(&errors),
        };
        let stale = saved.and_then(|saved| saved.check(&plan));
        plan.findings.extend(stale);
        let (scope, growth) = growth.after(&plan, scope.clone());
        rollout.carry_out_in_rounds(&plan, fleet, cluster, || make(fleet, resolved, &scope, growth))
    })
}

fn read_saved(path: &Path) -> Result<Saved, CannotRun> {
    const MAX_PLAN_BYTES: usize = 256 << 20;
    let read = std::fs::File::open(path).and_then(|file| super::disk::read_up_to(file, MAX_PLAN_BYTES));
    let bytes = read.map_err(|error| CannotRun::io("read", path, &error))?;
    Saved::parse(&bytes).map_err(|problem| CannotRun::new(format!("cannot use {}: {problem}", path.display())))
}
