//! Compares two cluster files, with no cluster at hand.

use std::collections::{BTreeMap, BTreeSet};

use super::codes::UNLISTED_NODE;
use super::config_maps::{CLUSTER, cluster_values};
use super::values::Reader;
use super::variants::Stock;
use super::{Action, Change, Plan, Task, offline_layout, risks, rollout};
use crate::catalog::Component;
use crate::resolve::cluster::{Cluster, Node};
use crate::resolve::{Resolved, Role};
use crate::source::Origin;

/// What differs between an old and a new group of nodes.
#[derive(Default)]
struct Difference {
    changes: Vec<Change>,
    restarts: BTreeSet<Component>,
    findings: Vec<crate::finding::Finding>,
}

/// The steps name only what would restart. The rest depends on the nodes.
pub fn against(old: (&Resolved, &Cluster), new: (&Resolved, &Cluster), selected: &BTreeSet<String>) -> Plan {
    let mut plan = Plan { cluster: new.1.name.clone(), ..Plan::default() };
    plan.changes = offline_layout::of_cluster(old, new);
    let mut old_nodes: BTreeMap<&str, &Node> = old.1.nodes.iter().map(|node| (&*node.name, node)).collect();
    let mut differences = BTreeMap::new();
    let (mut workers, mut restarts_proxy) = (Vec::new(), false);
    for node in &new.1.nodes {
        let was = old_nodes.remove(&*node.name);
        if !selected.contains(&node.name) {
            continue;
        }
        let on_node = |change: Change| Change { node: Some(node.name.clone()), ..change };
        let Some(was) = was else {
            plan.changes.push(on_node(Change::new("node", "membership", None::<&str>, "added")));
            continue;
        };
        let difference =
            differences.entry((was.group, node.group)).or_insert_with(|| compare((old.0, was), (new.0, node)));
        plan.changes.extend(difference.changes.iter().cloned().map(on_node));
        plan.changes.extend(super::http_proxy::against((old.1, was), (new.1, node)).into_iter().map(on_node));
        plan.changes.extend(offline_layout::of_node((old.1, was), (new.1, node)).into_iter().map(on_node));
        plan.findings.extend(difference.findings.iter().map(|finding| risks::on(finding.clone(), node)));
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
        // `upgrade` takes other steps than these.
        plan.stages.clear();
    }
    for node in old_nodes.into_values() {
        let note = UNLISTED_NODE.note(&Origin::default(), "the new file lacks nodes; `apply` leaves them as they are");
        plan.findings.push(risks::on(note, node));
        let change = Change::new("node", "membership", "listed", "left in the cluster");
        plan.changes.push(Change { node: Some(node.name.clone()), ..change });
    }
    Plan { findings: risks::merge(plan.findings), ..plan }
}

fn restarting(node: &Node, components: impl IntoIterator<Item = Component>) -> Task {
    let actions = components.into_iter().map(|component| Action::Restart { component }).collect();
    Task { node: node.name.clone(), actions, ..Task::default() }
}

fn compare(old: (&Resolved, &Node), new: (&Resolved, &Node)) -> Difference {
    let mut difference = Difference::default();
    for component in Component::ALL {
        let [from, to] = [old, new].map(|(resolved, node)| {
            let wanted = resolved.groups[node.group].components.get(&component)?;
            Some(Reader { component, wanted, catalogs: resolved.catalogs })
        });
        let (Some(from), Some(to)) = (from, to) else {
            let switched = from.is_some() != to.is_some();
            difference
                .changes
                .extend(switched.then(|| Change::new(component, "enabled", from.is_some(), to.is_some())));
            continue;
        };
        let (before, after) = (from.values_of(from.wanted), to.values_of(to.wanted));
        difference.restarts.extend((before != after).then_some(component));
        difference.changes.extend(to.changes(&before, &after));
        difference.findings.extend(risks::settings::check(to, &before, &after));
        difference.findings.extend(risks::offline::of_component(to, new.1.role, &before, &after));
        if component == Component::ApiServer {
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
    let (changes, restarts) = offline_layout::of_bundle(&old.1.bundle, &new.1.bundle);
    difference.changes.extend(changes);
    difference.restarts.extend(restarts);
    difference.findings.extend(difference.restarts.contains(&Component::Etcd).then(risks::fleet::etcd_restart));
    difference
}
