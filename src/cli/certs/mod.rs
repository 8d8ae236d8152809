//! `burgee certs`

mod list;

use std::path::PathBuf;

use super::input::load_cluster_file;
use super::output::{Outcome, Status};
use super::rollout::RolloutArgs;
use crate::run::{ApproveCerts, Operation, RenewCerts};

/// List, renew and approve certificates
#[derive(clap::Args)]
#[group(id = "certs")]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = "Examples:
  burgee certs cluster.yaml
  burgee certs renew cluster.yaml --pool controlPlane
  burgee certs approve cluster.yaml --yes")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: list::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Renew the certificates and restart what uses them, one control-plane node at a time
    #[command(after_help = "Examples:
  burgee certs renew cluster.yaml
  burgee certs renew cluster.yaml --node cp2 --yes")]
    Renew(ChangeArgs),
    /// Approve the kubelets' requests for serving certificates that match a node in the file
    #[command(after_help = "Examples:
  burgee certs approve cluster.yaml
  burgee certs approve cluster.yaml --pool gpu --yes")]
    Approve(ChangeArgs),
}

#[derive(clap::Args)]
struct ChangeArgs {
    /// A cluster file
    file: PathBuf,
    #[command(flatten)]
    rollout: RolloutArgs,
}

pub fn run(args: &Args) -> Outcome {
    match &args.command {
        None => list::run(&args.list),
        Some(Command::Renew(args)) => change(args, RenewCerts),
        Some(Command::Approve(args)) => change(args, ApproveCerts),
    }
}

fn change(ChangeArgs { file, rollout }: &ChangeArgs, operation: impl Operation) -> Outcome {
    let Some(resolved) = load_cluster_file(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    rollout.carry_out(operation, &resolved, &rollout.nodes.scope(&resolved)?, None)
}
