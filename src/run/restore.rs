//! `etcd restore`: verifies the backup once, and reads the nodes for each round.

use std::time::{SystemTime, UNIX_EPOCH};

use super::{Error, Nodes, Operation};
use crate::observe::etcd::Etcd;
use crate::observe::{OpenFile, RestorePoint, digest, find_newcomers, find_stopped_members, observe};
use crate::plan::Plan;
use crate::plan::restore::{self, Rounds};

/// Where an archive or a snapshot is.
pub enum BackupAt {
    Here { path: String, file: OpenFile },
    Node { node: String, path: String },
}

pub struct Restore {
    backup: BackupAt,
    rounds: Option<Rounds>,
}

impl Restore {
    pub fn new(backup: BackupAt) -> Self {
        Self { backup, rounds: None }
    }
}

impl Operation for Restore {
    fn plan(&mut self, Nodes { fleet, resolved, cluster, scope }: &Nodes) -> Result<Plan, Error> {
        let rounds = match &mut self.rounds {
            Some(rounds) => rounds,
            none => {
                let (path, file) = match &self.backup {
                    BackupAt::Here { path, file } => (path, file.clone()),
                    BackupAt::Node { node, path } => {
                        (path, OpenFile::fetch(fleet, node, path).map_err(|error| vec![error.on(node)])?)
                    }
                };
                match RestorePoint::read(file, path) {
                    Ok(point) => none.insert(Rounds::new(point, new_token())),
                    Err(error) => return Ok(restore::unusable(cluster, path, &error)),
                }
            }
        };
        let mut observed = observe(fleet, resolved, cluster, scope)?;
        find_newcomers(fleet, resolved, cluster, scope, &mut observed)?;
        find_stopped_members(fleet, &mut observed)?;
        let etcd = if rounds.is_before_loading() { Etcd::read(fleet, cluster) } else { Etcd::default() };
        Ok(rounds.plan(resolved, cluster, scope, observed, &etcd))
    }
}

/// It is no secret, and need only differ from that of every other try.
fn new_token() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("burgee-{:.16}", digest(format!("{} {}", now.as_nanos(), std::process::id())))
}
