//! The secrets that two cluster files may differ in, for all that can be seen.

use std::collections::BTreeSet;

use crate::finding::Finding;
use crate::model::cluster::Cluster;

/// One note for each file that is absent on either side. Ciphertext is compared as it is.
pub fn notes(old: &Cluster, new: &Cluster) -> Vec<Finding> {
    let (mut notes, mut told) = (Vec::new(), BTreeSet::new());
    for cluster in [new, old] {
        // Not only those that are marked as secrets: an absent file cannot show that it holds a key.
        let nodes = cluster.nodes.iter().chain(&cluster.empty_pools);
        let files = nodes.flat_map(|node| node.bundle.files.iter().chain(node.bundle.host.attachments()));
        for unread in files.filter_map(|file| file.unread.as_deref()).filter(|unread| unread.encrypted.is_none()) {
            if told.insert(unread.path.strip_prefix(&cluster.folder).unwrap_or(&unread.path)) {
                let mut note = unread.note().help("a change to its content is not in this plan");
                note.message = format!("`{}` is absent, so it was not compared", unread.path.display());
                notes.push(note);
            }
        }
    }
    notes
}
