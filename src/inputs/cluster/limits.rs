//! Refuses a cluster file that would take too long, or too much memory, to resolve.

use super::read::{Block, Layout, NodeSettings, Pool};
use crate::catalog::Component;
use crate::finding::{Finding, MALFORMED};
use crate::model::Role;
use crate::source::{Entry, Origin, Tree};

const MAX_NODES: usize = 20_000;
const MAX_CONTROL_PLANE: usize = 100;
const MAX_POOLS: usize = 2_000;
/// Nodes that are resolved by themselves.
const MAX_OWN_NODES: usize = 10_000;
/// Of the top level, of one pool or of one node.
const MAX_LAYER_VALUES: usize = 10_000;
/// Values, counted each time that they are worked out for a pool or a node.
const MAX_APPLIED_VALUES: usize = 5_000_000;
/// Text weighs one value more for each stretch of this length.
const BYTES_PER_VALUE: usize = 100;

/// The keys that give a node a resolution of its own.
pub const OWN_KEYS: [&str; 4] = ["components", "files", "host", "kubeadm"];

type Verdict = Result<(), Box<Finding>>;

/// Comes before [`Layout::read`], which merges the top level.
pub fn check_top_level(documents: &[Tree]) -> Verdict {
    let entries = documents.iter().flat_map(Tree::entries);
    check_layer(entries.filter(|entry| !matches!(&*entry.key, "controlPlane" | "pools")), "the top level")
}

pub fn check(layout: &Layout) -> Verdict {
    let members = || layout.pools.iter().flat_map(|pool| &pool.nodes);
    let own = members().filter(|node| node.block.iter().any(|entry| OWN_KEYS.contains(&&*entry.key)));
    at_most(layout.pools[1..].iter().map(|pool| &pool.origin), MAX_POOLS, "pools")?;
    at_most(layout.pools[0].nodes.iter().map(|node| &node.origin), MAX_CONTROL_PLANE, "control-plane nodes")?;
    at_most(members().map(|node| &node.origin), MAX_NODES, "nodes")?;
    at_most(
        own.map(|node| &node.origin),
        MAX_OWN_NODES,
        "nodes with `components`, `files`, `host` or `kubeadm` of their own",
    )?;
    let mut applied = 0;
    layout.pools.iter().try_for_each(|pool| check_pool(&layout.block, pool, &mut applied))
}

fn check_pool(cluster: &Block, pool: &Pool, applied: &mut usize) -> Verdict {
    let mut spend = |values: usize, at: &Origin| {
        *applied += values;
        let message =
            || format!("with each node's share of the layers, the file has more than {MAX_APPLIED_VALUES} values");
        if *applied > MAX_APPLIED_VALUES { refuse(at, message()) } else { Ok(()) }
    };
    let weigh = |entries: &mut dyn Iterator<Item = &Entry>, keys: &[&str]| -> usize {
        entries.filter(|entry| keys.contains(&&*entry.key)).map(|entry| weight_for(pool.role(), entry)).sum()
    };
    check_layer(&pool.block, "this pool")?;
    let [per_group, per_node] =
        [&OWN_KEYS[..], &NodeSettings::KEYS].map(|keys| weigh(&mut cluster.iter().chain(&pool.block), keys));
    spend(per_group + per_node, &pool.origin)?;
    for node in &pool.nodes {
        check_layer(&node.block, "this node")?;
        let own = weigh(&mut node.block.iter(), &OWN_KEYS);
        let shared = if own > 0 || pool.role() == Role::ControlPlane { per_group } else { 0 };
        spend(own + shared + per_node, &node.origin)?;
    }
    Ok(())
}

/// A worker is resolved for its kubelet alone.
fn weight_for(role: Role, entry: &Entry) -> usize {
    if role == Role::Worker && entry.key == "components" && entry.value.get("$replace").is_none() {
        return 1 + entry.value.get(Component::Kubelet.name()).map_or(0, weight);
    }
    weight(&entry.value)
}

fn weight(tree: &Tree) -> usize {
    let keys: usize = tree.entries().iter().map(|entry| entry.key.len() / BYTES_PER_VALUE).sum();
    1 + keys + tree.text().map_or(0, str::len) / BYTES_PER_VALUE + tree.children().map(weight).sum::<usize>()
}

fn check_layer<'a>(entries: impl IntoIterator<Item = &'a Entry>, layer: &str) -> Verdict {
    let mut values = 0;
    for entry in entries {
        values += weight(&entry.value);
        if values > MAX_LAYER_VALUES {
            return refuse(&entry.origin, format!("the settings of {layer} hold more than {MAX_LAYER_VALUES} values"));
        }
    }
    Ok(())
}

fn at_most<'a>(mut origins: impl Iterator<Item = &'a Origin>, limit: usize, what: &str) -> Verdict {
    origins.nth(limit).map_or(Ok(()), |extra| refuse(extra, format!("the cluster has more than {limit} {what}")))
}

fn refuse(at: &Origin, message: String) -> Verdict {
    Err(MALFORMED.error(at, message).into())
}
