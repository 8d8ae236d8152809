//! Where two cluster files differ as they are written, whatever comes of it. Comments and layout do not count.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::model::cluster::{Addon, Cluster};
use crate::plan::IdleEdit;
use crate::source::{Layer, Origin, Tree, pointer_keys, read_documents};

pub fn edits(old: &Cluster, new: &Cluster) -> Vec<IdleEdit> {
    let (from, to) = (written(old), written(new));
    let edited = to.iter().filter(|(key, now)| from.get(*key).is_none_or(|was| was.0 != now.0));
    let removed = from.iter().filter(|(key, _)| !to.contains_key(*key));
    let mut edits = Vec::new();
    for ((_, pointer), (_, origin)) in edited.chain(removed) {
        edits.push(IdleEdit { key: pointer_keys(pointer).collect::<Vec<_>>().join("."), origin: origin.clone() });
    }
    for (at, addon) in new.addons.iter().enumerate() {
        if let Some(first) = addon.objects.first()
            && old.addons.get(at).is_none_or(|was| differ(was, addon))
        {
            edits.push(IdleEdit { key: format!("addon {}", addon.name()), origin: first.origin.clone() });
        }
    }
    for path in new.named_files.edited_since(&new.folder, &old.named_files, &old.folder) {
        let name = path.strip_prefix(&new.folder).unwrap_or(path);
        let origin = Origin::of_path(path);
        edits.push(IdleEdit { key: format!("file {}", name.display()), origin });
    }
    edits
}

/// Each value by its pointer, after the rank of its file. The files may have other names in the two checkouts.
fn written(cluster: &Cluster) -> BTreeMap<(usize, String), (Json, Origin)> {
    let mut values = BTreeMap::new();
    for (rank, place) in cluster.sources.iter().rev().enumerate() {
        let documents = read_documents(place.source(), Layer::Cluster).unwrap_or_default();
        for (pointer, value) in documents.iter().flat_map(Tree::leaves) {
            values.insert((rank, pointer), (value.to_json(), value.origin.clone()));
        }
    }
    values
}

fn differ(old: &Addon, new: &Addon) -> bool {
    old.name() != new.name() || old.objects.iter().map(|it| &it.json).ne(new.objects.iter().map(|it| &it.json))
}
