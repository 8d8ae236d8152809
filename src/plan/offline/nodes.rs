//! What differs on one node, or in one pool that has none.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::diffs::Diffs;
use super::files::{self, FileEdit, Secrets};
use super::{host, layout};
use crate::catalog::Component;
use crate::finding::Finding;
use crate::model::cluster::{Bundle, Cluster, Node};
use crate::model::{Resolved, Role};
use crate::plan::risks::access::{self, Server};
use crate::plan::{Change, Reader, SettingName, Subject, peers, risks};
use crate::source::Tree;

#[derive(Clone, Default)]
pub struct Difference {
    pub changes: Vec<Change>,
    pub restarts: BTreeSet<Component>,
    pub findings: Vec<Finding>,
    /// Positions in [`Comparer::diffs`].
    pub diffs: Vec<usize>,
}

/// Works out what two groups of nodes differ in only once.
pub struct Comparer<'a> {
    pub diffs: Diffs<'a>,
    old: (&'a Resolved, &'a Cluster),
    new: (&'a Resolved, &'a Cluster),
    secrets: Secrets<'a>,
    /// The first node of each pool in the old file.
    first_nodes: BTreeMap<Option<&'a str>, &'a Node>,
    /// By the old group and the new one, as is `added`.
    edited: BTreeMap<(usize, usize), Difference>,
    added: BTreeMap<(usize, usize), Difference>,
}

impl<'a> Comparer<'a> {
    pub fn new(old: (&'a Resolved, &'a Cluster), new: (&'a Resolved, &'a Cluster)) -> Self {
        let mut first_nodes = BTreeMap::new();
        for node in old.1.nodes.iter().chain(&old.1.empty_pools) {
            first_nodes.entry(node.pool.as_deref()).or_insert(node);
        }
        let (secrets, diffs) = (Secrets::of([old.1, new.1]), Diffs::default());
        Self { diffs, old, new, secrets, first_nodes, edited: BTreeMap::new(), added: BTreeMap::new() }
    }

    pub fn edited(&mut self, was: &'a Node, node: &'a Node) -> Difference {
        let (old, new) = (self.old, self.new);
        let of_groups = self.edited.entry((was.group, node.group)).or_insert_with(|| {
            let (difference, edits) = compare((old.0, was), (new.0, node), &self.secrets);
            Difference { diffs: self.diffs.add(&edits), ..difference }
        });
        let mut difference = of_groups.clone();
        difference.changes.extend(layout::of_node((old.1, was), (new.1, node)));
        difference
    }

    /// What sets a newcomer apart from the first node of its pool. In a new pool, all that it has is shown, but only
    /// those settings of components that the control plane lacks.
    pub fn added(&mut self, node: &'a Node) -> Difference {
        let (old, new) = (self.old, self.new);
        let peer = self.first_nodes.get(&node.pool.as_deref()).copied();
        let Some(model) = peer.or(self.first_nodes.get(&None).copied()) else { return Difference::default() };
        let in_new_pool = peer.is_none();
        let of_groups = self.added.entry((model.group, node.group)).or_insert_with(|| {
            let (apart, mut edits) = compare((old.0, model), (new.0, node), &self.secrets);
            let nothing = Bundle::default();
            let mut given = files::listed(&nothing, &node.bundle, &self.secrets).0;
            given.extend(layout::of_passthrough(&nothing, &node.bundle));
            given.extend(host::changes(&nothing.host, &node.bundle.host));
            let mut changes = settings_apart(&apart.changes, model, node);
            changes.extend(if in_new_pool { given } else { among(given, &apart.changes) });
            edits.iter_mut().for_each(|edit| edit.old = &[]);
            Difference { changes, diffs: self.diffs.add(&edits), ..Difference::default() }
        });
        let mut difference = of_groups.clone();
        let own = layout::of_new_node((new.1, node));
        let apart = layout::of_node((old.1, model), (new.1, node));
        difference.changes.extend(if in_new_pool { own } else { among(own, &apart) });
        difference
    }
}

/// Those of a node's own changes whose settings are in `apart` too, and its pool.
fn among(mut changes: Vec<Change>, apart: &[Change]) -> Vec<Change> {
    let settings: BTreeSet<&SettingName> = apart.iter().map(|change| &change.setting).collect();
    changes.retain(|change| change.key() == Some("pool") || settings.contains(&change.setting));
    changes
}

