//! What every command that touches nodes shares: choosing them, reaching them and saying why that failed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use super::disk::note_input;
use super::handed_over::SecretArgs;
use super::output::{self, CannotRun, Status};
use super::trace::Traced;
use crate::execute::without_escapes;
use crate::finding::nearest;
use crate::model::Resolved;
use crate::model::cluster::{Cluster, Node};
use crate::observe::Scope;
use crate::remote::{Error, NodeError, OpenSsh};
use crate::report::name_list;
use crate::run;
use crate::source::printable;

/// What `--pool` calls the control plane.
const CONTROL_PLANE: &str = "controlPlane";

#[derive(clap::Args)]
#[command(next_help_heading = "Nodes")]
pub struct NodeArgs {
    /// Only this node; may be repeated
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    node: Vec<String>,
    /// Only this pool, or `controlPlane`; may be repeated
    #[arg(long, value_name = "POOL", value_delimiter = ',')]
    pool: Vec<String>,
    /// Do not connect to this node, which may be dead; may be repeated
    #[arg(long, value_name = "NODE", value_delimiter = ',')]
    skip: Vec<String>,
    #[command(flatten)]
    pub ssh: SshArgs,
    #[command(flatten)]
    pub secrets: SecretArgs,
}

#[derive(clap::Args)]
pub struct SshArgs {
    /// An ssh config file, in place of ~/.ssh/config and the cluster file's `ssh.configFile`
    #[arg(long, value_name = "PATH")]
    ssh_config: Option<PathBuf>,
    /// Ask once for the password that sudo needs on the nodes
    #[arg(long)]
    ask_sudo: bool,
}

impl SshArgs {
    pub fn transport(&self) -> Result<Traced, CannotRun> {
        if let Some(path) = &self.ssh_config {
            let found = std::fs::File::open(path).and_then(|file| file.metadata());
            note_input(&found.map_err(|error| CannotRun::io("read", path, &error))?);
        }
        let password = self.ask_sudo.then(|| rpassword::prompt_password("sudo password: ")).transpose();
        let no_terminal = |error| CannotRun::new(format!("cannot ask for the sudo password on a terminal: {error}"));
        Ok(Traced(OpenSsh {
            config_file: self.ssh_config.clone(),
            sudo_password: password.map_err(no_terminal)?,
            ..OpenSsh::default()
        }))
    }
}

impl NodeArgs {
    pub fn scope(&self, resolved: &Resolved) -> Result<Scope, CannotRun> {
        let cluster = cluster_of(resolved);
        let pool_of = |node: &'_ Node| node.pool.clone().unwrap_or(CONTROL_PLANE.into());
        let names: Vec<String> = cluster.nodes.iter().map(|node| node.name.clone()).collect();
        self.node.iter().chain(&self.skip).try_for_each(|name| known("node", name, &names))?;
        let pools: Vec<String> = cluster.nodes.iter().map(pool_of).collect();
        self.pool.iter().try_for_each(|name| known("pool with nodes", name, &pools))?;

        let is_asked = |node: &&Node| {
            (self.node.is_empty() && self.pool.is_empty())
                || self.node.contains(&node.name)
                || self.pool.contains(&pool_of(node))
        };
        let asked = cluster.nodes.iter().filter(is_asked).map(|node| node.name.clone());
        let selected = asked.filter(|name| !self.skip.contains(name)).collect();
        Ok(Scope { selected, skipped: self.skip.iter().cloned().collect() })
    }
}

fn known(kind: &str, name: &str, names: &[String]) -> Result<(), CannotRun> {
    if names.iter().any(|known| known == name) {
        return Ok(());
    }
    let error = CannotRun::new(format!("the file has no {kind} named `{name}`"));
    Err(match nearest(name, names.iter().map(String::as_str)) {
        Some(meant) => error.hint(format!("did you mean `{meant}`?")),
        None => error,
    })
}

pub fn cluster_of(resolved: &Resolved) -> &Cluster {
    resolved.cluster.as_ref().expect("`load_cluster_file` takes only cluster files")
}

/// What the lock says of this run.
pub fn holder() -> String {
    let user = std::env::var("USER").or_else(|_| std::env::var("LOGNAME")).unwrap_or("someone".into());
    let host = Command::new("uname").arg("-n").output().map(|output| output.stdout).unwrap_or_default();
    format!("{user}@{} (burgee, process {})", String::from_utf8_lossy(&host).trim(), std::process::id())
}

pub fn say_error(error: &run::Error) -> Status {
    if let run::Error::Nodes(errors) = error {
        return say_unreachable(errors);
    }
    output::error(&error.to_string(), error.hint());
    Status::Unreachable
}

/// Says why nodes could not be read. A lock that is held is a refusal; anything else means burgee could not run.
pub fn say_unreachable(errors: &[NodeError]) -> Status {
    let mut by_cause: BTreeMap<String, (Vec<&str>, Option<&str>)> = BTreeMap::new();
    for NodeError { node, error } in errors {
        by_cause.entry(without_escapes(&error.to_string())).or_insert((Vec::new(), error.hint())).0.push(node);
    }
    for (cause, (nodes, hint)) in &by_cause {
        output::error(&format!("{}: {}", name_list(nodes), printable(cause)), *hint);
    }
    let is_refusal = errors.iter().all(|it| matches!(it.error, Error::Locked(_)));
    if is_refusal { Status::Failed } else { Status::Unreachable }
}
