//! What differs between two cluster files beside the components' settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::model::cluster::{Addon, Batch, Bundle, Cluster, Drain, HookPoint, Hooks, Node};
use crate::model::{Resolved, Role};
use crate::plan::resources::labels;
use crate::plan::{Change, Subject, Values};

pub fn of_cluster(old: (&Resolved, &Cluster), new: (&Resolved, &Cluster)) -> Vec<Change> {
    let [from, to] = [old, new].map(|(resolved, cluster)| {
        let ignored: BTreeSet<&str> = resolved.ignores.iter().map(|ignore| &*ignore.code).collect();
        values([("name", json!(cluster.name)), ("presets", json!(cluster.presets)), ("ignore", json!(ignored))])
    });
    let mut changes = from.plain_changes(&to, Subject::ClusterFile);
    let both = [old.1, new.1];
    changes.extend(order("addons", both.map(|cluster| cluster.addons.iter().map(Addon::name).collect())));
    changes.extend(order("nodes", both.map(|cluster| cluster.nodes.iter().map(|node| node.name.clone()).collect())));
    changes
}

/// Names the first place at which what both files have comes in another order, and so is changed in another.
fn order(what: &str, [old, new]: [Vec<String>; 2]) -> Option<Change> {
    let [in_old, in_new] = [&old, &new].map(|names| names.iter().collect::<BTreeSet<_>>());
    let (from, to) = (old.iter().filter(|it| in_new.contains(it)), new.iter().filter(|it| in_old.contains(it)));
    let (from, to) = from.zip(to).find(|(from, to)| from != to)?;
    let [from, to] = [(from, to), (to, from)].map(|(first, second)| format!("{first} before {second}"));
    Some(Change::new(Subject::ClusterFile, format!("order of {what}"), from, to))
}

pub fn of_node(old: (&Cluster, &Node), new: (&Cluster, &Node)) -> Vec<Change> {
    let mut changes = own_values(old).plain_changes(&own_values(new), Subject::Node);
    changes.extend(hooks(&old.1.hooks, &new.1.hooks));
    changes
}

/// All that a node has, as if from nothing.
pub fn of_new_node(new: (&Cluster, &Node)) -> Vec<Change> {
    let mut changes = Values::default().plain_changes(&own_values(new), Subject::Node);
    changes.extend(hooks(&Hooks::default(), &new.1.hooks));
    changes
}

pub fn of_passthrough(old: &Bundle, new: &Bundle) -> Vec<Change> {
    let [from, to] = [old, new].map(|bundle| {
        let mut values = Values::default();
        bundle.kubeadm.iter().for_each(|(key, tree)| values.add_leaves(&format!("kubeadm /{key}"), &tree.to_json()));
        values
    });
    unquoted(&from, &to)
}

/// A script and its variables may hold anything.
fn hooks(old: &Hooks, new: &Hooks) -> Vec<Change> {
    let mut changes = Vec::new();
    for point in HookPoint::ALL {
        let [from, to] = [old, new].map(|hooks| hooks.scripts.get(&point));
        if from.map(|it| &it.text) != to.map(|it| &it.text) {
            let edited = if from.is_some() { ", edited" } else { "" };
            let (from, to) = (from.map(|it| file_name(&it.path)), to.map(|it| file_name(&it.path) + edited));
            changes.push(Change::new(Subject::Node, format!("hook {}", point.name()), from, to));
        }
    }
    let [from, to] = [old, new].map(|hooks| {
        Values(hooks.env.iter().map(|(name, value)| (format!("hook variable {name}"), json!(value))).collect())
    });
    changes.extend(unquoted(&from, &to));
    changes
}

/// Names the settings that differ, where their values may be secret.
pub fn unquoted(from: &Values, to: &Values) -> Vec<Change> {
    let change = |name: &str| {
        let word = if from.get(name).is_some() { "changed" } else { "set" };
        Change::new(Subject::Node, name, from.get(name).map(|_| "set"), to.get(name).map(|_| word))
    };
    from.differing(to).map(change).collect()
}

fn own_values((cluster, node): (&Cluster, &Node)) -> Values {
    let (ssh, rollout) = (&node.ssh, &node.rollout);
    let addresses: Vec<String> = node.addresses.iter().map(ToString::to_string).collect();
    let time = |duration: Duration| humantime::format_duration(duration).to_string();
    // The two files lie in different checkouts.
    let within = |path: &Path| path.strip_prefix(&cluster.folder).unwrap_or(path).display().to_string();
    let named = |path: &Option<PathBuf>| json!(path.as_deref().map(within));
    let batch = match rollout.batch {
        Batch::Nodes(count) => count.to_string(),
        Batch::Percent(share) => format!("{share}%"),
    };
    let drain = match rollout.drain {
        Drain::Auto => "auto",
        Drain::Always => "always",
        Drain::Never => "never",
    };
    let mut own = values([
        ("address", json!(addresses.join(","))),
        ("pool", json!(node.pool.as_deref().unwrap_or("controlPlane"))),
        ("ssh.host", json!(ssh.host.as_ref().filter(|host| addresses.first() != Some(host)))),
        ("ssh.user", json!(ssh.user)),
        ("ssh.port", json!(ssh.port)),
        ("ssh.jump", json!(ssh.jump)),
        ("ssh.identityFile", named(&ssh.identity_file)),
        ("ssh.configFile", named(&ssh.config_file)),
        ("rollout.batch", json!(batch)),
        ("rollout.drain", json!(drain)),
        ("rollout.drainTimeout", json!(time(rollout.drain_timeout))),
        ("rollout.timeout", json!(time(rollout.timeout))),
        ("hooks.timeout", json!(node.hooks.timeout.map(time))),
    ]);
    let labels = node.labels.iter().map(|(key, value)| (format!("label {key}"), value.clone().into()));
    let taints =
        node.taints.iter().flatten().map(|it| (format!("taint {}", labels::name(it)), it.value.clone().into()));
    own.0.extend(labels.chain(taints));
    if node.role == Role::ControlPlane && node.taints.is_none() {
        own.0.insert(format!("taint {}:NoSchedule", labels::CONTROL_PLANE), "".into());
    }
    own
}

fn values<const N: usize>(pairs: [(&str, Json); N]) -> Values {
    let mut values = Values::default();
    pairs.iter().for_each(|(name, value)| values.add_leaves(name, value));
    values
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
