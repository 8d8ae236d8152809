//! `burgee adopt`

use super::import::NewFileArgs;
use super::nodes::{SshArgs, say_unreachable};
use super::output::{CannotRun, Outcome};
use crate::adopt::{self, Error};
use crate::model::cluster::Ssh;
use crate::remote::Target;

/// Write a cluster file from a running cluster; changes nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee adopt ops@192.0.2.11 -o cluster.yaml
  burgee plan cluster.yaml")]
pub struct Args {
    /// A control-plane node, and any node that cannot be reached at its InternalIP as the first one's user
    #[arg(value_name = "[USER@]HOST", required = true, value_parser = target)]
    hosts: Vec<Target>,
    #[command(flatten)]
    new_file: NewFileArgs,
    /// Do not connect to this node, which may be dead; may be repeated
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    skip: Vec<String>,
    #[command(flatten)]
    ssh: SshArgs,
}

fn target(text: &str) -> Result<Target, &'static str> {
    let (user, host) = text.rsplit_once('@').map_or((None, text), |(user, host)| (Some(user), host));
    let host = host.trim_start_matches('[').trim_end_matches(']');
    let is_word = |word: &str| {
        !word.is_empty() && !word.starts_with('-') && word.chars().all(|c| c.is_alphanumeric() || "._-@:%".contains(c))
    };
    if !is_word(host) || !user.is_none_or(is_word) || host.matches(':').count() == 1 {
        return Err("expected a host name or an IP address, after an optional `USER@`; a port fits in --ssh-config");
    }
    let ssh = Ssh { host: Some(host.to_owned()), user: user.map(str::to_owned), ..Ssh::default() };
    Ok(Target { name: host.to_owned(), ssh })
}

pub fn run(args: &Args) -> Outcome {
    let output = args.new_file.name()?;
    let discovered = adopt::discover(&args.ssh.transport()?, &args.hosts, &args.skip);
    match discovered.and_then(|discovered| adopt::describe(&discovered, output, super::catalog::catalogs())) {
        Ok(imported) => args.new_file.write(&imported),
        Err(Error::Nodes(errors)) => {
            let status = say_unreachable(&errors);
            if errors.iter().all(|error| args.hosts.iter().all(|host| host.name != error.node)) {
                super::output::say("hint: name a node as `[USER@]HOST` to reach it in another way, or use `--skip`\n");
            }
            Ok(status)
        }
        Err(error @ Error::NoApiServer(_)) => Err(CannotRun::new(error.to_string()).hint("name a control-plane node")),
        Err(error) => Err(CannotRun::new(error.to_string())),
    }
}
