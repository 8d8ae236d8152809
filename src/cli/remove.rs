//! `burgee remove`

use std::path::PathBuf;

use super::input::load_cluster_file;
use super::nodes::cluster_of;
use super::output::{self, CannotRun, Outcome, Status};
use super::rollout::RolloutArgs;
use crate::plan::Leaving;
use crate::run::Remove;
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
}

pub fn run(Args { file, name, gone, rollout }: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    let asked = rollout.nodes.scope(&resolved)?;
    let is_listed = cluster_of(&resolved).nodes.iter().any(|node| node.name == *name);
    if !gone && !asked.selected.contains(name) {
        let problem = if is_listed { "is left out by the options" } else { "is not in the file" };
        let hint = "burgee must reach it to reset it; if the machine is dead, give `--gone`";
        return Err(CannotRun::new(format!("`{name}` {problem}")).hint(hint));
    }
    let removal = Remove(Leaving { name, is_gone: *gone });
    let scope = removal.scope(asked.skipped);
    let status = rollout.carry_out(removal, &resolved, &scope, None)?;
    if status == Status::Fine && is_listed {
        let (name, file) = (printable(name), file.display());
        output::say(&format!("take `{name}` out of {file}, or the next `apply` joins the machine at its address\n"));
    }
    Ok(status)
}
