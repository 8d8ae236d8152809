//! The files that Kubespray's tasks write on the control plane, rendered only where a setting names them.

mod blame;
mod render;
mod writes;

pub use blame::Blame;

use self::render::Outcome;
use self::writes::Write;
use super::checkout::Play;
use super::definitions::Loader;
use super::jinja::stronger;
use super::renderer::Renderer;
use super::variables::View;
use crate::check::unseen_files;
use crate::model::{Content, HostFile, Resolved, Role};
use crate::source::{Layer, Origin};

impl Renderer<'_> {
    pub fn add_node_files(&mut self, resolved: &mut Resolved, loader: &mut Loader) -> Blame {
        let variables = self.variables;
        let (mut tasks, mut blame) = (None, Blame::default());
        for index in 0..resolved.groups.iter().take_while(|group| group.role == Role::ControlPlane).count() {
            let group = &resolved.groups[index];
            let Some(host) = group.nodes.first().and_then(|name| variables.inventory.host_named(name)) else {
                continue;
            };
            let mut named = unseen_files(resolved, group);
            if named.is_empty() {
                continue;
            }
            let (view, first_finding) = (variables.view(host, Play::ControlPlane), self.findings.len());
            let tasks = tasks.get_or_insert_with(|| variables.checkout.control_plane_tasks(loader));
            let mut left = writes::all(tasks, &view);
            while left.iter().any(|write| named.contains(&write.path)) {
                for write in left.extract_if(.., |write| named.contains(&write.path)) {
                    if let Some(content) = self.content(&write, &view, loader, &mut blame) {
                        // Each finding gets its variable's own layer from `blame`.
                        let file = HostFile { content, origin: Origin::of(Layer::Cluster) };
                        resolved.groups[index].files.insert(write.path, file);
                    }
                }
                named = unseen_files(resolved, &resolved.groups[index]);
            }
            self.name_nodes(first_finding, &[host]);
        }
        blame
    }

    /// `None` if the task does not run.
    fn content(&mut self, write: &Write, view: &View, loader: &mut Loader, blame: &mut Blame) -> Option<Content> {
        let view = view.in_task(&write.task);
        let runs = view.runs(&write.task);
        match runs.truth() {
            Some(true) => {}
            Some(false) => return None,
            None => return Some(Content::Unknown(Some(runs.reason().to_string()))),
        }
        let cause = stronger(&write.item, &runs.trace);
        Some(match self.render_write(write, &cause, &view, loader) {
            Outcome::Written(rendered) => Content::Text(blame.trace(&write.path, &rendered, &cause, &view)),
            Outcome::Unknown(reason) => Content::Unknown(Some(reason)),
            Outcome::Stops => Content::Unknown(None),
        })
    }
}
