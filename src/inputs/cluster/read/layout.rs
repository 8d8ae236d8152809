//! Sorts what the files say into layers: the cluster, its pools and their nodes.

use std::collections::HashMap;

use super::{Store, presets, shape};
use crate::finding::Finding;
use crate::inputs::cluster::codes::{DUPLICATE_SETTING, INVALID_OPERATOR, WRONG_LAYER};
use crate::inputs::cluster::host;
use crate::inputs::cluster::merge::{Merged, mistyped_unset};
use crate::inputs::cluster::operator::Written;
use crate::model::Role;
use crate::source::{Entry, Layer, Origin, Place, Tree};

const HEADER_KEYS: &[&str] = &["apiVersion", "kind", "extends"];
const CLUSTER_WIDE_KEYS: &[&str] = &[
    "name",
    "kubernetes",
    "endpoint",
    "certSANs",
    "certs",
    "network",
    "cloudProvider",
    "presets",
    "featureGates",
    "ignore",
    "addons",
    "proxy",
    "backups",
];
const LAYERED_KEYS: &[&str] =
    &["components", "files", "kubeadm", "ssh", "rollout", "labels", "taints", "hooks", "host"];

/// The layered keys of one layer, those of weaker files first.
pub type Block = Vec<Entry>;

pub struct Layout {
    /// The cluster-wide keys, merged across the files.
    pub settings: Tree,
    pub block: Block,
    /// The control plane is the first.
    pub pools: Vec<Pool>,
    /// A place in each file, weakest first.
    pub sources: Vec<Place>,
}

pub struct Pool {
    pub name: Option<String>,
    pub origin: Origin,
    pub block: Block,
    pub nodes: Vec<Member>,
}

pub struct Member {
    pub name: String,
    pub origin: Origin,
    /// Holds `address` too.
    pub block: Block,
}

impl Pool {
    pub fn role(&self) -> Role {
        if self.name.is_none() { Role::ControlPlane } else { Role::Worker }
    }
}

impl Layout {
    pub fn read(documents: Vec<Tree>, findings: &mut Vec<Finding>) -> Self {
        let sources = documents.iter().filter_map(|document| document.origin.place.clone()).collect();
        let origin = documents.last().map(|document| document.origin.clone()).unwrap_or_default();
        let mut settings = Merged::over(Tree::map(Vec::new(), origin.clone()));
        let (mut block, mut control_plane, mut pools) = (Block::new(), Vec::new(), Vec::new());
        let mut displaced_presets = Vec::new();
        for entry in documents.into_iter().flat_map(into_entries) {
            if entry.key == "presets" && !entry.value.is_map() {
                let weaker = settings.tree.entry("presets").map(shape::items).unwrap_or_default();
                let own = shape::items(&entry);
                let is_dropped = |item: &Entry| own.iter().all(|it| it.value.text() != item.value.text());
                displaced_presets
                    .extend(weaker.into_iter().filter(is_dropped).map(|item| (item, entry.origin.clone())));
            }
            match entry.key.as_str() {
                "controlPlane" => control_plane.push(entry),
                "pools" => pools.push(entry),
                key if CLUSTER_WIDE_KEYS.contains(&key) => settings.merge_plain(&entry, findings),
                key if LAYERED_KEYS.contains(&key) => block.push(entry),
                key if HEADER_KEYS.contains(&key) => {}
                _ => {
                    let known = [CLUSTER_WIDE_KEYS, LAYERED_KEYS, HEADER_KEYS, &["controlPlane", "pools"]].concat();
                    findings.push(shape::unknown_key(&entry, "a cluster file", &known));
                }
            }
        }
        findings.extend(presets::lost(&displaced_presets, settings.tree.entry("presets")));
        let origin = control_plane.last().map_or(origin, |entry| entry.origin.clone());
        let control_plane = contents(control_plane, findings).unwrap_or_default();
        let mut all = vec![pool(None, origin, control_plane, findings)];
        for (name, origin, entries) in named(pools, findings) {
            all.push(pool(Some(name), origin, entries, findings));
        }
        drop_repeated_nodes(&mut all, findings);
        Self { settings: settings.tree, block, pools: all, sources }
    }

    fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let pools = self
            .pools
            .iter_mut()
            .flat_map(|pool| std::iter::once(&mut pool.block).chain(pool.nodes.iter_mut().map(|node| &mut node.block)));
        std::iter::once(&mut self.block).chain(pools)
    }

    /// Reads the local side of every layer's own `files`, `hooks` and `host`.
    pub fn read_files(&mut self, store: &mut Store, findings: &mut Vec<Finding>) {
        for entry in self.blocks_mut().flatten() {
            match &*entry.key {
                "files" => entry.value = store.read_files(&entry.value, findings),
                "hooks" => store.read_hooks(&entry.value, findings),
                "host" => host::unify(&mut entry.value, store, findings),
                _ => {}
            }
        }
    }

    pub fn writes_scheduler_config(&self) -> bool {
        fn below<'a>(tree: &'a Tree, key: &str) -> Option<&'a Tree> {
            tree.get("$replace").unwrap_or(tree).get(key)
        }
        let control_plane = &self.pools[0];
        let blocks =
            [&self.block, &control_plane.block].into_iter().chain(control_plane.nodes.iter().map(|node| &node.block));
        let mut components = blocks.flatten().filter(|entry| entry.key == "components");
        components.any(|entry| below(&entry.value, "kube-scheduler").and_then(|it| below(it, "config")).is_some())
    }
}

