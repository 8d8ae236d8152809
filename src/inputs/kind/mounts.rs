//! The local files that `extraMounts` bring to a node.

use std::path::{Path, PathBuf};

use crate::inputs::Given;
use crate::inputs::root::content;
use crate::inputs::wrapper::{Supply, is_slip, is_unknown, known_text};
use crate::kubeadm::host_folders;
use crate::model::{Content, HostFile};
use crate::source::{Tree, normalise};

/// A folder that is mounted by mistake, such as `/`, is not walked to its end.
const MAX_NAMES: usize = 2_000;

pub struct Mounts<'a> {
    pub node: &'a Tree,
    pub given: &'a Given<'a>,
}

impl Mounts<'_> {
    fn all(&self) -> &[Tree] {
        self.node.items_at("/extraMounts")
    }

    /// The innermost mount that holds a path on the node, and the rest of that path.
    fn mount_over<'p>(&self, path: &'p str) -> Option<(&Tree, &'p Path)> {
        let covering = self.all().iter().filter_map(|mount| {
            Some((mount, Path::new(path).strip_prefix(known_text(mount, "/containerPath")?).ok()?))
        });
        covering.min_by_key(|(_, rest)| rest.as_os_str().len())
    }

    /// kind starts a relative path where it is run, which is the file's folder or one above it.
    fn local(&self, mount: &Tree, rest: &Path) -> Option<PathBuf> {
        let written = known_text(mount, "/hostPath")?;
        let starts = self.given.input.path().ancestors().skip(1).chain([Path::new("")]);
        let mut candidates = starts.map(|start| normalise(&start.join(written).join(rest)));
        candidates.find(|path| self.given.files.exists(path))
    }

    /// A file that a script makes before it runs kind is missing too, but has no near namesake.
    fn is_mistyped(&self, mount: &Tree, rest: &Path) -> bool {
        let Some((name, folder)) = rest.file_name().zip(rest.parent().and_then(|it| self.local(mount, it))) else {
            return false;
        };
        let others = self.given.files.list(&folder).unwrap_or_default();
        others.iter().any(|other| is_slip(other, &name.to_string_lossy()))
    }

    /// Whether the node has only what kind's own image and the known mounts give it.
    fn is_all_known(&self) -> bool {
        let is_own_image = self.node.text_at("/image").is_none_or(|image| image.contains("kindest/node"));
        let has_known_mounts = self.node.at("/extraMounts").is_none_or(|mounts| !is_unknown(mounts));
        is_own_image && has_known_mounts && self.all().iter().all(|it| known_text(it, "/containerPath").is_some())
    }

    fn walk(&self, local: &Path, on_node: &Path, paths: &mut Vec<String>, names: &mut usize) {
        if !self.given.files.is_folder(local) {
            return paths.push(on_node.to_string_lossy().into_owned());
        }
        for name in self.given.files.list(local).unwrap_or_default() {
            *names += 1;
            if *names > MAX_NAMES {
                return;
            }
            self.walk(&local.join(&name), &on_node.join(&name), paths, names);
        }
    }
}

impl Supply for Mounts<'_> {
    fn file(&self, path: &str) -> Option<HostFile> {
        let Some((mount, rest)) = self.mount_over(path) else {
            let is_the_systems = host_folders().any(|folder| Path::new(path).starts_with(folder));
            if is_the_systems || !self.is_all_known() {
                return None;
            }
            return Some(HostFile { content: Content::Absent, origin: self.node.origin.clone() });
        };
        let content = match self.local(mount, rest) {
            Some(local) => match self.given.files.read(&local) {
                Ok(bytes) => content(&local, &bytes),
                Err(error) => Content::Unknown(Some(format!("cannot read `{}`: {error}", local.display()))),
            },
            None if self.is_mistyped(mount, rest) => Content::Absent,
            None => Content::Unknown(Some("it is not at the `hostPath` of its mount on this machine".into())),
        };
        Some(HostFile { content, origin: mount.origin.clone() })
    }

    fn paths_below(&self, folder: &str) -> Vec<String> {
        let inner = self.all().iter().filter_map(|mount| known_text(mount, "/containerPath"));
        let (mut paths, mut names) = (Vec::new(), 0);
        for start in inner.filter(|path| Path::new(path).starts_with(folder)).chain([folder]) {
            if let Some(local) = self.mount_over(start).and_then(|(mount, rest)| self.local(mount, rest)) {
                self.walk(&local, Path::new(start), &mut paths, &mut names);
            }
        }
        paths.sort();
        paths.dedup();
        paths
    }
}
