//! Gives a change to each node that has steps but no changed setting, so that no step goes unexplained.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Action, Change, Draft, FileWrite, Subject};
use crate::observe::RECORD_PATH;

pub fn explain_silent_tasks(draft: &mut Draft) {
    let explained: BTreeSet<&str> = draft.changes.iter().filter_map(|change| change.node.as_deref()).collect();
    // Keeping a record is part of any change, and worth a line only where there is no other.
    let shows_records = draft.changes.is_empty();
    let mut added = Vec::new();
    for task in draft.tasks().filter(|task| !explained.contains(&*task.node)) {
        let changes = task.actions.iter().flat_map(|action| reasons_for(action, shows_records));
        added.extend(changes.map(|change| Change { node: Some(task.node.clone()), ..change }));
    }
    draft.changes.extend(added);
}

fn reasons_for(action: &Action, shows_records: bool) -> Vec<Change> {
    let one = |setting: &str, from: &str, to: &str| vec![Change::new(Subject::Node, setting, from, to)];
    let unused_file = |path: &String| Change::new(Subject::Node, format!("file {path}"), "unused", Json::Null);
    match action {
        Action::Arm(arm) if arm.resumes => one("change", "interrupted", "finished"),
        Action::Uncordon => one("scheduling", "cordoned by burgee", "uncordoned"),
        Action::Mark(_) if shows_records => one("record of labels and taints", "out of date", "written"),
        Action::Confirm { unused } => unused.iter().map(unused_file).collect(),
        Action::Write { files } => {
            let files = FileWrite::shown(files).into_iter();
            files.filter(|file| shows_records || file.path != RECORD_PATH).map(reason_to_write).collect()
        }
        _ => Vec::new(),
    }
}

fn reason_to_write(file: &FileWrite) -> Change {
    let setting: String =
        if file.path == RECORD_PATH { "record of the name".into() } else { format!("file {}", file.path) };
    Change::new(Subject::Node, setting, "out of date", file.content.as_ref().map(|_| "written"))
}
