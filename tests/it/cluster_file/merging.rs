use serde_json::json;

use super::{cluster, history, setting, value};

const API: &str = "kube-apiserver";

#[test]
fn every_layer_is_named_with_what_it_beat() {
    let folder = cluster(
        "
presets: [graceful-restart-1]
components: {kube-apiserver: {flags: {shutdown-delay-duration: 5s}}}
controlPlane:
  components: {kube-apiserver: {flags: {--shutdown-delay-duration: 6s}}}
  nodes:
    cp2: {components: {kube-apiserver: {flags: {shutdown_delay_duration: 7s}}}}",
    );
    let on = |node| history(&setting(&folder, node, API, "shutdown-delay-duration"));
    assert_eq!(on("cp2"), ["7s node 6", "6s pool 4", "5s cluster 2", "4s preset 1", "0s default null"]);
    assert_eq!(on("cp1"), on("cp2")[1..]);
    assert_eq!(folder.findings("cluster.yaml"), ["warning overridden-everywhere 2"]);
}

#[test]
fn a_flag_and_its_field_are_one_setting() {
    let folder = cluster(
        "
components: {kubelet: {flags: {max-pods: 50, system-reserved: 'cpu=1,memory=1Gi'}}}
pools:
  web:
    components: {kubelet: {config: {maxPods: '60', systemReserved: {cpu: 2}}}}
    nodes: {w2: {components: {kubelet: {flags: {max_pods: {$unset: true}}}}}}",
    );
    assert_eq!(
        history(&setting(&folder, "w1", "kubelet", "/maxPods")),
        ["60 pool 4", "50 cluster 1", "110 default null"]
    );
    assert_eq!(setting(&folder, "w1", "kubelet", "max-pods"), json!(null));
    assert_eq!(value(&folder, "w1", "kubelet", "/systemReserved/cpu"), "2");
    assert_eq!(value(&folder, "w1", "kubelet", "/systemReserved/memory"), "1Gi");
    let unset = setting(&folder, "w2", "kubelet", "/maxPods");
    assert_eq!(history(&unset), ["110 default null", "60 pool 4", "50 cluster 1"]);
    assert_eq!((&unset["unset"]["line"], &unset["overridden"][0]["value"]), (&json!(5), &json!(60)));
}

