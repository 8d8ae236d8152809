//! Turns the layers into the cluster file's own words: its keys in order, and an operator where one is needed.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::layers::{Member, Pool, State, Value, component_of};
use super::notes::Notes;
use super::values::default_map;
use super::yaml::{self, Comments};
use crate::catalog::{Component, Facts, go};
use crate::inputs::cluster::API_VERSION;
use crate::source::{Origin, Tree, pointer_join, pointer_keys};

/// Keys in the order that they are written in. Any other comes after these, by name.
const ORDER: &str = "name kubernetes endpoint certSANs certs backups network proxy cloudProvider featureGates address \
                     ssh labels taints host kubeadm components kube-apiserver kube-controller-manager kube-scheduler \
                     etcd kubelet kube-proxy flags config env volumes patches";

pub struct Document<'a> {
    pub facts: &'a BTreeMap<Component, &'static Facts>,
    pub members: &'a [Member],
}

impl Document<'_> {
    pub fn write(&self, top: &State, cluster: &State, pools: &[Pool], heading: &str, notes: &Notes) -> String {
        let mut first = self.layer(&State::new(), cluster, &self.members.iter().collect::<Vec<_>>());
        self.use_owners(&mut first);
        first.extend(top.clone());
        let mut all = in_order("", first);
        for pool in pools {
            let at = pool.name.map_or("/controlPlane".to_owned(), |name| pointer_join("/pools", name));
            all.extend(in_order(&at, self.layer(cluster, &pool.state, &pool.members)));
            for member in &pool.members {
                let at = pointer_join(&format!("{at}/nodes"), &member.name);
                all.push((at.clone(), Value { json: json!({}), origin: Origin::default() }));
                all.extend(in_order(&at, self.layer(&pool.state, &member.state, &[member])));
            }
        }
        let mut tree = Tree::from_json(&json!({"apiVersion": API_VERSION, "kind": "Cluster"}), &Origin::default());
        all.iter().for_each(|(key, value)| tree.set(key, Tree::from_json(&value.json, &Origin::default())));
        let origins: Vec<(String, Origin)> = all.into_iter().map(|(key, value)| (key, value.origin)).collect();
        let mut comments = Comments::from([(String::new(), vec![heading.to_owned()])]);
        for (key, text) in notes.comments(&origins) {
            comments.entry(key.unwrap_or_default().to_owned()).or_default().push(text);
        }
        yaml::write(&tree, &comments)
    }

    /// What a layer must say to get from the weaker state to its own.
    fn layer(&self, weaker: &State, own: &State, members: &[&Member]) -> State {
        let mut said = State::new();
        for key in weaker.keys().chain(own.keys()).collect::<BTreeSet<_>>() {
            let Some(member) = members.iter().find(|member| member.takes(key)) else { continue };
            let is_fixed = component_of(key).is_some_and(|(it, _)| it == Component::Proxy) && weaker.contains_key(key);
            let [from, to] = [weaker, own].map(|state| {
                state.get(key).map(|value| &value.json).or(member.defaults.get(key)).filter(|json| !json.is_null())
            });
            let is_removal = own.get(key).is_some_and(|it| it.json.is_null()) && !weaker.contains_key(key);
            if (from != to || is_removal) && !is_fixed {
                let origin = own.get(key).map(|value| value.origin.clone()).unwrap_or_default();
                said.insert(key.clone(), Value { json: self.operation(key, from, to), origin });
            }
        }
        said
    }

    fn operation(&self, key: &str, from: Option<&Json>, to: Option<&Json>) -> Json {
        let (component, below) = component_of(key).map_or((None, key), |(it, below)| (Some(it), below));
        let defaults = || default_map(self.facts[&component?], below.strip_prefix("/config")?);
        match (below, from, to) {
            ("/volumes", Some(from), _) => edit_volumes(items(Some(from)), items(to)),
            (_, _, None) => json!({"$unset": true}),
            ("/config/profiles", None, Some(to)) if to[0]["schedulerName"] == "default-scheduler" => to.clone(),
            ("/config/profiles", _, Some(to)) | ("/patches", Some(_), Some(to)) => json!({"$replace": to}),
            (_, _, Some(Json::Object(to))) => match from.cloned().or_else(defaults) {
                Some(Json::Object(from)) if from.keys().any(|key| !to.contains_key(key)) => json!({"$replace": to}),
                _ => to.clone().into(),
            },
            (_, Some(Json::Array(from)), Some(Json::Array(to))) if component.is_some() => edit_list(from, to),
            (_, _, Some(to)) if below.starts_with("/flags/") => unquoted(to),
            (_, _, Some(to)) => to.clone(),
        }
    }

    /// Writes `featureGates`, `cloudProvider` and `network.nodeLocalDNS` in place of the values that they stand for.
    fn use_owners(&self, cluster: &mut State) {
        let mut replace = |keys: &[String], owner: &str, allows: &dyn Fn(&str, &Json) -> Option<Json>| {
            let values: Option<Vec<Json>> = keys.iter().map(|key| allows(key, &cluster.get(key)?.json)).collect();
            if let Some([json, others @ ..]) = values.as_deref()
                && others.iter().all(|other| other == json)
            {
                let origin = cluster[&keys[0]].origin.clone();
                cluster.retain(|key, _| !keys.contains(key));
                cluster.insert(owner.to_owned(), Value { json: json.clone(), origin });
            }
        };
        // These two allow no other value on any layer.
        let is_everywhere = |key: &str, json: &Json| {
            self.members
                .iter()
                .filter(|it| it.takes(key))
                .all(|it| it.state.get(key).is_some_and(|own| own.json == *json))
        };
        let providers =
            ["kubelet", "kube-controller-manager"].map(|it| format!("/components/{it}/flags/cloud-provider"));
        replace(&providers, "/cloudProvider", &|key, json| {
            (json == "external" && is_everywhere(key, json)).then(|| json.clone())
        });
        replace(&["/components/kubelet/config/clusterDNS".into()], "/network/nodeLocalDNS", &|key, json| {
            let is_link_local =
                json[0].as_str().and_then(go::parse_ip).is_some_and(|ip| ip.to_string().starts_with("169.254."));
            (is_link_local && json.get(1).is_none() && is_everywhere(key, json)).then(|| json[0].clone())
        });
        let api_server = self.members.first().into_iter().flat_map(|member| member.state.keys());
        for gate in api_server.filter_map(|key| key.strip_prefix("/components/kube-apiserver/flags/feature-gates/")) {
            let key = |(component, facts): (&Component, &&Facts)| {
                let map = if component.is_static_pod() { "flags/feature-gates" } else { "config/featureGates" };
                facts.gate(gate).map(|_| format!("/components/{component}/{map}/{gate}"))
            };
            let keys: Vec<String> = self.facts.iter().filter_map(key).collect();
            replace(&keys, &format!("/featureGates/{gate}"), &|_, json| json.is_boolean().then(|| json.clone()));
        }
    }
}

