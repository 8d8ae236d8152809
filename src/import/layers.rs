//! Lifts what nodes share to their pool or the cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use crate::catalog::Component;
use crate::model::Role;
use crate::source::{Layer, Origin, is_within};

/// Settings that are about one node even where there is only one.
const PERSONAL: [&str; 7] = [
    "/address",
    "/components/kube-apiserver/flags/advertise-address",
    "/components/kubelet/config/providerID",
    "/components/kubelet/flags/node-ip",
    "/components/kubelet/flags/provider-id",
    "/components/etcd/flags/name",
    "/ssh/host",
];

#[derive(Clone, Debug)]
pub struct Value {
    /// Null takes away what kubeadm gives.
    pub json: Json,
    pub origin: Origin,
}

/// All that must be said for a node or a layer, by JSON pointer below its block. What is absent is kubeadm's.
pub type State = BTreeMap<String, Value>;

pub struct Member {
    pub name: String,
    pub role: Role,
    pub pool: Option<String>,
    /// An index into the input's groups.
    pub group: usize,
    pub state: State,
    /// What the node gets from an empty file, by the same keys.
    pub defaults: BTreeMap<String, Json>,
}

/// The cluster's layer, for those components of which it is known and need not be worked out.
#[derive(Default)]
pub struct Pinned {
    pub components: BTreeSet<Component>,
    pub state: State,
}

pub struct Pool<'a> {
    /// `None` for the control plane.
    pub name: Option<&'a str>,
    pub state: State,
    pub members: Vec<&'a Member>,
}

/// The component whose block a key is in, and the rest of the key.
pub fn component_of(key: &str) -> Option<(Component, &str)> {
    let rest = key.strip_prefix("/components/")?;
    let (name, below) = rest.split_at(rest.find('/')?);
    Some((Component::named(name)?, below))
}

impl Member {
    /// Whether a key means anything to this node.
    pub fn takes(&self, key: &str) -> bool {
        self.role == Role::ControlPlane || component_of(key).is_none_or(|(component, _)| !component.is_static_pod())
    }

    fn is_personal(&self, key: &str, value: &Value) -> bool {
        let address = self.state.get("/address").map(|it| it.json.get(0).unwrap_or(&it.json)).and_then(Json::as_str);
        PERSONAL.contains(&key) || address.is_some_and(|address| value.json.to_string().contains(address))
    }

    fn likeness(&self) -> BTreeMap<&str, String> {
        let shared = self.state.iter().filter(|(key, value)| !self.is_personal(key, value) && !is_within(key, "/ssh"));
        shared.map(|(key, value)| (key.as_str(), value.json.to_string())).collect()
    }
}

/// Puts workers that have no pool in one for each set of equal settings. A lone one joins the nearest.
pub fn assign_pools(members: &mut [Member]) {
    let mut sets: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, member) in members.iter().enumerate().filter(|(_, it)| it.role == Role::Worker && it.pool.is_none()) {
        sets.entry(member.likeness()).or_default().push(index);
    }
    let mut sets: Vec<_> = sets.into_iter().collect();
    sets.sort_by_key(|(likeness, set)| (std::cmp::Reverse(set.len()), likeness.len(), set[0]));
    let pools = sets.iter().filter(|(_, set)| set.len() > 1).count().max(1);
    let mut chosen = Vec::new();
    for (own, set) in &sets {
        let distance = |&pool: &usize| {
            let other = &sets[pool].0;
            own.keys().chain(other.keys()).filter(|key| own.get(*key) != other.get(*key)).count()
        };
        let pool = (0..pools).min_by_key(distance).unwrap_or_default();
        chosen.extend(set.iter().map(|&index| (index, pool)));
    }
    for (index, pool) in chosen {
        members[index].pool = Some(if pool == 0 { "workers".to_owned() } else { format!("workers-{}", pool + 1) });
    }
}

/// The state of the cluster's layer, and that of each pool with the cluster's in it.
pub fn lift<'a>(members: &'a [Member], pinned: &Pinned, is_running: bool) -> (State, Vec<Pool<'a>>) {
    let mut pools: Vec<Pool> = Vec::new();
    for member in members {
        let name = (member.role == Role::Worker).then(|| member.pool.as_deref().unwrap_or("workers"));
        match pools.iter_mut().find(|pool| pool.name == name) {
            Some(pool) => pool.members.push(member),
            None => pools.push(Pool { name, state: State::new(), members: vec![member] }),
        }
    }
    let keys: BTreeSet<&String> = members.iter().flat_map(|it| it.state.keys()).chain(pinned.state.keys()).collect();
    let mut cluster = State::new();
    for key in keys {
        let mut takers: Vec<&mut Pool> = pools.iter_mut().filter(|pool| pool.members[0].takes(key)).collect();
        let component = component_of(key).filter(|(_, below)| *below != "/patches").map(|(component, _)| component);
        let is_pinned = component.is_some_and(|component| pinned.components.contains(&component));
        let mut usual: Vec<Option<&Value>> = takers.iter().map(|pool| usual(&pool.members, key)).collect();
        let shared = match component {
            _ if is_pinned => pinned.state.get(key),
            Some(Component::Proxy) => members.iter().find_map(|member| member.state.get(key)),
            _ if ["/labels", "/taints", "/kubeadm"].iter().any(|it| is_within(key, it)) => None,
            _ if usual.iter().any(Option::is_none) => None,
            _ => commonest(usual.iter().copied()),
        };
        if is_running && is_pinned && component.is_some_and(Component::is_static_pod) {
            // kubeadm's ConfigMap holds the control plane's layer too, but knows of nothing that is taken away.
            usual.iter_mut().for_each(|it| *it = shared.or(it.filter(|value| value.json.is_null())));
        }
        for (pool, usual) in takers.iter_mut().zip(usual) {
            let is_split = usual.is_none() && pool.members.iter().any(|member| member.state.contains_key(key));
            let value = if is_split || component == Some(Component::Proxy) { shared } else { usual };
            pool.state.extend(value.map(|value| (key.clone(), value.clone())));
        }
        cluster.extend(shared.map(|value| (key.clone(), value.clone())));
    }
    (cluster, pools)
}

/// The value that most of these nodes have, unless it was written for one node alone.
fn usual<'a>(members: &[&'a Member], key: &str) -> Option<&'a Value> {
    let values = || members.iter().map(|member| member.state.get(key).filter(|value| !member.is_personal(key, value)));
    let value = commonest(values())?;
    let count = values().flatten().filter(|other| other.json == value.json).count();
    (count * 2 > members.len() && (count > 1 || value.origin.layer != Layer::Node)).then_some(value)
}

fn commonest<'a>(values: impl Iterator<Item = Option<&'a Value>>) -> Option<&'a Value> {
    let mut counts: BTreeMap<String, (usize, &Value)> = BTreeMap::new();
    values.flatten().for_each(|value| counts.entry(value.json.to_string()).or_insert((0, value)).0 += 1);
    counts.into_values().max_by_key(|(count, _)| *count).map(|(_, value)| value)
}
