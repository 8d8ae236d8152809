//! Which of kubeadm's own mounts a pod loses, and to what.

use super::{Patch, PatchKind, container, container_list};
use crate::catalog::Component;
use crate::source::{Origin, Tree};

#[derive(Clone, Debug)]
pub struct LostMount {
    pub own: OwnMount,
    /// The name of the volume that took its place, or the part of a patch that took it away.
    pub origin: Origin,
    pub is_replaced: bool,
}

#[derive(Clone, Debug)]
pub struct OwnMount {
    pub component: Component,
    pub name: String,
    pub path: String,
}

impl OwnMount {
    /// Whether the pod mounts one of its volumes at this path.
    pub(super) fn is_in(&self, pod: &Tree) -> bool {
        let volumes = pod.items_at("/spec/volumes");
        let has_volume = |mount: &Tree| volumes.iter().any(|volume| volume.text_at("/name") == mount.text_at("/name"));
        let mounts = container_list(pod, self.component, "volumeMounts");
        mounts.iter().any(|mount| mount.text_at("/mountPath") == Some(self.path.as_str()) && has_volume(mount))
    }

    /// The loss to a written volume of the same name, if the pod has one.
    pub(super) fn replaced_in(&self, pod: &Tree) -> Option<LostMount> {
        let mut names =
            container_list(pod, self.component, "volumeMounts").iter().filter_map(|mount| mount.get("name"));
        let name = names.find(|name| name.text() == Some(self.name.as_str()) && name.origin.is_written())?;
        Some(LostMount { own: self.clone(), origin: name.origin.clone(), is_replaced: true })
    }

    pub(super) fn lost_to(&self, patch: &Patch, before: &Tree, after: &Tree) -> LostMount {
        // A patch that nobody wrote carries a cluster file's `volumes`.
        if !patch.body.origin.is_written()
            && let Some(lost) = self.replaced_in(after)
        {
            return lost;
        }
        let part = match patch.kind {
            PatchKind::Json => self.operation(patch, before),
            PatchKind::Strategic | PatchKind::Merge => self.item(&patch.body),
        };
        LostMount { own: self.clone(), origin: part.unwrap_or(&patch.body.origin).clone(), is_replaced: false }
    }

    /// The first operation of a JSON patch after which the mount is gone.
    fn operation<'a>(&self, patch: &'a Patch, before: &Tree) -> Option<&'a Origin> {
        let mut pod = before.clone();
        for operation in patch.body.items() {
            let body = Tree::list(vec![operation.clone()], operation.origin.clone());
            Patch { target: patch.target, kind: patch.kind, body }.apply(&mut pod).ok()?;
            if !self.is_in(&pod) {
                return Some(&operation.get("path").unwrap_or(operation).origin);
            }
        }
        None
    }

    /// The item that deletes the mount or its volume, or else the list that takes the place of kubeadm's.
    fn item<'a>(&self, patch: &'a Tree) -> Option<&'a Origin> {
        let mounts = container(patch, self.component).and_then(|own| own.entry("volumeMounts"));
        let volumes = patch.get("spec").and_then(|spec| spec.entry("volumes"));
        for (list, key, text) in [(mounts, "/mountPath", &self.path), (volumes, "/name", &self.name)] {
            let mut items = list.into_iter().flat_map(|list| list.value.items());
            if let Some(item) = items.find(|it| it.text_at(key) == Some(text.as_str()) && it.get("$patch").is_some()) {
                return Some(&item.origin);
            }
        }
        mounts.or(volumes).map(|list| &list.origin)
    }
}
