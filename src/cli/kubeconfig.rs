//! `burgee kubeconfig`

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use clap::builder::NonEmptyStringValueParser;

use super::destination::{Destination, PRIVATE, Replaces};
use super::input::load_without_secrets;
use super::nodes::{self, NodeArgs, cluster_of};
use super::output::{self, CannotRun, Outcome, Status};
use crate::model::Role;
use crate::observe::{Kubeconfig, User};
use crate::plan::inventory::timestamp;
use crate::remote::{Error, NodeError};
use crate::run::Nodes;
use crate::source::printable;

const LONGEST: Duration = Duration::from_secs(366 * 86400);

/// Print or write the administrator's kubeconfig, or a short-lived one for a user
#[derive(clap::Args)]
#[command(after_help = "Examples:
  burgee kubeconfig cluster.yaml -o prod.kubeconfig
  burgee kubeconfig cluster.yaml --user deploy --group ci --validity 1h")]
pub struct Args {
    /// A cluster file
    file: PathBuf,
    /// Write it to this file, which only its owner can read
    #[arg(short, long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "out")]
    force: bool,
    /// Have the cluster's CA sign a new certificate for this user name
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,
    /// A group of that user; may be repeated
    #[arg(long, value_name = "GROUP", requires = "user", value_parser = NonEmptyStringValueParser::new())]
    group: Vec<String>,
    /// How long the user's certificate lasts. It cannot be revoked
    #[arg(long, value_name = "DURATION", requires = "user", default_value = "24h", value_parser = validity)]
    validity: Duration,
    #[command(flatten)]
    nodes: NodeArgs,
}

fn validity(text: &str) -> Result<Duration, String> {
    let validity = humantime::parse_duration(text).map_err(|error| format!("{error}; write it like 90m, 8h or 7d"))?;
    if !(Duration::from_secs(1)..=LONGEST).contains(&validity) {
        return Err("it must be between a second and a year".into());
    }
    Ok(validity)
}

pub fn run(args: &Args) -> Outcome {
    let Some(resolved) = load_without_secrets(&args.file, &args.nodes.secrets)? else { return Ok(Status::Failed) };
    let cluster = cluster_of(&resolved);
    let scope = args.nodes.scope(&resolved)?;
    let transport = args.nodes.ssh.transport()?;
    let out = Destination::new(args.out.as_deref().unwrap_or(Path::new("-")), Replaces::by_force(args.force))?;
    let fleet = match Nodes::new(&resolved, &scope, &transport) {
        Ok(nodes) => nodes.fleet,
        Err(error) => return Ok(nodes::say_error(&error)),
    };
    let user = args.user.clone().map(|name| User { name, groups: args.group.clone(), validity: args.validity });

    let mut errors: Vec<NodeError> = Vec::new();
    let mut sources =
        cluster.nodes.iter().filter(|it| it.role == Role::ControlPlane && scope.selected.contains(&it.name));
    let fetched = sources.find_map(|node| {
        let fetched = Kubeconfig::fetch(&fleet, &resolved, node, user.as_ref());
        fetched.map_err(|error| errors.push(error.on(&node.name))).ok()
    });
    let Some(kubeconfig) = fetched else { return explain_failure(&errors) };
    if let Some(other) = kubeconfig.applied_name.as_ref().filter(|name| **name != cluster.name) {
        let message = format!("the file is for `{}`, but `{other}` was last applied to these nodes", cluster.name);
        output::error(&message, Some("check the file's addresses; to rename the cluster, apply the file first"));
        return Ok(Status::Failed);
    }
    out.write(&kubeconfig.to_yaml(&cluster.name), PRIVATE)?;
    if let Some(path) = out.file {
        output::progress(&printable(&format!("wrote {}, with the context `{}`", path.display(), cluster.name)));
        output::progress("\n");
    }
    if let Some(certificate) = kubeconfig.certificate() {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64);
        let end = timestamp(certificate.not_after);
        if certificate.not_after < now {
            output::say(&format!("warning: its certificate expired at {end}; `burgee certs renew` makes a new one\n"));
        } else if out.file.is_some() {
            output::progress(&format!("it is valid until {end}\n"));
        }
    }
    Ok(Status::Fine)
}

fn explain_failure(errors: &[NodeError]) -> Outcome {
    if errors.is_empty() {
        return Err(CannotRun::new("only a control-plane node has a kubeconfig to give, and none is chosen"));
    }
    if errors.iter().any(|it| matches!(&it.error, Error::Failed(said) if said.contains("ca.key"))) {
        let hint = "the CA is external, so have it sign the user's certificate";
        output::error("the key of the cluster's CA is not on the nodes", Some(hint));
        return Ok(Status::Failed);
    }
    Ok(nodes::say_unreachable(errors))
}
