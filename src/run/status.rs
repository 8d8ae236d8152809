//! Reads a cluster's status.

use super::{Error, Nodes};
use crate::model::Resolved;
use crate::observe::Scope;
use crate::observe::status::State;
use crate::plan::boot;
use crate::remote::Transport;
use crate::status::Status;

/// Takes no lock, and changes nothing. It fails only if no node at all can be read.
pub fn status(resolved: &Resolved, scope: &Scope, transport: &dyn Transport) -> Result<Status, Error> {
    let Nodes { fleet, cluster, .. } = Nodes::new(resolved, scope, transport)?;
    let state = State::read(&fleet, resolved, cluster, scope, boot::findings);
    if state.activity.is_empty() {
        return Err(Error::Nodes(state.unread.into_iter().map(|(node, error)| error.on(&node)).collect()));
    }
    Ok(Status::of(resolved, cluster, scope, state))
}