fn in_order(at: &str, state: State) -> Vec<(String, Value)> {
    let rank = |key: String| (ORDER.split(' ').position(|it| it == key).unwrap_or(usize::MAX), key);
    let mut entries: Vec<_> = state.into_iter().collect();
    entries.sort_by_cached_key(|(pointer, _)| {
        let depth = if component_of(pointer).is_some() { 3 } else { 1 };
        pointer_keys(pointer).take(depth).map(rank).collect::<Vec<_>>()
    });
    entries.into_iter().map(|(pointer, value)| (format!("{at}{pointer}"), value)).collect()
}

fn items(list: Option<&Json>) -> &[Json] {
    list.and_then(Json::as_array).map_or(&[], Vec::as_slice)
}

/// An edit keeps whatever a later kubeadm adds to its own list.
fn edit_list(from: &[Json], to: &[Json]) -> Json {
    let is_set = to.iter().filter_map(Json::as_str).collect::<BTreeSet<_>>().len() == to.len() && !from.is_empty();
    match (to.strip_prefix(from), to.strip_suffix(from)) {
        (Some(added), _) if is_set => json!({"$add": added}),
        (_, Some(added)) if is_set => json!({"$prepend": added}),
        _ => to.into(),
    }
}

/// Volumes merge by name and then key by key, so one that changes is taken out first.
fn edit_volumes(from: &[Json], to: &[Json]) -> Json {
    let removed: Vec<&Json> = from.iter().filter(|old| !to.contains(old)).map(|old| &old["name"]).collect();
    let added: Vec<&Json> = to.iter().filter(|new| !from.contains(new)).collect();
    match (removed.is_empty(), added.is_empty()) {
        (true, _) => json!(added),
        (_, true) => json!({"$remove": removed}),
        _ => json!({"$remove": removed, "$add": added}),
    }
}

/// A flag keeps its text, so a number or a bool needs no quotes.
fn unquoted(value: &Json) -> Json {
    let typed = value.as_str().and_then(|text| text.parse::<Json>().ok().filter(|it| format!("{it}") == text));
    typed.filter(|it| it.is_boolean() || it.is_i64()).unwrap_or_else(|| value.clone())
}