#[test]
fn edits_work_on_kubeadms_list_or_else_the_components() {
    let folder = cluster(
        "
components:
  kube-apiserver:
    flags:
      enable-admission-plugins: {$add: [AlwaysPullImages, NodeRestriction]}
      kubelet-preferred-address-types: {$remove: [ExternalIP], $prepend: [Hostname]}
      service-account-issuer: {$prepend: https://z.example.com}
  kubelet:
    config: {enforceNodeAllocatable: {$add: [kube-reserved]}, kubeReserved: {cpu: 1}, kubeReservedCgroup: /kube.slice}",
    );
    assert_eq!(value(&folder, "cp1", API, "enable-admission-plugins"), json!(["NodeRestriction", "AlwaysPullImages"]));
    assert_eq!(value(&folder, "cp1", API, "kubelet-preferred-address-types"), json!(["Hostname", "InternalIP"]));
    assert_eq!(value(&folder, "cp1", API, "service-account-issuer")[0], "https://z.example.com");
    assert_eq!(value(&folder, "w1", "kubelet", "/enforceNodeAllocatable"), json!(["pods", "kube-reserved"]));
}

#[test]
fn unset_drops_kubeadms_value_for_the_components_own() {
    let folder = cluster("components: {kube-apiserver: {flags: {kubelet-preferred-address-types: {$unset: true}}}}");
    assert_eq!(
        history(&setting(&folder, "cp1", API, "kubelet-preferred-address-types")),
        [
            "[Hostname,InternalDNS,InternalIP,ExternalDNS,ExternalIP] default null",
            "[InternalIP,ExternalIP,Hostname] kubeadm null"
        ]
    );
}

#[test]
fn a_partial_map_keeps_its_defaults_unless_it_is_replaced() {
    let folder = cluster(
        "
components: {kubelet: {config: {evictionHard: {memory.available: 500Mi}}}}
pools: {web: {components: {kubelet: {config: {evictionHard: {$replace: {nodefs.available: 5%}}}}}}}",
    );
    assert_eq!(value(&folder, "cp1", "kubelet", "/evictionHard/nodefs.available"), "10%");
    let all = &folder.json("explain cluster.yaml kubelet evictionHard --node w1")["nodes"]["w1"]["kubelet"]["config"];
    assert_eq!(all["/evictionHard/nodefs.available"]["value"], "5%");
    assert_eq!(all["/evictionHard/memory.available"]["value"], json!(null));
    assert_eq!(all["/evictionHard/imagefs.available"]["value"], json!(null));
}

#[test]
fn scheduler_profiles_and_plugin_args_merge_by_name() {
    let folder = cluster(
        "
components:
  kube-scheduler:
    flags: {profiling: off}
    config:
      leaderElection: {leaderElect: false}
      profiles:
        - schedulerName: packing
          pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
controlPlane:
  components:
    kube-scheduler:
      config:
        profiles:
          - schedulerName: packing
            plugins: {score: {disabled: {$add: [{name: ImageLocality}]}}}
            pluginConfig: [{name: NodeResourcesFit, args: {ignoredResources: [example.com/x]}}]",
    );
    let args = json!({"scoringStrategy": {"type": "MostAllocated"}, "ignoredResources": ["example.com/x"]});
    let packing = json!({
        "schedulerName": "packing",
        "plugins": {"score": {"disabled": [{"name": "ImageLocality"}]}},
        "pluginConfig": [{"name": "NodeResourcesFit", "args": args}],
    });
    let of = |name| value(&folder, "cp1", "kube-scheduler", name);
    assert_eq!(of("/profiles"), json!([{"schedulerName": "default-scheduler"}, packing]));
    assert_eq!(of("/enableProfiling"), false);
    assert_eq!(of("/leaderElection/leaderElect"), false);
    assert_eq!(of("/clientConnection/kubeconfig"), "/etc/kubernetes/scheduler.conf");
    assert_eq!(folder.findings("cluster.yaml"), [""; 0]);
}

#[test]
fn a_gate_reaches_every_component_that_knows_it() {
    let folder = cluster(
        "featureGates: {MemoryQoS: true}\npools: {web: {components: {kubelet: {flags: {feature-gates: {MemoryQoS: no}}}}}}",
    );
    for component in [API, "kube-controller-manager", "kube-scheduler"] {
        assert_eq!(value(&folder, "cp1", component, "feature-gates"), json!({"MemoryQoS": "true"}));
    }
    assert_eq!(value(&folder, "cp1", "kube-proxy", "/featureGates/MemoryQoS"), true);
    assert_eq!(
        history(&setting(&folder, "w1", "kubelet", "/featureGates/MemoryQoS"))[..2],
        ["false pool 2", "true cluster 1"]
    );
    assert_eq!(value(&folder, "cp1", "etcd", "feature-gates")["MemoryQoS"], json!(null));
}

#[test]
fn scalars_keep_their_text() {
    let folder = cluster(
        "
components:
  kube-controller-manager: {flags: {cluster-name: 1.30, leader-elect-resource-name: off, external-cloud-volume-plugin: ''}}
  kubelet: {config: {providerID: 0600}}",
    );
    let of = |name| value(&folder, "cp1", "kube-controller-manager", name);
    assert_eq!(
        [of("cluster-name"), of("leader-elect-resource-name"), of("external-cloud-volume-plugin")],
        ["1.30", "off", ""]
    );
    assert_eq!(value(&folder, "w1", "kubelet", "/providerID"), "0600");
}

#[test]
fn an_extended_file_is_weaker_within_each_layer() {
    let folder = cluster(
        "components: {kubelet: {config: {maxPods: 1, podPidsLimit: 1000}}}\npools: {web: {nodes: {w2: {$unset: true}}}}",
    );
    let base = "extends: [../nodes.yaml]\ncomponents: {kubelet: {config: {podPidsLimit: 2000}}}\npools: {web: {components: {kubelet: {config: {maxPods: 2}}}}}";
    let main = folder.read("cluster.yaml").replace("[nodes.yaml]", "[nodes.yaml, base/more.yaml]");
    let folder = folder.with("base/more.yaml", base).with("cluster.yaml", main);
    assert_eq!(value(&folder, "w1", "kubelet", "/maxPods"), 2);
    let limit = setting(&folder, "w1", "kubelet", "/podPidsLimit");
    assert_eq!((&limit["value"], &limit["overridden"][0]["origin"]["file"]), (&json!(1000), &json!("base/more.yaml")));
    assert_eq!(folder.json("explain cluster.yaml kubelet")["nodes"]["w2"], json!(null));
    assert_eq!(folder.findings("cluster.yaml"), [""; 0]);
}

#[test]
fn cutting_off_a_whole_block_goes_back_to_kubeadms_values() {
    let folder = cluster(
        "
components: {kube-apiserver: {flags: {event-ttl: 2h, authorization-mode: [RBAC, Node]}}}
controlPlane: {nodes: {cp2: {components: {kube-apiserver: {$unset: true}}}}}",
    );
    assert_eq!(history(&setting(&folder, "cp2", API, "event-ttl")), ["1h0m0s default null", "2h cluster 1"]);
    assert_eq!(value(&folder, "cp2", API, "authorization-mode"), json!(["Node", "RBAC"]));
}

#[test]
fn owners_set_their_flags() {
    let folder =
        cluster("cloudProvider: external\nnetwork: {nodeLocalDNS: 169.254.20.10, serviceSubnet: 10.32.0.0/16}");
    assert_eq!(value(&folder, "w1", "kubelet", "cloud-provider"), "external");
    assert_eq!(history(&setting(&folder, "w1", "kubelet", "/clusterDNS"))[0], "[169.254.20.10] cluster 2");
    assert_eq!(setting(&folder, "cp1", API, "service-cluster-ip-range")["origin"]["via"], "network.serviceSubnet");
}

#[test]
fn a_version_newer_than_the_catalog_takes_unknown_names_with_a_warning() {
    let folder = cluster(
        "kubernetes: 1.60.1\ncomponents:\n  kube-apiserver: {flags: {brand-new: [b, a]}}\n  kubelet: {config: {brandNew: 7}}",
    );
    assert_eq!(value(&folder, "w1", "kubelet", "/brandNew"), 7);
    assert_eq!(
        folder.findings("cluster.yaml"),
        ["note nearest-catalog 1", "warning unknown-flag 3", "warning unknown-field 4"]
    );
    assert_eq!(folder.run("render cluster.yaml --out out").status, 0);
    assert!(folder.read("out/cp1/manifests/kube-apiserver.yaml").contains("- --brand-new=b\n    - --brand-new=a\n"));
}

#[test]
fn a_file_that_two_others_extend_counts_once() {
    let folder = cluster("");
    let main = folder.read("cluster.yaml").replace("[nodes.yaml]", "[nodes.yaml, a/a.yaml, b/b.yaml]");
    let folder =
        (folder.with("cluster.yaml", main).with("base.yaml", "components: {kubelet: {config: {maxPods: 10}}}"))
            .with("a/a.yaml", "extends: ../base.yaml\ncomponents: {kubelet: {config: {maxPods: 20}}}")
            .with("b/b.yaml", "extends: ../base.yaml");
    assert_eq!(value(&folder, "w1", "kubelet", "/maxPods"), 20);
}

#[test]
fn a_plugins_default_list_is_edited_and_an_item_replaced_by_its_name() {
    let folder = cluster(
        "
components:
  kube-scheduler:
    config:
      profiles:
        - {schedulerName: a, percentageOfNodesToScore: 3}
        - pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated, resources: {$add: [{name: example.com/gpu, weight: 3}]}}}}]
controlPlane: {nodes: {cp1: {components: {kube-scheduler: {config: {profiles: [{$replace: {schedulerName: a}}]}}}}}}",
    );
    let profiles = value(&folder, "cp1", "kube-scheduler", "/profiles");
    let resources = profiles[0]["pluginConfig"][0]["args"]["scoringStrategy"]["resources"].as_array().unwrap();
    assert_eq!(resources.iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["cpu", "memory", "example.com/gpu"]);
    assert_eq!(profiles[1], json!({"schedulerName": "a"}));
}
