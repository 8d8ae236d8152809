//! Secret `$file`s that a component still reads from a folder named after their content.
//!
//! Such a name lets a reader confirm a guess, so nothing new gets one. But a component stays with the one that it
//! has until the secret changes or the node is upgraded, since moving it would take a restart.

use super::site::Site;
use crate::catalog::Component;
use crate::model::cluster::FILES_DIR;
use crate::observe::{digest, last_value};

/// Pairs of the folder that the cluster file gives, and the one that a component has in its place.
#[derive(Clone, Default)]
pub struct FormerPaths(Vec<(String, String)>);

impl FormerPaths {
    pub fn of_static_pod(site: &Site, component: Component) -> Self {
        let manifest = site.machine.text(&site.machine.manifest_path(component)).unwrap_or_default();
        let args = site.machine.manifest_args(component).unwrap_or_default();
        let config = last_value(&args, "config").and_then(|path| site.machine.text(path));
        Self::find(site, &[manifest, config.unwrap_or_default()])
    }

    /// `present` holds the texts from which the component starts now.
    pub fn find(site: &Site, present: &[&str]) -> Self {
        let (node, machine, mut found) = (site.node, site.machine, Self::default());
        let is_used = |path: &str| present.iter().any(|text| text.contains(path));
        let files = node.bundle.files.iter().filter(|file| file.path.starts_with(FILES_DIR));
        let (secrets, others): (Vec<_>, Vec<_>) = files.partition(|file| file.has_fixed_path());
        for file in secrets.into_iter().chain(others) {
            // The scheduler's config is named after its content, and that may name a secret.
            let rewritten = str::from_utf8(&file.content).map(|text| found.put_in(text));
            let content = rewritten.as_ref().map_or(&*file.content, |text| text.as_bytes());
            if !file.has_fixed_path() && *content == *file.content {
                continue;
            }
            let is_there = |path: &String| machine.files.get(path).is_some_and(|there| there.digest == digest(content));
            let mut former = file.paths_by_content(content).into_iter();
            if let Some(former) = former.find(|path| is_there(path) && is_used(path)) {
                found.0.push((folder(&file.path).to_owned(), folder(&former).to_owned()));
            }
        }
        found
    }

    /// The text with each path as the component has it.
    pub fn put_in(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (wanted, former)| text.replace(wanted, former))
    }

    /// The path that the component has in place of this one.
    pub fn of(&self, path: &str) -> Option<String> {
        Some(self.put_in(path)).filter(|former| former != path)
    }
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(folder, _)| folder)
}
