//! What every command that touches nodes shares: choosing them, reaching them and locking them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use super::disk::note_input;
use super::handed_over::SecretArgs;
use super::output::{self, CannotRun, Outcome, Status};
use super::trace::Traced;
use crate::catalog::Version;
use crate::execute::without_escapes;
use crate::finding::nearest;
use crate::observe::Scope;
use crate::remote::{Error, Fleet, NodeError, OpenSsh, Target, Transport};
use crate::report::name_list;
use crate::resolve::cluster::{Cluster, Node};
use crate::resolve::{Resolved, Role};
use crate::source::printable;

const OLDEST: Version = Version::new(1, 29, 0);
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
    pub fn scope(&self, cluster: &Cluster) -> Result<Scope, CannotRun> {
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

    /// Does the work with the cluster locked, or says why it cannot be.
    pub fn under_lock(&self, resolved: &Resolved, scope: &Scope, work: impl FnOnce(&Fleet) -> Outcome) -> Outcome {
        let transport = self.ssh.transport()?;
        let mut fleet = fleet(&transport, resolved, scope)?;
        match lock(&mut fleet, cluster_of(resolved), scope)? {
            Status::Fine => work(&fleet),
            refused => Ok(refused),
        }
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

/// The nodes of a cluster file, not yet connected to.
pub fn fleet<'a>(transport: &'a dyn Transport, resolved: &Resolved, scope: &Scope) -> Result<Fleet<'a>, CannotRun> {
    if resolved.version < OLDEST {
        let message =
            format!("commands that touch nodes need Kubernetes 1.29 or later, and the file has {}", resolved.version);
        return Err(CannotRun::new(message));
    }
    let nodes = || cluster_of(resolved).nodes.iter().filter(|node| scope.reads(node));
    if !nodes().any(|node| node.role == Role::ControlPlane) {
        return Err(CannotRun::new("there is no control-plane node to connect to"));
    }
    let unknown: Vec<&String> = nodes().filter(|node| node.addresses.is_empty()).map(|node| &node.name).collect();
    if !unknown.is_empty() {
        let error = CannotRun::new(format!("no `address` is given for {}", name_list(&unknown)));
        return Err(error.hint("write each node's IP, as in `address: 192.0.2.11`, or leave it out with `--skip`"));
    }
    Ok(Fleet::new(transport, nodes().map(|node| Target { name: node.name.clone(), ssh: node.ssh.clone() })))
}

pub fn cluster_of(resolved: &Resolved) -> &Cluster {
    resolved.cluster.as_ref().expect("`load_cluster_file` takes only cluster files")
}

/// Locks every control-plane node that is not skipped. They must be a majority, so that two runs always meet.
fn lock(fleet: &mut Fleet, cluster: &Cluster, scope: &Scope) -> Outcome {
    let control_plane = || cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane);
    let anchors: Vec<String> = control_plane().filter(|node| scope.reads(node)).map(|node| node.name.clone()).collect();
    if anchors.len() * 2 <= control_plane().count() {
        let error = CannotRun::new("the lock needs a majority of the control-plane nodes, and too many are skipped");
        return Err(error.hint("bring one back, or take the nodes that are gone for good out of the file"));
    }
    fleet.lock(&holder(), anchors).map_or_else(|errors| unreachable(&errors), |()| Ok(Status::Fine))
}

fn holder() -> String {
    let user = std::env::var("USER").or_else(|_| std::env::var("LOGNAME")).unwrap_or("someone".into());
    let host = Command::new("uname").arg("-n").output().map(|output| output.stdout).unwrap_or_default();
    format!("{user}@{} (burgee, process {})", String::from_utf8_lossy(&host).trim(), std::process::id())
}

/// Says why nodes could not be read. A lock that is held is a refusal; anything else means burgee could not run.
pub fn unreachable(errors: &[NodeError]) -> Outcome {
    let mut by_cause: BTreeMap<String, (Vec<&str>, Option<&str>)> = BTreeMap::new();
    for NodeError { node, error } in errors {
        by_cause.entry(without_escapes(&error.to_string())).or_insert((Vec::new(), error.hint())).0.push(node);
    }
    for (cause, (nodes, hint)) in &by_cause {
        output::error(&format!("{}: {}", name_list(nodes), printable(cause)), *hint);
    }
    let is_refusal = errors.iter().all(|it| matches!(it.error, Error::Locked(_)));
    Ok(if is_refusal { Status::Failed } else { Status::Unreachable })
}
