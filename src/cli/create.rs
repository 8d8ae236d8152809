//! `burgee create`

use std::path::PathBuf;

use super::input::load_cluster_file;
use super::nodes::cluster_of;
use super::output::{self, Outcome, Status};
use super::rollout::RolloutArgs;
use crate::run::Apply;
use crate::source::printable;

/// Make a new cluster from a cluster file, or finish making one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee create cluster.yaml
  burgee create cluster.yaml --yes --skip w3")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    #[command(flatten)]
    rollout: RolloutArgs,
}

pub fn run(Args { file, rollout }: &Args) -> Outcome {
    let Some(resolved) = load_cluster_file(file, &rollout.nodes.secrets)? else { return Ok(Status::Failed) };
    let status = rollout.carry_out(Apply::creating(), &resolved, &rollout.nodes.scope(&resolved)?, None)?;
    if status == Status::Fine {
        let quoted = |word: &str| printable(&shlex::try_quote(word).unwrap_or_default()).into_owned();
        let name = cluster_of(&resolved).name.replace(|c: char| !c.is_alphanumeric(), "-");
        let (file, out) = (quoted(&file.to_string_lossy()), quoted(&format!("{name}.kubeconfig")));
        output::progress(&format!(
            "\nTo connect:\n  burgee kubeconfig {file} -o {out}\n  kubectl --kubeconfig {out} get nodes\n"
        ));
    }
    Ok(status)
}
