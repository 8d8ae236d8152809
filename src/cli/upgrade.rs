//! `burgee upgrade`

use std::path::PathBuf;

use super::input::{load_cluster_file, status_of};
use super::output::{self, Format, Outcome, Status};
use super::rollout::RolloutArgs;
use super::{nodes, plan_text};
use crate::run::{self, Upgrade};

/// Move the cluster to the file's version, one minor at a time
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee upgrade cluster.yaml --dry-run
  burgee upgrade cluster.yaml
  burgee upgrade cluster.yaml --pool controlPlane")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Show the plan, and change nothing
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    #[command(flatten)]
    rollout: RolloutArgs,
}

pub fn run(Args { file, dry_run, rollout }: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    let scope = rollout.nodes.scope(&resolved)?;
    if !dry_run {
        return rollout.carry_out(Upgrade::default(), &resolved, &scope, None);
    }
    let plan = match run::plan(Upgrade::default(), &resolved, &scope, &rollout.nodes.ssh.transport()?) {
        Ok(plan) => plan,
        Err(error) => return Ok(nodes::say_error(&error)),
    };
    match rollout.format {
        Format::Json => output::print_json(&plan.to_json())?,
        Format::Text => output::print(&plan_text::to_text(&plan))?,
    }
    Ok(status_of(&plan.findings))
}
