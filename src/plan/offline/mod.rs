//! Compares two cluster files, with no cluster at hand.

mod diff_lines;
mod diffs;
mod files;
mod host;
mod layout;
mod nodes;
mod uncompared;
mod written;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use self::nodes::Comparer;
use super::codes::{ETCD_VERSION, UNLISTED_NODE};
use super::resources::kubeadm_addons::KubeadmAddon;
use super::resources::stored_configuration::cluster_values;
use super::resources::{self, addons};
use super::{Action, CLUSTER, Change, Draft, Phase, Plan, SettingName, Subject, Task, risks, upgrade};
use crate::catalog::Component;
use crate::model::cluster::{Cluster, Node};
use crate::model::{Resolved, Role};
use crate::source::Origin;

/// The steps name only what would restart. The rest depends on the nodes.
pub fn against(old: (&Resolved, &Cluster), new: (&Resolved, &Cluster), selected: &BTreeSet<String>) -> Plan {
    let mut draft = Draft::default();
    draft.changes = layout::of_cluster(old, new);
    let mut old_nodes: BTreeMap<&str, &Node> = old.1.nodes.iter().map(|node| (&*node.name, node)).collect();
    let mut comparer = Comparer::new(old, new);
    let (mut tasks, mut restarts_proxy) = (Vec::<(&Node, Task)>::new(), false);
    for node in &new.1.nodes {
        let was = old_nodes.remove(&*node.name);
        if !selected.contains(&node.name) {
            continue;
        }
        let on_node = |change: Change| change.on(node);
        let Some(was) = was else {
            let difference = comparer.added(node);
            comparer.diffs.show_on_node(&difference.diffs, node);
            draft.changes.push(on_node(Change::new(Subject::Node, "membership", None::<&str>, "added")));
            draft.changes.extend(difference.changes.into_iter().map(on_node));
            continue;
        };
        let difference = comparer.edited(was, node);
        comparer.diffs.show_on_node(&difference.diffs, node);
        draft.changes.extend(difference.changes.into_iter().map(on_node));
        for resource in resources::HOST {
            draft.changes.extend(resource.against((old.1, was), (new.1, node)).into_iter().map(on_node));
        }
        draft.report(node, difference.findings);
        draft.findings.extend(risks::offline::of_node(was, node));
        restarts_proxy |= difference.restarts.contains(&Component::Proxy);
        let task = restarting(node, difference.restarts.iter().copied().filter(|it| *it != Component::Proxy));
        tasks.push((node, task));
    }
    draft.changes.extend(of_empty_pools(old.1, new.1, &mut comparer));

    let [from, to] = [old.1, new.1].map(|cluster| cluster_values(&cluster.cluster_configuration));
    let stored = from.plain_changes(&to, Subject::ConfigMap(CLUSTER.0));
    draft.changes.extend(stored.into_iter().filter(|change| change.key().is_none_or(|key| !key.contains("/extra"))));
    let [from, to] = [old.1, new.1].map(|cluster| cluster.auto_renew.as_ref().map(|_| "monthly"));
    let renewal = Change { origin: new.1.auto_renew.clone(), ..Change::new(Subject::Node, "renewal timer", from, to) };
    let backups = host::of_backups(old.1.backups.as_ref(), new.1.backups.as_ref());
    for timer in (from != to).then_some(renewal).into_iter().chain(backups) {
        let timed = new.1.nodes.iter().filter(|it| it.role == Role::ControlPlane && selected.contains(&it.name));
        draft.changes.extend(timed.map(|node| timer.clone().on(node)));
    }
    let [from, to] = [old.1, new.1].map(|cluster| KubeadmAddon::CoreDns.is_wanted(&cluster.skipped_addons));
    if from != to {
        draft.changes.push(Change::new(Subject::CoreDns, SettingName::Enabled, from, to));
    }
    draft.changes.extend(addons::against(old.1, new.1));
    draft.findings.extend(risks::offline::of_cluster(old, new));
    if old.0.version == new.0.version {
        let (control_plane, workers): (Vec<_>, Vec<_>) =
            tasks.into_iter().partition(|it| it.0.role == Role::ControlPlane);
        draft.in_turn(Phase::ControlPlane, control_plane.into_iter().map(|(_, task)| task));
        draft.in_batches(Phase::Workers, new.1, workers);
        if restarts_proxy {
            draft.at_once(Phase::KubeProxy, [restarting(&new.1.nodes[0], [Component::Proxy])]);
        }
    } else {
        // `upgrade` takes other steps than these, and has its own rules for etcd's.
        draft.findings.retain(|finding| *finding.code != ETCD_VERSION);
        draft.findings.extend(upgrade::foresee(old, new, selected));
    }
    for node in old_nodes.into_values() {
        let note = UNLISTED_NODE.note(&Origin::default(), "the new file lacks nodes; `apply` leaves them as they are");
        draft.report(node, [note]);
        let change = Change::new(Subject::Node, "membership", "listed", "left in the cluster");
        draft.changes.push(change.on(node));
    }
    draft.findings.extend(uncompared::notes(old.1, new.1));
    let idle_edits = if draft.changes.is_empty() { written::edits(old.1, new.1) } else { Vec::new() };
    let mut plan = Plan { diffs: comparer.diffs.finish(), idle_edits, ..draft.into_plan(new.1) };
    plan.drop_ignored(&new.0.ignores);
    plan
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
        let setting = match &change.component {
            Subject::Node => change.setting.clone(),
            component => format!("{component} {}", change.setting).into(),
        };
        Change { component: Subject::EmptyPool(pool.name.clone()), setting, ..change }
    };
    let [old_pools, new_pools] = [old, new].map(|cluster| {
        cluster.nodes.iter().chain(&cluster.empty_pools).map(|it| it.pool.as_deref()).collect::<BTreeSet<_>>()
    });
    let mut changes = Vec::new();
    for pool in &new.empty_pools {
        if !old_pools.contains(&pool.pool.as_deref()) {
            changes.push(in_pool(pool, Change::new(Subject::Node, "membership", None::<&str>, "added")));
        }
        let difference = match old.empty_pools.iter().find(|was| was.pool == pool.pool) {
            Some(was) => comparer.edited(was, pool),
            None => comparer.added(pool),
        };
        comparer.diffs.show_on_pool(&difference.diffs, pool);
        // kube-proxy is the same in every pool, and the heading names the pool.
        let is_own = |it: &Change| it.component != Subject::Component(Component::Proxy) && it.key() != Some("pool");
        changes.extend(difference.changes.into_iter().filter(is_own).map(|change| in_pool(pool, change)));
    }
    for was in old.empty_pools.iter().filter(|was| !new_pools.contains(&was.pool.as_deref())) {
        changes.push(in_pool(was, Change::new(Subject::Node, "membership", "listed", None::<&str>)));
    }
    changes
}

fn restarting(node: &Node, components: impl IntoIterator<Item = Component>) -> Task {
    let actions = components.into_iter().map(|component| Action::Restart { component }).collect();
    Task { node: node.name.clone(), actions, ..Task::default() }
}
