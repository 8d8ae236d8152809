//! `burgee etcd`

mod backup;
mod defrag;
mod restore;

use super::output::Outcome;

/// Back up, restore and defragment etcd
#[derive(clap::Args)]
#[group(id = "etcd")]
#[command(after_help = "Examples:
  burgee etcd backup cluster.yaml -o prod.tar
  burgee etcd restore cluster.yaml prod.tar
  burgee etcd defrag cluster.yaml")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Backup(backup::Args),
    Restore(restore::Args),
    Defrag(defrag::Args),
}

pub fn run(args: &Args) -> Outcome {
    match &args.command {
        Command::Backup(args) => backup::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Defrag(args) => defrag::run(args),
    }
}