fn into_entries(mut tree: Tree) -> Vec<Entry> {
    std::mem::take(tree.entries_mut())
}

/// The entries of one mapping that several files write. `None` if the last word on it is `$unset`.
fn contents(writings: Vec<Entry>, findings: &mut Vec<Finding>) -> Option<Vec<Entry>> {
    let mut all = Some(Vec::new());
    for entry in writings {
        match Written::read(&entry.value) {
            Ok(Written::Unset) => all = None,
            Ok(Written::Replace(value)) if value.is_map() => all = Some(value.entries().to_vec()),
            Ok(Written::Value(value)) if value.is_map() => {
                all.get_or_insert_default().extend(into_entries(entry.value))
            }
            Ok(Written::Value(_) | Written::Replace(_)) => findings.push(shape::wrong_shape(&entry, "a mapping")),
            Ok(_) => {
                let message =
                    format!("`{}` is a mapping, and takes no operator but `$replace` and `$unset`", entry.key);
                findings.push(INVALID_OPERATOR.error(&entry.origin, message).help("write its keys directly"));
            }
            Err(finding) => findings.push(*finding),
        }
    }
    all
}

/// The members of a mapping from names to mappings, in the order first written.
fn named(writings: Vec<Entry>, findings: &mut Vec<Finding>) -> Vec<(String, Origin, Vec<Entry>)> {
    let mut index_of = HashMap::new();
    let mut members: Vec<Vec<Entry>> = Vec::new();
    for entry in contents(writings, findings).unwrap_or_default() {
        if entry.value.entry("$unset").is_some() && !index_of.contains_key(&entry.key) {
            findings.extend(mistyped_unset(&entry, members.iter().map(|writings| writings[0].key.as_str())));
        }
        let index = *index_of.entry(entry.key.clone()).or_insert(members.len());
        if index == members.len() {
            members.push(Vec::new());
        }
        members[index].push(entry);
    }
    let member = |writings: Vec<Entry>| {
        let last = writings.last()?;
        Some((last.key.clone(), last.origin.clone(), contents(writings, findings)?))
    };
    members.into_iter().filter_map(member).collect()
}

fn pool(name: Option<String>, origin: Origin, entries: Vec<Entry>, findings: &mut Vec<Finding>) -> Pool {
    let (nodes, entries) = entries.into_iter().partition(|entry| entry.key == "nodes");
    let holder = name.as_ref().map_or("`controlPlane`".to_owned(), |name| format!("pool `{name}`"));
    let block = block(entries, Layer::Pool, &holder, "nodes", findings);
    let nodes = named(nodes, findings);
    let member = |(name, origin, entries): (String, Origin, Vec<Entry>)| Member {
        block: self::block(entries, Layer::Node, &format!("node `{name}`"), "address", findings),
        name,
        origin: Origin { layer: Layer::Node, ..origin },
    };
    let nodes = nodes.into_iter().map(member).collect();
    Pool { name, origin, block, nodes }
}

fn block(entries: Vec<Entry>, layer: Layer, holder: &str, own_key: &str, findings: &mut Vec<Finding>) -> Block {
    let mut block = Block::new();
    for entry in entries {
        let key = entry.key.as_str();
        if key == own_key || LAYERED_KEYS.contains(&key) {
            block.push(Entry { origin: Origin { layer, ..entry.origin }, value: entry.value.in_layer(layer), ..entry });
        } else if CLUSTER_WIDE_KEYS.contains(&key) {
            let help = match key {
                "featureGates" => "here, write `feature-gates` under a component's `flags`",
                _ => "move it to the top level of the file",
            };
            let message = format!("`{key}` holds for the whole cluster, and does not fit on {holder}");
            findings.push(WRONG_LAYER.error(&entry.origin, message).setting(key).help(help));
        } else {
            findings.push(shape::unknown_key(&entry, holder, &[&[own_key], LAYERED_KEYS].concat()));
        }
    }
    block
}

fn drop_repeated_nodes(pools: &mut [Pool], findings: &mut Vec<Finding>) {
    let mut first_seen: HashMap<String, Origin> = HashMap::new();
    for pool in pools {
        pool.nodes.retain(|node| {
            let Some(first) = first_seen.insert(node.name.clone(), node.origin.clone()) else { return true };
            let finding = DUPLICATE_SETTING.error(&node.origin, format!("node `{}` is in two pools", node.name));
            let help = "keep it in one; `{$unset: true}` takes a node out of an extended file's pool";
            findings.push(finding.setting(&node.name).related(&first, "it is also here").help(help));
            false
        });
    }
}
