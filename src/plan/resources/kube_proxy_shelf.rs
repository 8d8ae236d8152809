//! A node has one pending change at a time. An interrupted change of kube-proxy, which only a working API can finish
//! or undo, is therefore set aside for any other, and taken up again afterwards.

use crate::catalog::Component::Proxy;
use crate::model::cluster::Node;
use crate::plan::{Action, Draft, Situation};

/// The node that holds an interrupted change of kube-proxy, pending or set aside.
pub fn holder<'a>(at: Situation<'a>) -> Option<&'a Node> {
    at.control_plane().find(|node| at.has_pending_proxy(node)).or(at.control_plane().find(|it| has_shelved(at, it)))
}

fn has_shelved(at: Situation, node: &Node) -> bool {
    at.observed.machines.get(&node.name).is_some_and(|machine| machine.has_shelved_proxy)
}

/// Adds the steps that make room for each change on such a node.
pub fn make_room(at: Situation, draft: &mut Draft) {
    for node in at.control_plane().filter(|node| at.has_pending_proxy(node) || has_shelved(at, node)) {
        let mut is_pending = at.has_pending_proxy(node);
        for task in draft.all_tasks_mut().filter(|task| task.node == node.name) {
            let first_arm = task.actions.iter().enumerate().find_map(|(index, action)| match action {
                Action::Arm(arm) => Some((index, arm.resumes && arm.components.contains(&Proxy))),
                _ => None,
            });
            match first_arm {
                Some((index, true)) if !is_pending => task.actions.insert(index, Action::UnshelveProxy),
                Some((index, false)) if is_pending => task.actions.insert(index, Action::ShelveProxy),
                _ => {}
            }
            is_pending &= first_arm.is_none();
        }
    }
}
