//! The members of the control plane's own etcd.

use super::Observed;
use crate::catalog::Component;
use crate::remote::{Call, Error, Fleet, NodeError, script};

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub id: String,
    /// Empty until the member has started.
    pub name: String,
    pub peer_urls: Vec<String>,
    pub is_learner: bool,
}

impl Member {
    /// There are none where etcd is external, or has no quorum.
    pub fn all(fleet: &Fleet, observed: &Observed) -> Result<Vec<Self>, Vec<NodeError>> {
        match observed.machines.iter().find(|(_, machine)| machine.is_healthy(Component::Etcd)) {
            Some((node, _)) => members(fleet, node).map_err(|error| vec![error.on(node)]),
            None => Ok(Vec::new()),
        }
    }
}

fn members(fleet: &Fleet, node: &str) -> Result<Vec<Member>, Error> {
    let member = |line: &str| match line.split(", ").collect::<Vec<_>>()[..] {
        [id, _, name, peers, _, learner] => Ok(Member {
            id: id.into(),
            name: name.into(),
            peer_urls: peers.split(',').map(str::to_owned).collect(),
            is_learner: learner == "true",
        }),
        _ => Err(Error::Garbled(format!("`{line}` is no etcd member"))),
    };
    let listed: String = fleet.ask(node, &Call::new(script!("members")))?.required("members")?;
    listed.lines().map(member).collect()
}