/// The components' settings as additions, but for those that only repeat the node's name or address.
fn settings_apart(apart: &[Change], model: &Node, node: &Node) -> Vec<Change> {
    let follows = |change: &Change| {
        let [from, to] = [&change.from, &change.to].map(ToString::to_string);
        let renamed = from.replace(&model.name, &node.name);
        let addresses = model.addresses.iter().zip(&node.addresses);
        addresses.fold(renamed, |text, (old, new)| text.replace(&old.to_string(), &new.to_string())) == to && from != to
    };
    let is_set = |it: &&Change| {
        !matches!(it.component, Subject::Node | Subject::Service(_))
            && it.setting != SettingName::Enabled
            && !it.to.is_null()
            && !follows(it)
    };
    apart.iter().filter(is_set).map(|it| Change { from: Json::Null, default: Json::Null, ..it.clone() }).collect()
}

/// Also gives the edits of files whose content may be shown.
fn compare<'a>(
    old: (&Resolved, &'a Node),
    new: (&Resolved, &'a Node),
    secrets: &Secrets,
) -> (Difference, Vec<FileEdit<'a>>) {
    let (old_bundle, new_bundle) = (&*old.1.bundle, &*new.1.bundle);
    let (mut difference, mut edits) = (Difference::default(), Vec::new());
    for component in Component::ALL {
        let [from, to] = [old, new].map(|(resolved, node)| {
            let wanted = resolved.groups[node.group].components.get(&component)?;
            Some(Reader { component, wanted, catalogs: resolved.catalogs })
        });
        let (Some(from), Some(to)) = (from, to) else {
            if from.is_some() != to.is_some() {
                difference.changes.push(Change::new(component, SettingName::Enabled, from.is_some(), to.is_some()));
            }
            continue;
        };
        let (before, after) = (from.values_of(from.wanted), to.values_of(to.wanted));
        if before != after {
            difference.restarts.insert(component);
        }
        let mut changes = to.changes(&before, &after);
        edits.extend(files::of_settings(to, (old_bundle, &before), (new_bundle, &after), secrets, &mut changes));
        difference.changes.extend(changes);
        difference.changes.extend(path_types(from, to));
        difference.findings.extend(risks::settings::check(to, &before, &after));
        difference.findings.extend(risks::offline::of_component(to, new.1.role, &before, &after));
        if component == Component::ApiServer {
            difference.findings.extend(risks::offline::of_token_keys(to, (old_bundle, new_bundle), &after));
            let was = Server { values: &before, files: &[&old.0.groups[old.1.group].files] };
            let now = Server { values: &after, files: &[&new.0.groups[new.1.group].files] };
            difference.findings.extend(access::check(to, was, now));
            let peers =
                new.0.cluster.iter().flat_map(|it| &it.nodes).filter(|it| it.role == Role::ControlPlane).count();
            difference.findings.extend(risks::encryption::check_offline(
                to,
                (old.1, &before),
                (new.1, &after),
                peers > 1,
            ));
        }
    }
    let (changes, restarts) = files::listed(old_bundle, new_bundle, secrets);
    difference.changes.extend(changes);
    difference.changes.extend(layout::of_passthrough(old_bundle, new_bundle));
    difference.changes.extend(host::changes(&old_bundle.host, &new_bundle.host));
    difference.changes.extend(files::unit_restarts(old_bundle, new_bundle));
    difference.restarts.extend(restarts);
    if difference.restarts.contains(&Component::Etcd) {
        difference.findings.push(peers::etcd_restart());
    }
    edits.extend(files::edits_of_listed(old_bundle, new_bundle, secrets));
    (difference, edits)
}

/// They restart nothing, but decide what happens where a path is missing. Only those of volumes that both pods have.
fn path_types<'a>(from: Reader<'a>, to: Reader<'a>) -> Vec<Change> {
    let [old, new] = [from, to].map(|reader| {
        let volumes = reader.wanted.launch.pod.as_ref().and_then(|pod| pod.at("/spec/volumes"));
        let mut types = BTreeMap::new();
        for volume in volumes.map_or(&[][..], Tree::items) {
            if let Some(path) = volume.text_at("/hostPath/path") {
                types.insert(path, volume.text_at("/hostPath/type").filter(|it| !it.is_empty()));
            }
        }
        types
    });
    let mut changes = Vec::new();
    for (path, now) in new {
        if let Some(&was) = old.get(path).filter(|was| **was != now) {
            changes.push(Change::new(to.component, format!("pathType of {path}"), was, now));
        }
    }
    changes
}
