//! The nodes that a command is about, and the lock on them.

use std::collections::BTreeSet;

use super::Error;
use crate::catalog::Version;
use crate::model::cluster::{Cluster, Node};
use crate::model::{Resolved, Role};
use crate::observe::{Observed, Scope};
use crate::plan::Situation;
use crate::remote::{self, Fleet, Target, Transport};

const OLDEST: Version = Version::new(1, 29, 0);

pub struct Nodes<'a> {
    pub fleet: Fleet<'a>,
    pub resolved: &'a Resolved,
    pub cluster: &'a Cluster,
    pub scope: &'a Scope,
}

impl<'a> Nodes<'a> {
    /// Connects to nothing yet. `resolved` must be a cluster file.
    pub fn new(resolved: &'a Resolved, scope: &'a Scope, transport: &'a dyn Transport) -> Result<Self, Error> {
        let cluster = resolved.cluster.as_ref().expect("only a cluster file has nodes to reach");
        let read = || cluster.nodes.iter().filter(|node| scope.reads(node));
        let unaddressed: Vec<String> = read().filter(|it| it.addresses.is_empty()).map(|it| it.name.clone()).collect();
        if resolved.version < OLDEST {
            return Err(Error::TooOld(resolved.version));
        } else if !read().any(|node| node.role == Role::ControlPlane) {
            return Err(Error::NoControlPlane);
        } else if !unaddressed.is_empty() {
            return Err(Error::NoAddress(unaddressed));
        }
        let fleet = Fleet::new(transport, read().map(|node| Target { name: node.name.clone(), ssh: node.ssh.clone() }));
        Ok(Self { fleet, resolved, cluster, scope })
    }

    pub fn situation<'s>(&'s self, observed: &'s Observed) -> Situation<'s> {
        Situation { resolved: self.resolved, cluster: self.cluster, observed, scope: self.scope }
    }

    /// Locks every control-plane node that is not skipped. They must be a majority, so that two runs always meet.
    pub(super) fn lock(&mut self, holder: &str) -> Result<(), Error> {
        let anchors: Vec<String> = self.control_plane().map(|node| node.name.clone()).collect();
        if anchors.len() * 2 <= self.cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane).count() {
            return Err(Error::Minority);
        }
        Ok(self.fleet.lock(holder, anchors)?)
    }

    /// Uses the first API server that answers.
    pub(super) fn ask_api<T>(&self, ask: impl Fn(&Node) -> Result<T, remote::Error>) -> Result<T, Error> {
        let mut errors = Vec::new();
        for node in self.control_plane() {
            match ask(node) {
                Ok(answer) => return Ok(answer),
                Err(error) => errors.push(error.on(&node.name)),
            }
        }
        Err(Error::Nodes(errors))
    }

    pub(super) fn secret_files(&self) -> Vec<&[u8]> {
        let files = self.cluster.nodes.iter().flat_map(|node| &node.bundle.files);
        let contents: BTreeSet<&[u8]> = files.filter(|file| file.secret).map(|file| &*file.content).collect();
        contents.into_iter().collect()
    }

    fn control_plane(&self) -> impl Iterator<Item = &Node> {
        self.cluster.nodes.iter().filter(|node| node.role == Role::ControlPlane && self.scope.reads(node))
    }
}
