//! `burgee reboot`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::Disk;
use super::input::load_cluster_file;
use super::output::{CannotRun, Outcome, Status};
use super::rollout::RolloutArgs;
use crate::model::cluster::HookScript;
use crate::plan::reboot::Request;
use crate::run::Reboot;
use crate::source::{Files, Source};

/// Reboot the nodes in turn: drain each, reboot it, see that it is healthy, and uncordon it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee reboot cluster.yaml
  burgee reboot cluster.yaml --if-needed --yes
  burgee reboot cluster.yaml --pool web --run upgrade-packages.sh")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Leave out the nodes whose packages do not ask for a reboot
    #[arg(long)]
    if_needed: bool,
    /// A script on this machine, to run as root on each node between its drain and its reboot
    #[arg(long, value_name = "SCRIPT")]
    run: Option<PathBuf>,
    #[command(flatten)]
    rollout: RolloutArgs,
}

pub fn run(Args { file, if_needed, run: script, rollout }: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    let request = Request { if_needed: *if_needed, script: script.as_deref().map(read_script).transpose()? };
    rollout.carry_out(Reboot(request), &resolved, &rollout.nodes.scope(&resolved)?, None)
}

fn read_script(path: &Path) -> Result<Arc<HookScript>, CannotRun> {
    let hint = "`--run` takes the path of a script on this machine, and not a command";
    let bytes = Disk.read(path).map_err(|error| CannotRun::io("read", path, &error).hint(hint))?;
    let source = Source::from_bytes(path, &bytes)
        .map_err(|error| CannotRun::new(format!("cannot use {}: {}", error.place, error.message)))?;
    if source.text().trim().is_empty() {
        return Err(CannotRun::new(format!("the script {} is empty", path.display())));
    }
    Ok(Arc::new(HookScript { path: path.to_owned(), text: source.text().replace("\r\n", "\n") }))
}
