//! `burgee etcd restore`

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::cli::input::load_cluster_file;
use crate::cli::output::{CannotRun, Outcome, Status};
use crate::cli::rollout::RolloutArgs;
use crate::observe::{OpenFile, Scope};
use crate::run::{BackupAt, Restore};

/// Put the data of a backup in the place of etcd's, and bring the cluster back on it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee etcd restore cluster.yaml backup.tar --allow history-lost
  burgee etcd restore cluster.yaml cp1:/var/lib/burgee/snapshots/20260131T120000Z-before-1.34.3.db")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// An archive of `etcd backup` or a snapshot of etcd. Write NODE:/PATH for one that lies on a node
    #[arg(value_name = "PATH")]
    backup: PathBuf,
    #[command(flatten)]
    rollout: RolloutArgs,
}

pub fn run(Args { file, backup, rollout }: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    let scope = rollout.nodes.scope(&resolved)?;
    rollout.carry_out(Restore::new(locate(backup, &scope)?), &resolved, &scope, None)
}

fn locate(backup: &Path, scope: &Scope) -> Result<BackupAt, CannotRun> {
    let text = backup.to_string_lossy();
    if let Some((node, path)) = text.split_once(":/").filter(|(node, _)| !node.contains('/')) {
        if !scope.selected.contains(node) {
            let error = CannotRun::new(format!("`{node}` is not in the file, or is left out by the options"));
            return Err(error.hint("for a file on this machine, start the path with `./`"));
        }
        return Ok(BackupAt::Node { node: node.to_owned(), path: format!("/{path}") });
    }
    let unreadable = |error: io::Error| CannotRun::io("read", backup, &error);
    // It is read more than once, which a pipe cannot be.
    if !backup.metadata().map_err(unreadable)?.is_file() {
        return Err(CannotRun::new(format!("{text} is not a regular file")));
    }
    Ok(BackupAt::Here { path: text.into_owned(), file: OpenFile::new(File::open(backup).map_err(unreadable)?) })
}
