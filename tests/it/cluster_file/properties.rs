use std::path::Path;

use burgee::catalog::{Catalogs, Component};
use burgee::inputs::{Input, Options, Resolution, resolve};
use burgee::source::{Layer, MemoryFiles, Source, read_documents, to_yaml};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

fn resolved(mut file: Json) -> Resolution {
    for (key, value) in [("apiVersion", "burgee/v1"), ("kind", "Cluster"), ("name", "demo"), ("kubernetes", "1.33.4")] {
        file[key] = value.into();
    }
    let text = to_yaml(&file);
    resolve(
        Input::File(Path::new("cluster.yaml"), text.as_bytes()),
        &Options::default(),
        &MemoryFiles::default(),
        Catalogs::embedded(),
    )
}

fn edit() -> impl Strategy<Value = (&'static str, Vec<&'static str>)> {
    (
        select(vec!["$add", "$prepend", "$remove", "$replace"]),
        subsequence(vec!["a", "b", "c", "d"], 1..4).prop_shuffle(),
    )
}

fn any_json() -> impl Strategy<Value = Json> {
    let words = "flags config env volumes patches files enabled name to from hostPath profiles pluginConfig args nodes address \
                 maxPods max-pods evictionHard feature-gates secure-port spec containers cluster init etcd kubelet \
                 $add $remove $replace $unset $file $secret $patch";
    let word = select(words.split_whitespace().collect::<Vec<_>>()).prop_map(String::from);
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        "(?s).{0,6}".prop_map(Json::from),
        word.clone().prop_map(Json::from)
    ];
    leaf.prop_recursive(5, 24, 3, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from),
            3 => prop::collection::vec((word.clone(), inner), 0..3).prop_map(|pairs| Json::Object(pairs.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn list_edits_do_what_they_say_and_leave_no_item_twice(edits in [edit(), edit(), edit()]) {
        let block = |index: usize| json!({"kubelet": {"config": {"allowedUnsafeSysctls": {edits[index].0: edits[index].1}}}});
        let file = json!({"components": block(0), "pools": {"web": {"components": block(1), "nodes": {"w1": {"components": block(2)}}}}});
        let mut meant: Vec<&str> = Vec::new();
        for (operator, items) in &edits {
            let others: Vec<&str> = meant.iter().copied().filter(|item| !items.contains(item)).collect();
            meant = match *operator {
                "$add" => meant.iter().chain(items.iter().filter(|item| !meant.contains(item))).copied().collect(),
                "$prepend" => [items.clone(), others].concat(),
                "$remove" => others,
                _ => items.clone(),
            };
        }
        let groups = resolved(file).resolved.unwrap().groups;
        prop_assert_eq!(&groups[1].components[&Component::Kubelet].config["/allowedUnsafeSysctls"].value, &json!(meant));
    }

    #[test]
    fn written_yaml_reads_back_as_the_same_value(value in any_json()) {
        let document = json!({"value": value});
        prop_assert_eq!(read_documents(&Source::new("f", &to_yaml(&document)), Layer::Cluster).unwrap()[0].to_json(), document);
    }

    #[test]
    fn every_error_in_a_scrambled_file_has_a_line(
        component in select(Component::ALL.to_vec()),
        section in select(vec!["flags", "config", "env", "volumes", "patches", "files"]),
        key in select(vec!["files", "kubeadm", "ssh", "network", "pools", "featureGates", "taints", "presets"]),
        values in [any_json(), any_json(), any_json()],
    ) {
        let file = json!({
            key: values[0],
            "components": {component.name(): {section: values[1]}},
            "controlPlane": {"nodes": {"cp1": {"address": "192.0.2.1", "components": {component.name(): values[2]}}}},
        });
        let Resolution { resolved, mut findings } = resolved(file);
        findings.extend(burgee::check::run(&resolved.unwrap()));
        prop_assert!(findings.iter().all(|finding| finding.origin.place.is_some()), "{:?}", findings);
    }
}
