//! `burgee certs`

mod list;

use std::path::PathBuf;

use super::input::load_cluster_file;
use super::nodes::{self, NodeArgs, cluster_of};
use super::output::{Outcome, Status};
use super::review;
use super::rollout::RolloutArgs;
use crate::observe::{Scope, ServingRequest, observe};
use crate::plan::{Plan, certs};
use crate::remote::{Fleet, NodeError};
use crate::resolve::{Resolved, Role};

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
    #[command(flatten)]
    nodes: NodeArgs,
}

type Planned = Result<Plan, Vec<NodeError>>;

pub fn run(args: &Args) -> Outcome {
    match &args.command {
        None => list::run(&args.list),
        Some(Command::Renew(args)) => change(args, renewal),
        Some(Command::Approve(args)) => change(args, approval),
    }
}

fn change(args: &ChangeArgs, make: fn(&Fleet, &Resolved, &Scope) -> Planned) -> Outcome {
    let Some(resolved) = load_cluster_file(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let cluster = cluster_of(&resolved);
    let scope = args.nodes.scope(cluster)?;
    args.nodes.under_lock(&resolved, &scope, |fleet| {
        match make(fleet, &resolved, &scope).and_then(|plan| review::first(plan, fleet, &resolved)) {
            Ok(plan) => args.rollout.carry_out(&plan, fleet, cluster),
            Err(errors) => nodes::unreachable(&errors),
        }
    })
}

fn renewal(fleet: &Fleet, resolved: &Resolved, scope: &Scope) -> Planned {
    let cluster = cluster_of(resolved);
    Ok(certs::renew(resolved, cluster, &observe(fleet, resolved, cluster, scope)?, scope))
}

/// Uses the first API server that answers.
fn approval(fleet: &Fleet, resolved: &Resolved, scope: &Scope) -> Planned {
    let (cluster, mut errors) = (cluster_of(resolved), Vec::new());
    for node in cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane && scope.reads(node)) {
        match ServingRequest::pending(fleet, &node.name) {
            Ok(requests) => return Ok(certs::approve(cluster, scope, node, &requests)),
            Err(error) => errors.push(error.on(&node.name)),
        }
    }
    Err(errors)
}
