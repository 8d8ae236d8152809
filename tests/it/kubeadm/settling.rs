use burgee::catalog::{Catalogs, Component, Version};
use burgee::kubeadm::{Arg, Launch};
use burgee::model::settle::settle;
use burgee::model::{Setting, Settings};
use burgee::source::{Layer, Origin, Tree, unknown};
use serde_json::{Value as Json, json};

/// Flags are in the node's layer and the file in the cluster's.
fn settled(component: Component, flags: &[&str], config: Option<Json>) -> Settings {
    let arg = |flag: &&str| {
        let (name, value) = flag.split_once('=').map_or((*flag, None), |(name, value)| (name, Some(value.into())));
        Arg { name: name.into(), value, origin: Origin::of(Layer::Node) }
    };
    let config = config.map(|config| Tree::from_json(&config, &Origin::of(Layer::Cluster)));
    let launch = Launch { args: flags.iter().map(arg).collect(), config, ..Launch::default() };
    settle(component, Version::new(1, 33, 4), launch, Catalogs::embedded())
}

/// The value and each one that it beat, with their layers.
fn history(setting: &Setting) -> Json {
    let lost = setting.overridden.iter().map(|lost| json!([lost.value, lost.origin.layer.name()]));
    [json!([setting.value, setting.origin.layer.name()])].into_iter().chain(lost).collect()
}

#[test]
fn a_repeat_replaces_appends_or_merges_by_the_flags_type() {
    let flags = ["event-ttl=2h", "event_ttl=3h", "api-audiences=b", "api-audiences=a,c", "profiling"];
    let gates = ["feature-gates=WatchList=true,APIServerTracing=true", "feature-gates=WatchList=false"];
    let flags = settled(Component::ApiServer, &[&flags[..], &gates].concat(), None).flags;
    assert_eq!(history(&flags["event-ttl"]), json!([["3h", "node"], ["2h", "node"], ["1h0m0s", "default"]]));
    assert_eq!(flags["api-audiences"].value, json!(["b", "a", "c"]));
    assert_eq!(flags["feature-gates"].value, json!({"APIServerTracing": "true", "WatchList": "false"}));
    assert_eq!(flags["profiling"].value, "true");
}

#[test]
fn a_kubelet_flag_beats_the_file_and_only_gates_merge_with_it() {
    let file = json!({"maxPods": 200, "featureGates": {"MemoryQoS": true}, "systemReserved": {"cpu": "1"}});
    let flags = ["max-pods=64", "feature-gates=NodeSwap=false", "system-reserved=memory=1Gi"];
    let Settings { flags, config, .. } = settled(Component::Kubelet, &flags, Some(file));
    assert!(flags.is_empty());
    assert_eq!(history(&config["/maxPods"]), json!([[64, "node"], [200, "cluster"], [110, "default"]]));
    assert_eq!(history(&config["/systemReserved/memory"]), json!([["1Gi", "node"], [{"cpu": "1"}, "cluster"]]));
    let names = ["/featureGates/MemoryQoS", "/featureGates/NodeSwap", "/maxPods", "/systemReserved/memory"];
    assert!(config.keys().eq(names));
}

#[test]
fn a_zero_is_the_default_unless_the_field_can_tell() {
    let config = settled(Component::Kubelet, &[], Some(json!({"syncFrequency": "0s", "healthzPort": 0}))).config;
    assert_eq!(history(&config["/syncFrequency"]), json!([["1m0s", "default"], ["0s", "cluster"]]));
    assert_eq!(history(&config["/healthzPort"]), json!([[0, "cluster"], [10248, "default"]]));
}

#[test]
fn default_eviction_thresholds_stay_only_when_merged() {
    for merges in [false, true] {
        let file = json!({"evictionHard": {"memory.available": "1Gi"}, "mergeDefaultEvictionSettings": merges});
        let config = settled(Component::Kubelet, &[], Some(file)).config;
        assert_eq!(config.contains_key("/evictionHard/nodefs.available"), merges);
    }
}

#[test]
fn a_scheduler_config_file_switches_flags_off() {
    let flags = ["config=/etc/scheduler.yaml", "kube-api-qps=200"];
    let qps = |flags, file| settled(Component::Scheduler, flags, file).flags.remove("kube-api-qps").unwrap();
    assert_eq!(qps(&flags[1..], None).value, "200");
    assert!(qps(&flags, None).unknown.is_some());
    let known = qps(&flags, Some(json!({"clientConnection": {"qps": 75}})));
    assert_eq!((known.text(), &known.overridden[0].value), (Some("75"), &json!("200")));
}

#[test]
fn an_unknown_part_makes_the_value_unknown() {
    let servers = format!("etcd-servers=https://{}:2379", unknown::mark("an address"));
    let setting = &settled(Component::ApiServer, &[&servers], None).flags["etcd-servers"];
    assert_eq!((&setting.value, setting.unknown.as_deref()), (&Json::Null, Some("an address")));
}
