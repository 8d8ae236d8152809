//! The secrets that stay on a machine which has left its cluster, because burgee cannot tell that it put them there.

use std::collections::BTreeSet;

use crate::catalog;
use crate::finding::Finding;
use crate::kubeadm::{certificates_folder, is_made_by_kubeadm};
use crate::model::cluster::Node;
use crate::observe::{Machine, named_paths};
use crate::plan::Situation;
use crate::plan::codes::SECRET_LEFT;
use crate::plan::risks::on;

/// What `kubeadm reset` and burgee's own last step empty, beside the folder of certificates.
const EMPTIED: [&str; 2] = ["/var/lib/kubelet", "/etc/kubernetes/burgee"];

pub fn left_behind(at: Situation, node: &Node, machine: &Machine) -> Option<Finding> {
    let cluster = &at.cluster.cluster_configuration;
    let is_removed = |path: &str| {
        let mut folders = EMPTIED.into_iter().chain([certificates_folder(cluster)]);
        folders.any(|folder| std::path::Path::new(path).starts_with(folder))
            || is_made_by_kubeadm(cluster, path)
            || node.bundle.files.iter().any(|file| file.secret && file.path == path)
    };
    let named = named_paths(at.resolved, node).into_iter();
    let secret = named.filter(|it| catalog::notes(it.component, &it.setting).secret_file).map(|it| it.path);
    let left: BTreeSet<String> = secret.filter(|path| machine.files.contains_key(path) && !is_removed(path)).collect();
    let message = format!("secrets stay on `{}`: {}", node.name, Vec::from_iter(left.iter().cloned()).join(", "));
    let note = SECRET_LEFT.note(&node.origin, message).help("delete them before the machine is put to another use");
    (!left.is_empty()).then(|| on(note, node))
}
