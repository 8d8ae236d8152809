//! Keeps the kubelet's files from other users of the node, where a setting in them is a secret.

use super::site::Site;
use super::update::Update;
use crate::catalog::Component::Kubelet;
use crate::observe::{document, last_value};
use crate::plan::{Change, FileWrite};
use crate::secrecy::is_secret_setting;

const PRIVATE: u32 = 0o600;

/// Makes the update's own writes private. Gives the writes that close the files which are there, or which kubeadm is
/// about to make: it keeps the mode that it finds.
pub fn close(site: &Site, update: &mut Update) -> Vec<FileWrite> {
    let mut closing = Vec::new();
    for path in files_with_secrets(site, update) {
        update.writes.iter_mut().filter(|write| write.path == path).for_each(|write| write.mode = PRIVATE);
        let mode = site.machine.files.get(&path).map(|file| file.mode);
        if mode.is_some_and(|mode| mode & 0o077 == 0) || site.placed(&path).is_some() {
            continue;
        }
        closing.push(FileWrite::new(&path, PRIVATE, site.content_before(&path).unwrap_or_default()));
        let describe = |mode| format!("mode {mode:04o}");
        update.changes.push(Change::new(Kubelet, format!("file {path}"), mode.map(describe), describe(PRIVATE)));
        // The kubelet would otherwise be older than its file.
        update.restarts = true;
    }
    closing
}

fn files_with_secrets(site: &Site, update: &Update) -> Vec<String> {
    let facts = site.reader(Kubelet).facts();
    let mut paths = Vec::new();
    let config = document("config.yaml", update.text_after.as_bytes()).unwrap_or_default();
    if config.leaves().iter().any(|(pointer, leaf)| is_secret_setting(facts, pointer, leaf.text().unwrap_or_default()))
    {
        paths.extend(last_value(&update.args_after, "config").map(str::to_owned));
    }
    for arg in site.node.bundle.kubelet_args.iter().filter(|arg| is_secret_setting(facts, &arg.name, arg.text())) {
        let holds_it = |path: &String| {
            let written = update.writes.iter().find(|write| write.path == *path).and_then(|it| it.content.as_deref());
            let content = written.or(site.content_after(path)).unwrap_or_default();
            String::from_utf8_lossy(content).contains(&format!("--{}", arg.name))
        };
        paths.extend(site.machine.unit().environment_files.into_iter().filter(holds_it));
    }
    paths.sort();
    paths.dedup();
    paths
}
