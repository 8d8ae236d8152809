//! The host folders and files that a static pod sees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value as Json;

use super::inputs::{Field, KUBEADM};
use super::{Inputs, OwnMount, container};
use crate::catalog::Component;
use crate::source::{Entry, Origin, Tree};

/// Folders that kubeadm also mounts into the API server and the controller manager, read-only, where the node has
/// them. Predicted manifests leave them out. Older releases mount all of `/etc/pki`.
pub const HOST_CA_FOLDERS: [&str; 5] = [
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates",
];

/// What the `type` of a `hostPath` can be.
pub const PATH_TYPES: [&str; 7] =
    ["DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"];

const SYSTEM_CERTIFICATES: &str = "/etc/ssl/certs";

/// Those that any release mounts.
pub fn host_folders() -> impl Iterator<Item = &'static str> {
    HOST_CA_FOLDERS.into_iter().chain(["/etc/pki"])
}

/// A real manifest, made fit to compare with a predicted one.
pub fn without_host_folders(mut pod: Json) -> Json {
    for (list, path) in [("/spec/volumes", "/hostPath/path"), ("/spec/containers/0/volumeMounts", "/mountPath")] {
        if let Some(Json::Array(items)) = pod.pointer_mut(list) {
            items.retain(|item| !item.pointer(path).is_some_and(|path| host_folders().any(|folder| path == folder)));
        }
    }
    pod
}

pub(super) struct Volume {
    name: Field,
    host_path: Field,
    mount_path: Field,
    path_type: Field,
    /// Where it was made read-only.
    read_only: Option<Origin>,
}

impl Volume {
    pub fn folder(name: &str, path: &Field, read_only: bool) -> Self {
        Self {
            name: Field::fixed(name),
            host_path: path.clone(),
            mount_path: path.clone(),
            path_type: Field::fixed("DirectoryOrCreate"),
            read_only: read_only.then_some(KUBEADM),
        }
    }

    pub fn kubeconfig(path: &str) -> Self {
        Self { path_type: Field::fixed("FileOrCreate"), ..Self::folder("kubeconfig", &Field::fixed(path), true) }
    }

    /// An item of `extraVolumes`.
    pub fn extra(item: &Tree) -> Self {
        let field = |key| Field {
            text: item.get(key).and_then(Tree::text).unwrap_or_default().into(),
            origin: item.get(key).unwrap_or(item).origin.clone(),
        };
        Self {
            name: field("name"),
            host_path: field("hostPath"),
            mount_path: field("mountPath"),
            path_type: field("pathType"),
            read_only: item.get("readOnly").filter(|value| value.to_json() == true).map(|value| value.origin.clone()),
        }
    }

    pub fn own_mount(&self, component: Component) -> OwnMount {
        OwnMount { component, name: self.name.text.clone(), path: self.mount_path.text.clone() }
    }

    fn named(&self) -> Tree {
        Tree::map(vec![Entry::new("name", self.name.tree())], self.name.origin.clone())
    }

    fn volume(&self) -> Tree {
        let mut volume = self.named();
        volume.set("/hostPath/path", self.host_path.tree());
        volume.set("/hostPath/type", self.path_type.tree());
        volume
    }

    fn mount(&self) -> Tree {
        let mut mount = self.named();
        mount.set("/mountPath", self.mount_path.tree());
        if let Some(origin) = &self.read_only {
            mount.set("/readOnly", Tree::from_json(&true.into(), origin));
        }
        mount
    }
}

/// The pod's `volumes` and the container's `volumeMounts`. Of two volumes with one name, the later stands.
pub(super) fn by_name(volumes: &[Volume]) -> (Vec<Tree>, Vec<Tree>) {
    let named: BTreeMap<_, _> = volumes.iter().map(|volume| (&volume.name.text, volume)).collect();
    named.values().map(|volume| (volume.volume(), volume.mount())).unzip()
}

pub(super) fn certificates(inputs: &Inputs) -> Vec<Volume> {
    let system = Field::fixed(SYSTEM_CERTIFICATES);
    vec![Volume::folder("k8s-certs", &inputs.certificates_dir(), true), Volume::folder("ca-certs", &system, true)]
}

/// The folders of an external etcd's client files, but for those that are mounted anyway.
pub(super) fn external_etcd(inputs: &Inputs) -> Vec<Volume> {
    let certificates = inputs.certificates_dir().text;
    let mounted: Vec<&str> = [SYSTEM_CERTIFICATES, &certificates].into_iter().chain(HOST_CA_FOLDERS).collect();
    let files = ["caFile", "certFile", "keyFile"].map(|key| inputs.cluster.text_at(&format!("/etcd/external/{key}")));
    let folders = files.into_iter().flatten().filter_map(|file| Path::new(file).parent()?.to_str());
    // kubeadm compares these paths as text, not part by part.
    let folders: BTreeSet<_> =
        folders.filter(|folder| !folder.is_empty() && !mounted.iter().any(|path| folder.starts_with(path))).collect();
    let outermost = folders.iter().filter(|a| !folders.iter().any(|b| *a != b && a.starts_with(b)));
    let volume =
        |(index, path): (usize, &&str)| Volume::folder(&format!("etcd-certs-{index}"), &Field::fixed(*path), true);
    outermost.enumerate().map(volume).collect()
}

/// Where a path in a static pod's container is on the node, if a `hostPath` volume covers it.
pub fn host_path(pod: &Tree, component: Component, path: &str) -> Option<String> {
    let mounts = container(pod, component)?.at("/volumeMounts")?.items().iter();
    let covering =
        mounts.filter_map(|mount| Some((mount, Path::new(path).strip_prefix(mount.text_at("/mountPath")?).ok()?)));
    let (mount, rest) = covering.min_by_key(|(_, rest)| rest.as_os_str().len())?;
    let volume =
        pod.at("/spec/volumes")?.items().iter().find(|volume| volume.text_at("/name") == mount.text_at("/name"))?;
    let whole =
        Path::new(volume.text_at("/hostPath/path")?).join(mount.text_at("/subPath").unwrap_or_default()).join(rest);
    Some(whole.to_string_lossy().trim_end_matches('/').to_owned())
}
