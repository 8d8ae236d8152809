//! `burgee status`

use std::path::PathBuf;

use super::input::load_without_secrets;
use super::nodes::{self, NodeArgs};
use super::output::{self, Format, Outcome, Status};
use crate::run;

/// Show how a cluster is: nodes, components, etcd, certificates, backups, drift, and what a reboot would break
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee status cluster.yaml
  burgee status cluster.yaml --pool gpu --verbose
  burgee status cluster.yaml --exit-code --format json")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Exit with 3 if a finding is a warning or an error
    #[arg(long)]
    exit_code: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    nodes: NodeArgs,
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_without_secrets(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let status = match run::status(&resolved, &args.nodes.scope(&resolved)?, &args.nodes.ssh.transport()?) {
        Ok(status) => status,
        Err(error) => return Ok(nodes::say_error(&error)),
    };
    match args.format {
        Format::Text => output::print(&status.to_text(output::is_verbose()))?,
        Format::Json => output::print_json(&status.to_json())?,
    }
    Ok(if args.exit_code && !status.is_quiet() { Status::Differs } else { Status::Fine })
}
