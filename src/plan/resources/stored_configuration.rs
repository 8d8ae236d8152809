//! Keeps kubeadm's ConfigMaps in step, so that a later join or upgrade starts from the cluster file.

use serde_json::{Value as Json, json};

use super::components::kubelet::with_host_fields;
use super::components::work::staging_failed;
use super::kubeadm_addons;
use crate::catalog::Component;
use crate::kubeadm::{Inputs, Launch, convert, extra_args_pointer, launch};
use crate::model::settle::settle;
use crate::observe::{Api, Shared, document};
use crate::plan::{Action, CLUSTER, Change, Draft, KUBELET, ObjectPatch, Phase, Reader, Situation, Subject, Values};
use crate::source::{Tree, pointer_join, to_yaml};

pub fn draft(at: Situation) -> Draft {
    let mut draft = Draft::default();
    if let Some(Err(said)) = at.observed.gateway.as_ref().map(|gateway| &gateway.shared) {
        draft.report(at.gateway(), [staging_failed(said)]);
    }
    let (changes, actions) = differences(at).unwrap_or_default();
    if changes.is_empty() {
        return draft;
    }
    if let Some(note) = at.left_out("kubeadm's stored configuration") {
        return Draft::with_findings(vec![note]);
    }
    draft.changes = changes;
    draft.at_once(Phase::StoredConfiguration, [at.task(at.gateway(), actions)]);
    draft
}

/// Whichever nodes were asked for.
pub fn differences(at: Situation) -> Option<(Vec<Change>, Vec<Action>)> {
    let (api, shared) = at.shared()?;
    Some(update(api, &kubeadm_addons::to_store(at, api, shared), at.reader(Component::Kubelet)?))
}

pub fn has_cluster_change(changes: &[Change]) -> bool {
    changes.iter().any(|change| change.component == Subject::ConfigMap(CLUSTER.0))
}

/// `kubelet` reads the control plane's kubelet settings.
pub fn update(api: &Api, shared: &Shared, kubelet: Reader) -> (Vec<Change>, Vec<Action>) {
    let current = api.config(CLUSTER.0, CLUSTER.1).unwrap_or_default();
    let mut cluster = cluster_values(&current)
        .plain_changes(&cluster_values(&shared.cluster_configuration), Subject::ConfigMap(CLUSTER.0));
    for component in Component::STATIC_PODS {
        let [from, to] = [&current, &shared.cluster_configuration].map(|it| flags_given(it, component, &kubelet));
        let list = format!("{}/", extra_args_pointer(component).unwrap_or_default());
        cluster.retain(|it| {
            let flag = it.key().and_then(|key| key.strip_prefix(&list));
            flag.is_none_or(|flag| from.get(flag).is_none() || from.get(flag) != to.get(flag))
        });
    }
    let cluster_text = to_yaml(&shared.cluster_configuration.to_json());

    let current = api.config(KUBELET.0, KUBELET.1);
    let kubelet_text = with_host_fields(&kubelet, shared.kubelet_configuration.as_bytes(), current.as_ref());
    let read = |config| kubelet.read(Launch { config, ..Launch::default() });
    let kubelet = kubelet.changes(&read(current), &read(document(KUBELET.0, kubelet_text.as_bytes())));

    let (mut changes, mut actions) = (Vec::new(), Vec::new());
    for (config_map, differing, text) in [(CLUSTER, cluster, cluster_text), (KUBELET, kubelet, kubelet_text)] {
        if !differing.is_empty() {
            actions.push(Action::Patch(ObjectPatch::config_map(config_map, &text)));
            let stored =
                |change: Change| Change { component: Subject::ConfigMap(config_map.0), origin: None, ..change };
            changes.extend(differing.into_iter().map(stored));
        }
    }
    (changes, actions)
}

/// An extra argument may repeat one of kubeadm's own, or spell the same value in another way.
fn flags_given(configuration: &Tree, component: Component, kubelet: &Reader) -> Values {
    let (mut cluster, node) = (configuration.clone(), Tree::default());
    convert::to_v1beta4(&mut cluster);
    let inputs = Inputs {
        version: kubelet.wanted.version,
        cluster: &cluster,
        node: &node,
        kubelet: None,
        proxy: None,
        patches: &[],
    };
    let settings = settle(component, inputs.component_version(component), launch(&inputs, component), kubelet.catalogs);
    Reader { component, wanted: &settings, catalogs: kubelet.catalogs }.values_of(&settings)
}

/// A ClusterConfiguration by JSON pointer, with its lists of named things keyed by name.
pub fn cluster_values(configuration: &Tree) -> Values {
    let mut leaves = Values::default();
    leaves.add_leaves("", &configuration.to_json());
    let mut values = Values::default();
    for (pointer, value) in leaves.0 {
        match value {
            Json::Array(items) if items.iter().all(|item| item["name"].is_string()) => {
                items.iter().for_each(|item| add_named(&mut values, &pointer, item));
            }
            Json::Array(mut names) if pointer.ends_with("SANs") => {
                names.sort_by_key(Json::to_string);
                names.dedup();
                values.0.insert(pointer, names.into());
            }
            value => drop(values.0.insert(pointer, value)),
        }
    }
    values
}

fn add_named(values: &mut Values, list: &str, item: &Json) {
    let pointer = pointer_join(list, item["name"].as_str().unwrap_or_default());
    let mut rest = item.as_object().cloned().unwrap_or_default();
    rest.retain(|key, value| key != "name" && *value != false);
    let value = rest.remove("value").unwrap_or(rest.into());
    let all = match values.0.remove(&pointer) {
        Some(Json::Array(earlier)) => earlier.into_iter().chain([value]).collect(),
        Some(earlier) => json!([earlier, value]),
        None => value,
    };
    values.0.insert(pointer, all);
}
