//! What the rounds of one run have tried out.

use std::collections::BTreeSet;

use crate::plan::{Action, Task, UpgradeStep};

/// What needs no second try in the same run.
#[derive(Clone, Default)]
pub struct Tried {
    /// A node's name and an image's.
    pub images: BTreeSet<(String, String)>,
    pub rooms: BTreeSet<String>,
    pub has_run_job: bool,
    pub has_asked_etcd: bool,
}

impl Tried {
    pub fn add<'t>(&mut self, tasks: impl Iterator<Item = &'t Task>) {
        for (task, action) in tasks.flat_map(|task| task.actions.iter().map(move |action| (task, action))) {
            match action {
                Action::Upgrade(UpgradeStep::FetchImages { images, .. }) => {
                    for (node, images) in images {
                        self.images.extend(images.iter().map(|image| (node.clone(), image.name.clone())));
                    }
                }
                Action::Upgrade(UpgradeStep::CheckRoom { .. }) => drop(self.rooms.insert(task.node.clone())),
                Action::Upgrade(UpgradeStep::TryHealthJob { .. }) => self.has_run_job = true,
                Action::Upgrade(UpgradeStep::CheckEtcdMembers) => self.has_asked_etcd = true,
                _ => {}
            }
        }
    }
}
