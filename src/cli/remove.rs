//! `burgee remove`

use std::path::PathBuf;

use super::input::load_cluster_file;
use super::nodes::{self, NodeArgs, cluster_of};
use super::output::{self, CannotRun, Outcome, Status};
use super::review;
use super::rollout::RolloutArgs;
use crate::observe::{Scope, observe_with_members};
use crate::plan::{self, Leaving};
use crate::source::printable;

/// Take a node out of the cluster: drain and reset it, and remove its etcd member and its Node
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee remove cluster.yaml w3
  burgee remove cluster.yaml cp1 --gone")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// The node's name. Take it out of the file afterwards
    #[arg(value_name = "NODE")]
    name: String,
    /// The machine is dead: do not connect to it. It need not be in the file
    #[arg(long)]
    gone: bool,
    #[command(flatten)]
    rollout: RolloutArgs,
    #[command(flatten)]
    nodes: NodeArgs,
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let (cluster, name) = (cluster_of(&resolved), &args.name);
    let asked = args.nodes.scope(cluster)?;
    let is_listed = cluster.nodes.iter().any(|node| node.name == *name);
    if !args.gone && !asked.selected.contains(name) {
        let problem = if is_listed { "is left out by the options" } else { "is not in the file" };
        let hint = "burgee must reach it to reset it; if the machine is dead, give `--gone`";
        return Err(CannotRun::new(format!("`{name}` {problem}")).hint(hint));
    }
    let mut scope = Scope { skipped: asked.skipped, ..Scope::default() };
    if args.gone { &mut scope.skipped } else { &mut scope.selected }.insert(name.clone());

    args.nodes.under_lock(&resolved, &scope, |fleet| {
        let (observed, members) = match observe_with_members(fleet, &resolved, cluster, &scope) {
            Ok(seen) => seen,
            Err(errors) => return nodes::unreachable(&errors),
        };
        let plan =
            plan::remove((&resolved, cluster), &observed, &members, &scope, Leaving { name, is_gone: args.gone });
        if !is_listed && plan.is_empty() && plan.findings.is_empty() {
            return Err(CannotRun::new(format!("neither the file nor the cluster has a node named `{name}`")));
        }
        let plan = match review::first(plan, fleet, &resolved) {
            Ok(plan) => plan,
            Err(errors) => return nodes::unreachable(&errors),
        };
        let status = args.rollout.carry_out(&plan, fleet, cluster)?;
        if status == Status::Fine && is_listed {
            let (name, file) = (printable(name), args.file.display());
            output::say(&format!(
                "take `{name}` out of {file}, or the next `apply` joins the machine at its address\n"
            ));
        }
        Ok(status)
    })
}
