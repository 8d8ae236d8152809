//! The parts of a static pod that rules ask about.

use std::path::{Component as Part, Path, PathBuf};

use super::subject::Subject;
use crate::kubeadm;
use crate::source::{Tree, unknown};

pub struct Pod<'a> {
    pub manifest: &'a Tree,
    pub container: &'a Tree,
}

impl<'a> Pod<'a> {
    pub fn of(subject: &Subject<'a>) -> Option<Self> {
        let manifest = subject.settings.launch.pod.as_ref()?;
        Some(Self { manifest, container: kubeadm::container(manifest, subject.component)? })
    }

    pub fn volumes(&self) -> &'a [Tree] {
        self.manifest.items_at("/spec/volumes")
    }

    /// One of the container's lists, such as `env`.
    pub fn list(&self, key: &str) -> &'a [Tree] {
        self.container.get(key).map_or(&[], Tree::items)
    }

    pub fn volume_of(&self, mount: &Tree) -> Option<&'a Tree> {
        self.volumes().iter().find(|volume| volume.text_at("/name") == mount.text_at("/name"))
    }

    pub fn has_unknown_mount(&self) -> bool {
        self.list("volumeMounts").iter().any(|mount| mount.text_at("/mountPath").and_then(unknown::reason).is_some())
    }

    /// The innermost mount that holds a path.
    pub fn mount_over(&self, path: &str) -> Option<&'a Tree> {
        let place = |mount: &'a Tree| mount.text_at("/mountPath").filter(|place| !place.is_empty());
        let holding =
            self.list("volumeMounts").iter().filter(|mount| place(mount).is_some_and(|place| is_below(path, place)));
        holding.max_by_key(|mount| place(mount).map(str::len))
    }
}

/// Whether a path is a folder itself or lies in it, in a container whose working folder is the root.
pub fn is_below(path: &str, folder: &str) -> bool {
    from_root(path).starts_with(from_root(folder))
}

/// Without its leading `/`.
pub fn from_root(path: &str) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Part::Normal(name) => clean.push(name),
            Part::ParentDir => drop(clean.pop()),
            _ => {}
        }
    }
    clean
}
