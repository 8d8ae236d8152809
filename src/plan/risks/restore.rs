//! A restore that has broken off, which only the same command can finish.

use super::on;
use crate::finding::Finding;
use crate::observe::{Machine, RESTORING_PATH};
use crate::plan::Situation;
use crate::plan::codes::RESTORE_UNFINISHED;
use crate::source::Origin;

pub fn unfinished(at: Situation) -> Vec<Finding> {
    let help = format!(
        "run `burgee etcd restore` again with the same backup; if the cluster is whole without that, delete \
         {RESTORING_PATH}"
    );
    let error = RESTORE_UNFINISHED.error(&Origin::default(), "a restore of etcd has not been finished").help(help);
    let restoring = at.control_plane().filter(|node| at.any_machine(node).is_some_and(Machine::is_restoring));
    restoring.map(|node| on(error.clone(), node)).collect()
}
