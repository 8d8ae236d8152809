//! Compares two cluster files, with no cluster at hand.

mod diff_lines;
mod diffs;
mod files;
mod nodes;
mod uncompared;
mod written;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

pub use diffs::FileDiff;
pub use written::IdleEdit;

use self::nodes::Comparer;
use super::codes::{ETCD_VERSION, UNLISTED_NODE};
use super::config_maps::{CLUSTER, cluster_values};
use super::variants::Stock;
use super::{Action, Change, Plan, Task, offline_layout, risks, rollout, upgrade};
use crate::catalog::Component;
use crate::resolve::cluster::{Cluster, Node};
use crate::resolve::{Resolved, Role};
use crate::source::Origin;

/// With the pool's name after it, the component of a change to a pool that has no nodes.
pub const EMPTY_POOL: &str = "empty pool ";

/// The steps name only what would restart. The rest depends on the nodes.
pub fn against(old: (&Resolved, &Cluster), new: (&Resolved, &Cluster), selected: &BTreeSet<String>) -> Plan {
    let mut plan = Plan { cluster: new.1.name.clone(), ..Plan::default() };
    plan.changes = offline_layout::of_cluster(old, new);
    let mut old_nodes: BTreeMap<&str, &Node> = old.1.nodes.iter().map(|node| (&*node.name, node)).collect();
    let mut comparer = Comparer::new(old, new);
    let (mut workers, mut restarts_proxy) = (Vec::new(), false);
    for node in &new.1.nodes {
        let was = old_nodes.remove(&*node.name);
        if !selected.contains(&node.name) {
            continue;
        }
        let on_node = |change: Change| Change { node: Some(node.name.clone()), ..change };
        let Some(was) = was else {
            let difference = comparer.added(node);
            comparer.diffs.show_on_node(&difference.diffs, node);
            plan.changes.push(on_node(Change::new("node", "membership", None::<&str>, "added")));
            plan.changes.extend(difference.changes.into_iter().map(on_node));
            continue;
        };
        let difference = comparer.edited(was, node);
        comparer.diffs.show_on_node(&difference.diffs, node);
        plan.changes.extend(difference.changes.into_iter().map(on_node));
        plan.changes.extend(super::http_proxy::against((old.1, was), (new.1, node)).into_iter().map(on_node));
        plan.findings.extend(difference.findings.into_iter().map(|finding| risks::on(finding, node)));
        plan.findings.extend(risks::offline::of_node(was, node));
        restarts_proxy |= difference.restarts.contains(&Component::Proxy);
        let task = restarting(node, difference.restarts.iter().copied().filter(|it| *it != Component::Proxy));
        match node.role {
            _ if task.actions.is_empty() => {}
            Role::ControlPlane => plan.stages.push(vec![task]),
            Role::Worker => workers.push((node, task)),
        }
    }
    plan.stages.extend(rollout::worker_stages(new.1, workers));
    plan.stages
        .extend(new.1.nodes.first().filter(|_| restarts_proxy).map(|it| vec![restarting(it, [Component::Proxy])]));
    plan.changes.extend(of_empty_pools(old.1, new.1, &mut comparer));
    plan.diffs = comparer.diffs.finish();

    let [from, to] = [old.1, new.1].map(|cluster| cluster_values(&cluster.cluster_configuration));
    let stored = from.plain_changes(&to, CLUSTER.0);
    plan.changes.extend(stored.into_iter().filter(|change| !change.setting.contains("/extra")));
    let [from, to] = [old.1, new.1].map(|cluster| cluster.auto_renew.as_ref().map(|_| "monthly"));
    let timed =
        new.1.nodes.iter().filter(|it| from != to && it.role == Role::ControlPlane && selected.contains(&it.name));
    let timer = Change { origin: new.1.auto_renew.clone(), ..Change::new("node", "renewal timer", from, to) };
    plan.changes.extend(timed.map(|node| Change { node: Some(node.name.clone()), ..timer.clone() }));
    let [from, to] = [old.1, new.1].map(|cluster| Stock::CoreDns.is_wanted(&cluster.skipped_addons));
    plan.changes.extend((from != to).then(|| Change::new(Stock::CoreDns.name(), "enabled", from, to)));
    plan.changes.extend(super::addons::against(old.1, new.1));
    plan.findings.extend(risks::offline::of_cluster(old, new));
    if old.0.version != new.0.version {
        // `upgrade` takes other steps than these, and has its own rules for etcd's.
        plan.stages.clear();
        plan.findings.retain(|finding| *finding.code != ETCD_VERSION);
        plan.findings.extend(upgrade::foresee(old, new, selected));
    }
    for node in old_nodes.into_values() {
        let note = UNLISTED_NODE.note(&Origin::default(), "the new file lacks nodes; `apply` leaves them as they are");
        plan.findings.push(risks::on(note, node));
        let change = Change::new("node", "membership", "listed", "left in the cluster");
        plan.changes.push(Change { node: Some(node.name.clone()), ..change });
    }
    plan.findings.extend(uncompared::notes(old.1, new.1));
    if plan.changes.is_empty() {
        plan.idle_edits = written::edits(old.1, new.1);
    }
    Plan { findings: risks::merge(plan.findings), ..plan }
}

impl Plan {
    /// How many secrets a comparison of two files could not see.
    pub fn uncompared_secrets(&self) -> usize {
        self.findings.iter().filter(|finding| finding.code.name == "secret-unknown").count()
    }

    /// With the keys that only a comparison of two files has.
    pub fn to_offline_json(&self) -> Json {
        let mut plan = self.to_json();
        plan["diffs"] = json!(self.diffs);
        plan["idleEdits"] = json!(self.idle_edits);
        plan
    }
}

/// What changes for the nodes that such pools may get. Nothing restarts for it, and nothing is at risk.
fn of_empty_pools<'a>(old: &'a Cluster, new: &'a Cluster, comparer: &mut Comparer<'a>) -> Vec<Change> {
    let in_pool = |pool: &Node, change: Change| {
        let setting = match &*change.component {
            "node" => change.setting.clone(),
            component => format!("{component} {}", change.setting),
        };
        Change { component: format!("{EMPTY_POOL}{}", pool.name), setting, ..change }
    };
    let [old_pools, new_pools] = [old, new].map(|cluster| {
        cluster.nodes.iter().chain(&cluster.empty_pools).map(|it| it.pool.as_deref()).collect::<BTreeSet<_>>()
    });
    let mut changes = Vec::new();
    for pool in &new.empty_pools {
        if !old_pools.contains(&pool.pool.as_deref()) {
            changes.push(in_pool(pool, Change::new("node", "membership", None::<&str>, "added")));
        }
        let difference = match old.empty_pools.iter().find(|was| was.pool == pool.pool) {
            Some(was) => comparer.edited(was, pool),
            None => comparer.added(pool),
        };
        comparer.diffs.show_on_pool(&difference.diffs, pool);
        // kube-proxy is the same in every pool, and the heading names the pool.
        let is_own = |it: &Change| it.component != Component::Proxy.name() && it.setting != "pool";
        changes.extend(difference.changes.into_iter().filter(is_own).map(|change| in_pool(pool, change)));
    }
    for was in old.empty_pools.iter().filter(|was| !new_pools.contains(&was.pool.as_deref())) {
        changes.push(in_pool(was, Change::new("node", "membership", "listed", None::<&str>)));
    }
    changes
}

fn restarting(node: &Node, components: impl IntoIterator<Item = Component>) -> Task {
    let actions = components.into_iter().map(|component| Action::Restart { component }).collect();
    Task { node: node.name.clone(), actions, ..Task::default() }
}
