//! `burgee etcd defrag`

use std::path::PathBuf;

use crate::cli::input::load_without_secrets;
use crate::cli::output::{Outcome, Status};
use crate::cli::rollout::RolloutArgs;
use crate::run::Defrag;

/// Give back the free space in etcd's databases, one member at a time, and disarm a NOSPACE alarm
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee etcd defrag cluster.yaml
  burgee etcd defrag cluster.yaml --node cp2 --yes")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    #[command(flatten)]
    rollout: RolloutArgs,
}

pub fn run(Args { file, rollout }: &Args) -> Outcome {
    let Some(resolved) = load_without_secrets(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    rollout.carry_out(Defrag::default(), &resolved, &rollout.nodes.scope(&resolved)?, None)
}
