//! `burgee apply`

use std::path::{Path, PathBuf};

use super::input::load_cluster_file;
use super::output::{CannotRun, Outcome, Status};
use super::rollout::RolloutArgs;
use crate::plan::Saved;
use crate::run::Apply;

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
}

pub fn run(Args { file, plan, rollout }: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    let saved = plan.as_deref().map(read_saved).transpose()?;
    rollout.carry_out(Apply::default(), &resolved, &rollout.nodes.scope(&resolved)?, saved.as_ref())
}

fn read_saved(path: &Path) -> Result<Saved, CannotRun> {
    const MAX_PLAN_BYTES: usize = 256 << 20;
    let read = std::fs::File::open(path).and_then(|file| super::disk::read_up_to(file, MAX_PLAN_BYTES));
    let bytes = read.map_err(|error| CannotRun::io("read", path, &error))?;
    Saved::parse(&bytes).map_err(|problem| CannotRun::new(format!("cannot use {}: {problem}", path.display())))
}
